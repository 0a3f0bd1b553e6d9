/* The commits between two ends, of the upstream, another package, a submodule or the downstream. */
#include "bisection.h"

#include "bisectbot/base/regex.h"
#include "bisectbot/trial/builds.h"
#include "bisectbot/trial/submodule.h"
#include "bisectbot/wheel/version.h"

#include <string.h>

enum {
    COMMITS_BACK = 16, /* in the first step of looking further back */
    STEP_GROWTH = 4,
    COMMIT_DIGITS = 40,
};

static const double UNMEASURED_BUILD_S = 3600;

static int resolve_skipped(struct bb_project *upstream, const char *ref, const char **commit,
                           struct bb_error *err)
{
    struct bb_arena *arena = upstream->job->arena;
    const struct bb_release *release =
        upstream->listing ? bb_listing_find(upstream->listing, ref) : NULL;
    const struct bb_published *wheel = NULL;
    if (release ? bb_project_locate(upstream, release, &wheel, err) < 0
                : bb_mirror_resolve(arena, upstream->mirror, ref, commit, err) < 0)
        return -1;
    if (wheel)
        *commit = wheel->commit;
    if (*commit)
        return bb_mirror_nightly_source(arena, upstream->mirror, *commit, commit, err);
    bb_fail_usage(err, "cannot skip '%s': the upstream has no such commit, tag or version", ref);
    return bb_error_hint(err, "--skip takes REF or A..B, which is what follows A, up to B");
}

/* `spec` is REF or A..B. */
static int skip(struct bb_range *range, const char *spec, struct bb_error *err)
{
    struct bb_project *upstream = range->project;
    struct bb_arena *arena = upstream->job->arena;
    const char *dots = strstr(spec, ".."), *first = NULL, *last = NULL;
    struct bb_graph part = {.len = 1, .ids = &last, .commits = &(struct bb_search_commit){0}};
    if (resolve_skipped(upstream, dots ? dots + 2 : spec, &last, err) < 0)
        return -1;
    if (dots &&
        (resolve_skipped(upstream, bb_text_slice(arena, spec, (size_t)(dots - spec)), &first, err) <
             0 ||
         bb_graph_load(arena, upstream->repo,
                       &(struct bb_graph_options){.good = first, .bad = last}, &part, err) < 0))
        return -1;
    for (size_t i = 0; i < part.len; i++) {
        size_t commit = bb_graph_find(&range->graph, part.ids[i]);
        if (commit != BB_NO_COMMIT && !part.commits[i].outside)
            range->graph.commits[commit].skipped = true;
    }
    return 0;
}

/* Skips the commits of an unrelated history that was merged in, since they are not this project.
 * With `held`, skips all that lack that commit. */
static int skip_strangers(struct bb_range *range, const char *held, struct bb_error *err)
{
    const struct bb_graph *graph = &range->graph;
    bool *belongs = bb_arena_alloc(range->project->job->arena, graph->len, sizeof(*belongs));
    for (size_t i = 0; i < graph->len; i++) {
        struct bb_search_commit *commit = &graph->commits[i];
        belongs[i] = commit->outside || bb_text_equal(graph->ids[i], held);
        if (commit->outside && held &&
            bb_repo_is_ancestor(range->project->repo, held, graph->ids[i], &belongs[i], err) < 0)
            return -1;
        for (size_t k = 0; k < commit->parent_count; k++)
            belongs[i] |= belongs[commit->parents[k]];
        commit->skipped |= !belongs[i];
    }
    return 0;
}

static int mark_built(struct bb_range *range, struct bb_error *err)
{
    struct bb_job *job = range->project->job;
    struct bb_texts names;
    if (bb_store_list_parts(job->arena, job->store, job->build_recipe, &names, err) < 0)
        return -1;
    BB_EACH (const char *, name, &names) {
        const char *id = bb_text_slice(job->arena, *name, strnlen(*name, COMMIT_DIGITS));
        size_t commit = bb_graph_find(&range->graph, id);
        struct bb_result result = {0};
        bool found = false;
        if (commit != BB_NO_COMMIT ? bb_build_find(job, id, &result, &found, err) < 0
                                   : bb_store_load_result(job->arena, job->store, job->build_recipe,
                                                          *name, &result, &found, err) < 0)
            return -1;
        if (found && commit != BB_NO_COMMIT)
            range->graph.commits[commit].built = true;
        if (found && result.ending == BB_ENDED_PASSED && !range->axis.build_time_is_given)
            range->axis.build_seconds = BB_MAX(result.seconds, 0.001);
    }
    return 0;
}

