/* A trial's run outlives a bot that is killed, and is found again by the trial's name in its title.
 * A new run is not listed at once, so a file in the cache records each dispatch beforehand. */
#include "dispatcher.h"

#include "run_result.h"

#include "bisectbot/base/digest.h"
#include "bisectbot/base/units.h"
#include "bisectbot/github/dispatch.h"
#include "bisectbot/os/file.h"

#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    LISTED_S = 7 * 24 * 60 * 60, /* how far back runs are looked for */
    PAUSE_MIN_MS = 250,
    PAUSE_MAX_MS = 60 * 1000,
    QUOTA_PERIOD_MS = 60 * 60 * 1000,
    QUOTA_PAUSE_MAX_MS = 5 * 60 * 1000,
    CANCEL_MS = 5000, /* the pool waits a little longer before it kills a worker */
};

struct dispatcher {
    struct bb_loop *loop;
    struct bb_sink sink;
    const struct bb_setup *setup;
    const char *blobs;
    struct bb_workflow workflow;
};

struct trial {
    struct bb_arena *arena;
    const char *name;
    int64_t earlier_id;   /* the newest run of this name that will not do, or 0 */
    const char *record;   /* the file that records a dispatch, once there may have been one */
    struct bb_ci_run run; /* only its id is known at first, or not even that */
};

/* The newest run that has the trial's name, or none. Anyone can give that title to a pull request's
 * run, so only dispatched runs are listed. */
static int find_run(struct bb_arena *arena, struct dispatcher *self, const struct trial *trial,
                    struct bb_ci_run *found, struct bb_error *err)
{
    const struct bb_workflow_config *config = &self->workflow.config;
    struct bb_ci_run_query query = {.workflow = config->file,
                                    .event = "workflow_dispatch",
                                    .created_from = (int64_t)time(NULL) - LISTED_S};
    struct bb_ci_runs runs;
    *found = (struct bb_ci_run){0};
    if (bb_github_runs(arena, self->workflow.github, config->repo, &query, &runs, err) < 0)
        return -1;
    BB_EACH (const struct bb_ci_run, run, &runs)
        if (run->id > BB_MAX(found->id, trial->earlier_id) && run->title &&
            strstr(run->title, trial->name))
            *found = *run;
    return 0;
}

/* A run's end is noticed within a quarter of its time, or a minute. All the slots together use no
 * more than half of the requests that the API still allows in this hour. */
static int pause_between_looks(const struct dispatcher *self, int64_t waited_ms,
                               struct bb_error *err)
{
    const struct bb_api_health *health = &self->workflow.health;
    int64_t pause_ms = BB_MIN(BB_MAX(waited_ms / 4, PAUSE_MIN_MS), PAUSE_MAX_MS);
    int64_t share_ms =
        2 * (int64_t)self->setup->runner.slots * QUOTA_PERIOD_MS / BB_MAX(health->quota, 1);
    if (health->has_quota)
        pause_ms = BB_MAX(pause_ms, BB_MIN(share_ms, QUOTA_PAUSE_MAX_MS));
    return bb_loop_sleep(self->loop, pause_ms, err);
}

/* Waits until the run has ended, or has not been seen for `unseen_ms`. */
static int await_run(struct dispatcher *self, struct trial *trial, int64_t unseen_ms,
                     struct bb_error *err)
{
    int64_t began_ms = bb_clock_ms(), deadline_ms = began_ms + unseen_ms;
    while (!trial->run.ended && bb_clock_ms() < deadline_ms) {
        struct bb_ci_run run;
        if (pause_between_looks(self, bb_clock_ms() - began_ms, err) < 0 ||
            (trial->run.id ? bb_github_run(trial->arena, self->workflow.github,
                                           self->workflow.config.repo, trial->run.id, 0, &run, err)
                           : find_run(trial->arena, self, trial, &run, err)) < 0)
            return -1;
        if (!run.id)
            continue;
        if (!trial->run.url)
            bb_detail(&self->sink, "%s is %s", trial->name, bb_run_label(trial->arena, &run));
        trial->run = run;
        deadline_ms = bb_clock_ms() + self->setup->runner.silence_ms;
    }
    return 0;
}

