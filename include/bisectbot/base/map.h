/* A hash table from byte strings to numbers (usually indexes into a vector), in an arena.
 * A zeroed one is empty. */
#pragma once

#include "bisectbot/base/memory.h"

#include <stdint.h>

struct bb_map {
    struct bb_map_slot *slots;
    size_t len, cap;
};

/* The key's value, or NULL. The pointer lasts until the next insertion. */
size_t *bb_map_find(const struct bb_map *map, const void *key, size_t key_len);
/* The key's value, which starts at 0. The key is copied. */
BB_NEVER_NULL size_t *bb_map_insert(struct bb_arena *arena, struct bb_map *map, const void *key,
                                    size_t key_len);

/* A quick hash that is the same on every machine. Not for keys that must never collide. */
uint64_t bb_hash(const void *data, size_t len);
