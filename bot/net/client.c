#include "client.h"

#include "bisectbot/os/file.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    RECEIVE_BUFFER_BYTES = 256 << 10,
    /* A host that drips bytes never stalls, and would hold a job for ever. */
    DRIP_BYTES_PER_SECOND = 100,
    DRIP_SECONDS = 300,
};

static const char *const certificate_variables[] = {"SSL_CERT_FILE", "PIP_CERT",
                                                    "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"};

static void act(struct bb_http *http, curl_socket_t socket, int events)
{
    int count = 0;
    curl_multi_socket_action(http->multi, socket, events, &count);
    for (const CURLMsg *message; (message = curl_multi_info_read(http->multi, &count));) {
        char *transfer = NULL;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
        bb_transfer_ended((struct bb_transfer *)(void *)transfer, message->data.result);
    }
}

static void socket_ready(void *http, int fd, short events)
{
    act(http, fd,
        (events & (POLLIN | POLLHUP) ? CURL_CSELECT_IN : 0) |
            (events & POLLOUT ? CURL_CSELECT_OUT : 0) |
            (events & (POLLERR | POLLNVAL) ? CURL_CSELECT_ERR : 0));
}

static void timer_fired(void *http)
{
    act(http, CURL_SOCKET_TIMEOUT, 0);
}

static int watch_socket(CURL *handle, curl_socket_t fd, int what, void *context, void *assigned)
{
    struct bb_http *http = context;
    (void)handle;
    (void)assigned;
    if (what == CURL_POLL_REMOVE) {
        bb_loop_unwatch(http->loop, fd);
    } else {
        int events = (what & CURL_POLL_IN ? POLLIN : 0) | (what & CURL_POLL_OUT ? POLLOUT : 0);
        bb_loop_watch(http->loop, fd, (short)events, socket_ready, http);
    }
    return 0;
}

static int set_timer(CURLM *multi, long delay_ms, void *context)
{
    struct bb_http *http = context;
    (void)multi;
    bb_loop_cancel(http->loop, http->timer);
    http->timer = delay_ms < 0 ? 0 : bb_loop_after(http->loop, delay_ms, timer_fired, http);
    return 0;
}

struct bb_http *bb_http_new(struct bb_loop *loop, const struct bb_sink *sink)
{
    struct bb_http *http = bb_alloc(1, sizeof(*http));
    http->loop = loop;
    if (sink)
        http->sink = *sink;
    for (size_t i = 0; i < BB_COUNT(certificate_variables) && !http->certificates; i++) {
        const char *path = getenv(certificate_variables[i]);
        if (path && path[0])
            http->certificates = bb_text_copy(&http->arena, path);
    }
    http->certificates_from_env = http->certificates != NULL;
    /* These fail only when memory has run out. */
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        abort();
    http->multi = curl_multi_init();
    if (!http->multi)
        abort();
    curl_multi_setopt(http->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(http->multi, CURLMOPT_SOCKETDATA, http);
    curl_multi_setopt(http->multi, CURLMOPT_TIMERFUNCTION, set_timer);
    curl_multi_setopt(http->multi, CURLMOPT_TIMERDATA, http);
    return http;
}

void bb_http_free(struct bb_http *http)
{
    if (!http)
        return;
    while (http->transfers.len)
        bb_http_cancel(http->transfers.items[0]);
    curl_multi_cleanup(http->multi);
    curl_global_cleanup();
    bb_loop_cancel(http->loop, http->timer);
    bb_arena_release(&http->arena);
    free(http);
}

void bb_http_trust(struct bb_http *http, const char *path)
{
    if (!http->certificates_from_env)
        http->certificates = bb_text_copy(&http->arena, path);
}

static int close_on_exec(void *context, curl_socket_t fd, curlsocktype purpose)
{
    (void)context;
    (void)purpose;
    return fcntl(fd, F_SETFD, FD_CLOEXEC) < 0 ? CURL_SOCKOPT_ERROR : CURL_SOCKOPT_OK;
}

CURL *bb_http_handle(const struct bb_http *http)
{
    CURL *handle = curl_easy_init();
    if (!handle)
        abort();
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(handle, CURLOPT_USERAGENT, "bisectbot/" BB_VERSION);
    curl_easy_setopt(handle, CURLOPT_SOCKOPTFUNCTION, close_on_exec);
    curl_easy_setopt(handle, CURLOPT_BUFFERSIZE, (long)RECEIVE_BUFFER_BYTES);
    curl_easy_setopt(handle, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    curl_easy_setopt(handle, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(handle, CURLOPT_LOW_SPEED_LIMIT, (long)DRIP_BYTES_PER_SECOND);
    curl_easy_setopt(handle, CURLOPT_LOW_SPEED_TIME, (long)DRIP_SECONDS);
    /* With a connection each, one transfer's stall or cancellation cannot touch another. */
    curl_easy_setopt(handle, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    if (http->certificates)
        curl_easy_setopt(handle,
                         bb_dir_exists(http->certificates) ? CURLOPT_CAPATH : CURLOPT_CAINFO,
                         http->certificates);
    return handle;
}

struct waiter {
    struct bb_arena *arena;
    struct bb_http_response *response;
    struct bb_error *err;
    bool done, failed;
};

static void keep_response(void *context, const struct bb_http_response *response,
                          const struct bb_error *err)
{
    struct waiter *waiter = context;
    waiter->done = true;
    if (err) {
        waiter->failed = true;
        *waiter->err = *err;
        return;
    }
    struct bb_http_response *copy = waiter->response;
    *copy = *response;
    copy->url = bb_text_copy(waiter->arena, response->url);
    copy->body = bb_text_slice(waiter->arena, response->body, response->body_len);
    copy->headers = bb_texts_copy(waiter->arena, &response->headers);
}

int bb_http_send(struct bb_arena *arena, struct bb_http *http,
                 const struct bb_http_request *request, struct bb_http_response *response,
                 struct bb_error *err)
{
    struct waiter waiter = {.arena = arena, .response = response, .err = err};
    *response = (struct bb_http_response){.body = ""};
    struct bb_transfer *transfer = bb_http_start(http, request, keep_response, &waiter);
    if (bb_loop_wait(http->loop, &waiter.done, err) == 0)
        return waiter.failed ? -1 : 0;
    bb_http_cancel(transfer);
    return -1;
}

const char *bb_http_header(const struct bb_http_response *response, const char *name)
{
    size_t len = strlen(name);
    for (size_t i = 0; i < response->headers.len; i++) {
        const char *header = response->headers.items[i];
        if (strncasecmp(header, name, len) == 0 && header[len] == ':')
            return header + len + 1 + strspn(header + len + 1, " \t");
    }
    return NULL;
}

bool bb_http_content_range(const struct bb_http_response *response, int64_t *start, int64_t *total)
{
    const char *range = bb_http_header(response, "Content-Range");
    if (!range || strncasecmp(range, "bytes ", 6) != 0 || !strchr(range, '/'))
        return false;
    struct bb_arena arena = {0};
    bool read =
        bb_text_to_count(bb_text_slice(&arena, range + 6, strcspn(range + 6, "-")), start) &&
        bb_text_to_count(strchr(range, '/') + 1, total) && *start < *total;
    bb_arena_release(&arena);
    return read;
}

const char *bb_http_validator(const struct bb_http_response *response)
{
    const char *tag = bb_http_header(response, "ETag");
    return tag && tag[0] && !bb_text_starts(tag, "W/") ? tag
                                                       : bb_http_header(response, "Last-Modified");
}
