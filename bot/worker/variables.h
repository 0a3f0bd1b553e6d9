/* The small environment that steps start from. docs/steps.md lists it. */
#pragma once

#include "bisectbot/config/config.h"

/* NAME=value, where a later entry replaces an earlier one. */
struct bb_texts bb_variables_for_steps(struct bb_arena *arena, const struct bb_steps_config *steps);
/* Only what the configuration asks for, as one text for keys. */
const char *bb_variables_configured(struct bb_arena *arena, const struct bb_steps_config *steps);
const char *bb_variables_get(const struct bb_texts *variables, const char *name);

/* HOME or, in an empty environment such as Slurm's, the account's folder. */
BB_NEVER_NULL const char *bb_home_dir(struct bb_arena *arena);
/* The account's folder, or NULL. */
const char *bb_account_dir(struct bb_arena *arena);
