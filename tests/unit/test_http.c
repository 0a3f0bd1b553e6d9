#include "host.h"

#include "bisectbot/net/http.h"
#include "bisectbot/net/url.h"

#include <stdlib.h>
#include <string.h>

enum {
    FILE_BYTES = 300000
};

static int attempt(struct host *host, struct bb_http_request request,
                   struct bb_http_response *response)
{
    struct fixture *fixture = host->fixture;
    struct bb_http *http = bb_http_new(fixture->loop, &host->sink);
    request.backoff_ms = 1;
    int status = bb_http_send(&fixture->arena, http, &request, response, &fixture->err);
    bb_http_free(http);
    return status;
}

static struct bb_http_response answer(struct host *host, struct bb_http_request request)
{
    struct bb_http_response response;
    assert_ok(host->fixture, attempt(host, request, &response));
    return response;
}

static const char *failure(struct host *host, struct bb_http_request request)
{
    struct bb_http_response response;
    assert_int_equal(attempt(host, request, &response), -1);
    return bb_error_line(&host->fixture->arena, &host->fixture->err);
}

static struct bb_http_request get(struct host *host, const char *path)
{
    return (struct bb_http_request){.url = host_url(host, path)};
}

static void sends_methods_headers_and_bodies(void **state)
{
    struct host *host = *state;
    struct bb_http_request request = get(host, "echo");
    host_fault(host, "echo", "always echo");
    request.method = "PATCH";
    request.headers = BB_TEXTS("X-Note: hello");
    request.body = "a\0b";
    request.body_len = 3;
    struct bb_http_response response = answer(host, request);
    assert_contains(response.body, "PATCH\n");
    assert_contains(response.body, "X-Note: hello");
    assert_memory_equal(response.body + response.body_len - 3, "a\0b", 3);
    assert_non_null(bb_http_header(&response, "content-length"));
    assert_null(bb_http_header(&response, "content"));
    assert_int_equal(answer(host, get(host, "missing")).status, 404);
    request.headers = BB_TEXTS("Authorization: secret\nHost: elsewhere");
    assert_string_equal(failure(host, request),
                        "the value for the header Authorization holds a line break");
}

static void retries_what_passes_and_nothing_else(void **state)
{
    struct host *host = *state;
    host_put(host, "page", "text");
    host_fault(host, "page", "status 500\nreset\nstatus 429 Retry-After:1\ncut 2");
    assert_string_equal(answer(host, get(host, "page")).body, "text");
    assert_contains(bb_buf_text(&host->said), "HTTP 429; trying again in 1.0 s");
    host_requests(host);

    host_fault(host, "page", "status 403\nstatus 429 Retry-After:3600\nalways status 503");
    assert_int_equal(answer(host, get(host, "page")).status, 403);
    assert_int_equal(answer(host, get(host, "page")).status, 429);
    assert_int_equal(answer(host, get(host, "page")).status, 503);
    assert_int_equal(strlen(host_requests(host)), 7 * strlen("GET /page whole\n"));
}

static void gives_up_on_a_stall(void **state)
{
    struct host *host = *state;
    struct bb_http_request request = get(host, "page");
    host_fault(host, "page", "always stall");
    request.stall_timeout_ms = 50;
    request.attempts = 2;
    assert_contains(failure(host, request), "nothing arrived for 0.05 s");
}

static void never_sends_a_post_twice(void **state)
{
    struct host *host = *state;
    struct fixture *fixture = host->fixture;
    struct bb_http *http = bb_http_new(fixture->loop, NULL);
    struct bb_http_request request = get(host, "page");
    struct bb_http_response response;
    host_fault(host, "page", "echo\nreset\nstatus 502\necho");
    /* This leaves a connection open, on which libcurl would repeat a request that got no answer. */
    assert_ok(fixture, bb_http_send(&fixture->arena, http, &request, &response, &fixture->err));
    request.method = "POST";
    assert_int_equal(bb_http_send(&fixture->arena, http, &request, &response, &fixture->err), -1);
    assert_int_equal(answer(host, request).status, 502);
    assert_string_equal(host_requests(host),
                        "GET /page whole\nPOST /page whole\nPOST /page whole\n");
    bb_http_free(http);
}

static bool refuse(void *context, const char *url)
{
    (void)context;
    (void)url;
    return false;
}

