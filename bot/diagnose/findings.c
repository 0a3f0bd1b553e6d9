/* What a finding says of a search: the commits that remain or the culprit, and the wheels that were
 * seen to lie on either side. */
#include "diagnosis.h"

enum {
    DESCRIBED_MAX = 64,   /* the commits after these are given by their ids alone */
    WHEELS_TRIED_MAX = 3, /* on each side, in looking for one that answers */
    NAMED_REVISIONS_MAX = 8,
};

static const struct bb_trial *trial_of(const struct bb_axis_search *s, size_t observation)
{
    return s->d->facts->trials.items[s->trials[observation]];
}

bool bb_lies_on(const struct bb_axis_search *s, size_t observation, enum bb_side side)
{
    const struct bb_candidate *candidate = &trial_of(s, observation)->candidate;
    const struct bb_observation *seen = &s->search.observations[observation];
    if (seen->pending || bb_candidate_is_mixed(candidate))
        return false;
    if ((side == BB_NEWER) != s->scope->find_fix)
        return seen->outcome == BB_OUTCOME_PRESENT;
    return seen->outcome == BB_OUTCOME_ABSENT && !bb_tally(s->d, s->b, candidate).present;
}

void bb_trials_around(const struct bb_axis_search *s, size_t first, size_t last,
                      enum bb_among among, const struct bb_trial *sides[2])
{
    const struct bb_axis *axis = s->scope->axis;
    const bool *has_first = bb_descendants(s->d->scratch, axis, first);
    const bool *has_last = bb_descendants(s->d->scratch, axis, last);
    size_t nearest[2] = {0};
    sides[BB_OLDER] = sides[BB_NEWER] = NULL;
    for (size_t i = 0; i < s->search.observation_count; i++) {
        const struct bb_trial *trial = trial_of(s, i);
        enum bb_origin from = bb_candidate_find(&trial->candidate, axis->component)->from;
        size_t at = s->search.observations[i].probe.commit;
        enum bb_side side = has_last[at] ? BB_NEWER : BB_OLDER;
        if (has_first[at] != has_last[at] || (among == BB_AMONG_WHEELS && from != BB_FROM_WHEEL) ||
            (among == BB_AMONG_WHOLE && from == BB_FROM_OVERLAY))
            continue;
        bool nearer = !sides[side] || (side == BB_NEWER ? at < nearest[side] : at > nearest[side]);
        if (nearer && bb_lies_on(s, i, side)) {
            sides[side] = trial;
            nearest[side] = at;
        }
    }
}

static void add_mark(const struct bb_axis_search *s, size_t commit, struct bb_boundary *boundary)
{
    const struct bb_axis *axis = s->scope->axis;
    struct bb_end end = bb_axis_end(axis, commit);
    struct bb_mark mark = {.commit = end.commit,
                           .culprit = axis->ids && commit == boundary->commit};
    for (size_t i = 0; i < s->search.observation_count; i++) {
        const struct bb_observation *seen = &s->search.observations[i];
        if (seen->probe.commit != commit || seen->pending || seen->outcome == BB_OUTCOME_UNKNOWN ||
            mark.outcome == BB_OUTCOME_PRESENT || bb_candidate_is_mixed(&trial_of(s, i)->candidate))
            continue;
        mark.outcome = seen->outcome;
        if (!axis->ids || (seen->probe.from == BB_FROM_WHEEL && !mark.culprit))
            mark.version = end.version;
    }
    if (mark.outcome != BB_OUTCOME_UNKNOWN)
        BB_PUSH(s->d->arena, &boundary->finding->timeline, mark);
}

static void name_wheels(const struct bb_axis_search *s, size_t first, size_t last,
                        struct bb_boundary *boundary)
{
    const struct bb_axis *axis = s->scope->axis;
    struct bb_finding *finding = boundary->finding;
    const struct bb_trial *wheels[2];
    struct bb_probe probes[2] = {{.commit = axis->old_end}, {.commit = axis->new_end}};
    struct bb_end *ends[] = {&boundary->older, &boundary->newer};
    bb_trials_around(s, first, last, BB_AMONG_WHEELS, wheels);
    for (size_t side = 0; side < 2; side++) {
        bool seen = wheels[side] && bb_probe_of(s->scope, &wheels[side]->candidate, &probes[side]);
        *ends[side] = seen ? bb_axis_end(axis, probes[side].commit) : (struct bb_end){0};
    }
    if (s->scope->find_fix) {
        finding->fix_version = boundary->newer.version;
    } else {
        finding->last_good_version = boundary->older.version;
        finding->first_bad_version = boundary->newer.version;
    }

