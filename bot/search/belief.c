/* The probability model.
 *
 * One cause explains the failure: a commit, the published wheels from some day on, or nothing,
 * because it was always there. A cause says on which candidates the failure is live. There it shows
 * in each run at one unknown rate, and elsewhere never. So one failing run rules out every cause
 * that calls the candidate clean, while passes only weigh against the causes that call it live:
 *
 *     weight(cause) = prior(cause) * luck(misses)
 *     luck(n)       = the sum over rates r of P(r) * (1 - r)^n
 *
 * `misses` counts the passes on candidates that never failed and that the cause calls live. P(r) is
 * learnt from the candidates that did fail, on which all surviving causes agree.
 *
 * The weights are kept twice. The flat view gives every commit the same prior and knows no hints;
 * verdicts and confidence come from it alone. The steered view starts from the clues' scores and
 * takes in mixed overlays, which either all tell the truth or are all noise; it only picks trials.
 *
 * Failures far rarer than the one sought are taken out beforehand, in evidence.c.
 *
 * History is not monotonic. A candidate that passes too often for luck is clean, and clears the
 * causes that call it live. A failing candidate with no cause left then belongs to an earlier break
 * that was mended. It is set aside as stale, at a price to the causes that leave it unexplained. */
#include "inquiry.h"

#include "bisectbot/base/map.h"

#include <math.h>

static const struct {
    double rate, prior;
} RATES[] = {{1, 0.5}, {0.9, 0.06}, {0.7, 0.1}, {0.5, 0.1}, {0.3, 0.1}, {0.15, 0.08}, {0.05, 0.06}};

#define PRIOR_ALWAYS 0.1
#define PRIOR_WHEELS 0.02
#define PRIOR_MENDED 0.02   /* an earlier break of the same kind inside the range */
#define PRIOR_UNSTEADY 1e-9 /* what is left of the flaky rates for a steady failure */
#define CLEAN_LUCK 1e-3
#define CLUE_TRUST 0.85
#define HINT_NOISE 0.03
#define UNDONE_SHARE 0.05 /* what a reverted commit keeps of its steered prior */
#define SCRIPTS_SHARE 0.2 /* of a commit that changes the binary, and perhaps overlay files too */
#define MAX_BATCH 64      /* the most runs that anything looks ahead */

static void learn_rates(const struct inquiry *inquiry, double *chances)
{
    double present = 0;
    double absent = 0;
    for (size_t i = 0; i < inquiry->candidates.len; i++) {
        const struct candidate *candidate = inquiry->candidates.items[i];
        if (candidate->present && !candidate->mixed) {
            present += candidate->present;
            absent += candidate->absent;
        }
    }
    double top = -INFINITY;
    for (size_t r = 0; r < BB_COUNT(RATES); r++) {
        double prior = RATES[r].prior * (r && inquiry->search->steady ? PRIOR_UNSTEADY : 1);
        chances[r] = log(prior) + present * log(RATES[r].rate);
        if (absent > 0)
            chances[r] += r ? absent * log(1 - RATES[r].rate) : -INFINITY;
        top = fmax(top, chances[r]);
    }
    double total = 0;
    for (size_t r = 0; r < BB_COUNT(RATES); r++) {
        chances[r] = fmax(exp(chances[r] - top), 1e-40);
        total += chances[r];
    }
    for (size_t r = 0; r < BB_COUNT(RATES); r++)
        chances[r] /= total;
}

static void tabulate_luck(struct inquiry *inquiry)
{
    double chances[BB_COUNT(RATES)];
    learn_rates(inquiry, chances);
    inquiry->luck_len = inquiry->search->observation_count + MAX_BATCH + 1;
    inquiry->luck = bb_arena_alloc(inquiry->arena, inquiry->luck_len, sizeof(double));
    for (size_t n = 0; n < inquiry->luck_len; n++) {
        inquiry->luck[n] = 1e-200; /* so that no ratio is of zeros */
        for (size_t r = 0; r < BB_COUNT(RATES); r++) {
            inquiry->luck[n] += chances[r];
            chances[r] = chances[r] > 1e-200 ? chances[r] * (1 - RATES[r].rate) : 0;
        }
    }
    for (size_t i = 0; i < inquiry->candidates.len; i++) {
        struct candidate *candidate = inquiry->candidates.items[i];
        candidate->clean = bb_evidence_passes(candidate) && !candidate->mixed &&
                           inquiry->luck[candidate->absent] < fmin(CLEAN_LUCK, inquiry->doubt);
    }
}

