/* From the inquiries and the trials to the report. */
#include "bisection.h"

#include "bisectbot/report/report.h"

#include <stdlib.h>

enum {
    SUSPECTS_MAX = 10
};

static bool same_candidates(const struct bb_changes *one, const struct bb_changes *other)
{
    for (size_t i = 0; one->len == other->len && i < one->len; i++)
        if (!bb_text_equal(one->items[i].commit, other->items[i].commit))
            return false;
    return one->len == other->len;
}

static bool share_cause(const struct bb_finding *one, const struct bb_finding *other)
{
    return one->cause == other->cause &&
           bb_text_equal(one->culprit.commit, other->culprit.commit) &&
           same_candidates(&one->candidates, &other->candidates) &&
           (one->culprit.commit || bb_text_equal(one->advice, other->advice));
}

static void add_finding(struct bb_bisection *b, const struct bb_finding *finding)
{
    BB_EACH (struct bb_finding, earlier, &b->report->findings) {
        if (share_cause(earlier, finding)) {
            BB_PUSH(b->job.arena, &earlier->also, finding->failure);
            return;
        }
    }
    BB_PUSH(b->job.arena, &b->report->findings, *finding);
}

static int by_score(const void *one, const void *other)
{
    double a = ((const struct bb_suspect *)one)->score,
           c = ((const struct bb_suspect *)other)->score;
    return (a < c) - (a > c);
}

static bool is_left(const struct bb_inquiry *inquiry, const char *commit)
{
    size_t index = bb_graph_find(&inquiry->range->graph, commit);
    BB_EACH (const size_t, left, &inquiry->decision.left)
        if (*left == index)
            return true;
    return !inquiry->decision.left.len;
}

static void add_suspects(struct bb_bisection *b, const struct bb_inquiry *inquiry)
{
    struct bb_suspects *all = &b->report->suspects;
    BB_EACH (const struct bb_suspect, suspect, &inquiry->ranking.suspects) {
        struct bb_suspect *known = NULL;
        BB_EACH (struct bb_suspect, each, all)
            if (bb_text_equal(each->change.commit, suspect->change.commit))
                known = each;
        /* Beside a range, a commit that the trials have cleared is no suspect. */
        if (inquiry->open && !is_left(inquiry, suspect->change.commit))
            continue;
        if (!known)
            BB_PUSH(b->job.arena, all, *suspect);
        else if (suspect->score > known->score)
            *known = *suspect;
    }
    if (all->len > 1)
        qsort(all->items, all->len, sizeof(*all->items), by_score);
    all->len = BB_MIN(all->len, SUSPECTS_MAX);
}

static void list_trials(struct bb_bisection *b, bool traces_builds)
{
    struct bb_report *report = b->report;
    report->trials.len = report->cost.builds = report->cost.downloads = report->cost.test_runs = 0;
    for (size_t i = 0; i < b->job.trials.len; i++) {
        const struct bb_trial *trial = b->job.trials.items[i];
        if (trial->state != BB_TRIAL_DONE)
            continue;
        bool untestable = bb_trial_build_failed(trial) && !traces_builds;
        BB_PUSH(
            b->job.arena, &report->trials,
            (struct bb_trial_row){
                .commit = trial->candidate.commit,
                .version = trial->candidate.base ? NULL : trial->candidate.version,
                .from = trial->candidate.from,
                .outcome = bb_ending_name(untestable ? BB_ENDED_UNTESTABLE : trial->result.ending),
                .seconds = trial->result.seconds,
                .hint = trial->candidate.mixed,
                .downstream = trial->candidate.downstream,
                .runner = trial->result.runner,
            });
        report->cost.builds += trial->builds;
        report->cost.downloads += trial->downloads;
        report->cost.test_runs += trial->result.step > BB_STEP_INSTALL;
    }
    report->cost.seconds = b->earlier_seconds + (double)(bb_clock_ms() - b->started_ms) / 1000;
}

int bb_summarize(struct bb_bisection *b, enum bb_status status, struct bb_error *err)
{
    struct bb_job *job = &b->job;
    struct bb_report *report = b->report;
    report->status = status;
    report->good = (b->options->find_fix ? b->new_end : b->old_end).end;
    report->bad = (b->options->find_fix ? b->old_end : b->new_end).end;
    report->commits = b->range.graph.inside_count;
    report->wheels = b->range.wheel_count;
    report->findings.len = report->suspects.len = 0;
    bool traces_builds = false;
    BB_EACH (struct bb_inquiry *, inquiry, &b->inquiries) {
        if ((*inquiry)->dropped)
            continue;
        traces_builds = traces_builds || (*inquiry)->builds_only;
        if ((*inquiry)->finding.failure.signature)
            add_finding(b, &(*inquiry)->finding);
        if (!(*inquiry)->settled)
            add_suspects(b, *inquiry);
    }
    list_trials(b, traces_builds);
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

enum bb_status bb_final_status(const struct bb_bisection *b)
{
    enum bb_status status = BB_STATUS_NOTHING_FAILS;
    BB_EACH (struct bb_inquiry *, each, &b->inquiries) {
        const struct bb_inquiry *inquiry = *each;
        if (inquiry->open && bb_inquiry_is_live(inquiry) && bb_budget_is_spent(b))
            return BB_STATUS_STOPPED;
        if (inquiry->open && !inquiry->dropped)
            status = BB_STATUS_INCONCLUSIVE;
        else if (!inquiry->dropped && status == BB_STATUS_NOTHING_FAILS)
            status = BB_STATUS_EXPLAINED;
    }
    bool untested = status == BB_STATUS_NOTHING_FAILS && !bb_trial_passed(b->failing_trial);
    return untested || b->too_many ? BB_STATUS_INCONCLUSIVE : status;
}

int bb_summarize_so_far(struct bb_bisection *b, enum bb_status status, struct bb_error *err)
{
    BB_EACH (struct bb_inquiry *, each, &b->inquiries) {
        struct bb_inquiry *inquiry = *each;
        if (!bb_inquiry_is_live(inquiry) || inquiry->concluded)
            continue;
        /* The hunt's own decisions stand, since it is about to act on them. */
        if (!inquiry->decided || status != BB_STATUS_RUNNING)
            bb_decide(b, inquiry);
        /* A culprit is only a candidate until it has been vetted. */
        enum bb_verdict verdict = inquiry->decision.verdict;
        if (verdict == BB_VERDICT_CULPRIT || verdict == BB_VERDICT_RANGE)
            inquiry->decision.verdict = BB_VERDICT_GO_ON;
        int made = bb_finding_make(b, inquiry, err);
        inquiry->decision.verdict = verdict;
        if (made < 0)
            return -1;
    }
    return bb_summarize(b, status, err);
}

int bb_report_progress(struct bb_bisection *b, struct bb_error *err)
{
    if (bb_rank_inquiries(b, err) < 0 || bb_summarize_so_far(b, BB_STATUS_RUNNING, err) < 0)
        return -1;
    if (b->options->on_progress)
        b->options->on_progress(b->options->progress_context, b->report);
    return bb_loop_check(b->job.context->loop, err);
}
