/* What a search needs to go inside a submodule that a commit moves. */
#pragma once

#include "bisectbot/trial/job.h"

struct bb_submodule_move {
    const char *path; /* NULL unless the commit does nothing but move this submodule */
    const char *from, *to;
    const char *url;          /* as the commit gives it, made absolute; optional */
    struct bb_mirror *mirror; /* holds both commits, and is the caller's to free; or NULL */
    const char *refusal;      /* with a path and no mirror: why, as a sentence */
};

/* Compares `commit` with its first parent, apart from `source->ignore`. `source` is the
 * configuration of `repo`, and the rules of git/submodule.h apply. */
int bb_submodule_move_find(struct bb_job *job, struct bb_repo *repo,
                           const struct bb_repo_config *source, const char *commit,
                           struct bb_submodule_move *move, struct bb_error *err);
