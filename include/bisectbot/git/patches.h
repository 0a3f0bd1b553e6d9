/* Reading the text of many commits. The git program does it, as it makes patches at twice libgit2's
 * speed, and on another core. Both functions wait on the loop. */
#pragma once

#include "bisectbot/git/repo.h"
#include "bisectbot/model/patch.h"
#include "bisectbot/os/loop.h"

/* Called from the loop, so neither may wait. */
struct bb_patch_handlers {
    void (*commit)(void *context, const char *id);
    void (*item)(void *context, const struct bb_patch_item *item);
    void *context;
};

/* A merge gives only the lines that none of its parents has, or that all of them had. Lines are cut
 * at 1,000 bytes, files over 4 MiB give none, and a commit ends early at a file that the repository
 * lacks. */
int bb_patches_stream(struct bb_loop *loop, struct bb_repo *repo, const struct bb_texts *commits,
                      const struct bb_patch_handlers *handlers, struct bb_error *err);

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
 * identifiers. It is a best effort, and gives at most 1 MiB of them. */
int bb_repo_find_functions(struct bb_arena *arena, struct bb_loop *loop, struct bb_repo *repo,
                           const char *commit, const struct bb_texts *names,
                           struct bb_places *places, struct bb_error *err);
