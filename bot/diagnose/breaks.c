/* Which breaks there are to follow: the log's, the failing end's, and those met on the way. */
#include "diagnosis.h"

#include "bisectbot/base/regex.h"
#include "bisectbot/log/judge.h"

#include <string.h>

enum {
    BREAKS_MAX = 200,
    NARROWED_TESTS_MAX = 500,
    WHEELS_TRIED_MAX = 4,
};

#define CANNOT_START                                                                               \
    "(?m)^.*(?:: command not found$|: line \\d+: .*: (?:No such file or directory|Permission "     \
    "denied)$|"                                                                                    \
    "python[\\d.]*: (?:can't open file|No module named)|: bad interpreter|: cannot execute).*$"

static bool was_asked_for(const struct bb_diagnosis *d, const struct bb_failure *failure)
{
    BB_EACH (const char *const, wanted, &d->facts->tests)
        BB_EACH (const char *const, test, &failure->tests)
            if (strstr(*test, *wanted))
                return true;
    return !d->facts->tests.len;
}

/* It is no error: the test may be flaky, or fail at the bad end and not in the log. */
static void note_unknown_tests(struct bb_diagnosis *d, const struct bb_failures *failures,
                               enum bb_says note)
{
    const char *example = NULL;
    BB_EACH (const struct bb_failure, failure, failures) {
        if (was_asked_for(d, failure))
            return;
        if (!example && failure->tests.len)
            example = failure->tests.items[0];
    }
    if (example)
        bb_note(d, note, example);
}

static bool is_known(const struct bb_diagnosis *d, const struct bb_failure *failure)
{
    BB_EACH (struct bb_break *const, b, &d->breaks)
        if (bb_failure_same_break(&(*b)->failure, failure))
            return true;
    return false;
}

static void add(struct bb_diagnosis *d, struct bb_break new_break)
{
    if (!was_asked_for(d, &new_break.failure) || is_known(d, &new_break.failure))
        return;
    if (d->breaks.len == BREAKS_MAX) {
        bb_note(d, BB_NOTE_TOO_MANY_FAILURES, bb_number(d, BREAKS_MAX));
        d->too_many_breaks = true;
        return;
    }
    struct bb_break *b = BB_NEW(d->arena, struct bb_break);
    *b = new_break;
    BB_PUSH(d->arena, &d->breaks, b);
}

/* BISECT_TESTS for the required breaks, or NULL unless each of them is a test's. */
static const char *select_tests(struct bb_diagnosis *d)
{
    struct bb_texts tests = {0};
    BB_EACH (struct bb_break *const, b, &d->breaks) {
        size_t usable = 0;
        if (!(*b)->required)
            continue;
        BB_EACH (const char *const, test, &(*b)->failure.tests)
            if ((*test)[0] != '-' && !strpbrk(*test, " \t\r\n\f\v") &&
                (!usable++ || tests.len < NARROWED_TESTS_MAX))
                bb_texts_add(d->arena, &tests, *test);
        if (!usable)
            return NULL;
    }
    return tests.len && !d->facts->plain_only ? bb_texts_join(d->arena, &tests, "\n") : NULL;
}

static bool has_failures(const struct bb_trial *trial)
{
    return trial->state == BB_TRIAL_DONE && trial->candidate.purpose != BB_FOR_TRACE &&
           trial->result.ending != BB_ENDED_PASSED && trial->result.ending != BB_ENDED_UNTESTABLE;
}

/* Without a log, the job is about whatever failed first, in any round. */
static void add_first_failures(struct bb_diagnosis *d, const struct bb_trial *trial)
{
    BB_EACH (const struct bb_failure, failure, &trial->reading.failures)
        add(d, (struct bb_break){.failure = *failure,
                                 .required = !d->breaks.len || failure->tests.len});
}

static const char *why_it_cannot_start(const struct bb_diagnosis *d, const struct bb_trial *trial)
{
    if (trial->result.ending != BB_ENDED_FAILED || !trial->reading.failures.len)
        return NULL;
    const char *excerpt = trial->reading.failures.items[0].excerpt;
    return excerpt ? bb_regex_capture(d->arena, CANNOT_START, excerpt) : NULL;
}

