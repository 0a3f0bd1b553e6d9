#include "bisectbot/app/logs.h"

#include "bisectbot/app/jobs.h"
#include "bisectbot/os/blobs.h"
#include "bisectbot/os/file.h"
#include "bisectbot/report/step_output.h"
#include "bisectbot/runner/live.h"
#include "bisectbot/trial/trials.h"

#include <string.h>

enum {
    OUTPUT_MAX_BYTES = 256 << 20,
    COMMIT_MIN_DIGITS = 4,
    COMMIT_MAX_DIGITS = 64,
    FOLLOW_POLL_MS = 200,
};

struct lookup {
    struct bb_arena *arena;
    const struct bb_context *context;
    struct bb_store *store;
    struct bb_logs_options options; /* its `job` is a whole id, or NULL for any job */
    const struct bb_log_printer *printer;
    struct bb_buf pending; /* live output that is not yet printed */
};

struct stored_log {
    const char *title;
    struct bb_result result;
};

struct stored_logs {
    struct stored_log *items;
    size_t len, cap;
};

int bb_logs_print_result(const struct bb_context *context, const struct bb_result *result,
                         const struct bb_log_printer *printer, struct bb_error *err)
{
    if (!result->output)
        return 0;
    struct bb_arena arena = {0};
    struct bb_bytes output = {0};
    const char *blobs = bb_path_join(&arena, context->state_dir, "blobs");
    int status = -1;
    if (!bb_blob_verify(blobs, result->output)) {
        bb_fail(err, "the output is no longer in the cache");
        bb_error_hint(err, "`bisectbot try` runs the candidate again. To keep output for longer, "
                           "raise cache.max_size");
    } else {
        status = bb_file_read(&arena, bb_blob_path(&arena, blobs, result->output), OUTPUT_MAX_BYTES,
                              &output, err);
    }
    if (status == 0) {
        const char *text = bb_step_output_text(&arena, output.data, output.len, &printer->secrets);
        printer->print(printer->context, text);
        if (text[0] && !bb_text_ends(text, "\n"))
            printer->print(printer->context, "\n");
        if (strstr(text, BB_OUTPUT_CUT_START))
            bb_warn(&context->sink, "the output was too long to keep, so its middle was cut out");
    }
    bb_arena_release(&arena);
    return status;
}

/* Adds the job's finished trials whose id starts with `prefix`. */
static int find_trials(const struct lookup *lookup, const char *job, const char *prefix,
                       struct stored_logs *logs, struct bb_error *err)
{
    struct bb_arena *arena = lookup->arena;
    struct bb_attempts attempts;
    if (bb_store_list_attempts(arena, lookup->store, job, &attempts, err) < 0)
        return -1;
    BB_EACH (const struct bb_attempt, attempt, &attempts) {
        const char *id = bb_trial_id(arena, job, attempt->candidate, attempt->repeat);
        struct bb_candidate candidate;
        struct stored_log log = {.title = bb_text_format(arena, "trial %s of job %s", id, job)};
        bool found = false;
        if (!bb_text_starts(id, prefix))
            continue;
        if (bb_store_load_result(arena, lookup->store, attempt->key, attempt->part, &log.result,
                                 &found, err) < 0)
            return -1;
        if (bb_candidate_parse(arena, attempt->candidate, &candidate))
            log.title =
                bb_text_format(arena, "%s, %s", log.title, bb_candidate_name(arena, &candidate));
        if (found)
            BB_PUSH(arena, logs, log);
    }
    return 0;
}

/* The trial that proves the first finding's failure or, without a proof, the latest that failed. */
static int find_failing(const struct lookup *lookup, const struct bb_report *report,
                        struct stored_log *log, struct bb_error *err)
{
    const char *id = NULL;
    struct stored_logs logs = {0};
    BB_EACH (const struct bb_finding, finding, &report->findings)
        id = id ? id : finding->failing_trial;
    if (find_trials(lookup, report->job, id ? id : "", &logs, err) < 0)
        return -1;
    *log = (struct stored_log){0};
    BB_EACH (const struct stored_log, each, &logs)
        if (!log->title || log->result.ending == BB_ENDED_PASSED ||
            each->result.ending != BB_ENDED_PASSED)
            *log = *each;
    return 0;
}

static int find_default(const struct lookup *lookup, struct stored_log *log, struct bb_error *err)
{
    struct bb_report report;
    if (bb_jobs_report(lookup->arena, lookup->context, lookup->options.job, &report, err) < 0 ||
        find_failing(lookup, &report, log, err) < 0)
        return -1;
    if (log->title)
        return 0;
    bb_fail_usage(err, "job %s has no finished trial", report.job);
    return bb_error_hint(err, report.status == BB_STATUS_RUNNING
                                  ? "--follow shows the step that is running"
                                  : "`bisectbot jobs` lists the other jobs");
}

