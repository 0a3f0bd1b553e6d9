/* The pool with real local workers, git repositories and the sandbox. */
#include "rig.h"

#include <stdlib.h>
#include <string.h>

static void builds_return_their_products(void **state)
{
    struct rig *rig = *state;
    rig->config.build.run = "echo $BISECT_VERSION $(git describe --tags); mkdir $BISECT_OUT/bin\n"
                            "install value $BISECT_OUT/bin/tool; ln -s bin/tool $BISECT_OUT/link\n"
                            "ln -s /etc/passwd $BISECT_OUT/stolen";
    struct bb_request request = rig_build(rig, "one");
    request.version = "2.1";
    struct bb_result result = rig_run(rig, &request);
    assert_int_equal(result.ending, BB_ENDED_PASSED);
    assert_string_equal(rig_blob(rig, result.output), "2.1 one\n");
    assert_int_equal(result.products.len, 2);
    assert_string_equal(result.products.items[0].name, "bin/tool");
    assert_true(result.products.items[0].executable);
    assert_string_equal(rig_blob(rig, result.products.items[1].sha256), "1\n");
    assert_contains(bb_buf_text(&rig->warnings), "stolen");
}

static void a_build_whose_answer_was_lost_is_not_repeated(void **state)
{
    struct rig *rig = *state;
    rig->config.build.run = "echo $(cat value) >> $LOG; sleep 0.2; cp value $BISECT_OUT";
    rig->config.test.run = "true";
    struct bb_request one = rig_build(rig, "one"), two = rig_build(rig, "two");
    one.build.key = "first";
    two.build.key = "second";
    struct bb_result lost = rig_run(rig, &one);
    rig_restart(rig);
    struct bb_result again = rig_run(rig, &one);
    assert_string_equal(again.products.items[0].sha256, lost.products.items[0].sha256);
    assert_int_equal(again.step, BB_STEP_BUILD);
    assert_true(again.seconds >= 0.2);
    assert_string_equal(rig_log(rig), "1");

    assert_string_equal(rig_blob(rig, rig_run(rig, &two).products.items[0].sha256), "2\n");
    /* A test may have touched the products. */
    rig_output(rig, rig_test(rig, NULL));
    rig_run(rig, &two);
    assert_string_equal(rig_log(rig), "1 2 2");
}

static void endings_are_told_apart(void **state)
{
    static const struct {
        const char *word;
        enum bb_ending ending;
        int signal;
    } cases[] = {
        {"pass", BB_ENDED_PASSED, 0},     {"pipe", BB_ENDED_FAILED, 0},
        {"skip", BB_ENDED_UNTESTABLE, 0}, {"crash", BB_ENDED_FAILED, 11},
        {"stdin", BB_ENDED_FAILED, 0},    {"hang", BB_ENDED_TIMED_OUT, 0},
    };
    struct rig *rig = *state;
    rig->config.test.timeout_ms = 2000;
    rig->config.test.run = "case $BISECT_TESTS in pipe) false | cat;; skip) exit 125;;\n"
                           "crash) kill -SEGV $$;; stdin) read x;; hang) sleep 60;; esac";
    for (size_t i = 0; i < BB_COUNT(cases); i++) {
        struct bb_request request = rig_test(rig, "one");
        request.test.tests = BB_TEXTS("-x", cases[i].word, "two words");
        struct bb_result result = rig_run(rig, &request);
        assert_int_equal(result.step, BB_STEP_RUN);
        assert_int_equal(result.ending, cases[i].ending);
        assert_int_equal(result.signal, cases[i].signal);
    }
}

