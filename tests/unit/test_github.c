#include "support.h"

#include "bisectbot/app/publish.h"
#include "bisectbot/github/thread.h"
#include "bisectbot/github/trigger.h"

#include <stdlib.h>
#include <string.h>

static void checks_the_signature_from_githubs_documentation(void **state)
{
    static const char secret[] = "It's a Secret to Everybody", body[] = "Hello, World!";
    char header[] = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
    (void)state;
    assert_true(bb_signature_is_valid(secret, body, strlen(body), header));
    assert_false(bb_signature_is_valid(secret, body, strlen(body) - 1, header));
    assert_false(bb_signature_is_valid(secret, body, strlen(body), NULL));
    header[strlen(header) - 1] = '8';
    assert_false(bb_signature_is_valid(secret, body, strlen(body), header));
    header[strlen(header) - 2] = '\0';
    assert_false(bb_signature_is_valid(secret, body, strlen(body), header));
}

static void a_marker_keeps_any_value_and_a_note_fits(void **state)
{
    struct bb_arena *arena = &((struct fixture *)*state)->arena;
    struct bb_buf text = {0};
    struct bb_note note = {.kind = BB_NOTE_PAUSED}, read;
    for (int i = 0; i < 30000; i++)
        bb_buf_puts(&text, "\u2705");
    note.text = bb_buf_finish(&text, arena);
    BB_PUSH(arena, &note.keys, bb_note_key(arena, "ask", "a --> <b> @c"));
    for (int i = 0; i < 1000; i++)
        BB_PUSH(arena, &note.keys, bb_text_format(arena, "event=run-%d-1", i));
    const char *body = bb_note_body(arena, &note);
    assert_true(strlen(body) <= BB_NOTE_MAX);
    assert_true(bb_note_parse(arena, body, &read));
    assert_int_equal(read.kind, BB_NOTE_PAUSED);
    assert_string_equal(bb_note_value(arena, &read, "ask"), "a --> <b> @c");
    assert_true(bb_note_has(&read, "event=run-100-1"));
    assert_false(bb_note_parse(arena, bb_text_format(arena, "> %s", body), &read));
}

static struct bb_trigger parse(struct fixture *fixture, const char *name, const char *payload)
{
    struct bb_trigger trigger;
    assert_ok(fixture, bb_trigger_parse(&fixture->arena, name, payload, strlen(payload), &trigger,
                                        &fixture->err));
    return trigger;
}

static void a_run_survives_the_queue(void **state)
{
    struct fixture *fixture = *state;
    struct bb_bytes payload;
    assert_ok(fixture,
              bb_file_read(&fixture->arena, BB_SOURCE_DIR "/tests/fuzz/corpus/trigger/run.json",
                           BB_PAYLOAD_MAX, &payload, &fixture->err));
    struct bb_trigger first = parse(fixture, "workflow_run", payload.data);
    struct bb_trigger trigger =
        parse(fixture, bb_trigger_name(&first), bb_trigger_payload(&fixture->arena, &first));
    assert_string_equal(trigger.id, "run-9876543210-2");
    assert_string_equal(trigger.repo, "example/app");
    assert_string_equal(trigger.run.head_branch, "roll");
    assert_int_equal(trigger.run.pull, 12);
    assert_int_equal(trigger.run.created, 1741525200);
    assert_int_equal(trigger.run.updated, 1741525200); /* the same moment, in another zone */
}

static void a_target_is_checked_early(void **state)
{
    static const char *const wrong[] = {"o/r",    "o/r#0",   "o/r#x", "r#1",
                                        "../r#1", "o/r/s#1", "o/r?#1"};
    struct fixture *fixture = *state;
    struct bb_post_target target;
    unsetenv("GITHUB_SERVER_URL");
    unsetenv("GITHUB_TOKEN");
    setenv("GITHUB_API_URL", "http://127.0.0.1:9/api/v1/", 1);
    setenv("GH_TOKEN", "dummy\n", 1);
    assert_ok(fixture, bb_post_target_parse(&fixture->arena, "http://127.0.0.1:9/o/r/pull/3#top",
                                            &target, &fixture->err));
    assert_string_equal(target.repo, "o/r");
    assert_int_equal(target.issue, 3);
    assert_string_equal(target.access.server_url, "http://127.0.0.1:9");
    assert_string_equal(target.access.token, "dummy");
    for (size_t i = 0; i < BB_COUNT(wrong); i++)
        assert_int_equal(bb_post_target_parse(&fixture->arena, wrong[i], &target, &fixture->err),
                         -1);
    setenv("GH_TOKEN", "", 1);
    assert_int_equal(bb_post_target_parse(&fixture->arena, "o/r#1", &target, &fixture->err), -1);
    assert_int_equal(fixture->err.kind, BB_ERROR_USAGE);
    assert_contains(fixture->err.hint, "GH_TOKEN");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(checks_the_signature_from_githubs_documentation),
        fixture_test(a_marker_keeps_any_value_and_a_note_fits),
        fixture_test(a_run_survives_the_queue),
        fixture_test(a_target_is_checked_early),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
