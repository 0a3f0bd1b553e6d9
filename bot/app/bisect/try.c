/* From the user's words to a candidate, and its one trial. */
#include "bisectbot/app/try.h"

#include "bisection.h"

#include "bisectbot/git/diff.h"
#include "bisectbot/git/submodule.h"
#include "bisectbot/wheel/version.h"

#include <string.h>

enum {
    NEIGHBOUR_DISTANCE_MAX = 100
};

/* The ways to obtain one component's commit, the cheapest exact one first. */
struct ways {
    struct bb_revision *items;
    size_t len, cap;
};

/* Locates the wheels on either side of a commit, by halving. They give a build its version and its
 * siblings, as in a job. */
static int locate_neighbours(struct bb_project *project, const char *commit,
                             struct bb_neighbours *wheels, struct bb_error *err)
{
    if (bb_project_list(project, err) < 0)
        return -1;
    size_t low = 0, high = project->listing ? project->listing->usable.len : 0;
    while (low < high) {
        const struct bb_published *wheel = NULL;
        size_t middle = low + (high - low) / 2;
        bool holds = false;
        if (bb_project_locate(project, project->listing->usable.items[middle], &wheel, err) < 0 ||
            (wheel->commit &&
             bb_repo_is_ancestor(project->repo, commit, wheel->commit, &holds, err) < 0))
            return -1;
        if (holds)
            high = middle;
        else
            low = middle + 1;
    }
    return bb_project_neighbours(project, commit, wheels, err);
}

/* The commit's overlay files on a wheel that comes before or after it. */
static int overlay_on(struct bb_project *project, const struct bb_published *wheel, bool is_before,
                      struct bb_revision *revision, struct bb_error *err)
{
    struct bb_graph graph;
    struct bb_graph_options options = {.good = is_before ? wheel->commit : revision->commit,
                                       .bad = is_before ? revision->commit : wheel->commit,
                                       .ignore = project->source.ignore,
                                       .overlay = project->build.overlay};
    if (bb_graph_load(project->job->arena, project->repo, &options, &graph, err) < 0)
        return -1;
    revision->from = BB_FROM_OVERLAY;
    revision->base = wheel->commit;
    revision->base_from = BB_FROM_WHEEL;
    revision->version = wheel->release->version;
    revision->mixed = graph.commits[graph.good].binary != graph.commits[graph.bad].binary;
    return 0;
}

static int list_ways(struct bb_project *project, const char *commit, bool must_build,
                     struct ways *ways, struct bb_error *err)
{
    struct bb_arena *arena = project->job->arena;
    const struct bb_revision plain = {.component = project->component, .commit = commit};
    struct bb_revision way = plain, mixed = {0};
    struct bb_neighbours wheels;
    if (locate_neighbours(project, commit, &wheels, err) < 0)
        return -1;
    const struct bb_published *near[] = {wheels.after, wheels.before};
    for (size_t i = 0; !must_build && bb_project_uses_wheels(project) && i < BB_COUNT(near); i++) {
        way = plain;
        if (near[i] && bb_text_equal(near[i]->commit, commit))
            way.version = near[i]->release->version;
        else if (!near[i] || !project->build.overlay.len)
            continue;
        else if (overlay_on(project, near[i], near[i] == wheels.before, &way, err) < 0)
            return -1;
        if (way.mixed)
            mixed = way;
        else
            BB_PUSH(arena, ways, way);
    }
    way = plain;
    way.from = BB_FROM_FETCH;
    if (!must_build && bb_project_fetches(project))
        BB_PUSH(arena, ways, way);
    way.from = bb_project_unpublished(project);
    if (way.from != BB_FROM_WHEEL)
        BB_PUSH(arena, ways, way);
    else if (mixed.mixed)
        BB_PUSH(arena, ways, mixed);
    if (ways->len)
        return 0;
    bb_fail_usage(err, "%s %.7s cannot be tried without a build", project->component.name, commit);
    return bb_error_hint(err, "set %s, or name a version that is published",
                         project == project->job->upstream ? "build.run"
                                                           : "its build.run under `dependencies`");
}

