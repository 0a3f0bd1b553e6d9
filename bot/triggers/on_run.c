/* A run has ended: bisect a failed roll, or say that it is green again. */
#include "notices.h"

static const char tracking_title[] = "The upstream roll is failing";
static const char tracking_text[] =
    "bisectbot keeps this issue. It comments here with the cause when a roll fails, closes the "
    "issue when the roll passes, and reopens it for the next failure.\n\n"
    "Anyone with write access can comment `/bisect help` for its commands.\n";

static int find_pull(struct bb_trigger_context *ctx, struct bb_error *err)
{
    const struct bb_ci_run *run = &ctx->plan.run;
    struct bb_pull *pull = &ctx->plan.pull;
    /* GitHub also names a pull request from the default branch to some other. */
    if (!run->head_branch || bb_text_equal(run->head_branch, bb_mirror_branch(ctx->mirror)))
        return 0;
    if (run->pull)
        return bb_github_pull(ctx->arena, ctx->github, ctx->repo, run->pull, pull, err);
    return bb_github_find_pull(ctx->arena, ctx->github, ctx->repo, run->head_branch, pull, err);
}

/* `tracking` is filled in if the place is the tracking issue, which may not exist yet. */
static int open_place(struct bb_trigger_context *ctx, struct bb_issue *tracking, bool *settled,
                      struct bb_error *err)
{
    int64_t issue = ctx->config.github.issue;
    if (!issue || (ctx->plan.pull.number && bb_plan_is_update_bots(ctx)))
        issue = ctx->plan.pull.number;
    if (!issue && bb_tracking_issue_find(ctx->arena, ctx->github, ctx->repo, tracking, err) < 0)
        return -1;
    return bb_notices_open(ctx, issue ? issue : tracking->number, settled, err);
}

static bool is_red(const struct bb_trigger_context *ctx, const struct bb_note *note)
{
    return note->kind != BB_NOTE_GREEN && bb_note_value(ctx->arena, note, "line") &&
           bb_note_is_current(ctx, note);
}

/* Whether the bot has reported a failure of this line, and none from a later run. */
static bool ends_failure(const struct bb_trigger_context *ctx)
{
    const char *line = bb_key_of_line(ctx->arena, &ctx->plan.run);
    int64_t latest = 0;
    BB_EACH (const struct bb_note, note, &ctx->thread.notes) {
        if (is_red(ctx, note) && bb_note_has(note, line))
            latest = BB_MAX(latest, bb_note_number(ctx, note, "run"));
    }
    return latest && latest <= ctx->plan.run.id;
}

static int announce_green(struct bb_trigger_context *ctx, struct bb_error *err)
{
    struct bb_arena *arena = ctx->arena;
    struct bb_note note = {
        .kind = BB_NOTE_GREEN,
        .text = bb_text_format(arena, "### ✅ The roll is green again\n\nIt passed in %s.\n",
                               bb_ci_run_link(ctx, &ctx->plan.run))};
    bb_texts_add(arena, &note.keys, ctx->event_key);
    bb_texts_add(arena, &note.keys, bb_key_of_line(arena, &ctx->plan.run));
    bb_texts_add(arena, &note.keys, bb_text_format(arena, "run=%lld", (long long)ctx->plan.run.id));
    if (bb_thread_write(arena, &ctx->thread, &note, err) < 0)
        return -1;
    BB_PUSH(arena, &ctx->thread.notes, note);
    *ctx->result = (struct bb_trigger_result){
        .summary = "the roll is green again", .markdown = note.text, .url = note.url};
    return 0;
}

static int on_green(struct bb_trigger_context *ctx, struct bb_error *err)
{
    struct bb_issue tracking = {0};
    bool settled = false;
    ctx->result->summary = "the roll passed";
    if (find_pull(ctx, err) < 0 || open_place(ctx, &tracking, &settled, err) < 0)
        return -1;
    if (!settled && !ends_failure(ctx))
        return 0;
    if (!settled && announce_green(ctx, err) < 0)
        return -1;
    /* Another workflow may still be failing. Some other side branch may never be run again. */
    const char *on_default = bb_note_key(ctx->arena, "branch", bb_mirror_branch(ctx->mirror));
    const char *branch = ctx->plan.run.head_branch;
    const char *on_own = bb_note_key(ctx->arena, "branch", branch ? branch : "");
    BB_EACH (const struct bb_note, note, &ctx->thread.notes)
        if (is_red(ctx, note) && (bb_note_has(note, on_default) || bb_note_has(note, on_own)))
            return 0;
    return tracking.open
               ? bb_github_set_issue_open(ctx->github, ctx->repo, tracking.number, false, err)
               : 0;
}

