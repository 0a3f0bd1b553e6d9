/* Someone has said /bisect, in a comment or by dispatching the workflow. */
#include "notices.h"

#include "bisectbot/github/repos.h"
#include "bisectbot/report/escape.h"

static int react(struct bb_duty *duty, const char *reaction, const char *summary)
{
    struct bb_error err;
    int64_t comment = duty->trigger->comment.id;
    duty->result->summary = summary;
    if (comment && bb_github_react(duty->github, duty->repo, comment, reaction, &err) < 0)
        bb_warn(&duty->context.sink, "%s", bb_error_line(duty->arena, &err));
    return 0;
}

static int reply_to_mistake(struct bb_duty *duty, const char *mistake, struct bb_error *err)
{
    struct bb_arena *arena = duty->arena;
    duty->result->summary = "replied to a mistaken command";
    const char *text =
        bb_text_format(arena, "%s\n\n%s", bb_markdown_text(arena, mistake), bb_slash_help());
    if (bb_notices_reply(duty, text, err) < 0)
        return -1;
    /* Whoever dispatched the workflow is watching the run, not an issue. */
    return duty->trigger->kind == BB_TRIGGER_DISPATCH ? bb_fail_usage(err, "%s", mistake) : 0;
}

/* What the latest unfinished job on the issue was asked. */
static struct bb_slash recall(const struct bb_duty *duty)
{
    const char *asked = NULL;
    BB_EACH (const struct bb_note, note, &duty->thread.notes)
        if (bb_note_is_unfinished(note))
            asked = bb_note_value(duty->arena, note, "ask");
    struct bb_slash slash = bb_slash_parse(duty->arena, asked ? asked : "");
    if (slash.verb == BB_SLASH_BISECT)
        return slash;
    return (struct bb_slash){.verb = BB_SLASH_MISTAKE,
                             .mistake = "There is no unfinished job here to continue."};
}

static int refuse_fork(const char *what, struct bb_error *err)
{
    bb_fail_usage(err, "%s", what);
    return bb_error_hint(err, "review the change, push it to a branch of this repository, and "
                              "bisect it there");
}

static int use_named_run(struct bb_duty *duty, struct bb_error *err)
{
    const struct bb_slash *asked = &duty->plan.asked;
    struct bb_ci_run run = {0};
    if ((!asked->run_repo || bb_github_same_name(asked->run_repo, duty->repo)) &&
        bb_github_run(duty->arena, duty->github, duty->repo, asked->run, asked->attempt, &run,
                      err) < 0)
        return -1;
    if (!run.id)
        return bb_fail_usage(err, "%s has no run %lld", duty->repo, (long long)asked->run);
    if (!bb_ci_run_is_own(&run))
        return refuse_fork("that run is a fork's, or an outside event started it", err);
    if (bb_text_equal(run.conclusion, "success"))
        return bb_fail_usage(err, "run %lld did not fail", (long long)run.id);
    duty->plan.run = run;
    if (run.head_commit && !bb_text_equal(run.head_branch, duty->plan.pull.head_branch))
        duty->plan.pull = (struct bb_pull){0};
    return 0;
}

/* The pull request's pin change, else the run that the issue links to, else the latest failure. */
static int choose_roll(struct bb_duty *duty, const struct bb_issue *issue, struct bb_error *err)
{
    struct bb_roll_plan *plan = &duty->plan;
    if (plan->asked.run)
        return use_named_run(duty, err) < 0 ? -1 : bb_plan_head(duty, err);
    if (bb_plan_head(duty, err) < 0)
        return -1;
    if (plan->asked.log || (plan->asked.good && plan->asked.bad))
        return 0;
    if (plan->moves_pin)
        return bb_plan_latest_failure(duty, plan->head, err);
    if (bb_plan_linked_failure(duty, issue, err) < 0 ||
        (!plan->run.id && bb_plan_latest_failure(duty, NULL, err) < 0))
        return -1;
    if (!plan->run.id)
        return 0;
    if (!bb_text_equal(plan->run.head_branch, plan->pull.head_branch))
        plan->pull = (struct bb_pull){0};
    return bb_plan_head(duty, err);
}

static int plan_command(struct bb_duty *duty, struct bb_error *err)
{
    struct bb_issue issue = {0};
    int64_t number = duty->thread.issue;
    if (number && bb_github_issue(duty->arena, duty->github, duty->repo, number, &issue, err) < 0)
        return -1;
    if (issue.is_pull &&
        bb_github_pull(duty->arena, duty->github, duty->repo, number, &duty->plan.pull, err) < 0)
        return -1;
    if (duty->plan.pull.from_fork)
        return refuse_fork("this pull request comes from a fork, whose code is never run", err);
    return bb_downstream_open(duty, NULL, err) < 0 ? -1 : choose_roll(duty, &issue, err);
}

static int start(struct bb_duty *duty, struct bb_error *err)
{
    react(duty, "eyes", "accepted the command");
    if (duty->options->triage) {
        duty->result->needs_job = true;
        return 0;
    }
    bool running = false;
    if (plan_command(duty, err) < 0 || bb_notices_running(duty, &running, err) < 0)
        return bb_notices_error(duty, err);
    if (!running)
        return bb_duty_run_job(duty, err);
    duty->result->summary = "the job is already running";
    return bb_notices_reply(duty, "That job is already running. `/bisect cancel` stops it.\n", err);
}

int bb_duty_on_command(struct bb_duty *duty, struct bb_error *err)
{
    const struct bb_comment *comment = &duty->trigger->comment;
    struct bb_slash *asked = &duty->plan.asked;
    /* GitHub itself lets only those with write access dispatch a workflow. */
    bool allowed = duty->trigger->kind == BB_TRIGGER_DISPATCH, settled = false;
    if (!allowed &&
        bb_github_may_write(duty->github, duty->repo, comment->author, &allowed, err) < 0)
        return -1;
    if (!allowed)
        return react(duty, "-1", "the command's author has no write access");
    *asked = bb_slash_parse(duty->arena, comment->body);
    /* The job reads this command for itself, wherever it runs. */
    if (asked->verb == BB_SLASH_CANCEL)
        return react(duty, "+1", "any job on the issue will stop");
    if (bb_notices_open(duty, comment->issue, &settled, err) < 0)
        return -1;
    if (settled)
        return 0;
    if (asked->verb == BB_SLASH_CONTINUE)
        *asked = recall(duty);
    if (asked->verb == BB_SLASH_BISECT)
        return start(duty, err);
    if (asked->verb != BB_SLASH_HELP)
        return reply_to_mistake(duty, asked->mistake ? asked->mistake : "That is no command.", err);
    duty->result->summary = "replied with the list of commands";
    return bb_notices_reply(duty, bb_slash_help(), err);
}
