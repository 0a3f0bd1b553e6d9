#include "fallback.h"

#include "crash.h"
#include "diagnose.h"
#include "traceback.h"

#include <string.h>

enum {
    TAIL_LINES = 30,
    CLUSTER_GAP_LINES = 6,
    CHECK_LINES = 6,
};

enum grade {
    GRADE_NONE,
    GRADE_HINT,
    GRADE_ERROR,
    GRADE_EXCEPTION,
};

static const char exception_line[] = "^(?:E +)?((?:\\w+\\.)*[A-Z]\\w*(?:Error|Exception): .+)";
static const char error_line[] =
    "(?:^|[\\s\\[(])(?:(?i:error|fatal|panic)(?:\\[\\w+\\]| [A-Z]+\\d+)?[:\\]!]|ERROR |FATAL "
    "|ERR! )|^E: |: (?:command )?not found$|: No such file or directory$|: Permission denied$"
    "|Check failed: |^not ok \\d|^FAIL\\b";
static const char hint_line[] =
    "(?i)\\b(?:errors?|fail(?:s|ed|ure)?|fatal|cannot|can't|could not"
    "|unable to|invalid|mismatch|expected|wrong|bad|differs?|not found)\\b";

/* Lines with such words that are no error, or that only count or pass on errors. */
static const char harmless[] =
    "^(?:\\++ |\\$ |-- |(?:Previous )?HEAD |Get:|Setting up |inflating:|Cache "
    "|\\[ *\\d+(?:/\\d+|%)\\] |E\\d{4} |PASS|XFAIL|ok |g?make(?:\\[\\d+\\])?: |ninja: "
    "|FAILED: |collect2|note: |hint: |\\[notice)|(?i:\\bwarn(?:ing)?\\b|\\b(?:0"
    "|no) (?:errors?|fail)|\\bignor(?:ed|ing)\\b|errors? generated)"
    "|dependency resolver does not|No names found|No such container|PASSED|\\.\\.\\. ok"
    "|exit(?:ed with)? (?:code|status)|subprocess-exited|aborting due to|could not compile"
    "|[Ff]ailed (?:building wheel|to build)|ResolutionImpossible|previous errors?";

static enum grade grade_of(struct bb_scan *scan, int offset)
{
    if (!bb_scan_line(scan, offset))
        return GRADE_NONE;
    enum grade grade = GRADE_NONE;
    if (bb_scan_match(scan, offset, exception_line, NULL))
        grade = GRADE_EXCEPTION;
    else if (bb_scan_line(scan, offset)->annotated || bb_scan_match(scan, offset, error_line, NULL))
        grade = GRADE_ERROR;
    else if (bb_scan_match(scan, offset, hint_line, NULL))
        grade = GRADE_HINT;
    if (grade && (bb_scan_match(scan, offset, harmless, NULL) ||
                  bb_scan_is_ignored(scan, bb_scan_body(scan, offset)) ||
                  bb_scan_match(scan, offset + 1, "^(?:\\+ (?:true|:)|\\.\\.\\.ignoring)$", NULL)))
        return GRADE_NONE;
    return grade;
}

bool bb_fallback_is_error(struct bb_scan *scan, int offset)
{
    return grade_of(scan, offset) >= GRADE_ERROR;
}

static void take_message(struct bb_scan *scan, int at, struct bb_draft *draft)
{
    struct bb_match match;
    draft->focus = at;
    draft->gist = NULL;
    draft->message = bb_scan_body(scan, at);
    if (bb_scan_match(scan, at, exception_line, &match)) {
        draft->message = bb_scan_group(scan, &match, 1);
        draft->kind = draft->test ? draft->kind : BB_KIND_EXCEPTION;
        bb_exception_scope(scan, draft);
    }
}

/* The output starts after the last command, or after an error that has been read already. */
static int tail_start(struct bb_scan *scan, int end)
{
    size_t here = bb_window_line_number(scan->window);
    int first = end;
    while (first > end - TAIL_LINES && here + (size_t)first - 1 > scan->harmless_until &&
           !bb_scan_is_boundary(scan, first - 1)) {
        first--;
        if (end - first > 3 && bb_scan_match(scan, first, "^(?:\\+|\\$) (?!exit|echo)", NULL))
            break;
    }
    return first;
}

bool bb_fallback_before(struct bb_scan *scan, int end, struct bb_draft *draft)
{
    enum grade best = GRADE_NONE;
    int best_at = end;
    draft->first = tail_start(scan, end);
    /* Of the last cluster of errors, the first is likeliest to be the cause. */
    for (int at = end - 1; at >= draft->first; at--) {
        enum grade grade = grade_of(scan, at);
        if (grade > best || (grade && grade == best && best_at - at <= CLUSTER_GAP_LINES)) {
            best = grade;
            best_at = at;
        }
    }
    if (best < GRADE_ERROR && scan->stray.line && scan->stray.phase == scan->ledger.now.phase &&
        scan->stray.line < bb_window_line_number(scan->window) + (size_t)draft->first)
        draft->lead = scan->stray.text;
    if (best)
        take_message(scan, best_at, draft);
    return best >= GRADE_ERROR;
}

