#include "state.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    TRIES_ON_A_RUNNER = 4,
    FAILURES_TO_SET_ASIDE = 3,
    /* Each further wait is four times as long. */
    LOCAL_BACKOFF_MS = 100,
    REMOTE_BACKOFF_MS = 1000,
    /* An idle worker on a cluster holds an allocation that others are waiting for. */
    SLURM_IDLE_MS = 15000,
    WARNINGS_MAX = 100,
};

static void dispatch(void *context);

static void dispatch_after(struct bb_pool *pool, int64_t delay_ms)
{
    bb_loop_cancel(pool->options.loop, pool->timer);
    pool->timer = bb_loop_after(pool->options.loop, delay_ms, dispatch, pool);
}

static void on_idle(void *context)
{
    struct bb_pool_slot *slot = context;
    bb_link_stop(&slot->link);
    slot->candidate[0] = slot->built[0] = '\0';
}

static void vacate(struct bb_task *task)
{
    struct bb_pool_slot *slot = task->slot;
    dispatch_after(task->pool, 0);
    if (!slot)
        return;
    bb_live_end(task);
    slot->task = NULL;
    task->slot = NULL;
    if (slot->runner->config->kind == BB_RUNNER_SLURM)
        slot->idle_timer = bb_loop_after(slot->link.loop, SLURM_IDLE_MS, on_idle, slot);
}

static void remove_task(struct bb_task *task)
{
    struct bb_task **at = &task->pool->tasks;
    while (*at != task)
        at = &(*at)->next;
    *at = task->next;
    vacate(task);
}

static void free_task(struct bb_task *task)
{
    bb_arena_release(&task->arena);
    free(task);
}

static void finish(struct bb_task *task, const struct bb_result *result, const struct bb_error *err)
{
    remove_task(task);
    task->done(task->context, result, err);
    free_task(task);
}

static bool can_try_again(const struct bb_task *task)
{
    const struct bb_pool *pool = task->pool;
    for (size_t i = 0; i < pool->runners.len; i++)
        if (bb_runner_fits(&pool->runners.items[i], task) && task->failures[i] < TRIES_ON_A_RUNNER)
            return true;
    return false;
}

/* The last runner for a kind of work stays, so that its own error is the one that is shown. */
static bool is_dispensable(const struct bb_pool *pool, const struct bb_runner *runner)
{
    bool builds = !runner->config->builds || !pool->options.config->build.run;
    bool tests = !runner->config->tests;
    BB_EACH (const struct bb_runner, other, &pool->runners) {
        builds = builds || (other != runner && !other->set_aside && other->config->builds);
        tests = tests || (other != runner && !other->set_aside && other->config->tests);
    }
    return builds && tests;
}

/* Slots that fail together, as when a host goes down, count once. */
static void count_failure(struct bb_task *task, struct bb_runner *runner, bool hopeless,
                          const char *reason)
{
    struct bb_pool *pool = task->pool;
    unsigned *tries = &task->failures[runner - pool->runners.items];
    *tries = hopeless ? TRIES_ON_A_RUNNER : *tries + 1;
    if (task->started_ms >= runner->failed_ms) {
        int64_t wait_ms =
            runner->config->kind == BB_RUNNER_LOCAL ? LOCAL_BACKOFF_MS : REMOTE_BACKOFF_MS;
        runner->failed_ms = bb_clock_ms();
        runner->resume_ms = runner->failed_ms + (wait_ms << 2 * BB_MIN(runner->failures, 2));
        runner->failures++;
    }
    if (!runner->set_aside && (hopeless || runner->failures >= FAILURES_TO_SET_ASIDE) &&
        is_dispensable(pool, runner)) {
        runner->set_aside = true;
        bb_warn(&pool->options.sink, "runner '%s' is set aside: %s", runner->config->name, reason);
    }
}

/* A mistake in a request's own recipe would be the same anywhere. One in a runner's settings rules
 * out only that runner. */
