/* Allocation, arenas and vectors. Running out of memory aborts: outside input is capped, and jobs
 * resume. A function that takes an arena puts its results there, and the arena's owner frees them
 * all at once. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define BB_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define BB_MIN(a, b) ((a) < (b) ? (a) : (b))
#define BB_MAX(a, b) ((a) > (b) ? (a) : (b))
#define BB_PRINTF(format_at, rest_at) __attribute__((format(printf, format_at, rest_at)))
#define BB_NEVER_NULL __attribute__((returns_nonnull))

/* Zeroed heap memory, released with free(). */
BB_NEVER_NULL void *bb_alloc(size_t count, size_t size);
BB_NEVER_NULL void *bb_realloc(void *memory, size_t count, size_t size);

/* A zeroed arena is empty and ready, and so is a released one. */
struct bb_arena {
    struct bb_arena_block *blocks;
};

/* Zeroed memory, aligned for any type. */
BB_NEVER_NULL void *bb_arena_alloc(struct bb_arena *arena, size_t count, size_t size);
void bb_arena_release(struct bb_arena *arena);
/* Empties it but keeps a block, for scratch space that is filled again and again. */
void bb_arena_clear(struct bb_arena *arena);

#define BB_NEW(arena, type) ((type *)bb_arena_alloc(arena, 1, sizeof(type)))

/* A growing array in an arena; a zeroed one is empty. Pushing may move the items. */
#define BB_VEC(type)                                                                               \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t len, cap;                                                                           \
    }

/* Evaluates `vec` more than once. The item must not depend on the vector's length. */
#define BB_PUSH(arena, vec, ...)                                                                   \
    do {                                                                                           \
        (vec)->items =                                                                             \
            bb_vec_grow(arena, (vec)->items, (vec)->len, &(vec)->cap, sizeof(*(vec)->items));      \
        (vec)->items[(vec)->len] = __VA_ARGS__;                                                    \
        (vec)->len++;                                                                              \
    } while (0)

/* Runs over pointers to the items: BB_EACH (const struct bb_failure, failure, &failures). */
#define BB_EACH(type, item, vec)                                                                   \
    for (type *item = (vec)->items; item && item < (vec)->items + (vec)->len; item++)

BB_NEVER_NULL void *bb_vec_grow(struct bb_arena *arena, void *items, size_t len, size_t *cap,
                                size_t size);
