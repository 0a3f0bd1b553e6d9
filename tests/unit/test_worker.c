/* What a worker's slot keeps between requests, and what a clean request leaves behind. */
#include "rig.h"

#include "bisectbot/runner/live.h"

#include <fcntl.h>
#include <pty.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static struct bb_request clean(struct bb_request request)
{
    request.clean = true;
    return request;
}

static bool has_sandbox(struct rig *rig)
{
    struct bb_runner_check check;
    assert_ok(rig->fixture, bb_pool_check(rig->arena, rig_pool(rig), "local", &check, rig->err));
    return check.sandboxed;
}

static void a_clean_test_starts_from_what_prepare_left(void **state)
{
    struct rig *rig = *state;
    rig->config.test.keep = BB_TEXTS("kept");
    rig->config.test.prepare = "echo prepare >> $LOG; mkdir -p data ~/models/empty\n"
                               "echo p | tee data/a data/b ~/models/a > ~/models/b";
    rig->config.test.setup = "echo setup >> $LOG";
    rig->config.test.run = "for f in data/[abc] ~/models/[abc] kept out /tmp/t; do\n"
                           "  [ ! -e $f ] || printf '%s=%s ' ${f#~/} $(tr -d '\\n' <$f); done\n"
                           "[ -d ~/models/empty ]; rm -f data/b ~/models/b\n"
                           "echo t | tee -a data/a data/c ~/models/a ~/models/c kept out >> /tmp/t";
    if (!has_sandbox(rig))
        skip();
    const char *prepared = "data/a=p data/b=p models/a=p models/b=p ";
    assert_string_equal(rig_output(rig, rig_test(rig, "one")), prepared);
    assert_string_equal(rig_output(rig, rig_test(rig, "two")),
                        "data/a=pt data/c=t models/a=pt models/c=t kept=t ");
    assert_string_equal(rig_output(rig, clean(rig_test(rig, "two"))), prepared);
    assert_string_equal(rig_output(rig, clean(rig_test(rig, "two"))), prepared);
    assert_contains(rig_output(rig, rig_test(rig, "two")), "models/a=ptt models/c=tt");
    assert_string_equal(rig_log(rig), "prepare setup setup setup setup setup");
}

static void what_prepare_found_in_a_kept_folder_is_not_clean(void **state)
{
    struct rig *rig = *state;
    rig->config.test.keep = BB_TEXTS("kept");
    rig->config.test.prepare = "mkdir -p kept; touch kept/prepared";
    rig->config.test.run = "echo kept/*; touch kept/tested";
    rig_output(rig, rig_test(rig, "one"));
    fixture_shell(rig->fixture, "git -C down commit -q --allow-empty -m next");
    assert_string_equal(rig_output(rig, rig_test(rig, "one")), "kept/prepared kept/tested\n");
    assert_string_equal(rig_output(rig, clean(rig_test(rig, "one"))), "kept/prepared\n");
}

static void without_a_sandbox_the_home_folder_is_shared(void **state)
{
    struct rig *rig = *state;
    rig->config.steps.sandbox = BB_SANDBOX_OFF;
    struct bb_request request = clean(rig_test(rig, "one"));
    assert_true(rig_run(rig, &request).shared_home);
}

static void a_clean_build_starts_empty_and_leaves_its_folder(void **state)
{
    struct rig *rig = *state;
    rig->config.build.keep = BB_TEXTS("kept");
    rig->config.build.run = "cat value | tee -a kept >> ~/cache; echo $(cat kept) / $(cat ~/cache)";
    if (!has_sandbox(rig))
        skip();
    struct bb_request second = rig_build(rig, "two");
    second.build.key = "two";
    rig_output(rig, rig_build(rig, "one"));
    assert_string_equal(rig_output(rig, second), "1 2 / 1 2\n");
    assert_string_equal(rig_output(rig, clean(second)), "2 / 2\n");
    rig_output(rig, clean(rig_test(rig, "one")));
    assert_string_equal(rig_output(rig, rig_build(rig, "one")), "2 1 / 1 2 1\n");
}

