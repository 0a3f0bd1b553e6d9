/* A commit's submodules, and the rules for fetching them. Their addresses come from a commit that
 * no one has reviewed, so only one beside the configured repository, or one that a configured
 * mirror replaces, gets this machine's credentials and its disk. */
#pragma once

#include "bisectbot/config/config.h"
#include "bisectbot/git/repo.h"
#include "bisectbot/os/loop.h"

struct bb_submodule {
    const char *name, *path, *commit;
    const char *url;       /* as the commit gives it, made absolute */
    const char *fetch_url; /* its mirror, or the same */
    bool skipped;          /* by the configuration */
    bool trusted;
    const char *refusal; /* why it may not be fetched, as a sentence about it; or NULL */
};

struct bb_submodules {
    struct bb_submodule *items;
    size_t len, cap;
};

/* The commit whose submodules are wanted. It may be a submodule itself. */
struct bb_superproject {
    const char *git_dir, *commit, *url;
    const char *path;    /* where it lies in the outermost repository: "" or "folder/" */
    const char *top_url; /* the configured address of the outermost repository */
    const struct bb_submodules_config *config;
};

/* Leaves out those that .gitmodules does not name, or says never to update. */
int bb_submodules_list(struct bb_arena *arena, struct bb_loop *loop,
                       const struct bb_superproject *parent, struct bb_submodules *submodules,
                       struct bb_error *err);
/* The variables with which git must fetch it, in a call that would read the user's configuration.
 */
struct bb_texts bb_submodule_variables(const struct bb_submodule *submodule);

/* `*path` is the submodule that `commit` moves, if it changes nothing else since `parent` apart
 * from paths that match `ignore`. Otherwise it is NULL. */
int bb_repo_moved_submodule(struct bb_arena *arena, struct bb_repo *repo, const char *parent,
                            const char *commit, const struct bb_texts *ignore, const char **path,
                            struct bb_error *err);
/* Writes the commit on top of `onto` that points the submodule at `path` to `target`, the same one
 * each time, and keeps it under refs/bisectbot/. */
int bb_repo_set_gitlink(struct bb_arena *arena, struct bb_repo *repo, const char *onto,
                        const char *path, const char *target, const char **commit,
                        struct bb_error *err);
