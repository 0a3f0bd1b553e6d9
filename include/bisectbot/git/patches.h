/* Reading the text of many commits. The git program does it, as it makes patches at twice libgit2's
 * speed, and on another core. It waits on the loop. */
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
