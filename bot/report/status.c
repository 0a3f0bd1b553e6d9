#include "bisectbot/report/status.h"

#include "bisectbot/base/buf.h"
#include "bisectbot/base/units.h"
#include "bisectbot/report/escape.h"
#include "bisectbot/report/report.h"
#include "bisectbot/report/step_output.h"
#include "bisectbot/report/wrap.h"
#include "json.h"

#include <string.h>

const char *bb_activity_text(struct bb_arena *arena, const struct bb_activity *activity)
{
    struct bb_buf text = {0};
    bb_buf_puts(&text, activity->step);
    if (activity->candidate)
        bb_buf_printf(&text, " for %s", activity->candidate);
    bb_buf_printf(&text, " on %s: %s", activity->runner,
                  bb_duration_text(arena, activity->seconds));
    if (activity->expected_seconds > 0)
        bb_buf_printf(&text,
                      activity->seconds <= activity->expected_seconds ? " of about %s"
                                                                      : " (last time %s)",
                      bb_duration_text(arena, activity->expected_seconds));
    return bb_buf_finish(&text, arena);
}

const char *bb_activity_line(struct bb_arena *arena, const struct bb_activity *activity,
                             const struct bb_texts *secrets)
{
    /* A progress bar ends its lines with a carriage return. An unfinished line may end in half a
     * secret. */
    const char *text = bb_text_replace(arena, activity->last_lines, "\r", "\n");
    const char *end = strrchr(text, '\n');
    struct bb_texts lines = bb_text_split(
        arena, bb_step_output_text(arena, text, end ? (size_t)(end - text) : 0, secrets), '\n');
    for (size_t i = lines.len; i > 0; i--) {
        const char *line = bb_text_trim(arena, lines.items[i - 1]);
        if (line[0])
            return line;
    }
    return "";
}

static void put_job(struct bb_arena *arena, struct bb_buf *out, const struct bb_running_job *job)
{
    if (!job->id)
        bb_buf_puts(out, "Outside any job\n");
    else if (job->good && job->bad)
        bb_buf_puts(out, bb_wrap(arena, "Job ", 4,
                                 bb_text_format(arena, "%s: %s%s%s to %s", job->id,
                                                job->package ? job->package : "",
                                                job->package ? " " : "", job->good, job->bad)));
    else
        bb_buf_printf(out, "Job %s\n", job->id);
    if (job->id) {
        bb_buf_puts(out, "  ");
        if (job->commits_left)
            bb_buf_printf(out, "%zu %s. ", job->commits_left,
                          job->commits_left == 1 ? "commit remains" : "commits remain");
        bb_buf_printf(out, "%s\n", bb_time_left_text(arena, job->has_estimate, job->seconds_left));
    }
    BB_EACH (const struct bb_activity, step, &job->steps)
        bb_buf_puts(out, bb_wrap(arena, "  ", 4, bb_activity_text(arena, step)));
    if (!job->steps.len)
        bb_buf_puts(out,
                    "  No step is running: the job is fetching, or choosing its next trial.\n");
}

const char *bb_time_left_text(struct bb_arena *arena, bool has_estimate, double seconds)
{
    if (!has_estimate)
        return "It is too early to say how long it will take.";
    if (seconds <= 0)
        return "It is taking longer than expected.";
    return bb_text_format(arena, "It may take about %s more.", bb_duration_text(arena, seconds));
}

const char *bb_status_terminal(struct bb_arena *arena, const struct bb_folder_status *status)
{
    struct bb_buf out = {0};
    BB_EACH (const struct bb_running_job, job, &status->jobs) {
        bb_buf_puts(&out, out.len ? "\n" : "");
        put_job(arena, &out, job);
    }
    if (status->queue.len)
        bb_buf_printf(&out, "%sThe server's queue%s\n", out.len ? "\n" : "",
                      status->server_runs ? "" : " waits, because the server is not running");
    BB_EACH (const struct bb_server_job, job, &status->queue) {
        bb_buf_printf(&out, "  %s  %s", job->running ? "running" : "queued ", job->repo);
        if (job->issue)
            bb_buf_printf(&out, "#%lld", (long long)job->issue);
        bb_buf_printf(&out, " (%s)\n", job->event);
    }
    if (!out.len)
        bb_buf_puts(&out, "Nothing is running or queued.\n");
    return bb_escape_terminal(arena, bb_buf_finish(&out, arena));
}

static json_t *seconds_json(bool known, double seconds)
{
    return known ? json_integer((json_int_t)(BB_MAX(seconds, 0) + 0.5)) : json_null();
}

static json_t *job_json(struct bb_arena *arena, const struct bb_running_job *job)
{
    json_t *steps = json_array();
    BB_EACH (const struct bb_activity, step, &job->steps)
        json_array_append_new(
            steps,
            json_pack("{so so so so so so so so}", "step", bb_json_text(step->step), "runner",
                      bb_json_text(step->runner), "trial", bb_json_text(step->trial), "candidate",
                      bb_json_text(step->candidate), "commit", bb_json_text(step->commit),
                      "version", bb_json_text(step->version), "seconds",
                      seconds_json(true, step->seconds), "expected_seconds",
                      seconds_json(step->expected_seconds > 0, step->expected_seconds)));
    return json_pack(
        "{so so so so so so so so}", "id", bb_json_text(job->id), "package",
        bb_json_text(job->package), "good", bb_json_text(job->good), "bad", bb_json_text(job->bad),
        "started", bb_json_text(job->started_s ? bb_time_text(arena, job->started_s) : NULL),
        "commits_left",
        job->commits_left ? json_integer((json_int_t)job->commits_left) : json_null(),
        "seconds_left", seconds_json(job->has_estimate, job->seconds_left), "steps", steps);
}

const char *bb_status_json(struct bb_arena *arena, const struct bb_folder_status *status)
{
    json_t *jobs = json_array(), *queue = json_array();
    BB_EACH (const struct bb_running_job, job, &status->jobs)
        json_array_append_new(jobs, job_json(arena, job));
    BB_EACH (const struct bb_server_job, job, &status->queue)
        json_array_append_new(
            queue, json_pack("{so so so sb}", "repo", bb_json_text(job->repo), "issue",
                             job->issue ? json_integer(job->issue) : json_null(), "event",
                             bb_json_text(job->event), "running", job->running));
    return bb_json_finish(arena,
                          json_pack("{si so so sb}", "schema", BB_REPORT_SCHEMA, "jobs", jobs,
                                    "queue", queue, "server_runs", status->server_runs));
}
