/* Gathers the case, and then goes back and forth between diagnose/ and trial/. */
#include "bisection.h"

#include "bisectbot/app/gc.h"
#include "bisectbot/app/logs.h"
#include "bisectbot/base/digest.h"
#include "bisectbot/log/judge.h"
#include "bisectbot/report/progress.h"
#include "bisectbot/report/report.h"
#include "bisectbot/trial/read_log.h"

#include <string.h>
#include <unistd.h>

enum {
    QUIET_START_MS = 60 * 1000, /* a job that ends sooner, with no build, shows no progress */
    ID_DIGITS = 12,
    LOCK_POLL_MS = 500,
};

static int read_logs(struct bb_bisection *b, struct bb_error *err)
{
    struct bb_job *job = &b->job;
    const struct bb_bisect_options *options = b->options;
    const struct bb_log_patterns *patterns = &job->config->log.patterns;
    struct bb_case *facts = &b->facts;
    if (options->log ? bb_read_log_against(job->arena, options->log, options->baseline, patterns,
                                           &facts->log, &b->baseline, err) < 0
                     : options->baseline && bb_read_log(job->arena, options->baseline, patterns,
                                                        &b->baseline, err) < 0)
        return -1;
    facts->has_baseline = options->baseline != NULL;
    b->report->drifted = facts->drifted = bb_reading_drift(job->arena, &b->baseline, &facts->log);
    if (options->log && !facts->log.failures.len)
        bb_note(b, facts->log.lines ? BB_NOTE_LOG_SHOWS_NO_FAILURE : BB_NOTE_LOG_IS_EMPTY);
    return 0;
}

static int prepare(struct bb_bisection *b, struct bb_error *err)
{
    struct bb_job *job = &b->job;
    const struct bb_bisect_options *options = b->options;
    struct bb_case *facts = &b->facts;
    struct bb_texts exclude = bb_texts_copy(job->arena, &options->exclude);
    const char *logs[] = {options->log, options->baseline};
    for (size_t i = 0; i < BB_COUNT(logs); i++)
        if (logs[i] && strcmp(logs[i], "-") != 0)
            BB_PUSH(job->arena, &exclude, logs[i]);
    BB_EACH (const char *, conflict, &job->pin.values.conflicts)
        bb_note(b, BB_NOTE_PLAIN, *conflict);
    job->fresh = options->fresh;
    b->finder = bb_companion_finder_new(job->context, NULL, options->github);
    if (bb_job_prepare(job, &exclude, options->jobs, err) < 0 ||
        (options->last_green &&
         bb_snapshot_import(job->arena, &job->snapshot_options, &job->snapshot, options->last_green,
                            &b->last_green, err) < 0))
        return -1;

    b->report->package = facts->upstream = job->upstream->component.name;
    facts->head = job->snapshot.head;
    const char *flags[][2] = {{"--config", options->config_path},
                              {"--variant", job->config->variant}};
    for (size_t i = 0; i < BB_COUNT(flags); i++)
        if (flags[i][1])
            BB_PUSH(job->arena, &facts->flags,
                    bb_text_format(job->arena, "%s %s", flags[i][0],
                                   bb_text_shell_word(job->arena, flags[i][1])));
    facts->tests = options->tests;
    facts->find_fix = options->find_fix;
    facts->prove = options->prove;
    facts->dry_run = options->dry_run;
    facts->plain_only = job->config->workflows.alone;
    BB_EACH (const struct bb_runner_config, runner, &job->config->runners)
        if (runner->kind == BB_RUNNER_WORKFLOW)
            BB_PUSH(job->arena, &facts->workflows, runner->name);
    facts->confidence = job->config->budget.confidence;
    BB_EACH (const struct bb_sibling_config, sibling, &job->config->wheels.siblings)
        facts->has_published_sibling |= !sibling->repo;
    return 0;
}

