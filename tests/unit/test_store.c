#include "support.h"

#include "bisectbot/model/candidate.h"
#include "bisectbot/store/store.h"
#include "store/db.h"

#include <unistd.h>

static struct bb_store *open_store(struct fixture *f)
{
    struct bb_store *store = bb_store_open(f->dir, &(struct bb_sink){0}, &f->err);
    assert_ok(f, store ? 0 : -1);
    return store;
}

static void save_build(struct fixture *f, struct bb_store *store)
{
    struct bb_result result = {.step = BB_STEP_BUILD, .output = "log", .seconds = 1.5};
    BB_PUSH(&f->arena, &result.products, (struct bb_artifact){"bin/a b", "abc", true});
    assert_ok(f, bb_store_save_result(store, "recipe", "commit", &result, &f->err));
}

static bool has_build(struct fixture *f, struct bb_store *store)
{
    struct bb_result result = {0};
    bool found = false;
    assert_ok(f,
              bb_store_load_result(&f->arena, store, "recipe", "commit", &result, &found, &f->err));
    return found && result.seconds == 1.5 && result.products.len == 1 &&
           bb_text_equal(result.products.items[0].name, "bin/a b") &&
           result.products.items[0].executable;
}

static void test_a_damaged_database_costs_no_build(void **state)
{
    static const char *const damage[] = {
        "echo rubbish > state.db",
        "rm -r builds",
        "rm -r builds; mv state.db state.spare.db; echo rubbish > state.db",
        "rm state.db; echo rubbish > builds/x",
        "truncate -s 0 state.db",
        "truncate -s 5000 state.db",
        "dd if=/dev/zero of=state.db bs=4096 seek=1 count=4 conv=notrunc status=none"};
    struct fixture *f = *state;
    struct bb_store *store = open_store(f);
    save_build(f, store);
    for (size_t i = 0; i < BB_COUNT(damage); i++) {
        bb_store_close(store);
        fixture_shell(f, damage[i]);
        store = open_store(f);
        assert_true(has_build(f, store));
    }
    bb_store_close(store);
}

static void test_migrations_run_once_and_a_newer_format_is_refused(void **state)
{
    static const char *const steps[] = {"CREATE TABLE t (a TEXT); INSERT INTO t VALUES ('kept')",
                                        "ALTER TABLE t ADD COLUMN b TEXT DEFAULT 'added'"};
    struct fixture *f = *state;
    const char *path = fixture_path(f, "some.db");
    struct bb_rows rows;
    bb_db_close(bb_db_open(path, steps, 1, &f->err));
    struct bb_db *db = bb_db_open(path, steps, 2, &f->err);
    assert_ok(f, bb_db_query(&f->arena, db, "SELECT a || b FROM t", NULL, &rows, &f->err));
    bb_db_close(db);
    assert_int_equal(rows.len, 1);
    assert_string_equal(rows.items[0].items[0], "keptadded");

    const char *before = fixture_shell(f, "sha256sum some.db*");
    assert_null(bb_db_open(path, steps, 1, &f->err));
    assert_contains(f->err.message, "newer bisectbot");
    assert_string_equal(fixture_shell(f, "sha256sum some.db*"), before);
}

static void test_an_unfinished_job_keeps_its_ends(void **state)
{
    struct fixture *f = *state;
    struct bb_store *store = open_store(f);
    struct bb_job_record job = {.id = "j",
                                .request = "r",
                                .status = BB_STATUS_STOPPED,
                                .report = "{}"},
                         found;
    job.bad = (struct bb_end){.commit = "c", .version = "2", .source = "the log"};
    assert_ok(f, bb_store_save_job(store, &job, &f->err));
    assert_ok(f, bb_store_find_unfinished(&f->arena, store, "r", &found, &f->err));
    assert_string_equal(found.bad.version, "2");
    assert_string_equal(found.bad.source, "the log");
    bb_store_close(store);
}

static void test_only_a_running_job_holds_its_blobs(void **state)
{
    struct fixture *f = *state;
    struct bb_store *store = open_store(f);
    struct bb_job_record job = {.id = "j", .request = "r", .report = "{}"};
    struct bb_texts held;
    int lock = -1;
    assert_ok(f, bb_store_save_job(store, &job, &f->err));
    assert_ok(f, bb_store_hold(store, "j", "wheel", &f->err));
    assert_ok(f, bb_store_lock_job(store, "j", &lock, &f->err));
    assert_ok(f, bb_store_list_held(&f->arena, store, &held, &f->err));
    assert_string_equal(bb_texts_join(&f->arena, &held, " "), "wheel");
    close(lock);
    assert_ok(f, bb_store_list_held(&f->arena, store, &held, &f->err));
    assert_int_equal(held.len, 0);
    bb_store_close(store);
}

static void test_each_downstream_has_its_latest_pin(void **state)
{
    struct fixture *f = *state;
    struct bb_store *store = open_store(f);
    struct bb_texts wheels;
    assert_ok(f, bb_store_save_pinned(store, "one", &BB_TEXTS("old"), &f->err));
    assert_ok(f, bb_store_save_pinned(store, "two", &BB_TEXTS("other"), &f->err));
    assert_ok(f, bb_store_save_pinned(store, "one", &BB_TEXTS("new", "sibling"), &f->err));
    assert_ok(f, bb_store_list_pinned(&f->arena, store, &wheels, &f->err));
    bb_texts_sort(&wheels);
    assert_string_equal(bb_texts_join(&f->arena, &wheels, " "), "new other sibling");
    bb_store_close(store);
}

static void test_a_candidate_survives_as_text(void **state)
{
    struct fixture *f = *state;
    struct bb_revision overlay = {.component = {BB_UPSTREAM, "ember"},
                                  .commit = "c",
                                  .from = BB_FROM_OVERLAY,
                                  .base = "b",
                                  .base_from = BB_FROM_BUILD,
                                  .mixed = true,
                                  .reverted = "r s",
                                  .rebuild = 3};
    struct bb_revision held = {.component = {BB_PACKAGE, "loom"}, .version = "1.0", .yields = true};
    struct bb_candidate candidate = {.tests = "x\ny",
                                     .purpose = BB_FOR_PROOF,
                                     .round = {2, BB_DISTRUST_FETCH}},
                        read;
    candidate =
        bb_candidate_with(&f->arena, bb_candidate_with(&f->arena, candidate, held), overlay);
    const char *text = bb_candidate_text(&f->arena, &candidate);
    assert_true(bb_candidate_parse(&f->arena, text, &read));
    assert_true(bb_candidate_equal(&read, &candidate));
    assert_string_equal(bb_candidate_text(&f->arena, &read), text);
    assert_false(bb_candidate_parse(&f->arena, "c\tnowhere", &read));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        fixture_test(test_a_damaged_database_costs_no_build),
        fixture_test(test_migrations_run_once_and_a_newer_format_is_refused),
        fixture_test(test_only_a_running_job_holds_its_blobs),
        fixture_test(test_an_unfinished_job_keeps_its_ends),
        fixture_test(test_each_downstream_has_its_latest_pin),
        fixture_test(test_a_candidate_survives_as_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
