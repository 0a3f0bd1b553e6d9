/* Looks up what is running and queued in a state folder. */
#pragma once

#include "bisectbot/config/context.h"
#include "bisectbot/report/status.h"

int bb_folder_status(struct bb_arena *arena, const struct bb_context *context,
                     struct bb_folder_status *status, struct bb_error *err);
