#include "simulation.h"

#include <assert.h>
#include <math.h>

#define MAX_TRIALS 5000

double sim_chance(struct sim_world *world)
{
    uint64_t bits = world->random += 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return ldexp((double)((bits ^ (bits >> 31)) >> 11), -53);
}

size_t sim_below(struct sim_world *world, size_t limit)
{
    return (size_t)(sim_chance(world) * (double)limit);
}

struct sim_world sim_line(struct bb_arena *arena, uint64_t seed, size_t commits)
{
    struct sim_world world = {
        .arena = arena,
        .random = seed * 0x2545f4914f6cdd1dU,
        .commits = bb_arena_alloc(arena, commits + 1, sizeof(*world.commits)),
        .truth = bb_arena_alloc(arena, commits + 1, sizeof(*world.truth)),
        .count = commits + 1,
        .rate = 1,
        .wheels_fail_from = BB_NO_COMMIT,
    };
    for (size_t i = 0; i <= commits; i++) {
        world.truth[i].parents[0] = i ? i - 1 : 0;
        world.commits[i] = (struct bb_search_commit){.parents = world.truth[i].parents,
                                                     .parent_count = i > 0,
                                                     .undone_by = BB_NO_COMMIT,
                                                     .outside = i == 0,
                                                     .published = i == 0 || i == commits};
    }
    world.search = (struct bb_search){.commits = world.commits,
                                      .commit_count = world.count,
                                      .new_end = commits,
                                      .costs = {.build = 1200, .run = 60},
                                      .unpublished = BB_FROM_BUILD,
                                      .wheel_fault = 0.01,
                                      .confidence = 0.999,
                                      .slots = 1};
    return world;
}

struct sim_world sim_week(struct bb_arena *arena, uint64_t seed)
{
    struct sim_world world = sim_line(arena, seed, SIM_DAYS * SIM_DAY);
    for (size_t i = 0; i < world.count; i++) {
        double draw = sim_chance(&world);
        if (draw >= 0.35)
            world.truth[i].change = draw < 0.8 ? SIM_SCRIPTS : SIM_IGNORED;
        world.commits[i].published = i % SIM_DAY == 0;
    }
    world.search.overlays = true;
    world.search.costs = (struct bb_search_costs){60, 0.1, 1, 0.2};
    return world;
}

struct sim_world sim_merges(struct bb_arena *arena, uint64_t seed, size_t commits)
{
    struct sim_world world = sim_line(arena, seed, commits);
    size_t *line = bb_arena_alloc(arena, world.count, sizeof(*line));
    size_t line_len = 1;
    for (size_t at = 1; at < world.count; at++) {
        size_t length = BB_MIN(1 + (commits - at), 9);
        length = sim_below(&world, length);
        size_t fork = line_len - 1 - sim_below(&world, BB_MIN(line_len, 20));
        if (length) {
            world.truth[at].parents[0] = line[fork];
            at += length;
            world.truth[at].parents[1] = at - 1;
            world.commits[at].parent_count = 2;
        }
        /* Some long branches take in the main line once more before they are merged. */
        if (length > 4 && fork + 1 < line_len && sim_chance(&world) < 0.5) {
            world.truth[at - 2].parents[1] = line[fork + 1];
            world.commits[at - 2].parent_count = 2;
        }
        world.truth[at].parents[0] = line[line_len - 1];
        line[line_len++] = at;
    }
    world.commits[0].published = world.commits[commits].published = false;
    world.search.unpublished = BB_FROM_SOURCE;
    world.search.costs = (struct bb_search_costs){.setup = 0.1, .run = 0.2};
    return world;
}

static void set_broken(struct sim_world *world, size_t commit, enum sim_change change, bool broken)
{
    bool *reached = bb_arena_alloc(world->arena, world->count, sizeof(*reached));
    reached[commit] = true;
    world->truth[commit].change = change;
    for (size_t i = commit; i < world->count; i++) {
        struct sim_commit *truth = &world->truth[i];
        for (size_t p = 0; p < world->commits[i].parent_count; p++)
            reached[i] |= reached[truth->parents[p]];
        if (reached[i])
            *(change == SIM_NATIVE ? &truth->native_broken : &truth->scripts_broken) = broken;
    }
}

void sim_break(struct sim_world *world, size_t commit, enum sim_change change)
{
    set_broken(world, commit, change, true);
}

void sim_mend(struct sim_world *world, size_t commit, enum sim_change change)
{
    set_broken(world, commit, change, false);
}

