#include "runs.h"

#include "machine.h"

#include "bisectbot/base/regex.h"
#include "bisectbot/log/judge.h"
#include "bisectbot/os/blobs.h"
#include "bisectbot/runner/live.h"
#include "bisectbot/trial/read_log.h"

#include <signal.h>

enum {
    FAULT_TRIES = 3,
    EXIT_NOT_FOUND = 127,
};

/* A slot's folders mean nothing to whoever reads the report. */
static void shorten_paths(struct bb_arena *arena, struct bb_failures *failures)
{
    if (!failures->len)
        return;
    struct bb_regex *slot = bb_regex_must("(?<![^\\s\"'(])/[^\\s\"'(]*/work/[0-9a-f]{12}/\\d+/"
                                          "(?:downstream/|source/|test-env/venv/lib/python[^/]+/)");
    BB_EACH (struct bb_failure, failure, failures) {
        failure->summary = bb_regex_replace(arena, slot, failure->summary, "");
        failure->excerpt = bb_regex_replace(arena, slot, failure->excerpt, "");
    }
    bb_regex_free(slot);
}

/* The file of the job's first output in which the tests passed, or NULL. The first failed run gets
 * none, so that its signature does not depend on which end of the range finishes first. */
static const char *find_baseline(const struct bb_job *job)
{
    const char *passed = NULL;
    bool any_failed = false;
    BB_EACH (struct bb_run *, run, &job->runs) {
        const struct bb_result *result = &(*run)->result;
        if (!(*run)->done || (*run)->fault || result->step == BB_STEP_BUILD)
            continue;
        any_failed |= result->ending == BB_ENDED_FAILED;
        if (!passed && result->ending == BB_ENDED_PASSED)
            passed = result->output;
    }
    return passed && any_failed ? bb_blob_path(job->arena, job->blobs_dir, passed) : NULL;
}

static int read_output(struct bb_run *run, struct bb_error *err)
{
    struct bb_job *job = run->job;
    const char *output = run->result.output;
    const char *path = output ? bb_blob_path(job->arena, job->blobs_dir, output) : "/dev/null";
    bool test_failed = run->result.step != BB_STEP_BUILD && run->result.ending == BB_ENDED_FAILED;
    const char *baseline = test_failed ? find_baseline(job) : NULL;
    if (bb_read_trial(job->arena, job->reader, path, baseline, &run->result, &run->reading, err) <
        0)
        return -1;
    shorten_paths(job->arena, &run->reading.failures);
    return 0;
}

static bool has_products(const struct bb_job *job, const struct bb_result *result)
{
    BB_EACH (const struct bb_artifact, product, &result->products)
        if (!bb_blob_verify(job->blobs_dir, product->sha256))
            return false;
    return !result->changes || bb_blob_verify(job->blobs_dir, result->changes);
}

static bool is_good_build(const struct bb_result *result)
{
    return result->step == BB_STEP_BUILD && result->ending == BB_ENDED_PASSED;
}

static bool is_usable(const struct bb_job *job, const struct bb_result *result)
{
    if (!has_products(job, result))
        return false;
    if (is_good_build(result))
        return true;
    bool has_more_time = result->step == BB_STEP_BUILD && result->ending == BB_ENDED_TIMED_OUT &&
                         result->seconds * 1000 < (double)job->config->build.timeout_ms;
    return !has_more_time && (!result->output || bb_blob_verify(job->blobs_dir, result->output));
}

bool bb_run_find_build(struct bb_job *job, const char *name, struct bb_result *result)
{
    struct bb_error ignored;
    bool found = false;
    bb_store_load_result(job->arena, job->store, job->build_recipe, name, result, &found, &ignored);
    return found && is_good_build(result) && has_products(job, result);
}

/* The machine's fault that spoiled the run, or NULL. */
static const struct bb_failure *machine_fault(const struct bb_run *run)
{
    BB_EACH (const struct bb_failure, failure, &run->reading.failures)
        if (failure->kind != BB_KIND_INFRA && failure->tests.len &&
            bb_failures_find(&run->job->traced, failure))
            return NULL;
    return run->result.ending == BB_ENDED_PASSED ? NULL : bb_reading_fault(&run->reading);
}

/* A test that is killed may be taking too much memory itself. */
static bool was_killed(const struct bb_result *result)
{
    return result->step == BB_STEP_RUN &&
           (result->signal == SIGKILL || result->exit_code == 128 + SIGKILL);
}

/* A fault that came in every try still makes a result if it is what is being traced, if it may be
 * the candidate's own, or if it struck only some tests and the others ran. */
static bool is_result(const struct bb_run *run, const struct bb_failure *fault)
{
    return bb_failures_find(&run->job->traced, fault) || was_killed(&run->result) ||
           (fault->tests.len && run->reading.tests.finished);
}

