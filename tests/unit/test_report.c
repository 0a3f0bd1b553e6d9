#include "support.h"

#include "bisectbot/base/regex.h"
#include "bisectbot/report/checkup.h"
#include "bisectbot/report/escape.h"
#include "bisectbot/report/report.h"
#include "bisectbot/report/roll.h"

#include <jansson.h>
#include <string.h>

/* In two halves, so that scanners of this repository do not take it for a real one. */
#define TOKEN                                                                                      \
    "ghp"                                                                                          \
    "_abcdefghijklmnopqrstuvwxyz0123456789"

static struct bb_report sample(struct fixture *fixture)
{
    struct bb_bytes bytes;
    struct bb_report report;
    assert_ok(fixture,
              bb_file_read(&fixture->arena, BB_SOURCE_DIR "/tests/fuzz/corpus/report/full.json",
                           1 << 20, &bytes, &fixture->err));
    assert_ok(fixture,
              bb_report_parse(&fixture->arena, bytes.data, bytes.len, &report, &fixture->err));
    return report;
}

static const char *comment(struct fixture *fixture, const struct bb_report *report)
{
    struct bb_render_options options = {.repo = "example/app",
                                        .secrets = BB_TEXTS("my_own*secret")};
    return bb_report_markdown(&fixture->arena, report, &options);
}

/* As GitHub renders it, with raw HTML let through so that it shows. */
static const char *html_of(struct fixture *fixture, const char *markdown)
{
    struct bb_command command = {.argv = BB_TEXTS("cmark-gfm", "--unsafe", "-e", "table", "-e",
                                                  "autolink", "-e", "strikethrough", "-e",
                                                  "tasklist", "-e", "footnotes")};
    struct bb_capture capture;
    assert_ok(fixture, bb_process_run(&fixture->arena, fixture->loop, &command, markdown, &capture,
                                      &fixture->err));
    assert_int_equal(capture.status.code, 0);
    return capture.out;
}

static const char *without(struct fixture *fixture, const char *pattern, const char *text)
{
    struct bb_regex *regex = bb_regex_must(pattern);
    struct bb_buf rest = {0};
    struct bb_match match;
    size_t len = strlen(text), at = 0;
    for (; bb_regex_find(regex, text, len, at, &match); at = match.groups[0].end) {
        bb_buf_append(&rest, text + at, match.groups[0].start - at);
        bb_buf_putc(&rest, ' ');
    }
    bb_buf_puts(&rest, text + at);
    bb_regex_free(regex);
    return bb_buf_finish(&rest, &fixture->arena);
}

static void assert_lacks(struct fixture *fixture, const char *text, const char *pattern)
{
    const char *found = bb_regex_capture(
        &fixture->arena, bb_text_format(&fixture->arena, ".{0,80}(?:%s).{0,80}", pattern), text);
    if (found)
        fail_msg("found %s", found);
}

/* Outside code there may be no tag but those in `allowed`, and nothing that GitHub would link. */
static void assert_inert(struct fixture *fixture, const char *markdown, const char *allowed)
{
    const char *prose =
        without(fixture, "<code(?: class=\"[a-z-]+\")?>[^<]*</code>", html_of(fixture, markdown));
    assert_lacks(fixture, without(fixture, allowed, prose), "<|@|#\\d|GH-\\d|://|:\\w+:|\\$");
    assert_lacks(fixture, markdown, "<!--|##\\[|(?m:^\\s*::)|\\x1b|ghp.?_a");
}

static const char *hostile_text(struct bb_arena *arena, uint64_t *seed)
{
    static const char *const pieces[] = {
        "`",
        "``",
        "```",
        "~~~",
        "\n",
        "\n\n",
        "\r",
        " ",
        "    ",
        "\\",
        "@everyone",
        "#1",
        "GH-2",
        "a/b#3",
        "<img src=x>",
        "</details>",
        "<!--",
        "[a](b)",
        "![a]",
        "[^1]: ",
        "*",
        "**",
        "_",
        "~~",
        "|",
        "---",
        "===",
        "- ",
        "1. ",
        "> ",
        "# ",
        "&#64;x",
        "::error::",
        "##[",
        "#",
        ":",
        "\033[0m",
        "\xe2\x80\x8b",
        "\xff",
        "word",
        "(",
        ")",
        "http://x.org",
        "www.x.org",
        "a@x.org",
        ":tada:",
        "$x$",
        "````````````````````````````````````````````````",
        TOKEN,
    };
    struct bb_buf text = {0};
    do {
        *seed = *seed * 6364136223846793005U + 1442695040888963407U;
        bb_buf_puts(&text, pieces[(*seed >> 33) % BB_COUNT(pieces)]);
    } while (*seed >> 61);
    return bb_buf_finish(&text, arena);
}

