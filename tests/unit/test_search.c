#include "scenarios.h"
#include "support.h"

#include <math.h>

#define SEEDS 8

static struct bb_arena *arena_of(void **state)
{
    return &((struct fixture *)*state)->arena;
}

static struct sim_result expect(struct sim_world *world, enum bb_verdict verdict, size_t commit)
{
    struct sim_result result = sim_run(world);
    assert_true(result.finished);
    assert_int_equal(result.decision.verdict, verdict);
    assert_int_equal(result.decision.commit, commit);
    return result;
}

static void expect_left(struct sim_world *world, size_t first, size_t last)
{
    struct sim_result result = expect(world, BB_VERDICT_RANGE, BB_NO_COMMIT);
    assert_int_equal(result.decision.left.len, last - first + 1);
    for (size_t i = 0; i < result.decision.left.len; i++)
        assert_int_equal(result.decision.left.items[i], first + i);
}

static struct bb_decision decide(struct sim_world *world, const struct bb_observation *seen,
                                 size_t count)
{
    sim_seal(world);
    world->search.observations = seen;
    world->search.observation_count = count;
    return bb_search_decide(world->arena, &world->search);
}

static struct bb_observation saw(size_t commit, enum bb_origin from, enum bb_outcome outcome)
{
    return (struct bb_observation){.probe = {.commit = commit, .from = from}, .outcome = outcome};
}

static void test_every_scenario_ends_right(void **state)
{
    (void)state;
    for (size_t i = 0; i < SCENARIO_COUNT; i++) {
        struct scenario_tally tally =
            scenario_play(&SCENARIOS[i], (struct scenario_setting){0}, SEEDS);
        size_t limit = SCENARIOS[i].most_builds;
        if (tally.right != SEEDS || (limit && tally.most_builds > limit))
            fail_msg("%s: %zu right, up to %zu builds", SCENARIOS[i].name, tally.right,
                     tally.most_builds);
    }
}

static void test_finds_every_commit_of_a_short_line(void **state)
{
    for (size_t length = 1; length <= 6; length++) {
        for (size_t culprit = 1; culprit <= length; culprit++) {
            struct sim_world world = sim_line(arena_of(state), culprit, length);
            sim_break(&world, culprit, SIM_NATIVE);
            struct sim_result result = expect(&world, BB_VERDICT_CULPRIT, culprit);
            assert_true(result.decision.confidence >= 0.999);
            assert_false(result.decision.flaky);
            /* Neither end's wheel can stand in for a build. */
            assert_true(world.commits[culprit].built && world.commits[culprit - 1].built);
        }
    }
}

static void test_five_turns_of_a_proof_suffice_unless_the_failure_is_flaky(void **state)
{
    enum {
        TURNS = 5,
        OF_THE_SEARCH = 3,
        COUNT = OF_THE_SEARCH + 2 * TURNS
    };
    struct sim_world world = sim_line(arena_of(state), 1, 2000);
    struct bb_observation seen[COUNT + 1];
    for (size_t i = 1; i < COUNT; i++) {
        seen[i] = saw(1500 + i % 2, BB_FROM_BUILD, i % 2 ? BB_OUTCOME_PRESENT : BB_OUTCOME_ABSENT);
        seen[i].in_proof = i >= OF_THE_SEARCH;
    }
    seen[0] = saw(2000, BB_FROM_WHEEL, BB_OUTCOME_PRESENT);
    struct bb_decision decision = decide(&world, seen, COUNT);
    assert_int_equal(decision.verdict, BB_VERDICT_CULPRIT);
    assert_true(decision.confidence >= 0.999 && decision.confidence < 0.9991);
    assert_int_equal(decide(&world, seen, COUNT - 1).verdict, BB_VERDICT_GO_ON);

    seen[COUNT] = saw(2000, BB_FROM_WHEEL, BB_OUTCOME_ABSENT);
    assert_int_equal(decide(&world, seen, COUNT + 1).verdict, BB_VERDICT_GO_ON);
    seen[OF_THE_SEARCH].in_proof = false;
    assert_int_equal(decide(&world, seen, COUNT).verdict, BB_VERDICT_GO_ON);
}

