/* A project's workflows as a flat list of the Linux jobs that they start: one for each row of a
 * matrix, with local reusable workflows and composite actions read in. In any text here, an
 * expression that only a run could decide is left as written. */
#pragma once

#include "project.h"

/* A value, and where it was read, as "FILE, line N". */
struct bb_sourced {
    const char *value, *place;
};

struct bb_workflow {
    const char *path, *name;
    bool on_pull_request, on_push, on_schedule;
    bool only_some_paths; /* of a pull request's */
};

struct bb_workflow_step {
    const char *name, *dir; /* either may be NULL */
    struct bb_sourced script;
    struct bb_texts env; /* NAME=value, with the job's and the workflow's */
};

struct bb_workflow_job {
    const struct bb_workflow *workflow; /* the one that an event starts */
    const char *id;                     /* with those of its callers: "unittest / linux" */
    const char *row;                    /* the matrix's values */
    const char *pattern;                /* of its name in a run */
    const char *runner;
    struct bb_sourced image, python;
    const char *image_options;
    struct bb_sourced foreign; /* the workflow of another repository that it runs in */
    BB_VEC(struct bb_workflow_step) steps;
    const char *checkout;      /* where the project goes, if not at the top of the workspace */
    struct bb_texts checkouts; /* "OWNER/NAME=folder" for other repositories */
    bool submodules, downloads_artifacts;
};

struct bb_workflow_jobs {
    struct bb_workflow_job *items;
    size_t len, cap;
};

/* A file that is not valid YAML gets a warning, and is left out. */
struct bb_workflow_jobs bb_workflow_jobs(struct bb_project *project);
