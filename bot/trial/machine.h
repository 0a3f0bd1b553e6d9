/* Where a job's steps run: the interpreter, the runners, and their part of every key. */
#pragma once

#include "bisectbot/trial/job.h"

/* Fills in `job->python` and finds the image. A missing Python is an error only with wheels. */
int bb_machine_inspect_python(struct bb_job *job, struct bb_error *err);
/* Fills in `job->pool` and the two recipes. `jobs` is the most trials at once, or 0. */
int bb_machine_open_pool(struct bb_job *job, size_t jobs, struct bb_error *err);
/* The key under which a test is stored: `key`, and the commits that the workflows run. Give the
 * `result` to store one, and NULL to look one up. Without workflows it is `key` itself. */
const char *bb_machine_key(const struct bb_job *job, const char *key,
                           const struct bb_result *result);
/* Whether a stored key is for a commit that a workflow's branch has since left. */
bool bb_machine_key_is_outdated(const struct bb_job *job, const char *key);
