/* Trials that the posterior would not ask for, because they test what it takes for granted. */
#include "worth.h"

#include <math.h>

#define FLAKE_DOUBT 1e-4
#define FLAKE_BUILDS 2   /* the most that ruling out a flake may cost, in builds */
#define AUDIT_BUILDS 0.4 /* the same for looking for a mend among the wheels */
#define STRAY_LEAD 3     /* so many more failures than passes are no strays */
#define SHOWINGS 2       /* failures of a commit before it is named */
#define SHOWINGS_QUICK 4

static bool repeat(const struct inquiry *inquiry, const struct candidate *candidate,
                   struct bb_probe *probe)
{
    *probe = candidate->probe;
    return bb_reach_hope(inquiry, *probe) > 0;
}

/* Tries the commit until it has failed, or has been shown to be clean. */
static bool settle(const struct inquiry *inquiry, size_t commit, struct bb_probe *probe)
{
    const struct candidate *known = inquiry->by_code[inquiry->lineage.code[commit]];
    for (; known; known = known->same_code)
        if (!known->mixed && (known->present || known->clean))
            return false;
    return bb_reach_any(inquiry, commit, probe);
}

bool bb_check_new_end(const struct inquiry *inquiry, struct bb_probe *probe)
{
    const struct bb_search *search = inquiry->search;
    for (size_t i = 0; i < inquiry->candidates.len; i++)
        if (inquiry->candidates.items[i]->present && !inquiry->candidates.items[i]->mixed)
            return false;
    size_t end = search->find_fix ? search->old_end : search->new_end;
    const struct candidate *known = inquiry->by_code[inquiry->lineage.code[end]];
    /* If something else fails first there, the rest of the range may still show the failure. */
    return (!known || known->absent || !known->unknown) && settle(inquiry, end, probe);
}

/* A failing candidate that makes the pass a surprise: an older one, or a newer with `find_fix`. */
static const struct candidate *contradicts(const struct inquiry *inquiry,
                                           const struct candidate *pass)
{
    const struct candidate *found = NULL;
    for (size_t i = 0; i < inquiry->candidates.len; i++) {
        const struct candidate *fail = inquiry->candidates.items[i];
        if (!fail->present || !bb_evidence_counts(fail))
            continue;
        bool surprising =
            inquiry->search->find_fix ? fail->history[pass->code] : pass->history[fail->code];
        if (surprising && (!found || fail == inquiry->latest))
            found = fail;
    }
    return found;
}

/* Either the failure is flaky, or it was mended in between; repeats say which. */
bool bb_check_contradiction(const struct inquiry *inquiry, struct bb_probe *probe)
{
    if (inquiry->flaky && !inquiry->quick)
        return false;
    for (size_t i = 0; i < inquiry->candidates.len; i++) {
        const struct candidate *pass = inquiry->candidates.items[i];
        if (!bb_evidence_passes(pass) || !bb_evidence_counts(pass) || pass->clean)
            continue;
        const struct candidate *fail = contradicts(inquiry, pass);
        if (!fail || !repeat(inquiry, pass, probe))
            continue;
        /* Each pass rules out the high rates, and each failure the low ones. */
        double turn = inquiry->latest == fail ? 0.65 : 0.35;
        if (inquiry->flaky || bb_belief_shows(inquiry, pass->absent, 1) > turn ||
            !repeat(inquiry, fail, probe))
            *probe = pass->probe;
        return true;
    }
    return false;
}

/* One candidate comes and goes where the first has always failed: is that a flake of its own? */
bool bb_check_stray(const struct inquiry *inquiry, struct bb_probe *probe)
{
    const struct candidate *first = inquiry->first_failing;
    for (size_t i = 0; first && !first->absent && i < inquiry->candidates.len; i++) {
        const struct candidate *at = inquiry->candidates.items[i];
        if (bb_evidence_counts(at) && at->present && at->absent &&
            at->present < at->absent + STRAY_LEAD && at->present < STRAY_RUNS)
            return repeat(inquiry, first->present < STRAY_RUNS ? first : at, probe);
    }
    return false;
}

/* Nothing is blamed for failing just once, or for a few times where strays are about. */
bool bb_check_reproduces(const struct inquiry *inquiry, size_t commit, struct bb_probe *probe)
{
    const struct candidate *failing = NULL;
    unsigned present = 0;
    const struct candidate *known = inquiry->by_code[inquiry->lineage.code[commit]];
    for (; known; known = known->same_code) {
        if (known->present && !known->mixed) {
            failing = known;
            present += known->present;
        }
    }
    unsigned enough = inquiry->quick && !inquiry->flaky ? SHOWINGS_QUICK : SHOWINGS;
    if (inquiry->strays)
        enough = STRAY_RUNS;
    return failing && present < enough && !inquiry->search->steady &&
           repeat(inquiry, failing, probe);
}

