/* A task's output while it runs, for progress lines and for other processes to follow. The bytes
 * are the steps' own: not redacted, not always UTF-8, and cut anywhere. Of a flood only a part
 * arrives, after a line that counts what is left out. */
#pragma once

#include "bisectbot/runner/pool.h"

/* Called from the loop, with no bytes as each step starts. It must not cancel the task. */
typedef void bb_task_output(void *context, enum bb_step step, const char *data, size_t len);

/* `output` gets the task's own context. With a `name`, which must be fit for a file, the output is
 * also in STATE/live/NAME until the task ends. Either may be NULL. */
void bb_task_watch(struct bb_task *task, const char *name, bb_task_output *output);

/* The names of the tasks that any process is watching now. */
struct bb_texts bb_live_names(struct bb_arena *arena, const char *state_dir);

struct bb_live_reader {
    void (*take)(void *context, const char *data, size_t len);
    void *context;
    bool follow; /* wait for more until the task ends */
};

/* Gives the output so far. `*found` is false if no task of that name is running. */
int bb_live_read(struct bb_loop *loop, const char *state_dir, const char *name,
                 const struct bb_live_reader *reader, bool *found, struct bb_error *err);

/* Sets a test's candidate up on a local runner, and runs a shell on this process's standard input
 * and output in place of test.run. The result's step is BB_STEP_RUN if the shell started. */
int bb_pool_shell(struct bb_arena *arena, struct bb_pool *pool, const struct bb_request *request,
                  struct bb_result *result, struct bb_error *err);
