/* Someone has said /bisect, in a comment or by dispatching the workflow. */
#include "notices.h"

#include "bisectbot/github/repos.h"
#include "bisectbot/report/escape.h"

static int react(struct bb_trigger_context *ctx, const char *reaction, const char *summary)
{
    struct bb_error err;
    int64_t comment = ctx->trigger->comment.id;
    ctx->result->summary = summary;
    if (comment && bb_github_react(ctx->github, ctx->repo, comment, reaction, &err) < 0)
        bb_warn(&ctx->base.sink, "%s", bb_error_line(ctx->arena, &err));
    return 0;
}

static int reply_to_mistake(struct bb_trigger_context *ctx, const char *mistake,
                            struct bb_error *err)
{
    struct bb_arena *arena = ctx->arena;
    ctx->result->summary = "replied to a mistaken command";
    const char *text = bb_text_format(arena,
                                      "**Nothing was started.** %s\n\n<details><summary>The "
                                      "commands</summary>\n\n%s\n</details>\n",
                                      bb_markdown_text(arena, mistake), bb_slash_help());
    if (bb_notices_reply(ctx, text, err) < 0)
        return -1;
    /* Whoever dispatched the workflow is watching the run, not an issue. */
    return ctx->trigger->kind == BB_TRIGGER_DISPATCH ? bb_fail_usage(err, "%s", mistake) : 0;
}

/* What the latest unfinished job on the issue was asked. */
static struct bb_slash recall(const struct bb_trigger_context *ctx)
{
    const char *asked = NULL;
    BB_EACH (const struct bb_note, note, &ctx->thread.notes)
        if (bb_note_is_unfinished(note))
            asked = bb_note_value(ctx->arena, note, "ask");
    struct bb_slash slash = bb_slash_parse(ctx->arena, asked ? asked : "");
    if (slash.verb == BB_SLASH_BISECT)
        return slash;
    return (struct bb_slash){.verb = BB_SLASH_MISTAKE,
                             .mistake = "There is no unfinished job here to continue."};
}

/* A report advises `/bisect fresh`, so with no other option that repeats the issue's latest job. */
static void recall_for_fresh(struct bb_trigger_context *ctx)
{
    struct bb_slash *asked = &ctx->plan.asked;
    if (!bb_text_equal(bb_slash_text(ctx->arena, asked), "/bisect"))
        return;
    BB_EACH (const struct bb_note, note, &ctx->thread.notes) {
        const char *ask = bb_note_value(ctx->arena, note, "ask");
        if (ask && bb_note_is_current(ctx, note))
            *asked = bb_slash_parse(ctx->arena, ask);
    }
    asked->fresh = true;
}

/* Makes the plan ask again what the latest verdict was asked, or names a mistake. */
static int take_back(struct bb_trigger_context *ctx, struct bb_error *err)
{
    struct bb_slash *asked = &ctx->plan.asked;
    struct bb_note *latest = NULL;
    BB_EACH (struct bb_note, note, &ctx->thread.notes)
        if ((!latest || !bb_note_has(latest, ctx->event_key)) &&
            (note->kind == BB_NOTE_ANSWER || bb_note_value(ctx->arena, note, "wrong")))
            latest = note;
    *asked = (struct bb_slash){.verb = BB_SLASH_MISTAKE,
                               .mistake = "No job has left a verdict here to take back."};
    if (!latest)
        return 0;
    /* This command is being handled a second time. */
    bool resumed = bb_note_has(latest, ctx->event_key);
    const char *ask = bb_note_value(ctx->arena, latest, "ask");
    if (latest->kind != BB_NOTE_ANSWER && !resumed)
        asked->mistake = "That verdict has been taken back already. `/bisect status` says more.";
    else if (!ask)
        asked->mistake = "That verdict comes from an older bisectbot, which kept no record of "
                         "the request. Give the command again, with `fresh`.";
    else
        *asked = bb_slash_parse(ctx->arena, ask);
    return asked->verb == BB_SLASH_BISECT && !resumed ? bb_notices_take_back(ctx, latest, err) : 0;
}

static int refuse_fork(const char *what, struct bb_error *err)
{
    bb_fail_usage(err, "%s", what);
    return bb_error_hint(err, "review the change, push it to a branch of this repository, and "
                              "bisect it there");
}