/* `maker` is the project whose recipe makes these commits testable. */
static int load_range(struct bb_bisection *b, struct bb_project *project,
                      const struct bb_project *maker, struct bb_graph_options options,
                      struct bb_range **loaded, struct bb_error *err)
{
    struct bb_arena *arena = b->job.arena;
    struct bb_range *range = *loaded = BB_NEW(arena, struct bb_range);
    const struct bb_graph *graph = &range->graph;
    const struct bb_build_config *build = &maker->build;
    bool builds_in_place = maker == b->job.upstream && b->job.config->test.source;
    /* Where a workflow takes wheels too, a commit is what it has to build. */
    const struct bb_config *config = b->job.config;
    bool workflow_builds = config->workflows.alone && config->workflows.take_versions &&
                           config->workflows.take_commits;
    range->project = project;
    options.ignore = project->source.ignore;
    options.overlay = project->build.overlay;
    if (bb_graph_load(arena, project->repo, &options, &range->graph, err) < 0 ||
        bb_history_pair(arena, project->history,
                        &(struct bb_texts){.items = graph->ids, .len = graph->len}, &range->undos,
                        err) < 0)
        return -1;
    BB_EACH (const struct bb_undo, undo, &range->undos)
        graph->commits[undo->commit].undone_by = undo->undone_by;
    range->axis = (struct bb_axis){
        .component = project->component,
        .len = graph->len,
        .old_end = graph->good,
        .new_end = graph->bad,
        .inside_count = graph->inside_count,
        .commits = graph->commits,
        .ids = graph->ids,
        .versions = bb_arena_alloc(arena, graph->len, sizeof(const char *)),
        .indexes = graph->indexes,
        .followed_by = bb_arena_alloc(arena, graph->len, sizeof(const char *)),
        .unpublished = project->component.kind == BB_DOWNSTREAM ? BB_FROM_SOURCE
                                                                : bb_project_unpublished(maker),
        .overlays = options.overlay.len && !builds_in_place,
        .fetches = bb_project_fetches(project),
        .keeps_builds = build->keep.len && !builds_in_place,
        .build_seconds = !build->run && !workflow_builds ? 0
                         : build->estimate_ms            ? (double)build->estimate_ms / 1000
                                                         : UNMEASURED_BUILD_S,
        .build_time_is_given = build->estimate_ms > 0,
    };
    return 0;
}

/* A shallow clone may lack the range. */
static int open_downstream(struct bb_bisection *b, struct bb_project *project, const char *old,
                           struct bb_error *err)
{
    struct bb_job *job = &b->job;
    struct bb_repo *checkout = NULL;
    const char *github = b->options->github;
    if (bb_snapshot_need_range(&job->snapshot, old, err) < 0 ||
        (!github && bb_repo_open_checkout(job->context->dir, &checkout, err) < 0))
        return -1;
    if (checkout)
        github = bb_repo_slug(job->arena, checkout);
    bb_repo_free(checkout);
    project->repo = job->snapshot.repo;
    if (!project->history)
        project->history = bb_history_new(project->repo, job->snapshot.head, github);
    return 0;
}

/* A repository that only a wheel names is read if its host is allowed. It has no recipe, so none of
 * its code runs. */
static int adopt_metadata_repo(struct bb_project *project, const char *version,
                               struct bb_error *err)
{
    struct bb_job *job = project->job;
    const struct bb_release *release = NULL;
    const struct bb_metadata *metadata = NULL;
    if (project->source.repo || project->component.kind != BB_PACKAGE || !version ||
        !job->config->metadata_hosts.len)
        return 0;
    if (bb_project_find_release(project, version, NULL, &release, err) < 0 ||
        (release && bb_catalog_metadata(job->catalog, release, &metadata, err) < 0))
        return -1;
    const char *url = metadata ? metadata->repository : NULL;
    const char *host =
        url ? bb_regex_capture(job->arena, "^https://([\\w.:-]+)/[\\w./-]+$", url) : NULL;
    if (host && bb_texts_contain(&job->config->metadata_hosts, bb_text_lower(job->arena, host))) {
        project->source = (struct bb_repo_config){.repo = url};
        project->build = (struct bb_build_config){0};
        project->is_stranger = true;
    }
    return 0;
}

