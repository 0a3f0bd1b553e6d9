#include "host.h"

#include "bisectbot/net/url.h"
#include "bisectbot/os/blobs.h"
#include "bisectbot/wheel/catalog.h"

#include <stdlib.h>
#include <string.h>

#define COMMIT_A "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"
#define COMMIT_B "bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb"
#define WHEEL "i/up/up-1.0-py3-none-any.whl"

/* One run of the program: a catalog on the fixture's state folder. */
struct run {
    struct host *host;
    struct fixture *fixture;
    struct bb_python python;
    struct bb_catalog_options options;
    struct bb_catalog *catalog;
};

static int run_setup(void **state)
{
    struct run *run = bb_alloc(1, sizeof(*run));
    host_setup(state);
    run->host = *state;
    run->fixture = run->host->fixture;
    struct bb_arena *arena = &run->fixture->arena;
    run->python = (struct bb_python){
        .executable = "python3",
        .version = "3.11.7",
        .tags = bb_text_split(arena,
                              "cp311-cp311-manylinux_2_28_x86_64 cp311-cp311-linux_x86_64 "
                              "cp311-none-linux_x86_64 py3-none-any",
                              ' '),
        .markers = bb_text_split(arena, "python_version=3.11 sys_platform=linux", ' '),
    };
    run->options = (struct bb_catalog_options){.loop = run->fixture->loop,
                                               .sink = run->host->sink,
                                               .state_dir = fixture_path(run->fixture, "state"),
                                               .python = &run->python,
                                               .backoff_ms = 1};
    *state = run;
    return 0;
}

static int run_teardown(void **state)
{
    struct run *run = *state;
    bb_catalog_free(run->catalog);
    *state = run->host;
    free(run);
    return host_teardown(state);
}

#define catalog_test(test) cmocka_unit_test_setup_teardown(test, run_setup, run_teardown)

/* `indexes` are separated by commas. Those that are not absolute are on the host. */
static void start(struct run *run, const char *indexes)
{
    struct bb_texts *places = &run->options.indexes;
    *places = bb_text_split(&run->fixture->arena, indexes, ',');
    for (size_t i = 0; i < places->len; i++)
        if (places->items[i][0] != '/' && !strstr(places->items[i], "://"))
            places->items[i] = host_url(run->host, places->items[i]);
    bb_catalog_free(run->catalog);
    run->catalog = bb_catalog_new(&run->options);
    host_requests(run->host);
}

static const struct bb_listing *list(struct run *run, const char *package)
{
    const struct bb_listing *listing = NULL;
    assert_ok(run->fixture, bb_catalog_list(run->catalog, package, &listing, &run->fixture->err));
    return listing;
}

static const char *list_failure(struct run *run, const char *indexes)
{
    const struct bb_listing *listing = NULL;
    start(run, indexes);
    assert_int_equal(bb_catalog_list(run->catalog, "up", &listing, &run->fixture->err), -1);
    assert_true(run->fixture->err.hint[0]);
    return bb_error_line(&run->fixture->arena, &run->fixture->err);
}

static const char *usable(struct run *run, const char *package)
{
    struct bb_texts versions = {0};
    const struct bb_releases *releases = &list(run, package)->usable;
    for (size_t i = 0; i < releases->len; i++)
        BB_PUSH(&run->fixture->arena, &versions, releases->items[i]->version);
    return bb_texts_join(&run->fixture->arena, &versions, " ");
}

static const struct bb_release *find(struct run *run, const char *text)
{
    const struct bb_release *release = bb_listing_find(list(run, "up"), text);
    assert_non_null(release);
    return release;
}

static const struct bb_release_facts *inspect(struct run *run, const char *version)
{
    const struct bb_release_facts *facts = NULL;
    assert_ok(run->fixture,
              bb_catalog_inspect(run->catalog, find(run, version), &facts, &run->fixture->err));
    return facts;
}

static struct bb_fetched fetch(struct run *run, const char *version)
{
    struct bb_fetched fetched = {0};
    bb_catalog_fetch(run->catalog, find(run, version), &fetched, &run->fixture->err);
    return fetched;
}

