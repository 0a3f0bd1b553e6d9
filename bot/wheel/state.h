/* What the files that make up the catalog share. */
#pragma once

#include "page.h"

#include "bisectbot/base/map.h"
#include "bisectbot/net/http.h"
#include "bisectbot/wheel/catalog.h"

enum bb_index_kind {
    BB_INDEX_ANY,    /* from the configuration, which does not say */
    BB_INDEX_SIMPLE, /* pip's index: a page for each project */
    BB_INDEX_FLAT,   /* pip's find-links: one page, which may be missing */
};

struct bb_index {
    const char *url;
    enum bb_index_kind kind;
};

/* A release with what has been learnt of it. Every bb_release of a catalog is the start of one. */
struct bb_entry {
    struct bb_release release;
    struct bb_release_facts *facts;
    const struct bb_texts *requirements;
    struct bb_download *download; /* under way */
    const char *blob;             /* known in this run to be its wheel */
};

struct bb_listed {
    const char *package;
    struct bb_listing listing;
};

struct bb_catalog {
    struct bb_arena arena;
    struct bb_catalog_options options;
    struct bb_http *http;
    const char *blobs_dir;
    const char *identity; /* of its indexes */
    BB_VEC(struct bb_index) indexes;
    struct bb_map tag_ranks; /* from 1, for the most preferred */
    struct bb_map pythons;   /* each PYTHON-ABI of those tags */
    BB_VEC(struct bb_listed *) listed;
    BB_VEC(struct bb_download *) downloads;
    struct bb_catalog_cost cost;
};

static inline struct bb_entry *bb_entry_of(const struct bb_release *release)
{
    return (struct bb_entry *)release;
}

/* A request with the catalog's settings. */
struct bb_http_request bb_catalog_request(const struct bb_catalog *catalog, const char *url);
bool bb_status_is_gone(int status);
/* Starts an error for an answer that is of no use. */
int bb_fail_status(struct bb_error *err, const char *url, int status);

/* index.c: every index's links to the package's wheels. */
int bb_indexes_read(struct bb_arena *arena, struct bb_catalog *catalog, const char *package,
                    struct bb_links *links, const char **refused_by, struct bb_error *err);
/* listing.c */
struct bb_listing bb_listing_make(struct bb_catalog *catalog, const char *package,
                                  const struct bb_links *links, const struct bb_links *cached);
/* cache.c: the package's wheels that came from these indexes and are still in the cache. */
struct bb_links bb_cached_links(struct bb_arena *arena, const struct bb_catalog *catalog,
                                const char *package);
/* inspect.c: a release's Requires-Dist, by the cheapest way; NULL if its wheel is gone. */
int bb_catalog_requirements(struct bb_catalog *catalog, const struct bb_release *release,
                            const struct bb_texts **requirements, struct bb_error *err);
/* fetch.c */
void bb_catalog_stop_downloads(struct bb_catalog *catalog);
