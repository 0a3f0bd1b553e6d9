/* A branch's commits, parents first, each linked to the earlier ones that it undoes. */
#pragma once

#include "bisectbot/base/map.h"
#include "bisectbot/git/history.h"
#include "bisectbot/git/message.h"
#include "libgit.h"

#define BB_NO_ENTRY SIZE_MAX

struct bb_entry_list {
    size_t *items;
    size_t len, cap;
};

struct bb_history_entry {
    git_oid id;
    int64_t time;
    struct bb_message message;
    struct bb_entry_list parents;
    struct bb_entry_list targets; /* what it undoes; for a reland, the revert before it */
    size_t merge;                 /* the innermost merge that brought it in */
    size_t relands;               /* the landing that it repeats */
    size_t reverted_by;           /* the last revert of it that no reland has followed */
    bool undoes;                  /* it takes a change out, and does not put one back */
    bool on_branch;
};

struct bb_history {
    struct bb_arena arena;
    struct bb_repo *repo;
    const char *tip, *github;
    struct bb_message_reader *reader;
    bool ignore_named_commits; /* to measure how well the other clues do without them */
    BB_VEC(struct bb_history_entry) entries;
    BB_VEC(git_oid) heads; /* all that these reach is among the entries */
    struct bb_map by_id;
    /* Each of these holds the latest entry so far. */
    struct bb_map by_pr, by_diff, by_key, reverted_by_key;
};

/* Reads the branch and, if it is elsewhere, the commit's own history. Entries may move. */
int bb_history_locate(struct bb_history *history, const char *commit, size_t *index,
                      struct bb_error *err);

/* Two hashes of a commit's diff, both 0 if it is empty, huge or unreadable. A patch and its
 * inverse have equal paths, which are cheap to find, and sums that add up to 0. */
uint64_t bb_patch_paths(struct bb_repo *repo, const git_oid *commit);
uint64_t bb_patch_sum(struct bb_repo *repo, const git_oid *commit);
/* The nearest entry before or after this one whose patch is its inverse, or BB_NO_ENTRY. */
size_t bb_history_inverse(const struct bb_history *history, size_t index, bool later);
