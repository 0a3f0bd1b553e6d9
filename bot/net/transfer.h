/* A transfer is a series of exchanges: the first request, its redirects and its retries.
 * exchange.c carries out one, and transfer.c decides what follows it. */
#pragma once

#include "client.h"
#include "partial.h"

#include "bisectbot/base/buf.h"

/* Why an exchange was broken off from this side. */
enum bb_stop {
    BB_STOP_NONE,
    BB_STOP_FAILED,  /* `err` says why, and another attempt would not help */
    BB_STOP_ENOUGH,  /* the status and the headers are all that is wanted */
    BB_STOP_RESTART, /* the bytes in the file cannot be continued */
};

struct bb_transfer {
    struct bb_arena arena;
    struct bb_http *http;
    struct bb_http_request request;
    void (*done)(void *context, const struct bb_http_response *response,
                 const struct bb_error *err);
    void *context;
    int failures, redirects, restarts;
    int64_t furthest_bytes; /* of the file, over the attempts that failed */
    uint64_t timer;
    bool reported; /* the sink has heard of its progress */

    /* The exchange at hand. */
    const char *method, *url;
    CURL *handle;
    struct curl_slist *header_list;
    char detail[CURL_ERROR_SIZE];
    struct bb_http_response response;
    struct bb_buf body;
    struct bb_partial partial;
    size_t header_bytes;
    int64_t heard_ms, reported_ms, retry_after_ms;
    enum bb_stop stop;
    struct bb_error err;
};

void bb_exchange_begin(struct bb_transfer *transfer);
/* Lets go of the connection and the file. The response stays. */
void bb_exchange_end(struct bb_transfer *transfer);
void bb_exchange_report(struct bb_transfer *transfer, bool finished);
bool bb_method_is_safe(const char *method);
