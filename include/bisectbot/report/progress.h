/* The lines that tell what a job is doing. They are not escaped. */
#pragma once

#include "bisectbot/diagnose/diagnose.h"

/* Such as "trying a build of 9be1d20; 36 commits remain, about 3 builds and 2 h". */
const char *bb_progress_trying(struct bb_arena *arena, const struct bb_candidate *candidate,
                               const struct bb_plan *plan);
/* Such as "pass: torch 2.3.0". */
const char *bb_progress_outcome(struct bb_arena *arena, const struct bb_trial *trial);
