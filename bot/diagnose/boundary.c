/* From a search's verdict to a finding, by way of the experiment that the verdict calls for. */
#include "diagnosis.h"

/* What can name the cause with no build: a package that follows the upstream, or a patch. */
static enum bb_searched try_shortcuts(struct bb_axis_search *s, struct bb_boundary *boundary)
{
    const struct bb_commit_list *left = &s->decision.left;
    const struct bb_trial *wheels[2];
    if (!left->len || bb_is_mismatch(s))
        return BB_SEARCH_GONE;
    bb_trials_around(s, left->items[0], left->items[left->len - 1], BB_AMONG_WHEELS, wheels);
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
    size_t merge = decision->left.items[decision->left.len - 1];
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

    /* The search may know that commit only by a stand-in, such as its files on the bad end's wheel.
     */
    struct bb_candidate itself;
    if (!bb_cheapest_at(s->d, s->b, s->scope, s->decision.commit, &itself))
        return BB_SEARCH_FAILS_BEFORE;
    unsigned claims = bb_claims_behind(s, s->decision.commit, &itself) &
                      (BB_DISTRUST_OVERLAY | BB_DISTRUST_IGNORE);
    itself.purpose = BB_FOR_PROOF;
    enum bb_seen seen = claims ? bb_try_candidate(s->d, s->b, &itself) : BB_SEEN_UNKNOWN;
    if (seen == BB_SEEN_WAITING)
        return BB_SEARCH_WAITING;
    if (seen == BB_SEEN_ABSENT)
        return bb_withdraw(s->d, s->b, claims, boundary->finding);
    if (seen == BB_SEEN_PRESENT)
        boundary->failing.revisions = itself.revisions;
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
        if (!(is_release && bb_is_mismatch(s)))
            searched = bb_prove_culprit(s, decision->commit, boundary);
        break;
    case BB_VERDICT_WHEEL_FAULT:
    case BB_VERDICT_BUILD_FAULT:
        searched =
            bb_prove_packaging(s, decision->commit, verdict == BB_VERDICT_WHEEL_FAULT, boundary);
        /* A fetched build that disagrees with the wheel may only be made differently. */
        if (searched == BB_SEARCH_GONE)
            return bb_withdraw(s->d, s->b, s->scope->axis->fetches ? BB_DISTRUST_FETCH : 0,
                               boundary->finding);
        break;
    case BB_VERDICT_RANGE:
        merge = decision->left.len ? untestable_merge(s) : BB_NO_COMMIT;
        if (merge != BB_NO_COMMIT)
            searched = bb_prove_culprit(s, merge, boundary);
        if (merge != BB_NO_COMMIT && boundary->commit == merge)
            bb_say(s->d, &boundary->finding->grounds, BB_SAY_BRANCH_UNTESTABLE);
        break;
    }
    return searched == BB_SEARCH_GONE ? bb_prove_range(s, boundary) : searched;
}
