/* The results of builds and trials, and each job's list of attempts. */
#include "state.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>

static const char *number(struct bb_arena *arena, long long value)
{
    return bb_text_format(arena, "%lld", value);
}

static const char *pack_products(struct bb_arena *arena, const struct bb_artifacts *products)
{
    json_t *list = json_array();
    BB_EACH (const struct bb_artifact, product, products)
        json_array_append_new(
            list, json_pack("[ssb]", product->name, product->sha256, product->executable));
    char *text = json_dumps(list, JSON_COMPACT);
    const char *packed = bb_text_copy(arena, text);
    free(text);
    json_decref(list);
    return packed;
}

static bool unpack_products(struct bb_arena *arena, const char *text, struct bb_artifacts *products)
{
    json_t *list = json_loads(text, 0, NULL);
    bool whole = json_is_array(list);
    for (size_t i = 0; whole && i < json_array_size(list); i++) {
        const char *name = NULL, *sha256 = NULL;
        int executable = 0;
        whole = json_unpack(json_array_get(list, i), "[ssb]", &name, &sha256, &executable) == 0;
        BB_PUSH(arena, products,
                (struct bb_artifact){bb_text_copy(arena, name), bb_text_copy(arena, sha256),
                                     executable != 0});
    }
    json_decref(list);
    return whole;
}

int bb_store_save_result(struct bb_store *store, const char *key, const char *part,
                         const struct bb_result *result, struct bb_error *err)
{
    struct bb_arena arena = {0};
    int status = bb_store_write(
        store, "INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        BB_VALUES(key, part, bb_step_name(result->step), bb_ending_name(result->ending),
                  number(&arena, result->exit_code), number(&arena, result->signal), result->output,
                  result->runner, number(&arena, llround(result->seconds * 1000)),
                  number(&arena, llround(result->run_seconds * 1000)),
                  pack_products(&arena, &result->products), result->changes, result->trace,
                  number(&arena, result->shared_home)),
        err);
    if (status == 0 && result->products.len)
        status = bb_store_back_up_builds(store, key, part, err);
    bb_arena_release(&arena);
    return status;
}

int bb_store_load_result(struct bb_arena *arena, struct bb_store *store, const char *key,
                         const char *part, struct bb_result *result, bool *found,
                         struct bb_error *err)
{
    struct bb_rows rows;
    *found = false;
    if (bb_db_query(arena, store->db,
                    "SELECT step, ending, exit_code, signal, output, runner, total_ms, run_ms, "
                    "products, changes, trace, shared_home FROM results WHERE key = ? AND part = ?",
                    BB_VALUES(key, part), &rows, err) < 0)
        return -1;
    BB_EACH (const struct bb_texts, row, &rows) {
        *result = (struct bb_result){
            .exit_code = (int)bb_row_count(row, 2),
            .signal = (int)bb_row_count(row, 3),
            .output = row->items[4],
            .runner = row->items[5],
            .seconds = (double)bb_row_count(row, 6) / 1000,
            .run_seconds = (double)bb_row_count(row, 7) / 1000,
            .changes = row->items[9],
            .trace = row->items[10],
            .shared_home = bb_row_count(row, 11) != 0,
        };
        *found = bb_step_parse(row->items[0], &result->step) &&
                 bb_ending_parse(row->items[1], &result->ending) &&
                 unpack_products(arena, row->items[8], &result->products);
    }
    return 0;
}

int bb_store_list_parts(struct bb_arena *arena, struct bb_store *store, const char *key,
                        struct bb_texts *parts, struct bb_error *err)
{
    struct bb_rows rows;
    *parts = (struct bb_texts){0};
    int status = bb_db_query(arena, store->db, "SELECT part FROM results WHERE key = ?",
                             BB_VALUES(key), &rows, err);
    BB_EACH (const struct bb_texts, row, &rows)
        BB_PUSH(arena, parts, row->items[0]);
    return status;
}

