/* Where a repository's files are in its wheel, and whether a change to one can be made there. */
#pragma once

#include "archive.h"

#include "bisectbot/wheel/overlay.h"

struct bb_placement {
    const struct bb_overlay_change *change;
    const char *member;
};

struct bb_placements {
    struct bb_placement *items; /* sorted by member */
    size_t len, cap;
    const char *refusal;
};

int bb_placements_find(struct bb_arena *arena, const struct bb_archive *archive,
                       const struct bb_overlay_changes *changes, struct bb_placements *placements,
                       struct bb_error *err);
