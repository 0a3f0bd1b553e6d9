/* The two sides that prove a commit. They must differ in that commit and in nothing else, which the
 * search's own trials may not: those take build.overlay and upstream.ignore on trust. */
#include "diagnosis.h"

#include <math.h>

enum {
    PATCHES_MAX = 3 /* tried in place of each build */
};

static const double PATCH_SUSPICION = 0.05, QUICK_SETUP_S = 2;

static const struct bb_revision *revision_of(const struct bb_axis_search *s,
                                             const struct bb_candidate *candidate)
{
    return bb_candidate_find(candidate, s->scope->axis->component);
}

static const struct bb_candidate *observed(const struct bb_axis_search *s, size_t observation)
{
    return &s->d->facts->trials.items[s->trials[observation]]->candidate;
}

static bool has_code_of(const struct bb_axis_search *s, size_t observation, size_t commit)
{
    const struct bb_search_commit *commits = s->search.commits;
    return commits[s->search.observations[observation].probe.commit].code == commits[commit].code;
}

unsigned bb_claims_behind(const struct bb_axis_search *s, size_t commit,
                          const struct bb_candidate *candidate)
{
    const struct bb_search_commit *commits = s->search.commits;
    unsigned claims = 0;
    for (size_t i = 0; i < s->search.observation_count; i++) {
        const struct bb_revision *tried = revision_of(s, observed(s, i));
        size_t at = s->search.observations[i].probe.commit;
        if (tried->mixed || (tried->base ? commits[at].binary != commits[commit].binary
                                         : !has_code_of(s, i, commit)))
            continue;
        if (tried->base)
            claims |= BB_DISTRUST_OVERLAY;
        else if (commits[at].tree != commits[commit].tree)
            claims |= BB_DISTRUST_IGNORE;
        else if (s->d->facts->trials.items[s->trials[i]]->result.kept_folder)
            claims |= BB_DISTRUST_KEPT_BUILDS;
        else if (tried->from == BB_FROM_FETCH && revision_of(s, candidate)->from == BB_FROM_BUILD)
            claims |= BB_DISTRUST_FETCH;
    }
    return claims & -claims; /* one at a time, so that the report blames no true one */
}

/* Two trials on one wheel or build differ only in the files that were laid over it. */
static bool find_sides_on_one_base(const struct bb_axis_search *s, const size_t commits[2],
                                   struct bb_candidate sides[2])
{
    for (size_t newer = 0; newer < s->search.observation_count; newer++) {
        if (!has_code_of(s, newer, commits[BB_NEWER]) || !bb_lies_on(s, newer, BB_NEWER))
            continue;
        for (size_t older = 0; older < s->search.observation_count; older++) {
            const struct bb_revision *before = revision_of(s, observed(s, older)),
                                     *after = revision_of(s, observed(s, newer));
            const char *base = bb_revision_beneath(before);
            if (!base || !has_code_of(s, older, commits[BB_OLDER]) ||
                !bb_text_equal(base, bb_revision_beneath(after)) ||
                bb_revision_origin(before) != bb_revision_origin(after) ||
                !bb_lies_on(s, older, BB_OLDER))
                continue;
            sides[BB_OLDER] = (struct bb_candidate){.revisions = observed(s, older)->revisions};
            sides[BB_NEWER] = (struct bb_candidate){.revisions = observed(s, newer)->revisions};
            return true;
        }
    }
    return false;
}

/* The commit's own tree, built, fetched or checked out. */
static struct bb_candidate make_whole(struct bb_axis_search *s, size_t commit)
{
    const struct bb_axis *axis = s->scope->axis;
    struct bb_probe probe = {
        commit, axis->unpublished == BB_FROM_SOURCE ? BB_FROM_SOURCE : BB_FROM_BUILD, 0, 0};
    for (size_t i = 0; axis->ids && i < s->search.observation_count; i++) {
        const struct bb_probe *tried = &s->search.observations[i].probe;
        if (tried->from == probe.from &&
            axis->commits[tried->commit].tree == axis->commits[commit].tree)
            probe.commit = tried->commit;
        if (tried->from == probe.from && tried->commit == commit)
            return bb_candidate_at(s->d, s->b, s->scope, *tried);
    }
    return bb_candidate_at(s->d, s->b, s->scope, probe);
}

