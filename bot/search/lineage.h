/* Who descends from whom, in time linear in the graph. Everything lives in the arena. */
#pragma once

#include "bisectbot/search/search.h"

struct lineage {
    const struct bb_search *search;
    size_t count;
    /* For each commit, the newest one with the same code or binary: the name of its class. */
    size_t *code, *binary;
    /* The new end's history, depth first, so that a merged branch lies in one piece. An old end
     * that is off the branch comes last. */
    size_t *order;
    size_t order_len;
    size_t *rank;  /* the place in `order`, or BB_NO_COMMIT */
    size_t *start; /* where the commits first reached through this one begin in `order` */
    bool old_end_on_branch;
    double *prefix; /* scratch for bb_lineage_sum */
    size_t *via;
};

struct lineage bb_lineage_make(struct bb_arena *arena, const struct bb_search *search);
bool bb_lineage_on_branch(const struct lineage *lineage, size_t commit);
/* Marks the commit and its ancestors; with `whole_code`, those of every commit with its code. */
const bool *bb_lineage_history(struct bb_arena *arena, const struct lineage *lineage, size_t commit,
                               bool whole_code);
/* Adds every descendant of a marked commit to the marks. */
void bb_lineage_spread(const struct lineage *lineage, bool *marks);
/* Replaces each commit's value by the sum over its history. That is exact on the first-parent line
 * and on branches that take from one line only, and otherwise a lower bound. */
void bb_lineage_sum(const struct lineage *lineage, double *values);
