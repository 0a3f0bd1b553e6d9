/* A job's reasoning, as a pure function: a case goes in, and the next experiments or the findings
 * come out. It keeps no state, so resuming is calling it with the stored trials. Nothing else makes
 * or changes a finding. */
#pragma once

#include "bisectbot/diagnose/case.h"

struct bb_experiment {
    struct bb_candidate candidate;
    bool builds;
    bool optional; /* the verdict does not need it, so a fault may end it as untestable */
};

struct bb_plan {
    /* What to do, unless `finished`. Questions come first: answer them, and call again. With
     * neither questions nor experiments, wait for a pending trial. */
    BB_VEC(struct bb_question) questions;
    BB_VEC(struct bb_experiment) experiments;
    BB_VEC(struct bb_revision) prefetch; /* wheels that are likely to be tried soon */
    struct bb_trials pointless;          /* pending trials to cancel */
    bool finished;

    /* What is known so far. */
    enum bb_status status; /* when finished */
    struct bb_findings findings;
    struct bb_suspects suspects;
    struct bb_statements notes;
    const char *newest_passing;
    struct bb_failures followed; /* the failures that are being followed */
    bool follows_builds;         /* one of them is a build's */
    size_t commits_left;         /* in the search that the experiments belong to */
    struct bb_cost expected;

    /* The configuration is wrong, and there are no findings. */
    const struct bb_trial *cannot_start; /* a step cannot start at either end */
    const char *cannot_start_line;
    bool cannot_try_failing_end;
};

/* The plan lives in the arena, and borrows from the case. */
struct bb_plan bb_diagnose(struct bb_arena *arena, const struct bb_case *facts);
