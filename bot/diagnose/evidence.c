/* What the trials say of one break, and asking for more trials and facts. */
#include "diagnosis.h"

#include "bisectbot/log/judge.h"

#include <math.h>
#include <string.h>

enum {
    PASSES_MAX = 80,
    UNANSWERED_MAX = 3, /* runs of one candidate in which something else fails first */
    FINDINGS_MAX = 16,  /* of one break */
};

bool bb_trial_passed(const struct bb_trial *trial)
{
    return trial->state == BB_TRIAL_DONE && trial->result.step == BB_STEP_RUN &&
           trial->result.ending == BB_ENDED_PASSED;
}

bool bb_trial_build_failed(const struct bb_trial *trial)
{
    return trial->state == BB_TRIAL_DONE && trial->result.step == BB_STEP_BUILD;
}

bool bb_is_steady(const struct bb_break *b)
{
    enum bb_failure_kind kind = b->failure.kind;
    return kind == BB_KIND_COMPILE || kind == BB_KIND_LINK || kind == BB_KIND_CONFIGURE ||
           kind == BB_KIND_SYMBOL || kind == BB_KIND_ABI || kind == BB_KIND_MISMATCH ||
           kind == BB_KIND_RESOLVE;
}

const struct bb_failure *bb_shown_in(const struct bb_trial *trial, const struct bb_failure *failure)
{
    if (trial->state != BB_TRIAL_DONE || trial->result.ending == BB_ENDED_UNTESTABLE ||
        trial->candidate.purpose == BB_FOR_TRACE)
        return NULL;
    const struct bb_failure *same = bb_failures_find(&trial->reading.failures, failure);
    BB_EACH (const struct bb_failure, other, &trial->reading.failures)
        if (!same && bb_failure_same_break(other, failure))
            same = other;
    return same;
}

/* The first trial that shows the break with some selection of tests. */
struct witness {
    const struct bb_trial *trial; /* NULL if there is none */
    struct bb_failure failure;    /* as it shows it: the CI job may have run other things first */
    bool was_fatal;               /* nothing else failed after it, and the step failed */
};

static struct witness find_witness(const struct bb_diagnosis *d, const struct bb_break *b,
                                   const char *tests)
{
    struct witness witness = {.failure = b->failure};
    BB_EACH (struct bb_trial *const, each, &d->facts->trials) {
        const struct bb_trial *trial = *each;
        const struct bb_failure *shown =
            bb_text_equal(trial->candidate.tests, tests) ? bb_shown_in(trial, &b->failure) : NULL;
        if (shown && !witness.trial) {
            witness = (struct witness){trial, bb_failure_in_tests_of(d->arena, shown, &b->failure),
                                       trial->result.ending == BB_ENDED_FAILED};
            BB_EACH (const struct bb_failure, other, &trial->reading.failures)
                witness.was_fatal &= other->last_line <= shown->last_line;
        } else if (shown && bb_failure_of_other_tests(shown, &witness.failure) &&
                   bb_candidate_same_code(&trial->candidate, &witness.trial->candidate, NULL)) {
            /* It strikes another test in each run, as a leak or a race may. */
            witness.failure.tests.len = 0;
        }
    }
    return witness;
}

static enum bb_outcome outcome_of(const struct bb_trial *trial, const struct witness *witness)
{
    /* A narrowed run that has never shown the break may simply leave its test out. */
    if (trial->state != BB_TRIAL_DONE || trial->refusal ||
        trial->candidate.purpose == BB_FOR_TRACE || (!witness->trial && trial->candidate.tests))
        return BB_OUTCOME_UNKNOWN;
    /* An error that ends the step is not the same as one that is printed and handled. */
    if (witness->was_fatal && !witness->failure.tests.len && bb_trial_passed(trial) &&
        bb_shown_in(trial, &witness->failure))
        return BB_OUTCOME_ABSENT;
    bool ended_with_it = witness->trial && witness->trial->result.ending != BB_ENDED_PASSED;
    return bb_reading_break_outcome(&trial->reading, &trial->result, &witness->failure,
                                    ended_with_it ? &witness->trial->result.step : NULL);
}

