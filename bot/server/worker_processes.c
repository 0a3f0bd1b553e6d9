/* Starts the worker processes, relays what they say, and notices when they end. */
#include "parts.h"

#include "bisectbot/os/process.h"

#include <signal.h>
#include <stdlib.h>
#include <time.h>

enum {
    TRIAGE_WORKERS = 4,
    LINE_LENGTH_MAX = 8192,
    CATCH_UP_EVERY_MS = 10 * 60 * 1000,
    FAULT_PAUSE_MS = 5000,
    STOP_GRACE_MS = 20 * 1000,
};

struct worker {
    struct bb_workers *workers;
    struct bb_process *process; /* NULL while the place is free */
    enum bb_stage stage;
    int64_t delivery; /* 0 for a catch-up */
    struct bb_arena arena;
    const char *label;
    struct bb_buf line;
};

struct bb_workers {
    struct bb_server *server;
    struct worker *items, catch_up;
    size_t count;
    size_t next_repo; /* to catch up on */
    int64_t catch_up_ms, paused_until_ms;
};

struct bb_workers *bb_workers_new(struct bb_server *server)
{
    struct bb_workers *workers = bb_alloc(1, sizeof(*workers));
    workers->server = server;
    workers->count = TRIAGE_WORKERS + server->options->workers;
    workers->items = bb_alloc(workers->count, sizeof(*workers->items));
    workers->catch_up.workers = workers;
    for (size_t i = 0; i < workers->count; i++)
        workers->items[i] = (struct worker){
            .workers = workers, .stage = i < TRIAGE_WORKERS ? BB_STAGE_TRIAGE : BB_STAGE_JOB};
    return workers;
}

static void relay_line(struct worker *worker)
{
    const char *line = bb_buf_text(&worker->line);
    bool is_warning = bb_text_starts(line, "warning: ") || bb_text_starts(line, "error: ") ||
                      bb_text_starts(line, "  cause: ") || bb_text_starts(line, "  hint: ");
    bb_server_log(worker->workers->server, worker->label,
                  is_warning ? BB_EVENT_WARNING : BB_EVENT_INFO, line);
    bb_buf_truncate(&worker->line, 0);
}

static void on_output(void *context, int stream, const char *data, size_t len)
{
    struct worker *worker = context;
    (void)stream;
    for (size_t i = 0; i < len; i++) {
        if (data[i] == '\n')
            relay_line(worker);
        else if (worker->line.len < LINE_LENGTH_MAX)
            bb_buf_putc(&worker->line, data[i]);
    }
}

static void clear(struct worker *worker)
{
    bb_process_free(worker->process);
    worker->process = NULL;
    bb_buf_release(&worker->line);
    bb_arena_release(&worker->arena);
}

static void on_ended(void *context, const struct bb_exit *status)
{
    struct worker *worker = context;
    relay_line(worker);
    if (status->signal)
        bb_server_log(
            worker->workers->server, worker->label, BB_EVENT_WARNING,
            bb_text_format(&worker->arena, "error: the worker died of signal %d", status->signal));
    clear(worker);
}

static int start(struct worker *worker, const char *command_name, const char *operand,
                 struct bb_error *err)
{
    const struct bb_server *server = worker->workers->server;
    const char *const words[] = {server->context->program, command_name, operand, "--state",
                                 server->context->state_dir};
    struct bb_command command = {.env = BB_TEXTS("BISECTBOT_WEBHOOK_SECRET"), .merge_stderr = true};
    bb_texts_append(&worker->arena, &command.argv, BB_TEXTS_OF(words));
    bb_texts_append(&worker->arena, &command.argv, server->options->flags);
    struct bb_process_handlers handlers = {
        .output = on_output, .exited = on_ended, .context = worker};
    worker->process = bb_process_start(server->context->loop, &command, &handlers, err);
    return worker->process ? 0 : -1;
}

static int release(struct worker *worker, struct bb_error *err)
{
    if (worker->delivery && bb_queue_release(worker->workers->server->queue, worker->delivery,
                                             worker->stage, time(NULL), err) < 0)
        return -1;
    worker->delivery = 0;
    return 0;
}

static int start_next_delivery(struct worker *worker, struct bb_error *err)
{
    struct bb_delivery delivery;
    bb_arena_release(&worker->arena);
    if (bb_queue_claim(&worker->arena, worker->workers->server->queue, worker->stage, time(NULL),
                       &delivery, err) < 0)
        return -1;
    worker->delivery = delivery.id;
    if (!delivery.id)
        return 0;
    worker->label = bb_text_format(&worker->arena, "%s %s", delivery.repo, delivery.event);
    return start(worker, "deliver", bb_text_format(&worker->arena, "%lld", (long long)delivery.id),
                 err);
}

/* GitHub never sends a delivery again by itself, so even a server that stays up can miss one. */
static int start_catch_up(struct bb_workers *workers, struct bb_error *err)
{
    const struct bb_texts *repos = &workers->server->options->repos;
    if (workers->catch_up.process || bb_clock_ms() < workers->catch_up_ms)
        return 0;
    workers->catch_up.label = repos->items[workers->next_repo];
    workers->next_repo = (workers->next_repo + 1) % repos->len;
    if (workers->next_repo == 0)
        workers->catch_up_ms = bb_clock_ms() + CATCH_UP_EVERY_MS;
    return start(&workers->catch_up, "catch-up", workers->catch_up.label, err);
}

static int assign(struct bb_workers *workers, struct bb_error *err)
{
    bool nothing_due[] = {[BB_STAGE_TRIAGE] = false, [BB_STAGE_JOB] = false};
    for (size_t i = 0; i < workers->count; i++)
        if (!workers->items[i].process && release(&workers->items[i], err) < 0)
            return -1;
    for (size_t i = 0; i < workers->count; i++) {
        struct worker *worker = &workers->items[i];
        if (worker->process || nothing_due[worker->stage])
            continue;
        if (start_next_delivery(worker, err) < 0)
            return -1;
        nothing_due[worker->stage] = !worker->process;
    }
    return start_catch_up(workers, err);
}

void bb_workers_assign(struct bb_workers *workers)
{
    struct bb_arena arena = {0};
    struct bb_error err;
    if (bb_clock_ms() < workers->paused_until_ms)
        return;
    workers->server->cannot_start_workers = assign(workers, &err) < 0;
    if (!workers->server->cannot_start_workers)
        return;
    /* A full disk, say. The server stays up, and its deliveries wait. */
    bb_warn(&workers->server->context->sink, "%s", bb_error_line(&arena, &err));
    workers->paused_until_ms = bb_clock_ms() + FAULT_PAUSE_MS;
    bb_arena_release(&arena);
}

static bool is_busy(const struct bb_workers *workers)
{
    for (size_t i = 0; i < workers->count; i++)
        if (workers->items[i].process)
            return true;
    return false;
}

static void raise_flag(void *flag)
{
    *(bool *)flag = true;
}

void bb_workers_free(struct bb_workers *workers)
{
    struct bb_loop *loop = workers->server->context->loop;
    bool late = false;
    uint64_t timer = bb_loop_after(loop, STOP_GRACE_MS, raise_flag, &late);
    clear(&workers->catch_up);
    for (size_t i = 0; i < workers->count; i++)
        if (workers->items[i].process)
            bb_process_signal(workers->items[i].process, SIGTERM);
    while (is_busy(workers) && !late)
        bb_loop_turn(loop);
    bb_loop_cancel(loop, timer);
    for (size_t i = 0; i < workers->count; i++)
        clear(&workers->items[i]);
    free(workers->items);
    free(workers);
}
