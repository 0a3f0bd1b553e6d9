/* Reads a CI log or a trial's output, fed in chunks, in bounded memory. It takes text as people
 * have it: CI prefixes, colour, progress bars, CRLF, a BOM, UTF-16 and invalid UTF-8. */
#pragma once

#include "bisectbot/base/error.h"
#include "bisectbot/model/failure.h"
#include "bisectbot/model/trial.h"

struct bb_mention {
    const char *name, *value;
};

struct bb_mentions {
    struct bb_mention *items;
    size_t len, cap;
};

/* What the log shows of the tests as a whole. */
struct bb_test_run {
    bool started;            /* a test runner got as far as running tests */
    bool finished;           /* it printed its totals, and no runner stopped early */
    bool none_ran;           /* by its totals, it found no test or skipped them all */
    size_t runs;             /* how many runs printed their totals */
    size_t executed;         /* how many tests those ran, without the skipped ones */
    const char *running;     /* the test that the last line starts, or NULL */
    struct bb_texts skipped; /* the tests that it names as skipped */
};

struct bb_reading {
    struct bb_failures failures;  /* the root cause first; empty if nothing fails */
    struct bb_failures swallowed; /* errors that the job went past */
    struct bb_failures minor;     /* errors that follow from others, or that it calls harmless */
    /* Packages and tools, as finally installed. Names are in lower case, with '-' for '_'. */
    struct bb_mentions versions;
    /* Those of `versions` that a Python or conda installer put there, found there or listed. */
    struct bb_mentions installed;
    /* Versions that were asked for and not found. Each is in `versions` too, unless another
     * version was installed. */
    struct bb_mentions missing;
    struct bb_mentions commits; /* by project: "torch commit hash: X" gives "torch" */
    /* Folders, by package: of a copy that was there before another version was built or installed,
     * and of what the job installed. */
    struct bb_mentions old_copies, installed_in;
    struct bb_test_run tests;
    size_t lines;
    size_t omitted; /* errors past the limit on distinct failures, and gaps in the log */
    /* The last lines, as a failure of kind unknown, for a caller who knows that the run failed. */
    struct bb_failure ending;
};

struct bb_reader;

/* `patterns` may be NULL. Returns NULL and a usage error if one does not compile. */
struct bb_reader *bb_reader_new(const struct bb_log_patterns *patterns, struct bb_error *err);
void bb_reader_feed(struct bb_reader *reader, const char *data, size_t len);
/* Says that the file of another step or job follows, which may have another encoding. */
void bb_reader_next_file(struct bb_reader *reader, bool next_job);
/* Ends the log. The reader is then ready for another, and its patterns stay compiled. */
void bb_reader_finish(struct bb_reader *reader, struct bb_arena *arena, struct bb_reading *reading);
/* Says that the log which is fed next passed. The log after it is then read by difference: what
 * both hold did no harm. Of the first, the reader keeps only hashes, in 16 MiB. */
void bb_reader_start_baseline(struct bb_reader *reader);
void bb_reader_free(struct bb_reader *reader);

/* The value for a name, however its case and separators are spelled, or NULL. */
const char *bb_mentions_find(const struct bb_mentions *mentions, const char *name);