/* Fetches up 1.0 in a new run, checks it against the host's, and returns the downloads. */
static size_t downloads_in_new_run(struct run *run, const char *index)
{
    struct fixture *fixture = run->fixture;
    const char *expected = NULL;
    start(run, index);
    struct bb_fetched fetched = fetch(run, "1.0");
    assert_ok(fixture, fetched.status == BB_FETCH_DONE ? 0 : -1);
    assert_ok(fixture, bb_file_digest(&fixture->arena, fixture_path(fixture, "www/" WHEEL),
                                      &expected, &fixture->err));
    assert_string_equal(fetched.artifact.sha256, expected);
    assert_string_equal(fetched.artifact.name, bb_path_name(WHEEL));
    assert_true(bb_blob_verify(fixture_path(fixture, "state/blobs"), expected));
    return bb_catalog_cost(run->catalog).downloads;
}

static void put_links(struct run *run, const char *path, const char *links)
{
    struct bb_buf page = {0};
    struct bb_texts lines = bb_text_split(&run->fixture->arena, links, '\n');
    for (size_t i = 0; i < lines.len; i++)
        bb_buf_printf(&page, "<A HREF=%s>file</A><br>\n", lines.items[i]);
    host_put(run->host, path, bb_buf_finish(&page, &run->fixture->arena));
}

static void chooses_the_wheel_that_pip_would(void **state)
{
    struct run *run = *state;
    put_links(run, "i/up/index.html",
              "up-1.10-py3-none-any.whl\nup-1.10-cp311-cp311-linux_x86_64.whl\n"
              "up-1.10-cp311-cp311-manylinux_2_17_x86_64.manylinux_2_28_x86_64.whl\n"
              "up-1.10-cp311-none-macosx_11_0_arm64.whl\nup-1.10-cp312-cp312-win_amd64.whl\n"
              "up-1.9-2-py3-none-any.whl\nup-1.9-10-py3-none-any.whl\nup-1.9.tar.gz\n"
              "up-1.10rc1-py3-none-any.whl\nupper-5.0-py3-none-any.whl\n"
              "up-2.0-py3-none-any.whl data-yanked\nup-2.1-cp311-cp311-win_amd64.whl\n"
              "up-2.2-py3-none-any.whl data-requires-python='&gt;=3.12'\n"
              "file:///up-2.3-py3-none-any.whl");
    start(run, "i");
    assert_string_equal(usable(run, "UP"), "1.9 1.10rc1 1.10");
    assert_contains(find(run, "1.10.0")->wheel->name, "manylinux_2_28");
    assert_contains(find(run, "v1.9")->wheel->name, "-10-");
    assert_true(find(run, "2.0")->yanked);
    assert_null(find(run, "2.1")->wheel);
    assert_null(find(run, "2.2")->wheel);
    assert_null(find(run, "2.3")->wheel);
    assert_true(bb_release_has_platform(find(run, "2.1"), "win_amd64"));
    assert_false(bb_release_has_platform(find(run, "2.1"), "linux_x86_64"));
    assert_null(bb_listing_find(list(run, "up"), "3.0"));
}

static void keeps_to_one_flavour_and_finds_dates(void **state)
{
    struct run *run = *state;
    put_links(run, "i/up/index.html",
              "'/w/up-2.0.dev20240301%2Bcpu-cp311-cp311-linux_x86_64.whl'\n"
              "'up-2.0.dev20240301&#43;cu121-cp311-cp311-linux_x86_64.whl'\n"
              "up-2.0.dev20240301-cp311-none-macosx_11_0_arm64.whl\n"
              "up-2.0.dev20240302+cu121-cp311-cp311-linux_x86_64.whl");
    start(run, "i");
    assert_string_equal(usable(run, "up"), "2.0.dev20240301+cu121 2.0.dev20240302+cu121");
    run->options.like = "1.0+cpu";
    start(run, "i");
    assert_string_equal(usable(run, "up"), "2.0.dev20240301+cpu");
    const char *const spellings[] = {"2.0.dev20240301", "2024-03-01", "20240301", "dev20240301"};
    for (size_t i = 0; i < BB_COUNT(spellings); i++)
        assert_string_equal(find(run, spellings[i])->version, "2.0.dev20240301+cpu");
    assert_string_equal(find(run, "2.0.dev20240301+cu121")->version, "2.0.dev20240301+cu121");
    assert_contains(find(run, "20240301")->wheel->url, "/w/up-2.0.dev20240301%2Bcpu-");
    assert_true(bb_release_has_platform(find(run, "20240301"), "macosx_arm64"));
}

