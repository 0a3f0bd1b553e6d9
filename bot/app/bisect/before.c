/* The control experiments for a failure that the good end shows too. */
#include "bisection.h"

#include "bisectbot/base/regex.h"
#include "bisectbot/git/program.h"

enum {
    WINDOWS_MAX = 3,
    RUNS_TO_CLEAR = 10, /* where the search, which learns the rate, has nothing to search */
    RUNS_TO_SHOW = 2,   /* of a failure that is not flaky */
};

/* A revert that no companion points to is worth a build only with this much suspicion. */
static const double WINDOW_SCORE = 0.15;

static int narrow_to(struct bb_bisection *b, struct bb_inquiry *inquiry, size_t commit,
                     struct bb_error *err)
{
    struct bb_job *job = &b->job;
    const struct bb_release *release = b->range.releases[commit];
    struct bb_point old = {{b->range.graph.ids[commit], release ? release->version : NULL, NULL},
                           release};
    inquiry->range = BB_NEW(job->arena, struct bb_range);
    inquiry->ranking = (struct bb_ranking){0};
    bb_note(b,
            "The good end fails too, and %.7s inside the range passes, so the search began there.",
            old.end.commit);
    return bb_load_upstream_range(b, &old, inquiry->range, err);
}

static struct bb_followed_revert *find_followed(const struct bb_bisection *b, size_t revert)
{
    BB_EACH (struct bb_followed_revert, followed, &b->followed_reverts)
        if (followed->revert == revert)
            return followed;
    return NULL;
}

static int try_window(struct bb_bisection *b, struct bb_inquiry *inquiry, size_t revert,
                      const struct bb_probe *probe, struct bb_error *err)
{
    struct bb_candidate candidate = bb_range_candidate(&b->range, probe);
    struct bb_followed_revert *followed = find_followed(b, revert);
    enum bb_outcome outcome = BB_OUTCOME_UNKNOWN;
    if (bb_inquiry_try(b, inquiry, &candidate, RUNS_TO_SHOW, &outcome, err) < 0)
        return -1;
    if (followed && outcome == BB_OUTCOME_PRESENT)
        followed->cleared = true;
    return outcome == BB_OUTCOME_ABSENT ? narrow_to(b, inquiry, probe->commit, err) : 0;
}

/* The newest wheel that holds the change and not yet its revert, or BB_NO_COMMIT. */
static size_t wheel_inside(struct bb_bisection *b, const struct bb_undo *undo)
{
    const bool *landed = bb_range_descendants(b->job.arena, &b->range, undo->commit);
    const bool *undone = bb_range_descendants(b->job.arena, &b->range, undo->undone_by);
    for (size_t i = b->range.graph.len; i-- > 0;)
        if (b->range.releases[i] && landed[i] && !undone[i])
            return i;
    return BB_NO_COMMIT;
}

/* Where a change landed and was reverted inside the range, and the downstream followed it, only the
 * commits between the two pass. */
static int try_windows(struct bb_bisection *b, struct bb_inquiry *inquiry, bool followed,
                       struct bb_error *err)
{
    const struct bb_graph *graph = &b->range.graph;
    enum bb_origin origin = bb_job_unpublished(&b->job);
    size_t tried = 0;
    for (size_t i = b->range.undos.len; i-- > 0 && inquiry->range == &b->range;) {
        const struct bb_undo *undo = &b->range.undos.items[i];
        const struct bb_search_commit *revert = &graph->commits[undo->undone_by];
        if (revert->outside || (find_followed(b, undo->undone_by) != NULL) != followed)
            continue;
        struct bb_probe probe = {.commit = wheel_inside(b, undo), .from = BB_FROM_WHEEL};
        if (probe.commit == BB_NO_COMMIT || inquiry->builds_only) {
            bool likely = followed || inquiry->ranking.scores[undo->undone_by] >= WINDOW_SCORE;
            probe = (struct bb_probe){.commit = revert->parents[0], .from = origin};
            if (!likely || origin == BB_FROM_WHEEL || bb_budget_is_spent(b) ||
                graph->commits[probe.commit].skipped || tried++ >= WINDOWS_MAX)
                continue;
            if (origin == BB_FROM_BUILD && bb_report_progress(b, err) < 0)
                return -1;
        }
        if (try_window(b, inquiry, undo->undone_by, &probe, err) < 0)
            return -1;
    }
    return 0;
}