static void repeats_skip_all_but_the_run(void **state)
{
    struct rig *rig = *state;
    rig->config.test.prepare = "echo prepare >> $LOG; echo kept > tool";
    rig->config.test.setup = "echo setup >> $LOG; test ! -e made; touch made; echo swallowed";
    rig->config.test.run = "echo run >> $LOG; cat tool $BISECT_SOURCE/value";
    assert_string_equal(rig_output(rig, rig_test(rig, "one")), "swallowed\nkept\n1\n");
    assert_string_equal(rig_output(rig, rig_test(rig, "one")), "swallowed\nkept\n1\n");
    rig_restart(rig);
    assert_string_equal(rig_output(rig, rig_test(rig, "two")), "swallowed\nkept\n2\n");
    assert_string_equal(rig_log(rig), "prepare setup run run setup run");
}

static void a_failed_setup_is_not_remembered(void **state)
{
    struct rig *rig = *state;
    rig->config.test.setup = "echo setup >> $LOG; test $(wc -l < $LOG) = 2";
    struct bb_request request = rig_test(rig, "one");
    assert_int_equal(rig_run(rig, &request).step, BB_STEP_SETUP);
    assert_int_equal(rig_run(rig, &request).step, BB_STEP_RUN);
}

static void pins_and_patches_are_applied(void **state)
{
    struct rig *rig = *state;
    rig->config.test.run = "od -An -tx1 pin; cat code";
    struct bb_request request = rig_test(rig, "one");
    BB_PUSH(rig->arena, &request.test.edits, (struct bb_tree_edit){"pin", "\xff\0a", 3});
    request.test.patches = BB_TEXTS("fix.patch");
    assert_string_equal(rig_output(rig, request), " ff 00 61\nnew\n");
    assert_string_equal(rig_output(rig, rig_test(rig, "one")), " 30 0a\nold\n");
    request.test.patches = BB_TEXTS("fix.patch", "fix.patch");
    assert_int_equal(rig_run(rig, &request).ending, BB_ENDED_UNTESTABLE);
}

static void only_changed_files_get_a_new_time(void **state)
{
    struct rig *rig = *state;
    rig->config.build.keep = BB_TEXTS("build");
    rig->config.build.run = "mkdir -p build; test ! -e stray; touch stray\n"
                            "for f in value same; do [ build/done -nt $f ] || echo $f; done\n"
                            "sleep 0.02; touch build/done";
    assert_string_equal(rig_output(rig, rig_build(rig, "two")), "value\nsame\n");
    assert_string_equal(rig_output(rig, rig_build(rig, "one")), "value\n");
    BB_PUSH(rig->arena, &rig->config.steps.env, "CFLAGS=-O3");
    rig_restart(rig);
    assert_string_equal(rig_output(rig, rig_build(rig, "one")), "value\nsame\n");
}

static void a_killed_build_leaves_no_product_and_is_retried(void **state)
{
    struct rig *rig = *state;
    rig->config.steps.sandbox = BB_SANDBOX_OFF;
    rig->config.build.keep = BB_TEXTS("build");
    rig->config.build.run =
        "mkdir -p build; ls build; echo build >> $LOG; sleep 0.02\n"
        "case $(wc -l < $LOG) in 1) touch build/whole;;\n"
        "2) touch build/half; sleep 600 & echo $! > $LOG.pid; kill -9 $PPID; wait;; esac";
    rig_output(rig, rig_build(rig, "one"));
    assert_string_equal(rig_output(rig, rig_build(rig, "two")), "whole\n");
    assert_contains(bb_buf_text(&rig->warnings), "signal 9");
    assert_false(rig_is_running(rig, "shared/log.pid"));
}