    const struct bb_search_commit *oldest = &axis->commits[first];
    size_t stops[] = {probes[BB_OLDER].commit, oldest->parent_count ? oldest->parents[0] : first,
                      last, probes[BB_NEWER].commit, axis->new_end};
    finding->timeline.len = 0;
    for (size_t i = 0; i < BB_COUNT(stops); i++)
        if (!i || stops[i] != stops[i - 1])
            add_mark(s, stops[i], boundary);
}

/* A version is named only for what its own wheel did, so the neighbours are tried. */
static bool try_neighbour(struct bb_axis_search *s, size_t commit, enum bb_side side)
{
    const struct bb_axis *axis = s->scope->axis;
    const bool *holds = bb_descendants(s->d->scratch, axis, commit);
    enum bb_seen wanted =
        (side == BB_NEWER) != s->scope->find_fix ? BB_SEEN_PRESENT : BB_SEEN_ABSENT;
    size_t tried = 0;
    for (size_t step = 0; step < axis->len && tried < WHEELS_TRIED_MAX; step++) {
        size_t at = side == BB_NEWER ? step : axis->len - 1 - step;
        if (!s->search.commits[at].published || axis->commits[at].skipped ||
            holds[at] != (side == BB_NEWER))
            continue;
        struct bb_candidate wheel = bb_candidate_at(
            s->d, s->b, s->scope, (struct bb_probe){.commit = at, .from = BB_FROM_WHEEL});
        enum bb_seen seen = bb_try_candidate(s->d, s->b, &wheel);
        if (seen == wanted || seen == BB_SEEN_WAITING)
            return seen == wanted;
        tried++;
    }
    return true;
}

bool bb_state_wheels(struct bb_axis_search *s, size_t first, size_t last,
                     struct bb_boundary *boundary)
{
    bool optional = s->d->optional;
    s->d->optional = true;
    bool tried = try_neighbour(s, last, BB_NEWER) && try_neighbour(s, first, BB_OLDER);
    s->d->optional = optional;
    name_wheels(s, first, last, boundary);
    return tried;
}

static const struct bb_answer *describe(struct bb_axis_search *s, size_t commit)
{
    const struct bb_axis *axis = s->scope->axis;
    return bb_ask(s->d, (struct bb_question){
                            .kind = BB_ASK_CHANGE, .axis = axis, .commit = axis->ids[commit]});
}

/* Beside a range, a commit that the trials have cleared is no suspect. */
static void list_suspects(struct bb_axis_search *s)
{
    const struct bb_decision *decision = &s->decision;
    if (s->d->optional && s->scope->find_fix)
        return;
    s->b->suspects.len = 0;
    BB_EACH (const struct bb_suspect, suspect, &s->ranking->suspects) {
        size_t at = bb_axis_find(s->scope->axis, suspect->change.commit);
        bool remains = decision->verdict == BB_VERDICT_CULPRIT || !decision->left.len;
        BB_EACH (const size_t, left, &decision->left)
            remains |= *left == at;
        if (remains)
            BB_PUSH(s->d->arena, &s->b->suspects, *suspect);
    }
}

bool bb_state_range(struct bb_axis_search *s, struct bb_boundary *boundary)
{
    const struct bb_axis *axis = s->scope->axis;
    const struct bb_decision *decision = &s->decision;
    const enum bb_cause causes[] = {
        [BB_UPSTREAM] = axis->ids ? BB_CAUSE_UPSTREAM_COMMIT : BB_CAUSE_UPSTREAM_RELEASE,
        [BB_PACKAGE] = BB_CAUSE_DEPENDENCY,
        [BB_SUBMODULE] = BB_CAUSE_UPSTREAM_COMMIT,
        [BB_DOWNSTREAM] = BB_CAUSE_DOWNSTREAM_COMMIT,
    };
    struct bb_finding *finding = boundary->finding;
    bool described = true;
    bb_restate(s->b, finding, causes[axis->component.kind]);
    finding->open = true;
    finding->package = axis->component.name;
    finding->confidence = decision->confidence;
    finding->flaky = decision->flaky;
    finding->failure_rate = decision->failure_rate;
    list_suspects(s);
    for (size_t i = 0; axis->ids && i < decision->left.len; i++) {
        size_t commit = decision->left.items[i];
        const struct bb_answer *answer = i < DESCRIBED_MAX ? describe(s, commit) : NULL;
        described &= answer || i >= DESCRIBED_MAX;
        BB_PUSH(s->d->arena, &finding->candidates,
                answer ? answer->change : (struct bb_change){.commit = axis->ids[commit]});
    }
    if (decision->left.len)
        name_wheels(s, decision->left.items[0], decision->left.items[decision->left.len - 1],
                    boundary);
    return described;
}

