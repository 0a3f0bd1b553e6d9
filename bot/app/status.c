#include "bisectbot/app/status.h"

#include "bisectbot/os/file.h"
#include "bisectbot/report/report.h"
#include "bisectbot/runner/live.h"
#include "bisectbot/store/queue.h"
#include "bisectbot/store/store.h"

#include <string.h>
#include <time.h>
#include <unistd.h>

static const char *end_name(struct bb_arena *arena, const struct bb_end *end)
{
    return end->version || !end->commit ? end->version : bb_text_format(arena, "%.7s", end->commit);
}

static struct bb_running_job describe(struct bb_arena *arena, const struct bb_job_record *record)
{
    struct bb_running_job job = {.id = record->id,
                                 .good = end_name(arena, &record->good),
                                 .bad = end_name(arena, &record->bad),
                                 .started_s = record->started_s};
    struct bb_report report;
    struct bb_error ignored;
    if (!record->report ||
        bb_report_parse(arena, record->report, strlen(record->report), &report, &ignored) < 0)
        return job;
    job.package = report.package;
    BB_EACH (const struct bb_finding, finding, &report.findings)
        job.commits_left = BB_MAX(job.commits_left, finding->candidates.len);
    job.has_estimate = report.expected.seconds > 0;
    job.seconds_left = report.expected.seconds - (double)(time(NULL) - record->updated_s);
    return job;
}

static int add_jobs(struct bb_arena *arena, const struct bb_context *context,
                    struct bb_folder_status *status, struct bb_error *err)
{
    struct bb_job_records records = {0};
    struct bb_store *store = bb_store_open(context->state_dir, &context->sink, err);
    if (!store)
        return -1;
    int listed = bb_store_list_jobs(arena, store, "", &records, err);
    BB_EACH (const struct bb_job_record, record, &records)
        if (record->status == BB_STATUS_RUNNING && bb_store_job_is_running(store, record->id))
            BB_PUSH(arena, &status->jobs, describe(arena, record));
    bb_store_close(store);
    return listed;
}

static void add_steps(struct bb_arena *arena, const char *state_dir,
                      struct bb_folder_status *status)
{
    struct bb_activities running = bb_live_list(arena, state_dir);
    BB_EACH (const struct bb_activity, step, &running) {
        size_t i = 0;
        while (i < status->jobs.len && !bb_text_equal(status->jobs.items[i].id, step->job))
            i++;
        if (i == status->jobs.len)
            BB_PUSH(arena, &status->jobs, (struct bb_running_job){.id = step->job});
        BB_PUSH(arena, &status->jobs.items[i].steps, *step);
    }
}

static int add_queue(struct bb_arena *arena, const char *state_dir, struct bb_folder_status *status,
                     struct bb_error *err)
{
    struct bb_deliveries deliveries = {0};
    int lock = -1;
    /* Opening the queue would create it. */
    if (!bb_file_exists(bb_path_join(arena, state_dir, "queue.db")))
        return 0;
    if (bb_file_try_lock(bb_path_join(arena, state_dir, "locks/serve"), true, &lock, err) < 0)
        return -1;
    status->server_runs = lock < 0;
    if (lock >= 0)
        close(lock);
    struct bb_queue *queue = bb_queue_open(state_dir, err);
    int listed = queue ? bb_queue_list_jobs(arena, queue, &deliveries, err) : -1;
    bb_queue_close(queue);
    BB_EACH (const struct bb_delivery, job, &deliveries)
        BB_PUSH(arena, &status->queue,
                (struct bb_server_job){job->repo, job->event, job->lane,
                                       job->running && status->server_runs});
    return listed;
}

int bb_folder_status(struct bb_arena *arena, const struct bb_context *context,
                     struct bb_folder_status *status, struct bb_error *err)
{
    *status = (struct bb_folder_status){0};
    if (add_jobs(arena, context, status, err) < 0)
        return -1;
    add_steps(arena, context->state_dir, status);
    return add_queue(arena, context->state_dir, status, err);
}