double bb_belief_shows(const struct inquiry *inquiry, unsigned misses, unsigned runs)
{
    return 1 - inquiry->luck[misses + BB_MIN(runs, MAX_BATCH)] / inquiry->luck[misses];
}

bool bb_belief_live(const struct inquiry *inquiry, const struct cause *cause,
                    const struct candidate *candidate)
{
    if (cause->kind == CAUSE_ALWAYS)
        return true;
    if (cause->kind == CAUSE_WHEELS && candidate->wheel == BB_NO_COMMIT)
        return false;
    bool in_base = cause->kind == CAUSE_WHEELS || (cause->kind == CAUSE_NATIVE && candidate->mixed);
    const bool *history = in_base ? candidate->base_history : candidate->history;
    return history[cause->commit] != inquiry->search->find_fix;
}

static bool changes(const size_t *classes, const struct bb_search_commit *commit, size_t at)
{
    for (size_t p = 0; p < commit->parent_count; p++)
        if (classes[commit->parents[p]] == classes[at])
            return false;
    return true;
}

/* A parent of the range stands for whatever came in through it and is not in the old end. */
static bool is_suspect(const struct inquiry *inquiry, size_t at)
{
    const struct bb_search_commit *commit = &inquiry->search->commits[at];
    if (!bb_lineage_on_branch(&inquiry->lineage, at) || at == inquiry->search->old_end)
        return false;
    return changes(inquiry->lineage.code, commit, at);
}

static bool all_parents_fail(const struct inquiry *inquiry, const struct bb_search_commit *commit)
{
    for (size_t p = 0; p < commit->parent_count; p++)
        if (!bb_evidence_fails(inquiry, commit->parents[p]))
            return false;
    return commit->parent_count > 0;
}

static void add_cause(struct inquiry *inquiry, enum cause_kind kind, size_t commit, double flat,
                      double steered)
{
    inquiry->causes.items[inquiry->causes.len++] =
        (struct cause){.kind = kind, .commit = commit, .weight = {flat, steered}};
}

static void add_commit(struct inquiry *inquiry, size_t at, double flat, double steered)
{
    const struct bb_search *search = inquiry->search;
    const struct bb_search_commit *commit = &search->commits[at];
    if (!search->find_fix && all_parents_fail(inquiry, commit))
        return;
    if (commit->undone_by != BB_NO_COMMIT)
        steered *= UNDONE_SHARE;
    double scripts = 0;
    if (search->overlays)
        scripts = changes(inquiry->lineage.binary, commit, at) ? SCRIPTS_SHARE : 1;
    if (scripts > 0)
        add_cause(inquiry, CAUSE_SCRIPTS, at, flat * scripts, steered * scripts);
    if (scripts < 1)
        add_cause(inquiry, CAUSE_NATIVE, at, flat * (1 - scripts), steered * (1 - scripts));
}

static double score_of(const struct bb_search_commit *commit)
{
    return commit->outside || !(commit->score > 0) ? 0 : fmin(commit->score, 1);
}

static bool any_build_fails(const struct inquiry *inquiry)
{
    for (size_t i = 0; i < inquiry->candidates.len; i++) {
        const struct candidate *candidate = inquiry->candidates.items[i];
        if (candidate->present && !candidate->mixed && candidate->wheel == BB_NO_COMMIT)
            return true;
    }
    return false;
}

static void list_causes(struct inquiry *inquiry)
{
    const struct bb_search *search = inquiry->search;
    double suspects = 0;
    double wheels = 0;
    double scores = 0;
    for (size_t i = 0; i < search->commit_count; i++) {
        bool suspect = is_suspect(inquiry, i);
        suspects += suspect;
        scores += suspect ? score_of(&search->commits[i]) : 0;
        wheels += search->commits[i].published && i != search->old_end;
    }
    size_t most = 2 * (size_t)suspects + (size_t)wheels + 1;
    inquiry->causes.items = bb_arena_alloc(inquiry->arena, most, sizeof(struct cause));
    double fault = fmin(fmax(search->wheel_fault, 1e-3), 0.99);
    bool build_fails = any_build_fails(inquiry);
    double trust = CLUE_TRUST / fmax(scores, 1);
    add_cause(inquiry, CAUSE_ALWAYS, search->old_end, PRIOR_ALWAYS, PRIOR_ALWAYS / 2);
    for (size_t i = 0; i < search->commit_count; i++) {
        const struct bb_search_commit *commit = &search->commits[i];
        if (is_suspect(inquiry, i))
            add_commit(inquiry, i, (1 - PRIOR_ALWAYS - PRIOR_WHEELS) / suspects,
                       (1 - fault) * (trust * score_of(commit) + (1 - trust * scores) / suspects));
        if (commit->published && i != search->old_end && (search->find_fix || !build_fails))
            add_cause(inquiry, CAUSE_WHEELS, i, PRIOR_WHEELS / wheels, fault / wheels);
    }
}

