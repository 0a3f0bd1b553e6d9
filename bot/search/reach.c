#include "inquiry.h"

#include <math.h>

#define MAX_RUNS 400      /* of one candidate, whatever they show */
#define MAX_STREAK 40     /* unknown outcomes in a row on a candidate that has answered before */
#define STRETCH_COMMITS 6 /* half of all broken stretches are longer than this */
#define STRETCH_BUILDS 6  /* after so many dead ends, only a stretch's edges are looked for */
#define STRETCH_TRIALS 16 /* the same, where a trial takes no build */
#define ISLAND_COMMITS 3  /* no shorter gap in a broken stretch is worth a build */
#define FLUKE 0.03        /* the chance that an unknown outcome is a one-off, until one proves so */
#define HOPE_ANOTHER_WAY 0.3
#define HOPE_LEAST 0.005

enum mark {
    MARK_NONE,
    MARK_BLOCKED,
    MARK_WORKS
};

struct bb_probe bb_reach_plain(size_t commit, enum bb_origin from)
{
    return (struct bb_probe){.commit = commit, .from = from, .base = BB_NO_COMMIT};
}

static bool has_answered(const struct candidate *candidate)
{
    return candidate->present || candidate->absent;
}

/* A candidate that never answers is given up soon, unless others answer only now and then. */
static double hope_of_repeat(const struct inquiry *inquiry, const struct candidate *candidate)
{
    unsigned answers = candidate->present + candidate->absent + candidate->strays;
    if (candidate->build_failed || answers + candidate->unknown >= MAX_RUNS)
        return 0;
    if (answers)
        return candidate->unknown_streak < MAX_STREAK
                   ? (answers + 1.0) / (answers + candidate->unknown + 1.0)
                   : 0;
    double rate = inquiry->unknown_rate;
    if (!(rate > 0))
        rate = candidate->mixed ? 0 : FLUKE;
    double hope = candidate->unknown ? pow(rate, candidate->unknown) : 1;
    return hope > (inquiry->quick ? 1e-6 : 2e-3) && candidate->unknown < MAX_STREAK ? hope : 0;
}

static bool is_dead_end(const struct inquiry *inquiry, struct bb_probe probe)
{
    const struct candidate *known = bb_evidence_find(inquiry, probe);
    return known && !(hope_of_repeat(inquiry, known) > 0);
}

static void find_bases(struct inquiry *inquiry)
{
    const struct bb_search *search = inquiry->search;
    for (size_t i = 0; i < search->commit_count; i++)
        inquiry->binaries[i].built = inquiry->binaries[i].published = BB_NO_COMMIT;
    for (size_t i = 0; i < search->commit_count; i++) {
        struct binary *binary = &inquiry->binaries[inquiry->lineage.binary[i]];
        const struct bb_search_commit *commit = &search->commits[i];
        struct bb_probe wheel = bb_reach_plain(i, BB_FROM_WHEEL);
        if (commit->skipped)
            continue;
        if (commit->built)
            binary->built = i;
        if (commit->published && !is_dead_end(inquiry, wheel) &&
            (binary->published == BB_NO_COMMIT || bb_evidence_find(inquiry, wheel)))
            binary->published = i;
    }
    for (size_t i = 0; i < inquiry->candidates.len; i++) {
        const struct candidate *candidate = inquiry->candidates.items[i];
        size_t at = candidate->probe.commit;
        if (candidate->probe.from == BB_FROM_BUILD && !candidate->build_failed &&
            (has_answered(candidate) || candidate->unknown))
            inquiry->binaries[inquiry->lineage.binary[at]].built = at;
    }
}

static double outlasts(size_t commits)
{
    return 1 / (1 + (double)commits / STRETCH_COMMITS);
}

/* That a stretch has ended within `distance`, if it is known to end within `limit`. */
static double has_ended(size_t distance, size_t limit)
{
    return (1 - outlasts(distance)) / (1 - outlasts(limit));
}

/* The hope at each place strictly between two marks. */
static void fill_gap(const struct inquiry *inquiry, const char *marks, size_t low, size_t high,
                     size_t island, double *hopes)
{
    bool from_low = marks[low] == MARK_BLOCKED;
    bool from_high = marks[high] == MARK_BLOCKED;
    bool hopeless = from_low && from_high && high - low <= island;
    for (size_t place = low + 1; place < high; place++) {
        double hope = 1;
        if (from_low && from_high)
            hope = 0.3 * has_ended(place - low, SIZE_MAX) * has_ended(high - place, SIZE_MAX);
        else if (from_low || from_high)
            hope = has_ended(from_low ? place - low : high - place, high - low);
        hopes[inquiry->lineage.order[place - 1]] = hopeless ? 0 : fmax(hope, HOPE_LEAST);
    }
}

