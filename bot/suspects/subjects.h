/* How far a commit's subject speaks of the same things as the failing test. */
#pragma once

#include "bisectbot/base/map.h"

/* Adds the parts of a name to a set, in lower case: "flag" and "value" for `flag_value` and for
 * `FlagValue`. */
void bb_name_parts_add(struct bb_arena *arena, struct bb_map *parts, const char *name, size_t len);

/* For each subject, which may be NULL: how many of the test's parts it holds. A part that several
 * subjects hold is shared among them. */
double *bb_subjects_agree(struct bb_arena *arena, const struct bb_map *test_parts,
                          const char *const *subjects, size_t count);
