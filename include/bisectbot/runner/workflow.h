/* The workflow of a `workflow` runner, and the connection through which it is dispatched. */
#pragma once

#include "bisectbot/github/client.h"
#include "bisectbot/runner/pool.h"

/* It must not move while it is open. */
struct bb_workflow {
    struct bb_workflow_config config; /* with its repo and its ref */
    struct bb_github *github;
    struct bb_api_health health;
};

/* The runner's workflow, with the downstream's repository and the failed run's branch in the place
 * of those that it leaves out. Either may still be NULL. */
struct bb_workflow_config bb_workflow_with_defaults(struct bb_arena *arena,
                                                    const struct bb_pool_options *options,
                                                    const struct bb_runner_config *runner);

/* Takes the token from the environment. Close the workflow whether this succeeds or not. */
int bb_workflow_open(struct bb_arena *arena, struct bb_loop *loop, const struct bb_sink *sink,
                     const struct bb_workflow_config *config, struct bb_workflow *workflow,
                     struct bb_error *err);
void bb_workflow_close(struct bb_workflow *workflow);

/* The commit that a dispatch would run now. */
int bb_workflow_head(struct bb_arena *arena, struct bb_workflow *workflow, const char **head,
                     struct bb_error *err);
/* Equal for workflows that make the same test. */
const char *bb_workflow_identity(struct bb_arena *arena, const struct bb_workflow_config *config);
