/* The user's checkout through the git program, which reads shallow and partial clones as well. */
#pragma once

#include "bisectbot/config/context.h"
#include "bisectbot/git/program.h"
#include "bisectbot/git/repo.h"

/* As bb_git_run, in the downstream's folder and with the user's git configuration. */
int bb_checkout_git(struct bb_arena *arena, const struct bb_context *context, struct bb_texts args,
                    const char **out, struct bb_error *err);

/* For questions about history alone, which a bare clone can answer too. `*repo` is NULL if the
 * downstream's folder is neither that nor in a checkout. */
int bb_checkout_open(const struct bb_context *context, struct bb_repo **repo, struct bb_error *err);
