#include "traceback.h"

#include "diagnose.h"
#include "signature.h"

#include <string.h>

enum {
    STRAY_LINES_MAX = 6, /* of other programs, inside a traceback */
    DETAIL_LINES_MAX = 14,
    CHAIN_GAP_LINES = 80, /* a message may run this long before the next exception */
    NATIVE_STACK_LINES = 400,
    QUOTE_GAP_LINES = 3,
    CHAIN_MAX = 16,
};

static const char frame_line[] = "^File \"([^\"]+)\", line (\\d+)(?:,? in (.+))?$";
static const char surely_exception[] =
    "^[\\w.]*(?:Error|Exception|Group|Exit|Interrupt|Failed)\\b(?::|$)";
static const char detail_end[] =
    "^(?:\\++ |\\$ |={5}|-{5}|_{5}|\\*{5}|\\[end of|Traceback |The above exception|During handling"
    "|Exception raised from|make(?:\\[\\d+\\])?: |FAILED|ninja: |\\+-+)";

static const char wrapper[] =
    "^[\\w.]*(?:CalledProcessError|ChildFailedError|DistutilsExecError|CompileError|LinkError"
    "|SystemExit|BackendUnavailable|BuildBackendException|ProcessExitedException|KeyboardInterrupt"
    "|SignalException)\\b|Error (?:compiling objects for|building) extension"
    "|(?:returned|with) (?:non-zero )?exit (?:status|code)|BrokenProcessPool|EngineDeadError"
    "|(?i:\\b(?:worker|child|subprocess|process|engine core)\\b.*\\b(?:died|exited|terminated"
    "|failed to start|initialization failed)|\\b(?:see|printed|logged)\\b.{0,30}\\babove\\b)"
    "|^\\w+: (?:\\S+ )?\\d+/\\d+ failed|^\\w+: (?i:(?:\\d+ |some )?(?:tests?|build|command)"
    " failed)\\W*$";

bool bb_frame_is_harness(struct bb_scan *scan, const struct bb_frame *frame)
{
    static const char paths[] =
        "^<frozen |[/\\\\](?:_pytest|pytest|pluggy|unittest|importlib|xdist|execnet|ctypes"
        "|runpy\\.py|threading\\.py|contextlib\\.py|subprocess\\.py|bin/pytest)(?:[/\\\\]|$)";
    static const char functions[] =
        "^(?:llvm::sys::|SignalHandler|__(?:GI_|assert|libc|pthread|restore|cxa|sanitizer|asan"
        "|interceptor)|(?:raise|abort|gsignal|pthread_kill|_start|_sigtramp|std::terminate"
        "|llvm::llvm_unreachable_internal|llvm::report_fatal_error)$)";
    return bb_patterns_find(&scan->patterns, paths, frame->path, NULL) ||
           (frame->function && bb_patterns_find(&scan->patterns, functions, frame->function, NULL));
}

/* An exception group draws a bar before each line. */
static const char *unbarred(const struct bb_line *line, size_t *indent)
{
    const char *body = line->body;
    if (body[0] == '|' && (body[1] == ' ' || !body[1]))
        body += 1 + strspn(body + 1, " ");
    *indent = (size_t)(body - line->text);
    return body;
}

/* A message goes on over the lines that follow it, and nothing marks its end. */
static int detail_last(struct bb_scan *scan, int at, int limit)
{
    const struct bb_line *first = bb_scan_line(scan, at);
    bool opens = bb_text_ends(first->body, ":") || bb_text_ends(first->body, "!");
    int last = at;
    for (int next = at + 1; next <= BB_MIN(limit, at + DETAIL_LINES_MAX); next++) {
        const struct bb_line *line = bb_scan_line(scan, next);
        if (bb_scan_is_boundary(scan, next) || line->source != first->source ||
            bb_scan_match(scan, next, detail_end, NULL))
            break;
        if (!*line->body && opens && next - last < 2 && last - at < 3)
            continue;
        if (!*line->body || (!opens && line->indent <= first->indent && next - at > 4))
            break;
        last = next;
    }
    return last;
}

static void push_frame(struct bb_scan *scan, const struct bb_match *match, struct bb_raised *raised)
{
    BB_PUSH(bb_scan_arena(scan), &raised->frames,
            (struct bb_frame){.path = bb_scan_group(scan, match, 1),
                              .function = bb_scan_group(scan, match, 3),
                              .line = bb_scan_number(scan, match, 2)});
}