/* Whether the downstream at `commit` holds the name of none of the failing tests. */
static int tests_are_new(struct bb_bisection *b, const struct bb_failure *failure,
                         const char *commit, bool *are_new, struct bb_error *err)
{
    struct bb_job *job = &b->job;
    struct bb_git_call call = {.git_dir = bb_repo_path(job->snapshot.repo)};
    struct bb_capture then = {0}, now = {0};
    *are_new = failure->tests.len > 0;
    for (size_t i = 0; *are_new && i < failure->tests.len; i++) {
        const char *name =
            bb_regex_capture(job->arena, "(\\w+)(?:\\[.*\\])?$", failure->tests.items[i]);
        const char *trees[] = {commit, job->snapshot.commit};
        struct bb_capture *captures[] = {&then, &now};
        for (size_t k = 0; name && k < BB_COUNT(trees); k++) {
            call.args = BB_TEXTS("grep", "-q", "-I", "-w", "-F", "-e", name, trees[k]);
            struct bb_command command = bb_git_command(job->arena, &call);
            if (bb_process_run(job->arena, job->context->loop, &command, NULL, captures[k], err) <
                0)
                return -1;
        }
        /* A generated name stands in neither tree, and so says nothing. */
        *are_new = name && then.status.code == 1 && now.status.code == 0;
    }
    return 0;
}

/* --last-green or, failing that, the commit that set the good pin, which passed in its day. */
static int find_last_green(struct bb_bisection *b, const char **commit, struct bb_error *err)
{
    struct bb_job *job = &b->job;
    const char *ref = b->options->last_green ? b->options->last_green : b->pin_held_at;
    struct bb_pin previous = {0};
    const char *held_at = NULL;
    *commit = NULL;
    if (!ref && job->snapshot.has_history && bb_pin_name(&job->pin) && !b->options->good) {
        struct bb_commit each = {0};
        if (bb_pins_previous(job->arena, job->context, "HEAD", &previous, &held_at, err) < 0)
            return -1;
        for (ref = job->snapshot.head; ref; ref = each.parents.items[0]) {
            struct bb_pin pin = {0};
            if (bb_repo_commit(job->arena, job->snapshot.repo, ref, &each, err) < 0)
                return -1;
            if (!each.parents.len || bb_text_equal(each.parents.items[0], held_at))
                break;
            if (!held_at &&
                bb_pins_read(job->arena, job->context, each.parents.items[0], &pin, err) < 0)
                return -1;
            if (!held_at && !bb_pin_name(&pin))
                break;
        }
    }
    return ref ? bb_snapshot_import(job->arena, &job->snapshot_options, &job->snapshot, ref, commit,
                                    err)
               : 0;
}

static void settle_environment(struct bb_bisection *b, struct bb_inquiry *inquiry,
                               const struct bb_candidate *good)
{
    struct bb_arena *arena = b->job.arena;
    bool known = good->downstream || b->options->baseline;
    bb_inquiry_settle(
        inquiry, BB_CAUSE_ENVIRONMENT,
        bb_text_format(arena, "The good end fails in the same way: %s.%s",
                       bb_candidate_describe(&b->job, good), bb_advice_drift(b)),
        known ? "The roll is not the cause. Compare the CI image, the tools and the other packages "
                "with the last passing run's (--baseline LOG lists what drifted), and pin what "
                "moved. Bisect again with --fresh once the machine has changed."
              : "The roll is not the cause. Give --last-green the downstream commit that last "
                "passed, to tell a downstream change from one in the environment.");
    inquiry->open = !known;
}

