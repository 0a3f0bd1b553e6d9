/* HTTP, through libmicrohttpd on the event loop. */
#include "parts.h"

#include "bisectbot/base/buf.h"
#include "bisectbot/base/regex.h"

#include <microhttpd.h>
#include <netdb.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    CONNECTIONS_MAX = 512,
    IDLE_TIMEOUT_S = 15,
    PORT_MAX = 65535,
    /* A body is held until its signature can be checked, so strangers can fill this much. */
    BUFFERED_MAX = 256 << 20,
};

struct bb_listener {
    const struct bb_server *server;
    enum bb_port port;
    struct MHD_Daemon *daemon;
    int epoll_fd;
    uint64_t timer;
    size_t buffered;
};

static enum MHD_Result respond(struct MHD_Connection *connection, struct bb_answer answer)
{
    struct bb_buf body = {0};
    bb_buf_printf(&body, "%s\n", answer.text);
    struct MHD_Response *response =
        MHD_create_response_from_buffer(body.len, body.data, MHD_RESPMEM_MUST_COPY);
    bb_buf_release(&body);
    if (!response)
        return MHD_NO;
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE,
                            answer.type ? answer.type : "text/plain");
    enum MHD_Result result = MHD_queue_response(connection, answer.status, response);
    MHD_destroy_response(response);
    return result;
}

static const char *header(struct MHD_Connection *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

/* What can be answered without the body. The status is 0 if it is needed. */
static struct bb_answer answer_early(struct bb_arena *arena, const struct bb_listener *listener,
                                     struct MHD_Connection *connection, const char *path,
                                     const char *method)
{
    const char *announced = header(connection, MHD_HTTP_HEADER_CONTENT_LENGTH);
    int64_t len = 0;
    if (bb_text_equal(path, "/healthz"))
        return bb_health_answer(arena, listener->server);
    if (listener->port == BB_PORT_METRICS)
        return bb_text_equal(path, "/metrics")
                   ? bb_metrics_answer(arena, listener->server)
                   : bb_plain_answer(MHD_HTTP_NOT_FOUND, "there is only /metrics and /healthz");
    if (!bb_text_equal(path, "/webhook"))
        return bb_plain_answer(MHD_HTTP_NOT_FOUND, "there is only /webhook and /healthz");
    if (!bb_text_equal(method, MHD_HTTP_METHOD_POST))
        return bb_plain_answer(MHD_HTTP_METHOD_NOT_ALLOWED, "/webhook takes POST");
    if (announced && (!bb_text_to_count(announced, &len) || len > BB_PAYLOAD_MAX))
        return bb_plain_answer(MHD_HTTP_CONTENT_TOO_LARGE, "the body is over 25 MiB");
    return (struct bb_answer){0};
}

static struct bb_answer answer_webhook(struct bb_arena *arena, const struct bb_listener *listener,
                                       struct MHD_Connection *connection, const struct bb_buf *body)
{
    struct bb_webhook webhook = {.event = header(connection, "X-GitHub-Event"),
                                 .signature = header(connection, "X-Hub-Signature-256"),
                                 .content_type = header(connection, MHD_HTTP_HEADER_CONTENT_TYPE),
                                 .body = bb_buf_text(body),
                                 .len = body->len};
    return bb_webhook_take(arena, listener->server, &webhook);
}

/* Nothing can be answered in the middle of a body, so one past a limit loses its connection. */
static enum MHD_Result take_chunk(struct bb_listener *listener, struct bb_buf *body,
                                  const char *data, size_t *len)
{
    if (body->len + *len > BB_PAYLOAD_MAX || listener->buffered + *len > BUFFERED_MAX)
        return MHD_NO;
    bb_buf_append(body, data, *len);
    listener->buffered += *len;
    *len = 0;
    return MHD_YES;
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *data, size_t *len, void **body)
{
    struct bb_listener *listener = context;
    (void)version;
    if (*body && *len)
        return take_chunk(listener, *body, data, len);
    struct bb_arena arena = {0};
    struct bb_answer answer = *body ? answer_webhook(&arena, listener, connection, *body)
                                    : answer_early(&arena, listener, connection, path, method);
    if (!answer.status)
        *body = bb_alloc(1, sizeof(struct bb_buf));
    enum MHD_Result result = answer.status ? respond(connection, answer) : MHD_YES;
    bb_arena_release(&arena);
    return result;
}

static void on_completed(void *context, struct MHD_Connection *connection, void **request,
                         enum MHD_RequestTerminationCode code)
{
    struct bb_listener *listener = context;
    struct bb_buf *body = *request;
    (void)connection, (void)code;
    if (body) {
        listener->buffered -= body->len;
        bb_buf_release(body);
    }
    free(body);
    *request = NULL;
}

static void run(void *context)
{
    struct bb_listener *listener = context;
    struct bb_loop *loop = listener->server->context->loop;
    MHD_UNSIGNED_LONG_LONG timeout_ms = 0;
    MHD_run(listener->daemon);
    bb_loop_cancel(loop, listener->timer);
    if (MHD_get_timeout(listener->daemon, &timeout_ms) == MHD_YES)
        listener->timer = bb_loop_after(loop, (int64_t)timeout_ms, run, listener);
}

static void on_ready(void *listener, int fd, short events)
{
    (void)fd, (void)events;
    run(listener);
}

static int resolve(struct bb_arena *arena, const char *address, struct addrinfo **found,
                   struct bb_error *err)
{
    const char *host = bb_regex_capture(arena, "^(?|\\[(.+)\\]|([^:]+)):\\d+$", address);
    const char *port = bb_regex_capture(arena, "^(?:(?:\\[.+\\]|[^:]*):)?(\\d+)$", address);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int64_t number = 0;
    if (!port || !bb_text_to_count(port, &number) || number > PORT_MAX) {
        bb_fail_usage(err, "'%s' is not an address to listen on", address);
        return bb_error_hint(err, "write HOST:PORT, as in 127.0.0.1:8080 or [::1]:8080");
    }
    int code = getaddrinfo(host ? host : "127.0.0.1", port, &hints, found);
    return code ? bb_fail_usage(err, "cannot listen on %s: %s", address, gai_strerror(code)) : 0;
}

static int open_socket(const char *address, const char *flag, struct bb_error *err)
{
    struct bb_arena arena = {0};
    struct addrinfo *found = NULL;
    int status = resolve(&arena, address, &found, err), on = 1;
    bb_arena_release(&arena);
    if (status < 0)
        return -1;
    int fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) < 0 ||
        bind(fd, found->ai_addr, found->ai_addrlen) < 0 || listen(fd, SOMAXCONN) < 0) {
        bb_fail_errno(err, "cannot listen on %s", address);
        status = bb_error_hint(err, "choose another address with %s", flag);
    }
    freeaddrinfo(found);
    if (status < 0 && fd >= 0)
        close(fd);
    return status < 0 ? -1 : fd;
}

