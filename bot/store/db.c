#include "db.h"

#include <errno.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

enum {
    BUSY_TIMEOUT_MS = 60000,
    WAL_ATTEMPTS = 200,
    WAL_PAUSE_MS = 25,
};

struct bb_db {
    sqlite3 *handle;
};

static int fail(sqlite3 *handle, struct bb_error *err)
{
    const char *path = handle ? sqlite3_db_filename(handle, "main") : NULL;
    bb_fail(err, "cannot use the database '%s'", path ? path : "");
    bb_error_cause(err, "%s", sqlite3_errmsg(handle));
    if (sqlite3_errcode(handle) == SQLITE_FULL || sqlite3_errcode(handle) == SQLITE_IOERR)
        return bb_error_hint(err, "free some space and run the same command again");
    return bb_error_hint(err, "check that the state folder is writable, or choose another with "
                              "--state, and run the same command again");
}

static struct bb_texts read_row(struct bb_arena *arena, sqlite3_stmt *statement)
{
    struct bb_texts row = {0};
    for (int i = 0; i < sqlite3_column_count(statement); i++)
        BB_PUSH(arena, &row, bb_text_copy(arena, (const char *)sqlite3_column_text(statement, i)));
    return row;
}

int bb_db_query(struct bb_arena *arena, struct bb_db *db, const char *sql,
                const struct bb_texts *values, struct bb_rows *rows, struct bb_error *err)
{
    sqlite3_stmt *statement = NULL;
    *rows = (struct bb_rows){0};
    int code = sqlite3_prepare_v2(db->handle, sql, -1, &statement, NULL);
    for (size_t i = 0; code == SQLITE_OK && values && i < values->len; i++)
        code = sqlite3_bind_text(statement, (int)i + 1, values->items[i], -1, SQLITE_STATIC);
    if (code == SQLITE_OK)
        while ((code = sqlite3_step(statement)) == SQLITE_ROW)
            BB_PUSH(arena, rows, read_row(arena, statement));
    int status = code == SQLITE_DONE ? 0 : fail(db->handle, err);
    sqlite3_finalize(statement);
    return status;
}

int bb_db_run(struct bb_db *db, const char *sql, const struct bb_texts *values,
              struct bb_error *err)
{
    struct bb_arena arena = {0};
    struct bb_rows rows;
    int status = bb_db_query(&arena, db, sql, values, &rows, err);
    bb_arena_release(&arena);
    return status;
}

static int script(struct bb_db *db, const char *sql, struct bb_error *err)
{
    return sqlite3_exec(db->handle, sql, NULL, NULL, NULL) == SQLITE_OK ? 0 : fail(db->handle, err);
}

static int read_version(struct bb_db *db, size_t latest, size_t *version, struct bb_error *err)
{
    struct bb_arena arena = {0};
    struct bb_rows rows;
    int64_t stored = INT64_MAX;
    int status = bb_db_query(&arena, db, "PRAGMA user_version", NULL, &rows, err);
    if (status == 0 && rows.len)
        bb_text_to_count(rows.items[0].items[0], &stored);
    bb_arena_release(&arena);
    *version = (size_t)stored;
    if (status < 0 || *version <= latest)
        return status;
    bb_fail(err, "'%s' was written by a newer bisectbot", sqlite3_db_filename(db->handle, "main"));
    bb_error_cause(err, "its format is version %zu, and this release reads up to %zu", *version,
                   latest);
    return bb_error_hint(err, "upgrade bisectbot, or choose another folder with --state");
}

/* Changing the journal mode does not wait for other connections by itself. */
static int use_wal(struct bb_db *db, struct bb_error *err)
{
    const char *sql = "PRAGMA journal_mode = WAL";
    for (int i = 0; i < WAL_ATTEMPTS; i++) {
        int code = sqlite3_exec(db->handle, sql, NULL, NULL, NULL);
        if (code != SQLITE_BUSY)
            return code == SQLITE_OK ? 0 : fail(db->handle, err);
        sqlite3_sleep(WAL_PAUSE_MS);
    }
    return fail(db->handle, err);
}

static int migrate(struct bb_db *db, const char *const *migrations, size_t count,
                   struct bb_error *err)
{
    size_t version = 0;
    char finish[64];
    if (read_version(db, count, &version, err) < 0 || use_wal(db, err) < 0)
        return -1;
    if (version == count)
        return 0;
    /* Another process may have migrated it before this one got the lock. */
    if (script(db, "BEGIN IMMEDIATE", err) < 0 || read_version(db, count, &version, err) < 0)
        return -1;
    for (; version < count; version++)
        if (script(db, migrations[version], err) < 0)
            return -1;
    snprintf(finish, sizeof(finish), "PRAGMA user_version = %zu; COMMIT", count);
    return script(db, finish, err);
}

static struct bb_db *connect_to(const char *path, int flags, struct bb_error *err)
{
    struct bb_db *db = bb_alloc(1, sizeof(*db));
    if (sqlite3_open_v2(path, &db->handle, SQLITE_OPEN_READWRITE | flags, NULL) == SQLITE_OK) {
        sqlite3_busy_timeout(db->handle, BUSY_TIMEOUT_MS);
        return db;
    }
    fail(db->handle, err);
    bb_db_close(db);
    return NULL;
}

struct bb_db *bb_db_open(const char *path, const char *const *migrations, size_t migration_count,
                         struct bb_error *err)
{
    struct bb_db *db = connect_to(path, SQLITE_OPEN_CREATE, err);
    if (!db || migrate(db, migrations, migration_count, err) == 0)
        return db;
    bb_db_close(db);
    return NULL;
}

void bb_db_close(struct bb_db *db)
{
    if (db)
        sqlite3_close(db->handle);
    free(db);
}

bool bb_db_is_damaged(const char *path)
{
    struct bb_arena arena = {0};
    struct bb_error ignored;
    struct bb_rows rows;
    struct stat info;
    /* SQLite takes an empty file for a new database. */
    if (stat(path, &info) == 0 && info.st_size == 0)
        return true;
    struct bb_db *db = connect_to(path, 0, &ignored);
    if (!db)
        return false;
    int status = bb_db_query(&arena, db, "PRAGMA quick_check(1)", NULL, &rows, &ignored);
    int code = sqlite3_errcode(db->handle);
    bool damaged = status == 0 ? rows.len && !bb_text_equal(rows.items[0].items[0], "ok")
                               : code == SQLITE_CORRUPT || code == SQLITE_NOTADB;
    bb_db_close(db);
    bb_arena_release(&arena);
    return damaged;
}

int bb_db_set_aside(const char *path, struct bb_error *err)
{
    static const char *const suffixes[] = {"-wal", "-shm", ""};
    struct bb_arena arena = {0};
    int status = 0;
    for (size_t i = 0; status == 0 && i < BB_COUNT(suffixes); i++) {
        const char *from = bb_text_format(&arena, "%s%s", path, suffixes[i]);
        const char *to = bb_text_format(&arena, "%s.damaged%s", path, suffixes[i]);
        if (rename(from, to) < 0 && errno != ENOENT)
            status = bb_fail_errno(err, "cannot move '%s' aside", from);
    }
    bb_arena_release(&arena);
    return status;
}
