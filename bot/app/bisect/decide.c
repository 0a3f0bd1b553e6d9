/* Puts an inquiry to the search: its trials as observations, the costs, and the priors. */
#include "bisection.h"

#include "bisectbot/trial/runs.h"

#include <math.h>

static const double UNMEASURED_BUILD_S = 3600, UNMEASURED_RUN_S = 60, SHORTEST_RUN_S = 0.01;
/* Beside builds, a run that seemed free would be repeated hundreds of times for next to nothing. */
static const double SHORTEST_RUN_BESIDE_BUILDS_S = 1;
/* Priors that the published wheels, and no commit, are at fault. */
static const double WHEEL_FAULT_ABI = 0.6, WHEEL_FAULT_SYMBOL = 0.15, WHEEL_FAULT_OTHER = 0.02;

struct mean {
    double sum, count;
};

static void add(struct mean *mean, double value)
{
    mean->sum += value;
    mean->count++;
}

static double mean_or(const struct mean *mean, double otherwise)
{
    return mean->count > 0 ? mean->sum / mean->count : otherwise;
}

static double build_seconds(const struct bb_bisection *b)
{
    struct mean built = {0};
    if (!b->job.config->build.run)
        return 0;
    if (b->job.config->build.estimate_ms)
        return (double)b->job.config->build.estimate_ms / 1000;
    BB_EACH (struct bb_run *, run, &b->job.runs) {
        const struct bb_result *result = &(*run)->result;
        if ((*run)->done && result->step == BB_STEP_BUILD && result->ending == BB_ENDED_PASSED)
            add(&built, result->seconds);
        else if (result->built)
            add(&built, result->build_seconds);
    }
    return mean_or(&built,
                   b->stored_build_seconds > 0 ? b->stored_build_seconds : UNMEASURED_BUILD_S);
}

struct bb_search_costs bb_costs(const struct bb_bisection *b, const struct bb_range *range)
{
    struct mean setup = {0}, run = {0};
    BB_EACH (struct bb_trial *, trial, &b->job.trials) {
        const struct bb_result *result = &(*trial)->result;
        if ((*trial)->state != BB_TRIAL_DONE || result->step <= BB_STEP_INSTALL)
            continue;
        double seconds = result->seconds - result->build_seconds;
        /* A step that fails before the tests is done again in every repeat. */
        add(&run, result->step == BB_STEP_RUN ? result->run_seconds : seconds);
        if (!(*trial)->repeat && result->step == BB_STEP_RUN)
            add(&setup, fmax(seconds - result->run_seconds, 0));
    }
    double build = range->upstream ? 0 : build_seconds(b);
    double shortest = build > 0 ? SHORTEST_RUN_BESIDE_BUILDS_S : SHORTEST_RUN_S;
    return (struct bb_search_costs){.build = build,
                                    .download = range->download_seconds,
                                    .setup = mean_or(&setup, 0),
                                    .run = fmax(mean_or(&run, UNMEASURED_RUN_S), shortest)};
}

bool bb_budget_is_spent(const struct bb_bisection *b)
{
    int64_t limit = b->job.config->budget.builds;
    return b->job.config->build.run && limit >= 0 && b->job.builds_started >= (size_t)limit;
}

/* A trial that was done again beside another sibling gives way to that one. */
static bool is_superseded(const struct bb_bisection *b, const struct bb_trial *trial)
{
    if (trial->candidate.siblings || !bb_siblings_clash(b, trial))
        return false;
    return bb_siblings_chosen(b, &trial->candidate) != NULL;
}

static bool counts_for(const struct bb_bisection *b, const struct bb_inquiry *inquiry,
                       const struct bb_trial *trial, const char *tests)
{
    const struct bb_candidate *candidate = &trial->candidate;
    const char *runner = trial->state == BB_TRIAL_DONE ? trial->result.runner : candidate->runner;
    if (trial->state == BB_TRIAL_CANCELLED || is_superseded(b, trial) ||
        (inquiry->builds_only && (candidate->version || candidate->base)))
        return false;
    if (bb_trial_build_failed(trial) || trial->refusal)
        return true;
    /* A run of all the tests counts beside narrowed ones only where it shows the failure. */
    if (!bb_text_equal(candidate->tests, tests) &&
        bb_inquiry_outcome(b, inquiry, trial) != BB_OUTCOME_PRESENT)
        return false;
    return !inquiry->runner || bb_text_equal(inquiry->runner, runner);
}

static void observe(struct bb_arena *arena, const struct bb_bisection *b,
                    const struct bb_inquiry *inquiry, struct bb_search *search,
                    struct bb_trial **observed)
{
    struct bb_observation *observations =
        bb_arena_alloc(arena, b->job.trials.len, sizeof(*observations));
    const char *tests = inquiry->range->upstream
                            ? NULL
                            : bb_inquiry_adapt(b, inquiry, (struct bb_candidate){0}).tests;
    BB_EACH (struct bb_trial *, each, &b->job.trials) {
        struct bb_trial *trial = *each;
        struct bb_observation *next = &observations[search->observation_count];
        if (!counts_for(b, inquiry, trial, tests) ||
            !bb_range_probe(inquiry->range, &trial->candidate, &next->probe))
            continue;
        next->pending = trial->state == BB_TRIAL_PENDING;
        next->outcome = bb_inquiry_outcome(b, inquiry, trial);
        next->build_failed = bb_trial_build_failed(trial) && next->outcome != BB_OUTCOME_PRESENT;
        next->masked = !next->pending && !trial->refusal && trial->result.step > BB_STEP_INSTALL;
        search->steady |= bb_trial_build_failed(trial) && !next->build_failed;
        observed[search->observation_count++] = trial;
    }
    search->observations = observations;
}

