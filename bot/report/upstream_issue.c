/* A draft for the tracker of the project at fault. Its readers know nothing of the roll, and it
 * claims no more than the finding does. */
#include "page.h"

#include <string.h>

enum {
    TESTS_SHOWN = 5,
    COMMITS_SHOWN = 30,
};

static const struct bb_page_limits limits = {
    .findings = 20, .items = 60, .block_lines = 40, .line_bytes = 1000};

static bool is_for_upstream(const struct bb_finding *finding)
{
    if (finding->cause == BB_CAUSE_UPSTREAM_COMMIT)
        return finding->culprit.commit || finding->candidates.len;
    return !finding->open &&
           (finding->cause == BB_CAUSE_DEPENDENCY || finding->cause == BB_CAUSE_UPSTREAM_RELEASE ||
            finding->cause == BB_CAUSE_WHEEL_BUILD);
}

static void put_culprit(struct bb_page *page, const struct bb_finding *finding)
{
    const struct bb_finding *inner = finding->inner;
    if (finding->culprit.commit) {
        bb_page_fact(page, "First failing commit", "%s", bb_page_change(page, &finding->culprit));
    } else if (finding->candidates.len) {
        bb_page_fact(page, "Commits", "The bisection did not single one out. These remain:");
        for (size_t i = 0; bb_page_has_room(page, i, finding->candidates.len, COMMITS_SHOWN); i++)
            bb_page_item(page, "%s", bb_page_change(page, &finding->candidates.items[i]));
    }
    if (inner && inner->culprit.commit)
        bb_page_fact(page, "Inside it", "%s, in the submodule %s",
                     bb_page_change(page, &inner->culprit), bb_page_code(page, inner->package));
    if (finding->evidence)
        bb_page_fact(page, "Evidence", "%s", bb_page_text(page, finding->evidence));
    if (finding->proof == BB_PROOF_CONFIRMED || finding->proof == BB_PROOF_REFUTED)
        bb_page_fact(page, "Revert", "With that commit reverted, the failure %s.",
                     finding->proof == BB_PROOF_CONFIRMED ? "is gone" : "remains");
    if (finding->flaky)
        bb_page_fact(page, "Flaky", "The failure does not appear in every run.");
    if (finding->fixed_by.commit)
        bb_page_fact(page, finding->fix_tested ? "Fixed by" : "Perhaps fixed by", "%s",
                     bb_page_change(page, &finding->fixed_by));
}

static void put_versions(struct bb_page *page, const struct bb_finding *finding,
                         const char *package)
{
    if (finding->last_good_version)
        bb_page_fact(page, "Works with", "%s %s", package,
                     bb_page_text(page, finding->last_good_version));
    if (finding->first_bad_version)
        bb_page_fact(page, "Fails with", "%s %s", package,
                     bb_page_text(page, finding->first_bad_version));
    BB_EACH (const char *const, partner, &finding->together_with)
        BB_EACH (const struct bb_drift, move, &page->report->moved)
            if (bb_text_equal(move->name, *partner))
                bb_page_fact(page, "Only together with", "%s %s", bb_page_text(page, move->name),
                             bb_page_text(page, move->after));
}

static void put_reproduction(struct bb_page *page, const struct bb_finding *finding,
                             const char *package, const char *project)
{
    struct bb_arena *arena = page->arena;
    struct bb_texts tests = bb_finding_tests(arena, finding);
    const char *broken =
        finding->first_bad_version
            ? bb_page_text(page, finding->first_bad_version)
            : bb_text_format(arena, "at %s",
                             bb_page_commit(page,
                                            finding->culprit.commit ? finding->culprit.commit
                                                                    : page->report->bad.commit,
                                            NULL));
    if (finding->together_with.len)
        broken = bb_text_format(arena, "%s with the other packages above", broken);
    bb_page_heading(page, 1, "How to reproduce it");
    bb_page_paragraph(page,
                      bb_text_format(arena, "Install %s %s, and run %s of %s%s", package, broken,
                                     tests.len == 1 ? "this test"
                                     : tests.len    ? "these tests"
                                                    : "the tests",
                                     project, tests.len ? ":" : "."));
    for (size_t i = 0; bb_page_has_room(page, i, tests.len, TESTS_SHOWN); i++)
        bb_page_item(page, "%s", bb_page_code(page, tests.items[i]));
    if (!finding->failing_ref || !finding->passing_ref)
        return;
    bb_page_paragraph(page, "In a checkout of that project, bisectbot sets up and runs each side:");
    bb_page_block(page, "sh",
                  bb_text_format(arena, "bisectbot try %s  # fails\nbisectbot try %s  # passes",
                                 finding->failing_ref, finding->passing_ref));
}

static void put_draft(struct bb_page *page, const struct bb_finding *finding,
                      const char *downstream)
{
    struct bb_arena *arena = page->arena;
    const struct bb_failure *failure = &finding->failure;
    const char *package =
        bb_page_text(page, finding->package ? finding->package : page->report->package);
    const char *project = downstream ? bb_page_code(page, downstream) : "our project";
    const char *error =
        failure->excerpt && failure->excerpt[0] ? failure->excerpt : failure->summary;
    /* There, "#123" is the culprit's own pull request. */
    page->options.repo = finding->culprit.repo;
    bb_page_heading(page, 0,
                    bb_text_format(arena, "Regression in %s%s%s: %s", package,
                                   finding->first_bad_version ? " " : "",
                                   bb_page_text(page, finding->first_bad_version),
                                   bb_page_code(page, failure->summary)));
    bb_page_paragraph(page,
                      bb_text_format(arena, "The tests of %s began to fail when we updated %s.",
                                     project, package));
    put_versions(page, finding, package);
    put_culprit(page, finding);
    if (error) {
        bb_page_heading(page, 1, "The error");
        bb_page_block(page, "text", error);
    }
    put_reproduction(page, finding, package, project);
}

const char *bb_report_upstream_issue(struct bb_arena *arena, const struct bb_report *report,
                                     const struct bb_render_options *options)
{
    struct bb_page page = {
        .arena = arena, .report = report, .options = *options, .markdown = true, .limits = limits};
    BB_EACH (const struct bb_finding, finding, &report->findings) {
        if (report->find_fix || !is_for_upstream(finding))
            continue;
        if (page.out.len)
            bb_page_paragraph(&page, "---");
        put_draft(&page, finding, options->repo);
    }
    return page.out.len ? bb_buf_finish(&page.out, arena) : NULL;
}
