#include "transfer.h"

#include "bisectbot/net/url.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

enum {
    HEADER_BYTES_MAX = 256 << 10,
    REPORT_EVERY_MS = 100,
    RETRY_AFTER_SECONDS_MAX = 1 << 24,
};

bool bb_method_is_safe(const char *method)
{
    return !strcmp(method, "GET") || !strcmp(method, "HEAD");
}

void bb_exchange_report(struct bb_transfer *transfer, bool finished)
{
    if (!transfer->request.label)
        return;
    bool to_file = transfer->request.file != NULL;
    struct bb_event event = {
        .kind = BB_EVENT_TRANSFER,
        .text = transfer->request.label,
        .done_bytes = to_file ? transfer->partial.len : (int64_t)transfer->body.len,
        .total_bytes = to_file ? transfer->partial.total : 0,
        .finished = finished,
    };
    transfer->reported = true;
    transfer->reported_ms = transfer->heard_ms;
    bb_sink_emit(&transfer->http->sink, &event);
}

static enum bb_stop refuse_size(struct bb_transfer *transfer, const char *part, int64_t limit)
{
    bb_fail(&transfer->err, "the answer from %s is too large",
            bb_url_shown(&transfer->arena, transfer->url));
    bb_error_cause(&transfer->err, "the limit for its %s is %" PRId64 " bytes", part, limit);
    bb_error_hint(&transfer->err, "check that this is the address you meant");
    return BB_STOP_FAILED;
}

/* Decides, once the headers are in, where the body goes and whether it is wanted at all. */
static enum bb_stop accept_body(struct bb_transfer *transfer)
{
    const struct bb_http_request *request = &transfer->request;
    const struct bb_http_response *response = &transfer->response;
    struct bb_partial *partial = &transfer->partial;
    if (request->range_only && response->status == 200)
        return BB_STOP_ENOUGH;
    if (!request->file)
        return BB_STOP_NONE;
    if ((response->status == 416 && partial->len) ||
        (response->status == 206 && !bb_partial_continues(partial, response)))
        return BB_STOP_RESTART;
    if (response->status / 100 != 2)
        return BB_STOP_NONE;
    if (bb_partial_open(&transfer->arena, partial, response, &transfer->err) < 0)
        return BB_STOP_FAILED;
    return partial->total > request->max_bytes ? refuse_size(transfer, "body", request->max_bytes)
                                               : BB_STOP_NONE;
}

static size_t take_header(char *data, size_t size, size_t len, void *context)
{
    struct bb_transfer *transfer = context;
    struct bb_arena *arena = &transfer->arena;
    struct bb_http_response *response = &transfer->response;
    (void)size;
    transfer->heard_ms = bb_clock_ms();
    transfer->header_bytes += len;
    const char *line = bb_text_trim(arena, bb_text_slice(arena, data, len));
    if (transfer->header_bytes > HEADER_BYTES_MAX) {
        transfer->stop = refuse_size(transfer, "headers", HEADER_BYTES_MAX);
    } else if (bb_text_starts(line, "HTTP/") && !response->status) {
        response->headers.len = 0;
    } else if (line[0]) {
        BB_PUSH(arena, &response->headers, line);
    } else if (!response->status) {
        long status = 0;
        curl_easy_getinfo(transfer->handle, CURLINFO_RESPONSE_CODE, &status);
        response->status = status < 200 ? 0 : (int)status;
        if (response->status)
            transfer->stop = accept_body(transfer);
    }
    return transfer->stop == BB_STOP_NONE ? len : 0;
}

static enum bb_stop store_body(struct bb_transfer *transfer, const char *data, size_t len)
{
    int64_t limit = transfer->request.max_bytes;
    if (transfer->partial.fd >= 0) {
        if (transfer->partial.len + (int64_t)len > limit)
            return refuse_size(transfer, "body", limit);
        return bb_partial_write(&transfer->partial, data, len, &transfer->err) < 0 ? BB_STOP_FAILED
                                                                                   : BB_STOP_NONE;
    }
    bb_buf_append(&transfer->body, data, len);
    if (!transfer->body.overflowed)
        return BB_STOP_NONE;
    /* A long error page must not hide its status. */
    return transfer->response.status / 100 == 2 ? refuse_size(transfer, "body", limit)
                                                : BB_STOP_ENOUGH;
}

static size_t take_body(char *data, size_t size, size_t len, void *context)
{
    struct bb_transfer *transfer = context;
    (void)size;
    transfer->heard_ms = bb_clock_ms();
    transfer->response.received_bytes += (int64_t)len;
    transfer->stop = store_body(transfer, data, len);
    if (transfer->response.status / 100 == 2 &&
        transfer->heard_ms - transfer->reported_ms >= REPORT_EVERY_MS)
        bb_exchange_report(transfer, false);
    return transfer->stop == BB_STOP_NONE ? len : 0;
}

