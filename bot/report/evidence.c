/* What belongs to the whole job: its range, suspects, trials and cost. */
#include "page.h"

#include "bisectbot/base/units.h"

enum {
    SUSPECTS_SHOWN = 5,
    DRIFTS_SHOWN = 20,
    MOVES_SHOWN = 8,
    TRIALS_SHOWN = 60,
};

static void put_end(struct bb_page *page, const char *label, const struct bb_end *end)
{
    struct bb_texts parts = {0};
    if (end->version)
        BB_PUSH(page->arena, &parts, bb_page_text(page, end->version));
    if (end->commit)
        BB_PUSH(page->arena, &parts, bb_page_commit(page, end->commit, page->report->upstream));
    if (parts.len)
        bb_page_fact(page, label, "%s%s%s", bb_texts_join(page->arena, &parts, " at "),
                     end->source ? ", from " : "", bb_page_text(page, end->source));
}

void bb_page_range(struct bb_page *page)
{
    const struct bb_report *report = page->report;
    put_end(page, "Good", &report->good);
    put_end(page, "Bad", &report->bad);
    if (report->status != BB_STATUS_PLANNED)
        return;
    bb_page_fact(page, "Range", "%s, %s", bb_page_count(page, report->commits, "commit"),
                 bb_page_count(page, report->wheels, "published wheel"));
    bb_page_fact(page, "Expected", "about %s, %s and %s, in %s",
                 bb_page_count(page, report->expected.builds, "build"),
                 bb_page_count(page, report->expected.downloads, "download"),
                 bb_page_count(page, report->expected.test_runs, "test run"),
                 bb_duration_text(page->arena, report->expected.seconds));
}

/* A commit that the trials have cleared is no suspect, whatever its diff looks like. */
static bool is_still_suspect(const struct bb_report *report, const struct bb_suspect *suspect)
{
    BB_EACH (const struct bb_finding, finding, &report->findings) {
        if (finding->cause == BB_CAUSE_UPSTREAM_COMMIT && !finding->culprit.commit &&
            !finding->candidates.len)
            return true;
        BB_EACH (const struct bb_change, candidate, &finding->candidates)
            if (bb_text_equal(candidate->commit, suspect->change.commit))
                return true;
    }
    return !report->findings.len && report->status != BB_STATUS_NOTHING_FAILS;
}

void bb_page_suspects(struct bb_page *page)
{
    struct bb_suspects shown = {0};
    BB_EACH (const struct bb_suspect, suspect, &page->report->suspects)
        if (shown.len < BB_MIN(SUSPECTS_SHOWN, page->limits.items) &&
            is_still_suspect(page->report, suspect))
            BB_PUSH(page->arena, &shown, *suspect);
    if (!shown.len)
        return;
    page->in_list = false;
    bb_page_fact(page, "Suspects", "unproven, the likeliest first");
    BB_EACH (const struct bb_suspect, suspect, &shown)
        bb_page_item(page, "%s%s%s", bb_page_change(page, &suspect->change),
                     suspect->why ? ": " : "", bb_page_text(page, suspect->why));
    if (shown.items[0].lines && shown.items[0].lines[0]) {
        bb_page_open(page, "The lines of the first suspect that match the failure");
        bb_page_block(page, "diff", shown.items[0].lines);
        bb_page_close(page);
    }
}

static bool is_among(const struct bb_drifts *drifts, const char *name)
{
    BB_EACH (const struct bb_drift, drift, drifts)
        if (bb_text_equal(drift->name, name))
            return true;
    return false;
}

void bb_page_drifts(struct bb_page *page, const char *title, const struct bb_drifts *all)
{
    struct bb_drifts drifts = {0};
    BB_EACH (const struct bb_drift, drift, all)
        if (!is_among(&page->report->moved, drift->name))
            BB_PUSH(page->arena, &drifts, *drift);
    if (!drifts.len)
        return;
    bb_page_open(page, title);
    for (size_t i = 0; bb_page_has_room(page, i, drifts.len, DRIFTS_SHOWN); i++) {
        const struct bb_drift *drift = &drifts.items[i];
        bb_page_item(page, "%s: %s → %s", bb_page_code(page, drift->name),
                     drift->before ? bb_page_code(page, drift->before) : "absent",
                     drift->after ? bb_page_code(page, drift->after) : "absent");
    }
    bb_page_close(page);
}

static const char *fault_of(const struct bb_page *page, const char *package)
{
    BB_EACH (const struct bb_finding, finding, &page->report->findings) {
        if (!finding->open && bb_text_equal(finding->package, package) &&
            finding->first_bad_version)
            return bb_text_format(page->arena, "at fault from %s",
                                  bb_page_text(page, finding->first_bad_version));
        if (bb_texts_contain(&finding->together_with, package))
            return bb_text_format(page->arena, "at fault together with %s",
                                  bb_page_text(page, finding->package));
    }
    return NULL;
}

