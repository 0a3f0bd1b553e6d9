/* Signatures, chunking, and what a trial's output says about a traced failure. */
#include "support.h"

#include "bisectbot/base/buf.h"
#include "bisectbot/log/fault.h"
#include "bisectbot/log/judge.h"
#include "log/signature.h"

#include <signal.h>
#include <string.h>

#define TRACEBACK(function, error)                                                                 \
    "Traceback (most recent call last):\n  File \"t.py\", line 3, in " function "\n" error "\n"
#define REPORT(test, error) "FAIL: " test " (__main__.T)\n" TRACEBACK(test, error) "\n"
#define RAN "Ran 6 tests in 0.1s\n\n"
#define CRASH(inner, test)                                                                         \
    "Fatal Python error: Segmentation fault\n\nCurrent thread 0x7f (most recent call first):\n"    \
    "  File \"up.py\", line 1 in " inner "\n  File \"t.py\", line 9 in " test "\n"

#define COUNT_FAILS REPORT("test_count", "AssertionError: 7 != 6") RAN
#define OTHER_FAILS REPORT("test_other", "AssertionError: 7 != 6") RAN
#define FAILS_FAST REPORT("test_a", "KeyError: 'a'") "Ran 2 tests in 0.1s\n\n"
#define IMPORT_FAILS TRACEBACK("<module>", "ImportError: cannot import name 'fuse'")
#define PYTEST_FAILS(test) "FAILED t.py::" test " - KeyError: '" test "'\n"
#define PYTEST_ENDS "=== 1 failed, 2 passed in 0.10s ===\n"

static struct bb_reading read_chunks(struct fixture *fixture, const char *text, size_t chunk)
{
    struct bb_reader *reader = bb_reader_new(NULL, &fixture->err);
    struct bb_reading reading;
    size_t len = strlen(text);
    for (size_t at = 0; at < len; at += chunk)
        bb_reader_feed(reader, text + at, BB_MIN(chunk, len - at));
    bb_reader_finish(reader, &fixture->arena, &reading);
    bb_reader_free(reader);
    return reading;
}

static struct bb_reading read_trial(struct fixture *fixture, const char *text,
                                    const struct bb_result *result)
{
    struct bb_reading reading = read_chunks(fixture, text, 4096);
    bb_reading_add_result(&fixture->arena, &reading, result);
    return reading;
}

static void gists_drop_what_varies_and_keep_the_rest(void **state)
{
    static const struct {
        const char *a, *b;
        bool same;
    } pairs[] = {
        {"no '/home/a/x.bin'", "no 'C:\\ci\\b\\x.bin'", true},
        {"at 0x7f00 in /tmp/tmpab12cd_x/m.py:12", "at 0x55aa in /tmp/tmp99zzzzzz/m.py:340", true},
        {"[ 0.12, -3.5e-07, 4.] != 1.0", "[-0.5,  2e-09, 1.25] != 1.0", true},
        {"pid 41 timed out after 30s on rank 1", "pid 7 timed out after 31s on rank 0", true},
        {"needs 2.3.0.dev20240307+cpu", "needs 2.4.0a0+git41c9a0e", true},
        {"job 1b4e28ba-2fa1-11d2-883f-0016d3cca427", "job abcdefab-0000-4000-8000-aaaaaaaaaaaa",
         true},
        {"%4 = \"aten.pad\"(%3)", "%17 = \"aten.pad\"(%12)", true},
        {"no /tmp/pip-build-7hq0_x2c", "no /tmp/pip-build-ab_d9k11", true},
        {"7 != 6", "8 != 6", false},
        {"no operator l1_loss", "no operator l2_loss", false},
        {"expected float32", "expected float64", false},
        {"no '/a/x.bin'", "no '/a/y.bin'", false},
        {"no such package '@a//b/utils'", "no such package '@a//b/lib'", false},
    };
    struct bb_arena *arena = &((struct fixture *)*state)->arena;
    for (size_t i = 0; i < BB_COUNT(pairs); i++) {
        const char *a = bb_gist_of(arena, pairs[i].a);
        const char *b = bb_gist_of(arena, pairs[i].b);
        if (bb_text_equal(a, b) != pairs[i].same)
            fail_msg("'%s' and '%s'", a, b);
    }
}

