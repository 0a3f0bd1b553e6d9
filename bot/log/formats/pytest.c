/* pytest, in each of its traceback styles, with or without xdist. */
#include "../excerpt.h"
#include "../record.h"
#include "../signature.h"
#include "../test_output.h"
#include "../traceback.h"
#include "formats.h"

#include <string.h>

#define NODE_ID "([^\\s:]+\\.\\w+::[^\\s\\[]+(?:\\[.*?\\])?)"

enum {
    DETAIL_LINES_MAX = 30
};

static const char report_end[] =
    "^(?:_+ (?!_ )\\S.* _+|={3,} .* ={3,}|!{3,} .*|\\d+ \\w+.* in [\\d.]+s.*)$";
static const char captured_start[] = "^-{3,} (?:Captured|generated|coverage|benchmark).* -{3,}$";

/* A report as it is read, line by line. */
struct report {
    struct bb_chain chain;
    struct bb_raised open;
    const char *function, *code; /* the long style shows these before the frame's place */
};

static bool is_error_line(struct bb_scan *scan, int at)
{
    const char *body = bb_scan_body(scan, at);
    return body[0] == 'E' && (body[1] == ' ' || !body[1]);
}

static const char *error_text(struct bb_scan *scan, int at)
{
    const char *body = bb_scan_body(scan, at) + 1;
    return body + strspn(body, " ");
}

/* pytest leaves out the type of a plain assert's exception, but not in every style. */
static const char *with_type(struct bb_scan *scan, const char *message)
{
    if (!bb_text_starts(message, "assert "))
        return message;
    return bb_text_format(bb_scan_arena(scan), "AssertionError: %s", message);
}

static int read_error_lines(struct bb_scan *scan, int first, int limit, struct bb_raised *raised)
{
    struct bb_texts detail = {0};
    int last = first;
    while (last < limit && is_error_line(scan, last + 1))
        last++;
    raised->at = first;
    /* A syntax error shows its place first. */
    if (bb_text_starts(error_text(scan, first), "File \""))
        raised->at = last;
    /* A message that is a native stack has the error under it. */
    if (bb_scan_match(scan, first, BB_TRACEBACK_START, NULL))
        bb_scan_seek(scan, last, first, "^E +[\\w.]*(?:Error|Exception): ", &raised->at);
    for (int at = raised->at + 1; at <= BB_MIN(last, raised->at + DETAIL_LINES_MAX); at++)
        BB_PUSH(bb_scan_arena(scan), &detail, error_text(scan, at));
    raised->message = with_type(scan, error_text(scan, raised->at));
    raised->detail = detail.len ? bb_texts_join(bb_scan_arena(scan), &detail, "\n") : NULL;
    return last;
}

static void read_frame(struct bb_scan *scan, int at, const struct bb_match *match,
                       struct report *report)
{
    struct bb_frame frame = {.path = bb_scan_group(scan, match, 1),
                             .function = bb_scan_group(scan, match, 3),
                             .line = bb_scan_number(scan, match, 2)};
    if (frame.function && !is_error_line(scan, at + 1)) {
        frame.code = bb_scan_body(scan, at + 1);
    } else if (!frame.function) {
        frame.function = report->function;
        frame.code = report->code;
    }
    report->function = report->code = NULL;
    BB_PUSH(bb_scan_arena(scan), &report->open.frames, frame);
}

static void close_exception(struct bb_scan *scan, struct report *report, bool next_is_direct)
{
    if (report->open.message)
        BB_PUSH(bb_scan_arena(scan), &report->chain, report->open);
    report->open = (struct bb_raised){.direct = next_is_direct};
}

static struct bb_chain read_chain(struct bb_scan *scan, int last)
{
    static const char place[] = "^((?:[A-Z]:)?[^\\s:][^:]*):(\\d+):(?: in (\\S+)| [\\w.]+)?$";
    static const char definition[] = "^(?:> +)?(?:async )?def (\\w+)";
    struct report report = {0};
    for (int at = 1; at <= last; at++) {
        const char *body = bb_scan_body(scan, at);
        struct bb_match match;
        if (is_error_line(scan, at) && !report.open.message)
            at = read_error_lines(scan, at, last, &report.open);
        else if (!report.function && bb_scan_match(scan, at, definition, &match))
            report.function = bb_scan_group(scan, &match, 1);
        else if (bb_scan_match(scan, at, place, &match))
            read_frame(scan, at, &match, &report);
        else if (bb_scan_match(scan, at, BB_CHAIN_LINK, &match))
            close_exception(scan, &report, match.groups[1].set);
        if (body[0] == '>' && body[1] == ' ')
            report.code = body + 1 + strspn(body + 1, " ");
    }
    close_exception(scan, &report, false);
    return report.chain;
}

