/* The inside of a store. */
#pragma once

#include "bisectbot/store/store.h"

#include "db.h"

struct bb_store {
    struct bb_arena arena;
    const char *lock_dir;
    struct bb_db *db;
    /* Gets every write too. Builds cost hours, so one damaged file must not lose them. */
    struct bb_db *spare;
};

int bb_store_write(struct bb_store *store, const char *sql, const struct bb_texts *values,
                   struct bb_error *err);

/* A column that the schema declares a non-negative INTEGER. */
int64_t bb_row_count(const struct bb_texts *row, size_t column);
