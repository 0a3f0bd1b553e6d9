/* Seeded rolls through the real search, beside plain bisection. Exits 1 if a row misses its limit.
 * An argument sets the rounds in each row of the first table. */
#include "../unit/scenarios.h"

#include <stdio.h>
#include <stdlib.h>

static const struct bb_search_costs REAL_COSTS = {5400, 60, 120, 600};

static double mean(size_t sum, size_t count)
{
    return (double)sum / (double)BB_MAX(count, 1);
}

static void add_calibration(struct scenario_tally *sum, const struct scenario_tally *tally)
{
    sum->sure += tally->sure;
    sum->sure_and_right += tally->sure_and_right;
    sum->confidence += tally->confidence;
}

static bool print_calibration(const char *name, const struct scenario_tally *sum)
{
    double right = mean(sum->sure_and_right, sum->sure);
    printf("%s: %zu verdicts at 0.99 or more, stated %.4f on average, %.4f right%s\n", name,
           sum->sure, sum->confidence / (double)BB_MAX(sum->sure, 1), right,
           right < 0.99 ? "  MISSED" : "");
    return right >= 0.99;
}

static bool print_table(const char *title, enum scenario_family family,
                        const struct bb_search_costs *costs, size_t rounds)
{
    printf("\n%s, %zu rounds a row\n%-31s %6s %6s %6s %4s %6s %7s | plain: %5s %6s %6s\n", title,
           rounds, "", "right", "wrong", "builds", "most", "runs", "hours", "right", "wrong",
           "builds");
    struct scenario_tally sum = {0};
    bool met = true;
    for (const struct scenario *row = SCENARIOS; row < SCENARIOS + SCENARIO_COUNT; row++) {
        if (row->family != family)
            continue;
        struct scenario_tally tally =
            scenario_play(row, (struct scenario_setting){costs, 0}, rounds);
        bool fits = costs || scenario_meets_limits(row, &tally);
        printf("%-31s %5.1f%% %5.1f%% %6.2f %4zu %6.1f %7.2f | %11.1f%% %5.1f%% %6.2f%s\n",
               row->name, 100 * mean(tally.right, rounds), 100 * mean(tally.wrong_name, rounds),
               mean(tally.builds, rounds), tally.most_builds, mean(tally.runs, rounds),
               tally.seconds / 3600 / (double)rounds, 100 * mean(tally.plain_right, rounds),
               100 * mean(tally.plain_wrong_name, rounds), mean(tally.plain_builds, rounds),
               fits ? "" : "  MISSED");
        met &= fits;
        add_calibration(&sum, &tally);
        if (tally.plain_right == rounds) {
            sum.builds += tally.builds;
            sum.plain_builds += tally.plain_builds;
        }
    }
    printf("Where plain bisection is always right: %.2f of its builds\n",
           mean(sum.builds, sum.plain_builds));
    return print_calibration("All rows", &sum) && met;
}

/* Only where luck can mislead, and with the least confidence that anyone should ask for. */
static bool print_hard_calibration(size_t rounds)
{
    struct scenario_tally sum = {0};
    for (const struct scenario *row = SCENARIOS; row < SCENARIOS + SCENARIO_COUNT; row++) {
        if (row->family != SCENARIO_LINE || !(row->wrong_share > 0))
            continue;
        struct scenario_tally tally =
            scenario_play(row, (struct scenario_setting){NULL, 0.99}, rounds);
        add_calibration(&sum, &tally);
    }
    return print_calibration("Flaky rows, asking for 0.99", &sum);
}

static void print_background(size_t rounds)
{
    static const double RATES[] = {0.02, 0.1, 0.3};
    printf("\nA week with a steady break, and a flake that looks the same, %zu rounds a row\n"
           "flake  right  range  no commit  wrong\n",
           rounds);
    for (size_t row = 0; row < BB_COUNT(RATES); row++) {
        size_t right = 0, range = 0, wrong = 0;
        for (size_t round = 1; round <= rounds; round++) {
            struct bb_arena arena = {0};
            struct sim_world world = sim_week(&arena, round);
            size_t culprit = 1 + sim_below(&world, world.count - 1);
            world.background = RATES[row];
            sim_break(&world, culprit, SIM_NATIVE);
            struct bb_decision decision = sim_run(&world).decision;
            right += decision.verdict == BB_VERDICT_CULPRIT && decision.commit == culprit;
            wrong += decision.verdict == BB_VERDICT_CULPRIT && decision.commit != culprit;
            range += decision.verdict == BB_VERDICT_RANGE;
            bb_arena_release(&arena);
        }
        printf("%4.0f%% %5.1f%% %5.1f%% %9.1f%% %5.1f%%\n", 100 * RATES[row],
               100 * mean(right, rounds), 100 * mean(range, rounds),
               100 * mean(rounds - right - range - wrong, rounds), 100 * mean(wrong, rounds));
    }
}

static void print_slots(void)
{
    printf("\n64 commits, each in turn the culprit; a build takes 1 h and a run 5 s\n"
           "slots  hours  of one slot  builds\n");
    double alone = 0;
    for (size_t slots = 1; slots <= 16; slots *= 2) {
        double hours = 0;
        size_t builds = 0;
        for (size_t culprit = 1; culprit <= 64; culprit++) {
            struct bb_arena arena = {0};
            struct sim_world world = sim_line(&arena, culprit, 64);
            world.search.slots = slots;
            world.search.costs = (struct bb_search_costs){.build = 3600, .setup = 5, .run = 5};
            sim_break(&world, culprit, SIM_NATIVE);
            struct sim_result result = sim_run(&world);
            hours += result.seconds / 3600 / 64;
            builds += result.builds;
            bb_arena_release(&arena);
        }
        alone = slots == 1 ? hours : alone;
        printf("%5zu %6.2f %12.2f %7.1f\n", slots, hours, hours / alone, mean(builds, 64));
    }
}

int main(int argc, char **argv)
{
    size_t rounds = argc > 1 ? strtoul(argv[1], NULL, 10) : 1000;
    rounds = BB_MAX(rounds, 10);
    bool met = print_table("128 commits between two wheels; a build costs 20 runs", SCENARIO_LINE,
                           NULL, rounds);
    met &= print_hard_calibration(rounds / 2);
    met &= print_table("A week of 336 commits; a build takes 60 s and a run 0.2 s", SCENARIO_WEEK,
                       NULL, rounds / 5);
    met &= print_table("The same week; a build takes 90 min and a run 10 min", SCENARIO_WEEK,
                       &REAL_COSTS, rounds / 10);
    print_background(rounds);
    print_slots();
    return !met;
}
