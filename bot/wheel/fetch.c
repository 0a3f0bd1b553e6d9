/* Brings wheels into the cache. One download serves every fetch of a wheel, and goes through these
 * stages, any of which may end it: take the lock, look at the host, transfer, check. */
#include "memo.h"

#include "bisectbot/net/url.h"
#include "bisectbot/os/blobs.h"
#include "bisectbot/os/file.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LOCK_POLL_MS = 100,
    TRANSFERS_MAX = 2,
};

struct bb_fetch {
    struct bb_download *download;
    void (*done)(void *context, const struct bb_fetched *fetched);
    void *context;
    struct bb_fetch *next;
};

struct bb_download {
    struct bb_arena arena;
    struct bb_catalog *catalog;
    struct bb_entry *entry;
    const struct bb_wheel *wheel;
    struct bb_fetch *fetches;
    const char *file, *lock_path;
    int lock_fd, transfers;
    uint64_t timer;
    struct bb_transfer *transfer;
    struct bb_memo memo;
    bool waiting, ended;
    struct bb_error err;
};

/* Stops its work. From here on a new fetch of the wheel starts a new download. */
static void detach(struct bb_download *download)
{
    struct bb_catalog *catalog = download->catalog;
    for (size_t i = 0; i < catalog->downloads.len; i++)
        if (catalog->downloads.items[i] == download)
            catalog->downloads.items[i] = catalog->downloads.items[--catalog->downloads.len];
    download->entry->download = NULL;
    download->ended = true;
    bb_loop_cancel(catalog->options.loop, download->timer);
    bb_http_cancel(download->transfer);
    if (download->lock_fd >= 0) {
        unlink(download->lock_path);
        close(download->lock_fd);
    }
}

/* `fetched` is NULL to tell no one. A callback may cancel the fetches that are still to be told. */
static void end(struct bb_download *download, const struct bb_fetched *fetched)
{
    detach(download);
    while (download->fetches) {
        struct bb_fetch *fetch = download->fetches;
        download->fetches = fetch->next;
        if (fetched && fetch->done)
            fetch->done(fetch->context, fetched);
        free(fetch);
    }
    bb_arena_release(&download->arena);
    free(download);
}

static void succeed(struct bb_download *download, const char *blob)
{
    download->entry->blob = bb_text_copy(&download->catalog->arena, blob);
    struct bb_artifact artifact = {.name = download->wheel->name, .sha256 = download->entry->blob};
    end(download, &(struct bb_fetched){.status = BB_FETCH_DONE, .artifact = artifact});
}

static void fail(struct bb_download *download, enum bb_fetch_status status)
{
    bb_error_wrap(&download->err, "cannot download %s", download->wheel->name);
    end(download, &(struct bb_fetched){.status = status, .err = &download->err});
}

static int check_file(struct bb_download *download, struct bb_memo *memo)
{
    struct bb_arena *arena = &download->arena;
    struct bb_error *err = &download->err;
    const char *expected = download->wheel->sha256;
    if (bb_wheel_read(arena, download->file, &memo->info, err) < 0)
        return bb_error_hint(err, "the host, or a proxy on the way, is serving a damaged file");
    if (bb_blob_adopt(arena, download->catalog->blobs_dir, download->file, &memo->blob, err) < 0)
        return -1;
    if (!expected || !strcmp(expected, memo->blob))
        return 0;
    /* The blob stays until it is trimmed: under its true hash it may be in use. */
    bb_fail(err, "its SHA-256 is %s, and the index says %s", memo->blob, expected);
    return bb_error_hint(err, "the host may be serving an old copy; try again later");
}

static void transfer(struct bb_download *download);

static void accept_file(struct bb_download *download, const struct bb_sighting *sighting)
{
    struct bb_memo memo = {.stamp = sighting->stamp, .size_bytes = sighting->size_bytes};
    if (check_file(download, &memo) == 0) {
        download->catalog->cost.downloads++;
        bb_memo_save(download->catalog, download->wheel, &memo);
        succeed(download, memo.blob);
        return;
    }
    unlink(download->file);
    /* The part that an earlier run left may have been at fault. */
    if (download->transfers && download->transfers < TRANSFERS_MAX)
        transfer(download);
    else
        fail(download, BB_FETCH_FAULT);
}

