#include "crash.h"

#include "diagnose.h"
#include "signature.h"
#include "symbols.h"
#include "traceback.h"
#include "unittest.h"

#include <string.h>

#define SIGNAL_WORDS                                                                               \
    "(?:Segmentation fault|Aborted|Abort trap|Bus error|Illegal instruction|Killed"                \
    "|Floating[- ]point exception|Trace/\\w+ trap)"

/* What a dying process says, which may come straight after a test runner's progress. */
#define LAST_WORDS                                                                                 \
    "(Fatal Python error: .*|Windows fatal exception: .*"                                          \
    "|Assertion [`'].*' failed\\.?|Assertion failed: .*|terminate called .*"                       \
    "|terminating (?:with|due to) uncaught .*|(?:munmap_chunk|free|malloc|realloc"                 \
    "|malloc_consolidate)\\(\\): [a-z].*|double free or corruption.*|corrupted (?:size vs"         \
    "|double-linked).*|\\*\\*\\* (?:stack smashing|buffer overflow) detected.*|LLVM ERROR: .*"     \
    "|UNREACHABLE executed.*|CommandLine Error: .*"                                                \
    "|ERROR: \\w+Sanitizer: (?:attempting )?[\\w-]+|^F\\d{4} [\\d:. ]+ \\S+:\\d+\\] .*"            \
    "|: F \\S+:\\d+\\] .*|^panic: .*|^PLEASE submit a bug report|^Stack dump:)"

/* A shell's notice. Group 1 is the signal's description. */
#define SHELL_NOTICE                                                                               \
    "(?:^|: (?:line \\d+: +)?\\d+ |^\\d+ |\\.\\.\\. |^\\.+|\\.py [.sxFE]*|\\.py::\\S+ "            \
    ")(" SIGNAL_WORDS ")(?:: \\d+)?(?: +\\(core dumped\\).*| {2,}.*)?$"

enum {
    STACK_LINES_MAX = 400,
    STRAY_LINES_MAX = 6,
    NOTICE_GAP_LINES = 500,
};

struct stack {
    const char *words; /* the first that say more than a signal's name */
    int signal;
    bool in_other_thread;
    int first_frame;
    int useful_last; /* frames after it are the harness's */
};

static bool read_frame(struct bb_scan *scan, int at, struct bb_frame *frame)
{
    static const char python[] = "^File \"([^\"]+)\", line (\\d+),? in (\\S+)";
    static const char native[] =
        "^(?:frame )?#?\\d+:? +(?:\\S+ +)?0x[0-9a-f]+ +(?:in )?(.*?)"
        "(?: \\(?(?:at )?(\\.{0,2}/[^\\s:+)]+)(?::(\\d+))?\\S*)?(?: \\(BuildId.*)?$";
    struct bb_match match;
    if (bb_scan_match(scan, at, python, &match)) {
        *frame = (struct bb_frame){.path = bb_scan_group(scan, &match, 1),
                                   .function = bb_scan_group(scan, &match, 3),
                                   .line = bb_scan_number(scan, &match, 2)};
        return true;
    }
    if (!bb_scan_match(scan, at, native, &match))
        return false;
    const char *name = bb_symbol_name(bb_scan_arena(scan), bb_scan_group(scan, &match, 1));
    *frame = (struct bb_frame){.path = match.groups[2].set ? bb_scan_group(scan, &match, 2) : "",
                               .function = *name ? name : NULL,
                               .line = bb_scan_number(scan, &match, 3)};
    return true;
}

static bool read_words(struct bb_scan *scan, int at, struct stack *stack)
{
    struct bb_match match;
    if (bb_scan_match(scan, at, "^what\\(\\): +(.+)", &match)) {
        stack->words = bb_scan_group(scan, &match, 1);
        return true;
    }
    if (!bb_scan_match(scan, at, LAST_WORDS, &match))
        return false;
    const char *words = bb_scan_group(scan, &match, 1);
    int signal = bb_text_starts(words, "Fatal Python") ? bb_signal_in(words) : 0;
    stack->signal = stack->signal ? stack->signal : signal;
    if (bb_patterns_find(&scan->patterns, "^(?:F\\d{4}|: F) .*?\\] (.*)", words, &match))
        words = bb_scan_group(scan, &match, 1);
    if (!stack->words && !signal && !bb_text_starts(words, "PLEASE") &&
        !bb_text_starts(words, "Stack dump"))
        stack->words = words;
    return true;
}

static bool read_stack_line(struct bb_scan *scan, int at, struct stack *stack,
                            struct bb_draft *draft)
{
    static const char remark[] =
        "^(?:Extension modules: |\\d\\.\\s|SUMMARY: |frame #\\d|@ +0x|Binary file \")";
    struct bb_frame frame;
    struct bb_match match;
    if (read_frame(scan, at, &frame)) {
        if (!stack->in_other_thread && !bb_frame_is_harness(scan, &frame)) {
            stack->first_frame = draft->frames.len ? stack->first_frame : at;
            BB_PUSH(bb_scan_arena(scan), &draft->frames, frame);
            stack->useful_last = at;
        }
        return true;
    }
    if (bb_scan_match(scan, at, "^(?:(Current thread)|Thread) 0x|^freed by|^previously alloc",
                      &match)) {
        stack->in_other_thread = !match.groups[1].set;
        return true;
    }
    if (draft->frames.len || !read_words(scan, at, stack))
        return bb_scan_match(scan, at, remark, NULL);
    stack->useful_last = at;
    return true;
}