/* The latest finished trial of this code, from whichever build. */
static const struct bb_trial *any_trial(const struct bb_axis_search *s,
                                        const struct bb_candidate *candidate)
{
    const struct bb_trial *found = NULL;
    BB_EACH (struct bb_trial *const, trial, &s->d->facts->trials)
        if ((*trial)->state == BB_TRIAL_DONE &&
            bb_candidate_same_code(&(*trial)->candidate, candidate, NULL))
            found = *trial;
    return found;
}

static bool came_with_the_same(const struct bb_trial *one, const struct bb_trial *other)
{
    bool same = bb_text_equal(one->version, other->version);
    BB_EACH (const struct bb_mention, sibling, &one->siblings)
        same &= bb_text_equal(sibling->value, bb_mentions_find(&other->siblings, sibling->name));
    return same;
}

struct comparison {
    size_t commits[2];
    struct bb_candidate sides[2];
    bool on_one_base;
    const struct bb_trial *parent; /* as the search ran it, if the proof must run it otherwise */
};

static struct comparison compare(struct bb_axis_search *s, size_t commit)
{
    struct comparison c = {.commits = {s->scope->axis->commits[commit].parents[0], commit}};
    struct bb_revision revisions[2];
    c.on_one_base = find_sides_on_one_base(s, c.commits, c.sides);
    if (c.on_one_base)
        return c;
    for (size_t side = 0; side < 2; side++) {
        c.sides[side] = make_whole(s, c.commits[side]);
        revisions[side] = *revision_of(s, &c.sides[side]);
    }
    for (size_t side = 0; revisions[0].from != revisions[1].from && side < 2; side++) {
        struct bb_revision built = revisions[side];
        built.from = BB_FROM_BUILD;
        c.sides[side] = bb_candidate_with(s->d->arena, c.sides[side], built);
    }

    /* The version and the siblings change at each nightly, and whichever commit comes next would
     * take the blame for that. */
    const struct bb_trial *parent = any_trial(s, &c.sides[BB_OLDER]),
                          *child = any_trial(s, &c.sides[BB_NEWER]);
    struct bb_revision control = *revision_of(s, &c.sides[BB_OLDER]);
    bool has_versions = control.component.kind <= BB_PACKAGE && control.from != BB_FROM_WHEEL;
    if (has_versions && parent && child && !came_with_the_same(parent, child)) {
        control.like = revisions[BB_NEWER].commit;
        control.later_siblings = revisions[BB_NEWER].later_siblings;
        c.sides[BB_OLDER] = bb_candidate_with(s->d->arena, c.sides[BB_OLDER], control);
        c.parent = parent;
    }
    return c;
}

static bool needs_builds(const struct bb_axis_search *s, const struct comparison *c)
{
    return bb_needs_build(s->d, &c->sides[BB_OLDER]) || bb_needs_build(s->d, &c->sides[BB_NEWER]);
}

static bool uses_kept_builds(const struct bb_axis_search *s, const struct comparison *c)
{
    return s->scope->axis->keeps_builds && !c->on_one_base && !s->search.steady &&
           revision_of(s, &c->sides[BB_NEWER])->from == BB_FROM_BUILD;
}

bool bb_prove_early(struct bb_axis_search *s, size_t commit)
{
    if (s->decision.flaky || s->b->flaky || s->search.steady)
        return true;
    struct comparison c = compare(s, commit);
    /* Enough turns are sure by themselves, in fewer runs than repeats take, but each has a setup.
     */
    const struct bb_search_costs *costs = &s->search.costs;
    bool alone = s->search.commits[commit].parent_count == 1 && !c.parent &&
                 costs->setup <= fmax(costs->run, QUICK_SETUP_S);
    return needs_builds(s, &c) || uses_kept_builds(s, &c) ||
           bb_prove_sides(s, c.sides, alone, NULL) != BB_PROVED_WAITING;
}

