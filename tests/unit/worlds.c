#include "worlds.h"

#include "bisectbot/report/report.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    COMMITS_MAX = 65,
    PACKAGES = 12,
    TRIALS_MAX = 3000,
    BREAKS_MAX = 2,
};

const char *const WORLD_TROUBLE_NAMES[WORLD_TROUBLES] = {
    "flaky break",  "old flake",     "one-off failure",     "drift",      "stale cache",
    "stale builds", "false overlay", "unbuildable stretch", "two breaks", "other packages",
};

static const double TROUBLE_CHANCES[WORLD_TROUBLES] = {0.2, 0.08, 0.2,  0.12, 0.2,
                                                       0.2, 0.1,  0.25, 0.2,  0.15};

struct world_break {
    size_t commit; /* BB_NO_COMMIT if a package has it */
    size_t test;
};

/* Commit 0 is the good end, and the last is the bad end. A commit's id is its number. */
struct world {
    struct bb_arena *arena;
    uint64_t random;
    unsigned troubles;
    size_t count, wheel_every;
    bool builds; /* or else commits are tested from source */
    bool native[COMMITS_MAX];
    const char *ids[COMMITS_MAX], *versions[COMMITS_MAX];
    struct world_break breaks[BREAKS_MAX];
    size_t break_count;
    const char *guilty_package;
    double rate, flake_rate;
    size_t one_off_run, drift_run, cache_format_changes, unbuildable[2];

    struct bb_case facts;
    int cache[2][2]; /* by format and test: 0 while empty, then 1 for a pass and 2 for a failure */
    bool folder_is_good; /* the kept folder holds a good commit's products */
    struct bb_map built; /* from a build's name to 1, or to 2 if it came out stale */
    size_t build_count, run_count;
};

static double chance(struct world *w)
{
    uint64_t value = w->random += 0x9e3779b97f4a7c15U;
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9U;
    value = (value ^ value >> 27) * 0x94d049bb133111ebU;
    return (double)((value ^ value >> 31) >> 11) / 0x1p53;
}

static size_t below(struct world *w, size_t limit)
{
    return (size_t)(chance(w) * (double)limit);
}

static bool has(const struct world *w, enum world_trouble trouble)
{
    return w->troubles & (1U << trouble);
}

static size_t number_of(const char *id)
{
    return (size_t)strtoul(id, NULL, 10);
}

static struct bb_failure failure_of(size_t test)
{
    static const char *names[] = {"test_app.py::test_one", "test_app.py::test_two"};
    return (struct bb_failure){.kind = BB_KIND_TEST,
                               .summary = names[test],
                               .signature = names[test],
                               .gist = names[test],
                               .place = names[test],
                               .tests = {.items = &names[test], .len = 1}};
}

static const struct bb_axis *commit_axis(struct world *w, size_t from, size_t to)
{
    size_t len = to - from + 1;
    size_t *places = bb_arena_alloc(w->arena, len, sizeof(*places));
    struct bb_axis *axis = BB_NEW(w->arena, struct bb_axis);
    *axis = (struct bb_axis){.component = {BB_UPSTREAM, "ember"},
                             .len = len,
                             .new_end = len - 1,
                             .inside_count = len - 1,
                             .commits = bb_arena_alloc(w->arena, len, sizeof(*axis->commits)),
                             .ids = w->ids + from,
                             .versions = w->versions + from,
                             .followed_by = bb_arena_alloc(w->arena, len, sizeof(char *)),
                             .unpublished = w->builds ? BB_FROM_BUILD : BB_FROM_SOURCE,
                             .overlays = w->wheel_every > 0,
                             .keeps_builds = has(w, WORLD_STALE_BUILDS),
                             .build_seconds = w->builds ? 3600 : 0,
                             .download_seconds = 30,
                             .build_time_is_given = true};
    for (size_t i = 0, binary = 1; i < len; i++) {
        binary += w->native[from + i];
        places[i] = *bb_map_insert(w->arena, &axis->indexes, axis->ids[i], strlen(axis->ids[i])) =
            i;
        axis->wheel_count += axis->versions[i] != NULL;
        axis->commits[i] = (struct bb_search_commit){.parents = i ? &places[i - 1] : NULL,
                                                     .parent_count = i > 0,
                                                     .code = i + 1,
                                                     .tree = i + 1,
                                                     .binary = w->wheel_every ? binary : i + 1,
                                                     .undone_by = BB_NO_COMMIT,
                                                     .outside = !i,
                                                     .published = axis->versions[i] != NULL};
    }
    return axis;
}

