/* The check of a runner, which waits for its answer. */
#include "state.h"

struct waiter {
    struct bb_error *err;
    bool done, failed;
};

static void on_done(void *context, const struct bb_result *result, const struct bb_error *err)
{
    struct waiter *waiter = context;
    waiter->done = true;
    waiter->failed = !result;
    if (!result)
        *waiter->err = *err;
}

int bb_pool_check(struct bb_arena *arena, struct bb_pool *pool, const char *runner,
                  struct bb_runner_check *check, struct bb_error *err)
{
    struct waiter waiter = {.err = err};
    struct bb_task *task = bb_task_new(pool, runner, on_done, &waiter);
    task->check_arena = arena;
    task->check = check;
    if (bb_loop_wait(pool->options.loop, &waiter.done, err) == 0)
        return waiter.failed ? -1 : 0;
    bb_task_cancel(task);
    return -1;
}
