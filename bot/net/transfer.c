#include "transfer.h"

#include "faults.h"

#include "bisectbot/net/url.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    BODY_BYTES_MAX = 64 << 20,
    CONNECT_TIMEOUT_MS = 20000,
    STALL_TIMEOUT_MS = 60000,
    ATTEMPTS = 5,
    BACKOFF_MS = 500,
    PAUSE_MS_MAX = 120000,
    REDIRECTS_MAX = 10,
    RESTARTS_MAX = 2,
    HEADWAY_BYTES = 64 << 10,
};

static const int64_t file_bytes_max = INT64_C(16) << 30;

static void forget(struct bb_transfer *transfer)
{
    struct bb_http *http = transfer->http;
    for (size_t i = 0; i < http->transfers.len; i++)
        if (http->transfers.items[i] == transfer)
            http->transfers.items[i] = http->transfers.items[--http->transfers.len];
    bb_loop_cancel(http->loop, transfer->timer);
    bb_exchange_end(transfer);
    if (transfer->reported)
        bb_exchange_report(transfer, true);
}

static void destroy(struct bb_transfer *transfer)
{
    bb_buf_release(&transfer->body);
    bb_arena_release(&transfer->arena);
    free(transfer);
}

void bb_http_cancel(struct bb_transfer *transfer)
{
    if (!transfer)
        return;
    forget(transfer);
    destroy(transfer);
}

static void finish(struct bb_transfer *transfer, int status)
{
    if (status == 0 && transfer->request.file && transfer->response.status / 100 == 2)
        bb_partial_forget(&transfer->arena, &transfer->partial);
    forget(transfer);
    transfer->done(transfer->context, status < 0 ? NULL : &transfer->response,
                   status < 0 ? &transfer->err : NULL);
    destroy(transfer);
}

static const char *shown(struct bb_transfer *transfer)
{
    return bb_url_shown(&transfer->arena, transfer->url);
}

static void check_stall(void *context)
{
    struct bb_transfer *transfer = context;
    int64_t limit_ms = transfer->request.stall_timeout_ms;
    int64_t left_ms = transfer->heard_ms + limit_ms - bb_clock_ms();
    if (left_ms > 0) {
        transfer->timer = bb_loop_after(transfer->http->loop, left_ms, check_stall, transfer);
        return;
    }
    snprintf(transfer->detail, sizeof(transfer->detail), "nothing arrived for %g s",
             (double)limit_ms / 1000);
    bb_transfer_ended(transfer, CURLE_OPERATION_TIMEDOUT);
}

static int check_request(struct bb_transfer *transfer)
{
    const struct bb_texts *headers = &transfer->request.headers;
    if (!bb_url_is_http(transfer->url) || !bb_url_host(&transfer->arena, transfer->url)) {
        bb_fail_usage(&transfer->err, "'%s' is not an http or https address", shown(transfer));
        return bb_error_hint(&transfer->err, "check its spelling; a password must be %%-escaped");
    }
    for (size_t i = 0; i < headers->len; i++) {
        const char *header = headers->items[i];
        if (strpbrk(header, "\r\n"))
            return bb_fail_usage(&transfer->err, "the value for the header %.*s holds a line break",
                                 (int)strcspn(header, ":\r\n"), header);
    }
    return 0;
}

static void begin(void *context)
{
    struct bb_transfer *transfer = context;
    if (check_request(transfer) < 0) {
        finish(transfer, -1);
        return;
    }
    bb_exchange_begin(transfer);
    transfer->timer = bb_loop_after(transfer->http->loop, transfer->request.stall_timeout_ms,
                                    check_stall, transfer);
}

/* From the first address: a signed one that it redirected to may have expired by now. */
static void start_over(struct bb_transfer *transfer, int64_t pause_ms)
{
    transfer->method = transfer->request.method;
    transfer->url = transfer->request.url;
    transfer->redirects = 0;
    transfer->timer = bb_loop_after(transfer->http->loop, pause_ms, begin, transfer);
}

/* A download that keeps getting further is not failing, however often its connection breaks. */
static void credit_headway(struct bb_transfer *transfer)
{
    if (transfer->request.attempts > 1 &&
        transfer->partial.len >= transfer->furthest_bytes + HEADWAY_BYTES) {
        transfer->furthest_bytes = transfer->partial.len;
        transfer->failures = 0;
    }
}

static bool retry(struct bb_transfer *transfer, const char *reason)
{
    credit_headway(transfer);
    if (++transfer->failures >= transfer->request.attempts ||
        transfer->retry_after_ms > PAUSE_MS_MAX)
        return false;
    int64_t backoff_ms = transfer->request.backoff_ms << BB_MIN(transfer->failures - 1, 16);
    int64_t pause_ms = BB_MAX(BB_MIN(backoff_ms, PAUSE_MS_MAX), transfer->retry_after_ms);
    bb_detail(&transfer->http->sink, "%s: %s; trying again in %.1f s", shown(transfer), reason,
              (double)pause_ms / 1000);
    start_over(transfer, pause_ms);
    return true;
}

static const char *redirect_problem(struct bb_transfer *transfer, const char *target)
{
    const struct bb_http_request *request = &transfer->request;
    if (!target || !bb_url_is_http(target))
        return "it leads to no http or https address";
    if (transfer->redirects >= REDIRECTS_MAX)
        return "ten redirects have been followed already";
    if (strncasecmp(transfer->url, "https:", 6) == 0 && strncasecmp(target, "https:", 6) != 0)
        return "it leads from https to http";
    if (request->allow_redirect && !request->allow_redirect(request->redirect_context, target))
        return bb_text_format(&transfer->arena, "it leads to %s, which is not allowed",
                              bb_url_shown(&transfer->arena, target));
    return NULL;
}

