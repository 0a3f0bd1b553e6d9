#include "bisectbot/store/queue.h"

#include "db.h"

#include "bisectbot/os/file.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    ATTEMPTS_MAX = 6,
    FIRST_RETRY_S = 5,
    /* A request that a killed worker had sent may still take effect. */
    RECOVERY_DELAY_S = 3,
    REMEMBER_S = 30 * 24 * 3600,
};

static const char *const migrations[] = {
    "CREATE TABLE deliveries ("
    "  id INTEGER PRIMARY KEY,"
    "  repo TEXT NOT NULL COLLATE NOCASE, event TEXT NOT NULL,"
    "  name TEXT NOT NULL, payload TEXT NOT NULL, lane INTEGER NOT NULL,"
    "  stage TEXT NOT NULL DEFAULT 'triage' CHECK (stage IN ('triage', 'job')),"
    "  state TEXT NOT NULL DEFAULT 'waiting'"
    "    CHECK (state IN ('waiting', 'running', 'done', 'failed')),"
    "  attempts INTEGER NOT NULL DEFAULT 0, due INTEGER NOT NULL DEFAULT 0,"
    "  received INTEGER NOT NULL DEFAULT (unixepoch()),"
    "  UNIQUE (repo, event)) STRICT;"
    "CREATE INDEX deliveries_by_state ON deliveries (state, stage, id);"
    "CREATE TABLE horizons (repo TEXT PRIMARY KEY COLLATE NOCASE, time INTEGER NOT NULL) STRICT;",
    "CREATE TABLE tokens ("
    "  repo TEXT PRIMARY KEY COLLATE NOCASE, refused INTEGER NOT NULL, quota INTEGER) STRICT;",
};

#define COLUMNS "id, repo, event, name, payload, lane, stage, state"

static const char *const stage_names[] = {[BB_STAGE_TRIAGE] = "triage", [BB_STAGE_JOB] = "job"};

struct bb_queue {
    struct bb_db *db;
};

enum {
    DIGITS_SIZE = 24
};

static const char *put_number(char *digits, int64_t number)
{
    snprintf(digits, DIGITS_SIZE, "%lld", (long long)number);
    return digits;
}

/* A parameter that lasts as long as the enclosing block. */
#define NUMBER(number) put_number((char[DIGITS_SIZE]){0}, number)

static int64_t number_at(const struct bb_rows *rows, size_t column)
{
    return rows->len ? bb_text_count_or_zero(rows->items[0].items[column]) : 0;
}

struct bb_queue *bb_queue_open(const char *state_dir, struct bb_error *err)
{
    struct bb_arena arena = {0};
    struct bb_queue *queue = bb_alloc(1, sizeof(*queue));
    queue->db = bb_db_open(bb_path_join(&arena, state_dir, "queue.db"), migrations,
                           BB_COUNT(migrations), err);
    bb_arena_release(&arena);
    if (queue->db && bb_db_run(queue->db, "PRAGMA synchronous = FULL", NULL, err) == 0)
        return queue;
    bb_queue_close(queue);
    return NULL;
}

void bb_queue_close(struct bb_queue *queue)
{
    if (queue)
        bb_db_close(queue->db);
    free(queue);
}

/* Runs a statement whose one row, if it has one, is `count` numbers. */
static int query_numbers(struct bb_queue *queue, const char *sql, const struct bb_texts *values,
                         int64_t *numbers, size_t count, struct bb_error *err)
{
    struct bb_arena arena = {0};
    struct bb_rows rows = {0};
    int status = bb_db_query(&arena, queue->db, sql, values, &rows, err);
    for (size_t i = 0; i < count; i++)
        numbers[i] = number_at(&rows, i);
    bb_arena_release(&arena);
    return status;
}

