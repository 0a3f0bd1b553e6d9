/* New contents for files of the downstream. */
#pragma once

#include "bisectbot/base/memory.h"

struct bb_tree_edit {
    const char *path; /* from the downstream's folder */
    const char *data;
    size_t len;
};

struct bb_tree_edits {
    struct bb_tree_edit *items;
    size_t len, cap;
};

/* NULL if there is none for this path. */
struct bb_tree_edit *bb_tree_edits_find(const struct bb_tree_edits *edits, const char *path);
/* Adds the edit, borrowed, in place of any other of its file. */
void bb_tree_edits_set(struct bb_arena *arena, struct bb_tree_edits *edits,
                       struct bb_tree_edit edit);
