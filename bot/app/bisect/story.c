/* What goes with a culprit: what it undid, what undoes it later, the downstream change that is
 * tied to it, and whether reverting it at the bad end helps. */
#include "bisection.h"

#include "bisectbot/wheel/version.h"

enum {
    FIXES_TRIED_MAX = 3
};

/* The first wheel after the bad end that holds the commit, or NULL. */
static int first_wheel_with(struct bb_bisection *b, const char *commit,
                            const struct bb_published **found, struct bb_error *err)
{
    struct bb_job *job = &b->job;
    const char *last = b->new_end.end.version;
    int date = 0;
    *found = NULL;
    if (!bb_job_uses_wheels(job))
        return 0;
    for (size_t i = 0; !b->new_end.end.version && i < b->range.graph.len; i++)
        last = b->range.releases[i] ? b->range.releases[i]->version : last;
    if (bb_range_date(job, commit, -1, &date, err) < 0)
        return -1;
    BB_EACH (const struct bb_release *, release, &job->listing->usable) {
        const struct bb_published *wheel = NULL;
        bool holds = false;
        if ((last && bb_version_compare((*release)->version, last) <= 0) ||
            ((*release)->date && (*release)->date < date))
            continue;
        if (bb_job_locate(job, *release, &wheel, err) < 0 ||
            (wheel->commit &&
             bb_repo_is_ancestor(job->repo, commit, wheel->commit, &holds, err) < 0))
            return -1;
        if (holds) {
            *found = wheel;
            break;
        }
    }
    return 0;
}

/* A commit beyond the bad end, made without a build if that is possible, or with one if `--prove`
 * and the budget allow. False if neither. */
static int candidate_beyond(struct bb_bisection *b, const struct bb_inquiry *inquiry,
                            const char *commit, struct bb_candidate *candidate, bool *possible,
                            struct bb_error *err)
{
    struct bb_job *job = &b->job;
    struct bb_candidate bad;
    struct bb_graph step;
    struct bb_graph_options options = {.good = b->new_end.end.commit,
                                       .bad = commit,
                                       .ignore = job->config->upstream.ignore,
                                       .overlay = job->config->build.overlay};
    *candidate = (struct bb_candidate){.commit = commit, .from = bb_job_unpublished(job)};
    *possible = candidate->from == BB_FROM_SOURCE ||
                (candidate->from == BB_FROM_BUILD && b->options->prove && !bb_budget_is_spent(b));
    if (candidate->from == BB_FROM_SOURCE || job->config->test.source || inquiry->builds_only ||
        !bb_ends_failing(b, &bad))
        return 0;
    if (bb_graph_load(job->arena, job->repo, &options, &step, err) < 0)
        return -1;
    if (step.commits[step.good].binary == step.commits[step.bad].binary) {
        *candidate = (struct bb_candidate){.commit = commit,
                                           .from = BB_FROM_OVERLAY,
                                           .base = bad.commit,
                                           .base_from = bad.from,
                                           .version = bad.version};
        *possible = true;
    }
    return 0;
}

static int try_fix(struct bb_bisection *b, struct bb_inquiry *inquiry, const struct bb_change *fix,
                   struct bb_error *err)
{
    struct bb_finding *finding = &inquiry->finding;
    const struct bb_published *wheel = NULL;
    struct bb_candidate candidate = {0};
    enum bb_outcome outcome = BB_OUTCOME_UNKNOWN;
    bool possible = true;
    if (!inquiry->builds_only && first_wheel_with(b, fix->commit, &wheel, err) < 0)
        return -1;
    if (wheel)
        candidate =
            (struct bb_candidate){.commit = wheel->commit, .version = wheel->release->version};
    else if (candidate_beyond(b, inquiry, fix->commit, &candidate, &possible, err) < 0)
        return -1;
    if (possible && bb_inquiry_try(b, inquiry, &candidate, bb_inquiry_passes_needed(inquiry),
                                   &outcome, err) < 0)
        return -1;
    if (outcome == BB_OUTCOME_PRESENT) {
        bb_note(b, "%.7s looks like a fix for %.7s, but the failure is still there with it.",
                fix->commit, finding->culprit.commit);
        return 0;
    }
    if (possible && outcome == BB_OUTCOME_UNKNOWN)
        bb_note(b, "%s holds the fix, but something else fails there first.",
                bb_candidate_describe(&b->job, &candidate));
    finding->fixed_by = *fix;
    finding->fix_tested = outcome == BB_OUTCOME_ABSENT;
    finding->fix_version = wheel ? wheel->release->version : NULL;
    if (finding->fix_tested)
        BB_PUSH(b->job.arena, &finding->timeline,
                (struct bb_mark){candidate.commit, finding->fix_version, outcome, false});
    return 0;
}