static void submodules_follow_the_commit(void **state)
{
    struct rig *rig = *state;
    fixture_shell(rig->fixture,
                  "cd up; for name in one two gone; do\n"
                  "id=$(git rev-parse -q --verify $name || printf %040d 7); git clone -q . ../dep "
                  "2>/dev/null || true\n"
                  "git config -f .gitmodules submodule.d.path 'third party/d'\n"
                  "git config -f .gitmodules submodule.d.url ../dep; git add .gitmodules\n"
                  "git update-index --add --cacheinfo 160000 $id 'third party/d'\n"
                  "git commit -qm $name; git tag with-$name; done");
    rig->config.build.run =
        "git submodule -q update --init; cd third*/d; cat value; ls; touch stray";
    assert_string_equal(rig_output(rig, rig_build(rig, "with-two")), "2\nsame\nvalue\n");
    assert_string_equal(rig_output(rig, rig_build(rig, "with-one")), "1\nsame\nvalue\n");
    struct bb_request request = rig_build(rig, "with-gone");
    assert_int_equal(rig_run(rig, &request).ending, BB_ENDED_UNTESTABLE);

    fixture_shell(rig->fixture, "git clone -q dep other/dep; cd up; git reset -q with-two\n"
                                "git config -f .gitmodules submodule.d.url ../other/dep\n"
                                "git add .gitmodules; git commit -qm far; git tag far");
    request = rig_build(rig, "far");
    struct bb_result refused = rig_run(rig, &request);
    assert_int_equal(refused.ending, BB_ENDED_UNTESTABLE);
    assert_contains(rig_blob(rig, refused.output), "is not a public address");
}

static void a_submodule_pin_holds_the_candidate(void **state)
{
    struct rig *rig = *state;
    rig->config.test.run = "cat deps/up/value; test $BISECT_SOURCE = $PWD/deps/up\n"
                           "test $(git rev-parse :deps/up) = $BISECT_COMMIT";
    struct bb_request first = rig_test(rig, "one"), second = rig_test(rig, "two");
    first.test.submodule = second.test.submodule = "deps/up";
    assert_string_equal(rig_output(rig, first), "1\n");
    assert_string_equal(rig_output(rig, second), "2\n");
}

static void tests_can_need_the_built_tree(void **state)
{
    struct rig *rig = *state;
    rig->config.build.run = "echo build >> $LOG; cp value built; cp value $BISECT_OUT/product";
    rig->config.test.path = "plugin";
    rig->config.test.run = "cat ../built $BISECT_ARTIFACTS/product";
    struct bb_request first = rig_test(rig, "one"), second = rig_test(rig, "two");
    first.test.build_source = second.test.build_source = true;
    rig_output(rig, rig_build(rig, "one"));
    assert_false(rig_run(rig, &first).built);
    assert_true(rig_run(rig, &second).built);
    assert_string_equal(rig_output(rig, second), "2\n2\n");
    assert_string_equal(rig_output(rig, first), "1\n1\n");
    assert_string_equal(rig_log(rig), "build build build");
}

static void the_update_comes_back_as_a_patch(void **state)
{
    struct rig *rig = *state;
    rig->config.test.setup = "touch from-setup";
    rig->config.roll.update = "cp $BISECT_SOURCE/value generated";
    struct bb_request request = rig_test(rig, "two");
    request.test.collect_changes = true;
    for (int repeat = 0; repeat < 2; repeat++) {
        const char *patch = rig_blob(rig, rig_run(rig, &request).changes);
        assert_contains(patch, "+++ b/generated\n@@ -0,0 +1 @@\n+2\n");
        assert_null(strstr(patch, "from-setup"));
    }
}

static void floods_and_daemons_are_harmless(void **state)
{
    struct rig *rig = *state;
    rig->config.steps.sandbox = BB_SANDBOX_OFF;
    rig->config.test.run = "setsid sleep 600 & echo $! > $LOG.pid\n"
                           "echo first; head -c 70000000 < <(yes flood); printf '\\nlast\\n'";
    const char *output = rig_output(rig, rig_test(rig, "one"));
    assert_true(bb_text_starts(output, "first\nflood\n") && bb_text_ends(output, "\nlast\n"));
    assert_contains(output, "flood\n[bisectbot left out ");
    assert_true(strlen(output) < 33 << 20);
    assert_false(rig_is_running(rig, "shared/log.pid"));
}

