/* What follows from a culprit: whether it is still live at the bad end, what lies inside a
 * submodule that it moves, what mends it later, and so what to do. */
#include "diagnosis.h"

enum {
    BREAKS_MAX = 4,       /* behind one failure */
    NEWEST_TRIED_MAX = 5, /* revisions, each half as far beyond the bad end as the one before */
};

static const char *also_reverted(struct bb_diagnosis *d, const char *commit, const char *reverted)
{
    return reverted ? bb_text_format(d->arena, "%s %s", commit, reverted) : commit;
}

/* The bad end without some commits. False if that takes a build which was not asked for. */
static bool revert_at_bad_end(struct bb_diagnosis *d, struct bb_break *b,
                              const struct bb_scope *scope, struct bb_candidate *candidate)
{
    const struct bb_axis *range = d->facts->range;
    struct bb_scope whole = *scope;
    struct bb_break how = *b;
    whole.axis = range;
    whole.avoids_builds = !d->facts->prove;
    how.builds_only |= !scope->patch_is_overlay;
    return !d->facts->plain_only && bb_cheapest_at(d, &how, &whole, range->new_end, candidate);
}

static enum bb_seen try_revert(struct bb_diagnosis *d, struct bb_break *b,
                               const struct bb_scope *scope, enum bb_proof *proof)
{
    struct bb_candidate reverted;
    if (!revert_at_bad_end(d, b, scope, &reverted))
        return BB_SEEN_UNKNOWN;
    enum bb_seen seen = bb_try_candidate(d, b, &reverted);
    const struct bb_trial *trial = bb_tally(d, b, &reverted).last;
    if (seen == BB_SEEN_PRESENT || seen == BB_SEEN_ABSENT)
        *proof = seen == BB_SEEN_ABSENT ? BB_PROOF_CONFIRMED : BB_PROOF_REFUTED;
    else if (trial && trial->refusal == BB_REFUSED_PATCH)
        *proof = BB_PROOF_DOES_NOT_APPLY;
    return seen;
}

/* Reverts the culprit at the bad end. If the failure stays, searches on with the culprit reverted
 * everywhere. It may then turn out that the culprit's own break was mended long ago. */
static bool check_it_is_live(struct bb_diagnosis *d, struct bb_break *b,
                             const struct bb_scope *scope, const struct bb_boundary *boundary,
                             bool *superseded)
{
    struct bb_finding *finding = boundary->finding;
    const char *culprit = finding->culprit.commit;
    struct bb_scope alone = {.rest = scope->rest,
                             .reverted = culprit,
                             .patch_is_overlay =
                                 bb_is_overlay_change(d, b, scope->axis, boundary->commit)};
    struct bb_scope all = alone;
    struct bb_candidate bad;
    all.reverted = also_reverted(d, culprit, scope->reverted);
    all.patch_is_overlay &= !scope->reverted || scope->patch_is_overlay;
    /* Where another failure hides this one at the bad end, a revert there shows nothing. */
    bb_end_candidate(d, b, true, &bad);
    if (!bb_tally(d, b, &bad).present) {
        bb_say(d, &finding->grounds, BB_SAY_HIDDEN_AT_BAD_END);
        return true;
    }
    enum bb_proof together = BB_PROOF_NOT_TRIED;
    enum bb_seen seen = try_revert(d, b, &alone, &finding->proof);
    if (seen == BB_SEEN_PRESENT && scope->reverted)
        seen = try_revert(d, b, &all, &together);
    if (seen != BB_SEEN_PRESENT || bb_text_split(d->scratch, all.reverted, ' ').len >= BREAKS_MAX)
        return seen != BB_SEEN_WAITING;

    const struct bb_answer *later =
        bb_ask(d, (struct bb_question){.kind = BB_ASK_COMMITS,
                                       .component = scope->axis->component,
                                       .from = bb_axis_end(scope->axis, boundary->commit),
                                       .to = d->facts->bad,
                                       .commit = culprit});
    if (!later || !later->axis || !later->axis->inside_count)
        return later != NULL;
    size_t count = b->findings.len;
    struct bb_finding *next = bb_add_finding(d, b, BB_CAUSE_UPSTREAM_COMMIT);
    all.axis = later->axis;
    enum bb_searched searched =
        bb_search_upstream(d, b, all, &(struct bb_boundary){.finding = next});
    if (searched == BB_SEARCH_WAITING)
        return false;
    if (searched != BB_SEARCH_DONE || next->cause != BB_CAUSE_UPSTREAM_COMMIT)
        b->findings.len = count;
    *superseded = b->findings.len > count && next->proof == BB_PROOF_CONFIRMED;
    if (*superseded) {
        bb_say(d, &next->grounds, BB_SAY_EARLIER_BREAK, bb_short(d, culprit));
        next->failure = b->failure;
        *finding = *next;
        b->findings.len = count;
    }
    return true;
}

