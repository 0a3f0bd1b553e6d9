#include "bisectbot/trial/trials.h"

#include "machine.h"
#include "request.h"
#include "runs.h"

#include "bisectbot/base/digest.h"
#include "bisectbot/report/progress.h"
#include "bisectbot/runner/live.h"

enum {
    ID_DIGITS = 8
};

struct bb_trial_work {
    const char *text; /* the candidate's */
    bool optional;
    bool had_its_runner; /* it is for one runner, which had not been set aside at its start */
    struct bb_inputs inputs;
    struct bb_test_plan plan;
    const char *key, *part; /* of its test in the store */
    struct bb_run *test;
};

static size_t input_count(const struct bb_trial *trial)
{
    return 1 + trial->work->inputs.packages.len;
}

/* The upstream's comes first. */
static struct bb_input *input_at(const struct bb_trial *trial, size_t place)
{
    struct bb_inputs *inputs = &trial->work->inputs;
    return place ? &inputs->packages.items[place - 1] : &inputs->upstream;
}

struct bb_artifacts bb_trial_files(const struct bb_trial *trial)
{
    const struct bb_artifacts *files = &trial->work->inputs.upstream.files;
    return files->len ? *files : trial->result.products;
}

static void stop_work(struct bb_trial *trial, enum bb_trial_state state)
{
    for (size_t i = 0; i < input_count(trial); i++) {
        struct bb_input *input = input_at(trial, i);
        bb_catalog_fetch_cancel(input->fetch);
        bb_run_leave(input->build);
        input->fetch = NULL;
        input->build = NULL;
        trial->result.kept_folder |= input->build_commit && input->project->build.keep.len &&
                                     !input->clean_build && !input->fetched;
    }
    bb_run_leave(trial->work->test);
    trial->state = state;
}

static void end(struct bb_job *job, struct bb_trial *trial, struct bb_result result)
{
    trial->result = result;
    stop_work(trial, BB_TRIAL_DONE);
    bb_sink_say(job->sink,
                trial->repeat || trial->candidate.purpose == BB_FOR_TRACE ? BB_EVENT_DETAIL
                                                                          : BB_EVENT_INFO,
                "%s", bb_progress_outcome(job->arena, trial));
}

static void refuse(struct bb_job *job, struct bb_trial *trial, const char *reason)
{
    if (!trial->refusal) {
        trial->refusal = BB_REFUSED_OTHER;
        trial->reason = reason;
    }
    end(job, trial, (struct bb_result){.step = BB_STEP_INSTALL, .ending = BB_ENDED_UNTESTABLE});
}

static void count_build(struct bb_trial *trial, struct bb_run *run)
{
    if (run->uncounted_build && run->result.ending == BB_ENDED_PASSED)
        trial->build_seconds += run->result.built ? run->result.build_seconds : run->result.seconds;
    trial->builds += run->uncounted_build;
    run->uncounted_build = false;
}

static int finish(struct bb_job *job, struct bb_trial *trial, struct bb_run *run,
                  struct bb_error *err)
{
    count_build(trial, run);
    if (job->catalog) {
        /* Wheels fetched ahead belong to no trial, so each takes those since the last. */
        trial->downloads = bb_catalog_cost(job->catalog).downloads - job->downloads_counted;
        job->downloads_counted += trial->downloads;
    }
    trial->reading = run->reading;
    trial->borrowed = run->from_store;
    end(job, trial, run->result);
    struct bb_attempt attempt = {trial->work->text,
                                 trial->repeat,
                                 run->key,
                                 run->part,
                                 trial->builds,
                                 trial->downloads,
                                 trial->work->plan.wheels,
                                 trial->borrowed};
    return job->id ? bb_store_add_attempt(job->store, job->id, &attempt, err) : 0;
}

static void on_fetched(void *context, const struct bb_fetched *fetched)
{
    struct bb_input *input = context;
    struct bb_arena *arena = input->project->job->arena;
    input->fetch = NULL;
    input->ready = true;
    input->gone = fetched->status == BB_FETCH_GONE;
    if (fetched->status == BB_FETCH_FAULT) {
        input->fault = BB_NEW(arena, struct bb_error);
        *input->fault = *fetched->err;
    } else if (!input->gone) {
        BB_PUSH(arena, &input->files, fetched->artifact);
    }
}

