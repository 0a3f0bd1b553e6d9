#include "state.h"

#include "bisectbot/base/digest.h"
#include "bisectbot/net/url.h"
#include "bisectbot/os/file.h"
#include "bisectbot/wheel/version.h"

#include <stdlib.h>
#include <string.h>

static void add_indexes(struct bb_catalog *catalog, const struct bb_texts *places,
                        enum bb_index_kind kind, const char *package)
{
    struct bb_arena *arena = &catalog->arena;
    for (size_t i = 0; i < places->len; i++) {
        const char *place = bb_text_copy(arena, places->items[i]);
        bool by_commit = strstr(place, "{commit}") != NULL;
        const char *url = place[0] == '/' && !by_commit ? bb_url_from_path(arena, place) : place;
        bool known = false;
        BB_EACH (const struct bb_index, index, &catalog->indexes)
            known |= !strcmp(index->url, url) && bb_text_equal(index->package, package);
        if (!known)
            BB_PUSH(arena, &catalog->indexes,
                    (struct bb_index){url, by_commit ? BB_INDEX_COMMITS : kind, package});
    }
}

/* pip is slow to load, so it is asked only for an index or a certificate that is needed. */
static struct bb_pip ask_pip(struct bb_catalog *catalog)
{
    const struct bb_catalog_options *options = &catalog->options;
    if (catalog->asked_pip || !options->pip_dir)
        return (struct bb_pip){0};
    catalog->asked_pip = true;
    struct bb_pip pip =
        bb_python_ask_pip(&catalog->arena, options->loop, options->python, options->pip_dir);
    if (pip.certificates)
        bb_http_trust(catalog->http, pip.certificates);
    add_indexes(catalog, &pip.find_links, BB_INDEX_FLAT, NULL);
    add_indexes(catalog, &pip.indexes, BB_INDEX_SIMPLE, NULL);
    return pip;
}

struct bb_indexes bb_catalog_indexes_of(struct bb_arena *arena, struct bb_catalog *catalog,
                                        const char *package)
{
    struct bb_indexes indexes = {0};
    BB_EACH (const struct bb_index, index, &catalog->indexes)
        if (bb_text_equal(index->package, package) && index->kind != BB_INDEX_COMMITS)
            BB_PUSH(arena, &indexes, *index);
    if (indexes.len || bb_catalog_has_commit_index(catalog, package))
        return indexes;
    ask_pip(catalog);
    BB_EACH (const struct bb_index, index, &catalog->indexes)
        if (!index->package && index->kind != BB_INDEX_COMMITS)
            BB_PUSH(arena, &indexes, *index);
    return indexes;
}

static void rank_tags(struct bb_catalog *catalog)
{
    const struct bb_texts *tags = &catalog->options.python->tags;
    for (size_t i = tags->len; i > 0; i--) {
        const char *tag = tags->items[i - 1], *platform = strrchr(tag, '-');
        *bb_map_insert(&catalog->arena, &catalog->tag_ranks, tag, strlen(tag)) = i;
        if (platform)
            bb_map_insert(&catalog->arena, &catalog->pythons, tag, (size_t)(platform - tag));
    }
}

