/* An event's payload. What the queue stores must be the same event. */
#include "bisectbot/github/trigger.h"

#include <assert.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
    static const char *const names[] = {"workflow_run", "issue_comment", "workflow_dispatch"};
    struct bb_arena arena = {0};
    struct bb_error err;
    for (size_t i = 0; i < BB_COUNT(names); i++) {
        struct bb_trigger trigger, again;
        if (bb_trigger_parse(&arena, names[i], (const char *)data, len, &trigger, &err) < 0 ||
            !trigger.id)
            continue;
        const char *stored = bb_trigger_payload(&arena, &trigger);
        int status = bb_trigger_parse(&arena, names[i], stored, strlen(stored), &again, &err);
        assert(status == 0 && bb_text_equal(again.id, trigger.id) &&
               bb_text_equal(again.repo, trigger.repo));
    }
    bb_arena_release(&arena);
    return 0;
}
