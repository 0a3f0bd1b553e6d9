/* The worth of candidates that have not been tried yet. */
#include "worth.h"

#include <math.h>
#include <string.h>

#define BUILD_WEIGHT 2    /* a build takes a machine that a test run does not */
#define BUILD_DOUBT 0.004 /* no build is spent on separating less than this */
#define NOVELTY 1.2       /* between equals, a repeat wins over a new candidate */
#define PROOF_BITS 0.5    /* the worth of a trial that the proof would need anyway */
#define MAX_PARTS 12
#define MAX_HINTS 24

/* One commit's build, and the others that come with it as overlays. */
struct group {
    double low, high; /* the least and most chance that the failure is live on a member */
    double bits;      /* of the best member */
    size_t best;
    size_t first, last; /* in the order of the branch */
};

/* The causes that the pending trials will leave together, and what they say about each commit. */
struct worth_space {
    enum view view;
    unsigned runs; /* that it will take to trust a pass */
    size_t *parts; /* for each cause */
    size_t part;
    double mass;
    /* For each commit, the share of the part for which the failure is live there: through any
     * commit; through one and to be seen within `runs`; through the wheels; through overlay files.
     */
    double *live, *shown, *wheels, *scripts;
    double *needed; /* for each code: the share of the part whose proof takes a trial of it */
    struct group *groups;
};

static double doubt_of(double chance)
{
    return fmin(chance, 1 - chance);
}

static struct worth_space *space_for(struct inquiry *inquiry, enum view view)
{
    struct bb_arena *arena = inquiry->arena;
    size_t count = inquiry->lineage.count;
    struct worth_space *space = inquiry->space;
    if (!space) {
        space = inquiry->space = BB_NEW(arena, struct worth_space);
        space->runs = (unsigned)lround(2 / fmax(bb_belief_rate(inquiry), 0.05) - 1);
        space->parts = bb_arena_alloc(arena, inquiry->causes.len, sizeof(*space->parts));
        space->live = bb_arena_alloc(arena, count, sizeof(double));
        space->shown = bb_arena_alloc(arena, count, sizeof(double));
        space->wheels = bb_arena_alloc(arena, count, sizeof(double));
        space->scripts = bb_arena_alloc(arena, count, sizeof(double));
        space->needed = bb_arena_alloc(arena, count, sizeof(double));
        space->groups = bb_arena_alloc(arena, count, sizeof(*space->groups));
    }
    space->view = view;
    return space;
}

/* From the weights of causes at their commits to the weight for which each commit is live. */
static void to_live(const struct inquiry *inquiry, double *values, double everywhere)
{
    const struct lineage *lineage = &inquiry->lineage;
    bb_lineage_sum(lineage, values);
    double total = values[inquiry->search->new_end];
    for (size_t i = 0; i < lineage->count; i++)
        values[i] = everywhere + (inquiry->search->find_fix ? total - values[i] : values[i]);
}

static bool in_part(const struct worth_space *space, size_t cause)
{
    return space->part == SIZE_MAX || space->parts[cause] == space->part;
}

static bool takes_hints(const struct inquiry *inquiry, enum view view)
{
    return view == VIEW_STEERED && inquiry->search->overlays && !inquiry->search->no_hints &&
           inquiry->search->unpublished == BB_FROM_BUILD;
}

/* SIZE_MAX stands for all the causes. */
static void project(const struct inquiry *inquiry, struct worth_space *space, size_t part,
                    double mass)
{
    double *const arrays[] = {space->live, space->shown, space->wheels, space->scripts,
                              space->needed};
    for (size_t i = 0; i < BB_COUNT(arrays); i++)
        memset(arrays[i], 0, inquiry->lineage.count * sizeof(double));
    space->part = part;
    space->mass = mass;
    double always = 0;
    double always_shown = 0;
    for (size_t i = 0; i < inquiry->causes.len; i++) {
        const struct cause *cause = &inquiry->causes.items[i];
        if (!in_part(space, i))
            continue;
        double weight = cause->weight[space->view] / mass;
        double shown = weight * bb_belief_shows(inquiry, cause->misses[space->view], space->runs);
        if (cause->kind == CAUSE_ALWAYS) {
            always = weight;
            always_shown = shown;
        } else if (cause->kind == CAUSE_WHEELS) {
            space->wheels[cause->commit] += weight;
        } else {
            space->live[cause->commit] += weight;
            space->shown[cause->commit] += shown;
            const struct bb_search_commit *commit = &inquiry->search->commits[cause->commit];
            space->needed[inquiry->lineage.code[cause->commit]] += weight;
            for (size_t p = 0; p < commit->parent_count; p++)
                space->needed[inquiry->lineage.code[commit->parents[p]]] += weight;
        }
        if (cause->kind == CAUSE_SCRIPTS)
            space->scripts[cause->commit] += cause->hinted / mass;
    }
    to_live(inquiry, space->live, always);
    to_live(inquiry, space->shown, always_shown);
    to_live(inquiry, space->wheels, 0);
    if (takes_hints(inquiry, space->view))
        to_live(inquiry, space->scripts, 0);
}