/* A message that is a native stack has the error under it. */
static void take_message(struct bb_scan *scan, int at, int limit, struct bb_raised *raised)
{
    size_t indent = 0;
    if (bb_scan_match(scan, at, BB_TRACEBACK_START, NULL)) {
        int after = bb_scan_indented(scan, at, BB_MIN(limit - at, NATIVE_STACK_LINES)) + 1;
        if (after <= limit && bb_scan_match(scan, after, surely_exception, NULL))
            at = after;
    }
    raised->message = unbarred(bb_scan_line(scan, at), &indent);
    raised->at = at;
}

/* Pasted text may have lost its indentation, so the shape of a line counts as well. */
static bool read_one(struct bb_scan *scan, int from, int limit, struct bb_raised *raised)
{
    if (!bb_scan_line(scan, from))
        return false;
    uint64_t source = bb_scan_line(scan, from)->source;
    size_t frame_indent = 0;
    int strays = 0;
    for (int at = from; at <= limit && strays <= STRAY_LINES_MAX; at++) {
        const struct bb_line *line = bb_scan_line(scan, at);
        struct bb_frames *frames = &raised->frames;
        struct bb_frame *frame = frames->len ? &frames->items[frames->len - 1] : NULL;
        struct bb_match match;
        size_t indent = 0;
        if (bb_scan_is_boundary(scan, at))
            return false;
        const char *body = unbarred(line, &indent);
        if (line->source != source || !body[strspn(body, "0123456789")]) {
            strays += at - from > BB_NEARBY_LINES && !frame;
        } else if (bb_patterns_find(&scan->patterns, frame_line, body, &match)) {
            push_frame(scan, &match, raised);
            frame_indent = indent;
            strays = 0;
        } else if (bb_patterns_find(&scan->patterns, "^File(?: \"|$)", body, NULL)) {
            strays = -STRAY_LINES_MAX; /* uv wraps a long frame over several lines */
        } else if (frame && indent > frame_indent) {
            frame->code = frame->code ? frame->code : body;
        } else if (bb_patterns_find(&scan->patterns, surely_exception, body, NULL) ||
                   (frame && (indent < frame_indent || frame->code) &&
                    bb_patterns_find(&scan->patterns, BB_EXCEPTION_LINE, body, NULL))) {
            take_message(scan, at, limit, raised);
            return true;
        } else if (frame && !frame->code && indent == frame_indent && body[0] != '[') {
            frame->code = body;
        } else {
            strays++;
        }
    }
    return false;
}

/* Finds the traceback that is chained to the exception at `at`. */
static bool find_next(struct bb_scan *scan, int at, int limit, int *next, bool *direct)
{
    uint64_t source = bb_scan_line(scan, at)->source;
    bool linked = false;
    for (int i = at + 1; i <= BB_MIN(limit, at + CHAIN_GAP_LINES); i++) {
        const struct bb_line *line = bb_scan_line(scan, i);
        struct bb_match match;
        if (!line || line->source != source) {
            continue;
        } else if (bb_scan_match(scan, i, BB_TRACEBACK_START, NULL)) {
            /* A parent process quotes its child's traceback in its own message. */
            bool quoted = bb_text_ends(bb_scan_body(scan, i - 1), ":") ||
                          bb_text_starts(line->body, "Original ");
            *next = i;
            return linked || (quoted && i - at <= QUOTE_GAP_LINES);
        } else if (bb_scan_match(scan, i, BB_CHAIN_LINK, &match)) {
            linked = true;
            *direct = match.groups[1].set;
        } else if (bb_scan_match(scan, i, "^\\+-\\+-+ 1 -+$", NULL)) {
            *next = i + 1; /* a group's first member, which says more than the group */
            return true;
        }
    }
    return false;
}

int bb_traceback_read(struct bb_scan *scan, int from, int limit, struct bb_draft *draft)
{
    struct bb_chain chain = {0};
    bool direct = false;
    do {
        struct bb_raised raised = {.direct = direct};
        if (!read_one(scan, from, limit, &raised))
            break;
        draft->last = detail_last(scan, raised.at, limit);
        raised.detail = bb_scan_join(scan, raised.at + 1, draft->last);
        BB_PUSH(bb_scan_arena(scan), &chain, raised);
        direct = false;
    } while (chain.len < CHAIN_MAX &&
             find_next(scan, chain.items[chain.len - 1].at, limit, &from, &direct));
    if (!chain.len)
        return BB_NOT_MINE;
    bb_chain_describe(scan, &chain, draft);
    return chain.items[chain.len - 1].at;
}

