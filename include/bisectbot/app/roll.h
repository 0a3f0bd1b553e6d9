/* Moves the pin to the newest upstream that passes, and says what blocks the rest. */
#pragma once

#include "bisectbot/config/context.h"
#include "bisectbot/model/roll.h"

struct bb_roll_options {
    const char *to;         /* default: the newest */
    const char *export_dir; /* for the chosen candidate's files */
    bool all; /* move every locked package; without an upstream, that is the default */
    bool dry_run, pull_request, from_source;
    size_t jobs;
    struct bb_texts exclude; /* files that are no part of the downstream, such as reports */
    struct bb_texts secrets; /* to keep out of the pull request */
};

/* The checkout changes only if the result is BB_ROLL_ROLLED. */
int bb_roll(struct bb_arena *arena, const struct bb_context *context,
            const struct bb_roll_options *options, struct bb_roll *roll, struct bb_error *err);
