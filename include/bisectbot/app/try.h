/* Runs one candidate as a trial of a bisection would. */
#pragma once

#include "bisectbot/app/logs.h"

struct bb_try_options {
    /* Each is a version, a commit or a ref of the upstream, or else PACKAGE==VERSION, PACKAGE@REF
     * or SUBMODULE@COMMIT. What is not named stays as it is pinned. */
    struct bb_texts refs;
    const char *downstream;               /* a commit, in place of the checkout; optional */
    struct bb_texts reverts;              /* the upstream's commits to take out */
    struct bb_texts tests;                /* BISECT_TESTS */
    bool build;                           /* build it even if a wheel could stand in */
    bool shell;                           /* open a shell in place of test.run */
    const struct bb_log_printer *printer; /* gets the output; optional */
};

struct bb_try_outcome {
    const char *candidate; /* in words */
    const char *commit;    /* the upstream's, or NULL */
    const char *neighbour; /* with `build`: its nearest ancestor with other native code, or NULL */
    enum bb_step step;     /* the last that ran */
    enum bb_ending ending;
    bool tested;                   /* the downstream's steps passed or failed on it */
    const char *reason;            /* why it did not pass, in one line; or NULL */
    double seconds, build_seconds; /* the build's is 0 if there was none, or it was stored */
};

int bb_try(struct bb_arena *arena, const struct bb_context *context,
           const struct bb_try_options *options, struct bb_try_outcome *outcome,
           struct bb_error *err);
