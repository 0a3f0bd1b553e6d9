/* The user's checkout through the git program, which reads shallow and partial clones as well. */
#pragma once

#include "bisectbot/app/context.h"
#include "bisectbot/git/program.h"

/* As bb_git_run, in the downstream's folder and with the user's git configuration. */
int bb_checkout_git(struct bb_arena *arena, const struct bb_context *context, struct bb_texts args,
                    const char **out, struct bb_error *err);