static const struct bb_search_commit *weigh_commits(struct bb_arena *arena,
                                                    const struct bb_inquiry *inquiry)
{
    const struct bb_graph *graph = &inquiry->range->graph;
    struct bb_search_commit *commits = bb_arena_alloc(arena, graph->len, sizeof(*commits));
    for (size_t i = 0; i < graph->len; i++) {
        commits[i] = graph->commits[i];
        commits[i].score = inquiry->ranking.scores ? inquiry->ranking.scores[i] : 0;
        commits[i].published = commits[i].published && !inquiry->builds_only;
        /* Any file may be the one that breaks the build. */
        if (inquiry->builds_only)
            commits[i].binary = commits[i].code;
    }
    return commits;
}

static double wheel_fault_prior(enum bb_failure_kind kind)
{
    if (kind == BB_KIND_ABI)
        return WHEEL_FAULT_ABI;
    return kind == BB_KIND_SYMBOL ? WHEEL_FAULT_SYMBOL : WHEEL_FAULT_OTHER;
}

static void choose_means(const struct bb_bisection *b, const struct bb_inquiry *inquiry,
                         struct bb_search *search)
{
    const struct bb_config *config = b->job.config;
    search->unpublished = inquiry->range->upstream ? BB_FROM_SOURCE : bb_job_unpublished(&b->job);
    search->overlays = config->build.overlay.len && search->unpublished != BB_FROM_SOURCE &&
                       !config->test.source && !inquiry->builds_only;
    if (search->unpublished == BB_FROM_BUILD && (bb_budget_is_spent(b) || b->cannot_build))
        search->unpublished = BB_FROM_WHEEL;
    /* No published sibling was made for a commit between two wheels, so such a commit would fail
     * beside it without being at fault. */
    if (bb_inquiry_needs_matching_wheels(b, inquiry)) {
        search->unpublished = BB_FROM_WHEEL;
        search->overlays = false;
    }
}

static void keep(struct bb_arena *arena, const struct bb_decision *from, struct bb_decision *to)
{
    struct bb_decision old = *to;
    *to = *from;
    /* The vectors keep their memory from one decision to the next. */
    to->next = old.next;
    to->prefetch = old.prefetch;
    to->left = old.left;
    to->pointless = old.pointless;
    to->next.len = to->prefetch.len = to->left.len = 0;
    BB_EACH (const struct bb_probe, probe, &from->next)
        BB_PUSH(arena, &to->next, *probe);
    BB_EACH (const size_t, commit, &from->prefetch)
        BB_PUSH(arena, &to->prefetch, *commit);
    BB_EACH (const size_t, commit, &from->left)
        BB_PUSH(arena, &to->left, *commit);
}

static void mark_new_builds(const struct bb_job *job, struct bb_range *range)
{
    BB_EACH (struct bb_run *, each, &job->runs) {
        const struct bb_run *run = *each;
        if (!run->done || run->fault || run->result.ending != BB_ENDED_PASSED ||
            !bb_text_equal(run->key, job->build_recipe))
            continue;
        size_t commit = bb_graph_find(&range->graph, run->part);
        if (commit != BB_NO_COMMIT)
            range->graph.commits[commit].built = true;
    }
}

void bb_decide(struct bb_bisection *b, struct bb_inquiry *inquiry)
{
    struct bb_arena arena = {0};
    struct bb_range *range = inquiry->range;
    mark_new_builds(&b->job, range);
    struct bb_trial **observed = bb_arena_alloc(&arena, b->job.trials.len, sizeof(void *));
    struct bb_search search = {
        .commits = weigh_commits(&arena, inquiry),
        .commit_count = range->graph.len,
        .old_end = range->graph.good,
        .new_end = range->graph.bad,
        .costs = bb_costs(b, range),
        .steady = bb_inquiry_is_steady(inquiry),
        .find_fix = b->options->find_fix,
        .wheel_fault = wheel_fault_prior(inquiry->failure.kind),
        .confidence = b->job.config->budget.confidence,
        .slots = bb_slots(b),
    };
    choose_means(b, inquiry, &search);
    observe(&arena, b, inquiry, &search, observed);
    struct bb_decision decision = bb_search_decide(&arena, &search);
    keep(b->job.arena, &decision, &inquiry->decision);
    inquiry->decided = true;
    inquiry->pointless.len = 0;
    BB_EACH (const size_t, observation, &decision.pointless)
        BB_PUSH(b->job.arena, &inquiry->pointless, observed[*observation]);
    bb_arena_release(&arena);
}

size_t bb_slots(const struct bb_bisection *b)
{
    size_t slots = bb_pool_slots(b->job.pool, BB_REQUEST_TEST);
    return b->job.config->build.run ? BB_MAX(slots, bb_pool_slots(b->job.pool, BB_REQUEST_BUILD))
                                    : slots;
}