/* Every package goes from 1.0 to 1.2, and the guilty one breaks in 1.1. */
static const struct bb_axis *release_axis(struct world *w, const char *package)
{
    static const char *versions[] = {"1.0", "1.1", "1.2"};
    struct bb_axis *axis = BB_NEW(w->arena, struct bb_axis);
    *axis = bb_axis_of_versions(w->arena,
                                (struct bb_component){BB_PACKAGE, bb_text_copy(w->arena, package)},
                                &(struct bb_texts){.items = versions, .len = BB_COUNT(versions)});
    return axis;
}

static void choose_breaks(struct world *w)
{
    static const double rates[] = {0.2, 0.4, 0.7};
    bool by_package = has(w, WORLD_PACKAGES) && chance(w) < 0.6;
    bool harmless = has(w, WORLD_OLD_FLAKE) || (has(w, WORLD_ONE_OFF) && chance(w) < 0.25);
    w->break_count = harmless ? 0 : has(w, WORLD_TWO_BREAKS) ? 2 : 1;
    for (size_t i = 0; i < w->break_count; i++)
        w->breaks[i] = (struct world_break){
            by_package && !i ? BB_NO_COMMIT : 1 + below(w, w->count - 1), i ? below(w, 2) : 0};
    if (by_package && w->break_count)
        w->guilty_package = w->facts.moves.items[below(w, PACKAGES)].package;
    if (has(w, WORLD_FALSE_OVERLAY) && w->break_count && !by_package)
        w->native[w->breaks[0].commit] = false;
    w->rate = has(w, WORLD_FLAKY_BREAK) ? rates[below(w, BB_COUNT(rates))] : 1;
    w->flake_rate = has(w, WORLD_OLD_FLAKE) ? rates[below(w, BB_COUNT(rates))] : 0;
    w->one_off_run = harmless ? 0 : below(w, 20);
}

static void make_world(struct world *w)
{
    w->count = 9 + below(w, COMMITS_MAX - 9);
    w->builds = chance(w) < 0.7;
    w->wheel_every = w->builds && chance(w) < 0.7 ? 8 + below(w, 12) : 0;
    for (unsigned trouble = 0; trouble < WORLD_TROUBLES; trouble++)
        w->troubles |= (unsigned)(chance(w) < TROUBLE_CHANCES[trouble]) << trouble;
    if (!w->builds)
        w->troubles &= ~(1U << WORLD_STALE_BUILDS | 1U << WORLD_UNBUILDABLE);
    if (!w->wheel_every)
        w->troubles &= ~(1U << WORLD_FALSE_OVERLAY);
    for (size_t i = 0; i < w->count; i++) {
        w->native[i] = chance(w) < 0.5;
        w->ids[i] = bb_text_format(w->arena, "%07zu", i);
        if (w->wheel_every && (i % w->wheel_every == 0 || i + 1 == w->count))
            w->versions[i] = bb_text_format(w->arena, "1.0.dev%zu", i);
    }
    for (size_t i = 0; has(w, WORLD_PACKAGES) && i < PACKAGES; i++)
        BB_PUSH(w->arena, &w->facts.moves,
                (struct bb_move){.package = bb_text_format(w->arena, "lib%02zu", i),
                                 .before = "1.0",
                                 .after = "1.2"});
    choose_breaks(w);
    w->drift_run = 3 + below(w, 20);
    w->cache_format_changes = 1 + below(w, w->count - 1);
    w->unbuildable[0] = 1 + below(w, w->count - 2);
    w->unbuildable[1] =
        w->unbuildable[0] + 1 + below(w, BB_MIN(8, w->count - 1 - w->unbuildable[0]));
    w->native[w->unbuildable[0]] |= has(w, WORLD_UNBUILDABLE);
    w->native[w->unbuildable[1]] |= has(w, WORLD_UNBUILDABLE);

    struct bb_case *facts = &w->facts;
    facts->upstream = "ember";
    facts->range = commit_axis(w, 0, w->count - 1);
    facts->good = (struct bb_end){w->ids[0], w->versions[0], w->wheel_every > 0, NULL};
    facts->bad =
        (struct bb_end){w->ids[w->count - 1], w->versions[w->count - 1], w->wheel_every > 0, NULL};
    facts->confidence = 0.999;
    facts->slots = facts->build_slots = 1;
    if (chance(w) < 0.5)
        BB_PUSH(w->arena, &facts->log.failures, failure_of(0));
}