static double split_bits(const struct inquiry *inquiry, const struct worth_space *space,
                         size_t commit, size_t wheel)
{
    size_t code = inquiry->lineage.code[commit];
    double wheels = wheel == BB_NO_COMMIT ? 0 : space->wheels[wheel];
    double live = space->live[code] + wheels;
    if (doubt_of(live) * space->mass < inquiry->doubt / 4)
        return 0;
    double shown = space->shown[code] + wheels * bb_belief_shows(inquiry, 0, space->runs);
    return entropy(shown) - live * entropy(shown / live);
}

static double seconds_for(const struct inquiry *inquiry, const struct worth_space *space,
                          struct bb_probe probe)
{
    double run = inquiry->costs.run;
    double seconds = bb_reach_cost(inquiry, probe) + run * (0.25 + 0.75 * space->runs);
    if (bb_reach_builds(inquiry, probe))
        seconds += (BUILD_WEIGHT - 1) * inquiry->costs.build;
    /* With a flake, a few quick repeats keep the split true, and so spare checkouts. */
    if (probe.from == BB_FROM_SOURCE && inquiry->flaky)
        seconds += fmin(40 * run, 60);
    return NOVELTY * seconds;
}

static bool is_new(const struct inquiry *inquiry, struct bb_probe probe)
{
    return !bb_evidence_find(inquiry, probe) && bb_reach_ready(inquiry, probe);
}

static size_t group_of(const struct inquiry *inquiry, size_t commit)
{
    return (inquiry->search->overlays ? inquiry->lineage.binary : inquiry->lineage.code)[commit];
}

static void span_groups(const struct inquiry *inquiry, struct worth_space *space)
{
    const struct lineage *lineage = &inquiry->lineage;
    for (size_t i = 0; i < lineage->count; i++)
        space->groups[i] =
            (struct group){.low = 1, .bits = -1, .best = BB_NO_COMMIT, .first = BB_NO_COMMIT};
    for (size_t place = 0; place < lineage->order_len; place++) {
        size_t at = lineage->order[place];
        struct group *group = &space->groups[group_of(inquiry, at)];
        group->first = group->first == BB_NO_COMMIT ? at : group->first;
        group->last = at;
        group->low = BB_MIN(group->low, space->live[lineage->code[at]]);
        group->high = BB_MAX(group->high, space->live[lineage->code[at]]);
    }
}

static double group_doubt(const struct group *group)
{
    return 1 - fmax(fmax(group->low, 1 - group->high), 0);
}

/* Any member's build serves the search, but a proof needs the culprit's own and its parent's: the
 * group's first member if that is to blame, and its last if the next commit is. */
static size_t member_to_build(const struct inquiry *inquiry, const struct worth_space *space,
                              const struct group *group)
{
    const struct lineage *lineage = &inquiry->lineage;
    const double *blame = inquiry->blame[space->view];
    size_t next = lineage->rank[group->last] + 1;
    bool last = next < lineage->order_len && blame[lineage->order[next]] > blame[group->first];
    struct bb_probe probe = bb_reach_plain(last ? group->last : group->first, BB_FROM_BUILD);
    return is_new(inquiry, probe) && bb_reach_hope(inquiry, probe) > 0 ? probe.commit : group->best;
}

/* A build splits the causes three ways: before its group, inside it, and after it. */
static void consider_build(const struct inquiry *inquiry, const struct worth_space *space,
                           const struct group *group, struct choice *best)
{
    if (group->best == BB_NO_COMMIT || group_doubt(group) * space->mass < BUILD_DOUBT)
        return;
    struct bb_probe probe = bb_reach_plain(member_to_build(inquiry, space, group), BB_FROM_BUILD);
    double bits =
        surprise(group->low) + surprise(group->high - group->low) + surprise(1 - group->high);
    double noiseless = entropy(space->live[inquiry->lineage.code[group->best]]);
    if (group->bits > 0)
        bits *= group->bits / noiseless;
    consider(best, probe, space->mass * bits * bb_reach_hope(inquiry, probe),
             seconds_for(inquiry, space, probe));
}

