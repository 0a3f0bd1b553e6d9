/* From the search's decision to a finding. */
#include "bisection.h"

enum {
    DESCRIBED_CANDIDATES_MAX = 64 /* more are given by their ids alone */
};

static int describe(struct bb_bisection *b, const struct bb_range *range, size_t commit,
                    struct bb_change *change, struct bb_error *err)
{
    return bb_history_change(b->job.arena, range->history, range->graph.ids[commit], change, err);
}

static void add_mark(struct bb_bisection *b, struct bb_inquiry *inquiry, size_t commit,
                     bool culprit)
{
    struct bb_finding *finding = &inquiry->finding;
    const struct bb_range *range = inquiry->range;
    if (commit == BB_NO_COMMIT)
        return;
    BB_EACH (const struct bb_mark, mark, &finding->timeline)
        if (bb_text_equal(mark->commit, range->graph.ids[commit]))
            return;
    struct bb_outcomes tally = bb_inquiry_tally(b, inquiry, commit);
    if (!tally.present && !tally.absent)
        return;
    bool by_version = range->releases[commit] && !inquiry->builds_only && !culprit;
    BB_PUSH(b->job.arena, &finding->timeline,
            (struct bb_mark){.commit = range->graph.ids[commit],
                             .version = by_version ? range->releases[commit]->version : NULL,
                             .outcome = tally.present ? BB_OUTCOME_PRESENT : BB_OUTCOME_ABSENT,
                             .culprit = culprit});
}

/* Names the wheels on either side of the commits `first` to `last`, and draws the timeline. */
static void frame(struct bb_bisection *b, struct bb_inquiry *inquiry, size_t first, size_t last)
{
    const struct bb_range *range = inquiry->range;
    struct bb_finding *finding = &inquiry->finding;
    const bool *has_first = bb_range_descendants(b->job.arena, range, first);
    const bool *has_last = bb_range_descendants(b->job.arena, range, last);
    size_t before = BB_NO_COMMIT, after = BB_NO_COMMIT;
    for (size_t i = 0; i < range->graph.len && !inquiry->builds_only; i++) {
        if (range->releases[i] && !has_first[i] && after == BB_NO_COMMIT)
            before = i;
        if (range->releases[i] && has_last[i] && after == BB_NO_COMMIT)
            after = i;
    }
    const char *older = before == BB_NO_COMMIT ? NULL : range->releases[before]->version;
    const char *newer = after == BB_NO_COMMIT ? NULL : range->releases[after]->version;
    if (b->options->find_fix) {
        finding->fix_version = newer;
    } else {
        finding->last_good_version = older;
        finding->first_bad_version = newer;
    }
    add_mark(b, inquiry, before == BB_NO_COMMIT ? range->graph.good : before, false);
    if (range->graph.commits[first].parent_count &&
        inquiry->decision.verdict != BB_VERDICT_WHEEL_FAULT)
        add_mark(b, inquiry, range->graph.commits[first].parents[0], false);
    add_mark(b, inquiry, last, finding->culprit.commit != NULL);
    add_mark(b, inquiry, after, false);
    add_mark(b, inquiry, range->graph.bad, false);
}

static const char *runs_text(struct bb_arena *arena, const struct bb_outcomes *tally)
{
    size_t runs = tally->present + tally->absent;
    return bb_text_format(arena, "%zu of %zu run%s", tally->present, runs, bb_text_plural(runs));
}