static void answer(struct world *w, const struct bb_question *question)
{
    struct bb_answer *found = BB_NEW(w->arena, struct bb_answer);
    bool upstream = question->component.kind == BB_UPSTREAM;
    if (question->kind == BB_ASK_COMMITS && upstream && question->to.commit)
        found->axis =
            commit_axis(w, number_of(question->from.commit), number_of(question->to.commit));
    if (question->kind == BB_ASK_RELEASES && !upstream && question->to.version)
        found->axis = release_axis(w, question->component.name);
    if (question->kind == BB_ASK_CHANGE)
        found->change.commit = w->ids[number_of(question->commit)];
    *bb_map_insert(w->arena, &w->facts.answered, question->key, strlen(question->key)) =
        w->facts.answers.len;
    BB_PUSH(w->arena, &w->facts.answers, found);
}

static bool cannot_build(const struct world *w, size_t commit)
{
    return has(w, WORLD_UNBUILDABLE) && commit >= w->unbuildable[0] && commit < w->unbuildable[1];
}

/* Whether a break is in the wheel or build beneath a revision, and not in the files laid over it.
 */
static bool is_compiled(const struct world *w, const struct world_break *b)
{
    return !w->wheel_every || w->native[b->commit] ||
           (has(w, WORLD_FALSE_OVERLAY) && b == w->breaks);
}

static bool is_live(const struct world *w, const struct world_break *b,
                    const struct bb_candidate *candidate, bool stale)
{
    if (b->commit == BB_NO_COMMIT) {
        const struct bb_revision *package =
            bb_candidate_find(candidate, (struct bb_component){BB_PACKAGE, w->guilty_package});
        return !package || !bb_text_equal(package->version, "1.0");
    }
    const struct bb_revision *revision =
        bb_candidate_find(candidate, (struct bb_component){BB_UPSTREAM, NULL});
    bool compiled = is_compiled(w, b), patches_count = !compiled || !revision->patch_is_overlay;
    if (patches_count && revision->reverted && strstr(revision->reverted, w->ids[b->commit]))
        return false;
    if (patches_count && bb_text_equal(revision->applied, w->ids[b->commit]))
        return true;
    return !(compiled && stale) &&
           number_of(compiled ? bb_revision_beneath(revision) : revision->commit) >= b->commit;
}

/* Builds what the trial needs, unless that is stored. Returns whether the build came out stale. */
static bool build(struct world *w, struct bb_trial *trial, const struct bb_revision *revision,
                  size_t commit)
{
    const char *name =
        bb_text_format(w->arena, "%zu %d %zu", commit, revision->clean_build, revision->rebuild);
    size_t *state = bb_map_insert(w->arena, &w->built, name, strlen(name));
    trial->result.kept_folder = has(w, WORLD_STALE_BUILDS) && !revision->clean_build;
    if (!*state) {
        bool good = !w->break_count || commit < w->breaks[0].commit;
        w->build_count += trial->builds = 1;
        *state = trial->result.kept_folder && w->folder_is_good ? 2 : 1;
        if (!cannot_build(w, commit))
            w->folder_is_good = good || *state == 2;
    }
    return *state == 2;
}

