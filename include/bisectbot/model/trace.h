/* The story of one upstream change: its landings, reverts and relands, and its companions. */
#pragma once

#include "bisectbot/model/report.h"

enum bb_landing_kind {
    BB_LANDING_LAND,
    BB_LANDING_REVERT,
    BB_LANDING_RELAND,
};

struct bb_landing {
    enum bb_landing_kind kind;
    struct bb_change change;
    int64_t time; /* of the commit, in seconds since 1970 */
};

struct bb_landings {
    struct bb_landing *items;
    size_t len, cap;
};

struct bb_trace {
    struct bb_change asked; /* a commit or a pull request */
    const char *branch;
    const char *unreachable; /* why the upstream could not be read, or NULL */
    struct bb_landings landings;
    struct bb_companions companions;
};
