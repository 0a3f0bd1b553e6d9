/* Whatever the history and however the trials come out, the search ends, asks only for what can be
 * made (the simulation asserts that), and names no commit that its trials contradict.
 * BB_SEARCH_WORLDS sets how many worlds each test draws. */
#include "simulation.h"
#include "support.h"

#include <stdlib.h>

static uint64_t world_count(void)
{
    const char *text = getenv("BB_SEARCH_WORLDS");
    return text ? strtoull(text, NULL, 10) : 400;
}

static bool one_in(struct sim_world *world, size_t odds)
{
    return sim_below(world, odds) == 0;
}

static enum sim_change any_change(struct sim_world *world)
{
    return world->search.overlays && one_in(world, 2) ? SIM_SCRIPTS : SIM_NATIVE;
}

static void draw_means(struct sim_world *world)
{
    static const struct bb_search_costs COSTS[] = {
        {60, 0.1, 1, 0.2}, {5400, 60, 120, 600}, {0, 0, 0, 0}, {1, 100, 1000, 10}};
    static const enum bb_origin WAYS[] = {BB_FROM_BUILD, BB_FROM_BUILD, BB_FROM_BUILD,
                                          BB_FROM_SOURCE, BB_FROM_WHEEL};
    struct bb_search *search = &world->search;
    search->costs = COSTS[sim_below(world, BB_COUNT(COSTS))];
    search->unpublished = WAYS[sim_below(world, BB_COUNT(WAYS))];
    search->overlays = search->unpublished != BB_FROM_SOURCE && !one_in(world, 4);
    search->slots = one_in(world, 2) ? 1 : 1 + sim_below(world, 8);
    search->wheel_fault = one_in(world, 4) ? 0.6 : 0;
    search->find_fix = one_in(world, 5);
    world->hints = one_in(world, 2) ? SIM_HINTS_TRUE : (enum sim_hints)sim_below(world, 4);
}

/* A history with obstacles in it, but no failure yet. */
static struct sim_world draw_world(struct bb_arena *arena, uint64_t seed)
{
    size_t commits = 1 + (size_t)(seed * 7 % 60);
    struct sim_world world = (seed % 2 ? sim_line : sim_merges)(arena, seed, commits);
    draw_means(&world);
    size_t odds = one_in(&world, 2) ? 1000 : 12;
    for (size_t i = 0; i < world.count; i++) {
        struct bb_search_commit *commit = &world.commits[i];
        world.truth[i].change = one_in(&world, 5) ? SIM_IGNORED : any_change(&world);
        world.truth[i].no_overlay = one_in(&world, odds);
        world.truth[i].bad_wheel = one_in(&world, odds);
        commit->published = world.search.unpublished != BB_FROM_SOURCE &&
                            one_in(&world, i == 0 || i == commits ? 1 + seed % 3 / 2 : 8);
        commit->skipped = one_in(&world, odds);
        commit->score = one_in(&world, 10) ? sim_chance(&world) / 3 : 0;
        if (i && i < commits && one_in(&world, 15))
            commit->undone_by = i + 1 + sim_below(&world, commits - i);
    }
    if (commits > 8 && one_in(&world, 4)) {
        size_t first = 1 + sim_below(&world, commits - 7);
        sim_break_build(&world, first, first + sim_below(&world, 5));
    }
    return world;
}

/* How often the code showed the outcome on the published wheel, or with BB_NO_COMMIT on none. */
static size_t times_seen(const struct sim_world *world, const struct sim_result *result,
                         size_t commit, size_t wheel, enum bb_outcome outcome)
{
    size_t times = 0;
    BB_EACH (const struct bb_observation, seen, &result->observations) {
        struct bb_probe probe = seen->probe;
        bool overlay = probe.from == BB_FROM_OVERLAY;
        size_t base = overlay ? probe.base : probe.commit;
        bool published = (overlay ? probe.base_from : probe.from) == BB_FROM_WHEEL;
        times += !seen->pending && seen->outcome == outcome &&
                 (published ? base : BB_NO_COMMIT) == wheel &&
                 world->commits[probe.commit].code == world->commits[commit].code &&
                 world->commits[base].binary == world->commits[commit].binary;
    }
    return times;
}

