/* A run has ended: bisect a failed roll, or say that it is green again. */
#include "notices.h"

static const char tracking_title[] = "The upstream roll is failing";
static const char tracking_text[] =
    "bisectbot keeps this issue. It comments here with the cause when a roll fails, closes the "
    "issue when the roll passes, and reopens it for the next failure.\n\n"
    "Anyone with write access can comment `/bisect help` for its commands.\n";

static int find_pull(struct bb_duty *duty, struct bb_error *err)
{
    const struct bb_ci_run *run = &duty->plan.run;
    struct bb_pull *pull = &duty->plan.pull;
    /* GitHub also names a pull request from the default branch to some other. */
    if (!run->head_branch || bb_text_equal(run->head_branch, bb_mirror_branch(duty->mirror)))
        return 0;
    if (run->pull)
        return bb_github_pull(duty->arena, duty->github, duty->repo, run->pull, pull, err);
    return bb_github_find_pull(duty->arena, duty->github, duty->repo, run->head_branch, pull, err);
}

/* `tracking` is filled in if the place is the tracking issue, which may not exist yet. */
static int open_place(struct bb_duty *duty, struct bb_issue *tracking, bool *settled,
                      struct bb_error *err)
{
    int64_t issue = duty->config.github.issue ? duty->config.github.issue : duty->plan.pull.number;
    if (!issue && bb_tracking_issue_find(duty->arena, duty->github, duty->repo, tracking, err) < 0)
        return -1;
    return bb_notices_open(duty, issue ? issue : tracking->number, settled, err);
}

static bool is_red(const struct bb_duty *duty, const struct bb_note *note)
{
    return note->kind != BB_NOTE_GREEN && bb_note_value(duty->arena, note, "line") &&
           bb_note_is_current(duty, note);
}

/* Whether the bot has reported a failure of this line, and none from a later run. */
static bool ends_failure(const struct bb_duty *duty)
{
    const char *line = bb_key_of_line(duty->arena, &duty->plan.run);
    int64_t latest = 0;
    BB_EACH (const struct bb_note, note, &duty->thread.notes) {
        if (is_red(duty, note) && bb_note_has(note, line))
            latest = BB_MAX(latest, bb_note_number(duty, note, "run"));
    }
    return latest && latest <= duty->plan.run.id;
}

static int announce_green(struct bb_duty *duty, struct bb_error *err)
{
    struct bb_arena *arena = duty->arena;
    struct bb_note note = {
        .kind = BB_NOTE_GREEN,
        .text = bb_text_format(arena, "### ✅ The roll is green again\n\nIt passed in %s.\n",
                               bb_ci_run_link(duty, &duty->plan.run))};
    bb_texts_add(arena, &note.keys, duty->event_key);
    bb_texts_add(arena, &note.keys, bb_key_of_line(arena, &duty->plan.run));
    bb_texts_add(arena, &note.keys,
                 bb_text_format(arena, "run=%lld", (long long)duty->plan.run.id));
    if (bb_thread_write(arena, &duty->thread, &note, err) < 0)
        return -1;
    BB_PUSH(arena, &duty->thread.notes, note);
    *duty->result = (struct bb_trigger_result){
        .summary = "the roll is green again", .markdown = note.text, .url = note.url};
    return 0;
}

static int on_green(struct bb_duty *duty, struct bb_error *err)
{
    struct bb_issue tracking = {0};
    bool settled = false;
    duty->result->summary = "the roll passed";
    if (find_pull(duty, err) < 0 || open_place(duty, &tracking, &settled, err) < 0)
        return -1;
    if (!settled && !ends_failure(duty))
        return 0;
    if (!settled && announce_green(duty, err) < 0)
        return -1;
    /* Another workflow may still be failing. Some other side branch may never be run again. */
    const char *on_default = bb_note_key(duty->arena, "branch", bb_mirror_branch(duty->mirror));
    const char *branch = duty->plan.run.head_branch;
    const char *on_own = bb_note_key(duty->arena, "branch", branch ? branch : "");
    BB_EACH (const struct bb_note, note, &duty->thread.notes)
        if (is_red(duty, note) && (bb_note_has(note, on_default) || bb_note_has(note, on_own)))
            return 0;
    return tracking.open
               ? bb_github_set_issue_open(duty->github, duty->repo, tracking.number, false, err)
               : 0;
}

static int make_place(struct bb_duty *duty, struct bb_issue *tracking, struct bb_error *err)
{
    if (!duty->thread.issue) {
        if (bb_tracking_issue_open(duty->arena, duty->github, duty->repo, tracking_title,
                                   tracking_text, tracking, err) < 0)
            return -1;
        duty->thread.issue = tracking->number;
    }
    return tracking->number && !tracking->open
               ? bb_github_set_issue_open(duty->github, duty->repo, tracking->number, true, err)
               : 0;
}

/* For an error that comes before the job has its place. */
static int post_error(struct bb_duty *duty, struct bb_issue *tracking,
                      const struct bb_error *failure)
{
    struct bb_error err;
    /* A pull request's run may be no roll at all, which is no reason to open an issue. */
    if (failure->kind != BB_ERROR_CANCELLED &&
        !bb_text_equal(duty->plan.run.event, "pull_request") &&
        make_place(duty, tracking, &err) < 0)
        bb_warn(&duty->context.sink, "%s", bb_error_line(duty->arena, &err));
    return bb_notices_error(duty, failure);
}

static int ignore(struct bb_duty *duty, const char *why)
{
    duty->result->summary = why;
    return 0;
}

static int on_failure(struct bb_duty *duty, struct bb_error *err)
{
    struct bb_roll_plan *plan = &duty->plan;
    struct bb_issue tracking = {0};
    struct bb_ci_run_jobs jobs;
    bool settled = false, excluded = false;
    if (find_pull(duty, err) < 0 || open_place(duty, &tracking, &settled, err) < 0)
        return -1;
    if (settled)
        return 0;
    if (bb_plan_next_green(duty, err) < 0)
        return post_error(duty, &tracking, err);
    if (plan->next_green.id) {
        duty->result->summary = "the roll has passed since";
        return bb_notices_overtaken(duty, err);
    }
    if (bb_logs_failed_jobs(duty, &jobs, &excluded, err) < 0)
        return post_error(duty, &tracking, err);
    if (excluded)
        return ignore(duty, "no failed job is one of github.jobs");
    if (duty->options->triage) {
        duty->result->needs_job = true;
        return 0;
    }
    if (bb_plan_head(duty, err) < 0)
        return post_error(duty, &tracking, err);
    if (bb_text_equal(plan->run.event, "pull_request") && !plan->moves_pin)
        return ignore(duty, "the pull request changes no pin");
    if (make_place(duty, &tracking, err) < 0)
        return -1;
    return bb_duty_run_job(duty, err);
}

int bb_duty_on_run(struct bb_duty *duty, struct bb_error *err)
{
    duty->plan.run = duty->trigger->run;
    if (bb_downstream_open(duty, NULL, err) < 0)
        return -1;
    if (!bb_ci_run_is_roll(duty, &duty->plan.run))
        return ignore(duty, "the run's workflow is not one of github.workflows");
    return bb_conclusion_failed(duty->plan.run.conclusion) ? on_failure(duty, err)
                                                           : on_green(duty, err);
}
