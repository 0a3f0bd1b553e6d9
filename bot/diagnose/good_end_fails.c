/* The experiments for a break that the good end shows too. Each of the steps below either settles
 * the finding or passes it on, with BB_SEARCH_GONE, to the next. */
#include "diagnosis.h"

enum {
    /* Failures in a row that show a break to be steady. Twice as many where something has passed.
     */
    STREAK_QUICK = 12,
    STREAK_SLOW = 4,
    CLEAN_RUNS = 2,
    RUNS_MAX = 80,
    WINDOWS_MAX = 3,
    STEPS_BACK_MAX = 4,
};

static const double QUICK_RUN_S = 30;
/* A revert that the downstream is not known to follow is worth a build with this much suspicion. */
static const double WINDOW_SCORE = 0.15;

struct inquest {
    struct bb_diagnosis *d;
    struct bb_break *b;
    const struct bb_scope *scope;
    struct bb_candidate good;
    struct bb_finding *finding;
};

static enum bb_searched settle(struct inquest *q, enum bb_cause cause, bool open)
{
    q->finding->cause = cause;
    q->finding->open = open;
    return BB_SEARCH_DONE;
}

static size_t streak_needed(const struct inquest *q, bool has_passed)
{
    size_t streak =
        bb_costs(q->d, q->d->facts->range).run < QUICK_RUN_S ? STREAK_QUICK : STREAK_SLOW;
    return has_passed ? 2 * streak : bb_is_steady(q->b) ? CLEAN_RUNS : streak;
}

enum steadiness {
    STEADINESS_WAITING,
    ALWAYS_FAILS,
    COMES_AND_GOES,
    STEADINESS_UNKNOWN,
};

/* Runs the candidate from a clean start until it has failed, passed and failed again, or has failed
 * `needed` times in a row. */
static enum steadiness find_steadiness(struct inquest *q, struct bb_candidate candidate,
                                       size_t needed)
{
    const struct bb_trial *shown = bb_tally(q->d, q->b, &candidate).failing;
    size_t streak = 0, clean_streak = 0, changes = 0, runs = 0;
    bool builds = shown ? bb_trial_build_failed(shown) : q->b->builds_only;
    if (builds)
        candidate = bb_rebuilt(q->d, candidate);
    for (size_t i = 0; i < q->d->facts->trials.len; i++) {
        const struct bb_trial *trial = q->d->facts->trials.items[i];
        if (!q->b->counts[i] || trial->state != BB_TRIAL_DONE ||
            !bb_candidate_same_code(&trial->candidate, &candidate, NULL) ||
            !bb_candidate_same_builds(&trial->candidate, &candidate))
            continue;
        bool clean = bb_candidate_starts_clean(&trial->candidate);
        bool present = q->b->outcomes[i] == BB_OUTCOME_PRESENT,
             absent = q->b->outcomes[i] == BB_OUTCOME_ABSENT;
        if (!present && !absent && trial->result.step <= BB_STEP_INSTALL)
            return STEADINESS_UNKNOWN;
        if (present && bb_trial_build_failed(trial))
            return ALWAYS_FAILS;
        streak = absent ? 0 : streak + present;
        clean_streak = absent ? 0 : clean_streak + (present && clean);
        changes += clean && (changes % 2 ? absent : present);
        runs++;
    }
    if (changes >= 3)
        return COMES_AND_GOES;
    if (streak >= needed && clean_streak >= CLEAN_RUNS)
        return ALWAYS_FAILS;
    if (runs >= RUNS_MAX)
        return STEADINESS_UNKNOWN;
    candidate.purpose = BB_FOR_PROOF;
    bb_want(q->d, q->b, candidate);
    return STEADINESS_WAITING;
}