static int find_trial(const struct lookup *lookup, struct stored_log *log, struct bb_error *err)
{
    const struct bb_logs_options *options = &lookup->options;
    struct bb_job_records jobs;
    struct stored_logs logs = {0};
    if (bb_store_list_jobs(lookup->arena, lookup->store, options->job ? options->job : "", &jobs,
                           err) < 0)
        return -1;
    BB_EACH (const struct bb_job_record, job, &jobs)
        if (find_trials(lookup, job->id, options->trial, &logs, err) < 0)
            return -1;
    if (logs.len == 1) {
        *log = logs.items[0];
        return 0;
    }
    if (logs.len)
        bb_fail_usage(err, "%zu trials start with '%s'", logs.len, options->trial);
    else
        bb_fail_usage(err, "no trial '%s' has run a step", options->trial);
    return bb_error_hint(err, "`bisectbot report --json -` lists a job's trials, each with its id "
                              "and any reason why it could not be tested");
}

static int find_build(const struct lookup *lookup, struct stored_log *log, struct bb_error *err)
{
    const struct bb_logs_options *options = &lookup->options;
    const char *commit = NULL;
    if (bb_store_find_build(lookup->arena, lookup->store, options->job, options->build, &commit,
                            &log->result, err) < 0)
        return -1;
    if (commit) {
        log->title = bb_text_format(lookup->arena, "the build of %.12s", commit);
        return 0;
    }
    bb_fail_usage(err, "no build of %s is stored%s%s", options->build,
                  options->job ? " for job " : "", options->job ? options->job : "");
    return bb_error_hint(err, "`bisectbot try %s --build` builds it", options->build);
}

static int print_stored(const struct lookup *lookup, struct bb_error *err)
{
    static const char *const endings[] = {
        [BB_ENDED_PASSED] = "passed",
        [BB_ENDED_FAILED] = "failed",
        [BB_ENDED_TIMED_OUT] = "timed out",
        [BB_ENDED_UNTESTABLE] = "could not test it",
    };
    struct stored_log log = {0};
    if ((lookup->options.trial   ? find_trial(lookup, &log, err)
         : lookup->options.build ? find_build(lookup, &log, err)
                                 : find_default(lookup, &log, err)) < 0)
        return -1;
    bb_info(&lookup->context->sink, "%s: %s %s", log.title, bb_step_name(log.result.step),
            endings[log.result.ending]);
    return bb_logs_print_result(lookup->context, &log.result, lookup->printer, err);
}

static bool is_wanted(const struct bb_logs_options *options, const struct bb_activity *activity)
{
    if (options->job && !bb_text_equal(activity->job, options->job))
        return false;
    if (options->trial)
        return activity->trial && bb_text_starts(activity->trial, options->trial);
    return !options->build || (activity->is_build && activity->commit &&
                               bb_text_starts(activity->commit, options->build));
}

static void take_live(void *context, const char *data, size_t len)
{
    struct lookup *lookup = context;
    const struct bb_log_printer *printer = lookup->printer;
    struct bb_arena arena = {0};
    bb_buf_append(&lookup->pending, data, len);
    printer->print(printer->context,
                   bb_step_output_take(&arena, &lookup->pending, &printer->secrets));
    bb_arena_release(&arena);
}

/* Prints the wanted step that has run longest, if one is running. */
static int print_running(struct lookup *lookup, bool *found, struct bb_error *err)
{
    const struct bb_context *context = lookup->context;
    struct bb_live_reader reader = {take_live, lookup, lookup->options.follow};
    struct bb_arena arena = {0};
    struct bb_activities running = bb_live_list(&arena, context->state_dir);
    int status = 0;
    *found = false;
    BB_EACH (const struct bb_activity, activity, &running) {
        if (*found || !is_wanted(&lookup->options, activity))
            continue;
        *found = true;
        bb_info(&context->sink, "%s%s%s is being %s on %s", activity->trial ? activity->trial : "",
                activity->trial ? ": " : "",
                activity->candidate ? activity->candidate : "a candidate",
                activity->is_build ? "built" : "tested", activity->runner);
        status = bb_live_read(context->loop, context->state_dir, activity, &reader, err);
        /* The last line of a step that goes on may end in half a secret. */
        if (status == 0 && reader.follow && lookup->pending.len) {
            bb_buf_putc(&lookup->pending, '\n');
            lookup->printer->print(lookup->printer->context,
                                   bb_step_output_text(&arena, lookup->pending.data,
                                                       lookup->pending.len,
                                                       &lookup->printer->secrets));
        }
        bb_buf_release(&lookup->pending);
    }
    bb_arena_release(&arena);
    return status;
}

/* The latest job that is running, among those that are wanted; or NULL. */
static int find_running_job(const struct lookup *lookup, const char **id, struct bb_error *err)
{
    struct bb_job_records jobs = {0};
    const char *wanted = lookup->options.job;
    int status = bb_store_list_jobs(lookup->arena, lookup->store, wanted ? wanted : "", &jobs, err);
    *id = NULL;
    BB_EACH (const struct bb_job_record, job, &jobs)
        if (!*id && job->status == BB_STATUS_RUNNING &&
            bb_store_job_is_running(lookup->store, job->id))
            *id = job->id;
    return status;
}

