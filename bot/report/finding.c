/* One finding: the answer and what to do, then the failure, then what stands behind the answer. */
#include "page.h"

#include "bisectbot/base/map.h"

#include <math.h>
#include <string.h>

enum {
    /* What fits on a phone's screen below the answer. */
    SHORT_EXCERPT_LINES = 16,
    SHORT_LIST = 5,
    LONG_LIST = 30,
    MARKS_MAX = 12,
};

bool bb_finding_is_open(const struct bb_finding *finding)
{
    return !finding->culprit.commit &&
           (finding->cause == BB_CAUSE_UPSTREAM_COMMIT || finding->candidates.len);
}

const char *bb_finding_advice(struct bb_arena *arena, const struct bb_finding *finding)
{
    return finding->actions.len ? bb_statements_text(arena, &finding->actions) : finding->advice;
}

/* A stored report has only the words. */
static void put_statements(struct bb_page *page, const char *label,
                           const struct bb_statements *list, const char *words)
{
    if (list->len || words)
        bb_page_fact(page, label, "%s",
                     list->len ? bb_page_statements(page, list) : bb_page_text(page, words));
}

struct bb_texts bb_finding_tests(struct bb_arena *arena, const struct bb_finding *finding)
{
    struct bb_texts tests = {0};
    struct bb_map seen = {0};
    for (size_t i = 0; i <= finding->also.len; i++) {
        const struct bb_failure *failure = i ? &finding->also.items[i - 1] : &finding->failure;
        BB_EACH (const char *const, test, &failure->tests)
            if (!(*bb_map_insert(arena, &seen, *test, strlen(*test)))++)
                BB_PUSH(arena, &tests, *test);
    }
    return tests;
}

static void put_culprit(struct bb_page *page, const struct bb_finding *finding)
{
    const char *author = finding->culprit.author;
    if (finding->culprit.commit)
        bb_page_fact(page, page->report->find_fix ? "Fix" : "Culprit", "%s%s%s",
                     bb_page_change(page, &finding->culprit), author ? ", by " : "",
                     bb_page_text(page, author));
    const struct bb_finding *inner = finding->inner;
    if (inner && inner->culprit.commit)
        bb_page_fact(page, "Inside it", "%s, in the submodule %s",
                     bb_page_change(page, &inner->culprit), bb_page_code(page, inner->package));
    else if (inner)
        bb_page_fact(page, "Inside it", "one of %s of the submodule %s",
                     bb_page_count(page, inner->candidates.len, "commit"),
                     bb_page_code(page, inner->package));
    if (finding->merged_by.commit)
        bb_page_fact(page, "Merged in", "%s", bb_page_change(page, &finding->merged_by));
    for (size_t i = 0; bb_page_has_room(page, i, finding->reverts.len, SHORT_LIST); i++)
        bb_page_fact(page, "It undid", "%s", bb_page_change(page, &finding->reverts.items[i]));
}

static void put_candidates(struct bb_page *page, const struct bb_changes *candidates)
{
    for (size_t i = 0;
         bb_page_has_room(page, i, candidates->len, page->markdown ? LONG_LIST : 2 * SHORT_LIST);
         i++)
        bb_page_item(page, "%s", bb_page_change(page, &candidates->items[i]));
}

static void put_range_left(struct bb_page *page, const struct bb_finding *finding)
{
    const struct bb_changes *left = &finding->candidates;
    if (left->len > SHORT_LIST) {
        const struct bb_change *first = left->items, *last = first + left->len - 1;
        bb_page_fact(page, "Remaining", "%zu commits, from %s to %s", left->len,
                     bb_page_commit(page, first->commit, first->repo),
                     bb_page_commit(page, last->commit, last->repo));
    } else if (left->len) {
        bb_page_fact(page, "Remaining", "%s",
                     left->len == 1 ? "this commit, unproven" : "these commits, oldest first");
        put_candidates(page, left);
    }
    if ((!finding->culprit.commit || finding->cause == BB_CAUSE_DEPENDENCY) &&
        finding->last_good_version && finding->first_bad_version)
        bb_page_fact(page, "Versions", "the failure shows with %s%s%s, and not with %s",
                     bb_page_text(page, finding->package), finding->package ? " " : "",
                     bb_page_text(page, finding->first_bad_version),
                     bb_page_text(page, finding->last_good_version));
}

