/* The server's parts: HTTP, what a request means, and the workers. */
#pragma once

#include "bisectbot/server/server.h"
#include "bisectbot/store/queue.h"

struct bb_server {
    const struct bb_context *context;
    const struct bb_server_options *options;
    struct bb_queue *queue;
    bool cannot_start_workers;
};

/* Absent headers are NULL. */
struct bb_webhook {
    const char *event, *signature, *content_type;
    const char *body;
    size_t len;
};

struct bb_answer {
    unsigned status;
    const char *text;
    const char *type; /* default: text/plain */
};

static inline struct bb_answer bb_plain_answer(unsigned status, const char *text)
{
    return (struct bb_answer){.status = status, .text = text};
}

/* server.c: `subject` is the delivery that the text is about. */
void bb_server_log(const struct bb_server *server, const char *subject, enum bb_event_kind kind,
                   const char *text);

/* webhook.c */
struct bb_answer bb_webhook_take(struct bb_arena *arena, const struct bb_server *server,
                                 const struct bb_webhook *webhook);
int bb_enqueue(struct bb_arena *arena, struct bb_queue *queue, const struct bb_trigger *trigger,
               bool *added, struct bb_error *err);

/* monitoring.c */
struct bb_answer bb_health_answer(struct bb_arena *arena, const struct bb_server *server);
struct bb_answer bb_metrics_answer(struct bb_arena *arena, const struct bb_server *server);

/* listener.c: it works from the loop. */
enum bb_port {
    BB_PORT_WEBHOOK,
    BB_PORT_METRICS,
};

struct bb_listener;
struct bb_listener *bb_listener_start(const struct bb_server *server, enum bb_port port,
                                      struct bb_error *err);
void bb_listener_free(struct bb_listener *listener);

/* worker_processes.c */
struct bb_workers;
BB_NEVER_NULL struct bb_workers *bb_workers_new(struct bb_server *server);
/* Starts the workers that there is work and room for. */
void bb_workers_assign(struct bb_workers *workers);
/* Asks them to stop, and gives them some seconds for it. Their deliveries stay in the queue. */
void bb_workers_free(struct bb_workers *workers);