/* A wheel's trial leaves out the input that holds {commit}, and a commit's the one that holds
 * {version}, so that the workflow can tell which to test. */
static struct bb_texts fill_inputs(const struct dispatcher *self, const struct trial *trial,
                                   const struct bb_request *request)
{
    struct bb_arena *arena = trial->arena;
    struct bb_texts inputs = {0};
    bool by_version = request->dispatch.named == BB_NAMED_BY_VERSION;
    const char *commit = request->commit ? request->commit : request->upstream.commit;
    BB_EACH (const char *, input, &self->workflow.config.inputs) {
        if (strstr(*input, by_version ? "{commit}" : "{version}"))
            continue;
        const char *named = bb_text_replace(arena, *input, "{trial}", trial->name);
        BB_PUSH(arena, &inputs,
                by_version ? bb_text_replace(arena, named, "{version}", request->version)
                           : bb_text_replace(arena, named, "{commit}", commit));
    }
    return inputs;
}

/* Dispatches, unless a worker that was killed a moment ago did. */
static int start_run(struct dispatcher *self, struct trial *trial, const struct bb_request *request,
                     struct bb_error *err)
{
    const struct bb_workflow_config *config = &self->workflow.config;
    int64_t silence_ms = self->setup->runner.silence_ms;
    struct stat record;
    trial->earlier_id = trial->run.id;
    trial->run = (struct bb_ci_run){0};
    /* Named like the cache's other scratch files, so that `gc` removes those that are left. */
    trial->record = bb_text_format(trial->arena, "%s/scratch-%s-%lld", self->blobs, trial->name,
                                   (long long)trial->earlier_id);
    if (stat(trial->record, &record) == 0 &&
        await_run(self, trial, silence_ms - (time(NULL) - record.st_mtime) * 1000, err) < 0)
        return -1;
    if (trial->run.id)
        return 0;
    struct bb_dispatch dispatch = {config->repo, config->file, config->ref,
                                   fill_inputs(self, trial, request)};
    if (bb_file_write(trial->record, "", 0, err) < 0)
        return -1;
    int status = bb_github_dispatch(self->workflow.github, &dispatch, &trial->run.id, err);
    if (status < 0 && err->kind != BB_ERROR_CANCELLED)
        unlink(trial->record);
    return status;
}

/* Sets `*reused` if the run, which has ended, is of today's commit and gave a result. */
static int reuse_run(struct dispatcher *self, const struct trial *trial, struct bb_result *result,
                     bool *reused, struct bb_error *err)
{
    const char *head = NULL;
    if (bb_workflow_head(trial->arena, &self->workflow, &head, err) < 0)
        return -1;
    if (!bb_text_equal(head, trial->run.head_commit))
        return 0;
    struct bb_run_source source = {self->loop, &self->workflow, &trial->run, self->blobs};
    bool lost = false;
    *reused = bb_run_result(trial->arena, &source, result, &lost, err) == 0;
    return *reused || lost ? 0 : -1;
}

static int run_trial(struct dispatcher *self, struct trial *trial, const struct bb_request *request,
                     struct bb_result *result, struct bb_error *err)
{
    struct bb_arena *arena = trial->arena;
    int64_t silence_ms = self->setup->runner.silence_ms;
    bool reused = false, lost = false;
    if (find_run(arena, self, trial, &trial->run, err) < 0 ||
        (trial->run.ended && !request->dispatch.fresh &&
         reuse_run(self, trial, result, &reused, err) < 0))
        return -1;
    if (reused)
        return 0;
    if (((!trial->run.id || trial->run.ended) && start_run(self, trial, request, err) < 0) ||
        await_run(self, trial, silence_ms, err) < 0)
        return -1;
    if (trial->record)
        unlink(trial->record);
    if (!trial->run.ended) {
        bb_fail(err, "no run named %s has been seen for %s", trial->name,
                bb_duration_text(arena, (double)silence_ms / 1000));
        return bb_error_hint(err, "check the workflow's run-name with `bisectbot doctor`");
    }
    if (!trial->run.title || !strstr(trial->run.title, trial->name))
        bb_warn(&self->sink, "the workflow's run-name lacks the input that holds {trial}, so its "
                             "runs cannot be found again after a restart");
    struct bb_run_source source = {self->loop, &self->workflow, &trial->run, self->blobs};
    return bb_run_result(arena, &source, result, &lost, err);
}