static bool go_inside(struct bb_diagnosis *d, struct bb_break *b, const struct bb_scope *scope,
                      const struct bb_boundary *boundary)
{
    struct bb_finding *finding = boundary->finding;
    const struct bb_answer *inside =
        bb_ask(d, (struct bb_question){.kind = BB_ASK_INSIDE,
                                       .component = scope->axis->component,
                                       .commit = finding->culprit.commit});
    if (!inside || !inside->axis || !inside->axis->inside_count)
        return inside != NULL;
    struct bb_revision outer = {.component = scope->axis->component,
                                .commit = finding->culprit.commit,
                                .from = inside->axis->unpublished,
                                .reverted = scope->reverted,
                                .patch_is_overlay = scope->patch_is_overlay};
    struct bb_scope inner = {.axis = inside->axis,
                             .rest = bb_candidate_with(d->arena, scope->rest, outer),
                             .find_fix = scope->find_fix};
    struct bb_finding *found = BB_NEW(d->arena, struct bb_finding);
    enum bb_searched searched =
        bb_search_axis(d, b, &inner, &(struct bb_boundary){.finding = found});
    if (searched == BB_SEARCH_DONE && found->cause == BB_CAUSE_UPSTREAM_COMMIT)
        finding->inner = found;
    return searched != BB_SEARCH_WAITING;
}

/* The newest revision up to `*at` that can be tried with no build that was not asked for. */
static bool find_newest(struct bb_diagnosis *d, struct bb_break *b, const struct bb_scope *scope,
                        size_t *at, struct bb_candidate *candidate)
{
    const struct bb_axis *axis = scope->axis;
    for (; !axis->commits[*at].outside; *at = axis->commits[*at].parents[0]) {
        if (bb_cheapest_at(d, b, scope, *at, candidate))
            return true;
        for (size_t base = 0;
             !axis->commits[*at].skipped && bb_is_overlay_change(d, b, axis, *at) && base < *at;
             base++) {
            if (axis->commits[base].binary != axis->commits[*at].binary ||
                !bb_cheapest_at(d, b, scope, base, candidate))
                continue;
            enum bb_origin from = axis->versions[base] ? BB_FROM_WHEEL : BB_FROM_BUILD;
            *candidate =
                bb_candidate_at(d, b, scope, (struct bb_probe){*at, BB_FROM_OVERLAY, base, from});
            return true;
        }
        if (!axis->commits[*at].parent_count)
            break;
    }
    return false;
}

/* Tries the newest revision, or an older one if that cannot be tested. Sets `*at` to it. */
static enum bb_seen try_newest(struct bb_diagnosis *d, struct bb_break *b,
                               const struct bb_scope *scope, size_t *at)
{
    const struct bb_axis *axis = scope->axis;
    struct bb_candidate newest;
    *at = axis->new_end;
    for (size_t tried = 0; tried < NEWEST_TRIED_MAX && find_newest(d, b, scope, at, &newest);
         tried++) {
        enum bb_seen seen = bb_try_candidate(d, b, &newest);
        if (seen != BB_SEEN_UNKNOWN)
            return seen;
        if (!tried)
            bb_note(d, BB_NOTE_NEWEST_UNTESTABLE, bb_name(d, &newest),
                    bb_trial_reason(bb_tally(d, b, &newest).last));
        for (size_t half = *at / 2; *at > half && axis->commits[*at].parent_count;)
            *at = axis->commits[*at].parents[0];
    }
    return BB_SEEN_UNKNOWN;
}

