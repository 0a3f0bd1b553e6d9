/* Overlays: what turns one commit's wheel into another's, where only files that go into the wheel
 * unchanged lie between the two. An overlay is a ZIP archive with write/MEMBER for each member of
 * the wheel that changes or is new, and an empty remove/MEMBER for each that goes. */
#pragma once

#include "bisectbot/model/trial.h"
#include "bisectbot/os/file.h"

/* `data` is NULL on the side where the file does not exist. */
struct bb_overlay_change {
    const char *path; /* in the repository */
    struct bb_bytes before, after;
    bool was_executable, executable;
    bool in_old_folder; /* the repository had the file's folder before */
};

struct bb_overlay_changes {
    struct bb_overlay_change *items;
    size_t len, cap;
};

struct bb_overlay {
    const char *refusal; /* why these changes cannot be overlaid, or NULL */
    const char *sha256;  /* NULL after a refusal, or if nothing in the wheel changes */
};

/* `wheel` and the result are blobs in `blobs_dir`. The same inputs give the same bytes. A refusal
 * is a result: the commit has to be built. A file that the wheel does not ship is passed over. */
int bb_overlay_make(struct bb_arena *arena, const char *blobs_dir, const struct bb_artifact *wheel,
                    const struct bb_overlay_changes *changes, struct bb_overlay *overlay,
                    struct bb_error *err);

/* Replaces the wheel at `path` with one that holds the overlay's changes. The old file is only
 * read, so it may be a link into the cache. */
int bb_overlay_apply(const char *overlay_path, const char *path, struct bb_error *err);
