/* What came of moving the pin. Unknown values are NULL or 0. */
#pragma once

#include "bisectbot/model/report.h"

enum bb_roll_status {
    BB_ROLL_CURRENT, /* there is nothing newer */
    BB_ROLL_PLANNED, /* --dry-run */
    BB_ROLL_ROLLED,  /* to the newest, or part of the way */
    BB_ROLL_BLOCKED, /* nothing newer passes */
};

struct bb_roll {
    enum bb_roll_status status;
    const char *package;
    struct bb_end from, to;
    struct bb_end newest; /* what was aimed at */
    bool newest_fails;
    struct bb_texts siblings; /* NAME==VERSION, at `to` */
    struct bb_texts files;    /* that changed, or would */
    struct bb_texts exported;
    struct bb_texts notes;
    const struct bb_report *report; /* the bisection of a newest that failed */
    int64_t pull;
    const char *pull_url;
};
