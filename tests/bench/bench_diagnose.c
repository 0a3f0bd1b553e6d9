/* Seeded worlds that mislead, through diagnose/ itself. Exits 1 if 0.1% of them end in a false
 * claim, or if fewer than 90% of the provable culprits are named.
 *
 *   bench_diagnose [ROUNDS [FIRST-SEED]]     one round prints its trials and its report */
#include "../unit/worlds.h"

#include <stdio.h>
#include <stdlib.h>

struct row {
    size_t rounds, false_claims, provable, named, builds, runs;
};

static void add(struct row *row, const struct world_verdict *verdict)
{
    row->rounds++;
    row->false_claims += verdict->false_claim != NULL;
    row->provable += verdict->provable;
    row->named += verdict->provable && verdict->named;
    row->builds += verdict->builds;
    row->runs += verdict->runs;
}

static void print(const char *name, const struct row *row)
{
    double rounds = (double)BB_MAX(row->rounds, 1);
    printf("%-20s %7zu %6zu %9zu %6.1f%% %7.1f %6.1f\n", name, row->rounds, row->false_claims,
           row->provable, 100 * (double)row->named / (double)BB_MAX(row->provable, 1),
           (double)row->builds / rounds, (double)row->runs / rounds);
}

int main(int argc, char **argv)
{
    uint64_t rounds = argc > 1 ? strtoull(argv[1], NULL, 10) : 10000;
    uint64_t first = argc > 2 ? strtoull(argv[2], NULL, 10) : 1;
    struct row all = {0}, calm = {0}, rows[WORLD_TROUBLES] = {0};
    for (uint64_t seed = first; seed < first + rounds; seed++) {
        struct bb_arena arena = {0};
        struct world_verdict verdict = world_play(&arena, seed, rounds == 1);
        add(&all, &verdict);
        if (!verdict.troubles)
            add(&calm, &verdict);
        for (unsigned trouble = 0; trouble < WORLD_TROUBLES; trouble++)
            if (verdict.troubles & (1U << trouble))
                add(&rows[trouble], &verdict);
        if (verdict.false_claim)
            printf("seed %llu (troubles %#x) claims falsely: %s\n", (unsigned long long)seed,
                   verdict.troubles, verdict.false_claim);
        bb_arena_release(&arena);
    }
    printf("%-20s %7s %6s %9s %7s %7s %6s\n", "worlds with", "rounds", "false", "provable", "named",
           "builds", "runs");
    print("no trouble", &calm);
    for (size_t trouble = 0; trouble < WORLD_TROUBLES; trouble++)
        print(WORLD_TROUBLE_NAMES[trouble], &rows[trouble]);
    print("all", &all);
    return all.false_claims * 1000 >= all.rounds || all.named * 10 < all.provable * 9;
}
