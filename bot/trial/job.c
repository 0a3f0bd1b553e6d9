#include "bisectbot/trial/job.h"

#include "bisectbot/trial/indexes.h"
#include "bisectbot/trial/trials.h"

#include "bisectbot/wheel/version.h"
#include "machine.h"

#include <stdlib.h>
#include <string.h>

static int open_catalog(struct bb_job *job, struct bb_error *err)
{
    job->catalog = bb_indexes_open(job->arena, job->context, &job->python, &job->pin);
    return bb_catalog_list(job->catalog, job->config->wheels.package, &job->listing, err);
}

int bb_job_open(struct bb_job *job, struct bb_arena *arena, const struct bb_context *context,
                struct bb_error *err)
{
    const struct bb_config *config = context->config;
    *job = (struct bb_job){
        .arena = arena,
        .context = context,
        .config = config,
        .sink = &context->sink,
        .blobs_dir = bb_path_join(arena, context->state_dir, "blobs"),
        .reader = bb_reader_new(&config->log.patterns, err),
    };
    if (!job->reader || bb_pins_read(arena, context, NULL, &job->pin, err) < 0)
        return -1;
    job->store = bb_store_open(context->state_dir, job->sink, err);
    if (!job->store)
        return -1;
    if (bb_machine_inspect_python(job, err) < 0)
        return -1;
    return config->wheels.package ? open_catalog(job, err) : 0;
}

int bb_job_connect(struct bb_job *job, struct bb_error *err)
{
    struct bb_mirror_options options = {
        .loop = job->context->loop,
        .sink = *job->sink,
        .state_dir = job->context->state_dir,
        .url = job->config->upstream.repo,
        .branch = job->config->upstream.branch,
    };
    job->mirror = bb_mirror_open(&options, err);
    if (!job->mirror)
        return -1;
    job->repo = bb_mirror_repo(job->mirror);
    job->history =
        bb_history_new(job->repo, bb_mirror_tip(job->mirror), job->config->upstream.github);
    return 0;
}

int bb_job_prepare(struct bb_job *job, const struct bb_texts *exclude, size_t jobs,
                   struct bb_error *err)
{
    const struct bb_context *context = job->context;
    struct bb_snapshot_options *options = &job->snapshot_options;
    *options = (struct bb_snapshot_options){.loop = context->loop,
                                            .sink = *job->sink,
                                            .state_dir = context->state_dir,
                                            .dir = context->dir};
    BB_EACH (const char *, path, exclude)
        BB_PUSH(job->arena, &options->exclude, *path);
    /* What matters of the configuration is in the recipes: a new budget must not redo trials. */
    if (job->config->path)
        BB_PUSH(job->arena, &options->exclude, job->config->path);
    if (job->pin.submodule)
        BB_PUSH(job->arena, &options->gitlinks, job->pin.submodule);
    if (bb_snapshot_take(job->arena, options, &job->snapshot, err) < 0)
        return -1;
    return bb_machine_open_pool(job, jobs, err);
}

void bb_job_close(struct bb_job *job)
{
    bb_trials_cancel_all(job);
    if (job->pool)
        bb_pool_free(job->pool);
    if (job->catalog)
        bb_catalog_free(job->catalog);
    if (job->history)
        bb_history_free(job->history);
    BB_EACH (struct bb_mirror *, mirror, &job->sibling_mirrors)
        bb_mirror_free(*mirror);
    bb_mirror_free(job->mirror);
    bb_repo_free(job->snapshot.repo);
    bb_reader_free(job->reader);
    bb_store_close(job->store);
}

static int find_commit(struct bb_job *job, struct bb_published *found, struct bb_error *err)
{
    const struct bb_release_facts *facts = NULL;
    const char *recorded = NULL;
    if (bb_catalog_inspect(job->catalog, found->release, &facts, err) < 0)
        return -1;
    if (facts->gone)
        return 0;
    found->size_bytes = facts->size_bytes;
    if (facts->info.commit &&
        bb_mirror_resolve(job->arena, job->mirror, facts->info.commit, &recorded, err) < 0)
        return -1;
    found->wheel_commit = recorded;
    if (recorded)
        return bb_mirror_nightly_source(job->arena, job->mirror, recorded, &found->commit, err);
    return bb_repo_release(job->arena, job->repo, job->config->upstream.tag,
                           found->release->version, &found->commit, err);
}

int bb_job_locate(struct bb_job *job, const struct bb_release *release,
                  const struct bb_published **published, struct bb_error *err)
{
    size_t place = 0;
    for (; place < job->published.len; place++) {
        *published = job->published.items[place];
        if ((*published)->release == release)
            return 0;
        if (bb_version_compare((*published)->release->version, release->version) > 0)
            break;
    }
    struct bb_published *found = BB_NEW(job->arena, struct bb_published);
    found->release = release;
    *published = found;
    if (release->wheel && find_commit(job, found, err) < 0)
        return -1;
    BB_PUSH(job->arena, &job->published, found);
    for (size_t i = job->published.len - 1; i > place; i--)
        job->published.items[i] = job->published.items[i - 1];
    job->published.items[place] = found;
    return 0;
}

static int name_wheels(struct bb_job *job, const char *version, struct bb_texts *names,
                       struct bb_error *err)
{
    const struct bb_release *release = version ? bb_listing_find(job->listing, version) : NULL;
    if (!release || !release->wheel)
        return 0;
    bb_texts_add(job->arena, names, release->wheel->name);
    BB_EACH (const struct bb_sibling_config, config, &job->config->wheels.siblings) {
        const struct bb_release *sibling = NULL;
        if (bb_catalog_sibling(job->catalog, config->package, job->config->wheels.package,
                               release->version, &sibling, err) < 0)
            return -1;
        if (sibling && sibling->wheel)
            bb_texts_add(job->arena, names, sibling->wheel->name);
    }
    return 0;
}

void bb_job_keep_pinned(struct bb_job *job, const struct bb_texts *versions)
{
    struct bb_texts names = {0};
    struct bb_error err;
    int status = 0;
    for (size_t i = 0; job->listing && status == 0 && i < versions->len; i++)
        status = name_wheels(job, versions->items[i], &names, &err);
    if (status == 0 && names.len) {
        const char *downstream = bb_repo_identity(job->arena, job->context->dir);
        const char *owner = bb_text_format(job->arena, "%s\n%s", bb_job_name(job), downstream);
        status = bb_store_save_pinned(job->store, owner, &names, &err);
    }
    if (status < 0 && err.kind != BB_ERROR_CANCELLED)
        bb_warn(job->sink, "cannot record the pinned wheel: %s", bb_error_line(job->arena, &err));
}

enum bb_origin bb_job_unpublished(const struct bb_job *job)
{
    if (job->config->build.run)
        return BB_FROM_BUILD;
    return bb_job_uses_wheels(job) ? BB_FROM_WHEEL : BB_FROM_SOURCE;
}

bool bb_job_uses_wheels(const struct bb_job *job)
{
    return job->catalog && !job->config->test.source;
}

const char *bb_job_name(const struct bb_job *job)
{
    const struct bb_config *config = job->config;
    if (config->wheels.package)
        return config->wheels.package;
    const char *name =
        bb_path_name(config->upstream.github ? config->upstream.github : config->upstream.repo);
    return bb_text_replace(job->arena, name, ".git", "");
}

const char *bb_job_short(const struct bb_job *job, const char *commit)
{
    return bb_text_format(job->arena, "%.7s", commit);
}