/* A version that is advised must not be known to fail, without a word about it. */
static void say_what_else_fails(struct bb_diagnosis *d, const struct bb_break *b,
                                const struct bb_axis *later, struct bb_finding *finding)
{
    const struct bb_trial *failing = NULL;
    for (size_t i = 0; finding->fix_version && i < d->facts->trials.len; i++) {
        const struct bb_trial *trial = d->facts->trials.items[i];
        const struct bb_revision *tried = bb_candidate_find(&trial->candidate, later->component);
        if (b->outcomes[i] == BB_OUTCOME_ABSENT && !bb_trial_passed(trial) && tried &&
            tried->from == BB_FROM_WHEEL && !tried->reverted && !tried->applied &&
            bb_text_equal(tried->version, finding->fix_version))
            failing = trial;
    }
    if (failing)
        bb_say(d, &finding->grounds, BB_SAY_FIX_FAILS_OTHERWISE, finding->fix_version,
               bb_trial_reason(failing));
}

/* Searches from the bad end to a newer revision in which the break is gone. `fix` gets what that
 * finds. Returns what the newer revision showed, and `*tried` is that revision. */
static enum bb_seen search_for_fix(struct bb_diagnosis *d, struct bb_break *b,
                                   struct bb_question question, struct bb_finding *fix,
                                   const struct bb_axis **later, size_t *tried)
{
    const struct bb_answer *answer = bb_ask(d, question);
    if (!answer || !(*later = answer->axis) || !answer->axis->inside_count)
        return answer ? BB_SEEN_UNKNOWN : BB_SEEN_WAITING;
    struct bb_scope scope = {.axis = *later,
                             .rest = *question.rest,
                             .find_fix = true,
                             .avoids_builds = !d->facts->prove};
    enum bb_seen seen = try_newest(d, b, &scope, tried);
    if (seen != BB_SEEN_ABSENT)
        return seen;
    question.to = bb_axis_end(*later, *tried);
    if (*tried != (*later)->new_end && !(answer = bb_ask(d, question)))
        return BB_SEEN_WAITING;
    scope.axis = answer->axis;
    enum bb_searched searched =
        scope.axis ? bb_search_axis(d, b, &scope, &(struct bb_boundary){.finding = fix})
                   : BB_SEARCH_GONE;
    if (searched == BB_SEARCH_DONE && fix->cause != BB_CAUSE_UNDECIDED)
        return BB_SEEN_ABSENT;
    *fix = (struct bb_finding){0};
    return searched == BB_SEARCH_WAITING ? BB_SEEN_WAITING : BB_SEEN_UNKNOWN;
}

bool bb_find_later_release(struct bb_diagnosis *d, struct bb_break *b, struct bb_candidate rest,
                           struct bb_component component, const char *bad,
                           struct bb_finding *finding)
{
    struct bb_question question = {
        .kind = BB_ASK_RELEASES, .component = component, .from.version = bad, .rest = &rest};
    struct bb_finding fix = {0};
    const struct bb_axis *later = NULL;
    size_t tried = 0;
    enum bb_seen seen =
        bad ? search_for_fix(d, b, question, &fix, &later, &tried) : BB_SEEN_UNKNOWN;
    if (fix.fix_version) {
        finding->fix_version = fix.fix_version;
        finding->fix_tested = true;
        say_what_else_fails(d, b, later, finding);
    }
    return seen != BB_SEEN_WAITING;
}

