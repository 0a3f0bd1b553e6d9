/* The CPU time that choosing one trial takes, beside `git rev-list --bisect` on the same graph. */
#include "../unit/simulation.h"
#include "../unit/support.h"

#include <math.h>
#include <stdio.h>
#include <sys/resource.h>

#define REPEATS 5

static double cpu_ms(int who)
{
    struct rusage usage;
    getrusage(who, &usage);
    return 1e3 * (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           1e-3 * (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec);
}

/* Commits with one shared tree, so that git has no more to read than the graph. */
static void write_repository(struct fixture *fixture, const struct sim_world *world)
{
    struct bb_buf stream = {0};
    for (size_t i = 0; i < world->count; i++) {
        bb_buf_printf(&stream,
                      "commit refs/heads/%s\nmark :%zu\n"
                      "committer Bench <bench@example.org> %zu +0000\ndata 0\n",
                      i ? "bad" : "good", i + 1, 1700000000 + i);
        for (size_t p = 0; p < world->commits[i].parent_count; p++)
            bb_buf_printf(&stream, "%s :%zu\n", p ? "merge" : "from",
                          world->commits[i].parents[p] + 1);
    }
    fixture_write(fixture, "stream", bb_buf_finish(&stream, &fixture->arena));
    fixture_shell(fixture, "rm -rf graph; git init -q --bare graph\n"
                           "git -C graph fast-import --quiet <stream\n"
                           "git -C graph commit-graph write --reachable");
}

static double time_git(struct fixture *fixture)
{
    double start = cpu_ms(RUSAGE_CHILDREN);
    fixture_shell(fixture, "exec git -C graph rev-list --bisect bad ^good");
    return cpu_ms(RUSAGE_CHILDREN) - start;
}

static double time_decision(struct bb_search search, size_t observations)
{
    search.observation_count = observations;
    double least = INFINITY;
    for (int i = 0; i < REPEATS; i++) {
        struct bb_arena arena = {0};
        double start = cpu_ms(RUSAGE_SELF);
        bb_search_decide(&arena, &search);
        bb_arena_release(&arena);
        least = fmin(least, cpu_ms(RUSAGE_SELF) - start);
    }
    return least;
}

static bool compare(struct fixture *fixture, bool merges, size_t commits)
{
    struct bb_arena arena = {0};
    struct sim_world world = (merges ? sim_merges : sim_line)(&arena, 1, commits);
    size_t culprit = commits / 3;
    sim_break(&world, culprit, SIM_NATIVE);
    struct sim_result result = sim_run(&world);
    for (size_t i = 0; i < world.count; i++)
        world.commits[i].built = false;
    double slowest = 0;
    double total = 0;
    for (size_t seen = 0; seen < result.observations.len; seen++) {
        double ms = time_decision(world.search, seen);
        slowest = fmax(slowest, ms);
        total += ms;
    }
    write_repository(fixture, &world);
    printf("%-7s %7zu %9.1f %9.1f %9.1f\n", merges ? "merges" : "line", commits,
           total / (double)result.observations.len, slowest, time_git(fixture));
    bool right = result.decision.commit == culprit;
    bb_arena_release(&arena);
    return right;
}

int main(void)
{
    void *state = NULL;
    if (fixture_setup(&state) < 0)
        return 1;
    printf("CPU milliseconds to choose a trial, over one whole search; git has a commit-graph\n"
           "graph   commits      mean   slowest       git\n");
    bool right = true;
    for (int merges = 0; merges < 2; merges++)
        for (size_t commits = 2000; commits <= 20000; commits *= 10)
            right &= compare(state, merges, commits);
    return fixture_teardown(&state) < 0 || !right;
}