/* Whether the candidate is known to lie on the new side of the change sought, or on the old. */
static bool is_on_side(const struct inquiry *inquiry, const struct candidate *candidate, bool newer)
{
    bool failing = newer != inquiry->search->find_fix;
    return bb_evidence_counts(candidate) && (failing ? candidate->present > 0 : candidate->clean);
}

/* Closes the open causes that disagree with the candidate, unless that would leave none. */
static bool narrow(const struct inquiry *inquiry, const struct candidate *candidate, bool *closed,
                   bool even_to_none)
{
    bool live = candidate->present > 0;
    bool any = even_to_none;
    for (size_t i = 0; i < inquiry->causes.len && !any; i++)
        any = !closed[i] && bb_belief_live(inquiry, &inquiry->causes.items[i], candidate) == live;
    for (size_t i = 0; i < inquiry->causes.len && any; i++)
        closed[i] |= bb_belief_live(inquiry, &inquiry->causes.items[i], candidate) != live;
    return any;
}

/* A branch that forked while the earlier break was live carries it until it meets the mend. */
static void spread_staleness(struct inquiry *inquiry, const struct candidate *stale)
{
    const struct lineage *lineage = &inquiry->lineage;
    bool *carriers = bb_arena_alloc(inquiry->arena, lineage->count, sizeof(bool));
    bool *mended = bb_arena_alloc(inquiry->arena, lineage->count, sizeof(bool));
    for (size_t i = 0; i < inquiry->candidates.len; i++) {
        const struct candidate *other = inquiry->candidates.items[i];
        if (is_on_side(inquiry, other, false) && other->history[stale->code])
            mended[other->probe.commit] = true;
    }
    carriers[stale->code] = true;
    bb_lineage_spread(lineage, carriers);
    bb_lineage_spread(lineage, mended);
    for (size_t i = 0; mended[inquiry->search->new_end] && i < inquiry->candidates.len; i++) {
        struct candidate *other = inquiry->candidates.items[i];
        if (other->mixed)
            other->stale |= !mended[other->code] || !mended[other->probe.base];
        else if (is_on_side(inquiry, other, true))
            other->stale |= carriers[other->code] && !mended[other->code];
    }
}

/* Oldest first: of two breaks that are both live, the earlier is found. */
static void set_aside_stale(struct inquiry *inquiry)
{
    bool *closed = bb_arena_alloc(inquiry->arena, inquiry->causes.len, sizeof(bool));
    for (size_t i = 0; i < inquiry->candidates.len; i++)
        if (is_on_side(inquiry, inquiry->candidates.items[i], false))
            narrow(inquiry, inquiry->candidates.items[i], closed, true);
    for (size_t code = 0; code < inquiry->lineage.count; code++) {
        for (struct candidate *at = inquiry->by_code[code]; at; at = at->same_code) {
            if (!is_on_side(inquiry, at, true) || narrow(inquiry, at, closed, false))
                continue;
            at->stale = true;
            spread_staleness(inquiry, at);
        }
    }
}

/* Returns whether the cause survives. */
static bool weigh(const struct inquiry *inquiry, struct cause *cause, double noise)
{
    unsigned misses = 0;
    unsigned hint_misses = 0;
    bool hints_fit = true;
    bool unexplained = false;
    for (size_t i = 0; i < inquiry->candidates.len; i++) {
        const struct candidate *candidate = inquiry->candidates.items[i];
        bool live = bb_belief_live(inquiry, cause, candidate);
        cause->pattern = (cause->pattern + live + 1) * 0x9e3779b97f4a7c15U;
        cause->pattern ^= cause->pattern >> 29;
        if (candidate->stale)
            unexplained |= !candidate->mixed && live != (candidate->present > 0);
        else if (candidate->present && !live && !candidate->mixed)
            return false;
        else if (candidate->present && !live)
            hints_fit = false;
        else if (!candidate->present && live)
            *(candidate->mixed ? &hint_misses : &misses) += candidate->absent;
    }
    double price = unexplained ? PRIOR_MENDED : 1;
    double prior = cause->weight[VIEW_STEERED] * price;
    double unhinted = prior * noise * inquiry->luck[misses];
    cause->hinted = hints_fit ? prior * (1 - HINT_NOISE) * inquiry->luck[misses + hint_misses] : 0;
    cause->weight[VIEW_FLAT] *= price * inquiry->luck[misses];
    cause->weight[VIEW_STEERED] = cause->hinted + unhinted;
    cause->misses[VIEW_FLAT] = misses;
    cause->misses[VIEW_STEERED] = misses + (cause->hinted > unhinted ? hint_misses : 0);
    return true;
}