static void test_overlays_on_one_wheel_are_proof(void **state)
{
    struct sim_world world = sim_week(arena_of(state), 1);
    for (size_t i = SIM_DAY + 1; i <= SIM_DAY + 6; i++)
        world.truth[i].change = SIM_SCRIPTS;
    sim_break(&world, SIM_DAY + 4, SIM_SCRIPTS);
    assert_int_equal(expect(&world, BB_VERDICT_CULPRIT, SIM_DAY + 4).builds, 0);
}

static void test_without_builds_it_ends_between_two_wheels(void **state)
{
    struct sim_world world = sim_line(arena_of(state), 1, 40);
    for (size_t i = 0; i <= 40; i += 10)
        world.commits[i].published = true;
    world.search.unpublished = BB_FROM_WHEEL;
    sim_break(&world, 24, SIM_NATIVE);
    struct sim_world cached = world;
    expect_left(&world, 21, 30);

    cached.commits[23].built = cached.commits[24].built = true;
    assert_int_equal(expect(&cached, BB_VERDICT_CULPRIT, 24).builds, 0);
}

static void test_two_wheels_are_no_proof(void **state)
{
    struct sim_world world = sim_line(arena_of(state), 1, 1);
    world.search.unpublished = BB_FROM_WHEEL;
    sim_break(&world, 1, SIM_NATIVE);
    expect_left(&world, 1, 1);
}

static void test_skipped_commits_leave_an_exact_range(void **state)
{
    struct sim_world world = sim_line(arena_of(state), 1, 100);
    for (size_t i = 30; i <= 60; i++)
        world.commits[i].skipped = true;
    sim_break(&world, 45, SIM_NATIVE);
    expect_left(&world, 30, 61);
}

static void test_a_long_broken_stretch_is_not_built_through(void **state)
{
    struct sim_world world = sim_line(arena_of(state), 1, 200);
    sim_break_build(&world, 70, 139);
    sim_break(&world, 100, SIM_NATIVE);
    expect_left(&world, 70, 140);
    assert_in_range(world.search.observation_count, 1, 90);
}

static void test_other_ways_are_tried_after_an_unknown(void **state)
{
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        struct sim_world world = sim_week(arena_of(state), seed);
        for (size_t i = 0; i < world.count; i++)
            world.truth[i].no_overlay = true;
        world.truth[2 * SIM_DAY].bad_wheel = true;
        size_t culprit = 2 * SIM_DAY + seed - 2;
        sim_break(&world, culprit, SIM_SCRIPTS);
        assert_in_range(expect(&world, BB_VERDICT_CULPRIT, culprit).builds, 2, 12);
    }
}

static void test_a_failure_at_the_good_end_is_no_commits(void **state)
{
    for (int flaky = 0; flaky < 2; flaky++) {
        struct sim_world world = sim_week(arena_of(state), 1);
        world.rate = flaky ? 0.5 : 1;
        sim_break(&world, 0, SIM_NATIVE);
        struct sim_result result = expect(&world, BB_VERDICT_BEFORE, 0);
        assert_int_equal(result.decision.flaky, flaky);
        assert_int_equal(result.builds, 0);
    }
}

static void test_a_rare_flake_beside_a_steady_break_blames_no_other(void **state)
{
    size_t named = 0;
    for (uint64_t seed = 1; seed <= 60; seed++) {
        struct sim_world world = sim_line(arena_of(state), seed, 64);
        world.background = 0.02;
        sim_break(&world, seed, SIM_NATIVE);
        struct bb_decision decision = sim_run(&world).decision;
        if (decision.verdict == BB_VERDICT_CULPRIT)
            assert_int_equal(decision.commit, seed);
        named += decision.verdict == BB_VERDICT_CULPRIT;
    }
    assert_in_range(named, 48, 60);
}

static void test_a_common_flake_beside_a_steady_break_blames_no_commit_or_wheel(void **state)
{
    for (uint64_t seed = 1; seed <= 100; seed++) {
        struct sim_world world = sim_week(arena_of(state), seed);
        size_t culprit = 1 + sim_below(&world, world.count - 1);
        world.background = 0.2;
        sim_break(&world, culprit, SIM_NATIVE);
        struct bb_decision decision = sim_run(&world).decision;
        assert_int_not_equal(decision.verdict, BB_VERDICT_WHEEL_FAULT);
        if (decision.verdict == BB_VERDICT_CULPRIT)
            assert_int_equal(decision.commit, culprit);
    }
}

