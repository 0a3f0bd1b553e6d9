/* The private copy of the downstream. */
#pragma once

#include "work.h"

/* Checks it out, keeping test.keep and, if `prepared`, what test.prepare made. */
int bb_downstream_checkout(struct bb_work *work, bool prepared, struct bb_error *err);
/* Points the pins at the candidate and applies the patches. */
int bb_downstream_adapt(struct bb_work *work, struct bb_error *err);
/* Undoes a step that was cut short, and says whether that took any of test.prepare's products. */
int bb_downstream_recover(const struct bb_work *work, bool *unprepared, struct bb_error *err);

/* Notes what is untracked now as test.prepare's products. */
int bb_downstream_note_prepared(const struct bb_work *work, struct bb_error *err);

/* `*tree` names the files as they are now; bb_downstream_changes writes the patch from
 * there to the stamp `ready.changes`. */
int bb_downstream_record(const struct bb_work *work, const char **tree, struct bb_error *err);
int bb_downstream_changes(const struct bb_work *work, const char *tree, struct bb_error *err);