/* Before saying that it was there all along: is it in the old end itself, and is it a flake? */
bool bb_check_outside(const struct inquiry *inquiry, const struct candidate *failing,
                      struct bb_probe *probe)
{
    const struct bb_search *search = inquiry->search;
    if (!search->find_fix && settle(inquiry, search->old_end, probe))
        return true;
    unsigned enough = inquiry->quick ? STEADY_RUNS_QUICK : STEADY_RUNS_SLOW;
    return !inquiry->flaky && !search->steady && failing->present < enough &&
           repeat(inquiry, failing, probe);
}

bool bb_check_flake(const struct inquiry *inquiry, struct bb_probe *probe)
{
    double spent = (double)inquiry->search->observation_count * inquiry->costs.run;
    double doubt = inquiry->trifling ? FLAKE_DOUBT / 100 : FLAKE_DOUBT;
    if (!inquiry->quick || inquiry->builds || spent > FLAKE_BUILDS * inquiry->costs.build ||
        bb_belief_in(inquiry, VIEW_FLAT, CAUSE_ALWAYS) < doubt)
        return false;
    struct choice choice = bb_worth_repeat(inquiry, VIEW_FLAT, doubt / 2);
    *probe = choice.probe;
    return choice.rate > 0;
}

static bool is_untried_wheel(const struct inquiry *inquiry, size_t commit)
{
    struct bb_probe probe = bb_reach_plain(commit, BB_FROM_WHEEL);
    const struct candidate *known = bb_evidence_find(inquiry, probe);
    return inquiry->search->commits[commit].published && bb_reach_hope(inquiry, probe) > 0 &&
           (!known || !(known->present || known->absent || known->unknown));
}

/* The first wheel after the revert of a commit that is still under suspicion. */
static size_t wheel_after_revert(const struct inquiry *inquiry)
{
    const struct lineage *lineage = &inquiry->lineage;
    const struct bb_search_commit *commits = inquiry->search->commits;
    for (size_t i = 0; i < lineage->count; i++) {
        if (commits[i].undone_by == BB_NO_COMMIT || inquiry->blame[VIEW_FLAT][i] < 0.002)
            continue;
        size_t place = lineage->rank[commits[i].undone_by];
        while (place < lineage->order_len && !commits[lineage->order[place]].published)
            place++;
        if (place < lineage->order_len && is_untried_wheel(inquiry, lineage->order[place]))
            return lineage->order[place];
    }
    return BB_NO_COMMIT;
}

/* The middle of the longest row of untried wheels after `from`; counts the tried ones. */
static size_t wheel_in_widest_gap(const struct inquiry *inquiry, size_t from, size_t *tried)
{
    const struct lineage *lineage = &inquiry->lineage;
    BB_VEC(size_t) row = {0};
    size_t best = BB_NO_COMMIT;
    size_t widest = 0;
    for (size_t place = from + 1; place < lineage->rank[inquiry->search->new_end]; place++) {
        size_t at = lineage->order[place];
        if (is_untried_wheel(inquiry, at)) {
            BB_PUSH(inquiry->arena, &row, at);
        } else if (bb_evidence_find(inquiry, bb_reach_plain(at, BB_FROM_WHEEL))) {
            row.len = 0;
            ++*tried;
        }
        if (row.len > widest) {
            widest = row.len;
            best = row.items[row.len / 2];
        }
    }
    return best;
}

static bool audit_wheels(const struct inquiry *inquiry, struct bb_probe *probe)
{
    const struct bb_search_costs *costs = &inquiry->costs;
    size_t first = BB_NO_COMMIT;
    for (size_t i = 0; i < inquiry->candidates.len; i++) {
        const struct candidate *candidate = inquiry->candidates.items[i];
        if (candidate->present && bb_evidence_counts(candidate) && candidate->wheel != BB_NO_COMMIT)
            first = BB_MIN(first, inquiry->lineage.rank[candidate->wheel]);
    }
    if (first == BB_NO_COMMIT || inquiry->search->find_fix)
        return false;
    size_t tried = 0;
    size_t wheel = wheel_in_widest_gap(inquiry, first, &tried);
    size_t reverted = wheel_after_revert(inquiry);
    double each = costs->download + costs->setup + costs->run;
    double budget = AUDIT_BUILDS * costs->build;
    if (reverted != BB_NO_COMMIT) {
        wheel = reverted;
        budget = fmax(3 * budget, each * (double)BB_MIN(tried + 1, 6));
    }
    *probe = bb_reach_plain(wheel, BB_FROM_WHEEL);
    return wheel != BB_NO_COMMIT && each * (double)(tried + 1) <= budget;
}

/* Whether the break in view may have been mended, with another one behind the new end's failure. */
bool bb_check_still_live(const struct inquiry *inquiry, enum view view, struct bb_probe *probe)
{
    if (audit_wheels(inquiry, probe))
        return true;
    struct cause leader = bb_belief_leader(inquiry, view);
    size_t revert = inquiry->search->commits[leader.commit].undone_by;
    if (leader.kind == CAUSE_WHEELS || leader.weight[view] < 0.5 || revert == BB_NO_COMMIT ||
        !settle(inquiry, revert, probe))
        return false;
    const struct candidate *known = bb_evidence_find(inquiry, *probe);
    return !inquiry->search->find_fix || !known || !known->absent;
}
