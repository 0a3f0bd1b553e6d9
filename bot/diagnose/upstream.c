/* The upstream's releases, where those do not all lie on its branch, and then its commits. */
#include "diagnosis.h"

/* Narrows the scope to the commits between two neighbouring releases. With BB_SEARCH_DONE and the
 * scope still on the releases, those two are the answer. */
static enum bb_searched search_releases(struct bb_diagnosis *d, struct bb_break *b,
                                        struct bb_scope *scope, struct bb_boundary *boundary)
{
    const struct bb_case *facts = d->facts;
    struct bb_finding *finding = boundary->finding;
    enum bb_searched searched = bb_search_axis(d, b, scope, boundary);
    if (searched != BB_SEARCH_DONE || finding->open || finding->cause != BB_CAUSE_UPSTREAM_RELEASE)
        return searched;
    const struct bb_answer *commits =
        bb_ask(d, (struct bb_question){.kind = BB_ASK_COMMITS,
                                       .component = scope->axis->component,
                                       .from = boundary->older,
                                       .to = boundary->newer});
    if (!commits)
        return BB_SEARCH_WAITING;
    if (commits->axis && commits->axis->inside_count) {
        scope->axis = commits->axis;
        return BB_SEARCH_DONE;
    }

    if (commits->axis)
        bb_say(d, &finding->grounds, BB_SAY_SAME_COMMIT,
               bb_short(d, commits->axis->ids[commits->axis->new_end]));
    d->optional = true;
    if (!scope->find_fix && !bb_find_later_release(d, b, scope->rest, scope->axis->component,
                                                   facts->bad.version, finding))
        return BB_SEARCH_WAITING;
    if (finding->fix_version)
        bb_say(d, &finding->actions, BB_DO_ROLL_TO_VERSION, finding->fix_version);
    else
        bb_say(d, &finding->actions, BB_DO_STAY_ON, finding->last_good_version);
    if (commits->axis)
        bb_say(d, &finding->actions, BB_DO_REPORT_WHEEL);
    else if (!facts->range->ids)
        bb_say(d, &finding->actions, BB_DO_ADD_REPO);
    return BB_SEARCH_DONE;
}

enum bb_searched bb_search_upstream(struct bb_diagnosis *d, struct bb_break *b,
                                    struct bb_scope scope, struct bb_boundary *boundary)
{
    if (!scope.axis->ids) {
        enum bb_searched searched = search_releases(d, b, &scope, boundary);
        if (searched != BB_SEARCH_DONE || !scope.axis->ids)
            return searched;
    }
    enum bb_searched searched = bb_search_axis(d, b, &scope, boundary);
    if (searched == BB_SEARCH_DONE && boundary->commit != BB_NO_COMMIT &&
        !bb_follow_up(d, b, &scope, boundary))
        return BB_SEARCH_WAITING;
    return searched;
}

bool bb_blame_upstream(struct bb_diagnosis *d, struct bb_break *b, struct bb_candidate rest)
{
    const struct bb_case *facts = d->facts;
    struct bb_scope scope = {.axis = facts->range, .rest = rest, .find_fix = facts->find_fix};
    struct bb_boundary boundary = {.finding = bb_add_finding(d, b, BB_CAUSE_UPSTREAM_COMMIT)};
    /* After a contradiction, the likeliest news is that the good end fails too. */
    struct bb_candidate good;
    if (d->round.number && !rest.revisions.len && bb_end_candidate(d, b, false, &good)) {
        good = bb_candidate_with(d->arena, rest, *bb_candidate_find(&good, BB_THE_UPSTREAM));
        if (!(facts->builds_are_spent && bb_needs_build(d, &good)) &&
            bb_try_candidate(d, b, &good) == BB_SEEN_WAITING)
            return false;
    }
    bool has_wheels = facts->good.published && facts->bad.published && !b->builds_only;
    if (scope.axis->ids && has_wheels &&
        (scope.axis->branch_releases || !scope.axis->inside_count)) {
        const struct bb_answer *releases =
            bb_ask(d, (struct bb_question){.kind = BB_ASK_RELEASES,
                                           .component = scope.axis->component,
                                           .from = facts->find_fix ? facts->bad : facts->good,
                                           .to = facts->find_fix ? facts->good : facts->bad});
        if (!releases)
            return false;
        scope.axis = releases->axis ? releases->axis : scope.axis;
    }
    enum bb_searched searched = bb_search_upstream(d, b, scope, &boundary);
    if (searched == BB_SEARCH_FAILS_BEFORE)
        return bb_explain_good_end(d, b, &scope, &boundary.failing, boundary.finding);
    /* A break that was met on the way, and is mended before the bad end. */
    if (searched == BB_SEARCH_GONE && !b->required)
        b->findings.len--;
    else if (searched == BB_SEARCH_GONE)
        searched = bb_withdraw(d, b, 0, boundary.finding);
    return searched != BB_SEARCH_WAITING;
}
