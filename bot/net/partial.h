/* The file that a download goes to, and what it takes to continue one that broke off. */
#pragma once

#include "bisectbot/net/http.h"

struct bb_partial {
    const char *path;
    bool checked; /* the caller checks the result's hash */
    int fd;       /* -1 until a body begins */
    int64_t len, total;
    const char *validator; /* of the bytes that are there, or NULL */
};

/* Looks at what is on disk before an attempt. `len` is then where to continue. */
void bb_partial_load(struct bb_arena *arena, struct bb_partial *partial);
/* Whether a 206 response carries on from the bytes that are there. */
bool bb_partial_continues(const struct bb_partial *partial,
                          const struct bb_http_response *response);
/* Opens the file for the response's body, which continues it or replaces it. */
int bb_partial_open(struct bb_arena *arena, struct bb_partial *partial,
                    const struct bb_http_response *response, struct bb_error *err);
int bb_partial_write(struct bb_partial *partial, const char *data, size_t len,
                     struct bb_error *err);
int bb_partial_close(struct bb_partial *partial, struct bb_error *err);
/* Drops the note that lets a later attempt continue. */
void bb_partial_forget(struct bb_arena *arena, const struct bb_partial *partial);
