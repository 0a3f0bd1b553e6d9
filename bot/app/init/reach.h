/* What a job uses and installs, itself or through the scripts and requirements that it names. */
#pragma once

#include "shell.h"
#include "workflows.h"

struct bb_reached_install {
    struct bb_install install;
    const char *place;
};

struct bb_reach {
    struct bb_texts files;
    BB_VEC(struct bb_reached_install) installs; /* the job's own come first */
};

/* One for each job. */
struct bb_reach *bb_jobs_reach(struct bb_project *project, const struct bb_workflow_jobs *jobs);
/* The packages that are installed, at no exact version, from an index of nightlies. */
struct bb_texts bb_reach_nightlies(struct bb_project *project, const struct bb_reach *reach);
/* The install that takes the package from an index of its own, a nightly one if there is any. The
 * value is NULL if there is none. */
struct bb_sourced bb_reach_index(struct bb_project *project, const struct bb_reach *reach,
                                 const char *package);
