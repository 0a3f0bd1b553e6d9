/* The search along one axis: its trials become observations, and the search's probes candidates. */
#include "diagnosis.h"

#include "bisectbot/log/judge.h"

#include <math.h>
#include <string.h>

enum {
    DOUBTFUL_BUILDS = 4,    /* after this many failed and no good one, the recipe is in doubt */
    FETCH_MISSES_MAX = 12,  /* beyond two for each fetch that worked */
    TRACED_COMMITS_MIN = 6, /* in a shorter range, two traced runs save nothing */
};

static const double UNMEASURED_RUN_S = 60, SHORTEST_RUN_S = 0.01;
/* Beside builds, a run that seemed free would be repeated hundreds of times for next to nothing. */
static const double SHORTEST_RUN_BESIDE_BUILDS_S = 1;
/* Priors that the published wheels, and no commit, are at fault. */
static const double WHEEL_FAULT_ABI = 0.6, WHEEL_FAULT_SYMBOL = 0.15, WHEEL_FAULT_OTHER = 0.02;

struct bb_axis bb_axis_of_versions(struct bb_arena *arena, struct bb_component component,
                                   const struct bb_texts *versions)
{
    size_t len = versions->len, *places = bb_arena_alloc(arena, len, sizeof(*places));
    struct bb_axis axis = {.component = component,
                           .len = len,
                           .new_end = len - 1,
                           .inside_count = len - 1,
                           .wheel_count = len,
                           .versions = versions->items,
                           .commits = bb_arena_alloc(arena, len, sizeof(*axis.commits))};
    for (size_t i = 0; i < len; i++) {
        const char *version = versions->items[i];
        places[i] = *bb_map_insert(arena, &axis.indexes, version, strlen(version)) = i;
        axis.commits[i] = (struct bb_search_commit){.parents = i ? &places[i - 1] : NULL,
                                                    .parent_count = i > 0,
                                                    .code = i + 1,
                                                    .binary = i + 1,
                                                    .tree = i + 1,
                                                    .undone_by = BB_NO_COMMIT,
                                                    .outside = !i};
    }
    return axis;
}

size_t bb_axis_find(const struct bb_axis *axis, const char *name)
{
    const size_t *index = name ? bb_map_find(&axis->indexes, name, strlen(name)) : NULL;
    return index ? *index : BB_NO_COMMIT;
}

struct bb_end bb_axis_end(const struct bb_axis *axis, size_t commit)
{
    return (struct bb_end){.commit = axis->ids ? axis->ids[commit] : NULL,
                           .version = axis->versions[commit],
                           .published = axis->versions[commit] != NULL};
}

const bool *bb_descendants(struct bb_arena *arena, const struct bb_axis *axis, size_t commit)
{
    bool *descends = bb_arena_alloc(arena, axis->len, sizeof(*descends));
    descends[commit] = true;
    for (size_t i = commit + 1; i < axis->len; i++)
        for (size_t k = 0; k < axis->commits[i].parent_count; k++)
            descends[i] |= descends[axis->commits[i].parents[k]];
    return descends;
}

static bool trusts_overlays(const struct bb_diagnosis *d, const struct bb_break *b,
                            const struct bb_axis *axis)
{
    /* Any file may be the one that breaks a build. */
    return axis->overlays && !b->builds_only &&
           !(d->round.distrust & (BB_DISTRUST_OVERLAY | BB_DISTRUST_IGNORE));
}

bool bb_is_overlay_change(const struct bb_diagnosis *d, const struct bb_break *b,
                          const struct bb_axis *axis, size_t commit)
{
    const struct bb_search_commit *at = &axis->commits[commit];
    return trusts_overlays(d, b, axis) && at->parent_count &&
           at->binary == axis->commits[at->parents[0]].binary;
}

/* Why the way that a build was obtained did not work. */
enum setback {
    NO_SETBACK,
    NOT_FETCHED,
    FAILED_IN_KEPT_FOLDER,
    SIBLING_DOES_NOT_LOAD,
};

