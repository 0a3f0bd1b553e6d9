/* The last checks before a culprit is named: its trial and its parent's must differ in nothing but
 * the commit, and not in the version, the siblings or the day on which they ran. */
#include "bisection.h"

#include "bisectbot/trial/lineup.h"

/* A finished trial of the commit's code with this outcome, or NULL. One that rests on no published
 * wheel comes first. */
static const struct bb_trial *find_trial(const struct bb_bisection *b,
                                         const struct bb_inquiry *inquiry, size_t commit,
                                         enum bb_outcome outcome)
{
    const struct bb_trial *found = NULL;
    BB_EACH (struct bb_trial *, trial, &b->job.trials)
        if ((!found || found->candidate.version) && bb_inquiry_tries(inquiry, *trial, commit) &&
            bb_inquiry_outcome(b, inquiry, *trial) == outcome)
            found = *trial;
    return found;
}

static void blame_lineup(struct bb_bisection *b, struct bb_inquiry *inquiry, const char *parent,
                         const char *passes, const char *fails)
{
    bb_inquiry_settle(
        inquiry, BB_CAUSE_WHEEL_BUILD,
        bb_text_format(b->job.arena, "One and the same commit, %.7s, passes as %s and fails as %s.",
                       parent, passes, fails),
        "No commit is to blame. Look for a check of the upstream's version in the failing code, "
        "and at what changed in the sibling.");
}

/* Both change at a nightly, and whichever commit comes next would take the blame for that. */
static int vet_lineup(struct bb_bisection *b, struct bb_inquiry *inquiry,
                      const struct bb_trial *failing, const struct bb_trial *passing,
                      struct bb_error *err)
{
    struct bb_job *job = &b->job;
    struct bb_candidate control = passing->candidate;
    enum bb_outcome outcome = BB_OUTCOME_UNKNOWN;
    const char *fails = NULL, *passes = NULL;
    if (failing->candidate.version || control.version || inquiry->range->upstream)
        return 0;
    if (bb_lineup_describe(job, &failing->candidate, &fails, err) < 0 ||
        bb_lineup_describe(job, &control, &passes, err) < 0)
        return -1;
    if (bb_text_equal(fails, passes))
        return 0;
    control.like = bb_candidate_beneath(&failing->candidate);
    control.siblings = failing->candidate.siblings;
    if (bb_inquiry_try(b, inquiry, &control, bb_inquiry_passes_needed(inquiry), &outcome, err) < 0)
        return -1;
    if (outcome == BB_OUTCOME_PRESENT) {
        blame_lineup(b, inquiry, control.commit, passes, fails);
    } else if (outcome == BB_OUTCOME_UNKNOWN) {
        inquiry->decision.verdict = BB_VERDICT_RANGE;
        bb_note(b,
                "The failure starts at %.7s, but that was tried as %s, and its parent cannot be. "
                "Give the sibling a `repo` and a `build` to tell the two apart.",
                failing->candidate.commit, fails);
    }
    return 0;
}

static bool passed_in_this_job(const struct bb_bisection *b, const struct bb_inquiry *inquiry,
                               size_t commit)
{
    BB_EACH (struct bb_trial *, trial, &b->job.trials)
        if (!(*trial)->borrowed && bb_inquiry_tries(inquiry, *trial, commit) &&
            bb_inquiry_outcome(b, inquiry, *trial) == BB_OUTCOME_ABSENT)
            return true;
    return false;
}

/* If the machine has changed since another job stored its passes, the first commit that has none
 * would take the blame. */
static int vet_age(struct bb_bisection *b, const struct bb_inquiry *inquiry, size_t parent,
                   const struct bb_trial *passing, struct bb_error *err)
{
    const struct bb_trial *trial = passing;
    if (passed_in_this_job(b, inquiry, parent))
        return 0;
    for (size_t repeat = 0; trial->borrowed; repeat++)
        if (bb_trials_get(&b->job, &passing->candidate, repeat, &trial, err) < 0)
            return -1;
    b->outdated = b->outdated || bb_inquiry_outcome(b, inquiry, trial) == BB_OUTCOME_PRESENT;
    return 0;
}

int bb_vet_culprit(struct bb_bisection *b, struct bb_inquiry *inquiry, struct bb_error *err)
{
    if (inquiry->decision.verdict != BB_VERDICT_CULPRIT)
        return 0;
    size_t culprit = inquiry->decision.commit;
    const struct bb_search_commit *commit = &inquiry->range->graph.commits[culprit];
    for (size_t i = 0; i < commit->parent_count && !inquiry->settled; i++) {
        size_t fails = b->options->find_fix ? commit->parents[i] : culprit;
        size_t passes = b->options->find_fix ? culprit : commit->parents[i];
        const struct bb_trial *failing = find_trial(b, inquiry, fails, BB_OUTCOME_PRESENT);
        const struct bb_trial *passing = find_trial(b, inquiry, passes, BB_OUTCOME_ABSENT);
        if (failing && passing &&
            (vet_age(b, inquiry, passes, passing, err) < 0 ||
             (!b->outdated && vet_lineup(b, inquiry, failing, passing, err) < 0)))
            return -1;
    }
    return 0;
}