void bb_fallback_record(struct bb_scan *scan, struct bb_draft *draft)
{
    struct bb_draft before = {.role = BB_ROLE_WRAPPER, .last = draft->last, .gist = ""};
    before.message = draft->message;
    draft->role = BB_ROLE_WRAPPER;
    if (bb_fallback_before(scan, draft->first, &before) || !draft->kind) {
        bb_scan_record(scan, &before);
    } else {
        draft->first = before.first;
        bb_scan_record(scan, draft);
    }
}

static bool take_traceback(struct bb_scan *scan, int from, int last, struct bb_draft *draft)
{
    int at = 0;
    bool found = bb_scan_seek(scan, from, last, BB_TRACEBACK_START, &at) &&
                 bb_traceback_read(scan, at, last, draft) != BB_NOT_MINE;
    draft->last = last;
    return found;
}

/* A check of gtest, Catch2, Go or Rust: a place, and under it or beside it what went wrong. */
static bool take_check(struct bb_scan *scan, int from, int last, struct bb_draft *draft)
{
    static const char check[] =
        "^(?|(?:thread '.*panicked at )?(\\S+?):(\\d+)(?::\\d+)?:(?: Failure| FAILED:|)$"
        "|(unknown file)(): Failure$|(\\S+_test\\.go):(\\d+): (.+))";
    static const char check_end[] = "^(?:$|\\[ |note: |stack back|--- )|: Failure$";
    struct bb_arena *arena = bb_scan_arena(scan);
    struct bb_match match;
    int at = 0;
    if (!bb_scan_seek(scan, from, last, check, &at) || !bb_scan_match(scan, at, check, &match))
        return false;
    int end = bb_scan_block(scan, at, check_end, BB_MIN(last - at, CHECK_LINES));
    draft->focus = at;
    draft->detail = bb_scan_join(scan, at + 1, end);
    draft->message = bb_scan_group(scan, &match, 3);
    if (!draft->message)
        draft->message =
            bb_text_replace(arena, draft->detail ? draft->detail : match.subject, "\n", " ");
    BB_PUSH(arena, &draft->frames,
            (struct bb_frame){.path = bb_scan_group(scan, &match, 1),
                              .line = bb_scan_number(scan, &match, 2)});
    return true;
}

/* FileCheck's message is always the same. What it wanted, and what it saw, follow. */
static bool take_filecheck(struct bb_scan *scan, int from, int last, struct bb_draft *draft)
{
    static const char failed[] =
        "^(\\S+):(\\d+):\\d+: error: ([\\w-]+: (?:expected|excluded|is not).*)";
    struct bb_arena *arena = bb_scan_arena(scan);
    struct bb_match match;
    int at = 0;
    if (!bb_scan_seek(scan, from, last, failed, &at) || !bb_scan_match(scan, at, failed, &match))
        return false;
    const char *wanted = bb_scan_body(scan, at + 1);
    draft->focus = at;
    draft->message = bb_text_format(arena, "%s: %s", bb_scan_group(scan, &match, 3),
                                    wanted + strspn(wanted, "#/; "));
    struct bb_frame frame = {.path = bb_scan_group(scan, &match, 1),
                             .line = bb_scan_number(scan, &match, 2)};
    for (int note = BB_MIN(last, at + CHECK_LINES + 4); note > at; note--) {
        frame.code = bb_scan_body(scan, note + 1);
        if (bb_scan_match(scan, note, ": note: (?:possible|scanning|found here)", NULL))
            BB_PUSH(arena, &draft->frames, frame);
    }
    return true;
}

static bool take_likeliest(struct bb_scan *scan, int from, int last, struct bb_draft *draft)
{
    enum grade best = GRADE_NONE;
    int best_at = from;
    for (int at = from; at <= last && best < GRADE_EXCEPTION; at++) {
        enum grade grade = grade_of(scan, at);
        if (grade > best) {
            best = grade;
            best_at = at;
        }
    }
    if (best) {
        take_message(scan, best_at, draft);
        draft->detail = bb_scan_join(scan, best_at + 1, BB_MIN(last, best_at + 8));
    }
    return best != GRADE_NONE;
}

void bb_fallback_test(struct bb_scan *scan, int from, int last, struct bb_draft *draft)
{
    draft->last = last;
    draft->per_test = true;
    bool explained =
        from <= last &&
        (bb_crash_find(scan, from, last, draft) || take_check(scan, from, last, draft) ||
         take_traceback(scan, from, last, draft) || take_filecheck(scan, from, last, draft) ||
         take_likeliest(scan, from, last, draft));
    draft->last = last;
    if (!explained && !draft->gist)
        draft->gist = "";
}
