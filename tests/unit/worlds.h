/* Seeded rolls in which something misleads, played through bb_diagnose itself. A stand-in for
 * trial/ and git answers it from the known truth, and each finding is then judged against that
 * truth. */
#pragma once

#include "bisectbot/diagnose/diagnose.h"

/* A world has any mix of these. */
enum world_trouble {
    WORLD_FLAKY_BREAK,   /* the culprit's failure shows in only some runs */
    WORLD_OLD_FLAKE,     /* no commit is bad, and the test has always been flaky */
    WORLD_ONE_OFF,       /* one run fails for no reason */
    WORLD_DRIFT,         /* from some run on, the machine fails everything */
    WORLD_STALE_CACHE,   /* a cache in the home folder repeats an earlier result */
    WORLD_STALE_BUILDS,  /* a kept build folder hides the break once a good commit was built */
    WORLD_FALSE_OVERLAY, /* the culprit's Python file also feeds the build */
    WORLD_UNBUILDABLE,   /* a stretch of commits does not build */
    WORLD_TWO_BREAKS,    /* of one test, or of two */
    WORLD_PACKAGES,      /* other packages move too, and one of them may be at fault */
    WORLD_TROUBLES,
};

extern const char *const WORLD_TROUBLE_NAMES[WORLD_TROUBLES];

struct world_verdict {
    unsigned troubles;       /* a bit for each */
    const char *false_claim; /* what it was, or NULL */
    bool provable;           /* a culprit exists, and trials could prove it */
    bool named;              /* the findings name it */
    size_t builds, runs;
};

/* With `verbose`, prints each trial and finding. */
struct world_verdict world_play(struct bb_arena *arena, uint64_t seed, bool verbose);
