/* What people are shown of a running step. */
#include "support.h"

#include "bisectbot/report/status.h"
#include "bisectbot/report/step_output.h"
#include "cli/progress.h"

#include <fcntl.h>
#include <unistd.h>

#define KEY "-----BEGIN PRIVATE KEY-----\nfirstline\nsecondline\n-----END PRIVATE KEY-----\n"

static const struct bb_activity build = {
    .step = "build.run",
    .candidate = "9be1d20",
    .runner = "gpu-1",
    .seconds = 720,
    .expected_seconds = 4260,
    .last_lines = "[1/9] one.c\n\033[1m[2/9]\033[0m\ttwo.c hunter2hunter2\r\n\n[3/9] hunter2",
};

static const char *shown(struct fixture *fixture, struct bb_progress *progress,
                         struct bb_activity *items, size_t len)
{
    struct bb_activities running = {.items = items, .len = len};
    struct bb_sink sink = bb_progress_sink(progress);
    struct bb_bytes said;
    const char *path = fixture_path(fixture, "stderr");
    int usual = dup(STDERR_FILENO), file = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    dup2(file, STDERR_FILENO);
    bb_sink_emit(&sink, &(struct bb_event){.kind = BB_EVENT_RUNNING, .running = &running});
    dup2(usual, STDERR_FILENO);
    close(usual);
    close(file);
    assert_ok(fixture, bb_file_read(&fixture->arena, path, 1 << 20, &said, &fixture->err));
    return said.data;
}

static void a_terminal_shows_the_times_and_the_latest_line(void **state)
{
    struct bb_progress progress = {.terminal = true, .secrets = BB_TEXTS("hunter2hunter2")};
    struct bb_activity running[] = {build, build};
    assert_string_equal(shown(*state, &progress, running, 1),
                        "build.run for 9be1d20 on gpu-1: 12 min of about 71 min\n"
                        "  | [2/9] two.c ***");
    running[0].seconds = 4800;
    running[0].last_lines = "-----BEGIN PRIVATE KEY-----\nfirstline\n";
    assert_string_equal(shown(*state, &progress, running, 2),
                        "\r\033[K\033[A\r\033[K"
                        "build.run for 9be1d20 on gpu-1: 80 min (last time 71 min)\n"
                        "  | ***\n"
                        "and 1 more, which `bisectbot status` lists");
    assert_string_equal(shown(*state, &progress, NULL, 0), "\r\033[K\033[A\r\033[K\033[A\r\033[K");
}

static void a_log_gets_a_line_now_and_then(void **state)
{
    struct bb_progress progress = {0}, quiet = {.quiet = true};
    struct bb_activity step = build;
    step.seconds = 59;
    step.last_lines = "##[error]no\n";
    assert_string_equal(shown(*state, &progress, &step, 1), "");
    step.seconds = 60;
    assert_string_equal(shown(*state, &quiet, &step, 1), "");
    assert_string_equal(
        shown(*state, &progress, &step, 1),
        "still running build.run for 9be1d20 on gpu-1: 60 s of about 71 min | ## [error]no\n");
    assert_string_equal(shown(*state, &progress, &step, 1), "");
}

static void output_is_redacted_wherever_it_is_split(void **state)
{
    struct bb_arena *arena = &((struct fixture *)*state)->arena;
    static const char output[] = "a ghp_abcdefghijklmnopqrstuvwxyz \xc3\xa9\0\n" KEY
                                 "::error::x\nb two\nlines! hunter\033[1m2hunter2\nend";
    struct bb_texts secrets = BB_TEXTS("two\nlines!", "hunter2hunter2");
    for (size_t size = 1; size < sizeof(output); size++) {
        struct bb_buf pending = {0}, text = {0};
        for (size_t at = 0; at < sizeof(output) - 1; at += size) {
            bb_buf_append(&pending, output + at, BB_MIN(size, sizeof(output) - 1 - at));
            bb_buf_puts(&text, bb_step_output_take(arena, &pending, &secrets));
        }
        assert_string_equal(bb_buf_finish(&pending, arena), "end");
        assert_string_equal(bb_buf_finish(&text, arena),
                            "a *** \xc3\xa9\xef\xbf\xbd\n***\n: :error::x\nb *** ***\n");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        fixture_test(a_terminal_shows_the_times_and_the_latest_line),
        fixture_test(a_log_gets_a_line_now_and_then),
        fixture_test(output_is_redacted_wherever_it_is_split),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
