#include "worth.h"

#include <math.h>

#define QUICK_RUNS_PER_BUILD 15
#define TRIFLING_RUNS_PER_BUILD 60
#define QUICK_SECONDS 3
#define PASSED_OVER_MAX 32
#define SPARE_SLOT_BITS 0.03 /* the least that a trial must add to those under way */
#define PREFETCHED_WHEELS 2

static struct inquiry open_inquiry(struct bb_arena *arena, const struct bb_search *search)
{
    struct inquiry inquiry = {
        .arena = arena,
        .search = search,
        .lineage = bb_lineage_make(arena, search),
        .costs = {fmax(search->costs.build, 0), fmax(search->costs.download, 0),
                  fmax(search->costs.setup, 0), fmax(search->costs.run, 1e-3)},
        .doubt = fmin(fmax(1 - search->confidence, 1e-9), 0.4),
    };
    inquiry.quick = inquiry.costs.run <= QUICK_SECONDS ||
                    inquiry.costs.run * QUICK_RUNS_PER_BUILD <= inquiry.costs.build;
    inquiry.trifling = inquiry.costs.run * TRIFLING_RUNS_PER_BUILD <= inquiry.costs.build;
    bb_evidence_gather(&inquiry);
    bb_belief_form(&inquiry);
    bb_reach_survey(&inquiry);
    return inquiry;
}

/* What to do now: conclude, or make a probe, which may turn out to be under way. */
struct step {
    enum bb_verdict verdict;
    size_t commit;
    double confidence;
    bool proposes; /* `commit` has been compared with its parents */
    bool has_probe;
    struct bb_probe probe;
    double bits;
};

static struct step conclude(enum bb_verdict verdict, size_t commit, double confidence)
{
    return (struct step){.verdict = verdict, .commit = commit, .confidence = confidence};
}

static struct step try_probe(struct bb_probe probe, double bits)
{
    return (struct step){.has_probe = true, .probe = probe, .bits = bits};
}

/* A clean candidate whose code fails when it is made in the other way. */
static const struct candidate *find_disagreement(const struct inquiry *inquiry, bool wheel_fails,
                                                 const struct candidate **failing)
{
    const struct candidate *found = NULL;
    for (size_t i = 0; i < inquiry->candidates.len; i++) {
        const struct candidate *pass = inquiry->candidates.items[i];
        if (!pass->clean || (pass->wheel == BB_NO_COMMIT) != wheel_fails)
            continue;
        for (const struct candidate *at = inquiry->by_code[pass->code]; at; at = at->same_code) {
            if (at->present && !at->mixed && (at->wheel != BB_NO_COMMIT) == wheel_fails &&
                (!found || pass->code < found->code)) {
                found = pass;
                *failing = at;
            }
        }
    }
    return found;
}

/* A failure where no commit in the range can be the reason, the old end's for preference. */
static const struct candidate *find_outside_failure(const struct inquiry *inquiry, size_t *commit)
{
    const struct bb_search *search = inquiry->search;
    const struct candidate *found = NULL;
    for (size_t i = 0; i < search->commit_count; i++) {
        if (search->find_fix ? i != search->new_end : !search->commits[i].outside)
            continue;
        const struct candidate *known = inquiry->by_code[inquiry->lineage.code[i]];
        for (; known; known = known->same_code) {
            if (known->present && bb_evidence_counts(known) && (!found || i == search->old_end)) {
                found = known;
                *commit = i;
            }
        }
    }
    return found;
}

static struct choice better(struct choice a, struct choice b)
{
    return b.rate > a.rate ? b : a;
}

static struct choice choose(struct inquiry *inquiry, enum view view)
{
    struct choice best = bb_worth_repeat(inquiry, view, inquiry->doubt / 4);
    best = better(best, bb_worth_prove(inquiry, view));
    return better(best, bb_worth_explore(inquiry, view, false));
}

/* Nothing is left to try. */
static struct step give_up(const struct inquiry *inquiry)
{
    const struct candidate *failing = NULL;
    const struct candidate *pass = find_disagreement(inquiry, true, &failing);
    struct bb_probe probe;
    if (!pass || failing->stale)
        return conclude(BB_VERDICT_RANGE, BB_NO_COMMIT, 0);
    if (bb_check_reproduces(inquiry, pass->code, &probe))
        return try_probe(probe, 1);
    return conclude(BB_VERDICT_WHEEL_FAULT, failing->wheel, 1 - inquiry->luck[pass->absent]);
}

