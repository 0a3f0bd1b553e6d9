/* Runs the lock files' own tools on a runner, where they are as confined as any step. */
#pragma once

#include "bisectbot/pin/relock.h"
#include "bisectbot/trial/job.h"

struct bb_relocked {
    struct bb_context context; /* the job's, with the new files as its edits */
    struct bb_lock lock;       /* what they pin */
};

/* The job is prepared. `relock` has what to move and, in its context, any edits to start from. */
int bb_roll_relock(struct bb_job *job, struct bb_relock relock, struct bb_relocked *relocked,
                   struct bb_error *err);
