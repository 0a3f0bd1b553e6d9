#include "run_result.h"

#include "bisectbot/base/regex.h"
#include "bisectbot/os/blobs.h"
#include "bisectbot/os/file.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    EXIT_UNTESTABLE = 125,
    EXIT_SIGNALLED = 128,
    LOG_TRIES = 4, /* a log can be served a moment after its job has ended */
    LOG_PAUSE_MS = 1000,
};

enum fate {
    PASSED,
    SKIPPED,
    FAILED,
    TIMED_OUT,
    CANCELLED,
    LOST,
    FATES,
};

/* Jobs by how they ended. */
struct tally {
    struct bb_ci_run_jobs jobs[FATES];
    bool checks_unreadable;
};

const char *bb_run_label(struct bb_arena *arena, const struct bb_ci_run *run)
{
    return run->url ? run->url : bb_text_format(arena, "run %lld", (long long)run->id);
}

static int count_job(struct bb_arena *arena, const struct bb_workflow *workflow,
                     const struct bb_ci_run_job *job, struct tally *tally, struct bb_error *err)
{
    enum fate fate = LOST;
    if (bb_text_equal(job->conclusion, "success")) {
        fate = PASSED;
    } else if (bb_text_equal(job->conclusion, "skipped")) {
        fate = SKIPPED;
    } else if (bb_text_equal(job->conclusion, "failure") && !job->no_step_failed) {
        fate = FAILED;
    } else if (bb_text_equal(job->conclusion, "timed_out")) {
        fate = TIMED_OUT;
    } else if (bb_text_equal(job->conclusion, "cancelled")) {
        enum bb_cancellation why = BB_CANCELLED_UNKNOWN;
        if (bb_github_why_cancelled(workflow->github, workflow->config.repo, job->id, &why, err) <
            0)
            return -1;
        fate = why == BB_CANCELLED_TIMEOUT ? TIMED_OUT : CANCELLED;
        tally->checks_unreadable |= why == BB_CANCELLED_UNKNOWN;
    }
    BB_PUSH(arena, &tally->jobs[fate], *job);
    return 0;
}

static struct bb_ci_run_jobs broken_jobs(struct bb_arena *arena, const struct tally *tally)
{
    struct bb_ci_run_jobs jobs = {0};
    for (enum fate fate = FAILED; fate <= TIMED_OUT; fate++)
        BB_EACH (const struct bb_ci_run_job, job, &tally->jobs[fate])
            BB_PUSH(arena, &jobs, *job);
    return jobs;
}

static int download_log(const struct bb_run_source *source, const struct bb_ci_run_job *job,
                        const char *path, bool *lost, struct bb_error *err)
{
    const struct bb_workflow *workflow = source->workflow;
    bool found = false;
    for (int tries = 0; !found && tries < LOG_TRIES; tries++)
        if (bb_loop_sleep(source->loop, (int64_t)tries * LOG_PAUSE_MS, err) < 0 ||
            bb_github_job_log(workflow->github, workflow->config.repo, job->id, path, &found, err) <
                0)
            return -1;
    *lost = !found;
    return found ? 0 : bb_fail(err, "the job '%s' has no log", job->name);
}

/* Copies a log, and finds the exit code of its last step that failed. It stays if there is none. */
static int append_log(struct bb_arena *arena, const char *path, FILE *joined, int *exit_code,
                      struct bb_error *err)
{
    FILE *log = fopen(path, "re");
    if (!log)
        return bb_fail_errno(err, "cannot read '%s'", path);
    struct bb_regex *ending =
        bb_regex_must("##\\[error\\]Process completed with exit code (\\d{1,3})\\.");
    struct bb_match match;
    char *line = NULL;
    size_t size = 0;
    for (ssize_t len = 0; (len = getline(&line, &size, log)) > 0;) {
        fwrite(line, 1, (size_t)len, joined);
        if (bb_regex_find(ending, line, (size_t)len, 0, &match))
            *exit_code = (int)bb_text_count_or_zero(bb_match_text(arena, &match, 1));
    }
    bool failed = ferror(log) || fputc('\n', joined) == EOF || fflush(joined) || ferror(joined);
    int status = failed ? bb_fail_errno(err, "cannot save a job's log") : 0;
    free(line);
    bb_regex_free(ending);
    fclose(log);
    return status;
}

/* Fills in the output. The exit code is 125 only if that is how each of the jobs ended. */
static int store_logs(struct bb_arena *arena, const struct bb_run_source *source,
                      const struct bb_ci_run_jobs *jobs, size_t unfinished,
                      struct bb_result *result, bool *lost, struct bb_error *err)
{
    const char *path = NULL;
    if (bb_blob_scratch(arena, source->blobs, &path, err) < 0)
        return -1;
    const char *part = bb_text_format(arena, "%s.log", path);
    FILE *joined = fopen(path, "we");
    if (!joined)
        return bb_fail_errno(err, "cannot write '%s'", path);
    /* After this line, the log reader no longer takes a failure that it does not see as absent. */
    if (unfinished)
        fprintf(joined, "[bisectbot left out %zu job%s that did not finish]\n", unfinished,
                bb_text_plural(unfinished));
    int status = 0;
    result->exit_code = EXIT_UNTESTABLE;
    for (size_t i = 0; status == 0 && i < jobs->len; i++) {
        int exit_code = 1;
        status = download_log(source, &jobs->items[i], part, lost, err);
        status = status < 0 ? -1 : append_log(arena, part, joined, &exit_code, err);
        if (exit_code != EXIT_UNTESTABLE)
            result->exit_code = exit_code;
    }
    fclose(joined);
    status = status < 0 ? -1 : bb_blob_adopt(arena, source->blobs, path, &result->output, err);
    unlink(part);
    unlink(path);
    return status;
}