int bb_store_find_build(struct bb_arena *arena, struct bb_store *store, const char *job,
                        const char *prefix, const char **commit, struct bb_result *result,
                        struct bb_error *err)
{
    struct bb_rows rows;
    bool found = false;
    *commit = NULL;
    /* A build's part is its commit, perhaps after "fetched" and before more words. */
    if (bb_db_query(
            arena, store->db,
            "SELECT key, part, substr(replace(part, 'fetched ', ''), 1, 40) AS built FROM results "
            "WHERE step = ?1 AND length(built) = 40 AND built LIKE ?2 || '%' "
            "AND (?3 IS NULL OR output IN (SELECT sha256 FROM holds WHERE job = ?3)) "
            "ORDER BY rowid DESC LIMIT 1",
            BB_VALUES(bb_step_name(BB_STEP_BUILD), prefix, job), &rows, err) < 0 ||
        (rows.len && bb_store_load_result(arena, store, rows.items->items[0], rows.items->items[1],
                                          result, &found, err) < 0))
        return -1;
    if (found)
        *commit = rows.items->items[2];
    return 0;
}

int bb_store_add_attempt(struct bb_store *store, const char *job, const struct bb_attempt *attempt,
                         struct bb_error *err)
{
    struct bb_arena arena = {0};
    int status = bb_store_write(
        store, "INSERT OR REPLACE INTO attempts VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        BB_VALUES(job, attempt->candidate, number(&arena, (long long)attempt->repeat), attempt->key,
                  attempt->part, number(&arena, (long long)attempt->builds),
                  number(&arena, (long long)attempt->downloads), attempt->wheels,
                  number(&arena, attempt->borrowed)),
        err);
    bb_arena_release(&arena);
    return status;
}

int bb_store_list_attempts(struct bb_arena *arena, struct bb_store *store, const char *job,
                           struct bb_attempts *attempts, struct bb_error *err)
{
    struct bb_rows rows;
    *attempts = (struct bb_attempts){0};
    int status =
        bb_db_query(arena, store->db,
                    "SELECT candidate, repeat, key, part, builds, downloads, wheels, borrowed "
                    "FROM attempts "
                    "WHERE job = ? ORDER BY position",
                    BB_VALUES(job), &rows, err);
    BB_EACH (const struct bb_texts, row, &rows)
        BB_PUSH(arena, attempts,
                (struct bb_attempt){row->items[0], (size_t)bb_row_count(row, 1), row->items[2],
                                    row->items[3], (size_t)bb_row_count(row, 4),
                                    (size_t)bb_row_count(row, 5), row->items[6],
                                    bb_row_count(row, 7) != 0});
    return status;
}

int bb_store_forget_attempts(struct bb_store *store, const char *job, const char *candidate,
                             struct bb_error *err)
{
#define CHOSEN "attempts WHERE job = ?1 AND (?2 IS NULL OR candidate = ?2)"
    if (bb_store_write(
            store, "DELETE FROM results WHERE (key, part) IN (SELECT key, part FROM " CHOSEN ")",
            BB_VALUES(job, candidate), err) < 0)
        return -1;
    return bb_store_write(store, "DELETE FROM " CHOSEN, BB_VALUES(job, candidate), err);
#undef CHOSEN
}

int bb_store_forget_rebuilds(struct bb_store *store, const char *job, struct bb_error *err)
{
    return bb_store_write(store, "DELETE FROM results WHERE part LIKE '% again ' || ? || ' %'",
                          BB_VALUES(job), err);
}

int bb_store_was_reset(struct bb_store *store, const char *job, const char *id, bool *was,
                       struct bb_error *err)
{
    struct bb_arena arena = {0};
    struct bb_rows rows = {0};
    int status = bb_db_query(&arena, store->db, "SELECT id FROM resets WHERE job = ? AND id = ?",
                             BB_VALUES(job, id), &rows, err);
    *was = rows.len > 0;
    bb_arena_release(&arena);
    return status;
}

int bb_store_note_reset(struct bb_store *store, const char *job, const char *id,
                        struct bb_error *err)
{
    return bb_store_write(store, "INSERT OR IGNORE INTO resets VALUES (?, ?)", BB_VALUES(job, id),
                          err);
}
