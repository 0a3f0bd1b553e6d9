#include "test_output.h"

#include "grade.h"
#include "stack.h"
#include "traceback.h"

#include <string.h>

enum {
    CHECK_LINES = 6,
    DETAIL_LINES = 8,
};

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
    enum bb_grade best = BB_GRADE_PLAIN;
    int best_at = from;
    for (int at = from; at <= last && best < BB_GRADE_EXCEPTION; at++) {
        enum bb_grade grade = bb_grade_of(scan, at);
        /* The test's own runner names it again, which says less than an error would. */
        grade = grade == BB_GRADE_FAILED_TEST ? BB_GRADE_ERROR : grade;
        if (grade > best) {
            best = grade;
            best_at = at;
        }
    }
    if (best == BB_GRADE_PLAIN)
        return false;
    bb_grade_take_message(scan, best_at, draft);
    draft->detail = bb_scan_join(scan, best_at + 1, BB_MIN(last, best_at + DETAIL_LINES));
    return true;
}

bool bb_test_output_read(struct bb_scan *scan, int from, int last, struct bb_draft *draft)
{
    draft->per_test = true;
    bool explained =
        from <= last &&
        (bb_stack_find(scan, from, last, draft) || take_check(scan, from, last, draft) ||
         take_traceback(scan, from, last, draft) || take_filecheck(scan, from, last, draft) ||
         take_likeliest(scan, from, last, draft));
    draft->last = last;
    if (!explained && !draft->gist)
        draft->gist = "";
    return explained;
}
