/* A range is a claim too. Its two ends are proven like a culprit and its parent, and it holds every
 * commit that lies between them. */
#include "diagnosis.h"

bool bb_is_mismatch(const struct bb_axis_search *s)
{
    return s->b->failure.kind == BB_KIND_MISMATCH && s->d->facts->has_published_sibling &&
           s->scope->axis->component.kind == BB_UPSTREAM && !s->scope->find_fix;
}

static void say_why_a_range(struct bb_axis_search *s, struct bb_finding *finding)
{
    struct bb_diagnosis *d = s->d;
    const struct bb_axis *axis = s->scope->axis;
    const struct bb_trial *unbuilt = s->unbuildable;
    for (size_t i = 0; i < s->search.observation_count; i++)
        if (s->search.observations[i].build_failed)
            unbuilt = d->facts->trials.items[s->trials[i]];
    if (axis->unpublished == BB_FROM_BUILD && d->facts->builds_are_spent) {
        bb_say(d, &finding->grounds, BB_SAY_BUDGET_SPENT);
        bb_say(d, &finding->actions, BB_DO_CONTINUE);
    } else if (axis->unpublished == BB_FROM_WHEEL) {
        bb_say(d, &finding->grounds, BB_SAY_NO_RECIPE);
        bb_say(d, &finding->actions, BB_DO_ADD_RECIPE);
    } else {
        bb_say(d, &finding->grounds,
               unbuilt                     ? BB_SAY_DO_NOT_BUILD
               : s->decision.left.len == 1 ? BB_SAY_CANNOT_PROVE
                                           : BB_SAY_CANNOT_TELL_APART,
               unbuilt ? bb_trial_reason(unbuilt) : NULL);
        if (!finding->actions.len)
            bb_say(d, &finding->actions, s->unbuildable ? BB_DO_FIX_RECIPE : BB_DO_READ_DIFFS);
    }
}

static void blame_pair(struct bb_axis_search *s, const struct bb_trial *failing,
                       struct bb_boundary *boundary)
{
    struct bb_finding *finding = boundary->finding;
    finding->cause = failing->missing_sibling ? BB_CAUSE_WHEEL_MISSING : BB_CAUSE_WHEEL_MISMATCH;
    finding->open = false;
    finding->candidates.len = 0;
    if (failing->missing_sibling)
        bb_say(s->d, &finding->grounds, BB_SAY_SIBLING_UNPUBLISHED, failing->missing_sibling,
               boundary->newer.version);
    bb_say(s->d, &finding->actions, BB_DO_REPORT_WHEEL);
    bb_say(s->d, &finding->actions, BB_DO_STAY_ON, boundary->older.version);
}

struct range_end {
    struct bb_candidate candidate;
    size_t commit;
    unsigned claims; /* on which the search relied there */
};

/* An overlay or a kept folder gives way to a real, clean build. Where there can be none, an overlay
 * gives way to the nearest whole trial, which may be NULL. */
static bool choose_end(struct bb_axis_search *s, const struct bb_trial *nearest,
                       const struct bb_trial *whole, struct range_end *end)
{
    bool may_build = s->search.unpublished == BB_FROM_BUILD;
    struct bb_probe probe;
    if (!nearest || !bb_probe_of(s->scope, &nearest->candidate, &probe))
        return false;
    *end = (struct range_end){bb_code_of(nearest), probe.commit, 0};
    if (probe.from == BB_FROM_OVERLAY) {
        end->candidate = bb_candidate_at(
            s->d, s->b, s->scope, (struct bb_probe){.commit = probe.commit, .from = BB_FROM_BUILD});
        end->claims = BB_DISTRUST_OVERLAY;
    }
    if (may_build && s->scope->axis->keeps_builds && probe.from != BB_FROM_WHEEL) {
        end->candidate = bb_rebuilt(s->d, end->candidate);
        end->claims = BB_DISTRUST_KEPT_BUILDS;
    }
    const struct bb_trial *tried = bb_tally(s->d, s->b, &end->candidate).last;
    if (probe.from == BB_FROM_OVERLAY && (!may_build || (tried && bb_trial_build_failed(tried))))
        return choose_end(s, whole, NULL, end);
    return true;
}

