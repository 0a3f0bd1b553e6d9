/* Checks both ends before anything is spent: which failures are there to trace? */
#include "bisection.h"

#include "bisectbot/base/regex.h"
#include "bisectbot/log/judge.h"

#include <math.h>
#include <string.h>

enum {
    FEWEST_RUNS = 3,
    MOST_RUNS = 30,
    LEAST_PATIENCE_S = 600,
    NARROWED_TESTS_MAX = 500,
};

#define CANNOT_START                                                                               \
    "(?m)^.*(?:: command not found$|: line \\d+: .*: (?:No such file or directory|Permission "     \
    "denied)$|"                                                                                    \
    "python[\\d.]*: (?:can't open file|No module named)|: bad interpreter|: cannot execute).*$"

static bool names_wanted_test(const struct bb_bisection *b, const struct bb_failure *failure)
{
    BB_EACH (const char *, wanted, &b->options->tests)
        BB_EACH (const char *, test, &failure->tests)
            if (strstr(*test, *wanted))
                return true;
    return !b->options->tests.len;
}

/* It is no error: the test may be flaky, or fail at the bad end and not in the log. */
static void note_unknown_tests(struct bb_bisection *b, const struct bb_failures *failures,
                               const char *where)
{
    const char *example = NULL;
    BB_EACH (const struct bb_failure, failure, failures) {
        if (names_wanted_test(b, failure))
            return;
        if (!example && failure->tests.len)
            example = failure->tests.items[0];
    }
    if (example)
        bb_note(b, "No test that was asked for fails %s. Check the spelling: one that does is %s.",
                where, example);
}

void bb_inquire_into_log(struct bb_bisection *b)
{
    note_unknown_tests(b, &b->log.failures, "in the log");
    BB_EACH (const struct bb_failure, failure, &b->log.failures) {
        struct bb_inquiry *inquiry = bb_inquiry_add(b, failure);
        if (!inquiry)
            break;
        inquiry->logged = true;
        inquiry->required =
            failure == b->log.failures.items || (failure->tests.len && !failure->in_baseline);
        if (inquiry->required && failure->kind == BB_KIND_INFRA)
            BB_PUSH(b->job.arena, &b->job.traced_faults, *failure);
    }
}

/* BISECT_TESTS for the inquiries, or NULL unless each of them is a test's. */
static const char *select_tests(struct bb_bisection *b)
{
    struct bb_texts tests = {0};
    BB_EACH (struct bb_inquiry *, inquiry, &b->inquiries) {
        if ((*inquiry)->dropped || ((*inquiry)->logged && !(*inquiry)->required))
            continue;
        size_t usable = 0;
        BB_EACH (const char *, test, &(*inquiry)->failure.tests) {
            if ((*test)[0] == '-' || strpbrk(*test, " \t\r\n\f\v"))
                continue;
            usable++;
            if (tests.len < NARROWED_TESTS_MAX || usable == 1)
                bb_texts_add(b->job.arena, &tests, *test);
        }
        if (!usable)
            return NULL;
    }
    return tests.len ? bb_texts_join(b->job.arena, &tests, "\n") : NULL;
}

/* How many of the failures that must be explained the trial shows, and how many it does not. */
static struct bb_outcomes count_required(const struct bb_bisection *b, const struct bb_trial *trial)
{
    struct bb_outcomes tally = {0};
    BB_EACH (struct bb_inquiry *, inquiry, &b->inquiries) {
        bool shown = bb_inquiry_outcome(b, *inquiry, trial) == BB_OUTCOME_PRESENT;
        tally.present += (*inquiry)->required && shown;
        tally.absent += (*inquiry)->required && !shown;
    }
    return tally;
}

/* Narrowing stays on if it shows some failure. The others are then traced with all the tests. */
static int try_narrowing(struct bb_bisection *b, struct bb_candidate candidate, bool *shows_all,
                         struct bb_error *err)
{
    const struct bb_trial *trial = NULL;
    candidate.tests = select_tests(b);
    *shows_all = false;
    if (!candidate.tests)
        return 0;
    if (bb_trials_get(&b->job, &candidate, 0, &trial, err) < 0)
        return -1;
    struct bb_outcomes tally = count_required(b, trial);
    b->tests = tally.present ? candidate.tests : NULL;
    *shows_all = tally.present && !tally.absent;
    if (*shows_all)
        b->failing_trial = trial;
    return 0;
}

