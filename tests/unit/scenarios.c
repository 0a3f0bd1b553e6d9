#include "scenarios.h"

#define LINE_COMMITS 128

static struct scenario_truth culprit_at(struct sim_world *world, size_t at, enum sim_change change)
{
    sim_break(world, at, change);
    return (struct scenario_truth){.verdict = BB_VERDICT_CULPRIT, .commit = at};
}

static struct scenario_truth always(struct sim_world *world)
{
    return culprit_at(world, 1 + sim_below(world, world->count - 1), SIM_NATIVE);
}

static struct scenario_truth often(struct sim_world *world)
{
    world->rate = 0.7;
    return always(world);
}

static struct scenario_truth seldom(struct sim_world *world)
{
    world->rate = 0.3;
    return always(world);
}

static struct scenario_truth flake_at(struct sim_world *world, double rate)
{
    world->rate = rate;
    sim_break(world, 0, SIM_NATIVE);
    return (struct scenario_truth){.verdict = BB_VERDICT_BEFORE};
}

static struct scenario_truth flake(struct sim_world *world)
{
    return flake_at(world, 0.2);
}

/* Gives each score to a commit that is innocent and has none yet. */
static void suspect_others(struct sim_world *world, size_t culprit, const double *scores,
                           size_t count)
{
    for (size_t given = 0; given < count;) {
        size_t at = 1 + sim_below(world, world->count - 1);
        if (at != culprit && !(world->commits[at].score > 0))
            world->commits[at].score = scores[given++];
    }
}

static const double SUSPECTS[] = {0.75, 0.08, 0.04};

static struct scenario_truth right_clue(struct sim_world *world)
{
    struct scenario_truth truth = always(world);
    world->commits[truth.commit].score = SUSPECTS[0];
    suspect_others(world, truth.commit, SUSPECTS + 1, 2);
    return truth;
}

static struct scenario_truth wrong_clues(struct sim_world *world)
{
    struct scenario_truth truth = always(world);
    suspect_others(world, truth.commit, SUSPECTS, 3);
    return truth;
}

static struct scenario_truth wrong_and_flaky(struct sim_world *world)
{
    struct scenario_truth truth = sim_chance(world) < 0.5 ? seldom(world) : flake_at(world, 0.3);
    suspect_others(world, truth.commit, SUSPECTS, 3);
    return truth;
}

/* A commit well inside the day, which counts from 0. */
static size_t in_day(struct sim_world *world, size_t day)
{
    return day * SIM_DAY + 11 + sim_below(world, SIM_DAY - 20);
}

static size_t in_week(struct sim_world *world)
{
    return in_day(world, sim_below(world, SIM_DAYS));
}

static struct scenario_truth native(struct sim_world *world)
{
    return culprit_at(world, in_week(world), SIM_NATIVE);
}

static struct scenario_truth native_with_clue(struct sim_world *world)
{
    struct scenario_truth truth = native(world);
    world->commits[truth.commit].score = 0.7;
    return truth;
}

static struct scenario_truth native_with_decoy(struct sim_world *world)
{
    struct scenario_truth truth = native(world);
    world->truth[truth.commit + 5].change = SIM_NATIVE;
    world->commits[truth.commit + 5].score = 0.4;
    return truth;
}

static struct scenario_truth scripts(struct sim_world *world)
{
    struct scenario_truth truth = culprit_at(world, in_week(world), SIM_SCRIPTS);
    suspect_others(world, truth.commit, (const double[]){0.3, 0.1, 0.1, 0.05}, 4);
    return truth;
}

static struct scenario_truth expired(struct sim_world *world)
{
    world->commits[0].published = false;
    world->commits[3 * SIM_DAY].published = world->commits[4 * SIM_DAY].published = false;
    return culprit_at(world, in_day(world, 3), SIM_NATIVE);
}

static struct scenario_truth beside_stretch(struct sim_world *world)
{
    struct scenario_truth truth = native(world);
    sim_break_build(world, truth.commit - 9, truth.commit - 3);
    return truth;
}

