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
    struct bb_texts passed_over; /* the paths of changes that the wheel does not ship */
    const char *refusal;
};

/* Those of the repository's paths that have a file in the wheel. */
struct bb_texts bb_placements_shipped(struct bb_arena *arena, const struct bb_archive *archive,
                                      const struct bb_texts *paths);

int bb_placements_find(struct bb_arena *arena, const struct bb_archive *archive,
                       const struct bb_overlay_changes *changes, struct bb_placements *placements,
                       struct bb_error *err);
