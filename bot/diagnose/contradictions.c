/* Trials of one candidate that disagree. Chance is the search's business; these are the
 * disagreements that chance does not explain. */
#include "diagnosis.h"

#include <math.h>

enum {
    ROUNDS_MAX = 4,
    RUNS_ON_EACH_RUNNER = 6, /* before a difference between two counts */
    COMPARISONS_MAX = 3,     /* a flaky test differs everywhere, and each look is a chance to err */
};

static const double TURNED_CHANCE = 1e-4;

bool bb_start_over(struct bb_diagnosis *d, unsigned distrust)
{
    if (d->round.number + 1 >= ROUNDS_MAX)
        return false;
    d->next_round = (struct bb_round){d->round.number + 1, d->round.distrust | distrust};
    return true;
}

enum bb_searched bb_withdraw(struct bb_diagnosis *d, struct bb_break *b, unsigned distrust,
                             struct bb_finding *finding)
{
    /* Nothing is started over for what the verdict does not need. */
    if (!d->optional && b->required && bb_start_over(d, distrust))
        return BB_SEARCH_WAITING;
    bb_restate(b, finding, BB_CAUSE_UNDECIDED);
    finding->open = true;
    bb_say(d, &finding->grounds, BB_SAY_CONTRADICTORY);
    bb_say(d, &finding->actions, BB_DO_STEADY_MACHINE);
    return BB_SEARCH_DONE;
}

/* Whether the runner goes on giving this outcome. BB_SEEN_PRESENT stands for yes. */
static enum bb_seen stays(struct bb_diagnosis *d, struct bb_break *b, const struct bb_trial *trial,
                          enum bb_outcome outcome)
{
    struct bb_break there = *b;
    struct bb_candidate candidate = trial->candidate;
    there.runner = candidate.runner = trial->result.runner;
    bb_weigh_trials(d, &there);
    struct bb_tally tally = bb_tally(d, &there, &candidate);
    size_t same = outcome == BB_OUTCOME_PRESENT ? tally.present : tally.absent;
    if (same < tally.present + tally.absent + tally.unknown)
        return BB_SEEN_ABSENT;
    if (same >= RUNS_ON_EACH_RUNNER)
        return BB_SEEN_PRESENT;
    if (!bb_texts_contain(&d->facts->runners, there.runner))
        return BB_SEEN_ABSENT;
    bb_want(d, b, candidate);
    return BB_SEEN_WAITING;
}

/* Averaged, a fault of one machine would look like a flaky test. So only one of two runners that
 * contradict each other is listened to. */
static bool compare_runners(struct bb_diagnosis *d, struct bb_break *b)
{
    const struct bb_trials *trials = &d->facts->trials;
    BB_VEC(const struct bb_candidate *) compared = {0};
    for (size_t i = 0; i < trials->len && compared.len < COMPARISONS_MAX; i++) {
        const struct bb_trial *failing = trials->items[i], *passing = NULL;
        bool is_new = b->counts[i] && b->outcomes[i] == BB_OUTCOME_PRESENT;
        BB_EACH (const struct bb_candidate *, known, &compared)
            is_new = is_new && !bb_candidate_same_code(*known, &failing->candidate, NULL);
        for (size_t k = 0; is_new && k < trials->len; k++)
            if (b->counts[k] && b->outcomes[k] == BB_OUTCOME_ABSENT &&
                !bb_text_equal(trials->items[k]->result.runner, failing->result.runner) &&
                bb_candidate_same_code(&trials->items[k]->candidate, &failing->candidate, NULL))
                passing = trials->items[k];
        if (!passing)
            continue;
        BB_PUSH(d->scratch, &compared, &failing->candidate);
        enum bb_seen steady = stays(d, b, failing, BB_OUTCOME_PRESENT);
        if (steady == BB_SEEN_PRESENT)
            steady = stays(d, b, passing, BB_OUTCOME_ABSENT);
        if (steady == BB_SEEN_WAITING)
            return false;
        if (steady == BB_SEEN_ABSENT)
            continue;
        struct bb_candidate good;
        bool at_good_end = bb_end_candidate(d, b, false, &good) &&
                           bb_candidate_same_code(&good, &failing->candidate, NULL);
        b->runner = (at_good_end ? passing : failing)->result.runner;
        bb_note(d, BB_NOTE_RUNNERS_DISAGREE, bb_name(d, &failing->candidate),
                failing->result.runner, passing->result.runner, bb_number(d, RUNS_ON_EACH_RUNNER),
                b->runner);
        bb_weigh_trials(d, b);
        break;
    }
    return true;
}

