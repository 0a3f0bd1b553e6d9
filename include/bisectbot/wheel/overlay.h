/* Overlays: one commit's wheel made from another's, where only files that go into the wheel
 * unchanged lie between the two. */
#pragma once

#include "bisectbot/model/trial.h"
#include "bisectbot/os/file.h"

/* `data` is NULL on the side where the file does not exist. */
struct bb_overlay_change {
    const char *path; /* in the repository */
    struct bb_bytes before, after;
};

struct bb_overlay_changes {
    struct bb_overlay_change *items;
    size_t len, cap;
};

struct bb_overlay {
    const char *refusal;      /* why these changes cannot be overlaid, or NULL */
    struct bb_artifact wheel; /* without a refusal; it has the base's name */
};

/* `base` and the result are blobs in `blobs_dir`. The same inputs give the same bytes. A refusal
 * is a result: the commit has to be built. */
int bb_overlay_make(struct bb_arena *arena, const char *blobs_dir, const struct bb_artifact *base,
                    const struct bb_overlay_changes *changes, struct bb_overlay *overlay,
                    struct bb_error *err);