void sim_break_build(struct sim_world *world, size_t first, size_t last)
{
    world->truth[first].change = world->truth[last + 1].change = SIM_NATIVE;
    for (size_t i = first; i <= last; i++) {
        world->truth[i].unbuildable = true;
        world->commits[i].published = false;
    }
}

void sim_seal(struct sim_world *world)
{
    for (size_t i = 0; i < world->count; i++) {
        struct bb_search_commit *commit = &world->commits[i];
        const struct bb_search_commit *parent = &world->commits[world->truth[i].parents[0]];
        enum sim_change change = commit->parent_count == 1 ? world->truth[i].change : SIM_NATIVE;
        commit->code = change == SIM_IGNORED ? parent->code : i;
        commit->binary = change == SIM_NATIVE ? i : parent->binary;
    }
}

static enum bb_outcome mixed_outcome(enum sim_hints hints)
{
    if (hints == SIM_HINTS_UNKNOWN)
        return BB_OUTCOME_UNKNOWN;
    return hints == SIM_HINTS_FAIL ? BB_OUTCOME_PRESENT : BB_OUTCOME_ABSENT;
}

static struct bb_observation observe(struct sim_world *world, struct bb_probe probe)
{
    bool overlay = probe.from == BB_FROM_OVERLAY;
    size_t base = overlay ? probe.base : probe.commit;
    bool published = (overlay ? probe.base_from : probe.from) == BB_FROM_WHEEL;
    const struct sim_commit *truth = &world->truth[probe.commit];
    struct bb_observation seen = {.probe = probe};
    seen.build_failed = probe.from == BB_FROM_BUILD && truth->unbuildable;
    if (seen.build_failed || (overlay && truth->no_overlay) ||
        (published && world->truth[base].bad_wheel))
        return seen;
    if (truth->masked || sim_chance(world) < world->interference)
        return seen;
    bool live = truth->scripts_broken || world->truth[base].native_broken ||
                (published ? base >= world->wheels_fail_from : world->builds_fail);
    bool shows = sim_chance(world) < (live ? world->rate : world->background);
    seen.outcome = shows ? BB_OUTCOME_PRESENT : BB_OUTCOME_ABSENT;
    if (world->commits[base].binary != world->commits[probe.commit].binary && world->hints)
        seen.outcome = mixed_outcome(world->hints);
    return seen;
}

struct run {
    struct sim_world *world;
    struct sim_result result;
    BB_VEC(double) ends; /* beside the observations */
    bool *fetched, *tried;
    struct bb_probe latest;
};

static void check_probe(const struct run *run, struct bb_probe probe)
{
    const struct sim_world *world = run->world;
    const struct bb_search_commit *commit = &world->commits[probe.commit];
    assert(!commit->skipped);
    assert(probe.from != BB_FROM_WHEEL || commit->published);
    assert(probe.from != BB_FROM_BUILD || commit->built ||
           world->search.unpublished == BB_FROM_BUILD);
    if (probe.from == BB_FROM_OVERLAY) {
        const struct bb_search_commit *base = &world->commits[probe.base];
        assert(world->search.overlays);
        assert(probe.base_from == BB_FROM_WHEEL ? base->published : base->built);
    }
    BB_EACH (const struct bb_observation, other, &run->result.observations)
        assert(!other->pending || probe.from != BB_FROM_BUILD || commit->built ||
               other->probe.from != BB_FROM_BUILD || world->commits[other->probe.commit].built ||
               world->commits[other->probe.commit].binary != commit->binary);
}

static void start(struct run *run, struct bb_probe probe)
{
    struct sim_world *world = run->world;
    const struct bb_search_costs *costs = &world->search.costs;
    check_probe(run, probe);
    bool again = run->result.observations.len && probe.commit == run->latest.commit &&
                 probe.from == run->latest.from && probe.base == run->latest.base;
    double seconds = costs->run + (again ? 0 : costs->setup);
    if (probe.from == BB_FROM_BUILD && !world->commits[probe.commit].built) {
        seconds += costs->build;
        run->result.builds++;
    }
    if (probe.from == BB_FROM_WHEEL && !run->fetched[probe.commit]) {
        seconds += costs->download;
        run->fetched[probe.commit] = true;
    }
    run->result.commits_tried += !run->tried[probe.commit];
    run->tried[probe.commit] = true;
    run->latest = probe;
    BB_PUSH(world->arena, &run->result.observations,
            (struct bb_observation){.probe = probe, .pending = true});
    BB_PUSH(world->arena, &run->ends, run->result.seconds + seconds);
}