static struct scenario_truth inside_stretch(struct sim_world *world)
{
    size_t at = native(world).commit;
    sim_break_build(world, at - 2, at + 1);
    return (struct scenario_truth){BB_VERDICT_RANGE, at, 5};
}

static struct scenario_truth flaky_native(struct sim_world *world)
{
    world->rate = 0.4;
    return native(world);
}

static struct scenario_truth flaky_scripts(struct sim_world *world)
{
    world->rate = 0.4;
    return scripts(world);
}

static struct scenario_truth flake_all_week(struct sim_world *world)
{
    return flake_at(world, 0.4);
}

static struct scenario_truth twice(struct sim_world *world, bool reverted)
{
    size_t first = in_day(world, 2);
    size_t mend = in_day(world, 4);
    sim_break(world, first, SIM_SCRIPTS);
    sim_mend(world, mend, SIM_SCRIPTS);
    if (reverted)
        world->commits[first].undone_by = mend;
    return culprit_at(world, in_day(world, 6), SIM_SCRIPTS);
}

static struct scenario_truth relanded(struct sim_world *world)
{
    return twice(world, true);
}

static struct scenario_truth broken_again(struct sim_world *world)
{
    return twice(world, false);
}

static struct scenario_truth masked_later(struct sim_world *world)
{
    size_t mask = in_day(world, 5);
    world->truth[mask].change = SIM_NATIVE;
    for (size_t i = mask; i < world->count; i++)
        world->truth[i].masked = true;

    return culprit_at(world, in_day(world, 1), SIM_SCRIPTS);
}

static struct scenario_truth interfered(struct sim_world *world)
{
    world->interference = 0.4;
    return native(world);
}

static struct scenario_truth misled(struct sim_world *world)
{
    world->hints = (enum sim_hints)(1 + sim_below(world, 3));
    return culprit_at(world, in_week(world), sim_below(world, 2) ? SIM_NATIVE : SIM_SCRIPTS);
}

static struct scenario_truth wheels_unsuspected(struct sim_world *world)
{
    world->wheels_fail_from = (2 + sim_below(world, SIM_DAYS - 1)) * SIM_DAY;
    return (struct scenario_truth){.verdict = BB_VERDICT_WHEEL_FAULT,
                                   .commit = world->wheels_fail_from};
}

static struct scenario_truth wheels_suspected(struct sim_world *world)
{
    world->search.wheel_fault = 0.5;
    return wheels_unsuspected(world);
}

const struct scenario SCENARIOS[] = {
    {"always fails after the culprit", SCENARIO_LINE, always, 0, 7.5, 0},
    {"fails 70% of runs", SCENARIO_LINE, often, 0.01, 8, 0},
    {"fails 30% of runs", SCENARIO_LINE, seldom, 0.01, 8, 0},
    {"no culprit, a 20% flake", SCENARIO_LINE, flake, 0.01, 1, 0},
    {"top suspect is right", SCENARIO_LINE, right_clue, 0, 2.1, 0},
    {"top three are wrong", SCENARIO_LINE, wrong_clues, 0, 9, 0},
    {"three wrong; 30% or a flake", SCENARIO_LINE, wrong_and_flaky, 0.015, 0, 0},
    {"native, with a clue", SCENARIO_WEEK, native_with_clue, 0, 0, 3},
    {"native, no clue", SCENARIO_WEEK, native, 0, 0, 7},
    {"native, a false clue", SCENARIO_WEEK, native_with_decoy, 0, 0, 8},
    {"Python, false clues", SCENARIO_WEEK, scripts, 0, 0, 2},
    {"three wheels missing", SCENARIO_WEEK, expired, 0, 0, 9},
    {"beside unbuildable commits", SCENARIO_WEEK, beside_stretch, 0, 0, 11},
    {"among unbuildable commits", SCENARIO_WEEK, inside_stretch, 0, 0, 11},
    {"native, fails 40% of runs", SCENARIO_WEEK, flaky_native, 0.005, 0, 8},
    {"Python, fails 40% of runs", SCENARIO_WEEK, flaky_scripts, 0.005, 0, 4},
    {"no culprit, a 40% flake", SCENARIO_WEEK, flake_all_week, 0.005, 0, 1},
    {"reverted and relanded", SCENARIO_WEEK, relanded, 0, 0, 3},
    {"mended and broken again", SCENARIO_WEEK, broken_again, 0, 0, 3},
    {"masked at the bad end", SCENARIO_WEEK, masked_later, 0, 0, 2},
    {"another flake strikes first", SCENARIO_WEEK, interfered, 0, 0, 8},
    {"mixed overlays mislead", SCENARIO_WEEK, misled, 0, 0, 9},
    {"wheels at fault, suspected", SCENARIO_WEEK, wheels_suspected, 0, 0, 2},
    {"wheels at fault, unsuspected", SCENARIO_WEEK, wheels_unsuspected, 0, 0, 7},
};
const size_t SCENARIO_COUNT = BB_COUNT(SCENARIOS);

