/* What the log shows of test runs: how many ended, and which tests it names in passing. Zeroed, it
 * is empty. */
#pragma once

#include "bisectbot/base/map.h"
#include "bisectbot/log/reader.h"
#include "ledger.h"

/* A test that a progress line or a summary calls failed. */
struct bb_named_test {
    const char *id, *line_text;
    size_t line, runs_before;
    struct bb_moment seen;
};

/* A pytest report whose test's id comes only in the summary. */
struct bb_report_stub {
    uint64_t key;      /* its entry's */
    const char *guess; /* the id that the entry holds until then */
    size_t next;       /* the next stub with the same title, from 1 */
    bool claimed;
};

struct bb_tally {
    struct bb_arena arena;
    bool started, stopped_early;
    /* Where pytest has got to: among its reports, among those of tests that pass, or past some. */
    bool in_reports, in_passes, had_reports;
    size_t ended;         /* runs that printed their totals */
    size_t executed;      /* tests that those ran */
    BB_VEC(size_t) sizes; /* the same for each of the first runs */
    struct bb_texts skipped;
    BB_VEC(struct bb_named_test) named;
    struct bb_map explained; /* the names of the tests that have a failure */
    BB_VEC(struct bb_report_stub) stubs;
    struct bb_map titles; /* to the first stub, from 1 */
    size_t bytes;
};

/* Notes a run's totals. */
void bb_tally_end_run(struct bb_tally *tally, size_t executed);
void bb_tally_skip(struct bb_tally *tally, const char *id);
/* Notes a test that a line calls failed. It gets a failure if no error explains it. Returns whether
 * there was room. */
bool bb_tally_name(struct bb_tally *tally, struct bb_named_test test);
void bb_tally_explain(struct bb_tally *tally, const char *id);

void bb_tally_add_stub(struct bb_tally *tally, const char *title, uint64_t key, const char *guess);
/* The first unclaimed stub with this title, else its last one, or NULL. */
struct bb_report_stub *bb_tally_find_stub(struct bb_tally *tally, const char *title);

/* Enters the named tests that nothing explains, and describes the runs. */
void bb_tally_finish(struct bb_tally *tally, struct bb_ledger *ledger, struct bb_arena *arena,
                     struct bb_test_run *run);
/* Fills in each failure's `sole_among`. */
void bb_tally_mark_sole(const struct bb_tally *tally, struct bb_failures *failures);
void bb_tally_release(struct bb_tally *tally);
