/* Runners that contradict each other are reported, and only one is then listened to. Averaged, a
 * fault of one machine would look like a flaky test. */
#include "bisection.h"

enum {
    CONFIRMING_RUNS = 6, /* on each, before a difference counts */
    COMPARISONS_MAX = 3, /* a flaky test differs everywhere, and each look is a chance to err */
};

static bool same_but_for_runner(const struct bb_job *job, struct bb_candidate one,
                                struct bb_candidate other)
{
    one.runner = other.runner = NULL;
    return bb_text_equal(one.commit, other.commit) &&
           bb_text_equal(bb_candidate_text(job->arena, &one),
                         bb_candidate_text(job->arena, &other));
}

/* Whether the runner goes on giving this trial's outcome. */
static int is_steady(struct bb_bisection *b, const struct bb_inquiry *inquiry,
                     const struct bb_trial *first, bool *steady, struct bb_error *err)
{
    struct bb_candidate candidate = first->candidate;
    candidate.runner = first->result.runner;
    for (size_t repeat = 0; *steady && repeat < CONFIRMING_RUNS; repeat++) {
        const struct bb_trial *trial = NULL;
        if (bb_trials_get(&b->job, &candidate, repeat, &trial, err) < 0)
            return -1;
        *steady = bb_inquiry_outcome(b, inquiry, trial) == bb_inquiry_outcome(b, inquiry, first);
    }
    return 0;
}

static int confirm(struct bb_bisection *b, struct bb_inquiry *inquiry,
                   const struct bb_trial *failing, const struct bb_trial *passing,
                   struct bb_error *err)
{
    struct bb_candidate passing_end;
    bool steady = true;
    BB_PUSH(b->job.arena, &inquiry->compared, failing->candidate.commit);
    if (is_steady(b, inquiry, failing, &steady, err) < 0 ||
        is_steady(b, inquiry, passing, &steady, err) < 0)
        return -1;
    if (!steady)
        return 0;
    bb_ends_passing(b, &passing_end);
    bool at_passing_end = bb_text_equal(failing->candidate.commit, passing_end.commit);
    inquiry->runner = (at_passing_end ? passing : failing)->result.runner;
    bb_note(b,
            "The runners disagree: %s fails on '%s' and passes on '%s', %d times each. Only "
            "trials on '%s' count for this failure.",
            bb_candidate_describe(&b->job, &failing->candidate), failing->result.runner,
            passing->result.runner, CONFIRMING_RUNS, inquiry->runner);
    return 0;
}

int bb_runners_compare(struct bb_bisection *b, struct bb_inquiry *inquiry, struct bb_error *err)
{
    struct bb_job *job = &b->job;
    if (inquiry->runner || inquiry->compared.len == COMPARISONS_MAX || job->config->runners.len < 2)
        return 0;
    BB_EACH (struct bb_trial *, failing, &job->trials) {
        if (bb_texts_contain(&inquiry->compared, (*failing)->candidate.commit) ||
            bb_inquiry_outcome(b, inquiry, *failing) != BB_OUTCOME_PRESENT)
            continue;
        BB_EACH (struct bb_trial *, passing, &job->trials)
            if (!bb_text_equal((*failing)->result.runner, (*passing)->result.runner) &&
                same_but_for_runner(job, (*failing)->candidate, (*passing)->candidate) &&
                bb_inquiry_outcome(b, inquiry, *passing) == BB_OUTCOME_ABSENT)
                return confirm(b, inquiry, *failing, *passing, err);
    }
    return 0;
}

static bool has_run(const struct bb_job *job, const struct bb_candidate *candidate)
{
    BB_EACH (struct bb_trial *, trial, &job->trials)
        if ((*trial)->state == BB_TRIAL_DONE &&
            bb_text_equal((*trial)->result.runner, candidate->runner) &&
            same_but_for_runner(job, (*trial)->candidate, *candidate))
            return true;
    return false;
}

int bb_runners_try_each(struct bb_bisection *b, const struct bb_candidate *candidate,
                        struct bb_error *err)
{
    struct bb_job *job = &b->job;
    struct bb_texts runners = bb_pool_runners(job->arena, job->pool, BB_REQUEST_TEST);
    for (size_t i = 0; runners.len > 1 && i < runners.len; i++) {
        struct bb_candidate pinned = *candidate;
        const struct bb_trial *trial = NULL;
        pinned.runner = runners.items[i];
        if (has_run(job, &pinned) || bb_trials_get(job, &pinned, 0, &trial, err) == 0)
            continue;
        if (err->kind == BB_ERROR_CANCELLED)
            return -1;
        /* The others can still do the job. */
        bb_warn(job->sink, "%s", bb_error_line(job->arena, err));
        bb_trials_cancel_all(job);
    }
    return 0;
}
