/* Follows every break, in as many rounds as contradictions call for, and draws up the plan. */
#include "diagnosis.h"

#include <stdlib.h>

enum {
    SUSPECTS_MAX = 10
};

static bool share_cause(const struct bb_finding *one, const struct bb_finding *other)
{
    bool same = one->cause == other->cause && one->candidates.len == other->candidates.len &&
                bb_text_equal(one->package, other->package) &&
                bb_text_equal(one->culprit.commit, other->culprit.commit);
    for (size_t i = 0; same && i < one->candidates.len; i++)
        same = bb_text_equal(one->candidates.items[i].commit, other->candidates.items[i].commit);
    return same && (one->culprit.commit || bb_statements_equal(&one->actions, &other->actions));
}

static void add_finding(struct bb_diagnosis *d, const struct bb_finding *finding)
{
    BB_EACH (struct bb_finding, earlier, &d->plan->findings) {
        if (share_cause(earlier, finding)) {
            BB_PUSH(d->arena, &earlier->also, finding->failure);
            return;
        }
    }
    BB_PUSH(d->arena, &d->plan->findings, *finding);
}

static int by_score(const void *one, const void *other)
{
    double left = ((const struct bb_suspect *)one)->score;
    double right = ((const struct bb_suspect *)other)->score;
    return (left < right) - (left > right);
}

static void add_suspects(struct bb_diagnosis *d, const struct bb_break *b)
{
    struct bb_suspects *all = &d->plan->suspects;
    BB_EACH (const struct bb_suspect, suspect, &b->suspects) {
        struct bb_suspect *known = NULL;
        BB_EACH (struct bb_suspect, each, all)
            if (bb_text_equal(each->change.commit, suspect->change.commit))
                known = each;
        if (!known)
            BB_PUSH(d->arena, all, *suspect);
        else if (suspect->score > known->score)
            *known = *suspect;
    }
    if (all->len > 1)
        qsort(all->items, all->len, sizeof(*all->items), by_score);
    all->len = BB_MIN(all->len, SUSPECTS_MAX);
}

static void note_round(struct bb_diagnosis *d)
{
    static const enum bb_says reasons[] = {BB_NOTE_KEPT_BUILDS, BB_NOTE_OVERLAY_IS_FALSE,
                                           BB_NOTE_IGNORE_IS_FALSE, BB_NOTE_FETCH_DIFFERS};
    if (d->round.number && !d->round.distrust)
        bb_note(d, BB_NOTE_STARTED_OVER);
    for (size_t bit = 0; bit < BB_COUNT(reasons); bit++)
        if (d->round.distrust & (1U << bit))
            bb_note(d, reasons[bit]);
    BB_EACH (struct bb_trial *const, trial, &d->facts->trials)
        if ((*trial)->result.shared_home && (*trial)->candidate.purpose == BB_FOR_PROOF)
            bb_note(d, BB_NOTE_SHARED_HOME);
}

static enum bb_status final_status(const struct bb_diagnosis *d)
{
    enum bb_status status = d->plan->findings.len ? BB_STATUS_EXPLAINED : BB_STATUS_NOTHING_FAILS;
    bool passes = false;
    BB_EACH (struct bb_trial *const, trial, &d->facts->trials)
        passes |= bb_trial_passed(*trial);
    BB_EACH (const struct bb_finding, finding, &d->plan->findings) {
        if (finding->open && finding->candidates.len && d->facts->builds_are_spent)
            return BB_STATUS_STOPPED;
        if (finding->open)
            status = BB_STATUS_INCONCLUSIVE;
    }
    bool untested = status == BB_STATUS_NOTHING_FAILS && !passes;
    return untested || d->too_many_breaks ? BB_STATUS_INCONCLUSIVE : status;
}

/* All breaks share the trials. One whose next trial takes no build goes first, as that may spare
 * another's builds. */
