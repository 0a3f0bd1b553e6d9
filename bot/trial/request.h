/* From a candidate and its files to the request that tests it. */
#pragma once

#include "bisectbot/trial/lineup.h"

struct bb_test_plan {
    struct bb_request request; /* the caller has filled in `artifacts` and `siblings` */
    const char *key;           /* of its results; the repeat number is the part */
    const char *wheels;        /* bb_lineup_digest */
    const char *refusal;       /* why the candidate cannot be made, or NULL */
};

/* Lays the candidate's overlay, if it has one, and fills in the rest of the plan. */
int bb_request_complete(struct bb_job *job, const struct bb_candidate *candidate,
                        const struct bb_lineup *lineup, struct bb_test_plan *plan,
                        struct bb_error *err);

/* A commit of the upstream's mirror. */
struct bb_source bb_request_upstream(const struct bb_job *job, const char *commit);
