/* What a branch's commits say about each other: pull requests, reverts and relands.
 * Commits are full ids. Results live in the arena that each call is given. */
#pragma once

#include "bisectbot/base/error.h"
#include "bisectbot/model/trace.h"

struct bb_repo;
struct bb_history;

/* Borrows `repo`. `tip` is the branch's newest commit; its messages are read once, on first need.
 * `github` is the OWNER/NAME that its pull requests belong to, or NULL. */
BB_NEVER_NULL struct bb_history *bb_history_new(struct bb_repo *repo, const char *tip,
                                                const char *github);
void bb_history_free(struct bb_history *history);

/* Works for any commit in the repository. One inside a merged branch gets its merge's pull
 * request, and a merge bot's revert has none. */
int bb_history_change(struct bb_arena *arena, struct bb_history *history, const char *commit,
                      struct bb_change *change, struct bb_error *err);

/* What the commit undid: by its message or, where that says nothing, by its patch. An item whose
 * `commit` is NULL is a pull request that the message names and the branch does not hold.
 * A reland reverts nothing; bb_history_landings tells its story. */
int bb_history_reverts(struct bb_arena *arena, struct bb_history *history, const char *commit,
                       struct bb_changes *reverted, struct bb_error *err);

/* The revert that, by the messages alone, still stands against the commit at the tip, or NULL. */
int bb_history_standing_revert(struct bb_arena *arena, struct bb_history *history,
                               const char *commit, const char **revert, struct bb_error *err);

struct bb_undo {
    size_t commit, undone_by; /* indexes into the list that was given */
};

struct bb_undos {
    struct bb_undo *items;
    size_t len, cap;
};

/* Which of the commits is undone by which other, in the list's order. A reland undoes the
 * revert before it. Patches are computed only for commits that change the very same files. */
int bb_history_pair(struct bb_arena *arena, struct bb_history *history,
                    const struct bb_texts *commits, struct bb_undos *undos, struct bb_error *err);

/* The commits up to the tip that would undo the culprit: its reverts, and the relands of what it
 * reverted. Those that `bad` (which may be NULL) already holds are left out. Likeliest first. */
int bb_history_fixes(struct bb_arena *arena, struct bb_history *history, const char *culprit,
                     const char *bad, struct bb_changes *fixes, struct bb_error *err);

/* The whole story of a commit or, if that is NULL, of a pull request. Oldest first. */
int bb_history_landings(struct bb_arena *arena, struct bb_history *history, const char *commit,
                        int64_t pr, struct bb_landings *landings, struct bb_error *err);
