/* A job learns of `/bisect cancel` from its issue, so the command works across machines. */
#include "context.h"

#include "bisectbot/github/repos.h"
#include "bisectbot/os/process.h"

#include <time.h>

enum {
    SHORTEST_PAUSE_MS = 2000,
    LONGEST_PAUSE_MS = 60 * 1000,
};

/* Moves the watch past each comment that it has judged. */
static int look(struct bb_arena *arena, struct bb_github *github, struct bb_cancel_watch *watch,
                bool *cancelled, struct bb_error *err)
{
    struct bb_comments comments;
    if (bb_github_comments(arena, github, watch->repo, watch->issue, watch->since, &comments, err) <
        0)
        return -1;
    for (size_t i = 0; i < comments.len && !*cancelled; i++) {
        const struct bb_comment *comment = &comments.items[i];
        if (comment->id <= watch->after_comment || comment->created < watch->since)
            continue;
        if (bb_trigger_of_comment(arena, watch->repo, comment).kind &&
            bb_slash_parse(arena, comment->body).verb == BB_SLASH_CANCEL &&
            bb_github_may_write(github, watch->repo, comment->author, cancelled, err) < 0)
            return -1;
        watch->after_comment = comment->id;
    }
    return 0;
}

int bb_await_cancel(const struct bb_context *context, const struct bb_github_access *access,
                    const struct bb_cancel_watch *watch, struct bb_error *err)
{
    struct bb_github *github = bb_github_new(context->loop, &context->sink, access);
    struct bb_cancel_watch position = *watch;
    int64_t started_ms = bb_clock_ms();
    bool cancelled = false;
    int status = 0;
    while (status == 0 && !cancelled) {
        struct bb_arena arena = {0};
        if (look(&arena, github, &position, &cancelled, err) < 0)
            bb_detail(&context->sink, "%s", bb_error_line(&arena, err));
        bb_arena_release(&arena);
        /* A mistaken command is cancelled early, and a long job must spare the rate limit. */
        int64_t pause_ms = BB_MAX((bb_clock_ms() - started_ms) / 10, SHORTEST_PAUSE_MS);
        if (!cancelled)
            status = bb_loop_sleep(context->loop, BB_MIN(pause_ms, LONGEST_PAUSE_MS), err);
    }
    bb_github_free(github);
    return status;
}

static void watcher_exited(void *context, const struct bb_exit *status)
{
    struct bb_trigger_context *ctx = context;
    if (status->code != 0) {
        bb_warn(&ctx->base.sink, "`/bisect cancel` will no longer stop this job");
        return;
    }
    ctx->cancelled = true;
    bb_loop_interrupt(ctx->base.loop);
}

struct bb_process *bb_cancel_watch_start(struct bb_trigger_context *ctx, struct bb_error *err)
{
    const struct bb_trigger *trigger = ctx->trigger;
    int64_t since =
        trigger->kind == BB_TRIGGER_RUN ? trigger->run.updated : trigger->comment.created;
    const char *place =
        bb_text_format(ctx->arena, "%s#%lld", ctx->repo, (long long)ctx->thread.issue);
    struct bb_command command = {
        .argv = BB_TEXTS(
            ctx->base.program, "await-cancel", place,
            bb_text_format(ctx->arena, "%lld", (long long)(since > 0 ? since : time(NULL))),
            bb_text_format(ctx->arena, "%lld", (long long)trigger->comment.id))};
    struct bb_process_handlers handlers = {.exited = watcher_exited, .context = ctx};
    return bb_process_start(ctx->base.loop, &command, &handlers, err);
}