/* The window slides several times, and each slide falls somewhere else in a traceback. */
static void a_large_log_reads_the_same_in_any_chunks(void **state)
{
    struct bb_buf log = {0};
    for (size_t i = 0; i < 40; i++) {
        bb_buf_printf(&log,
                      "%*s\nFAIL: test_%zu (__main__.T)\nTraceback (most recent call last):\n",
                      i == 3 ? 300000 : 1, "", i);
        for (size_t j = 0; j < 100; j++)
            bb_buf_printf(&log, "  File \"t.py\", line 1, in f\n    %*s\n", 2000, "f()");
        bb_buf_puts(&log, "AssertionError: 7 != 6\n");
    }
    struct bb_reading whole = read_chunks(*state, log.data, log.len);
    struct bb_reading pieces = read_chunks(*state, log.data, 1021);
    bb_buf_release(&log);
    assert_int_equal(whole.failures.len, 40);
    assert_int_equal(pieces.failures.len, 40);
    for (size_t i = 0; i < 40; i++) {
        assert_string_equal(whole.failures.items[i].summary, "AssertionError: 7 != 6");
        assert_string_equal(whole.failures.items[i].excerpt, pieces.failures.items[i].excerpt);
        assert_int_equal(pieces.failures.items[i].first_line, 204 * i + 2);
    }
}

static const struct bb_result passed = {.step = BB_STEP_RUN};
static const struct bb_result failed = {
    .step = BB_STEP_RUN, .ending = BB_ENDED_FAILED, .exit_code = 1};
static const struct bb_result setup_failed = {
    .step = BB_STEP_SETUP, .ending = BB_ENDED_FAILED, .exit_code = 1};
static const struct bb_result crashed = {
    .step = BB_STEP_RUN, .ending = BB_ENDED_FAILED, .signal = SIGSEGV};
static const struct bb_result hung = {.step = BB_STEP_RUN, .ending = BB_ENDED_TIMED_OUT};
static const struct bb_result untestable = {.step = BB_STEP_RUN, .ending = BB_ENDED_UNTESTABLE};

