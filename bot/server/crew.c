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
    struct bb_crew *crew;
    struct bb_process *process; /* NULL while the place is free */
    enum bb_stage stage;
    int64_t delivery; /* 0 for a catch-up */
    struct bb_arena arena;
    const char *label;
    struct bb_buf line;
};

struct bb_crew {
    const struct bb_server *server;
    struct worker *workers, scout;
    size_t count;
    size_t next_repo; /* to catch up on */
    int64_t catch_up_ms, paused_until_ms;
};

struct bb_crew *bb_crew_new(const struct bb_server *server)
{
    struct bb_crew *crew = bb_alloc(1, sizeof(*crew));
    crew->server = server;
    crew->count = TRIAGE_WORKERS + server->options->workers;
    crew->workers = bb_alloc(crew->count, sizeof(*crew->workers));
    crew->scout.crew = crew;
    for (size_t i = 0; i < crew->count; i++)
        crew->workers[i] = (struct worker){
            .crew = crew, .stage = i < TRIAGE_WORKERS ? BB_STAGE_TRIAGE : BB_STAGE_JOB};
    return crew;
}

static void say_line(struct worker *worker)
{
    static const char warning[] = "warning: ";
    const struct bb_sink *sink = &worker->crew->server->context->sink;
    const char *line = bb_buf_text(&worker->line);
    if (bb_text_starts(line, warning))
        bb_warn(sink, "[%s] %s", worker->label, line + sizeof(warning) - 1);
    else if (bb_text_starts(line, "error: "))
        bb_warn(sink, "[%s] %s", worker->label, line);
    else if (*line)
        bb_info(sink, "[%s] %s", worker->label, line);
    bb_buf_truncate(&worker->line, 0);
}

static void on_output(void *context, int stream, const char *data, size_t len)
{
    struct worker *worker = context;
    (void)stream;
    for (size_t i = 0; i < len; i++) {
        if (data[i] == '\n')
            say_line(worker);
        else if (worker->line.len < LINE_LENGTH_MAX)
            bb_buf_putc(&worker->line, data[i]);
    }
}

static void vacate(struct worker *worker)
{
    bb_process_free(worker->process);
    worker->process = NULL;
    bb_buf_release(&worker->line);
    bb_arena_release(&worker->arena);
}

static void on_ended(void *context, const struct bb_exit *status)
{
    struct worker *worker = context;
    say_line(worker);
    if (status->signal)
        bb_warn(&worker->crew->server->context->sink, "[%s] the worker died of signal %d",
                worker->label, status->signal);
    vacate(worker);
}

static int start(struct worker *worker, const char *command_name, const char *operand,
                 struct bb_error *err)
{
    const struct bb_server *server = worker->crew->server;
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
    if (worker->delivery && bb_queue_release(worker->crew->server->queue, worker->delivery,
                                             worker->stage, time(NULL), err) < 0)
        return -1;
    worker->delivery = 0;
    return 0;
}

static int employ(struct worker *worker, struct bb_error *err)
{
    struct bb_delivery delivery;
    bb_arena_release(&worker->arena);
    if (bb_queue_claim(&worker->arena, worker->crew->server->queue, worker->stage, time(NULL),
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
static int catch_up(struct bb_crew *crew, struct bb_error *err)
{
    const struct bb_texts *repos = &crew->server->options->repos;
    if (crew->scout.process || bb_clock_ms() < crew->catch_up_ms)
        return 0;
    crew->scout.label = repos->items[crew->next_repo];
    crew->next_repo = (crew->next_repo + 1) % repos->len;
    if (crew->next_repo == 0)
        crew->catch_up_ms = bb_clock_ms() + CATCH_UP_EVERY_MS;
    return start(&crew->scout, "catch-up", crew->scout.label, err);
}

static int assign(struct bb_crew *crew, struct bb_error *err)
{
    bool drained[] = {[BB_STAGE_TRIAGE] = false, [BB_STAGE_JOB] = false};
    for (size_t i = 0; i < crew->count; i++)
        if (!crew->workers[i].process && release(&crew->workers[i], err) < 0)
            return -1;
    for (size_t i = 0; i < crew->count; i++) {
        struct worker *worker = &crew->workers[i];
        if (worker->process || drained[worker->stage])
            continue;
        if (employ(worker, err) < 0)
            return -1;
        drained[worker->stage] = !worker->process;
    }
    return catch_up(crew, err);
}

void bb_crew_assign(struct bb_crew *crew)
{
    struct bb_arena arena = {0};
    struct bb_error err;
    if (bb_clock_ms() < crew->paused_until_ms || assign(crew, &err) == 0)
        return;
    /* A full disk, say. The server stays up, and its deliveries wait. */
    bb_warn(&crew->server->context->sink, "%s", bb_error_line(&arena, &err));
    crew->paused_until_ms = bb_clock_ms() + FAULT_PAUSE_MS;
    bb_arena_release(&arena);
}

static bool is_busy(const struct bb_crew *crew)
{
    for (size_t i = 0; i < crew->count; i++)
        if (crew->workers[i].process)
            return true;
    return false;
}

static void raise_flag(void *flag)
{
    *(bool *)flag = true;
}

void bb_crew_free(struct bb_crew *crew)
{
    struct bb_loop *loop = crew->server->context->loop;
    bool late = false;
    uint64_t timer = bb_loop_after(loop, STOP_GRACE_MS, raise_flag, &late);
    vacate(&crew->scout);
    for (size_t i = 0; i < crew->count; i++)
        if (crew->workers[i].process)
            bb_process_signal(crew->workers[i].process, SIGTERM);
    while (is_busy(crew) && !late)
        bb_loop_turn(loop);
    bb_loop_cancel(loop, timer);
    for (size_t i = 0; i < crew->count; i++)
        vacate(&crew->workers[i]);
    free(crew->workers);
    free(crew);
}