static void transferred(void *context, const struct bb_http_response *response,
                        const struct bb_error *err)
{
    struct bb_download *download = context;
    download->transfer = NULL;
    if (err) {
        download->err = *err;
        fail(download, BB_FETCH_FAULT);
    } else if (response->status != 200 && response->status != 206) {
        bb_fail_status(&download->err, download->wheel->url, response->status);
        fail(download, bb_status_is_gone(response->status) ? BB_FETCH_GONE : BB_FETCH_FAULT);
    } else {
        struct bb_sighting sighting = bb_sighting_of_response(&download->arena, response);
        sighting.size_bytes = bb_sighting_of_file(&download->arena, download->file).size_bytes;
        download->catalog->cost.fetched_bytes += response->received_bytes;
        accept_file(download, &sighting);
    }
}

static void transfer(struct bb_download *download)
{
    struct bb_http_request request = bb_catalog_request(download->catalog, download->wheel->url);
    request.file = download->file;
    request.file_is_checked = download->wheel->sha256 != NULL;
    request.label = download->wheel->name;
    download->transfers++;
    download->transfer = bb_http_start(download->catalog->http, &request, transferred, download);
}

static void sighted(void *context, const struct bb_http_response *response,
                    const struct bb_error *err)
{
    struct bb_download *download = context;
    struct bb_sighting sighting = {0};
    download->transfer = NULL;
    if (!err)
        sighting = bb_sighting_of_response(&download->arena, response);
    /* While the host is down, the last bytes that it served are the best there are. */
    if (err || sighting.status >= 500 || bb_memo_holds(&download->memo, &sighting))
        succeed(download, download->memo.blob);
    else
        transfer(download);
}

static void copy_local(struct bb_download *download, const char *path, bool remembered)
{
    struct bb_sighting sighting = bb_sighting_of_file(&download->arena, path);
    if (remembered && bb_memo_holds(&download->memo, &sighting))
        succeed(download, download->memo.blob);
    else if (bb_file_copy(path, download->file, &download->err) == 0)
        accept_file(download, &sighting);
    else
        fail(download, bb_status_is_gone(sighting.status) ? BB_FETCH_GONE : BB_FETCH_FAULT);
}

static bool recall_blob(struct bb_arena *arena, const struct bb_catalog *catalog,
                        const struct bb_wheel *wheel, struct bb_memo *memo)
{
    return bb_memo_load(arena, catalog, wheel, memo) && memo->blob &&
           bb_blob_verify(catalog->blobs_dir, memo->blob);
}

static void look(struct bb_download *download)
{
    struct bb_catalog *catalog = download->catalog;
    const char *path = bb_url_to_path(&download->arena, download->wheel->url);
    bool remembered = recall_blob(&download->arena, catalog, download->wheel, &download->memo);
    if (path) {
        copy_local(download, path, remembered);
    } else if (remembered) {
        struct bb_http_request request = bb_sighting_request(catalog, download->wheel->url);
        download->transfer = bb_http_start(catalog->http, &request, sighted, download);
    } else {
        transfer(download);
    }
}

/* The holder removes the lock's file, so one that was opened just before is worthless. */
static int try_lock(struct bb_download *download)
{
    struct stat info;
    if (bb_dir_make(bb_path_parent(&download->arena, download->file), &download->err) < 0 ||
        bb_file_try_lock(download->lock_path, false, &download->lock_fd, &download->err) < 0)
        return -1;
    if (download->lock_fd >= 0 && fstat(download->lock_fd, &info) == 0 && info.st_nlink == 0) {
        close(download->lock_fd);
        download->lock_fd = -1;
    }
    return 0;
}

