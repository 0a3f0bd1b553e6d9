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

/* A local runner is asked first, as it has no queue. The error is that of the first one asked. */
static int check_image(struct bb_arena *arena, const struct bb_context *context,
                       struct bb_runner_check *check, struct bb_error *err)
{
    static const enum bb_runner_kind order[] = {BB_RUNNER_LOCAL, BB_RUNNER_SSH, BB_RUNNER_SLURM};
    struct bb_pool_options options = bb_pool_options_of(context);
    struct bb_error later;
    size_t asked = 0;
    bool answered = false;
    /* The workers that do the job give the same warnings. */
    options.sink = (struct bb_sink){0};
    struct bb_pool *pool = bb_pool_new(&options);
    bb_info(&context->sink, "starting the image %s", context->config->steps.image);
    for (size_t i = 0; i < BB_COUNT(order); i++)
        BB_EACH (const struct bb_runner_config, runner, &context->config->runners)
            if (!answered && runner->kind == order[i])
                answered =
                    bb_pool_check(arena, pool, runner->name, check, asked++ ? &later : err) == 0;
    bb_pool_free(pool);
    return bb_loop_check(context->loop, err) == 0 && answered ? 0 : -1;
}

int bb_runners_python(struct bb_arena *arena, const struct bb_context *context,
                      struct bb_python *python, const char **image_id, struct bb_error *err)
{
    const struct bb_config *config = context->config;
    struct bb_runner_check check = {0};
    *image_id = NULL;
    if (config->workflows.alone) {
        int status = bb_python_inspect(arena, context->loop, NULL, context->dir, python, err);
        python->takes_any_wheel = true;
        python->identity = "workflow";
        return status;
    }
    if (!config->steps.image)
        return bb_python_inspect(arena, context->loop, config->test.python, context->dir, python,
                                 err);
    if (check_image(arena, context, &check, err) < 0)
        return -1;
    *image_id = check.image;
    if (check.interpreter && bb_python_read(arena, check.interpreter, python)) {
        python->in_image = true;
        return 0;
    }
    bb_fail_usage(err, "the image %s has no working Python 3 named '%s'", config->steps.image,
                  config->test.python);
    return bb_error_hint(err, "set test.python to the name or the path of the image's Python");
}
