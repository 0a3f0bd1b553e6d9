/* Which runs are rolls, and which of them a job is about. */
#include "context.h"

#include <stdlib.h>

enum {
    LINKS_TRIED_MAX = 10,
    CANCELLED_RUNS_MAX = 10, /* each of these costs requests to look into */
    CANCELLED_JOBS_MAX = 20,
};

static const char *workflow_file(struct bb_arena *arena, const struct bb_ci_run *run)
{
    return bb_path_name(bb_ci_run_workflow(arena, run));
}

bool bb_ci_run_is_roll(const struct bb_trigger_context *ctx, const struct bb_ci_run *run)
{
    const char *file = workflow_file(ctx->arena, run);
    BB_EACH (const char *, workflow, &ctx->config.github.workflows)
        if (bb_text_equal(bb_path_name(*workflow), file))
            return true;
    return false;
}

int bb_rolls_list(struct bb_trigger_context *ctx, struct bb_ci_run_query query,
                  struct bb_ci_runs *rolls, struct bb_error *err)
{
    const struct bb_texts *workflows = &ctx->config.github.workflows;
    *rolls = (struct bb_ci_runs){0};
    for (size_t i = 0; i < workflows->len; i++) {
        struct bb_ci_runs runs;
        query.workflow = bb_path_name(workflows->items[i]);
        if (bb_github_runs(ctx->arena, ctx->github, ctx->repo, &query, &runs, err) < 0)
            return -1;
        BB_EACH (const struct bb_ci_run, run, &runs)
            if (bb_ci_run_is_own(run))
                BB_PUSH(ctx->arena, rolls, *run);
    }
    return 0;
}

static bool is_watched(const struct bb_trigger_context *ctx, const struct bb_ci_run_job *job)
{
    const struct bb_texts *patterns = &ctx->config.github.jobs;
    return !patterns->len || bb_config_job_matches(patterns, job->name);
}

static int longest_first(const void *left, const void *right)
{
    const struct bb_ci_run_job *a = left, *b = right;
    int64_t a_s = a->started ? a->completed - a->started : 0;
    int64_t b_s = b->started ? b->completed - b->started : 0;
    return a_s != b_s ? (a_s < b_s) - (a_s > b_s) : (a->id > b->id) - (a->id < b->id);
}

int bb_find_failed_jobs(struct bb_trigger_context *ctx, const struct bb_ci_run *run,
                        struct bb_error *err)
{
    struct bb_failed_jobs failed = {.run = run->id};
    struct bb_ci_run_jobs jobs, cancelled = {0};
    if (ctx->failed.run == run->id)
        return 0;
    if (bb_github_run_jobs(ctx->arena, ctx->github, ctx->repo, run, &jobs, err) < 0)
        return -1;
    BB_EACH (const struct bb_ci_run_job, job, &jobs) {
        if (bb_conclusion_failed(job->conclusion))
            BB_PUSH(ctx->arena, &failed.all, *job);
        else if (bb_text_equal(job->conclusion, "cancelled") && is_watched(ctx, job))
            BB_PUSH(ctx->arena, &cancelled, *job);
    }
    /* A job that runs out of time is cancelled, but so are the siblings of one that fails. */
    if (cancelled.len)
        qsort(cancelled.items, cancelled.len, sizeof(*cancelled.items), longest_first);
    for (size_t i = 0; i < BB_MIN(cancelled.len, CANCELLED_JOBS_MAX); i++) {
        bool timed_out = false;
        if (bb_job_timed_out(ctx, run, &cancelled.items[i], &timed_out, err) < 0)
            return -1;
        if (timed_out)
            BB_PUSH(ctx->arena, &failed.all, cancelled.items[i]);
        failed.timed_out |= timed_out;
    }
    /* The run is known to be bad in some other way, or someone has asked for it by name. */
    if (!failed.all.len)
        failed.all = cancelled;
    BB_EACH (const struct bb_ci_run_job, job, &failed.all)
        if (is_watched(ctx, job))
            BB_PUSH(ctx->arena, &failed.watched, *job);
    ctx->failed = failed;
    return 0;
}

int bb_run_failed(struct bb_trigger_context *ctx, const struct bb_ci_run *run, bool *failed,
                  struct bb_error *err)
{
    *failed = bb_conclusion_failed(run->conclusion);
    if (!bb_text_equal(run->conclusion, "cancelled"))
        return 0;
    if (bb_find_failed_jobs(ctx, run, err) < 0)
        return -1;
    *failed = ctx->failed.timed_out;
    return 0;
}

