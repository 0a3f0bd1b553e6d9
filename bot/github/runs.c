#include "bisectbot/github/runs.h"

#include "api.h"

#include "bisectbot/base/buf.h"
#include "bisectbot/base/units.h"
#include "bisectbot/net/url.h"

#include <stdlib.h>
#include <string.h>

enum {
    RUN_PAGES = 3
};

bool bb_conclusion_failed(const char *conclusion)
{
    return bb_text_equal(conclusion, "failure") || bb_text_equal(conclusion, "timed_out");
}

/* The list also holds pull requests that forks have opened from this repository's branch. */
static int64_t own_pull(const json_t *run, int64_t repo_id)
{
    const json_t *pulls = bb_field(run, "pull_requests");
    for (size_t i = 0; i < json_array_size(pulls); i++)
        if (bb_field_number(json_array_get(pulls, i), "base.repo.id") == repo_id)
            return bb_field_number(json_array_get(pulls, i), "number");
    return 0;
}

struct bb_ci_run bb_ci_run_read(struct bb_arena *arena, const json_t *object)
{
    int64_t repo_id = bb_field_number(object, "repository.id");
    int64_t attempt = bb_field_number(object, "run_attempt");
    return (struct bb_ci_run){
        .id = bb_field_number(object, "id"),
        .attempt = BB_MAX(attempt, 1),
        .path = bb_field_text(arena, object, "path"),
        .title = bb_field_text(arena, object, "display_title"),
        .url = bb_field_text(arena, object, "html_url"),
        .event = bb_field_text(arena, object, "event"),
        .ended = bb_field_is(object, "status", "completed"),
        .conclusion = bb_field_text(arena, object, "conclusion"),
        .head_commit = bb_field_commit(arena, object, "head_sha"),
        .head_branch = bb_field_text(arena, object, "head_branch"),
        .pull = own_pull(object, repo_id),
        .created = bb_field_time(object, "created_at"),
        .updated = bb_field_time(object, "updated_at"),
        .from_fork = !repo_id || repo_id != bb_field_number(object, "head_repository.id"),
    };
}

const char *bb_ci_run_workflow(struct bb_arena *arena, const struct bb_ci_run *run)
{
    return run->path ? bb_text_slice(arena, run->path, strcspn(run->path, "@")) : "";
}

static void take_run(struct bb_arena *arena, const json_t *value, void *out)
{
    *(struct bb_ci_run *)out = bb_ci_run_read(arena, value);
}

int bb_github_run(struct bb_arena *arena, struct bb_github *github, const char *repo, int64_t id,
                  int64_t attempt, struct bb_ci_run *run, struct bb_error *err)
{
    struct bb_api_call call = {.what = bb_text_format(arena, "read run %lld", (long long)id),
                               .path =
                                   BB_REPO_PATH(arena, "/actions/runs/%lld", repo, (long long)id),
                               .tolerated = {404},
                               .take = take_run,
                               .out = run};
    if (attempt)
        call.path = bb_text_format(arena, "%s/attempts/%lld", call.path, (long long)attempt);
    *run = (struct bb_ci_run){0};
    return bb_api_call(arena, github, &call, err);
}

static void take_listed_run(struct bb_arena *arena, const json_t *value, void *out)
{
    struct bb_ci_run run = bb_ci_run_read(arena, value);
    BB_PUSH(arena, (struct bb_ci_runs *)out, run);
}

static int newest_first(const void *left, const void *right)
{
    const struct bb_ci_run *a = left, *b = right;
    if (a->created != b->created)
        return a->created < b->created ? 1 : -1;
    return (a->id < b->id) - (a->id > b->id);
}

static const char *runs_path(struct bb_arena *arena, const char *repo,
                             const struct bb_ci_run_query *query)
{
    const char *created = NULL;
    if (query->created_from)
        created = bb_text_format(arena, ">=%s", bb_time_text(arena, query->created_from));
    else if (query->created_until)
        created = bb_text_format(arena, "<=%s", bb_time_text(arena, query->created_until));
    const char *const filters[][2] = {{"status", query->status},
                                      {"event", query->event},
                                      {"branch", query->branch},
                                      {"head_sha", query->head_commit},
                                      {"created", created}};
    struct bb_buf path = {0};
    char separator = '?';
    bb_buf_printf(&path, "/repos/%s/actions/workflows/%s/runs", repo,
                  bb_url_escape(arena, query->workflow));
    for (size_t i = 0; i < BB_COUNT(filters); i++) {
        if (!filters[i][1])
            continue;
        bb_buf_printf(&path, "%c%s=%s", separator, filters[i][0],
                      bb_url_escape(arena, filters[i][1]));
        separator = '&';
    }
    return bb_buf_finish(&path, arena);
}