static const struct trial_case {
    const char *why, *log, *output;
    const struct bb_result *result;
    enum bb_outcome outcome;
    const enum bb_step *seen_in;
} trial_cases[] = {
    {"again", COUNT_FAILS, COUNT_FAILS, &failed, BB_OUTCOME_PRESENT, NULL},
    {"exit 0", COUNT_FAILS, COUNT_FAILS, &passed, BB_OUTCOME_PRESENT, NULL},
    {"swallowed", IMPORT_FAILS, IMPORT_FAILS "+ true\n" OTHER_FAILS, &failed, BB_OUTCOME_PRESENT,
     NULL},
    {"passes", COUNT_FAILS, RAN "OK\n", &passed, BB_OUTCOME_ABSENT, NULL},
    {"passes in silence", COUNT_FAILS, "", &passed, BB_OUTCOME_ABSENT, NULL},
    {"passes despite a probe", COUNT_FAILS, IMPORT_FAILS RAN "OK\n", &passed, BB_OUTCOME_ABSENT,
     NULL},
    {"another test fails", COUNT_FAILS, OTHER_FAILS, &failed, BB_OUTCOME_ABSENT, NULL},
    {"after a gap in the log", COUNT_FAILS, "[bisectbot left out 9 bytes here]\n" OTHER_FAILS,
     &failed, BB_OUTCOME_UNKNOWN, NULL},
    {"and ends the run", COUNT_FAILS, FAILS_FAST, &failed, BB_OUTCOME_UNKNOWN, NULL},
    {"and ends it later", FAILS_FAST, COUNT_FAILS, &failed, BB_OUTCOME_ABSENT, NULL},
    {"two fail in a shorter run", COUNT_FAILS, REPORT("test_b", "KeyError: 'b'") FAILS_FAST,
     &failed, BB_OUTCOME_ABSENT, NULL},
    {"fails differently", COUNT_FAILS, REPORT("test_count", "KeyError: 'k'") RAN, &failed,
     BB_OUTCOME_UNKNOWN, NULL},
    {"its class fails", COUNT_FAILS, REPORT("setUpClass", "KeyError: 'k'") RAN, &failed,
     BB_OUTCOME_UNKNOWN, NULL},
    {"skipped", COUNT_FAILS, "test_count (__main__.T) ... skipped 'no'\n" RAN "OK (skipped=1)\n",
     &passed, BB_OUTCOME_UNKNOWN, NULL},
    {"skipped unnamed", COUNT_FAILS, "Ran 1 test in 0.1s\n\nOK (skipped=1)\n", &passed,
     BB_OUTCOME_UNKNOWN, NULL},
    {"no test ran", PYTEST_FAILS("test_a"), "== no tests ran in 0.01s ==\n", &passed,
     BB_OUTCOME_UNKNOWN, NULL},
    {"an import fails first", COUNT_FAILS, IMPORT_FAILS, &failed, BB_OUTCOME_UNKNOWN, NULL},
    {"and is swallowed", COUNT_FAILS, IMPORT_FAILS, &passed, BB_OUTCOME_UNKNOWN, NULL},
    {"a crash comes first", COUNT_FAILS, CRASH("f", "test_b"), &crashed, BB_OUTCOME_UNKNOWN, NULL},
    {"no report", COUNT_FAILS, "test_count (__main__.T) ... FAIL\n", &crashed, BB_OUTCOME_UNKNOWN,
     NULL},
    {"exit 125", COUNT_FAILS, COUNT_FAILS, &untestable, BB_OUTCOME_UNKNOWN, NULL},
    {"pytest goes on", PYTEST_FAILS("test_a"), PYTEST_FAILS("test_b") PYTEST_ENDS, &failed,
     BB_OUTCOME_ABSENT, NULL},
    {"pytest -x", PYTEST_FAILS("test_a"),
     PYTEST_FAILS("test_b") "!!! stopping after 1 failures !!!\n" PYTEST_ENDS, &failed,
     BB_OUTCOME_UNKNOWN, NULL},
    {"a cut message", PYTEST_FAILS("test_a"),
     "FAILED t.py::test_a - KeyError: 'te...\n" PYTEST_ENDS, &failed, BB_OUTCOME_PRESENT, NULL},
    {"collection fails", PYTEST_FAILS("test_a"),
     "ERROR t.py - ImportError: no\n" PYTEST_FAILS("test_b") PYTEST_ENDS, &failed,
     BB_OUTCOME_UNKNOWN, NULL},
    {"tests ran past the collection", "ERROR t.py - ImportError: no\n",
     PYTEST_FAILS("test_b") PYTEST_ENDS, &failed, BB_OUTCOME_ABSENT, NULL},
    {"an unknown format passes", "error: no table\n", "error: no table\n", &passed,
     BB_OUTCOME_ABSENT, NULL},
    {"an earlier run fails", RAN "OK\n" COUNT_FAILS, PYTEST_FAILS("test_b") PYTEST_ENDS, &failed,
     BB_OUTCOME_UNKNOWN, NULL},
    {"tests ran past the import", IMPORT_FAILS, OTHER_FAILS, &failed, BB_OUTCOME_ABSENT, NULL},
    {"and crashed", IMPORT_FAILS, CRASH("f", "test_b"), &crashed, BB_OUTCOME_ABSENT, NULL},
    {"a later step fails", IMPORT_FAILS, "", &failed, BB_OUTCOME_ABSENT, &setup_failed.step},
    {"an earlier step fails", IMPORT_FAILS, "", &setup_failed, BB_OUTCOME_UNKNOWN, &failed.step},
    {"frames moved", CRASH("f", "test_a"), CRASH("g", "test_a"), &crashed, BB_OUTCOME_PRESENT,
     NULL},
    {"a damaged heap", "free(): invalid pointer\n", "corrupted size vs. prev_size\n", &failed,
     BB_OUTCOME_PRESENT, NULL},
    {"another crash", CRASH("f", "test_a"), CRASH("g", "test_b"), &crashed, BB_OUTCOME_UNKNOWN,
     NULL},
    {"no crash", CRASH("f", "test_a"), OTHER_FAILS, &failed, BB_OUTCOME_ABSENT, NULL},
    {"a bare signal", "t.sh: line 1: 88 Segmentation fault  ./t\n", "", &crashed,
     BB_OUTCOME_PRESENT, NULL},
    {"a hang", "##[error]The operation was canceled.\n", "", &hung, BB_OUTCOME_PRESENT, NULL},
    {"a silent failure", "step 1\n##[error]Process completed with exit code 1.\n", "step 2\n",
     &failed, BB_OUTCOME_PRESENT, NULL},
    {"in another step", "##[error]Process completed with exit code 1.\n", "", &setup_failed,
     BB_OUTCOME_UNKNOWN, &failed.step},
    {"an unknown format", "table differs\n##[error]Process completed with exit code 1.\n",
     "table differs\n", &failed, BB_OUTCOME_PRESENT, NULL},
    {"another one", "table differs\n##[error]Process completed with exit code 1.\n",
     "error: no table\n", &failed, BB_OUTCOME_UNKNOWN, NULL},
};

