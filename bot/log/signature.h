/* What stays the same when a failure comes again, in another run or on another machine. */
#pragma once

#include "bisectbot/model/failure.h"

/* The message without folders, addresses, ids, line numbers, versions, timings or fractions. */
const char *bb_gist_of(struct bb_arena *arena, const char *message);
/* `place` and `test` may be NULL. */
uint64_t bb_signature_key(struct bb_arena *arena, const char *gist, const char *place,
                          const char *test);
const char *bb_signature_text(struct bb_arena *arena, uint64_t key);

/* A test's own name, whichever runner spelled the id: no file, module, class or parameters. */
const char *bb_test_name(struct bb_arena *arena, const char *id);
/* The outermost function of its stack that is named like a test, or NULL. */
const char *bb_test_function(const struct bb_failure *failure);