static int choose_upstream(struct bb_bisection *b, const char *ref, bool must_build,
                           struct ways *ways, struct bb_error *err)
{
    struct bb_project *upstream = b->job.upstream;
    struct bb_end end;
    if (!upstream->component.name) {
        if (!ref)
            return 0;
        bb_fail_usage(err, "the configuration has no upstream that '%s' could name", ref);
        return bb_error_hint(err, "name a package too, as in PACKAGE==%s", ref);
    }
    if (bb_end_resolve(b, ref ? ref : bb_pin_name(&b->job.pin), &end, err) < 0)
        return -1;
    if (end.commit && (!end.published || must_build))
        return list_ways(upstream, end.commit, must_build, ways, err);
    if (must_build) {
        bb_fail_usage(err, "%s %s cannot be built", upstream->component.name, end.version);
        return bb_error_hint(err, "set upstream.repo and build.run");
    }
    BB_PUSH(b->job.arena, ways,
            (struct bb_revision){
                .component = upstream->component, .commit = end.commit, .version = end.version});
    return 0;
}

static int choose_release(struct bb_project *project, const char *version, struct ways *ways,
                          struct bb_error *err)
{
    const struct bb_release *release = NULL;
    if (bb_version_valid(version) &&
        bb_project_find_release(project, version, NULL, &release, err) < 0)
        return -1;
    if (!release) {
        bb_fail_usage(err, "the index has no %s %s", project->package, version);
        return bb_error_hint(err, "`pip index versions %s` lists its versions", project->package);
    }
    BB_PUSH(project->job->arena, ways,
            (struct bb_revision){.component = project->component, .version = release->version});
    return 0;
}

static int choose_commit(struct bb_project *project, const char *ref, bool must_build,
                         struct ways *ways, struct bb_error *err)
{
    const char *commit = NULL;
    if (bb_project_connect(project, err) < 0 ||
        bb_mirror_resolve(project->job->arena, project->mirror, ref, &commit, err) < 0)
        return -1;
    if (commit)
        return list_ways(project, commit, must_build, ways, err);
    bb_fail_usage(err, "the repository of %s has no '%s'", project->package, ref);
    return bb_error_hint(err, "name one of its commits, tags or branches");
}

static int check_submodule(struct bb_job *job, const struct bb_revision *submodule,
                           const struct ways *upstream, struct bb_error *err)
{
    const struct bb_project *project = job->upstream;
    struct bb_submodules listed = {0};
    if (project->repo && upstream->len) {
        struct bb_superproject parent = {bb_repo_path(project->repo), upstream->items->commit,
                                         project->source.repo,        "",
                                         project->source.repo,        &project->source.submodules};
        if (bb_submodules_list(job->arena, job->context->loop, &parent, &listed, err) < 0)
            return -1;
    }
    BB_EACH (const struct bb_submodule, each, &listed) {
        if (!bb_text_equal(each->path, submodule->component.name))
            continue;
        if (bb_text_is_hex(submodule->commit, 40, 40))
            return 0;
        bb_fail_usage(err, "'%s' is not a whole commit id", submodule->commit);
        return bb_error_hint(err, "give all 40 digits of a submodule's commit");
    }
    bb_fail_usage(err, "'%s' is neither a submodule nor a package with a repository",
                  submodule->component.name);
    return bb_error_hint(
        err, "write PACKAGE==VERSION, or give the package a `repo` under `dependencies`");
}

/* One list of ways for each component. */
struct choices {
    struct ways *items;
    size_t len, cap;
};

