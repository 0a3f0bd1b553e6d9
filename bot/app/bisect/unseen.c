/* The control experiments for a failure that the log shows and the bad end does not. */
#include "bisection.h"

#include "bisectbot/trial/lineup.h"

#include "bisectbot/log/judge.h"
#include "bisectbot/wheel/version.h"

#include <string.h>

static int find_missing(struct bb_bisection *b, const char *package, bool *settled,
                        struct bb_error *err)
{
    struct bb_job *job = &b->job;
    const struct bb_listing *listing = NULL;
    const char *version = bb_mentions_find(&b->log.missing, package);
    if (!version || *settled)
        return 0;
    if (bb_catalog_list(job->catalog, package, &listing, err) < 0)
        return -1;
    const struct bb_release *release = bb_listing_find(listing, version), *nearest = NULL;
    BB_EACH (const struct bb_release *, each, &listing->usable)
        if (!nearest || bb_version_compare(nearest->version, version) < 0)
            nearest = *each;
    const char *state = "The index does not list it";
    const char *advice =
        nearest ? bb_text_format(job->arena, "Roll to %s %s, the nearest that is published.",
                                 package, nearest->version)
                : "Check the index's address: it has no wheel of this package at all.";
    if (release && release->delisted)
        release = NULL;
    if (!release && listing->refused_by) {
        bb_fail(err, "cannot tell whether %s %s is published", package, version);
        bb_error_cause(err, "%s refuses to list it (403)", listing->refused_by);
        return bb_error_hint(err, "check that index's credentials, or remove it from wheels.index");
    }
    if (release && release->wheel && !release->yanked) {
        state = "The index has it now for this machine";
        advice = "Run the roll again. If it fails the same way, that job's platform or Python has "
                 "no wheel.";
    } else if (release) {
        state = release->yanked ? "It was yanked"
                                : "The index has it only for other platforms or Pythons";
    }
    bb_inquiry_settle(b->inquiries.items[0], BB_CAUSE_WHEEL_MISSING,
                      bb_text_format(job->arena, "The installer could not find %s %s. %s.", package,
                                     version, state),
                      advice);
    *settled = true;
    return 0;
}

int bb_check_missing_wheel(struct bb_bisection *b, bool *settled, struct bb_error *err)
{
    const struct bb_config *config = b->job.config;
    *settled = false;
    if (!b->job.catalog || !b->inquiries.len ||
        b->inquiries.items[0]->failure.kind != BB_KIND_RESOLVE)
        return 0;
    if (find_missing(b, config->wheels.package, settled, err) < 0)
        return -1;
    BB_EACH (const struct bb_sibling_config, sibling, &config->wheels.siblings)
        if (find_missing(b, sibling->package, settled, err) < 0)
            return -1;
    for (size_t i = 1; *settled && i < b->inquiries.len; i++)
        b->inquiries.items[i]->dropped = true;
    return 0;
}

/* The log's siblings, if any of them was not made for `version`. */
static int find_misfits(struct bb_bisection *b, const char *version, const char **siblings,
                        const char **why, struct bb_error *err)
{
    struct bb_job *job = &b->job;
    struct bb_texts lines = {0};
    BB_EACH (const struct bb_sibling_config, sibling, &job->config->wheels.siblings) {
        const char *logged = bb_mentions_find(&b->log.versions, sibling->package), *needs = "";
        const struct bb_listing *listing = NULL;
        enum bb_fit fit = BB_FIT_UNSTATED;
        if (bb_catalog_list(job->catalog, sibling->package, &listing, err) < 0)
            return -1;
        const struct bb_release *release = logged ? bb_listing_find(listing, logged) : NULL;
        if (!release || !release->wheel)
            continue;
        if (bb_catalog_fit(job->catalog, release, bb_job_name(job), version, &fit, &needs, err) < 0)
            return -1;
        BB_PUSH(job->arena, &lines,
                bb_text_format(job->arena, "%s==%s", sibling->package, release->version));
        if (fit == BB_FIT_REJECTS)
            *why = bb_text_format(job->arena, "The log has %s %s, which was made for %s%s.",
                                  sibling->package, release->version, bb_job_name(job), needs);
    }
    *siblings = lines.len ? bb_texts_join(job->arena, &lines, "\n") : NULL;
    return 0;
}

static int check_mismatch(struct bb_bisection *b, struct bb_inquiry *inquiry,
                          struct bb_candidate candidate, struct bb_error *err)
{
    struct bb_job *job = &b->job;
    const char *matching = NULL, *why = NULL;
    enum bb_outcome outcome = BB_OUTCOME_UNKNOWN;
    if (!candidate.version)
        return 0;
    if (bb_lineup_siblings_of(job, candidate.version, &matching, err) < 0 ||
        find_misfits(b, candidate.version, &candidate.siblings, &why, err) < 0)
        return -1;
    if (!matching || bb_text_equal(matching, candidate.siblings))
        return 0;
    if (candidate.siblings && bb_inquiry_try(b, inquiry, &candidate, 1, &outcome, err) < 0)
        return -1;
    /* An installer that refuses the pair never gets as far as a trial does. */
    bool refused = inquiry->failure.kind == BB_KIND_RESOLVE && outcome != BB_OUTCOME_PRESENT;
    bool untried = inquiry->failure.kind == BB_KIND_MISMATCH && !candidate.siblings;
    if (outcome != BB_OUTCOME_PRESENT && !untried && !(refused && why))
        return 0;
    const char *pair =
        bb_text_format(job->arena, "%s==%s with %s", bb_job_name(job), candidate.version,
                       bb_text_replace(job->arena, matching, "\n", " and "));
    bb_inquiry_settle(
        inquiry, BB_CAUSE_WHEEL_MISMATCH,
        bb_text_format(job->arena, "%s %s%s does not fail this way.",
                       why ? why : "The log's packages were not made for each other.",
                       outcome == BB_OUTCOME_PRESENT ? "That set fails here too; " : "", pair),
        bb_text_format(job->arena,
                       "Install %s. Choose siblings by what they require, not by their dates.",
                       pair));
    return 0;
}

