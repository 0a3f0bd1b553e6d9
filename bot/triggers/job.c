/* Runs a planned bisection, and keeps its issue informed. */
#include "notices.h"

#include "bisectbot/os/process.h"
#include "bisectbot/report/report.h"

static void on_progress(void *context, const struct bb_report *report)
{
    struct bb_trigger_context *ctx = context;
    if (!ctx->logged_job && report->job)
        bb_info(&ctx->base.sink, "this is job %s", report->job);
    ctx->logged_job = report->job != NULL;
    bb_notices_progress(ctx, report);
}

/* Hours may have passed. The answer is worth posting even if this cannot be found out. */
static void look_for_green(struct bb_trigger_context *ctx)
{
    struct bb_error err;
    if (ctx->trigger->kind == BB_TRIGGER_RUN && bb_plan_next_green(ctx, &err) < 0)
        bb_warn(&ctx->base.sink, "%s", bb_error_line(ctx->arena, &err));
}

/* A job that a comment starts must work even with a token that may not read runs. */
static int find_own_run(struct bb_trigger_context *ctx, struct bb_error *err)
{
    int64_t id = bb_text_count_or_zero(ctx->options->actions_run);
    if (id && bb_github_run(ctx->arena, ctx->github, ctx->repo, id, 0, &ctx->own_run, err) < 0)
        bb_warn(&ctx->base.sink, "%s", bb_error_line(ctx->arena, err));
    return bb_loop_check(ctx->base.loop, err);
}

/* The job that carries on from a `fresh` or a `wrong` keeps that command's id, and with it the
 * trials that have been repeated already. */
static void choose_what_to_repeat(struct bb_trigger_context *ctx)
{
    struct bb_roll_plan *plan = &ctx->plan;
    struct bb_bisect_options *options = &plan->options;
    plan->taken_back = bb_notices_carried(ctx, "wrong");
    options->fresh_id = plan->asked.fresh ? ctx->trigger->id : bb_notices_carried(ctx, "fresh");
    options->reprove = plan->taken_back && !plan->asked.fresh;
    options->fresh = plan->asked.fresh || (options->fresh_id && !options->reprove);
}

static int bisect(struct bb_trigger_context *ctx, struct bb_report *report, struct bb_error *err)
{
    struct bb_bisect_options *options = &ctx->plan.options;
    if (find_own_run(ctx, err) < 0 || bb_plan_complete(ctx, err) < 0 ||
        bb_downstream_check_out(ctx, ctx->plan.head, err) < 0 || bb_state_restore(ctx, err) < 0 ||
        bb_time_left(ctx, &options->time_ms, err) < 0)
        return -1;
    choose_what_to_repeat(ctx);
    options->logs_dir = ctx->options->logs_dir;
    options->secrets = bb_notices_secrets(ctx);
    options->on_progress = on_progress;
    options->progress_context = ctx;
    if (bb_bisect(ctx->arena, &ctx->base, options, report, err) < 0)
        return -1;
    if (ctx->time_note && report->status == BB_STATUS_STOPPED)
        bb_texts_add(ctx->arena, &ctx->plan.remarks, ctx->time_note);
    bb_texts_merge(ctx->arena, &report->notes, ctx->plan.remarks);
    if (report->reproduce)
        report->reproduce =
            bb_text_format(ctx->arena, "git checkout %s && %s", ctx->plan.head, report->reproduce);
    return 0;
}

int bb_run_planned_job(struct bb_trigger_context *ctx, struct bb_error *err)
{
    struct bb_report *report = BB_NEW(ctx->arena, struct bb_report);
    struct bb_process *watcher = ctx->thread.issue ? bb_cancel_watch_start(ctx, err) : NULL;
    int status = ctx->thread.issue && !watcher ? -1 : bisect(ctx, report, err);
    bb_process_free(watcher);
    if (status < 0 && ctx->cancelled) {
        ctx->result->summary = "the job was cancelled before it began";
        return bb_notices_cancelled(ctx, err);
    }
    if (status < 0)
        return bb_notices_error(ctx, err);
    enum bb_note_kind kind = BB_NOTE_ANSWER;
    if (report->status == BB_STATUS_STOPPED)
        kind = ctx->cancelled ? BB_NOTE_CANCELLED : BB_NOTE_PAUSED;
    else
        look_for_green(ctx);
    ctx->result->report = report;
    ctx->result->summary = bb_report_headline(ctx->arena, report);
    return bb_notices_report(ctx, report, kind, err);
}