/* Describes the exception on lines 1 to `end`. Captured output follows, up to `last`. */
static void describe(struct bb_scan *scan, int end, int last, struct bb_draft *draft)
{
    struct bb_chain chain = read_chain(scan, end);
    int at = 0;
    if (chain.len) {
        bb_chain_describe(scan, &chain, draft);
    } else if (!bb_scan_seek(scan, 0, end, BB_TRACEBACK_START, &at) ||
               bb_traceback_read(scan, at, end, draft) == BB_NOT_MINE) {
        bb_test_output_read(scan, 1, last, draft);
        if (draft->gist && !*draft->gist && end == 1) {
            draft->message = bb_scan_body(scan, 1);
            draft->gist = NULL;
        }
        return;
    }
    draft->last = end;
    /* Where the test says only that a child failed, the child's error is in the captured output. */
    struct bb_draft child = {
        .kind = draft->kind, .test = draft->test, .in_test_run = draft->in_test_run};
    if (draft->unidentified && bb_test_output_read(scan, end + 1, last, &child) &&
        !child.unidentified) {
        BB_EACH (const struct bb_frame, frame, &draft->frames)
            BB_PUSH(bb_scan_arena(scan), &child.frames, *frame);
        *draft = child;
    }
    draft->role = BB_ROLE_CAUSE;
}

/* "Class.test[a.b]" is "Class::test[a.b]" in the file of the outermost frame that is the test's. */
static const char *guess_id(struct bb_scan *scan, const char *title, const struct bb_draft *draft)
{
    struct bb_arena *arena = bb_scan_arena(scan);
    size_t name_len = strcspn(title, "[");
    const char *name = bb_text_replace(arena, bb_text_slice(arena, title, name_len), ".", "::");
    const char *function = bb_test_name(arena, title);
    for (size_t i = draft->frames.len; i-- > 0;)
        if (bb_text_equal(draft->frames.items[i].function, function))
            return bb_text_format(arena, "%s::%s%s", draft->frames.items[i].path, name,
                                  title + name_len);
    return bb_text_format(arena, "%s%s", name, title + name_len);
}

static const char *title_of(struct bb_scan *scan, const char *id)
{
    struct bb_arena *arena = bb_scan_arena(scan);
    const char *name = strstr(id, "::") ? strstr(id, "::") + 2 : id;
    size_t len = strcspn(name, "[");
    return bb_text_format(arena, "%s%s",
                          bb_text_replace(arena, bb_text_slice(arena, name, len), "::", "."),
                          name + len);
}

static void record_test(struct bb_scan *scan, const char *title, struct bb_draft *draft)
{
    scan->tally.started = true;
    const struct bb_entry *entry = bb_record(scan, draft);
    bb_tally_add_stub(&scan->tally, title, entry ? entry->key : 0, draft->test);
}

/* The module's id stays out of the signature: a script that imports it fails in the same way. */
static void record_module(struct bb_scan *scan, const char *path, struct bb_draft *draft)
{
    struct bb_entry *entry = bb_record(scan, draft);
    if (entry && bb_text_ends(path, ".py"))
        bb_ledger_add_test(&scan->ledger, entry, path);
}

/* The worker's own last words, if it had any, came earlier and name no test. */
static void record_lost_worker(struct bb_scan *scan, const char *id, struct bb_draft *draft)
{
    struct bb_entry *crash =
        bb_ledger_crash_in(&scan->ledger, bb_test_name(bb_scan_arena(scan), id));
    draft->kind = BB_KIND_CRASH;
    draft->test = id;
    draft->gist = "";
    if (!crash) {
        record_test(scan, title_of(scan, id), draft);
        return;
    }
    bb_ledger_add_test(&scan->ledger, crash, id);
    bb_tally_add_stub(&scan->tally, title_of(scan, id), crash->key, id);
    if (!strstr(crash->failure.excerpt, "crashed while running"))
        crash->failure.excerpt =
            bb_excerpt_append(&crash->arena, crash->failure.excerpt, draft->message);
}