static void fail_attempt(struct bb_task *task, const struct bb_error *cause, bool runner_broke)
{
    struct bb_runner *runner = task->slot->runner;
    struct bb_error err = *cause;
    const char *reason = bb_error_line(&task->arena, cause);
    bool mistake = cause->kind == BB_ERROR_USAGE;
    task->slot->candidate[0] = task->slot->built[0] = '\0';
    if (task->payload && (runner_broke || !mistake)) {
        count_failure(task, runner, mistake, reason);
        if (can_try_again(task)) {
            bb_warn(&task->pool->options.sink, "runner '%s' gave no result, trying again: %s",
                    runner->config->name, reason);
            vacate(task);
            return;
        }
    }
    err.kind = mistake ? BB_ERROR_USAGE : BB_ERROR_FAULT;
    if (runner_broke || runner->config->kind != BB_RUNNER_LOCAL)
        bb_error_wrap(&err, "cannot %s runner '%s'", task->payload ? "run a trial on" : "use",
                      runner->config->name);
    if (!err.hint[0])
        bb_error_hint(&err,
                      "check the runner with `bisectbot doctor`, and run the same command again");
    finish(task, NULL, &err);
}

static int take_result(struct bb_pool_slot *slot, const struct bb_wire_frame *frame,
                       struct bb_error *err)
{
    struct bb_task *task = slot->task;
    struct bb_result result;
    if (bb_message_decode(&task->arena, BB_FRAME_RESULT, frame, &result, err) < 0)
        return -1;
    result.runner = slot->runner->config->name;
    slot->runner->failures = 0;
    if (result.ending == BB_ENDED_PASSED || result.step == BB_STEP_RUN)
        bb_live_time_step(task);
    if (result.step != BB_STEP_RUN)
        slot->candidate[0] = '\0';
    slot->slow_setup = slot->slow_setup || result.seconds > 3 * result.run_seconds;
    finish(task, &result, NULL);
    return 0;
}

/* Every worker of a machine has the same to warn of. */
static int take_note(struct bb_pool_slot *slot, const struct bb_wire_frame *frame,
                     struct bb_error *err)
{
    struct bb_pool *pool = slot->pool;
    struct bb_arena arena = {0};
    struct bb_worker_note note;
    int status = bb_message_decode(&arena, BB_FRAME_NOTE, frame, &note, err);
    const char *text =
        status ? "" : bb_text_format(&arena, "%s: %s", slot->runner->config->name, note.text);
    if (status == 0 && note.kind != BB_EVENT_WARNING) {
        bb_detail(&pool->options.sink, "%s", text);
    } else if (status == 0 && pool->warnings.len < WARNINGS_MAX &&
               !bb_texts_contain(&pool->warnings, text)) {
        BB_PUSH(&pool->arena, &pool->warnings, bb_text_copy(&pool->arena, text));
        bb_warn(&pool->options.sink, "%s", text);
    }
    bb_arena_release(&arena);
    return status;
}

static int on_frame(void *context, const struct bb_wire_frame *frame, struct bb_error *err)
{
    struct bb_pool_slot *slot = context;
    struct bb_task *task = slot->task;
    if (frame->type == BB_FRAME_NOTE)
        return take_note(slot, frame, err);
    if (!task)
        return bb_fail(err, "its worker answered without being asked");
    if (frame->type == BB_FRAME_OUTPUT || frame->type == BB_FRAME_SHELL)
        return bb_live_take(task, frame, err);
    if (frame->type == BB_FRAME_ERROR) {
        bb_message_take_error(frame, err);
        fail_attempt(task, err, false);
        return 0;
    }
    if (task->payload)
        return take_result(slot, frame, err);
    if (bb_message_decode(task->check_arena, BB_FRAME_CHECKED, frame, task->check, err) < 0)
        return -1;
    finish(task, &(struct bb_result){0}, NULL);
    return 0;
}

static void on_lost(void *context, const struct bb_error *err)
{
    struct bb_pool_slot *slot = context;
    if (slot->task)
        fail_attempt(slot->task, err, true);
}

