/* Writes a first configuration and workflow from what a checkout shows. It uses no network. */
#pragma once

#include "bisectbot/config/context.h"

struct bb_init_options {
    const char *upstream, *package; /* either may be NULL, to be found */
    bool dry_run;
};

struct bb_init_file {
    const char *path; /* inside the downstream */
    const char *text;
    bool kept; /* one was there already, and was left alone */
};

struct bb_init_result {
    struct bb_texts found,
        missing; /* a line for each key that was set, and for each that was not */
    struct bb_init_file config, workflow;
};

int bb_init(struct bb_arena *arena, const struct bb_context *context,
            const struct bb_init_options *options, struct bb_init_result *result,
            struct bb_error *err);