static int read_report(struct bb_scan *scan)
{
    static const char crashed[] = "[Ww]orker '?\\w+'? crashed while running '(.+)'";
    const char *title = bb_scan_own_group(scan, 2);
    if (!scan->tally.in_reports && !bb_scan_match(scan, 1, "^$|^\\[gw|: in \\S+$", NULL))
        return BB_NOT_MINE;
    int last = bb_scan_block(scan, 0, report_end, BB_LINES_AHEAD);
    int end = bb_scan_block(scan, 0, captured_start, last);
    int at = 0;
    struct bb_match found;
    struct bb_draft draft = {.kind = BB_KIND_TEST, .message = bb_scan_body(scan, 0), .last = end};
    if (!scan->tally.in_reports && !bb_scan_seek(scan, 0, end, "^E  ", &at))
        return BB_NOT_MINE;
    /* A plugin's section may follow, with headings of the same shape. */
    scan->tally.in_reports &= !bb_scan_match(scan, last + 1, "^=", NULL);
    if (scan->tally.in_passes)
        return last;
    if (bb_scan_seek(scan, 0, BB_MIN(end, 3), crashed, &at) &&
        bb_scan_match(scan, at, crashed, &found)) {
        draft.message = bb_scan_body(scan, at);
        record_lost_worker(scan, bb_scan_group(scan, &found, 1), &draft);
    } else if (scan->match.groups[1].set) {
        draft.kind = BB_KIND_EXCEPTION;
        draft.in_test_run = true;
        describe(scan, end, last, &draft);
        record_module(scan, bb_scan_own_group(scan, 1), &draft);
    } else {
        draft.test = title;
        describe(scan, end, last, &draft);
        draft.test = guess_id(scan, title, &draft);
        record_test(scan, title, &draft);
    }
    return last;
}

static int read_conftest(struct bb_scan *scan)
{
    struct bb_draft draft = {.kind = BB_KIND_EXCEPTION, .message = bb_scan_body(scan, 0)};
    int last = bb_scan_block(scan, 0, "^E  ", 400);
    while (is_error_line(scan, last + 1))
        last++;
    describe(scan, last, last, &draft);
    bb_record(scan, &draft);
    return last;
}

static void replace_guess(struct bb_scan *scan, struct bb_report_stub *stub, const char *id)
{
    struct bb_entry *entry = bb_ledger_find(&scan->ledger, stub->key);
    stub->claimed = true;
    bb_tally_explain(&scan->tally, id);
    if (!entry || bb_text_equal(stub->guess, id))
        return;
    struct bb_texts *tests = &entry->failure.tests;
    for (size_t i = 0; i < tests->len; i++) {
        if (bb_text_equal(tests->items[i], stub->guess)) {
            memmove(&tests->items[i], &tests->items[i + 1], (--tests->len - i) * sizeof(char *));
            break;
        }
    }
    bb_ledger_add_test(&scan->ledger, entry, id);
}

/* The summary cuts a message to the terminal's width, but with --tb=line the whole is above it. */
static const char *whole_message(struct bb_scan *scan, const char *cut)
{
    struct bb_match match;
    if (!scan->tally.had_reports || !bb_text_ends(cut, "..."))
        return cut;
    for (int at = -1; at >= -BB_NEARBY_LINES; at--)
        if (bb_scan_match(scan, at, "^\\S+:\\d+: (.+)", &match) &&
            strncmp(match.subject + match.groups[1].start, cut, strlen(cut) - 3) == 0)
            return bb_scan_group(scan, &match, 1);
    return cut;
}

static int read_summary(struct bb_scan *scan)
{
    const char *id = bb_scan_own_group(scan, 1);
    struct bb_report_stub *stub = bb_tally_find_stub(&scan->tally, title_of(scan, id));
    if (stub) {
        replace_guess(scan, stub, id);
        return 0;
    }
    const char *message = bb_scan_own_group(scan, 2);
    if (!message) {
        bb_scan_name_failed_test(scan, id);
        return 0;
    }
    struct bb_draft draft = {
        .kind = BB_KIND_TEST, .test = id, .message = with_type(scan, whole_message(scan, message))};
    bb_exception_scope(scan, &draft);
    scan->tally.started = true;
    bb_record(scan, &draft);
    return 0;
}