static void steps_find_no_secret(void **state)
{
    struct rig *rig = *state;
    const char *key = fixture_write(rig->fixture, "keys/app.pem", "dummy-token");
    fixture_write(rig->fixture, "state/state.db", "dummy-token");
    fixture_write(rig->fixture, "visible", "not a secret");
    fixture_shell(rig->fixture, "git -C down config http.extraheader dummy-token; ln -s . alias");
    setenv("GH_TOKEN", "dummy-token", 1);
    setenv("BISECTBOT_APP_KEY", bb_text_format(rig->arena, "%s\n", key), 1);
    const char *relative = "realpath --relative-to=/proc/$PPID/cwd keys/other.pem";
    fixture_write(rig->fixture, "keys/other.pem", "dummy-token");
    setenv("OTHER_KEY", fixture_shell(rig->fixture, relative), 1);
    fixture_write(rig->fixture, "settings/gh/hosts.yml", "dummy-token");
    setenv("XDG_CONFIG_HOME", fixture_path(rig->fixture, "settings"), 1);
    fixture_write(rig->fixture, "actions/.credentials_rsaparams", "dummy-token");
    fixture_write(rig->fixture, "actions/_work/_temp/step.sh", "dummy-token");
    setenv("RUNNER_TEMP", fixture_path(rig->fixture, "actions/_work/_temp"), 1);
    rig->config.steps.sandbox = BB_SANDBOX_REQUIRED;
    rig->config.steps.writable = BB_TEXTS(rig->fixture->dir, fixture_path(rig->fixture, "alias"));
    rig->config.test.setup = "cd $(dirname $LOG)/..; mv keys moved 2>/dev/null || true";
    rig->config.test.run = "root=$(dirname $LOG)/..; cat $root/visible; pattern=dummy-tok[e]n\n"
                           "env | grep $pattern || true\n"
                           "grep -rsl $pattern /proc/[0-9]*/environ $root/ $root/alias/ . || true\n"
                           "for f in /usr/x $(cat .git/objects/info/alternates)/x; do\n"
                           "  test -w $(dirname $f) && echo writable $f; done; true";
    assert_string_equal(rig_output(rig, rig_test(rig, "one")), "not a secret");

    rig_restart(rig);
    rig->config.runners.items[0].dir = fixture_path(rig->fixture, "actions/_work/_temp/bot");
    assert_string_equal(rig_output(rig, rig_test(rig, "one")), "not a secret");
    const char *const names[] = {"GH_TOKEN", "BISECTBOT_APP_KEY", "OTHER_KEY", "XDG_CONFIG_HOME",
                                 "RUNNER_TEMP"};
    for (size_t i = 0; i < BB_COUNT(names); i++)
        unsetenv(names[i]);
}

static const char *slot_with_remote(struct rig *rig, const char *url)
{
    rig_restart(rig);
    fixture_shell(rig->fixture,
                  bb_text_format(rig->arena, "git -C down config remote.origin.url %s", url));
    rig->config.test.run = "pwd";
    return rig_output(rig, rig_test(rig, "one"));
}

static void each_downstream_has_its_own_slots(void **state)
{
    const char *first = slot_with_remote(*state, "/team/first");
    assert_string_not_equal(slot_with_remote(*state, "/team/second"), first);
    assert_string_equal(slot_with_remote(*state, "/team/first.git"), first);
}

static void a_missing_sandbox_warns_once_or_refuses(void **state)
{
    struct rig *rig = *state;
    const char *path = bb_text_copy(rig->arena, getenv("PATH"));
    struct bb_request request = rig_test(rig, "one");
    struct bb_result result;
    fixture_shell(rig->fixture, "mkdir bin; printf '#!/bin/sh\\necho no namespaces >&2; exit 1' "
                                "> bin/bwrap; chmod +x bin/bwrap");
    setenv("PATH", bb_text_format(rig->arena, "%s/bin:%s", rig->fixture->dir, path), 1);
    rig_output(rig, request);
    assert_string_equal(
        bb_buf_text(&rig->warnings),
        "local: steps run without a sandbox: bubblewrap does not start: no namespaces\n");
    rig->config.steps.sandbox = BB_SANDBOX_REQUIRED;
    rig_restart(rig);
    assert_int_equal(rig_try(rig, &request, &result), -1);
    assert_int_equal(rig->err->kind, BB_ERROR_USAGE);
    assert_contains(bb_error_line(rig->arena, rig->err), "the sandbox is required");
    setenv("PATH", path, 1);
}