static void outside_text_stays_text(void **state)
{
    struct fixture *fixture = *state;
    struct bb_arena *arena = &fixture->arena;
    struct bb_buf page = {0};
    uint64_t seed = 1;
    for (int i = 0; i < 5000; i++) {
        const char *text = hostile_text(arena, &seed);
        bb_buf_printf(&page, "%s\n\n%s, %s\n\n%s\n", bb_markdown_text(arena, text),
                      bb_markdown_code(arena, text), bb_markdown_text(arena, text),
                      bb_markdown_block(arena, "text", text));
    }
    assert_inert(fixture, bb_buf_finish(&page, arena), "</?(?:p|pre)>");
}

static void prose_keeps_its_words(void **state)
{
    struct fixture *fixture = *state;
    const char *markdown =
        bb_markdown_text(&fixture->arena, "Revert 1a2b3c4 (#12), so `a_b` <is> *x*\n2.3.0.");
    assert_string_equal(html_of(fixture, markdown),
                        "<p>Revert <code>1a2b3c4</code> (<code>#12</code>), so <code>a_b</code> "
                        "&lt;is&gt; *x* 2.3.0.</p>\n");
}

static void secrets_are_redacted(void **state)
{
    static const char *const cases[][2] = {
        {"a " TOKEN " b", "a *** b"},
        {"gh\033[1mp_abcdefghijklmnopqrstuvwxyz0123456789", "***"},
        {"ghs_12345_eyJhbGciOiJSUzI1NiJ9.eyJpc3MiOiIxIn0.c2ln-bmF0_dXJl.", "***."},
        {"https://me:p@ss@host/a@b", "https://***@host/a@b"},
        {"https://host/log?a=1&sig=abc&X-Amz-Signature=def",
         "https://host/log?a=1&sig=***&X-Amz-Signature=***"},
        {"Authorization: Basic dXNlcg== next", "Authorization: Basic *** next"},
        {"export HUB_TOKEN=0123456789 B=1", "export HUB_TOKEN=*** B=1"},
        {"a\n-----BEGIN RSA PRIVATE KEY-----\nMIIE", "a\n***"},
        {"ssh://git@host/a, task-list, pad_token=<pad>, TOKEN=$TOKEN_FILE", NULL},
    };
    struct fixture *fixture = *state;
    for (size_t i = 0; i < BB_COUNT(cases); i++)
        assert_string_equal(bb_escape_terminal(&fixture->arena, cases[i][0]),
                            cases[i][cases[i][1] != NULL]);
}

static void the_json_keeps_its_contract_and_reads_back(void **state)
{
    struct fixture *fixture = *state;
    struct bb_report report = sample(fixture), again;
    const char *json = bb_report_json(&fixture->arena, &report);
    const char *cause = NULL, *test = NULL, *repo = NULL, *candidate = NULL, *from = NULL;
    int pr = 0, tested = 0;
    json_t *root = json_loads(json, JSON_REJECT_DUPLICATES, NULL);
    json_t *first = json_array_get(json_object_get(root, "findings"), 0);
    json_t *second = json_array_get(json_object_get(root, "findings"), 1);
    assert_int_equal(json_unpack(first, "{ss s{s[ss!]} s{sn} s[{si ss}] s{sb} s[!]}", "cause",
                                 &cause, "failure", "tests", &test, &test, "culprit", "pr",
                                 "reverts", "pr", &pr, "repo", &repo, "fixed_by", "tested", &tested,
                                 "candidates"),
                     0);
    assert_int_equal(json_unpack(second, "{sn sn sn sn sn s[s]}", "culprit", "merged_by",
                                 "fixed_by", "confidence", "advice", "candidates", &candidate),
                     0);
    assert_int_equal(json_unpack(root, "{s[{ss}]}", "trials", "from", &from), 0);
    assert_string_equal(cause, "upstream_commit");
    assert_string_equal(test, "test_more");
    assert_string_equal(repo, "example/flint");
    assert_string_equal(candidate, report.findings.items[1].candidates.items[0].commit);
    assert_string_equal(from, "wheel");
    assert_true(pr == 1156 && tested);
    json_decref(root);

    assert_ok(fixture, bb_report_parse(&fixture->arena, json, strlen(json), &again, &fixture->err));
    assert_string_equal(bb_report_json(&fixture->arena, &again), json);
    assert_string_equal(comment(fixture, &again), comment(fixture, &report));
}