/* A ref of the upstream is only noted in `*upstream_ref`, since a submodule changes its ways. */
static int read_ref(struct bb_job *job, const char *ref, bool must_build, const char **upstream_ref,
                    struct choices *choices, struct bb_error *err)
{
    const char *equals = strstr(ref, "=="), *at = strchr(ref, '@');
    const char *end = equals ? equals : at, *value = equals ? equals + 2 : at ? at + 1 : ref;
    const char *name = end ? bb_text_slice(job->arena, ref, (size_t)(end - ref)) : NULL;
    struct bb_project *project = name && bb_package_valid(name)
                                     ? bb_project_of(job, (struct bb_component){BB_PACKAGE, name})
                                     : NULL;
    const char *upstream = job->upstream->component.name;
    struct ways ways = {0};
    if (!value[0] || (equals && !project)) {
        bb_fail_usage(err, "'%s' does not name a revision", ref);
        return bb_error_hint(err, "write a commit, a version, PACKAGE==VERSION or PACKAGE@COMMIT");
    }
    if (!name || (project && upstream &&
                  bb_text_equal(project->package, bb_package_normalize(job->arena, upstream)))) {
        if (*upstream_ref) {
            bb_fail_usage(err, "both '%s' and '%s' name the upstream", *upstream_ref, value);
            return bb_error_hint(err, "try one at a time");
        }
        *upstream_ref = value;
        return 0;
    }
    if (!equals && !(project && project->source.repo))
        BB_PUSH(job->arena, &ways,
                (struct bb_revision){
                    .component = {BB_SUBMODULE, name}, .commit = value, .from = BB_FROM_BUILD});
    else if ((equals ? choose_release(project, value, &ways, err)
                     : choose_commit(project, value, must_build, &ways, err)) < 0)
        return -1;
    BB_PUSH(job->arena, choices, ways);
    return 0;
}

/* Without a build, only a commit's overlay files can be reverted. */
static int add_reverts(struct bb_bisection *b, const struct bb_texts *refs, struct ways *upstream,
                       struct bb_error *err)
{
    struct bb_texts commits = {0};
    BB_EACH (const char *const, ref, refs) {
        struct bb_end end = {0};
        if (upstream->len && bb_end_resolve(b, *ref, &end, err) < 0)
            return -1;
        if (!end.commit) {
            bb_fail_usage(err, "cannot revert '%s'", *ref);
            return bb_error_hint(err, "set upstream.repo, and name one of its commits");
        }
        BB_PUSH(b->job.arena, &commits, end.commit);
    }
    for (size_t i = 0; commits.len && i < upstream->len; i++) {
        struct bb_revision *way = &upstream->items[i];
        way->reverted = bb_texts_join(b->job.arena, &commits, " ");
        way->patch_is_overlay = way->from != BB_FROM_BUILD && way->from != BB_FROM_SOURCE;
    }
    return 0;
}

static int choose(struct bb_bisection *b, const struct bb_try_options *options,
                  struct choices *choices, struct bb_error *err)
{
    struct bb_job *job = &b->job;
    const char *upstream_ref = NULL;
    const struct bb_revision *submodule = NULL;
    struct ways upstream = {0}, downstream = {0};
    BB_EACH (const char *const, ref, &options->refs)
        if (read_ref(job, *ref, options->build, &upstream_ref, choices, err) < 0)
            return -1;
    bool builds_package = false;
    BB_EACH (const struct ways, ways, choices) {
        submodule = ways->items->component.kind == BB_SUBMODULE ? ways->items : submodule;
        builds_package |= ways->items->commit != NULL;
    }
    if (choose_upstream(b, upstream_ref, submodule || (options->build && !builds_package),
                        &upstream, err) < 0 ||
        add_reverts(b, &options->reverts, &upstream, err) < 0 ||
        (submodule && check_submodule(job, submodule, &upstream, err) < 0))
        return -1;
    if (upstream.len)
        BB_PUSH(job->arena, choices, upstream);
    if (!options->downstream)
        return 0;
    BB_PUSH(job->arena, &downstream,
            (struct bb_revision){.component.kind = BB_DOWNSTREAM, .from = BB_FROM_SOURCE});
    BB_PUSH(job->arena, choices, downstream);
    return bb_snapshot_import(job->arena, &job->snapshot_options, &job->snapshot,
                              options->downstream, &downstream.items->commit, err);
}