/* An older downstream may not have the tests that are named. */
static const char *tests_for(const struct bb_break *b, const struct bb_candidate *candidate)
{
    return bb_candidate_find(candidate, (struct bb_component){BB_DOWNSTREAM, NULL}) ? NULL
                                                                                    : b->tests;
}

static bool counts(const struct bb_diagnosis *d, const struct bb_break *b,
                   const struct bb_trial *trial, enum bb_outcome outcome)
{
    const struct bb_candidate *candidate = &trial->candidate;
    if (trial->state == BB_TRIAL_CANCELLED || candidate->round.number != d->round.number ||
        candidate->purpose == BB_FOR_TRACE)
        return false;
    /* Another runner may be able to run what this one could not. */
    if (trial->refusal && candidate->runner && !b->runner && candidate->purpose != BB_FOR_PROOF)
        return false;
    if (bb_trial_build_failed(trial) || trial->refusal)
        return true;
    /* A run of all the tests counts beside narrowed ones only where it shows the break. */
    if (!bb_text_equal(candidate->tests, tests_for(b, candidate)) && outcome != BB_OUTCOME_PRESENT)
        return false;
    return !b->runner ||
           bb_text_equal(b->runner,
                         trial->state == BB_TRIAL_DONE ? trial->result.runner : candidate->runner);
}

static void learn_rate(const struct bb_diagnosis *d, struct bb_break *b)
{
    const struct bb_trials *trials = &d->facts->trials;
    size_t present = 0, absent = 0;
    b->flaky = false;
    for (size_t i = 0; i < trials->len; i++) {
        const struct bb_candidate *one = &trials->items[i]->candidate;
        if (!b->counts[i] || bb_candidate_is_mixed(one))
            continue;
        present += b->outcomes[i] == BB_OUTCOME_PRESENT;
        bool fails_too = false;
        for (size_t k = 0; b->outcomes[i] == BB_OUTCOME_ABSENT && k < trials->len; k++) {
            const struct bb_candidate *other = &trials->items[k]->candidate;
            if (!b->counts[k] || b->outcomes[k] != BB_OUTCOME_PRESENT ||
                !bb_candidate_same_code(one, other, NULL))
                continue;
            fails_too = true;
            /* A difference between two ways of running it need not be chance. */
            b->flaky |= bb_candidate_starts_clean(one) == bb_candidate_starts_clean(other) &&
                        bb_candidate_same_builds(one, other);
            if (b->flaky)
                break;
        }
        absent += fails_too;
    }
    b->rate = b->flaky ? (double)present / (double)(present + absent + 1) : 1;
}

void bb_weigh_trials(struct bb_diagnosis *d, struct bb_break *b)
{
    const struct bb_trials *trials = &d->facts->trials;
    struct witness whole = find_witness(d, b, NULL);
    struct witness narrowed = d->narrowed ? find_witness(d, b, d->narrowed) : (struct witness){0};
    b->tests = narrowed.trial ? d->narrowed : NULL;
    b->outcomes = bb_arena_alloc(d->arena, trials->len, sizeof(*b->outcomes));
    b->counts = bb_arena_alloc(d->arena, trials->len, sizeof(*b->counts));
    for (size_t i = 0; i < trials->len; i++) {
        const struct bb_trial *trial = trials->items[i];
        const char *tests = trial->candidate.tests;
        if (!tests || bb_text_equal(tests, d->narrowed))
            b->outcomes[i] = outcome_of(trial, tests ? &narrowed : &whole);
        b->counts[i] = counts(d, b, trial, b->outcomes[i]);
    }
    learn_rate(d, b);
}

