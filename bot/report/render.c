/* The order in which a report is told. */
#include "page.h"

#include "bisectbot/base/units.h"

#include <string.h>

enum {
    NOTES_SHOWN = 10
};

/* The last is small enough whatever the report holds. */
static const struct bb_page_limits comment_limits[] = {
    {.findings = 20, .items = 60, .block_lines = 40, .line_bytes = 1000},
    {.findings = 20, .items = 12, .block_lines = 20, .line_bytes = 400},
    {.findings = 8, .items = 5, .block_lines = 10, .line_bytes = 300},
    {.findings = 3, .items = 2, .block_lines = 6, .line_bytes = 200},
    {.findings = 1, .items = 1, .block_lines = 4, .line_bytes = 100},
};

static const struct bb_page_limits terminal_limits = {
    .findings = 100, .items = 60, .block_lines = 40, .line_bytes = 2000};

static void put_newest_passing(struct bb_page *page)
{
    if (page->report->newest_passing)
        bb_page_fact(page, "For now", "%s passes all the tests",
                     bb_page_text(page, page->report->newest_passing));
}

/* A lone finding's details wait until all that is not folded has been said. */
static void put_findings(struct bb_page *page)
{
    size_t count = page->report->findings.len, shown = BB_MIN(count, page->limits.findings);
    if (count != 1)
        put_newest_passing(page);
    for (size_t i = 0; i < shown; i++) {
        const struct bb_finding *finding = &page->report->findings.items[i];
        if (count > 1)
            bb_page_heading(page, 2,
                            bb_text_format(page->arena, "%zu. %s", i + 1,
                                           bb_page_finding_title(page, finding)));
        bb_page_verdict(page, finding);
        if (count == 1)
            put_newest_passing(page);
        bb_page_failure(page, finding);
        if (count > 1)
            bb_page_details(page, finding);
    }
    if (shown < count)
        bb_page_paragraph(page, bb_text_format(page->arena, "The JSON report has %s.",
                                               bb_page_count(page, count - shown, "more finding")));
}

/* What to do about the job as a whole comes before the findings, which may be long. */
static void put_lead(struct bb_page *page)
{
    const struct bb_report *report = page->report;
    bb_page_heading(page, 1, bb_page_headline(page));
    if (report->status == BB_STATUS_PLANNED)
        bb_page_range(page);
    if (report->status == BB_STATUS_RUNNING && report->expected.seconds >= 1)
        bb_page_fact(page, "Expected", "about %s more",
                     bb_duration_text(page->arena, report->expected.seconds));
    if (report->status == BB_STATUS_STOPPED)
        bb_page_fact(page, "To go on", "%s",
                     page->options.resume
                         ? bb_page_text(page, page->options.resume)
                         : "run the same command again; no finished work is repeated");
}

static void put_report(struct bb_page *page)
{
    const struct bb_report *report = page->report;
    put_lead(page);
    put_findings(page);
    bb_page_suspects(page);
    page->in_list = false;
    for (size_t i = 0; bb_page_has_room(page, i, report->notes.len, NOTES_SHOWN); i++)
        bb_page_fact(page, "Note", "%s", bb_page_text(page, report->notes.items[i]));
    bb_page_moved(page);
    if (report->findings.len == 1)
        bb_page_details(page, report->findings.items);
    bb_page_drifts(page, "What else changed since the last passing run", &report->drifted);
    bb_page_drifts(page, "Other pins that moved in this roll", &report->other_pins);
    if (report->status != BB_STATUS_PLANNED)
        bb_page_evidence(page);
    if (report->reproduce && page->markdown) {
        bb_page_open(page, "Reproduce this bisection");
        bb_page_block(page, "sh", report->reproduce);
        bb_page_close(page);
    }
}

/* The pieces are made in an arena of their own, since a server renders again and again. */
static const char *render(struct bb_arena *arena, struct bb_page page,
                          const struct bb_render_options *options)
{
    struct bb_arena pieces = {0};
    page.arena = &pieces;
    if (options)
        page.options = *options;
    put_report(&page);
    bb_arena_release(&pieces);
    return bb_buf_finish(&page.out, arena);
}

const char *bb_report_markdown(struct bb_arena *arena, const struct bb_report *report,
                               const struct bb_render_options *options)
{
    const char *text = NULL;
    for (size_t i = 0; i < BB_COUNT(comment_limits); i++) {
        text = render(
            arena,
            (struct bb_page){.report = report, .markdown = true, .limits = comment_limits[i]},
            options);
        if (strlen(text) <= BB_REPORT_MARKDOWN_MAX)
            break;
    }
    return text;
}

const char *bb_report_terminal(struct bb_arena *arena, const struct bb_report *report,
                               const struct bb_render_options *options)
{
    return render(arena, (struct bb_page){.report = report, .limits = terminal_limits}, options);
}

const char *bb_report_headline(struct bb_arena *arena, const struct bb_report *report)
{
    return bb_page_headline(&(struct bb_page){
        .arena = arena, .report = report, .limits = comment_limits[BB_COUNT(comment_limits) - 1]});
}
