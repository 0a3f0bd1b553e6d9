/* Runs a planned bisection, and keeps its issue informed. */
#include "notices.h"

#include "bisectbot/os/process.h"
#include "bisectbot/report/report.h"

static void on_progress(void *duty, const struct bb_report *report)
{
    bb_notices_progress(duty, report);
}

/* The engine's advice is worded for the command line. */
static void reword_advice(struct bb_arena *arena, struct bb_report *report)
{
    static const char *const wording[][2] = {
        {"--fresh", "`/bisect fresh`"},
        {"--find fix", "`/bisect find=fix`"},
        {"--last-green", "`/bisect last-green=`"},
        {"--good", "`good=`"},
        {" (--baseline LOG lists what drifted)", ""},
    };
    BB_EACH (struct bb_finding, finding, &report->findings)
        for (size_t i = 0; finding->advice && i < BB_COUNT(wording); i++)
            finding->advice = bb_text_replace(arena, finding->advice, wording[i][0], wording[i][1]);
}

/* Hours may have passed. The answer is worth posting even if this cannot be found out. */
static void look_for_green(struct bb_duty *duty)
{
    struct bb_error err;
    if (duty->trigger->kind == BB_TRIGGER_RUN && bb_plan_next_green(duty, &err) < 0)
        bb_warn(&duty->context.sink, "%s", bb_error_line(duty->arena, &err));
}

static int bisect(struct bb_duty *duty, struct bb_report *report, struct bb_error *err)
{
    struct bb_bisect_options *options = &duty->plan.options;
    if (bb_plan_complete(duty, err) < 0 || bb_downstream_check_out(duty, duty->plan.head, err) < 0)
        return -1;
    options->on_progress = on_progress;
    options->progress_context = duty;
    if (duty->options->time_ms)
        options->time_ms = BB_MAX(duty->options->time_ms - (bb_clock_ms() - duty->started_ms), 1);
    if (bb_bisect(duty->arena, &duty->context, options, report, err) < 0)
        return -1;
    bb_texts_merge(duty->arena, &report->notes, duty->plan.remarks);
    reword_advice(duty->arena, report);
    if (report->reproduce)
        report->reproduce = bb_text_format(duty->arena, "git checkout %s && %s", duty->plan.head,
                                           report->reproduce);
    return 0;
}

int bb_duty_run_job(struct bb_duty *duty, struct bb_error *err)
{
    struct bb_report *report = BB_NEW(duty->arena, struct bb_report);
    struct bb_process *watcher = duty->thread.issue ? bb_cancel_watch_start(duty, err) : NULL;
    int status = duty->thread.issue && !watcher ? -1 : bisect(duty, report, err);
    bb_process_free(watcher);
    if (status < 0 && duty->cancelled) {
        duty->result->summary = "the job was cancelled before it began";
        return bb_notices_cancelled(duty, err);
    }
    if (status < 0)
        return bb_notices_error(duty, err);
    enum bb_note_kind kind = BB_NOTE_ANSWER;
    if (report->status == BB_STATUS_STOPPED)
        kind = duty->cancelled ? BB_NOTE_CANCELLED : BB_NOTE_PAUSED;
    else
        look_for_green(duty);
    duty->result->report = report;
    duty->result->summary = bb_report_headline(duty->arena, report);
    return bb_notices_report(duty, report, kind, err);
}
