/* Who last changed the downstream's lines that a failure went through. */
#pragma once

#include "bisectbot/config/context.h"

struct bb_blame {
    const char *commit; /* NULL if no frame is in a line that a known commit changed */
    const char *path;
    size_t line;
};

/* For the innermost such frame. */
int bb_blame_failure(struct bb_arena *arena, const struct bb_context *context,
                     const struct bb_failure *failure, struct bb_blame *blame,
                     struct bb_error *err);
