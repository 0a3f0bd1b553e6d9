/* The bare repositories under STATE/mirrors: making, locking, checking and filling them.
 *
 * Objects arrive in whole packs and are never pruned, so a killed process leaves only stray files.
 */
#pragma once

#include "bisectbot/git/repo.h"
#include "bisectbot/model/event.h"
#include "bisectbot/os/loop.h"

struct bb_bare {
    struct bb_loop *loop;
    struct bb_sink sink;
    const char *path, *lock_path;
    int lock_fd;
};

/* `source` is the address or the folder that it holds a copy of. */
struct bb_bare bb_bare_at(struct bb_arena *arena, struct bb_loop *loop, const struct bb_sink *sink,
                          const char *state_dir, const char *source, const char *suffix);

/* Waits for other processes. Everything below needs the lock. */
int bb_bare_lock(struct bb_bare *bare, struct bb_error *err);
void bb_bare_unlock(struct bb_bare *bare);

/* Opens it, first making it or clearing up after a crash, and calls `fill`. If it turns out to be
 * damaged, that is done once more from nothing. The caller frees `*repo`, also after an error. */
int bb_bare_update(const struct bb_bare *bare, struct bb_repo **repo,
                   int (*fill)(void *context, struct bb_error *err), void *context,
                   struct bb_error *err);

/* Copies what `ids` reach, and no ref of `repo` does, from another repository on this machine,
 * whose configuration plays no part. With `partial`, files that the source lacks are left out. */
int bb_bare_copy(const struct bb_bare *bare, struct bb_repo *repo, const struct bb_repo *source,
                 const struct bb_texts *ids, bool partial, struct bb_error *err);

/* Whether the error's message or causes hold one of the phrases. */
bool bb_error_mentions(const struct bb_error *err, const char *const *phrases, size_t count);
