/* Seeded upstream histories with a known truth, and a stand-in for the engine that drives
 * bb_search_decide through them on a simulated clock. Everything lives in the arena. */
#pragma once

#include "bisectbot/search/search.h"

#define SIM_DAY ((size_t)48)
#define SIM_DAYS ((size_t)7)

enum sim_change {
    SIM_NATIVE,
    SIM_SCRIPTS,
    SIM_IGNORED
};
enum sim_hints {
    SIM_HINTS_TRUE,
    SIM_HINTS_FAIL,
    SIM_HINTS_PASS,
    SIM_HINTS_UNKNOWN
};

struct sim_commit {
    enum sim_change change;
    size_t parents[2];
    bool native_broken, scripts_broken;
    bool unbuildable, masked, no_overlay, bad_wheel;
};

/* Commit 0 is the old end, and the last is the new end. */
struct sim_world {
    struct bb_arena *arena;
    uint64_t random;
    struct bb_search search;
    struct bb_search_commit *commits;
    struct sim_commit *truth;
    size_t count;
    double rate;         /* at which a live failure shows */
    double background;   /* at which it shows everywhere else */
    double interference; /* at which another failure strikes first */
    size_t wheels_fail_from;
    bool builds_fail;
    enum sim_hints hints;
};

struct sim_result {
    struct bb_decision decision;
    BB_VEC(struct bb_observation) observations;
    size_t builds, cancelled, commits_tried;
    double seconds;
    bool finished; /* false if it stalled, or ran past any sensible number of trials */
};

double sim_chance(struct sim_world *world);
size_t sim_below(struct sim_world *world, size_t limit);

/* A line of native commits between two wheels, where a build costs 20 test runs. */
struct sim_world sim_line(struct bb_arena *arena, uint64_t seed, size_t commits);
/* A week of mixed commits with a wheel a day, quick tests, and overlays. */
struct sim_world sim_week(struct bb_arena *arena, uint64_t seed);
/* Branches of up to eight commits, merged into a main line, tested from source. */
struct sim_world sim_merges(struct bb_arena *arena, uint64_t seed, size_t commits);

/* The commit starts the failure, or ends it, for itself and all its descendants. */
void sim_break(struct sim_world *world, size_t commit, enum sim_change change);
void sim_mend(struct sim_world *world, size_t commit, enum sim_change change);
/* Commits from `first` to `last` do not build. */
void sim_break_build(struct sim_world *world, size_t first, size_t last);
/* Derives `code` and `binary` from the changes. sim_run does so itself. */
void sim_seal(struct sim_world *world);

struct sim_result sim_run(struct sim_world *world);
/* Plain bisection of a line, one build and one run a step, which skips to a random neighbour. */
size_t sim_bisect(struct sim_world *world, size_t *builds);
