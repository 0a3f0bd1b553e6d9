/* Test runners that print each failed test's output as a block. For most, a row with the block's
 * first line, whose group 1 is the test's id, and the line that ends it is enough. */
#include "../record.h"
#include "../test_output.h"
#include "formats.h"

enum {
    BLOCK_LINES_MAX = 2000
};

/* How a runner's own verdict on a test overrides what the output suggests. */
static void apply_verdict(struct bb_scan *scan, const char *verdict, struct bb_draft *draft)
{
    if (bb_patterns_find(&scan->patterns, "Timeout|TIMEOUT", verdict, NULL)) {
        draft->kind = BB_KIND_TIMEOUT;
        draft->message = verdict;
        draft->gist = "timeout";
        draft->per_test = true;
    } else if (bb_patterns_find(&scan->patterns, "\\*Exception|Subprocess aborted|killed by signal",
                                verdict, NULL)) {
        draft->kind = BB_KIND_CRASH;
    }
}

static int record_block(struct bb_scan *scan, const char *id, int first, int last)
{
    struct bb_draft draft = {.kind = BB_KIND_TEST, .test = id, .first = first, .focus = first};
    draft.message = bb_scan_body(scan, 0);
    bb_test_output_read(scan, first < 0 ? first : 1, last, &draft);
    apply_verdict(scan, bb_scan_body(scan, 0), &draft);
    scan->tally.started = true;
    bb_record(scan, &draft);
    return BB_MAX(last, 0);
}

static int read_block(struct bb_scan *scan)
{
    return record_block(scan, bb_scan_own_group(scan, 1), 0,
                        bb_scan_block(scan, 0, scan->format->end, BB_LINES_AHEAD));
}

/* With -V a test's output comes before its verdict. */
static int read_ctest(struct bb_scan *scan)
{
    int first = 0;
    if (bb_scan_block(scan, 0, scan->format->end, 2) < 2 &&
        bb_scan_seek(scan, -1, -BB_NEARBY_LINES, "^Test timeout computed|^\\d+/\\d+ Test +#",
                     &first) &&
        first < -1 && bb_scan_match(scan, first, "^Test timeout", NULL))
        return record_block(scan, bb_scan_own_group(scan, 1), first + 1, 0);
    return read_block(scan);
}

/* With --test_output=all, Bazel shows the tests that pass too, without a "FAIL:" above them. */
static int read_bazel(struct bb_scan *scan)
{
    int at = 0;
    if (bb_scan_match(scan, -1, "INFO: From Testing ", NULL) &&
        !bb_scan_seek(scan, -2, -BB_NEARBY_LINES / 10, "(?:FAIL|FAILED|TIMEOUT): [/@]", &at))
        return bb_scan_block(scan, 0, scan->format->end, BB_LINES_AHEAD);
    return read_block(scan);
}

/* Meson gives its verdict again in its summary, where no output follows. */
static int read_meson(struct bb_scan *scan)
{
    if (bb_scan_match(scan, 1, "^>>> |^(?:―|-)+ (?:✀|8<)", NULL))
        return read_block(scan);
    bb_scan_name_failed_test(scan, bb_scan_own_group(scan, 1));
    return 0;
}

/* From gtest's first failed check to its verdict. */
static int read_gtest(struct bb_scan *scan)
{
    static const char verdict[] = "^\\[  FAILED  \\] ([^\\s,]+)";
    struct bb_match found;
    int last = bb_scan_block(scan, 0, "^\\[(?:  FAILED  | RUN      )\\]", BLOCK_LINES_MAX) + 1;
    if (!bb_scan_match(scan, last, verdict, &found))
        return last - 1;
    int first = bb_scan_match(scan, -1, "^\\[ RUN ", NULL) ? -1 : 0;
    struct bb_draft draft = {.kind = BB_KIND_TEST, .test = bb_scan_group(scan, &found, 1)};
    draft.message = found.subject;
    draft.first = first;
    bb_test_output_read(scan, 0, last, &draft);
    bb_record(scan, &draft);
    return last;
}

/* Without -v a test's output comes after its verdict. With it, the output comes earlier, under the
 * test's name and among that of the tests that run beside it. */
static int read_go(struct bb_scan *scan)
{
    static const char marker[] = "^(?:--- |=== |FAIL|PASS|ok |exit status)";
    const char *id = bb_scan_own_group(scan, 1);
    struct bb_match name;
    if (bb_scan_match(scan, 1, "^--- FAIL: \\S+/", NULL))
        return 0;
    int last = bb_scan_block(scan, 0, marker, BLOCK_LINES_MAX);
    for (int at = -2; !last && at >= -BB_NEARBY_LINES; at--)
        if (bb_scan_match(scan, at, "^=== (?:RUN|CONT|NAME) +(\\S+)", &name) &&
            bb_text_equal(bb_scan_group(scan, &name, 1), id) &&
            !bb_scan_match(scan, at + 1, marker, NULL))
            return record_block(scan, id, at + 1, bb_scan_block(scan, at, marker, -at));
    return record_block(scan, id, 0, last);
}

