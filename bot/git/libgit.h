/* What the files of this folder share: the libgit2 side of a bb_repo. */
#pragma once

#include "bisectbot/git/repo.h"

#include <git2.h>

struct bb_repo {
    git_repository *git;
    struct bb_arena arena;
    const char *path, *prefix;
};

/* Starts an error whose cause is libgit2's last one. */
#define bb_fail_git(err, ...)                                                                      \
    (bb_error_set(err, BB_ERROR_FAULT, __VA_ARGS__), bb_git_add_cause(err), bb_failed())
void bb_git_add_cause(struct bb_error *err);

BB_NEVER_NULL const char *bb_oid_text(struct bb_arena *arena, const git_oid *oid);
int bb_oid_parse(const char *id, git_oid *oid, struct bb_error *err);

/* The caller frees the commit or the tree. A missing one is an error. */
int bb_repo_lookup(struct bb_repo *repo, const char *id, git_commit **commit, struct bb_error *err);
int bb_repo_lookup_tree(struct bb_repo *repo, const char *commit, git_tree **tree,
                        struct bb_error *err);
int bb_repo_read_blob(struct bb_arena *arena, struct bb_repo *repo, const git_oid *oid,
                      size_t limit, struct bb_bytes *bytes, struct bb_error *err);

/* Points refs/bisectbot/KIND/ID at a commit, so that it can be fetched and is never pruned. */
int bb_repo_keep(struct bb_repo *repo, const char *kind, const git_oid *commit,
                 struct bb_error *err);
/* Writes a commit with a fixed author and date, and keeps it. `parent` may be NULL. */
int bb_repo_write_commit(struct bb_repo *repo, const char *kind, const git_oid *tree,
                         const git_oid *parent, git_oid *commit, struct bb_error *err);
