/* The downstream as it is on disk, recorded as a commit in a bare repository under STATE/mirrors.
 * The user's folder and its .git are only read, and none of their hooks or filters run.
 *
 * The commit's tree is the downstream's folder, even where that is a subfolder of a checkout. It
 * holds tracked files, untracked ones that are not ignored, and the files of checked-out submodules
 * as ordinary ones. The same files on the same HEAD give the same commit. */
#pragma once

#include "bisectbot/git/repo.h"
#include "bisectbot/model/edit.h"
#include "bisectbot/model/event.h"
#include "bisectbot/os/loop.h"

struct bb_snapshot_options {
    struct bb_loop *loop;
    struct bb_sink sink;
    const char *state_dir, *dir; /* absolute */
    /* Files and folders to leave out, absolute or from `dir`. The state folder and this process's
     * standard output and error always are. */
    struct bb_texts exclude;
    struct bb_texts gitlinks;   /* submodules, from `dir`, that stay links: the upstream's own */
    struct bb_tree_edits edits; /* recorded in place of what is on disk */
};

struct bb_snapshot {
    struct bb_repo *repo; /* the bare repository; the caller frees it */
    const char *commit, *tree;
    /* The checkout's HEAD as the user knows it, or NULL if there is none. */
    const char *head;
    /* Whether HEAD and all its history are in `repo`, with HEAD as the snapshot's parent. Not so
     * for a shallow clone. */
    bool has_history;
    const char *prefix; /* where the folder lies in the trees of that history: "" or "sub/" */
};

int bb_snapshot_take(struct bb_arena *arena, const struct bb_snapshot_options *options,
                     struct bb_snapshot *snapshot, struct bb_error *err);

/* Brings a commit of the checkout into the snapshot's repository, and gives its id. One that the
 * checkout lacks is a usage error, which says how to deepen a shallow clone. */
int bb_snapshot_import(struct bb_arena *arena, const struct bb_snapshot_options *options,
                       const struct bb_snapshot *snapshot, const char *ref, const char **commit,
                       struct bb_error *err);

/* Loading a graph from `good` (imported) to `head` needs the history between them: this is a usage
 * error with a hint if a shallow clone lacks it. */
int bb_snapshot_need_range(const struct bb_snapshot *snapshot, const char *good,
                           struct bb_error *err);

/* What a worker should check out to test a commit of the downstream's history: a commit shaped like
 * the snapshot, with only the downstream's folder, and with the files of submodules. */
int bb_snapshot_at(struct bb_arena *arena, const struct bb_snapshot_options *options,
                   const struct bb_snapshot *snapshot, const char *commit, const char **shaped,
                   struct bb_error *err);
