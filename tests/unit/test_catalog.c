#include "catalog_support.h"

#include "bisectbot/net/url.h"

#include <stdlib.h>
#include <string.h>

static const char *list_failure(struct run *run, const char *indexes)
{
    const struct bb_listing *listing = NULL;
    start_run(run, indexes);
    assert_int_equal(bb_catalog_list(run->catalog, "up", &listing, &run->fixture->err), -1);
    assert_true(run->fixture->err.hint[0]);
    return bb_error_line(&run->fixture->arena, &run->fixture->err);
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
    start_run(run, "i");
    assert_string_equal(usable_versions(run, "UP"), "1.9 1.10rc1 1.10");
    assert_contains(find_release(run, "1.10.0")->wheel->name, "manylinux_2_28");
    assert_contains(find_release(run, "v1.9")->wheel->name, "-10-");
    assert_true(find_release(run, "2.0")->yanked);
    assert_null(find_release(run, "2.1")->wheel);
    assert_null(find_release(run, "2.2")->wheel);
    assert_null(find_release(run, "2.3")->wheel);
    assert_true(bb_release_has_platform(find_release(run, "2.1"), "win_amd64"));
    assert_false(bb_release_has_platform(find_release(run, "2.1"), "linux_x86_64"));
    assert_null(bb_listing_find(list_package(run, "up"), "3.0"));
}

static void keeps_to_one_flavour_and_finds_dates(void **state)
{
    struct run *run = *state;
    put_links(run, "i/up/index.html",
              "'/w/up-2.0.dev20240301%2Bcpu-cp311-cp311-linux_x86_64.whl'\n"
              "'up-2.0.dev20240301&#43;cu121-cp311-cp311-linux_x86_64.whl'\n"
              "up-2.0.dev20240301-cp311-none-macosx_11_0_arm64.whl\n"
              "up-2.0.dev20240302+cu121-cp311-cp311-linux_x86_64.whl");
    start_run(run, "i");
    assert_string_equal(usable_versions(run, "up"), "2.0.dev20240301+cu121 2.0.dev20240302+cu121");
    run->options.like = "1.0+cpu";
    start_run(run, "i");
    assert_string_equal(usable_versions(run, "up"), "2.0.dev20240301+cpu");
    const char *const spellings[] = {"2.0.dev20240301", "2024-03-01", "20240301", "dev20240301"};
    for (size_t i = 0; i < BB_COUNT(spellings); i++)
        assert_string_equal(find_release(run, spellings[i])->version, "2.0.dev20240301+cpu");
    assert_string_equal(find_release(run, "2.0.dev20240301+cu121")->version,
                        "2.0.dev20240301+cu121");
    assert_contains(find_release(run, "20240301")->wheel->url, "/w/up-2.0.dev20240301%2Bcpu-");
    assert_true(bb_release_has_platform(find_release(run, "20240301"), "macosx_arm64"));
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
        start_run(run, indexes[i]);
        assert_string_equal(usable_versions(run, "up"), "1.0");
        assert_string_equal(usable_versions(run, "side"), "2.0");
        assert_int_equal(fetch_release(run, "1.0").status, BB_FETCH_DONE);
    }
    host_put(run->host, "simple/up/index.html",
             "{\"files\": [{\"filename\": \"up-3.0-py3-none-any.whl\", \"url\": \"../../x?y\", "
             "\"hashes\": {\"sha256\": \"" COMMIT_A
             "123456789012345678901234\"}, \"yanked\": false},"
             "{\"url\": \"up-4.0-py3-none-any.whl\", \"yanked\": \"broken\"}, 7]}");
    start_run(run, "simple,i");
    assert_string_equal(usable_versions(run, "up"), "1.0 3.0");
    assert_string_equal(find_release(run, "3.0")->wheel->url, host_url(run->host, "x?y"));
    assert_contains(find_release(run, "3.0")->wheel->sha256, COMMIT_A);

    configure_pip(run, "i");
    start_run(run, "");
    assert_string_equal(usable_versions(run, "up"), "1.0");
    assert_string_equal(usable_versions(run, "absent"), "");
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
    start_run(run, "good,i");
    assert_non_null(list_package(run, "up")->refused_by);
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
    start_run(run, "nightly");
    assert_string_equal(usable_versions(run, "up"), "2.0.dev1");
    assert_string_equal(usable_versions(run, "other"), "3.0");
    assert_string_equal(usable_versions(run, "absent"), "");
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
    start_run(run, "simple");
    assert_ok(fixture,
              bb_catalog_read_ahead(run->catalog, wanted, BB_COUNT(wanted), &fixture->err));
    assert_int_equal(bb_text_split(&fixture->arena, host_requests(run->host), '\n').len, 20 + 19);
    run->python.executable = "false";
    const struct bb_metadata *metadata = NULL;
    assert_ok(fixture, bb_catalog_metadata(run->catalog, list_package(run, "p18")->usable.items[0],
                                           &metadata, &fixture->err));
    assert_int_equal(metadata->requirements.len, 2);
    assert_string_equal(metadata->requirements.items[0].specifiers, ">=1");
    assert_string_equal(metadata->requirements.items[1].package, "b");
    assert_string_equal(usable_versions(run, "p19"), "");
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
        start_run(run, places[place]);
        assert_true(bb_catalog_has_commit_index(run->catalog, "Up"));
        assert_int_equal(bb_catalog_indexes(run->catalog)->len, 0);
        assert_int_equal(list_package(run, "up")->all.len + list_package(run, "up")->kept.len, 0);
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
        start_run(run, "i");
        assert_string_equal(commit_found(run, "2.5.0.dev0", NULL), nights[night]);
    }
    start_run(run, "i");
    assert_string_equal(usable_versions(run, "up"), "2.5.0.dev0");
    assert_string_equal(commit_found(run, "2.5.0.dev0+git20260101.aaaaaaa", NULL), nights[0]);
    assert_string_equal(commit_found(run, "2.5.0.dev0", "bbbbbbb"), nights[1]);
    assert_string_equal(commit_found(run, "2.5.0.dev0+git20260103.ccccccc", NULL), nights[2]);
    assert_string_equal(commit_found(run, "2.5.0.dev0", "ddddddd"), "none");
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
    start_run(run, "i");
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
    const struct bb_release *side = bb_listing_find(list_package(run, "side"), "2024-03-05");
    assert_ok(run->fixture, bb_catalog_fit(run->catalog, side, "Up", "2.0.dev20240305", &fit,
                                           &specifiers, &run->fixture->err));
    assert_int_equal(fit, BB_FIT_REJECTS);
    assert_string_equal(specifiers, "==2.0.dev20240304");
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
        catalog_test(chooses_siblings_by_what_they_require),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