int bb_github_runs(struct bb_arena *arena, struct bb_github *github, const char *repo,
                   const struct bb_ci_run_query *query, struct bb_ci_runs *runs,
                   struct bb_error *err)
{
    struct bb_api_call call = {.what = "list the workflow's runs",
                               .path = runs_path(arena, repo, query),
                               .tolerated = {404},
                               .take = take_listed_run,
                               .out = runs,
                               .list_key = "workflow_runs",
                               .enough_pages = RUN_PAGES};
    *runs = (struct bb_ci_runs){0};
    if (bb_api_list(arena, github, &call, err) < 0)
        return -1;
    if (runs->len)
        qsort(runs->items, runs->len, sizeof(*runs->items), newest_first);
    return 0;
}

/* A lost runner leaves its step unfinished or cancelled, and the job fails all the same. */
static bool no_step_failed(const json_t *steps)
{
    for (size_t i = 0; i < json_array_size(steps); i++) {
        const json_t *step = json_array_get(steps, i);
        if (bb_field_is(step, "conclusion", "success") ||
            bb_field_is(step, "conclusion", "skipped"))
            continue;
        return !bb_field_is(step, "conclusion", "failure") ||
               bb_field_is(step, "name", "Set up job") ||
               bb_field_is(step, "name", "Set up runner") ||
               bb_field_is(step, "name", "Initialize containers") ||
               bb_field_is(step, "name", "Stop containers");
    }
    return json_array_size(steps) > 0;
}

static void take_job(struct bb_arena *arena, const json_t *value, void *out)
{
    struct bb_ci_run_job job = {.id = bb_field_number(value, "id"),
                                .name = bb_field_text(arena, value, "name"),
                                .conclusion = bb_field_text(arena, value, "conclusion"),
                                .runner = bb_field_text(arena, value, "runner_name"),
                                .completed = bb_field_time(value, "completed_at"),
                                .no_step_failed = no_step_failed(bb_field(value, "steps"))};
    /* A job that is cancelled in the queue has a starting time too. */
    if (!bb_field_is(value, "runner_name", "") &&
        !json_is_null(json_object_get(value, "runner_name")))
        job.started = bb_field_time(value, "started_at");
    if (job.id && job.name)
        BB_PUSH(arena, (struct bb_ci_run_jobs *)out, job);
}

int bb_github_run_jobs(struct bb_arena *arena, struct bb_github *github, const char *repo,
                       const struct bb_ci_run *run, struct bb_ci_run_jobs *jobs,
                       struct bb_error *err)
{
    struct bb_api_call call = {
        .what = bb_text_format(arena, "list the jobs of run %lld", (long long)run->id),
        .path = BB_REPO_PATH(arena, "/actions/runs/%lld/attempts/%lld/jobs", repo,
                             (long long)run->id, (long long)run->attempt),
        .tolerated = {404, 410},
        .take = take_job,
        .out = jobs,
        .list_key = "jobs"};
    *jobs = (struct bb_ci_run_jobs){0};
    return bb_api_list(arena, github, &call, err);
}

static void take_annotation(struct bb_arena *arena, const json_t *value, void *timed_out)
{
    /* Without "of", this would match "... time while awaiting a runner". */
    const char *message = bb_field_text(arena, value, "message");
    if (message && strstr(message, "has exceeded the maximum execution time of"))
        *(bool *)timed_out = true;
}

int bb_github_why_cancelled(struct bb_github *github, const char *repo, int64_t job,
                            enum bb_cancellation *why, struct bb_error *err)
{
    struct bb_arena arena = {0};
    bool timed_out = false;
    struct bb_api_call call = {
        .what = bb_text_format(&arena, "read the annotations of job %lld", (long long)job),
        .path = BB_REPO_PATH(&arena, "/check-runs/%lld/annotations", repo, (long long)job),
        .tolerated = {403, 404},
        .take = take_annotation,
        .out = &timed_out};
    int status = bb_api_list(&arena, github, &call, err);
    *why = timed_out            ? BB_CANCELLED_TIMEOUT
           : call.status == 200 ? BB_CANCELLED_OTHER
                                : BB_CANCELLED_UNKNOWN;
    bb_arena_release(&arena);
    return status;
}

int bb_github_job_log(struct bb_github *github, const char *repo, int64_t job, const char *path,
                      bool *found, struct bb_error *err)
{
    struct bb_arena arena = {0};
    struct bb_api_call call = {
        .what = bb_text_format(&arena, "download the log of job %lld", (long long)job),
        .path = BB_REPO_PATH(&arena, "/actions/jobs/%lld/logs", repo, (long long)job),
        .file = path,
        .tolerated = {404, 410}};
    int status = bb_api_call(&arena, github, &call, err);
    *found = call.status / 100 == 2;
    bb_arena_release(&arena);
    return status;
}
