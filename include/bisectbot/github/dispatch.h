/* Starting and cancelling the runs of a workflow. */
#pragma once

#include "bisectbot/github/client.h"

struct bb_dispatch {
    const char *repo, *workflow, *ref;
    struct bb_texts inputs; /* NAME=value */
};

/* Never asks twice. `*run` is 0 if the server does not name the new run, or if its answer was lost.
 * A refusal is a usage error. */
int bb_github_dispatch(struct bb_github *github, const struct bb_dispatch *dispatch, int64_t *run,
                       struct bb_error *err);
/* A run that has ended already is no error. */
int bb_github_cancel_run(struct bb_github *github, const char *repo, int64_t run,
                         struct bb_error *err);

/* The commit that a branch or a tag points to. `*commit` is NULL if there is no such ref. */
int bb_github_ref_commit(struct bb_arena *arena, struct bb_github *github, const char *repo,
                         const char *ref, const char **commit, struct bb_error *err);
/* The text of a file in .github/workflows at a commit. `*text` is NULL if there is none. */
int bb_github_workflow_text(struct bb_arena *arena, struct bb_github *github, const char *repo,
                            const char *commit, const char *workflow, const char **text,
                            struct bb_error *err);
