/* Comparing two trees. libgit2's own diff visits every file; this skips the folders that are equal,
 * so its cost follows the size of the change. */
#pragma once

#include "libgit.h"

/* Side 0 is before and side 1 after. The mode is 0 on a side that lacks the file. */
struct bb_path_change {
    const char *path; /* borrowed for the call */
    git_oid ids[2];
    git_filemode_t modes[2];
    bool in_old_folder; /* side 0 has its folder */
};

struct bb_change_visitor {
    int (*visit)(void *context, const struct bb_path_change *change, struct bb_error *err);
    void *context;
};

/* Visits each file or submodule that differs between two commits. */
int bb_trees_compare(struct bb_repo *repo, const char *from, const char *to,
                     const struct bb_change_visitor *visitor, struct bb_error *err);

/* Whether it is a symbolic link or a submodule. */
bool bb_mode_is_special(git_filemode_t mode);
