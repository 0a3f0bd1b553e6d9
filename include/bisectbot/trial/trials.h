/* Trials: fetch or build a candidate, then test it. Any number run at once on the loop. They move
 * from stage to stage only inside these functions, none of which a callback may call. */
#pragma once

#include "bisectbot/trial/job.h"

/* Takes up the trials that the job finished in earlier calls. */
int bb_trials_resume(struct bb_job *job, struct bb_error *err);

/* Starts one more trial of the candidate, which is copied. It may be done at once, from the store.
 * A fault ends an `optional` one as untestable, and is an error for any other. */
int bb_trials_start(struct bb_job *job, const struct bb_candidate *candidate, bool optional,
                    const struct bb_trial **started, struct bb_error *err);
/* Waits until one of the pending trials is done. An error is a fault, and no verdict. */
int bb_trials_wait(struct bb_job *job, struct bb_error *err);
/* Runs one more trial of the candidate to its end. */
int bb_trials_run(struct bb_job *job, const struct bb_candidate *candidate,
                  const struct bb_trial **trial, struct bb_error *err);

/* The id of a job's trial, from what its bb_attempt holds. */
const char *bb_trial_id(struct bb_arena *arena, const char *job, const char *candidate,
                        size_t repeat);

void bb_trial_cancel(struct bb_trial *trial);
void bb_trials_cancel_all(struct bb_job *job);
size_t bb_trials_pending(const struct bb_job *job);

/* The upstream's wheel or the products of its build, for a trial that has run in this process. */
struct bb_artifacts bb_trial_files(const struct bb_trial *trial);