static struct step pursue(struct inquiry *inquiry)
{
    struct bb_probe probe;
    enum view view = VIEW_STEERED;
    struct choice choice = choose(inquiry, view);
    if (!(choice.rate > 0)) {
        view = VIEW_FLAT;
        choice = choose(inquiry, view);
    }
    bool found = choice.rate > 0;
    bool builds = found && bb_reach_builds(inquiry, choice.probe);
    if (found && !builds && !bb_evidence_mixed(inquiry, choice.probe))
        return try_probe(choice.probe, choice.bits);
    if (bb_check_still_live(inquiry, view, &probe) &&
        (bb_reach_ready(inquiry, probe) || !bb_reach_builds(inquiry, probe)))
        return try_probe(probe, 1);
    if (builds && bb_check_flake(inquiry, &probe))
        return try_probe(probe, 1);
    return found ? try_probe(choice.probe, choice.bits) : give_up(inquiry);
}

/* Once the comparison is made, only repeats stand between the leader and the verdict. */
static struct step confirm(struct inquiry *inquiry, const struct cause *leader)
{
    struct bb_probe probe;
    double confidence = fmax(leader->weight[VIEW_FLAT], bb_proof_confidence(inquiry, leader));
    const struct bb_search *search = inquiry->search;
    size_t failing = search->find_fix ? search->commits[leader->commit].parents[0] : leader->commit;
    if (bb_check_reproduces(inquiry, failing, &probe))
        return try_probe(probe, 1);
    if (1 - confidence > inquiry->doubt) {
        struct choice choice = bb_worth_repeat(inquiry, VIEW_FLAT, inquiry->doubt / 16);
        if (leader->kind == CAUSE_WHEELS)
            choice = better(choice, bb_worth_explore(inquiry, VIEW_FLAT, true));
        return choice.rate > 0 ? try_probe(choice.probe, 1) : pursue(inquiry);
    }
    /* With a flaky failure the doubt that is allowed turns into wrong names, so buy more if it is
     * cheap. */
    if (inquiry->flaky && inquiry->trifling) {
        struct choice choice = bb_worth_repeat(inquiry, VIEW_FLAT, inquiry->doubt / 30);
        if (choice.rate > 0)
            return try_probe(choice.probe, 1);
    }
    if (leader->kind == CAUSE_WHEELS)
        return conclude(BB_VERDICT_WHEEL_FAULT, leader->commit, confidence);
    if (bb_check_still_live(inquiry, VIEW_FLAT, &probe))
        return try_probe(probe, 1);
    return conclude(BB_VERDICT_CULPRIT, leader->commit, confidence);
}

/* The end that should fail has been shown not to, so there is nothing to look for. */
static bool has_gone(const struct inquiry *inquiry)
{
    const struct bb_search *search = inquiry->search;
    size_t end = search->find_fix ? search->old_end : search->new_end;
    const struct candidate *known = inquiry->by_code[inquiry->lineage.code[end]];
    for (; known && !bb_evidence_fails(inquiry, end); known = known->same_code)
        if (known->clean)
            return true;
    return false;
}

static struct step next_step(struct inquiry *inquiry)
{
    struct bb_probe probe;
    const struct candidate *failing = NULL;
    const struct candidate *pass = find_disagreement(inquiry, false, &failing);
    if (pass && bb_check_reproduces(inquiry, pass->code, &probe))
        return try_probe(probe, 1);
    if (pass)
        return conclude(BB_VERDICT_BUILD_FAULT, pass->wheel, 1 - inquiry->luck[pass->absent]);
    if (has_gone(inquiry))
        return conclude(BB_VERDICT_RANGE, BB_NO_COMMIT, 0);
    if (bb_check_new_end(inquiry, &probe) || bb_check_stray(inquiry, &probe) ||
        bb_check_contradiction(inquiry, &probe))
        return try_probe(probe, 1);
    size_t outside = BB_NO_COMMIT;
    failing = find_outside_failure(inquiry, &outside);
    if (failing && bb_check_outside(inquiry, failing, &probe))
        return try_probe(probe, 1);
    if (failing)
        return conclude(BB_VERDICT_BEFORE, outside, 1);
    struct cause leader = bb_belief_leader(inquiry, VIEW_FLAT);
    struct cause favourite = bb_belief_leader(inquiry, VIEW_STEERED);
    if (!bb_proof_complete(inquiry, &leader)) {
        if (favourite.kind == CAUSE_WHEELS || !bb_proof_complete(inquiry, &favourite))
            return pursue(inquiry);
        leader = favourite;
        leader.weight[VIEW_FLAT] = inquiry->blame[VIEW_FLAT][favourite.commit];
    }
    struct step step = confirm(inquiry, &leader);
    step.proposes = step.has_probe && leader.kind != CAUSE_WHEELS;
    step.commit = step.proposes ? leader.commit : step.commit;
    return step;
}

