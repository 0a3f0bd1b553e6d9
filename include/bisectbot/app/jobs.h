/* Looks up past jobs. One that was killed while it ran is given as stopped. */
#pragma once

#include "bisectbot/config/context.h"
#include "bisectbot/report/jobs.h"

/* The latest `limit`, latest first. */
int bb_jobs_list(struct bb_arena *arena, const struct bb_context *context, size_t limit,
                 struct bb_job_summaries *jobs, struct bb_error *err);
/* `id` may be the start of one job's id, or NULL for the latest. */
int bb_jobs_report(struct bb_arena *arena, const struct bb_context *context, const char *id,
                   struct bb_report *report, struct bb_error *err);