/* A step that cannot start at either end is a mistake in the configuration, not a finding. */
static bool check_it_starts(struct bb_diagnosis *d, struct bb_break *first,
                            const struct bb_trial *trial)
{
    struct bb_candidate other;
    if (why_it_cannot_start(d, trial) && bb_end_candidate(d, first, false, &other) &&
        !(trial = bb_run_once(d, first, other)))
        return false;
    d->plan->cannot_start_line = why_it_cannot_start(d, trial);
    d->plan->cannot_start = d->plan->cannot_start_line ? trial : NULL;
    return !d->plan->cannot_start;
}

/* Some failures show on one machine only. */
static bool run_on_each_runner(struct bb_diagnosis *d, struct bb_break *first,
                               struct bb_candidate candidate)
{
    const struct bb_case *facts = d->facts;
    bool done = true;
    d->optional = true;
    for (size_t i = 0; facts->runners.len > 1 && i < facts->runners.len; i++) {
        bool has_run = false;
        BB_EACH (struct bb_trial *const, trial, &facts->trials)
            has_run |= bb_text_equal((*trial)->result.runner, facts->runners.items[i]) &&
                       bb_candidate_same_code(&(*trial)->candidate, &candidate, NULL);
        candidate.runner = facts->runners.items[i];
        done &= has_run || bb_run_once(d, first, candidate);
    }
    d->optional = false;
    return done;
}

/* Without a failure to look for, runs the failing end until one shows. */
static bool find_first_failures(struct bb_diagnosis *d, struct bb_break *first,
                                const struct bb_candidate *bad)
{
    const struct bb_trial *last = NULL;
    size_t runs = 0;
    BB_EACH (struct bb_trial *const, each, &d->facts->trials) {
        const struct bb_trial *trial = *each;
        if (d->breaks.len || trial->state != BB_TRIAL_DONE || trial->candidate.tests ||
            !bb_candidate_same_code(&trial->candidate, bad, NULL))
            continue;
        last = trial;
        runs++;
        if (has_failures(trial))
            add_first_failures(d, trial);
    }
    if (d->breaks.len)
        return true;
    bool ran = !last ||
               (last->result.step > BB_STEP_INSTALL && last->result.ending != BB_ENDED_UNTESTABLE);
    if (ran && bb_is_patient(d, runs))
        return runs == 1 && !run_on_each_runner(d, first, *bad) ? false
                                                                : bb_want_as_is(d, first, *bad);
    if (last)
        note_unknown_tests(d, &last->reading.failures, BB_NOTE_NO_SUCH_TEST_HERE);
    if (!ran)
        bb_note(d, BB_NOTE_CANNOT_BE_TESTED, bb_name(d, bad), bb_trial_reason(last));
    return true;
}

bool bb_list_breaks(struct bb_diagnosis *d, struct bb_break *first)
{
    const struct bb_failures *logged = &d->facts->log.failures;
    struct bb_candidate bad, good;
    note_unknown_tests(d, logged, BB_NOTE_NO_SUCH_TEST_LOGGED);
    BB_EACH (const struct bb_failure, failure, logged)
        if (!d->facts->missing.package || failure == logged->items)
            add(d, (struct bb_break){.failure = *failure,
                                     .logged = true,
                                     .required = failure == logged->items || d->facts->tests.len ||
                                                 (failure->tests.len && !failure->in_baseline)});
    if (d->facts->dry_run && !d->breaks.len) {
        bb_follow(d, first);
        return false;
    }
    if (d->facts->missing.package || d->facts->dry_run)
        return true;
    if (!bb_end_candidate(d, first, true, &bad)) {
        d->plan->cannot_try_failing_end = true;
        return false;
    }
    if (!d->breaks.len && !find_first_failures(d, first, &bad))
        return false;
    if (!d->breaks.len)
        return true;

    /* Narrowing stays on for each break that it shows. */
    struct bb_candidate narrowed = bad;
    narrowed.tests = d->narrowed = select_tests(d);
    const struct bb_trial *trial = bb_run_once(d, first, narrowed);
    if (!trial)
        return false;
    if (narrowed.tests && !bb_shown_in(trial, &d->breaks.items[0]->failure) &&
        !(trial = bb_run_once(d, first, bad)))
        return false;
    if (!check_it_starts(d, first, trial) || !run_on_each_runner(d, first, trial->candidate))
        return false;
    bool has_wheel = bb_end_candidate(d, first, false, &good) && !bb_needs_build(d, &good);
    good.tests = trial->candidate.tests;
    if (has_wheel && !run_on_each_runner(d, first, good))
        return false;

    /* The rest of what the failing end showed when it first ran, on each runner. */
    BB_EACH (struct bb_trial *const, each, &d->facts->trials) {
        const struct bb_candidate *candidate = &(*each)->candidate;
        if (has_failures(*each) && !bb_trial_build_failed(*each) && !(*each)->repeat &&
            candidate->round.number == d->round.number && candidate->purpose == BB_FOR_SEARCH &&
            (!candidate->tests || logged->len) && bb_candidate_same_code(candidate, &bad, NULL))
            BB_EACH (const struct bb_failure, failure, &(*each)->reading.failures)
                if (failure->kind != BB_KIND_INFRA)
                    add(d, (struct bb_break){.failure = *failure});
    }
    return true;
}