static enum setback setback_of(const struct bb_diagnosis *d, const struct bb_break *b, size_t index,
                               const struct bb_revision *revision)
{
    const struct bb_trial *trial = d->facts->trials.items[index];
    enum bb_origin from = bb_revision_origin(revision);
    if (trial->state != BB_TRIAL_DONE || (from != BB_FROM_BUILD && from != BB_FROM_FETCH))
        return NO_SETBACK;
    if (from == BB_FROM_FETCH && trial->result.step == BB_STEP_BUILD)
        return NOT_FETCHED;
    if (trial->result.ending != BB_ENDED_FAILED || !trial->reading.failures.len)
        return NO_SETBACK;
    const struct bb_failure *failure = trial->reading.failures.items;
    BB_EACH (struct bb_break *const, other, &d->breaks)
        if (((*other)->required || *other == b) && bb_shown_in(trial, &(*other)->failure))
            return NO_SETBACK;
    if (bb_trial_build_failed(trial))
        return trial->result.kept_folder && !revision->clean_build ? FAILED_IN_KEPT_FOLDER
                                                                   : NO_SETBACK;
    bool clashes = (failure->kind == BB_KIND_MISMATCH || failure->kind == BB_KIND_SYMBOL) &&
                   d->facts->has_published_sibling && revision->component.kind == BB_UPSTREAM;
    return clashes && !revision->mixed && !revision->later_siblings ? SIBLING_DOES_NOT_LOAD
                                                                    : NO_SETBACK;
}

bool bb_is_superseded(const struct bb_diagnosis *d, const struct bb_break *b, size_t trial)
{
    BB_EACH (const struct bb_revision, revision,
             &d->facts->trials.items[trial]->candidate.revisions)
        if (setback_of(d, b, trial, revision))
            return true;
    return false;
}

/* Which setbacks the builds of one commit have met; or of all commits, with NULL. */
struct setbacks {
    size_t count[SIBLING_DOES_NOT_LOAD + 1];
    size_t fetched;
    bool built;
};

static struct setbacks find_setbacks(const struct bb_diagnosis *d, const struct bb_break *b,
                                     struct bb_component component, const char *commit)
{
    struct setbacks found = {0};
    for (size_t i = 0; i < d->facts->trials.len; i++) {
        const struct bb_trial *trial = d->facts->trials.items[i];
        const struct bb_revision *revision = bb_candidate_find(&trial->candidate, component);
        if (!revision)
            continue;
        enum bb_origin from = bb_revision_origin(revision);
        const char *beneath = bb_revision_beneath(revision);
        if (commit && !bb_text_equal(commit, beneath))
            continue;
        enum setback setback = setback_of(d, b, i, revision);
        found.count[setback]++;
        found.fetched += from == BB_FROM_FETCH && setback != NOT_FETCHED && !trial->repeat;
        found.built |= from == BB_FROM_BUILD && trial->candidate.purpose != BB_FOR_PROOF;
    }
    return found;
}

static bool may_fetch(const struct bb_diagnosis *d, const struct bb_break *b,
                      const struct bb_scope *scope)
{
    if (!scope->axis->fetches || b->builds_only || (d->round.distrust & BB_DISTRUST_FETCH) ||
        (scope->reverted && !scope->patch_is_overlay))
        return false;
    struct setbacks all = find_setbacks(d, b, scope->axis->component, NULL);
    return all.count[NOT_FETCHED] < FETCH_MISSES_MAX + 2 * all.fetched;
}

/* To the search, a build that the upstream has made is one that is cached. */
static enum bb_origin choose_build(const struct bb_diagnosis *d, const struct bb_break *b,
                                   const struct bb_scope *scope, const char *commit,
                                   struct bb_revision *revision)
{
    struct setbacks met = find_setbacks(d, b, revision->component, commit);
    revision->later_siblings = met.count[SIBLING_DOES_NOT_LOAD];
    bool fetched = met.fetched && !(d->round.distrust & BB_DISTRUST_FETCH) && !b->builds_only;
    if (!met.count[NOT_FETCHED] && !met.built && (fetched || may_fetch(d, b, scope)))
        return BB_FROM_FETCH;
    revision->clean_build = met.count[FAILED_IN_KEPT_FOLDER];
    if (d->round.distrust & BB_DISTRUST_KEPT_BUILDS) {
        revision->clean_build = true;
        revision->rebuild = d->round.number;
    }
    return BB_FROM_BUILD;
}

