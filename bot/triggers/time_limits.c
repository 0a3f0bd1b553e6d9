/* The time limits of Actions' jobs: whether a roll ran into its own, and when the bot's will end.
 */
#include "context.h"

#include "bisectbot/base/decode.h"
#include "bisectbot/base/regex.h"
#include "bisectbot/base/units.h"
#include "bisectbot/config/tree.h"

#include <string.h>
#include <time.h>

enum {
    DEFAULT_LIMIT_MINUTES = 360, /* also the most that a hosted runner allows */
    NO_SUCH_JOB = 0,
    UNKNOWN_LIMIT = -1,
    CALL_DEPTH_MAX = 3,
    CLEAN_UP_S = 6 * 60, /* a cancelled job gets five minutes for its last steps */
    SAVING_MAX_S = 15 * 60,
};

/* The API's name for a job adds its matrix's values, as in "test (3.12)", and the job of a workflow
 * that it calls, as in "test / build". Returns that inner name, "" for none, or NULL if `name` is
 * another job's. */
static const char *match_job(struct bb_arena *arena, const struct bb_node_entry *job,
                             const char *name)
{
    const char *written = bb_node_text(job->value, "name");
    struct bb_regex *expression = bb_regex_must("\\$\\{\\{.*?\\}\\}|\\\\");
    const char *quoted =
        bb_regex_replace(arena, expression, written ? written : job->key, "\\E.*\\Q");
    bb_regex_free(expression);
    const char *pattern = bb_text_format(arena, "^\\Q%.500s\\E%s$", quoted,
                                         bb_node_text(job->value, "uses") ? "(?: \\(.*?\\))? / (.+)"
                                                                          : "(?: \\(.*)?()");
    return bb_regex_capture(arena, pattern, name);
}

/* In minutes. The limit is unknown unless all the jobs that could have this name agree on it. */
static int64_t read_limit(struct bb_trigger_context *ctx, const char *commit, const char *path,
                          const char *name, int depth)
{
    struct bb_arena *arena = ctx->arena;
    struct bb_error ignored;
    struct bb_bytes file;
    const struct bb_node *root = NULL;
    if (depth > CALL_DEPTH_MAX ||
        bb_repo_read_file(arena, bb_mirror_repo(ctx->mirror), commit, path, BB_CONFIG_BYTES_MAX,
                          &file, &ignored) < 0 ||
        !file.data ||
        bb_tree_parse(arena, path, bb_decode_text(arena, file.data, file.len), &root, &ignored) < 0)
        return UNKNOWN_LIMIT;
    const struct bb_node *jobs = bb_node_get(root, "jobs");
    int64_t agreed = NO_SUCH_JOB;
    for (size_t i = 0; jobs && jobs->kind == BB_NODE_MAP && i < jobs->entries.len; i++) {
        const struct bb_node_entry *job = &jobs->entries.items[i];
        const char *inner = match_job(arena, job, name), *uses = bb_node_text(job->value, "uses");
        const char *written = bb_node_text(job->value, "timeout-minutes");
        int64_t minutes = DEFAULT_LIMIT_MINUTES;
        if (!inner)
            continue;
        if (uses && bb_text_starts(uses, "./"))
            minutes = read_limit(ctx, commit, uses + strlen("./"), inner, depth + 1);
        else if (uses || (written && (!bb_text_to_count(written, &minutes) || minutes > INT32_MAX)))
            minutes = UNKNOWN_LIMIT;
        if (minutes != NO_SUCH_JOB)
            agreed = agreed == NO_SUCH_JOB || agreed == minutes ? minutes : UNKNOWN_LIMIT;
    }
    return agreed;
}

/* The job's timeout-minutes in seconds, or 0 if the workflow file does not show it. */
static int64_t limit_of_job_s(struct bb_trigger_context *ctx, const struct bb_ci_run *run,
                              const struct bb_ci_run_job *job)
{
    struct bb_error ignored;
    const char *commit = NULL;
    if (!run->head_commit ||
        bb_mirror_resolve(ctx->arena, ctx->mirror, run->head_commit, &commit, &ignored) < 0 ||
        !commit)
        return 0;
    int64_t minutes = read_limit(ctx, commit, bb_ci_run_workflow(ctx->arena, run), job->name, 0);
    return BB_MAX(minutes, 0) * 60;
}

int bb_job_timed_out(struct bb_trigger_context *ctx, const struct bb_ci_run *run,
                     const struct bb_ci_run_job *job, bool *timed_out, struct bb_error *err)
{
    enum bb_cancellation why = BB_CANCELLED_UNKNOWN;
    if (!ctx->checks_unreadable &&
        bb_github_why_cancelled(ctx->github, ctx->repo, job->id, &why, err) < 0)
        return -1;
    *timed_out = why == BB_CANCELLED_TIMEOUT;
    if (why != BB_CANCELLED_UNKNOWN)
        return 0;
    ctx->checks_unreadable = true;
    int64_t limit_s = limit_of_job_s(ctx, run, job), ran_s = job->completed - job->started;
    *timed_out = limit_s && job->started && ran_s >= limit_s && ran_s <= limit_s + CLEAN_UP_S;
    return 0;
}

int bb_time_left(struct bb_trigger_context *ctx, int64_t *left_ms, struct bb_error *err)
{
    const struct bb_trigger_options *options = ctx->options;
    struct bb_ci_run_jobs jobs = {0};
    *left_ms =
        options->time_ms ? BB_MAX(options->time_ms - (bb_clock_ms() - ctx->started_ms), 1) : 0;
    if (ctx->own_run.id && options->runner_name &&
        bb_github_run_jobs(ctx->arena, ctx->github, ctx->repo, &ctx->own_run, &jobs, err) < 0)
        return -1;
    BB_EACH (const struct bb_ci_run_job, job, &jobs) {
        if (job->conclusion || !job->started || !bb_text_equal(job->runner, options->runner_name))
            continue;
        int64_t limit_s = limit_of_job_s(ctx, &ctx->own_run, job);
        int64_t hosted_s = (int64_t)DEFAULT_LIMIT_MINUTES * 60;
        if (options->runner_is_hosted && (!limit_s || limit_s > hosted_s))
            limit_s = hosted_s;
        int64_t stop_at = job->started + limit_s - BB_MIN(limit_s / 10, SAVING_MAX_S);
        int64_t allowed_ms = BB_MAX((stop_at - (int64_t)time(NULL)) * 1000, 1);
        if (!limit_s || (*left_ms && *left_ms <= allowed_ms))
            continue;
        *left_ms = allowed_ms;
        ctx->time_note = bb_text_format(
            ctx->arena,
            "Actions ends this workflow's job after %s, so bisectbot stops shortly before that. On "
            "a self-hosted runner, a higher `timeout-minutes` gives it longer.",
            bb_duration_text(ctx->arena, (double)limit_s));
        bb_info(&ctx->base.sink, "%s", ctx->time_note);
    }
    return 0;
}