static void never_called(void *context, const struct bb_result *result, const struct bb_error *err)
{
    (void)context, (void)result, (void)err;
    fail();
}

static void two_jobs_share_no_slot_and_cancelling_ends_the_step(void **state)
{
    struct rig *rig = *state;
    rig->config.steps.sandbox = BB_SANDBOX_OFF;
    rig->config.test.run = "pwd; [ -e $LOG ] || { echo $$ > $LOG.pid; pwd > $LOG; sleep 600; }";
    struct bb_request request = rig_test(rig, "one");
    struct bb_pool *other = rig_pool(rig);
    struct bb_task *task = bb_pool_submit(other, &request, never_called, NULL);
    while (!bb_file_exists(fixture_path(rig->fixture, "shared/log")))
        assert_ok(rig->fixture, bb_loop_sleep(rig->fixture->loop, 20, rig->err));
    rig->pool = NULL;
    assert_string_not_equal(bb_text_trim(rig->arena, rig_output(rig, request)), rig_log(rig));
    bb_task_cancel(task);
    bb_pool_free(other);
    assert_false(rig_is_running(rig, "shared/log.pid"));
}

static void runners_can_be_chosen_and_a_broken_one_is_left(void **state)
{
    struct rig *rig = *state;
    struct bb_runner_config runner = {.name = "second", .slots = 2, .tests = true};
    struct bb_runner_check check;
    BB_PUSH(rig->arena, &rig->config.runners, runner);
    runner.name = "broken";
    runner.dir = bb_path_join(rig->arena, fixture_write(rig->fixture, "file", ""), "below");
    BB_PUSH(rig->arena, &rig->config.runners, runner);
    assert_int_equal(bb_pool_slots(rig_pool(rig), BB_REQUEST_TEST), 5);
    assert_int_equal(bb_pool_slots(rig_pool(rig), BB_REQUEST_BUILD), 1);
    struct bb_request request = rig_test(rig, "one");
    struct bb_result result;
    request.avoid_runner = "local";
    assert_string_equal(rig_run(rig, &request).runner, "second");
    request.runner = "broken";
    assert_int_equal(rig_try(rig, &request, &result), -1);
    assert_contains(bb_buf_text(&rig->warnings), "runner 'broken' is set aside");
    assert_int_equal(bb_pool_runners(rig->arena, rig_pool(rig), BB_REQUEST_TEST).len, 2);
    assert_ok(rig->fixture, bb_pool_check(rig->arena, rig_pool(rig), "local", &check, rig->err));
    assert_true(check.sandboxed && check.git && check.python && check.installer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_case(builds_return_their_products),
        rig_case(a_build_whose_answer_was_lost_is_not_repeated),
        rig_case(endings_are_told_apart),
        rig_case(repeats_skip_all_but_the_run),
        rig_case(a_failed_setup_is_not_remembered),
        rig_case(pins_and_patches_are_applied),
        rig_case(only_changed_files_get_a_new_time),
        rig_case(a_killed_build_leaves_no_product_and_is_retried),
        rig_case(submodules_follow_the_commit),
        rig_case(a_submodule_pin_holds_the_candidate),
        rig_case(tests_can_need_the_built_tree),
        rig_case(the_update_comes_back_as_a_patch),
        rig_case(floods_and_daemons_are_harmless),
        rig_case(steps_find_no_secret),
        rig_case(each_downstream_has_its_own_slots),
        rig_case(a_missing_sandbox_warns_once_or_refuses),
        rig_case(two_jobs_share_no_slot_and_cancelling_ends_the_step),
        rig_case(runners_can_be_chosen_and_a_broken_one_is_left),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