static void follow(struct bb_transfer *transfer, const char *location)
{
    const char *target = bb_url_resolve(&transfer->arena, transfer->url, location);
    const char *problem = redirect_problem(transfer, target);
    if (problem) {
        bb_fail(&transfer->err, "cannot follow the redirect from %s", shown(transfer));
        finish(transfer, bb_error_cause(&transfer->err, "%s", problem));
        return;
    }
    if (transfer->response.status < 307 && !bb_method_is_safe(transfer->method))
        transfer->method = "GET";
    transfer->url = target;
    transfer->redirects++;
    begin(transfer);
}

static void handle_response(struct bb_transfer *transfer)
{
    int status = transfer->response.status;
    const char *location = bb_http_header(&transfer->response, "Location");
    bool moved = (status >= 301 && status <= 303) || status == 307 || status == 308;
    if (moved && location && transfer->request.redirects == BB_REDIRECTS_FOLLOW)
        follow(transfer, location);
    else if (!bb_status_is_transient(status) ||
             !retry(transfer, bb_text_format(&transfer->arena, "HTTP %d", status)))
        finish(transfer, 0);
}

static void handle_fault(struct bb_transfer *transfer, CURLcode code)
{
    const char *reason = transfer->detail[0] ? transfer->detail : curl_easy_strerror(code);
    if (bb_curl_is_transient(code) && retry(transfer, reason))
        return;
    bb_fail(&transfer->err, "no %sanswer from %s", transfer->response.status ? "whole " : "",
            shown(transfer));
    bb_error_cause(&transfer->err, "%s", reason);
    finish(transfer, bb_error_hint(&transfer->err, "%s", bb_curl_hint(code)));
}

static void restart_file(struct bb_transfer *transfer)
{
    bb_partial_forget(&transfer->arena, &transfer->partial);
    if (++transfer->restarts <= RESTARTS_MAX)
        start_over(transfer, 0);
    else
        finish(transfer, bb_fail(&transfer->err, "%s keeps sending the wrong part of the file",
                                 shown(transfer)));
}

void bb_transfer_ended(struct bb_transfer *transfer, CURLcode code)
{
    bb_loop_cancel(transfer->http->loop, transfer->timer);
    bb_exchange_end(transfer);
    /* Some hosts cap a range, and the rest has to be asked for. */
    if (code == CURLE_OK && transfer->request.file && transfer->response.status == 206 &&
        transfer->partial.len < transfer->partial.total)
        code = CURLE_PARTIAL_FILE;
    if (code == CURLE_OK && !transfer->response.status)
        code = CURLE_GOT_NOTHING;
    if (transfer->stop == BB_STOP_FAILED)
        finish(transfer, -1);
    else if (transfer->stop == BB_STOP_RESTART)
        restart_file(transfer);
    else if (transfer->stop == BB_STOP_ENOUGH || code == CURLE_OK)
        handle_response(transfer);
    else
        handle_fault(transfer, code);
}

static int64_t or_default(int64_t value, int64_t fallback)
{
    return value > 0 ? value : fallback;
}

static struct bb_http_request copy_request(struct bb_arena *arena,
                                           const struct bb_http_request *request)
{
    struct bb_http_request copy = *request;
    copy.method = bb_text_copy(arena, request->method ? request->method : "GET");
    copy.url = bb_text_copy(arena, request->url);
    copy.body = request->body ? bb_text_slice(arena, request->body, request->body_len) : "";
    copy.range = bb_text_copy(arena, request->range);
    copy.file = bb_text_copy(arena, request->file);
    copy.label = bb_text_copy(arena, request->label);
    copy.headers = bb_texts_copy(arena, &request->headers);
    copy.max_bytes = or_default(copy.max_bytes, copy.file ? file_bytes_max : BODY_BYTES_MAX);
    copy.connect_timeout_ms = or_default(copy.connect_timeout_ms, CONNECT_TIMEOUT_MS);
    copy.stall_timeout_ms = or_default(copy.stall_timeout_ms, STALL_TIMEOUT_MS);
    copy.attempts = (int)or_default(copy.attempts, bb_method_is_safe(copy.method) ? ATTEMPTS : 1);
    copy.backoff_ms = or_default(copy.backoff_ms, BACKOFF_MS);
    return copy;
}

struct bb_transfer *bb_http_start(struct bb_http *http, const struct bb_http_request *request,
                                  void (*done)(void *context,
                                               const struct bb_http_response *response,
                                               const struct bb_error *err),
                                  void *context)
{
    struct bb_transfer *transfer = bb_alloc(1, sizeof(*transfer));
    transfer->http = http;
    transfer->request = copy_request(&transfer->arena, request);
    transfer->done = done;
    transfer->context = context;
    transfer->body.limit = (size_t)(request->file ? BODY_BYTES_MAX : transfer->request.max_bytes);
    transfer->partial = (struct bb_partial){
        .path = transfer->request.file, .checked = request->file_is_checked, .fd = -1};
    BB_PUSH(&http->arena, &http->transfers, transfer);
    start_over(transfer, 0);
    return transfer;
}
