/* The private copy of the downstream. */
#pragma once

#include "work.h"

/* Checks it out, keeping test.keep and what test.prepare made. A clean request gets only the
 * latter, as it was made. `*pristine` says that the tree holds nothing that a trial wrote. */
int bb_downstream_checkout(struct bb_work *work, bool *pristine, struct bb_error *err);
bool bb_downstream_is_prepared(const struct bb_work *work);
/* Points the pins at the candidate and applies the patches. */
int bb_downstream_adapt(struct bb_work *work, struct bb_error *err);
/* Undoes a step that was cut short, and says whether that took any of test.prepare's products. */
int bb_downstream_recover(const struct bb_work *work, bool *unprepared, struct bb_error *err);

/* Notes what is untracked now as test.prepare's products, and copies them for clean trials if it
 * started on a `pristine` tree. The tracked files are reset, so that the first candidate meets the
 * tree as later ones do. */
int bb_downstream_note_prepared(struct bb_work *work, bool pristine, struct bb_error *err);

/* `*tree` names the files as they are now; bb_downstream_changes writes the patch from
 * there to the stamp `ready.changes`. */
int bb_downstream_record(const struct bb_work *work, const char **tree, struct bb_error *err);
int bb_downstream_changes(const struct bb_work *work, const char *tree, struct bb_error *err);