/* `marks` and `tries` go by place in the order, counted from 1, with a mark of MARK_WORKS at either
 * end. Commits that cannot be tried come in stretches, so hope falls near a blocked one. */
static double *spread_hope(const struct inquiry *inquiry, const char *marks, const unsigned *tries,
                           unsigned patience, size_t island)
{
    const struct lineage *lineage = &inquiry->lineage;
    double *hopes = bb_arena_alloc(inquiry->arena, lineage->count, sizeof(*hopes));
    size_t previous = 0;
    size_t stretch = 0;
    unsigned tried = 0;
    for (size_t place = 1; place <= lineage->order_len + 1; place++) {
        if (marks[place] == MARK_NONE)
            continue;
        bool blocked = marks[place] == MARK_BLOCKED;
        fill_gap(inquiry, marks, previous, place, island, hopes);
        if (place <= lineage->order_len)
            hopes[lineage->order[place - 1]] = blocked ? HOPE_ANOTHER_WAY : 1;
        if (blocked && marks[previous] != MARK_BLOCKED)
            stretch = place;
        for (size_t at = stretch; !blocked && tried >= patience && at <= previous; at++)
            hopes[lineage->order[at - 1]] = 0;
        tried = blocked ? tried + tries[place] : 0;
        previous = place;
    }
    return hopes;
}

static enum mark mark_build(const struct inquiry *inquiry, size_t commit)
{
    const struct binary *binary = &inquiry->binaries[inquiry->lineage.binary[commit]];
    if (binary->failed)
        return MARK_BLOCKED;
    return binary->built != BB_NO_COMMIT ? MARK_WORKS : MARK_NONE;
}

static enum mark mark_tests(const struct inquiry *inquiry, size_t commit)
{
    enum mark mark = MARK_NONE;
    const struct candidate *known = inquiry->by_code[inquiry->lineage.code[commit]];
    for (; known; known = known->same_code) {
        if (known->mixed || known->build_failed)
            continue;
        if (has_answered(known) && !known->stale)
            return MARK_WORKS;
        if (known->stale || known->unknown)
            mark = MARK_BLOCKED;
    }
    return mark;
}

static double *survey(const struct inquiry *inquiry, bool of_builds)
{
    const struct lineage *lineage = &inquiry->lineage;
    char *marks = bb_arena_alloc(inquiry->arena, lineage->order_len + 2, 1);
    unsigned *tries = bb_arena_alloc(inquiry->arena, lineage->order_len + 2, sizeof(*tries));
    marks[0] = marks[lineage->order_len + 1] = MARK_WORKS;
    for (size_t place = 0; place < lineage->order_len; place++)
        marks[place + 1] =
            (char)(of_builds ? mark_build : mark_tests)(inquiry, lineage->order[place]);
    bool building = inquiry->search->unpublished == BB_FROM_BUILD;
    for (size_t i = 0; i < inquiry->candidates.len; i++) {
        const struct candidate *candidate = inquiry->candidates.items[i];
        size_t rank = lineage->rank[candidate->probe.commit];
        if (rank != BB_NO_COMMIT && !candidate->mixed && candidate->build_failed == of_builds &&
            (!building || candidate->probe.from == BB_FROM_BUILD))
            tries[rank + 1]++;
    }
    return spread_hope(inquiry, marks, tries, building ? STRETCH_BUILDS : STRETCH_TRIALS,
                       of_builds ? ISLAND_COMMITS : 0);
}

void bb_reach_survey(struct inquiry *inquiry)
{
    find_bases(inquiry);
    inquiry->builds_hope = survey(inquiry, true);
    inquiry->tests_hope = survey(inquiry, false);
}

bool bb_reach_builds(const struct inquiry *inquiry, struct bb_probe probe)
{
    if (probe.from != BB_FROM_BUILD || inquiry->search->commits[probe.commit].built)
        return false;
    const struct candidate *known = bb_evidence_find(inquiry, probe);
    return !known || !(has_answered(known) || known->unknown);
}

