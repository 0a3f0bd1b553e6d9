/* From a search's verdict to a finding, by way of the experiment that the verdict calls for. */
#include "diagnosis.h"

static size_t first_left(const struct bb_axis_search *s)
{
    return s->decision.left.items[0];
}

static size_t last_left(const struct bb_axis_search *s)
{
    return s->decision.left.items[s->decision.left.len - 1];
}

/* A sibling's refusal to load is about the pair, and neither of the two can be blamed alone. */
static bool is_mismatch(const struct bb_axis_search *s)
{
    return s->b->failure.kind == BB_KIND_MISMATCH && s->d->facts->has_published_sibling &&
           s->scope->axis->component.kind == BB_UPSTREAM && !s->scope->find_fix;
}

/* What can name the cause with no build: a package that follows the upstream, or a patch. */
static enum bb_searched try_shortcuts(struct bb_axis_search *s, struct bb_boundary *boundary)
{
    const struct bb_trial *wheels[2];
    if (!s->decision.left.len || is_mismatch(s))
        return BB_SEARCH_GONE;
    bb_trials_around(s, first_left(s), last_left(s), BB_AMONG_WHEELS, wheels);
    if (wheels[BB_OLDER] && wheels[BB_NEWER] && !s->scope->find_fix &&
        s->scope->axis->component.kind == BB_UPSTREAM) {
        enum bb_searched searched =
            bb_blame_followers(s->d, s->b, wheels[BB_OLDER], wheels[BB_NEWER], boundary->finding);
        if (searched != BB_SEARCH_GONE)
            return searched;
    }
    return bb_prove_by_patch(s, boundary);
}

