/* What the trials say about one failure. */
#include "bisection.h"

#include "bisectbot/trial/lineup.h"

#include "bisectbot/log/judge.h"

#include <math.h>

enum {
    INQUIRIES_MAX = 200,
    CONFIRMING_RUNS = 3,
    PASSES_MAX = 40,
};

/* The chance of calling a failure gone when it only failed to strike. */
static const double MISS_CHANCE = 0.002;

void bb_note(struct bb_bisection *b, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    bb_texts_add(b->job.arena, &b->report->notes, bb_text_vformat(b->job.arena, format, arguments));
    va_end(arguments);
}

int bb_excuse(struct bb_bisection *b, int status, const struct bb_error *err)
{
    if (status == 0 || err->kind == BB_ERROR_CANCELLED)
        return status;
    bb_trials_cancel_all(&b->job);
    bb_note(b, "A further check could not be made: %s", bb_error_line(b->job.arena, err));
    return 0;
}

struct bb_inquiry *bb_inquiry_add(struct bb_bisection *b, const struct bb_failure *failure)
{
    BB_EACH (struct bb_inquiry *, inquiry, &b->inquiries)
        if (bb_failure_same(&(*inquiry)->failure, failure))
            return *inquiry;
    if (b->inquiries.len == INQUIRIES_MAX) {
        bb_note(b, "Only the first %d distinct failures were traced.", INQUIRIES_MAX);
        b->too_many = true;
        return NULL;
    }
    struct bb_inquiry *inquiry = BB_NEW(b->job.arena, struct bb_inquiry);
    inquiry->failure = *failure;
    inquiry->range = &b->range;
    BB_PUSH(b->job.arena, &b->inquiries, inquiry);
    BB_PUSH(b->job.arena, &b->job.traced, *failure);
    return inquiry;
}

bool bb_inquiry_is_live(const struct bb_inquiry *inquiry)
{
    return !inquiry->settled && !inquiry->dropped;
}

bool bb_inquiry_is_steady(const struct bb_inquiry *inquiry)
{
    enum bb_failure_kind kind = inquiry->failure.kind;
    return kind == BB_KIND_COMPILE || kind == BB_KIND_LINK || kind == BB_KIND_CONFIGURE ||
           kind == BB_KIND_SYMBOL || kind == BB_KIND_ABI || kind == BB_KIND_MISMATCH ||
           kind == BB_KIND_RESOLVE;
}

void bb_inquiry_settle(struct bb_inquiry *inquiry, enum bb_cause cause, const char *evidence,
                       const char *advice)
{
    inquiry->settled = true;
    inquiry->open = cause == BB_CAUSE_NOT_REPRODUCED;
    inquiry->finding = (struct bb_finding){
        .cause = cause, .failure = inquiry->failure, .evidence = evidence, .advice = advice};
}

static bool shows(const struct bb_inquiry *inquiry, const struct bb_trial *trial)
{
    return trial->state == BB_TRIAL_DONE && trial->result.ending != BB_ENDED_UNTESTABLE &&
           bb_failures_find(&trial->reading.failures, &inquiry->failure);
}

/* The first trial that shows the failure with these tests selected. */
static const struct bb_trial *witness(const struct bb_bisection *b,
                                      const struct bb_inquiry *inquiry, const char *tests)
{
    BB_EACH (struct bb_trial *, trial, &b->job.trials)
        if (bb_text_equal((*trial)->candidate.tests, tests) && shows(inquiry, *trial))
            return *trial;
    return NULL;
}

bool bb_inquiry_is_seen(const struct bb_bisection *b, const struct bb_inquiry *inquiry)
{
    BB_EACH (struct bb_trial *, trial, &b->job.trials)
        if (!(*trial)->candidate.siblings && shows(inquiry, *trial))
            return true;
    return false;
}

enum bb_outcome bb_inquiry_outcome(const struct bb_bisection *b, const struct bb_inquiry *inquiry,
                                   const struct bb_trial *trial)
{
    if (trial->state != BB_TRIAL_DONE || trial->refusal)
        return BB_OUTCOME_UNKNOWN;
    const struct bb_trial *seen = witness(b, inquiry, trial->candidate.tests);
    /* A narrowed run that has never shown the failure may simply leave its test out. */
    if (!seen && trial->candidate.tests)
        return BB_OUTCOME_UNKNOWN;
    bool ended_with_it = seen && seen->result.ending != BB_ENDED_PASSED;
    /* As a trial shows it: the CI job may have run other things before it. */
    const struct bb_failure *traced =
        seen ? bb_failures_find(&seen->reading.failures, &inquiry->failure) : &inquiry->failure;
    return bb_reading_outcome(&trial->reading, &trial->result, traced,
                              ended_with_it ? &seen->result.step : NULL);
}

