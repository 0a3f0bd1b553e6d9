/* From a file to a reading: plain text, gzip, or GitHub's zip of a run's logs, told apart by their
 * first bytes. */
#pragma once

#include "bisectbot/log/reader.h"

/* `path` is "-" for stdin. `patterns` may be NULL. */
int bb_read_log(struct bb_arena *arena, const char *path, const struct bb_log_patterns *patterns,
                struct bb_reading *reading, struct bb_error *err);
/* The same, beside the last passing log, with bb_reading_apply_baseline() done. Each input is read
 * once. `baseline_path` and `baseline_reading`, which gets that log's reading, may be NULL. */
int bb_read_log_against(struct bb_arena *arena, const char *path, const char *baseline_path,
                        const struct bb_log_patterns *patterns, struct bb_reading *reading,
                        struct bb_reading *baseline_reading, struct bb_error *err);

/* Reads the file of a trial's output, always as plain text, and completes the reading with the
 * result (bb_reading_add_result). `baseline_path` is the output of a trial that passed, or NULL.
 * Errors that it holds too are marked `in_baseline`. One reader serves any number of trials. */
int bb_read_trial(struct bb_arena *arena, struct bb_reader *reader, const char *path,
                  const char *baseline_path, const struct bb_result *result,
                  struct bb_reading *reading, struct bb_error *err);
