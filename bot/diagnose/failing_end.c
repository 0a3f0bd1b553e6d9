/* Before anything is spent on a break, it must show twice. */
#include "diagnosis.h"

#include <math.h>

enum {
    FEWEST_RUNS = 3,
    MOST_RUNS = 30,
    LEAST_PATIENCE_S = 600,
    SIGHTINGS = 2,
};

static bool was_refused(const struct bb_diagnosis *d, const struct bb_revision *wheel)
{
    BB_EACH (struct bb_trial *const, trial, &d->facts->trials) {
        const struct bb_revisions *revisions = &(*trial)->candidate.revisions;
        if ((*trial)->refusal && revisions->len == 1 && bb_revision_equal(revisions->items, wheel))
            return true;
    }
    return false;
}

bool bb_end_candidate(struct bb_diagnosis *d, const struct bb_break *b, bool failing,
                      struct bb_candidate *candidate)
{
    const struct bb_case *facts = d->facts;
    const struct bb_axis *range = facts->range;
    const struct bb_end *end = failing ? &facts->bad : &facts->good;
    *candidate = bb_hold_back(d, (struct bb_candidate){0}, failing ? &b->held : NULL);
    if (!range)
        return true;
    struct bb_revision wheel = {
        .component = range->component, .commit = end->commit, .version = end->version};
    bool can_build = range->unpublished != BB_FROM_WHEEL || range->fetches;
    if (end->published && !b->builds_only && !(can_build && was_refused(d, &wheel))) {
        *candidate = bb_candidate_with(d->arena, *candidate, wheel);
        return true;
    }
    struct bb_probe probe = {.commit = failing == facts->find_fix ? range->old_end : range->new_end,
                             .from = range->unpublished == BB_FROM_SOURCE ? BB_FROM_SOURCE
                                                                          : BB_FROM_BUILD};
    if (can_build)
        *candidate =
            bb_candidate_at(d, b, &(struct bb_scope){.axis = range, .rest = *candidate}, probe);
    return can_build && (range->unpublished != BB_FROM_WHEEL ||
                         bb_candidate_find(candidate, BB_THE_UPSTREAM)->from == BB_FROM_FETCH);
}

bool bb_is_patient(const struct bb_diagnosis *d, size_t runs)
{
    struct bb_search_costs costs = bb_costs(d, d->facts->range);
    double patience = fmax(costs.build / 2, LEAST_PATIENCE_S) / costs.run;
    return runs < FEWEST_RUNS || (runs < MOST_RUNS && (double)runs < patience);
}

/* Runs the failing end until it has shown the break twice, or there is no hope of that. */
static enum bb_seen reproduce(struct bb_diagnosis *d, struct bb_break *b,
                              const struct bb_candidate *bad)
{
    struct bb_tally tally = bb_tally(d, b, bad);
    size_t runs = tally.present + tally.absent + tally.unknown;
    /* A build is too dear to repeat here. The proof does that. */
    if (tally.present >= SIGHTINGS || (tally.present && bb_trial_build_failed(tally.last)))
        return BB_SEEN_PRESENT;
    bool may_be_flaky =
        (tally.absent || tally.present) && !bb_is_steady(b) && b->failure.kind != BB_KIND_INFRA;
    bool ran = !tally.last || (tally.last->result.ending != BB_ENDED_UNTESTABLE &&
                               (tally.last->result.step > BB_STEP_INSTALL || tally.present));
    if (ran && (may_be_flaky ? bb_is_patient(d, runs - tally.present) : runs < FEWEST_RUNS)) {
        bb_want(d, b, *bad);
        return BB_SEEN_WAITING;
    }
    return BB_SEEN_ABSENT;
}

/* A break that nobody asked about is followed only if it comes again. */
static enum bb_seen comes_again(struct bb_diagnosis *d, struct bb_break *b)
{
    const struct bb_trial *first = NULL;
    size_t sightings = b->logged;
    for (size_t i = 0; i < d->facts->trials.len; i++) {
        if (b->counts[i] && b->outcomes[i] == BB_OUTCOME_PRESENT) {
            first = first ? first : d->facts->trials.items[i];
            sightings++;
        }
    }
    if (!first) {
        if (b->logged && !b->failure.in_baseline)
            bb_note(d, BB_NOTE_ONLY_IN_LOG, b->failure.summary);
        return BB_SEEN_ABSENT;
    }
    if (sightings >= SIGHTINGS || bb_is_steady(b))
        return BB_SEEN_PRESENT;
    struct bb_tally tally = bb_tally(d, b, &first->candidate);
    if (tally.absent + tally.unknown < FEWEST_RUNS) {
        bb_want(d, b, first->candidate);
        return BB_SEEN_WAITING;
    }
    bb_note(d, BB_NOTE_HAPPENED_ONCE, b->failure.summary);
    return BB_SEEN_ABSENT;
}

bool bb_follow(struct bb_diagnosis *d, struct bb_break *b)
{
    struct bb_candidate bad;
    if (d->facts->missing.package) {
        bb_explain_missing_wheel(d, b);
        return true;
    }
    bb_weigh_trials(d, b);
    if (d->facts->dry_run)
        return d->facts->range && bb_blame_upstream(d, b, (struct bb_candidate){0});
    if (!bb_check_contradictions(d, b))
        return false;

    bb_end_candidate(d, b, true, &bad);
    enum bb_seen seen = b->required ? reproduce(d, b, &bad) : comes_again(d, b);
    if (seen == BB_SEEN_WAITING)
        return false;
    if (seen == BB_SEEN_ABSENT && !b->required)
        return true;
    if (seen == BB_SEEN_ABSENT && !bb_explain_unseen(d, b, &bad))
        return false;
    if (b->findings.len)
        return true;
    const struct bb_trial *failing = bb_tally(d, b, &bad).failing;
    b->builds_only |= failing && bb_trial_build_failed(failing);
    if (b->failure.unidentified)
        bb_note(d, BB_NOTE_UNIDENTIFIED);
    return bb_blame_roll(d, b);
}
