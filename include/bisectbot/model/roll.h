/* What came of moving the pin. Unknown values are NULL or 0. */
#pragma once

#include "bisectbot/model/report.h"

enum bb_roll_status {
    BB_ROLL_CURRENT, /* there is nothing newer */
    BB_ROLL_PLANNED, /* --dry-run */
    BB_ROLL_ROLLED,  /* to the newest, or part of the way */
    BB_ROLL_BLOCKED, /* nothing newer passes */
};

/* A package that stays behind its newest version. */
struct bb_hold {
    const char *package, *version, *newest;
    /* Both are NULL where it stays behind only because another package does. */
    const char *specifier; /* such as "<=0.27.2" */
    const struct bb_finding *finding;
};

struct bb_roll {
    enum bb_roll_status status;
    const char *package; /* NULL where every package moves; there are then no ends */
    struct bb_end from, to;
    struct bb_end newest; /* what was aimed at */
    bool newest_fails;
    bool unexplained;       /* something fails, and no cause was found */
    struct bb_drifts moved; /* in the lock files; `before` or `after` is NULL if it came or went */
    BB_VEC(struct bb_hold) held;
    struct bb_texts siblings; /* NAME==VERSION, at `to` */
    struct bb_texts files;    /* that changed, or would */
    struct bb_texts exported;
    struct bb_texts notes;
    const struct bb_report *report; /* the latest bisection of something that failed */
    int64_t pull;
    const char *pull_url;
};
