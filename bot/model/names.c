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
    [BB_FROM_WHEEL] = "wheel",
    [BB_FROM_BUILD] = "build",
    [BB_FROM_OVERLAY] = "overlay",
    [BB_FROM_SOURCE] = "source",
};

static const char *const steps[] = {
    [BB_STEP_BUILD] = "build.run",      [BB_STEP_INSTALL] = "install",
    [BB_STEP_PREPARE] = "test.prepare", [BB_STEP_SETUP] = "test.setup",
    [BB_STEP_UPDATE] = "roll.update",   [BB_STEP_RUN] = "test.run",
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

const char *bb_failure_kind_name(enum bb_failure_kind kind)
{
    return kinds[kind];
}

bool bb_failure_kind_parse(const char *name, enum bb_failure_kind *kind)
{
    for (size_t i = 0; i < BB_COUNT(kinds); i++) {
        if (bb_text_equal(kinds[i], name)) {
            *kind = (enum bb_failure_kind)i;
            return true;
        }
    }
    return false;
}

const char *bb_origin_name(enum bb_origin origin)
{
    return origins[origin];
}

const char *bb_step_name(enum bb_step step)
{
    return steps[step];
}

const char *bb_cause_name(enum bb_cause cause)
{
    return causes[cause];
}

const char *bb_status_name(enum bb_status status)
{
    return statuses[status];
}

const char *bb_proof_name(enum bb_proof proof)
{
    return proofs[proof];
}