static void test_the_good_end_is_built_only_when_it_matters(void **state)
{
    struct sim_world world = sim_line(arena_of(state), 1, 64);
    world.commits[0].published = false;
    sim_break(&world, 40, SIM_NATIVE);
    expect(&world, BB_VERDICT_CULPRIT, 40);
    assert_false(world.commits[0].built);

    world = sim_line(arena_of(state), 1, 64);
    world.commits[0].published = false;
    sim_break(&world, 0, SIM_NATIVE);
    assert_in_range(expect(&world, BB_VERDICT_BEFORE, 0).builds, 1, 5);
}

static void test_builds_that_all_fail_blame_no_commit(void **state)
{
    struct sim_world world = sim_week(arena_of(state), 1);
    world.builds_fail = true;
    sim_break(&world, 100, SIM_NATIVE);
    expect(&world, BB_VERDICT_BUILD_FAULT, 2 * SIM_DAY);
}

static void test_a_reland_on_the_day_of_the_revert(void **state)
{
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        struct sim_world world = sim_week(arena_of(state), seed);
        sim_break(&world, 60, SIM_NATIVE);
        sim_mend(&world, 200, SIM_NATIVE);
        sim_break(&world, 210, SIM_NATIVE);
        world.commits[60].undone_by = 200;
        world.commits[60].score = world.commits[210].score = 0.4;
        expect(&world, BB_VERDICT_CULPRIT, 210);
    }
}

static void test_a_revert_that_mends_nothing(void **state)
{
    struct sim_world world = sim_week(arena_of(state), 1);
    sim_break(&world, 60, SIM_NATIVE);
    world.commits[60].undone_by = 200;
    expect(&world, BB_VERDICT_CULPRIT, 60);
}

static void test_finds_a_fix(void **state)
{
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        struct sim_world world = sim_week(arena_of(state), seed);
        enum sim_change change = seed % 2 ? SIM_NATIVE : SIM_SCRIPTS;
        size_t fix = 1 + sim_below(&world, world.count - 1);
        world.search.find_fix = true;
        world.rate = seed % 3 ? 1 : 0.5;
        sim_break(&world, 0, change);
        sim_mend(&world, fix, change);
        assert_in_range(expect(&world, BB_VERDICT_CULPRIT, fix).builds, 0, 7);
    }
}

static void test_finds_commits_on_branches_and_merges(void **state)
{
    size_t tried = 0;
    for (uint64_t seed = 1; seed <= 40; seed++) {
        struct sim_world world = sim_merges(arena_of(state), seed, 256);
        size_t culprit = 1 + sim_below(&world, 256);
        sim_break(&world, culprit, SIM_NATIVE);
        tried += expect(&world, BB_VERDICT_CULPRIT, culprit).commits_tried;
    }
    assert_in_range(tried, 0, 40 * 10);
}

static void test_a_right_clue_takes_three_checkouts(void **state)
{
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        struct sim_world world = sim_merges(arena_of(state), seed, 256);
        size_t culprit = 1 + sim_below(&world, 255);
        world.commits[culprit].score = 0.75;
        sim_break(&world, culprit, SIM_NATIVE);
        assert_int_equal(expect(&world, BB_VERDICT_CULPRIT, culprit).commits_tried,
                         2 + world.commits[culprit].parent_count);
    }
}

/* 0 - 1 - 2 ------- 6 - 7, and 3 - 4 - 5 from `fork` into 6. */
static struct sim_world one_branch(struct bb_arena *arena, size_t fork)
{
    struct sim_world world = sim_line(arena, 1, 7);
    world.truth[3].parents[0] = fork;
    world.truth[6].parents[0] = 2;
    world.truth[6].parents[1] = 5;
    world.commits[6].parent_count = 2;
    return world;
}