static int name_culprit(struct bb_bisection *b, struct bb_inquiry *inquiry, size_t culprit,
                        struct bb_error *err)
{
    struct bb_arena *arena = b->job.arena;
    const struct bb_range *range = inquiry->range;
    struct bb_finding *finding = &inquiry->finding;
    size_t merge = bb_graph_merged_by(&range->graph, culprit);
    size_t parent = range->graph.commits[culprit].parents[0];
    struct bb_outcomes there = bb_inquiry_tally(b, inquiry, culprit);
    struct bb_outcomes earlier = bb_inquiry_tally(b, inquiry, parent);
    if (describe(b, range, culprit, &finding->culprit, err) < 0 ||
        (merge != BB_NO_COMMIT && describe(b, range, merge, &finding->merged_by, err) < 0))
        return -1;
    BB_EACH (const struct bb_suspect, suspect, &inquiry->ranking.suspects)
        if (bb_text_equal(suspect->change.commit, finding->culprit.commit))
            finding->diff_lines = suspect->lines;
    finding->evidence = bb_text_format(
        arena, "It failed in %s at %.7s, and in %s at its parent %.7s.%s", runs_text(arena, &there),
        range->graph.ids[culprit], runs_text(arena, &earlier), range->graph.ids[parent],
        inquiry->builds_only && b->new_end.release
            ? " Only source builds fail: the published wheel passes."
            : "");
    frame(b, inquiry, culprit, culprit);
    return 0;
}

/* The merge, if all that is left is a merged branch that cannot be tested; else BB_NO_COMMIT. */
static size_t untestable_merge(const struct bb_bisection *b, const struct bb_inquiry *inquiry)
{
    const struct bb_graph *graph = &inquiry->range->graph;
    const struct bb_decision *decision = &inquiry->decision;
    size_t merge = decision->left.items[decision->left.len - 1];
    if (graph->commits[merge].parent_count < 2 || decision->left.len < 2 || b->options->find_fix ||
        decision->confidence < b->job.config->budget.confidence || bb_budget_is_spent(b) ||
        bb_job_unpublished(&b->job) == BB_FROM_WHEEL)
        return BB_NO_COMMIT;
    for (size_t i = 0; i + 1 < decision->left.len; i++)
        if (bb_graph_merged_by(graph, decision->left.items[i]) != merge)
            return BB_NO_COMMIT;
    struct bb_outcomes parent = bb_inquiry_tally(b, inquiry, graph->commits[merge].parents[0]);
    bool proven = bb_inquiry_tally(b, inquiry, merge).present && parent.absent && !parent.present;
    return proven ? merge : BB_NO_COMMIT;
}

static const char *why_a_range(const struct bb_bisection *b, const struct bb_inquiry *inquiry)
{
    if (inquiry->decision.verdict == BB_VERDICT_GO_ON)
        return "The search has not finished.";
    if (!inquiry->range->upstream && bb_budget_is_spent(b))
        return "The budget of builds ran out.";
    if (!inquiry->range->upstream && bb_job_unpublished(&b->job) == BB_FROM_WHEEL)
        return "No wheel lies between them, and there is no build.run.";
    BB_EACH (struct bb_trial *, trial, &b->job.trials)
        if (bb_trial_build_failed(*trial) && (*trial)->reading.failures.len)
            return bb_text_format(b->job.arena,
                                  "They cannot be told apart, as commits there do not build: %s",
                                  (*trial)->reading.failures.items[0].summary);
    return "They cannot be told apart, as commits there are skipped, cannot be tested, or fail "
           "for another reason first.";
}

static int list_candidates(struct bb_bisection *b, struct bb_inquiry *inquiry, struct bb_error *err)
{
    const struct bb_decision *decision = &inquiry->decision;
    struct bb_finding *finding = &inquiry->finding;
    inquiry->open = true;
    BB_EACH (const size_t, commit, &decision->left) {
        struct bb_change change = {.commit = inquiry->range->graph.ids[*commit]};
        if (decision->left.len <= DESCRIBED_CANDIDATES_MAX &&
            describe(b, inquiry->range, *commit, &change, err) < 0)
            return -1;
        BB_PUSH(b->job.arena, &finding->candidates, change);
    }
    finding->evidence =
        bb_text_format(b->job.arena, "%zu commit%s left. %s", decision->left.len,
                       decision->left.len == 1 ? " is" : "s are", why_a_range(b, inquiry));
    if (decision->left.len)
        frame(b, inquiry, decision->left.items[0], decision->left.items[decision->left.len - 1]);
    return 0;
}

