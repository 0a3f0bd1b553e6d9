/* From a command to a running child. */
#pragma once

#include "bisectbot/os/process.h"

/* `pipes` gets this side of the child's descriptors 0 to 2, non-blocking, or -1 where there is no
 * pipe. */
int bb_spawn(const struct bb_command *command, pid_t *pid, int pipes[3], struct bb_error *err);