static int locate_end(struct bb_project *project, struct bb_end *end, struct bb_error *err)
{
    const struct bb_release *release = NULL;
    const struct bb_published *wheel = NULL;
    if (!end->commit && !end->version)
        end->commit = bb_mirror_tip(project->mirror);
    if (end->commit)
        return 0;
    if (bb_project_find_release(project, end->version, NULL, &release, err) < 0 ||
        (release && bb_project_locate(project, release, &wheel, err) < 0))
        return -1;
    end->commit = wheel ? wheel->commit : NULL;
    return 0;
}

int bb_axis_of_commits(struct bb_bisection *b, const struct bb_question *question,
                       const struct bb_axis **axis, struct bb_error *err)
{
    struct bb_job *job = &b->job;
    struct bb_project *project = bb_project_of(job, question->component);
    struct bb_end from = question->from, to = question->to;
    struct bb_range *range = NULL;
    bool is_downstream = project->component.kind == BB_DOWNSTREAM;
    *axis = NULL;
    if (is_downstream
            ? open_downstream(b, project, from.commit, err) < 0
            : adopt_metadata_repo(project, to.version, err) < 0 ||
                  bb_project_list(project, err) < 0 || bb_project_connect(project, err) < 0)
        return -1;
    if (project->repo && (locate_end(project, &from, err) < 0 || locate_end(project, &to, err) < 0))
        return -1;
    if (!project->repo || !from.commit || !to.commit)
        return 0;
    struct bb_graph_options options = {.good = from.commit,
                                       .bad = to.commit,
                                       .prefix = is_downstream ? job->snapshot.prefix : NULL};
    if (load_range(b, project, project, options, &range, err) < 0 ||
        skip_strangers(range, question->commit, err) < 0 ||
        bb_range_place_wheels(range, &from, &to, err) < 0)
        return -1;
    *axis = &range->axis;
    if (project != job->upstream)
        return 0;

    const struct bb_axis *roll = b->facts.range;
    for (size_t i = 0; roll && i < range->axis.len; i++) {
        size_t there = bb_axis_find(roll, range->axis.ids[i]);
        range->axis.followed_by[i] = there == BB_NO_COMMIT ? NULL : roll->followed_by[there];
    }
    BB_EACH (const char *, spec, &b->options->skip)
        if (skip(range, *spec, err) < 0)
            return -1;
    return project->build.run ? mark_built(range, err) : 0;
}

int bb_axis_of_earlier(struct bb_bisection *b, const struct bb_question *question,
                       const struct bb_axis **axis, struct bb_error *err)
{
    struct bb_project *project = bb_project_of(&b->job, question->component);
    struct bb_question between = {.component = question->component, .to = question->to};
    size_t distance = 1, gone = 0;
    for (size_t step = 1; step < question->steps; step++)
        distance *= STEP_GROWTH;
    *axis = NULL;
    if (question->to.version && bb_project_uses_wheels(project)) {
        const struct bb_releases *all = &project->listing->usable;
        for (size_t i = all->len; i-- > 0 && gone < distance;) {
            if (bb_release_lies_between(all->items[i], NULL, question->to.version)) {
                between.from.version = all->items[i]->version;
                gone++;
            }
        }
        return gone > distance / STEP_GROWTH ? bb_axis_of_releases(b, &between, axis, err) : 0;
    }
    between.from.commit = question->to.commit;
    for (; gone < distance * COMMITS_BACK; gone++) {
        struct bb_commit commit;
        if (bb_repo_commit(b->job.arena, project->repo, between.from.commit, &commit, err) < 0)
            return -1;
        if (!commit.parents.len)
            break;
        between.from.commit = commit.parents.items[0];
    }
    return gone > distance / STEP_GROWTH * COMMITS_BACK ? bb_axis_of_commits(b, &between, axis, err)
                                                        : 0;
}

