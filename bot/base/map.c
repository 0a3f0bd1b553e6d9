#include "bisectbot/base/map.h"

#include "bisectbot/base/text.h"

#include <string.h>

struct bb_map_slot {
    const char *key; /* NULL in a free slot */
    size_t key_len, value;
};

uint64_t bb_hash(const void *data, size_t len)
{
    /* FNV-1a, with its high bits folded into the low ones that pick a slot. */
    uint64_t hash = 0xcbf29ce484222325U;
    for (size_t i = 0; i < len; i++)
        hash = (hash ^ ((const unsigned char *)data)[i]) * 0x100000001b3U;
    return hash ^ hash >> 32;
}

static struct bb_map_slot *slot_for(const struct bb_map *map, const void *key, size_t key_len)
{
    for (size_t at = (size_t)bb_hash(key, key_len);; at++) {
        struct bb_map_slot *slot = &map->slots[at & (map->cap - 1)];
        if (!slot->key || (slot->key_len == key_len && memcmp(slot->key, key, key_len) == 0))
            return slot;
    }
}

size_t *bb_map_find(const struct bb_map *map, const void *key, size_t key_len)
{
    struct bb_map_slot *slot = map->len ? slot_for(map, key, key_len) : NULL;
    return slot && slot->key ? &slot->value : NULL;
}

static void grow(struct bb_arena *arena, struct bb_map *map)
{
    struct bb_map old = *map;
    map->cap = BB_MAX(2 * old.cap, 16);
    map->slots = bb_arena_alloc(arena, map->cap, sizeof(*map->slots));
    for (size_t i = 0; i < old.cap; i++)
        if (old.slots[i].key)
            *slot_for(map, old.slots[i].key, old.slots[i].key_len) = old.slots[i];
}

size_t *bb_map_insert(struct bb_arena *arena, struct bb_map *map, const void *key, size_t key_len)
{
    if (2 * map->len >= map->cap)
        grow(arena, map);
    struct bb_map_slot *slot = slot_for(map, key, key_len);
    if (!slot->key) {
        slot->key = bb_text_slice(arena, key, key_len);
        slot->key_len = key_len;
        map->len++;
    }
    return &slot->value;
}