static void a_damaged_or_newer_report_is_refused(void **state)
{
    static const char *const cases[][2] = {
        {"{\"schema\": 1, \"fin", "not JSON"},
        {"[]", "'schema'"},
        {"{\"schema\": 2}", "newer"},
        {"{\"schema\": 1, \"findings\": [{\"cause\": \"gremlins\"}]}", "'cause'"},
        {"{\"schema\": 1, \"findings\": [3]}", "'findings'"},
    };
    struct fixture *fixture = *state;
    struct bb_report report;
    for (size_t i = 0; i < BB_COUNT(cases); i++) {
        assert_int_equal(bb_report_parse(&fixture->arena, cases[i][0], strlen(cases[i][0]), &report,
                                         &fixture->err),
                         -1);
        assert_contains(fixture->err.message, cases[i][1]);
    }
}

static void the_comment_leads_with_the_answer(void **state)
{
    struct fixture *fixture = *state;
    struct bb_report report = sample(fixture);
    report.findings.len = 1;
    const char *text = comment(fixture, &report);
    assert_true(bb_text_starts(
        text,
        "### The roll to flint 2.3.0.dev20240309 broke on an upstream revert\n\n**Culprit:** "));
    const char *fold = strstr(text, "<details>");
    assert_contains(text, "**Who should act:** whoever moves this project's pins");
    assert_true(strstr(text, "AssertionError: 7 != 6") < fold && fold < strstr(text, "**Shown by"));
    assert_true(strstr(text, "**Next:** Roll to") < strstr(text, "AssertionError: 7 != 6"));
    assert_contains(text,
                    "[example/flint#1156](https://redirect.github.com/example/flint/pull/1156)");
    assert_contains(text, "(#667) in this project: its `.flint_pin` named `#1156`");
    assert_contains(text, "✅ 03-08 ─ ");
    assert_contains(text, "(wheel): failed 2 times");
    assert_lacks(fixture, text, "Suspects");
    assert_contains(html_of(fixture, text),
                    "</summary>\n<pre><code class=\"language-diff\">-    fuse");
}

static void links_lead_to_the_server_that_has_the_repository(void **state)
{
    struct fixture *fixture = *state;
    struct bb_report report = sample(fixture);
    struct bb_render_options options = {.server_url = "https://git.example.org",
                                        .repo = "example/app"};
    const char *text = bb_report_markdown(&fixture->arena, &report, &options);
    assert_contains(text, "(https://git.example.org/example/flint/commit/");
    assert_lacks(fixture, text, "github.com");
    options.repo = "examples/app";
    text = bb_report_markdown(&fixture->arena, &report, &options);
    assert_contains(text, "(https://github.com/example/flint/commit/");
}

static void an_unfinished_job_blames_nobody(void **state)
{
    struct fixture *fixture = *state;
    struct bb_report report = sample(fixture);
    report.findings.items++;
    report.findings.len = 1;
    report.status = BB_STATUS_RUNNING;
    const char *text = comment(fixture, &report);
    assert_contains(text, "is under way: 2 commits remain");
    assert_contains(text, "**Suspects:** unproven");
    assert_contains(text, "KeyError: 'pool'");
    assert_lacks(fixture, text, "Culprit|Cleared by a trial");
    report.status = BB_STATUS_STOPPED;
    report.findings.items->advice = "Continue the job to narrow this down.";
    assert_contains(comment(fixture, &report), "run the same command again");
    assert_lacks(fixture, comment(fixture, &report), "Continue the job");
    report.status = BB_STATUS_INCONCLUSIVE;
    assert_contains(comment(fixture, &report), "broke on one of 2 upstream commits");
    report.find_fix = true;
    assert_contains(comment(fixture, &report), "fixed by one of 2 upstream commits");
}

static void every_cause_and_status_has_a_headline_of_its_own(void **state)
{
    struct fixture *fixture = *state;
    struct bb_texts headlines = {0};
    struct bb_finding finding = {0};
    struct bb_report report = {.status = BB_STATUS_EXPLAINED, .findings = {&finding, 1, 1}};
    for (int cause = 0; cause <= BB_CAUSE_UNDECIDED; cause++) {
        finding.cause = (enum bb_cause)cause;
        finding.package = cause == BB_CAUSE_DEPENDENCY ? "birch" : "flint";
        bb_texts_add(&fixture->arena, &headlines, bb_report_headline(&fixture->arena, &report));
        assert_lacks(fixture, comment(fixture, &report), "null");
    }
    report.findings.len = 0;
    for (int status = 0; status <= BB_STATUS_PLANNED; status++) {
        report.status = (enum bb_status)status;
        bb_texts_add(&fixture->arena, &headlines, bb_report_headline(&fixture->arena, &report));
        assert_lacks(fixture, bb_report_terminal(&fixture->arena, &report, NULL), "null");
    }
    assert_int_equal(headlines.len, BB_CAUSE_UNDECIDED + 1 + 5);
}

/* Puts the text in every string that is not one of the model's own names, and repeats list items.
 */