/* The innermost frame tells crashes apart, and the test's frame keeps it one crash when the
 * upstream's insides move. */
static void identify(struct bb_scan *scan, const struct stack *stack, struct bb_draft *draft)
{
    draft->kind = BB_KIND_CRASH;
    draft->per_test = false;
    if (stack->words) {
        draft->message = stack->words;
        return;
    }
    bb_diagnose_signal(draft, stack->signal);
    BB_EACH (const struct bb_frame, frame, &draft->frames)
        draft->qualifier = draft->qualifier ? draft->qualifier : frame->function;
    if (draft->qualifier && !bb_text_starts(draft->message, "Fatal"))
        draft->message = bb_text_format(bb_scan_arena(scan), "Crashed in %s", draft->qualifier);
    else if (draft->qualifier)
        draft->message =
            bb_text_format(bb_scan_arena(scan), "%s in %s", draft->message, draft->qualifier);
}

/* Returns the crash's last line. */
static int read_crash(struct bb_scan *scan, int from, int limit, struct bb_draft *draft)
{
    static const char next_output[] = "^(?:\\+ |Traceback |={3,} |\\[gw\\d)";
    struct stack stack = {.useful_last = from};
    struct bb_match match;
    int last = from;
    bb_scan_match(scan, from, LAST_WORDS, &match);
    draft->message = bb_scan_group(scan, &match, 1);
    for (int at = from; at <= limit && at - last <= STRAY_LINES_MAX; at++) {
        if (at > from &&
            (bb_scan_is_boundary(scan, at) || bb_scan_match(scan, at, next_output, NULL)))
            break;
        if (bb_scan_match(scan, at, SHELL_NOTICE, &match)) {
            stack.signal = stack.signal ? stack.signal : bb_signal_in(match.subject);
            stack.useful_last = stack.useful_last == last ? at : stack.useful_last;
            last = at;
            break;
        }
        if (read_stack_line(scan, at, &stack, draft))
            last = at;
        else if (draft->frames.len && bb_scan_match(scan, at, LAST_WORDS, NULL))
            break;
    }
    draft->last = stack.useful_last;
    if (stack.words && bb_text_starts(stack.words, "Assertion"))
        draft->detail = bb_scan_body(scan, from); /* it names the function */
    /* Other threads' stacks may come first. */
    draft->focus = stack.words || !draft->frames.len ? from : stack.first_frame;
    identify(scan, &stack, draft);
    return last;
}

bool bb_crash_find(struct bb_scan *scan, int from, int last, struct bb_draft *draft)
{
    int at = 0;
    if (!bb_scan_seek(scan, from, last, LAST_WORDS, &at))
        return false;
    read_crash(scan, at, last, draft);
    return true;
}

/* A verbose runner names a test before it runs it, so the name is on the crash's line or above. */
static const char *running_test(struct bb_scan *scan, struct bb_draft *draft)
{
    static const char started[] =
        "^(?:" BB_UNITTEST_NAME " \\.\\.\\.|(\\S+\\.py::\\S+)"
        "|\\[ RUN +\\] (\\S+))(?!\\S)(?! *(?:ok|FAIL|ERROR|PASS|SKIP|skip|XF))";
    struct bb_match match;
    for (int at = 0; at >= -1; at--) {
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
    int last = read_crash(scan, 0, STACK_LINES_MAX, &draft);
    draft.test = running_test(scan, &draft);
    bb_scan_record(scan, &draft);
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
    draft.test = running_test(scan, &draft);
    bb_scan_record(scan, &draft);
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
        if (read_frame(scan, at, &frame) && !bb_frame_is_harness(scan, &frame)) {
            BB_PUSH(bb_scan_arena(scan), &draft.frames, frame);
            draft.last = at;
        }
    }
    bb_scan_record(scan, &draft);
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
        if (read_frame(scan, at, &frame) && !bb_frame_is_harness(scan, &frame)) {
            BB_PUSH(bb_scan_arena(scan), &draft.frames, frame);
            draft.last = BB_MAX(draft.last, BB_MIN(at + 1, last));
        }
    }
    draft.focus = draft.last;
    draft.test = running_test(scan, &draft);
    bb_scan_record(scan, &draft);
    return last + bb_scan_match(scan, last + 1, "^\\+", NULL);
}

const struct bb_format bb_crash_formats[] = {
    {"Fatal Python error|fatal exception|Assertion |terminate called|uncaught |(): invalid|(): corr"
     "|(): unal|(): double|(): mism|(): unsor|(): memory|double free|corrupted |smashing detected"
     "|overflow detected|LLVM ERROR|UNREACHABLE|CommandLine Error|Sanitizer: |Check failed|panic: "
     "|PLEASE submit|Stack dump:|F0000 ",
     LAST_WORDS, read_last_words, 0},
    {"Segmentation fault|Aborted|Abort trap|Bus error|Illegal instr|Killed|point exception|Trace/",
     SHELL_NOTICE, read_notice, 0},
    {") received by PID", "Signal \\d+ \\((SIG(?:SEGV|ABRT|BUS|ILL|FPE|KILL))\\) received by",
     read_notice, 0},
    {"Timeout (", "Timeout \\(\\d+:\\d\\d:[\\d.]+\\)!$", read_timer, BB_KIND_TIMEOUT},
    {"+ Timeout +", "\\+{5,} Timeout \\+{5,}$", read_hang, BB_KIND_TIMEOUT},
    {0},
};
