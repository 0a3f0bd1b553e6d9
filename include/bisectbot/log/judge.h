/* What a reading means: for a traced failure, for the machine, and beside the last passing log. */
#pragma once

#include "bisectbot/log/reader.h"
#include "bisectbot/model/report.h"

/* Whether two readings' failures are the same one. Use this and not the signatures: it also
 * knows a test's crash whose frames moved, and a test's error that one log cuts short. */
bool bb_failure_same(const struct bb_failure *a, const struct bb_failure *b);
/* Whether they are one break: the same failure, or failures of one test (or both of none) that are
 * raised at the same place, whatever their values, wording or exception type. */
bool bb_failure_same_break(const struct bb_failure *a, const struct bb_failure *b);
/* Whether both name their tests, and none is the same. An error such as KeyError: 'size' is one
 * failure wherever it is raised, but in another test it is no evidence about this one. */
bool bb_failure_of_other_tests(const struct bb_failure *a, const struct bb_failure *b);
/* The failure with only those of its tests that `other` has too. With all, if it has none. */
struct bb_failure bb_failure_in_tests_of(struct bb_arena *arena, const struct bb_failure *failure,
                                         const struct bb_failure *other);
/* The first that is the same as `failure`, or NULL. */
const struct bb_failure *bb_failures_find(const struct bb_failures *failures,
                                          const struct bb_failure *failure);

/* Completes the reading of a trial's output with how the trial ended. A step that failed or timed
 * out then has at least one failure: a crash for a signal, a timeout, or its best excerpt. */
void bb_reading_add_result(struct bb_arena *arena, struct bb_reading *reading,
                           const struct bb_result *result);

/* What a trial, its reading completed as above, says about a traced failure. `seen_in` is the step
 * in which another trial ended with this failure, or NULL. */
enum bb_outcome bb_reading_outcome(const struct bb_reading *reading, const struct bb_result *result,
                                   const struct bb_failure *traced, const enum bb_step *seen_in);
/* The same, but any failure of the traced one's break counts as present. */
enum bb_outcome bb_reading_break_outcome(const struct bb_reading *reading,
                                         const struct bb_result *result,
                                         const struct bb_failure *traced,
                                         const enum bb_step *seen_in);

/* The first fault of the machine or the network (a full disk, an out-of-memory kill, a lost
 * connection), or NULL. */
const struct bb_failure *bb_reading_fault(const struct bb_reading *reading);

/* If the failure's traceback runs through an installed copy of `package`, or of a module that ships
 * with it, in place of the copy that the log builds or installs: that copy's folder. Else NULL. */
const char *bb_reading_shadow(struct bb_arena *arena, const struct bb_reading *reading,
                              const struct bb_failure *failure, const char *package);

/* Adds the swallowed errors to the failures, marks those that the last passing log holds too, and
 * moves them after the others. */
void bb_reading_apply_baseline(struct bb_arena *arena, struct bb_reading *reading,
                               const struct bb_reading *baseline);
/* The packages and tools that both logs name with different versions. */
struct bb_drifts bb_reading_drift(struct bb_arena *arena, const struct bb_reading *before,
                                  const struct bb_reading *after);
