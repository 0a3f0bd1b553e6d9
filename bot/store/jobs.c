/* Jobs, their locks, and the blobs that they hold. */
#include "state.h"

#include "bisectbot/os/file.h"

#include <time.h>
#include <unistd.h>

#define JOB_COLUMNS                                                                                \
    "id, request, status, good_commit, good_version, good_source, bad_commit, bad_version, "       \
    "bad_source, report, started, updated"
#define UNFINISHED "status IN ('running', 'stopped')"

int bb_store_save_job(struct bb_store *store, const struct bb_job_record *job, struct bb_error *err)
{
    struct bb_arena arena = {0};
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    const char *now_ms =
        bb_text_format(&arena, "%lld", (long long)now.tv_sec * 1000 + now.tv_nsec / 1000000);
    int status = bb_store_write(
        store,
        "INSERT INTO jobs (" JOB_COLUMNS ") VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?11, ?11) "
        "ON CONFLICT (id) DO UPDATE SET request = ?2, status = ?3, report = ?10, "
        "updated = ?11",
        BB_VALUES(job->id, job->request, bb_status_name(job->status), job->good.commit,
                  job->good.version, job->good.source, job->bad.commit, job->bad.version,
                  job->bad.source, job->report, now_ms),
        err);
    bb_arena_release(&arena);
    return status;
}

static int select_jobs(struct bb_arena *arena, struct bb_store *store, const char *sql,
                       const char *value, struct bb_job_records *jobs, struct bb_error *err)
{
    struct bb_rows rows;
    *jobs = (struct bb_job_records){0};
    if (bb_db_query(arena, store->db, sql, BB_VALUES(value), &rows, err) < 0)
        return -1;
    BB_EACH (const struct bb_texts, row, &rows) {
        const char **column = row->items;
        struct bb_job_record job = {
            .id = column[0],
            .request = column[1],
            .good = {.commit = column[3], .version = column[4], .source = column[5]},
            .bad = {.commit = column[6], .version = column[7], .source = column[8]},
            .report = column[9],
            .started_s = bb_row_count(row, 10) / 1000,
            .updated_s = bb_row_count(row, 11) / 1000,
        };
        bb_status_parse(column[2], &job.status);
        BB_PUSH(arena, jobs, job);
    }
    return 0;
}

int bb_store_list_jobs(struct bb_arena *arena, struct bb_store *store, const char *prefix,
                       struct bb_job_records *jobs, struct bb_error *err)
{
    return select_jobs(arena, store,
                       "SELECT " JOB_COLUMNS " FROM jobs WHERE substr(id, 1, length(?1)) = ?1 "
                       "ORDER BY updated DESC",
                       prefix, jobs, err);
}

int bb_store_find_unfinished(struct bb_arena *arena, struct bb_store *store, const char *request,
                             struct bb_job_record *job, struct bb_error *err)
{
    struct bb_job_records jobs;
    int status = select_jobs(arena, store,
                             "SELECT " JOB_COLUMNS " FROM jobs WHERE request = ? AND " UNFINISHED
                             " ORDER BY updated DESC LIMIT 1",
                             request, &jobs, err);
    *job = jobs.len ? jobs.items[0] : (struct bb_job_record){0};
    return status;
}

int bb_store_lock_job(struct bb_store *store, const char *id, int *fd, struct bb_error *err)
{
    struct bb_arena arena = {0};
    const char *path = bb_text_format(&arena, "%s/job-%s", store->lock_dir, id);
    int status = bb_file_try_lock(path, false, fd, err);
    bb_arena_release(&arena);
    return status;
}

bool bb_store_job_is_running(struct bb_store *store, const char *id)
{
    struct bb_error ignored;
    int fd = -1;
    bool running = bb_store_lock_job(store, id, &fd, &ignored) == 0 && fd < 0;
    if (fd >= 0)
        close(fd);
    return running;
}

int bb_store_hold(struct bb_store *store, const char *job, const char *sha256, struct bb_error *err)
{
    return bb_store_write(store, "INSERT OR IGNORE INTO holds VALUES (?, ?)",
                          BB_VALUES(job, sha256), err);
}

int bb_store_list_held(struct bb_arena *arena, struct bb_store *store, struct bb_texts *blobs,
                       struct bb_error *err)
{
    struct bb_rows rows;
    *blobs = (struct bb_texts){0};
    if (bb_db_query(arena, store->db,
                    "SELECT sha256, id FROM holds JOIN jobs ON id = job WHERE " UNFINISHED
                    " UNION SELECT output, NULL FROM attempts JOIN results USING (key, part)"
                    "  JOIN jobs ON id = job WHERE output IS NOT NULL AND " UNFINISHED,
                    NULL, &rows, err) < 0)
        return -1;
    BB_EACH (const struct bb_texts, row, &rows)
        if (!row->items[1] || bb_store_job_is_running(store, row->items[1]))
            BB_PUSH(arena, blobs, row->items[0]);
    return 0;
}

int bb_store_save_pinned(struct bb_store *store, const char *owner, const struct bb_texts *wheels,
                         struct bb_error *err)
{
    struct bb_arena arena = {0};
    int status = bb_store_write(store, "INSERT OR REPLACE INTO pins VALUES (?, ?, date())",
                                BB_VALUES(owner, bb_texts_join(&arena, wheels, "\n")), err);
    bb_arena_release(&arena);
    return status;
}

int bb_store_list_pinned(struct bb_arena *arena, struct bb_store *store, struct bb_texts *wheels,
                         struct bb_error *err)
{
    struct bb_rows rows;
    *wheels = (struct bb_texts){0};
    if (bb_db_query(arena, store->db,
                    "SELECT wheels FROM pins WHERE updated > date('now', '-180 days')", NULL, &rows,
                    err) < 0)
        return -1;
    BB_EACH (const struct bb_texts, row, &rows) {
        struct bb_texts names = bb_text_split(arena, row->items[0], '\n');
        BB_EACH (const char *, name, &names)
            BB_PUSH(arena, wheels, *name);
    }
    return 0;
}
