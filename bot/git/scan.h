/* Recording the files of a folder as a tree. */
#pragma once

#include "bisectbot/git/snapshot.h"
#include "libgit.h"

/* Writes the tree into `repo`, which must be locked. `checkout` is NULL for a plain folder. The
 * options' `dir` holds no symbolic link. */
int bb_scan_folder(const struct bb_snapshot_options *options, const struct bb_repo *checkout,
                   struct bb_repo *repo, git_oid *tree, struct bb_error *err);

/* The configured paths as they appear in that tree, less those that lie outside the folder. */
struct bb_texts bb_scan_paths(struct bb_arena *arena, const char *dir,
                              const struct bb_texts *paths);
