/* The lines of a failure that a reader needs. */
#pragma once

#include "scan.h"

enum {
    BB_EXCERPT_LINES = 40
};

/* A longer failure keeps its start, its end and the lines that lead to its focus. */
const char *bb_excerpt_of(struct bb_scan *scan, const struct bb_draft *draft,
                          struct bb_arena *arena);
/* Adds a line from elsewhere in the log, in place of the last one if there is no room. */
const char *bb_excerpt_append(struct bb_arena *arena, const char *excerpt, const char *line);
