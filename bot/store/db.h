/* SQLite with numbered migrations. Values go in as bound parameters and come out as text; STRICT
 * tables convert numbers on the way in. */
#pragma once

#include "bisectbot/base/error.h"
#include "bisectbot/base/text.h"

struct bb_db;

struct bb_rows {
    struct bb_texts *items; /* SQL's NULL is NULL */
    size_t len, cap;
};

/* The parameters of one statement, which last as long as the enclosing block. */
#define BB_VALUES(...) (&BB_TEXTS(__VA_ARGS__))

/* Migration N takes the format from version N to N + 1. Released ones never change. A database of a
 * later version is refused untouched. */
struct bb_db *bb_db_open(const char *path, const char *const *migrations, size_t migration_count,
                         struct bb_error *err);
void bb_db_close(struct bb_db *db);

/* One statement each. `values` may be NULL. */
int bb_db_run(struct bb_db *db, const char *sql, const struct bb_texts *values,
              struct bb_error *err);
int bb_db_query(struct bb_arena *arena, struct bb_db *db, const char *sql,
                const struct bb_texts *values, struct bb_rows *rows, struct bb_error *err);

/* Whether the file is there but is not a sound database. */
bool bb_db_is_damaged(const char *path);
/* Renames a database, and its journal, to PATH.damaged. */
int bb_db_set_aside(const char *path, struct bb_error *err);
