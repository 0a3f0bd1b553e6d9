/* A source build has no sibling wheel of its own. It takes the one before it and, where that no
 * longer loads, the one after. */
#include "bisection.h"

#include "../engine/lineup.h"

#include "bisectbot/log/judge.h"

static const char *built_commit(const struct bb_candidate *candidate)
{
    if (candidate->base)
        return candidate->base_from == BB_FROM_BUILD ? candidate->base : NULL;
    return candidate->from == BB_FROM_BUILD ? candidate->commit : NULL;
}

bool bb_siblings_clash(const struct bb_bisection *b, const struct bb_trial *trial)
{
    if (trial->state != BB_TRIAL_DONE || !built_commit(&trial->candidate) ||
        trial->candidate.mixed || trial->result.step <= BB_STEP_INSTALL ||
        trial->result.ending != BB_ENDED_FAILED || !trial->reading.failures.len)
        return false;
    const struct bb_failure *failure = &trial->reading.failures.items[0];
    return (failure->kind == BB_KIND_MISMATCH || failure->kind == BB_KIND_SYMBOL) &&
           bb_lineup_has_fixed_sibling(&b->job) && !bb_failures_find(&b->job.traced, failure);
}

const char *bb_siblings_chosen(const struct bb_bisection *b, const struct bb_candidate *candidate)
{
    const char *built = built_commit(candidate);
    BB_EACH (struct bb_trial *, trial, &b->job.trials)
        if (built && (*trial)->candidate.siblings &&
            bb_text_equal(built_commit(&(*trial)->candidate), built))
            return (*trial)->candidate.siblings;
    return NULL;
}

int bb_siblings_retry(struct bb_bisection *b, struct bb_error *err)
{
    struct bb_job *job = &b->job;
    for (size_t i = 0; i < job->trials.len; i++) {
        struct bb_candidate candidate = job->trials.items[i]->candidate;
        const struct bb_published *before = NULL, *after = NULL;
        const struct bb_trial *retried = NULL;
        if (candidate.siblings || !bb_siblings_clash(b, job->trials.items[i]) ||
            bb_siblings_chosen(b, &candidate))
            continue;
        if (bb_lineup_neighbours(job, built_commit(&candidate), &before, &after, err) < 0)
            return -1;
        if (before && after &&
            (bb_lineup_siblings_of(job, after->release->version, &candidate.siblings, err) < 0 ||
             bb_trials_get(job, &candidate, 0, &retried, err) < 0))
            return -1;
    }
    return 0;
}

/* A finished source trial of the commit's code with this outcome, or NULL. */
static const struct bb_trial *find_trial(const struct bb_bisection *b,
                                         const struct bb_inquiry *inquiry, size_t commit,
                                         enum bb_outcome outcome)
{
    const struct bb_search_commit *commits = inquiry->range->graph.commits;
    BB_EACH (struct bb_trial *, trial, &b->job.trials) {
        struct bb_probe probe;
        if (built_commit(&(*trial)->candidate) && !(*trial)->candidate.mixed &&
            bb_range_probe(inquiry->range, &(*trial)->candidate, &probe) &&
            commits[probe.commit].code == commits[commit].code &&
            bb_inquiry_outcome(b, inquiry, *trial) == outcome)
            return *trial;
    }
    return NULL;
}

int bb_siblings_control(struct bb_bisection *b, struct bb_inquiry *inquiry, struct bb_error *err)
{
    if (inquiry->decision.verdict != BB_VERDICT_CULPRIT || inquiry->range->upstream)
        return 0;
    size_t culprit = inquiry->decision.commit;
    const struct bb_trial *failing = find_trial(b, inquiry, culprit, BB_OUTCOME_PRESENT);
    const struct bb_trial *passing = find_trial(
        b, inquiry, inquiry->range->graph.commits[culprit].parents[0], BB_OUTCOME_ABSENT);
    if (!failing || !passing || !failing->candidate.siblings || passing->candidate.siblings)
        return 0;
    /* Two things differ between the culprit and its parent, so the parent gets the new sibling. */
    struct bb_candidate parent = passing->candidate;
    enum bb_outcome outcome = BB_OUTCOME_UNKNOWN;
    parent.siblings = failing->candidate.siblings;
    if (bb_inquiry_try(b, inquiry, &parent, bb_inquiry_passes_needed(inquiry), &outcome, err) < 0)
        return -1;
    if (outcome == BB_OUTCOME_ABSENT)
        return 0;
    inquiry->decision.verdict = BB_VERDICT_RANGE;
    bb_note(b,
            "The failure starts at %.7s, but that commit needs the newer sibling %s, which may "
            "be at fault instead. Give the sibling a `repo` and a `build` to tell them apart.",
            inquiry->range->graph.ids[culprit], parent.siblings);
    return 0;
}