static void weigh_all(struct inquiry *inquiry)
{
    double noise = HINT_NOISE;
    for (size_t i = 0; i < inquiry->candidates.len; i++) {
        const struct candidate *candidate = inquiry->candidates.items[i];
        if (candidate->mixed && !candidate->stale && (candidate->present || candidate->absent))
            noise = fmax(noise / 2, 1e-30);
    }
    double totals[VIEW_COUNT] = {0};
    size_t kept = 0;
    BB_EACH (struct cause, cause, &inquiry->causes) {
        if (!weigh(inquiry, cause, noise))
            continue;
        for (int view = 0; view < VIEW_COUNT; view++)
            totals[view] += cause->weight[view];
        inquiry->causes.items[kept++] = *cause;
    }
    inquiry->causes.len = kept;
    BB_EACH (struct cause, cause, &inquiry->causes) {
        cause->hinted /= totals[VIEW_STEERED];
        for (int view = 0; view < VIEW_COUNT; view++)
            cause->weight[view] /= totals[view];
    }
}

static void sum_up(struct inquiry *inquiry)
{
    struct bb_map patterns = {0};
    size_t at = 0;
    for (int view = 0; view < VIEW_COUNT; view++)
        inquiry->blame[view] =
            bb_arena_alloc(inquiry->arena, inquiry->lineage.count, sizeof(double));
    BB_EACH (const struct cause, cause, &inquiry->causes) {
        if (!at || inquiry->cells.items[at - 1].cause->pattern != cause->pattern) {
            size_t *slot =
                bb_map_insert(inquiry->arena, &patterns, &cause->pattern, sizeof(cause->pattern));
            if (!*slot) {
                BB_PUSH(inquiry->arena, &inquiry->cells, (struct cell){.cause = cause});
                *slot = inquiry->cells.len;
            }
            at = *slot;
        }
        inquiry->cells.items[at - 1].hinted += cause->hinted;
        for (int view = 0; view < VIEW_COUNT; view++) {
            inquiry->cells.items[at - 1].weight[view] += cause->weight[view];
            if (cause->kind == CAUSE_SCRIPTS || cause->kind == CAUSE_NATIVE)
                inquiry->blame[view][cause->commit] += cause->weight[view];
        }
    }
}

void bb_belief_form(struct inquiry *inquiry)
{
    tabulate_luck(inquiry);
    list_causes(inquiry);
    set_aside_stale(inquiry);
    weigh_all(inquiry);
    sum_up(inquiry);
}

double bb_belief_rate(const struct inquiry *inquiry)
{
    double rate = 0;
    BB_EACH (const struct cell, cell, &inquiry->cells)
        rate +=
            cell->weight[VIEW_FLAT] * bb_belief_shows(inquiry, cell->cause->misses[VIEW_FLAT], 1);
    return rate;
}

double bb_belief_in(const struct inquiry *inquiry, enum view view, enum cause_kind kind)
{
    double total = 0;
    BB_EACH (const struct cause, cause, &inquiry->causes)
        total += cause->kind == kind ? cause->weight[view] : 0;
    return total;
}

struct cause bb_belief_leader(const struct inquiry *inquiry, enum view view)
{
    struct cause leader = {.kind = CAUSE_ALWAYS, .commit = inquiry->search->old_end};
    BB_EACH (const struct cause, cause, &inquiry->causes) {
        bool whole = cause->kind == CAUSE_WHEELS || cause->kind == CAUSE_ALWAYS;
        double weight = whole ? cause->weight[view] : inquiry->blame[view][cause->commit];
        if (weight > leader.weight[view]) {
            leader = *cause;
            leader.weight[view] = weight;
        }
    }
    return leader;
}