static int bisect_downstream(struct bb_bisection *b, struct bb_inquiry *inquiry,
                             const struct bb_candidate *upstream, const char *last_green,
                             struct bb_error *err)
{
    struct bb_job *job = &b->job;
    struct bb_candidate *good = BB_NEW(job->arena, struct bb_candidate);
    enum bb_outcome outcome = BB_OUTCOME_UNKNOWN;
    *good = *upstream;
    good->downstream = job->snapshot.head;
    if (bb_inquiry_try(b, inquiry, good, RUNS_TO_SHOW, &outcome, err) < 0)
        return -1;
    if (outcome != BB_OUTCOME_PRESENT) {
        bool absent = outcome == BB_OUTCOME_ABSENT;
        bb_inquiry_settle(
            inquiry, BB_CAUSE_DOWNSTREAM_COMMIT,
            absent ? "The good end fails with the checkout as it is, and not with its HEAD."
                   : "The good end fails with the checkout as it is and passes with the last green "
                     "commit, but HEAD cannot be tested.",
            absent ? "Look at the uncommitted changes: the roll is not the cause."
                   : "Commit what the tests need and bisect again: the roll is not the cause.");
        inquiry->open = !absent;
        return 0;
    }
    bb_info(job->sink, "the good end fails too; bisecting the downstream from %.7s", last_green);
    inquiry->range = BB_NEW(job->arena, struct bb_range);
    inquiry->ranking = (struct bb_ranking){0};
    int status =
        bb_range_load_downstream(job, last_green, b->options->github, good, inquiry->range, err);
    if (inquiry->range->history)
        BB_PUSH(job->arena, &b->histories, inquiry->range->history);
    return status;
}

static int try_last_green(struct bb_bisection *b, struct bb_inquiry *inquiry,
                          struct bb_candidate *good, struct bb_error *err)
{
    struct bb_job *job = &b->job;
    enum bb_outcome outcome = BB_OUTCOME_UNKNOWN;
    bool are_new = false;
    if (find_last_green(b, &good->downstream, err) < 0)
        return -1;
    if (!good->downstream)
        return 0;
    if (tests_are_new(b, &inquiry->failure, good->downstream, &are_new, err) < 0 ||
        bb_inquiry_try(b, inquiry, good, RUNS_TO_SHOW, &outcome, err) < 0)
        return -1;
    if (outcome != BB_OUTCOME_PRESENT && are_new)
        bb_inquiry_settle(
            inquiry, BB_CAUSE_NEVER_PASSED,
            bb_text_format(job->arena,
                           "The test fails at both ends, and did not exist at %.7s, "
                           "which last passed.",
                           good->downstream),
            "It may need a newer upstream than this roll's: run again with --find fix "
            "to look for the change that makes it pass.");
    else if (outcome == BB_OUTCOME_ABSENT)
        return bisect_downstream(b, inquiry, good, good->downstream, err);
    else if (outcome == BB_OUTCOME_UNKNOWN)
        good->downstream = NULL;
    return 0;
}

static void settle_by_verdict(struct bb_bisection *b, struct bb_inquiry *inquiry,
                              const struct bb_candidate *good)
{
    struct bb_arena *arena = b->job.arena;
    struct bb_decision *decision = &inquiry->decision;
    struct bb_outcomes at = bb_inquiry_tally(b, inquiry, decision->commit);
    const char *what = bb_candidate_describe(&b->job, good);
    if (b->options->find_fix) {
        bb_inquiry_settle(inquiry, BB_CAUSE_NEVER_PASSED,
                          bb_text_format(arena, "It still fails with %s.", what),
                          "No change in this range cures it. Try again when there is a newer one.");
        inquiry->open = true;
    } else if (decision->flaky) {
        bb_inquiry_settle(inquiry, BB_CAUSE_FLAKY_TEST,
                          bb_text_format(arena,
                                         "It failed %zu of %zu runs with %s, before the range.",
                                         at.present, at.present + at.absent, what),
                          "Run the roll again, and fix or quarantine the test: the roll did not "
                          "break it.");
        inquiry->finding.flaky = true;
        inquiry->finding.failure_rate = decision->failure_rate;
    } else if (inquiry->builds_only) {
        bb_inquiry_settle(
            inquiry, BB_CAUSE_SOURCE_BUILD,
            bb_text_format(arena, "Source builds fail at both ends.%s", bb_advice_drift(b)),
            "No commit in the range is the cause. Check build.run, the toolchain and "
            "the image's libraries, or use the published wheel.");
    }
    inquiry->finding.confidence = decision->confidence;
}