int bb_queue_add(struct bb_queue *queue, const struct bb_delivery *delivery, bool *added,
                 struct bb_error *err)
{
    int64_t id = 0;
    int status = query_numbers(
        queue,
        "INSERT INTO deliveries (repo, event, name, payload, lane) VALUES (?, ?, ?, ?, ?) "
        "ON CONFLICT (repo, event) DO UPDATE SET state = 'waiting', attempts = 0, due = 0 "
        "WHERE state = 'failed' RETURNING id",
        BB_VALUES(delivery->repo, delivery->event, delivery->name, delivery->payload,
                  NUMBER(delivery->lane)),
        &id, 1, err);
    *added = id != 0;
    return status;
}

static struct bb_delivery read_delivery(const struct bb_texts *row)
{
    const char **column = row->items;
    bool is_job = bb_text_equal(column[6], stage_names[BB_STAGE_JOB]);
    return (struct bb_delivery){.id = bb_text_count_or_zero(column[0]),
                                .repo = column[1],
                                .event = column[2],
                                .name = column[3],
                                .payload = column[4],
                                .lane = bb_text_count_or_zero(column[5]),
                                .stage = is_job ? BB_STAGE_JOB : BB_STAGE_TRIAGE,
                                .running = bb_text_equal(column[7], "running")};
}

static int query_delivery(struct bb_arena *arena, struct bb_queue *queue, const char *sql,
                          const struct bb_texts *values, struct bb_delivery *delivery,
                          struct bb_error *err)
{
    struct bb_rows rows;
    int status = bb_db_query(arena, queue->db, sql, values, &rows, err);
    *delivery = status == 0 && rows.len ? read_delivery(rows.items) : (struct bb_delivery){0};
    return status;
}

int bb_queue_list_jobs(struct bb_arena *arena, struct bb_queue *queue, struct bb_deliveries *jobs,
                       struct bb_error *err)
{
    struct bb_rows rows;
    *jobs = (struct bb_deliveries){0};
    int status = bb_db_query(arena, queue->db,
                             "SELECT " COLUMNS " FROM deliveries "
                             "WHERE state IN ('waiting', 'running') AND stage = 'job' ORDER BY id",
                             NULL, &rows, err);
    BB_EACH (const struct bb_texts, row, &rows)
        BB_PUSH(arena, jobs, read_delivery(row));
    return status;
}

int bb_queue_get(struct bb_arena *arena, struct bb_queue *queue, int64_t id,
                 struct bb_delivery *delivery, struct bb_error *err)
{
    return query_delivery(arena, queue, "SELECT " COLUMNS " FROM deliveries WHERE id = ?",
                          BB_VALUES(NUMBER(id)), delivery, err);
}

int bb_queue_claim(struct bb_arena *arena, struct bb_queue *queue, enum bb_stage stage, int64_t now,
                   struct bb_delivery *delivery, struct bb_error *err)
{
    return query_delivery(
        arena, queue,
        "UPDATE deliveries SET state = 'running', attempts = attempts + 1 WHERE id = ("
        "  SELECT id FROM deliveries WHERE state = 'waiting' AND stage = ?1 AND due <= ?2"
        "  AND (repo, lane) NOT IN ("
        "    SELECT repo, lane FROM deliveries WHERE state = 'running' AND stage = ?1)"
        "  ORDER BY id LIMIT 1) RETURNING " COLUMNS,
        BB_VALUES(stage_names[stage], NUMBER(now)), delivery, err);
}

int bb_queue_promote(struct bb_queue *queue, int64_t id, struct bb_error *err)
{
    return bb_db_run(queue->db,
                     "UPDATE deliveries SET stage = 'job', state = 'waiting', attempts = 0 "
                     "WHERE id = ?",
                     BB_VALUES(NUMBER(id)), err);
}

int bb_queue_finish(struct bb_queue *queue, int64_t id, struct bb_error *err)
{
    return bb_db_run(queue->db, "UPDATE deliveries SET state = 'done', payload = '' WHERE id = ?",
                     BB_VALUES(NUMBER(id)), err);
}

int bb_queue_fail(struct bb_queue *queue, int64_t id, struct bb_error *err)
{
    return bb_db_run(queue->db, "UPDATE deliveries SET state = 'failed' WHERE id = ?",
                     BB_VALUES(NUMBER(id)), err);
}