double bb_reach_cost(const struct inquiry *inquiry, struct bb_probe probe)
{
    const struct bb_search_costs *costs = &inquiry->costs;
    const struct candidate *known = bb_evidence_find(inquiry, probe);
    if (known)
        return known == inquiry->latest ? 0 : costs->setup;
    if (bb_reach_builds(inquiry, probe) || probe.from == BB_FROM_SOURCE)
        return costs->build + costs->setup;
    bool fetches = probe.from == BB_FROM_WHEEL ||
                   (probe.from == BB_FROM_OVERLAY && probe.base_from == BB_FROM_WHEEL &&
                    !bb_evidence_find(inquiry, bb_reach_plain(probe.base, BB_FROM_WHEEL)));
    return costs->setup + (fetches ? costs->download : 0);
}

static bool is_masked(const struct inquiry *inquiry, size_t commit)
{
    bool masked = false;
    const struct candidate *known = inquiry->by_code[inquiry->lineage.code[commit]];
    for (; known; known = known->same_code) {
        if (!known->mixed && has_answered(known))
            return false;
        masked |= !known->mixed && known->masked;
    }
    return masked;
}

double bb_reach_hope(const struct inquiry *inquiry, struct bb_probe probe)
{
    const struct candidate *known = bb_evidence_find(inquiry, probe);
    if (inquiry->search->commits[probe.commit].skipped)
        return 0;
    if (known)
        return hope_of_repeat(inquiry, known);
    if (is_masked(inquiry, probe.commit))
        return 0;
    double hope = inquiry->tests_hope[probe.commit];
    if (!bb_reach_builds(inquiry, probe))
        return hope;
    if (inquiry->search->unpublished != BB_FROM_BUILD ||
        inquiry->binaries[inquiry->lineage.binary[probe.commit]].failed)
        return 0;
    return hope * inquiry->builds_hope[probe.commit];
}

bool bb_reach_ready(const struct inquiry *inquiry, struct bb_probe probe)
{
    const struct candidate *known = bb_evidence_find(inquiry, probe);
    if (known && known->pending)
        return false;
    return !bb_reach_builds(inquiry, probe) ||
           !inquiry->binaries[inquiry->lineage.binary[probe.commit]].building;
}

static bool offer(const struct inquiry *inquiry, struct bb_probe way, struct bb_probe *probe)
{
    const struct candidate *known = bb_evidence_find(inquiry, way);
    *probe = known ? known->probe : way;
    return bb_reach_hope(inquiry, *probe) > 0;
}

static bool offer_on_base(const struct inquiry *inquiry, size_t commit, size_t base,
                          enum bb_origin from, struct bb_probe *probe)
{
    const struct lineage *lineage = &inquiry->lineage;
    if (base == BB_NO_COMMIT || lineage->binary[base] != lineage->binary[commit])
        return false;
    if (lineage->code[base] == lineage->code[commit])
        return offer(inquiry, bb_reach_plain(base, from), probe);
    struct bb_probe overlay = {commit, BB_FROM_OVERLAY, base, from};
    return inquiry->search->overlays && offer(inquiry, overlay, probe);
}

bool bb_reach_probe(const struct inquiry *inquiry, size_t commit, size_t wheel,
                    struct bb_probe *probe)
{
    const struct bb_search *search = inquiry->search;
    if (wheel != BB_NO_COMMIT)
        return offer_on_base(inquiry, commit, wheel, BB_FROM_WHEEL, probe);
    const struct candidate *known = inquiry->by_code[inquiry->lineage.code[commit]];
    for (; known; known = known->same_code)
        if (!known->mixed && known->wheel == BB_NO_COMMIT && offer(inquiry, known->probe, probe))
            return true;
    if (search->commits[commit].built &&
        offer(inquiry, bb_reach_plain(commit, BB_FROM_BUILD), probe))
        return true;
    size_t base = inquiry->binaries[inquiry->lineage.binary[commit]].built;
    if (offer_on_base(inquiry, commit, base, BB_FROM_BUILD, probe))
        return true;
    return search->unpublished != BB_FROM_WHEEL &&
           offer(inquiry, bb_reach_plain(commit, search->unpublished), probe);
}

bool bb_reach_any(const struct inquiry *inquiry, size_t commit, struct bb_probe *probe)
{
    size_t wheel = inquiry->binaries[inquiry->lineage.binary[commit]].published;
    if (inquiry->search->commits[commit].published)
        wheel = commit;
    return (wheel != BB_NO_COMMIT && bb_reach_probe(inquiry, commit, wheel, probe)) ||
           bb_reach_probe(inquiry, commit, BB_NO_COMMIT, probe);
}
