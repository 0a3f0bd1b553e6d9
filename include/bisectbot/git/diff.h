/* What differs between commits. A renamed file is one deleted and one added. */
#pragma once

#include "bisectbot/git/repo.h"

struct bb_changed_file {
    const char *path;
    struct bb_bytes before, after; /* `data` is NULL on the side that lacks the file */
    bool was_executable, executable;
    bool in_old_folder; /* the first commit has the file's folder */
    bool special;       /* a symbolic link or a submodule on either side; it has no contents here */
};

struct bb_changed_files {
    struct bb_changed_file *items;
    size_t len, cap;
};

/* The files that differ, in contents or only in mode, and match `globs` but not `ignore`, which may
 * be NULL. More than 1 GiB of them is an error. */
int bb_diff_files(struct bb_arena *arena, struct bb_repo *repo, const char *from, const char *to,
                  const struct bb_texts *globs, const struct bb_texts *ignore,
                  struct bb_changed_files *files, struct bb_error *err);
