/* Sums over what a state folder holds, for the server's metrics. */
#pragma once

#include "bisectbot/store/store.h"

struct bb_total {
    const char *name;
    int64_t count, ms;
};

struct bb_totals {
    struct bb_total *items;
    size_t len, cap;
};

/* Jobs by their status; builds and trials by how they ended, with the time that they took. */
struct bb_store_totals {
    struct bb_totals jobs, builds, trials;
};

int bb_store_totals(struct bb_arena *arena, struct bb_store *store, struct bb_store_totals *totals,
                    struct bb_error *err);