/* The parent passes as it came, and fails with the culprit's version and siblings. */
static enum bb_searched blame_what_came_with_it(struct bb_axis_search *s,
                                                const struct comparison *c,
                                                struct bb_boundary *boundary)
{
    struct bb_diagnosis *d = s->d;
    struct bb_finding *finding = boundary->finding;
    const struct bb_trial *failing = any_trial(s, &c->sides[BB_OLDER]);
    enum bb_searched searched = bb_blame_followers(d, s->b, c->parent, failing, finding);
    if (searched != BB_SEARCH_GONE || bb_text_equal(failing->version, c->parent->version))
        return searched;

    struct bb_candidate renamed = bb_with_followers(d, bb_code_of(failing), c->parent, failing);
    enum bb_proved proved = bb_prove(d, s->b, renamed, bb_code_of(c->parent), true, finding);
    if (proved == BB_REFUTED_BOTH_FAIL)
        return bb_withdraw(d, s->b, 0, finding);
    if (proved != BB_PROVED)
        return proved == BB_PROVED_WAITING ? BB_SEARCH_WAITING : BB_SEARCH_GONE;
    finding->cause = BB_CAUSE_VERSION_CHECK;
    finding->method = BB_METHOD_VERSION;
    finding->open = false;
    finding->candidates.len = finding->timeline.len = 0;
    bb_say(d, &finding->actions, BB_DO_CHECK_VERSION_TEST, c->parent->version, failing->version);
    return BB_SEARCH_DONE;
}

/* A file of test.patches that starts at the commit is a second difference between the sides. */
static const char *patch_of_newer_side(const struct bb_axis_search *s, const struct comparison *c)
{
    const struct bb_trial *older = any_trial(s, &c->sides[BB_OLDER]);
    BB_EACH (const char *const, file, &any_trial(s, &c->sides[BB_NEWER])->patches)
        if (!bb_texts_contain(&older->patches, *file))
            return *file;
    return NULL;
}

/* A side may be another commit with the same code, which the search had already made. */
static void say_stand_ins(struct bb_axis_search *s, const struct comparison *c,
                          struct bb_finding *finding)
{
    const struct bb_axis *axis = s->scope->axis;
    for (size_t side = 0; axis->ids && side < 2; side++) {
        size_t meant = c->commits[side],
               ran = bb_axis_find(axis, revision_of(s, &c->sides[side])->commit);
        if (ran == meant || ran == BB_NO_COMMIT)
            continue;
        bool same = axis->commits[ran].tree == axis->commits[meant].tree;
        bb_say(s->d, &finding->grounds, same ? BB_SAY_SAME_FILES : BB_SAY_SAME_BUT_IGNORED,
               bb_short(s->d, axis->ids[ran]), bb_short(s->d, axis->ids[meant]));
    }
}

enum bb_searched bb_prove_culprit(struct bb_axis_search *s, size_t commit,
                                  struct bb_boundary *boundary)
{
    const struct bb_scope *scope = s->scope;
    struct comparison c = compare(s, commit);
    bool may_build = scope->axis->unpublished == BB_FROM_BUILD && !scope->avoids_builds;
    if (!may_build && (needs_builds(s, &c) || uses_kept_builds(s, &c)))
        return BB_SEARCH_GONE;
    if (uses_kept_builds(s, &c) &&
        !bb_vouch_for_builds(s->d, s->b, scope->axis->component, c.sides))
        return BB_SEARCH_WAITING;

    enum bb_proved proved = bb_prove_sides(s, c.sides, false, boundary->finding);
    if (proved == BB_PROVED_WAITING)
        return BB_SEARCH_WAITING;
    if (proved == BB_PROOF_BLOCKED) {
        if (c.parent && c.parent->siblings.len)
            bb_say(s->d, &boundary->finding->actions, BB_DO_BUILD_SIBLING);
        return BB_SEARCH_GONE;
    }
    if (proved == BB_PROVED) {
        const char *patch = patch_of_newer_side(s, &c);
        if (patch) {
            bb_say(s->d, &boundary->finding->actions, BB_DO_CHECK_PATCH, patch);
            return BB_SEARCH_GONE;
        }
        say_stand_ins(s, &c, boundary->finding);
        boundary->failing = c.sides[!scope->find_fix];
        enum bb_method method = scope->axis->ids ? BB_METHOD_PARENT : BB_METHOD_VERSION;
        return bb_state_culprit(s, commit, method, boundary) ? BB_SEARCH_DONE : BB_SEARCH_WAITING;
    }
    enum bb_side wrong = (proved == BB_REFUTED_BOTH_FAIL) != scope->find_fix ? BB_OLDER : BB_NEWER;
    if (wrong == BB_OLDER && c.parent)
        return scope->find_fix ? BB_SEARCH_GONE : blame_what_came_with_it(s, &c, boundary);
    unsigned claims = c.on_one_base ? 0 : bb_claims_behind(s, c.commits[wrong], &c.sides[wrong]);
    return bb_withdraw(s->d, s->b, claims, boundary->finding);
}

