/* A build or a run of the tests that a runner is working on now. Unknown values are NULL or 0. */
#pragma once

#include "bisectbot/base/memory.h"

struct bb_activity {
    const char *name;             /* no other activity in the state folder has it */
    const char *job, *trial;      /* their ids */
    const char *candidate;        /* in words */
    const char *commit, *version; /* the upstream's */
    bool is_build;
    const char *runner;
    const char *step;        /* such as "build.run" */
    double seconds;          /* since the step began */
    double expected_seconds; /* what the step took the last time */
    const char *last_lines;  /* the end of the output, not redacted */
};

struct bb_activities {
    struct bb_activity *items;
    size_t len, cap;
};