static void configure_pip(struct run *run, const char *index)
{
    setenv("PIP_CONFIG_FILE", "/dev/null", 1);
    setenv("PIP_INDEX_URL", host_url(run->host, index), 1);
    setenv("PIP_FIND_LINKS", fixture_path(run->fixture, "nowhere"), 1);
    unsetenv("PIP_EXTRA_INDEX_URL");
    unsetenv("PIP_NO_INDEX");
    run->options.pip_dir = run->fixture->dir;
}

static void reads_every_kind_of_index(void **state)
{
    struct run *run = *state;
    struct fixture *fixture = run->fixture;
    fixture_wheels(fixture,
                   "for top in 'www/i', 'bare \\xe9':\n"
                   "    wheel(top + '/up', 'up', '1.0'); wheel(top + '/side', 'side', '2.0')\n"
                   "for top in 'www/flat', 'folder':\n"
                   "    wheel(top, 'up', '1.0'); wheel(top, 'side', '2.0')\n"
                   "for top in 'www/i/up', 'www/i/side', 'www/flat': page(top)");
    const char *const indexes[] = {
        "i",
        "i/",
        "i/up/",
        "flat/",
        "flat/index.html",
        "i/?token=1",
        "missing,i",
        fixture_path(fixture, "www/i"),
        fixture_path(fixture, "www/flat/index.html"),
        fixture_path(fixture, "folder"),
        fixture_path(fixture, "bare \xc3\xa9/up"),
        bb_url_from_path(&fixture->arena, fixture_path(fixture, "bare \xc3\xa9")),
    };
    for (size_t i = 0; i < BB_COUNT(indexes); i++) {
        start(run, indexes[i]);
        assert_string_equal(usable(run, "up"), "1.0");
        assert_string_equal(usable(run, "side"), "2.0");
        assert_int_equal(fetch(run, "1.0").status, BB_FETCH_DONE);
    }
    host_put(run->host, "simple/up/index.html",
             "{\"files\": [{\"filename\": \"up-3.0-py3-none-any.whl\", \"url\": \"../../x?y\", "
             "\"hashes\": {\"sha256\": \"" COMMIT_A
             "123456789012345678901234\"}, \"yanked\": false},"
             "{\"url\": \"up-4.0-py3-none-any.whl\", \"yanked\": \"broken\"}, 7]}");
    start(run, "simple,i");
    assert_string_equal(usable(run, "up"), "1.0 3.0");
    assert_string_equal(find(run, "3.0")->wheel->url, host_url(run->host, "x?y"));
    assert_contains(find(run, "3.0")->wheel->sha256, COMMIT_A);

    configure_pip(run, "i");
    start(run, "");
    assert_string_equal(usable(run, "up"), "1.0");
    assert_string_equal(usable(run, "absent"), "");
    assert_string_equal(host_requests(run->host), "GET /i/up/ whole\nGET /i/absent/ whole\n");
}

