#include "sighting.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

struct bb_http_request bb_sighting_request(const struct bb_catalog *catalog, const char *url)
{
    struct bb_http_request request = bb_catalog_request(catalog, url);
    request.range = "0-0";
    request.range_only = true;
    return request;
}

const char *bb_sighting_stamp(struct bb_arena *arena, const struct bb_http_response *response,
                              int64_t size_bytes)
{
    const char *validator = bb_http_validator(response);
    if (!validator && !size_bytes)
        return NULL;
    /* An ETag is enough, and not every answer states the size. */
    if (validator && validator[0] == '"')
        size_bytes = 0;
    const char *stamp =
        bb_text_format(arena, "%" PRId64 " %s", size_bytes, validator ? validator : "");
    return bb_text_utf8(arena, stamp, strlen(stamp));
}

struct bb_sighting bb_sighting_of_response(struct bb_arena *arena,
                                           const struct bb_http_response *response)
{
    struct bb_sighting sighting = {.status = response->status};
    const char *length = bb_http_header(response, "Content-Length");
    int64_t start = 0;
    if (response->status == 200 && length)
        bb_text_to_count(length, &sighting.size_bytes);
    if (response->status == 206 && !bb_http_content_range(response, &start, &sighting.size_bytes))
        sighting.size_bytes = 0;
    if (response->status == 200 || response->status == 206)
        sighting.stamp = bb_sighting_stamp(arena, response, sighting.size_bytes);
    return sighting;
}

struct bb_sighting bb_sighting_of_file(struct bb_arena *arena, const char *path)
{
    struct stat info;
    if (stat(path, &info) < 0)
        return (struct bb_sighting){.status = errno == ENOENT ? 404 : 500};
    const char *stamp = bb_text_format(arena, "%jd %jd.%09ld", (intmax_t)info.st_size,
                                       (intmax_t)info.st_ctim.tv_sec, info.st_ctim.tv_nsec);
    return (struct bb_sighting){.status = 200, .stamp = stamp, .size_bytes = info.st_size};
}