/* What was asked, in so far as it can change the answer. */
static const char *digest_request(struct bb_bisection *b)
{
    const struct bb_job *job = &b->job;
    const struct bb_bisect_options *options = b->options;
    const struct bb_config *config = job->config;
    const struct bb_reading *log = &b->facts.log;
    struct bb_digest *digest = bb_digest_new();
    bb_digest_fields(
        digest,
        &BB_TEXTS(config->upstream.repo, config->upstream.branch, job->build_recipe,
                  job->test_recipe, job->snapshot.tree, options->good, options->bad,
                  options->last_green, options->find_fix ? "fix" : "break",
                  b->facts.upstream ? bb_mentions_find(&log->versions, b->facts.upstream) : NULL));
    bb_digest_fields(digest, &options->tests);
    bb_digest_fields(digest, &config->upstream.ignore);
    bb_digest_fields(digest, &config->build.overlay);
    if (job->upstream->listing)
        bb_digest_fields(digest, bb_catalog_indexes(job->catalog));
    BB_EACH (const struct bb_sibling_config, sibling, &config->wheels.siblings)
        bb_digest_fields(digest, &BB_TEXTS(sibling->package, sibling->repo, sibling->build));
    BB_EACH (const struct bb_dependency_config, dependency, &config->dependencies) {
        bb_digest_fields(digest, &BB_TEXTS(dependency->package, dependency->source.repo,
                                           dependency->build.run, dependency->build.fetch));
        bb_digest_fields(digest, &dependency->build.overlay);
    }
    if (config->build.fetch)
        bb_digest_field(digest, config->build.fetch);
    BB_EACH (const struct bb_patch_config, patch, &config->test.patches)
        bb_digest_fields(digest, &BB_TEXTS(patch->file, patch->from));
    BB_EACH (const struct bb_failure, failure, &log->failures)
        bb_digest_field(digest, failure->signature);
    BB_EACH (const struct bb_mention, commit, &log->commits)
        bb_digest_field(digest, commit->value);
    return bb_digest_finish(digest, job->arena);
}

static int lock_job(struct bb_bisection *b, const char *id, struct bb_error *err)
{
    for (bool told = false; bb_store_lock_job(b->job.store, id, &b->lock, err) == 0; told = true) {
        if (b->lock >= 0)
            return 0;
        if (!told)
            bb_info(b->job.sink, "another process is running job %s; waiting for it", id);
        if (bb_loop_sleep(b->job.context->loop, LOCK_POLL_MS, err) < 0)
            break;
    }
    return -1;
}

/* Forgets all of the job's trials, or those that started clean, as was asked. */
static int discard_trials(struct bb_bisection *b, struct bb_error *err)
{
    struct bb_job *job = &b->job;
    const struct bb_bisect_options *options = b->options;
    struct bb_attempts attempts;
    bool done = !options->fresh && !options->reprove;
    if (!done && options->fresh_id &&
        bb_store_was_reset(job->store, job->id, options->fresh_id, &done, err) < 0)
        return -1;
    if (done)
        return 0;
    if (bb_store_list_attempts(job->arena, job->store, job->id, &attempts, err) < 0 ||
        bb_store_forget_rebuilds(job->store, job->id, err) < 0 ||
        (options->fresh && bb_store_forget_attempts(job->store, job->id, NULL, err) < 0))
        return -1;
    BB_EACH (const struct bb_attempt, attempt, &attempts) {
        struct bb_candidate candidate;
        if (!options->fresh && bb_candidate_parse(job->arena, attempt->candidate, &candidate) &&
            bb_candidate_starts_clean(&candidate) &&
            bb_store_forget_attempts(job->store, job->id, attempt->candidate, err) < 0)
            return -1;
    }
    return options->fresh_id ? bb_store_note_reset(job->store, job->id, options->fresh_id, err) : 0;
}

