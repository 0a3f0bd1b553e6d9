/* What the roll of the upstream, in roll.c, shares with the roll of lock files, in packages.c. */
#pragma once

#include "bisectbot/app/bisect.h"
#include "stops.h"
#include "write.h"

enum {
    BB_FLAKY_RETRIES = 3
};

struct bb_roller {
    struct bb_job job;
    const struct bb_roll_options *options;
    struct bb_roll *roll;
    struct bb_roll_forge forge;
    bool moves_all; /* every package moves, and not only the upstream */
    bool relocks;   /* lock files are written by their own tools */

    /* For a roll of the upstream. */
    struct bb_route route;
    struct bb_stop newest;
    struct bb_stop chosen; /* the newest that is known to pass */
    const struct bb_trial *proof;
    struct bb_artifacts files; /* its wheel or its build */
};

/* Bisects between the ends in `options`, and sets the roll's report. A bisection that cannot be
 * done leaves a note and no report, so only a signal is an error. */
int bb_roller_bisect(struct bb_roller *roller, const struct bb_context *context,
                     struct bb_bisect_options options, struct bb_error *err);
/* Whether the report blames nothing but a flaky test or the machine. It may be NULL. */
bool bb_roller_blames_chance(const struct bb_report *report);

/* Moves every locked package that can move with the tests passing. The job is prepared. The roll's
 * status says whether `change` is filled. */
int bb_roll_packages(struct bb_roller *roller, struct bb_roll_change *change, struct bb_error *err);

/* Puts lock files that their own tools wrote for the chosen upstream in the place of those in
 * `change`, and tests them. */
int bb_roll_locks(struct bb_roller *roller, struct bb_roll_change *change, bool *passed,
                  struct bb_error *err);
