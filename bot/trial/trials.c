#include "bisectbot/trial/trials.h"

#include "bisectbot/trial/runs.h"
#include "request.h"

#include "bisectbot/base/digest.h"

/* One thing that a trial needs: a wheel to fetch, or a build. */
struct input {
    struct bb_job *job;
    struct bb_fetch *fetch;
    struct bb_run *build;
    bool ready, gone;
    struct bb_error *fault;
    struct bb_artifacts files;
};

struct bb_trial_work {
    struct bb_lineup lineup;
    struct input upstream;
    struct input *siblings; /* one for each of the lineup's */
    struct bb_test_plan plan;
    struct bb_run *test;
};

bool bb_trial_passed(const struct bb_trial *trial)
{
    return trial->result.step == BB_STEP_RUN && trial->result.ending == BB_ENDED_PASSED;
}

bool bb_trial_build_failed(const struct bb_trial *trial)
{
    return trial->state == BB_TRIAL_DONE && trial->result.step == BB_STEP_BUILD;
}

const char *bb_candidate_describe(const struct bb_job *job, const struct bb_candidate *candidate)
{
    const char *text = bb_job_short(job, candidate->commit);
    if (candidate->from == BB_FROM_WHEEL)
        text = bb_text_format(job->arena, "%s %s", bb_job_name(job), candidate->version);
    else if (candidate->from == BB_FROM_BUILD)
        text = bb_text_format(job->arena, "a build of %s", text);
    else if (candidate->from == BB_FROM_OVERLAY)
        text = bb_text_format(job->arena, "%s laid over %s%s", text,
                              candidate->version ? candidate->version
                                                 : bb_job_short(job, candidate->base),
                              candidate->mixed ? " (a hint)" : "");
    if (candidate->siblings)
        text = bb_text_format(job->arena, "%s with %s", text,
                              bb_text_replace(job->arena, candidate->siblings, "\n", ", "));
    if (candidate->like)
        text = bb_text_format(job->arena, "%s, versioned like %.7s", text, candidate->like);
    if (candidate->downstream)
        text = bb_text_format(job->arena, "%s with the downstream at %.7s", text,
                              candidate->downstream);
    return text;
}

static void on_fetched(void *context, const struct bb_fetched *fetched)
{
    struct input *input = context;
    input->fetch = NULL;
    input->ready = true;
    input->gone = fetched->status == BB_FETCH_GONE;
    if (fetched->status == BB_FETCH_FAULT) {
        input->fault = BB_NEW(input->job->arena, struct bb_error);
        *input->fault = *fetched->err;
    } else if (!input->gone) {
        BB_PUSH(input->job->arena, &input->files, fetched->artifact);
    }
}

static void start_fetch(struct bb_job *job, struct input *input, const struct bb_release *release)
{
    input->job = job;
    input->fetch = bb_catalog_fetch_start(job->catalog, release, on_fetched, input);
}

static int start_inputs(struct bb_job *job, struct bb_trial *trial, struct bb_error *err)
{
    struct bb_trial_work *work = trial->work;
    const struct bb_lineup *lineup = &work->lineup;
    if (bb_lineup_make(job, &trial->candidate, &work->lineup, err) < 0)
        return -1;
    work->siblings = bb_arena_alloc(job->arena, lineup->siblings.len, sizeof(*work->siblings));
    for (size_t i = 0; i < lineup->siblings.len; i++)
        if (!lineup->siblings.items[i].source.commit)
            start_fetch(job, &work->siblings[i], lineup->siblings.items[i].release);
    if (lineup->wheel)
        start_fetch(job, &work->upstream, lineup->wheel->release);
    work->upstream.ready = !lineup->wheel && !lineup->build_commit;
    if (!lineup->build_commit)
        return 0;
    struct bb_request request = {.kind = BB_REQUEST_BUILD,
                                 .version = lineup->version,
                                 .upstream = bb_request_upstream(job, lineup->build_commit)};
    return bb_run_start(job, job->build_recipe, lineup->build_part, &request, &work->upstream.build,
                        err);
}

static int start_sibling_build(struct bb_job *job, const struct bb_sibling *sibling,
                               const struct bb_artifacts *upstream, struct input *input,
                               struct bb_error *err)
{
    struct bb_request request = {
        .kind = BB_REQUEST_BUILD,
        .version = sibling->release ? sibling->release->version : NULL,
        .upstream = sibling->source,
        .artifacts = *upstream,
        .build = {.sibling = sibling->config->package, .script = sibling->config->build},
    };
    struct bb_digest *digest = bb_digest_new();
    bb_digest_fields(digest, &BB_TEXTS(job->build_recipe, sibling->config->build));
    BB_EACH (const struct bb_artifact, artifact, upstream)
        bb_digest_field(digest, artifact->sha256);
    return bb_run_start(job, bb_digest_finish(digest, job->arena), sibling->source.commit, &request,
                        &input->build, err);
}

