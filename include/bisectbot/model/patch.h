/* One step of a commit's diff, which is read as a stream and has no lines of context. */
#pragma once

#include <stddef.h>

enum bb_patch_kind {
    BB_PATCH_FILE_CHANGED, /* for these three, `text` is the path */
    BB_PATCH_FILE_ADDED,
    BB_PATCH_FILE_REMOVED,
    BB_PATCH_HUNK, /* `text` is the nearest line above that starts a definition, or "" */
    BB_PATCH_LINE_REMOVED,
    BB_PATCH_LINE_ADDED,
};

struct bb_patch_item {
    enum bb_patch_kind kind;
    const char *text; /* borrowed for the call; it may not be UTF-8 */
};