/* The trial's wheel or build, with the commit's patch put in or taken out. */
static struct bb_candidate with_patch(struct bb_axis_search *s, const struct bb_trial *trial,
                                      const char *commit, bool apply)
{
    struct bb_revision revision = *revision_of(s, &trial->candidate);
    revision.patch_is_overlay = true;
    if (apply)
        revision.applied = commit;
    else
        revision.reverted = revision.reverted
                                ? bb_text_format(s->d->arena, "%s %s", commit, revision.reverted)
                                : commit;
    return bb_candidate_with(s->d->arena, bb_code_of(trial), revision);
}

static enum bb_searched try_patch(struct bb_axis_search *s, size_t commit,
                                  struct bb_boundary *boundary)
{
    const char *id = s->scope->axis->ids[commit];
    const struct bb_trial *around[2];
    bb_trials_around(s, commit, commit, BB_AMONG_WHOLE, around);
    if (!around[BB_OLDER] || !around[BB_NEWER])
        return BB_SEARCH_GONE;
    /* The patch takes each of the two across to the other side. */
    struct bb_candidate sides[] = {[BB_OLDER] = with_patch(s, around[BB_NEWER], id, false),
                                   [BB_NEWER] = with_patch(s, around[BB_OLDER], id, true)};
    bool find_fix = s->scope->find_fix;
    enum bb_seen seen = bb_try_candidate(s->d, s->b, &sides[!find_fix]);
    if (seen != BB_SEEN_PRESENT)
        return seen == BB_SEEN_WAITING ? BB_SEARCH_WAITING : BB_SEARCH_GONE;
    seen = bb_try_candidate(s->d, s->b, &sides[find_fix]);
    if (seen != BB_SEEN_ABSENT)
        return seen == BB_SEEN_WAITING ? BB_SEARCH_WAITING : BB_SEARCH_GONE;

    enum bb_proved proved = bb_prove_sides(s, sides, true, boundary->finding);
    if (proved != BB_PROVED)
        return proved == BB_PROVED_WAITING ? BB_SEARCH_WAITING : BB_SEARCH_GONE;
    boundary->failing = sides[!find_fix];
    return bb_state_culprit(s, commit, BB_METHOD_PATCH, boundary) ? BB_SEARCH_DONE
                                                                  : BB_SEARCH_WAITING;
}

enum bb_searched bb_prove_by_patch(struct bb_axis_search *s, struct bb_boundary *boundary)
{
    const struct bb_axis *axis = s->scope->axis;
    double *suspicion = bb_arena_alloc(s->d->scratch, axis->len, sizeof(*suspicion));
    if (!s->search.overlays)
        return BB_SEARCH_GONE;
    /* A commit that was undone has the same patch as its reland, and is not the one that is live.
     */
    BB_EACH (const size_t, at, &s->decision.left)
        if (bb_is_overlay_change(s->d, s->b, axis, *at) && axis->commits[*at].parent_count == 1 &&
            axis->commits[*at].undone_by == BB_NO_COMMIT && !axis->commits[*at].skipped)
            suspicion[*at] = s->decision.suspicion[*at];
    for (size_t tried = 0; tried < PATCHES_MAX; tried++) {
        size_t best = 0;
        for (size_t i = 0; i < axis->len; i++)
            best = suspicion[i] > suspicion[best] ? i : best;
        if (suspicion[best] < PATCH_SUSPICION)
            break;
        enum bb_searched searched = try_patch(s, best, boundary);
        if (searched != BB_SEARCH_GONE)
            return searched;
        suspicion[best] = 0;
    }
    return BB_SEARCH_GONE;
}