static const char *word_for(struct bb_arena *arena, const struct bb_revision *revision)
{
    bool published = revision->version && revision->from == BB_FROM_WHEEL;
    const char *ref = published ? revision->version : revision->commit;
    if (revision->component.kind == BB_DOWNSTREAM)
        return bb_text_format(arena, "--downstream %s", ref);
    if (revision->component.kind != BB_UPSTREAM)
        ref =
            bb_text_format(arena, "%s%s%s", revision->component.name, published ? "==" : "@", ref);
    return bb_text_shell_word(arena, ref);
}

/* What `bisectbot try` takes for a revision, and for the rest of the candidate that it was tried
 * in. A whole lock file's packages are too many to name. */
static const char *ref_of(const struct bb_axis_search *s, size_t commit,
                          const struct bb_failure *failure)
{
    struct bb_arena *arena = s->d->arena;
    const struct bb_axis *axis = s->scope->axis;
    const struct bb_revisions *rest = &s->scope->rest.revisions;
    struct bb_revision revision = {.component = axis->component,
                                   .commit = axis->ids ? axis->ids[commit] : NULL,
                                   .version = axis->ids ? NULL : axis->versions[commit]};
    struct bb_texts words = {0};
    BB_PUSH(arena, &words, word_for(arena, &revision));
    BB_EACH (const struct bb_revision, other, rest)
        if (!bb_component_equal(other->component, axis->component) &&
            (other->component.kind != BB_PACKAGE || rest->len <= NAMED_REVISIONS_MAX))
            BB_PUSH(arena, &words, word_for(arena, other));
    struct bb_texts reverted =
        bb_text_split(arena, s->scope->reverted ? s->scope->reverted : "", ' ');
    BB_EACH (const char *, each, &reverted)
        BB_PUSH(arena, &words, bb_text_format(arena, "--revert %s", *each));
    if (axis->ids && axis->unpublished == BB_FROM_BUILD &&
        (s->b->builds_only || s->d->round.distrust ||
         (reverted.len && !s->scope->patch_is_overlay)))
        BB_PUSH(arena, &words, "--build");
    /* Another break may fail the passing side. */
    if ((s->d->breaks.len > 1 || s->b->findings.len > 1) && failure->tests.len)
        BB_PUSH(
            arena, &words,
            bb_text_format(arena, "--test %s", bb_text_shell_word(arena, failure->tests.items[0])));
    bb_texts_append(arena, &words, s->d->facts->flags);
    return bb_texts_join(arena, &words, " ");
}

bool bb_state_culprit(struct bb_axis_search *s, size_t commit, enum bb_method method,
                      struct bb_boundary *boundary)
{
    const struct bb_axis *axis = s->scope->axis;
    struct bb_finding *finding = boundary->finding;
    size_t sides[] = {axis->commits[commit].parents[0], commit};
    if (axis->ids) {
        const struct bb_answer *answer = describe(s, commit);
        if (!answer)
            return false;
        finding->culprit = answer->change;
        finding->merged_by = answer->merged_by;
    }
    boundary->commit = commit;
    finding->open = false;
    finding->method = method;
    finding->candidates.len = 0;
    finding->failing_ref = ref_of(s, sides[!s->scope->find_fix], &finding->failure);
    finding->passing_ref = ref_of(s, sides[s->scope->find_fix], &finding->failure);
    BB_EACH (const struct bb_suspect, suspect, &s->ranking->suspects)
        if (bb_text_equal(suspect->change.commit, finding->culprit.commit))
            finding->diff_lines = suspect->lines;
    if (s->b->builds_only && s->d->facts->bad.published)
        bb_say(s->d, &finding->grounds, BB_SAY_ONLY_BUILDS_FAIL);
    return bb_state_wheels(s, commit, commit, boundary);
}
