/* What is running and queued in a state folder, for `bisectbot status` and for progress lines. */
#pragma once

#include "bisectbot/base/text.h"
#include "bisectbot/model/activity.h"

#include <stdint.h>

/* Unknown values are NULL or 0. */
struct bb_running_job {
    const char *id; /* NULL for work that belongs to no job, such as that of `bisectbot try` */
    const char *package, *good, *bad;
    int64_t started_s;
    size_t commits_left;
    bool has_estimate;
    double seconds_left; /* below 0 if it is taking longer than expected */
    struct bb_activities steps;
};

/* An event that the server has made a job of. */
struct bb_server_job {
    const char *repo, *event;
    int64_t issue; /* 0 for a failed run */
    bool running;
};

struct bb_folder_status {
    BB_VEC(struct bb_running_job) jobs;
    BB_VEC(struct bb_server_job) queue; /* oldest first */
    bool server_runs;
};

/* Such as "build.run for 9be1d20 on gpu-1: 12 min of about 71 min". It is not escaped. */
const char *bb_activity_text(struct bb_arena *arena, const struct bb_activity *activity);
/* The last finished line of its output that is not blank, redacted and escaped; or "". */
const char *bb_activity_line(struct bb_arena *arena, const struct bb_activity *activity,
                             const struct bb_texts *secrets);

/* A sentence about a job. */
const char *bb_time_left_text(struct bb_arena *arena, bool has_estimate, double seconds);

const char *bb_status_terminal(struct bb_arena *arena, const struct bb_folder_status *status);
const char *bb_status_json(struct bb_arena *arena, const struct bb_folder_status *status);
