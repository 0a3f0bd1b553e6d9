/* What a candidate resolves to today: the wheels to fetch, the commits to build, and the pins. */
#pragma once

#include "bisectbot/diagnose/case.h"
#include "bisectbot/trial/job.h"

/* One component's files. With neither a release nor a commit to build, it needs none. */
struct bb_input {
    struct bb_project *project;
    const struct bb_release *release;
    const char *build_commit, *build_name; /* the name is its part in the store */
    bool fetched;                          /* the project has built that commit, or may have */
    bool clean_build;
    const char *version; /* BISECT_VERSION */
    const char *commit;  /* the code that is tested, with any patch; NULL where that is unknown */
    const char *base;    /* if `commit` is an overlay: the commit of the files beneath it */

    /* Set by trials.c as it gets them. */
    struct bb_fetch *fetch;
    struct bb_run *build;
    bool ready, gone;
    struct bb_error *fault;
    struct bb_artifacts files;
};

struct bb_inputs {
    struct bb_input upstream;
    BB_VEC(struct bb_input) packages;
    struct bb_texts pins;     /* NAME==VERSION, for pip to find */
    const char *wheel_commit; /* as the upstream's wheel records it, if that is tested as it is */
    size_t rebuild;           /* the upstream's, where the tests themselves build it */
};

/* Also sets the trial's version and followers, or its refusal. */
int bb_inputs_resolve(struct bb_job *job, struct bb_trial *trial, struct bb_inputs *inputs,
                      struct bb_error *err);
/* A digest of the published wheels among them. NULL if one is not in the cache. */
int bb_inputs_digest(struct bb_job *job, const struct bb_inputs *inputs, const char **digest,
                     struct bb_error *err);

/* siblings.c */

/* Adds the upstream's siblings that the candidate does not name. `version` is the one that they
 * must go with, or NULL. */
int bb_inputs_add_siblings(struct bb_job *job, struct bb_trial *trial, const char *version,
                           struct bb_inputs *inputs, struct bb_error *err);