static void an_index_that_cannot_be_read_is_never_empty(void **state)
{
    struct run *run = *state;
    put_links(run, "good/up/index.html", "up-1.0-py3-none-any.whl");
    assert_contains(list_failure(run, "typo"), "answered HTTP 404");
    assert_contains(list_failure(run, fixture_path(run->fixture, "typo")), "there is no index at");
    assert_contains(list_failure(run, ""), "pip names none");
    host_fault(run->host, "i/up/index.html", "always status 500");
    assert_contains(list_failure(run, "good,i"), "answered HTTP 500");
    host_fault(run->host, "i/up/index.html", "always reset");
    assert_contains(list_failure(run, "i"), "no answer from");
    host_fault(run->host, "i/up/index.html", "always status 403");
    assert_contains(list_failure(run, "i"), "answered HTTP 403");
    start(run, "good,i");
    assert_non_null(list(run, "up")->refused_by);
    host_put(run->host, "cut/up/index.html", "{\"files\": [");
    assert_contains(list_failure(run, "cut"), "JSON is damaged");
    fixture_wheels(run->fixture, "Path('www/deep.html').write_text('<div>' * 600)");
    assert_contains(list_failure(run, "deep.html"), "nest more than 512");
    fixture_wheels(run->fixture, "Path('www/long.html').write_text('<a href=a.whl></a>' * 250001)");
    assert_contains(list_failure(run, "long.html"), "more than 250000 wheels");
}

static void other_packages_are_also_looked_for_where_pip_looks(void **state)
{
    struct run *run = *state;
    struct bb_arena *arena = &run->fixture->arena;
    put_links(run, "nightly/up/index.html", "up-2.0.dev1-py3-none-any.whl");
    put_links(run, "public/up/index.html", "up-1.0-py3-none-any.whl");
    put_links(run, "public/other/index.html", "other-3.0-py3-none-any.whl");
    host_fault(run->host, "nightly/other/index.html", "always status 403");
    host_fault(run->host, "nightly/absent/index.html", "always status 403");
    configure_pip(run, "public");
    BB_PUSH(arena, &run->options.own_indexes,
            (struct bb_package_indexes){"Up",
                                        bb_text_split(arena, host_url(run->host, "nightly"), ',')});
    start(run, "nightly");
    assert_string_equal(usable(run, "up"), "2.0.dev1");
    assert_string_equal(usable(run, "other"), "3.0");
    assert_string_equal(usable(run, "absent"), "");
    assert_null(strstr(bb_buf_text(&run->host->said), "403"));
}

static void reading_ahead_leaves_nothing_to_ask_for(void **state)
{
    struct run *run = *state;
    struct fixture *fixture = run->fixture;
    struct bb_package_version wanted[20];
    fixture_wheels(fixture,
                   "for n in range(19):\n"
                   "    needs = ['a>=1', 'b; sys_platform == \"linux\"', 'c; extra == \"x\"',"
                   "             'd; python_version < \"3.9\"', 'e; nonsense']\n"
                   "    wheel(f'www/simple/p{n}', f'p{n}', '1.0', requires=needs)\n"
                   "    page(f'www/simple/p{n}', metadata=True)");
    for (size_t i = 0; i < BB_COUNT(wanted); i++)
        wanted[i] = (struct bb_package_version){bb_text_format(&fixture->arena, "P%zu", i), "1.0"};
    start(run, "simple");
    assert_ok(fixture,
              bb_catalog_read_ahead(run->catalog, wanted, BB_COUNT(wanted), &fixture->err));
    assert_int_equal(bb_text_split(&fixture->arena, host_requests(run->host), '\n').len, 20 + 19);
    run->python.executable = "false";
    const struct bb_metadata *metadata = NULL;
    assert_ok(fixture, bb_catalog_metadata(run->catalog, list(run, "p18")->usable.items[0],
                                           &metadata, &fixture->err));
    assert_int_equal(metadata->requirements.len, 2);
    assert_string_equal(metadata->requirements.items[0].specifiers, ">=1");
    assert_string_equal(metadata->requirements.items[1].package, "b");
    assert_string_equal(usable(run, "p19"), "");
    assert_string_equal(host_requests(run->host), "");
}

