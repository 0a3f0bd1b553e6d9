/* The pool's calls that wait for their answer. */
#include "state.h"

struct waiter {
    struct bb_arena *arena;
    struct bb_result *result;
    struct bb_error *err;
    bool done, failed;
};

void bb_result_copy(struct bb_arena *arena, const struct bb_result *from, struct bb_result *to)
{
    struct bb_artifacts products = {0};
    BB_EACH (const struct bb_artifact, product, &from->products)
        BB_PUSH(arena, &products,
                (struct bb_artifact){bb_text_copy(arena, product->name),
                                     bb_text_copy(arena, product->sha256), product->executable});
    *to = *from;
    to->products = products;
    to->output = bb_text_copy(arena, from->output);
    to->runner = bb_text_copy(arena, from->runner);
    to->changes = bb_text_copy(arena, from->changes);
}

static void on_done(void *context, const struct bb_result *result, const struct bb_error *err)
{
    struct waiter *waiter = context;
    waiter->done = true;
    waiter->failed = !result;
    if (result)
        bb_result_copy(waiter->arena, result, waiter->result);
    else
        *waiter->err = *err;
}

static int await(struct bb_task *task, struct waiter *waiter)
{
    if (bb_loop_wait(task->pool->options.loop, &waiter->done, waiter->err) == 0)
        return waiter->failed ? -1 : 0;
    bb_task_cancel(task);
    return -1;
}

int bb_pool_run(struct bb_arena *arena, struct bb_pool *pool, const struct bb_request *request,
                struct bb_result *result, struct bb_error *err)
{
    struct waiter waiter = {.arena = arena, .result = result, .err = err};
    return await(bb_pool_submit(pool, request, on_done, &waiter), &waiter);
}

int bb_pool_check(struct bb_arena *arena, struct bb_pool *pool, const char *runner,
                  struct bb_runner_check *check, struct bb_error *err)
{
    struct bb_result unused;
    struct waiter waiter = {.arena = arena, .result = &unused, .err = err};
    struct bb_task *task = bb_task_new(pool, runner, on_done, &waiter);
    task->check_arena = arena;
    task->check = check;
    return await(task, &waiter);
}