static void stop_work(struct bb_trial *trial, enum bb_trial_state state)
{
    struct bb_trial_work *work = trial->work;
    for (size_t i = 0; work->siblings && i <= work->lineup.siblings.len; i++) {
        struct input *input = i ? &work->siblings[i - 1] : &work->upstream;
        bb_catalog_fetch_cancel(input->fetch);
        bb_run_leave(input->build);
    }
    bb_run_leave(work->test);
    trial->state = state;
}

static void announce(const struct bb_job *job, const struct bb_trial *trial)
{
    const char *how = bb_trial_passed(trial) ? "passes" : "cannot be tested";
    if (trial->refusal)
        how = bb_text_format(job->arena, "cannot be tested: %s", trial->refusal);
    else if (!bb_trial_passed(trial) && trial->result.ending != BB_ENDED_UNTESTABLE &&
             trial->reading.failures.len)
        how = bb_text_format(job->arena, "fails in %s: %s", bb_step_name(trial->result.step),
                             trial->reading.failures.items[0].summary);
    bb_sink_say(job->sink, trial->repeat ? BB_EVENT_DETAIL : BB_EVENT_INFO, "%s %s",
                bb_candidate_describe(job, &trial->candidate), how);
}

static void refuse(struct bb_job *job, struct bb_trial *trial, const char *reason)
{
    trial->refusal = reason;
    trial->result = (struct bb_result){.step = BB_STEP_INSTALL, .ending = BB_ENDED_UNTESTABLE};
    stop_work(trial, BB_TRIAL_DONE);
    announce(job, trial);
}

static void pay(struct bb_trial *trial, struct bb_run *run)
{
    trial->builds += run->unpaid_build;
    run->unpaid_build = false;
}

static int finish(struct bb_job *job, struct bb_trial *trial, struct bb_run *run,
                  struct bb_error *err)
{
    pay(trial, run);
    if (job->catalog) {
        /* Wheels fetched ahead belong to no trial, so each takes those since the last. */
        trial->downloads = bb_catalog_cost(job->catalog).downloads - job->downloads_counted;
        job->downloads_counted += trial->downloads;
    }
    trial->result = run->result;
    trial->reading = run->reading;
    trial->borrowed = run->from_store;
    stop_work(trial, BB_TRIAL_DONE);
    announce(job, trial);
    struct bb_attempt attempt = {trial->text,
                                 trial->repeat,
                                 run->key,
                                 run->part,
                                 trial->builds,
                                 trial->downloads,
                                 trial->work->plan.wheels,
                                 trial->borrowed};
    return job->id ? bb_store_add_attempt(job->store, job->id, &attempt, err) : 0;
}

static int pass_on(const struct bb_error *fault, struct bb_error *err)
{
    *err = *fault;
    return -1;
}

/* Notes what has become of an input. One that is not to be had ends the trial. */
static int settle(struct bb_job *job, struct bb_trial *trial, struct input *input,
                  struct bb_error *err)
{
    struct bb_run *build = input->build;
    if (input->fault || (build && build->fault))
        return pass_on(input->fault ? input->fault : build->fault, err);
    if (input->gone)
        refuse(job, trial, "a wheel that it needs is gone from the index");
    if (!build || !build->done)
        return 0;
    if (build->result.ending != BB_ENDED_PASSED)
        return finish(job, trial, build, err);
    pay(trial, build);
    input->files = build->result.products;
    input->ready = true;
    return 0;
}

static int gather(struct bb_job *job, struct bb_trial *trial, bool *ready, struct bb_error *err)
{
    struct bb_trial_work *work = trial->work;
    if (settle(job, trial, &work->upstream, err) < 0)
        return -1;
    *ready = work->upstream.ready;
    for (size_t i = 0; i < work->lineup.siblings.len && trial->state == BB_TRIAL_PENDING; i++) {
        const struct bb_sibling *sibling = &work->lineup.siblings.items[i];
        struct input *input = &work->siblings[i];
        if (sibling->source.commit && !input->build && work->upstream.ready &&
            start_sibling_build(job, sibling, &work->upstream.files, input, err) < 0)
            return -1;
        if (settle(job, trial, input, err) < 0)
            return -1;
        *ready = *ready && input->ready;
    }
    *ready = *ready && trial->state == BB_TRIAL_PENDING;
    return 0;
}

static int take_files(struct bb_job *job, const struct input *input, struct bb_artifacts *into,
                      struct bb_error *err)
{
    BB_EACH (const struct bb_artifact, file, &input->files) {
        BB_PUSH(job->arena, into, *file);
        if (job->id && bb_store_hold(job->store, job->id, file->sha256, err) < 0)
            return -1;
    }
    return 0;
}

static int plan_test(struct bb_job *job, struct bb_trial *trial, struct bb_error *err)
{
    struct bb_trial_work *work = trial->work;
    if (take_files(job, &work->upstream, &work->plan.request.artifacts, err) < 0)
        return -1;
    for (size_t i = 0; i < work->lineup.siblings.len; i++)
        if (take_files(job, &work->siblings[i], &work->plan.request.siblings, err) < 0)
            return -1;
    return bb_request_complete(job, &trial->candidate, &work->lineup, &work->plan, err);
}

