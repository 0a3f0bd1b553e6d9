/* What is left to learn once the traced failures have their verdicts: which wheel passes
 * everything, and which other failures the trials met on the way. */
#include "bisection.h"

#include "bisectbot/log/judge.h"

enum {
    WHEELS_TRIED_MAX = 4
};

static void taint(const struct bb_graph *graph, const char *id, bool *tainted)
{
    size_t commit = bb_graph_find(graph, id);
    if (commit != BB_NO_COMMIT)
        tainted[commit] = true;
}

/* By commit: whether some traced failure is, or may be, live there. */
static bool *tainted_commits(struct bb_bisection *b)
{
    const struct bb_graph *graph = &b->range.graph;
    bool *tainted = bb_arena_alloc(b->job.arena, graph->len, sizeof(*tainted));
    BB_EACH (struct bb_inquiry *, each, &b->inquiries) {
        const struct bb_inquiry *inquiry = *each;
        if (!bb_inquiry_is_live(inquiry) || inquiry->range->upstream || inquiry->builds_only)
            continue;
        BB_EACH (const size_t, commit, &inquiry->decision.left)
            taint(graph, inquiry->range->graph.ids[*commit], tainted);
        if (inquiry->decision.verdict == BB_VERDICT_WHEEL_FAULT)
            taint(graph, inquiry->range->graph.ids[inquiry->decision.commit], tainted);
    }
    for (size_t i = 0; i < graph->len; i++)
        for (size_t k = 0; k < graph->commits[i].parent_count; k++)
            tainted[i] = tainted[i] || tainted[graph->commits[i].parents[k]];
    return tainted;
}

static bool has_upstream_break(const struct bb_bisection *b)
{
    BB_EACH (struct bb_inquiry *, inquiry, &b->inquiries)
        if (bb_inquiry_is_live(*inquiry) && !(*inquiry)->range->upstream)
            return true;
    return false;
}

int bb_find_newest_passing(struct bb_bisection *b, struct bb_error *err)
{
    const struct bb_range *range = &b->range;
    if (b->options->find_fix || !has_upstream_break(b))
        return 0;
    const bool *tainted = tainted_commits(b);
    size_t tried = 0;
    b->report->newest_passing = NULL;
    for (size_t i = range->graph.len; i-- > 0 && tried < WHEELS_TRIED_MAX;) {
        if (!range->releases[i] || tainted[i] || range->graph.commits[i].skipped)
            continue;
        struct bb_candidate candidate =
            bb_range_candidate(range, &(struct bb_probe){.commit = i, .from = BB_FROM_WHEEL});
        const struct bb_trial *trial = NULL;
        tried++;
        if (bb_trials_get(&b->job, &candidate, 0, &trial, err) < 0)
            return -1;
        if (bb_trial_passed(trial)) {
            b->report->newest_passing = candidate.version;
            break;
        }
    }
    return 0;
}

static bool is_ordinary(const struct bb_bisection *b, const struct bb_trial *trial, size_t *commit)
{
    struct bb_probe probe;
    if (trial->state != BB_TRIAL_DONE || trial->candidate.mixed || bb_siblings_clash(b, trial) ||
        !bb_range_probe(&b->range, &trial->candidate, &probe))
        return false;
    *commit = probe.commit;
    return true;
}

/* Whether a later commit got far enough to show the failure, and never did. */
static bool goes_away(const struct bb_bisection *b, const struct bb_failure *failure, size_t commit)
{
    struct bb_arena arena = {0};
    struct bb_inquiry inquiry = {.failure = *failure, .range = (struct bb_range *)&b->range};
    const bool *later = bb_range_descendants(&arena, &b->range, commit);
    size_t last_present = 0, last_absent = 0, at = 0;
    bool absent = false;
    BB_EACH (struct bb_trial *, trial, &b->job.trials) {
        if (!is_ordinary(b, *trial, &at) || !later[at])
            continue;
        enum bb_outcome outcome = bb_inquiry_outcome(b, &inquiry, *trial);
        if (outcome == BB_OUTCOME_PRESENT)
            last_present = BB_MAX(last_present, at);
        if (outcome == BB_OUTCOME_ABSENT)
            last_absent = BB_MAX(last_absent, at);
        absent = absent || outcome == BB_OUTCOME_ABSENT;
    }
    bb_arena_release(&arena);
    return absent && last_absent > last_present;
}

static void add_inquiries(struct bb_bisection *b)
{
    size_t commit = 0;
    BB_EACH (struct bb_trial *, each, &b->job.trials) {
        const struct bb_trial *trial = *each;
        if (!is_ordinary(b, trial, &commit) || trial->result.step <= BB_STEP_INSTALL ||
            trial->result.ending != BB_ENDED_FAILED || b->range.graph.commits[commit].outside)
            continue;
        BB_EACH (const struct bb_failure, failure, &trial->reading.failures)
            if (failure->kind != BB_KIND_INFRA && !bb_failures_find(&b->job.traced, failure) &&
                !goes_away(b, failure, commit))
                bb_inquiry_add(b, failure);
    }
}

int bb_discover(struct bb_bisection *b, bool *found, struct bb_error *err)
{
    struct bb_candidate bad = b->failing_trial->candidate;
    const struct bb_trial *trial = NULL;
    size_t known = b->inquiries.len;
    *found = false;
    if (b->options->find_fix || b->options->tests.len || !has_upstream_break(b))
        return 0;
    /* Narrowed runs cannot show what else fails at the bad end, or what has been mended by then. */
    bad.tests = NULL;
    if (bb_trials_get(&b->job, &bad, 0, &trial, err) < 0)
        return -1;
    add_inquiries(b);
    for (size_t i = known; i < b->inquiries.len; i++) {
        if (bb_inquiry_confirm(b, b->inquiries.items[i], err) < 0)
            return -1;
        *found = *found || bb_inquiry_is_live(b->inquiries.items[i]);
    }
    return 0;
}