static int make_place(struct bb_trigger_context *ctx, struct bb_issue *tracking,
                      struct bb_error *err)
{
    if (!ctx->thread.issue) {
        if (bb_tracking_issue_open(ctx->arena, ctx->github, ctx->repo, tracking_title,
                                   tracking_text, tracking, err) < 0)
            return -1;
        ctx->thread.issue = tracking->number;
    }
    return tracking->number && !tracking->open
               ? bb_github_set_issue_open(ctx->github, ctx->repo, tracking->number, true, err)
               : 0;
}

/* For an error that comes before the job has its place. */
static int post_error(struct bb_trigger_context *ctx, struct bb_issue *tracking,
                      const struct bb_error *failure)
{
    struct bb_error err;
    /* A pull request's run may be no roll at all, which is no reason to open an issue. */
    if (failure->kind != BB_ERROR_CANCELLED &&
        !bb_text_equal(ctx->plan.run.event, "pull_request") && make_place(ctx, tracking, &err) < 0)
        bb_warn(&ctx->base.sink, "%s", bb_error_line(ctx->arena, &err));
    return bb_notices_error(ctx, failure);
}

static int end_with(struct bb_trigger_context *ctx, const char *summary)
{
    ctx->result->summary = summary;
    return 0;
}

static int on_failure(struct bb_trigger_context *ctx, struct bb_error *err)
{
    struct bb_roll_plan *plan = &ctx->plan;
    struct bb_issue tracking = {0};
    bool settled = false;
    if (find_pull(ctx, err) < 0 || open_place(ctx, &tracking, &settled, err) < 0)
        return -1;
    if (settled)
        return 0;
    if (bb_plan_next_green(ctx, err) < 0)
        return post_error(ctx, &tracking, err);
    if (plan->next_green.id) {
        ctx->result->summary = "the roll has passed since";
        return bb_notices_overtaken(ctx, err);
    }
    if (bb_find_failed_jobs(ctx, &plan->run, err) < 0)
        return post_error(ctx, &tracking, err);
    if (ctx->failed.all.len && !ctx->failed.watched.len)
        return end_with(ctx, "no failed job is one of github.jobs");
    if (ctx->options->triage) {
        ctx->result->needs_job = true;
        return end_with(ctx, "the failed roll is waiting for a worker");
    }
    if (bb_plan_head(ctx, err) < 0)
        return post_error(ctx, &tracking, err);
    if ((bb_text_equal(plan->run.event, "pull_request") || bb_plan_is_update_bots(ctx)) &&
        !plan->moves_pin && !plan->moves_packages)
        return end_with(ctx, "the pull request changes no pin, and is no update of packages");
    if (make_place(ctx, &tracking, err) < 0)
        return -1;
    return bb_run_planned_job(ctx, err);
}

int bb_handle_run(struct bb_trigger_context *ctx, struct bb_error *err)
{
    bool failed = false;
    ctx->plan.run = ctx->trigger->run;
    if (bb_downstream_open(ctx, NULL, err) < 0)
        return -1;
    if (!bb_ci_run_is_roll(ctx, &ctx->plan.run))
        return end_with(ctx, "the run's workflow is not one of github.workflows");
    if (bb_text_equal(ctx->plan.run.conclusion, "success"))
        return on_green(ctx, err);
    if (bb_run_failed(ctx, &ctx->plan.run, &failed, err) < 0)
        return -1;
    if (failed)
        return on_failure(ctx, err);
    return end_with(ctx,
                    ctx->checks_unreadable
                        ? "the run was cancelled, and nothing shows that a job ran out of time; "
                          "with the permission `checks: read`, bisectbot could tell for sure"
                        : "the run was cancelled, and no job of it ran out of time");
}
