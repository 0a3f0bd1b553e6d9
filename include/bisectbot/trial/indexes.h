/* Which indexes a downstream's wheels come from. */
#pragma once

#include "bisectbot/pin/pins.h"
#include "bisectbot/wheel/catalog.h"

/* A catalog of wheels.index, else of what the committed pin names, else of pip's indexes. `pin` is
 * the work tree's. */
BB_NEVER_NULL struct bb_catalog *bb_indexes_open(struct bb_arena *arena,
                                                 const struct bb_context *context,
                                                 const struct bb_python *python,
                                                 const struct bb_pin *pin);