struct bb_tally bb_tally(const struct bb_diagnosis *d, const struct bb_break *b,
                         const struct bb_candidate *candidate)
{
    struct bb_tally tally = {0};
    for (size_t i = 0; i < d->facts->trials.len; i++) {
        const struct bb_trial *trial = d->facts->trials.items[i];
        if (!b->counts[i] || trial->state != BB_TRIAL_DONE ||
            !bb_candidate_same_code(&trial->candidate, candidate, NULL) ||
            !bb_candidate_same_builds(&trial->candidate, candidate))
            continue;
        tally.last = trial;
        if (b->outcomes[i] == BB_OUTCOME_PRESENT) {
            tally.present++;
            tally.failing = trial;
        } else if (b->outcomes[i] == BB_OUTCOME_ABSENT) {
            tally.absent++;
            tally.passing = trial;
        } else {
            tally.unknown++;
        }
    }
    return tally;
}

size_t bb_passes_needed(const struct bb_diagnosis *d, const struct bb_break *b)
{
    if (!b->flaky)
        return 1;
    double doubt = fmin(fmax(1 - d->facts->confidence, 1e-9), 0.01);
    return (size_t)fmin(ceil(log(doubt) / log(1 - b->rate)), PASSES_MAX);
}

enum bb_seen bb_try_candidate(struct bb_diagnosis *d, struct bb_break *b,
                              const struct bb_candidate *candidate)
{
    struct bb_tally tally = bb_tally(d, b, candidate);
    if (tally.present)
        return BB_SEEN_PRESENT;
    if (tally.absent >= bb_passes_needed(d, b))
        return BB_SEEN_ABSENT;
    bool never_ran = tally.last && (tally.last->result.step <= BB_STEP_INSTALL ||
                                    tally.last->result.ending == BB_ENDED_UNTESTABLE);
    if (never_ran || tally.unknown >= UNANSWERED_MAX + 2 * tally.absent)
        return BB_SEEN_UNKNOWN;
    bb_want(d, b, *candidate);
    return BB_SEEN_WAITING;
}

static bool same_build(const struct bb_revision *one, const struct bb_revision *other)
{
    return bb_text_equal(bb_revision_beneath(one), bb_revision_beneath(other)) &&
           bb_revision_origin(one) == bb_revision_origin(other) && one->rebuild == other->rebuild &&
           one->clean_build == other->clean_build && bb_text_equal(one->like, other->like) &&
           bb_text_equal(one->patch_is_overlay ? NULL : one->reverted,
                         other->patch_is_overlay ? NULL : other->reverted);
}

static bool is_built(const struct bb_diagnosis *d, const struct bb_revision *revision)
{
    const struct bb_axis *range = d->facts->range;
    BB_EACH (struct bb_trial *const, trial, &d->facts->trials) {
        const struct bb_revision *other =
            bb_candidate_find(&(*trial)->candidate, revision->component);
        if ((*trial)->state != BB_TRIAL_CANCELLED && other && same_build(revision, other))
            return true;
    }
    size_t commit = range && revision->component.kind == BB_UPSTREAM
                        ? bb_axis_find(range, bb_revision_beneath(revision))
                        : BB_NO_COMMIT;
    return commit != BB_NO_COMMIT && range->commits[commit].built &&
           same_build(revision,
                      &(struct bb_revision){.commit = range->ids[commit], .from = BB_FROM_BUILD});
}

bool bb_needs_build(const struct bb_diagnosis *d, const struct bb_candidate *candidate)
{
    BB_EACH (const struct bb_revision, revision, &candidate->revisions)
        if (bb_revision_origin(revision) == BB_FROM_BUILD && !is_built(d, revision))
            return true;
    return false;
}

bool bb_want_as_is(struct bb_diagnosis *d, struct bb_break *b, struct bb_candidate candidate)
{
    candidate.round = d->round;
    for (size_t i = 0; i < d->facts->trials.len; i++) {
        const struct bb_trial *trial = d->facts->trials.items[i];
        if (trial->state == BB_TRIAL_PENDING && bb_candidate_equal(&trial->candidate, &candidate)) {
            d->needed[i] = true;
            return false;
        }
    }
    BB_PUSH(d->arena, &b->wanted,
            (struct bb_experiment){candidate, bb_needs_build(d, &candidate), d->optional});
    return false;
}