/* Those at fault come first. */
void bb_page_moved(struct bb_page *page)
{
    const struct bb_drifts *moved = &page->report->moved;
    size_t shown = 0, limit = BB_MIN((size_t)MOVES_SHOWN, page->limits.items);
    if (!moved->len)
        return;
    bb_page_paragraph(
        page, bb_text_format(page->arena, "The roll moved %s:",
                             bb_page_count(page, moved->len,
                                           page->report->package ? "other package" : "package")));
    if (page->markdown)
        bb_buf_puts(&page->out, "\n| Package | Before | After | Finding |\n|---|---|---|---|\n");
    page->in_list = true;
    for (int innocent = 0; innocent < 2; innocent++) {
        BB_EACH (const struct bb_drift, move, moved) {
            const char *fault = fault_of(page, move->name), *name = bb_page_text(page, move->name);
            const char *before = bb_page_text(page, move->before),
                       *after = bb_page_text(page, move->after);
            if ((fault == NULL) != innocent || shown == limit)
                continue;
            shown++;
            if (page->markdown)
                bb_buf_printf(&page->out, "| %s | %s | %s | %s |\n", name, before, after,
                              fault ? bb_page_strong(page, fault) : "");
            else
                bb_page_item(page, "%s: %s → %s%s%s", name, before, after, fault ? ", " : "",
                             fault ? fault : "");
        }
    }
    if (shown < moved->len && page->markdown)
        bb_buf_printf(&page->out, "| and %zu more | | | |\n", moved->len - shown);
    else if (shown < moved->len)
        bb_page_item(page, "and %zu more", moved->len - shown);
    page->in_list = false;
}

static bool is_repeat(const struct bb_trial_row *a, const struct bb_trial_row *b)
{
    return bb_text_equal(a->candidate, b->candidate) && bb_text_equal(a->commit, b->commit) &&
           bb_text_equal(a->version, b->version) && a->from == b->from && a->hint == b->hint &&
           bb_text_equal(a->downstream, b->downstream) && bb_text_equal(a->outcome, b->outcome);
}

static void put_trial(struct bb_page *page, const struct bb_trial_row *trial, size_t times)
{
    struct bb_buf line = {0};
    bool published = trial->from == BB_FROM_WHEEL && trial->version;
    if (trial->candidate)
        bb_buf_puts(&line, bb_page_text(page, trial->candidate));
    else
        bb_buf_printf(&line, "%s (%s)",
                      published ? bb_page_text(page, trial->version)
                                : bb_page_commit(page, trial->commit, NULL),
                      bb_origin_name(trial->from));
    if (trial->hint)
        bb_buf_puts(&line, ", as a hint only");
    if (trial->downstream && !trial->candidate)
        bb_buf_printf(&line, " with this project at %s",
                      bb_page_commit(page, trial->downstream, NULL));
    bb_buf_printf(
        &line, ": %s",
        bb_page_text(page, bb_text_replace(page->arena, trial->outcome ? trial->outcome : "unknown",
                                           "_", " ")));
    if (times > 1)
        bb_buf_printf(&line, " %zu times", times);
    bb_page_item(page, "%s", bb_buf_finish(&line, page->arena));
}

/* Repeats are counted on the line of the first. */
static void put_trials(struct bb_page *page)
{
    const struct bb_trial_row *trials = page->report->trials.items;
    size_t count = page->report->trials.len, lines = 0, told = 0;
    bool *counted = bb_arena_alloc(page->arena, count, sizeof(*counted));
    if (count)
        bb_page_paragraph(page, bb_page_strong(page, "Trials:"));
    for (size_t i = 0; i < count && lines < BB_MIN(TRIALS_SHOWN, page->limits.items); i++) {
        size_t times = 0;
        if (counted[i])
            continue;
        for (size_t j = i; j < count; j++) {
            if (is_repeat(&trials[i], &trials[j])) {
                counted[j] = true;
                times++;
            }
        }
        put_trial(page, &trials[i], times);
        told += times;
        lines++;
    }
    bb_page_has_room(page, told, count, 0);
}

void bb_page_evidence(struct bb_page *page)
{
    const struct bb_report *report = page->report;
    const char *cost = bb_text_format(
        page->arena, "%s: %s%s%s, %s, %s, %s",
        report->status == BB_STATUS_RUNNING ? "So far" : "Evidence",
        report->commits ? bb_page_count(page, report->commits, "commit") : "",
        report->commits ? ", " : "", bb_page_count(page, report->cost.downloads, "download"),
        bb_page_count(page, report->cost.builds, "build"),
        bb_page_count(page, report->cost.test_runs, "test run"),
        bb_duration_text(page->arena, report->cost.seconds));
    bb_page_open(page, cost);
    bb_page_range(page);
    if (report->job)
        bb_page_fact(page, "Job", "%s", bb_page_code(page, report->job));
    /* A terminal has shown each trial as it ended. */
    if (page->markdown)
        put_trials(page);
    else if (report->reproduce)
        bb_page_command(page, "Reproduce", report->reproduce);
    bb_page_close(page);
}