static void put_related(struct bb_page *page, const struct bb_finding *finding)
{
    for (size_t i = 0; bb_page_has_room(page, i, finding->companions.len, 3); i++) {
        const struct bb_companion *companion = &finding->companions.items[i];
        bb_page_fact(page, companion->open ? "Open fix" : "Companion", "%s in this project%s%s",
                     bb_page_change(page, &companion->change), companion->evidence ? ": " : "",
                     bb_page_text(page, companion->evidence));
    }
    if (finding->fixed_by.commit)
        bb_page_fact(page, "Fixed by", "%s%s%s. %s", bb_page_change(page, &finding->fixed_by),
                     finding->fix_version ? ", which is in " : "",
                     bb_page_text(page, finding->fix_version),
                     finding->fix_tested ? "The fix was tested." : "The fix was not tested.");
    if (finding->flaky && finding->failure_rate > 0)
        bb_page_fact(page, "Flaky", "it fails in about %.0f%% of runs",
                     100 * BB_MIN(finding->failure_rate, 1));
    else if (finding->flaky)
        bb_page_fact(page, "Flaky", "it does not fail every time");
}

static void put_excerpt(struct bb_page *page, const struct bb_failure *failure)
{
    const char *excerpt =
        failure->excerpt && failure->excerpt[0] ? failure->excerpt : failure->summary;
    if (!excerpt)
        return;
    if (!page->markdown || !failure->summary ||
        bb_text_split(page->arena, excerpt, '\n').len <= SHORT_EXCERPT_LINES) {
        bb_page_block(page, "text", excerpt);
        return;
    }
    bb_page_block(page, "text", failure->summary);
    bb_page_open(page, "More of the log");
    bb_page_block(page, "text", excerpt);
    bb_page_close(page);
}

/* A nightly is known by its month and day. */
static const char *mark_name(const struct bb_page *page, const struct bb_mark *mark,
                             const char *repo)
{
    if (!mark->version || (mark->culprit && mark->commit))
        return bb_page_commit(page, mark->commit, repo);
    const char *date = strstr(mark->version, ".dev20");
    if (date && strspn(date + 4, "0123456789") == 8)
        return bb_text_format(page->arena, "%.2s-%.2s", date + 8, date + 10);
    return bb_page_text(page, mark->version);
}

static void put_timeline(struct bb_page *page, const struct bb_finding *finding)
{
    static const char *const signs[][2] = {
        [BB_OUTCOME_UNKNOWN] = {"?", "❔"},
        [BB_OUTCOME_PRESENT] = {"✗", "❌"},
        [BB_OUTCOME_ABSENT] = {"✓", "✅"},
    };
    bool elsewhere =
        finding->cause == BB_CAUSE_DOWNSTREAM_COMMIT || finding->cause == BB_CAUSE_DEPENDENCY;
    const char *repo = elsewhere ? finding->culprit.repo : page->report->upstream;
    struct bb_texts stops = {0};
    if (finding->timeline.len < 2 || finding->timeline.len > BB_MIN(MARKS_MAX, page->limits.items))
        return;
    BB_EACH (const struct bb_mark, mark, &finding->timeline) {
        const char *stop =
            bb_text_format(page->arena, "%s %s", signs[mark->outcome][page->markdown],
                           mark_name(page, mark, repo));
        BB_PUSH(page->arena, &stops, mark->culprit ? bb_page_strong(page, stop) : stop);
    }
    bb_page_paragraph(page, bb_texts_join(page->arena, &stops, " ─ "));
}

/* Rounded down: only certainty may read as 100%. */
static const char *confidence_text(struct bb_arena *arena, double confidence)
{
    if (confidence >= 0.9999)
        return "over 99.99%";
    return bb_text_format(arena, "%g%%", floor(confidence * 1e4 + 1e-6) / 100);
}

/* Whether an experiment singled out a commit or a version. Otherwise the experiment is the answer.
 */
static bool is_proven(const struct bb_finding *finding)
{
    return finding->culprit.commit ||
           (!finding->open &&
            (finding->cause == BB_CAUSE_DEPENDENCY || finding->cause == BB_CAUSE_UPSTREAM_RELEASE));
}

static void put_grounds(struct bb_page *page, const struct bb_finding *finding)
{
    bool can_try = finding->failing_ref && finding->passing_ref;
    if (!is_proven(finding) && !can_try)
        return;
    bb_page_open(page, "The proof");
    if (is_proven(finding))
        put_statements(page, "Shown by", &finding->grounds, finding->evidence);
    if (finding->proof == BB_PROOF_CONFIRMED)
        bb_page_fact(page, "Revert",
                     "with that commit reverted, this failure is gone from the bad end");
    if (finding->proof == BB_PROOF_DOES_NOT_APPLY)
        bb_page_fact(page, "Revert", "that commit does not revert cleanly on the bad end");
    if (finding->culprit.commit && finding->confidence > 0)
        bb_page_fact(page, "Confidence", "%s", confidence_text(page->arena, finding->confidence));
    if (can_try) {
        bb_page_command(page, "Fails",
                        bb_text_format(page->arena, "bisectbot try %s", finding->failing_ref));
        bb_page_command(page, "Passes",
                        bb_text_format(page->arena, "bisectbot try %s", finding->passing_ref));
    }
    bb_page_close(page);
}

