/* What stays the same when a failure comes again, in another run or on another machine. */
#pragma once

#include "bisectbot/model/failure.h"

/* The message without folders, addresses, ids, line numbers, versions, timings or fractions. */
const char *bb_gist_of(struct bb_arena *arena, const char *message);
/* A hash that ignores spacing, folders, and each word that has a digit or is a temporary name. It
 * tells less apart than a gist, and is quick enough for every line. */
uint64_t bb_line_shape(const char *line);
/* `qualifier` and `test` may be NULL. */
uint64_t bb_signature_key(struct bb_arena *arena, const char *gist, const char *qualifier,
                          const char *test);
const char *bb_signature_text(struct bb_arena *arena, uint64_t key);

/* A test's own name, whichever runner spelled the id: no file, module, class or parameters. */
const char *bb_test_name(struct bb_arena *arena, const char *id);
/* The outermost function of its stack that is named like a test, or NULL. */
const char *bb_test_function(const struct bb_failure *failure);