static int find_fix(struct bb_bisection *b, struct bb_inquiry *inquiry, struct bb_error *err)
{
    struct bb_finding *finding = &inquiry->finding;
    struct bb_changes fixes = {0};
    if (bb_history_fixes(b->job.arena, b->job.history, finding->culprit.commit,
                         b->new_end.end.commit, &fixes, err) < 0)
        return -1;
    for (size_t i = 0; i < BB_MIN(fixes.len, FIXES_TRIED_MAX) && !finding->fixed_by.commit; i++)
        if (try_fix(b, inquiry, &fixes.items[i], err) < 0)
            return -1;
    return 0;
}

static int prove(struct bb_bisection *b, struct bb_inquiry *inquiry, struct bb_error *err)
{
    struct bb_job *job = &b->job;
    struct bb_finding *finding = &inquiry->finding;
    struct bb_candidate candidate;
    enum bb_outcome outcome = BB_OUTCOME_UNKNOWN;
    const char *reverted = NULL;
    bool possible = false;
    /* Where another failure hides this one at the bad end, a revert there shows nothing. */
    if (!bb_inquiry_tally(b, inquiry, inquiry->range->graph.bad).present)
        return 0;
    if (bb_repo_revert(job->arena, job->repo, finding->culprit.commit, b->new_end.end.commit,
                       &reverted, err) < 0)
        return -1;
    if (!reverted) {
        finding->proof = BB_PROOF_DOES_NOT_APPLY;
        return 0;
    }
    if (candidate_beyond(b, inquiry, reverted, &candidate, &possible, err) < 0 ||
        (possible && bb_inquiry_try(b, inquiry, &candidate, bb_inquiry_passes_needed(inquiry),
                                    &outcome, err) < 0))
        return -1;
    if (outcome != BB_OUTCOME_UNKNOWN)
        finding->proof = outcome == BB_OUTCOME_ABSENT ? BB_PROOF_CONFIRMED : BB_PROOF_REFUTED;
    return 0;
}

static int find_companions(struct bb_bisection *b, struct bb_finding *finding, struct bb_error *err)
{
    struct bb_job *job = &b->job;
    struct bb_changes upstream = {0};
    if (bb_history_reverts(job->arena, job->history, finding->culprit.commit, &finding->reverts,
                           err) < 0)
        return -1;
    BB_EACH (const struct bb_change, change, &finding->reverts)
        BB_PUSH(job->arena, &upstream, *change);
    BB_PUSH(job->arena, &upstream, finding->culprit);
    /* Whoever last touched the failing lines is a lead only when something was taken back. */
    return bb_companions_find(job->arena, b->finder, &upstream,
                              finding->reverts.len ? &finding->failure : NULL, &finding->companions,
                              err);
}

static bool was_told(const struct bb_bisection *b, const struct bb_inquiry *inquiry)
{
    for (size_t i = 0; b->inquiries.items[i] != inquiry; i++)
        if (!b->inquiries.items[i]->dropped &&
            bb_text_equal(b->inquiries.items[i]->finding.culprit.commit,
                          inquiry->finding.culprit.commit))
            return true;
    return false;
}

/* A downstream commit that only followed an upstream change is not at fault for its revert. */
static int pass_blame_to_revert(struct bb_bisection *b, struct bb_finding *finding,
                                struct bb_error *err)
{
    BB_EACH (const struct bb_followed_revert, followed, &b->followed_reverts) {
        if (followed->cleared || !bb_text_equal(followed->follower, finding->culprit.commit))
            continue;
        finding->cause = BB_CAUSE_UPSTREAM_COMMIT;
        finding->merged_by = (struct bb_change){0};
        finding->diff_lines = NULL;
        finding->timeline.len = 0;
        finding->confidence = 0;
        finding->evidence = bb_text_format(
            b->job.arena,
            "The failure starts with %.7s here, which depends on the change that this reverts. "
            "No commit between that change and its revert could be tested.",
            followed->follower);
        return bb_history_change(b->job.arena, b->job.history, b->range.graph.ids[followed->revert],
                                 &finding->culprit, err);
    }
    return 0;
}

int bb_story_tell(struct bb_bisection *b, struct bb_inquiry *inquiry, struct bb_error *err)
{
    if (inquiry->range->upstream && pass_blame_to_revert(b, &inquiry->finding, err) < 0)
        return -1;
    if (!inquiry->finding.culprit.commit || inquiry->finding.cause != BB_CAUSE_UPSTREAM_COMMIT ||
        was_told(b, inquiry))
        return 0;
    if (bb_excuse(b, find_companions(b, &inquiry->finding, err), err) < 0)
        return -1;
    if (!b->options->find_fix && (bb_excuse(b, find_fix(b, inquiry, err), err) < 0 ||
                                  bb_excuse(b, prove(b, inquiry, err), err) < 0))
        return -1;
    inquiry->finding.advice = bb_advice_for_change(b, inquiry);
    return 0;
}