static void keeps_secrets_from_redirects(void **state)
{
    struct host *host = *state;
    struct bb_arena *arena = &host->fixture->arena;
    struct bb_http_request request = get(host, "old");
    host_fault(host, "echo", "always echo");
    host_fault(host, "old", "always status 302 Location:/echo");
    request.headers = BB_TEXTS("Authorization: token secret", "X-Key: private", "Accept: text/x");
    const char *seen = answer(host, request).body;
    assert_null(strstr(seen, "secret"));
    assert_contains(seen, "X-Key: private");

    host_fault(host, "old",
               bb_text_format(arena, "always status 307 Location:%s/echo", host->other_url));
    request.url = bb_text_replace(arena, request.url, "//", "//user:password@");
    seen = answer(host, request).body;
    assert_null(strstr(seen, "Authorization"));
    assert_null(strstr(seen, "private"));
    assert_contains(seen, "Accept: text/x");

    request.allow_redirect = refuse;
    assert_contains(failure(host, request), "which is not allowed");
    assert_null(strstr(failure(host, request), "password"));
    request.redirects = BB_REDIRECTS_RETURN;
    assert_int_equal(answer(host, request).status, 307);
}

static void refuses_endless_and_local_redirects(void **state)
{
    struct host *host = *state;
    const char *local = fixture_write(host->fixture, "private", "text");
    host_fault(host, "loop", "always status 301 Location:loop");
    assert_contains(failure(host, get(host, "loop")), "ten redirects");
    host_fault(host, "out",
               bb_text_format(&host->fixture->arena, "status 302 Location:file://%s", local));
    assert_contains(failure(host, get(host, "out")), "no http or https address");
    assert_contains(failure(host, (struct bb_http_request){.url = local}), "not an http");
}

static const char *put_file(struct host *host, char fill)
{
    char *text = bb_arena_alloc(&host->fixture->arena, FILE_BYTES + 1, 1);
    for (size_t i = 0; i < FILE_BYTES; i++)
        text[i] = (char)(fill + (char)(i % 7));
    host_put(host, "file", text);
    return text;
}

static struct bb_http_request download(struct host *host)
{
    struct bb_http_request request = get(host, "file");
    request.file = fixture_path(host->fixture, "saved");
    request.label = "file";
    return request;
}

static void assert_saved(struct host *host, const char *text)
{
    struct fixture *fixture = host->fixture;
    struct bb_bytes saved;
    assert_ok(fixture, bb_file_read(&fixture->arena, fixture_path(fixture, "saved"), 0, &saved,
                                    &fixture->err));
    assert_true(!strcmp(saved.data, text));
    assert_false(bb_file_exists(fixture_path(fixture, "saved.resume")));
}

static void limits_sizes_and_serves_ranges(void **state)
{
    struct host *host = *state;
    struct bb_http_request request = get(host, "file"), to_file = download(host);
    put_file(host, 'a');
    request.max_bytes = to_file.max_bytes = 1000;
    assert_contains(failure(host, request), "the limit for its body is 1000 bytes");
    assert_contains(failure(host, to_file), "too large");
    request.range = "1-3";
    request.range_only = true;
    assert_string_equal(answer(host, request).body, "bcd");
    host_fault(host, "file", "no_ranges");
    struct bb_http_response response = answer(host, request);
    assert_int_equal(response.status, 200);
    assert_int_equal(response.received_bytes, 0);
}

static void continues_a_download_that_breaks_off(void **state)
{
    struct host *host = *state;
    struct bb_http_request request = download(host);
    const char *text = put_file(host, 'a');
    host_fault(host, "file", "always cut 70000");
    request.attempts = 2;
    assert_int_equal(answer(host, request).received_bytes, FILE_BYTES);
    assert_saved(host, text);
    assert_contains(host_requests(host), "GET /file bytes=280000-\n");
    assert_true(host->last_transfer.finished);
    assert_int_equal(host->last_transfer.done_bytes, FILE_BYTES);
    assert_int_equal(host->last_transfer.total_bytes, FILE_BYTES);
}

static void never_joins_parts_of_different_files(void **state)
{
    struct host *host = *state;
    const char *const faults[] = {"cut 1000", "cut 1000\nno_if_range", "cut 1000 untagged",
                                  "cut 1000\nno_ranges", "cut 1000\nstatus 416"};
    struct bb_http_request request = download(host);
    request.attempts = 1;
    for (size_t i = 0; i < BB_COUNT(faults); i++) {
        put_file(host, 'a');
        host_fault(host, "file", faults[i]);
        assert_contains(failure(host, request), "no whole answer");
        const char *text = put_file(host, 'A');
        assert_int_equal(answer(host, request).status, 200);
        assert_saved(host, text);
    }
}

