/* What a look at a wheel's host, or at its file, shows without reading the wheel. */
#pragma once

#include "state.h"

struct bb_sighting {
    int status;        /* 206 where ranges are served */
    const char *stamp; /* changes with the bytes; NULL if the host tells nothing */
    int64_t size_bytes;
};

/* A request for the first byte. Not every host answers HEAD. */
struct bb_http_request bb_sighting_request(const struct bb_catalog *catalog, const char *url);
struct bb_sighting bb_sighting_of_response(struct bb_arena *arena,
                                           const struct bb_http_response *response);
struct bb_sighting bb_sighting_of_file(struct bb_arena *arena, const char *path);
const char *bb_sighting_stamp(struct bb_arena *arena, const struct bb_http_response *response,
                              int64_t size_bytes);