/* After an overlay that was refused, or a build that nobody has made, moves on to the next way. */
static bool fall_back(const struct bb_trial *trial, struct choices *choices)
{
    bool is_missing = trial->refusal || (trial->result.step == BB_STEP_BUILD &&
                                         trial->result.ending == BB_ENDED_UNTESTABLE);
    BB_EACH (struct ways, ways, choices) {
        if (is_missing && ways->len > 1) {
            ways->items++;
            ways->len--;
            return true;
        }
    }
    return false;
}

static int run_trial(struct bb_job *job, const struct bb_try_options *options,
                     struct choices *choices, const struct bb_trial **trial, struct bb_error *err)
{
    do {
        struct bb_candidate candidate = {
            .purpose = BB_FOR_PROOF,
            .tests = options->tests.len ? bb_texts_join(job->arena, &options->tests, "\n") : NULL};
        BB_EACH (const struct ways, ways, choices)
            candidate = bb_candidate_with(job->arena, candidate, ways->items[0]);
        if (bb_candidate_is_mixed(&candidate))
            bb_warn(job->sink, "there is no build.run, so the compiled code is that of a nearby "
                               "wheel and not of this commit");
        if (bb_trials_run(job, &candidate, trial, err) < 0)
            return -1;
    } while (fall_back(*trial, choices));
    return 0;
}

static int find_neighbour(struct bb_job *job, const char *id, const char **neighbour,
                          struct bb_error *err)
{
    const struct bb_project *upstream = job->upstream;
    struct bb_texts need_no_build = {0};
    struct bb_commit commit;
    bb_texts_append(job->arena, &need_no_build, upstream->source.ignore);
    bb_texts_append(job->arena, &need_no_build, upstream->build.overlay);
    for (size_t i = 0; i < NEIGHBOUR_DISTANCE_MAX && !*neighbour; i++) {
        struct bb_changed_files files = {0};
        if (bb_repo_commit(job->arena, upstream->repo, id, &commit, err) < 0)
            return -1;
        if (!commit.parents.len)
            break;
        id = commit.parents.items[0];
        if (bb_diff_files(job->arena, upstream->repo, id, commit.id, &BB_TEXTS("*"), &need_no_build,
                          &files, err) < 0)
            return -1;
        *neighbour = files.len ? id : NULL;
    }
    return 0;
}

static int run(struct bb_bisection *b, const struct bb_try_options *options,
               struct bb_try_outcome *outcome, struct bb_error *err)
{
    struct bb_job *job = &b->job;
    struct choices choices = {0};
    const struct bb_trial *trial = NULL;
    const char *neighbour = NULL;
    job->fresh = true;
    job->shell = options->shell;
    if (bb_job_prepare(job, &(struct bb_texts){0}, 0, err) < 0 ||
        choose(b, options, &choices, err) < 0 ||
        run_trial(job, options, &choices, &trial, err) < 0 ||
        (options->build && trial->commit &&
         find_neighbour(job, trial->commit, &neighbour, err) < 0))
        return -1;
    const struct bb_result *result = &trial->result;
    *outcome = (struct bb_try_outcome){
        .candidate = trial->name,
        .commit = trial->commit,
        .neighbour = neighbour,
        .step = result->step,
        .ending = result->ending,
        .tested = result->step > BB_STEP_INSTALL && result->ending != BB_ENDED_UNTESTABLE &&
                  (result->step == BB_STEP_RUN || result->ending != BB_ENDED_TIMED_OUT),
        .reason = bb_trial_passed(trial) ? NULL : bb_trial_reason(trial),
        .seconds = result->seconds,
        .build_seconds = trial->build_seconds,
    };
    return options->printer ? bb_logs_print_result(job->context, result, options->printer, err) : 0;
}

int bb_try(struct bb_arena *arena, const struct bb_context *context,
           const struct bb_try_options *options, struct bb_try_outcome *outcome,
           struct bb_error *err)
{
    struct bb_bisection b = {.options = &(struct bb_bisect_options){0}};
    int status = bb_job_open(&b.job, arena, context, err) < 0 ? -1 : run(&b, options, outcome, err);
    bb_job_close(&b.job);
    return status;
}
