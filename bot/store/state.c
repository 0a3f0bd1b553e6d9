#include "state.h"

#include "bisectbot/base/digest.h"
#include "bisectbot/os/file.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define BUILD_COLUMNS                                                                              \
    "key, part, step, ending, exit_code, signal, output, runner, total_ms, run_ms, products, "     \
    "changes"

static const char *const migrations[] = {
    "CREATE TABLE jobs ("
    "  id TEXT PRIMARY KEY, request TEXT NOT NULL, status TEXT NOT NULL,"
    "  good_commit TEXT, good_version TEXT, good_source TEXT,"
    "  bad_commit TEXT, bad_version TEXT, bad_source TEXT,"
    "  report TEXT NOT NULL,"
    "  started INTEGER NOT NULL, updated INTEGER NOT NULL) STRICT;"
    "CREATE TABLE results ("
    "  key TEXT NOT NULL, part TEXT NOT NULL, step TEXT NOT NULL, ending TEXT NOT NULL,"
    "  exit_code INTEGER NOT NULL, signal INTEGER NOT NULL, output TEXT, runner TEXT,"
    "  total_ms INTEGER NOT NULL, run_ms INTEGER NOT NULL, products TEXT NOT NULL, changes TEXT,"
    "  PRIMARY KEY (key, part)) STRICT;"
    "CREATE TABLE attempts ("
    "  position INTEGER PRIMARY KEY, job TEXT NOT NULL, candidate TEXT NOT NULL,"
    "  repeat INTEGER NOT NULL, key TEXT NOT NULL, part TEXT NOT NULL,"
    "  builds INTEGER NOT NULL, downloads INTEGER NOT NULL,"
    "  wheels TEXT, borrowed INTEGER NOT NULL,"
    "  UNIQUE (job, candidate, repeat)) STRICT;"
    "CREATE TABLE holds (job TEXT NOT NULL, sha256 TEXT NOT NULL,"
    "  PRIMARY KEY (job, sha256)) STRICT;"
    "CREATE TABLE pins (owner TEXT PRIMARY KEY, wheels TEXT NOT NULL, updated TEXT NOT NULL) "
    "STRICT;",

    "ALTER TABLE results ADD COLUMN trace TEXT;"
    "ALTER TABLE results ADD COLUMN shared_home INTEGER NOT NULL DEFAULT 0;"
    "CREATE TABLE resets (job TEXT NOT NULL, id TEXT NOT NULL, PRIMARY KEY (job, id)) STRICT;",
};

/* Builds cost hours, so each one's row is also a file, from which a new database gets it back. */
int bb_store_back_up_builds(struct bb_store *store, const char *key, const char *part,
                            struct bb_error *err)
{
    struct bb_arena arena = {0};
    struct bb_rows rows;
    int status =
        bb_db_query(&arena, store->db,
                    "SELECT key || ' ' || part, json_array(" BUILD_COLUMNS ") FROM results "
                    "WHERE products <> '[]' AND (?1 IS NULL OR (key = ?1 AND part = ?2))",
                    BB_VALUES(key, part), &rows, err);
    for (const struct bb_texts *row = rows.items; status == 0 && rows.len--; row++) {
        const char *name = bb_digest_of(&arena, row->items[0], strlen(row->items[0]));
        status = bb_file_write(bb_path_join(&arena, store->builds_dir, name), row->items[1],
                               strlen(row->items[1]), err);
    }
    bb_arena_release(&arena);
    return status;
}

/* A file that is damaged too is passed over, and costs that one build. */
static void restore_builds(struct bb_store *store)
{
    struct bb_arena arena = {0};
    struct bb_error ignored;
    struct bb_texts names, values = {0};
    struct bb_bytes row;
    for (size_t i = 0; i < bb_text_split(&arena, BUILD_COLUMNS, ',').len; i++)
        BB_PUSH(&arena, &values, bb_text_format(&arena, "json_extract(?1, '$[%zu]')", i));
    const char *sql = bb_text_format(&arena, "INSERT INTO results (" BUILD_COLUMNS ") VALUES (%s)",
                                     bb_texts_join(&arena, &values, ", "));
    bb_dir_list(&arena, store->builds_dir, &names, &ignored);
    BB_EACH (const char *, name, &names)
        if (bb_file_read(&arena, bb_path_join(&arena, store->builds_dir, *name), 64 << 20, &row,
                         &ignored) == 0)
            bb_db_run(store->db, sql, BB_VALUES(row.data), &ignored);
    bb_arena_release(&arena);
}

static int open_database(struct bb_store *store, const char *state_dir, const struct bb_sink *sink,
                         struct bb_error *err)
{
    const char *path = bb_path_join(&store->arena, state_dir, "state.db");
    /* The first release kept a whole second database instead of the builds' files. */
    const char *spare = bb_path_join(&store->arena, state_dir, "state.spare.db");
    while (bb_db_is_damaged(path)) {
        if (bb_db_set_aside(path, err) < 0)
            return -1;
        if (rename(spare, path) == 0) {
            bb_warn(sink, "'%s' was damaged; it is restored from its spare copy", path);
            continue;
        }
        bb_warn(sink,
                "'%s' was damaged, and is now '%s.damaged'. Its builds are restored; its reports "
                "are lost, and its tests will run again.",
                path, path);
    }
    bool is_new = !bb_file_exists(path);
    store->db = bb_db_open(path, migrations, BB_COUNT(migrations), err);
    if (!store->db)
        return -1;
    if (is_new)
        restore_builds(store);
    if (bb_dir_exists(store->builds_dir))
        return 0;
    unlink(spare);
    return bb_store_back_up_builds(store, NULL, NULL, err) < 0
               ? -1
               : bb_dir_make(store->builds_dir, err);
}

struct bb_store *bb_store_open(const char *state_dir, const struct bb_sink *sink,
                               struct bb_error *err)
{
    struct bb_store *store = bb_alloc(1, sizeof(*store));
    store->lock_dir = bb_path_join(&store->arena, state_dir, "locks");
    store->builds_dir = bb_path_join(&store->arena, state_dir, "builds");
    int status = bb_dir_make(store->lock_dir, err);
    /* One process at a time judges and repairs the files. */
    int lock = open(store->lock_dir, O_RDONLY | O_CLOEXEC);
    if (status == 0 && (lock < 0 || flock(lock, LOCK_EX) < 0))
        status = bb_fail_errno(err, "cannot lock '%s'", store->lock_dir);
    if (status == 0)
        status = open_database(store, state_dir, sink, err);
    if (lock >= 0)
        close(lock);
    if (status == 0)
        return store;
    bb_store_close(store);
    return NULL;
}

void bb_store_close(struct bb_store *store)
{
    if (!store)
        return;
    bb_db_close(store->db);
    bb_arena_release(&store->arena);
    free(store);
}

int bb_store_write(struct bb_store *store, const char *sql, const struct bb_texts *values,
                   struct bb_error *err)
{
    return bb_db_run(store->db, sql, values, err);
}

int64_t bb_row_count(const struct bb_texts *row, size_t column)
{
    return bb_text_count_or_zero(row->items[column]);
}