/* The harness names a failed test once as it runs, and again above its indented report. */
static int read_harness(struct bb_scan *scan)
{
    int last = bb_scan_indented(scan, 0, BLOCK_LINES_MAX);
    if (last)
        return record_block(scan, bb_scan_own_group(scan, 1), 0, last);
    bb_scan_name_failed_test(scan, bb_scan_own_group(scan, 1));
    return 0;
}

static int read_named(struct bb_scan *scan)
{
    if (scan->format->kind == BB_KIND_TEST)
        bb_scan_name_failed_test(scan, bb_scan_own_group(scan, 1));
    else
        bb_tally_skip(&scan->tally, bb_scan_own_group(scan, 1));
    return 0;
}

static int read_harness_totals(struct bb_scan *scan)
{
    if (!bb_scan_match(scan, 1, "^(?:Passed|Failed|Expectedly Failed): \\d+$", NULL))
        return BB_NOT_MINE;
    bb_scan_end_test_run(scan, 1);
    return 0;
}

/* Group 1, where a runner gives it, is how many tests ran. */
static int read_totals(struct bb_scan *scan)
{
    size_t ran = bb_scan_number(scan, &scan->match, 1) + bb_scan_number(scan, &scan->match, 2);
    bb_scan_end_test_run(scan, scan->match.groups[1].set ? ran : 1);
    return 0;
}

const struct bb_format bb_runner_formats[] = {
    {"* TEST '", "^\\*{4,} TEST '(.+)' FAILED \\*{4,}$", read_block, .end = "^\\*{20}(?:$| TEST )"},
    {"***Failed|***Exception|***Timeout|***Not Run|aborted***",
     "^\\d+/\\d+ Test +#\\d+: (\\S+) [. ]*[\\w ]*\\*\\*\\*(?!Not Run \\(Dis)", read_ctest,
     .end = "^(?:Start +\\d+: |\\d+/\\d+ Test +#|\\d+% tests passed)"},
    {"= Test output for ", "^=+ Test output for (\\S+?):?(?: \\(.*)?$", read_bazel,
     .end = "^={80}$"},
    {" stdout ----", "^---- (\\S+) stdout ----$", read_block,
     .end = "^(?:---- \\S+ stdout ----|failures:)$"},
    {" FAIL  | ERROR  | TIMEOUT  ", "^\\d+/\\d+ (\\S.*?) +(?:FAIL|ERROR|TIMEOUT) +[\\d.]+s\\b",
     read_meson, .end = "^(?:―|-){70,}$|^\\d+/\\d+ .* [\\d.]+s\\b|^Summary of Failures|^Ok: "},
    {"FAIL  ", "^FAIL  (?:\\|\\S+\\| +)?(\\S+ > .+)", read_block, /* vitest */
     .end = "^(?:⎯){3}|^Test Files "},
    {"<<< FAILURE!|<<< ERROR!", /* Maven's Surefire */
     "^(?:\\d+ )?+(?:\\[ERROR\\] )?+(?!Tests run|\\[INFO)(\\S.*?) +(?:-- )?Time elapsed: .*<<< ",
     read_block,
     .end =
         "^(?:\\d+ )?(?:\\[(?:INFO|ERROR|WARNING)\\]|Running |Results ?:)|<<< (?:FAILURE|ERROR)!"},
    {": Failure", "^(?:\\S+:\\d+|unknown file): Failure$", .read = read_gtest},
    {"--- FAIL: ", "^--- FAIL: (\\S+) \\(", .read = read_go},
    {"FAIL - \"|XPASS - \"", "^(?:FAIL|XPASS) - \"(.+)\"$", .read = read_harness},
    {"Summary:", "^Summary:$", .read = read_harness_totals},
    {"FAIL: |XPASS: |TIMEOUT: |UNRESOLVED: |  FAILED  |FAILED in |TIMEOUT in |... FAILED",
     "^(?|(?:FAIL|XPASS|TIMEOUT|UNRESOLVED): (.+ :: .+) \\(\\d+ of \\d+\\)$"
     "|\\[  FAILED  \\] ([^\\s,]+\\.[^\\s,]+)|(//\\S+) +(?:FAILED|TIMEOUT) in "
     "|test (\\S+) \\.\\.\\. FAILED$)",
     read_named, .kind = BB_KIND_TEST},
    {"UNSUPPORTED: |  SKIPPED ]|--- SKIP: |***Skipped|... ignored",
     "^(?|UNSUPPORTED: (.+ :: .+) \\(\\d+ of|\\[  SKIPPED \\] (\\S+\\.\\S+)|--- SKIP: (\\S+)"
     "|\\d+/\\d+ Test +#\\d+: (\\S+) .*Skipped|test (\\S+) \\.\\.\\. ignored)",
     .read = read_named},
    {"Testing Time: |% tests passed| ran. (|test result: |Executed |No tests were found|FAIL\t"
     "|ok  \t|Full log written| Test Files ",
     "^(?|Testing Time: |Full log written to .*testlog|Test Files +\\d|\\d+% tests passed, \\d+ "
     "tests failed out of (\\d+)"
     "|\\[=+\\] (\\d+) tests? from .* ran\\.|test result: \\w+\\. (\\d+) passed; (\\d+) failed"
     "|Executed \\d+ out of (\\d+) tests?|No tests were found()|(?:FAIL|ok  )\\t\\S+\\t[\\d.]+s$)",
     .read = read_totals},
    {0},
};