static void begin(void *context)
{
    struct bb_download *download = context;
    struct bb_catalog *catalog = download->catalog;
    int status = try_lock(download);
    /* After the lock, since its last holder may have brought this very wheel. */
    const char *blob = bb_entry_blob(catalog, download->entry);
    if (blob) {
        succeed(download, blob);
    } else if (status < 0) {
        fail(download, BB_FETCH_FAULT);
    } else if (download->lock_fd >= 0) {
        look(download);
    } else {
        if (!download->waiting)
            bb_info(&catalog->options.sink, "waiting for another job's download of %s",
                    download->wheel->name);
        download->waiting = true;
        download->timer = bb_loop_after(catalog->options.loop, LOCK_POLL_MS, begin, download);
    }
}

static struct bb_download *start_download(struct bb_catalog *catalog, struct bb_entry *entry)
{
    struct bb_download *download = bb_alloc(1, sizeof(*download));
    struct bb_arena *arena = &download->arena;
    download->catalog = catalog;
    download->entry = entry;
    download->wheel = entry->release.wheel;
    download->file = bb_text_format(arena, "%s/downloads/%s", catalog->options.state_dir,
                                    bb_memo_key(arena, download->wheel));
    download->lock_path = bb_text_format(arena, "%s.lock", download->file);
    download->lock_fd = -1;
    download->timer = bb_loop_after(catalog->options.loop, 0, begin, download);
    BB_PUSH(&catalog->arena, &catalog->downloads, download);
    return download;
}

struct bb_fetch *
bb_catalog_fetch_start(struct bb_catalog *catalog, const struct bb_release *release,
                       void (*done)(void *context, const struct bb_fetched *fetched), void *context)
{
    struct bb_entry *entry = bb_entry_of(release);
    assert(release->wheel);
    if (!entry->download)
        entry->download = start_download(catalog, entry);
    struct bb_fetch *fetch = bb_alloc(1, sizeof(*fetch));
    *fetch = (struct bb_fetch){entry->download, done, context, entry->download->fetches};
    entry->download->fetches = fetch;
    return fetch;
}

void bb_catalog_fetch_cancel(struct bb_fetch *fetch)
{
    if (!fetch)
        return;
    struct bb_download *download = fetch->download;
    for (struct bb_fetch **link = &download->fetches; *link; link = &(*link)->next) {
        if (*link == fetch) {
            *link = fetch->next;
            free(fetch);
            break;
        }
    }
    if (!download->fetches && !download->ended)
        end(download, NULL);
}

void bb_catalog_stop_downloads(struct bb_catalog *catalog)
{
    while (catalog->downloads.len)
        end(catalog->downloads.items[0], NULL);
}

struct waiter {
    struct bb_fetched *fetched;
    struct bb_error *err;
    bool done;
};

static void keep_result(void *context, const struct bb_fetched *fetched)
{
    struct waiter *waiter = context;
    waiter->done = true;
    *waiter->fetched = *fetched;
    if (fetched->err) {
        *waiter->err = *fetched->err;
        waiter->fetched->err = waiter->err;
    }
}

int bb_catalog_fetch(struct bb_catalog *catalog, const struct bb_release *release,
                     struct bb_fetched *fetched, struct bb_error *err)
{
    struct waiter waiter = {fetched, err, false};
    *fetched = (struct bb_fetched){.status = BB_FETCH_FAULT, .err = err};
    struct bb_fetch *fetch = bb_catalog_fetch_start(catalog, release, keep_result, &waiter);
    if (bb_loop_wait(catalog->options.loop, &waiter.done, err) < 0)
        bb_catalog_fetch_cancel(fetch);
    return fetched->status == BB_FETCH_FAULT ? -1 : 0;
}

bool bb_catalog_is_cached(struct bb_catalog *catalog, const struct bb_release *release)
{
    struct bb_arena arena = {0};
    struct bb_memo memo;
    bool cached = release->wheel && (bb_entry_blob(catalog, bb_entry_of(release)) ||
                                     recall_blob(&arena, catalog, release->wheel, &memo));
    bb_arena_release(&arena);
    return cached;
}
