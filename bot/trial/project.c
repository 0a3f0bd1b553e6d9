#include "bisectbot/trial/job.h"

#include "bisectbot/wheel/version.h"

static bool is_named(struct bb_job *job, const char *package, const char *name)
{
    return bb_text_equal(bb_package_normalize(job->arena, package), name);
}

static void configure(struct bb_project *project)
{
    struct bb_job *job = project->job;
    const struct bb_config *config = job->config;
    const char *name = project->component.name;
    if (project->component.kind == BB_UPSTREAM) {
        project->source = config->upstream;
        project->build = config->build;
        project->package = project->component.name = config->wheels.package;
        if (!project->package && config->upstream.repo)
            project->component.name =
                bb_text_repo_name(job->arena, config->upstream.github ? config->upstream.github
                                                                      : config->upstream.repo);
    }
    if (project->component.kind != BB_PACKAGE)
        return;
    project->package = name;
    BB_EACH (const struct bb_dependency_config, dependency, &config->dependencies) {
        if (is_named(job, dependency->package, name)) {
            project->source = dependency->source;
            project->build = dependency->build;
        }
    }
    BB_EACH (const struct bb_sibling_config, sibling, &config->wheels.siblings) {
        project->is_sibling |= is_named(job, sibling->package, name);
        if (is_named(job, sibling->package, name) && sibling->repo) {
            project->source.repo = sibling->repo;
            project->build.run = sibling->build;
        }
    }
}

struct bb_project *bb_project_of(struct bb_job *job, struct bb_component component)
{
    component.name = component.kind == BB_PACKAGE ? bb_package_normalize(job->arena, component.name)
                                                  : bb_text_copy(job->arena, component.name);
    BB_EACH (struct bb_project *, known, &job->projects)
        if (bb_component_equal((*known)->component, component))
            return *known;
    struct bb_project *project = BB_NEW(job->arena, struct bb_project);
    *project = (struct bb_project){.job = job, .component = component};
    configure(project);
    BB_PUSH(job->arena, &job->projects, project);
    return project;
}

void bb_project_close(struct bb_project *project)
{
    if (project->history)
        bb_history_free(project->history);
    bb_mirror_free(project->mirror);
}

int bb_project_list(struct bb_project *project, struct bb_error *err)
{
    struct bb_catalog *catalog = project->job->catalog;
    if (project->listing || !project->package || !catalog)
        return 0;
    return bb_catalog_list(catalog, project->package, &project->listing, err);
}

void bb_project_adopt(struct bb_project *project, struct bb_mirror *mirror)
{
    if (project->mirror) {
        bb_mirror_free(mirror);
        return;
    }
    project->mirror = mirror;
    project->repo = bb_mirror_repo(mirror);
    project->history = bb_history_new(project->repo, bb_mirror_tip(mirror), project->source.github);
}

int bb_project_connect(struct bb_project *project, struct bb_error *err)
{
    const struct bb_context *context = project->job->context;
    if (project->mirror || !project->source.repo)
        return 0;
    struct bb_mirror_options options = {
        .loop = context->loop,
        .sink = context->sink,
        .state_dir = context->state_dir,
        .url = project->source.repo,
        .branch = project->source.branch,
    };
    if (!project->is_stranger)
        options.login = context->git_login;
    /* Neither the user's credential helpers nor their rewrites of addresses apply to a stranger. */
    if (project->is_stranger)
        options.env = bb_texts_copy(
            project->job->arena,
            &BB_TEXTS("GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_COUNT=0",
                      "GIT_ASKPASS=", "GIT_ALLOW_PROTOCOL=https", "HOME=/nonexistent"));
    struct bb_mirror *mirror = bb_mirror_open(&options, err);
    if (!mirror)
        return -1;
    bb_project_adopt(project, mirror);
    return 0;
}

int bb_project_find_release(struct bb_project *project, const char *version, const char *commit,
                            const struct bb_release **release, struct bb_error *err)
{
    *release = NULL;
    if (bb_project_list(project, err) < 0)
        return -1;
    for (size_t i = 0; commit && i < project->published.len; i++)
        if (bb_text_equal(project->published.items[i]->commit, commit) &&
            bb_text_equal(project->published.items[i]->release->version, version))
            *release = project->published.items[i]->release;
    if (*release || !project->listing)
        return 0;
    return bb_catalog_find(project->job->catalog, project->package, version, commit, release, err);
}

