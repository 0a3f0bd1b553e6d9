/* The names under which the model's values appear in reports and stored state. */
#include "bisectbot/model/report.h"

static const char *const kinds[] = {
    [BB_KIND_UNKNOWN] = "unknown", [BB_KIND_TEST] = "test",   [BB_KIND_EXCEPTION] = "exception",
    [BB_KIND_COMPILE] = "compile", [BB_KIND_LINK] = "link",   [BB_KIND_CONFIGURE] = "configure",
    [BB_KIND_SYMBOL] = "symbol",   [BB_KIND_ABI] = "abi",     [BB_KIND_MISMATCH] = "mismatch",
    [BB_KIND_RESOLVE] = "resolve", [BB_KIND_CRASH] = "crash", [BB_KIND_TIMEOUT] = "timeout",
    [BB_KIND_INFRA] = "infra",
};

static const char *const origins[] = {
    [BB_FROM_WHEEL] = "wheel",   [BB_FROM_BUILD] = "build", [BB_FROM_OVERLAY] = "overlay",
    [BB_FROM_SOURCE] = "source", [BB_FROM_FETCH] = "fetch",
};

static const char *const steps[] = {
    [BB_STEP_BUILD] = "build.run",      [BB_STEP_INSTALL] = "install",
    [BB_STEP_PREPARE] = "test.prepare", [BB_STEP_SETUP] = "test.setup",
    [BB_STEP_UPDATE] = "roll.update",   [BB_STEP_RUN] = "test.run",
};

static const char *const endings[] = {
    [BB_ENDED_PASSED] = "passed",
    [BB_ENDED_FAILED] = "failed",
    [BB_ENDED_TIMED_OUT] = "timed_out",
    [BB_ENDED_UNTESTABLE] = "untestable",
};

static const char *const causes[] = {
    [BB_CAUSE_UPSTREAM_COMMIT] = "upstream_commit",
    [BB_CAUSE_DOWNSTREAM_COMMIT] = "downstream_commit",
    [BB_CAUSE_WHEEL_MISMATCH] = "wheel_mismatch",
    [BB_CAUSE_WHEEL_BUILD] = "wheel_build",
    [BB_CAUSE_SOURCE_BUILD] = "source_build",
    [BB_CAUSE_NEVER_PASSED] = "never_passed",
    [BB_CAUSE_WHEEL_MISSING] = "wheel_missing",
    [BB_CAUSE_ENVIRONMENT] = "environment",
    [BB_CAUSE_FLAKY_TEST] = "flaky_test",
    [BB_CAUSE_INFRASTRUCTURE] = "infrastructure",
    [BB_CAUSE_NOT_REPRODUCED] = "not_reproduced",
    [BB_CAUSE_DEPENDENCY] = "dependency",
    [BB_CAUSE_UPSTREAM_RELEASE] = "upstream_release",
    [BB_CAUSE_VERSION_CHECK] = "version_check",
    [BB_CAUSE_GOOD_END_FAILS] = "good_end_fails",
    [BB_CAUSE_MACHINE_CHANGED] = "machine_changed",
    [BB_CAUSE_UNDECIDED] = "undecided",
};

static const char *const methods[] = {
    [BB_METHOD_PARENT] = "parent",
    [BB_METHOD_PATCH] = "patch",
    [BB_METHOD_VERSION] = "version",
};

static const char *const statuses[] = {
    [BB_STATUS_RUNNING] = "running",
    [BB_STATUS_EXPLAINED] = "explained",
    [BB_STATUS_INCONCLUSIVE] = "inconclusive",
    [BB_STATUS_STOPPED] = "stopped",
    [BB_STATUS_NOTHING_FAILS] = "nothing_fails",
    [BB_STATUS_PLANNED] = "planned",
};

static const char *const proofs[] = {
    [BB_PROOF_NOT_TRIED] = "not_tried",
    [BB_PROOF_CONFIRMED] = "confirmed",
    [BB_PROOF_REFUTED] = "refuted",
    [BB_PROOF_DOES_NOT_APPLY] = "does_not_apply",
};

static bool find(const char *const *names, size_t count, const char *name, size_t *index)
{
    for (*index = 0; *index < count; ++*index)
        if (bb_text_equal(names[*index], name))
            return true;
    return false;
}

/* Defines bb_TYPE_name. */
#define NAMES(type, names)                                                                         \
    const char *bb_##type##_name(enum bb_##type value)                                             \
    {                                                                                              \
        return (names)[value];                                                                     \
    }

/* Defines bb_TYPE_parse too. */
#define PARSED_NAMES(type, names)                                                                  \
    NAMES(type, names)                                                                             \
    bool bb_##type##_parse(const char *name, enum bb_##type *value)                                \
    {                                                                                              \
        size_t index = 0;                                                                          \
        if (!find(names, BB_COUNT(names), name, &index))                                           \
            return false;                                                                          \
        *value = (enum bb_##type)index;                                                            \
        return true;                                                                               \
    }

NAMES(failure_kind, kinds)
PARSED_NAMES(origin, origins)
PARSED_NAMES(step, steps)
PARSED_NAMES(ending, endings)
NAMES(cause, causes)
PARSED_NAMES(status, statuses)
NAMES(proof, proofs)
NAMES(method, methods)
