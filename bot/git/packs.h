/* The care of a bare repository's packs, under its lock. Reading gigabytes for every job would be
 * too slow, so their sizes and times are recorded, and only those that change are read. */
#pragma once

#include "bisectbot/os/loop.h"

/* An error if a recorded pack is gone, or has changed and fails its checksum. */
int bb_packs_check(const char *git_dir, struct bb_error *err);
int bb_packs_record(const char *git_dir, struct bb_error *err);
/* Joins small packs once there are many. It drops no object. */
int bb_packs_tidy(struct bb_loop *loop, const char *git_dir, struct bb_error *err);
