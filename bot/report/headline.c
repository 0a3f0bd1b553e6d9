/* The answer in one line. */
#include "page.h"

/* The roll's name goes between `before` and `after`. Causes that name something are worded below.
 */
static const struct {
    const char *before, *after, *title;
} causes[] = {
    [BB_CAUSE_DOWNSTREAM_COMMIT] = {"A change in this project broke the ", "",
                                    "A change in this project"},
    [BB_CAUSE_WHEEL_MISMATCH] = {"The ", " installed wheels that do not belong together",
                                 "Wheels that do not belong together"},
    [BB_CAUSE_WHEEL_BUILD] = {"The ", " broke on the way that its wheel was built",
                              "The way that the wheel was built"},
    [BB_CAUSE_SOURCE_BUILD] = {"The ", " fails in a source build, but not with the wheel",
                               "The source build"},
    [BB_CAUSE_NEVER_PASSED] = {"The ", " fails on a new test that has not passed yet",
                               "A test that has not passed yet"},
    [BB_CAUSE_WHEEL_MISSING] = {"The ", " needs a wheel that is not on the index",
                                "A missing wheel"},
    [BB_CAUSE_ENVIRONMENT] = {"The environment broke the ", "", "The environment"},
    [BB_CAUSE_FLAKY_TEST] = {"The ", " met a test that was flaky before it", "A flaky test"},
    [BB_CAUSE_INFRASTRUCTURE] = {"The ", " met a machine or network fault",
                                 "A machine or network fault"},
    [BB_CAUSE_NOT_REPRODUCED] = {"The failure of the ", " could not be reproduced",
                                 "A failure that could not be reproduced"},
    [BB_CAUSE_VERSION_CHECK] = {"The ", " broke on the version number alone",
                                "A check of the version number"},
    [BB_CAUSE_GOOD_END_FAILS] = {"The good end of the ", " fails too",
                                 "A failure that the good end has too"},
    [BB_CAUSE_MACHINE_CHANGED] = {"The machine seems to have changed while the ", " was bisected",
                                  "A change of the machine in mid-job"},
    [BB_CAUSE_UNDECIDED] = {"The trials do not show what broke the ", "",
                            "A failure with no steady cause"},
};

/* As in " to torch 2.3.0". It is empty where there is no upstream, or its ends are not yet known.
 */
static const char *target(const struct bb_page *page, const char *preposition)
{
    const struct bb_report *report = page->report;
    const struct bb_end *bad = &report->bad;
    if (!report->package)
        return "";
    const char *text =
        bb_text_format(page->arena, " %s %s", preposition, bb_page_text(page, report->package));
    if (!bad->version && !bad->commit)
        return text;
    return bb_text_format(page->arena, "%s %s", text,
                          bad->version ? bb_page_text(page, bad->version)
                                       : bb_page_commit(page, bad->commit, NULL));
}

static bool names_something(const struct bb_finding *finding)
{
    return !causes[finding->cause].title;
}

static const char *release_at_fault(const struct bb_page *page, const struct bb_finding *finding)
{
    const char *version =
        page->report->find_fix ? finding->fix_version : finding->first_bad_version;
    if (finding->open || !finding->package)
        return "a release that is not yet proven";
    const char *text = bb_text_format(page->arena, "%s%s%s", bb_page_text(page, finding->package),
                                      version ? " " : "", bb_page_text(page, version));
    BB_EACH (const char *, partner, &finding->together_with)
        text = bb_text_format(page->arena, "%s %s %s", text,
                              partner == finding->together_with.items ? "together with" : "and",
                              bb_page_text(page, *partner));
    return text;
}

/* What a finding blames. */
static const char *blamed(const struct bb_page *page, const struct bb_finding *finding)
{
    if (finding->cause != BB_CAUSE_UPSTREAM_COMMIT)
        return release_at_fault(page, finding);
    if (finding->culprit.commit)
        return finding->reverts.len ? "an upstream revert" : "an upstream commit";
    if (finding->candidates.len < 2)
        return "a change that is not yet proven";
    return bb_text_format(page->arena, "one of %zu upstream commits", finding->candidates.len);
}

const char *bb_page_finding_title(const struct bb_page *page, const struct bb_finding *finding)
{
    if (!names_something(finding))
        return causes[finding->cause].title;
    char *title = bb_text_copy(page->arena, blamed(page, finding));
    if (finding->cause == BB_CAUSE_UPSTREAM_COMMIT || finding->open)
        title[0] = (char)(title[0] - 'a' + 'A');
    return title;
}

static const char *conclusion(const struct bb_page *page)
{
    const struct bb_report *report = page->report;
    const struct bb_finding *finding = report->findings.items;
    if (!report->findings.len)
        return bb_text_format(page->arena, "No cause was found for the roll%s", target(page, "to"));
    if (report->findings.len > 1)
        return bb_text_format(page->arena,
                              report->find_fix ? "The search for a fix%s has %zu findings"
                                               : "The bisection of the roll%s has %zu findings",
                              target(page, "to"), report->findings.len);
    if (!names_something(finding))
        return bb_text_format(page->arena, "%sroll%s%s", causes[finding->cause].before,
                              target(page, "to"), causes[finding->cause].after);
    if (report->find_fix)
        return bb_text_format(page->arena, "The failure was fixed by %s", blamed(page, finding));
    return bb_text_format(page->arena, "The roll%s broke on %s", target(page, "to"),
                          blamed(page, finding));
}

/* ": 12 commits remain", for the failure that has most. */
static const char *commits_left(const struct bb_page *page)
{
    size_t left = page->report->findings.len ? 0 : page->report->commits;
    BB_EACH (const struct bb_finding, finding, &page->report->findings)
        if (bb_finding_is_open(finding))
            left = BB_MAX(left, finding->candidates.len ? finding->candidates.len
                                                        : page->report->commits);
    return left ? bb_text_format(page->arena, ": %s %s", bb_page_count(page, left, "commit"),
                                 left == 1 ? "remains" : "remain")
                : "";
}

const char *bb_page_headline(const struct bb_page *page)
{
    const char *work = page->report->find_fix ? "search for a fix" : "bisection of the roll";
    switch (page->report->status) {
    case BB_STATUS_RUNNING:
        return bb_text_format(page->arena, "The %s%s is under way%s", work, target(page, "to"),
                              commits_left(page));
    case BB_STATUS_STOPPED:
        return bb_text_format(page->arena, "The %s%s stopped early%s", work, target(page, "to"),
                              commits_left(page));
    case BB_STATUS_PLANNED:
        return bb_text_format(page->arena, "A plan for the %s%s", work, target(page, "to"));
    case BB_STATUS_NOTHING_FAILS:
        return bb_text_format(page->arena, "Nothing fails%s", target(page, "with"));
    case BB_STATUS_EXPLAINED:
    case BB_STATUS_INCONCLUSIVE:
        break;
    }
    return conclusion(page);
}
