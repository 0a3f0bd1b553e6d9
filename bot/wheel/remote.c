#include "remote.h"

#include "archive.h"

#include <inttypes.h>
#include <string.h>

enum {
    /* libzip looks this far from the end for the directory's last record. */
    TAIL_BYTES = (64 << 10) + 64,
    WINDOW_BYTES = 16 << 10,
    FETCHED_BYTES_MAX = 48 << 20,
    REQUESTS_MAX = 32,
};

struct piece {
    int64_t start, end;
    const char *data;
};

struct remote {
    struct bb_arena arena;
    struct bb_catalog *catalog;
    const char *url;
    const struct bb_sighting *sighting;
    BB_VEC(struct piece) pieces;
    int64_t offset, fetched_bytes;
    bool listed, failed; /* the directory has been read; `err` is set */
    struct bb_error *err;
    zip_error_t zip_error;
};

static int fetch_piece(struct remote *remote, int64_t start, int64_t end)
{
    struct bb_arena *arena = &remote->arena;
    struct bb_http_request request = bb_sighting_request(remote->catalog, remote->url);
    struct bb_http_response response;
    int64_t given_start = 0, total = 0;
    if (remote->pieces.len >= REQUESTS_MAX ||
        remote->fetched_bytes + end - start > FETCHED_BYTES_MAX)
        return bb_fail(remote->err, "reading it in parts would fetch too much of it");
    request.range = bb_text_format(arena, "%" PRId64 "-%" PRId64, start, end - 1);
    request.max_bytes = end - start;
    if (bb_http_send(arena, remote->catalog->http, &request, &response, remote->err) < 0)
        return -1;
    remote->fetched_bytes += response.received_bytes;
    if (response.status != 206 || !bb_http_content_range(&response, &given_start, &total) ||
        given_start != start || !response.body_len)
        return bb_fail(remote->err, "the host answered a range request with HTTP %d",
                       response.status);
    if (!bb_text_equal(bb_sighting_stamp(arena, &response, total), remote->sighting->stamp))
        return bb_fail(remote->err, "the wheel changed while it was read");
    BB_PUSH(arena, &remote->pieces,
            (struct piece){start, start + (int64_t)response.body_len, response.body});
    return 0;
}

/* libzip reads a few bytes at a time, so what it will want next is fetched with them: at first all
 * of the directory, which runs up to the tail, and later a window that doubles within a member. */
static int fetch_around(struct remote *remote)
{
    int64_t size = remote->sighting->size_bytes, start = remote->offset, end = size;
    int64_t window = WINDOW_BYTES;
    if (!remote->pieces.len)
        return fetch_piece(remote, BB_MIN(start, BB_MAX(size - TAIL_BYTES, 0)), size);
    BB_EACH (const struct piece, piece, &remote->pieces) {
        if (piece->start > start)
            end = BB_MIN(end, piece->start);
        if (piece->end == start)
            window = BB_MAX(window, 2 * (piece->end - piece->start));
    }
    return fetch_piece(remote, start, remote->listed ? BB_MIN(end, start + window) : end);
}

static const struct piece *piece_at(const struct remote *remote)
{
    BB_EACH (const struct piece, piece, &remote->pieces)
        if (piece->start <= remote->offset && remote->offset < piece->end)
            return piece;
    return NULL;
}

static zip_int64_t read_bytes(struct remote *remote, char *data, zip_uint64_t len)
{
    zip_uint64_t done = 0;
    while (!remote->failed && done < len && remote->offset < remote->sighting->size_bytes) {
        const struct piece *piece = piece_at(remote);
        if (!piece) {
            remote->failed = fetch_around(remote) < 0;
            continue;
        }
        size_t step = BB_MIN(len - done, (size_t)(piece->end - remote->offset));
        memcpy(data + done, piece->data + (remote->offset - piece->start), step);
        done += step;
        remote->offset += (int64_t)step;
    }
    if (!remote->failed)
        return (zip_int64_t)done;
    zip_error_set(&remote->zip_error, ZIP_ER_READ, 0);
    return -1;
}

static zip_int64_t seek(struct remote *remote, void *data, zip_uint64_t len)
{
    zip_int64_t offset = zip_source_seek_compute_offset((zip_uint64_t)remote->offset,
                                                        (zip_uint64_t)remote->sighting->size_bytes,
                                                        data, len, &remote->zip_error);
    if (offset < 0)
        return -1;
    remote->offset = offset;
    return 0;
}

static zip_int64_t describe(const struct remote *remote, zip_stat_t *info)
{
    zip_stat_init(info);
    info->size = (zip_uint64_t)remote->sighting->size_bytes;
    info->valid = ZIP_STAT_SIZE;
    return sizeof(*info);
}

static zip_int64_t serve(void *context, void *data, zip_uint64_t len, zip_source_cmd_t command)
{
    struct remote *remote = context;
    switch (command) {
    case ZIP_SOURCE_READ:
        return read_bytes(remote, data, len);
    case ZIP_SOURCE_SEEK:
        return seek(remote, data, len);
    case ZIP_SOURCE_TELL:
        return remote->offset;
    case ZIP_SOURCE_STAT:
        return describe(remote, data);
    case ZIP_SOURCE_ERROR:
        return zip_error_to_data(&remote->zip_error, data, len);
    case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_SEEKABLE;
    default:
        return 0;
    }
}

int bb_remote_read(struct bb_catalog *catalog, const char *url, const struct bb_sighting *sighting,
                   struct bb_wheel_info *info, int64_t *fetched_bytes, struct bb_error *err)
{
    struct remote remote = {.catalog = catalog, .url = url, .sighting = sighting, .err = err};
    struct bb_archive archive;
    struct bb_error problem;
    zip_source_t *source = zip_source_function_create(serve, &remote, NULL);
    int status = bb_archive_open(&remote.arena, source, ZIP_RDONLY, &archive, &problem);
    remote.listed = true;
    if (status == 0)
        status = bb_archive_info(&catalog->arena, &archive, info, &problem);
    if (status < 0 && !remote.failed)
        *err = problem;
    *fetched_bytes += remote.fetched_bytes;
    bb_archive_close(&archive);
    zip_error_fini(&remote.zip_error);
    bb_arena_release(&remote.arena);
    return status;
}