bool bb_exception_is_wrapper(struct bb_scan *scan, const char *message)
{
    return bb_patterns_find(&scan->patterns, wrapper, message, NULL);
}

/* `raise ... from` names its cause. An exception that was only being handled is often routine, so
 * it is the root only if it is a known fault or the later one says nothing. */
static const struct bb_raised *root_of(struct bb_scan *scan, const struct bb_chain *chain)
{
    const struct bb_raised *root = &chain->items[chain->len - 1];
    for (; root > chain->items; root--) {
        struct bb_draft earlier = {.message = root[-1].message};
        if (!root->direct && !bb_exception_is_wrapper(scan, root->message) &&
            !bb_diagnose_failure(scan, &earlier))
            break;
    }
    return root;
}

/* A heading such as "Exception:" leaves the error to the lines below it. */
static const char *full_message(struct bb_scan *scan, const struct bb_raised *raised)
{
    static const char inner[] =
        "(?m)^(?:[\\w.]*(?:Error|Exception): (?!Traceback)\\S.*|.*\\berror: .+)";

    struct bb_match match;
    if (!raised->detail || !bb_text_ends(raised->message, ":"))
        return raised->message;
    if (bb_patterns_find(&scan->patterns, inner, raised->detail, &match))
        return bb_scan_group(scan, &match, 0);
    if (!bb_patterns_find(&scan->patterns, "\\S.*", raised->detail, &match))
        return raised->message;
    const char *message = bb_text_format(bb_scan_arena(scan), "%s %s", raised->message,
                                         bb_scan_group(scan, &match, 0));
    /* NumPy has one heading for wrong values and for a wrong shape or type. */
    if (!bb_patterns_find(&scan->patterns, "\\n(\\(.* mismatch\\)|.* location mismatch)",
                          raised->detail, &match))
        return message;
    return bb_text_format(bb_scan_arena(scan), "%s %s", message, bb_scan_group(scan, &match, 1));
}

static void add_frames(struct bb_scan *scan, const struct bb_raised *raised, struct bb_draft *draft)
{
    for (size_t i = raised->frames.len; i-- > 0;)
        BB_PUSH(bb_scan_arena(scan), &draft->frames, raised->frames.items[i]);
}

void bb_exception_scope(struct bb_scan *scan, struct bb_draft *draft)
{
    static const char check[] = "^(?:AssertionError|Failed|[\\w.]*\\.Failed)\\b";
    static const char comparison[] = "\\bassert | [!=]= | not | is | differ|DID NOT";
    static const char identifier[] = "[a-z]_[a-z]|::|: .*[a-z][A-Z][a-z]";
    const char *message = draft->message;
    bool bare = !strchr(message, ' ');
    draft->per_test = bare || (bb_patterns_find(&scan->patterns, check, message, NULL) &&
                               (bb_patterns_find(&scan->patterns, comparison, message, NULL) ||
                                !bb_patterns_find(&scan->patterns, identifier, message, NULL)));
    if (bare && !draft->test && draft->frames.len)
        draft->qualifier = draft->frames.items[0].function;
}

void bb_chain_describe(struct bb_scan *scan, const struct bb_chain *chain, struct bb_draft *draft)
{
    const struct bb_raised *root = root_of(scan, chain);
    const struct bb_raised *last = &chain->items[chain->len - 1];
    draft->message =
        bb_exception_is_wrapper(scan, root->message) ? root->message : full_message(scan, root);
    draft->detail = root->detail;
    draft->focus = root->at;
    if (root != last)
        draft->detail = bb_text_format(bb_scan_arena(scan), "%s\n%s",
                                       root->detail ? root->detail : "", last->message);
    draft->unidentified = bb_exception_is_wrapper(scan, root->message);
    if (draft->unidentified && !draft->test)
        draft->role = BB_ROLE_WRAPPER;
    for (const struct bb_raised *raised = root; raised <= last; raised++)
        add_frames(scan, raised, draft);
    bb_exception_scope(scan, draft);
    draft->per_test |= draft->unidentified;
}