/* With --tb=no, this is all that shows of a module that could not be collected. */
static int read_module_summary(struct bb_scan *scan)
{
    struct bb_draft draft = {
        .kind = scan->format->kind, .message = bb_scan_own_group(scan, 2), .in_test_run = true};
    if (!draft.message)
        draft.message = scan->match.subject;
    if (!scan->tally.had_reports)
        record_module(scan, bb_scan_own_group(scan, 1), &draft);
    return 0;
}

static int read_progress(struct bb_scan *scan)
{
    const char *id = bb_scan_own_group(scan, scan->match.groups[1].set ? 1 : 2);
    if (scan->format->kind == BB_KIND_TEST)
        bb_scan_name_failed_test(scan, id);
    else
        bb_tally_skip(&scan->tally, id);
    return 0;
}

static int read_section(struct bb_scan *scan)
{
    scan->tally.in_reports = scan->match.groups[1].set || scan->match.groups[2].set;
    scan->tally.in_passes = scan->match.groups[2].set;
    scan->tally.had_reports |= scan->match.groups[1].set;
    return 0;
}

static int read_stop(struct bb_scan *scan)
{
    scan->tally.stopped_early = true;
    return BB_NOT_MINE;
}

static int read_totals(struct bb_scan *scan)
{
    const struct bb_regex *ran =
        bb_patterns_get(&scan->patterns, "(\\d+) (?:passed|failed|xpassed)");
    const char *line = scan->match.subject;
    size_t executed = 0;
    struct bb_match count;
    for (size_t at = 0; bb_regex_find(ran, line, strlen(line), at, &count);
         at = count.groups[0].end)
        executed += bb_scan_number(scan, &count, 1);
    scan->tally.in_reports = scan->tally.in_passes = scan->tally.had_reports = false;
    bb_scan_end_test_run(scan, executed);
    return 0;
}

const struct bb_format bb_pytest_formats[] = {
    {"= FAILURES =|= ERRORS =|= PASSES =|= XFAILURES =|= XPASSES =|= short test|= warnings summ",
     "^=+ (?:(FAILURES|ERRORS)|(X?PASSES|XFAILURES)|short test.*|warnings summary) =+$",
     .read = read_section},
    {"_ ",
     "^_+ (?:ERROR collecting (.*?)|(?:ERROR at \\w+ of |\\[doctest\\] )?([^\\s_].*?|_\\w.*?)) _+$",
     .read = read_report},
    {"while loading conftest", "^\\w+ while loading conftest ", .read = read_conftest},
    {"FAILED |ERROR ", "^(?:FAILED|ERROR) (?:\\[[\\d.]+s\\] )?" NODE_ID "(?: - (.*))?$",
     .read = read_summary},
    {"ERROR ", "^ERROR (\\S+\\.py)(?: - (.+))?$", read_module_summary, .kind = BB_KIND_EXCEPTION},
    {" FAILED| ERROR",
     "(?:\\] (?:FAILED|ERROR) " NODE_ID "$|(?<!\\S)" NODE_ID " (?:FAILED|ERROR)\\b)", read_progress,
     .kind = BB_KIND_TEST},
    {" SKIPPED| XFAIL", "(?:\\] (?:SKIPPED|XFAIL) " NODE_ID "$|^" NODE_ID " (?:SKIPPED|XFAIL)\\b)",
     .read = read_progress},
    {"! stopping after|Interrupt|! _pytest.outcomes.Exit|maximum crashed workers",
     "^!+ .* !+$|maximum crashed workers reached", .read = read_stop},
    {"passed in |failed in |skipped in |selected in |warning in |warnings in |error in |errors in "
     "|rerun in |tests ran in ",
     "^(?:=+ )?(?:no tests ran|\\d+ [a-z ]+(?:, \\d+ [a-z ]+)*) in [\\d.]+ ?s",
     .read = read_totals},
    {0},
};