static int start_build(struct bb_job *job, struct bb_trial *trial, struct bb_input *input,
                       struct bb_error *err)
{
    const char *recipe = NULL;
    struct bb_request request = bb_request_build(job, &trial->work->inputs, input, &recipe);
    if (bb_run_start(job, recipe, input->build_name, &request, trial, &input->build, err) < 0)
        return -1;
    bool is_new = input->build->task && input->build->users == 1;
    job->builds_started += is_new && !input->fetched && !input->project->is_sibling;
    return 0;
}

static int pass_on(const struct bb_error *fault, struct bb_error *err)
{
    *err = *fault;
    return -1;
}

/* Starts getting an input, or notes what has become of it. One that is not to be had ends the
 * trial.
 */
static int get_input(struct bb_job *job, struct bb_trial *trial, struct bb_input *input,
                     struct bb_error *err)
{
    const struct bb_input *upstream = input_at(trial, 0);
    input->ready |= job->config->workflows.alone || (!input->release && !input->build_commit);
    if (input->release && !input->ready && !input->fetch)
        input->fetch = bb_catalog_fetch_start(job->catalog, input->release, on_fetched, input);
    if (input->fault)
        return pass_on(input->fault, err);
    if (input->fetched && (input->gone || (!input->release && !input->project->build.fetch)))
        end(job, trial, (struct bb_result){.step = BB_STEP_BUILD, .ending = BB_ENDED_UNTESTABLE});
    else if (input->gone)
        refuse(job, trial,
               bb_text_format(job->arena, "the wheel of %s %s is gone from the index",
                              input->project->package, input->version));
    if (input->ready || !input->build_commit || trial->state != BB_TRIAL_PENDING ||
        (input != upstream && !upstream->ready))
        return 0;

    if (!input->build && start_build(job, trial, input, err) < 0)
        return -1;
    struct bb_run *build = input->build;
    if (!build->done)
        return 0;
    if (build->fault)
        return pass_on(build->fault, err);
    /* This is also how `logs` knows the job's builds. */
    if (job->id && build->result.output &&
        bb_store_hold(job->store, job->id, build->result.output, err) < 0)
        return -1;
    if (build->result.ending != BB_ENDED_PASSED)
        return finish(job, trial, build, err);
    count_build(trial, build);
    input->files = build->result.products;
    input->ready = true;
    return 0;
}

/* Two candidates can come to the same test, and one run must not count for both. */
static const char *unused_part(const struct bb_job *job, const char *key)
{
    for (size_t number = 0;; number++) {
        const char *part = bb_text_format(job->arena, "%zu", number);
        bool used = false;
        BB_EACH (struct bb_trial *const, trial, &job->trials)
            used |= (*trial)->state != BB_TRIAL_CANCELLED &&
                    bb_text_equal((*trial)->work->part, part) &&
                    bb_text_equal((*trial)->work->key, key);
        if (!used)
            return part;
    }
}

static struct bb_run *start_test(struct bb_job *job, struct bb_trial *trial, struct bb_error *err)
{
    struct bb_trial_work *work = trial->work;
    work->key = bb_machine_key(job, work->plan.key, NULL);
    work->part = unused_part(job, work->key);
    work->plan.request.dispatch.key =
        bb_text_format(job->arena, "%s %s", work->plan.key, work->part);
    struct bb_run *test = NULL;
    int status = bb_run_start(job, work->key, work->part, &work->plan.request, trial, &test, err);
    return status < 0 ? NULL : test;
}

static int open_shell(struct bb_job *job, struct bb_trial *trial, struct bb_error *err)
{
    bb_info(job->sink,
            "a shell opens once the candidate is set up; leave it with `exit`. test.run is:\n%s",
            job->config->test.run);
    int status =
        bb_pool_shell(job->arena, job->pool, &trial->work->plan.request, &trial->result, err);
    stop_work(trial, BB_TRIAL_DONE);
    return status;
}

