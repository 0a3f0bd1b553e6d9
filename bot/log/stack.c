#include "stack.h"

#include "diagnose.h"
#include "symbols.h"
#include "traceback.h"

#include <string.h>

enum {
    STRAY_LINES_MAX = 6,
};

struct stack {
    const char *words; /* the first that say more than a signal's name */
    int signal;
    bool in_other_thread;
    int first_frame;
    int useful_last; /* frames after it are the harness's */
};

bool bb_stack_read_frame(struct bb_scan *scan, int at, struct bb_frame *frame)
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
    if (!bb_scan_match(scan, at, BB_LAST_WORDS, &match))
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
    if (bb_stack_read_frame(scan, at, &frame)) {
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

int bb_stack_read(struct bb_scan *scan, int from, int limit, struct bb_draft *draft)
{
    static const char next_output[] = "^(?:\\+ |Traceback |={3,} |\\[gw\\d)";
    struct stack stack = {.useful_last = from};
    struct bb_match match;
    int last = from;
    bb_scan_match(scan, from, BB_LAST_WORDS, &match);
    draft->message = bb_scan_group(scan, &match, 1);
    for (int at = from; at <= limit && at - last <= STRAY_LINES_MAX; at++) {
        if (at > from &&
            (bb_scan_is_boundary(scan, at) || bb_scan_match(scan, at, next_output, NULL)))
            break;
        if (bb_scan_match(scan, at, BB_SHELL_NOTICE, &match)) {
            stack.signal = stack.signal ? stack.signal : bb_signal_in(match.subject);
            stack.useful_last = stack.useful_last == last ? at : stack.useful_last;
            last = at;
            break;
        }
        if (read_stack_line(scan, at, &stack, draft))
            last = at;
        else if (draft->frames.len && bb_scan_match(scan, at, BB_LAST_WORDS, NULL))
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

bool bb_stack_find(struct bb_scan *scan, int from, int last, struct bb_draft *draft)
{
    int at = 0;
    if (!bb_scan_seek(scan, from, last, BB_LAST_WORDS, &at))
        return false;
    bb_stack_read(scan, at, last, draft);
    return true;
}
