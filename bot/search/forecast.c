#include "inquiry.h"

#include <math.h>

#define LEVELS 64
#define CONFIRMING_RUNS 14 /* about what the checks and the confidence take */

/* Commits are kept or dropped by halvings of their weight, so that equals stay together. */
static size_t level_of(double weight, double top)
{
    return weight > 0 ? (size_t)BB_MIN(ilogb(1.5 * top / weight), LEVELS - 1) : LEVELS;
}

void bb_forecast_left(const struct inquiry *inquiry, struct bb_decision *decision)
{
    const struct bb_search *search = inquiry->search;
    const double *blame = inquiry->blame[VIEW_FLAT];
    double top = 0;
    double total = 0;
    for (size_t i = 0; i < search->commit_count; i++) {
        if (!search->commits[i].outside) {
            top = BB_MAX(top, blame[i]);
            total += blame[i];
        }
    }
    double levels[LEVELS + 1] = {0};
    for (size_t i = 0; i < search->commit_count; i++)
        if (!search->commits[i].outside)
            levels[level_of(blame[i], top)] += blame[i];
    size_t kept = 0;
    decision->confidence = 0;
    while (kept < LEVELS && total - decision->confidence > inquiry->doubt)
        decision->confidence += levels[kept++];
    for (size_t i = 0; i < search->commit_count; i++) {
        size_t level = level_of(blame[i], top);
        if (search->commits[i].outside || level >= kept)
            continue;
        BB_PUSH(inquiry->arena, &decision->left, i);
        decision->likely += level < 2;
    }
}

/* The builds that proving the commit would still take. */
static double builds_to_prove(const struct inquiry *inquiry, size_t at, bool *native)
{
    const struct bb_search_commit *commit = &inquiry->search->commits[at];
    const size_t *binary = inquiry->lineage.binary;
    const struct binary *own = &inquiry->binaries[binary[at]];
    double builds = own->built == BB_NO_COMMIT;
    *native = !inquiry->search->overlays;
    for (size_t p = 0; p < commit->parent_count; p++) {
        size_t other = binary[commit->parents[p]];
        if (other != binary[at] || !inquiry->search->overlays) {
            *native = true;
            builds += inquiry->binaries[other].built == BB_NO_COMMIT;
        }
    }
    return *native || own->published == BB_NO_COMMIT ? builds : 0;
}

struct outlook {
    double builds, wheels, others; /* trials of each kind */
};

/* Wheels find the stretch between two of them, hints and overlays any commit in it that needs no
 * build of its own, and builds the rest. */
static void add_stretch(const struct inquiry *inquiry, size_t from, size_t to,
                        struct outlook *outlook)
{
    const double *blame = inquiry->blame[VIEW_STEERED];
    double all = 0;
    double natives = 0;
    bool native = false;
    for (size_t place = from; place < to; place++) {
        size_t at = inquiry->lineage.order[place];
        builds_to_prove(inquiry, at, &native);
        all += blame[at];
        natives += native ? blame[at] : 0;
    }
    for (size_t place = from; place < to; place++) {
        size_t at = inquiry->lineage.order[place];
        if (blame[at] < 1e-9)
            continue;
        double builds = builds_to_prove(inquiry, at, &native);
        double steps = log2((native ? natives : all) / blame[at]);
        outlook->builds += blame[at] * (native ? fmax(builds, steps) : builds);
        outlook->others += blame[at] * (native ? inquiry->search->overlays : steps + 1);
    }
    outlook->wheels += all > 0 ? -all * log2(all) : 0;
}

void bb_forecast_cost(const struct inquiry *inquiry, struct bb_decision *decision)
{
    const struct lineage *lineage = &inquiry->lineage;
    const struct bb_search_costs *costs = &inquiry->search->costs;
    struct outlook outlook = {.builds = bb_belief_in(inquiry, VIEW_STEERED, CAUSE_WHEELS)};
    for (size_t from = 0, place = 0; place < lineage->order_len; place++) {
        if (inquiry->search->commits[lineage->order[place]].published ||
            place + 1 == lineage->order_len) {
            add_stretch(inquiry, from, place + 1, &outlook);
            from = place + 1;
        }
    }
    if (inquiry->search->unpublished == BB_FROM_WHEEL)
        outlook.builds = outlook.others = 0;
    if (!inquiry->search->observation_count)
        outlook.wheels += 2;
    double trials = outlook.builds + outlook.wheels + outlook.others;
    double runs = (trials + (inquiry->search->steady ? 0 : CONFIRMING_RUNS)) /
                  (inquiry->flaky ? decision->failure_rate : 1);
    double at_once = log2((double)BB_MAX(inquiry->search->slots, 1) + 1);
    decision->expected_builds = inquiry->search->unpublished == BB_FROM_BUILD ? outlook.builds : 0;
    decision->expected_downloads = outlook.wheels;
    decision->expected_runs = runs;
    decision->expected_seconds = (outlook.builds * costs->build + outlook.wheels * costs->download +
                                  trials * costs->setup + runs * costs->run) /
                                 at_once;
}