static void add_header(struct bb_transfer *transfer, const char *header)
{
    transfer->header_list = curl_slist_append(transfer->header_list, header);
}

static void set_headers(struct bb_transfer *transfer)
{
    struct bb_arena *arena = &transfer->arena;
    const struct bb_http_request *request = &transfer->request;
    bool same_origin =
        bb_text_equal(bb_url_origin(arena, transfer->url), bb_url_origin(arena, request->url));
    for (size_t i = 0; i < request->headers.len; i++) {
        const char *header = request->headers.items[i];
        if (!transfer->redirects || strncasecmp(header, "Accept:", 7) == 0 ||
            (same_origin && strncasecmp(header, "Authorization:", 14) != 0))
            add_header(transfer, header);
    }
    add_header(transfer, "Expect:");
    if (transfer->partial.len && transfer->partial.validator)
        add_header(transfer, bb_text_format(arena, "If-Range: %s", transfer->partial.validator));
    curl_easy_setopt(transfer->handle, CURLOPT_HTTPHEADER, transfer->header_list);
}

static void set_method(const struct bb_transfer *transfer)
{
    CURL *handle = transfer->handle;
    const struct bb_http_request *request = &transfer->request;
    if (bb_method_is_safe(transfer->method)) {
        curl_easy_setopt(handle, CURLOPT_NOBODY, (long)!strcmp(transfer->method, "HEAD"));
        return;
    }
    curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body_len);
    curl_easy_setopt(handle, CURLOPT_POSTFIELDS, request->body);
    curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, transfer->method);
    /* When a reused connection dies without an answer, libcurl sends the request again unasked. */
    curl_easy_setopt(handle, CURLOPT_FRESH_CONNECT, 1L);
}

static void set_range(struct bb_transfer *transfer)
{
    const char *range = transfer->request.range;
    if (transfer->partial.len)
        range = bb_text_format(&transfer->arena, "%" PRId64 "-", transfer->partial.len);
    if (range)
        curl_easy_setopt(transfer->handle, CURLOPT_RANGE, range);
    /* Offsets would count compressed bytes. */
    else if (!transfer->request.file)
        curl_easy_setopt(transfer->handle, CURLOPT_ACCEPT_ENCODING, "");
}

void bb_exchange_begin(struct bb_transfer *transfer)
{
    const struct bb_http_request *request = &transfer->request;
    transfer->response = (struct bb_http_response){
        .url = transfer->url, .received_bytes = transfer->response.received_bytes};
    bb_buf_truncate(&transfer->body, 0);
    transfer->body.overflowed = false;
    transfer->header_bytes = 0;
    transfer->stop = BB_STOP_NONE;
    transfer->detail[0] = '\0';
    transfer->heard_ms = bb_clock_ms();
    if (request->file)
        bb_partial_load(&transfer->arena, &transfer->partial);

    CURL *handle = transfer->handle = bb_http_handle(transfer->http);
    curl_easy_setopt(handle, CURLOPT_URL, transfer->url);
    curl_easy_setopt(handle, CURLOPT_PRIVATE, transfer);
    curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, transfer->detail);
    curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT_MS, (long)request->connect_timeout_ms);
    curl_easy_setopt(handle, CURLOPT_HEADERFUNCTION, take_header);
    curl_easy_setopt(handle, CURLOPT_HEADERDATA, transfer);
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, take_body);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, transfer);
    if (request->use_netrc)
        curl_easy_setopt(handle, CURLOPT_NETRC, (long)CURL_NETRC_OPTIONAL);
    set_method(transfer);
    set_range(transfer);
    set_headers(transfer);
    curl_multi_add_handle(transfer->http->multi, handle);
}

void bb_exchange_end(struct bb_transfer *transfer)
{
    if (!transfer->handle)
        return;
    curl_off_t seconds = 0;
    curl_easy_getinfo(transfer->handle, CURLINFO_RETRY_AFTER, &seconds);
    transfer->retry_after_ms = BB_MIN(BB_MAX(seconds, 0), RETRY_AFTER_SECONDS_MAX) * 1000;
    curl_multi_remove_handle(transfer->http->multi, transfer->handle);
    curl_easy_cleanup(transfer->handle);
    curl_slist_free_all(transfer->header_list);
    transfer->handle = NULL;
    transfer->header_list = NULL;
    if (bb_partial_close(&transfer->partial, &transfer->err) < 0)
        transfer->stop = BB_STOP_FAILED;
    transfer->response.body = bb_buf_text(&transfer->body);
    transfer->response.body_len = transfer->body.len;
}
