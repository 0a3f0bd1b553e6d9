/* How unittest names a test. */
#pragma once

#include "bisectbot/base/text.h"

/* Group 1 is the method and group 2 its owner, which since Python 3.11 ends in the method too.
 * absl puts parameters between them. */
#define BB_UNITTEST_NAME "([\\w.]+)(?: \\([^()]*[ ,'][^()]*\\))? \\(([\\w.<>]+)\\)"

/* The id that its command line takes. NULL for a module that could not be imported. */
const char *bb_unittest_id(struct bb_arena *arena, const char *method, const char *owner);
