/* The words for one run of the tests against one candidate. */
#pragma once

#include "bisectbot/base/memory.h"

#include <stdint.h>

/* Where a candidate's code comes from. */
enum bb_origin {
    BB_FROM_WHEEL,   /* a published wheel */
    BB_FROM_BUILD,   /* build.run at the commit */
    BB_FROM_OVERLAY, /* the commit's build.overlay files on another commit's wheel */
    BB_FROM_SOURCE,  /* the work tree itself */
    BB_FROM_FETCH,   /* a build of the commit that the upstream has made */
};

/* What a trial says about one failure. */
enum bb_outcome {
    BB_OUTCOME_UNKNOWN, /* it could not be tested, or something else failed first */
    BB_OUTCOME_PRESENT,
    BB_OUTCOME_ABSENT,
};

/* In the order in which they run. */
enum bb_step {
    BB_STEP_BUILD,
    BB_STEP_INSTALL,
    BB_STEP_PREPARE,
    BB_STEP_SETUP,
    BB_STEP_UPDATE,
    BB_STEP_RUN,
};

/* How the last step that ran came to its end. */
enum bb_ending {
    BB_ENDED_PASSED,
    BB_ENDED_FAILED,
    BB_ENDED_TIMED_OUT,
    BB_ENDED_UNTESTABLE, /* exit 125, or a patch that does not apply */
};

/* A file in the content-addressed cache. */
struct bb_artifact {
    const char *name; /* a relative path: a wheel's file name, or a place under BISECT_OUT */
    const char *sha256;
    bool executable;
};

struct bb_artifacts {
    struct bb_artifact *items;
    size_t len, cap;
};

/* What a build or a test came to. A fault of bisectbot's is an error and never a result. */
struct bb_result {
    enum bb_step step;
    enum bb_ending ending;
    int exit_code;
    int signal;         /* 0 unless a signal ended the step */
    const char *output; /* the SHA-256 of all the steps' output, in the cache */
    const char *runner;
    double seconds;               /* the whole request */
    double run_seconds;           /* build.run or test.run alone */
    bool built;                   /* a test had to run build.run first */
    double build_seconds;         /* how long that took */
    struct bb_artifacts products; /* of a build */
    bool kept_folder;             /* a build that may have used what another left in build.keep */
    bool shared_home; /* a clean request ran without a sandbox, so in the user's own home folder */
    const char *changes; /* on request: the SHA-256 of a patch of what roll.update did */
    const char *head;    /* of a workflow's run: the downstream commit that it ran */
    const char *trace;   /* on request: the SHA-256 of a list of the lines that ran, if any did */
};

const char *bb_origin_name(enum bb_origin value);
bool bb_origin_parse(const char *name, enum bb_origin *value);
const char *bb_step_name(enum bb_step value);
bool bb_step_parse(const char *name, enum bb_step *value);
const char *bb_ending_name(enum bb_ending value);
bool bb_ending_parse(const char *name, enum bb_ending *value);
