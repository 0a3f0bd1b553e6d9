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
        bb_page_fact(page, "Left", "%zu commits, from %s to %s", left->len,
                     bb_page_commit(page, first->commit, first->repo),
                     bb_page_commit(page, last->commit, last->repo));
    } else if (left->len) {
        bb_page_fact(page, "Left", "%s",
                     left->len == 1 ? "this commit, unproven" : "these commits, oldest first");
        put_candidates(page, left);
    }
    if (bb_finding_is_open(finding) && finding->last_good_version && finding->first_bad_version)
        bb_page_fact(page, "Wheels", "%s passes, and %s fails",
                     bb_page_text(page, finding->last_good_version),
                     bb_page_text(page, finding->first_bad_version));
}

static void put_related(struct bb_page *page, const struct bb_finding *finding)
{
    for (size_t i = 0; bb_page_has_room(page, i, finding->companions.len, 3); i++) {
        const struct bb_companion *companion = &finding->companions.items[i];
        bb_page_fact(page, companion->open ? "Open fix" : "Companion", "%s%s%s",
                     bb_page_change(page, &companion->change), companion->evidence ? ": " : "",
                     bb_page_text(page, companion->evidence));
    }
    if (finding->fixed_by.commit)
        bb_page_fact(page, "Fixed by", "%s%s%s; %s", bb_page_change(page, &finding->fixed_by),
                     finding->fix_version ? ", first in " : "",
                     bb_page_text(page, finding->fix_version),
                     finding->fix_tested ? "tested" : "not tested");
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
    const char *repo = finding->cause == BB_CAUSE_DOWNSTREAM_COMMIT ? finding->culprit.repo
                                                                    : page->report->upstream;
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

static void put_grounds(struct bb_page *page, const struct bb_finding *finding)
{
    static const char *const proofs[] = {
        [BB_PROOF_CONFIRMED] = "with that commit reverted, the bad end passes",
        [BB_PROOF_REFUTED] =
            "with that commit reverted, the bad end still fails: a revert alone will not cure it",
        [BB_PROOF_DOES_NOT_APPLY] = "that commit does not revert cleanly on the bad end",
    };
    if (finding->evidence && finding->culprit.commit)
        bb_page_fact(page, "Shown by", "%s", bb_page_text(page, finding->evidence));
    if (finding->proof != BB_PROOF_NOT_TRIED)
        bb_page_fact(page, "Revert", "%s", proofs[finding->proof]);
    if (finding->culprit.commit && finding->confidence > 0)
        bb_page_fact(page, "Confidence", "%s", confidence_text(page->arena, finding->confidence));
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

static void put_folded(struct bb_page *page, const struct bb_finding *finding)
{
    if (finding->diff_lines && finding->diff_lines[0]) {
        bb_page_open(page, "The lines of the diff that match");
        bb_page_block(page, "diff", finding->diff_lines);
        bb_page_close(page);
    }
    if (finding->candidates.len > SHORT_LIST && page->report->status != BB_STATUS_PLANNED) {
        bb_page_open(page, "The commits that are left, oldest first");
        put_candidates(page, &finding->candidates);
        bb_page_close(page);
    }
    put_other_failures(page, finding);
}

void bb_page_finding(struct bb_page *page, const struct bb_finding *finding)
{
    put_culprit(page, finding);
    put_range_left(page, finding);
    /* Without a commit to name, the experiment is the answer. */
    bool running = page->report->status == BB_STATUS_RUNNING;
    if (finding->evidence && !finding->culprit.commit && !running)
        bb_page_fact(page, "Why", "%s", bb_page_text(page, finding->evidence));
    put_related(page, finding);
    if (finding->advice && !running)
        bb_page_fact(page, "Next", "%s", bb_page_text(page, finding->advice));
    put_excerpt(page, &finding->failure);
    if (finding->failure.note && !finding->culprit.commit)
        bb_page_fact(page, "Usually", "%s", bb_page_text(page, finding->failure.note));
    put_timeline(page, finding);
    page->in_list = false;
    put_grounds(page, finding);
    put_folded(page, finding);
}
