/* The files that workflow runs have uploaded. */
#pragma once

#include "bisectbot/github/client.h"

struct bb_ci_artifact {
    int64_t id, run;
};

struct bb_ci_artifacts {
    struct bb_ci_artifact *items;
    size_t len, cap;
};

/* The recent artifacts of this name that have not expired and are no fork's, newest first. */
int bb_github_artifacts(struct bb_arena *arena, struct bb_github *github, const char *repo,
                        const char *name, struct bb_ci_artifacts *artifacts, struct bb_error *err);
/* Downloads an artifact and unpacks it in `dir`. */
int bb_github_unpack_artifact(struct bb_github *github, const char *repo, int64_t id,
                              const char *dir, struct bb_error *err);