static void consider_commit(const struct inquiry *inquiry, struct worth_space *space, size_t at,
                            size_t wheel, struct choice *best)
{
    double bits = split_bits(inquiry, space, at, wheel);
    struct bb_probe probe;
    if (!(bits > 0) || !bb_reach_probe(inquiry, at, wheel, &probe) || !is_new(inquiry, probe))
        return;
    struct group *group = &space->groups[group_of(inquiry, at)];
    if (!bb_reach_builds(inquiry, probe)) {
        bits += PROOF_BITS * space->needed[inquiry->lineage.code[at]];
        consider(best, probe, space->mass * bits * bb_reach_hope(inquiry, probe),
                 seconds_for(inquiry, space, probe));
    } else if (bits > group->bits) {
        group->bits = bits;
        group->best = at;
    }
}

/* A wheel goes before the overlays on it, being of use to other failures and to the report. */
static bool is_settled(const struct inquiry *inquiry, const struct worth_space *space, size_t wheel)
{
    return bb_evidence_find(inquiry, bb_reach_plain(wheel, BB_FROM_WHEEL)) ||
           split_bits(inquiry, space, wheel, wheel) < 0.1;
}

static void consider_exact(const struct inquiry *inquiry, struct worth_space *space,
                           bool wheels_only, struct choice *best)
{
    const struct lineage *lineage = &inquiry->lineage;
    span_groups(inquiry, space);
    for (size_t place = 0; place < lineage->order_len; place++) {
        size_t at = lineage->order[place];
        size_t wheel = inquiry->binaries[lineage->binary[at]].published;
        if (inquiry->search->commits[at].published)
            consider_commit(inquiry, space, at, at, best);
        else if (wheel != BB_NO_COMMIT && !wheels_only && is_settled(inquiry, space, wheel))
            consider_commit(inquiry, space, at, wheel, best);
        if (!wheels_only)
            consider_commit(inquiry, space, at, BB_NO_COMMIT, best);
    }
    for (size_t i = 0; i < lineage->count; i++)
        consider_build(inquiry, space, &space->groups[i], best);
}

/* The chance that another mixed overlay answers, going by those so far. */
static double hint_hope(const struct inquiry *inquiry)
{
    double answered = 0;
    double lost = 0;
    for (size_t i = 0; i < inquiry->candidates.len; i++) {
        const struct candidate *candidate = inquiry->candidates.items[i];
        if (candidate->mixed && (candidate->present || candidate->absent))
            answered += !candidate->stale;
        else if (candidate->mixed && candidate->unknown)
            lost++;
    }
    if (answered + lost >= MAX_HINTS || lost >= 4 + answered)
        return 0;
    return (answered + 1) / (answered + lost + 1.25);
}

/* The whole candidate that is nearest to the change on one side of it. */
static const struct candidate *nearest_base(const struct inquiry *inquiry, bool newer)
{
    const size_t *rank = inquiry->lineage.rank;
    const struct candidate *best = NULL;
    for (size_t i = 0; i < inquiry->candidates.len; i++) {
        const struct candidate *at = inquiry->candidates.items[i];
        bool fits = newer != inquiry->search->find_fix ? at->present > 0 : bb_evidence_passes(at);
        if (!fits || at->stale || at->probe.from == BB_FROM_OVERLAY ||
            !bb_lineage_on_branch(&inquiry->lineage, at->probe.commit))
            continue;
        if (!best || (rank[at->probe.commit] < rank[best->probe.commit]) == newer)
            best = at;
    }
    return best;
}

static void consider_hints(const struct inquiry *inquiry, const struct worth_space *space,
                           const struct candidate *base, double hope, struct choice *best)
{
    const struct lineage *lineage = &inquiry->lineage;
    double beneath = 0;
    double noise = 0;
    for (size_t i = 0; i < inquiry->causes.len; i++) {
        const struct cause *cause = &inquiry->causes.items[i];
        if (!in_part(space, i))
            continue;
        noise += (cause->weight[VIEW_STEERED] - cause->hinted) / space->mass;
        if (cause->kind != CAUSE_SCRIPTS && bb_belief_live(inquiry, cause, base))
            beneath += cause->hinted / space->mass;
    }
    double shows = bb_belief_shows(inquiry, 0, space->runs);
    size_t from = base->probe.commit;
    for (size_t place = 0; place < lineage->order_len; place++) {
        size_t at = lineage->order[place];
        struct bb_probe probe = {at, BB_FROM_OVERLAY, from, base->probe.from};
        double live = beneath + space->scripts[lineage->code[at]];
        double agreed = space->live[lineage->code[at]] - space->live[lineage->code[from]];
        if (lineage->binary[at] == lineage->binary[from] || fabs(agreed) < 0.02 ||
            fmin(live, 1 - noise - live) < 0.01 || inquiry->search->commits[at].skipped ||
            !is_new(inquiry, probe))
            continue;
        double bits = entropy(live * shows + noise / 2) - live * entropy(shows) - noise;
        /* The further apart the two halves are, the less likely they are to work together. */
        double distance = fabs((double)place - (double)lineage->rank[from]);
        consider(best, probe, space->mass * bits * hope / (1 + distance / 500),
                 seconds_for(inquiry, space, probe));
    }
}

