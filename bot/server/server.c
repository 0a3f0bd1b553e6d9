#include "parts.h"

#include "bisectbot/base/units.h"
#include "bisectbot/os/file.h"

#include <time.h>
#include <unistd.h>

enum {
    TICK_MS = 1000
};

/* A second server would take the first one's running deliveries for abandoned. */
static int take_lock(const char *state_dir, int *lock, struct bb_error *err)
{
    struct bb_arena arena = {0};
    const char *path = bb_path_join(&arena, state_dir, "locks/serve");
    int status = bb_dir_make(bb_path_parent(&arena, path), err);
    if (status == 0)
        status = bb_file_try_lock(path, false, lock, err);
    bb_arena_release(&arena);
    if (status < 0 || *lock >= 0)
        return status;
    bb_fail(err, "another server is using %s", state_dir);
    return bb_error_hint(err, "stop it, or give this one a folder of its own with --state");
}

static int open_queue(struct bb_server *server, struct bb_error *err)
{
    const struct bb_texts *repos = &server->options->repos;
    int64_t caught_up = 0;
    server->queue = bb_queue_open(server->context->state_dir, err);
    if (!server->queue || bb_queue_recover(server->queue, time(NULL), err) < 0)
        return -1;
    for (size_t i = 0; i < repos->len; i++)
        if (bb_queue_caught_up_to(server->queue, repos->items[i], time(NULL), &caught_up, err) < 0)
            return -1;
    return 0;
}

static void wake(void *context)
{
    (void)context;
}

static int work(struct bb_server *server, struct bb_error *err)
{
    struct bb_loop *loop = server->context->loop;
    struct bb_listener *metrics = NULL;
    if (server->options->metrics_listen) {
        metrics = bb_listener_start(server, BB_PORT_METRICS, err);
        if (!metrics)
            return -1;
    }
    struct bb_listener *listener = bb_listener_start(server, BB_PORT_WEBHOOK, err);
    if (!listener) {
        bb_listener_free(metrics);
        return -1;
    }
    struct bb_workers *workers = bb_workers_new(server);
    while (!bb_loop_interrupted(loop)) {
        bb_workers_assign(workers);
        /* Deliveries also fall due with nothing happening. */
        uint64_t tick = bb_loop_after(loop, TICK_MS, wake, NULL);
        bb_loop_turn(loop);
        bb_loop_cancel(loop, tick);
    }
    bb_info(&server->context->sink, "stopping; unfinished jobs go on at the next start");
    bb_listener_free(listener);
    bb_listener_free(metrics);
    bb_workers_free(workers);
    return 0;
}

void bb_server_log(const struct bb_server *server, const char *subject, enum bb_event_kind kind,
                   const char *text)
{
    struct bb_arena arena = {0};
    struct bb_texts lines = bb_text_split(&arena, text, '\n');
    BB_EACH (const char *, line, &lines)
        server->options->log(
            server->options->log_context, kind,
            bb_text_format(&arena, "%s [%s] %s", bb_time_text(&arena, time(NULL)), subject, *line));
    bb_arena_release(&arena);
}

static void log_own_event(void *server, const struct bb_event *event)
{
    struct bb_arena arena = {0};
    bb_server_log(server, "server", event->kind,
                  bb_text_format(&arena, "%s%s", event->kind == BB_EVENT_WARNING ? "warning: " : "",
                                 event->text));
    bb_arena_release(&arena);
}

int bb_serve(const struct bb_context *context, const struct bb_server_options *options,
             struct bb_error *err)
{
    struct bb_context logged = *context;
    struct bb_server server = {.context = &logged, .options = options};
    logged.sink = (struct bb_sink){.emit = log_own_event, .context = &server};
    int lock = -1;
    if (take_lock(context->state_dir, &lock, err) < 0)
        return -1;
    int status = open_queue(&server, err) < 0 ? -1 : work(&server, err);
    bb_queue_close(server.queue);
    close(lock);
    return status;
}
