#include "bisectbot/store/totals.h"

#include "state.h"

static int query(struct bb_arena *arena, struct bb_store *store, const char *sql,
                 struct bb_totals *totals, struct bb_error *err)
{
    struct bb_rows rows;
    int status = bb_db_query(arena, store->db, sql, NULL, &rows, err);
    BB_EACH (const struct bb_texts, row, &rows)
        BB_PUSH(arena, totals,
                (struct bb_total){row->items[0], bb_row_count(row, 1), bb_row_count(row, 2)});
    return status;
}

#define BY_ENDING(condition)                                                                       \
    "SELECT ending, count(*), sum(total_ms) FROM results WHERE " condition " GROUP BY ending"

int bb_store_totals(struct bb_arena *arena, struct bb_store *store, struct bb_store_totals *totals,
                    struct bb_error *err)
{
    *totals = (struct bb_store_totals){0};
    if (query(arena, store, "SELECT status, count(*), 0 FROM jobs GROUP BY status", &totals->jobs,
              err) < 0 ||
        query(arena, store, BY_ENDING("step = 'build.run'"), &totals->builds, err) < 0)
        return -1;
    return query(arena, store, BY_ENDING("step != 'build.run'"), &totals->trials, err);
}
