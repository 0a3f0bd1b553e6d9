/* A catalog on the host's indexes, for the tests of listing and of downloading. */
#pragma once

#include "host.h"

#include "bisectbot/wheel/catalog.h"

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

int catalog_setup(void **state);
int catalog_teardown(void **state);

#define catalog_test(test) cmocka_unit_test_setup_teardown(test, catalog_setup, catalog_teardown)

/* `indexes` are separated by commas. Those that are not absolute are on the host. */
void start_run(struct run *run, const char *indexes);
const struct bb_listing *list_package(struct run *run, const char *package);
const char *usable_versions(struct run *run, const char *package);
/* These take a version of the package `up`. */
const struct bb_release *find_release(struct run *run, const char *text);
const struct bb_release_facts *inspect_release(struct run *run, const char *version);
struct bb_fetched fetch_release(struct run *run, const char *version);

/* Writes an index page with a link for each line. */
void put_links(struct run *run, const char *path, const char *links);
const char *sibling_of(struct run *run, const char *sibling, const char *version);
