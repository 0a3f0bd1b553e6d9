/* The identifiers in a failure that an upstream diff might hold too. */
#pragma once

#include "scan.h"

/* Most telling first: those of the message, then those of the traceback, innermost first. */
struct bb_texts bb_clues_of(struct bb_scan *scan, const struct bb_draft *draft,
                            struct bb_arena *arena);
