/* Where a project's builds are stored. */
#pragma once

#include "bisectbot/trial/job.h"

/* The BISECT_VERSION of a commit's build: that of the next wheel, or else of the last. Or NULL. */
int bb_build_version(struct bb_project *project, const char *commit, const char **version,
                     struct bb_error *err);
/* The part under which an ordinary build of the commit as this version is stored. */
const char *bb_build_name(struct bb_project *project, const char *commit, const char *version);
/* The upstream's ordinary build of a commit, if one is stored that passed and is whole. */
int bb_build_find(struct bb_job *job, const char *commit, struct bb_result *result, bool *found,
                  struct bb_error *err);
