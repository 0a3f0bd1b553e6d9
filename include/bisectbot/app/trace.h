/* Tells the story of one upstream change. */
#pragma once

#include "bisectbot/config/context.h"
#include "bisectbot/model/trace.h"

/* `what` is a pull request (123, #123, OWNER/NAME#123 or its address), or any name of a commit. */
int bb_trace(struct bb_arena *arena, const struct bb_context *context, const char *what,
             struct bb_trace *trace, struct bb_error *err);
