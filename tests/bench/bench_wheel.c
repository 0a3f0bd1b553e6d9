/* What it costs to learn a real wheel's commit, beside the baseline of downloading it. The wheels
 * come from the index that pip is set up to use.
 *
 * bench_wheel [PACKAGE [SIBLING]] */
#include "bisectbot/os/file.h"
#include "bisectbot/wheel/catalog.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    RELEASES = 3
};

static int measure(struct bb_catalog *catalog, const struct bb_release *release,
                   const char *sibling, struct bb_error *err)
{
    const struct bb_release_facts *facts = NULL;
    const struct bb_release *partner = NULL;
    int64_t began_ms = bb_clock_ms();
    if (bb_catalog_inspect(catalog, release, &facts, err) < 0)
        return -1;
    int64_t read_ms = bb_clock_ms() - began_ms;
    if (sibling &&
        bb_catalog_sibling(catalog, sibling, release->package, release->version, &partner, err) < 0)
        return -1;
    printf("%-10s %-12.12s %9.2f %9.1f %6.2f%% %8.2f  %s\n", release->version,
           facts->info.commit ? facts->info.commit : "none", (double)facts->fetched_bytes / 1e6,
           (double)facts->size_bytes / 1e6,
           100 * (double)facts->fetched_bytes / (double)BB_MAX(facts->size_bytes, 1),
           (double)read_ms / 1000, partner ? partner->version : "none");
    return 0;
}

static int measure_newest(struct bb_catalog *catalog, const char *package, const char *sibling,
                          struct bb_error *err)
{
    const struct bb_listing *listing = NULL;
    if (bb_catalog_list(catalog, package, &listing, err) < 0)
        return -1;
    const struct bb_releases *usable = &listing->usable;
    printf("%-10s %-12s %9s %9s %7s %8s  %s\n", package, "commit", "read MB", "whole MB", "share",
           "seconds", sibling ? sibling : "sibling");
    for (size_t i = usable->len - BB_MIN(usable->len, RELEASES); i < usable->len; i++)
        if (measure(catalog, usable->items[i], sibling, err) < 0)
            return -1;
    return 0;
}

int main(int argc, char **argv)
{
    struct bb_arena arena = {0};
    struct bb_error err, ignored;
    struct bb_python python;
    char state_dir[] = "/tmp/bench-wheel-XXXXXX";
    struct bb_loop *loop = bb_loop_new(&err);
    if (!loop || !mkdtemp(state_dir))
        return 1;
    int status = bb_python_inspect(&arena, loop, NULL, NULL, &python, &err);
    if (status == 0) {
        struct bb_catalog_options options = {
            .loop = loop, .state_dir = state_dir, .python = &python, .pip_dir = "."};
        struct bb_catalog *catalog = bb_catalog_new(&options);
        status = argc > 1 ? measure_newest(catalog, argv[1], argv[2], &err)
                          : measure_newest(catalog, "torch", "torchvision", &err);
        bb_catalog_free(catalog);
    }
    if (status < 0)
        fprintf(stderr, "%s\n", bb_error_line(&arena, &err));
    bb_tree_remove(state_dir, &ignored);
    bb_loop_free(loop);
    bb_arena_release(&arena);
    return status < 0;
}
