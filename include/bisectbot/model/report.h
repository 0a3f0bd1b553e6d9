/* What a job found. Every format is rendered from this. Unknown values are NULL or 0. */
#pragma once

#include "bisectbot/model/failure.h"
#include "bisectbot/model/statement.h"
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
    BB_CAUSE_DEPENDENCY,
    BB_CAUSE_UPSTREAM_RELEASE, /* between two versions, with no commits to search */
    BB_CAUSE_VERSION_CHECK,    /* one commit passes under one version number and not another */
    BB_CAUSE_GOOD_END_FAILS,
    BB_CAUSE_MACHINE_CHANGED, /* during the job */
    BB_CAUSE_UNDECIDED,
};

/* The experiment that proves a finding. docs/search.md describes each. */
enum bb_method {
    BB_METHOD_NONE,
    BB_METHOD_PARENT,
    BB_METHOD_PATCH,
    BB_METHOD_VERSION,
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
    bool open;                     /* it leaves the failure unexplained */
    const char *package;           /* the component at fault: a package or a submodule's path */
    struct bb_texts together_with; /* the packages that must move too for it to fail */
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
    enum bb_method method;
    const char *failing_trial, *passing_trial; /* the ids of the proof's last two trials */
    const char *failing_ref, *passing_ref;     /* what `bisectbot try` takes for its two sides */
    struct bb_statements grounds, actions;     /* what shows the cause, and what to do next */
    const char *evidence, *advice;             /* those two in words, in a report that was stored */
    struct bb_finding *inner;                  /* inside the submodule that the culprit moved */
    const char *diff_lines;                    /* the culprit's lines that match the failure */
    BB_VEC(struct bb_mark) timeline;
};

struct bb_findings {
    struct bb_finding *items;
    size_t len, cap;
};

struct bb_end {
    const char *commit, *version;
    bool published;     /* the version has a wheel that can be tried */
    const char *source; /* where it came from, such as "the pin in torch.txt" */
};

struct bb_trial_row {
    const char *id;
    const char *candidate;        /* in words */
    const char *reason;           /* why it could not be tested */
    const char *commit, *version; /* the upstream's */
    enum bb_origin from;
    const char *outcome; /* passed, failed, timed_out or untestable */
    double seconds;
    bool hint;              /* a mixed overlay or a traced run, which proves nothing */
    bool clean;             /* it saw nothing that another trial left */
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

struct bb_cost {
    size_t builds, downloads, test_runs;
    double seconds;
};

struct bb_report {
    const char *job; /* its id */
    enum bb_status status;
    bool find_fix;
    const char *package;  /* wheels.package, else the upstream's name */
    const char *upstream; /* OWNER/NAME */
    struct bb_end good, bad;
    size_t commits, wheels; /* in the range */
    struct bb_findings findings;
    struct bb_suspects suspects;
    BB_VEC(struct bb_trial_row) trials;
    struct bb_cost cost, expected; /* `expected` is what is still to come */
    const char *newest_passing;    /* the newest published version that passes everything */
    struct bb_drifts drifted;      /* since the baseline log */
    struct bb_drifts other_pins;
    struct bb_drifts moved; /* the packages that the search could vary */
    struct bb_texts notes;
    const char *reproduce; /* a command line */
};

const char *bb_cause_name(enum bb_cause value);
const char *bb_status_name(enum bb_status value);
bool bb_status_parse(const char *name, enum bb_status *value);
const char *bb_proof_name(enum bb_proof value);
/* NULL for BB_METHOD_NONE. */
const char *bb_method_name(enum bb_method value);
