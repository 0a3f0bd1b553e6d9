#include "bisectbot/trial/job.h"

#include "bisectbot/trial/indexes.h"
#include "bisectbot/trial/trials.h"

#include "machine.h"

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
    job->upstream = bb_project_of(job, (struct bb_component){BB_UPSTREAM, NULL});
    if (!job->reader || bb_pins_read(arena, context, NULL, &job->pin, err) < 0)
        return -1;
    job->store = bb_store_open(context->state_dir, job->sink, err);
    if (!job->store)
        return -1;
    if (bb_machine_inspect_python(job, err) < 0)
        return -1;
    if (job->python.identity) {
        job->catalog = bb_indexes_open(arena, context, &job->python, &job->pin);
        if (bb_lock_read(arena, context, &job->python, NULL, &job->lock, err) < 0)
            return -1;
    }
    return bb_project_list(job->upstream, err);
}

int bb_job_prepare(struct bb_job *job, const struct bb_texts *exclude, size_t jobs,
                   struct bb_error *err)
{
    const struct bb_context *context = job->context;
    struct bb_snapshot_options *options = &job->snapshot_options;
    *options = (struct bb_snapshot_options){.loop = context->loop,
                                            .sink = *job->sink,
                                            .state_dir = context->state_dir,
                                            .dir = context->dir,
                                            .edits = context->edits};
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
    BB_EACH (struct bb_project *, project, &job->projects)
        bb_project_close(*project);
    bb_repo_free(job->snapshot.repo);
    bb_reader_free(job->reader);
    bb_store_close(job->store);
}

static int name_wheels(struct bb_job *job, const char *version, struct bb_texts *names,
                       struct bb_error *err)
{
    const struct bb_release *release =
        version ? bb_listing_find(job->upstream->listing, version) : NULL;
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
    for (size_t i = 0; job->upstream->listing && status == 0 && i < versions->len; i++)
        status = name_wheels(job, versions->items[i], &names, &err);
    if (status == 0 && names.len) {
        const char *downstream = bb_repo_identity(job->arena, job->context->dir);
        const char *owner =
            bb_text_format(job->arena, "%s\n%s", job->upstream->package, downstream);
        status = bb_store_save_pinned(job->store, owner, &names, &err);
    }
    if (status < 0 && err.kind != BB_ERROR_CANCELLED)
        bb_warn(job->sink, "cannot record the pinned wheel: %s", bb_error_line(job->arena, &err));
}