static int take_up_job(struct bb_bisection *b, struct bb_error *err)
{
    struct bb_job *job = &b->job;
    const struct bb_case *facts = &b->facts;
    const struct bb_end *old = facts->find_fix ? &facts->bad : &facts->good;
    const struct bb_end *new_end = facts->find_fix ? &facts->good : &facts->bad;
    struct bb_job_records stored;
    struct bb_report earlier = {0};
    struct bb_error ignored;
    struct bb_digest *digest = bb_digest_new();
    bb_digest_fields(digest, &BB_TEXTS(b->request, old->commit, old->version, new_end->commit,
                                       new_end->version));
    BB_EACH (const struct bb_move, move, &facts->moves)
        bb_digest_fields(digest, &BB_TEXTS(move->package, move->before, move->after));
    const char *id = bb_text_slice(job->arena, bb_digest_finish(digest, job->arena), ID_DIGITS);
    if (lock_job(b, id, err) < 0 ||
        bb_store_list_jobs(job->arena, job->store, id, &stored, err) < 0)
        return -1;
    job->id = b->report->job = id;
    job->traced = facts->log.failures;
    BB_EACH (const struct bb_job_record, record, &stored)
        if (!job->fresh && bb_report_parse(job->arena, record->report, strlen(record->report),
                                           &earlier, &ignored) == 0)
            b->earlier_seconds = earlier.cost.seconds;
    return discard_trials(b, err) < 0 ? -1 : bb_trials_resume(job, err);
}

/* A pin at the newer end may be a roll that has yet to land, so the older end is kept as well. */
static void keep_pinned(struct bb_bisection *b)
{
    struct bb_job *job = &b->job;
    const struct bb_case *facts = &b->facts;
    const char *pin = job->pin.values.version;
    const struct bb_release *release =
        pin && job->upstream->listing ? bb_listing_find(job->upstream->listing, pin) : NULL;
    bool settled = release && !bb_text_equal(release->version,
                                             (facts->find_fix ? facts->good : facts->bad).version);
    bb_job_keep_pinned(
        job, &BB_TEXTS(pin, settled ? NULL : (facts->find_fix ? facts->bad : facts->good).version));
}

static int gather_case(struct bb_bisection *b, struct bb_error *err)
{
    struct bb_job *job = &b->job;
    struct bb_case *facts = &b->facts;
    struct bb_job_record stored = {0};
    if (read_logs(b, err) < 0 || prepare(b, err) < 0 || bb_log_find_missing(b, err) < 0)
        return -1;
    b->request = digest_request(b);
    if (facts->missing.package)
        return 0;
    if (bb_store_find_unfinished(job->arena, job->store, b->request, &stored, err) < 0 ||
        bb_ends_resolve(b, &stored, err) < 0 || (facts->upstream && bb_axis_of_roll(b, err) < 0) ||
        bb_log_compare(b, err) < 0 || bb_moves_find(b, err) < 0)
        return -1;
    facts->good_passed_in_ci = b->good_is_pinned && (b->last_green || facts->has_baseline);
    if (!facts->range && !facts->moves.len && !b->notes.len) {
        bb_fail_usage(err, "nothing that can be varied has moved");
        bb_error_cause(
            err, "no upstream moved, and neither the pins nor two logs show a package that did");
        return bb_error_hint(err, "name the commit that last passed with --last-green, or give the "
                                  "failed and the last passing log with --log and --baseline");
    }
    const struct bb_axis *range = facts->range;
    b->report->commits = range && range->ids ? range->inside_count : 0;
    b->report->wheels = range ? range->wheel_count + range->branch_releases : 0;
    if (range && range->ids)
        bb_info(job->sink, "%zu commit%s and %zu wheel%s in the range", b->report->commits,
                bb_text_plural(b->report->commits), b->report->wheels,
                bb_text_plural(b->report->wheels));
    if (facts->moves.len)
        bb_info(job->sink, "%zu %spackage%s moved", facts->moves.len, range ? "other " : "",
                bb_text_plural(facts->moves.len));
    const char *before = b->last_green ? b->last_green : b->pin_held_at;
    return job->snapshot.head ? bb_pins_others(job->arena, job->context, before ? before : "HEAD",
                                               NULL, &b->report->other_pins, err)
                              : 0;
}

