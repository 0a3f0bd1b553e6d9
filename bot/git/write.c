/* The commits that bisectbot makes itself. */
#include "libgit.h"

#include "bisectbot/base/buf.h"

#include <stdio.h>

enum {
    FIXED_TIME = 946684800, /* 2000-01-01: tools that put it in a zip file need 1980 or later */
    KEPT_NAME_MAX_BYTES = 128,
};

int bb_repo_keep(struct bb_repo *repo, const char *kind, const git_oid *commit,
                 struct bb_error *err)
{
    char name[KEPT_NAME_MAX_BYTES];
    git_reference *ref = NULL;
    snprintf(name, sizeof(name), "refs/bisectbot/%s/%s", kind, git_oid_tostr_s(commit));
    int code = git_reference_create(&ref, repo->git, name, commit, false, NULL);
    git_reference_free(ref);
    /* The name says what it points to, so whoever got there first wrote the same. */
    if (code < 0 && code != GIT_EEXISTS && code != GIT_ELOCKED)
        return bb_fail_git(err, "cannot write %s in '%s'", name, repo->path);
    return 0;
}

int bb_repo_write_commit(struct bb_repo *repo, const char *kind, const git_oid *tree,
                         const git_oid *parent, git_oid *commit, struct bb_error *err)
{
    struct bb_arena arena = {0};
    git_odb *objects = NULL;
    struct bb_buf text = {0};
    bb_buf_printf(&text, "tree %s\n", bb_oid_text(&arena, tree));
    if (parent)
        bb_buf_printf(&text, "parent %s\n", bb_oid_text(&arena, parent));
    bb_buf_printf(&text, "author bisectbot <bisectbot@invalid> %d +0000\n", FIXED_TIME);
    bb_buf_printf(&text, "committer bisectbot <bisectbot@invalid> %d +0000\n", FIXED_TIME);
    bb_buf_printf(&text, "\nbisectbot %s\n", kind);
    int status = 0;
    if (git_repository_odb(&objects, repo->git) < 0 ||
        git_odb_write(commit, objects, text.data, text.len, GIT_OBJECT_COMMIT) < 0)
        status = bb_fail_git(err, "cannot write a commit in '%s'", repo->path);
    git_odb_free(objects);
    bb_buf_release(&text);
    bb_arena_release(&arena);
    return status < 0 ? -1 : bb_repo_keep(repo, kind, commit, err);
}

static int apply_commit(struct bb_arena *arena, struct bb_repo *repo, const char *commit, bool undo,
                        const char *onto, const char **result, struct bb_error *err)
{
    const char *kind = undo ? "revert" : "cherry-pick";
    git_commit *patch = NULL, *base = NULL;
    git_index *index = NULL;
    git_oid tree, written;
    int status = -1;
    *result = NULL;
    if (bb_repo_lookup(repo, commit, &patch, err) < 0 || bb_repo_lookup(repo, onto, &base, err) < 0)
        goto done;
    unsigned mainline = git_commit_parentcount(patch) > 1;
    if ((undo ? git_revert_commit : git_cherrypick_commit)(&index, repo->git, patch, base, mainline,
                                                           NULL) < 0 ||
        (!git_index_has_conflicts(index) && git_index_write_tree_to(&tree, index, repo->git) < 0)) {
        status = bb_fail_git(err, "cannot %s %s on top of %s", kind, commit, onto);
        goto done;
    }
    if (!git_index_has_conflicts(index)) {
        if (bb_repo_write_commit(repo, kind, &tree, git_commit_id(base), &written, err) < 0)
            goto done;
        *result = bb_oid_text(arena, &written);
    }
    status = 0;
done:
    git_index_free(index);
    git_commit_free(base);
    git_commit_free(patch);
    return status;
}

int bb_repo_revert(struct bb_arena *arena, struct bb_repo *repo, const char *commit,
                   const char *onto, const char **reverted, struct bb_error *err)
{
    return apply_commit(arena, repo, commit, true, onto, reverted, err);
}

int bb_repo_cherry_pick(struct bb_arena *arena, struct bb_repo *repo, const char *commit,
                        const char *onto, const char **picked, struct bb_error *err)
{
    return apply_commit(arena, repo, commit, false, onto, picked, err);
}
