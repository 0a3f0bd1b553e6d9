/* Processes that died or hung. */
#include "../diagnose.h"
#include "../record.h"
#include "../stack.h"
#include "../traceback.h"
#include "formats.h"
#include "unittest.h"

enum {
    STACK_LINES_MAX = 400,
    NOTICE_GAP_LINES = 500,
};

const char *bb_running_test(struct bb_scan *scan, int earliest, struct bb_draft *draft)
{
    static const char started[] =
        "^(?:" BB_UNITTEST_NAME " \\.\\.\\.|(\\S+\\.py::\\S+)"
        "|\\[ RUN +\\] (\\S+))(?!\\S)(?! *(?:ok|FAIL|ERROR|PASS|SKIP|skip|XF))";
    struct bb_match match;
    for (int at = 0; at >= earliest; at--) {
        if (!bb_scan_match(scan, at, started, &match))
            continue;
        draft->first = at;
        scan->tally.started = true;
        if (match.groups[1].set)
            return bb_unittest_id(bb_scan_arena(scan), bb_scan_group(scan, &match, 1),
                                  bb_scan_group(scan, &match, 2));
        return bb_scan_group(scan, &match, match.groups[3].set ? 3 : 4);
    }
    return NULL;
}

static int read_last_words(struct bb_scan *scan)
{
    struct bb_draft draft = {0};
    if (bb_scan_match(scan, 0, "^[0-9a-f]{7,40} |\\] (?:PASSED|SKIPPED|XFAIL)", NULL))
        return BB_NOT_MINE;
    int last = bb_stack_read(scan, 0, STACK_LINES_MAX, &draft);
    draft.test = bb_running_test(scan, -1, &draft);
    bb_record(scan, &draft);
    return last;
}

static int read_notice(struct bb_scan *scan)
{
    struct bb_draft draft = {.message = bb_scan_body(scan, 0)};
    const struct bb_entry *crash = bb_ledger_latest(&scan->ledger, BB_KIND_CRASH);
    if (crash && bb_window_line_number(scan->window) - crash->line < NOTICE_GAP_LINES)
        return 0;
    bb_diagnose_signal(&draft, bb_signal_in(bb_scan_own_group(scan, 1)));
    while (draft.first > -3 && !bb_scan_is_boundary(scan, draft.first - 1))
        draft.first--;
    draft.test = bb_running_test(scan, -1, &draft);
    bb_record(scan, &draft);
    return 0;
}

/* faulthandler's timer prints each thread's stack, and the main thread's last. */
static int read_timer(struct bb_scan *scan)
{
    struct bb_draft draft = {
        .kind = scan->format->kind, .message = bb_scan_own_group(scan, 0), .gist = "timeout"};
    int last = bb_scan_block(scan, 0, "^(?!Thread 0x|File \"|$)", STACK_LINES_MAX);
    struct bb_frame frame;
    bb_scan_seek(scan, last, 0, "^Thread 0x", &draft.focus);
    for (int at = draft.focus; at <= last; at++) {
        if (bb_stack_read_frame(scan, at, &frame) && !bb_frame_is_harness(scan, &frame)) {
            BB_PUSH(bb_scan_arena(scan), &draft.frames, frame);
            draft.last = at;
        }
    }
    bb_record(scan, &draft);
    return last;
}

/* pytest-timeout's thread method prints the stacks and exits. */
static int read_hang(struct bb_scan *scan)
{
    struct bb_draft draft = {.kind = scan->format->kind, .gist = "timeout", .per_test = true};
    int last = bb_scan_block(scan, 0, "^\\+{5,} Timeout \\+{5,}$|^={3,} ", STACK_LINES_MAX);
    struct bb_frame frame;
    draft.message = "Timeout";
    for (int at = last; at > 0; at--) {
        if (bb_stack_read_frame(scan, at, &frame) && !bb_frame_is_harness(scan, &frame)) {
            BB_PUSH(bb_scan_arena(scan), &draft.frames, frame);
            draft.last = BB_MAX(draft.last, BB_MIN(at + 1, last));
        }
    }
    draft.focus = draft.last;
    draft.test = bb_running_test(scan, -1, &draft);
    bb_record(scan, &draft);
    return last + bb_scan_match(scan, last + 1, "^\\+", NULL);
}

/* A harness ends a pytest that hangs with SIGINT, to get its report. */
static int read_interrupt(struct bb_scan *scan)
{
    struct bb_draft draft = {.kind = scan->format->kind,
                             .message = "KeyboardInterrupt",
                             .gist = "timeout",
                             .per_test = true,
                             .in_test_run = true};
    draft.last = bb_scan_block(scan, 0, "^=|^\\d+ \\w+.* in [\\d.]+s", STACK_LINES_MAX);
    draft.test = bb_running_test(scan, -3, &draft);
    bb_record(scan, &draft);
    return draft.last;
}

const struct bb_format bb_crash_formats[] = {
    {"Fatal Python error|fatal exception|Assertion |terminate called|uncaught |(): invalid|(): corr"
     "|(): unal|(): double|(): mism|(): unsor|(): memory|double free|corrupted |smashing detected"
     "|overflow detected|LLVM ERROR|UNREACHABLE|CommandLine Error|Sanitizer: |Check failed|panic: "
     "|fatal error: "
     "|PLEASE submit|Stack dump:|F0000 ",
     BB_LAST_WORDS, .read = read_last_words},
    {"Segmentation fault|Aborted|Abort trap|Bus error|Illegal instr|Killed|point exception|Trace/",
     BB_SHELL_NOTICE, .read = read_notice},
    {") received by PID", "Signal \\d+ \\((SIG(?:SEGV|ABRT|BUS|ILL|FPE|KILL))\\) received by",
     .read = read_notice},
    {"Timeout (", "Timeout \\(\\d+:\\d\\d:[\\d.]+\\)!$", read_timer, .kind = BB_KIND_TIMEOUT},
    {"+ Timeout +", "\\+{5,} Timeout \\+{5,}$", read_hang, .kind = BB_KIND_TIMEOUT},
    {"! KeyboardInterrupt !", "^!+ KeyboardInterrupt !+$", read_interrupt, .kind = BB_KIND_TIMEOUT},
    {0},
};
