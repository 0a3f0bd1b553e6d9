#include "catalog_support.h"

#include "bisectbot/os/blobs.h"

#include <stdlib.h>
#include <string.h>

/* Fetches up 1.0 in a new run, checks it against the host's, and returns the downloads. */
static size_t downloads_in_new_run(struct run *run, const char *index)
{
    struct fixture *fixture = run->fixture;
    const char *expected = NULL;
    start_run(run, index);
    struct bb_fetched fetched = fetch_release(run, "1.0");
    assert_ok(fixture, fetched.status == BB_FETCH_DONE ? 0 : -1);
    assert_ok(fixture, bb_file_digest(&fixture->arena, fixture_path(fixture, "www/" WHEEL),
                                      &expected, &fixture->err));
    assert_string_equal(fetched.artifact.sha256, expected);
    assert_string_equal(fetched.artifact.name, bb_path_name(WHEEL));
    assert_true(bb_blob_verify(fixture_path(fixture, "state/blobs"), expected));
    return bb_catalog_cost(run->catalog).downloads;
}

static void reads_a_commit_with_a_sliver_of_the_wheel(void **state)
{
    struct run *run = *state;
    /* With these limits Python writes ZIP64 records, as it would past 4 GiB. */
    fixture_wheels(run->fixture,
                   "files = {f'up/m{n}.py': '' for n in range(2000)}\n"
                   "for version in '1.0', '2.0':\n"
                   "    wheel('www/i/up', 'up', version, commit='" COMMIT_A "', files=files,\n"
                   "          requires=['x>=1'], ballast=12 << 20)\n"
                   "    zipfile.ZIP64_LIMIT = zipfile.ZIP_FILECOUNT_LIMIT = 100\n"
                   "page('www/i/up')");
    const char *const versions[] = {"1.0", "2.0"};
    for (size_t i = 0; i < BB_COUNT(versions); i++) {
        start_run(run, "i");
        const struct bb_release_facts *facts = inspect_release(run, versions[i]);
        assert_string_equal(facts->info.commit, COMMIT_A);
        assert_int_equal(facts->info.requires.len, 1);
        assert_in_range(facts->fetched_bytes, 1, facts->size_bytes / 50);
        assert_int_equal(bb_catalog_cost(run->catalog).downloads, 0);
        assert_in_range(bb_text_split(&run->fixture->arena, host_requests(run->host), '\n').len, 3,
                        6);
        start_run(run, "i");
        assert_string_equal(inspect_release(run, versions[i])->info.commit, COMMIT_A);
        assert_int_equal(bb_catalog_cost(run->catalog).fetched_bytes, 0);
    }
}

static void publish(struct run *run, const char *commit, const char *page_options)
{
    fixture_wheels(run->fixture,
                   bb_text_format(&run->fixture->arena,
                                  "wheel('www/i/up', 'up', '1.0', commit='%s', ballast=200000)\n"
                                  "page('www/i/up', %s)",
                                  commit, page_options));
}

static void downloads_whole_where_ranges_fail(void **state)
{
    struct run *run = *state;
    const char *const faults[] = {"always no_ranges", "status 416", "serve\nstatus 416",
                                  "status 403"};
    publish(run, COMMIT_A, "");
    for (size_t i = 0; i < BB_COUNT(faults); i++) {
        assert_ok(run->fixture, bb_tree_remove(run->options.state_dir, &run->fixture->err));
        host_fault(run->host, WHEEL, faults[i]);
        start_run(run, "i");
        assert_string_equal(inspect_release(run, "1.0")->info.commit, COMMIT_A);
        assert_true(bb_catalog_is_cached(run->catalog, find_release(run, "1.0")));
        assert_int_equal(fetch_release(run, "1.0").status, BB_FETCH_DONE);
        assert_int_equal(bb_catalog_cost(run->catalog).downloads, 1);
    }
}

static void downloads_once_unless_the_bytes_change(void **state)
{
    struct run *run = *state;
    const char *const indexes[] = {"i", fixture_path(run->fixture, "www/i")};
    for (size_t i = 0; i < BB_COUNT(indexes); i++) {
        publish(run, COMMIT_A, "");
        assert_int_equal(downloads_in_new_run(run, indexes[i]), 1);
        assert_int_equal(downloads_in_new_run(run, indexes[i]), 0);
        publish(run, COMMIT_B, "");
        start_run(run, indexes[i]);
        assert_string_equal(inspect_release(run, "1.0")->info.commit, COMMIT_B);
        assert_int_equal(downloads_in_new_run(run, indexes[i]), 1);
        fixture_shell(run->fixture, "chmod u+w state/blobs/*; truncate -s 100 state/blobs/*");
        assert_int_equal(downloads_in_new_run(run, indexes[i]), 1);
    }
    host_fault(run->host, WHEEL, "always status 403");
    assert_int_equal(downloads_in_new_run(run, "i"), 0);
    publish(run, COMMIT_B, "hashes=True");
    assert_int_equal(downloads_in_new_run(run, "i"), 0);
    assert_string_equal(host_requests(run->host), "GET /i/up/ whole\n");
}

