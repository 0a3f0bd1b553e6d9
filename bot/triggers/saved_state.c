/* Carries the state folder from one Actions run to the next, as an artifact. Actions' cache cannot
 * do that, since a run that a comment starts may only read it. */
#include "notices.h"

#include "bisectbot/base/buf.h"
#include "bisectbot/github/artifacts.h"
#include "bisectbot/github/repos.h"
#include "bisectbot/os/blobs.h"
#include "bisectbot/wheel/cache.h"

#include <string.h>

enum {
    RUNS_CHECKED_MAX = 20,
    SECRET_MIN_BYTES = 8,
};

/* The events for which Actions takes the workflow's code from the run's own branch. */
static const char *const trusted_events[] = {"issue_comment", "workflow_run", "workflow_dispatch"};

/* All of these can be made again without a trial or a build. */
static const char *const unsaved_folders[] = {"mirrors", "checkouts", "work", "downloads", "locks"};

/* Any workflow, and any pull request, can upload an artifact of our name, and the state holds
 * builds that will be run. */
static int is_trusted(struct bb_trigger_context *ctx, const struct bb_ci_run *run,
                      const char *default_branch, bool *trusted, struct bb_error *err)
{
    struct bb_arena *arena = ctx->arena;
    const char *tip = NULL, *commit = NULL;
    *trusted = false;
    if (run->from_fork || !run->head_commit || !bb_text_equal(run->head_branch, default_branch) ||
        !bb_texts_contain(&BB_TEXTS_OF(trusted_events), run->event) ||
        !bb_text_equal(bb_ci_run_workflow(arena, run), bb_ci_run_workflow(arena, &ctx->own_run)))
        return 0;
    /* A tag can have the branch's name. */
    const char *ref = bb_text_format(arena, "refs/heads/%s", default_branch);
    struct bb_repo *repo = bb_mirror_repo(ctx->mirror);
    if (bb_mirror_resolve(arena, ctx->mirror, ref, &tip, err) < 0 ||
        bb_repo_resolve(arena, repo, run->head_commit, &commit, err) < 0)
        return -1;
    return tip && commit ? bb_repo_is_ancestor(repo, commit, tip, trusted, err) : 0;
}

/* Jobs on two issues may have run at once, so the runs that this issue names come first. */
static struct bb_ci_artifacts by_preference(struct bb_arena *arena, const struct bb_texts *runs,
                                            const struct bb_ci_artifacts *all)
{
    struct bb_ci_artifacts ordered = {0};
    BB_EACH (const char *, run, runs)
        BB_EACH (const struct bb_ci_artifact, artifact, all)
            if (artifact->run == bb_text_count_or_zero(*run))
                BB_PUSH(arena, &ordered, *artifact);
    BB_EACH (const struct bb_ci_artifact, artifact, all)
        BB_PUSH(arena, &ordered, *artifact);
    return ordered;
}

static int restore(struct bb_trigger_context *ctx, const struct bb_texts *preferred,
                   int64_t *from_run, struct bb_error *err)
{
    struct bb_github_repo info;
    struct bb_ci_artifacts all;
    bool trusted = false;
    ctx->state_is_lost = !ctx->own_run.id;
    if (ctx->state_is_lost)
        return bb_fail(err, "the API does not show the run that GITHUB_RUN_ID names");
    if (bb_github_repo(ctx->arena, ctx->github, ctx->repo, &info, err) < 0 ||
        is_trusted(ctx, &ctx->own_run, info.default_branch, &trusted, err) < 0)
        return -1;
    ctx->state_is_lost = !trusted;
    if (bb_github_artifacts(ctx->arena, ctx->github, ctx->repo, ctx->options->state_artifact, &all,
                            err) < 0)
        return -1;
    struct bb_ci_artifacts ordered = by_preference(ctx->arena, preferred, &all);
    for (size_t i = 0; i < BB_MIN(ordered.len, RUNS_CHECKED_MAX); i++) {
        const struct bb_ci_artifact *artifact = &ordered.items[i];
        struct bb_ci_run run;
        if (bb_github_run(ctx->arena, ctx->github, ctx->repo, artifact->run, 0, &run, err) < 0 ||
            is_trusted(ctx, &run, info.default_branch, &trusted, err) < 0)
            return -1;
        if (!trusted)
            continue;
        bb_info(&ctx->base.sink, "restoring the state that run %lld saved", (long long)run.id);
        if (bb_github_unpack_artifact(ctx->github, ctx->repo, artifact->id, ctx->base.state_dir,
                                      err) < 0)
            return -1;
        *from_run = run.id;
        break;
    }
    return 0;
}