static int fail_lost(const struct tally *named, const struct tally *others, struct bb_error *err)
{
    const struct bb_ci_run_jobs *lost = &(named->jobs[LOST].len ? named : others)->jobs[LOST];
    if (lost->len) {
        bb_fail(err, "the job '%s' lost its runner, or failed outside its steps",
                lost->items[0].name);
        return bb_error_hint(err, "check the workflow's runners, and run the same command again");
    }
    bb_fail(err, "it was cancelled");
    if (named->checks_unreadable || others->checks_unreadable)
        return bb_error_hint(err, "if the test hangs, give the token `checks: read`, so that a "
                                  "job's timeout counts as a failure");
    return bb_error_hint(err, "if the workflow has a `concurrency` group, add the input that holds "
                              "{trial} to it");
}

static int fail_untested(struct bb_arena *arena, const struct bb_ci_run_jobs *jobs,
                         struct bb_error *err)
{
    struct bb_texts names = {0};
    BB_EACH (const struct bb_ci_run_job, job, jobs)
        BB_PUSH(arena, &names, job->name);
    if (!names.len) {
        bb_fail_usage(err, "none of its jobs ran");
        return bb_error_hint(err, "the run's page says why");
    }
    bb_fail_usage(err, "no job that ran matches runners.workflow.jobs");
    return bb_error_hint(err, "the jobs that ran are '%s'", bb_texts_join(arena, &names, "', '"));
}

static int tally_jobs(struct bb_arena *arena, const struct bb_run_source *source,
                      struct tally *named, struct tally *others, struct bb_error *err)
{
    const struct bb_workflow *workflow = source->workflow;
    const struct bb_texts *patterns = &workflow->config.jobs;
    struct bb_ci_run_jobs jobs;
    if (bb_github_run_jobs(arena, workflow->github, workflow->config.repo, source->run, &jobs,
                           err) < 0)
        return -1;
    BB_EACH (const struct bb_ci_run_job, job, &jobs) {
        bool is_named = !patterns->len || bb_config_job_matches(patterns, job->name);
        if (count_job(arena, workflow, job, is_named ? named : others, err) < 0)
            return -1;
    }
    return 0;
}

/* Fills in the ending and the output. */
static int decide(struct bb_arena *arena, const struct bb_run_source *source,
                  struct bb_result *result, bool *lost, struct bb_error *err)
{
    struct tally named = {0}, others = {0};
    if (tally_jobs(arena, source, &named, &others, err) < 0)
        return -1;
    struct bb_ci_run_jobs broken = broken_jobs(arena, &named);
    struct bb_ci_run_jobs others_broken = broken_jobs(arena, &others);
    size_t unfinished = named.jobs[CANCELLED].len + named.jobs[SKIPPED].len;
    bool cancelled = named.jobs[CANCELLED].len || others.jobs[CANCELLED].len ||
                     bb_text_equal(source->run->conclusion, "cancelled");
    bool spoiled = cancelled || others.jobs[LOST].len;

    if (named.jobs[LOST].len) {
        *lost = true;
        return fail_lost(&named, &others, err);
    }
    /* With fail-fast, a failure cancels the jobs beside it. */
    if (broken.len) {
        result->ending = named.jobs[FAILED].len ? BB_ENDED_FAILED : BB_ENDED_TIMED_OUT;
        return store_logs(arena, source, &broken, unfinished, result, lost, err);
    }
    /* A job is skipped by its own `if`, or because one that it needs did not pass. */
    if (named.jobs[PASSED].len && (!unfinished || (!spoiled && !others_broken.len))) {
        result->ending = BB_ENDED_PASSED;
        return store_logs(arena, source, &named.jobs[PASSED], 0, result, lost, err);
    }
    if (others_broken.len) {
        result->ending = BB_ENDED_UNTESTABLE;
        return store_logs(arena, source, &others_broken, 0, result, lost, err);
    }
    *lost = spoiled;
    return spoiled ? fail_lost(&named, &others, err)
                   : fail_untested(arena, &others.jobs[PASSED], err);
}

int bb_run_result(struct bb_arena *arena, const struct bb_run_source *source,
                  struct bb_result *result, bool *lost, struct bb_error *err)
{
    const struct bb_ci_run *run = source->run;
    /* A repeat waits in the queue and sets up again, so it costs as much as the whole run. */
    double seconds = (double)BB_MAX(run->updated - run->created, 1);
    *result = (struct bb_result){
        .step = BB_STEP_RUN, .head = run->head_commit, .seconds = seconds, .run_seconds = seconds};
    if (decide(arena, source, result, lost, err) < 0)
        return bb_error_wrap(err, "%s gave no result", bb_run_label(arena, run));
    int code = result->exit_code;
    if (result->ending == BB_ENDED_PASSED)
        result->exit_code = 0;
    else if (result->ending == BB_ENDED_FAILED && code == EXIT_UNTESTABLE)
        result->ending = BB_ENDED_UNTESTABLE;
    else if (result->ending == BB_ENDED_FAILED && code > EXIT_SIGNALLED &&
             code <= EXIT_SIGNALLED + SIGSYS)
        result->signal = code - EXIT_SIGNALLED;
    return 0;
}
