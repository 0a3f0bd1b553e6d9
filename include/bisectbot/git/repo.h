/* Reading a git repository. Commits are 40 lower-case hex digits. Where something may be absent,
 * that is no error: the result is NULL. Nothing here uses the network. */
#pragma once

#include "bisectbot/os/file.h"

struct bb_repo;

/* Its texts are valid UTF-8. */
struct bb_commit {
    const char *id, *tree;
    const char *subject, *message; /* the message includes the subject, and is cut at 1 MiB */
    const char *author, *email;
    int64_t time; /* the committer's, in seconds since 1970 */
    struct bb_texts parents;
};

/* Opens the checkout that holds `dir`, to read it. `*repo` is NULL if there is none. */
int bb_repo_open_checkout(const char *dir, struct bb_repo **repo, struct bb_error *err);
/* Opens a bare repository. */
int bb_repo_open(const char *git_dir, struct bb_repo **repo, struct bb_error *err);
void bb_repo_free(struct bb_repo *repo);

/* The absolute path of its git folder, with no final slash. */
const char *bb_repo_path(const struct bb_repo *repo);
/* Where the folder that was opened lies in its checkout: "" or "sub/folder/". */
const char *bb_repo_prefix(const struct bb_repo *repo);
bool bb_repo_is_shallow(const struct bb_repo *repo);
/* The address of the remote "origin", else of the first one, else NULL. */
const char *bb_repo_remote_url(struct bb_arena *arena, struct bb_repo *repo);
/* OWNER/NAME from that address, or NULL. */
const char *bb_repo_slug(struct bb_arena *arena, struct bb_repo *repo);
/* For keys: names the project in a folder, alike in every clone of one remote. Without a remote it
 * is the folder. */
const char *bb_repo_identity(struct bb_arena *arena, const char *dir);

/* `ref` is a full or short commit id in any case, a tag, a branch or HEAD, with any ~N or ^ after
 * it. An ambiguous short id is a usage error. */
int bb_repo_resolve(struct bb_arena *arena, struct bb_repo *repo, const char *ref,
                    const char **commit, struct bb_error *err);
/* The tag for a release. `pattern` holds {version}; NULL tries v{version}, then {version}. A local
 * part such as +cpu is dropped. */
int bb_repo_release(struct bb_arena *arena, struct bb_repo *repo, const char *pattern,
                    const char *version, const char **commit, struct bb_error *err);

int bb_repo_commit(struct bb_arena *arena, struct bb_repo *repo, const char *id,
                   struct bb_commit *commit, struct bb_error *err);
/* A commit is its own ancestor. */
int bb_repo_is_ancestor(struct bb_repo *repo, const char *ancestor, const char *descendant,
                        bool *is_ancestor, struct bb_error *err);
int bb_repo_merge_base(struct bb_arena *arena, struct bb_repo *repo, const char *one,
                       const char *other, const char **base, struct bb_error *err);
/* The merge on `tip`'s first-parent line that brought `commit` in. NULL if the commit is on that
 * line itself, or is no ancestor of `tip`. */
int bb_repo_merged_by(struct bb_arena *arena, struct bb_repo *repo, const char *commit,
                      const char *tip, const char **merge, struct bb_error *err);

/* `bytes->data` is NULL if there is no such file. One past `limit` bytes is an error. */
int bb_repo_read_file(struct bb_arena *arena, struct bb_repo *repo, const char *commit,
                      const char *path, size_t limit, struct bb_bytes *bytes, struct bb_error *err);
/* The commit that the submodule at `path` points to. */
int bb_repo_read_gitlink(struct bb_arena *arena, struct bb_repo *repo, const char *commit,
                         const char *path, const char **target, struct bb_error *err);

/* Writes the commit that undoes `commit` on top of `onto`, the same one each time, and keeps it
 * under refs/bisectbot/. A merge is undone against its first parent. `*reverted` is NULL if the
 * revert does not apply. */
int bb_repo_revert(struct bb_arena *arena, struct bb_repo *repo, const char *commit,
                   const char *onto, const char **reverted, struct bb_error *err);
/* The same for the commit that repeats it. */
int bb_repo_cherry_pick(struct bb_arena *arena, struct bb_repo *repo, const char *commit,
                        const char *onto, const char **picked, struct bb_error *err);
