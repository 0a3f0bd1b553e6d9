/* The list of past jobs. */
#pragma once

#include "bisectbot/model/report.h"

struct bb_job_summary {
    struct bb_report report;
    int64_t started_s, updated_s; /* Unix times */
};

struct bb_job_summaries {
    struct bb_job_summary *items;
    size_t len, cap;
};

const char *bb_jobs_terminal(struct bb_arena *arena, const struct bb_job_summaries *jobs);
const char *bb_jobs_json(struct bb_arena *arena, const struct bb_job_summaries *jobs);
