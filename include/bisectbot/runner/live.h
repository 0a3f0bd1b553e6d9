/* What the runners are doing now. A pool tells its sink every second, and keeps files in STATE/live
 * for other processes. The output is the steps' own: not redacted, not always UTF-8, and cut
 * anywhere. Of a flood only a part arrives, after a line that counts what is left out. */
#pragma once

#include "bisectbot/model/activity.h"
#include "bisectbot/runner/pool.h"

/* Says what a task is for, right after it was submitted. Each text is copied, and may be NULL. */
void bb_task_describe(struct bb_task *task, const char *job, const char *trial,
                      const char *candidate);

/* Those of every process that uses the state folder, the longest-running step first. */
struct bb_activities bb_live_list(struct bb_arena *arena, const char *state_dir);

struct bb_live_reader {
    void (*take)(void *context, const char *data, size_t len);
    void *context;
    bool follow; /* wait for more until the task ends */
};

/* Gives an activity's output so far, and nothing if the activity has ended. */
int bb_live_read(struct bb_loop *loop, const char *state_dir, const struct bb_activity *activity,
                 const struct bb_live_reader *reader, struct bb_error *err);

/* Sets a test's candidate up on a local runner, and runs a shell on this process's standard input
 * and output in place of test.run. The result's step is BB_STEP_RUN if the shell started. */
int bb_pool_shell(struct bb_arena *arena, struct bb_pool *pool, const struct bb_request *request,
                  struct bb_result *result, struct bb_error *err);
