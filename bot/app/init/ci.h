/* Which of a project's jobs really tests its upstream, and which workflows to watch. */
#pragma once

#include "reach.h"
#include "recipe.h"

/* Another row of the chosen job's matrix, which takes the upstream from another index. */
struct bb_ci_variant {
    const struct bb_workflow_job *job;
    struct bb_sourced index;
};

struct bb_ci {
    struct bb_upstream upstream;
    const struct bb_workflow_job *job; /* NULL if no job is likely to test the project */
    struct bb_recipe recipe;
    bool uses_upstream; /* the job is seen to read the pin, or to install the nightly */
    struct bb_sourced index;
    BB_VEC(const struct bb_workflow *) rolls; /* other workflows, which move the pin and test it */
    struct bb_texts job_patterns; /* with no pin, where other jobs of the workflow use no nightly */
    BB_VEC(struct bb_ci_variant) variants;
};

struct bb_ci bb_ci_read(struct bb_project *project, const struct bb_init_options *options);
