/* What a step sees of the machine. docs/steps.md says the same in words. */
#pragma once

#include "slot.h"

/* The start of a command line that runs what follows it in the sandbox, in `dir`. */
int bb_view_argv(const struct bb_slot *slot, const char *dir, struct bb_texts *argv,
                 struct bb_error *err);
