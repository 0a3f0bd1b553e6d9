#include "bisectbot/report/progress.h"

#include "bisectbot/base/units.h"

const char *bb_progress_trying(struct bb_arena *arena, const struct bb_candidate *candidate,
                               const struct bb_plan *plan)
{
    static const char *const verbs[] = {[BB_FOR_SEARCH] = "trying",
                                        [BB_FOR_PROOF] = "proving with",
                                        [BB_FOR_TRACE] = "tracing the test with"};
    const char *line = bb_text_format(arena, "%s %s", verbs[candidate->purpose],
                                      bb_candidate_name(arena, candidate));
    size_t left = plan->commits_left, builds = plan->expected.builds;
    if (candidate->purpose != BB_FOR_SEARCH || !left || !(plan->expected.seconds > 0))
        return line;
    return bb_text_format(
        arena, "%s; %zu commit%s, about %s%s", line, left, left == 1 ? " remains" : "s remain",
        builds ? bb_text_format(arena, "%zu build%s and ", builds, bb_text_plural(builds)) : "",
        bb_duration_text(arena, plan->expected.seconds));
}

const char *bb_progress_outcome(struct bb_arena *arena, const struct bb_trial *trial)
{
    const char *name = trial->name;
    const char *hint = bb_candidate_is_mixed(&trial->candidate) ? " (only a hint)" : "";
    if (bb_trial_passed(trial))
        return bb_text_format(arena, "pass: %s%s", name, hint);
    if (trial->result.ending == BB_ENDED_UNTESTABLE || !trial->reading.failures.len)
        return bb_text_format(arena, "skip: %s cannot be tested: %s", name, bb_trial_reason(trial));
    return bb_text_format(arena, "fail: %s%s, in %s: %s", name, hint,
                          bb_step_name(trial->result.step),
                          trial->reading.failures.items[0].summary);
}