/* Whether what one trial left behind decided another: a clean start or another build gave another
 * outcome, or a repeat failed in a new way. */
static bool left_something_behind(const struct bb_diagnosis *d, const struct bb_break *b,
                                  unsigned *distrust)
{
    const struct bb_trials *trials = &d->facts->trials;
    for (size_t late = 1; late < trials->len; late++) {
        const struct bb_trial *trial = trials->items[late];
        const struct bb_candidate *now = &trial->candidate;
        if (!b->counts[late] || trial->state != BB_TRIAL_DONE || bb_candidate_is_mixed(now))
            continue;
        bool answers = b->outcomes[late] != BB_OUTCOME_UNKNOWN;
        bool fails_anew = !answers && !bb_candidate_starts_clean(now) && !trial->refusal &&
                          trial->result.step == BB_STEP_RUN && !bb_trial_passed(trial);
        for (size_t early = 0; (fails_anew || (answers && !b->flaky)) && early < late; early++) {
            const struct bb_candidate *then = &trials->items[early]->candidate;
            if (!b->counts[early] || b->outcomes[early] == BB_OUTCOME_UNKNOWN ||
                b->outcomes[early] == b->outcomes[late] || !bb_candidate_same_code(then, now, NULL))
                continue;
            *distrust = bb_candidate_same_builds(then, now) ? 0 : BB_DISTRUST_KEPT_BUILDS;
            return true;
        }
    }
    return false;
}

/* Whether the candidates that once had this outcome have since had the other too often for luck.
 * That is a change of the machine, which would otherwise pass for a flake. */
static bool has_turned(const struct bb_diagnosis *d, const struct bb_break *b, enum bb_outcome from)
{
    const struct bb_trials *trials = &d->facts->trials;
    BB_VEC(const struct bb_candidate *) seen = {0};
    double same = 0, other = 0, streak = 0;
    for (size_t i = 0; b->flaky && i < trials->len; i++) {
        const struct bb_candidate *candidate = &trials->items[i]->candidate;
        bool was_seen = false;
        if (!b->counts[i] || b->outcomes[i] == BB_OUTCOME_UNKNOWN)
            continue;
        BB_EACH (const struct bb_candidate *, known, &seen)
            was_seen = was_seen || (bb_candidate_same_code(*known, candidate, NULL) &&
                                    bb_candidate_same_builds(*known, candidate));
        if (b->outcomes[i] != from) {
            streak += was_seen;
            continue;
        }
        same++;
        other += streak;
        streak = 0;
        if (!was_seen)
            BB_PUSH(d->scratch, &seen, candidate);
    }
    double rate = same / (same + other + 3);
    /* Passes on clean candidates say nothing of a flake's rate, so they get little weight. */
    if (from == BB_OUTCOME_ABSENT)
        rate = fmin(rate, 0.5);
    return same > 1 && pow(1 - rate, streak) < TURNED_CHANCE;
}

bool bb_check_contradictions(struct bb_diagnosis *d, struct bb_break *b)
{
    unsigned distrust = 0;
    if (d->facts->runners.len > 1 && !compare_runners(d, b))
        return false;
    bool contradicted = left_something_behind(d, b, &distrust) ||
                        has_turned(d, b, BB_OUTCOME_PRESENT) || has_turned(d, b, BB_OUTCOME_ABSENT);
    return !contradicted || !b->required || !bb_start_over(d, distrust);
}
