/* Checks everything that a configuration names. */
#pragma once

#include "bisectbot/config/context.h"
#include "bisectbot/report/checkup.h"

struct bb_doctor_options {
    /* The downstream's OWNER/NAME; default: from the environment or its remote. */
    const char *github;
    bool trial; /* also run the good end once */
    bool build; /* also build the pinned commit and a neighbour */
    /* Optional: hears of each check as it ends. */
    void (*on_check)(void *context, const struct bb_check *check);
    void *check_context;
};

/* What is wrong goes into `checks`. Only an interruption is an error. */
int bb_doctor(struct bb_arena *arena, const struct bb_context *context,
              const struct bb_doctor_options *options, struct bb_checks *checks,
              struct bb_error *err);