static int use_named_run(struct bb_trigger_context *ctx, struct bb_error *err)
{
    const struct bb_slash *asked = &ctx->plan.asked;
    struct bb_ci_run run = {0};
    if ((!asked->run_repo || bb_github_same_name(asked->run_repo, ctx->repo)) &&
        bb_github_run(ctx->arena, ctx->github, ctx->repo, asked->run, asked->attempt, &run, err) <
            0)
        return -1;
    if (!run.id)
        return bb_fail_usage(err, "%s has no run %lld", ctx->repo, (long long)asked->run);
    if (!bb_ci_run_is_own(&run))
        return refuse_fork("that run is a fork's, or an outside event started it", err);
    if (bb_text_equal(run.conclusion, "success"))
        return bb_fail_usage(err, "run %lld did not fail", (long long)run.id);
    ctx->plan.run = run;
    if (run.head_commit && !bb_text_equal(run.head_branch, ctx->plan.pull.head_branch))
        ctx->plan.pull = (struct bb_pull){0};
    return 0;
}

/* The pull request's own update, else the run that the issue links to, else the latest failure. */
static int choose_roll(struct bb_trigger_context *ctx, const struct bb_issue *issue,
                       struct bb_error *err)
{
    struct bb_roll_plan *plan = &ctx->plan;
    if (plan->asked.run)
        return use_named_run(ctx, err) < 0 ? -1 : bb_plan_head(ctx, err);
    if (bb_plan_head(ctx, err) < 0)
        return -1;
    if (plan->asked.log || (plan->asked.good && plan->asked.bad))
        return 0;
    if (plan->moves_pin || plan->moves_packages)
        return bb_plan_latest_failure(ctx, plan->head, err) < 0 ? -1 : bb_plan_head(ctx, err);
    if (bb_plan_linked_failure(ctx, issue, err) < 0 ||
        (!plan->run.id && bb_plan_latest_failure(ctx, NULL, err) < 0))
        return -1;
    if (!plan->run.id)
        return 0;
    if (!bb_text_equal(plan->run.head_branch, plan->pull.head_branch))
        plan->pull = (struct bb_pull){0};
    return bb_plan_head(ctx, err);
}

static int plan_command(struct bb_trigger_context *ctx, struct bb_error *err)
{
    struct bb_issue issue = {0};
    int64_t number = ctx->thread.issue;
    if (number && bb_github_issue(ctx->arena, ctx->github, ctx->repo, number, &issue, err) < 0)
        return -1;
    if (issue.is_pull &&
        bb_github_pull(ctx->arena, ctx->github, ctx->repo, number, &ctx->plan.pull, err) < 0)
        return -1;
    if (ctx->plan.pull.from_fork)
        return refuse_fork("this pull request comes from a fork, whose code is never run", err);
    return bb_downstream_open(ctx, NULL, err) < 0 ? -1 : choose_roll(ctx, &issue, err);
}

static int start(struct bb_trigger_context *ctx, struct bb_error *err)
{
    react(ctx, "eyes", "accepted the command");
    if (ctx->options->triage) {
        ctx->result->needs_job = true;
        return 0;
    }
    bool running = false;
    if (plan_command(ctx, err) < 0 || bb_notices_running(ctx, &running, err) < 0)
        return bb_notices_error(ctx, err);
    if (!running)
        return bb_run_planned_job(ctx, err);
    ctx->result->summary = "the job is already running";
    return bb_notices_reply(ctx, "That job is already running. `/bisect cancel` stops it.\n", err);
}

int bb_handle_command(struct bb_trigger_context *ctx, struct bb_error *err)
{
    const struct bb_comment *comment = &ctx->trigger->comment;
    struct bb_slash *asked = &ctx->plan.asked;
    /* GitHub itself lets only those with write access dispatch a workflow. */
    bool allowed = ctx->trigger->kind == BB_TRIGGER_DISPATCH, settled = false;
    if (!allowed && bb_github_may_write(ctx->github, ctx->repo, comment->author, &allowed, err) < 0)
        return -1;
    if (!allowed)
        return react(ctx, "-1", "the command's author has no write access");
    *asked = bb_slash_parse(ctx->arena, comment->body);
    /* The job reads this command for itself, wherever it runs. */
    if (asked->verb == BB_SLASH_CANCEL)
        return react(ctx, "+1", "any job on the issue will stop");
    if (bb_notices_open(ctx, comment->issue, &settled, err) < 0)
        return -1;
    if (settled)
        return 0;
    if (asked->verb == BB_SLASH_STATUS)
        return bb_reply_with_status(ctx, err);
    if (asked->verb == BB_SLASH_WRONG && take_back(ctx, err) < 0)
        return -1;
    if (asked->fresh)
        recall_for_fresh(ctx);
    if (asked->verb == BB_SLASH_CONTINUE)
        *asked = recall(ctx);
    if (asked->verb == BB_SLASH_BISECT)
        return start(ctx, err);
    if (asked->verb != BB_SLASH_HELP)
        return reply_to_mistake(ctx, asked->mistake ? asked->mistake : "That is no command.", err);
    ctx->result->summary = "replied with the list of commands";
    return bb_notices_reply(ctx, bb_slash_help(), err);
}