static void tells_a_wheel_that_is_gone_from_a_fault(void **state)
{
    struct run *run = *state;
    const struct {
        const char *fault;
        enum bb_fetch_status status;
    } cases[] = {
        {"always status 403", BB_FETCH_GONE},  {"always status 404", BB_FETCH_GONE},
        {"always status 410", BB_FETCH_GONE},  {"always status 401", BB_FETCH_FAULT},
        {"always status 429", BB_FETCH_FAULT}, {"always status 500", BB_FETCH_FAULT},
        {"always status 200", BB_FETCH_FAULT}, {"always reset", BB_FETCH_FAULT},
    };
    publish(run, COMMIT_A, "hashes=True");
    for (size_t i = 0; i < BB_COUNT(cases); i++) {
        host_fault(run->host, WHEEL, cases[i].fault);
        start_run(run, "i");
        assert_int_equal(fetch_release(run, "1.0").status, cases[i].status);
        if (cases[i].status == BB_FETCH_GONE)
            assert_true(inspect_release(run, "1.0")->gone);
    }
    host_fault(run->host, WHEEL, "");
    fixture_wheels(run->fixture, "wheel('www/i/up', 'up', '1.0')");
    assert_int_equal(fetch_release(run, "1.0").status, BB_FETCH_FAULT);
    assert_contains(bb_error_line(&run->fixture->arena, &run->fixture->err), "the index says");
    fixture_shell(run->fixture, "rm www/" WHEEL);
    start_run(run, fixture_path(run->fixture, "www/i"));
    assert_int_equal(fetch_release(run, "1.0").status, BB_FETCH_GONE);
    assert_true(inspect_release(run, "1.0")->gone);
}

static void count_done(void *calls, const struct bb_fetched *fetched)
{
    *(int *)calls += fetched->status == BB_FETCH_DONE ? 1 : 100;
}

static void shares_a_download_between_fetches_and_jobs(void **state)
{
    struct run *run = *state;
    struct run other = *run;
    int calls = 0, cancelled_calls = 0;
    publish(run, COMMIT_A, "");
    start_run(run, "i");
    start_run(&other, "i");
    const struct bb_release *release = find_release(run, "1.0");
    find_release(&other, "1.0");
    host_requests(run->host);
    bb_catalog_fetch_start(run->catalog, release, NULL, NULL);
    bb_catalog_fetch_start(run->catalog, release, count_done, &calls);
    bb_catalog_fetch_cancel(
        bb_catalog_fetch_start(run->catalog, release, count_done, &cancelled_calls));
    assert_int_equal(fetch_release(&other, "1.0").status, BB_FETCH_DONE);
    assert_int_equal(fetch_release(run, "1.0").status, BB_FETCH_DONE);
    assert_int_equal(calls, 1);
    assert_int_equal(cancelled_calls, 0);
    assert_string_equal(host_requests(run->host),
                        "GET /" WHEEL " whole\nGET /" WHEEL " bytes=0-0\n");
    bb_catalog_fetch_start(run->catalog, release, count_done, &calls);
    assert_int_equal(calls, 1);
    bb_catalog_free(other.catalog);
}

static void resumes_a_cancelled_download_in_the_next_run(void **state)
{
    struct run *run = *state;
    int calls = 0;
    publish(run, COMMIT_A, "hashes=True");
    for (int damaged = 0; damaged < 2; damaged++) {
        host_fault(run->host, WHEEL, "stall 50000");
        start_run(run, "i");
        run->host->last_transfer.done_bytes = 0;
        struct bb_fetch *pending =
            bb_catalog_fetch_start(run->catalog, find_release(run, "1.0"), count_done, &calls);
        while (!run->host->last_transfer.done_bytes)
            bb_loop_turn(run->fixture->loop);
        bb_catalog_fetch_cancel(pending);
        if (damaged)
            fixture_shell(run->fixture, "cd state/downloads; echo junk >> \"$(ls | head -1)\"");
        assert_int_equal(downloads_in_new_run(run, "i"), 1);
        const char *requests = host_requests(run->host);
        assert_contains(requests, WHEEL " bytes=");
        assert_int_equal(strstr(requests, WHEEL " whole") != NULL, damaged);
        assert_string_equal(fixture_shell(run->fixture, "ls state/downloads; rm -rf state"), "");
    }
    assert_int_equal(calls, 0);
}

static void a_cached_wheel_outlives_its_listing(void **state)
{
    struct run *run = *state;
    struct bb_fetched fetched = {0};
    fixture_wheels(run->fixture, "wheel('www/i/side', 'side', '0.1', requires=['up==1.0'])\n"
                                 "page('www/i/side')");
    publish(run, COMMIT_A, "");
    assert_int_equal(downloads_in_new_run(run, "i"), 1);
    assert_ok(run->fixture,
              bb_catalog_fetch(run->catalog, list_package(run, "side")->usable.items[0], &fetched,
                               &run->fixture->err));
    fixture_shell(run->fixture, "rm www/i/*/*.whl");
    put_links(run, "i/up/index.html", "up-2.0-py3-none-any.whl");
    put_links(run, "i/side/index.html", "side-0.2-py3-none-any.whl");
    start_run(run, "i");
    assert_string_equal(usable_versions(run, "up"), "2.0");
    assert_true(find_release(run, "1.0")->delisted);
    assert_string_equal(inspect_release(run, "1.0")->info.commit, COMMIT_A);
    assert_int_equal(fetch_release(run, "1.0").status, BB_FETCH_DONE);
    assert_string_equal(sibling_of(run, "side", "1.0"), "0.1");
    start_run(run, "i/up/");
    assert_null(bb_listing_find(list_package(run, "up"), "1.0"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        catalog_test(reads_a_commit_with_a_sliver_of_the_wheel),
        catalog_test(downloads_whole_where_ranges_fail),
        catalog_test(downloads_once_unless_the_bytes_change),
        catalog_test(tells_a_wheel_that_is_gone_from_a_fault),
        catalog_test(shares_a_download_between_fetches_and_jobs),
        catalog_test(resumes_a_cancelled_download_in_the_next_run),
        catalog_test(a_cached_wheel_outlives_its_listing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
