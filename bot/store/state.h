/* The inside of a store. */
#pragma once

#include "bisectbot/store/store.h"

#include "db.h"

struct bb_store {
    struct bb_arena arena;
    const char *lock_dir, *builds_dir;
    struct bb_db *db;
};

int bb_store_write(struct bb_store *store, const char *sql, const struct bb_texts *values,
                   struct bb_error *err);

/* Copies a result that has products to a file. A NULL `key` means all of them. */
int bb_store_back_up_builds(struct bb_store *store, const char *key, const char *part,
                            struct bb_error *err);

/* A column that the schema declares a non-negative INTEGER. */
int64_t bb_row_count(const struct bb_texts *row, size_t column);