int bb_queue_release(struct bb_queue *queue, int64_t id, enum bb_stage stage, int64_t now,
                     struct bb_error *err)
{
    return bb_db_run(queue->db,
                     "UPDATE deliveries SET state = iif(attempts < ?, 'waiting', 'failed'),"
                     "  due = ? + (? << 2 * (attempts - 1)) "
                     "WHERE id = ? AND stage = ? AND state = 'running'",
                     BB_VALUES(NUMBER(ATTEMPTS_MAX), NUMBER(now), NUMBER(FIRST_RETRY_S), NUMBER(id),
                               stage_names[stage]),
                     err);
}

int bb_queue_recover(struct bb_queue *queue, int64_t now, struct bb_error *err)
{
    if (bb_db_run(queue->db,
                  "UPDATE deliveries SET state = 'waiting', attempts = attempts - 1, due = ? "
                  "WHERE state = 'running'",
                  BB_VALUES(NUMBER(now + RECOVERY_DELAY_S)), err) < 0 ||
        bb_db_run(queue->db, "DELETE FROM tokens", NULL, err) < 0)
        return -1;
    return bb_db_run(queue->db,
                     "DELETE FROM deliveries WHERE state IN ('done', 'failed') AND received < ?",
                     BB_VALUES(NUMBER(now - REMEMBER_S)), err);
}

int bb_queue_count(struct bb_queue *queue, struct bb_queue_counts *counts, struct bb_error *err)
{
    int64_t numbers[4];
    int status = query_numbers(queue,
                               "SELECT count(*) FILTER (WHERE state = 'waiting'),"
                               "  count(*) FILTER (WHERE state = 'running'),"
                               "  count(*) FILTER (WHERE state = 'done'),"
                               "  count(*) FILTER (WHERE state = 'failed') FROM deliveries",
                               NULL, numbers, BB_COUNT(numbers), err);
    *counts = (struct bb_queue_counts){numbers[0], numbers[1], numbers[2], numbers[3]};
    return status;
}

int bb_queue_caught_up_to(struct bb_queue *queue, const char *repo, int64_t now, int64_t *caught_up,
                          struct bb_error *err)
{
    return query_numbers(queue,
                         "INSERT INTO horizons VALUES (?, ?) "
                         "ON CONFLICT DO UPDATE SET time = time RETURNING time",
                         BB_VALUES(repo, NUMBER(now)), caught_up, 1, err);
}

int bb_queue_advance(struct bb_queue *queue, const char *repo, int64_t caught_up,
                     struct bb_error *err)
{
    return bb_db_run(queue->db, "UPDATE horizons SET time = ?1 WHERE repo = ?2 AND time < ?1",
                     BB_VALUES(NUMBER(caught_up), repo), err);
}

int bb_queue_save_token(struct bb_queue *queue, const struct bb_token_record *token,
                        struct bb_error *err)
{
    return bb_db_run(queue->db,
                     "INSERT INTO tokens VALUES (?1, ?2, nullif(?3, '-1')) ON CONFLICT DO UPDATE "
                     "SET refused = ?2, quota = coalesce(excluded.quota, quota)",
                     BB_VALUES(token->repo, NUMBER(token->refused), NUMBER(token->quota)), err);
}

int bb_queue_list_tokens(struct bb_arena *arena, struct bb_queue *queue,
                         struct bb_token_records *tokens, struct bb_error *err)
{
    struct bb_rows rows;
    *tokens = (struct bb_token_records){0};
    int status =
        bb_db_query(arena, queue->db, "SELECT repo, refused, quota FROM tokens ORDER BY repo", NULL,
                    &rows, err);
    BB_EACH (const struct bb_texts, row, &rows)
        BB_PUSH(arena, tokens,
                (struct bb_token_record){
                    .repo = row->items[0],
                    .refused = bb_text_count_or_zero(row->items[1]) != 0,
                    .quota = row->items[2] ? bb_text_count_or_zero(row->items[2]) : -1});
    return status;
}
