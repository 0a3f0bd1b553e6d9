/* Files of the source tree that are compiled into the program: everything under config/, and
 * whatever under bot/ is not C. */
#pragma once

#include "bisectbot/base/memory.h"

struct bb_embedded_file {
    const char *path; /* from the top of the tree, such as "config/pytorch.yml" */
    const char *text;
};

/* Sorted by path, and ended by a NULL one. */
extern const struct bb_embedded_file bb_embedded_files[];

/* The file's text. Asking for one that is not there is a bug. */
BB_NEVER_NULL const char *bb_embedded(const char *path);