static bool is_right(const struct scenario_truth *truth, const struct sim_world *world,
                     const struct bb_decision *decision)
{
    if (decision->verdict != truth->verdict)
        return false;
    if (truth->verdict != BB_VERDICT_RANGE)
        return decision->commit == truth->commit && (world->rate < 1 || !decision->flaky);
    bool among = false;
    BB_EACH (const size_t, commit, &decision->left)
        among |= *commit == truth->commit;
    return among && decision->left.len <= truth->most_left;
}

static void count_plain(struct scenario_tally *tally, const struct scenario_truth *truth,
                        struct sim_world *world)
{
    size_t builds = 0;
    size_t named = sim_bisect(world, &builds);
    bool right = truth->verdict == BB_VERDICT_CULPRIT && named == truth->commit;
    tally->plain_right += right || (truth->verdict == BB_VERDICT_RANGE && named == BB_NO_COMMIT);
    tally->plain_wrong_name += !right && named != BB_NO_COMMIT;
    tally->plain_builds += builds;
}

static void count(struct scenario_tally *tally, const struct scenario_truth *truth,
                  const struct sim_world *world, const struct sim_result *result)
{
    bool right = result->finished && is_right(truth, world, &result->decision);
    tally->rounds++;
    tally->right += right;
    tally->wrong_name += !right && result->decision.verdict == BB_VERDICT_CULPRIT;
    tally->builds += result->builds;
    tally->most_builds = BB_MAX(tally->most_builds, result->builds);
    tally->runs += result->observations.len;
    tally->seconds += result->seconds;
    if (result->decision.confidence >= 0.99) {
        tally->sure++;
        tally->sure_and_right += right;
        tally->confidence += result->decision.confidence;
    }
}

struct scenario_tally scenario_play(const struct scenario *scenario,
                                    struct scenario_setting setting, size_t rounds)
{
    struct scenario_tally tally = {0};
    for (size_t round = 1; round <= rounds; round++) {
        struct bb_arena arena = {0};
        uint64_t seed = (uint64_t)(scenario - SCENARIOS) << 32 | round;
        struct sim_world world = scenario->family == SCENARIO_LINE
                                     ? sim_line(&arena, seed, LINE_COMMITS)
                                     : sim_week(&arena, seed);
        if (setting.costs)
            world.search.costs = *setting.costs;
        if (setting.confidence > 0)
            world.search.confidence = setting.confidence;
        struct scenario_truth truth = scenario->write(&world);
        struct sim_result result = sim_run(&world);
        count(&tally, &truth, &world, &result);
        count_plain(&tally, &truth, &world);
        bb_arena_release(&arena);
    }
    return tally;
}

bool scenario_meets_limits(const struct scenario *scenario, const struct scenario_tally *tally)
{
    double rounds = (double)tally->rounds;
    return (double)tally->wrong_name <= scenario->wrong_share * rounds &&
           (double)tally->right >= 0.97 * rounds &&
           (!(scenario->mean_builds > 0) ||
            (double)tally->builds <= scenario->mean_builds * rounds) &&
           (!scenario->most_builds || tally->most_builds <= scenario->most_builds);
}
