/* Companions: the downstream's changes that are tied to an upstream one. Outside a git checkout
 * there are none. A remote or an API that cannot be reached is a warning, not an error. */
#pragma once

#include "bisectbot/config/context.h"
#include "bisectbot/model/report.h"

struct bb_companion_finder;

/* Borrows `context`. `upstream` and `downstream` are OWNER/NAME on GitHub, or NULL; they default
 * to the configuration's and to the checkout's remote. Nothing is read until the first question,
 * and nothing twice. */
BB_NEVER_NULL struct bb_companion_finder *bb_companion_finder_new(const struct bb_context *context,
                                                                  const char *upstream,
                                                                  const char *downstream);
void bb_companion_finder_free(struct bb_companion_finder *finder);

/* The changes tied to any of `upstream` (a culprit and what it reverts, say), likeliest first.
 * If none is and there is a `failure`, the last change to the failing lines. An open pull
 * request's `commit` is its head. */
int bb_companions_find(struct bb_arena *arena, struct bb_companion_finder *finder,
                       const struct bb_changes *upstream, const struct bb_failure *failure,
                       struct bb_companions *companions, struct bb_error *err);

/* For thousands of changes at once: `followers[i]` becomes the downstream commit, in the history
 * of HEAD, that depends on `upstream->items[i]`, or NULL. Asks neither GitHub nor blame. */
int bb_companions_followers(struct bb_arena *arena, struct bb_companion_finder *finder,
                            const struct bb_changes *upstream, const char **followers,
                            struct bb_error *err);