/* Sorts the causes into parts by what they predict for the new candidates under way. */
static double *partition(const struct inquiry *inquiry, struct worth_space *space, size_t *count)
{
    struct bb_arena *arena = inquiry->arena;
    size_t causes = inquiry->causes.len;
    memset(space->parts, 0, causes * sizeof(*space->parts));
    *count = 1;
    for (size_t c = 0; c < inquiry->candidates.len; c++) {
        const struct candidate *candidate = inquiry->candidates.items[c];
        if (!candidate->pending || candidate->present || candidate->absent)
            continue;
        size_t *renamed = bb_arena_alloc(arena, 2 * *count, sizeof(*renamed));
        *count = 0;
        for (size_t i = 0; i < causes; i++) {
            bool live = bb_belief_live(inquiry, &inquiry->causes.items[i], candidate);
            size_t *name = &renamed[2 * space->parts[i] + live];
            if (!*name)
                *name = ++*count;
            space->parts[i] = *name - 1;
        }
    }
    double *masses = bb_arena_alloc(arena, *count, sizeof(*masses));
    for (size_t i = 0; i < causes; i++)
        masses[space->parts[i]] += inquiry->causes.items[i].weight[space->view];
    return masses;
}

struct choice bb_worth_explore(struct inquiry *inquiry, enum view view, bool wheels_only)
{
    struct worth_space *space = space_for(inquiry, view);
    size_t count = 0;
    double *masses = partition(inquiry, space, &count);
    double hope = takes_hints(inquiry, view) && !wheels_only ? hint_hope(inquiry) : 0;
    struct choice best = {0};
    for (size_t round = 0; round < BB_MIN(count, MAX_PARTS); round++) {
        size_t part = 0;
        for (size_t i = 1; i < count; i++)
            part = masses[i] > masses[part] ? i : part;
        if (masses[part] < fmax(best.bits, inquiry->doubt / 4))
            break;
        project(inquiry, space, part, masses[part]);
        masses[part] = 0;
        consider_exact(inquiry, space, wheels_only, &best);
        /* Hints are no evidence, so they stand in for builds only. */
        bool hints =
            hope > 0 && best.rate > 0 &&
            (bb_reach_builds(inquiry, best.probe) || bb_evidence_mixed(inquiry, best.probe));
        for (int newer = 0; hints && newer < 2; newer++) {
            const struct candidate *base = nearest_base(inquiry, newer);
            if (base)
                consider_hints(inquiry, space, base, hope, &best);
        }
    }
    return best;
}

/* A trial that the leader's proof lacks is worth the chance that it would have to be run anyway. */
struct choice bb_worth_prove(struct inquiry *inquiry, enum view view)
{
    struct choice best = {0};
    struct cause leader = bb_belief_leader(inquiry, view);
    if (leader.weight[view] < 0.5)
        return best;
    struct proof proof = bb_proof_plan(inquiry, &leader);
    if (!proof.possible)
        return best;
    struct worth_space *space = space_for(inquiry, view);
    project(inquiry, space, SIZE_MAX, 1);
    BB_EACH (const struct bb_probe, probe, &proof.missing) {
        double bits = leader.weight[view] + split_bits(inquiry, space, probe->commit, BB_NO_COMMIT);
        if (bb_reach_ready(inquiry, *probe))
            consider(&best, *probe, bits * bb_reach_hope(inquiry, *probe),
                     seconds_for(inquiry, space, *probe));
    }
    return best;
}

/* Whether a proof of the cause, or the check of its revert, could use a build in this group. */
static bool could_use(const struct inquiry *inquiry, const struct cause *cause, size_t group)
{
    const struct bb_search_commit *commit = &inquiry->search->commits[cause->commit];
    bool uses =
        group_of(inquiry, cause->commit) == group ||
        (commit->undone_by != BB_NO_COMMIT && group_of(inquiry, commit->undone_by) == group);
    for (size_t p = 0; p < commit->parent_count; p++)
        uses |= group_of(inquiry, commit->parents[p]) == group;
    return uses;
}

bool bb_worth_building(struct inquiry *inquiry, size_t commit)
{
    size_t group = group_of(inquiry, commit);
    for (int view = 0; view < VIEW_COUNT; view++) {
        struct worth_space *space = space_for(inquiry, (enum view)view);
        project(inquiry, space, SIZE_MAX, 1);
        span_groups(inquiry, space);
        double doubt = group_doubt(&space->groups[group]);
        BB_EACH (const struct cause, cause, &inquiry->causes)
            doubt += could_use(inquiry, cause, group) ? cause->weight[view] : 0;
        if (doubt >= BUILD_DOUBT)
            return true;
    }
    return false;
}