static void test_an_untestable_branch_leaves_it_and_its_merge(void **state)
{
    struct sim_world world = one_branch(arena_of(state), 1);
    world.truth[3].masked = world.truth[4].masked = world.truth[5].masked = true;
    sim_break(&world, 4, SIM_NATIVE);
    expect_left(&world, 3, 6);
}

static void test_an_old_break_on_a_branch_is_passed_over(void **state)
{
    struct sim_world world = one_branch(arena_of(state), 0);
    world.commits[3].outside = true;
    world.commits[3].parent_count = 0;
    world.commits[4].score = 0.8;
    sim_break(&world, 3, SIM_NATIVE);
    sim_mend(&world, 6, SIM_NATIVE);
    sim_break(&world, 7, SIM_NATIVE);
    expect(&world, BB_VERDICT_CULPRIT, 7);
}

static void test_a_good_end_off_the_branch(void **state)
{
    for (size_t culprit = 1; culprit <= 9; culprit += 4) {
        struct sim_world world = sim_line(arena_of(state), 1, 16);
        world.commits[1].outside = true;
        world.commits[1].parent_count = 0;
        sim_break(&world, culprit, SIM_NATIVE);
        expect(&world, culprit == 1 ? BB_VERDICT_BEFORE : BB_VERDICT_CULPRIT, culprit);
    }
}

static double rounds_with(struct bb_arena *arena, size_t slots)
{
    double rounds = 0;
    for (size_t culprit = 1; culprit <= 64; culprit += 3) {
        struct sim_world world = sim_line(arena, culprit, 64);
        world.search.slots = slots;
        world.search.costs = (struct bb_search_costs){.build = 3600, .setup = 5, .run = 5};
        sim_break(&world, culprit, SIM_NATIVE);
        rounds += expect(&world, BB_VERDICT_CULPRIT, culprit).seconds / 3600;
    }
    return rounds;
}

static void test_more_slots_take_fewer_rounds(void **state)
{
    double alone = rounds_with(arena_of(state), 1);
    assert_true(rounds_with(arena_of(state), 4) <= 0.6 * alone);
    assert_true(rounds_with(arena_of(state), 8) <= 0.45 * alone);
}

static void test_a_build_that_was_overtaken_is_pointless(void **state)
{
    struct sim_world world = sim_line(arena_of(state), 1, 64);
    world.search.slots = 3;
    world.search.steady = true;
    struct bb_observation seen[] = {
        saw(64, BB_FROM_WHEEL, BB_OUTCOME_PRESENT), saw(0, BB_FROM_WHEEL, BB_OUTCOME_ABSENT),
        saw(32, BB_FROM_BUILD, BB_OUTCOME_PRESENT), saw(16, BB_FROM_BUILD, BB_OUTCOME_UNKNOWN),
        saw(48, BB_FROM_BUILD, BB_OUTCOME_UNKNOWN)};
    seen[3].pending = seen[4].pending = true;
    struct bb_decision decision = decide(&world, seen, BB_COUNT(seen));
    assert_int_equal(decision.pointless.len, 1);
    assert_int_equal(decision.pointless.items[0], 4);
    assert_int_equal(decision.next.len, 1);
    assert_in_range(decision.next.items[0].commit, 1, 31);
    assert_int_equal(decision.left.len, 32);
}

static void test_the_wheels_on_either_side_are_prefetched(void **state)
{
    struct sim_world world = sim_week(arena_of(state), 1);
    world.search.steady = true;
    struct bb_observation seen[] = {saw(world.count - 1, BB_FROM_WHEEL, BB_OUTCOME_PRESENT),
                                    saw(0, BB_FROM_WHEEL, BB_OUTCOME_ABSENT)};
    struct bb_decision decision = decide(&world, seen, BB_COUNT(seen));
    assert_int_equal(decision.next.len, 1);
    assert_int_equal(decision.next.items[0].from, BB_FROM_WHEEL);
    assert_int_equal(decision.prefetch.len, 2);
    size_t *wheels = decision.prefetch.items;
    assert_true(world.commits[wheels[0]].published && world.commits[wheels[1]].published);
    assert_in_range(decision.next.items[0].commit, BB_MIN(wheels[0], wheels[1]) + 1,
                    BB_MAX(wheels[0], wheels[1]) - 1);
}