static void a_clean_test_builds_again_only_if_a_test_changed_the_build(void **state)
{
    struct rig *rig = *state;
    rig->config.test.path = "extra/down";
    rig->config.build.keep = BB_TEXTS("built");
    rig->config.build.run = "mkdir -p built; [ -e built/a ] || cp value built/a; echo >> built/n";
    rig->config.test.run = "cd $BISECT_SOURCE; echo built/* $(cat built/a) $(wc -l < built/n)\n"
                           "touch built/stray; [ -z $BISECT_TESTS ] || echo spoilt > built/a";
    struct bb_request request = clean(rig_test(rig, "one"));
    request.test.build_source = true;
    assert_true(rig_run(rig, &request).built);
    request.test.tests = BB_TEXTS("spoil");
    assert_string_equal(rig_output(rig, request), "built/a built/n 1 1\n");
    assert_string_equal(rig_output(rig, request), "built/a built/n 1 2\n");
    request.test.clean_build = true;
    assert_string_equal(rig_output(rig, request), "built/a built/n 1 1\n");
}

static void a_dependency_has_its_own_kept_folders_and_timeout(void **state)
{
    struct rig *rig = *state;
    rig->config.build.keep = BB_TEXTS("theirs");
    struct bb_request request = rig_build(rig, "one");
    request.build.sibling = "loom";
    request.build.script = "ls; touch ours theirs";
    request.build.keep = BB_TEXTS("ours");
    rig_output(rig, request);
    assert_string_equal(rig_output(rig, request), "ours\nsame\nvalue\n");
    request.build.script = "sleep 1000";
    request.build.timeout_ms = 1500;
    assert_int_equal(rig_run(rig, &request).ending, BB_ENDED_TIMED_OUT);
}

static void a_build_is_fetched_by_a_script_of_the_downstream(void **state)
{
    struct rig *rig = *state;
    rig->config.build.fetch = "[ $BISECT_VERSION = 1 ] || exit 125\n"
                              "echo $BISECT_COMMIT $(cat code) > $BISECT_OUT/got";
    struct bb_request request = rig_test(rig, NULL);
    request.kind = BB_REQUEST_BUILD;
    request.build.fetch = true;
    request.commit = "abc";
    request.version = "1";
    struct bb_result result = rig_run(rig, &request);
    assert_int_equal(result.products.len, 1);
    assert_string_equal(rig_blob(rig, result.products.items[0].sha256), "abc old\n");
    request.version = "2";
    assert_int_equal(rig_run(rig, &request).ending, BB_ENDED_UNTESTABLE);
}

static void a_killed_test_is_a_result(void **state)
{
    struct rig *rig = *state;
    rig->config.test.run = "case $BISECT_VERSION in child) sh -c 'kill -9 $$'; true;;\n"
                           "shell) kill -9 $$;; group) kill -9 0;; esac";
    const char *const victims[] = {"child", "shell", "group"};
    for (int sandbox = 0; sandbox < 2; sandbox++) {
        rig_restart(rig);
        rig->config.steps.sandbox = sandbox ? BB_SANDBOX_AUTO : BB_SANDBOX_OFF;
        for (size_t i = 0; i < BB_COUNT(victims); i++) {
            struct bb_request request = rig_test(rig, NULL);
            request.version = victims[i];
            struct bb_result result = rig_run(rig, &request);
            assert_int_equal(result.ending, BB_ENDED_FAILED);
            assert_int_equal(result.signal, SIGKILL);
        }
    }
}

struct watcher {
    struct rig *rig;
    struct bb_buf followed;
    bool done;
};

static void on_followed(void *context, const char *data, size_t len)
{
    struct watcher *watcher = context;
    bb_buf_append(&watcher->followed, data, len);
    fixture_write(watcher->rig->fixture, "shared/go", "");
}

static void on_done(void *context, const struct bb_result *result, const struct bb_error *err)
{
    (void)result;
    ((struct watcher *)context)->done = !err;
}

