/* Looks through the whole tree of a commit, with the git program. */
#pragma once

#include "bisectbot/git/repo.h"
#include "bisectbot/os/loop.h"

struct bb_place {
    const char *path;
    size_t line; /* from 1 */
    const char *text;
};

struct bb_places {
    struct bb_place *items;
    size_t len, cap;
};

/* The lines at a commit that look like the start of a function with one of these names, which are
 * identifiers. It is a best effort, and gives at most 1 MiB of them. It waits on the loop. */
int bb_repo_find_functions(struct bb_arena *arena, struct bb_loop *loop, struct bb_repo *repo,
                           const char *commit, const struct bb_texts *names,
                           struct bb_places *places, struct bb_error *err);

/* The paths at a commit that end in .py. It waits on the loop. */
int bb_repo_list_python_files(struct bb_arena *arena, struct bb_loop *loop, struct bb_repo *repo,
                              const char *commit, struct bb_texts *paths, struct bb_error *err);
