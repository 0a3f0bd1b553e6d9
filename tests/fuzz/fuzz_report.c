/* Whatever a stored report holds, it can be shown in every format and read again. */
#include "bisectbot/report/report.h"

#include <assert.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bb_arena arena = {0};
    struct bb_report report;
    struct bb_error err;
    if (bb_report_parse(&arena, (const char *)data, size, &report, &err) == 0) {
        const char *comment = bb_report_markdown(&arena, &report, NULL);
        const char *shown = bb_report_terminal(&arena, &report, NULL);
        const char *json = bb_report_json(&arena, &report);
        int status = bb_report_parse(&arena, json, strlen(json), &report, &err);
        assert(strlen(comment) <= BB_REPORT_MARKDOWN_MAX && !strstr(comment, "<!--"));
        assert(!strchr(shown, '\033') && !strstr(shown, "##["));
        assert(status == 0);
    }
    bb_arena_release(&arena);
    return 0;
}