static int next_stage(struct bb_job *job, struct bb_trial *trial, struct bb_error *err)
{
    struct bb_trial_work *work = trial->work;
    bool ready = true;
    for (size_t i = 0; !work->plan.key && !trial->refusal && i < input_count(trial); i++) {
        if (get_input(job, trial, input_at(trial, i), err) < 0)
            return -1;
        if (trial->state != BB_TRIAL_PENDING)
            return 0;
        ready &= input_at(trial, i)->ready;
    }
    if (ready && !work->plan.key && !trial->refusal &&
        bb_request_test(job, trial, &work->inputs, &work->plan, err) < 0)
        return -1;
    if (trial->refusal)
        refuse(job, trial, NULL);
    if (!work->plan.key)
        return 0;
    if (job->shell)
        return open_shell(job, trial, err);
    if (!work->test && !(work->test = start_test(job, trial, err)))
        return -1;
    if (!work->test->done)
        return 0;
    return work->test->fault ? pass_on(work->test->fault, err)
                             : finish(job, trial, work->test, err);
}

static bool has_its_runner(struct bb_job *job, const struct bb_trial *trial)
{
    struct bb_texts working = bb_pool_runners(job->arena, job->pool, BB_REQUEST_TEST);
    return bb_texts_contain(&working, trial->candidate.runner);
}

/* A trial's fault ends the job, unless the job can go on without that trial. */
static int unless_optional(struct bb_job *job, struct bb_trial *trial, int status,
                           const struct bb_error *err)
{
    if (status == 0 || err->kind == BB_ERROR_CANCELLED || trial->state != BB_TRIAL_PENDING)
        return status;
    /* The next plan is made for the runners that are left. */
    if (trial->work->had_its_runner && !has_its_runner(job, trial)) {
        bb_trial_cancel(trial);
        return 0;
    }
    if (!trial->work->optional)
        return status;
    refuse(job, trial, bb_error_line(job->arena, err));
    bb_warn(job->sink, "going on without %s: %s", trial->name, trial->reason);
    return 0;
}

const char *bb_trial_id(struct bb_arena *arena, const char *job, const char *candidate,
                        size_t repeat)
{
    struct bb_digest *digest = bb_digest_new();
    bb_digest_fields(digest, &BB_TEXTS(job, candidate, bb_text_format(arena, "%zu", repeat)));
    return bb_text_slice(arena, bb_digest_finish(digest, arena), ID_DIGITS);
}

static struct bb_trial *new_trial(struct bb_job *job, const char *text, size_t repeat)
{
    struct bb_trial *trial = BB_NEW(job->arena, struct bb_trial);
    trial->id = bb_trial_id(job->arena, job->id, text, repeat);
    trial->repeat = repeat;
    trial->work = BB_NEW(job->arena, struct bb_trial_work);
    trial->work->text = text;
    if (!bb_candidate_parse(job->arena, text, &trial->candidate))
        return NULL;
    trial->name = bb_candidate_name(job->arena, &trial->candidate);
    return trial;
}

int bb_trials_start(struct bb_job *job, const struct bb_candidate *candidate, bool optional,
                    const struct bb_trial **started, struct bb_error *err)
{
    const char *text = bb_candidate_text(job->arena, candidate);
    size_t repeat = 0;
    BB_EACH (struct bb_trial *const, known, &job->trials)
        if ((*known)->state != BB_TRIAL_CANCELLED && bb_text_equal((*known)->work->text, text))
            repeat = BB_MAX(repeat, (*known)->repeat + 1);
    struct bb_trial *trial = new_trial(job, text, repeat);
    if (!trial)
        return bb_fail(err, "cannot record the candidate %s",
                       bb_candidate_name(job->arena, candidate));
    *started = trial;
    trial->work->optional = optional;
    trial->work->had_its_runner = candidate->runner && has_its_runner(job, trial);
    BB_PUSH(job->arena, &job->trials, trial);
    int status = bb_inputs_resolve(job, trial, &trial->work->inputs, err) < 0
                     ? -1
                     : next_stage(job, trial, err);
    return unless_optional(job, trial, status, err);
}