static void inquire_into_trial(struct bb_bisection *b, const struct bb_trial *trial)
{
    if (trial->result.ending == BB_ENDED_PASSED || trial->result.ending == BB_ENDED_UNTESTABLE ||
        (bb_trial_build_failed(trial) && b->log.failures.len))
        return;
    bool is_first = !b->inquiries.len;
    BB_EACH (const struct bb_failure, failure, &trial->reading.failures) {
        struct bb_inquiry *inquiry = names_wanted_test(b, failure) && failure->kind != BB_KIND_INFRA
                                         ? bb_inquiry_add(b, failure)
                                         : NULL;
        if (inquiry && is_first)
            inquiry->required = inquiry == b->inquiries.items[0] || failure->tests.len;
    }
}

/* Whether another run of the failing end could still show something. */
static bool is_worth_repeating(const struct bb_bisection *b, const struct bb_trial *trial)
{
    struct bb_search_costs costs = bb_costs(b, &b->range);
    double patience = fmax(costs.build / 2, LEAST_PATIENCE_S) / costs.run;
    size_t runs = trial->repeat + 1, limit = b->inquiries.len ? 0 : MOST_RUNS;
    if (trial->result.ending == BB_ENDED_UNTESTABLE || trial->result.step <= BB_STEP_INSTALL)
        return false;
    BB_EACH (struct bb_inquiry *, inquiry, &b->inquiries) {
        if (!(*inquiry)->required || bb_inquiry_is_seen(b, *inquiry))
            continue;
        bool could_show = bb_inquiry_outcome(b, *inquiry, trial) == BB_OUTCOME_ABSENT;
        limit = BB_MAX(limit, could_show && !bb_inquiry_is_steady(*inquiry) &&
                                      (*inquiry)->failure.kind != BB_KIND_INFRA
                                  ? (size_t)MOST_RUNS
                                  : (size_t)FEWEST_RUNS);
    }
    return runs < limit && (runs < FEWEST_RUNS || (double)runs < patience);
}

static int run_all_tests(struct bb_bisection *b, const struct bb_candidate *candidate,
                         const struct bb_trial **last, struct bb_error *err)
{
    size_t repeat = 0;
    do {
        if (bb_trials_get(&b->job, candidate, repeat++, last, err) < 0)
            return -1;
        inquire_into_trial(b, *last);
    } while (is_worth_repeating(b, *last));
    return 0;
}

static const char *why_it_cannot_start(const struct bb_bisection *b, const struct bb_trial *trial)
{
    if (trial->result.ending != BB_ENDED_FAILED || !trial->reading.failures.len)
        return NULL;
    return bb_regex_capture(b->job.arena, CANNOT_START, trial->reading.failures.items[0].excerpt);
}

/* A step that cannot start at either end is a mistake in the configuration, not a finding. */
static int check_it_starts(struct bb_bisection *b, const struct bb_trial *trial,
                           struct bb_error *err)
{
    const char *why = why_it_cannot_start(b, trial);
    struct bb_candidate other;
    if (why && bb_ends_passing(b, &other)) {
        if (bb_trials_get(&b->job, &other, 0, &trial, err) < 0)
            return -1;
        why = why_it_cannot_start(b, trial);
    }
    if (!why)
        return 0;
    if (bb_store_forget_attempts(b->job.store, b->job.id, err) < 0)
        return -1;
    bb_fail_usage(err, "%s cannot start", bb_step_name(trial->result.step));
    bb_error_cause(err, "%s", why);
    return bb_error_hint(err, "correct the command, or add what it needs to test.requirements; "
                              "steps see only the files that git does not ignore");
}

static int run_failing_end(struct bb_bisection *b, struct bb_candidate *candidate,
                           struct bb_error *err)
{
    const struct bb_trial *trial = NULL;
    bool shows_all = false;
    if (try_narrowing(b, *candidate, &shows_all, err) < 0)
        return -1;
    if (shows_all)
        return 0;
    if (run_all_tests(b, candidate, &trial, err) < 0)
        return -1;
    if (trial->refusal && candidate->from == BB_FROM_WHEEL && b->job.config->build.run) {
        *candidate = (struct bb_candidate){.commit = candidate->commit, .from = BB_FROM_BUILD};
        if (run_all_tests(b, candidate, &trial, err) < 0)
            return -1;
    }
    b->failing_trial = trial;
    if (check_it_starts(b, trial, err) < 0)
        return -1;
    return b->log.failures.len ? 0 : try_narrowing(b, *candidate, &shows_all, err);
}