static int find_commit(struct bb_project *project, struct bb_published *found, struct bb_error *err)
{
    struct bb_job *job = project->job;
    const struct bb_release_facts *facts = NULL;
    if (bb_catalog_inspect(job->catalog, found->release, &facts, err) < 0)
        return -1;
    if (facts->gone)
        return 0;
    found->size_bytes = facts->size_bytes;
    if (facts->info.commit && bb_mirror_resolve(job->arena, project->mirror, facts->info.commit,
                                                &found->wheel_commit, err) < 0)
        return -1;
    if (found->wheel_commit)
        return bb_mirror_nightly_source(job->arena, project->mirror, found->wheel_commit,
                                        &found->commit, err);
    return bb_repo_release(job->arena, project->repo, project->source.tag, found->release->version,
                           &found->commit, err);
}

int bb_project_locate(struct bb_project *project, const struct bb_release *release,
                      const struct bb_published **published, struct bb_error *err)
{
    size_t place = 0;
    for (; place < project->published.len; place++) {
        *published = project->published.items[place];
        if ((*published)->release == release)
            return 0;
        if (bb_version_compare((*published)->release->version, release->version) > 0)
            break;
    }
    struct bb_published *found = BB_NEW(project->job->arena, struct bb_published);
    found->release = release;
    *published = found;
    if (!project->mirror)
        return 0;
    if (release->wheel && find_commit(project, found, err) < 0)
        return -1;
    BB_PUSH(project->job->arena, &project->published, found);
    for (size_t i = project->published.len - 1; i > place; i--)
        project->published.items[i] = project->published.items[i - 1];
    project->published.items[place] = found;
    return 0;
}

int bb_project_neighbours(struct bb_project *project, const char *commit,
                          struct bb_neighbours *neighbours, struct bb_error *err)
{
    BB_EACH (const struct bb_neighbours, known, &project->neighbours) {
        *neighbours = *known;
        if (bb_text_equal(known->commit, commit))
            return 0;
    }
    *neighbours = (struct bb_neighbours){.commit = bb_text_copy(project->job->arena, commit)};
    for (size_t i = project->published.len; i-- > 0 && !neighbours->before;) {
        const struct bb_published *wheel = project->published.items[i];
        bool holds = false, precedes = false;
        if (!wheel->commit)
            continue;
        if (bb_repo_is_ancestor(project->repo, commit, wheel->commit, &holds, err) < 0 ||
            (!holds &&
             bb_repo_is_ancestor(project->repo, wheel->commit, commit, &precedes, err) < 0))
            return -1;
        if (holds)
            neighbours->after = wheel;
        else if (precedes)
            neighbours->before = wheel;
    }
    BB_PUSH(project->job->arena, &project->neighbours, *neighbours);
    return 0;
}

enum bb_origin bb_project_unpublished(const struct bb_project *project)
{
    const struct bb_config *config = project->job->config;
    if (project->build.run)
        return BB_FROM_BUILD;
    if (project->component.kind != BB_UPSTREAM || !project->source.repo)
        return BB_FROM_WHEEL;
    /* A workflow gets each commit by itself. */
    if (config->workflows.alone)
        return config->workflows.take_commits ? BB_FROM_SOURCE : BB_FROM_WHEEL;
    return bb_project_uses_wheels(project) || project->build.fetch ? BB_FROM_WHEEL : BB_FROM_SOURCE;
}

bool bb_project_uses_wheels(const struct bb_project *project)
{
    const struct bb_config *config = project->job->config;
    if (project->component.kind != BB_UPSTREAM)
        return project->package != NULL;
    return project->package && !config->test.source &&
           (!config->workflows.alone || config->workflows.take_versions);
}

bool bb_project_fetches(const struct bb_project *project)
{
    const struct bb_job *job = project->job;
    if (job->config->workflows.alone ||
        (project->component.kind == BB_UPSTREAM && job->config->test.source))
        return false;
    return project->build.fetch || (project->package && job->catalog &&
                                    bb_catalog_has_commit_index(job->catalog, project->package));
}
