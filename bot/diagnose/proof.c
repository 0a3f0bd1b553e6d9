/* A search only proposes a boundary. The proof runs its two sides in turn: fail, pass, fail, pass.
 *
 * Each run starts clean, so no cache decides it. The passing side runs after the failing side on
 * the same runner, so a machine that broke meanwhile makes both fail. Were both sides the same, n
 * turns would come out right with a chance of at most 4^-n, whatever the rate of a flake. */
#include "diagnosis.h"

#include "bisectbot/log/judge.h"

#include <assert.h>
#include <math.h>

enum {
    TURNS = 2,
    UNANSWERED_MAX = 4,
    REBUILDS_A_ROUND = 1000,
};

struct bb_candidate bb_rebuilt(struct bb_diagnosis *d, struct bb_candidate candidate)
{
    struct bb_revisions revisions = candidate.revisions;
    BB_EACH (const struct bb_revision, each, &revisions) {
        struct bb_revision revision = *each;
        revision.clean_build = true;
        revision.rebuild = (d->round.number + 1) * REBUILDS_A_ROUND - 1;
        if (bb_revision_origin(each) == BB_FROM_BUILD)
            candidate = bb_candidate_with(d->arena, candidate, revision);
    }
    return candidate;
}

static bool is_side(const struct bb_trial *trial, const struct bb_candidate *side)
{
    return trial->candidate.purpose == BB_FOR_PROOF &&
           bb_candidate_same_code(&trial->candidate, side, NULL) &&
           bb_candidate_same_builds(&trial->candidate, side);
}

/* A runner that showed the break, if there is a choice. A workflow comes last, since it may not be
 * able to run both sides. */
static const char *choose_runner(const struct bb_diagnosis *d, const struct bb_break *b)
{
    const struct bb_texts *runners = &d->facts->runners;
    const char *chosen = NULL;
    for (size_t i = 0; runners->len > 1 && i < d->facts->trials.len; i++) {
        const char *runner = d->facts->trials.items[i]->result.runner;
        if (b->counts[i] && b->outcomes[i] == BB_OUTCOME_PRESENT &&
            bb_texts_contain(runners, runner) &&
            (!chosen || (bb_texts_contain(&d->facts->workflows, chosen) &&
                         !bb_texts_contain(&d->facts->workflows, runner))))
            chosen = runner;
    }
    return chosen;
}

/* The proof's failure is of the same break as the one in the report, but need not be all of it. */
static void say_how_it_differs(struct bb_diagnosis *d, const struct bb_break *b,
                               const struct bb_trial *failing, const struct bb_trial *passing,
                               struct bb_finding *finding)
{
    const struct bb_failure *shown = bb_shown_in(failing, &b->failure);
    const struct bb_test_run *all = &failing->reading.tests, *some = &passing->reading.tests;
    if (!shown)
        return;
    size_t shared = bb_failure_in_tests_of(d->arena, &b->failure, shown).tests.len;
    if (shared < b->failure.tests.len)
        bb_say(d, &finding->grounds, BB_SAY_ONLY_SOME_TESTS, bb_number(d, shared),
               bb_number(d, b->failure.tests.len));
    /* Of a break that several causes share, each shows its own part. */
    if (shared < b->failure.tests.len || b->findings.len > 1)
        finding->failure = bb_failure_in_tests_of(d->arena, shown, &b->failure);
    else if (!bb_failure_same(shown, &b->failure))
        bb_say(d, &finding->grounds, BB_SAY_OTHER_MESSAGE, shown->summary);
    if (shown->tests.len && all->finished && some->finished && some->executed < all->executed)
        bb_say(d, &finding->grounds, BB_SAY_FEWER_TESTS, bb_number(d, some->executed),
               bb_number(d, all->executed));
}

enum bb_proved bb_prove(struct bb_diagnosis *d, struct bb_break *b, struct bb_candidate failing,
                        struct bb_candidate passing, bool alone, struct bb_finding *finding)
{
    const struct bb_trial *shown = bb_tally(d, b, &failing).failing;
    double doubt = fmax(1 - d->facts->confidence, 1e-9);
    size_t turns = alone ? BB_MAX((size_t)ceil(-log2(doubt) / 2), (size_t)TURNS) : TURNS;
    /* Where it is the build that fails, the search's builds were the first turn. */
    if (shown && bb_trial_build_failed(shown)) {
        failing = bb_rebuilt(d, failing);
        passing = bb_rebuilt(d, passing);
        turns = 1;
    }
    size_t passes = (bb_passes_needed(d, b) + turns - 1) / turns;

