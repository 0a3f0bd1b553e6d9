/* A wheel and a build of the same commit that disagree: no commit is to blame. */
#include "diagnosis.h"

static bool advise_on_wheel(struct bb_diagnosis *d, const struct bb_break *b,
                            const struct bb_axis *axis, struct bb_boundary *boundary)
{
    struct bb_finding *finding = boundary->finding;
    const char *const *abi = (const char *[2]){0};
    bool about_symbols = b->failure.kind == BB_KIND_ABI || b->failure.kind == BB_KIND_SYMBOL;
    if (about_symbols && boundary->older.version && boundary->newer.version) {
        const struct bb_answer *wheels =
            bb_ask(d, (struct bb_question){.kind = BB_ASK_WHEELS,
                                           .component = axis->component,
                                           .from = boundary->older,
                                           .to = boundary->newer,
                                           .optional = true});
        if (!wheels)
            return false;
        abi = wheels->abi;
    }
    if (abi[0] && abi[1] && !bb_text_equal(abi[0], abi[1])) {
        bb_say(d, &finding->grounds, BB_SAY_ABI_DIFFERS, boundary->older.version, abi[0],
               boundary->newer.version, abi[1]);
        bb_say(d, &finding->actions, BB_DO_MATCH_ABI, abi[1]);
    } else {
        if (about_symbols && !(abi[0] && abi[1]))
            bb_say(d, &finding->actions, BB_DO_GUESS_ABI);
        bb_say(d, &finding->actions, BB_DO_REPORT_WHEEL);
    }
    if (boundary->older.version)
        bb_say(d, &finding->actions, BB_DO_STAY_ON, boundary->older.version);
    return true;
}

enum bb_searched bb_prove_packaging(struct bb_axis_search *s, size_t commit, bool wheel_fails,
                                    struct bb_boundary *boundary)
{
    struct bb_diagnosis *d = s->d;
    const struct bb_axis *axis = s->scope->axis;
    struct bb_finding *finding = boundary->finding;
    if (axis->unpublished != BB_FROM_BUILD || s->scope->avoids_builds)
        return BB_SEARCH_GONE;
    struct bb_candidate wheel = bb_candidate_at(
        d, s->b, s->scope, (struct bb_probe){.commit = commit, .from = BB_FROM_WHEEL});
    const struct bb_trial *published = bb_tally(d, s->b, &wheel).last;
    if (!published) {
        bb_want(d, s->b, wheel);
        return BB_SEARCH_WAITING;
    }

    /* A real build, beside the packages that came with the wheel. */
    struct bb_candidate built =
        bb_candidate_with(d->arena, s->scope->rest,
                          (struct bb_revision){.component = axis->component,
                                               .commit = axis->ids[commit],
                                               .from = BB_FROM_BUILD,
                                               .reverted = s->scope->reverted,
                                               .patch_is_overlay = s->scope->patch_is_overlay,
                                               .later_siblings = published->siblings.len > 0});
    built =
        bb_with_followers(d, built, published, &(struct bb_trial){.siblings = published->siblings});
    if (axis->keeps_builds)
        built = bb_rebuilt(d, built);
    enum bb_proved proved =
        bb_prove(d, s->b, wheel_fails ? wheel : built, wheel_fails ? built : wheel, false, finding);
    if (proved == BB_PROVED_WAITING || proved == BB_PROOF_BLOCKED)
        return proved == BB_PROVED_WAITING ? BB_SEARCH_WAITING : BB_SEARCH_GONE;
    if (proved != BB_PROVED)
        return bb_withdraw(d, s->b, bb_claims_behind(s, commit, &built), finding);

    finding->cause = wheel_fails ? BB_CAUSE_WHEEL_BUILD : BB_CAUSE_SOURCE_BUILD;
    finding->open = false;
    finding->candidates.len = finding->timeline.len = 0;
    finding->last_good_version = finding->first_bad_version = NULL;
    if (wheel_fails)
        return bb_state_wheels(s, commit, commit, boundary) &&
                       advise_on_wheel(d, s->b, axis, boundary)
                   ? BB_SEARCH_DONE
                   : BB_SEARCH_WAITING;
    bb_say_drift(d, NULL, finding);
    bb_say(d, &finding->actions, BB_DO_COMPARE_RECIPE);
    return BB_SEARCH_DONE;
}
