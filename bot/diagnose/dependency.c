/* A package that is at fault: first its release, then its commit, then a release that mends it. */
#include "diagnosis.h"

static struct bb_end end_at(const char *value)
{
    if (bb_text_is_hex(value, 40, 64))
        return (struct bb_end){.commit = value};
    return (struct bb_end){.version = value, .published = true};
}

/* The release is proven already, so whatever comes of the commits only adds to the finding. */
static bool find_commit(struct bb_diagnosis *d, struct bb_break *b, struct bb_scope scope,
                        const struct bb_boundary *release)
{
    struct bb_finding *finding = release->finding, inside = {0};
    struct bb_question question = {.kind = BB_ASK_COMMITS,
                                   .component = scope.axis->component,
                                   .from = release->older,
                                   .to = release->newer,
                                   .optional = true};
    const struct bb_answer *commits = bb_ask(d, question);
    question.kind = BB_ASK_WHEELS;
    const struct bb_answer *wheels = bb_ask(d, question);
    if (!commits || !wheels)
        return false;
    scope.axis = commits->axis;
    if (!scope.axis || scope.axis->unpublished == BB_FROM_WHEEL)
        bb_say(d, &finding->actions, BB_DO_ADD_DEPENDENCY, finding->package,
               wheels->repo_url ? wheels->repo_url : "URL");
    if (!scope.axis || !scope.axis->inside_count)
        return true;

    d->optional = true;
    enum bb_searched searched =
        bb_search_axis(d, b, &scope, &(struct bb_boundary){.finding = &inside});
    if (inside.cause != BB_CAUSE_DEPENDENCY ||
        (searched != BB_SEARCH_DONE && searched != BB_SEARCH_WAITING))
        return searched != BB_SEARCH_WAITING;
    finding->candidates = inside.candidates;
    if (inside.culprit.commit) {
        inside.last_good_version = finding->last_good_version;
        inside.first_bad_version = finding->first_bad_version;
        inside.actions = finding->actions;
        inside.fix_version = finding->fix_version;
        inside.fix_tested = finding->fix_tested;
        *finding = inside;
    }
    return searched == BB_SEARCH_DONE;
}

enum bb_searched bb_blame_package(struct bb_diagnosis *d, struct bb_break *b,
                                  const struct bb_move *move, struct bb_candidate rest,
                                  struct bb_finding *finding)
{
    struct bb_question question = {.kind = BB_ASK_RELEASES,
                                   .component = {BB_PACKAGE, move->package},
                                   .from = end_at(move->before),
                                   .to = end_at(move->after),
                                   .rest = &rest};
    if (question.from.commit || question.to.commit)
        question.kind = BB_ASK_COMMITS;
    const struct bb_answer *answer = bb_ask(d, question);
    if (!answer || !answer->axis)
        return answer ? BB_SEARCH_GONE : BB_SEARCH_WAITING;
    struct bb_scope scope = {.axis = answer->axis, .rest = rest};
    struct bb_boundary boundary = {.finding = finding};
    enum bb_searched searched = bb_search_axis(d, b, &scope, &boundary);
    if (searched != BB_SEARCH_DONE || finding->open)
        return searched;
    if (scope.axis->ids) {
        bb_say(d, &finding->actions, BB_DO_ADAPT, move->package);
        return searched;
    }

    /* The newer releases already pass, and no commit of theirs is at fault. */
    if (scope.axis->descends) {
        bb_say(d, &finding->actions, BB_DO_REQUIRE_NEWER, move->package, finding->last_good_version,
               move->after);
        return searched;
    }

    bool optional = d->optional;
    d->optional = true;
    bool done = bb_find_later_release(d, b, rest, question.component, move->after, finding);
    if (finding->fix_version)
        bb_say(d, &finding->actions, BB_DO_SKIP_VERSIONS, move->package, finding->fix_version,
               finding->last_good_version);
    else
        bb_say(d, &finding->actions, BB_DO_HOLD_BACK, move->package, finding->last_good_version);
    done = done && find_commit(d, b, scope, &boundary);
    d->optional = optional;
    return done ? BB_SEARCH_DONE : BB_SEARCH_WAITING;
}