/* `hints` are the commits that git shows to undo the culprit. */
static bool find_later_fix(struct bb_diagnosis *d, struct bb_break *b, const struct bb_scope *scope,
                           const struct bb_changes *hints, struct bb_finding *finding)
{
    struct bb_question question = {.kind = BB_ASK_COMMITS,
                                   .component = scope->axis->component,
                                   .from = d->facts->bad,
                                   .commit = finding->culprit.commit,
                                   .rest = &scope->rest};
    struct bb_finding fix = {0};
    const struct bb_axis *later = NULL;
    size_t tried = 0;
    enum bb_seen seen = search_for_fix(d, b, question, &fix, &later, &tried);
    if (seen == BB_SEEN_WAITING)
        return false;
    finding->fixed_by = fix.culprit;
    finding->fix_version = fix.fix_version;
    finding->fix_tested = seen == BB_SEEN_ABSENT;
    say_what_else_fails(d, b, later, finding);
    BB_EACH (const struct bb_change, hint, hints) {
        size_t at = later ? bb_axis_find(later, hint->commit) : BB_NO_COMMIT;
        bool was_tried = seen != BB_SEEN_UNKNOWN && at != BB_NO_COMMIT &&
                         bb_descendants(d->scratch, later, at)[tried];
        bool remains = !was_tried && seen != BB_SEEN_ABSENT;
        BB_EACH (const struct bb_change, candidate, &fix.candidates)
            remains |= bb_text_equal(candidate->commit, hint->commit);
        if (was_tried && seen == BB_SEEN_PRESENT)
            bb_note(d, BB_NOTE_NOT_A_FIX, bb_short(d, hint->commit),
                    bb_short(d, finding->culprit.commit));
        else if (remains && !finding->fixed_by.commit)
            finding->fixed_by = *hint;
    }
    if (finding->fix_tested)
        BB_PUSH(d->arena, &finding->timeline,
                (struct bb_mark){fix.fix_version      ? NULL
                                 : fix.culprit.commit ? fix.culprit.commit
                                                      : later->ids[tried],
                                 fix.fix_version, BB_OUTCOME_ABSENT, false});
    /* Releases that are tagged on branches of their own do not lie among the commits. */
    bool has_other_releases =
        later && later->branch_releases && !finding->fix_version && d->facts->bad.published;
    return !has_other_releases || bb_find_later_release(d, b, scope->rest, question.component,
                                                        d->facts->bad.version, finding);
}

static void advise(struct bb_diagnosis *d, const struct bb_scope *scope, struct bb_finding *finding)
{
    const struct bb_companion *companions[2] = {0};
    for (size_t i = finding->companions.len; i-- > 0;)
        companions[finding->companions.items[i].open] = &finding->companions.items[i];
    const struct bb_companion *merged = companions[false], *waiting = companions[true];
    const char *fix = scope->find_fix ? finding->culprit.commit : finding->fixed_by.commit;
    struct bb_statements *actions = &finding->actions;
    if (finding->fix_version)
        bb_say(d, actions, BB_DO_ROLL_TO_VERSION, finding->fix_version);
    else if (fix)
        bb_say(d, actions,
               finding->fix_tested || scope->find_fix ? BB_DO_ROLL_TO_COMMIT : BB_DO_TRY_FIX,
               bb_short(d, fix));
    else if (finding->fix_tested)
        bb_say(d, actions, BB_DO_ROLL_TO_COMMIT,
               bb_short(d, finding->timeline.items[finding->timeline.len - 1].commit));
    else if (waiting)
        bb_say(d, actions, BB_DO_MERGE_PULL, bb_number(d, (size_t)waiting->change.pr));
    else if (finding->reverts.len && merged)
        bb_say(d, actions, BB_DO_WAIT_OR_REVERT, bb_short(d, merged->change.commit));
    else if (finding->reverts.len)
        bb_say(d, actions, BB_DO_WAIT_FOR_RELAND);
    else
        bb_say(d, actions, BB_DO_ADAPT, d->facts->upstream);
}

bool bb_follow_up(struct bb_diagnosis *d, struct bb_break *b, const struct bb_scope *scope,
                  const struct bb_boundary *boundary)
{
    struct bb_finding *finding = boundary->finding;
    bool superseded = false;
    d->optional = true;
    if (!scope->find_fix && !check_it_is_live(d, b, scope, boundary, &superseded))
        return false;
    if (superseded)
        return true;
    const struct bb_answer *history = bb_ask(
        d, (struct bb_question){
               .kind = BB_ASK_HISTORY, .commit = finding->culprit.commit, .failure = &b->failure});
    if (!history)
        return false;
    finding->reverts = history->reverts;
    finding->companions = history->companions;
    bool done = go_inside(d, b, scope, boundary) &&
                (scope->find_fix || find_later_fix(d, b, scope, &history->fixes, finding));
    advise(d, scope, finding);
    return done;
}