/* By commit: whether some break is, or may be, live there. NULL if none lies in the range. */
static const bool *tainted_commits(struct bb_diagnosis *d)
{
    const struct bb_axis *range = d->facts->range;
    bool *tainted = bb_arena_alloc(d->arena, range->len, sizeof(*tainted)), any = false;
    BB_EACH (struct bb_break *const, b, &d->breaks) {
        BB_EACH (const struct bb_finding, finding, &(*b)->findings) {
            const char *first = finding->candidates.len ? finding->candidates.items[0].commit
                                                        : finding->culprit.commit;
            for (size_t i = 0;
                 i < range->len && bb_text_equal(finding->package, d->facts->upstream); i++) {
                tainted[i] |= range->ids && bb_text_equal(range->ids[i], first);
                tainted[i] |= range->versions[i] &&
                              bb_text_equal(range->versions[i], finding->first_bad_version);
                any |= tainted[i] && !(*b)->builds_only;
            }
        }
    }
    for (size_t i = 0; i < range->len; i++)
        for (size_t k = 0; k < range->commits[i].parent_count; k++)
            tainted[i] |= tainted[range->commits[i].parents[k]];
    return any ? tainted : NULL;
}

static bool find_newest_passing(struct bb_diagnosis *d, struct bb_break *first, const bool *tainted)
{
    struct bb_scope scope = {.axis = d->facts->range};
    size_t tried = 0;
    /* Releases that are tagged on their own branches are not in the range. */
    for (size_t i = 0; scope.axis->branch_releases && i < d->breaks.len; i++) {
        const struct bb_finding *finding = d->breaks.items[i]->findings.items;
        if (!d->breaks.items[i]->findings.len || !finding->last_good_version ||
            !bb_text_equal(finding->package, d->facts->upstream))
            continue;
        struct bb_revision wheel = {.component = scope.axis->component,
                                    .version = finding->last_good_version};
        const struct bb_trial *trial =
            bb_run_once(d, first, bb_candidate_with(d->arena, scope.rest, wheel));
        if (!trial || bb_trial_passed(trial)) {
            d->plan->newest_passing = trial ? wheel.version : NULL;
            return trial != NULL;
        }
    }
    for (size_t i = scope.axis->len; i-- > 0 && tried < WHEELS_TRIED_MAX;) {
        if (!scope.axis->versions[i] || tainted[i] || scope.axis->commits[i].skipped)
            continue;
        const struct bb_trial *trial =
            bb_run_once(d, first,
                        bb_candidate_at(d, first, &scope,
                                        (struct bb_probe){.commit = i, .from = BB_FROM_WHEEL}));
        if (!trial)
            return false;
        tried++;
        if (bb_trial_passed(trial)) {
            d->plan->newest_passing = scope.axis->versions[i];
            break;
        }
    }
    return true;
}

