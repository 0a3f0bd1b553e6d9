/* libcurl's multi interface on the event loop. */
#pragma once

#include "bisectbot/net/http.h"

#include <curl/curl.h>

struct bb_http {
    struct bb_arena arena;
    struct bb_loop *loop;
    struct bb_sink sink;
    CURLM *multi;
    uint64_t timer;
    const char *certificates;
    bool certificates_from_env;
    BB_VEC(struct bb_transfer *) transfers;
};

/* A handle with the settings that every request shares. */
CURL *bb_http_handle(const struct bb_http *http);

/* The client calls this when a transfer's handle has come to its end. */
void bb_transfer_ended(struct bb_transfer *transfer, CURLcode code);