static void put_other_failures(struct bb_page *page, const struct bb_finding *finding)
{
    struct bb_texts tests = bb_finding_tests(page->arena, finding);
    size_t limit = page->markdown ? LONG_LIST : SHORT_LIST;
    if (finding->also.len) {
        bb_page_open(page, bb_text_format(page->arena, "%s with the same cause",
                                          bb_page_count(page, finding->also.len, "more failure")));
        for (size_t i = 0; bb_page_has_room(page, i, finding->also.len, limit); i++)
            bb_page_item(page, "%s", bb_page_code(page, finding->also.items[i].summary));
        bb_page_close(page);
    }
    if (tests.len > 1) {
        bb_page_open(page, bb_page_count(page, tests.len, "failing test"));
        for (size_t i = 0; bb_page_has_room(page, i, tests.len, limit); i++)
            bb_page_item(page, "%s", bb_page_code(page, tests.items[i]));
        bb_page_close(page);
    }
}

void bb_page_details(struct bb_page *page, const struct bb_finding *finding)
{
    put_grounds(page, finding);
    if (finding->diff_lines && finding->diff_lines[0]) {
        bb_page_open(page, "The lines of the diff that match the failure");
        bb_page_block(page, "diff", finding->diff_lines);
        bb_page_close(page);
    }
    if (finding->candidates.len > SHORT_LIST && page->report->status != BB_STATUS_PLANNED) {
        bb_page_open(page, "The commits that remain, oldest first");
        put_candidates(page, &finding->candidates);
        bb_page_close(page);
    }
    put_other_failures(page, finding);
}

static const char *who_should_act(const struct bb_page *page, const struct bb_finding *finding)
{
    static const char maintainers[] = "this project's maintainers";
    if (!finding->open && (page->report->find_fix || finding->fix_tested))
        return "whoever moves this project's pins, since a fix exists";
    switch (finding->cause) {
    case BB_CAUSE_DOWNSTREAM_COMMIT:
        return finding->culprit.commit ? "the author of that commit" : maintainers;
    case BB_CAUSE_UPSTREAM_COMMIT:
    case BB_CAUSE_UPSTREAM_RELEASE:
    case BB_CAUSE_DEPENDENCY:
    case BB_CAUSE_WHEEL_BUILD:
    case BB_CAUSE_VERSION_CHECK:
    case BB_CAUSE_GOOD_END_FAILS:
    case BB_CAUSE_UNDECIDED:
        return maintainers;
    case BB_CAUSE_NEVER_PASSED:
    case BB_CAUSE_FLAKY_TEST:
        return "whoever looks after the failing test";
    case BB_CAUSE_WHEEL_MISMATCH:
    case BB_CAUSE_WHEEL_MISSING:
        return "whoever looks after the roll's workflow";
    case BB_CAUSE_SOURCE_BUILD:
    case BB_CAUSE_ENVIRONMENT:
    case BB_CAUSE_INFRASTRUCTURE:
    case BB_CAUSE_NOT_REPRODUCED:
    case BB_CAUSE_MACHINE_CHANGED:
        return "whoever looks after this project's CI machines";
    }
    return maintainers;
}

/* The top of a stopped job's report already says how to go on. A stored one has only the words. */
static bool only_says_to_continue(const struct bb_page *page, const struct bb_finding *finding)
{
    struct bb_statement go_on = {.what = BB_DO_CONTINUE};
    return page->report->status == BB_STATUS_STOPPED &&
           bb_text_equal(bb_finding_advice(page->arena, finding),
                         bb_statements_text(page->arena, &(struct bb_statements){&go_on, 1, 1}));
}

void bb_page_verdict(struct bb_page *page, const struct bb_finding *finding)
{
    bool running = page->report->status == BB_STATUS_RUNNING;
    put_culprit(page, finding);
    put_range_left(page, finding);
    if (!is_proven(finding) && !running)
        put_statements(page, "Why", &finding->grounds, finding->evidence);
    put_related(page, finding);
    if (finding->proof == BB_PROOF_REFUTED)
        bb_page_fact(page, "Revert",
                     "with that commit reverted, the bad end still has this error: the revert "
                     "alone will not mend the roll");
    if (running || only_says_to_continue(page, finding))
        return;
    /* At a terminal, it is the reader. */
    if (page->markdown && (finding->actions.len || finding->advice))
        bb_page_fact(page, "Who should act", "%s", who_should_act(page, finding));
    put_statements(page, "Next", &finding->actions, finding->advice);
}

void bb_page_failure(struct bb_page *page, const struct bb_finding *finding)
{
    put_excerpt(page, &finding->failure);
    if (finding->failure.note && !finding->culprit.commit)
        bb_page_fact(page, "Usually", "%s", bb_page_text(page, finding->failure.note));
    put_timeline(page, finding);
    page->in_list = false;
}
