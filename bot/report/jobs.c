#include "bisectbot/report/jobs.h"

#include "bisectbot/base/buf.h"
#include "bisectbot/base/units.h"
#include "bisectbot/report/escape.h"
#include "bisectbot/report/report.h"
#include "bisectbot/report/wrap.h"
#include "json.h"

#include <string.h>
#include <time.h>

static struct tm utc(int64_t seconds)
{
    time_t when = (time_t)seconds;
    struct tm parts = {0};
    gmtime_r(&when, &parts);
    return parts;
}

static struct bb_texts culprits(struct bb_arena *arena, const struct bb_report *report)
{
    struct bb_texts commits = {0};
    BB_EACH (const struct bb_finding, finding, &report->findings)
        if (finding->culprit.commit)
            bb_texts_add(arena, &commits, finding->culprit.commit);
    return commits;
}

const char *bb_jobs_terminal(struct bb_arena *arena, const struct bb_job_summaries *jobs)
{
    struct bb_buf out = {0};
    int width = 3;
    BB_EACH (const struct bb_job_summary, job, jobs)
        width = BB_MAX(width, (int)strlen(job->report.job));
    bb_buf_printf(&out, "%-*s  %-16s  STATUS\n", width, "JOB", "UPDATED (UTC)");
    BB_EACH (const struct bb_job_summary, job, jobs) {
        struct tm updated = utc(job->updated_s);
        struct bb_texts commits = culprits(arena, &job->report);
        char when[64] = "";
        strftime(when, sizeof(when), "%Y-%m-%d %H:%M", &updated);
        bb_buf_printf(&out, "%-*s  %-16s  %s\n", width, job->report.job, when,
                      bb_status_name(job->report.status));
        const char *result = bb_report_headline(arena, &job->report);
        for (size_t i = 0; i < commits.len; i++)
            result = bb_text_format(arena, "%s%s%.7s", result, i ? ", " : ": ", commits.items[i]);
        bb_buf_puts(&out, bb_wrap(arena, "  ", 2, result));
    }
    return bb_escape_terminal(arena, bb_buf_finish(&out, arena));
}

static json_t *end_json(const struct bb_end *end)
{
    return json_pack("{so so}", "commit", bb_json_text(end->commit), "version",
                     bb_json_text(end->version));
}

const char *bb_jobs_json(struct bb_arena *arena, const struct bb_job_summaries *jobs)
{
    json_t *list = json_array();
    BB_EACH (const struct bb_job_summary, job, jobs) {
        const struct bb_report *report = &job->report;
        struct bb_texts commits = culprits(arena, report);
        json_t *object = json_object();
        json_object_set_new(object, "id", bb_json_text(report->job));
        json_object_set_new(object, "status", json_string(bb_status_name(report->status)));
        json_object_set_new(object, "started", json_string(bb_time_text(arena, job->started_s)));
        json_object_set_new(object, "updated", json_string(bb_time_text(arena, job->updated_s)));
        json_object_set_new(object, "good", end_json(&report->good));
        json_object_set_new(object, "bad", end_json(&report->bad));
        json_object_set_new(object, "headline", bb_json_text(bb_report_headline(arena, report)));
        json_object_set_new(object, "culprits", bb_json_texts(&commits));
        json_array_append_new(list, object);
    }
    return bb_json_finish(arena, json_pack("{si so}", "schema", BB_REPORT_SCHEMA, "jobs", list));
}