static void interrupt(void *loop)
{
    bb_loop_interrupt(loop);
}

/* A run that cannot be found and cancelled in a few seconds goes on to its end. */
static void cancel_run(struct dispatcher *self, struct trial *trial)
{
    struct bb_error err;
    int status = 0;
    if (trial->run.ended || (!trial->run.id && !trial->record))
        return;
    bb_loop_resume(self->loop);
    uint64_t timer = bb_loop_after(self->loop, CANCEL_MS, interrupt, self->loop);
    while (status == 0 && !trial->run.id) {
        status = bb_loop_sleep(self->loop, CANCEL_MS / 10, &err);
        status = status < 0 ? -1 : find_run(trial->arena, self, trial, &trial->run, &err);
    }
    if (status == 0 &&
        bb_github_cancel_run(self->workflow.github, self->workflow.config.repo, trial->run.id,
                             &err) == 0 &&
        trial->record)
        unlink(trial->record);
    bb_loop_cancel(self->loop, timer);
}

static int answer(struct bb_arena *arena, struct dispatcher *self, struct bb_channel *pool,
                  pid_t bot, struct bb_error *err)
{
    struct bb_request request;
    struct bb_result result;
    if (bb_channel_receive_message(arena, pool, BB_FRAME_REQUEST, &request, err) < 0)
        return -1;
    struct bb_digest *digest = bb_digest_new();
    bb_digest_fields(digest, &BB_TEXTS(request.dispatch.key,
                                       bb_workflow_identity(arena, &self->workflow.config)));
    struct trial trial = {.arena = arena,
                          .name = bb_text_format(arena, BB_TRIAL_RUN_PREFIX "%.16s",
                                                 bb_digest_finish(digest, arena))};
    if (run_trial(self, &trial, &request, &result, err) == 0) {
        bb_channel_send_message(pool, BB_FRAME_RESULT, &result);
    } else if (!bb_loop_interrupted(self->loop)) {
        bb_channel_send_message(pool, BB_FRAME_ERROR, err);
    } else {
        /* A bot that lives and sends a signal has no more use for the run. */
        if (bb_loop_signal(self->loop) && getppid() == bot)
            cancel_run(self, &trial);
        return -1;
    }
    return 0;
}

static void send_note(void *pool, const struct bb_event *event)
{
    struct bb_worker_note note = {event->kind, event->text};
    if (event->kind != BB_EVENT_TRANSFER)
        bb_channel_send_message(pool, BB_FRAME_NOTE, &note);
}

int bb_dispatcher_serve(struct bb_loop *loop, struct bb_channel *pool, const struct bb_setup *setup,
                        struct bb_error *err)
{
    struct bb_arena life = {0}, arena = {0};
    pid_t bot = getppid();
    struct dispatcher self = {.loop = loop,
                              .sink = {send_note, pool},
                              .setup = setup,
                              .blobs = bb_path_join(&life, setup->state_dir, "blobs")};
    if (bb_workflow_open(&life, loop, &self.sink, &setup->runner.workflow, &self.workflow, err) ==
        0) {
        bb_github_set_patience(self.workflow.github, BB_PATIENCE_LONG);
        while (answer(&arena, &self, pool, bot, err) == 0)
            bb_arena_release(&arena);
    }
    bb_workflow_close(&self.workflow);
    bb_arena_release(&arena);
    bb_arena_release(&life);
    return -1;
}
