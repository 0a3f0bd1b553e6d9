/* What releases require, and the reading of many packages at once. */
#include "archive.h"
#include "memo.h"

#include "bisectbot/base/digest.h"

#include <string.h>

enum {
    METADATA_BYTES_MAX = 16 << 20
};

/* PEP 658: the index may serve a wheel's METADATA beside it. */
static bool sidecar_request(struct bb_arena *arena, struct bb_catalog *catalog,
                            const struct bb_entry *entry, struct bb_http_request *request)
{
    const struct bb_wheel *wheel = entry->release.wheel;
    if (entry->info || entry->facts || !wheel->has_metadata || bb_entry_blob(catalog, entry))
        return false;
    int path_len = (int)strcspn(wheel->url, "?");
    *request = bb_catalog_request(catalog, bb_text_format(arena, "%.*s.metadata%s", path_len,
                                                          wheel->url, wheel->url + path_len));
    request->max_bytes = METADATA_BYTES_MAX;
    request->attempts = 1;
    return true;
}

/* Sets `entry->info`, unless the wheel is gone. If the sidecar fails, the wheel itself is asked. */
static int read_info(struct bb_catalog *catalog, struct bb_entry *entry, struct bb_error *err)
{
    struct bb_arena scratch = {0};
    struct bb_http_request request;
    struct bb_http_response response;
    struct bb_error ignored;
    const char *digest = entry->release.wheel->metadata_sha256;
    if (sidecar_request(&scratch, catalog, entry, &request) &&
        bb_catalog_send(&scratch, catalog, &request, &response, &ignored) == 0 &&
        response.status == 200 &&
        (!digest || !strcmp(digest, bb_digest_of(&scratch, response.body, response.body_len)))) {
        struct bb_wheel_info *info = BB_NEW(&catalog->arena, struct bb_wheel_info);
        entry->info = bb_metadata_parse(&catalog->arena, response.body, info) ? info : NULL;
    }
    bb_arena_release(&scratch);
    const struct bb_release_facts *facts = NULL;
    if (!entry->info && bb_catalog_inspect(catalog, &entry->release, &facts, err) < 0)
        return -1;
    if (facts && !facts->gone)
        entry->info = &facts->info;
    return 0;
}

static struct bb_requirements requirements_of(struct bb_arena *arena, const struct bb_entry *entry,
                                              struct bb_texts *markers)
{
    struct bb_requirements all = {0};
    for (size_t i = 0; entry->info && i < entry->info->requires.len; i++) {
        struct bb_requirement one;
        if (bb_requirement_parse(arena, entry->info->requires.items[i], &one)) {
            BB_PUSH(arena, &all, one);
            BB_PUSH(arena, markers, one.marker);
        }
    }
    return all;
}

static int evaluate(struct bb_catalog *catalog, const struct bb_texts *markers,
                    struct bb_error *err)
{
    return bb_markers_evaluate(&catalog->arena, catalog->options.loop, catalog->options.python,
                               markers, &catalog->markers, err);
}

int bb_catalog_metadata(struct bb_catalog *catalog, const struct bb_release *release,
                        const struct bb_metadata **metadata, struct bb_error *err)
{
    struct bb_arena *arena = &catalog->arena;
    struct bb_entry *entry = bb_entry_of(release);
    if (!entry->metadata) {
        struct bb_texts markers = {0};
        if (release->wheel && read_info(catalog, entry, err) < 0)
            return -1;
        struct bb_requirements all = requirements_of(arena, entry, &markers);
        if (evaluate(catalog, &markers, err) < 0)
            return -1;
        entry->metadata = BB_NEW(arena, struct bb_metadata);
        entry->metadata->gone = !entry->info;
        entry->metadata->repository = entry->info ? entry->info->repository : NULL;
        BB_EACH (const struct bb_requirement, one, &all)
            if (bb_marker_holds(&catalog->markers, one->marker))
                BB_PUSH(arena, &entry->metadata->requirements, *one);
    }
    *metadata = entry->metadata;
    return 0;
}

/* Only an interruption is an error here: any other comes again when the caller asks. */
static int read_some(struct bb_arena *arena, struct bb_catalog *catalog,
                     const struct bb_package_version *wanted, size_t count,
                     struct bb_texts *markers, struct bb_error *err)
{
    struct bb_requests pages = {0}, sidecars = {0};
    struct bb_texts packages = {0};
    BB_VEC(struct bb_entry *) entries = {0};
    for (size_t i = 0; i < count; i++)
        bb_texts_add(arena, &packages, bb_package_normalize(arena, wanted[i].package));
    BB_EACH (const char *, package, &packages) {
        struct bb_indexes indexes = bb_catalog_indexes_of(arena, catalog, *package);
        BB_EACH (const struct bb_index, index, &indexes)
            if (!bb_catalog_listed(catalog, *package))
                bb_index_first_page(arena, catalog, index, *package, &pages);
    }
    if (bb_catalog_send_ahead(catalog, &pages, err) < 0)
        return -1;
    for (size_t i = 0; i < count; i++) {
        const struct bb_listing *listing = NULL;
        struct bb_http_request request;
        if (bb_catalog_list(catalog, wanted[i].package, &listing, err) < 0)
            return err->kind == BB_ERROR_CANCELLED ? -1 : 0;
        const struct bb_release *release =
            wanted[i].version ? bb_listing_find(listing, wanted[i].version) : NULL;
        if (!release || !release->wheel)
            continue;
        BB_PUSH(arena, &entries, bb_entry_of(release));
        if (sidecar_request(arena, catalog, bb_entry_of(release), &request))
            BB_PUSH(arena, &sidecars, request);
    }
    if (bb_catalog_send_ahead(catalog, &sidecars, err) < 0)
        return -1;
    for (size_t i = 0; i < entries.len; i++) {
        if (read_info(catalog, entries.items[i], err) < 0 && err->kind == BB_ERROR_CANCELLED)
            return -1;
        requirements_of(&catalog->arena, entries.items[i], markers);
    }
    return 0;
}

int bb_catalog_read_ahead(struct bb_catalog *catalog, const struct bb_package_version *wanted,
                          size_t count, struct bb_error *err)
{
    struct bb_texts markers = {0};
    int status = 0;
    for (size_t at = 0; at < count && status == 0; at += BB_LOOKUPS_AT_ONCE) {
        struct bb_arena scratch = {0};
        status = read_some(&scratch, catalog, wanted + at, BB_MIN(count - at, BB_LOOKUPS_AT_ONCE),
                           &markers, err);
        bb_catalog_drop_answers(catalog);
        bb_arena_release(&scratch);
    }
    return status < 0 ? -1 : evaluate(catalog, &markers, err);
}
