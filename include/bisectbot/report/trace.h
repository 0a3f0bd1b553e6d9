/* What `trace` found, in each format. */
#pragma once

#include "bisectbot/model/trace.h"

const char *bb_trace_json(struct bb_arena *arena, const struct bb_trace *trace);
const char *bb_trace_terminal(struct bb_arena *arena, const struct bb_trace *trace);
const char *bb_trace_markdown(struct bb_arena *arena, const struct bb_trace *trace);
