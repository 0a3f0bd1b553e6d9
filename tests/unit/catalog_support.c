#include "catalog_support.h"

#include <stdlib.h>
#include <string.h>

int catalog_setup(void **state)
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

int catalog_teardown(void **state)
{
    struct run *run = *state;
    bb_catalog_free(run->catalog);
    *state = run->host;
    free(run);
    return host_teardown(state);
}

void start_run(struct run *run, const char *indexes)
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

const struct bb_listing *list_package(struct run *run, const char *package)
{
    const struct bb_listing *listing = NULL;
    assert_ok(run->fixture, bb_catalog_list(run->catalog, package, &listing, &run->fixture->err));
    return listing;
}

const char *usable_versions(struct run *run, const char *package)
{
    struct bb_texts versions = {0};
    const struct bb_releases *releases = &list_package(run, package)->usable;
    for (size_t i = 0; i < releases->len; i++)
        BB_PUSH(&run->fixture->arena, &versions, releases->items[i]->version);
    return bb_texts_join(&run->fixture->arena, &versions, " ");
}

const struct bb_release *find_release(struct run *run, const char *text)
{
    const struct bb_release *release = bb_listing_find(list_package(run, "up"), text);
    assert_non_null(release);
    return release;
}

const struct bb_release_facts *inspect_release(struct run *run, const char *version)
{
    const struct bb_release_facts *facts = NULL;
    assert_ok(run->fixture, bb_catalog_inspect(run->catalog, find_release(run, version), &facts,
                                               &run->fixture->err));
    return facts;
}

struct bb_fetched fetch_release(struct run *run, const char *version)
{
    struct bb_fetched fetched = {0};
    bb_catalog_fetch(run->catalog, find_release(run, version), &fetched, &run->fixture->err);
    return fetched;
}

void put_links(struct run *run, const char *path, const char *links)
{
    struct bb_buf page = {0};
    struct bb_texts lines = bb_text_split(&run->fixture->arena, links, '\n');
    for (size_t i = 0; i < lines.len; i++)
        bb_buf_printf(&page, "<A HREF=%s>file</A><br>\n", lines.items[i]);
    host_put(run->host, path, bb_buf_finish(&page, &run->fixture->arena));
}

const char *sibling_of(struct run *run, const char *sibling, const char *version)
{
    const struct bb_release *found = NULL;
    assert_ok(run->fixture,
              bb_catalog_sibling(run->catalog, sibling, "up", version, &found, &run->fixture->err));
    return found ? found->version : "none";
}
