#include "bisectbot/app/jobs.h"

#include "bisectbot/report/report.h"
#include "bisectbot/store/store.h"

#include <string.h>

/* Even where the stored report cannot be read, `*report` gets what the job's own row knows. */
static int load_report(struct bb_arena *arena, struct bb_store *store,
                       const struct bb_job_record *job, struct bb_report *report,
                       struct bb_error *err)
{
    int status =
        job->report ? bb_report_parse(arena, job->report, strlen(job->report), report, err) : 0;
    if (!job->report || status < 0)
        *report = (struct bb_report){.good = job->good, .bad = job->bad};
    report->job = job->id;
    report->status = job->status;
    if (job->status == BB_STATUS_RUNNING && !bb_store_job_is_running(store, job->id))
        report->status = BB_STATUS_STOPPED;
    return status < 0 ? bb_error_wrap(err, "cannot read job %s", job->id) : 0;
}

int bb_jobs_list(struct bb_arena *arena, const struct bb_context *context, size_t limit,
                 struct bb_job_summaries *jobs, struct bb_error *err)
{
    struct bb_job_records records = {0};
    struct bb_store *store = bb_store_open(context->state_dir, &context->sink, err);
    if (!store)
        return -1;
    int status = bb_store_list_jobs(arena, store, "", &records, err);
    for (size_t i = 0; i < BB_MIN(records.len, limit); i++) {
        const struct bb_job_record *record = &records.items[i];
        struct bb_job_summary job = {.started_s = record->started_s,
                                     .updated_s = record->updated_s};
        struct bb_error problem;
        if (load_report(arena, store, record, &job.report, &problem) < 0)
            bb_warn(&context->sink, "%s", bb_error_line(arena, &problem));
        BB_PUSH(arena, jobs, job);
    }
    bb_store_close(store);
    return status;
}

static int check_match(const struct bb_context *context, const char *id,
                       const struct bb_job_records *found, struct bb_error *err)
{
    if (!found->len && !id)
        bb_error_set(err, BB_ERROR_USAGE, "there are no jobs in %s", context->state_dir);
    else if (!found->len)
        bb_error_set(err, BB_ERROR_USAGE, "there is no job '%s' in %s", id, context->state_dir);
    else if (id && found->len > 1)
        bb_error_set(err, BB_ERROR_USAGE, "%zu jobs start with '%s'", found->len, id);
    else
        return 0;
    return bb_error_hint(err, "`bisectbot jobs` lists the jobs, and --state names another folder");
}

int bb_jobs_report(struct bb_arena *arena, const struct bb_context *context, const char *id,
                   struct bb_report *report, struct bb_error *err)
{
    struct bb_job_records found = {0};
    struct bb_store *store = bb_store_open(context->state_dir, &context->sink, err);
    int status = -1;
    if (!store)
        return -1;
    if (bb_store_list_jobs(arena, store, id ? bb_text_lower(arena, id) : "", &found, err) == 0 &&
        check_match(context, id, &found, err) == 0)
        status = load_report(arena, store, found.items, report, err);
    bb_store_close(store);
    return status;
}
