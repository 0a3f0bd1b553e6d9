#include "support.h"

#include "bisectbot/os/blobs.h"

#include <signal.h>
#include <string.h>

static struct bb_capture run(struct fixture *f, const char *script, int64_t timeout_ms,
                             const char *input)
{
    struct bb_command command = {
        .argv = BB_TEXTS("bash", "-c", script), .dir = f->dir, .timeout_ms = timeout_ms};
    struct bb_capture capture = {0};
    assert_ok(f, bb_process_run(&f->arena, f->loop, &command, input, &capture, &f->err));
    return capture;
}

static void test_streams_and_exit_code(void **state)
{
    struct bb_capture capture = run(*state, "cat; echo problem >&2; exit 7", 0, "input");
    assert_string_equal(capture.out, "input");
    assert_string_equal(capture.err, "problem\n");
    assert_int_equal(capture.status.code, 7);
}

static void test_a_signal_is_reported(void **state)
{
    assert_int_equal(run(*state, "kill -SEGV $$", 0, NULL).status.signal, SIGSEGV);
}

static void test_a_timeout_ends_the_whole_group(void **state)
{
    assert_true(run(*state, "flock lock sleep 600 & wait", 300, NULL).status.timed_out);
    assert_string_equal(fixture_shell(*state, "flock -w 60 lock echo free"), "free");
}

static void test_never_started_is_an_error(void **state)
{
    struct fixture *f = *state;
    struct bb_command command = {.argv = BB_TEXTS("no-such-program-anywhere")};
    struct bb_capture capture;
    assert_int_equal(bb_process_run(&f->arena, f->loop, &command, NULL, &capture, &f->err), -1);
    assert_contains(f->err.message, "cannot start 'no-such-program-anywhere'");
}

static void test_a_signal_interrupts_waiting(void **state)
{
    struct fixture *f = *state;
    raise(SIGINT);
    assert_int_equal(bb_loop_sleep(f->loop, 600000, &f->err), -1);
    assert_int_equal(f->err.kind, BB_ERROR_CANCELLED);
    bb_loop_resume(f->loop);
    assert_ok(f, bb_loop_sleep(f->loop, 1, &f->err));
}

static void test_a_damaged_blob_is_dropped(void **state)
{
    struct fixture *f = *state;
    const char *dir = fixture_path(f, "blobs"), *sha256 = NULL;
    assert_ok(f, bb_blob_import(&f->arena, dir, fixture_write(f, "a", "abc"), &sha256, &f->err));
    assert_string_equal(sha256, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    fixture_shell(f, "touch blobs/*");
    assert_true(bb_blob_verify(dir, sha256));
    fixture_shell(f, "chmod u+w blobs/*; for blob in blobs/*; do printf abd > $blob; done");
    assert_false(bb_blob_verify(dir, sha256));
    assert_string_equal(fixture_shell(f, "ls blobs"), "");
}

static void test_removing_a_tree_follows_no_link(void **state)
{
    struct fixture *f = *state;
    fixture_shell(f, "mkdir -p kept tree/sub; touch kept/a; ln -s ../../kept tree/sub/link");
    assert_ok(f, bb_tree_remove(fixture_path(f, "tree"), &f->err));
    assert_string_equal(fixture_shell(f, "find . -mindepth 1"), "./kept\n./kept/a");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        fixture_test(test_streams_and_exit_code),
        fixture_test(test_a_signal_is_reported),
        fixture_test(test_a_timeout_ends_the_whole_group),
        fixture_test(test_never_started_is_an_error),
        fixture_test(test_a_signal_interrupts_waiting),
        fixture_test(test_a_damaged_blob_is_dropped),
        fixture_test(test_removing_a_tree_follows_no_link),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
