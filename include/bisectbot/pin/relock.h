/* Moves locked packages with the tool that wrote the lock file, so that no hash is ever edited.
 * This module writes the script and reads its products. The caller runs it, as a step. */
#pragma once

#include "bisectbot/pin/lock.h"

/* Such as httpx and "<=0.27.2". */
struct bb_limit {
    const char *package, *specifier;
};

struct bb_limits {
    struct bb_limit *items;
    size_t len, cap;
};

struct bb_relock {
    const struct bb_context *context; /* its edits count as part of the downstream */
    const struct bb_python *python;
    struct bb_limits limits;
    bool moves_all; /* otherwise only the packages in `limits` move, and what they force to */

    /* From bb_relock_plan. Run the script in a copy of the downstream that has these edits. */
    const char *script;
    struct bb_tree_edits inputs;
    struct bb_texts outputs;      /* the files that a tool writes */
    struct bb_tree_edits by_hand; /* files without a tool, as they were */
};

/* Whether the work tree's file is a lock file whose tool is known. */
bool bb_relock_knows(struct bb_arena *arena, const struct bb_context *context, const char *path);

int bb_relock_plan(struct bb_arena *arena, struct bb_relock *relock, struct bb_error *err);

/* Gives the new lock files, from the files that the script left in BISECT_OUT. */
int bb_relock_finish(struct bb_arena *arena, const struct bb_relock *relock,
                     const struct bb_tree_edits *products, struct bb_tree_edits *files,
                     struct bb_error *err);