/* The roll did not break a flaky test, unless the bad end fails every time. */
static enum bb_searched blame_flake(struct inquest *q, const struct bb_candidate *candidate)
{
    struct bb_diagnosis *d = q->d;
    struct bb_candidate bad;
    bb_end_candidate(d, q->b, true, &bad);
    struct bb_tally here = bb_tally(d, q->b, candidate), there = bb_tally(d, q->b, &bad);
    if (!there.absent && there.present + there.unknown < streak_needed(q, true)) {
        bb_want(d, q->b, bad);
        return BB_SEARCH_WAITING;
    }
    q->finding->flaky = true;
    q->finding->failure_rate = (double)here.present / (double)(here.present + here.absent);
    q->finding->failing_trial = here.failing->id;
    q->finding->passing_trial = here.passing->id;
    bb_say(d, &q->finding->grounds, BB_SAY_FLAKY_AT_GOOD_END, bb_name(d, candidate),
           bb_number(d, here.present), bb_number(d, here.present + here.absent));
    if (!there.absent)
        bb_say(d, &q->finding->grounds, BB_SAY_BAD_END_NEVER_PASSES, bb_number(d, there.present));
    bb_say(d, &q->finding->actions, BB_DO_FIX_FLAKE);
    return settle(q, there.absent ? BB_CAUSE_FLAKY_TEST : BB_CAUSE_GOOD_END_FAILS, !there.absent);
}

/* The last trial, of any round, that passed with the same code as one that failed after it. */
static const struct bb_trial *passed_and_then_failed(const struct inquest *q)
{
    const struct bb_trials *trials = &q->d->facts->trials;
    for (size_t early = trials->len; early-- > 0;) {
        const struct bb_trial *trial = trials->items[early];
        if (q->b->outcomes[early] != BB_OUTCOME_ABSENT ||
            bb_candidate_is_mixed(&trial->candidate) || trial->result.kept_folder)
            continue;
        for (size_t late = early + 1; late < trials->len; late++)
            if (q->b->outcomes[late] == BB_OUTCOME_PRESENT &&
                bb_candidate_same_code(&trial->candidate, &trials->items[late]->candidate, NULL))
                return trial;
    }
    return NULL;
}

static enum bb_searched check_chance_and_machine(struct inquest *q)
{
    struct bb_diagnosis *d = q->d;
    const struct bb_trial *passed = passed_and_then_failed(q);
    struct bb_tally tally = bb_tally(d, q->b, &q->good);
    enum steadiness steadiness = find_steadiness(q, q->good, streak_needed(q, tally.absent > 0));
    if (steadiness == STEADINESS_WAITING)
        return BB_SEARCH_WAITING;
    if (steadiness == COMES_AND_GOES)
        return blame_flake(q, &q->good);
    if (steadiness == STEADINESS_UNKNOWN)
        return bb_withdraw(d, q->b, 0, q->finding);
    q->finding->failing_trial = tally.failing->id;
    if (!passed)
        return BB_SEARCH_GONE;

    struct bb_candidate again = bb_code_of(passed);
    steadiness = find_steadiness(q, again, streak_needed(q, !passed->borrowed));
    if (steadiness != ALWAYS_FAILS)
        return steadiness == STEADINESS_WAITING ? BB_SEARCH_WAITING : BB_SEARCH_GONE;
    q->finding->passing_trial = passed->id;
    bb_say(d, &q->finding->grounds,
           passed->borrowed ? BB_SAY_PASSED_IN_EARLIER_JOB : BB_SAY_PASSED_EARLIER,
           bb_name(d, &again));
    bb_say_drift(d, &q->good, q->finding);
    bb_say(d, &q->finding->actions,
           passed->borrowed ? BB_DO_COMPARE_ENVIRONMENT : BB_DO_STEADY_MACHINE);
    /* If the bad end failed before the change too, the roll's own cause is still unknown. */
    return settle(q, passed->borrowed ? BB_CAUSE_ENVIRONMENT : BB_CAUSE_MACHINE_CHANGED,
                  !passed->borrowed);
}

/* Searches another range of the upstream, whose old end was seen to pass. */
static enum bb_searched search_instead(struct inquest *q, const struct bb_axis *axis,
                                       enum bb_says why, const struct bb_candidate *passing)
{
    struct bb_finding before = *q->finding;
    struct bb_scope scope = {.axis = axis, .rest = q->scope->rest};
    enum bb_searched searched =
        bb_search_upstream(q->d, q->b, scope, &(struct bb_boundary){.finding = q->finding});
    if (searched == BB_SEARCH_DONE)
        bb_say(q->d, &q->finding->grounds, why, bb_name(q->d, &q->good), bb_name(q->d, passing));
    if (searched == BB_SEARCH_DONE || searched == BB_SEARCH_WAITING)
        return searched;
    *q->finding = before;
    return BB_SEARCH_GONE;
}

