#include "host.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void hear(void *context, const struct bb_event *event)
{
    struct host *host = context;
    if (event->kind == BB_EVENT_TRANSFER)
        host->last_transfer = *event;
    else
        bb_buf_printf(&host->said, "%s\n", event->text);
}

static void take_greeting(void *context, int stream, const char *data, size_t len)
{
    struct host *host = context;
    (void)stream;
    bb_buf_append(&host->greeting, data, len);
    host->ready = strchr(bb_buf_text(&host->greeting), '\n') != NULL;
}

static void exited(void *context, const struct bb_exit *status)
{
    struct host *host = context;
    (void)status;
    host->ready = true;
}

static void start(struct host *host, const char *certificate)
{
    struct fixture *fixture = host->fixture;
    struct bb_command command = {.argv =
                                     BB_TEXTS("python3", "-IS", BB_SOURCE_DIR "/tests/unit/host.py",
                                              fixture_path(fixture, "www"), certificate)};
    struct bb_process_handlers handlers = {
        .output = take_greeting, .exited = exited, .context = host};
    command.argv.len -= !certificate;
    host->ready = false;
    bb_buf_truncate(&host->greeting, 0);
    host->process = bb_process_start(fixture->loop, &command, &handlers, &fixture->err);
    assert_ok(fixture,
              host->process ? bb_loop_wait(fixture->loop, &host->ready, &fixture->err) : -1);
    const char *greeting = bb_text_trim(&fixture->arena, bb_buf_text(&host->greeting));
    assert_contains(greeting, " http://127.0.0.1:");
    struct bb_texts urls = bb_text_split(&fixture->arena, greeting, ' ');
    host->url = urls.items[0];
    host->other_url = urls.items[1];
}

int host_setup(void **state)
{
    struct host *host = bb_alloc(1, sizeof(*host));
    fixture_setup(state);
    host->fixture = *state;
    host->sink = (struct bb_sink){hear, host};
    *state = host;
    setenv("no_proxy", "127.0.0.1", 1);
    host_put(host, "requests.log", "");
    start(host, NULL);
    return 0;
}

int host_teardown(void **state)
{
    struct host *host = *state;
    bb_process_free(host->process);
    bb_buf_release(&host->greeting);
    bb_buf_release(&host->said);
    *state = host->fixture;
    free(host);
    return fixture_teardown(state);
}

void host_use_certificate(struct host *host, const char *path)
{
    bb_process_free(host->process);
    start(host, path);
}

const char *host_url(struct host *host, const char *path)
{
    return bb_text_format(&host->fixture->arena, "%s/%s", host->url, path);
}

void host_put(struct host *host, const char *path, const char *text)
{
    fixture_write(host->fixture, bb_path_join(&host->fixture->arena, "www", path), text);
}

void host_fault(struct host *host, const char *path, const char *actions)
{
    host_put(host, bb_text_format(&host->fixture->arena, "%s.faults", path), actions);
}

const char *host_requests(struct host *host)
{
    struct fixture *fixture = host->fixture;
    struct bb_bytes log;
    assert_ok(fixture, bb_file_read(&fixture->arena, fixture_path(fixture, "www/requests.log"), 0,
                                    &log, &fixture->err));
    host_put(host, "requests.log", "");
    return log.data;
}

const char *fixture_wheels(struct fixture *fixture, const char *code)
{
    struct bb_command command = {
        .argv = BB_TEXTS("python3", "-BS", "-c",
                         bb_text_format(&fixture->arena, "from wheels import *\n%s", code)),
        .env = BB_TEXTS("PYTHONPATH=" BB_SOURCE_DIR "/tests/unit"),
        .dir = fixture->dir,
    };
    struct bb_capture capture;
    assert_ok(fixture, bb_process_run(&fixture->arena, fixture->loop, &command, NULL, &capture,
                                      &fixture->err));
    assert_string_equal(capture.err, "");
    return bb_text_trim(&fixture->arena, capture.out);
}