struct bb_candidate bb_candidate_at(struct bb_diagnosis *d, const struct bb_break *b,
                                    const struct bb_scope *scope, struct bb_probe probe)
{
    const struct bb_axis *axis = scope->axis;
    struct bb_revision revision = {.component = axis->component,
                                   .reverted = scope->reverted,
                                   .patch_is_overlay = scope->patch_is_overlay};
    if (!axis->ids) {
        revision.version = axis->versions[probe.commit];
        return bb_candidate_with(d->arena, scope->rest, revision);
    }
    bool overlaid = probe.from == BB_FROM_OVERLAY;
    size_t beneath = overlaid ? probe.base : probe.commit;
    enum bb_origin from = overlaid ? probe.base_from : probe.from;
    if (from == BB_FROM_WHEEL)
        revision.version = axis->versions[beneath];
    else if (from == BB_FROM_BUILD)
        from = choose_build(d, b, scope, axis->ids[beneath], &revision);
    revision.commit = axis->ids[probe.commit];
    revision.from = overlaid ? BB_FROM_OVERLAY : from;
    if (overlaid) {
        revision.base = axis->ids[beneath];
        revision.base_from = from;
        revision.mixed = axis->commits[beneath].binary != axis->commits[probe.commit].binary;
    }
    return bb_candidate_with(d->arena, scope->rest, revision);
}

bool bb_cheapest_at(struct bb_diagnosis *d, const struct bb_break *b, const struct bb_scope *scope,
                    size_t commit, struct bb_candidate *candidate)
{
    const struct bb_axis *axis = scope->axis;
    bool published = axis->versions[commit] && !b->builds_only;
    if (axis->commits[commit].skipped || (!published && axis->unpublished == BB_FROM_WHEEL))
        return false;
    *candidate = bb_candidate_at(
        d, b, scope,
        (struct bb_probe){.commit = commit, .from = published ? BB_FROM_WHEEL : axis->unpublished});
    return !bb_needs_build(d, candidate) || !(scope->avoids_builds || d->facts->builds_are_spent);
}

bool bb_probe_of(const struct bb_scope *scope, const struct bb_candidate *candidate,
                 struct bb_probe *probe)
{
    const struct bb_axis *axis = scope->axis;
    const struct bb_revision *revision = bb_candidate_find(candidate, axis->component);
    if (!revision || revision->like || revision->applied || revision->yields ||
        !bb_text_equal(revision->reverted, scope->reverted) ||
        !bb_candidate_same_code(candidate, &scope->rest, &axis->component))
        return false;
    if (!axis->ids) {
        /* Releases are searched like commits that cost nothing to make. */
        *probe = (struct bb_probe){.commit = bb_axis_find(axis, revision->version),
                                   .from = BB_FROM_SOURCE};
        return revision->from == BB_FROM_WHEEL && probe->commit != BB_NO_COMMIT;
    }
    *probe = (struct bb_probe){
        .commit = bb_axis_find(axis, revision->commit),
        .from = revision->from == BB_FROM_FETCH ? BB_FROM_BUILD : revision->from,
        .base = bb_axis_find(axis, revision->base),
        .base_from = revision->base_from == BB_FROM_FETCH ? BB_FROM_BUILD : revision->base_from,
    };
    for (size_t i = 0; !revision->commit && i < axis->len; i++)
        if (bb_text_equal(axis->versions[i], revision->version))
            probe->commit = i;
    size_t beneath = revision->base ? probe->base : probe->commit;
    return probe->commit != BB_NO_COMMIT && beneath != BB_NO_COMMIT &&
           (!revision->version || bb_text_equal(axis->versions[beneath], revision->version));
}