struct bb_candidate bb_inquiry_adapt(const struct bb_bisection *b, const struct bb_inquiry *inquiry,
                                     struct bb_candidate candidate)
{
    /* An older downstream may not have the tests that are named. */
    bool narrow = b->tests && !candidate.downstream && witness(b, inquiry, b->tests);
    candidate.tests = narrow ? b->tests : NULL;
    candidate.runner = inquiry->runner;
    return candidate;
}

int bb_inquiry_try(struct bb_bisection *b, const struct bb_inquiry *inquiry,
                   const struct bb_candidate *candidate, size_t passes, enum bb_outcome *outcome,
                   struct bb_error *err)
{
    struct bb_candidate adapted = bb_inquiry_adapt(b, inquiry, *candidate);
    *outcome = BB_OUTCOME_ABSENT;
    for (size_t repeat = 0; repeat < passes && *outcome == BB_OUTCOME_ABSENT; repeat++) {
        const struct bb_trial *trial = NULL;
        if (bb_trials_get(&b->job, &adapted, repeat, &trial, err) < 0)
            return -1;
        *outcome = bb_inquiry_outcome(b, inquiry, trial);
    }
    return 0;
}

size_t bb_inquiry_passes_needed(const struct bb_inquiry *inquiry)
{
    double rate = inquiry->decision.failure_rate;
    if (!inquiry->decision.flaky || rate <= 0 || rate >= 1)
        return 1;
    return (size_t)fmin(ceil(log(MISS_CHANCE) / log(1 - rate)), PASSES_MAX);
}

bool bb_inquiry_needs_matching_wheels(const struct bb_bisection *b,
                                      const struct bb_inquiry *inquiry)
{
    return inquiry->failure.kind == BB_KIND_MISMATCH && !inquiry->range->upstream &&
           bb_job_uses_wheels(&b->job) && bb_lineup_has_fixed_sibling(&b->job);
}

int bb_inquiry_confirm(struct bb_bisection *b, struct bb_inquiry *inquiry, struct bb_error *err)
{
    const struct bb_trial *first = NULL, *trial = NULL;
    size_t sightings = inquiry->logged;
    BB_EACH (struct bb_trial *, each, &b->job.trials) {
        sightings += shows(inquiry, *each);
        first = !first && shows(inquiry, *each) ? *each : first;
    }
    if (inquiry->required || !first || sightings > 1 || bb_inquiry_is_steady(inquiry))
        return 0;
    for (size_t i = 1; i <= CONFIRMING_RUNS; i++) {
        if (bb_trials_get(&b->job, &first->candidate, first->repeat + i, &trial, err) < 0)
            return -1;
        if (shows(inquiry, trial))
            return 0;
    }
    inquiry->dropped = true;
    bb_note(b, "This happened once and not again: %s", inquiry->failure.summary);
    return 0;
}

bool bb_inquiry_tries(const struct bb_inquiry *inquiry, const struct bb_trial *trial, size_t commit)
{
    const struct bb_search_commit *commits = inquiry->range->graph.commits;
    struct bb_probe probe;
    return trial->state == BB_TRIAL_DONE && !trial->candidate.mixed &&
           !(inquiry->builds_only && trial->candidate.version) &&
           (!inquiry->runner || bb_text_equal(inquiry->runner, trial->result.runner)) &&
           bb_range_probe(inquiry->range, &trial->candidate, &probe) &&
           commits[probe.commit].code == commits[commit].code;
}

struct bb_outcomes bb_inquiry_tally(const struct bb_bisection *b, const struct bb_inquiry *inquiry,
                                    size_t commit)
{
    struct bb_outcomes tally = {0};
    BB_EACH (struct bb_trial *, trial, &b->job.trials) {
        if (!bb_inquiry_tries(inquiry, *trial, commit))
            continue;
        enum bb_outcome outcome = bb_inquiry_outcome(b, inquiry, *trial);
        tally.present += outcome == BB_OUTCOME_PRESENT;
        tally.absent += outcome == BB_OUTCOME_ABSENT;
    }
    return tally;
}
