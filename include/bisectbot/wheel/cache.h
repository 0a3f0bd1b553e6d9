/* What the catalog remembers in the state folder, for whoever trims it. */
#pragma once

#include "bisectbot/base/text.h"

/* The blobs that were downloaded, and so can most likely be had again without a build. */
struct bb_texts bb_wheel_cache_downloaded(struct bb_arena *arena, const char *state_dir);
/* The blobs of the downloaded wheels that have these file names. */
struct bb_texts bb_wheel_cache_named(struct bb_arena *arena, const char *state_dir,
                                     const struct bb_texts *names);
/* Forgets what was learnt before a Unix time about wheels that are not in the cache. */
void bb_wheel_cache_forget(const char *state_dir, int64_t before_s);