static struct bb_plan diagnose(struct bb_bisection *b, struct bb_arena *arena)
{
    struct bb_job *job = &b->job;
    struct bb_case *facts = &b->facts;
    int64_t budget = job->config->budget.builds;
    bb_arena_clear(arena);
    facts->trials = job->trials;
    facts->builds_are_spent = budget >= 0 && job->builds_started >= (size_t)budget;
    facts->slots = BB_MAX(bb_pool_slots(job->pool, BB_REQUEST_TEST), 1);
    facts->build_slots = bb_pool_slots(job->pool, BB_REQUEST_BUILD);
    facts->slots = BB_MAX(facts->slots, job->config->build.run ? facts->build_slots : 0);
    facts->runners = bb_pool_runners(arena, job->pool, BB_REQUEST_TEST);
    struct bb_plan plan = bb_diagnose(arena, facts);
    job->traced = plan.followed;
    return plan;
}

static int check_configuration(const struct bb_bisection *b, const struct bb_plan *plan,
                               struct bb_error *err)
{
    if (plan->cannot_start) {
        /* The cure may lie outside the configuration, and change no key. */
        if (bb_store_forget_attempts(b->job.store, b->job.id, NULL, err) < 0)
            return -1;
        bb_fail_usage(err, "%s cannot start", bb_step_name(plan->cannot_start->result.step));
        bb_error_cause(err, "%s", plan->cannot_start_line);
        return bb_error_hint(err, "correct the command, or add what it needs to test.requirements; "
                                  "steps see only the files that git does not ignore");
    }
    if (!plan->cannot_try_failing_end)
        return 0;
    bb_fail_usage(err, "the failing end, %s, cannot be tried",
                  b->facts.bad.version ? b->facts.bad.version : b->facts.bad.commit);
    bb_error_cause(err, "the index has no wheel of it, and there is no build.run");
    return bb_error_hint(err, "give --bad a version that is published, or set build.run");
}

static bool is_new(const struct bb_job *job, const struct bb_candidate *candidate)
{
    BB_EACH (struct bb_trial *const, trial, &job->trials)
        if (bb_candidate_equal(&(*trial)->candidate, candidate))
            return false;
    return true;
}

/* Starts what the plan asks for, and waits for a trial to end. `*stuck` says that the budget allows
 * none of it. */
static int run_plan(struct bb_bisection *b, const struct bb_plan *plan, bool *stuck,
                    struct bb_error *err)
{
    struct bb_job *job = &b->job;
    bool changed = plan->pointless.len > 0, told = false;
    bool slow = bb_clock_ms() - b->started_ms > QUIET_START_MS;
    BB_EACH (struct bb_trial *, trial, &plan->pointless)
        bb_trial_cancel(*trial);
    BB_EACH (const struct bb_experiment, experiment, &plan->experiments) {
        const struct bb_trial *trial = NULL;
        int64_t budget = job->config->budget.builds;
        if (experiment->builds && budget >= 0 && job->builds_started >= (size_t)budget)
            continue;
        if (is_new(job, &experiment->candidate)) {
            if (bb_summarize(b, plan, BB_STATUS_RUNNING, err) < 0)
                return -1;
            if ((experiment->builds || slow) && !told && b->options->on_progress) {
                b->options->on_progress(b->options->progress_context, b->report);
                told = true;
            }
            bb_info(job->sink, "%s", bb_progress_trying(job->arena, &experiment->candidate, plan));
        }
        if (bb_loop_check(job->context->loop, err) < 0 ||
            bb_trials_start(job, &experiment->candidate, experiment->optional, &trial, err) < 0)
            return -1;
        changed |= trial->state == BB_TRIAL_DONE;
    }
    BB_EACH (const struct bb_revision, wheel, &plan->prefetch) {
        const struct bb_release *release = NULL;
        if (bb_project_find_release(bb_project_of(job, wheel->component), wheel->version, NULL,
                                    &release, err) < 0)
            return -1;
        if (release && release->wheel && !b->facts.plain_only &&
            !bb_catalog_is_cached(job->catalog, release))
            bb_catalog_fetch_start(job->catalog, release, NULL, NULL);
    }
    if (changed || bb_trials_pending(job))
        return changed ? bb_loop_check(job->context->loop, err) : bb_trials_wait(job, err);
    *stuck = true;
    return plan->experiments.len
               ? 0
               : bb_fail(err, "the search has neither a verdict nor a trial to run");
}

