/* One file's pins, before its markers are evaluated. */
#pragma once

#include "bisectbot/base/toml.h"
#include "bisectbot/pin/lock.h"

/* One package of a uv.lock needs another, where the marker holds. Both are positions in `pins`. */
struct bb_lock_need {
    size_t from, to;
    const char *marker;
};

struct bb_lock_pin {
    struct bb_locked locked;
    const char *marker; /* NULL if it always applies */
};

struct bb_lock_file {
    BB_VEC(struct bb_lock_pin) pins;
    BB_VEC(struct bb_lock_need) needs;
    struct bb_texts includes; /* the files of -r and -c, as written */
};

/* Where a package's table applies, or NULL for everywhere. */
const char *bb_lock_marker(struct bb_arena *arena, const struct bb_toml *table);

/* `text` is decoded already. */
int bb_lock_parse(struct bb_arena *arena, enum bb_lock_format format, const char *text,
                  struct bb_lock_file *file, struct bb_error *err);