static void run_test(struct world *w, struct bb_trial *trial, size_t test, size_t commit,
                     bool stale)
{
    const struct bb_candidate *candidate = &trial->candidate;
    int *cached = &w->cache[commit >= w->cache_format_changes][test];
    bool live = false;
    for (size_t i = 0; i < w->break_count; i++)
        live |= w->breaks[i].test == test && is_live(w, &w->breaks[i], candidate, stale && !i);
    if (has(w, WORLD_STALE_CACHE) && !bb_candidate_starts_clean(candidate)) {
        *cached = *cached ? *cached : 1 + live;
        live = *cached == 2;
    }
    bool fails = live && chance(w) < w->rate;
    if (!test)
        fails |= chance(w) < w->flake_rate ||
                 (has(w, WORLD_ONE_OFF) && w->run_count == w->one_off_run) ||
                 (has(w, WORLD_DRIFT) && w->run_count >= w->drift_run);
    if (fails) {
        BB_PUSH(w->arena, &trial->reading.failures, failure_of(test));
        trial->result.ending = BB_ENDED_FAILED;
    }
}

static void run_trial(struct world *w, const struct bb_candidate *candidate, bool verbose)
{
    struct bb_trial *trial = BB_NEW(w->arena, struct bb_trial);
    bb_candidate_parse(w->arena, bb_candidate_text(w->arena, candidate), &trial->candidate);
    BB_EACH (struct bb_trial *, earlier, &w->facts.trials)
        trial->repeat += bb_candidate_equal(&(*earlier)->candidate, candidate);
    trial->id = bb_text_format(w->arena, "%zu", w->facts.trials.len);
    trial->state = BB_TRIAL_DONE;
    trial->result =
        (struct bb_result){.step = BB_STEP_RUN, .seconds = 6, .run_seconds = 5, .runner = "local"};
    BB_PUSH(w->arena, &w->facts.trials, trial);

    const struct bb_revision *revision =
        bb_candidate_find(candidate, (struct bb_component){BB_UPSTREAM, NULL});
    enum bb_origin from = bb_revision_origin(revision);
    size_t beneath = number_of(bb_revision_beneath(revision)), commit = number_of(revision->commit);
    bool stale = from == BB_FROM_BUILD && build(w, trial, revision, beneath);
    if (revision->reverted && number_of(revision->reverted) > commit) {
        trial->refusal = BB_REFUSED_OTHER;
        trial->result = (struct bb_result){.step = BB_STEP_INSTALL, .ending = BB_ENDED_UNTESTABLE};
    } else if (from == BB_FROM_BUILD && cannot_build(w, beneath)) {
        trial->result.step = BB_STEP_BUILD;
        trial->result.ending = BB_ENDED_FAILED;
        BB_PUSH(w->arena, &trial->reading.failures,
                (struct bb_failure){.kind = BB_KIND_COMPILE,
                                    .summary = "no pool.h",
                                    .signature = "pool",
                                    .gist = "pool"});
    } else {
        trial->reading.tests = (struct bb_test_run){.started = true, .finished = true, .runs = 1};
        for (size_t test = 0; test < 2; test++)
            if (!candidate->tests || strstr(candidate->tests, failure_of(test).summary))
                run_test(w, trial, test, commit, stale);
        w->run_count++;
    }
    if (verbose)
        printf("  round %u %s %s: %s\n", candidate->round.number,
               (const char *[]){"search", "PROOF ", "trace "}[candidate->purpose],
               bb_candidate_name(w->arena, candidate),
               bb_trial_passed(trial) ? "pass" : bb_trial_reason(trial));
}