static const struct bb_break *choose(const struct bb_diagnosis *d, const struct bb_break *first)
{
    const struct bb_break *chosen = first->wanted.len ? first : NULL;
    BB_EACH (struct bb_break *const, each, &d->breaks) {
        const struct bb_break *b = *each;
        if (b->wanted.len &&
            (!chosen || (chosen->wanted.items[0].builds && !b->wanted.items[0].builds)))
            chosen = b;
    }
    return chosen ? chosen : d->breaks.len ? d->breaks.items[0] : first;
}

static void draw_up(struct bb_diagnosis *d, const struct bb_break *first)
{
    struct bb_plan *plan = d->plan;
    const struct bb_break *chosen = choose(d, first);
    bool planned = d->facts->dry_run && !d->facts->missing.package;
    size_t running = 0;
    for (size_t i = 0; i < d->facts->trials.len; i++) {
        struct bb_trial *trial = d->facts->trials.items[i];
        if (trial->state != BB_TRIAL_PENDING)
            continue;
        if (plan->finished || trial->candidate.round.number != d->round.number ||
            (d->pointless[i] && !d->needed[i] && !plan->questions.len))
            BB_PUSH(d->arena, &plan->pointless, trial);
        else
            running++;
    }
    BB_EACH (const struct bb_experiment, experiment, &chosen->wanted)
        if (running++ < d->facts->slots)
            BB_PUSH(d->arena, &plan->experiments, *experiment);
    BB_EACH (const struct bb_revision, wheel, &chosen->prefetch)
        BB_PUSH(d->arena, &plan->prefetch, *wheel);
    plan->commits_left = chosen->commits_left;
    plan->expected = chosen->expected;

    BB_EACH (struct bb_break *const, each, &d->breaks) {
        const struct bb_break *b = *each;
        BB_EACH (struct bb_finding, finding, &b->findings) {
            if (finding->open && !finding->grounds.len) {
                bb_say(d, &finding->grounds, BB_SAY_UNFINISHED);
                bb_say(d, &finding->actions, BB_DO_CONTINUE);
            }
            if (!planned)
                add_finding(d, finding);
        }
        add_suspects(d, b);
        BB_PUSH(d->arena, &plan->followed, b->failure);
        plan->follows_builds |= b->builds_only;
    }
    note_round(d);
    plan->status = planned ? BB_STATUS_PLANNED : final_status(d);
}

static bool follow_from(struct bb_diagnosis *d, size_t start)
{
    bool finished = true;
    for (size_t i = start; i < d->breaks.len && d->next_round.number == d->round.number; i++) {
        d->optional = false;
        finished &= bb_follow(d, d->breaks.items[i]);
        bb_arena_clear(d->scratch);
    }
    return finished;
}

static bool investigate(struct bb_diagnosis *d, struct bb_break *first)
{
    if (!bb_list_breaks(d, first) || !follow_from(d, 0))
        return false;
    for (size_t known = 0; known < d->breaks.len;) {
        known = d->breaks.len;
        d->optional = true;
        if (!bb_list_other_breaks(d, first) || !follow_from(d, known))
            return false;
    }
    return true;
}

struct bb_plan bb_diagnose(struct bb_arena *arena, const struct bb_case *facts)
{
    struct bb_round round = {0};
    struct bb_arena scratch = {0};
    BB_EACH (struct bb_trial *const, trial, &facts->trials)
        if ((*trial)->candidate.round.number > round.number)
            round = (*trial)->candidate.round;
    for (;;) {
        struct bb_plan plan = {0};
        struct bb_break first = {0};
        struct bb_diagnosis d = {
            .arena = arena,
            .scratch = &scratch,
            .facts = facts,
            .plan = &plan,
            .round = round,
            .next_round = round,
            .needed = bb_arena_alloc(arena, facts->trials.len, sizeof(bool)),
            .pointless = bb_arena_alloc(arena, facts->trials.len, sizeof(bool)),
        };
        plan.finished = investigate(&d, &first) || (facts->dry_run && !plan.questions.len);
        if (d.next_round.number == round.number) {
            draw_up(&d, &first);
            bb_arena_release(&scratch);
            return plan;
        }
        round = d.next_round;
    }
}
