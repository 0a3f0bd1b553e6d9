/* What a step sees of the machine. docs/runners.md says the same in words. */
#pragma once

#include "slot.h"

#include "bisectbot/os/sandbox.h"

/* Not the image's own home folder, which often holds toolchains. */
#define BB_VIEW_IMAGE_HOME "/bisectbot-home"

/* The start of a command line that runs what follows it in the sandbox, in `dir`. */
int bb_view_argv(const struct bb_slot *slot, const char *dir, struct bb_texts *argv,
                 struct bb_error *err);

/* What a container mounts, each with its source and its mount point ready. `ending_file` is one
 * more path that it may write. */
int bb_view_mounts(const struct bb_slot *slot, const char *ending_file,
                   struct bb_sandbox_rules *mounts, struct bb_error *err);
/* How steps.engine_args gives a container more than the sandbox would have, or NULL. */
const char *bb_view_exceeded(const struct bb_slot *slot);