/* The good end is off the branch, and what they have in common fails. */
static bool settle_older_break(struct bb_bisection *b, struct bb_inquiry *inquiry)
{
    const struct bb_graph *graph = &inquiry->range->graph;
    struct bb_outcomes good = bb_inquiry_tally(b, inquiry, graph->good);
    if (b->options->find_fix || inquiry->decision.flaky || good.present || !good.absent)
        return false;
    bb_inquiry_settle(
        inquiry, BB_CAUSE_UPSTREAM_COMMIT,
        bb_text_format(b->job.arena,
                       "The good end passes, but %.7s, from which the range starts, "
                       "fails: the good end has a fix that the bad end lacks.",
                       graph->ids[inquiry->decision.commit]),
        "Bisect again from an older --good, or with --find fix towards the good end.");
    inquiry->open = true;
    return true;
}

/* The trial's candidate that showed the failure before the range. */
static struct bb_candidate failing_candidate(const struct bb_bisection *b,
                                             const struct bb_inquiry *inquiry)
{
    struct bb_candidate found;
    bb_ends_passing(b, &found);
    BB_EACH (struct bb_trial *, trial, &b->job.trials) {
        struct bb_probe probe;
        if (!(*trial)->candidate.mixed &&
            bb_range_probe(inquiry->range, &(*trial)->candidate, &probe) &&
            probe.commit == inquiry->decision.commit &&
            bb_inquiry_outcome(b, inquiry, *trial) == BB_OUTCOME_PRESENT)
            return (*trial)->candidate;
    }
    return found;
}

int bb_examine_before(struct bb_bisection *b, struct bb_inquiry *inquiry, struct bb_error *err)
{
    struct bb_candidate good = failing_candidate(b, inquiry);
    if (!inquiry->required) {
        inquiry->dropped = true;
        bb_note(b, "This fails before the range too: %s", inquiry->failure.summary);
        return 0;
    }
    if (!settle_older_break(b, inquiry))
        settle_by_verdict(b, inquiry, &good);
    if (inquiry->settled)
        return 0;
    struct bb_range *range = inquiry->range;
    if (range == &b->range && try_windows(b, inquiry, true, err) < 0)
        return -1;
    if (inquiry->range == &b->range && try_windows(b, inquiry, false, err) < 0)
        return -1;
    if (inquiry->range == &b->range && try_last_green(b, inquiry, &good, err) < 0)
        return -1;
    if (inquiry->range == range && !inquiry->settled)
        settle_environment(b, inquiry, &good);
    return 0;
}

int bb_check_same_commit(struct bb_bisection *b, struct bb_error *err)
{
    struct bb_candidate good;
    if (b->range.graph.inside_count || b->old_end.release == b->new_end.release ||
        !bb_ends_passing(b, &good))
        return 0;
    BB_EACH (struct bb_inquiry *, inquiry, &b->inquiries) {
        enum bb_outcome outcome = BB_OUTCOME_UNKNOWN;
        if (bb_inquiry_is_live(*inquiry) &&
            bb_inquiry_try(b, *inquiry, &good, RUNS_TO_CLEAR, &outcome, err) < 0)
            return -1;
        if (outcome != BB_OUTCOME_ABSENT)
            continue;
        bb_inquiry_settle(*inquiry, BB_CAUSE_WHEEL_BUILD,
                          "Both ends were built from one commit, and only the newer wheel fails.",
                          NULL);
        (*inquiry)->finding.last_good_version = b->old_end.end.version;
        (*inquiry)->finding.first_bad_version = b->new_end.end.version;
        (*inquiry)->finding.advice = bb_advice_for_change(b, *inquiry);
    }
    return 0;
}