static bool is_of_source_build(const struct bb_bisection *b, const struct bb_failure *failure)
{
    const char *version = bb_mentions_find(&b->log.versions, bb_job_name(&b->job));
    if (version)
        return strstr(version, "+git") || !b->job.listing ||
               !bb_listing_find(b->job.listing, version) || failure->kind == BB_KIND_COMPILE ||
               failure->kind == BB_KIND_LINK || failure->kind == BB_KIND_CONFIGURE;
    return failure->kind != BB_KIND_INFRA;
}

/* The wheel passes, but CI may have built the upstream itself. */
static int check_source_build(struct bb_bisection *b, struct bb_inquiry *inquiry,
                              const struct bb_candidate *wheel, struct bb_error *err)
{
    struct bb_candidate built = {.commit = wheel->commit, .from = BB_FROM_BUILD};
    enum bb_outcome outcome = BB_OUTCOME_UNKNOWN;
    if (wheel->from != BB_FROM_WHEEL || !b->job.config->build.run || bb_budget_is_spent(b) ||
        !is_of_source_build(b, &inquiry->failure))
        return 0;
    if (bb_report_progress(b, err) < 0 || bb_inquiry_try(b, inquiry, &built, 1, &outcome, err) < 0)
        return -1;
    inquiry->builds_only = outcome == BB_OUTCOME_PRESENT;
    return 0;
}

static void settle_shadow(struct bb_bisection *b, struct bb_inquiry *inquiry, const char *folder)
{
    struct bb_arena *arena = b->job.arena;
    bb_inquiry_settle(
        inquiry, BB_CAUSE_ENVIRONMENT,
        bb_text_format(arena,
                       "The traceback runs through a preinstalled copy of %s in %s, "
                       "which shadows the intended one. In a clean environment this "
                       "error does not occur.",
                       bb_job_name(&b->job), folder),
        bb_text_format(arena,
                       "Uninstall the copy in %s from the CI image, or run the job in "
                       "a fresh virtual environment.",
                       folder));
}

static void settle_unexplained(struct bb_bisection *b, struct bb_inquiry *inquiry,
                               const struct bb_trial *trial, bool absent)
{
    struct bb_arena *arena = b->job.arena;
    const char *what = bb_candidate_describe(&b->job, &trial->candidate);
    size_t runs = trial->repeat + 1;
    if (absent && inquiry->failure.kind == BB_KIND_INFRA) {
        bb_inquiry_settle(inquiry, BB_CAUSE_INFRASTRUCTURE,
                          bb_text_format(arena,
                                         "The log shows a fault of the machine or the network, and "
                                         "%s ran %zu time%s here without it.",
                                         what, runs, bb_text_plural(runs)),
                          "Mend the CI machine if need be, and run the roll again.");
    } else if (absent) {
        bb_inquiry_settle(inquiry, BB_CAUSE_NOT_REPRODUCED,
                          bb_text_format(arena, "%s ran %zu time%s here without this failure.%s",
                                         what, runs, bb_text_plural(runs), bb_advice_drift(b)),
                          "Run the roll again. If it fails again, make test.run, its image and its "
                          "hardware match the CI job's, and bisect with --fresh.");
    } else {
        bool fails = trial->result.ending != BB_ENDED_UNTESTABLE && trial->reading.failures.len;
        bb_inquiry_settle(inquiry, BB_CAUSE_NOT_REPRODUCED,
                          bb_text_format(arena, "%s did not get as far as this failure: %s", what,
                                         fails ? trial->reading.failures.items[0].summary
                                               : "it cannot be tested, or the test did not run."),
                          "Deal with what stops it first, then bisect again.");
    }
}

int bb_explain_unseen(struct bb_bisection *b, struct bb_inquiry *inquiry, struct bb_error *err)
{
    const struct bb_trial *trial = b->failing_trial;
    const char *shadow =
        bb_reading_shadow(b->job.arena, &b->log, &inquiry->failure, bb_job_name(&b->job));
    if (shadow) {
        settle_shadow(b, inquiry, shadow);
        return 0;
    }
    /* What stops an installer or a machine is past once the tests have had their turn. */
    enum bb_failure_kind kind = inquiry->failure.kind;
    bool ran = trial->result.step == BB_STEP_RUN && trial->result.ending != BB_ENDED_UNTESTABLE;
    bool absent = (ran && (kind == BB_KIND_INFRA || kind == BB_KIND_RESOLVE)) ||
                  bb_inquiry_outcome(b, inquiry, trial) == BB_OUTCOME_ABSENT;
    if ((absent && check_mismatch(b, inquiry, trial->candidate, err) < 0) ||
        (!inquiry->settled && bb_trial_passed(trial) &&
         check_source_build(b, inquiry, &trial->candidate, err) < 0))
        return -1;
    if (!inquiry->settled && !inquiry->builds_only)
        settle_unexplained(b, inquiry, trial, absent);
    return 0;
}