static bool shows(const struct sim_world *world, const struct sim_result *result, size_t commit,
                  size_t wheel, bool failing)
{
    if (times_seen(world, result, commit, wheel, BB_OUTCOME_PRESENT))
        return failing;
    return !failing && times_seen(world, result, commit, wheel, BB_OUTCOME_ABSENT);
}

static bool is_proven(const struct sim_world *world, const struct sim_result *result)
{
    size_t at = result->decision.commit;
    const struct bb_search_commit *commit = &world->commits[at];
    bool find_fix = world->search.find_fix;
    for (size_t i = 0; i <= world->count; i++) {
        size_t wheel = i < world->count ? i : BB_NO_COMMIT;
        bool proven = !commit->outside && shows(world, result, at, wheel, !find_fix);
        for (size_t p = 0; p < commit->parent_count; p++)
            proven = proven && shows(world, result, commit->parents[p], wheel, find_fix);
        if (proven)
            return result->decision.confidence >= world->search.confidence;
    }
    return false;
}

static struct sim_result run_checked(struct sim_world *world, uint64_t seed)
{
    struct sim_result result = sim_run(world);
    if (!result.finished)
        fail_msg("world %zu does not end", (size_t)seed);
    if (result.decision.verdict == BB_VERDICT_CULPRIT && !is_proven(world, &result))
        fail_msg("world %zu names %zu without proof", (size_t)seed, result.decision.commit);
    return result;
}

static void test_one_steady_break_is_named_or_left(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= world_count(); seed++) {
        struct bb_arena arena = {0};
        struct sim_world world = draw_world(&arena, seed);
        size_t culprit = 1 + sim_below(&world, world.count - 1);
        enum sim_change change = any_change(&world);
        if (world.search.find_fix)
            sim_break(&world, 0, change);
        (world.search.find_fix ? sim_mend : sim_break)(&world, culprit, change);
        struct bb_decision decision = run_checked(&world, seed).decision;
        bool right = decision.verdict == BB_VERDICT_CULPRIT && decision.commit == culprit;
        BB_EACH (const size_t, left, &decision.left)
            right |= decision.verdict == BB_VERDICT_RANGE && *left == culprit;
        if (!right)
            fail_msg("world %zu loses commit %zu", (size_t)seed, culprit);
        bb_arena_release(&arena);
    }
}

static void test_any_history_ends_without_a_contradiction(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= world_count(); seed++) {
        struct bb_arena arena = {0};
        struct sim_world world = draw_world(&arena, seed);
        for (size_t turns = sim_below(&world, 7); turns > 0; turns--)
            (turns % 2 ? sim_break : sim_mend)(&world, sim_below(&world, world.count),
                                               any_change(&world));
        for (size_t i = 0; seed % 5 == 0 && i < world.count; i++) {
            world.truth[i].native_broken = one_in(&world, 2);
            world.truth[i].masked = one_in(&world, 6);
        }
        world.rate = one_in(&world, 3) ? 0.2 + 0.8 * sim_chance(&world) : 1;
        world.interference = one_in(&world, 6) ? 0.6 * sim_chance(&world) : 0;
        world.background = one_in(&world, 6) ? 0.1 * sim_chance(&world) : 0;
        world.builds_fail = one_in(&world, 12);
        world.search.steady = one_in(&world, 8);
        if (one_in(&world, 12))
            world.wheels_fail_from = sim_below(&world, world.count);
        run_checked(&world, seed);
        bb_arena_release(&arena);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_one_steady_break_is_named_or_left),
        cmocka_unit_test(test_any_history_ends_without_a_contradiction),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