static enum bb_searched look_further_back(struct inquest *q, bool may_build, enum bb_says why)
{
    const struct bb_revision *upstream = bb_candidate_find(&q->good, BB_THE_UPSTREAM);
    struct bb_end from = {.commit = upstream->commit,
                          .version = upstream->base ? NULL : upstream->version};
    for (size_t steps = 1; steps <= STEPS_BACK_MAX; steps++) {
        const struct bb_answer *earlier =
            bb_ask(q->d, (struct bb_question){.kind = BB_ASK_EARLIER,
                                              .component = upstream->component,
                                              .to = from,
                                              .steps = steps,
                                              .optional = true});
        if (!earlier)
            return BB_SEARCH_WAITING;
        struct bb_scope scope = {
            .axis = earlier->axis, .rest = q->scope->rest, .avoids_builds = !may_build};
        struct bb_candidate old;
        if (!scope.axis || !bb_cheapest_at(q->d, q->b, &scope, scope.axis->old_end, &old))
            break;
        enum bb_seen seen = bb_try_candidate(q->d, q->b, &old);
        if (seen == BB_SEEN_ABSENT)
            return search_instead(q, scope.axis, why, &old);
        if (seen != BB_SEEN_PRESENT)
            return seen == BB_SEEN_WAITING ? BB_SEARCH_WAITING : BB_SEARCH_GONE;
    }
    return BB_SEARCH_GONE;
}

/* The good end lies on a release branch and passes, and the commit where that branch began fails.
 */
static enum bb_searched check_branch_point(struct inquest *q)
{
    struct bb_candidate end;
    const struct bb_revision *failing = bb_candidate_find(&q->good, BB_THE_UPSTREAM);
    if (!q->scope || !failing->commit || bb_text_equal(failing->commit, q->d->facts->good.commit) ||
        !bb_end_candidate(q->d, q->b, false, &end))
        return BB_SEARCH_GONE;
    end = bb_candidate_with(q->d->arena, q->scope->rest, *bb_candidate_find(&end, BB_THE_UPSTREAM));
    enum bb_seen seen = bb_try_candidate(q->d, q->b, &end);
    if (seen == BB_SEEN_WAITING || seen == BB_SEEN_PRESENT)
        return seen == BB_SEEN_WAITING ? BB_SEARCH_WAITING : BB_SEARCH_GONE;
    enum bb_searched searched = look_further_back(q, true, BB_SAY_SEARCHED_BEFORE_BRANCH);
    if (searched != BB_SEARCH_GONE)
        return searched;
    bb_say(q->d, &q->finding->grounds, BB_SAY_BRANCH_POINT_FAILS, bb_name(q->d, &q->good));
    bb_say(q->d, &q->finding->actions, BB_DO_GIVE_OLDER_GOOD);
    return settle(q, BB_CAUSE_UPSTREAM_COMMIT, true);
}

static bool is_suspected(const struct inquest *q, const char *commit)
{
    BB_EACH (const struct bb_suspect, suspect, &q->b->suspects)
        if (suspect->score >= WINDOW_SCORE && bb_text_equal(suspect->change.commit, commit))
            return true;
    return false;
}

/* Where a change landed and was reverted inside the range, and the downstream followed it, only the
 * commits between the two pass. */
