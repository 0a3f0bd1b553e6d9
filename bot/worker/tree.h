/* Work trees: private clones that borrow their objects, read-only, from the job's repositories. */
#pragma once

#include "work.h"

struct bb_checkout {
    struct bb_source source;
    const char *dir;
    struct bb_texts keep; /* patterns as in .gitignore, each starting with a slash */
};

/* Lets steps read the repository's objects, and those that it borrows in turn. */
void bb_tree_borrow(struct bb_slot *slot, const char *git_dir);

/* Leaves the commit's files and what is kept. Only files that differ get a new time. */
int bb_tree_checkout(const struct bb_slot *slot, const struct bb_checkout *checkout,
                     struct bb_error *err);
/* The same for the submodules of a tree that is checked out, to any depth. One whose commit no
 * longer exists ends the work as untestable. */
int bb_tree_checkout_submodules(struct bb_work *work, const struct bb_checkout *checkout,
                                struct bb_error *err);
/* `paths` as patterns for bb_checkout, added to `keep`. */
void bb_tree_keep(struct bb_arena *arena, struct bb_texts *keep, const struct bb_texts *paths);

/* A step that is cut short may leave a half-written product with a new time, which the next build
 * would trust. So each step is bracketed, and bb_tree_recover removes and lists the files written
 * since one that never ended. */
int bb_tree_begin_step(const struct bb_slot *slot, const struct bb_tree *tree, bool *was_sound,
                       struct bb_error *err);
int bb_tree_end_step(const struct bb_slot *slot, const struct bb_tree *tree, struct bb_error *err);
int bb_tree_recover(const struct bb_slot *slot, const struct bb_tree *tree,
                    struct bb_texts *removed, struct bb_error *err);

/* Runs a function of checkout.sh. Any exit code but 0 and 125 is an error. */
int bb_tree_script(const struct bb_slot *slot, struct bb_texts words, struct bb_capture *capture,
                   struct bb_error *err);
/* The pieces of a list that git or find ended with NULs. They point into `data`. */
struct bb_texts bb_tree_list(struct bb_arena *arena, const char *data, size_t len);