static void an_index_may_have_a_page_for_each_commit(void **state)
{
    struct run *run = *state;
    struct fixture *fixture = run->fixture;
    struct bb_arena *arena = &fixture->arena;
    struct bb_texts commits = {0};
    const struct bb_release *found[20];
    fixture_wheels(fixture, "for n in range(0, 20, 3):\n"
                            "    folder = f'www/by/{n:040}' + '/up' * (n % 2)\n"
                            "    wheel(folder, 'up', '1.0.dev0', commit=f'{n:040}'); page(folder)");
    for (size_t i = 0; i < BB_COUNT(found); i++)
        BB_PUSH(arena, &commits, bb_text_format(arena, "%040zu", i));
    const char *const places[] = {host_url(run->host, "by/{commit}"),
                                  fixture_path(fixture, "www/by/{commit}")};
    for (size_t place = 0; place < BB_COUNT(places); place++) {
        run->options.own_indexes.len = 0;
        BB_PUSH(arena, &run->options.own_indexes,
                (struct bb_package_indexes){"up", bb_text_split(arena, places[place], ',')});
        start(run, places[place]);
        assert_true(bb_catalog_has_commit_index(run->catalog, "Up"));
        assert_int_equal(bb_catalog_indexes(run->catalog)->len, 0);
        assert_int_equal(list(run, "up")->all.len + list(run, "up")->kept.len, 0);
        for (int round = 0; round < 2; round++) {
            host_requests(run->host);
            assert_ok(fixture,
                      bb_catalog_at_commits(run->catalog, "up", &commits, found, &fixture->err));
        }
        assert_string_equal(host_requests(run->host), "");
        for (size_t i = 0; i < BB_COUNT(found); i++) {
            struct bb_fetched fetched;
            const struct bb_release_facts *facts = NULL;
            assert_int_equal(found[i] != NULL, i % 3 == 0);
            if (!found[i])
                continue;
            assert_ok(fixture, bb_catalog_fetch(run->catalog, found[i], &fetched, &fixture->err));
            assert_ok(fixture, bb_catalog_inspect(run->catalog, found[i], &facts, &fixture->err));
            assert_string_equal(facts->info.commit, commits.items[i]);
        }
    }
}

static const char *commit_found(struct run *run, const char *version, const char *commit)
{
    struct fixture *fixture = run->fixture;
    const struct bb_release *release = NULL;
    const struct bb_release_facts *facts = NULL;
    struct bb_fetched fetched;
    assert_ok(fixture,
              bb_catalog_find(run->catalog, "up", version, commit, &release, &fixture->err));
    if (!release)
        return "none";
    assert_ok(fixture, bb_catalog_fetch(run->catalog, release, &fetched, &fixture->err));
    assert_ok(fixture, bb_catalog_inspect(run->catalog, release, &facts, &fixture->err));
    return facts->info.commit;
}