static void announce(const struct bb_sink *sink, int fd, const char *path)
{
    struct sockaddr_storage address = {0};
    socklen_t len = sizeof(address);
    char host[NI_MAXHOST], port[NI_MAXSERV];
    if (getsockname(fd, (struct sockaddr *)&address, &len) < 0 ||
        getnameinfo((struct sockaddr *)&address, len, host, sizeof(host), port, sizeof(port),
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0)
        return;
    bool v6 = address.ss_family == AF_INET6;
    bb_info(sink, "listening on http://%s%s%s:%s%s", v6 ? "[" : "", host, v6 ? "]" : "", port,
            path);
}

struct bb_listener *bb_listener_start(const struct bb_server *server, enum bb_port port,
                                      struct bb_error *err)
{
    bool metrics = port == BB_PORT_METRICS;
    int fd = metrics ? open_socket(server->options->metrics_listen, "--metrics-listen", err)
                     : open_socket(server->options->listen, "--listen", err);
    if (fd < 0)
        return NULL;
    struct bb_listener *listener = bb_alloc(1, sizeof(*listener));
    listener->server = server;
    listener->port = port;
    listener->daemon = MHD_start_daemon(MHD_USE_EPOLL, 0, NULL, NULL, on_request, listener,
                                        MHD_OPTION_LISTEN_SOCKET, fd, MHD_OPTION_CONNECTION_LIMIT,
                                        (unsigned)CONNECTIONS_MAX, MHD_OPTION_CONNECTION_TIMEOUT,
                                        (unsigned)IDLE_TIMEOUT_S, MHD_OPTION_NOTIFY_COMPLETED,
                                        on_completed, listener, MHD_OPTION_END);
    if (!listener->daemon) {
        bb_fail_errno(err, "cannot start the HTTP server");
        close(fd);
        free(listener);
        return NULL;
    }
    listener->epoll_fd = MHD_get_daemon_info(listener->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    bb_loop_watch(server->context->loop, listener->epoll_fd, POLLIN, on_ready, listener);
    announce(&server->context->sink, fd, metrics ? "/metrics" : "/webhook");
    return listener;
}

void bb_listener_free(struct bb_listener *listener)
{
    if (!listener)
        return;
    bb_loop_unwatch(listener->server->context->loop, listener->epoll_fd);
    bb_loop_cancel(listener->server->context->loop, listener->timer);
    MHD_stop_daemon(listener->daemon);
    free(listener);
}
