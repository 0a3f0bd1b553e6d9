#include "state.h"

#include "bisectbot/os/file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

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
};

static int restore(const char *path, const char *spare, const struct bb_sink *sink,
                   struct bb_error *err)
{
    if (bb_db_set_aside(path, err) < 0)
        return -1;
    if (!bb_file_exists(spare) || bb_db_is_damaged(spare)) {
        bb_warn(sink, "'%s' was damaged and is now '%s.damaged'; trials start afresh", path, path);
        return 0;
    }
    bb_warn(sink, "'%s' was damaged; it is restored from its spare copy", path);
    return bb_db_copy(spare, path, err);
}

static int open_both(struct bb_store *store, const char *state_dir, const struct bb_sink *sink,
                     struct bb_error *err)
{
    const char *path = bb_path_join(&store->arena, state_dir, "state.db");
    const char *spare = bb_path_join(&store->arena, state_dir, "state.spare.db");
    if (bb_db_is_damaged(path) && restore(path, spare, sink, err) < 0)
        return -1;
    bool is_new = !bb_file_exists(path);
    store->db = bb_db_open(path, migrations, BB_COUNT(migrations), err);
    if (!store->db)
        return -1;
    if ((is_new || !bb_file_exists(spare) || bb_db_is_damaged(spare)) &&
        (bb_db_set_aside(spare, err) < 0 || bb_db_copy(path, spare, err) < 0))
        return -1;
    store->spare = bb_db_open(spare, migrations, BB_COUNT(migrations), err);
    return store->spare ? 0 : -1;
}

struct bb_store *bb_store_open(const char *state_dir, const struct bb_sink *sink,
                               struct bb_error *err)
{
    struct bb_store *store = bb_alloc(1, sizeof(*store));
    store->lock_dir = bb_path_join(&store->arena, state_dir, "locks");
    int status = bb_dir_make(store->lock_dir, err);
    /* One process at a time judges and repairs the files. */
    int lock = open(store->lock_dir, O_RDONLY | O_CLOEXEC);
    if (status == 0 && (lock < 0 || flock(lock, LOCK_EX) < 0))
        status = bb_fail_errno(err, "cannot lock '%s'", store->lock_dir);
    if (status == 0)
        status = open_both(store, state_dir, sink, err);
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
    bb_db_close(store->spare);
    bb_arena_release(&store->arena);
    free(store);
}

int bb_store_write(struct bb_store *store, const char *sql, const struct bb_texts *values,
                   struct bb_error *err)
{
    if (bb_db_run(store->db, sql, values, err) < 0)
        return -1;
    return bb_db_run(store->spare, sql, values, err);
}

int64_t bb_row_count(const struct bb_texts *row, size_t column)
{
    return bb_text_count_or_zero(row->items[column]);
}