bool bb_want(struct bb_diagnosis *d, struct bb_break *b, struct bb_candidate candidate)
{
    candidate.tests = tests_for(b, &candidate);
    candidate.runner = b->runner ? b->runner : candidate.runner;
    return bb_want_as_is(d, b, candidate);
}

const struct bb_trial *bb_run_once(struct bb_diagnosis *d, struct bb_break *b,
                                   struct bb_candidate candidate)
{
    candidate.round = d->round;
    BB_EACH (struct bb_trial *const, trial, &d->facts->trials)
        if ((*trial)->state == BB_TRIAL_DONE &&
            bb_candidate_equal(&(*trial)->candidate, &candidate))
            return *trial;
    bb_want_as_is(d, b, candidate);
    return NULL;
}

const struct bb_answer *bb_ask(struct bb_diagnosis *d, struct bb_question question)
{
    const char *parts[] = {
        question.component.name,
        question.from.commit,
        question.from.version,
        question.to.commit,
        question.to.version,
        question.commit,
        question.failure ? question.failure->signature : NULL,
        question.failing_trace ? question.failing_trace->id : NULL,
        question.passing_trace ? question.passing_trace->id : NULL,
    };
    for (size_t i = 0; i < BB_COUNT(parts); i++)
        parts[i] = parts[i] ? parts[i] : "";
    question.optional |= d->optional;
    question.key =
        bb_text_format(d->arena, "%d %d %zu %d %p %s", question.kind, question.component.kind,
                       question.steps, question.find_fix, (const void *)question.axis,
                       bb_texts_join(d->arena, &BB_TEXTS_OF(parts), "\t"));
    const size_t *place = bb_map_find(&d->facts->answered, question.key, strlen(question.key));
    if (place)
        return d->facts->answers.items[*place];
    if (question.rest) {
        struct bb_candidate *rest = BB_NEW(d->arena, struct bb_candidate);
        *rest = *question.rest;
        question.rest = rest;
    }
    BB_PUSH(d->arena, &d->plan->questions, question);
    return NULL;
}

const char *bb_number(const struct bb_diagnosis *d, size_t number)
{
    return bb_text_format(d->arena, "%zu", number);
}

const char *bb_short(const struct bb_diagnosis *d, const char *commit)
{
    return bb_text_format(d->arena, "%.7s", commit);
}

const char *bb_name(const struct bb_diagnosis *d, const struct bb_candidate *candidate)
{
    return bb_candidate_name(d->arena, candidate);
}

const char *bb_trial_reason(const struct bb_trial *trial)
{
    if (trial->refusal)
        return trial->reason;
    if (trial->result.ending != BB_ENDED_UNTESTABLE && trial->reading.failures.len)
        return trial->reading.failures.items[0].summary;
    if (bb_trial_passed(trial))
        return "the test did not run";
    return trial->result.output ? "its step exits with 125" : "there is no such build to fetch";
}

struct bb_candidate bb_code_of(const struct bb_trial *trial)
{
    return (struct bb_candidate){.revisions = trial->candidate.revisions};
}

void bb_restate(const struct bb_break *b, struct bb_finding *finding, enum bb_cause cause)
{
    *finding = (struct bb_finding){.cause = cause,
                                   .failure = b->failure,
                                   .flaky = b->flaky,
                                   .failure_rate = b->flaky ? b->rate : 0};
}

struct bb_finding *bb_add_finding(struct bb_diagnosis *d, struct bb_break *b, enum bb_cause cause)
{
    struct bb_findings *all = &b->findings;
    if (!all->items)
        all->items = bb_arena_alloc(d->arena, FINDINGS_MAX, sizeof(*all->items));
    /* The searches that add findings stop well before this. */
    all->len = BB_MIN(all->len + 1, FINDINGS_MAX);
    bb_restate(b, &all->items[all->len - 1], cause);
    all->items[all->len - 1].open = true;
    return &all->items[all->len - 1];
}
