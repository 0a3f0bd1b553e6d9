/* The answer in one line. */
#include "page.h"

/* "torch 2.3.0" goes between `before` and `after`. An upstream commit is worded below. */
static const struct {
    const char *before, *after, *title;
} causes[] = {
    [BB_CAUSE_DOWNSTREAM_COMMIT] = {"A change in this project broke the roll to ", "",
                                    "A change in this project"},
    [BB_CAUSE_WHEEL_MISMATCH] = {"The roll to ", " installed wheels that do not belong together",
                                 "Wheels that do not belong together"},
    [BB_CAUSE_WHEEL_BUILD] = {"The wheel of ", " fails, but a build of its source passes",
                              "The way that the wheel was built"},
    [BB_CAUSE_SOURCE_BUILD] = {"A source build of ", " fails, but its wheel passes",
                               "The source build"},
    [BB_CAUSE_NEVER_PASSED] = {"The test that fails with ", " is new, and has never passed",
                               "A test that has never passed"},
    [BB_CAUSE_WHEEL_MISSING] = {"The roll to ", " needs a wheel that is not on the index",
                                "A missing wheel"},
    [BB_CAUSE_ENVIRONMENT] = {"The environment broke the roll to ", "; no commit did",
                              "The environment"},
    [BB_CAUSE_FLAKY_TEST] = {"The roll to ", " met a flaky test; no commit broke it",
                             "A flaky test"},
    [BB_CAUSE_INFRASTRUCTURE] = {"The roll to ",
                                 " met a machine or network fault; no commit broke it",
                                 "A machine or network fault"},
    [BB_CAUSE_NOT_REPRODUCED] = {"The failure of the roll to ", " could not be reproduced",
                                 "A failure that could not be reproduced"},
};

static const char *target(const struct bb_page *page)
{
    const struct bb_report *report = page->report;
    const char *package = report->package ? bb_page_text(page, report->package) : "the upstream";
    if (!report->bad.version && !report->bad.commit)
        return package;
    return bb_text_format(page->arena, "%s %s", package,
                          report->bad.version ? bb_page_text(page, report->bad.version)
                                              : bb_page_commit(page, report->bad.commit, NULL));
}

/* What an upstream finding blames. */
static const char *upstream_change(const struct bb_page *page, const struct bb_finding *finding)
{
    if (finding->culprit.commit)
        return finding->reverts.len ? "an upstream revert" : "an upstream commit";
    if (finding->candidates.len < 2)
        return "a change that is not yet proven";
    return bb_text_format(page->arena, "one of %zu upstream commits", finding->candidates.len);
}

const char *bb_page_finding_title(const struct bb_page *page, const struct bb_finding *finding)
{
    if (finding->cause != BB_CAUSE_UPSTREAM_COMMIT)
        return causes[finding->cause].title;
    char *title = bb_text_copy(page->arena, upstream_change(page, finding));
    title[0] = (char)(title[0] - 'a' + 'A');
    return title;
}

static const char *conclusion(const struct bb_page *page)
{
    const struct bb_report *report = page->report;
    const struct bb_finding *finding = report->findings.items;
    if (!report->findings.len)
        return bb_text_format(page->arena, "No cause was found for the roll to %s", target(page));
    if (report->findings.len > 1)
        return bb_text_format(page->arena,
                              report->find_fix ? "The search for a fix to %s has %zu findings"
                                               : "The roll to %s fails in %zu ways",
                              target(page), report->findings.len);
    if (finding->cause != BB_CAUSE_UPSTREAM_COMMIT)
        return bb_text_format(page->arena, "%s%s%s", causes[finding->cause].before, target(page),
                              causes[finding->cause].after);
    if (report->find_fix)
        return bb_text_format(page->arena, "The failure was fixed by %s",
                              upstream_change(page, finding));
    return bb_text_format(page->arena, "The roll to %s broke on %s", target(page),
                          upstream_change(page, finding));
}

/* ": 12 commits left", for the failure that has most. */
static const char *commits_left(const struct bb_page *page)
{
    size_t left = page->report->findings.len ? 0 : page->report->commits;
    BB_EACH (const struct bb_finding, finding, &page->report->findings)
        if (bb_finding_is_open(finding))
            left = BB_MAX(left, finding->candidates.len ? finding->candidates.len
                                                        : page->report->commits);
    return left ? bb_text_format(page->arena, ": %s left", bb_page_count(page, left, "commit"))
                : "";
}

const char *bb_page_headline(const struct bb_page *page)
{
    const char *work = page->report->find_fix ? "search for a fix to" : "bisection of the roll to";
    switch (page->report->status) {
    case BB_STATUS_RUNNING:
        return bb_text_format(page->arena, "The %s %s is under way%s", work, target(page),
                              commits_left(page));
    case BB_STATUS_STOPPED:
        return bb_text_format(page->arena, "The %s %s stopped early%s", work, target(page),
                              commits_left(page));
    case BB_STATUS_PLANNED:
        return bb_text_format(page->arena, "A plan for the %s %s", work, target(page));
    case BB_STATUS_NOTHING_FAILS:
        return bb_text_format(page->arena, "Nothing fails with %s", target(page));
    case BB_STATUS_EXPLAINED:
    case BB_STATUS_INCONCLUSIVE:
        break;
    }
    return conclusion(page);
}
