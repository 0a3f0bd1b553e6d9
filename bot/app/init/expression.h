/* The `${{ }}` expressions of GitHub Actions, as far as the workflow files alone decide them. */
#pragma once

#include "bisectbot/base/text.h"

/* A scope is a list of "name=value", such as "matrix.os=ubuntu-24.04", in which the last entry for
 * a name wins. An entry "matrix.*=" gives the value of every other name that starts so. */

/* The value of a name, or NULL. */
const char *bb_scope_get(const struct bb_texts *scope, const char *name);
/* Replaces each expression that can be decided, and leaves the others as written. NULL stays NULL.
 */
const char *bb_expression_expand(struct bb_arena *arena, const struct bb_texts *scope,
                                 const char *text);
/* Whether there is a text, and no expression is left in it. */
bool bb_expression_is_decided(const char *text);
/* Whether an `if:` surely does not hold in a run that has gone well so far. */
bool bb_expression_is_false(struct bb_arena *arena, const struct bb_texts *scope,
                            const char *condition);