int bb_axis_of_submodule(struct bb_bisection *b, const struct bb_question *question,
                         const struct bb_axis **axis, struct bb_error *err)
{
    struct bb_job *job = &b->job;
    struct bb_project *outer = bb_project_of(job, question->component);
    struct bb_submodule_move move;
    struct bb_range *range = NULL;
    *axis = NULL;
    if (bb_submodule_move_find(job, outer->repo, &outer->source, question->commit, &move, err) < 0)
        return -1;
    if (!move.path)
        return 0;
    struct bb_project *project = bb_project_of(job, (struct bb_component){BB_SUBMODULE, move.path});
    project->source.github =
        move.url ? bb_regex_capture(job->arena,
                                    "github\\.com[/:]([\\w.-]+/[\\w.-]+?)(?:\\.git)?/?$", move.url)
                 : NULL;
    if (move.mirror)
        bb_project_adopt(project, move.mirror);
    if (!move.mirror || b->facts.plain_only || bb_project_unpublished(outer) == BB_FROM_WHEEL) {
        bb_note(b, BB_NOTE_CANNOT_ENTER_SUBMODULE, move.path, move.refusal);
        return 0;
    }
    if (load_range(b, project, outer, (struct bb_graph_options){.good = move.from, .bad = move.to},
                   &range, err) < 0)
        return -1;
    *axis = &range->axis;
    return 0;
}

/* Which reverts take out something that a commit of the downstream depends on. */
static int find_followed_reverts(struct bb_bisection *b, const struct bb_range *range,
                                 struct bb_error *err)
{
    struct bb_job *job = &b->job;
    const struct bb_graph *graph = &range->graph;
    struct bb_changes undone = {0};
    BB_VEC(size_t) reverts = {0};
    for (size_t i = 0; job->snapshot.head && i < graph->len; i++) {
        struct bb_commit commit;
        struct bb_changes changes = {0};
        if (bb_repo_commit(job->arena, range->project->repo, graph->ids[i], &commit, err) < 0)
            return -1;
        bool may_revert =
            strcasestr(commit.subject, "revert") || strcasestr(commit.subject, "back out");
        BB_EACH (const struct bb_undo, undo, &range->undos)
            may_revert = may_revert || undo->undone_by == i;
        if (may_revert && !graph->commits[i].outside &&
            bb_history_reverts(job->arena, range->project->history, commit.id, &changes, err) < 0)
            return -1;
        BB_EACH (const struct bb_change, change, &changes) {
            BB_PUSH(job->arena, &undone, *change);
            BB_PUSH(job->arena, &reverts, i);
        }
    }
    const char **followers = bb_arena_alloc(job->arena, undone.len, sizeof(*followers));
    if (undone.len && bb_companions_followers(job->arena, b->finder, &undone, followers, err) < 0)
        return -1;
    for (size_t i = 0; i < reverts.len; i++)
        if (followers[i])
            range->axis.followed_by[reverts.items[i]] = followers[i];
    return 0;
}

int bb_axis_of_roll(struct bb_bisection *b, struct bb_error *err)
{
    struct bb_case *facts = &b->facts;
    struct bb_end *ends[] = {facts->find_fix ? &facts->bad : &facts->good,
                             facts->find_fix ? &facts->good : &facts->bad};
    struct bb_question question = {
        .component = b->job.upstream->component, .from = *ends[0], .to = *ends[1]};
    const struct bb_axis *axis = NULL;
    if (b->job.upstream->repo && bb_axis_of_commits(b, &question, &axis, err) < 0)
        return -1;
    if (!axis)
        return bb_axis_of_releases(b, &question, &facts->range, err);
    /* An end that was named by its commit may have a wheel all the same. */
    for (size_t i = 0; i < BB_COUNT(ends); i++) {
        const char *version = axis->versions[i ? axis->new_end : axis->old_end];
        if (!ends[i]->published && version)
            *ends[i] = (struct bb_end){ends[i]->commit, version, true, ends[i]->source};
    }
    facts->range = axis;
    return find_followed_reverts(b, (const struct bb_range *)axis, err);
}
