/* The search for one failure, as a pure function: the commit graph and the trials so far go in,
 * and the next trials or a conclusion come out. It keeps no state, so resuming is calling it with
 * the stored trials. Commits are named by their index in `commits`. */
#pragma once

#include "bisectbot/model/trial.h"

#define BB_NO_COMMIT SIZE_MAX

/* Parents come before their children. */
struct bb_search_commit {
    const size_t *parents; /* the first parent first; none for a commit outside the range */
    size_t parent_count;
    /* Equal for commits that differ only in ignored paths. A trial of one is a trial of all, and a
     * commit with the code of one of its parents is never the culprit. */
    uint64_t code;
    /* Equal for commits that differ only in ignored and overlay paths, and so share one build. */
    uint64_t binary;
    uint64_t tree;    /* equal only for commits that do not differ at all */
    double score;     /* the share of suspicion that the clues give it; all sum to less than 1 */
    size_t undone_by; /* the commit in the range that reverts it, or BB_NO_COMMIT */
    bool outside;     /* the good end, or a parent of the range: it can be tried, but not blamed */
    bool published;   /* a wheel of it can be fetched */
    bool built;       /* a build of it is cached */
    bool skipped;     /* it must not be tried */
};

/* Something to try. */
struct bb_probe {
    size_t commit;
    enum bb_origin from;
    /* For an overlay: whose wheel lies beneath, and whether that is the published or the built one.
     * If the base has another `binary`, the overlay is mixed: a hint, and never evidence. */
    size_t base;
    enum bb_origin base_from;
};

struct bb_observation {
    struct bb_probe probe;
    enum bb_outcome outcome;
    bool pending;      /* still running; `outcome` means nothing yet */
    bool build_failed; /* so no commit with this `binary` can be built */
    /* With an unknown outcome: the candidate was in place and its own code stopped the tests, so
     * making it in another way would not help. */
    bool masked;
    bool in_proof; /* run in turn with its neighbour, after the search had proposed the two */
};

/* In seconds. A first trial pays for getting the candidate, `setup` and `run`; a repeat of the
 * latest candidate pays for `run` alone. */
struct bb_search_costs {
    double build, download, setup, run;
};

struct bb_search {
    const struct bb_search_commit *commits;
    size_t commit_count;
    size_t old_end, new_end;                   /* good and bad; the reverse with `find_fix` */
    const struct bb_observation *observations; /* in the order in which they were started */
    size_t observation_count;
    struct bb_search_costs costs;
    /* How to try a commit that has no wheel: BB_FROM_BUILD, BB_FROM_SOURCE, or BB_FROM_WHEEL where
     * there is no way, or no budget left. Cached builds can be used either way. */
    enum bb_origin unpublished;
    bool overlays;
    bool no_hints;      /* try no mixed overlay: its own failure could pass for the one sought */
    bool find_fix;      /* the failure is there at the old end, and the commit sought ends it */
    bool steady;        /* it cannot be flaky, like a compiler's error: one run settles a commit */
    double wheel_fault; /* prior that the published wheels, and no commit, are at fault */
    double confidence;  /* needed to conclude */
    size_t slots;       /* how many trials may run at once, pending ones included */
};

enum bb_verdict {
    BB_VERDICT_GO_ON,   /* start `next`, or wait for a pending trial if that is empty */
    BB_VERDICT_CULPRIT, /* present at `commit`, absent at its parents, made the same way */
    BB_VERDICT_RANGE,   /* nothing that can still be tried would tell the `left` apart */
    BB_VERDICT_BEFORE,  /* it was there before the range: `commit` is an outside one that fails */
    BB_VERDICT_WHEEL_FAULT, /* the wheel of `commit` is the first to fail, and its build passes */
    BB_VERDICT_BUILD_FAULT, /* the wheel of `commit` passes, and its build fails */
};

struct bb_commit_list {
    size_t *items;
    size_t len, cap;
};

struct bb_decision {
    enum bb_verdict verdict;
    BB_VEC(struct bb_probe) next;
    BB_VEC(size_t) pointless; /* pending observations that can no longer tell anything */
    BB_VEC(size_t) prefetch;  /* published commits likely to be tried after `next` */
    size_t commit;
    /* While going on: the commit that only more repeats stand between and the verdict. */
    size_t proposed;
    const double *suspicion;    /* by commit: its chance of being the cause, with clues and hints */
    struct bb_commit_list left; /* with every verdict: the commits still in doubt, oldest first */
    size_t likely;          /* how many of those are left unless a pass was luck: for progress */
    double confidence;      /* in the verdict, or in `left`; clues and hints play no part */
    double failure_rate;    /* where the failure is live */
    bool flaky;             /* it was seen to come and go on one candidate */
    double expected_builds; /* still to come */
    double expected_downloads;
    double expected_runs;
    double expected_seconds;
};

/* The decision's vectors go into `arena`, as does its working memory. */
struct bb_decision bb_search_decide(struct bb_arena *arena, const struct bb_search *search);
