/* Traced runs of the tests, through a real worker. */
#include "rig.h"

#include <string.h>

#define LIBRARY                                                                                    \
    "printf '%s\\n' 'import os' 'def setup():' '    return 1' 'setup()' 'def work(end):' "         \
    "'    exec(end)' '    return 2' 'def unused():' '    return 3' > lib.py\n"

static struct bb_result run(struct rig *rig, const char *script, bool trace)
{
    rig->config.test.run = script;
    rig_restart(rig);
    struct bb_request request = rig_test(rig, NULL);
    request.test.trace = trace;
    return rig_run(rig, &request);
}

/* The numbers that the trace gives for lib.py. */
static const char *library_lines(struct rig *rig, const struct bb_result *result)
{
    assert_non_null(result->trace);
    struct bb_texts lines = bb_text_split(rig->arena, rig_blob(rig, result->trace), '\n');
    struct bb_texts numbers = {0};
    bool inside = false;
    BB_EACH (const char *, line, &lines) {
        if (**line == '@')
            inside = bb_text_ends(*line, "/lib.py");
        else if (inside)
            BB_PUSH(rig->arena, &numbers, *line);
    }
    return bb_texts_join(rig->arena, &numbers, " ");
}

static void follows_children_and_threads_under_the_script_s_own_path(void **state)
{
    struct bb_result result =
        run(*state,
            LIBRARY "echo 'import lib, threading; threading.Thread(target=lib.work, "
                    "args=[\"\"]).start()' > child.py\n"
                    "echo 'print(\"theirs\")' > sitecustomize.py\n"
                    "PYTHONPATH=$PWD python3 -c 'import subprocess, sys; "
                    "subprocess.run([sys.executable, \"child.py\"])'",
            true);
    assert_string_equal(library_lines(*state, &result), "i1 i2 i4 i3 i5 i8 6 7");
    assert_string_equal(rig_blob(*state, result.output), "theirs\ntheirs\n");
}

static void keeps_the_lines_up_to_any_sudden_end(void **state)
{
    static const char *const ENDS[] = {"os._exit(3)", "os.abort()", "os.kill(os.getpid(), 9)"};
    struct rig *rig = *state;
    for (size_t i = 0; i < BB_COUNT(ENDS); i++) {
        struct bb_result result =
            run(rig,
                bb_text_format(rig->arena, "%spython3 -c 'import lib; lib.work(\"%s\")'", LIBRARY,
                               ENDS[i]),
                true);
        assert_int_equal(result.ending, BB_ENDED_FAILED);
        assert_string_equal(library_lines(rig, &result), "i1 i2 i4 i3 i5 i8 6");
    }
}

static void a_test_without_python_gives_no_trace(void **state)
{
    struct bb_result result = run(*state, "# a comment\necho line $LINENO; exit 4", true);
    assert_null(result.trace);
    assert_int_equal(result.exit_code, 4);
    assert_string_equal(rig_blob(*state, result.output),
                        rig_blob(*state, run(*state, "#\necho line $LINENO", false).output));
}

static void leaves_nothing_for_the_next_trial(void **state)
{
    static const char SCRIPT[] =
        LIBRARY "python3 -c 'import lib, sys; print(sys.gettrace() is not None)'; "
                "[ ! -e $TMPDIR/bisectbot-trace ] || echo folder";
    assert_non_null(run(*state, SCRIPT, true).trace);
    struct bb_result plain = run(*state, SCRIPT, false);
    assert_null(plain.trace);
    assert_string_equal(rig_blob(*state, plain.output), "False\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_case(follows_children_and_threads_under_the_script_s_own_path),
        rig_case(keeps_the_lines_up_to_any_sudden_end),
        rig_case(a_test_without_python_gives_no_trace),
        rig_case(leaves_nothing_for_the_next_trial),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
