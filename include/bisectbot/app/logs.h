/* The output of trials and builds, redacted as comments are. */
#pragma once

#include "bisectbot/config/context.h"
#include "bisectbot/model/report.h"

/* Takes text that is safe to print, in pieces. */
struct bb_log_printer {
    void (*print)(void *context, const char *text);
    void *context;
    struct bb_texts secrets;
};

/* Each id may be the start of one, or NULL. With neither `trial` nor `build`, it is the trial that
 * shows the job's failure. */
struct bb_logs_options {
    const char *job, *trial;
    const char *build; /* a commit */
    bool follow;       /* wait for the output of what is running */
};

int bb_logs_print(struct bb_arena *arena, const struct bb_context *context,
                  const struct bb_logs_options *options, const struct bb_log_printer *printer,
                  struct bb_error *err);
/* Prints a result's output, and warns if some of it was left out. */
int bb_logs_print_result(const struct bb_context *context, const struct bb_result *result,
                         const struct bb_log_printer *printer, struct bb_error *err);

/* Writes a file into `dir` for each trial that decided a finding, such as
 * "1-failing-3fa9c2d1.log". It only warns of one that it cannot write. */
void bb_logs_save(const struct bb_context *context, const struct bb_report *report, const char *dir,
                  const struct bb_texts *secrets);
