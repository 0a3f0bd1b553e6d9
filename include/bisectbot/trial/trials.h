/* Trials: fetch or build a candidate, then test it. Any number run at once on the loop. They move
 * from stage to stage only inside these functions, none of which a callback may call. */
#pragma once

#include "bisectbot/trial/job.h"

#include "bisectbot/model/candidate.h"

enum bb_trial_state {
    BB_TRIAL_PENDING,
    BB_TRIAL_DONE,
    BB_TRIAL_CANCELLED,
};

struct bb_trial {
    struct bb_candidate candidate;
    size_t repeat; /* 0 for the candidate's first trial */
    enum bb_trial_state state;
    /* When done. A failed build is the trial's result. */
    struct bb_result result;
    struct bb_reading reading;
    const char *refusal; /* why the candidate could not be made; the result is then untestable */
    size_t builds, downloads;
    bool borrowed; /* another job ran it, perhaps long ago */

    const char *text;
    struct bb_trial_work *work;
};

/* Takes up the trials that the job finished in earlier calls. */
int bb_trials_resume(struct bb_job *job, struct bb_error *err);

/* Starts one more trial of the candidate. It may be done at once, from the store. */
int bb_trials_start(struct bb_job *job, const struct bb_candidate *candidate,
                    struct bb_trial **trial, struct bb_error *err);
/* Waits until one of the pending trials is done. An error is a fault, and no verdict. */
int bb_trials_wait(struct bb_job *job, struct bb_error *err);
/* The candidate's trial with this repeat number: the one that the job has, or else a new one, run
 * to its end. Asking for 0, 1, 2 and so on therefore repeats no work on a resume. */
int bb_trials_get(struct bb_job *job, const struct bb_candidate *candidate, size_t repeat,
                  const struct bb_trial **trial, struct bb_error *err);

void bb_trial_cancel(struct bb_trial *trial);
void bb_trials_cancel_all(struct bb_job *job);
size_t bb_trials_pending(const struct bb_job *job);

bool bb_trial_passed(const struct bb_trial *trial);
bool bb_trial_build_failed(const struct bb_trial *trial);
/* Such as "torch 2.3.0.dev20240309" or "a build of 9be1d20". */
const char *bb_candidate_describe(const struct bb_job *job, const struct bb_candidate *candidate);
