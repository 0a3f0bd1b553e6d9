/* The experiments for a failure that the log shows and the bad end does not. */
#include "diagnosis.h"

#include <string.h>

enum {
    DRIFTS_NAMED_MAX = 5
};

static void say_list(struct bb_diagnosis *d, struct bb_finding *finding, enum bb_says what,
                     struct bb_texts list)
{
    if (list.len > DRIFTS_NAMED_MAX) {
        list.items[DRIFTS_NAMED_MAX] = "…";
        list.len = DRIFTS_NAMED_MAX + 1;
    }
    if (list.len)
        bb_say(d, &finding->grounds, what, bb_texts_join(d->arena, &list, ", "));
}

void bb_say_drift(struct bb_diagnosis *d, const struct bb_candidate *failing,
                  struct bb_finding *finding)
{
    struct bb_texts untried = {0}, cleared = {0};
    BB_EACH (const struct bb_drift, drift, &d->facts->drifted) {
        const char *name = drift->name;
        enum bb_component_kind kind =
            bb_text_equal(name, d->facts->upstream) ? BB_UPSTREAM : BB_PACKAGE;
        const struct bb_revision *tried =
            failing ? bb_candidate_find(failing, (struct bb_component){kind, name}) : NULL;
        if (tried && bb_text_equal(tried->version, drift->before))
            BB_PUSH(d->arena, &cleared, bb_text_format(d->arena, "%s %s", name, drift->before));
        else
            BB_PUSH(d->arena, &untried,
                    bb_text_format(d->arena, "%s %s to %s", name, drift->before, drift->after));
    }
    say_list(d, finding, BB_SAY_OLD_VERSIONS_FAIL, cleared);
    say_list(d, finding, BB_SAY_DRIFTED, untried);
}

void bb_explain_missing_wheel(struct bb_diagnosis *d, struct bb_break *b)
{
    static const enum bb_says listed[] = {
        [BB_UNLISTED] = BB_SAY_WHEEL_UNLISTED,
        [BB_LISTED_YANKED] = BB_SAY_WHEEL_YANKED,
        [BB_LISTED_FOR_OTHERS] = BB_SAY_WHEEL_FOR_OTHERS,
        [BB_LISTED_NOW] = BB_SAY_WHEEL_LISTED_NOW,
    };
    const struct bb_case *facts = d->facts;
    struct bb_finding *finding = bb_add_finding(d, b, BB_CAUSE_WHEEL_MISSING);
    finding->open = false;
    bb_say(d, &finding->grounds, listed[facts->missing.listed], facts->missing.package,
           facts->missing.version);
    if (facts->missing.listed == BB_LISTED_NOW)
        bb_say(d, &finding->actions, BB_DO_RERUN_FOR_WHEEL);
    else if (facts->missing.nearest)
        bb_say(d, &finding->actions, BB_DO_ROLL_TO_NEAREST, facts->missing.package,
               facts->missing.nearest);
    else
        bb_say(d, &finding->actions, BB_DO_CHECK_INDEX);
}

/* Whether CI installed siblings that were made for another version, and that is what failed. */
static enum bb_seen check_mismatch(struct bb_diagnosis *d, struct bb_break *b,
                                   const struct bb_trial *matching, struct bb_finding *finding)
{
    const struct bb_case *facts = d->facts;
    struct bb_candidate logged = matching->candidate;
    struct bb_texts right = {0};
    bool differs = false;
    BB_EACH (const struct bb_mention, sibling, &facts->logged_siblings) {
        const char *version = bb_mentions_find(&matching->siblings, sibling->name);
        if (!version || bb_text_equal(version, sibling->value))
            continue;
        differs = true;
        BB_PUSH(d->arena, &right, bb_text_format(d->arena, "%s==%s", sibling->name, version));
        logged = bb_candidate_with(d->arena, logged,
                                   (struct bb_revision){.component = {BB_PACKAGE, sibling->name},
                                                        .version = sibling->value});
    }
    if (!differs || !facts->bad.published || facts->plain_only)
        return BB_SEEN_ABSENT;
    enum bb_proved proved = bb_prove(d, b, logged, matching->candidate, !bb_is_steady(b), finding);
    if (proved == BB_PROVED_WAITING)
        return BB_SEEN_WAITING;
    /* An installer that refuses the pair never gets as far as a trial does. */
    if (proved != BB_PROVED && !(b->failure.kind == BB_KIND_RESOLVE && facts->misfit))
        return BB_SEEN_ABSENT;
    finding->cause = BB_CAUSE_WHEEL_MISMATCH;
    finding->method = proved == BB_PROVED ? BB_METHOD_VERSION : BB_METHOD_NONE;
    finding->open = false;
    if (facts->misfit)
        bb_say(d, &finding->grounds, BB_SAY_MISFIT, facts->misfit,
               bb_mentions_find(&facts->logged_siblings, facts->misfit), facts->upstream,
               facts->misfit_needs);
    bb_say(d, &finding->actions, BB_DO_INSTALL_MATCHING, facts->upstream, facts->bad.version,
           bb_texts_join(d->arena, &right, " and "));
    return BB_SEEN_PRESENT;
}

