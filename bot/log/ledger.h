/* The distinct errors of one log, with what the job did after each. Zeroed, it is empty. */
#pragma once

#include "draft.h"

#include <stdint.h>

enum {
    BB_FAILURES_PER_KIND = 64,
    BB_TEST_FAILURES_MAX = 400,
    BB_TESTS_PER_FAILURE = 1000,
    BB_TEST_IDS_MAX = 20000,
    BB_SPANS_MAX = 4096,
    BB_NEAR_DISTANCE = 30,
};

/* How far a job has got. */
struct bb_moment {
    size_t step;  /* counts the CI job's steps */
    size_t phase; /* counts those, and every other sign that the job went on */
};

struct bb_entry {
    struct bb_arena arena; /* owns the failure */
    struct bb_failure failure;
    uint64_t key; /* the signature */
    enum bb_role role;
    size_t line, latest_line; /* where it was first seen, and where it last ended */
    struct bb_moment seen;    /* when it was last seen */
    size_t distance;          /* how many ordinary lines its step printed after it */
    bool ended_step;          /* the step that holds it failed */
    bool was_last;            /* and the job had not gone on since */
    bool last_words;          /* next to nothing followed it in its step */
    bool doubtful;            /* its step may have passed: only an annotation says otherwise */
    bool in_test_run;
    bool late; /* first seen after a failed step */
};

/* There is a shelf for each kind and role, so that a flood of one cannot crowd out the rest. */
struct bb_shelf {
    struct bb_entry *entries;
    size_t len, oldest;
};

/* Lines that a format has read as an error. */
struct bb_span {
    size_t first, last;
};

/* What the CI service says of a job in which no step failed. */
enum bb_job_end {
    BB_JOB_UNFINISHED,
    BB_JOB_CLEANED_UP, /* GitHub's logs give no verdict */
    BB_JOB_PASSED,
};

struct bb_ledger {
    struct bb_shelf shelves[BB_KIND_INFRA + 1 + BB_ROLE_MINOR];
    struct bb_moment now;
    size_t step_line;            /* where the current step starts */
    bool job_failed, any_failed; /* a step of this job; of any job in the log */
    size_t failed_step;          /* the latest */
    enum bb_job_end job_end;
    size_t last_step; /* before the job cleaned up */
    size_t omitted, test_ids;
    struct bb_span spans[BB_SPANS_MAX]; /* the current step's latest, in a ring */
    size_t span_count;
};

/* The entry with this key. A new one has no signature yet. NULL if there is no room. */
struct bb_entry *bb_ledger_enter(struct bb_ledger *ledger, const struct bb_draft *draft,
                                 uint64_t key);
void bb_ledger_add_test(struct bb_ledger *ledger, struct bb_entry *entry, const char *test);
/* Goes through all entries, from a cursor of 0. NULL after the last. */
struct bb_entry *bb_ledger_next(const struct bb_ledger *ledger, size_t *cursor);
/* The cause with this key, or NULL. */
struct bb_entry *bb_ledger_find(struct bb_ledger *ledger, uint64_t key);
/* The latest cause of this kind since the job last went on, or NULL. */
struct bb_entry *bb_ledger_latest(struct bb_ledger *ledger, enum bb_failure_kind kind);

/* The crash whose stack runs through this function, or NULL. */
struct bb_entry *bb_ledger_crash_in(struct bb_ledger *ledger, const char *function);

void bb_ledger_start_step(struct bb_ledger *ledger, size_t line);
/* Notes that the step failed which ended at this moment. */
void bb_ledger_fail_step(struct bb_ledger *ledger, struct bb_moment end);
void bb_ledger_release(struct bb_ledger *ledger);
