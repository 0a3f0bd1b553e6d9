/* Learns what a published wheel says about itself, by the cheapest way that is safe. */
#include "archive.h"
#include "memo.h"
#include "remote.h"

#include "bisectbot/net/url.h"
#include "bisectbot/os/blobs.h"

#include <assert.h>
#include <string.h>

static int read_file(struct bb_catalog *catalog, const char *path, struct bb_release_facts *facts,
                     struct bb_error *err)
{
    struct bb_sighting sighting = bb_sighting_of_file(&catalog->arena, path);
    facts->size_bytes = sighting.size_bytes;
    return bb_wheel_read(&catalog->arena, path, &facts->info, err);
}

static int read_whole(struct bb_catalog *catalog, const struct bb_release *release,
                      struct bb_release_facts *facts, struct bb_error *err)
{
    struct bb_fetched fetched = {0};
    size_t downloads = catalog->cost.downloads;
    if (bb_catalog_fetch(catalog, release, &fetched, err) < 0)
        return -1;
    facts->gone = fetched.status == BB_FETCH_GONE;
    if (facts->gone)
        return 0;
    const char *path = bb_blob_path(&catalog->arena, catalog->blobs_dir, fetched.artifact.sha256);
    int status = read_file(catalog, path, facts, err);
    if (catalog->cost.downloads > downloads)
        facts->fetched_bytes += facts->size_bytes;
    return status;
}

static int read_ranges(struct bb_catalog *catalog, const struct bb_release *release,
                       const char *url, const struct bb_sighting *sighting,
                       struct bb_release_facts *facts, struct bb_error *err)
{
    int status = bb_remote_read(catalog, url, sighting, &facts->info, &facts->fetched_bytes, err);
    catalog->cost.fetched_bytes += facts->fetched_bytes;
    if (status == 0) {
        facts->size_bytes = sighting->size_bytes;
        struct bb_memo memo = {
            .stamp = sighting->stamp, .size_bytes = facts->size_bytes, .info = facts->info};
        bb_memo_save(catalog, release->wheel, &memo);
        return 0;
    }
    if (err->kind == BB_ERROR_CANCELLED)
        return -1;
    bb_detail(&catalog->options.sink, "cannot read %s in parts (%s); downloading it",
              release->wheel->name, err->message);
    return read_whole(catalog, release, facts, err);
}

static int recall(const struct bb_memo *memo, struct bb_release_facts *facts)
{
    facts->info = memo->info;
    facts->size_bytes = memo->size_bytes;
    return 0;
}

static int read_remote(struct bb_catalog *catalog, const struct bb_release *release,
                       struct bb_release_facts *facts, struct bb_error *err)
{
    const struct bb_wheel *wheel = release->wheel;
    struct bb_memo memo;
    if (bb_memo_load(&catalog->arena, catalog, wheel, &memo) && wheel->sha256)
        return recall(&memo, facts);
    struct bb_http_request request = bb_sighting_request(catalog, wheel->url);
    struct bb_http_response response;
    if (bb_http_send(&catalog->arena, catalog->http, &request, &response, err) < 0)
        return -1;
    struct bb_sighting sighting = bb_sighting_of_response(&catalog->arena, &response);
    if (bb_memo_holds(&memo, &sighting))
        return recall(&memo, facts);
    if (sighting.status == 206 && sighting.size_bytes)
        return read_ranges(catalog, release, response.url, &sighting, facts, err);
    /* Even for a 403, since some hosts refuse the range and not the file. */
    return read_whole(catalog, release, facts, err);
}

static int read_facts(struct bb_catalog *catalog, const struct bb_release *release,
                      struct bb_release_facts *facts, struct bb_error *err)
{
    const char *blob = bb_entry_blob(catalog, bb_entry_of(release));
    const char *path = bb_url_to_path(&catalog->arena, release->wheel->url);
    if (blob)
        return read_file(catalog, bb_blob_path(&catalog->arena, catalog->blobs_dir, blob), facts,
                         err);
    if (!path)
        return read_remote(catalog, release, facts, err);
    return bb_file_exists(path) ? read_file(catalog, path, facts, err)
                                : read_whole(catalog, release, facts, err);
}

int bb_catalog_inspect(struct bb_catalog *catalog, const struct bb_release *release,
                       const struct bb_release_facts **facts, struct bb_error *err)
{
    struct bb_entry *entry = bb_entry_of(release);
    assert(release->wheel);
    if (!entry->facts) {
        struct bb_release_facts *found = BB_NEW(&catalog->arena, struct bb_release_facts);
        if (read_facts(catalog, release, found, err) < 0)
            return err->kind == BB_ERROR_CANCELLED
                       ? -1
                       : bb_error_wrap(err, "cannot read %s", release->wheel->name);
        entry->facts = found;
    }
    *facts = entry->facts;
    return 0;
}
