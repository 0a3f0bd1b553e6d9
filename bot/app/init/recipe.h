/* A CI job's commands, sorted into the steps of a trial. What only CI needs is left out: making an
 * environment, installing the upstream, printing and uploading. */
#pragma once

#include "upstream.h"
#include "workflows.h"

struct bb_recipe_part {
    struct bb_texts lines;
    const char *place; /* of its first line */
};

struct bb_recipe {
    struct bb_recipe_part requirements, prepare, setup, run;
    struct bb_texts env;      /* NAME=value */
    struct bb_texts siblings; /* that are installed with the upstream */
    struct bb_sourced python;
    const char *path_in_upstream; /* if the job checks the project out inside the upstream's tree */
    bool uses_upstream_tree;
    bool built_elsewhere;    /* it installs a wheel that another job has built */
    bool installs_in_script; /* one of the project's scripts installs what the tests need */
    bool runs_test_tool;     /* such as pytest, and not only a script of the project's */
    bool own_environment;    /* its tests run under a tool, such as tox, that installs afresh */
};

struct bb_recipe bb_recipe_read(struct bb_project *project, const struct bb_workflow_job *job,
                                const struct bb_upstream *upstream);
/* Whether a line would work outside CI: it has no expression left, and none of GitHub's variables.
 */
bool bb_recipe_line_is_usable(struct bb_project *project, const char *line);