static int advance(struct bb_job *job, struct bb_trial *trial, struct bb_error *err)
{
    struct bb_trial_work *work = trial->work;
    bool ready = false;
    if (!work->plan.key &&
        (gather(job, trial, &ready, err) < 0 || (ready && plan_test(job, trial, err) < 0)))
        return -1;
    if (work->plan.refusal)
        refuse(job, trial, work->plan.refusal);
    if (!work->plan.key)
        return 0;
    if (!work->test &&
        bb_run_start(job, work->plan.key, bb_text_format(job->arena, "%zu", trial->repeat),
                     &work->plan.request, &work->test, err) < 0)
        return -1;
    if (!work->test || !work->test->done)
        return 0;
    return work->test->fault ? pass_on(work->test->fault, err)
                             : finish(job, trial, work->test, err);
}

static struct bb_trial *find(const struct bb_job *job, const char *text, size_t repeat)
{
    BB_EACH (struct bb_trial *, trial, &job->trials)
        if ((*trial)->repeat == repeat && (*trial)->state != BB_TRIAL_CANCELLED &&
            bb_text_equal((*trial)->text, text))
            return *trial;
    return NULL;
}

static struct bb_trial *add(struct bb_job *job, const struct bb_candidate *candidate,
                            const char *text, size_t repeat)
{
    struct bb_trial *trial = BB_NEW(job->arena, struct bb_trial);
    *trial = (struct bb_trial){.candidate = *candidate, .repeat = repeat, .text = text};
    trial->work = BB_NEW(job->arena, struct bb_trial_work);
    BB_PUSH(job->arena, &job->trials, trial);
    return trial;
}

static int start(struct bb_job *job, struct bb_trial *trial, struct bb_error *err)
{
    const struct bb_trial *last = trial->repeat ? find(job, trial->text, trial->repeat - 1) : NULL;
    /* A repeat straight after its candidate's last trial needs nothing fetched or laid again. */
    if (last && last->work->plan.key && job->trials.items[job->trials.len - 2] == last)
        trial->work->plan = last->work->plan;
    else if (start_inputs(job, trial, err) < 0)
        return -1;
    return advance(job, trial, err);
}

int bb_trials_start(struct bb_job *job, const struct bb_candidate *candidate,
                    struct bb_trial **trial, struct bb_error *err)
{
    const char *text = bb_candidate_text(job->arena, candidate);
    size_t repeat = 0;
    while (find(job, text, repeat))
        repeat++;
    *trial = add(job, candidate, text, repeat);
    return start(job, *trial, err);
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
            if ((*trial)->state == BB_TRIAL_PENDING && advance(job, *trial, err) < 0)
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

int bb_trials_get(struct bb_job *job, const struct bb_candidate *candidate, size_t repeat,
                  const struct bb_trial **trial, struct bb_error *err)
{
    const char *text = bb_candidate_text(job->arena, candidate);
    struct bb_trial *found = find(job, text, repeat);
    if (!found) {
        if (!repeat)
            bb_info(job->sink, "trying %s", bb_candidate_describe(job, candidate));
        found = add(job, candidate, text, repeat);
        if (start(job, found, err) < 0)
            return -1;
    }
    *trial = found;
    while (found->state == BB_TRIAL_PENDING)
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

/* The index may have replaced a wheel, or published a sibling that was missing. */
static int wheels_today(struct bb_job *job, const struct bb_candidate *candidate,
                        const char **wheels, struct bb_error *err)
{
    return bb_lineup_digest(job, candidate, wheels, err) < 0 && err->kind == BB_ERROR_CANCELLED ? -1
                                                                                                : 0;
}

int bb_trials_resume(struct bb_job *job, struct bb_error *err)
{
    const char *checked = NULL, *wheels = NULL;
    struct bb_attempts attempts;
    if (bb_store_list_attempts(job->arena, job->store, job->id, &attempts, err) < 0)
        return -1;
    BB_EACH (const struct bb_attempt, attempt, &attempts) {
        struct bb_candidate candidate;
        struct bb_run *run = NULL;
        if (bb_run_load(job, attempt->key, attempt->part, &run, err) < 0)
            return -1;
        if (!run || !bb_candidate_parse(job->arena, attempt->candidate, &candidate))
            continue;
        if (!bb_text_equal(attempt->candidate, checked) && attempt->wheels &&
            wheels_today(job, &candidate, &wheels, err) < 0)
            return -1;
        checked = attempt->candidate;
        if (attempt->wheels && !bb_text_equal(attempt->wheels, wheels))
            continue;
        struct bb_trial *trial = add(job, &candidate, attempt->candidate, attempt->repeat);
        trial->state = BB_TRIAL_DONE;
        trial->result = run->result;
        trial->reading = run->reading;
        trial->builds = attempt->builds;
        trial->downloads = attempt->downloads;
        trial->borrowed = attempt->borrowed;
    }
    if (job->trials.len)
        bb_info(job->sink, "resuming job %s with %zu finished trial%s", job->id, job->trials.len,
                bb_text_plural(job->trials.len));
    return 0;
}