/* Its place in the range, if the trial tests the roll as it is at some commit; or BB_NO_COMMIT. */
static size_t place_of(const struct bb_diagnosis *d, const struct bb_break *b, size_t index)
{
    const struct bb_trial *trial = d->facts->trials.items[index];
    struct bb_probe probe;
    if (trial->state != BB_TRIAL_DONE || trial->candidate.round.number != d->round.number ||
        bb_candidate_is_mixed(&trial->candidate) || bb_is_superseded(d, b, index) ||
        !bb_probe_of(&(struct bb_scope){.axis = d->facts->range}, &trial->candidate, &probe))
        return BB_NO_COMMIT;
    return probe.commit;
}

/* Whether a later commit got far enough to show the failure, and never did. */
static bool goes_away(struct bb_diagnosis *d, const struct bb_failure *failure, size_t commit)
{
    struct bb_break b = {.failure = *failure};
    const bool *later = bb_descendants(d->scratch, d->facts->range, commit);
    size_t last_present = 0, last_absent = 0;
    bb_weigh_trials(d, &b);
    for (size_t i = 0; i < d->facts->trials.len; i++) {
        size_t at = place_of(d, d->breaks.items[0], i);
        if (at != BB_NO_COMMIT && later[at] && b.outcomes[i] == BB_OUTCOME_PRESENT)
            last_present = BB_MAX(last_present, at);
        if (at != BB_NO_COMMIT && later[at] && b.outcomes[i] == BB_OUTCOME_ABSENT)
            last_absent = BB_MAX(last_absent, at);
    }
    return last_absent > last_present;
}

/* One package's break can hide another's, which shows once the first is held back. */
static bool list_hidden_by_packages(struct bb_diagnosis *d, struct bb_break *first)
{
    struct bb_break rest = {0};
    struct bb_candidate candidate;
    BB_EACH (struct bb_break *const, b, &d->breaks)
        BB_EACH (const struct bb_finding, finding, &(*b)->findings)
            BB_EACH (const struct bb_move, move, &d->facts->moves)
                if (!finding->open && bb_text_equal(finding->package, move->package))
                    bb_texts_add(d->arena, &rest.held, move->package);
    if (!rest.held.len || d->facts->tests.len || !bb_end_candidate(d, &rest, true, &candidate))
        return true;
    const struct bb_trial *trial = bb_run_once(d, first, candidate);
    if (!trial || !has_failures(trial) || trial->result.step <= BB_STEP_INSTALL)
        return trial != NULL;
    BB_EACH (const struct bb_failure, failure, &trial->reading.failures)
        if (failure->kind != BB_KIND_INFRA)
            add(d, (struct bb_break){.failure = *failure, .held = rest.held});
    return true;
}

bool bb_list_other_breaks(struct bb_diagnosis *d, struct bb_break *first)
{
    const struct bb_case *facts = d->facts;
    const bool *tainted = facts->range && !facts->find_fix ? tainted_commits(d) : NULL;
    struct bb_candidate bad;
    if (!list_hidden_by_packages(d, first))
        return false;
    if (!tainted)
        return true;
    if (!find_newest_passing(d, first, tainted))
        return false;
    if (facts->tests.len)
        return true;
    /* Narrowed runs cannot show what else fails at the bad end, or what is mended by then. */
    bb_end_candidate(d, first, true, &bad);
    if (!bb_run_once(d, first, bad))
        return false;
    for (size_t i = 0; i < facts->trials.len; i++) {
        const struct bb_trial *trial = facts->trials.items[i];
        size_t commit = place_of(d, d->breaks.items[0], i);
        if (commit == BB_NO_COMMIT || !has_failures(trial) ||
            trial->result.step <= BB_STEP_INSTALL || trial->result.ending != BB_ENDED_FAILED ||
            facts->range->commits[commit].outside)
            continue;
        BB_EACH (const struct bb_failure, failure, &trial->reading.failures)
            if (failure->kind != BB_KIND_INFRA && !is_known(d, failure) &&
                !goes_away(d, failure, commit))
                add(d, (struct bb_break){.failure = *failure});
    }
    return true;
}
