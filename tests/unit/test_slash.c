#include "support.h"

#include "bisectbot/github/slash.h"

#include <string.h>

static void reads_commands_as_people_type_them(void **state)
{
    static const char *const cases[][2] = {
        {"/bisect", ""},
        {"  /BiSect  \r\nplease, and a..b", ""},
        {"/bisect.", ""},
        {"Thanks!\n\n> /bisect x..y\n\n/bisect\u00a0a..b", " good=`a` bad=`b`"},
        {"```\n/bisect x..y\n```\n/bisect a..b", " good=`a` bad=`b`"},
        {"/bisect v2.2.2...v3.0.0", " good=`v2.2.2` bad=`v3.0.0`"},
        {"/bisect a\u2026b.", " good=`a` bad=`b`"},
        {"/bisect `a..b`", " good=`a` bad=`b`"},
        {"/bisect `a`..`b`", " good=`a` bad=`b`"},
        {"/bisect `a` .. `b` test=t", " good=`a` bad=`b` test=`t`"},
        {"/bisect 2024-03-08 .. 2024-03-09", " good=`2024-03-08` bad=`2024-03-09`"},
        {"/bisect Good = \u201c2.3.0.dev20240308+cpu\u201d, BAD: main~3",
         " good=`2.3.0.dev20240308+cpu` bad=`main~3`"},
        {"/bisect Find=Fix --last-green=`a1` prove.", " last-green=`a1` find=`fix` prove"},
        {"/bisect find: break", ""},
        {"/bisect --good=release/2.1", " good=`release/2.1`"},
        {"/bisect bad=https://example.org/o/r/commit/ABC123?diff=split#r1", " bad=`ABC123`"},
        {"/bisect bad=https://example.org/o/r/pull/5/commits/abc123", " bad=`abc123`"},
        {"/bisect good=[v1](https://example.org/o/r/releases/tag/v1.0)", " good=`v1.0`"},
        {"/bisect https://example.org/o/r/compare/v1...v2", " good=`v1` bad=`v2`"},
        {"/bisect https://example.org/o/r/commit/a1..https://example.org/o/r/commit/b2",
         " good=`a1` bad=`b2`"},
        {"/bisect https://example.org/o/r/actions/runs/9876543210/job/1#step:4", " run=9876543210"},
        {"/bisect log=<https://example.org/o/r/actions/runs/7>", " run=7"},
        {"/bisect run=7 skip=a,b..c skip=`d`", " run=7 skip=`a` skip=`b..c` skip=`d`"},
        {"/bisect log=https://ci.example.org/job/1/consoleText",
         " log=`https://ci.example.org/job/1/consoleText`"},
        {"/bisect test=test/a.py::T::test_b[1-x=2] test=\"LIT :: c.mlir\"",
         " test=`test/a.py::T::test_b[1-x=2]` test=`LIT :: c.mlir`"},
    };
    struct fixture *fixture = *state;
    for (size_t i = 0; i < BB_COUNT(cases); i++) {
        struct bb_slash slash = bb_slash_parse(&fixture->arena, cases[i][0]);
        if (slash.verb != BB_SLASH_BISECT)
            fail_msg("%s: %s", cases[i][0], slash.mistake);
        assert_string_equal(bb_slash_text(&fixture->arena, &slash) + strlen("/bisect"),
                            cases[i][1]);
    }
}

static void reads_verbs_and_run_addresses(void **state)
{
    struct bb_arena *arena = &((struct fixture *)*state)->arena;
    assert_int_equal(bb_slash_parse(arena, "/bisect Cancel!").verb, BB_SLASH_CANCEL);
    assert_int_equal(bb_slash_parse(arena, "/bisect\tcontinue\nthanks").verb, BB_SLASH_CONTINUE);
    assert_int_equal(bb_slash_parse(arena, "/bisect --help").verb, BB_SLASH_HELP);
    assert_int_equal(bb_slash_parse(arena, "/bisect wrong:\nit passes").verb, BB_SLASH_WRONG);
    assert_string_equal(bb_slash_parse(arena, "/bisect wrong..right").good, "wrong");
    assert_true(bb_slash_parse(arena, "/bisect Fresh.").fresh);
    assert_true(bb_slash_parse(arena, "/bisect a..b --fresh").fresh);
    assert_false(bb_slash_parse(arena, "/bisect fresh..stale").fresh);
    struct bb_slash slash =
        bb_slash_parse(arena, "/bisect run=http://host/git/o/r/actions/runs/5/attempts/2");
    assert_string_equal(slash.run_repo, "o/r");
    assert_int_equal(slash.attempt, 2);
    struct bb_texts runs = bb_linked_runs(
        arena, "[x](https://h/O/R/actions/runs/1) https://h/fork/r/actions/runs/2", "o/r");
    assert_string_equal(bb_texts_join(arena, &runs, " "), "1");
}

static void quotes_and_code_hold_no_command(void **state)
{
    static const char *const comments[] = {
        "",
        "try /bisect",
        "`/bisect`",
        "/bisectbot",
        "> /bisect",
        "> quoted\n/bisect",
        "    /bisect",
        "\t/bisect",
        "```sh\r\n/bisect\r\n```",
        "````\n```\n/bisect\n````",
        "~~~\n```\n/bisect",
        "```\n    ```\n/bisect",
        "- ```\n  /bisect\n  ```",
        "<!--\n/bisect\n-->",
        "see <PRE>\n\n/bisect\n</pre>",
    };
    struct fixture *fixture = *state;
    for (size_t i = 0; i < BB_COUNT(comments); i++)
        if (bb_slash_parse(&fixture->arena, comments[i]).verb != BB_SLASH_NONE)
            fail_msg("a command was found in: %s", comments[i]);
}

static void mistakes_are_named(void **state)
{
    static const char *const cases[][2] = {
        {"/bisect abc123", "neither a range nor an option"},
        {"/bisect cancel a..b", "`/bisect cancel` takes no options"},
        {"/bisect Wrong, that is not my commit", "`/bisect wrong` takes no options"},
        {"/bisect a..", "both of its ends"},
        {"/bisect a..b..c", "not a commit"},
        {"/bisect good=--upload-pack=x", "not a commit"},
        {"/bisect good=$(id)", "not a commit"},
        {"/bisect good= bad=b", "not a commit"},
        {"/bisect a..b good=c", "`good` is given twice"},
        {"/bisect cmd=make", "no option `cmd`"},
        {"/bisect find=cure", "`break` or `fix`"},
        {"/bisect test=-p", "not a test's name"},
        {"/bisect run=99999999999999999999", "not a workflow run's"},
        {"/bisect log=file:///log", "http or https"},
        {"/bisect log=https://ci.example.org@example.net/", "no user name"},
        {"/bisect run=1 log=https://ci.example.org/", "either"},
    };
    struct fixture *fixture = *state;
    for (size_t i = 0; i < BB_COUNT(cases); i++) {
        struct bb_slash slash = bb_slash_parse(&fixture->arena, cases[i][0]);
        if (slash.verb != BB_SLASH_MISTAKE)
            fail_msg("accepted: %s", cases[i][0]);
        assert_contains(slash.mistake, cases[i][1]);
    }
    const char *endless = bb_text_format(&fixture->arena, "/bisect test=%060000d", 0);
    assert_contains(bb_slash_parse(&fixture->arena, endless).mistake, "longer than");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        fixture_test(reads_commands_as_people_type_them),
        fixture_test(reads_verbs_and_run_addresses),
        fixture_test(quotes_and_code_hold_no_command),
        fixture_test(mistakes_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