static void output_can_be_followed_while_the_step_runs(void **state)
{
    struct rig *rig = *state;
    const char *dir = fixture_path(rig->fixture, "state");
    rig->config.test.setup = "echo ready";
    rig->config.test.run = "echo waiting; until [ -e ${LOG%log}go ]; do sleep .05; done; echo end";
    fixture_write(rig->fixture, "state/live/left-by-a-crash", "");
    fixture_write(rig->fixture, "state/live/left-by-a-crash.json", "{}");
    struct watcher watcher = {.rig = rig};
    struct bb_request request = rig_test(rig, NULL);
    bb_task_describe(bb_pool_submit(rig_pool(rig), &request, on_done, &watcher), "j", "t", "it");
    struct bb_activities running = {0};
    while (!running.len || !bb_text_equal(running.items->step, "test.run")) {
        assert_ok(rig->fixture, bb_loop_sleep(rig->fixture->loop, 5, rig->err));
        assert_false(watcher.done);
        running = bb_live_list(rig->arena, dir);
    }
    assert_int_equal(running.len, 1);
    assert_string_equal(running.items->job, "j");
    assert_string_equal(running.items->trial, "t");
    assert_string_equal(running.items->runner, "local");

    struct bb_live_reader reader = {on_followed, &watcher, true};
    assert_ok(rig->fixture,
              bb_live_read(rig->fixture->loop, dir, running.items, &reader, rig->err));
    assert_true(watcher.done);
    assert_string_equal(bb_buf_finish(&watcher.followed, rig->arena), "ready\nwaiting\nend\n");
    assert_string_equal(fixture_shell(rig->fixture, "ls -A state/live"), "");
}

/* Runs a shell with these as this process's standard input and output. */
static int shell_exit_code(struct rig *rig, int input, int output)
{
    struct bb_request request = rig_test(rig, NULL);
    struct bb_result result;
    int usual[] = {dup(STDIN_FILENO), dup(STDOUT_FILENO)};
    request.version = "1.5";
    fflush(stdout);
    dup2(input, STDIN_FILENO);
    dup2(output, STDOUT_FILENO);
    int status = bb_pool_shell(rig->arena, rig_pool(rig), &request, &result, rig->err);
    for (int fd = 0; fd < 2; fd++) {
        dup2(usual[fd], fd);
        close(usual[fd]);
    }
    assert_ok(rig->fixture, status);
    return result.exit_code;
}

static void a_shell_stands_in_for_the_tests(void **state)
{
    struct rig *rig = *state;
    rig->config.test.setup = "echo made > made";
    fixture_write(rig->fixture, "typed", "false\necho $BISECT_VERSION $(cat made); (exit 7)\n");
    int input = open(fixture_path(rig->fixture, "typed"), O_RDONLY | O_CLOEXEC);
    int output = creat(fixture_path(rig->fixture, "shown"), 0600);
    assert_int_equal(shell_exit_code(rig, input, output), 7);
    assert_string_equal(fixture_shell(rig->fixture, "cat shown"), "1.5 made");
    close(input);
    close(output);

    const char *typed = "echo $(stty size </dev/tty) ${-//[^m]} > $LOG; exit 8\n";
    assert_int_equal(openpty(&input, &output, NULL, NULL, &(struct winsize){30, 90, 0, 0}), 0);
    assert_true(bb_fd_write(input, typed, strlen(typed)));
    assert_int_equal(shell_exit_code(rig, output, output), 8);
    assert_string_equal(rig_log(rig), "30 90 m");
    close(input);
    close(output);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        rig_case(a_clean_test_starts_from_what_prepare_left),
        rig_case(what_prepare_found_in_a_kept_folder_is_not_clean),
        rig_case(without_a_sandbox_the_home_folder_is_shared),
        rig_case(a_clean_build_starts_empty_and_leaves_its_folder),
        rig_case(a_clean_test_builds_again_only_if_a_test_changed_the_build),
        rig_case(a_dependency_has_its_own_kept_folders_and_timeout),
        rig_case(a_build_is_fetched_by_a_script_of_the_downstream),
        rig_case(a_killed_test_is_a_result),
        rig_case(output_can_be_followed_while_the_step_runs),
        rig_case(a_shell_stands_in_for_the_tests),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
