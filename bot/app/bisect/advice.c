/* What a maintainer should do about a finding of the search. */
#include "bisection.h"

#include "bisectbot/base/buf.h"

enum {
    DRIFTS_NAMED_MAX = 5
};

const char *bb_advice_drift(const struct bb_bisection *b)
{
    const struct bb_drifts *drifts = &b->report->drifted;
    struct bb_buf text = {0};
    for (size_t i = 0; i < BB_MIN(drifts->len, DRIFTS_NAMED_MAX); i++)
        bb_buf_printf(&text, "%s %s %s to %s",
                      i ? "," : " Since the last passing log:", drifts->items[i].name,
                      drifts->items[i].before, drifts->items[i].after);
    if (drifts->len)
        bb_buf_puts(&text, drifts->len > DRIFTS_NAMED_MAX ? ", and more." : ".");
    return bb_buf_finish(&text, b->job.arena);
}

static const struct bb_companion *find_companion(const struct bb_finding *finding, bool open)
{
    BB_EACH (const struct bb_companion, companion, &finding->companions)
        if (companion->open == open)
            return companion;
    return NULL;
}

static void advise_on_fix(struct bb_buf *text, const struct bb_finding *finding)
{
    bb_buf_printf(text, "It was %s in %.7s", finding->reverts.len ? "relanded" : "undone",
                  finding->fixed_by.commit);
    if (finding->fix_version)
        bb_buf_printf(text, "; roll to %s or later", finding->fix_version);
    else
        bb_buf_puts(text, "; roll to a version that holds that commit");
    bb_buf_puts(text, finding->fix_tested ? "." : ". No test has shown that yet.");
}

static void advise_on_culprit(struct bb_buf *text, const struct bb_finding *finding)
{
    const struct bb_companion *merged = find_companion(finding, false);
    const struct bb_companion *waiting = find_companion(finding, true);
    if (finding->fixed_by.commit)
        advise_on_fix(text, finding);
    else if (waiting)
        bb_buf_printf(text, "Merge pull request %lld with the roll: it already adapts to this.",
                      (long long)waiting->change.pr);
    else if (finding->reverts.len && merged)
        bb_buf_printf(text, "Wait for the reland, or revert %.7s here along with the roll.",
                      merged->change.commit);
    else if (finding->reverts.len)
        bb_buf_puts(text, "Wait for the reland, or stop relying on what was reverted.");
    else
        bb_buf_puts(text, "Adapt to this change along with the roll or, if the break was not "
                          "meant, report it upstream.");
    if (finding->proof == BB_PROOF_REFUTED)
        bb_buf_puts(text, " Reverting it alone would not be enough: a later change keeps the "
                          "failure alive.");
}

static void advise_on_range(struct bb_buf *text, const struct bb_bisection *b,
                            const struct bb_inquiry *inquiry)
{
    if (inquiry->decision.verdict == BB_VERDICT_GO_ON || bb_budget_is_spent(b))
        bb_buf_puts(text, "Continue the job to narrow the range; no finished work is repeated.");
    else if (b->cannot_build)
        bb_buf_puts(text, "Mend build.run or the machine, then bisect again with --fresh.");
    else if (!inquiry->range->upstream && bb_job_unpublished(&b->job) == BB_FROM_WHEEL)
        bb_buf_puts(text, "Set build.run to find the commit, or read the suspects' diffs.");
    else
        bb_buf_puts(text, "Read these commits' diffs. If a known break is what hides the failure, "
                          "test.patches can bridge it.");
}

static void advise_on_wheels(struct bb_buf *text, const struct bb_finding *finding)
{
    if (finding->cause == BB_CAUSE_SOURCE_BUILD) {
        bb_buf_puts(text, "Use the published wheel, or compare build.run, its flags and the "
                          "toolchain with those of the upstream's own builds.");
        return;
    }
    /* The log cannot show this: a name of the old ABI has no tag, and looks like any other. */
    if (finding->failure.kind == BB_KIND_SYMBOL)
        bb_buf_puts(text, "A symbol that the source has and the wheel lacks usually means that the "
                          "wheels now have `_GLIBCXX_USE_CXX11_ABI=1` and the downstream has 0. ");
    bb_buf_puts(text,
                finding->failure.kind == BB_KIND_ABI || finding->failure.kind == BB_KIND_SYMBOL
                    ? "Build the downstream with the C++ ABI that the new wheels have"
                    : "Report the wheel or its sibling to the upstream's release engineers");
    if (finding->last_good_version)
        bb_buf_printf(text, ", or stay on %s", finding->last_good_version);
    bb_buf_puts(text, ". No commit is to blame.");
}

const char *bb_advice_for_change(const struct bb_bisection *b, const struct bb_inquiry *inquiry)
{
    const struct bb_finding *finding = &inquiry->finding;
    struct bb_buf text = {0};
    if (finding->cause != BB_CAUSE_UPSTREAM_COMMIT && finding->cause != BB_CAUSE_DOWNSTREAM_COMMIT)
        advise_on_wheels(&text, finding);
    else if (!finding->culprit.commit)
        advise_on_range(&text, b, inquiry);
    else if (finding->cause == BB_CAUSE_DOWNSTREAM_COMMIT)
        bb_buf_puts(&text, "Fix or revert that commit here: the roll is not the cause.");
    else if (b->options->find_fix)
        bb_buf_printf(&text, "Roll to %s or later.",
                      finding->fix_version ? finding->fix_version
                                           : bb_job_short(&b->job, finding->culprit.commit));
    else
        advise_on_culprit(&text, finding);
    if (b->report->newest_passing && !inquiry->range->upstream)
        bb_buf_printf(&text, " The newest version in the range that passes everything is %s.",
                      b->report->newest_passing);
    return bb_buf_finish(&text, b->job.arena);
}

const char *bb_reproduce_command(const struct bb_bisection *b)
{
    const struct bb_point *points[] = {&b->old_end, &b->new_end};
    struct bb_buf text = {0};
    bb_buf_puts(&text, b->options->find_fix ? "bisectbot run --find fix" : "bisectbot run");
    for (size_t i = 0; i < BB_COUNT(points); i++)
        bb_buf_printf(&text, " --%s %s", (i == 0) == b->options->find_fix ? "bad" : "good",
                      points[i]->release ? points[i]->release->version : points[i]->end.commit);
    BB_EACH (const char *, test, &b->options->tests)
        bb_buf_printf(&text, " --test '%s'", bb_text_replace(b->job.arena, *test, "'", "'\\''"));
    if (b->last_green)
        bb_buf_printf(&text, " --last-green %s", b->last_green);
    return bb_buf_finish(&text, b->job.arena);
}
