#include "context.h"

#include <unistd.h>

static struct bb_trigger_context open_context(struct bb_arena *arena,
                                              const struct bb_context *context,
                                              const struct bb_trigger_options *options,
                                              const char *repo)
{
    struct bb_trigger_context ctx = {
        .arena = arena,
        .base = *context,
        .options = options,
        .repo = repo,
        .github = bb_github_new(context->loop, &context->sink, &options->access),
        .started_ms = bb_clock_ms(),
        .git_url = options->git_url
                       ? options->git_url
                       : bb_text_format(arena, "%s/%s", options->access.server_url, repo),
        .folder_lock = -1,
    };
    ctx.base.config = NULL;
    ctx.base.dir = NULL;
    ctx.base.git_login.repo = repo;
    return ctx;
}

static void close_context(struct bb_trigger_context *ctx)
{
    struct bb_error err;
    bb_mirror_free(ctx->mirror);
    bb_github_free(ctx->github);
    if (ctx->folder_lock < 0)
        return;
    if (bb_tree_remove(ctx->folder, &err) < 0)
        bb_warn(&ctx->base.sink, "%s", bb_error_line(ctx->arena, &err));
    close(ctx->folder_lock);
}

int bb_trigger_handle(struct bb_arena *arena, const struct bb_context *context,
                      const struct bb_trigger_options *options, const struct bb_trigger *trigger,
                      struct bb_trigger_result *result, struct bb_error *err)
{
    *result = (struct bb_trigger_result){.summary = trigger->ignored};
    if (trigger->kind == BB_TRIGGER_NONE)
        return 0;
    if (bb_github_need_credentials(&options->access, err) < 0)
        return -1;
    struct bb_trigger_context ctx = open_context(arena, context, options, trigger->repo);
    ctx.trigger = trigger;
    ctx.result = result;
    ctx.event_key = trigger->id ? bb_note_key(arena, "event", trigger->id) : NULL;
    int status =
        trigger->kind == BB_TRIGGER_RUN ? bb_handle_run(&ctx, err) : bb_handle_command(&ctx, err);
    close_context(&ctx);
    return status;
}

static int add_commands(struct bb_trigger_context *ctx, int64_t since, struct bb_triggers *triggers,
                        struct bb_error *err)
{
    struct bb_comments comments;
    if (bb_github_comments(ctx->arena, ctx->github, ctx->repo, 0, since, &comments, err) < 0)
        return -1;
    BB_EACH (const struct bb_comment, comment, &comments) {
        struct bb_trigger trigger = bb_trigger_of_comment(ctx->arena, ctx->repo, comment);
        /* An edited comment may no longer be its author's words. */
        if (trigger.kind && comment->issue && comment->updated == comment->created)
            BB_PUSH(ctx->arena, triggers, trigger);
    }
    return 0;
}

static int add_rolls(struct bb_trigger_context *ctx, int64_t since, struct bb_triggers *triggers,
                     struct bb_error *err)
{
    /* Runs are listed by when they began, and a job may last five days. */
    static const int64_t longest_run_s = (int64_t)5 * 24 * 3600;
    struct bb_ci_run_query query = {.status = "completed", .created_from = since - longest_run_s};
    struct bb_ci_runs rolls = {0};
    bool configured = false;
    if (bb_downstream_open(ctx, &configured, err) < 0 ||
        (configured && bb_rolls_list(ctx, query, &rolls, err) < 0))
        return -1;
    for (size_t i = rolls.len; i-- > 0;) {
        struct bb_trigger trigger = bb_trigger_of_run(ctx->arena, ctx->repo, &rolls.items[i]);
        if (trigger.kind && trigger.run.updated >= since)
            BB_PUSH(ctx->arena, triggers, trigger);
    }
    return 0;
}

int bb_triggers_since(struct bb_arena *arena, const struct bb_context *context,
                      const struct bb_trigger_options *options, const char *repo, int64_t since,
                      struct bb_triggers *triggers, struct bb_error *err)
{
    struct bb_trigger_options quick = *options;
    quick.triage = true;
    struct bb_trigger_context ctx = open_context(arena, context, &quick, repo);
    *triggers = (struct bb_triggers){0};
    int status = add_commands(&ctx, since, triggers, err);
    if (status == 0)
        status = add_rolls(&ctx, since, triggers, err);
    close_context(&ctx);
    return status;
}
