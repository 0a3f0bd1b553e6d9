/* The checks that run steps: a trial of the good end, and two builds. */
#include "exam.h"

#include "bisectbot/app/try.h"
#include "bisectbot/base/units.h"

static bool try(struct bb_exam *exam, const char *subject, struct bb_try_options options,
                struct bb_try_outcome *outcome)
{
    if (bb_try(exam->arena, exam->context, &options, outcome, &exam->err) == 0)
        return true;
    bb_exam_fail(exam, subject, "correct that, and run the same command again");
    return false;
}

static void report_failure(struct bb_exam *exam, const char *subject, const char *cure,
                           const struct bb_try_outcome *outcome)
{
    static const char *const verbs[] = {[BB_ENDED_FAILED] = "failed",
                                        [BB_ENDED_TIMED_OUT] = "ran out of time",
                                        [BB_ENDED_UNTESTABLE] = "could not be tested"};
    bb_exam_flag(exam, subject, BB_HEALTH_FAILED, cure, "%s %s in %s: %s", outcome->candidate,
                 verbs[outcome->ending], bb_step_name(outcome->step),
                 outcome->reason ? outcome->reason : "it gave no reason");
}

void bb_exam_trial(struct bb_exam *exam)
{
    struct bb_try_outcome outcome;
    if (!try(exam, "trial", (struct bb_try_options){0}, &outcome))
        return;
    if (outcome.ending == BB_ENDED_PASSED)
        bb_exam_ok(exam, "trial", "%s passed, in %s", outcome.candidate,
                   bb_duration_text(exam->arena, outcome.seconds));
    else
        report_failure(exam, "trial",
                       "correct that step, since a search needs a good end that passes; "
                       "`bisectbot try --shell` opens a shell where it ran",
                       &outcome);
}

/* False if the commit does not build. `role` says what it is to the user. */
static bool check_build(struct bb_exam *exam, const char *role, const char *commit,
                        struct bb_try_outcome *outcome)
{
    struct bb_try_options options = {.build = true};
    if (commit)
        BB_PUSH(exam->arena, &options.refs, commit);
    if (!try(exam, "build", options, outcome))
        return false;
    /* What does not install is no use as a build. */
    if (outcome->ending != BB_ENDED_PASSED && outcome->step <= BB_STEP_INSTALL) {
        report_failure(exam, "build", "correct build.run; --verbose shows what it does", outcome);
        return false;
    }
    if (outcome->build_seconds > 0)
        bb_exam_ok(exam, "build", "%s, %.7s, was built in %s", role, outcome->commit,
                   bb_duration_text(exam->arena, outcome->build_seconds));
    else
        bb_exam_ok(exam, "build",
                   "%s, %.7s, is in the cache; to time it again, use an empty --state", role,
                   outcome->commit);
    return true;
}

void bb_exam_builds(struct bb_exam *exam)
{
    const struct bb_config *config = exam->config;
    struct bb_try_outcome first, second;
    if (!config->build.run) {
        bb_exam_flag(exam, "build", BB_HEALTH_FAILED, "set build.run, or leave out --build",
                     "there is no build.run to try");
        return;
    }
    if (!check_build(exam, bb_pin_name(&exam->pin) ? "the pinned commit" : "the newest commit",
                     NULL, &first))
        return;
    if (first.ending != BB_ENDED_PASSED)
        report_failure(exam, "build",
                       "make build.run build what the tests need, or correct that step", &first);
    if (!first.neighbour || !check_build(exam, "its neighbour", first.neighbour, &second))
        return;
    if (!config->build.keep.len && second.build_seconds > 0)
        bb_exam_flag(exam, "build", BB_HEALTH_WARNING,
                     "name the build folder in build.keep, if the upstream has one",
                     "nothing is kept between builds, so each starts from a clean tree");
}