static bool explains(const struct world *w, const struct bb_finding *finding,
                     const struct world_break *b)
{
    if (b->commit == BB_NO_COMMIT)
        return bb_text_equal(finding->package, w->guilty_package) &&
               bb_text_equal(finding->first_bad_version, "1.1");
    bool among = bb_text_equal(finding->culprit.commit, w->ids[b->commit]);
    BB_EACH (const struct bb_change, candidate, &finding->candidates)
        among |= bb_text_equal(candidate->commit, w->ids[b->commit]);
    return among;
}

static bool is_true(const struct world *w, const struct bb_finding *finding)
{
    bool drifted = has(w, WORLD_DRIFT) && w->run_count > w->drift_run, right = false;
    switch (finding->cause) {
    case BB_CAUSE_UPSTREAM_COMMIT:
    case BB_CAUSE_DEPENDENCY:
        for (size_t i = 0; i < w->break_count; i++)
            right |= explains(w, finding, &w->breaks[i]);
        return right || (finding->open && !finding->candidates.len);
    case BB_CAUSE_FLAKY_TEST:
        return w->flake_rate > 0;
    case BB_CAUSE_MACHINE_CHANGED:
        return drifted;
    case BB_CAUSE_GOOD_END_FAILS:
        return drifted || w->flake_rate > 0;
    case BB_CAUSE_NOT_REPRODUCED:
    case BB_CAUSE_UNDECIDED:
        return true;
    default:
        return false;
    }
}

static void judge(const struct world *w, const struct bb_plan *plan, struct world_verdict *verdict)
{
    BB_EACH (const struct bb_finding, finding, &plan->findings) {
        if (!is_true(w, finding))
            verdict->false_claim =
                finding->culprit.commit ? "an innocent commit" : bb_cause_name(finding->cause);
        for (size_t i = 0; i < w->break_count; i++)
            verdict->named |= !finding->open && explains(w, finding, &w->breaks[i]);
    }
    if (plan->status == BB_STATUS_NOTHING_FAILS && w->break_count)
        verdict->false_claim = "nothing fails";
    /* No experiment can prove anything once the machine fails everything. */
    verdict->provable = w->break_count && !has(w, WORLD_DRIFT);
    for (size_t i = 0; i < w->break_count; i++) {
        size_t commit = w->breaks[i].commit;
        if (commit != BB_NO_COMMIT && is_compiled(w, &w->breaks[i]) &&
            (cannot_build(w, commit) || cannot_build(w, commit - 1)))
            verdict->provable = false;
    }
}

struct world_verdict world_play(struct bb_arena *arena, uint64_t seed, bool verbose)
{
    struct world w = {.arena = arena, .random = seed * 0x2545f4914f6cdd1dU};
    struct bb_arena plans = {0};
    struct world_verdict verdict = {0};
    struct bb_plan plan;
    make_world(&w);
    while (!(plan = bb_diagnose(&plans, &w.facts)).finished || plan.questions.len) {
        if (w.facts.trials.len == TRIALS_MAX || (!plan.questions.len && !plan.experiments.len)) {
            verdict.false_claim = "no end";
            break;
        }
        BB_EACH (const struct bb_question, question, &plan.questions)
            answer(&w, question);
        if (!plan.questions.len)
            run_trial(&w, &plan.experiments.items[0].candidate, verbose);
        bb_arena_clear(&plans);
    }
    judge(&w, &plan, &verdict);
    for (size_t i = 0; verbose && i < w.break_count; i++)
        printf("truth: test %zu breaks at %s\n", w.breaks[i].test,
               w.breaks[i].commit == BB_NO_COMMIT ? w.guilty_package : w.ids[w.breaks[i].commit]);
    if (verbose)
        puts(bb_report_terminal(arena,
                                &(struct bb_report){.status = plan.status,
                                                    .package = "ember",
                                                    .findings = plan.findings},
                                NULL));
    bb_arena_release(&plans);
    verdict.troubles = w.troubles;
    verdict.builds = w.build_count;
    verdict.runs = w.run_count;
    return verdict;
}
