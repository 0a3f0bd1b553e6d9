/* What one call of bb_search_decide works out, shared by its stages. All of it lives in the arena.
 *
 *   evidence.c   observations, summed for each candidate
 *   belief.c     the causes that could explain them, and how likely each is
 *   reach.c      which probes can be made, at what cost, and with what hope of an answer
 *   proof.c      what naming a cause takes
 *   worth.c      how much a new candidate would tell
 *   repeats.c    how much another run of an old one would
 *   checks.c     trials that test the model's assumptions
 *   forecast.c   the commits left, and the cost to come
 *   search.c     the verdict, or the next probes */
#pragma once

#include "lineage.h"

/* Once the first failing candidate has failed this often without a pass, the failure is steady.
 * If another has passed nearly as often, and mostly passes, its failures are then strays. */
#define STRAY_RUNS 10

/* Everything seen on one code, made in one way. */
struct candidate {
    struct bb_probe probe;
    size_t code;
    size_t wheel; /* the published wheel that it is or lies on, or BB_NO_COMMIT */
    bool mixed;
    const bool *history, *base_history;
    unsigned present, absent, unknown;
    unsigned unknown_streak;
    unsigned in_proof; /* answers that it gave in a proof */
    unsigned strays;   /* failures too rare to be the one sought, and so left out of `present` */
    bool pending, masked, build_failed;
    bool clean; /* it has passed too often for the failure to be live there */
    bool stale; /* what it shows belongs to an earlier break, since mended */
    struct candidate *same_code;
};

enum cause_kind {
    CAUSE_SCRIPTS, /* the commit's overlay files */
    CAUSE_NATIVE,  /* the rest of the commit */
    CAUSE_WHEELS,  /* the published wheels from this commit's on */
    CAUSE_ALWAYS,  /* nothing: the failure is live everywhere */
};

enum view {
    VIEW_FLAT,    /* from evidence alone: for verdicts */
    VIEW_STEERED, /* with clues and hints: for choosing trials */
    VIEW_COUNT,
};

struct cause {
    enum cause_kind kind;
    size_t commit;
    double weight[VIEW_COUNT];
    double hinted;               /* the part of the steered weight in which hints tell the truth */
    unsigned misses[VIEW_COUNT]; /* passes that it must put down to luck */
    uint64_t pattern;            /* equal for causes that no candidate so far tells apart */
};

/* Causes with one pattern, under the first of them. */
struct cell {
    const struct cause *cause;
    double weight[VIEW_COUNT];
    double hinted;
};

/* What is known of the builds and wheels of one binary. */
struct binary {
    size_t built, published; /* a base for overlays, or BB_NO_COMMIT */
    bool failed, building;
};

struct inquiry {
    struct bb_arena *arena;
    const struct bb_search *search;
    struct lineage lineage;
    struct bb_search_costs costs; /* with no zero to divide by */
    double doubt;                 /* 1 - confidence */
    bool quick;                   /* repeats are cheap */
    bool trifling;                /* they cost next to nothing beside a build */

    BB_VEC(struct candidate *) candidates;
    struct candidate **by_code;
    struct binary *binaries;
    const struct candidate *latest;
    size_t builds;
    bool flaky;
    bool strays; /* the failure is steady, and has a flake that looks the same */
    const struct candidate *first_failing;
    double unknown_rate; /* on candidates that do give answers */

    double *luck; /* luck[n]: the chance of n passes where the failure is live */
    size_t luck_len;
    BB_VEC(struct cause) causes;
    BB_VEC(struct cell) cells;
    double *blame[VIEW_COUNT]; /* for each commit, the weight of its own causes */

    double *builds_hope, *tests_hope; /* for each commit: that it builds, that its tests answer */
    struct worth_space *space;
};

/* evidence.c */
void bb_evidence_gather(struct inquiry *inquiry);
struct candidate *bb_evidence_find(const struct inquiry *inquiry, struct bb_probe probe);
void bb_evidence_add_pending(struct inquiry *inquiry, struct bb_probe probe);
bool bb_evidence_mixed(const struct inquiry *inquiry, struct bb_probe probe);
bool bb_evidence_counts(const struct candidate *candidate); /* neither a hint nor stale */
bool bb_evidence_passes(const struct candidate *candidate); /* and has never failed */
/* Whether the code was seen to fail, however it was made. */
bool bb_evidence_fails(const struct inquiry *inquiry, size_t commit);

/* belief.c */
void bb_belief_form(struct inquiry *inquiry);
bool bb_belief_live(const struct inquiry *inquiry, const struct cause *cause,
                    const struct candidate *candidate);
/* The chance that a live failure shows within `runs`, after `misses` passes put down to luck. */
double bb_belief_shows(const struct inquiry *inquiry, unsigned misses, unsigned runs);
double bb_belief_rate(const struct inquiry *inquiry);
double bb_belief_in(const struct inquiry *inquiry, enum view view, enum cause_kind kind);
/* The likeliest cause, with a commit's two halves taken together. */
struct cause bb_belief_leader(const struct inquiry *inquiry, enum view view);

/* reach.c */
void bb_reach_survey(struct inquiry *inquiry);
struct bb_probe bb_reach_plain(size_t commit, enum bb_origin from);
/* The cheapest probe of the commit's code on the given published wheel, or with BB_NO_COMMIT on
 * none. It may repeat a candidate. */
bool bb_reach_probe(const struct inquiry *inquiry, size_t commit, size_t wheel,
                    struct bb_probe *probe);
bool bb_reach_any(const struct inquiry *inquiry, size_t commit, struct bb_probe *probe);
bool bb_reach_builds(const struct inquiry *inquiry, struct bb_probe probe);
/* Seconds until the test can start. */
double bb_reach_cost(const struct inquiry *inquiry, struct bb_probe probe);
/* The chance that the probe answers; 0 if it is not to be tried. */
double bb_reach_hope(const struct inquiry *inquiry, struct bb_probe probe);
bool bb_reach_ready(const struct inquiry *inquiry, struct bb_probe probe); /* nor under way */

/* proof.c */
struct proof {
    bool possible;
    BB_VEC(struct bb_probe) missing;
    double cost;
};
struct proof bb_proof_plan(const struct inquiry *inquiry, const struct cause *cause);
bool bb_proof_complete(const struct inquiry *inquiry, const struct cause *cause);

/* How sure the turns of a proof make the cause, whatever else is in the range. */
double bb_proof_confidence(const struct inquiry *inquiry, const struct cause *cause);

/* checks.c: each returns whether it wants the probe, which may already be under way. */
bool bb_check_new_end(const struct inquiry *inquiry, struct bb_probe *probe);
bool bb_check_contradiction(const struct inquiry *inquiry, struct bb_probe *probe);
bool bb_check_stray(const struct inquiry *inquiry, struct bb_probe *probe);
bool bb_check_reproduces(const struct inquiry *inquiry, size_t commit, struct bb_probe *probe);
bool bb_check_outside(const struct inquiry *inquiry, const struct candidate *failing,
                      struct bb_probe *probe);
bool bb_check_flake(const struct inquiry *inquiry, struct bb_probe *probe);
bool bb_check_still_live(const struct inquiry *inquiry, enum view view, struct bb_probe *probe);

/* forecast.c */
void bb_forecast_left(const struct inquiry *inquiry, struct bb_decision *decision);
void bb_forecast_cost(const struct inquiry *inquiry, struct bb_decision *decision);