struct load {
    size_t running;
    bool cheap; /* something that takes no build is among them */
};

static struct load find_pointless(struct inquiry *inquiry, struct bb_decision *decision, bool all)
{
    const struct bb_search *search = inquiry->search;
    struct load load = {0};
    for (size_t i = 0; i < search->observation_count; i++) {
        struct bb_probe probe = search->observations[i].probe;
        if (!search->observations[i].pending)
            continue;
        bool builds = bb_reach_builds(inquiry, probe);
        if (all || (builds && !search->commits[probe.commit].outside &&
                    probe.commit != search->new_end && !bb_worth_building(inquiry, probe.commit)))
            BB_PUSH(inquiry->arena, &decision->pointless, i);
        load.running++;
        load.cheap |= !builds;
    }
    return load;
}

/* Each pick counts as pending for the next. A build waits for the cheap trials, which may spare it.
 */
static void fill_slots(struct inquiry *inquiry, struct step step, struct load load,
                       struct bb_decision *decision)
{
    size_t slots = BB_MAX(inquiry->search->slots, 1), passed_over = 0;
    while (step.has_probe && load.running < slots && bb_reach_ready(inquiry, step.probe)) {
        bool builds = bb_reach_builds(inquiry, step.probe);
        bool slight = load.running && step.bits < SPARE_SLOT_BITS;
        /* A repeat can lead by being cheap alone, and must not keep builds from the free slots. */
        if (slight && !builds && passed_over++ < PASSED_OVER_MAX) {
            bb_evidence_add_pending(inquiry, step.probe);
            step = next_step(inquiry);
            continue;
        }
        if (slight || (load.running && builds && load.cheap))
            break;
        BB_PUSH(inquiry->arena, &decision->next, step.probe);
        bb_evidence_add_pending(inquiry, step.probe);
        load.cheap |= !builds;
        if (++load.running < slots)
            step = next_step(inquiry);
    }
}

static void plan_prefetch(struct inquiry *inquiry, struct bb_decision *decision)
{
    bool fetching = false;
    for (size_t i = 0; i < inquiry->candidates.len; i++) {
        const struct candidate *candidate = inquiry->candidates.items[i];
        fetching |= candidate->pending && candidate->wheel != BB_NO_COMMIT;
    }
    while (fetching && decision->prefetch.len < PREFETCHED_WHEELS) {
        struct choice choice = bb_worth_explore(inquiry, VIEW_STEERED, true);
        if (choice.bits < 0.2)
            break;
        BB_PUSH(inquiry->arena, &decision->prefetch, choice.probe.commit);
        bb_evidence_add_pending(inquiry, choice.probe);
    }
}

static bool any_pending(const struct bb_search *search)
{
    for (size_t i = 0; i < search->observation_count; i++)
        if (search->observations[i].pending)
            return true;
    return false;
}

struct bb_decision bb_search_decide(struct bb_arena *arena, const struct bb_search *search)
{
    struct inquiry inquiry = open_inquiry(arena, search);
    struct step step = next_step(&inquiry);
    bool exhausted = step.verdict == BB_VERDICT_RANGE ||
                     (step.verdict == BB_VERDICT_WHEEL_FAULT && inquiry.search->slots > 1);
    if (exhausted && any_pending(search))
        step.verdict = BB_VERDICT_GO_ON;
    struct bb_decision decision = {
        .verdict = step.verdict,
        .commit = BB_NO_COMMIT,
        .proposed = step.proposes ? step.commit : BB_NO_COMMIT,
        .suspicion = inquiry.blame[VIEW_STEERED],
        .failure_rate = bb_belief_rate(&inquiry),
        .flaky = inquiry.flaky,
    };
    if (!has_gone(&inquiry))
        bb_forecast_left(&inquiry, &decision);
    struct load load = find_pointless(&inquiry, &decision, step.verdict != BB_VERDICT_GO_ON);
    if (step.verdict == BB_VERDICT_GO_ON) {
        bb_forecast_cost(&inquiry, &decision);
        fill_slots(&inquiry, step, load, &decision);
        plan_prefetch(&inquiry, &decision);
    } else if (step.verdict != BB_VERDICT_RANGE) {
        decision.commit = step.commit;
        decision.confidence = step.confidence;
    }
    return decision;
}
