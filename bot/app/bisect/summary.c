/* From a plan and the trials to the report. */
#include "bisection.h"

#include "bisectbot/base/buf.h"
#include "bisectbot/report/report.h"

#include <string.h>

static void list_trials(struct bb_bisection *b, bool follows_builds)
{
    struct bb_job *job = &b->job;
    struct bb_report *report = b->report;
    report->trials.len = 0;
    report->cost = (struct bb_cost){.seconds = b->earlier_seconds +
                                               (double)(bb_clock_ms() - b->started_ms) / 1000};
    BB_EACH (struct bb_trial *const, each, &job->trials) {
        static const struct bb_revision none;
        const struct bb_trial *trial = *each;
        const struct bb_candidate *candidate = &trial->candidate;
        const struct bb_revision *upstream = bb_candidate_find(candidate, job->upstream->component);
        const struct bb_revision *downstream =
            bb_candidate_find(candidate, (struct bb_component){BB_DOWNSTREAM, NULL});
        if (trial->state != BB_TRIAL_DONE)
            continue;
        upstream = upstream ? upstream : &none;
        bool untestable = trial->result.ending == BB_ENDED_UNTESTABLE ||
                          (bb_trial_build_failed(trial) && !follows_builds);
        bool patched = upstream->patch_is_overlay && (upstream->reverted || upstream->applied);
        BB_PUSH(
            job->arena, &report->trials,
            (struct bb_trial_row){
                .id = trial->id,
                .candidate = trial->name,
                .reason = untestable ? bb_trial_reason(trial) : NULL,
                .commit = trial->commit,
                .version = upstream->base || patched ? NULL : upstream->version,
                .from = patched ? BB_FROM_OVERLAY : upstream->from,
                .outcome = bb_ending_name(untestable ? BB_ENDED_UNTESTABLE : trial->result.ending),
                .seconds = trial->result.seconds,
                .hint = bb_candidate_is_mixed(candidate) || candidate->purpose == BB_FOR_TRACE,
                .clean = bb_candidate_starts_clean(candidate),
                .downstream = downstream ? downstream->commit : NULL,
                .runner = trial->result.runner,
            });
        report->cost.builds += trial->builds;
        report->cost.downloads += trial->downloads;
        report->cost.test_runs += trial->result.step > BB_STEP_INSTALL;
    }
}

/* The command that repeats this job. */
static const char *reproduce_command(const struct bb_bisection *b)
{
    struct bb_arena *arena = b->job.arena;
    const struct bb_case *facts = &b->facts;
    const char *green = b->last_green ? b->last_green : facts->moves.len ? b->pin_held_at : NULL;
    struct bb_buf text = {0};
    bb_buf_puts(&text, facts->find_fix ? "bisectbot run --find fix" : "bisectbot run");
    for (size_t i = 0; facts->upstream && i < 2; i++) {
        bool bad = (i == 0) == facts->find_fix;
        const struct bb_end *end = bad ? &facts->bad : &facts->good;
        bb_buf_printf(&text, " --%s %s", bad ? "bad" : "good",
                      end->published ? end->version : end->commit);
    }
    BB_EACH (const char *, test, &b->options->tests)
        bb_buf_printf(&text, " --test %s", bb_text_shell_word(arena, *test));
    if (green)
        bb_buf_printf(&text, " --last-green %s", green);
    BB_EACH (const char *const, flag, &facts->flags)
        bb_buf_printf(&text, " %s", *flag);
    if (b->job.pins.len)
        bb_buf_puts(&text, " --log FAILED.log --baseline PASSED.log");
    return bb_buf_finish(&text, arena);
}

int bb_summarize(struct bb_bisection *b, const struct bb_plan *plan, enum bb_status status,
                 struct bb_error *err)
{
    struct bb_job *job = &b->job;
    struct bb_report *report = b->report;
    const struct bb_axis *range = b->facts.range;
    const struct bb_statements *notes[] = {&b->notes, &plan->notes};
    report->status = status;
    report->good = b->facts.good;
    report->bad = b->facts.bad;
    report->findings = plan->findings;
    report->suspects = plan->suspects;
    report->newest_passing = plan->newest_passing;
    report->expected = plan->expected;
    BB_EACH (struct bb_trial *const, trial, &job->trials)
        if ((*trial)->result.head && !bb_texts_contain(&job->machine.heads, (*trial)->result.head))
            bb_note(b, BB_NOTE_WORKFLOW_MOVED, (*trial)->result.runner);
    report->notes.len = 0;
    for (size_t i = 0; i < BB_COUNT(notes); i++)
        BB_EACH (struct bb_statement, note, notes[i])
            bb_texts_add(job->arena, &report->notes,
                         bb_statements_text(job->arena, &(struct bb_statements){note, 1, 1}));
    if (!report->reproduce && (range || b->facts.moves.len))
        report->reproduce = reproduce_command(b);
    list_trials(b, plan->follows_builds);
    if (!job->id)
        return 0;
    struct bb_arena arena = {0};
    struct bb_job_record record = {.id = job->id,
                                   .request = b->request,
                                   .status = status,
                                   .good = report->good,
                                   .bad = report->bad,
                                   .report = bb_report_json(&arena, report)};
    int saved = bb_store_save_job(job->store, &record, err);
    bb_arena_release(&arena);
    return saved;
}