int bb_plan_latest_failure(struct bb_trigger_context *ctx, const char *commit, struct bb_error *err)
{
    struct bb_ci_run_query query = {.status = "completed", .head_commit = commit};
    struct bb_ci_run *latest = &ctx->plan.run;
    struct bb_ci_runs rolls;
    size_t cancelled = 0;
    if (bb_rolls_list(ctx, query, &rolls, err) < 0)
        return -1;
    BB_EACH (const struct bb_ci_run, run, &rolls) {
        /* Most pull requests that fail have nothing to do with the pin. */
        bool fits = commit ? bb_text_equal(run->head_commit, commit)
                           : !bb_text_equal(run->event, "pull_request");
        bool failed = false;
        if (!fits || (latest->id && run->created <= latest->created) ||
            (bb_text_equal(run->conclusion, "cancelled") && ++cancelled > CANCELLED_RUNS_MAX))
            continue;
        if (bb_run_failed(ctx, run, &failed, err) < 0)
            return -1;
        if (failed)
            *latest = *run;
    }
    return 0;
}

static void add_links(struct bb_trigger_context *ctx, const char *text, struct bb_texts *links)
{
    struct bb_texts found = bb_linked_runs(ctx->arena, text ? text : "", ctx->repo);
    /* The list is read from its end, and a text's first link is the one that it is about. */
    for (size_t i = found.len; i-- > 0;)
        BB_PUSH(ctx->arena, links, found.items[i]);
}

int bb_plan_linked_failure(struct bb_trigger_context *ctx, const struct bb_issue *issue,
                           struct bb_error *err)
{
    struct bb_texts links = {0}, tried = {0};
    add_links(ctx, issue->body, &links);
    BB_EACH (const struct bb_comment, comment, &ctx->thread.comments)
        if (comment->id <= ctx->trigger->comment.id || !ctx->trigger->comment.id)
            add_links(ctx, comment->body, &links);
    for (size_t i = links.len; i-- > 0 && tried.len < LINKS_TRIED_MAX;) {
        struct bb_ci_run run;
        int64_t id = 0;
        if (bb_texts_contain(&tried, links.items[i]) || !bb_text_to_count(links.items[i], &id))
            continue;
        bb_texts_add(ctx->arena, &tried, links.items[i]);
        if (bb_github_run(ctx->arena, ctx->github, ctx->repo, id, 0, &run, err) < 0)
            return -1;
        /* Anyone can post a link. */
        bool counts = !ctx->config.github.workflows.len || bb_ci_run_is_roll(ctx, &run);
        bool failed = false;
        if (counts && bb_ci_run_is_own(&run) && bb_run_failed(ctx, &run, &failed, err) < 0)
            return -1;
        if (failed) {
            ctx->plan.run = run;
            break;
        }
    }
    return 0;
}

static int green_on(struct bb_trigger_context *ctx, const char *branch, struct bb_ci_run *green,
                    struct bb_error *err)
{
    const struct bb_ci_run *failed = &ctx->plan.run;
    struct bb_ci_run_query query = {.workflow = workflow_file(ctx->arena, failed),
                                    .status = "success",
                                    .branch = branch,
                                    .created_until = failed->created};
    struct bb_ci_runs runs;
    if (bb_github_runs(ctx->arena, ctx->github, ctx->repo, &query, &runs, err) < 0)
        return -1;
    BB_EACH (const struct bb_ci_run, run, &runs) {
        if (bb_ci_run_is_own(run) && bb_text_equal(run->conclusion, "success") &&
            run->created <= failed->created && run->id < failed->id) {
            *green = *run;
            break;
        }
    }
    return 0;
}

int bb_plan_last_green(struct bb_trigger_context *ctx, struct bb_ci_run *green,
                       struct bb_error *err)
{
    const char *branch = ctx->plan.run.head_branch, *base = ctx->plan.pull.base_branch;
    base = base ? base : bb_mirror_branch(ctx->mirror);
    *green = (struct bb_ci_run){0};
    /* A branch that moves pins is compared with the branch that it left. */
    bool is_update = ctx->plan.moves_pin || ctx->plan.moves_packages;
    if (!is_update && !bb_text_equal(branch, base) && branch &&
        green_on(ctx, branch, green, err) < 0)
        return -1;
    return green->id ? 0 : green_on(ctx, base, green, err);
}

int bb_plan_next_green(struct bb_trigger_context *ctx, struct bb_error *err)
{
    const struct bb_ci_run *failed = &ctx->plan.run;
    struct bb_ci_run_query query = {.workflow = workflow_file(ctx->arena, failed),
                                    .status = "success",
                                    .branch = failed->head_branch,
                                    .created_from = failed->created};
    struct bb_ci_runs runs;
    if (bb_github_runs(ctx->arena, ctx->github, ctx->repo, &query, &runs, err) < 0)
        return -1;
    BB_EACH (const struct bb_ci_run, run, &runs) {
        bool later = run->id == failed->id ? run->attempt > failed->attempt : run->id > failed->id;
        if (later && bb_ci_run_is_own(run) && bb_text_equal(run->conclusion, "success") &&
            bb_text_equal(run->head_branch, failed->head_branch))
            ctx->plan.next_green = *run;
    }
    return 0;
}
