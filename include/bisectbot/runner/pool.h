/* The runners and their slots. The pool queues requests, gives each to a worker, and retries
 * elsewhere when a runner fails. Blobs come from, and go to, the state folder's `blobs/`. */
#pragma once

#include "bisectbot/config/context.h"
#include "bisectbot/protocol/message.h"
#include "bisectbot/wheel/python.h"

/* All of it is borrowed for the pool's life, and its paths are absolute. */
struct bb_pool_options {
    struct bb_loop *loop;
    struct bb_sink sink;
    const struct bb_config *config; /* the runners, the steps' settings and the recipes */
    const char *state_dir;
    const char *program;  /* this executable */
    const char *dir;      /* the user's checkout, whose git folder steps must not see; optional */
    size_t jobs;          /* --jobs: the most requests at once, and a lone runner's slots; or 0 */
    const char *image_id; /* what steps.image must stand for on every runner; optional */
    const char *repo, *branch; /* for workflows, as in struct bb_context */
};

struct bb_pool;
struct bb_task;

/* All but `jobs` and `image_id`. */
struct bb_pool_options bb_pool_options_of(const struct bb_context *context);
/* Starts nothing: a worker starts when its slot is first needed. */
BB_NEVER_NULL struct bb_pool *bb_pool_new(const struct bb_pool_options *options);
/* Cancels every task and ends the workers. Not from inside a callback. */
void bb_pool_free(struct bb_pool *pool);
/* Ends the workers of a pool that has no task, so that another pool gets their slots as they were
 * left. They start again when needed. Not from inside a callback. */
void bb_pool_vacate(struct bb_pool *pool);

/* How many requests of this kind can run at once. */
size_t bb_pool_slots(const struct bb_pool *pool, enum bb_request_kind kind);
/* For keys: names the runners that take this kind, whatever their order and slots. */
const char *bb_pool_identity(struct bb_arena *arena, const struct bb_pool *pool,
                             enum bb_request_kind kind);
/* The names of the runners that take this kind and have not been set aside. */
struct bb_texts bb_pool_runners(struct bb_arena *arena, const struct bb_pool *pool,
                                enum bb_request_kind kind);

/* False for a request that only workflows could run, if they cannot be told its candidate. */
bool bb_pool_takes(const struct bb_pool *pool, const struct bb_request *request);

/* Exactly one of `result` and `err` is not NULL. It is borrowed for the length of the call, and the
 * task is gone afterwards. The callback may submit and cancel. */
typedef void bb_task_done(void *context, const struct bb_result *result,
                          const struct bb_error *err);

/* Copies the request. `done` is called once, from the loop, and never after a cancel. */
BB_NEVER_NULL struct bb_task *bb_pool_submit(struct bb_pool *pool, const struct bb_request *request,
                                             bb_task_done *done, void *context);
/* Stops the task's processes and frees it. NULL is allowed. */
void bb_task_cancel(struct bb_task *task);
/* The name of the runner that has the task, or NULL while it is queued. */
const char *bb_task_runner(const struct bb_task *task);

/* For a callback that keeps its result. */
void bb_result_copy(struct bb_arena *arena, const struct bb_result *from, struct bb_result *to);

/* Starts a worker on the named runner and waits for its answer. Fails where a request would:
 * an unknown host key, another version, a required sandbox that cannot start. */
int bb_pool_check(struct bb_arena *arena, struct bb_pool *pool, const char *runner,
                  struct bb_runner_check *check, struct bb_error *err);

/* Describes test.python: this machine's, or with steps.image that of the image, on the first runner
 * that answers. Where only workflows test, python3 stands in. `*image_id` is set if the image was
 * found, even if it has no Python. */
int bb_runners_python(struct bb_arena *arena, const struct bb_context *context,
                      struct bb_python *python, const char **image_id, struct bb_error *err);
