/* A probe is worth the information that it is expected to give about the cause, for each second. */
#pragma once

#include "inquiry.h"

#include <math.h>

/* Failures in a row that show that it is no flake. */
#define STEADY_RUNS_QUICK 16
#define STEADY_RUNS_SLOW 4

/* A probe and the bits that it is expected to give for each second. Zero means none was found. */
struct choice {
    struct bb_probe probe;
    double bits, rate;
};

/* The best repeat of a candidate whose state is in doubt by more than `least`. */
struct choice bb_worth_repeat(const struct inquiry *inquiry, enum view view, double least);
/* The best new candidate, given those that are pending. */
struct choice bb_worth_explore(struct inquiry *inquiry, enum view view, bool wheels_only);
/* The best trial among those that the leader's proof lacks. */
struct choice bb_worth_prove(struct inquiry *inquiry, enum view view);
/* Whether a build of the commit could still tell or prove anything. */
bool bb_worth_building(struct inquiry *inquiry, size_t commit);

static inline double surprise(double chance)
{
    return chance > 1e-12 ? -chance * log2(chance) : 0;
}

static inline double entropy(double chance)
{
    return surprise(chance) + surprise(1 - chance);
}

static inline void consider(struct choice *best, struct bb_probe probe, double bits, double seconds)
{
    if (bits > 0 && bits / seconds > best->rate)
        *best = (struct choice){probe, bits, bits / seconds};
}