/* The plans live in `arena`. An interruption still has a result: what is known so far. After a
 * fault that is stored too. */
static int investigate(struct bb_bisection *b, struct bb_arena *arena, struct bb_error *err)
{
    struct bb_plan plan = {0};
    struct bb_error ignored;
    int status = 0;
    for (bool stuck = false; status == 0;) {
        plan = diagnose(b, arena);
        if (plan.questions.len)
            status = bb_answer_questions(b, &plan, err);
        else if (plan.finished || stuck)
            return bb_summarize(b, &plan, plan.finished ? plan.status : BB_STATUS_STOPPED, err);
        else
            status = check_configuration(b, &plan, err) < 0 ? -1 : run_plan(b, &plan, &stuck, err);
    }
    bool cancelled = err->kind == BB_ERROR_CANCELLED;
    bb_trials_cancel_all(&b->job);
    if (cancelled)
        bb_note(b, b->out_of_time ? BB_NOTE_OUT_OF_TIME : BB_NOTE_INTERRUPTED);
    else
        bb_note(b, BB_NOTE_STOPPED_BY_FAULT, bb_error_line(b->job.arena, err));
    status = bb_summarize(b, &plan, BB_STATUS_STOPPED, cancelled ? err : &ignored);
    return cancelled ? status : -1;
}

static void on_deadline(void *context)
{
    struct bb_bisection *b = context;
    b->out_of_time = !bb_loop_interrupted(b->job.context->loop);
    bb_loop_interrupt(b->job.context->loop);
}

static uint64_t set_deadline(struct bb_bisection *b, const struct bb_context *context)
{
    int64_t budget_ms = context->config->budget.time_ms, limit_ms = b->options->time_ms;
    if (!limit_ms || (budget_ms && budget_ms < limit_ms))
        limit_ms = budget_ms;
    return limit_ms ? bb_loop_after(context->loop, limit_ms, on_deadline, b) : 0;
}

int bb_bisect(struct bb_arena *arena, const struct bb_context *context,
              const struct bb_bisect_options *options, struct bb_report *report,
              struct bb_error *err)
{
    struct bb_bisection b = {
        .options = options, .report = report, .lock = -1, .started_ms = bb_clock_ms()};
    struct bb_arena plans = {0};
    *report = (struct bb_report){.find_fix = options->find_fix,
                                 .upstream = context->config->upstream.github};
    if (!context->config->test.run && !context->config->workflows.alone && !options->dry_run) {
        bb_fail_usage(err, "the configuration has no test.run");
        return bb_error_hint(err, "set it to the command that fails in the roll");
    }
    uint64_t deadline = set_deadline(&b, context);
    int status = bb_job_open(&b.job, arena, context, err) < 0 ? -1 : gather_case(&b, err);
    if (status == 0 && !options->dry_run && (status = take_up_job(&b, err)) == 0)
        keep_pinned(&b);
    if (status == 0)
        status = investigate(&b, &plans, err);
    bb_loop_cancel(context->loop, deadline);
    if (b.out_of_time && !bb_loop_signal(context->loop))
        bb_loop_resume(context->loop);
    if (status < 0 && b.out_of_time) {
        bb_note(&b, BB_NOTE_OUT_OF_TIME, "the first trial");
        status = bb_summarize(&b, &(struct bb_plan){0}, BB_STATUS_STOPPED, err);
    }
    /* The report borrows from the last plan and from the catalog, which both end here. */
    const char *json = status == 0 ? bb_report_json(arena, report) : NULL;
    if (json)
        status = bb_report_parse(arena, json, strlen(json), report, err);
    if (status == 0 && report->job && options->logs_dir)
        bb_logs_save(context, report, options->logs_dir, &options->secrets);
    if (b.finder)
        bb_companion_finder_free(b.finder);
    bb_job_close(&b.job);
    bb_arena_release(&plans);
    if (b.lock >= 0) {
        close(b.lock);
        if (!bb_loop_signal(context->loop))
            bb_gc_after_job(context);
    }
    return status;
}