static void trusts_the_named_certificates_only(void **state)
{
    struct host *host = *state;
    struct bb_arena *arena = &host->fixture->arena;
    const char *certificate = fixture_path(host->fixture, "host.pem");
    fixture_shell(host->fixture,
                  "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes "
                  "-subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout key -out crt 2>&1\n"
                  "cat key crt > host.pem");
    host_use_certificate(host, certificate);
    host_put(host, "page", "text");
    unsetenv("SSL_CERT_FILE");
    unsetenv("PIP_CERT");
    assert_contains(failure(host, get(host, "page")), "certificate");
    assert_contains(host->fixture->err.hint, "SSL_CERT_FILE");
    setenv("PIP_CERT", certificate, 1);
    assert_string_equal(answer(host, get(host, "page")).body, "text");
    host_fault(host, "page", bb_text_format(arena, "status 302 Location:%s/page", host->other_url));
    assert_contains(failure(host, get(host, "page")), "from https to http");
    unsetenv("PIP_CERT");
}

static void count_call(void *calls, const struct bb_http_response *response,
                       const struct bb_error *err)
{
    (void)response;
    (void)err;
    ++*(int *)calls;
}

static void runs_transfers_side_by_side_and_cancels_them(void **state)
{
    struct host *host = *state;
    struct fixture *fixture = host->fixture;
    struct bb_http *http = bb_http_new(fixture->loop, NULL);
    struct bb_http_request stalled = get(host, "stalled"), quick = get(host, "missing");
    struct bb_http_response response;
    int calls = 0;
    host_fault(host, "stalled", "always stall");
    struct bb_transfer *first = bb_http_start(http, &stalled, count_call, &calls);
    bb_http_start(http, &stalled, count_call, &calls);
    assert_ok(fixture, bb_http_send(&fixture->arena, http, &quick, &response, &fixture->err));
    bb_http_cancel(first);
    bb_loop_interrupt(fixture->loop);
    assert_int_equal(bb_http_send(&fixture->arena, http, &stalled, &response, &fixture->err), -1);
    assert_int_equal(fixture->err.kind, BB_ERROR_CANCELLED);
    bb_http_free(http);
    assert_int_equal(calls, 0);
}

static void resolves_and_shows_urls(void **state)
{
    struct bb_arena *arena = &((struct fixture *)*state)->arena;
    const char *const links[][2] = {
        {"a%2Bb.whl#sha256=1", "https://u:p@h.test/x/y/a%2Bb.whl"},
        {"../z/a b", "https://u:p@h.test/x/z/a%20b"},
        {"/root?sig=1", "https://u:p@h.test/root?sig=1"},
        {"https://h.test/same", "https://u:p@h.test/same"},
        {"//other.test/a", "https://other.test/a"},
        {"https://h.test:8443/a", "https://h.test:8443/a"},
    };
    for (size_t i = 0; i < BB_COUNT(links); i++)
        assert_string_equal(bb_url_resolve(arena, "https://u:p@h.test/x/y/", links[i][0]),
                            links[i][1]);
    assert_string_equal(bb_url_shown(arena, "https://u:p@ss@h.test/a@b?token=1"),
                        "https://h.test/a@b");
    assert_string_equal(bb_url_shown(arena, "https://u:pa/ss@h.test/a"), "https://h.test/a");
    assert_string_equal(bb_url_shown(arena, "http://h.test:80/a@b"), "http://h.test:80/a@b");
    const char *path = "/a b/caf\xc3\xa9/50%+#?";
    assert_string_equal(bb_url_to_path(arena, bb_url_from_path(arena, path)), path);
    assert_null(bb_url_to_path(arena, "file:///a%00b"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        host_test(sends_methods_headers_and_bodies),
        host_test(retries_what_passes_and_nothing_else),
        host_test(gives_up_on_a_stall),
        host_test(never_sends_a_post_twice),
        host_test(keeps_secrets_from_redirects),
        host_test(refuses_endless_and_local_redirects),
        host_test(limits_sizes_and_serves_ranges),
        host_test(continues_a_download_that_breaks_off),
        host_test(never_joins_parts_of_different_files),
        host_test(trusts_the_named_certificates_only),
        host_test(runs_transfers_side_by_side_and_cancels_them),
        fixture_test(resolves_and_shows_urls),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
