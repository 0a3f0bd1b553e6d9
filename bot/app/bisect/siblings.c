/* A source build has no sibling wheel of its own. It takes the one before it and, where that no
 * longer loads, the one after. */
#include "bisection.h"

#include "bisectbot/trial/lineup.h"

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
        if (built && (*trial)->candidate.siblings && !(*trial)->candidate.like &&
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
        if (candidate.siblings || candidate.like || !bb_siblings_clash(b, job->trials.items[i]) ||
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