static void test_the_forecast_needs_no_trials(void **state)
{
    double builds = 0;
    double seconds = 0;
    double expected_builds = 0;
    double expected_seconds = 0;
    for (uint64_t seed = 1; seed <= 40; seed++) {
        struct sim_world world = sim_week(arena_of(state), seed);
        world.search.costs = (struct bb_search_costs){5400, 60, 120, 600};
        size_t culprit = 0;
        while (!culprit || world.truth[culprit].change == SIM_IGNORED)
            culprit = sim_below(&world, world.count);
        struct bb_decision decision = decide(&world, NULL, 0);
        assert_int_equal(decision.verdict, BB_VERDICT_GO_ON);
        expected_builds += decision.expected_builds;
        expected_seconds += decision.expected_seconds;
        sim_break(&world, culprit, world.truth[culprit].change);
        struct sim_result result = expect(&world, BB_VERDICT_CULPRIT, culprit);
        builds += (double)result.builds;
        seconds += result.seconds;
    }
    assert_true(fabs(expected_builds / builds - 1) < 0.25);
    assert_true(fabs(expected_seconds / seconds - 1) < 0.25);
}

static void test_clues_do_not_change_confidence(void **state)
{
    struct sim_world world = sim_line(arena_of(state), 1, 128);
    sim_break(&world, 50, SIM_NATIVE);
    world.commits[50].score = 0.9;
    struct sim_result result = expect(&world, BB_VERDICT_CULPRIT, 50);
    world.commits[50].score = 0;
    world.commits[20].score = 0.9;
    struct bb_decision again = decide(&world, result.observations.items, result.observations.len);
    assert_int_equal(again.commit, 50);
    assert_float_equal(again.confidence, result.decision.confidence, 1e-7);
}

static void test_a_steady_failure_is_never_repeated(void **state)
{
    struct sim_world world = sim_line(arena_of(state), 1, 128);
    world.search.steady = true;
    sim_break(&world, 50, SIM_NATIVE);
    struct sim_result result = expect(&world, BB_VERDICT_CULPRIT, 50);
    assert_int_equal(result.observations.len, result.builds + 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        fixture_test(test_every_scenario_ends_right),
        fixture_test(test_finds_every_commit_of_a_short_line),
        fixture_test(test_five_turns_of_a_proof_suffice_unless_the_failure_is_flaky),
        fixture_test(test_overlays_on_one_wheel_are_proof),
        fixture_test(test_without_builds_it_ends_between_two_wheels),
        fixture_test(test_two_wheels_are_no_proof),
        fixture_test(test_skipped_commits_leave_an_exact_range),
        fixture_test(test_a_long_broken_stretch_is_not_built_through),
        fixture_test(test_other_ways_are_tried_after_an_unknown),
        fixture_test(test_a_failure_at_the_good_end_is_no_commits),
        fixture_test(test_a_rare_flake_beside_a_steady_break_blames_no_other),
        fixture_test(test_a_common_flake_beside_a_steady_break_blames_no_commit_or_wheel),
        fixture_test(test_the_good_end_is_built_only_when_it_matters),
        fixture_test(test_builds_that_all_fail_blame_no_commit),
        fixture_test(test_a_reland_on_the_day_of_the_revert),
        fixture_test(test_a_revert_that_mends_nothing),
        fixture_test(test_finds_a_fix),
        fixture_test(test_finds_commits_on_branches_and_merges),
        fixture_test(test_a_right_clue_takes_three_checkouts),
        fixture_test(test_an_untestable_branch_leaves_it_and_its_merge),
        fixture_test(test_an_old_break_on_a_branch_is_passed_over),
        fixture_test(test_a_good_end_off_the_branch),
        fixture_test(test_more_slots_take_fewer_rounds),
        fixture_test(test_a_build_that_was_overtaken_is_pointless),
        fixture_test(test_the_wheels_on_either_side_are_prefetched),
        fixture_test(test_the_forecast_needs_no_trials),
        fixture_test(test_clues_do_not_change_confidence),
        fixture_test(test_a_steady_failure_is_never_repeated),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
