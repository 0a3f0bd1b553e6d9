/* The stages of a bisection, in order. */
#include "bisection.h"

#include "bisectbot/app/gc.h"
#include "bisectbot/base/digest.h"
#include "bisectbot/log/judge.h"
#include "bisectbot/report/report.h"
#include "bisectbot/trial/read_log.h"

#include <string.h>
#include <unistd.h>

enum {
    ID_DIGITS = 12,
    LOCK_POLL_MS = 500,
};

static int read_logs(struct bb_bisection *b, struct bb_error *err)
{
    struct bb_job *job = &b->job;
    const struct bb_bisect_options *options = b->options;
    const struct bb_log_patterns *patterns = &job->config->log.patterns;
    struct bb_reading baseline;
    if (options->log && bb_read_log(job->arena, options->log, patterns, &b->log, err) < 0)
        return -1;
    if (options->baseline) {
        if (bb_read_log(job->arena, options->baseline, patterns, &baseline, err) < 0)
            return -1;
        bb_reading_apply_baseline(job->arena, &b->log, &baseline);
        b->report->drifted = bb_reading_drift(job->arena, &baseline, &b->log);
    }
    if (options->log && !b->log.failures.len)
        bb_note(b, "The log %s, so what fails at the bad end is traced.",
                b->log.lines ? "shows no failure" : "is empty");
    bb_inquire_into_log(b);
    return 0;
}

static int prepare(struct bb_bisection *b, struct bb_error *err)
{
    const struct bb_bisect_options *options = b->options;
    struct bb_texts exclude = {0};
    const char *logs[] = {options->log, options->baseline};
    BB_EACH (const char *, path, &options->exclude)
        BB_PUSH(b->job.arena, &exclude, *path);
    for (size_t i = 0; i < BB_COUNT(logs); i++)
        if (logs[i] && strcmp(logs[i], "-") != 0)
            BB_PUSH(b->job.arena, &exclude, logs[i]);
    BB_EACH (const char *, conflict, &b->job.pin.values.conflicts)
        bb_note(b, "%s", *conflict);
    b->job.fresh = options->fresh;
    b->finder = bb_companion_finder_new(b->job.context, NULL, options->github);
    return bb_job_prepare(&b->job, &exclude, options->jobs, err);
}