/* The merge, if all that remains is a merged branch that cannot be tested; else BB_NO_COMMIT. */
static size_t untestable_merge(const struct bb_axis_search *s)
{
    const struct bb_axis *axis = s->scope->axis;
    const struct bb_decision *decision = &s->decision;
    size_t merge = last_left(s);
    if (axis->commits[merge].parent_count < 2 || decision->left.len < 2 ||
        decision->confidence < s->search.confidence || s->search.unpublished == BB_FROM_WHEEL)
        return BB_NO_COMMIT;
    for (size_t i = 0; i + 1 < decision->left.len; i++) {
        const bool *holds = bb_descendants(s->d->scratch, axis, decision->left.items[i]);
        if (!holds[merge] || holds[axis->commits[merge].parents[0]])
            return BB_NO_COMMIT;
    }
    return merge;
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

/* A range is a claim too, and its two ends are proven like a culprit and its parent. */
static enum bb_searched conclude_range(struct bb_axis_search *s, struct bb_boundary *boundary)
{
    struct bb_finding *finding = boundary->finding;
    const struct bb_trial *around[2];
    if (!s->decision.left.len)
        return BB_SEARCH_GONE;
    if (!bb_state_wheels(s, first_left(s), last_left(s), boundary))
        return BB_SEARCH_WAITING;
    bb_trials_around(s, first_left(s), last_left(s), BB_AMONG_EVIDENCE, around);
    enum bb_proved proved = BB_PROOF_BLOCKED;
    struct bb_candidate sides[2] = {0};
    unsigned claims = 0;
    /* To prove a failed build takes two more, and a range is not worth those. */
    if (around[BB_OLDER] && around[BB_NEWER] &&
        !bb_trial_build_failed(around[!s->scope->find_fix])) {
        for (size_t side = 0; side < 2; side++) {
            sides[side] = bb_code_of(around[side]);
            if (!around[side]->result.kept_folder || s->search.unpublished != BB_FROM_BUILD)
                continue;
            sides[side] = bb_rebuilt(s->d, sides[side]);
            claims = BB_DISTRUST_KEPT_BUILDS;
        }
        proved = bb_prove_sides(s, sides, false, finding);
    }
    if (proved == BB_PROVED_WAITING)
        return BB_SEARCH_WAITING;
    if (proved != BB_PROVED && proved != BB_PROOF_BLOCKED)
        return bb_withdraw(s->d, s->b, claims, finding) ? BB_SEARCH_DONE : BB_SEARCH_WAITING;

    const struct bb_axis *axis = s->scope->axis;
    bool between_wheels = proved == BB_PROVED;
    for (size_t side = 0; between_wheels && side < 2; side++)
        between_wheels = bb_candidate_find(&sides[side], axis->component)->from == BB_FROM_WHEEL;
    finding->method = between_wheels ? BB_METHOD_VERSION : BB_METHOD_NONE;
    boundary->failing = sides[!s->scope->find_fix];
    if (between_wheels && is_mismatch(s)) {
        blame_pair(s, around[BB_NEWER], boundary);
    } else if (!axis->ids) {
        finding->open = !between_wheels;
        bb_say(s->d, &finding->grounds,
               between_wheels ? BB_SAY_RELEASES_UNTESTED : BB_SAY_CANNOT_PROVE);
    } else {
        say_why_a_range(s, finding);
    }
    return BB_SEARCH_DONE;
}

static enum bb_searched conclude_before(struct bb_axis_search *s, struct bb_boundary *boundary)
{
    const struct bb_search_commit *commits = s->search.commits;
    /* Builds fail at both ends, where the bad end's wheel passes. */
    if (s->b->builds_only && s->scope->axis->versions[s->search.new_end] && !s->scope->find_fix) {
        enum bb_searched searched = bb_prove_packaging(s, s->search.new_end, false, boundary);
        if (searched != BB_SEARCH_GONE)
            return searched;
    }
    for (size_t i = 0; i < s->search.observation_count; i++) {
        const struct bb_observation *seen = &s->search.observations[i];
        const struct bb_trial *trial = s->d->facts->trials.items[s->trials[i]];
        if (commits[seen->probe.commit].code == commits[s->decision.commit].code &&
            seen->outcome == BB_OUTCOME_PRESENT && !bb_candidate_is_mixed(&trial->candidate)) {
            boundary->failing = bb_code_of(trial);
            break;
        }
    }
    boundary->older = bb_axis_end(s->scope->axis, s->decision.commit);
    return BB_SEARCH_FAILS_BEFORE;
}

static bool next_is_a_build(struct bb_axis_search *s)
{
    BB_EACH (const struct bb_probe, probe, &s->decision.next) {
        struct bb_candidate next = bb_candidate_at(s->d, s->b, s->scope, *probe);
        if (bb_needs_build(s->d, &next))
            return true;
    }
    return false;
}

enum bb_searched bb_conclude(struct bb_axis_search *s, struct bb_boundary *boundary, bool *go_on)
{
    const struct bb_decision *decision = &s->decision;
    enum bb_verdict verdict = decision->verdict;
    bool is_release = !s->scope->axis->ids;
    enum bb_searched searched = BB_SEARCH_GONE;
    if (verdict == BB_VERDICT_RANGE || verdict == BB_VERDICT_WHEEL_FAULT ||
        (verdict == BB_VERDICT_CULPRIT && is_release) || next_is_a_build(s))
        searched = try_shortcuts(s, boundary);
    if (searched != BB_SEARCH_GONE)
        return searched;

    size_t merge = BB_NO_COMMIT;
    switch (verdict) {
    case BB_VERDICT_GO_ON:
        *go_on = decision->proposed == BB_NO_COMMIT || bb_prove_early(s, decision->proposed);
        return BB_SEARCH_WAITING;
    case BB_VERDICT_BEFORE:
        return conclude_before(s, boundary);
    case BB_VERDICT_CULPRIT:
        if (!(is_release && is_mismatch(s)))
            searched = bb_prove_culprit(s, decision->commit, boundary);
        break;
    case BB_VERDICT_WHEEL_FAULT:
    case BB_VERDICT_BUILD_FAULT:
        searched =
            bb_prove_packaging(s, decision->commit, verdict == BB_VERDICT_WHEEL_FAULT, boundary);
        /* A fetched build that disagrees with the wheel may only be made differently. */
        if (searched == BB_SEARCH_GONE)
            return bb_withdraw(s->d, s->b, s->scope->axis->fetches ? BB_DISTRUST_FETCH : 0,
                               boundary->finding)
                       ? BB_SEARCH_DONE
                       : BB_SEARCH_WAITING;
        break;
    case BB_VERDICT_RANGE:
        merge = decision->left.len ? untestable_merge(s) : BB_NO_COMMIT;
        if (merge != BB_NO_COMMIT)
            searched = bb_prove_culprit(s, merge, boundary);
        if (merge != BB_NO_COMMIT && boundary->commit == merge)
            bb_say(s->d, &boundary->finding->grounds, BB_SAY_BRANCH_UNTESTABLE);
        break;
    }
    return searched == BB_SEARCH_GONE ? conclude_range(s, boundary) : searched;
}