/* Some failures show on one machine only. */
static int run_on_each_runner(struct bb_bisection *b, struct bb_candidate candidate,
                              struct bb_error *err)
{
    candidate.tests = b->tests;
    if (bb_runners_try_each(b, &candidate, err) < 0)
        return -1;
    for (size_t i = 0; i < b->job.trials.len; i++)
        if (b->job.trials.items[i]->state == BB_TRIAL_DONE &&
            b->job.trials.items[i]->candidate.runner &&
            bb_text_equal(b->job.trials.items[i]->candidate.commit, candidate.commit))
            inquire_into_trial(b, b->job.trials.items[i]);
    return 0;
}

static int run_passing_end(struct bb_bisection *b, struct bb_error *err)
{
    struct bb_candidate candidate;
    const struct bb_trial *trial = NULL;
    /* Whether it is worth a build, or a checkout, is left to the search. */
    if (!bb_ends_passing(b, &candidate) || candidate.from != BB_FROM_WHEEL)
        return 0;
    candidate.tests = b->tests;
    if (bb_trials_get(&b->job, &candidate, 0, &trial, err) < 0)
        return -1;
    return bb_runners_try_each(b, &candidate, err);
}

static int no_wheel_to_try(struct bb_bisection *b, struct bb_error *err)
{
    const struct bb_end *end = b->options->find_fix ? &b->old_end.end : &b->new_end.end;
    bb_fail_usage(err, "the failing end, %s, cannot be tried",
                  end->version ? end->version : end->commit);
    bb_error_cause(err, "the index has no wheel of it, and there is no build.run");
    return bb_error_hint(err, "give --bad a version that is published, or set build.run");
}

static int sort_out(struct bb_bisection *b, struct bb_inquiry *inquiry, bool *any_live,
                    struct bb_error *err)
{
    if (!names_wanted_test(b, &inquiry->failure)) {
        inquiry->dropped = true;
    } else if (bb_inquiry_is_seen(b, inquiry)) {
        inquiry->builds_only = bb_trial_build_failed(b->failing_trial);
        if (bb_inquiry_confirm(b, inquiry, err) < 0)
            return -1;
    } else if (!inquiry->required) {
        inquiry->dropped = true;
        if (!inquiry->failure.in_baseline)
            bb_note(b, "The log also shows this, which did not happen here: %s",
                    inquiry->failure.summary);
    } else if (bb_explain_unseen(b, inquiry, err) < 0) {
        return -1;
    }
    if (inquiry->failure.kind == BB_KIND_INFRA && bb_inquiry_is_live(inquiry) && inquiry->required)
        BB_PUSH(b->job.arena, &b->job.traced_faults, inquiry->failure);
    *any_live = *any_live || bb_inquiry_is_live(inquiry);
    return 0;
}

int bb_reproduce(struct bb_bisection *b, struct bb_error *err)
{
    struct bb_candidate candidate;
    bool any_live = false;
    if (!bb_ends_failing(b, &candidate))
        return no_wheel_to_try(b, err);
    BB_EACH (struct bb_inquiry *, inquiry, &b->inquiries)
        if (b->options->tests.len)
            (*inquiry)->required = names_wanted_test(b, &(*inquiry)->failure);
    if (candidate.from == BB_FROM_BUILD && bb_report_progress(b, err) < 0)
        return -1;
    if (run_failing_end(b, &candidate, err) < 0 || run_on_each_runner(b, candidate, err) < 0)
        return -1;
    if (!b->inquiries.len)
        note_unknown_tests(b, &b->failing_trial->reading.failures, "here");
    /* A fault that the failing end does not have is a fault again wherever it strikes. */
    b->job.traced_faults.len = 0;
    BB_EACH (struct bb_inquiry *, inquiry, &b->inquiries)
        if (sort_out(b, *inquiry, &any_live, err) < 0)
            return -1;
    if (any_live && run_passing_end(b, err) < 0)
        return -1;
    BB_EACH (struct bb_inquiry *, inquiry, &b->inquiries)
        if (bb_inquiry_is_live(*inquiry) && bb_runners_compare(b, *inquiry, err) < 0)
            return -1;
    return 0;
}