/* A sibling stops loading between two wheels. */
static int blame_sibling(struct bb_bisection *b, struct bb_inquiry *inquiry, struct bb_error *err)
{
    struct bb_job *job = &b->job;
    struct bb_finding *finding = &inquiry->finding;
    const struct bb_listing *listing = job->listing;
    if (!finding->first_bad_version || !finding->last_good_version)
        return 0;
    size_t passing = inquiry->range->graph.good;
    for (size_t i = 0; i < inquiry->range->graph.len; i++)
        if (inquiry->range->releases[i] == bb_listing_find(listing, finding->last_good_version))
            passing = i;
    if (!bb_inquiry_tally(b, inquiry, passing).absent)
        return 0;
    finding->cause = BB_CAUSE_WHEEL_MISMATCH;
    finding->candidates.len = 0;
    finding->evidence = "The sibling fails beside the very wheel that it asks for, and the pair "
                        "before them passes.";
    inquiry->open = false;
    BB_EACH (const struct bb_sibling_config, sibling, &job->config->wheels.siblings) {
        const struct bb_release *match = NULL;
        if (bb_catalog_sibling(job->catalog, sibling->package, bb_job_name(job),
                               finding->first_bad_version, &match, err) < 0)
            return -1;
        if (match)
            continue;
        finding->cause = BB_CAUSE_WHEEL_MISSING;
        finding->evidence = bb_text_format(
            job->arena, "The index has no %s for %s, and the nearest one does not load beside it.",
            sibling->package, finding->first_bad_version);
    }
    return 0;
}

static int name_range(struct bb_bisection *b, struct bb_inquiry *inquiry, struct bb_error *err)
{
    struct bb_finding *finding = &inquiry->finding;
    bool final = inquiry->decision.verdict == BB_VERDICT_RANGE && inquiry->decision.left.len;
    size_t merge = final ? untestable_merge(b, inquiry) : BB_NO_COMMIT;
    if (merge != BB_NO_COMMIT) {
        if (name_culprit(b, inquiry, merge, err) < 0)
            return -1;
        finding->evidence = bb_text_format(
            b->job.arena, "%s The branch that it merges cannot be tested.", finding->evidence);
        return 0;
    }
    if (list_candidates(b, inquiry, err) < 0)
        return -1;
    return final && bb_inquiry_needs_matching_wheels(b, inquiry) ? blame_sibling(b, inquiry, err)
                                                                 : 0;
}

static void blame_packaging(struct bb_bisection *b, struct bb_inquiry *inquiry)
{
    struct bb_finding *finding = &inquiry->finding;
    size_t commit = inquiry->decision.commit;
    bool wheel_fails = inquiry->decision.verdict == BB_VERDICT_WHEEL_FAULT;
    const struct bb_release *release = inquiry->range->releases[commit];
    finding->cause = wheel_fails ? BB_CAUSE_WHEEL_BUILD : BB_CAUSE_SOURCE_BUILD;
    finding->evidence =
        bb_text_format(b->job.arena, "The wheel %s %s, and a source build of its commit %.7s %s.",
                       release ? release->version : "", wheel_fails ? "fails" : "passes",
                       inquiry->range->graph.ids[commit], wheel_fails ? "passes" : "fails");
    if (wheel_fails)
        frame(b, inquiry, commit, commit);
}

int bb_finding_make(struct bb_bisection *b, struct bb_inquiry *inquiry, struct bb_error *err)
{
    const struct bb_decision *decision = &inquiry->decision;
    int status = 0;
    inquiry->open = false;
    inquiry->finding = (struct bb_finding){
        .cause = inquiry->range->upstream ? BB_CAUSE_DOWNSTREAM_COMMIT : BB_CAUSE_UPSTREAM_COMMIT,
        .failure = inquiry->failure,
        .confidence = decision->confidence,
        .flaky = decision->flaky,
        .failure_rate = decision->failure_rate,
    };
    if (decision->verdict == BB_VERDICT_CULPRIT)
        status = name_culprit(b, inquiry, decision->commit, err);
    else if (decision->verdict == BB_VERDICT_WHEEL_FAULT ||
             decision->verdict == BB_VERDICT_BUILD_FAULT)
        blame_packaging(b, inquiry);
    else
        status = name_range(b, inquiry, err);
    inquiry->finding.advice = bb_advice_for_change(b, inquiry);
    return status;
}