static int follow_job(struct lookup *lookup, const char *id, struct bb_error *err)
{
    lookup->options.job = id;
    while (bb_store_job_is_running(lookup->store, id)) {
        bool found = false;
        if (print_running(lookup, &found, err) < 0 ||
            bb_loop_sleep(lookup->context->loop, found ? 0 : FOLLOW_POLL_MS, err) < 0)
            return -1;
    }
    bb_info(&lookup->context->sink, "job %s has ended; `bisectbot report %s` shows its result", id,
            id);
    return 0;
}

static int print_logs(struct lookup *lookup, struct bb_error *err)
{
    struct bb_logs_options *options = &lookup->options;
    struct bb_report report;
    const char *running_job = NULL;
    bool is_named = options->trial || options->build, found = false;
    if (options->job) {
        if (bb_jobs_report(lookup->arena, lookup->context, options->job, &report, err) < 0)
            return -1;
        options->job = report.job;
    }
    if (options->follow && !is_named && find_running_job(lookup, &running_job, err) < 0)
        return -1;
    if (running_job)
        return follow_job(lookup, running_job, err);
    if ((is_named || options->follow) && print_running(lookup, &found, err) < 0)
        return -1;
    return found ? 0 : print_stored(lookup, err);
}

int bb_logs_print(struct bb_arena *arena, const struct bb_context *context,
                  const struct bb_logs_options *options, const struct bb_log_printer *printer,
                  struct bb_error *err)
{
    if (options->build && !bb_text_is_hex(options->build, COMMIT_MIN_DIGITS, COMMIT_MAX_DIGITS)) {
        bb_fail_usage(err, "'%s' is not a commit's id", options->build);
        return bb_error_hint(err, "give --build the id, or at least its first four digits");
    }
    struct lookup lookup = {
        .arena = arena, .context = context, .options = *options, .printer = printer};
    lookup.options.trial = options->trial ? bb_text_lower(arena, options->trial) : NULL;
    lookup.options.build = options->build ? bb_text_lower(arena, options->build) : NULL;
    lookup.store = bb_store_open(context->state_dir, &context->sink, err);
    int status = lookup.store ? print_logs(&lookup, err) : -1;
    bb_store_close(lookup.store);
    return status;
}

static void append(void *buf, const char *text)
{
    bb_buf_puts(buf, text);
}

static int save_log(const struct lookup *lookup, const struct stored_log *log, const char *path,
                    struct bb_error *err)
{
    struct bb_buf text = {0};
    struct bb_log_printer printer = {append, &text, lookup->printer->secrets};
    bb_buf_printf(
        &text, "[bisectbot: %s]\n",
        bb_step_output_text(lookup->arena, log->title, strlen(log->title), &printer.secrets));
    int status = bb_logs_print_result(lookup->context, &log->result, &printer, err) < 0
                     ? -1
                     : bb_file_write(path, text.data, text.len, err);
    bb_buf_release(&text);
    return status;
}

static int save_logs(const struct lookup *lookup, const struct bb_report *report, const char *dir,
                     struct bb_error *err)
{
    size_t saved = 0;
    for (size_t i = 0; i < report->findings.len; i++) {
        for (const struct bb_finding *finding = &report->findings.items[i]; finding;
             finding = finding->inner) {
            const char *ids[] = {finding->failing_trial, finding->passing_trial};
            for (size_t side = 0; side < BB_COUNT(ids); side++) {
                struct stored_logs logs = {0};
                if (!ids[side])
                    continue;
                const char *path = bb_text_format(lookup->arena, "%s/%zu-%s-%s.log", dir, i + 1,
                                                  side ? "passing" : "failing", ids[side]);
                if (find_trials(lookup, report->job, ids[side], &logs, err) < 0 ||
                    (logs.len && save_log(lookup, logs.items, path, err) < 0))
                    return -1;
                saved += logs.len;
            }
        }
    }
    struct stored_log latest = {0};
    if (!saved && find_failing(lookup, report, &latest, err) < 0)
        return -1;
    return latest.title
               ? save_log(lookup, &latest, bb_path_join(lookup->arena, dir, "latest.log"), err)
               : 0;
}

void bb_logs_save(const struct bb_context *context, const struct bb_report *report, const char *dir,
                  const struct bb_texts *secrets)
{
    struct bb_arena arena = {0};
    struct bb_error err;
    struct lookup lookup = {.arena = &arena,
                            .context = context,
                            .store = bb_store_open(context->state_dir, &context->sink, &err),
                            .printer = &(struct bb_log_printer){.secrets = *secrets}};
    if (!lookup.store || save_logs(&lookup, report, dir, &err) < 0)
        bb_warn(&context->sink, "cannot save the trials' logs: %s", bb_error_line(&arena, &err));
    bb_store_close(lookup.store);
    bb_arena_release(&arena);
}
