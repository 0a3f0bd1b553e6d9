/* From a candidate's inputs to the requests that build and test it. */
#pragma once

#include "inputs.h"

/* `*recipe` is the key under which it is stored. A package is built beside the upstream's files. */
struct bb_request bb_request_build(struct bb_job *job, const struct bb_inputs *inputs,
                                   const struct bb_input *input, const char **recipe);

struct bb_test_plan {
    struct bb_request request;
    const char *key;    /* of its results; the part tells its runs apart */
    const char *wheels; /* bb_inputs_digest */
};

/* Takes the inputs' files and lays their overlays. It may refuse the trial instead. */
int bb_request_test(struct bb_job *job, struct bb_trial *trial, const struct bb_inputs *inputs,
                    struct bb_test_plan *plan, struct bb_error *err);
