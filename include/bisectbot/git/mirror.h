/* A bare copy of another repository under STATE/mirrors, which any number of processes may share.
 * Its refs/heads and refs/tags are the remote's own; whatever else was fetched is kept under
 * refs/bisectbot/. Nothing is ever pruned from it. Every function here may wait on the loop. */
#pragma once

#include "bisectbot/config/context.h"
#include "bisectbot/git/repo.h"

struct bb_mirror;

struct bb_mirror_options {
    struct bb_loop *loop;
    struct bb_sink sink;
    const char *state_dir;
    const char *url;     /* a URL, an ssh address or an absolute path */
    const char *branch;  /* NULL means the remote's HEAD */
    struct bb_texts env; /* NAME=value for git, such as credentials in GIT_CONFIG_COUNT and so on */
    struct bb_git_login login; /* used only when the remote refuses a call without it */
    int64_t retry_ms;          /* the first pause before another try; 0 means a second */
};

/* Makes or repairs the mirror, and brings the branch and the tags up to date. The options are
 * copied. */
struct bb_mirror *bb_mirror_open(const struct bb_mirror_options *options, struct bb_error *err);
void bb_mirror_free(struct bb_mirror *mirror);

/* These three last as long as the mirror. */
struct bb_repo *bb_mirror_repo(const struct bb_mirror *mirror);
const char *bb_mirror_branch(const struct bb_mirror *mirror);
const char *bb_mirror_tip(const struct bb_mirror *mirror);

/* As bb_repo_resolve, but fetches what is not here: another branch, a full commit id, or a ref such
 * as pull/12/head. `*commit` is NULL if the remote does not have it either. */
int bb_mirror_resolve(struct bb_arena *arena, struct bb_mirror *mirror, const char *ref,
                      const char **commit, struct bb_error *err);

/* Whether one of the remote's own branches or release tags reaches the commit. A forge also serves
 * the commits of forks and pull requests, by id or under refs that bots make, and those are
 * anyone's code. */
int bb_mirror_is_trusted(struct bb_mirror *mirror, const char *commit, bool *trusted,
                         struct bb_error *err);

/* A nightly commit has the tree of a commit on the branch, and names it in its subject. */

/* The commit that a nightly commit was cut from, fetched if need be; for any other, itself. */
int bb_mirror_nightly_source(struct bb_arena *arena, struct bb_mirror *mirror, const char *commit,
                             const char **source, struct bb_error *err);
/* The last nightly commit of a day, given as YYYY-MM-DD or YYYYMMDD, or NULL. A NULL date asks for
 * the newest of all. */
int bb_mirror_nightly_on(struct bb_arena *arena, struct bb_mirror *mirror, const char *date,
                         const char **nightly, struct bb_error *err);
