/* What one trial tests: a version of the upstream, and what goes with it. */
#pragma once

#include "bisectbot/model/trial.h"

struct bb_candidate {
    const char *commit; /* on the upstream's branch, for a nightly too */
    enum bb_origin from;
    /* For an overlay: whose wheel lies beneath, published or built. */
    const char *base;
    enum bb_origin base_from;
    bool mixed; /* the base's binaries are not this commit's, so the trial is only a hint */
    const char *version; /* of the published wheel, be it the candidate or beneath it */
    /* The rest is NULL in an ordinary trial. */
    const char *siblings;   /* NAME==VERSION, one a line, in place of the matching ones */
    const char *downstream; /* a commit, in place of the checkout as it is */
    const char *tests;      /* BISECT_TESTS */
    const char *runner;     /* the one that must run it */
    const char *like;       /* a commit whose BISECT_VERSION and siblings it takes for its own */
};

/* The commit whose wheel, build or tree it rests on. */
const char *bb_candidate_beneath(const struct bb_candidate *candidate);

/* A text that is equal for equal candidates, and that bb_candidate_parse reads. It is stored. */
const char *bb_candidate_text(struct bb_arena *arena, const struct bb_candidate *candidate);
bool bb_candidate_parse(struct bb_arena *arena, const char *text, struct bb_candidate *candidate);
