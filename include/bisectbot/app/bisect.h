/* The main use case: find out why a roll fails. */
#pragma once

#include "bisectbot/config/context.h"
#include "bisectbot/model/report.h"

/* Zeroed options ask for every default. */
struct bb_bisect_options {
    const char *log, *baseline; /* paths */
    const char *config_path;    /* as it was typed, for the commands in the report; optional */
    const char *good, *bad;
    const char *good_source, *bad_source; /* where they came from, if not from flags */
    const char *last_green;
    struct bb_texts skip;
    struct bb_texts tests;   /* trace only the failures of these tests */
    struct bb_texts exclude; /* files that are no part of the downstream, such as reports */
    bool find_fix, prove, dry_run;
    bool fresh;   /* run the tests again instead of using stored trials */
    bool reprove; /* run the proofs again, and search on if one fails */
    /* Optional: names this request for `fresh` or `reprove`, which then discards trials only once.
     */
    const char *fresh_id;
    bool trusted_only;    /* refuse ends that the upstream's own branches and tags do not reach */
    size_t jobs;          /* 0 uses every slot */
    int64_t time_ms;      /* a limit beside budget.time; 0 means none */
    const char *github;   /* the downstream's OWNER/NAME; default: from its remote */
    const char *logs_dir; /* gets the output of the deciding trials; optional */
    struct bb_texts secrets; /* to redact there */
    /* Called with what is known so far: before each build, and after a minute before any new
     * candidate. It may wait on the loop. bb_loop_interrupt stops the job. */
    void (*on_progress)(void *context, const struct bb_report *report);
    /* Takes the line that says what an end is, as soon as that is known; default: the sink. */
    void (*on_end)(void *context, const char *line);
    void *progress_context;
};

/* Runs or resumes the job and stores its report. A job that a budget or an interruption stops
 * still succeeds, with BB_STATUS_STOPPED. */
int bb_bisect(struct bb_arena *arena, const struct bb_context *context,
              const struct bb_bisect_options *options, struct bb_report *report,
              struct bb_error *err);