static enum bb_searched try_windows(struct inquest *q, bool followed)
{
    struct bb_diagnosis *d = q->d;
    const struct bb_axis *axis = q->scope ? q->scope->axis : NULL;
    size_t built = 0;
    for (size_t landed = axis && axis->ids ? axis->len : 0; landed-- > 0;) {
        size_t revert = axis->commits[landed].undone_by;
        if (revert == BB_NO_COMMIT || axis->commits[revert].outside ||
            (axis->followed_by[revert] != NULL) != followed)
            continue;
        const bool *has_change = bb_descendants(d->scratch, axis, landed);
        const bool *has_revert = bb_descendants(d->scratch, axis, revert);
        size_t inside = axis->commits[revert].parents[0];
        for (size_t i = 0; i < axis->len && !q->b->builds_only; i++)
            inside = axis->versions[i] && has_change[i] && !has_revert[i] ? i : inside;
        struct bb_candidate candidate;
        bool likely = followed || is_suspected(q, axis->ids[revert]);
        if (!bb_cheapest_at(d, q->b, q->scope, inside, &candidate) ||
            (!axis->versions[inside] && (!likely || built++ >= WINDOWS_MAX)))
            continue;
        enum bb_seen seen = bb_try_candidate(d, q->b, &candidate);
        if (seen == BB_SEEN_WAITING)
            return BB_SEARCH_WAITING;
        if (seen != BB_SEEN_ABSENT)
            continue;
        const struct bb_answer *rest =
            bb_ask(d, (struct bb_question){.kind = BB_ASK_COMMITS,
                                           .component = axis->component,
                                           .from = bb_axis_end(axis, inside),
                                           .to = bb_axis_end(axis, axis->new_end)});
        if (!rest)
            return BB_SEARCH_WAITING;
        return rest->axis ? search_instead(q, rest->axis, BB_SAY_SEARCHED_FROM, &candidate)
                          : BB_SEARCH_GONE;
    }
    return BB_SEARCH_GONE;
}

static struct bb_candidate with_downstream(const struct inquest *q, const char *commit)
{
    return bb_candidate_with(q->d->arena, q->good,
                             (struct bb_revision){.component = {BB_DOWNSTREAM, NULL},
                                                  .commit = commit,
                                                  .from = BB_FROM_SOURCE});
}

static enum bb_searched blame_uncommitted(struct inquest *q, const struct bb_candidate *head,
                                          enum bb_seen seen)
{
    enum bb_proved proved = seen == BB_SEEN_ABSENT
                                ? bb_prove(q->d, q->b, q->good, *head, true, q->finding)
                                : BB_PROOF_BLOCKED;
    if (proved == BB_PROVED_WAITING)
        return BB_SEARCH_WAITING;
    if (proved != BB_PROVED)
        bb_say(q->d, &q->finding->grounds, BB_SAY_HEAD_UNTESTABLE);
    bb_say(q->d, &q->finding->actions,
           proved == BB_PROVED ? BB_DO_CHECK_UNCOMMITTED : BB_DO_COMMIT_TESTS);
    return settle(q, BB_CAUSE_DOWNSTREAM_COMMIT, proved != BB_PROVED);
}

static enum bb_searched search_downstream(struct inquest *q, const char *last_green)
{
    struct bb_diagnosis *d = q->d;
    struct bb_candidate head = with_downstream(q, d->facts->head);
    enum bb_seen seen = bb_try_candidate(d, q->b, &head);
    if (seen != BB_SEEN_PRESENT)
        return seen == BB_SEEN_WAITING ? BB_SEARCH_WAITING : blame_uncommitted(q, &head, seen);
    const struct bb_answer *commits =
        bb_ask(d, (struct bb_question){.kind = BB_ASK_COMMITS,
                                       .component = {BB_DOWNSTREAM, NULL},
                                       .from.commit = last_green,
                                       .to.commit = d->facts->head});
    if (!commits)
        return BB_SEARCH_WAITING;
    struct bb_boundary boundary = {.finding = q->finding};
    enum bb_searched searched = bb_search_axis(
        d, q->b, &(struct bb_scope){.axis = commits->axis, .rest = q->good}, &boundary);
    if (searched != BB_SEARCH_DONE)
        return searched == BB_SEARCH_WAITING ? searched : bb_withdraw(d, q->b, 0, q->finding);
    if (boundary.commit == BB_NO_COMMIT)
        return searched;
    const struct bb_axis *range = d->facts->range;
    for (size_t i = 0; range && range->ids && i < range->len; i++) {
        if (bb_text_equal(range->followed_by[i], q->finding->culprit.commit)) {
            bb_say(d, &q->finding->grounds, BB_SAY_FOLLOWS_REVERTED, bb_short(d, range->ids[i]));
            bb_say(d, &q->finding->actions, BB_DO_WAIT_OR_REVERT,
                   bb_short(d, q->finding->culprit.commit));
        }
    }
    if (!q->finding->actions.len)
        bb_say(d, &q->finding->actions, BB_DO_FIX_HERE);
    return searched;
}