static void on_closed(void *context)
{
    struct bb_pool_slot *slot = context;
    dispatch_after(slot->pool, 0);
}

static int start_worker(struct bb_pool_slot *slot, struct bb_error *err)
{
    const struct bb_pool *pool = slot->pool;
    struct bb_setup setup = pool->setup;
    setup.runner = *slot->runner->config;
    setup.slot = slot->number;
    if (!setup.runner.silence_ms)
        setup.runner.silence_ms = pool->setup.runner.silence_ms;
    /* A relay gets the time to report its worker's silence itself. */
    slot->link.silence_ms =
        setup.runner.silence_ms * (setup.runner.kind == BB_RUNNER_LOCAL ? 1 : 3);
    return bb_link_start(&slot->link, pool->options.program, &setup, err);
}

static void start_task(struct bb_task *task, struct bb_pool_slot *slot)
{
    struct bb_error err;
    task->slot = slot;
    task->started_ms = bb_clock_ms();
    slot->task = task;
    bb_loop_cancel(slot->link.loop, slot->idle_timer);
    if (!slot->link.process && start_worker(slot, &err) < 0) {
        fail_attempt(task, &err, true);
        return;
    }
    if (!task->payload) {
        bb_link_send(&slot->link, BB_FRAME_CHECK, "");
        return;
    }
    bb_live_start(task);
    slot->used_ms[task->kind] = task->started_ms;
    slot->slow_setup = slot->slow_setup && !strcmp(slot->candidate, task->candidate);
    snprintf(slot->candidate, sizeof(slot->candidate), "%s", task->candidate);
    snprintf(slot->built, sizeof(slot->built), "%s", task->builds ? task->builds : "");
    bool is_workflow = slot->runner->config->kind == BB_RUNNER_WORKFLOW;
    bb_link_send(&slot->link, BB_FRAME_REQUEST, is_workflow ? task->dispatch : task->payload);
}

static void refuse(struct bb_task *task)
{
    struct bb_error err;
    const char *work = task->kind == BB_REQUEST_BUILD ? "builds" : "tests";
    if (task->runner)
        bb_fail(&err, "there is no working runner '%s' for %s", task->runner, work);
    else
        bb_fail(&err, "there is no working runner for %s", work);
    bb_error_hint(&err, "check `runners` in the configuration, and the warnings above");
    finish(task, NULL, &err);
}

static void wake_after_backoff(struct bb_pool *pool, int64_t now_ms)
{
    int64_t next_ms = INT64_MAX;
    BB_EACH (const struct bb_runner, runner, &pool->runners)
        if (runner->resume_ms > now_ms)
            next_ms = BB_MIN(next_ms, runner->resume_ms);
    if (next_ms != INT64_MAX)
        dispatch_after(pool, next_ms - now_ms);
}

/* One task at a time, since a callback may change the queue. */
static void dispatch(void *context)
{
    struct bb_pool *pool = context;
    int64_t now_ms = bb_clock_ms();
    size_t running = 0;
    for (const struct bb_task *task = pool->tasks; task; task = task->next)
        running += task->slot != NULL;
    if (pool->options.jobs && running >= pool->options.jobs)
        return;
    for (struct bb_task *task = pool->tasks; task; task = task->next) {
        if (task->slot)
            continue;
        if (!can_try_again(task)) {
            refuse(task);
            return;
        }
        struct bb_pool_slot *slot = bb_placement_choose(task, now_ms);
        if (slot) {
            dispatch_after(pool, 0);
            start_task(task, slot);
            return;
        }
    }
    wake_after_backoff(pool, now_ms);
}

struct bb_pool_options bb_pool_options_of(const struct bb_context *context)
{
    return (struct bb_pool_options){.loop = context->loop,
                                    .sink = context->sink,
                                    .config = context->config,
                                    .state_dir = context->state_dir,
                                    .program = context->program,
                                    .dir = context->dir,
                                    .repo = context->repo,
                                    .branch = context->branch};
}

