/* What the files that make up the catalog share. */
#pragma once

#include "page.h"

#include "bisectbot/base/map.h"
#include "bisectbot/net/http.h"
#include "bisectbot/wheel/catalog.h"

enum {
    BB_LOOKUPS_AT_ONCE = 16
};

enum bb_index_kind {
    BB_INDEX_ANY,     /* from the configuration, which does not say */
    BB_INDEX_SIMPLE,  /* pip's index: a page for each project */
    BB_INDEX_FLAT,    /* pip's find-links: one page, which may be missing */
    BB_INDEX_COMMITS, /* a URL or a path with {commit} in it */
};

struct bb_index {
    const char *url;
    enum bb_index_kind kind;
    const char *package; /* NULL unless it is that package's own */
};

struct bb_indexes {
    struct bb_index *items;
    size_t len, cap;
};

/* A page that lists many packages, kept so that it is read once. */
struct bb_shared_page {
    const char *url;
    struct bb_links links;
};

struct bb_answer {
    const char *url;
    struct bb_http_response response;
};

struct bb_answers {
    struct bb_arena arena;
    struct bb_answer *items;
    size_t len, cap;
};

struct bb_requests {
    struct bb_http_request *items;
    size_t len, cap;
};

/* A release with what has been learnt of it. Every bb_release of a catalog is the start of one. */
struct bb_entry {
    struct bb_release release;
    struct bb_release_facts *facts;
    const struct bb_wheel_info *info; /* from `facts`, or from METADATA alone */
    struct bb_metadata *metadata;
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
    struct bb_indexes indexes;
    bool asked_pip;
    BB_VEC(struct bb_shared_page) shared_pages;
    struct bb_answers answers; /* to requests that were sent ahead */
    struct bb_markers markers;
    const struct bb_memos *memos; /* as they were at the first listing */
    struct bb_map tag_ranks;      /* from 1, for the most preferred */
    struct bb_map pythons;        /* each PYTHON-ABI of those tags */
    BB_VEC(struct bb_listed *) listed;
    struct bb_map commit_places; /* from "PACKAGE COMMIT" to a place in `at_commits`, from 1 */
    struct bb_releases at_commits;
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

/* NULL unless the package, whose name is normalized, has been listed. */
const struct bb_listed *bb_catalog_listed(const struct bb_catalog *catalog, const char *package);
/* The indexes to list a package from; none if it has only those with {commit}. */
struct bb_indexes bb_catalog_indexes_of(struct bb_arena *arena, struct bb_catalog *catalog,
                                        const char *package);

/* ahead.c: sends the requests together. Their answers last until bb_catalog_drop_answers. */
int bb_catalog_send_ahead(struct bb_catalog *catalog, const struct bb_requests *requests,
                          struct bb_error *err);
void bb_catalog_drop_answers(struct bb_catalog *catalog);
/* As bb_http_send, but the answer may be there already. */
int bb_catalog_send(struct bb_arena *arena, struct bb_catalog *catalog,
                    const struct bb_http_request *request, struct bb_http_response *response,
                    struct bb_error *err);
/* index.c: adds the request with which the search of an index for the package starts. */
void bb_index_first_page(struct bb_arena *arena, const struct bb_catalog *catalog,
                         const struct bb_index *index, const char *package,
                         struct bb_requests *requests);
/* Adds one index's links to the package's wheels. An index that is not there has none. */
int bb_index_read(struct bb_arena *arena, struct bb_catalog *catalog, const struct bb_index *index,
                  const char *package, struct bb_links *links, struct bb_error *err);
/* Every index's links to the package's wheels. */
int bb_indexes_read(struct bb_arena *arena, struct bb_catalog *catalog, const char *package,
                    struct bb_links *links, const char **refused_by, struct bb_error *err);
/* listing.c */
struct bb_listing bb_listing_make(struct bb_catalog *catalog, const char *package,
                                  const struct bb_links *links, const struct bb_links *cached);
/* cache.c: the package's wheels that came from these indexes and are still in the cache. */
struct bb_links bb_cached_links(struct bb_arena *arena, struct bb_catalog *catalog,
                                const char *package);
/* fetch.c */
void bb_catalog_stop_downloads(struct bb_catalog *catalog);