static void an_overwritten_nightly_is_known_by_its_commit(void **state)
{
    struct run *run = *state;
    static const char *const nights[] = {"aaaaaaa1", "bbbbbbb22", "ccccccc333"};
    for (size_t night = 0; night < BB_COUNT(nights); night++) {
        fixture_wheels(
            run->fixture,
            bb_text_format(&run->fixture->arena,
                           "wheel('www/i/up', 'up', '2.5.0.dev0', commit='%s', ballast=%zu)\n"
                           "page('www/i/up', hashes=%zu == 2)",
                           nights[night], 100 * night, night));
        start(run, "i");
        assert_string_equal(commit_found(run, "2.5.0.dev0", NULL), nights[night]);
    }
    start(run, "i");
    assert_string_equal(usable(run, "up"), "2.5.0.dev0");
    assert_string_equal(commit_found(run, "2.5.0.dev0+git20260101.aaaaaaa", NULL), nights[0]);
    assert_string_equal(commit_found(run, "2.5.0.dev0", "bbbbbbb"), nights[1]);
    assert_string_equal(commit_found(run, "2.5.0.dev0+git20260103.ccccccc", NULL), nights[2]);
    assert_string_equal(commit_found(run, "2.5.0.dev0", "ddddddd"), "none");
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
        start(run, "i");
        const struct bb_release_facts *facts = inspect(run, versions[i]);
        assert_string_equal(facts->info.commit, COMMIT_A);
        assert_int_equal(facts->info.requires.len, 1);
        assert_in_range(facts->fetched_bytes, 1, facts->size_bytes / 50);
        assert_int_equal(bb_catalog_cost(run->catalog).downloads, 0);
        assert_in_range(bb_text_split(&run->fixture->arena, host_requests(run->host), '\n').len, 3,
                        6);
        start(run, "i");
        assert_string_equal(inspect(run, versions[i])->info.commit, COMMIT_A);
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
        start(run, "i");
        assert_string_equal(inspect(run, "1.0")->info.commit, COMMIT_A);
        assert_true(bb_catalog_is_cached(run->catalog, find(run, "1.0")));
        assert_int_equal(fetch(run, "1.0").status, BB_FETCH_DONE);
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
        start(run, indexes[i]);
        assert_string_equal(inspect(run, "1.0")->info.commit, COMMIT_B);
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
        start(run, "i");
        assert_int_equal(fetch(run, "1.0").status, cases[i].status);
        if (cases[i].status == BB_FETCH_GONE)
            assert_true(inspect(run, "1.0")->gone);
    }
    host_fault(run->host, WHEEL, "");
    fixture_wheels(run->fixture, "wheel('www/i/up', 'up', '1.0')");
    assert_int_equal(fetch(run, "1.0").status, BB_FETCH_FAULT);
    assert_contains(bb_error_line(&run->fixture->arena, &run->fixture->err), "the index says");
    fixture_shell(run->fixture, "rm www/" WHEEL);
    start(run, fixture_path(run->fixture, "www/i"));
    assert_int_equal(fetch(run, "1.0").status, BB_FETCH_GONE);
    assert_true(inspect(run, "1.0")->gone);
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
    start(run, "i");
    start(&other, "i");
    const struct bb_release *release = find(run, "1.0");
    find(&other, "1.0");
    host_requests(run->host);
    bb_catalog_fetch_start(run->catalog, release, NULL, NULL);
    bb_catalog_fetch_start(run->catalog, release, count_done, &calls);
    bb_catalog_fetch_cancel(
        bb_catalog_fetch_start(run->catalog, release, count_done, &cancelled_calls));
    assert_int_equal(fetch(&other, "1.0").status, BB_FETCH_DONE);
    assert_int_equal(fetch(run, "1.0").status, BB_FETCH_DONE);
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
        start(run, "i");
        run->host->last_transfer.done_bytes = 0;
        struct bb_fetch *pending =
            bb_catalog_fetch_start(run->catalog, find(run, "1.0"), count_done, &calls);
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

static const char *sibling_of(struct run *run, const char *sibling, const char *version)
{
    const struct bb_release *found = NULL;
    assert_ok(run->fixture,
              bb_catalog_sibling(run->catalog, sibling, "up", version, &found, &run->fixture->err));
    return found ? found->version : "none";
}