struct bb_search_costs bb_costs(const struct bb_diagnosis *d, const struct bb_axis *axis)
{
    double setup = 0, setups = 0, run = 0, runs = 0, build = 0, builds = 0;
    BB_EACH (struct bb_trial *const, each, &d->facts->trials) {
        const struct bb_trial *trial = *each;
        const struct bb_result *result = &trial->result;
        if (trial->state != BB_TRIAL_DONE || result->step <= BB_STEP_INSTALL ||
            trial->candidate.purpose == BB_FOR_TRACE)
            continue;
        double seconds = result->seconds - result->build_seconds;
        /* A step that fails before the tests is done again in every repeat. */
        run += result->step == BB_STEP_RUN ? result->run_seconds : seconds;
        runs++;
        if (!trial->repeat && result->step == BB_STEP_RUN) {
            setup += fmax(seconds - result->run_seconds, 0);
            setups++;
        }
        build += trial->build_seconds;
        builds += trial->build_seconds > 0;
    }
    struct bb_search_costs costs = {.setup = setups > 0 ? setup / setups : 0};
    if (axis) {
        costs.download = axis->download_seconds;
        bool measured = builds > 0 && !axis->build_time_is_given && axis->build_seconds > 0;
        costs.build = measured ? build / builds : axis->build_seconds;
    }
    costs.run = fmax(runs > 0 ? run / runs : UNMEASURED_RUN_S,
                     costs.build > 0 ? SHORTEST_RUN_BESIDE_BUILDS_S : SHORTEST_RUN_S);
    return costs;
}

/* Records the lines that run at each end, where that takes no build, and ranks the commits. */
static const struct bb_answer *rank(struct bb_diagnosis *d, struct bb_break *b,
                                    const struct bb_scope *scope)
{
    static const struct bb_answer unranked;
    const struct bb_axis *axis = scope->axis;
    const struct bb_trial *traces[2] = {0};
    if (!axis->ids || !b->failure.signature)
        return &unranked;
    bool traces_help = axis->inside_count >= TRACED_COMMITS_MIN &&
                       axis->component.kind != BB_DOWNSTREAM && !d->facts->dry_run &&
                       !d->facts->plain_only && !b->builds_only && !bb_is_steady(b);
    for (size_t new_end = 0; traces_help && new_end < 2; new_end++) {
        struct bb_candidate end;
        if (!bb_cheapest_at(d, b, scope, new_end ? axis->new_end : axis->old_end, &end))
            continue;
        BB_EACH (struct bb_trial *const, trial, &d->facts->trials)
            if ((*trial)->candidate.purpose == BB_FOR_TRACE && (*trial)->state == BB_TRIAL_DONE &&
                bb_text_equal((*trial)->candidate.tests, b->tests) &&
                bb_candidate_same_code(&(*trial)->candidate, &end, NULL))
                traces[new_end] = *trial;
        if (traces[new_end] || bb_needs_build(d, &end))
            continue;
        bool optional = d->optional;
        end.purpose = BB_FOR_TRACE;
        d->optional = true;
        bb_want(d, b, end);
        d->optional = optional;
        return NULL;
    }
    return bb_ask(d, (struct bb_question){.kind = BB_ASK_RANKING,
                                          .axis = axis,
                                          .failure = &b->failure,
                                          .find_fix = scope->find_fix,
                                          .failing_trace = traces[!scope->find_fix],
                                          .passing_trace = traces[scope->find_fix]});
}

/* A proof may test a commit that the search knows only by a stand-in. The proof judges those trials
 * itself: to the search, a disagreement between the two would look like chance. */
static bool search_has_tried(const struct bb_axis_search *s, const struct bb_candidate *candidate)
{
    for (size_t i = 0; i < s->search.observation_count; i++) {
        const struct bb_candidate *other = &s->d->facts->trials.items[s->trials[i]]->candidate;
        if (bb_candidate_same_code(candidate, other, NULL) &&
            bb_candidate_same_builds(candidate, other))
            return true;
    }
    return false;
}

