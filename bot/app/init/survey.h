/* What a checkout's files say about its upstream. */
#pragma once

#include "bisectbot/app/init.h"
#include "bisectbot/pin/file.h"

/* Lists are words with a space between them. */
struct bb_known_upstream {
    const char *repo;
    const char *package, *siblings;
    const char *ignore, *overlay;
    const char *build;
    const char *example; /* or a shipped configuration, whose `build` section is copied */
    const char *env;     /* a YAML mapping */
};

struct bb_survey {
    struct bb_known_upstream upstream;
    struct bb_texts pin_files;
    struct bb_pin_values pin;
    struct bb_texts indexes; /* from scripts, where the pin files name none */
    const char *pull_request_file;
    const char *requirements; /* the tests' own */
    struct bb_texts workflows, workflow_names;
};

/* Finding no upstream is a usage error. */
int bb_survey_take(struct bb_arena *arena, const struct bb_context *context,
                   const struct bb_init_options *options, struct bb_survey *survey,
                   struct bb_error *err);