/* What was asked, in so far as it can change the answer. */
static const char *digest_request(struct bb_bisection *b)
{
    const struct bb_job *job = &b->job;
    const struct bb_bisect_options *options = b->options;
    const struct bb_config *config = job->config;
    struct bb_digest *digest = bb_digest_new();
    bb_digest_fields(digest,
                     &BB_TEXTS(config->upstream.repo, config->upstream.branch, job->build_recipe,
                               job->test_recipe, job->snapshot.tree, options->good, options->bad,
                               options->last_green, options->find_fix ? "fix" : "break",
                               bb_mentions_find(&b->log.versions, bb_job_name(job))));
    bb_digest_fields(digest, &options->tests);
    bb_digest_fields(digest, &config->upstream.ignore);
    bb_digest_fields(digest, &config->build.overlay);
    if (job->catalog)
        bb_digest_fields(digest, bb_catalog_indexes(job->catalog));
    BB_EACH (const struct bb_sibling_config, sibling, &config->wheels.siblings)
        bb_digest_fields(digest, &BB_TEXTS(sibling->package, sibling->repo, sibling->build));
    BB_EACH (const struct bb_patch_config, patch, &config->test.patches)
        bb_digest_fields(digest, &BB_TEXTS(patch->file, patch->from));
    BB_EACH (const struct bb_failure, failure, &b->log.failures)
        bb_digest_field(digest, failure->signature);
    BB_EACH (const struct bb_mention, commit, &b->log.commits)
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

static int take_up_job(struct bb_bisection *b, struct bb_error *err)
{
    struct bb_job *job = &b->job;
    struct bb_job_records stored;
    struct bb_report earlier = {0};
    struct bb_error ignored;
    struct bb_digest *digest = bb_digest_new();
    bb_digest_fields(digest, &BB_TEXTS(b->request, b->old_end.end.commit, b->old_end.end.version,
                                       b->new_end.end.commit, b->new_end.end.version));
    const char *id = bb_text_slice(job->arena, bb_digest_finish(digest, job->arena), ID_DIGITS);
    if (lock_job(b, id, err) < 0 ||
        bb_store_list_jobs(job->arena, job->store, id, &stored, err) < 0)
        return -1;
    job->id = b->report->job = id;
    if (job->fresh)
        return bb_store_forget_attempts(job->store, id, err);
    BB_EACH (const struct bb_job_record, record, &stored)
        if (bb_report_parse(job->arena, record->report, strlen(record->report), &earlier,
                            &ignored) == 0)
            b->earlier_seconds = earlier.cost.seconds;
    return bb_trials_resume(job, err);
}

/* An end that was named by its commit may have a wheel all the same. */
static void adopt_wheel(const struct bb_range *range, size_t commit, struct bb_point *point)
{
    if (!point->release && range->releases[commit]) {
        point->release = range->releases[commit];
        point->end.version = point->release->version;
    }
}

static int load_range(struct bb_bisection *b, struct bb_error *err)
{
    struct bb_job *job = &b->job;
    struct bb_range *range = &b->range;
    if (bb_load_upstream_range(b, &b->old_end, range, err) < 0)
        return -1;
    adopt_wheel(range, range->graph.good, &b->old_end);
    adopt_wheel(range, range->graph.bad, &b->new_end);
    bb_info(job->sink, "%zu commit%s and %zu wheel%s in the range", range->graph.inside_count,
            bb_text_plural(range->graph.inside_count), range->wheel_count,
            bb_text_plural(range->wheel_count));
    const char *before = b->options->last_green ? b->options->last_green : b->pin_held_at;
    if (b->options->last_green &&
        bb_snapshot_import(job->arena, &job->snapshot_options, &job->snapshot, before,
                           &b->last_green, err) < 0)
        return -1;
    if (job->snapshot.head && bb_pins_others(job->arena, job->context, before ? before : "HEAD",
                                             NULL, &b->report->other_pins, err) < 0)
        return -1;
    return bb_find_followed_reverts(b, err);
}

static int plan(struct bb_bisection *b, struct bb_error *err)
{
    struct bb_inquiry unknown = {.range = &b->range};
    struct bb_inquiry *first = b->inquiries.len ? b->inquiries.items[0] : &unknown;
    if (bb_rank_inquiries(b, err) < 0)
        return -1;
    bb_decide(b, first);
    b->report->expected.builds = (size_t)(first->decision.expected_builds + 0.5);
    b->report->expected.downloads =
        BB_MIN((size_t)(first->decision.expected_downloads + 0.5), b->range.wheel_count);
    b->report->expected.test_runs = (size_t)(first->decision.expected_runs + 0.5);
    b->report->expected.seconds = first->decision.expected_seconds;
    return bb_summarize(b, BB_STATUS_PLANNED, err);
}

/* Returns with `*again` set if the experiments have opened another search. */
static int run_controls(struct bb_bisection *b, bool *again, struct bb_error *err)
{
    *again = false;
    BB_EACH (struct bb_inquiry *, each, &b->inquiries) {
        struct bb_inquiry *inquiry = *each;
        if (!bb_inquiry_is_live(inquiry) || inquiry->decision.verdict != BB_VERDICT_BEFORE)
            continue;
        if (bb_examine_before(b, inquiry, err) < 0)
            return -1;
        *again = *again || bb_inquiry_is_live(inquiry);
    }
    if (*again)
        return 0;
    if (bb_excuse(b, bb_find_newest_passing(b, err), err) < 0)
        return -1;
    return bb_excuse(b, bb_discover(b, again, err), err);
}

static int conclude(struct bb_bisection *b, struct bb_error *err)
{
    BB_EACH (struct bb_inquiry *, each, &b->inquiries) {
        struct bb_inquiry *inquiry = *each;
        const struct bb_decision *decision = &inquiry->decision;
        /* It was mended before the bad end. */
        if (bb_inquiry_is_live(inquiry) && !inquiry->required &&
            decision->verdict == BB_VERDICT_RANGE && !decision->left.len)
            inquiry->dropped = true;
        if (bb_inquiry_is_live(inquiry) && bb_vet_culprit(b, inquiry, err) < 0)
            return -1;
        if (b->outdated)
            return 0;
        if (bb_inquiry_is_live(inquiry) && bb_finding_make(b, inquiry, err) < 0)
            return -1;
        inquiry->concluded = true;
    }
    BB_EACH (struct bb_inquiry *, inquiry, &b->inquiries)
        if (bb_inquiry_is_live(*inquiry) && bb_story_tell(b, *inquiry, err) < 0)
            return -1;
    return bb_summarize(b, bb_final_status(b), err);
}

static int investigate(struct bb_bisection *b, struct bb_error *err)
{
    if (bb_summarize(b, BB_STATUS_RUNNING, err) < 0 || bb_reproduce(b, err) < 0 ||
        bb_check_same_commit(b, err) < 0)
        return -1;
    for (bool again = true; again;)
        if (bb_hunt(b, err) < 0 || run_controls(b, &again, err) < 0)
            return -1;
    return conclude(b, err);
}

/* An interruption still has a result: what is known so far. After a fault that is stored too. */
static int stop(struct bb_bisection *b, struct bb_error *err)
{
    struct bb_error ignored;
    bb_trials_cancel_all(&b->job);
    if (err->kind == BB_ERROR_CANCELLED) {
        bb_note(b, b->out_of_time ? "The time budget ran out." : "The job was interrupted.");
        return bb_summarize_so_far(b, BB_STATUS_STOPPED, err);
    }
    bb_note(b, "The job stopped: %s", bb_error_line(b->job.arena, err));
    bb_summarize_so_far(b, BB_STATUS_STOPPED, &ignored);
    return -1;
}

/* A pin at the newer end may be a roll that has yet to land, so the older end is kept as well. */
static void keep_pinned(struct bb_bisection *b)
{
    struct bb_job *job = &b->job;
    const char *pin = job->pin.values.version;
    const struct bb_release *release =
        pin && job->listing ? bb_listing_find(job->listing, pin) : NULL;
    bool settled = release && release != b->new_end.release;
    bb_job_keep_pinned(job, &BB_TEXTS(pin, settled ? NULL : b->old_end.end.version));
}

static int run_stages(struct bb_bisection *b, struct bb_error *err)
{
    struct bb_job *job = &b->job;
    struct bb_job_record stored = {0};
    bool wheel_is_missing = false;
    b->report->package = bb_job_name(job);
    if (read_logs(b, err) < 0 || prepare(b, err) < 0 ||
        bb_check_missing_wheel(b, &wheel_is_missing, err) < 0)
        return -1;
    b->request = digest_request(b);
    if (wheel_is_missing) {
        if (!b->options->dry_run && take_up_job(b, err) < 0)
            return -1;
        return bb_summarize(b, BB_STATUS_EXPLAINED, err);
    }
    if (bb_store_find_unfinished(job->arena, job->store, b->request, &stored, err) < 0 ||
        bb_ends_resolve(b, &stored, err) < 0 || load_range(b, err) < 0)
        return -1;
    b->report->reproduce = bb_reproduce_command(b);
    if (b->options->dry_run)
        return plan(b, err);
    if (take_up_job(b, err) < 0)
        return -1;
    keep_pinned(b);
    return investigate(b, err) < 0 ? stop(b, err) : 0;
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

/* Its versions belong to the catalog, which is closed with the job. */
static int detach_report(struct bb_arena *arena, struct bb_report *report, struct bb_error *err)
{
    const char *json = bb_report_json(arena, report);
    return bb_report_parse(arena, json, strlen(json), report, err);
}

static int start_afresh(struct bb_arena *arena, const struct bb_context *context,
                        const struct bb_bisect_options *options, struct bb_report *report,
                        struct bb_error *err)
{
    struct bb_bisect_options fresh = *options;
    fresh.fresh = true;
    bb_warn(&context->sink, "what passed in an earlier job fails now; running every trial again");
    return bb_bisect(arena, context, &fresh, report, err);
}

int bb_bisect(struct bb_arena *arena, const struct bb_context *context,
              const struct bb_bisect_options *options, struct bb_report *report,
              struct bb_error *err)
{
    struct bb_bisection b = {
        .options = options, .report = report, .lock = -1, .started_ms = bb_clock_ms()};
    *report = (struct bb_report){.find_fix = options->find_fix,
                                 .upstream = context->config->upstream.github};
    if (!context->config->test.run && !options->dry_run) {
        bb_fail_usage(err, "the configuration has no test.run");
        return bb_error_hint(err, "set it to the command that fails in the roll");
    }
    uint64_t deadline = set_deadline(&b, context);
    int status = bb_job_open(&b.job, arena, context, err) < 0 ? -1 : run_stages(&b, err);
    bb_loop_cancel(context->loop, deadline);
    if (b.out_of_time && !bb_loop_signal(context->loop))
        bb_loop_resume(context->loop);
    if (status < 0 && b.out_of_time) {
        bb_note(&b, "The time budget ran out before the first trial.");
        status = bb_summarize(&b, BB_STATUS_STOPPED, err);
    }
    if (status == 0 && !b.outdated)
        status = detach_report(arena, report, err);
    BB_EACH (struct bb_history *, history, &b.histories)
        bb_history_free(*history);
    if (b.finder)
        bb_companion_finder_free(b.finder);
    bb_job_close(&b.job);
    if (b.lock >= 0) {
        close(b.lock);
        if (!bb_loop_signal(context->loop))
            bb_gc_after_job(context);
    }
    return status == 0 && b.outdated ? start_afresh(arena, context, options, report, err) : status;
}