static void observe(struct bb_axis_search *s, struct bb_search_commit *commits)
{
    const struct bb_trials *trials = &s->d->facts->trials;
    const struct bb_break *b = s->b;
    struct bb_observation *observations =
        bb_arena_alloc(s->d->scratch, trials->len, sizeof(*observations));
    s->trials = bb_arena_alloc(s->d->scratch, trials->len, sizeof(*s->trials));
    s->search.observations = observations;
    for (size_t i = 0; i < trials->len; i++) {
        const struct bb_trial *trial = trials->items[i];
        struct bb_observation *next = &observations[s->search.observation_count];
        if (trial->state == BB_TRIAL_CANCELLED ||
            !bb_probe_of(s->scope, &trial->candidate, &next->probe))
            continue;
        const struct bb_revision *revision =
            bb_candidate_find(&trial->candidate, s->scope->axis->component);
        bool plain_build = next->probe.from == BB_FROM_BUILD && trial->state == BB_TRIAL_DONE;
        if (plain_build && !(s->d->round.distrust & (BB_DISTRUST_KEPT_BUILDS | BB_DISTRUST_FETCH)))
            commits[next->probe.commit].built = !bb_trial_build_failed(trial);
        else if (plain_build && bb_trial_build_failed(trial))
            commits[next->probe.commit].built = false;
        if (!b->counts[i] || bb_is_superseded(s->d, b, i) ||
            (b->builds_only && (revision->version || revision->base)) ||
            (trial->candidate.purpose == BB_FOR_PROOF && !search_has_tried(s, &trial->candidate)))
            continue;
        next->pending = trial->state == BB_TRIAL_PENDING;
        next->outcome = b->outcomes[i];
        next->in_proof = trial->candidate.purpose == BB_FOR_PROOF;
        next->build_failed = bb_trial_build_failed(trial) && next->outcome != BB_OUTCOME_PRESENT;
        next->masked = !next->pending && !trial->refusal && trial->result.step > BB_STEP_INSTALL;
        s->search.steady |= bb_trial_build_failed(trial) && !next->build_failed;
        s->trials[s->search.observation_count++] = i;
    }
}

static void set_up(struct bb_axis_search *s)
{
    const struct bb_diagnosis *d = s->d;
    const struct bb_scope *scope = s->scope;
    const struct bb_axis *axis = scope->axis;
    enum bb_failure_kind kind = s->b->failure.kind;
    bool patch_needs_builds = scope->reverted && !scope->patch_is_overlay;
    bool fetches = may_fetch(d, s->b, scope);
    /* No published sibling was made for a commit between two wheels, so such a commit would fail
     * beside it without being at fault. */
    bool wheels_only = kind == BB_KIND_MISMATCH && axis->component.kind == BB_UPSTREAM &&
                       axis->wheel_count && d->facts->has_published_sibling;
    struct bb_search_commit *commits = bb_arena_alloc(d->scratch, axis->len, sizeof(*commits));
    s->search = (struct bb_search){
        .commits = commits,
        .commit_count = axis->len,
        .old_end = axis->old_end,
        .new_end = axis->new_end,
        .costs = bb_costs(d, axis),
        .unpublished = axis->ids ? axis->unpublished : BB_FROM_SOURCE,
        .overlays = trusts_overlays(d, s->b, axis) && !wheels_only && !patch_needs_builds,
        .no_hints = s->b->failure.unidentified,
        .find_fix = scope->find_fix,
        .steady = bb_is_steady(s->b),
        .wheel_fault = kind == BB_KIND_ABI      ? WHEEL_FAULT_ABI
                       : kind == BB_KIND_SYMBOL ? WHEEL_FAULT_SYMBOL
                                                : WHEEL_FAULT_OTHER,
        .confidence = d->facts->confidence,
        .slots = d->facts->slots,
    };
    for (size_t i = 0; i < axis->len; i++) {
        struct bb_search_commit *commit = &commits[i];
        *commit = axis->commits[i];
        commit->score = s->ranking->scores ? s->ranking->scores[i] : 0;
        commit->published &= !s->b->builds_only && !patch_needs_builds;
        commit->built &= !(d->round.distrust & BB_DISTRUST_KEPT_BUILDS) && !patch_needs_builds;
        commit->built = (commit->built || fetches) && !wheels_only;
        if (d->round.distrust & BB_DISTRUST_IGNORE)
            commit->code = commit->tree;
        if (!s->search.overlays)
            commit->binary = commit->code;
    }
    observe(s, commits);
    if (s->search.unpublished == BB_FROM_BUILD &&
        (scope->avoids_builds || d->facts->builds_are_spent))
        s->search.unpublished = BB_FROM_WHEEL;
    if (wheels_only && axis->ids)
        s->search.unpublished = BB_FROM_WHEEL;
}