/* Moves the clock to the end of the next trial. Returns false if none is running. */
static bool finish_next(struct run *run)
{
    struct bb_observation *seen = run->result.observations.items;
    double next = INFINITY;
    for (size_t i = 0; i < run->ends.len; i++)
        next = seen[i].pending ? fmin(next, run->ends.items[i]) : next;
    if (isinf(next))
        return false;
    run->result.seconds = next;
    for (size_t i = 0; i < run->ends.len; i++) {
        if (!seen[i].pending || run->ends.items[i] > next)
            continue;
        seen[i] = observe(run->world, seen[i].probe);
        if (seen[i].probe.from == BB_FROM_BUILD && !seen[i].build_failed)
            run->world->commits[seen[i].probe.commit].built = true;
    }
    return true;
}

static void cancel(struct run *run, size_t index)
{
    struct bb_observation *seen = run->result.observations.items;
    assert(seen[index].pending);
    for (size_t i = index + 1; i < run->ends.len; i++) {
        seen[i - 1] = seen[i];
        run->ends.items[i - 1] = run->ends.items[i];
    }
    run->ends.len--;
    run->result.observations.len--;
    run->result.cancelled++;
}

/* As the engine does: the failing end until it fails, and the other once if that is cheap. */
static void check_ends(struct run *run)
{
    const struct sim_world *world = run->world;
    for (int other = 0; other < 2; other++) {
        size_t end = other != world->search.find_fix ? 0 : world->count - 1;
        bool published = world->commits[end].published;
        enum bb_origin from = published ? BB_FROM_WHEEL : world->search.unpublished;
        if (world->commits[end].skipped || (!published && (other || from == BB_FROM_WHEEL)))
            continue;
        for (int tries = other ? 1 : 40; tries > 0; tries--) {
            start(run, (struct bb_probe){end, from, BB_NO_COMMIT, BB_FROM_WHEEL});
            finish_next(run);
            const struct bb_observation *seen = &run->result.observations.items[run->ends.len - 1];
            if (seen->outcome == BB_OUTCOME_PRESENT || seen->build_failed)
                break;
        }
    }
}

/* Returns whether the search goes on. */
static bool advance(struct run *run)
{
    struct sim_world *world = run->world;
    struct bb_arena scratch = {0};
    world->search.observations = run->result.observations.items;
    world->search.observation_count = run->result.observations.len;
    struct bb_decision decision = bb_search_decide(&scratch, &world->search);
    run->result.finished = decision.verdict != BB_VERDICT_GO_ON;
    if (run->result.finished)
        run->result.decision = bb_search_decide(world->arena, &world->search);
    for (size_t i = decision.pointless.len; i-- > 0;)
        cancel(run, decision.pointless.items[i]);
    BB_EACH (const struct bb_probe, probe, &decision.next)
        start(run, *probe);
    bb_arena_release(&scratch);
    return !run->result.finished && (decision.pointless.len || finish_next(run));
}

struct sim_result sim_run(struct sim_world *world)
{
    struct run run = {
        .world = world,
        .fetched = bb_arena_alloc(world->arena, world->count, sizeof(bool)),
        .tried = bb_arena_alloc(world->arena, world->count, sizeof(bool)),
    };
    sim_seal(world);
    check_ends(&run);
    while (run.ends.len + run.result.cancelled < MAX_TRIALS && advance(&run))
        continue;
    return run.result;
}

size_t sim_bisect(struct sim_world *world, size_t *builds)
{
    bool *skipped = bb_arena_alloc(world->arena, world->count, sizeof(*skipped));
    size_t good = 0;
    size_t bad = world->count - 1;
    for (*builds = 0; bad - good > 1; ++*builds) {
        size_t open = 0;
        for (size_t i = good + 1; i < bad; i++)
            open += !skipped[i];
        if (!open)
            return BB_NO_COMMIT;
        size_t at = (good + bad) / 2;
        while (skipped[at])
            at = good + 1 + sim_below(world, bad - good - 1);
        enum bb_outcome outcome =
            observe(world, (struct bb_probe){.commit = at, .from = BB_FROM_BUILD}).outcome;
        if (outcome == BB_OUTCOME_UNKNOWN)
            skipped[at] = true;
        else
            *(outcome == BB_OUTCOME_PRESENT ? &bad : &good) = at;
    }
    return bad;
}
