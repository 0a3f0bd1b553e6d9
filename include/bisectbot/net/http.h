/* The one HTTP client, on the event loop. It speaks http and https only. Proxies come from the
 * environment as they do for curl, and certificates from SSL_CERT_FILE, PIP_CERT,
 * REQUESTS_CA_BUNDLE or CURL_CA_BUNDLE. No message shows a URL's credentials or its query.
 *
 * Any status that a server sends is a response. Only the lack of a whole answer is an error. */
#pragma once

#include "bisectbot/base/text.h"
#include "bisectbot/model/event.h"
#include "bisectbot/os/loop.h"

enum bb_redirects {
    /* Up to ten. Of the request's headers only Accept leaves its origin, Authorization goes
     * with the first request alone, https never gives way to http, and only 307 and 308 repeat
     * a method other than GET or HEAD. */
    BB_REDIRECTS_FOLLOW,
    BB_REDIRECTS_RETURN, /* the 3xx answer is the response */
};

/* Zeroed fields ask for the defaults. Everything is copied when the transfer starts. */
struct bb_http_request {
    const char *method; /* default: GET */
    const char *url;
    struct bb_texts headers; /* "Name: value" */
    const char *body;
    size_t body_len;
    const char *range; /* "0-99", or "-100" for the last hundred bytes */
    bool range_only;   /* if the host ignores the range, answer 200 at once, without the body */
    bool use_netrc;    /* take a host's password from ~/.netrc */

    int64_t max_bytes;          /* of the body; default: 64 MiB, or 16 GiB into a file */
    int64_t connect_timeout_ms; /* default: 20 s */
    int64_t stall_timeout_ms;   /* without a byte; default: 60 s */

    /* Lost connections, stalls and 408, 425, 429, 499, 500, 502, 503, 504 and 52x are tried again,
     * after a growing pause or the host's Retry-After. The default is 5 attempts for GET and
     * HEAD, and 1 for other methods, which may have taken effect. */
    int attempts;
    int64_t backoff_ms; /* the first pause; default: 500 ms */

    enum bb_redirects redirects;
    /* Optional: a redirect to a URL that this refuses is an error. */
    bool (*allow_redirect)(void *context, const char *url);
    void *redirect_context;

    /* Optional: a 2xx body goes to this file, and the response's is empty. A transfer that broke
     * off, in this process or an earlier one, continues if the host shows that the bytes are still
     * the same; what that takes is kept in FILE.resume until the end. The caller locks the file. */
    const char *file;
    bool file_is_checked; /* the caller checks its hash, so continue without that proof too */
    const char *label;    /* optional: report progress under this name */
};

struct bb_http_response {
    int status;
    const char *url;         /* the last one, after redirects */
    struct bb_texts headers; /* "Name: value" */
    const char *body;        /* followed by a NUL */
    size_t body_len;
    int64_t received_bytes; /* of bodies, over all attempts */
};

struct bb_http;
struct bb_transfer;

/* The sink, which may be NULL, hears of progress and retries. */
BB_NEVER_NULL struct bb_http *bb_http_new(struct bb_loop *loop, const struct bb_sink *sink);
/* Cancels the transfers that are left. */
void bb_http_free(struct bb_http *http);
/* Trust the certificates in this file or folder, unless the environment names others. */
void bb_http_trust(struct bb_http *http, const char *path);

/* `done` comes once, from the loop, with either a response or an error. Both last only for the
 * call, and so does the transfer. */
BB_NEVER_NULL struct bb_transfer *
bb_http_start(struct bb_http *http, const struct bb_http_request *request,
              void (*done)(void *context, const struct bb_http_response *response,
                           const struct bb_error *err),
              void *context);
/* `done` is not called afterwards. NULL is ignored. */
void bb_http_cancel(struct bb_transfer *transfer);

/* Starts a transfer and waits for it. */
int bb_http_send(struct bb_arena *arena, struct bb_http *http,
                 const struct bb_http_request *request, struct bb_http_response *response,
                 struct bb_error *err);

/* The value of the first header of that name, in any case, or NULL. */
const char *bb_http_header(const struct bb_http_response *response, const char *name);
/* Where a 206 body starts, and the size of the whole. False if the response does not say. */
bool bb_http_content_range(const struct bb_http_response *response, int64_t *start, int64_t *total);
/* What changes when the resource's bytes do: its strong ETag, else its date, else NULL. */
const char *bb_http_validator(const struct bb_http_response *response);