/* Adds the commits between the proof's ends and those that the search has left. */
static bool widen(struct bb_axis_search *s, const struct range_end ends[2],
                  struct bb_boundary *boundary)
{
    const struct bb_axis *axis = s->scope->axis;
    struct bb_commit_list *left = &s->decision.left, all = {0};
    size_t first = left->items[0], last = left->items[left->len - 1], place = 0;
    const bool *after_older = bb_descendants(s->d->scratch, axis, ends[BB_OLDER].commit);
    const bool *after_last = bb_descendants(s->d->scratch, axis, last);
    for (size_t i = ends[BB_OLDER].commit + 1;
         i < first || place < left->len || i <= ends[BB_NEWER].commit; i++) {
        const struct bb_search_commit *commit = &s->search.commits[i];
        bool changes =
            commit->parent_count && commit->code != s->search.commits[commit->parents[0]].code;
        bool is_left = false;
        for (; place < left->len && left->items[place] <= i; place++) {
            BB_PUSH(s->d->scratch, &all, left->items[place]);
            is_left |= left->items[place] == i;
        }
        if (!is_left && changes && (i < first ? after_older[i] : after_last[i]) &&
            bb_descendants(s->d->scratch, axis, i)[i < first ? first : ends[BB_NEWER].commit])
            BB_PUSH(s->d->scratch, &all, i);
    }
    struct bb_statements actions = boundary->finding->actions;
    *left = all;
    bool stated = bb_state_range(s, boundary);
    boundary->finding->actions = actions;
    return stated;
}

static bool has_passed(const struct bb_axis_search *s)
{
    for (size_t i = 0; i < s->search.observation_count; i++)
        if (s->search.observations[i].outcome == BB_OUTCOME_ABSENT &&
            !bb_candidate_is_mixed(&s->d->facts->trials.items[s->trials[i]]->candidate))
            return true;
    return false;
}

enum bb_searched bb_prove_range(struct bb_axis_search *s, struct bb_boundary *boundary)
{
    const struct bb_axis *axis = s->scope->axis;
    const struct bb_commit_list *left = &s->decision.left;
    struct bb_finding *finding = boundary->finding;
    const struct bb_trial *nearest[2], *whole[2];
    struct range_end ends[2] = {0};
    if (!left->len)
        return BB_SEARCH_GONE;
    size_t first = left->items[0], last = left->items[left->len - 1];
    enum bb_side failing = s->scope->find_fix ? BB_OLDER : BB_NEWER, passing = !failing;
    if (!bb_state_wheels(s, first, last, boundary))
        return BB_SEARCH_WAITING;
    bb_trials_around(s, first, last, BB_AMONG_EVIDENCE, nearest);
    bb_trials_around(s, first, last, BB_AMONG_WHOLE, whole);

    /* With no passing end, either the good end cannot be tested, or whatever passed has failed too.
     * To prove a failed build takes two more, and a range is not worth those. */
    enum bb_proved proved =
        !nearest[passing] && has_passed(s) ? BB_REFUTED_BOTH_FAIL : BB_PROOF_BLOCKED;
    if (nearest[failing] && !bb_trial_build_failed(nearest[failing]) &&
        choose_end(s, nearest[BB_OLDER], whole[BB_OLDER], &ends[BB_OLDER]) &&
        choose_end(s, nearest[BB_NEWER], whole[BB_NEWER], &ends[BB_NEWER])) {
        if (!widen(s, ends, boundary))
            return BB_SEARCH_WAITING;
        proved =
            bb_prove(s->d, s->b, ends[failing].candidate, ends[passing].candidate, false, finding);
    }
    if (proved == BB_PROVED_WAITING)
        return BB_SEARCH_WAITING;
    if (proved != BB_PROVED && proved != BB_PROOF_BLOCKED)
        return bb_withdraw(
            s->d, s->b, ends[proved == BB_REFUTED_BOTH_FAIL ? passing : failing].claims, finding);

    bool between_wheels = proved == BB_PROVED;
    for (size_t side = 0; between_wheels && side < 2; side++)
        between_wheels =
            bb_candidate_find(&ends[side].candidate, axis->component)->from == BB_FROM_WHEEL;
    finding->method = between_wheels ? BB_METHOD_VERSION : BB_METHOD_NONE;
    boundary->failing = ends[failing].candidate;
    if (between_wheels && bb_is_mismatch(s)) {
        blame_pair(s, whole[BB_NEWER], boundary);
    } else if (!axis->ids) {
        finding->open = !between_wheels;
        bb_say(s->d, &finding->grounds,
               between_wheels ? BB_SAY_RELEASES_UNTESTED : BB_SAY_CANNOT_PROVE);
    } else {
        say_why_a_range(s, finding);
    }
    return BB_SEARCH_DONE;
}