struct bb_catalog *bb_catalog_new(const struct bb_catalog_options *options)
{
    struct bb_catalog *catalog = bb_alloc(1, sizeof(*catalog));
    struct bb_arena *arena = &catalog->arena;
    catalog->options = *options;
    catalog->options.state_dir = bb_text_copy(arena, options->state_dir);
    catalog->options.like = options->like ? bb_version_normalize(arena, options->like) : NULL;
    catalog->options.indexes = (struct bb_texts){0};
    BB_EACH (const char *, place, &options->indexes)
        if (!strstr(*place, "{commit}"))
            bb_texts_add(arena, &catalog->options.indexes, bb_text_copy(arena, *place));
    catalog->options.pip_dir = bb_text_copy(arena, options->pip_dir);
    catalog->blobs_dir = bb_path_join(arena, options->state_dir, "blobs");
    catalog->http = bb_http_new(options->loop, &options->sink);
    add_indexes(catalog, &options->indexes, BB_INDEX_ANY, NULL);
    if (!options->indexes.len) {
        struct bb_pip pip = ask_pip(catalog);
        bb_texts_merge(arena, &catalog->options.indexes, pip.find_links);
        bb_texts_merge(arena, &catalog->options.indexes, pip.indexes);
    }
    struct bb_digest *digest = bb_digest_new();
    BB_EACH (const struct bb_index, index, &catalog->indexes)
        bb_digest_field(digest, bb_url_shown(arena, index->url));
    catalog->identity = bb_digest_finish(digest, arena);
    BB_EACH (const struct bb_package_indexes, own, &options->own_indexes)
        add_indexes(catalog, &own->indexes, BB_INDEX_ANY,
                    bb_package_normalize(arena, own->package));
    bool secure = false;
    BB_EACH (const struct bb_index, index, &catalog->indexes)
        secure |= bb_text_starts(index->url, "https:");
    if (secure)
        ask_pip(catalog);
    rank_tags(catalog);
    return catalog;
}

void bb_catalog_free(struct bb_catalog *catalog)
{
    if (!catalog)
        return;
    bb_catalog_stop_downloads(catalog);
    bb_http_free(catalog->http);
    bb_arena_release(&catalog->arena);
    free(catalog);
}

const struct bb_texts *bb_catalog_indexes(const struct bb_catalog *catalog)
{
    return &catalog->options.indexes;
}

struct bb_catalog_cost bb_catalog_cost(const struct bb_catalog *catalog)
{
    return catalog->cost;
}

struct bb_http_request bb_catalog_request(const struct bb_catalog *catalog, const char *url)
{
    return (struct bb_http_request){
        .url = url,
        .use_netrc = true,
        .backoff_ms = catalog->options.backoff_ms,
        .stall_timeout_ms = catalog->options.stall_timeout_ms,
    };
}

/* A bucket that may not be listed answers 403 for a file that it lacks. */
bool bb_status_is_gone(int status)
{
    return status == 403 || status == 404 || status == 410;
}

int bb_fail_status(struct bb_error *err, const char *url, int status)
{
    struct bb_arena arena = {0};
    bb_fail(err, "%s answered HTTP %d", bb_url_shown(&arena, url), status);
    bb_arena_release(&arena);
    if (status == 401 || status == 403)
        return bb_error_hint(err, "check wheels.index. If the index needs credentials, put them in "
                                  "its URL or in ~/.netrc");
    if (status == 404 || status == 410)
        return bb_error_hint(err, "check wheels.index and wheels.package");
    return bb_error_hint(err, "run the same command again when the host has recovered");
}

const struct bb_listed *bb_catalog_listed(const struct bb_catalog *catalog, const char *package)
{
    for (size_t i = 0; i < catalog->listed.len; i++)
        if (!strcmp(catalog->listed.items[i]->package, package))
            return catalog->listed.items[i];
    return NULL;
}

int bb_catalog_list(struct bb_catalog *catalog, const char *package,
                    const struct bb_listing **listing, struct bb_error *err)
{
    const char *name = bb_package_normalize(&catalog->arena, package), *refused_by = NULL;
    const struct bb_listed *known = bb_catalog_listed(catalog, name);
    if (known) {
        *listing = &known->listing;
        return 0;
    }
    struct bb_arena scratch = {0};
    struct bb_links links = {0};
    int status = bb_indexes_read(&scratch, catalog, name, &links, &refused_by, err);
    if (status == 0) {
        struct bb_listed *listed = BB_NEW(&catalog->arena, struct bb_listed);
        struct bb_links cached = bb_cached_links(&scratch, catalog, name);
        *listed = (struct bb_listed){name, bb_listing_make(catalog, name, &links, &cached)};
        listed->listing.refused_by = bb_text_copy(&catalog->arena, refused_by);
        BB_PUSH(&catalog->arena, &catalog->listed, listed);
        *listing = &listed->listing;
    } else if (err->kind != BB_ERROR_CANCELLED) {
        bb_error_wrap(err, "cannot list the wheels of %s", name);
    }
    bb_arena_release(&scratch);
    return status;
}
