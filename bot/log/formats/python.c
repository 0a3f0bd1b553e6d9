/* Python's own output: tracebacks, syntax errors and unittest. */
#include "../record.h"
#include "../test_output.h"
#include "../traceback.h"
#include "formats.h"
#include "unittest.h"

#include <string.h>

/* xmlrunner adds the time. */
#define REPORT_HEADING "(?:FAIL|ERROR)(?: \\[[\\d.]+s\\])?: " BB_UNITTEST_NAME

enum {
    REPORT_LINES_MAX = BB_LINES_AHEAD
};

static bool is_called_harmless(struct bb_scan *scan, int message_at)
{
    static const char before[] =
        "^Exception ignored |^--- Logging error|(?i:\\b(?:failures?|errors?)"
        "\\b.* (?:are|is) (?:expected|harmless|ignored|fine|ok)\\b)";
    static const char after[] = "^\\+ (?:true|:)$|^(?i:(?:warning: )?(?:optional\\b|falling back"
                                "|ignoring|retrying|continuing))";
    return bb_scan_match(scan, -1, before, NULL) ||
           bb_scan_match(scan, message_at + 1, after, NULL);
}

static int read_traceback(struct bb_scan *scan)
{
    struct bb_draft draft = {.kind = BB_KIND_EXCEPTION};
    int message_at = bb_traceback_read(scan, 0, BB_LINES_AHEAD, &draft);
    if (message_at == BB_NOT_MINE)
        return BB_NOT_MINE;
    if (is_called_harmless(scan, message_at))
        draft.role = BB_ROLE_MINOR;
    bb_record(scan, &draft);
    return message_at;
}

/* A syntax error has no heading, and a pasted traceback may have lost it. */
static int read_headless(struct bb_scan *scan)
{
    if (bb_scan_match(scan, -1, "^File \"", NULL) || bb_scan_match(scan, -2, "^File \"", NULL))
        return BB_NOT_MINE;
    int last = bb_scan_block(scan, 0, "^[\\w.]*(?:Error|Exception): |^$", 60);
    if (!bb_scan_match(scan, last + 1, "^[\\w.]*(?:Error|Exception): ", NULL))
        return BB_NOT_MINE;
    return read_traceback(scan);
}

const char *bb_unittest_id(struct bb_arena *arena, const char *method, const char *owner)
{
    static const char main_module[] = "__main__.";
    const char *tail = bb_text_format(arena, ".%s", method);
    if (strstr(owner, "loader._FailedTest"))
        return NULL;
    if (strstr(owner, "loader.ModuleSkipped"))
        return method;
    if (bb_text_starts(owner, main_module))
        owner += strlen(main_module);
    bool is_fixture = bb_text_starts(method, "setUp") || bb_text_starts(method, "tearDown");
    if (is_fixture || bb_text_ends(owner, tail))
        return bb_text_equal(owner, "__main__") ? NULL : owner;
    return bb_text_format(arena, "%s%s", owner, tail);
}

static const char *id_in(struct bb_scan *scan, const struct bb_match *match)
{
    return bb_unittest_id(bb_scan_arena(scan), bb_scan_group(scan, match, 1),
                          bb_scan_group(scan, match, 2));
}

static int read_report_of(struct bb_scan *scan, const char *id)
{
    struct bb_draft draft = {.message = bb_scan_body(scan, 0), .test = id};
    int last = bb_scan_block(scan, 0, "^(?:={70}$|Ran \\d+ tests? in |" REPORT_HEADING ")",
                             REPORT_LINES_MAX);
    int end = last;
    int at = 0;
    while (end > 0 && bb_scan_match(scan, end, "^-*$", NULL))
        end--;
    draft.kind = draft.test ? BB_KIND_TEST : BB_KIND_EXCEPTION;
    scan->tally.started |= draft.test != NULL;
    if (!bb_scan_seek(scan, 0, end, BB_TRACEBACK_START, &at) ||
        bb_traceback_read(scan, at, end, &draft) == BB_NOT_MINE)
        bb_test_output_read(scan, 1, end, &draft);
    draft.last = end;
    draft.role = BB_ROLE_CAUSE;
    draft.in_test_run = true;
    bb_record(scan, &draft);
    return last;
}

static int read_report(struct bb_scan *scan)
{
    return read_report_of(scan, id_in(scan, &scan->match));
}

/* nose names a test by its dotted path, or by its docstring. */
static int read_nose_report(struct bb_scan *scan)
{
    if (!bb_scan_match(scan, -1, "^={70}$", NULL))
        return BB_NOT_MINE;
    return read_report_of(scan, bb_scan_own_group(scan, 1));
}

static int read_progress(struct bb_scan *scan)
{
    const char *id = id_in(scan, &scan->match);
    if (id && scan->match.groups[3].set)
        bb_scan_name_failed_test(scan, id);
    else if (id)
        bb_tally_skip(&scan->tally, id);
    return 0;
}

static int read_totals(struct bb_scan *scan)
{
    size_t ran = bb_scan_number(scan, &scan->match, 1);
    struct bb_match skipped;
    if (bb_scan_match(scan, 2, "^(?:OK|FAILED|NO TESTS RAN) \\(.*skipped=(\\d+)", &skipped))
        ran -= BB_MIN(ran, bb_scan_number(scan, &skipped, 1));
    bb_scan_end_test_run(scan, ran);
    return 0;
}

const struct bb_format bb_python_formats[] = {
    {"Traceback (most", BB_TRACEBACK_START, .read = read_traceback},
    {"\", line ", "^File \"[^\"]+\", line \\d+(?:, in .*)?$", .read = read_headless},
    {"FAIL: |ERROR: |FAIL [|ERROR [", "^" REPORT_HEADING, .read = read_report},
    {"FAIL: |ERROR: ", "^(?:FAIL|ERROR): (?:([\\w.]+)(?:\\(|$))?", .read = read_nose_report},
    {"... FAIL|... ERROR|... skipped",
     "^" BB_UNITTEST_NAME ".* \\.\\.\\. (?:(FAIL|ERROR)(?: \\(.*\\))?$|skipped)",
     .read = read_progress},
    {" test in | tests in ", "^Ran (\\d+) tests? in [\\d.]+s$", .read = read_totals},
    {0},
};
