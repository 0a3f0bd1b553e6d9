/* Ranks the commits of a range by how well their changes match some failures, in one pass. */
#pragma once

#include "bisectbot/git/graph.h"
#include "bisectbot/git/snapshot.h"
#include "bisectbot/model/report.h"
#include "bisectbot/os/loop.h"

/* Suspicion from elsewhere than the diff, such as a revert of what the downstream depends on. */
struct bb_boost {
    size_t commit; /* its index in the graph */
    double score;  /* the share that it would get if nothing else matched; below 1 */
    const char *why;
};

/* The lines that the tests executed at one end of the range. */
struct bb_rank_trace {
    const char *path;   /* of the blob that a result's `trace` names; NULL if there is none */
    const char *commit; /* the full id of the code that ran; NULL for that end of the graph */
};

struct bb_rank_request {
    struct bb_loop *loop;
    struct bb_repo *repo;
    const struct bb_graph *graph;
    struct bb_texts ignore; /* globs */
    const struct bb_failure *failures;
    size_t failure_count;
    const struct bb_boost *boosts; /* they count for every failure */
    size_t boost_count;
    bool find_fix; /* an added definition then tells what a removed one does otherwise */
    /* Optional: where to read the lines that a traceback only numbers, as that of a crash does. */
    const struct bb_snapshot *downstream;
    /* Optional, and they count for every failure. With `find_fix`, the old end is the failing one.
     */
    struct bb_rank_trace failing, passing;
};

struct bb_ranking {
    double *scores; /* for each commit of the graph, as bb_search_commit takes it */
    /* The commits that score, best first, at most 50. Each `change` has its commit, subject and
     * author. `lines` may be NULL. */
    struct bb_suspects suspects;
};

/* Fills one ranking for each failure. It may wait on the loop. */
int bb_rank(struct bb_arena *arena, const struct bb_rank_request *request,
            struct bb_ranking *rankings, struct bb_error *err);