static void a_trial_is_judged_by_how_far_it_got(void **state)
{
    int wrong = 0;
    for (const struct trial_case *row = trial_cases; row < trial_cases + BB_COUNT(trial_cases);
         row++) {
        struct bb_reading log = read_chunks(*state, row->log, 4096);
        struct bb_reading trial = read_trial(*state, row->output, row->result);
        if (log.failures.len != 1 || bb_reading_outcome(&trial, row->result, log.failures.items,
                                                        row->seen_in) != row->outcome) {
            print_error("%s\n", row->why);
            wrong++;
        }
    }
    assert_int_equal(wrong, 0);
}

static void a_failed_step_always_has_a_failure(void **state)
{
    assert_int_equal(read_trial(*state, "", &passed).failures.len, 0);
    assert_int_equal(read_trial(*state, "", &failed).failures.items[0].kind, BB_KIND_UNKNOWN);
    assert_int_equal(read_trial(*state, "", &crashed).failures.items[0].kind, BB_KIND_CRASH);
    assert_int_equal(read_trial(*state, "", &hung).failures.items[0].kind, BB_KIND_TIMEOUT);
    assert_int_equal(read_trial(*state, CRASH("f", "g"), &crashed).failures.len, 1);
}

static void a_fault_is_the_machines_and_not_the_codes(void **state)
{
    static const struct bb_result killed = {.ending = BB_ENDED_FAILED, .exit_code = 137};
    struct bb_reading full =
        read_trial(*state, TRACEBACK("f", "OSError: No space left on device"), &failed);
    struct bb_reading silent = read_trial(*state, "", &killed);
    struct bb_reading quoted = read_trial(
        *state, REPORT("test_a", "AssertionError: 'No space left on device' != ''") RAN, &failed);
    struct bb_reading retried =
        read_trial(*state, "curl: (6) Could not resolve host: a\n" COUNT_FAILS, &failed);
    assert_non_null(bb_reading_fault(&full));
    assert_non_null(bb_reading_fault(&silent));
    assert_null(bb_reading_fault(&quoted));
    assert_null(bb_reading_fault(&retried));
}

#define RAISED(test, frames, error)                                                                \
    "FAIL: " test " (__main__.T)\nTraceback (most recent call last):\n" frames error "\n\n" RAN
#define FRAME(path, line, function, code)                                                          \
    "  File \"" path "\", line " #line ", in " function "\n    " code "\n"
#define COMPARES FRAME("/v/numpy/testing/utils.py", 8, "compare", "raise AssertionError(msg)")

static void a_break_is_a_test_and_a_place(void **state)
{
    static const char first[] = RAISED(
        "test_a", FRAME("/ci/t.py", 3, "test_a", "check(v, 6, 'x')") COMPARES, "AssertionError: 7");
    static const struct {
        const char *output;
        enum bb_outcome outcome;
    } trials[] = {
        {RAISED("test_a", FRAME("t.py", 9, "test_a", "check(v, -1.5, f\"y\")"), "TypeError: no"),
         BB_OUTCOME_PRESENT},
        {RAISED("test_a", FRAME("t.py", 3, "test_a", "check(w, 6, 'x')") COMPARES,
                "AssertionError: 8"),
         BB_OUTCOME_UNKNOWN},
        {RAISED("test_b", FRAME("t.py", 3, "test_b", "check(v, 6, 'x')"), "AssertionError: 8"),
         BB_OUTCOME_ABSENT},
    };
    struct bb_reading log = read_chunks(*state, first, 4096);
    for (size_t i = 0; i < BB_COUNT(trials); i++) {
        struct bb_reading trial = read_trial(*state, trials[i].output, &failed);
        assert_false(bb_failure_same(log.failures.items, trial.failures.items));
        assert_int_equal(bb_reading_break_outcome(&trial, &failed, log.failures.items, NULL),
                         trials[i].outcome);
    }
}

static struct bb_reading read_against(struct fixture *fixture, const char *baseline,
                                      const char *text)
{
    struct bb_reader *reader = bb_reader_new(NULL, &fixture->err);
    struct bb_reading reading;
    if (baseline) {
        bb_reader_start_baseline(reader);
        bb_reader_feed(reader, baseline, strlen(baseline));
        bb_reader_finish(reader, &fixture->arena, &reading);
    }
    bb_reader_feed(reader, text, strlen(text));
    bb_reader_finish(reader, &fixture->arena, &reading);
    bb_reader_free(reader);
    bb_reading_add_result(&fixture->arena, &reading, &failed);
    return reading;
}

