/* Schedules the trials that the searches ask for. All the inquiries share them. */
#include "bisection.h"

#include "bisectbot/base/units.h"

#include <math.h>

enum {
    /* After this many failed builds and no good one, the recipe itself is in doubt. */
    DOUBTFUL_BUILDS = 4,
};

static bool needs_build(const struct bb_inquiry *inquiry, const struct bb_probe *probe)
{
    return probe->from == BB_FROM_BUILD && !inquiry->range->graph.commits[probe->commit].built;
}

/* The inquiry to serve next, or NULL when all have a verdict. One that needs no build goes first:
 * its trials may save another's builds. */
static struct bb_inquiry *choose(struct bb_bisection *b)
{
    struct bb_inquiry *chosen = NULL;
    BB_EACH (struct bb_inquiry *, each, &b->inquiries) {
        struct bb_inquiry *inquiry = *each;
        if (!bb_inquiry_is_live(inquiry))
            continue;
        bb_decide(b, inquiry);
        const struct bb_decision *decision = &inquiry->decision;
        if (decision->verdict != BB_VERDICT_GO_ON)
            continue;
        if (decision->next.len && !needs_build(inquiry, &decision->next.items[0]))
            return inquiry;
        if (!chosen)
            chosen = inquiry;
    }
    return chosen;
}

static void announce(struct bb_bisection *b, const struct bb_inquiry *inquiry,
                     const struct bb_candidate *candidate)
{
    const struct bb_decision *decision = &inquiry->decision;
    size_t builds = (size_t)lround(decision->expected_builds);
    bb_info(b->job.sink, "trying %s; %zu commit%s left, about %s%s",
            bb_candidate_describe(&b->job, candidate), decision->likely,
            bb_text_plural(decision->likely),
            builds
                ? bb_text_format(b->job.arena, "%zu build%s and ", builds, bb_text_plural(builds))
                : "",
            bb_duration_text(b->job.arena, decision->expected_seconds));
}

static bool is_new(const struct bb_job *job, const struct bb_candidate *candidate)
{
    const char *text = bb_candidate_text(job->arena, candidate);
    BB_EACH (struct bb_trial *, trial, &job->trials)
        if (bb_text_equal((*trial)->text, text))
            return false;
    return true;
}

static int start_probes(struct bb_bisection *b, struct bb_inquiry *inquiry, bool *finished,
                        struct bb_error *err)
{
    BB_EACH (const struct bb_probe, probe, &inquiry->decision.next) {
        struct bb_candidate candidate =
            bb_inquiry_adapt(b, inquiry, bb_range_candidate(inquiry->range, probe));
        struct bb_trial *trial = NULL;
        bool fresh = is_new(&b->job, &candidate);
        if (fresh && needs_build(inquiry, probe) && bb_budget_is_spent(b))
            break;
        if (!candidate.siblings)
            candidate.siblings = bb_siblings_chosen(b, &candidate);
        if (fresh)
            announce(b, inquiry, &candidate);
        if (bb_trials_start(&b->job, &candidate, &trial, err) < 0)
            return -1;
        BB_PUSH(b->job.arena, &inquiry->started, trial);
        *finished = *finished || trial->state == BB_TRIAL_DONE;
    }
    return 0;
}

static void prefetch(struct bb_job *job, const struct bb_inquiry *inquiry)
{
    BB_EACH (const size_t, commit, &inquiry->decision.prefetch) {
        const struct bb_release *release = inquiry->range->releases[*commit];
        if (release && !bb_catalog_is_cached(job->catalog, release))
            bb_catalog_fetch_start(job->catalog, release, NULL, NULL);
    }
}

static bool will_build(const struct bb_bisection *b, const struct bb_inquiry *inquiry)
{
    BB_EACH (const struct bb_probe, probe, &inquiry->decision.next) {
        struct bb_candidate candidate =
            bb_inquiry_adapt(b, inquiry, bb_range_candidate(inquiry->range, probe));
        if (needs_build(inquiry, probe) && is_new(&b->job, &candidate))
            return true;
    }
    return false;
}

/* Stepping round every commit of a recipe that builds nothing would cost a day. */
static int check_recipe(struct bb_bisection *b, const struct bb_inquiry *inquiry,
                        struct bb_error *err)
{
    struct bb_candidate old = {.commit = b->old_end.end.commit, .from = BB_FROM_BUILD};
    const struct bb_trial *trial = NULL;
    size_t failed = 0;
    BB_EACH (struct bb_trial *, each, &b->job.trials) {
        if ((*each)->state != BB_TRIAL_DONE || (*each)->candidate.from != BB_FROM_BUILD)
            continue;
        if (!bb_trial_build_failed(*each))
            return 0;
        failed++;
    }
    if (failed < DOUBTFUL_BUILDS || b->cannot_build || inquiry->builds_only ||
        bb_budget_is_spent(b))
        return 0;
    old = bb_inquiry_adapt(b, inquiry, old);
    if (bb_trials_get(&b->job, &old, 0, &trial, err) < 0)
        return -1;
    b->cannot_build = bb_trial_build_failed(trial);
    if (b->cannot_build)
        bb_note(b,
                "build.run fails even at the good end, so the recipe or the machine is at "
                "fault: %s",
                trial->reading.failures.len ? trial->reading.failures.items[0].summary
                                            : "it exits with 125");
    return 0;
}

/* Another inquiry's trials are left alone: they are not meant to tell this one anything. */
static bool cancel_pointless(const struct bb_inquiry *inquiry)
{
    bool cancelled = false;
    BB_EACH (struct bb_trial *, pointless, &inquiry->pointless) {
        BB_EACH (struct bb_trial *, own, &inquiry->started) {
            if (*own == *pointless && (*own)->state == BB_TRIAL_PENDING) {
                bb_trial_cancel(*own);
                cancelled = true;
            }
        }
    }
    return cancelled;
}

static int serve(struct bb_bisection *b, struct bb_inquiry *inquiry, struct bb_error *err)
{
    bool finished = false, builds = will_build(b, inquiry);
    if (cancel_pointless(inquiry))
        return 0;
    if ((builds && bb_report_progress(b, err) < 0) ||
        (bb_trials_pending(&b->job) < bb_slots(b) && start_probes(b, inquiry, &finished, err) < 0))
        return -1;
    prefetch(&b->job, inquiry);
    if (finished)
        return 0;
    if (!bb_trials_pending(&b->job))
        return bb_fail(err, "the search has neither a verdict nor a trial to run");
    if (bb_trials_wait(&b->job, err) < 0 || bb_runners_compare(b, inquiry, err) < 0)
        return -1;
    return builds ? check_recipe(b, inquiry, err) : 0;
}

int bb_hunt(struct bb_bisection *b, struct bb_error *err)
{
    if (bb_rank_inquiries(b, err) < 0)
        return -1;
    while (bb_siblings_retry(b, err) == 0 && bb_loop_check(b->job.context->loop, err) == 0) {
        struct bb_inquiry *inquiry = choose(b);
        if (!inquiry) {
            bb_trials_cancel_all(&b->job);
            return 0;
        }
        if (serve(b, inquiry, err) < 0)
            break;
    }
    return -1;
}
