/* One run of the trimming. */
#pragma once

#include "bisectbot/app/gc.h"
#include "bisectbot/os/file.h"

#include <sys/stat.h>

enum {
    BB_DAY_S = 24 * 60 * 60
};

struct bb_sweep {
    struct bb_arena arena;
    const struct bb_context *context;
    const struct bb_gc_options *options;
    struct bb_gc_result *result;
    int64_t now_s;
    bool busy; /* a worker or a download holds its lock */
};

/* The paths in a folder, which may be missing; a relative one is in the state folder. */
struct bb_texts bb_sweep_list(struct bb_sweep *sweep, const char *dir);
/* Adds the size of a file or a folder to `amount`, and removes it unless this is a dry run. */
int bb_sweep_remove(const struct bb_sweep *sweep, const char *path, struct bb_gc_amount *amount,
                    struct bb_error *err);

int bb_sweep_blobs(struct bb_sweep *sweep, struct bb_error *err);
int bb_sweep_downloads(struct bb_sweep *sweep, struct bb_error *err);
int bb_sweep_work(struct bb_sweep *sweep, struct bb_error *err);