/* Stepping round every commit of a recipe that builds nothing would cost a day. */
static bool check_recipe(struct bb_axis_search *s)
{
    size_t failed = 0;
    if (s->search.unpublished != BB_FROM_BUILD)
        return true;
    for (size_t i = 0; i < s->search.observation_count; i++) {
        const struct bb_observation *seen = &s->search.observations[i];
        if (seen->probe.from == BB_FROM_BUILD && !seen->pending && !seen->build_failed)
            return true;
        failed += seen->build_failed;
    }
    if (failed < DOUBTFUL_BUILDS)
        return true;
    struct bb_candidate old =
        bb_candidate_at(s->d, s->b, s->scope,
                        (struct bb_probe){.commit = s->search.old_end, .from = BB_FROM_BUILD});
    s->unbuildable = bb_tally(s->d, s->b, &old).last;
    if (!s->unbuildable)
        return bb_want(s->d, s->b, old);
    bb_note(s->d, BB_NOTE_CANNOT_BUILD, bb_trial_reason(s->unbuildable));
    s->search.unpublished = BB_FROM_WHEEL;
    return true;
}

static void want_next(struct bb_axis_search *s)
{
    const struct bb_decision *decision = &s->decision;
    const struct bb_axis *axis = s->scope->axis;
    BB_EACH (const struct bb_probe, probe, &decision->next)
        bb_want(s->d, s->b, bb_candidate_at(s->d, s->b, s->scope, *probe));
    BB_EACH (const size_t, commit, &decision->prefetch)
        BB_PUSH(
            s->d->arena, &s->b->prefetch,
            (struct bb_revision){.component = axis->component, .version = axis->versions[*commit]});
}

enum bb_searched bb_search_axis(struct bb_diagnosis *d, struct bb_break *b,
                                const struct bb_scope *scope, struct bb_boundary *boundary)
{
    struct bb_axis_search s = {.d = d, .b = b, .scope = scope, .ranking = rank(d, b, scope)};
    const struct bb_decision *decision = &s.decision;
    boundary->commit = BB_NO_COMMIT;
    if (!s.ranking)
        return BB_SEARCH_WAITING;
    set_up(&s);
    bool can_go_on = check_recipe(&s);
    s.decision = bb_search_decide(d->scratch, &s.search);

    bool *pointless = bb_arena_alloc(d->scratch, s.search.observation_count, sizeof(*pointless));
    BB_EACH (const size_t, observation, &decision->pointless)
        pointless[*observation] = true;
    for (size_t i = 0; i < s.search.observation_count; i++)
        *(pointless[i] ? &d->pointless[s.trials[i]] : &d->needed[s.trials[i]]) = true;
    b->commits_left = scope->axis->ids ? decision->likely : 0;
    b->expected = (struct bb_cost){
        (size_t)lround(decision->expected_builds),
        BB_MIN((size_t)lround(decision->expected_downloads), scope->axis->wheel_count),
        (size_t)lround(decision->expected_runs), decision->expected_seconds};
    if (!bb_state_range(&s, boundary) || !can_go_on || d->facts->dry_run)
        return BB_SEARCH_WAITING;

    bool go_on = false;
    enum bb_searched searched = bb_conclude(&s, boundary, &go_on);
    if (go_on)
        want_next(&s);
    return searched;
}
