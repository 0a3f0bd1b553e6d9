/* Kinds of failed roll for the simulation, each with its right answer and its limits. */
#pragma once

#include "simulation.h"

struct scenario_truth {
    enum bb_verdict verdict;
    size_t commit;    /* to be named, or to be among those left */
    size_t most_left; /* with BB_VERDICT_RANGE */
};

enum scenario_family {
    SCENARIO_LINE,
    SCENARIO_WEEK
};

struct scenario {
    const char *name;
    enum scenario_family family;
    struct scenario_truth (*write)(struct sim_world *world);
    double wrong_share; /* the most rounds that may name a wrong commit */
    double mean_builds; /* 0 for no limit */
    size_t most_builds; /* in any one round; 0 for no limit */
};

struct scenario_tally {
    size_t rounds, right, wrong_name, builds, most_builds, runs;
    size_t sure, sure_and_right; /* verdicts at a stated 0.99 or more */
    double confidence;           /* summed over those */
    size_t plain_right, plain_wrong_name, plain_builds;
    double seconds;
};

/* Applied to each world before the scenario is written into it. */
struct scenario_setting {
    const struct bb_search_costs *costs; /* NULL keeps the family's */
    double confidence;                   /* 0 keeps the default */
};

extern const struct scenario SCENARIOS[];
extern const size_t SCENARIO_COUNT;

struct scenario_tally scenario_play(const struct scenario *scenario,
                                    struct scenario_setting setting, size_t rounds);
bool scenario_meets_limits(const struct scenario *scenario, const struct scenario_tally *tally);