static enum bb_searched try_last_green(struct inquest *q)
{
    struct bb_diagnosis *d = q->d;
    if (d->facts->plain_only || q->b->builds_only)
        return BB_SEARCH_GONE;
    const struct bb_answer *answer =
        bb_ask(d, (struct bb_question){.kind = BB_ASK_LAST_GREEN, .failure = &q->b->failure});
    if (!answer || !answer->last_green)
        return answer ? BB_SEARCH_GONE : BB_SEARCH_WAITING;
    struct bb_candidate green = with_downstream(q, answer->last_green);
    enum bb_seen seen = bb_try_candidate(d, q->b, &green);
    if (seen == BB_SEEN_WAITING)
        return BB_SEARCH_WAITING;
    if (seen != BB_SEEN_PRESENT && answer->tests_are_new) {
        bb_say(d, &q->finding->grounds, BB_SAY_TEST_IS_NEW, bb_short(d, answer->last_green));
        bb_say(d, &q->finding->actions, BB_DO_FIND_FIX);
        return settle(q, BB_CAUSE_NEVER_PASSED, false);
    }
    if (seen == BB_SEEN_ABSENT)
        return search_downstream(q, answer->last_green);
    if (seen == BB_SEEN_UNKNOWN || !d->facts->good_passed_in_ci)
        return BB_SEARCH_GONE;

    /* It passed in CI, and now fails unchanged. */
    enum steadiness steadiness = find_steadiness(q, green, CLEAN_RUNS);
    if (steadiness != ALWAYS_FAILS)
        return steadiness == STEADINESS_WAITING ? BB_SEARCH_WAITING : BB_SEARCH_GONE;
    bb_say(d, &q->finding->grounds, BB_SAY_PASSED_IN_CI, bb_name(d, &green));
    bb_say_drift(d, &green, q->finding);
    bb_say(d, &q->finding->actions, BB_DO_COMPARE_ENVIRONMENT);
    return settle(q, BB_CAUSE_ENVIRONMENT, false);
}

bool bb_explain_good_end(struct bb_diagnosis *d, struct bb_break *b, const struct bb_scope *scope,
                         const struct bb_candidate *good, struct bb_finding *finding)
{
    struct inquest q = {d, b, scope, *good, finding};
    if (!b->required) {
        b->findings.len--;
        b->suspects.len = 0;
        bb_note(d, BB_NOTE_FAILS_BEFORE, b->failure.summary);
        return true;
    }
    bb_restate(b, finding, BB_CAUSE_GOOD_END_FAILS);
    finding->open = true;
    if (d->facts->find_fix) {
        bb_say(d, &finding->grounds, BB_SAY_STILL_FAILS, bb_name(d, good));
        bb_say(d, &finding->actions, BB_DO_WAIT_FOR_FIX);
        return settle(&q, BB_CAUSE_NEVER_PASSED, true);
    }
    enum bb_searched searched = check_chance_and_machine(&q);
    if (searched == BB_SEARCH_GONE)
        searched = check_branch_point(&q);
    if (searched == BB_SEARCH_GONE)
        searched = try_windows(&q, true);
    if (searched == BB_SEARCH_GONE)
        searched = try_windows(&q, false);
    if (searched == BB_SEARCH_GONE)
        searched = try_last_green(&q);
    if (searched == BB_SEARCH_GONE && scope)
        searched = look_further_back(&q, false, BB_SAY_SEARCHED_FROM);
    if (searched != BB_SEARCH_GONE)
        return searched == BB_SEARCH_DONE;
    bb_say(d, &finding->grounds, BB_SAY_GOOD_END_FAILS, bb_name(d, good));
    bb_say_drift(d, good, finding);
    if (scope)
        bb_say(d, &finding->actions, BB_DO_GIVE_OLDER_GOOD);
    bb_say(d, &finding->actions, BB_DO_GIVE_LAST_GREEN);
    return true;
}
