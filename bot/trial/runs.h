/* A run is one request to the runners, a build or a test, done at most once: it comes from the
 * store if it is there, is shared by all who want it, and is stored the moment that it ends. */
#pragma once

#include "bisectbot/trial/job.h"

struct bb_run {
    const char *key, *part; /* its place in the store */
    bool done;
    struct bb_error *fault; /* when done: why there is no result, or NULL */
    struct bb_result result;
    struct bb_reading reading;
    bool from_store;
    bool uncounted_build; /* it ran build.run, and no trial has counted that yet */

    struct bb_job *job;
    struct bb_request request;
    const struct bb_trial *trial; /* the first that wanted it */
    struct bb_task *task;
    size_t users, faults;
};

/* What the request points to must last as long as the job. */
int bb_run_start(struct bb_job *job, const char *key, const char *part,
                 const struct bb_request *request, const struct bb_trial *trial,
                 struct bb_run **run, struct bb_error *err);
/* Stops the run if it has not ended and nobody else wants it. NULL is allowed. */
void bb_run_leave(struct bb_run *run);

/* The stored run, or NULL if there is none or its files have left the cache. */
int bb_run_load(struct bb_job *job, const char *key, const char *part, struct bb_run **run,
                struct bb_error *err);
/* Whether the upstream's stored build of this name succeeded and is whole. */
bool bb_run_find_build(struct bb_job *job, const char *name, struct bb_result *result);