    /* Even steps wait for a failure, and odd ones for `passes` passes. */
    struct bb_tally sides[2] = {0};
    size_t step = 0, runs = 0, unanswered = 0;
    for (size_t i = 0; i < d->facts->trials.len; i++) {
        const struct bb_trial *trial = d->facts->trials.items[i];
        if (!b->counts[i] || trial->state != BB_TRIAL_DONE)
            continue;
        /* A proof whose runner is lost starts again on another. */
        if (!b->runner && trial->candidate.runner &&
            !bb_texts_contain(&d->facts->runners, trial->candidate.runner))
            continue;
        size_t side = is_side(trial, &passing);
        if (!side && !is_side(trial, &failing))
            continue;
        bool present = b->outcomes[i] == BB_OUTCOME_PRESENT,
             absent = b->outcomes[i] == BB_OUTCOME_ABSENT;
        if (side && present)
            return BB_REFUTED_BOTH_FAIL;
        sides[side].present += present;
        sides[side].absent += absent;
        sides[side].last = (side ? absent : present) ? trial : sides[side].last;
        if (side != step % 2 || step == 2 * turns)
            continue;
        runs += absent;
        unanswered = present || absent ? 0 : unanswered + 1;
        if (unanswered && (trial->result.step <= BB_STEP_INSTALL || unanswered == UNANSWERED_MAX))
            return BB_PROOF_BLOCKED;
        if (side ? runs == passes : present) {
            step++;
            runs = 0;
        }
    }
    if (step % 2 == 0 && runs >= (b->flaky ? 2 * bb_passes_needed(d, b) : 1))
        return BB_REFUTED_NEVER_FAILS;
    if (step < 2 * turns) {
        struct bb_candidate next = step % 2 ? passing : failing;
        next.purpose = BB_FOR_PROOF;
        next.runner = choose_runner(d, b);
        /* Other breaks may want the same side, and must not take turns out of order. */
        bb_want(d, b, next);
        return BB_PROVED_WAITING;
    }
    assert(sides[0].last && sides[1].last);
    if (finding) {
        finding->failing_trial = sides[0].last->id;
        finding->passing_trial = sides[1].last->id;
        finding->confidence = alone ? 1 - pow(4, -(double)turns) : finding->confidence;
        bb_say(d, &finding->grounds, BB_SAY_PROOF, bb_name(d, &failing),
               bb_number(d, sides[0].present), bb_number(d, sides[0].present + sides[0].absent),
               bb_name(d, &passing), bb_number(d, sides[1].absent));
        say_how_it_differs(d, b, sides[0].last, sides[1].last, finding);
    }
    return BB_PROVED;
}

enum bb_proved bb_prove_sides(struct bb_axis_search *s, const struct bb_candidate sides[2],
                              bool alone, struct bb_finding *finding)
{
    bool find_fix = s->scope->find_fix;
    return bb_prove(s->d, s->b, sides[!find_fix], sides[find_fix], alone, finding);
}

/* A kept folder can carry one commit's products into another's build. Each side must therefore have
 * been built clean, or straight after the other side: what it inherits is then the other's, and
 * would hide the difference between them instead of faking one. */
bool bb_vouch_for_builds(struct bb_diagnosis *d, struct bb_break *b, struct bb_component component,
                         struct bb_candidate sides[2])
{
    enum {
        NEITHER = 2
    };
    bool vouched[2];
    for (size_t side = 0; side < 2; side++) {
        if (d->facts->build_slots > 1 && !bb_candidate_find(&sides[side], component)->clean_build)
            sides[side] = bb_rebuilt(d, sides[side]);
        vouched[side] = bb_candidate_find(&sides[side], component)->clean_build;
    }
    size_t previous = NEITHER, builds = 0;
    BB_EACH (struct bb_trial *const, each, &d->facts->trials) {
        const struct bb_trial *trial = *each;
        bool rebuilds = trial->candidate.purpose == BB_FOR_PROOF && !trial->repeat &&
                        bb_candidate_find(&trial->candidate, component) &&
                        bb_candidate_find(&trial->candidate, component)->rebuild;
        if (trial->state != BB_TRIAL_DONE || !(trial->builds || rebuilds))
            continue;
        size_t side = 0;
        while (side < NEITHER && !bb_candidate_same_code(&trial->candidate, &sides[side], NULL))
            side++;
        if (side != NEITHER && previous == 1 - side && !vouched[side]) {
            vouched[side] = true;
            sides[side].revisions = trial->candidate.revisions;
        }
        previous = side;
        builds++;
    }
    if (vouched[0] && vouched[1])
        return true;
    /* From elsewhere, start with the side that leads to a missing one. */
    size_t next = previous != NEITHER ? 1 - previous : !vouched[0];
    struct bb_revision revision = *bb_candidate_find(&sides[next], component);
    revision.rebuild = d->round.number * REBUILDS_A_ROUND + builds + 1;
    struct bb_candidate again = bb_candidate_with(d->arena, sides[next], revision);
    again.purpose = BB_FOR_PROOF;
    return bb_want(d, b, again);
}
