/* The webhook server. Its own process only stores deliveries and starts workers: `bisectbot
 * deliver` for each delivery, and `bisectbot catch-up` for what no delivery told it. */
#pragma once

#include "bisectbot/triggers/triggers.h"

struct bb_server_options {
    const char *listen;         /* HOST:PORT, [IPv6]:PORT or PORT */
    const char *metrics_listen; /* the same, or NULL for no /metrics */
    const char *secret;
    struct bb_texts repos; /* the only ones that it works for */
    size_t workers;        /* jobs at once */
    struct bb_texts flags; /* for the workers' command lines */
    /* Takes each line of the log, in the place of the context's sink. */
    void (*log)(void *context, enum bb_event_kind kind, const char *line);
    void *log_context;
};

/* Returns once a signal has come and the workers have stopped. */
int bb_serve(const struct bb_context *context, const struct bb_server_options *options,
             struct bb_error *err);

/* The workers. `options` has no `access` yet, since that depends on the repository. */
int bb_deliver(const struct bb_context *context, struct bb_trigger_options options, int64_t id,
               struct bb_error *err);
int bb_catch_up(const struct bb_context *context, struct bb_trigger_options options,
                const char *repo, struct bb_error *err);