static void poison(json_t *value, const char *text, size_t copies)
{
    struct bb_texts names = BB_TEXTS("status", "cause", "kind", "proof", "from", "outcome");
    const char *key = NULL;
    json_t *item = NULL;
    size_t index = 0;
    json_string_set(value, text);
    json_array_foreach (value, index, item)
        poison(item, text, copies);
    while (json_array_size(value) && json_array_size(value) < copies)
        json_array_append(value, json_array_get(value, 0));
    json_object_foreach (value, key, item)
        if (!bb_texts_contain(&names, key))
            poison(item, text, copies);
}

static struct bb_report poisoned(struct fixture *fixture, const char *text, size_t copies)
{
    struct bb_report report;
    json_t *root = json_load_file(BB_SOURCE_DIR "/tests/fuzz/corpus/report/full.json", 0, NULL);
    struct bb_buf json = {0};
    poison(root, text, copies);
    char *dump = json_dumps(root, 0);
    bb_buf_puts(&json, dump);
    free(dump);
    json_decref(root);
    assert_ok(fixture,
              bb_report_parse(&fixture->arena, json.data, json.len, &report, &fixture->err));
    bb_buf_release(&json);
    return report;
}

static void no_field_reaches_the_reader_unescaped(void **state)
{
    struct fixture *fixture = *state;
    struct bb_report report =
        poisoned(fixture, "<b>@x #1 ``` my_own*secret\n\n::error::\033[2J ##[y] " TOKEN, 0);
    for (int status = 0; status <= BB_STATUS_PLANNED; status++) {
        report.status = (enum bb_status)status;
        assert_inert(fixture, comment(fixture, &report),
                     "</?(?:p|pre|h3|h4|ul|li|strong|details|summary)>");
        assert_lacks(fixture, comment(fixture, &report), "secret");
        assert_lacks(fixture, bb_report_terminal(&fixture->arena, &report, NULL),
                     "##\\[|(?m:^\\s*::)|\\x1b|ghp_");
    }
    assert_lacks(fixture, bb_report_json(&fixture->arena, &report), "##\\[|ghp_");
}

static void a_terminal_gets_80_columns_and_no_command_from_a_wrapped_line(void **state)
{
    struct fixture *fixture = *state;
    struct bb_buf words = {0};
    for (int i = 0; i < 40; i++)
        bb_buf_puts(&words, i % 3 ? "a ::error::x " : "wörd \u00a0::error::y ");
    const char *text = bb_buf_finish(&words, &fixture->arena);
    struct bb_report report = sample(fixture);
    report.notes = BB_TEXTS(text);
    struct bb_check check = {.subject = "steps", .detail = text, .cure = text};
    struct bb_roll roll = {.status = BB_ROLL_CURRENT, .notes = report.notes};
    struct bb_render_options options = {.color = false};
    const char *shown[] = {
        bb_report_terminal(&fixture->arena, &report, NULL),
        bb_check_terminal(&fixture->arena, &check, &options.secrets),
        bb_roll_terminal(&fixture->arena, &roll, &options),
    };
    for (size_t i = 0; i < BB_COUNT(shown); i++) {
        assert_contains(shown[i], "a ::error::x");
        const char *plain = bb_text_replace(
            &fixture->arena, bb_text_replace(&fixture->arena, shown[i], "ö", "o"), "\u00a0", " ");
        assert_lacks(fixture, plain, "(?m:^\\s*::|^(?!.*bisectbot run)[ -~]{81})");
    }
}

static void a_huge_report_still_fits_with_its_markup_whole(void **state)
{
    struct fixture *fixture = *state;
    struct bb_buf line = {0};
    while (line.len < 1500)
        bb_buf_puts(&line, "é<<<<<<<<````````");
    struct bb_report report = poisoned(fixture, bb_buf_finish(&line, &fixture->arena), 6);
    const char *text = comment(fixture, &report);
    assert_in_range(strlen(text), 5000, BB_REPORT_MARKDOWN_MAX);
    assert_string_equal(text, bb_text_utf8(&fixture->arena, text, strlen(text)));
    assert_true(bb_text_ends(html_of(fixture, text), "</details>\n"));
    assert_contains(text, "**Culprit:**");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        fixture_test(outside_text_stays_text),
        fixture_test(prose_keeps_its_words),
        fixture_test(secrets_are_redacted),
        fixture_test(the_json_keeps_its_contract_and_reads_back),
        fixture_test(a_damaged_or_newer_report_is_refused),
        fixture_test(the_comment_leads_with_the_answer),
        fixture_test(links_lead_to_the_server_that_has_the_repository),
        fixture_test(an_unfinished_job_blames_nobody),
        fixture_test(every_cause_and_status_has_a_headline_of_its_own),
        fixture_test(no_field_reaches_the_reader_unescaped),
        fixture_test(a_terminal_gets_80_columns_and_no_command_from_a_wrapped_line),
        fixture_test(a_huge_report_still_fits_with_its_markup_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