int bb_run_load(struct bb_job *job, const char *key, const char *part, struct bb_run **run,
                struct bb_error *err)
{
    struct bb_result result = {0};
    bool found = false;
    *run = NULL;
    if (bb_store_load_result(job->arena, job->store, key, part, &result, &found, err) < 0)
        return -1;
    if (!found || !is_usable(job, &result) || bb_machine_key_is_outdated(job, key))
        return 0;
    struct bb_run *stored = BB_NEW(job->arena, struct bb_run);
    *stored = (struct bb_run){
        .key = key, .part = part, .done = true, .from_store = true, .result = result, .job = job};
    if (!is_good_build(&result) && read_output(stored, err) < 0)
        return -1;
    const struct bb_failure *fault = machine_fault(stored);
    *run = !fault || is_result(stored, fault) ? stored : NULL;
    return 0;
}

static bb_task_done on_done;

static bool has_built_before(const struct bb_job *job)
{
    BB_EACH (struct bb_run *, run, &job->runs)
        if ((*run)->done && !(*run)->fault && is_good_build(&(*run)->result))
            return true;
    return false;
}

static void submit(struct bb_run *run)
{
    struct bb_job *job = run->job;
    run->task = bb_pool_submit(job->pool, &run->request, on_done, run);
    bb_task_describe(run->task, job->id, run->trial->id, run->trial->name);
}

static void retry(struct bb_run *run, const struct bb_failure *fault)
{
    bb_warn(run->job->sink, "%s met a fault and will be tried again: %s",
            bb_step_name(run->result.step), fault->summary);
    run->request.avoid_runner = run->result.runner;
    run->request.dispatch.fresh = true;
    submit(run);
}

static int give_up(struct bb_run *run, const struct bb_failure *fault, struct bb_error *err)
{
    /* Where other commits build, this call steps round the one that does not. */
    if (run->result.step == BB_STEP_BUILD && has_built_before(run->job))
        return 0;
    bb_fail(err, "%s met a machine or network fault %d times", bb_step_name(run->result.step),
            FAULT_TRIES);
    bb_error_cause(err, "%s", fault->summary);
    return bb_error_hint(
        err,
        "that says nothing about the commit. Fix the machine, then run the same command again");
}

static int take_result(struct bb_run *run, const struct bb_result *result, struct bb_error *err)
{
    struct bb_job *job = run->job;
    bb_result_copy(job->arena, result, &run->result);
    if (!is_good_build(result) && read_output(run, err) < 0)
        return -1;
    const struct bb_failure *fault = machine_fault(run);
    if (fault && !bb_failures_find(&job->lasting_faults, fault) && ++run->faults < FAULT_TRIES) {
        retry(run, fault);
        return 0;
    }
    run->done = true;
    run->uncounted_build =
        (run->request.kind == BB_REQUEST_BUILD && !run->request.build.fetch) || result->built;
    job->builds_started += result->built;
    if (fault && !is_result(run, fault))
        return give_up(run, fault, err);
    if (fault && (fault->tests.len || was_killed(result)) && run->faults)
        BB_PUSH(job->arena, &job->lasting_faults, *fault);
    /* A missing tool can be installed, and a missing build be made, without any key changing. */
    if (result->step == BB_STEP_BUILD && (result->exit_code == EXIT_NOT_FOUND ||
                                          (run->request.build.fetch && !is_good_build(result))))
        return 0;
    if (result->head)
        run->key = bb_machine_key(job, run->key, result);
    return bb_store_save_result(job->store, run->key, run->part, &run->result, err);
}

static void on_done(void *context, const struct bb_result *result, const struct bb_error *fault)
{
    struct bb_run *run = context;
    struct bb_error err;
    run->task = NULL;
    if (result && take_result(run, result, &err) == 0)
        return;
    run->done = true;
    run->fault = BB_NEW(run->job->arena, struct bb_error);
    *run->fault = result ? err : *fault;
}

static struct bb_run *find_live(const struct bb_job *job, const char *key, const char *part)
{
    BB_EACH (struct bb_run *, run, &job->runs)
        if (((*run)->done || (*run)->task) && bb_text_equal((*run)->key, key) &&
            bb_text_equal((*run)->part, part))
            return *run;
    return NULL;
}

int bb_run_start(struct bb_job *job, const char *key, const char *part,
                 const struct bb_request *request, const struct bb_trial *trial,
                 struct bb_run **run, struct bb_error *err)
{
    *run = find_live(job, key, part);
    if (*run) {
        (*run)->users++;
        return 0;
    }
    if (bb_run_load(job, key, part, run, err) < 0)
        return -1;
    if (!*run || (job->fresh && !is_good_build(&(*run)->result))) {
        *run = BB_NEW(job->arena, struct bb_run);
        **run = (struct bb_run){
            .key = key, .part = part, .job = job, .request = *request, .trial = trial};
        if (request->kind == BB_REQUEST_BUILD)
            (*run)->request.build.key = bb_text_format(job->arena, "%s %s", key, part);
        submit(*run);
    }
    (*run)->users = 1;
    BB_PUSH(job->arena, &job->runs, *run);
    return 0;
}

void bb_run_leave(struct bb_run *run)
{
    if (run && --run->users == 0) {
        bb_task_cancel(run->task);
        run->task = NULL;
    }
}