#define NOISE "ERROR: no cache\n"

static void a_failure_is_the_same_with_any_baseline_or_none(void **state)
{
    static const char *const baselines[] = {NULL, "start\n", "start\n" NOISE, "other\n"};
    static const char *const outputs[] = {
        "start\nrow 3 is short\n", "start\nrow 3 is short\n" NOISE, "start\n" NOISE,
        "start\n" NOISE "table differs\n", "start\n" NOISE COUNT_FAILS};
    for (size_t i = 0; i < BB_COUNT(outputs); i++) {
        for (size_t j = 0; j < BB_COUNT(baselines) * BB_COUNT(baselines); j++) {
            struct bb_reading a =
                read_against(*state, baselines[j / BB_COUNT(baselines)], outputs[i]);
            struct bb_reading b =
                read_against(*state, baselines[j % BB_COUNT(baselines)], outputs[i]);
            if (!bb_failure_same(a.failures.items, b.failures.items))
                fail_msg("'%s' and '%s'", a.failures.items[0].summary, b.failures.items[0].summary);
        }
    }
}

static void a_baseline_tells_failures_apart_behind_a_harmless_error(void **state)
{
    struct bb_reading a = read_against(*state, NOISE, "table differs\n" NOISE);
    struct bb_reading b = read_against(*state, NOISE, "cannot open index\n" NOISE);
    struct bb_reading mute = read_against(*state, IMPORT_FAILS, IMPORT_FAILS);
    assert_false(bb_failure_same_break(a.failures.items, b.failures.items));
    assert_true(mute.failures.items[0].unidentified);
    assert_int_equal(mute.swallowed.len, 1);
}

static void only_an_installer_names_installed_packages(void **state)
{
    struct bb_reading reading =
        read_chunks(*state, "cmake version 3.28.1\nSuccessfully installed up-2.0\n", 4096);
    assert_int_equal(reading.versions.len, 2);
    assert_int_equal(reading.installed.len, 1);
    assert_string_equal(bb_mentions_find(&reading.installed, "up"), "2.0");
    reading = read_chunks(
        *state, "kin 0.1 requires up==1.0, but you have up 2.0 which is incompatible.\n", 4096);
    assert_string_equal(bb_mentions_find(&reading.installed, "kin"), "0.1");
}

static void a_downloaders_output_shows_its_fault(void **state)
{
    (void)state;
    assert_int_equal(bb_log_machine_fault("a\nfatal: No space left on device\n"), BB_FAULT_DISK);
    assert_int_equal(bb_log_machine_fault("a\nConnection refused\n"), BB_FAULT_NETWORK);
    assert_int_equal(bb_log_machine_fault("Could not fetch URL a: 404 Not Found"), BB_FAULT_NONE);
}

static const char *shadow_in(struct fixture *fixture, const char *folder)
{
    const char *log =
        bb_text_format(&fixture->arena,
                       "Requirement already satisfied: six in /venv/site-packages (1.0)\n"
                       "Successfully installed up-2.0\nTraceback (most recent call last):\n"
                       "  File \"%s/upgen/model.py\", line 1, in parse\nKeyError: 'k'\n",
                       folder);
    struct bb_reading reading = read_chunks(fixture, log, 4096);
    return bb_reading_shadow(&fixture->arena, &reading, reading.failures.items, "up");
}

static void a_copy_elsewhere_shadows_the_installed_one(void **state)
{
    assert_string_equal(shadow_in(*state, "/usr/dist-packages"), "/usr/dist-packages");
    assert_null(shadow_in(*state, "/venv/site-packages"));
    assert_null(shadow_in(*state, "../venv/site-packages"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        fixture_test(gists_drop_what_varies_and_keep_the_rest),
        fixture_test(a_large_log_reads_the_same_in_any_chunks),
        fixture_test(a_trial_is_judged_by_how_far_it_got),
        fixture_test(a_failed_step_always_has_a_failure),
        fixture_test(a_fault_is_the_machines_and_not_the_codes),
        fixture_test(a_break_is_a_test_and_a_place),
        fixture_test(a_failure_is_the_same_with_any_baseline_or_none),
        fixture_test(a_baseline_tells_failures_apart_behind_a_harmless_error),
        fixture_test(only_an_installer_names_installed_packages),
        fixture_test(a_downloaders_output_shows_its_fault),
        fixture_test(a_copy_elsewhere_shadows_the_installed_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
