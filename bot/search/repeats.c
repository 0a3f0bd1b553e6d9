/* The worth of running a candidate again. */
#include "worth.h"

static double live_weight(const struct inquiry *inquiry, const struct cell *cell, enum view view,
                          const struct candidate *candidate)
{
    if (!bb_belief_live(inquiry, cell->cause, candidate))
        return 0;
    return candidate->mixed ? cell->hinted : cell->weight[view];
}

/* What seeing whether the candidate fails within `runs` tells about the cell of the cause. */
static double repeat_bits(const struct inquiry *inquiry, enum view view,
                          const struct candidate *candidate, unsigned runs)
{
    double fails = 0;
    double noise = 0;
    BB_EACH (const struct cell, cell, &inquiry->cells) {
        double weight = live_weight(inquiry, cell, view, candidate);
        if (weight < 1e-12)
            continue;
        double shows = bb_belief_shows(inquiry, cell->cause->misses[view], runs);
        fails += weight * shows;
        noise += weight * entropy(shows);
    }
    return entropy(fails) - noise;
}

/* One more failure makes every cause that needs luck less likely. The expected information of a
 * single run undervalues that, as it takes a few to tell the rates apart. */
static double steadiness_bits(const struct inquiry *inquiry, enum view view)
{
    double lucky = 0;
    double lucky_and_fails = 0;
    double fails = 0;
    BB_EACH (const struct cell, cell, &inquiry->cells) {
        unsigned misses = cell->cause->misses[view];
        double shown = cell->weight[view] * bb_belief_shows(inquiry, misses, 1);
        fails += shown;
        lucky += misses ? cell->weight[view] : 0;
        lucky_and_fails += misses ? shown : 0;
    }
    return fails * (entropy(lucky) - entropy(lucky_and_fails / fails)) / 2;
}

static bool is_in_doubt(const struct inquiry *inquiry, enum view view,
                        const struct candidate *candidate, double least)
{
    if (candidate->present || candidate->stale || (candidate->mixed && view == VIEW_FLAT))
        return false;
    double live = 0;
    BB_EACH (const struct cell, cell, &inquiry->cells)
        live += live_weight(inquiry, cell, view, candidate);
    /* While it is certain to be live, passes there still teach the rate, but settle nothing. */
    return live > least && (1 - live > least || (candidate->absent && !candidate->clean &&
                                                 !candidate->mixed && !inquiry->flaky));
}

static void consider_repeat(const struct inquiry *inquiry, enum view view,
                            const struct candidate *candidate, struct choice *best)
{
    double hope = bb_reach_hope(inquiry, candidate->probe);
    double setup = bb_reach_cost(inquiry, candidate->probe);
    double run = inquiry->costs.run;
    if (candidate->pending || !(hope > 0))
        return;
    double bits = hope * repeat_bits(inquiry, view, candidate, 1);
    if (candidate->present)
        bits = fmax(bits, hope * steadiness_bits(inquiry, view));
    consider(best, candidate->probe, bits, run + setup / (candidate->present ? 2 : 1));
    for (unsigned runs = 4; !candidate->present && setup > 0 && runs <= 16; runs *= 4)
        consider(best, candidate->probe, hope * repeat_bits(inquiry, view, candidate, runs),
                 setup + runs * run);
}

struct choice bb_worth_repeat(const struct inquiry *inquiry, enum view view, double least)
{
    struct choice best = {0};
    const struct candidate *failing = NULL;
    for (size_t i = 0; i < inquiry->candidates.len; i++) {
        const struct candidate *candidate = inquiry->candidates.items[i];
        if (is_in_doubt(inquiry, view, candidate, least))
            consider_repeat(inquiry, view, candidate, &best);
        else if (candidate->present && bb_evidence_counts(candidate) && !candidate->pending &&
                 bb_reach_hope(inquiry, candidate->probe) > 0 &&
                 (!failing || failing != inquiry->latest))
            failing = candidate;
    }
    /* Learning the rate on a candidate that fails is what gives the passes their weight. */
    if (failing && best.rate > 0 && (failing->absent || failing->present < STEADY_RUNS_QUICK))
        consider_repeat(inquiry, view, failing, &best);
    return best;
}
