/* The distinct errors of one log, with what the job did after each. From that it tells the root
 * cause from errors that the job went past and from those that only follow. Zeroed, it is empty. */
#pragma once

#include "bisectbot/log/reader.h"
#include "draft.h"

enum {
    BB_FAILURES_PER_KIND = 64,
    BB_TEST_FAILURES_MAX = 400,
    BB_TESTS_PER_FAILURE = 1000,
    BB_TEST_IDS_MAX = 20000,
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
    size_t line;           /* where it was first seen */
    struct bb_moment seen; /* when it was last seen */
    bool ended_step;       /* the step that holds it failed */
    bool was_last;         /* and the job had not gone on since */
    bool in_test_run;
    bool late; /* first seen after a failed step */
};

/* There is a shelf for each kind and role, so that a flood of one cannot crowd out the rest. */
struct bb_shelf {
    struct bb_entry *entries;
    size_t len, oldest;
};

struct bb_ledger {
    struct bb_shelf shelves[BB_KIND_INFRA + 1 + BB_ROLE_MINOR];
    struct bb_moment now;
    bool job_failed, any_failed; /* a step of this job; of any job in the log */
    size_t failed_step;          /* the latest */
    size_t omitted, test_ids;
};

/* The entry with this key. A new one has no signature yet. NULL if there is no room. */
struct bb_entry *bb_ledger_enter(struct bb_ledger *ledger, const struct bb_draft *draft,
                                 uint64_t key);
void bb_ledger_add_test(struct bb_ledger *ledger, struct bb_entry *entry, const char *test);
/* The cause with this key, or NULL. */
struct bb_entry *bb_ledger_find(struct bb_ledger *ledger, uint64_t key);
/* The latest cause of this kind since the job last went on, or NULL. */
struct bb_entry *bb_ledger_latest(struct bb_ledger *ledger, enum bb_failure_kind kind);

/* The crash whose stack runs through this function, or NULL. */
struct bb_entry *bb_ledger_crash_in(struct bb_ledger *ledger, const char *function);

void bb_ledger_start_step(struct bb_ledger *ledger);
/* Notes that the step failed which ended at this moment. */
void bb_ledger_fail_step(struct bb_ledger *ledger, struct bb_moment end);

/* Sorts the entries into the reading's lists. */
void bb_ledger_rank(const struct bb_ledger *ledger, struct bb_arena *arena,
                    struct bb_reading *reading);
void bb_ledger_release(struct bb_ledger *ledger);
