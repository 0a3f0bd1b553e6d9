/* Indexes with {commit} in their address, which have one page or folder for each commit. */
#include "state.h"

#include "bisectbot/net/url.h"

#include <string.h>

/* The package's indexes of that kind, each with the commit put in. */
static struct bb_indexes indexes_at(struct bb_arena *arena, const struct bb_catalog *catalog,
                                    const char *package, const char *commit)
{
    struct bb_indexes indexes = {0};
    BB_EACH (const struct bb_index, index, &catalog->indexes) {
        if (index->kind != BB_INDEX_COMMITS || !bb_text_equal(index->package, package))
            continue;
        const char *place = bb_text_replace(arena, index->url, "{commit}", commit);
        /* An object store does not redirect a folder's address to the one with a slash. */
        if (bb_text_ends(index->url, "/{commit}"))
            place = bb_text_format(arena, "%s/", place);
        BB_PUSH(arena, &indexes,
                (struct bb_index){place[0] == '/' ? bb_url_from_path(arena, place) : place,
                                  BB_INDEX_COMMITS, package});
    }
    return indexes;
}

bool bb_catalog_has_commit_index(const struct bb_catalog *catalog, const char *package)
{
    struct bb_arena arena = {0};
    bool has = indexes_at(&arena, catalog, bb_package_normalize(&arena, package), "").len > 0;
    bb_arena_release(&arena);
    return has;
}

/* The commit's place in `catalog->at_commits`, which is 0 until it has been looked up. */
static size_t *place_of(struct bb_catalog *catalog, const char *package, const char *commit)
{
    const char *key = bb_text_format(&catalog->arena, "%s %s", package, commit);
    return bb_map_insert(&catalog->arena, &catalog->commit_places, key, strlen(key));
}

static int look_up(struct bb_catalog *catalog, const char *package, const struct bb_texts *commits,
                   struct bb_error *err)
{
    struct bb_arena *arena = &catalog->arena;
    struct bb_requests pages = {0};
    BB_EACH (const char *, commit, commits) {
        struct bb_indexes indexes = indexes_at(arena, catalog, package, *commit);
        BB_EACH (const struct bb_index, index, &indexes)
            bb_index_first_page(arena, catalog, index, package, &pages);
    }
    if (bb_catalog_send_ahead(catalog, &pages, err) < 0)
        return -1;
    BB_EACH (const char *, commit, commits) {
        struct bb_indexes indexes = indexes_at(arena, catalog, package, *commit);
        struct bb_links links = {0}, cached = {0};
        BB_EACH (const struct bb_index, index, &indexes)
            if (bb_index_read(arena, catalog, index, package, &links, err) < 0)
                return -1;
        BB_EACH (struct bb_link, link, &links)
            link->commit = *commit;
        struct bb_releases usable = bb_listing_make(catalog, package, &links, &cached).usable;
        BB_PUSH(arena, &catalog->at_commits, usable.len ? usable.items[usable.len - 1] : NULL);
        *place_of(catalog, package, *commit) = catalog->at_commits.len;
    }
    return 0;
}

int bb_catalog_at_commits(struct bb_catalog *catalog, const char *package,
                          const struct bb_texts *commits, const struct bb_release **found,
                          struct bb_error *err)
{
    struct bb_texts unknown = {0};
    package = bb_package_normalize(&catalog->arena, package);
    for (size_t i = 0; i < commits->len; i++) {
        if (!*place_of(catalog, package, commits->items[i]))
            bb_texts_add(&catalog->arena, &unknown, commits->items[i]);
        if (unknown.len < BB_LOOKUPS_AT_ONCE && i + 1 < commits->len)
            continue;
        int status = look_up(catalog, package, &unknown, err);
        bb_catalog_drop_answers(catalog);
        unknown.len = 0;
        if (status < 0)
            return err->kind == BB_ERROR_CANCELLED
                       ? -1
                       : bb_error_wrap(err, "cannot look for a commit's wheel of %s", package);
    }
    for (size_t i = 0; i < commits->len; i++)
        found[i] = catalog->at_commits.items[*place_of(catalog, package, commits->items[i]) - 1];
    return 0;
}
