/* Runs one candidate as a trial of a bisection would. */
#pragma once

#include "bisectbot/config/context.h"
#include "bisectbot/model/report.h"

struct bb_try_options {
    const char *ref; /* of the upstream: a version, a commit or a ref. NULL means the pin. */
    bool build;      /* build it even if it has a wheel */
};

struct bb_try_outcome {
    const char *candidate; /* in words */
    const char *commit;    /* the upstream's, or NULL */
    const char *parent;    /* that commit's first parent, or NULL */
    enum bb_step step;     /* the last that ran */
    enum bb_ending ending;
    const char *reason;            /* why it did not pass, in one line; or NULL */
    double seconds, build_seconds; /* the build's is 0 if there was none, or it was stored */
};

int bb_try(struct bb_arena *arena, const struct bb_context *context,
           const struct bb_try_options *options, struct bb_try_outcome *outcome,
           struct bb_error *err);