static bool may_be_of_source_build(const struct bb_diagnosis *d, const struct bb_failure *failure)
{
    const char *version = d->facts->logged_version;
    if (!version)
        return failure->kind != BB_KIND_INFRA;
    return strstr(version, "+git") || failure->kind == BB_KIND_COMPILE ||
           failure->kind == BB_KIND_LINK || failure->kind == BB_KIND_CONFIGURE;
}

/* The wheel passes, but CI may have built the upstream itself. */
static bool check_source_build(struct bb_diagnosis *d, struct bb_break *b)
{
    const struct bb_case *facts = d->facts;
    struct bb_candidate built;
    if (!b->logged || !facts->bad.published || facts->range->unpublished != BB_FROM_BUILD ||
        !may_be_of_source_build(d, &b->failure))
        return true;
    b->builds_only = true;
    bb_end_candidate(d, b, true, &built);
    enum bb_seen seen = facts->builds_are_spent && bb_needs_build(d, &built)
                            ? BB_SEEN_UNKNOWN
                            : bb_try_candidate(d, b, &built);
    b->builds_only = seen == BB_SEEN_PRESENT;
    return seen != BB_SEEN_WAITING;
}

bool bb_explain_unseen(struct bb_diagnosis *d, struct bb_break *b, const struct bb_candidate *bad)
{
    const struct bb_case *facts = d->facts;
    struct bb_tally tally = bb_tally(d, b, bad);
    const struct bb_trial *last = tally.last;
    enum bb_failure_kind kind = b->failure.kind;
    /* What stops an installer or a machine is past once the tests have had their turn. */
    bool ran = last->result.step == BB_STEP_RUN && last->result.ending != BB_ENDED_UNTESTABLE;
    bool absent = tally.absent || (ran && (kind == BB_KIND_INFRA || kind == BB_KIND_RESOLVE));
    bool shadowed = facts->shadow && b == d->breaks.items[0] && !tally.present;
    struct bb_finding finding;
    bb_restate(b, &finding, BB_CAUSE_NOT_REPRODUCED);
    finding.open = true;

    enum bb_seen mismatch =
        absent && !tally.present ? check_mismatch(d, b, last, &finding) : BB_SEEN_ABSENT;
    if (mismatch == BB_SEEN_WAITING)
        return false;
    if (mismatch == BB_SEEN_ABSENT && !shadowed && !tally.present && bb_trial_passed(last) &&
        !check_source_build(d, b))
        return false;
    if (b->builds_only)
        return true;

    const char *name = bb_name(d, bad),
               *runs = bb_number(d, tally.present + tally.absent + tally.unknown);
    if (mismatch == BB_SEEN_PRESENT) {
        /* It is all said. */
    } else if (shadowed) {
        finding.cause = BB_CAUSE_ENVIRONMENT;
        finding.open = false;
        bb_say(d, &finding.grounds, BB_SAY_SHADOWED, facts->upstream, facts->shadow);
        bb_say(d, &finding.actions, BB_DO_REMOVE_COPY, facts->shadow);
    } else if (tally.present) {
        bb_say(d, &finding.grounds, BB_SAY_FAILED_ONCE, name, runs);
        bb_say(d, &finding.actions, BB_DO_RERUN_ROLL);
    } else if (absent && kind == BB_KIND_INFRA && b->logged) {
        finding.cause = BB_CAUSE_INFRASTRUCTURE;
        finding.open = false;
        bb_say(d, &finding.grounds, BB_SAY_FAULT_IN_LOG, name, runs);
        bb_say(d, &finding.actions, BB_DO_FIX_MACHINE);
    } else if (absent) {
        bb_say(d, &finding.grounds, b->logged ? BB_SAY_DID_NOT_FAIL : BB_SAY_STOPPED_FAILING, name,
               runs);
        bb_say_drift(d, NULL, &finding);
        bb_say(d, &finding.actions, BB_DO_RERUN_ROLL);
    } else {
        bb_say(d, &finding.grounds, BB_SAY_STOPS_EARLIER, name, bb_trial_reason(last));
        bb_say(d, &finding.actions, BB_DO_CLEAR_OBSTACLE);
    }
    *bb_add_finding(d, b, finding.cause) = finding;
    return true;
}
