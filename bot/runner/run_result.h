/* What a workflow's run says about its candidate. */
#pragma once

#include "bisectbot/github/runs.h"
#include "bisectbot/runner/workflow.h"

struct bb_run_source {
    struct bb_loop *loop;
    const struct bb_workflow *workflow;
    const struct bb_ci_run *run; /* it has ended */
    const char *blobs;           /* the cache that gets its logs */
};

/* Fails with `*lost` set if the run says nothing and another might: it was cancelled, or it lost a
 * runner or a log. */
int bb_run_result(struct bb_arena *arena, const struct bb_run_source *source,
                  struct bb_result *result, bool *lost, struct bb_error *err);
/* For messages: the address of its page. */
const char *bb_run_label(struct bb_arena *arena, const struct bb_ci_run *run);
