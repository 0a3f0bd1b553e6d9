/* The lines of a failure that a reader needs. */
#pragma once

#include "scan.h"

enum {
    BB_EXCERPT_LINES = 40
};

/* The command that ran, and the draft's lines. Where those are too many, it keeps the error, the
 * heading and the frames in the user's and the upstream's code, and folds what repeats. */
const char *bb_excerpt_of(struct bb_scan *scan, const struct bb_draft *draft,
                          struct bb_arena *arena);
/* Adds the last few lines of `more`, which is from elsewhere in the log. */
const char *bb_excerpt_append(struct bb_arena *arena, const char *excerpt, const char *more);