static void chooses_siblings_by_what_they_require(void **state)
{
    struct run *run = *state;
    fixture_wheels(
        run->fixture,
        "for day in range(2, 28):\n"
        "    pins = [f'up (==2.0.dev202403{day - 1:02})', 'up<1; sys_platform == \"win32\"']\n"
        "    wheel('www/i/side', 'side', f'0.5.dev202403{day:02}+cpu', requires=pins)\n"
        "wheel('www/i/side', 'side', '0.5.dev20240420', requires=['up==2.0.dev20240401'])\n"
        "wheel('www/i/side', 'side', '0.1', requires=['up'])\n"
        "for n in range(2, 5): wheel('www/i/side', 'side', f'0.{n}', requires=[f'up~=1.{n}.0'])\n"
        "wheel('www/i/side', 'side', '0.3.1', requires=['up>=1.3,<1.4'])\n"
        "for day in 1, 9, 20: wheel('www/i/loose', 'loose', f'1.dev202403{day:02}', "
        "requires=['up'])\n"
        "page('www/i/side', metadata=True); page('www/i/loose')");
    start(run, "i");
    assert_string_equal(sibling_of(run, "side", "2.0.dev20240310+cpu"), "0.5.dev20240311+cpu");
    assert_string_equal(host_requests(run->host),
                        "GET /i/side/ whole\n"
                        "GET /i/side/side-0.5.dev20240310%2Bcpu-py3-none-any.whl.metadata whole\n"
                        "GET /i/side/side-0.5.dev20240311%2Bcpu-py3-none-any.whl.metadata whole\n");
    fixture_shell(run->fixture, "rm www/i/side/*.metadata");
    assert_string_equal(sibling_of(run, "side", "2.0.dev20240401"), "0.5.dev20240420");
    assert_string_equal(sibling_of(run, "side", "2.0.dev20240328"), "none");
    assert_string_equal(sibling_of(run, "side", "1.3.2"), "0.3.1");
    assert_string_equal(sibling_of(run, "side", "1.0"), "none");
    assert_string_equal(sibling_of(run, "loose", "2.0.dev20240312"), "1.dev20240309");

    enum bb_fit fit = BB_FIT_UNSTATED;
    const char *specifiers = NULL;
    const struct bb_release *side = bb_listing_find(list(run, "side"), "2024-03-05");
    assert_ok(run->fixture, bb_catalog_fit(run->catalog, side, "Up", "2.0.dev20240305", &fit,
                                           &specifiers, &run->fixture->err));
    assert_int_equal(fit, BB_FIT_REJECTS);
    assert_string_equal(specifiers, "==2.0.dev20240304");
}

static void a_cached_wheel_outlives_its_listing(void **state)
{
    struct run *run = *state;
    struct bb_fetched fetched = {0};
    fixture_wheels(run->fixture, "wheel('www/i/side', 'side', '0.1', requires=['up==1.0'])\n"
                                 "page('www/i/side')");
    publish(run, COMMIT_A, "");
    assert_int_equal(downloads_in_new_run(run, "i"), 1);
    assert_ok(run->fixture, bb_catalog_fetch(run->catalog, list(run, "side")->usable.items[0],
                                             &fetched, &run->fixture->err));
    fixture_shell(run->fixture, "rm www/i/*/*.whl");
    put_links(run, "i/up/index.html", "up-2.0-py3-none-any.whl");
    put_links(run, "i/side/index.html", "side-0.2-py3-none-any.whl");
    start(run, "i");
    assert_string_equal(usable(run, "up"), "2.0");
    assert_true(find(run, "1.0")->delisted);
    assert_string_equal(inspect(run, "1.0")->info.commit, COMMIT_A);
    assert_int_equal(fetch(run, "1.0").status, BB_FETCH_DONE);
    assert_string_equal(sibling_of(run, "side", "1.0"), "0.1");
    start(run, "i/up/");
    assert_null(bb_listing_find(list(run, "up"), "1.0"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        catalog_test(chooses_the_wheel_that_pip_would),
        catalog_test(keeps_to_one_flavour_and_finds_dates),
        catalog_test(reads_every_kind_of_index),
        catalog_test(an_index_that_cannot_be_read_is_never_empty),
        catalog_test(other_packages_are_also_looked_for_where_pip_looks),
        catalog_test(reading_ahead_leaves_nothing_to_ask_for),
        catalog_test(an_index_may_have_a_page_for_each_commit),
        catalog_test(an_overwritten_nightly_is_known_by_its_commit),
        catalog_test(reads_a_commit_with_a_sliver_of_the_wheel),
        catalog_test(downloads_whole_where_ranges_fail),
        catalog_test(downloads_once_unless_the_bytes_change),
        catalog_test(tells_a_wheel_that_is_gone_from_a_fault),
        catalog_test(shares_a_download_between_fetches_and_jobs),
        catalog_test(resumes_a_cancelled_download_in_the_next_run),
        catalog_test(chooses_siblings_by_what_they_require),
        catalog_test(a_cached_wheel_outlives_its_listing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
