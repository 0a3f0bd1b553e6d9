/* The small environment that steps start from. docs/steps.md lists it. */
#pragma once

#include "bisectbot/config/config.h"

/* NAME=value, where a later entry replaces an earlier one. */
struct bb_texts bb_variables_for_steps(struct bb_arena *arena, const struct bb_steps_config *steps);

struct bb_image_variables {
    const char *path, *lang; /* as the image sets them, or empty */
    const char *home;
};

/* The same for steps in an image. They go on top of the image's own. */
struct bb_texts bb_variables_for_image(struct bb_arena *arena, const struct bb_steps_config *steps,
                                       const struct bb_image_variables *own);
/* Those among them that come from this machine, and so name its paths and not the image's. */
struct bb_texts bb_variables_shared_with_image(struct bb_arena *arena);
/* All that podman or docker gets, so that none of its options can pass a token on. */
struct bb_texts bb_variables_for_engine(struct bb_arena *arena);

/* Only what the configuration asks for, the image included, as one text for keys. */
const char *bb_variables_configured(struct bb_arena *arena, const struct bb_steps_config *steps);
const char *bb_variables_get(const struct bb_texts *variables, const char *name);

/* HOME or, in an empty environment such as Slurm's, the account's folder. */
BB_NEVER_NULL const char *bb_home_dir(struct bb_arena *arena);
/* The account's folder, or NULL. */
const char *bb_account_dir(struct bb_arena *arena);