size_t bb_trials_pending(const struct bb_job *job)
{
    size_t count = 0;
    BB_EACH (struct bb_trial *, trial, &job->trials)
        count += (*trial)->state == BB_TRIAL_PENDING;
    return count;
}

/* Advancing a trial may wait on the loop, and another's stage may end meanwhile. */
static int advance_all(struct bb_job *job, struct bb_error *err)
{
    size_t runs = 0;
    do {
        runs = job->runs.len;
        BB_EACH (struct bb_trial *, trial, &job->trials)
            if ((*trial)->state == BB_TRIAL_PENDING &&
                unless_optional(job, *trial, next_stage(job, *trial, err), err) < 0)
                return -1;
    } while (runs != job->runs.len);
    return 0;
}

int bb_trials_wait(struct bb_job *job, struct bb_error *err)
{
    struct bb_loop *loop = job->context->loop;
    size_t pending = bb_trials_pending(job);
    while (advance_all(job, err) == 0) {
        if (!pending || bb_trials_pending(job) < pending)
            return 0;
        if (bb_loop_check(loop, err) < 0)
            break;
        bb_loop_turn(loop);
    }
    return -1;
}

int bb_trials_run(struct bb_job *job, const struct bb_candidate *candidate,
                  const struct bb_trial **trial, struct bb_error *err)
{
    bb_info(job->sink, "trying %s", bb_candidate_name(job->arena, candidate));
    if (bb_trials_start(job, candidate, false, trial, err) < 0)
        return -1;
    while ((*trial)->state == BB_TRIAL_PENDING)
        if (bb_trials_wait(job, err) < 0)
            return -1;
    return 0;
}

void bb_trial_cancel(struct bb_trial *trial)
{
    if (trial->state == BB_TRIAL_PENDING)
        stop_work(trial, BB_TRIAL_CANCELLED);
}

void bb_trials_cancel_all(struct bb_job *job)
{
    BB_EACH (struct bb_trial *, trial, &job->trials)
        bb_trial_cancel(*trial);
}

static int resume(struct bb_job *job, const struct bb_attempt *attempt, struct bb_error *err)
{
    struct bb_trial *trial = new_trial(job, attempt->candidate, attempt->repeat);
    struct bb_run *run = NULL;
    const char *wheels = NULL;
    if (trial && bb_run_load(job, attempt->key, attempt->part, &run, err) < 0)
        return -1;
    if (!run)
        return 0;
    /* The index may have replaced a wheel since, or published a sibling that was missing. */
    if (bb_inputs_resolve(job, trial, &trial->work->inputs, err) < 0 ||
        bb_inputs_digest(job, &trial->work->inputs, &wheels, err) < 0)
        return err->kind == BB_ERROR_CANCELLED ? -1 : 0;
    if (trial->refusal || (attempt->wheels && !bb_text_equal(attempt->wheels, wheels)))
        return 0;
    trial->work->key = attempt->key;
    trial->work->part = attempt->part;
    trial->result = run->result;
    trial->reading = run->reading;
    trial->builds = attempt->builds;
    trial->downloads = attempt->downloads;
    trial->borrowed = attempt->borrowed;
    stop_work(trial, BB_TRIAL_DONE);
    BB_PUSH(job->arena, &job->trials, trial);
    return 0;
}

int bb_trials_resume(struct bb_job *job, struct bb_error *err)
{
    struct bb_attempts attempts;
    if (bb_store_list_attempts(job->arena, job->store, job->id, &attempts, err) < 0)
        return -1;
    BB_EACH (const struct bb_attempt, attempt, &attempts)
        if (resume(job, attempt, err) < 0)
            return -1;
    if (job->trials.len)
        bb_info(job->sink, "resuming job %s with %zu finished trial%s", job->id, job->trials.len,
                bb_text_plural(job->trials.len));
    return 0;
}