int bb_state_restore(struct bb_trigger_context *ctx, struct bb_error *err)
{
    bool continued = false;
    int64_t from_run = 0;
    if (!ctx->options->state_artifact ||
        bb_file_exists(bb_path_join(ctx->arena, ctx->base.state_dir, "state.db")))
        return 0;
    struct bb_texts preferred = bb_notices_saving_runs(ctx, &continued);
    if (restore(ctx, &preferred, &from_run, err) < 0) {
        if (err->kind == BB_ERROR_CANCELLED)
            return -1;
        bb_warn(&ctx->base.sink, "cannot restore the state: %s", bb_error_line(ctx->arena, err));
    }
    if (continued && from_run != bb_text_count_or_zero(preferred.items[0]))
        bb_texts_add(ctx->arena, &ctx->plan.remarks,
                     "The previous run's trials were not saved, or could not be restored, so this "
                     "run did not use them.");
    return 0;
}

struct secret_search {
    const struct bb_texts *secrets;
    struct bb_buf window;
    bool found;
};

static bool search_chunk(void *context, const char *data, size_t len)
{
    struct secret_search *search = context;
    size_t longest = 0;
    bb_buf_append(&search->window, data, len);
    BB_EACH (const char *, secret, search->secrets) {
        size_t size = strlen(*secret);
        longest = BB_MAX(longest, size);
        search->found |= size >= SECRET_MIN_BYTES &&
                         memmem(bb_buf_text(&search->window), search->window.len, *secret, size);
    }
    /* A secret may lie across two chunks. */
    bb_buf_consume(&search->window, search->window.len - BB_MIN(search->window.len, longest));
    return !search->found;
}

/* Whoever can read the repository can download its artifacts, and steps' output is stored as it
 * was printed. */
static int remove_secrets(struct bb_arena *arena, const struct bb_context *context,
                          const char *path, const struct bb_texts *secrets, struct bb_error *err)
{
    if (bb_dir_exists(path)) {
        struct bb_texts names = {0};
        int status = bb_dir_list(arena, path, &names, err);
        for (size_t i = 0; status == 0 && i < names.len; i++)
            status = remove_secrets(arena, context, bb_path_join(arena, path, names.items[i]),
                                    secrets, err);
        return status;
    }
    struct secret_search search = {.secrets = secrets};
    int status = bb_file_stream(path, search_chunk, &search, err);
    bb_buf_release(&search.window);
    if (status < 0 || !search.found)
        return status;
    bb_warn(&context->sink, "'%s' holds a secret, so it is not saved", path);
    return bb_tree_remove(path, err);
}

int bb_state_pack(struct bb_arena *arena, const struct bb_context *context,
                  const struct bb_texts *secrets, struct bb_error *err)
{
    const char *state_dir = context->state_dir, *blobs = bb_path_join(arena, state_dir, "blobs");
    struct bb_texts wheels = bb_wheel_cache_downloaded(arena, state_dir);
    if (!bb_file_exists(bb_path_join(arena, state_dir, "state.db")))
        return 0;
    for (size_t i = 0; i < BB_COUNT(unsaved_folders); i++)
        if (bb_tree_remove(bb_path_join(arena, state_dir, unsaved_folders[i]), err) < 0)
            return -1;
    BB_EACH (const char *, sha256, &wheels)
        if (bb_text_is_hex(*sha256, 64, 64) &&
            bb_tree_remove(bb_blob_path(arena, blobs, *sha256), err) < 0)
            return -1;
    return remove_secrets(arena, context, state_dir, secrets, err);
}