struct bb_pool *bb_pool_new(const struct bb_pool_options *options)
{
    struct bb_pool *pool = bb_alloc(1, sizeof(*pool));
    pool->options = *options;
    bb_roster_init(pool);
    BB_EACH (struct bb_runner, runner, &pool->runners)
        for (size_t i = 0; i < runner->slots; i++)
            BB_PUSH(&pool->arena, &pool->slots,
                    (struct bb_pool_slot){.pool = pool, .runner = runner, .number = i});
    BB_EACH (struct bb_pool_slot, slot, &pool->slots)
        slot->link = (struct bb_worker_link){.loop = options->loop,
                                             .handlers = {on_frame, on_lost, on_closed, slot}};
    return pool;
}

void bb_pool_vacate(struct bb_pool *pool)
{
    BB_EACH (struct bb_pool_slot, slot, &pool->slots) {
        bb_loop_cancel(pool->options.loop, slot->idle_timer);
        bb_link_stop(&slot->link);
    }
    BB_EACH (const struct bb_pool_slot, slot, &pool->slots)
        while (slot->link.process)
            bb_loop_turn(pool->options.loop);
}

void bb_pool_free(struct bb_pool *pool)
{
    if (!pool)
        return;
    for (struct bb_task *task = pool->tasks, *next = NULL; task; task = next) {
        next = task->next;
        bb_task_cancel(task);
    }
    bb_pool_vacate(pool);
    bb_loop_cancel(pool->options.loop, pool->timer);
    bb_loop_cancel(pool->options.loop, pool->report_timer);
    bb_arena_release(&pool->arena);
    free(pool);
}

struct bb_task *bb_task_new(struct bb_pool *pool, const char *runner, bb_task_done *done,
                            void *context)
{
    struct bb_task *task = bb_alloc(1, sizeof(*task)), **end = &pool->tasks;
    *task = (struct bb_task){.pool = pool, .done = done, .context = context};
    task->runner = bb_text_copy(&task->arena, runner);
    task->failures = bb_arena_alloc(&task->arena, pool->runners.len + 1, sizeof(*task->failures));
    while (*end)
        end = &(*end)->next;
    *end = task;
    dispatch_after(pool, 0);
    return task;
}

struct bb_task *bb_pool_submit(struct bb_pool *pool, const struct bb_request *request,
                               bb_task_done *done, void *context)
{
    struct bb_task *task = bb_task_new(pool, request->runner, done, context);
    struct bb_arena *arena = &task->arena;
    struct bb_request sent = *request;
    /* A worker knows a repeat by its being the same request, so only a workflow gets these. */
    task->dispatch = bb_message_encode(arena, BB_FRAME_REQUEST, request);
    memset(&sent.dispatch, 0, sizeof(sent.dispatch));
    struct bb_request candidate = sent;
    candidate.test.tests = (struct bb_texts){0};
    const char *described = bb_message_encode(arena, BB_FRAME_REQUEST, &candidate);
    bb_live_init(task, request);
    task->kind = request->kind;
    task->named = bb_request_naming(request);
    task->payload = bb_message_encode(arena, BB_FRAME_REQUEST, &sent);
    task->candidate = bb_digest_of(arena, described, strlen(described));
    task->avoid_runner = bb_text_copy(arena, request->avoid_runner);
    if (request->kind == BB_REQUEST_BUILD || request->test.build_source)
        task->builds = bb_text_copy(arena, request->upstream.commit);
    return task;
}

const char *bb_task_runner(const struct bb_task *task)
{
    return task->slot ? task->slot->runner->config->name : NULL;
}

void bb_task_cancel(struct bb_task *task)
{
    if (!task)
        return;
    if (task->slot) {
        task->slot->candidate[0] = task->slot->built[0] = '\0';
        bb_link_stop(&task->slot->link);
    }
    remove_task(task);
    free_task(task);
}
