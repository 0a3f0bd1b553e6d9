/* What a job found. Every format is rendered from this. Unknown values are NULL or 0. */
#pragma once

#include "bisectbot/model/failure.h"
#include "bisectbot/model/trial.h"

enum bb_cause {
    BB_CAUSE_UPSTREAM_COMMIT,
    BB_CAUSE_DOWNSTREAM_COMMIT,
    BB_CAUSE_WHEEL_MISMATCH,
    BB_CAUSE_WHEEL_BUILD,
    BB_CAUSE_SOURCE_BUILD,
    BB_CAUSE_NEVER_PASSED,
    BB_CAUSE_WHEEL_MISSING,
    BB_CAUSE_ENVIRONMENT,
    BB_CAUSE_FLAKY_TEST,
    BB_CAUSE_INFRASTRUCTURE,
    BB_CAUSE_NOT_REPRODUCED,
};

enum bb_status {
    BB_STATUS_RUNNING,
    BB_STATUS_EXPLAINED,
    BB_STATUS_INCONCLUSIVE, /* a range is left, and more time would not narrow it */
    BB_STATUS_STOPPED,      /* a budget ran out or a signal came; the same command goes on */
    BB_STATUS_NOTHING_FAILS,
    BB_STATUS_PLANNED, /* --dry-run */
};

/* The culprit reverted on the bad end. */
enum bb_proof {
    BB_PROOF_NOT_TRIED,
    BB_PROOF_CONFIRMED,
    BB_PROOF_REFUTED,
    BB_PROOF_DOES_NOT_APPLY,
};

/* A commit and the pull request that it came from. `commit` is NULL where there is none. */
struct bb_change {
    const char *commit, *subject, *author;
    const char *repo; /* OWNER/NAME, which `pr` belongs to */
    int64_t pr;
};

struct bb_changes {
    struct bb_change *items;
    size_t len, cap;
};

struct bb_companion {
    struct bb_change change;
    const char *evidence;
    bool open; /* not merged: the fix in waiting */
};

struct bb_companions {
    struct bb_companion *items;
    size_t len, cap;
};

struct bb_suspect {
    struct bb_change change;
    double score;
    const char *why;
    const char *lines; /* the lines of the diff that match */
};

struct bb_suspects {
    struct bb_suspect *items;
    size_t len, cap;
};

/* One stop on the line of passes and failures that is drawn under a finding. */
struct bb_mark {
    const char *commit;
    const char *version; /* of a published wheel */
    enum bb_outcome outcome;
    bool culprit;
};

struct bb_finding {
    enum bb_cause cause;
    struct bb_failure failure;
    struct bb_failures also;      /* further failures with the same cause */
    struct bb_change culprit;     /* with --find fix, the cure */
    struct bb_changes candidates; /* oldest first, when there is no single culprit */
    struct bb_change merged_by;
    struct bb_changes reverts;
    struct bb_change fixed_by;
    bool fix_tested;
    const char *fix_version; /* the first wheel that holds the fix */
    struct bb_companions companions;
    const char *last_good_version, *first_bad_version;
    double confidence;
    bool flaky;
    double failure_rate;
    enum bb_proof proof;
    const char *evidence;   /* the experiment that shows the cause, in a sentence or two */
    const char *advice;     /* what to do next; plain text, like `evidence` */
    const char *diff_lines; /* the culprit's lines that match the failure */
    BB_VEC(struct bb_mark) timeline;
};

struct bb_end {
    const char *commit, *version;
    const char *source; /* where it came from, such as "the pin in torch.txt" */
};

struct bb_trial_row {
    const char *commit, *version;
    enum bb_origin from;
    const char *outcome; /* passed, failed, timed_out or untestable */
    double seconds;
    bool hint;              /* a mixed overlay, which proves nothing */
    const char *downstream; /* the commit, where it is not the checkout */
    const char *runner;
};

/* A package, tool or pin that differs between two runs. */
struct bb_drift {
    const char *name, *before, *after;
};

struct bb_drifts {
    struct bb_drift *items;
    size_t len, cap;
};

struct bb_report {
    const char *job; /* its id */
    enum bb_status status;
    bool find_fix;
    const char *package;  /* wheels.package, else the upstream's name */
    const char *upstream; /* OWNER/NAME */
    struct bb_end good, bad;
    size_t commits, wheels; /* in the range */
    BB_VEC(struct bb_finding) findings;
    struct bb_suspects suspects;
    BB_VEC(struct bb_trial_row) trials;
    struct {
        size_t builds, downloads, test_runs;
        double seconds;
    } cost, expected;           /* `expected` is for --dry-run */
    const char *newest_passing; /* the newest published version that passes everything */
    struct bb_drifts drifted;   /* since the baseline log */
    struct bb_drifts other_pins;
    struct bb_texts notes;
    const char *reproduce; /* a command line */
};

const char *bb_cause_name(enum bb_cause value);
const char *bb_status_name(enum bb_status value);
bool bb_status_parse(const char *name, enum bb_status *value);
const char *bb_proof_name(enum bb_proof value);
