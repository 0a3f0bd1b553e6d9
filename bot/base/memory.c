#include "bisectbot/base/memory.h"

#include <stdalign.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* Under AddressSanitizer each allocation is a block of its own, so that overruns show. */
#ifdef __SANITIZE_ADDRESS__
#define BLOCK_BYTES ((size_t)0)
#else
#define BLOCK_BYTES ((size_t)16384)
#endif

struct bb_arena_block {
    struct bb_arena_block *next;
    size_t used, size;
    alignas(max_align_t) char data[];
};

static size_t product(size_t count, size_t size)
{
    if (size && count > SIZE_MAX / 2 / size)
        abort();
    return BB_MAX(count * size, 1);
}

void *bb_alloc(size_t count, size_t size)
{
    void *memory = calloc(1, product(count, size));
    if (!memory)
        abort();
    return memory;
}

void *bb_realloc(void *memory, size_t count, size_t size)
{
    void *moved = realloc(memory, product(count, size));
    if (!moved)
        abort();
    return moved;
}

static struct bb_arena_block *add_block(struct bb_arena_block **link, size_t size)
{
    struct bb_arena_block *block = bb_alloc(1, sizeof(*block) + size);
    block->size = size;
    block->next = *link;
    *link = block;
    return block;
}

void *bb_arena_alloc(struct bb_arena *arena, size_t count, size_t size)
{
    size_t bytes = product(count, size);
    struct bb_arena_block *block = arena->blocks;
    if (bytes > BLOCK_BYTES / 4) {
        /* A large one goes behind the current block, whose free space stays in use. */
        block = add_block(block ? &block->next : &arena->blocks, bytes);
    } else {
        bytes = (bytes + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
        if (!block || block->size - block->used < bytes)
            block = add_block(&arena->blocks, BLOCK_BYTES);
    }
    block->used += bytes;
    return block->data + block->used - bytes;
}

void bb_arena_release(struct bb_arena *arena)
{
    while (arena->blocks) {
        struct bb_arena_block *next = arena->blocks->next;
        free(arena->blocks);
        arena->blocks = next;
    }
}

void bb_arena_clear(struct bb_arena *arena)
{
    struct bb_arena_block *kept = arena->blocks;
    if (!kept || kept->size != BLOCK_BYTES) {
        bb_arena_release(arena);
        return;
    }
    bb_arena_release(&(struct bb_arena){kept->next});
    memset(kept->data, 0, kept->used);
    kept->next = NULL;
    kept->used = 0;
}

void *bb_vec_grow(struct bb_arena *arena, void *items, size_t len, size_t *cap, size_t size)
{
    if (items && len < *cap)
        return items;
    *cap = BB_MAX(2 * len, 4);
    void *moved = bb_arena_alloc(arena, *cap, size);
    if (items)
        memcpy(moved, items, len * size);
    return moved;
}
