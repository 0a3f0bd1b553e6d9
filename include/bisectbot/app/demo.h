/* Generates a small failed roll and bisects it, offline. */
#pragma once

#include "bisectbot/config/context.h"
#include "bisectbot/model/report.h"

/* `dir` is empty and absolute. Only the context's loop, sink and program are used. */
int bb_demo_generate(struct bb_arena *arena, const struct bb_context *context, const char *dir,
                     struct bb_error *err);

/* Bisects the roll that was generated in `dir`. */
int bb_demo_bisect(struct bb_arena *arena, const struct bb_context *context, const char *dir,
                   struct bb_report *report, struct bb_error *err);
