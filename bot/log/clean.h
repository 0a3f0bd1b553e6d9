/* From a raw line to what its program printed: no colours, progress bars or CI prefixes. */
#pragma once

#include "patterns.h"

#include <stdint.h>

enum {
    BB_LINE_MAX = 8192 /* a longer line keeps its two ends */
};

struct bb_line {
    const char *text; /* with its indentation, without trailing space */
    const char *body; /* `text` after its indentation */
    size_t indent;
    uint64_t source; /* tells apart the ranks or workers whose lines are mixed */
    bool annotated;  /* the CI service marked it as an error */
    bool echoed;     /* the CI service is quoting a script */
};

/* What a terminal would show of the line. `out` holds BB_LINE_MAX + 1 bytes; returns its length. */
size_t bb_clean_controls(const char *raw, size_t len, char *out);
/* The line borrows from `out`, which holds BB_LINE_MAX + 1 bytes. */
void bb_clean_line(struct bb_patterns *patterns, const char *raw, size_t len, char *out,
                   struct bb_line *line);
