/* Whether a container still counts as the sandbox with the options in steps.engine_args. */
#pragma once

#include "bisectbot/os/sandbox.h"

/* Why the first option that may give a step more than `view` does not count, or NULL. */
const char *bb_engine_args_exceed(const struct bb_texts *args, const struct bb_sandbox *view);
