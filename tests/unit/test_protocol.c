/* What runners read from other machines: frames, messages and known_hosts. */
#include "support.h"

#include "runner/known_hosts.h"

#include "bisectbot/protocol/message.h"

#include <string.h>

#define SHA256 "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

static void frames_survive_noise_and_any_split(void **state)
{
    struct fixture *fixture = *state;
    struct bb_buf stream = {0};
    struct bb_frame_reader reader = {0};
    struct bb_wire_frame frame;
    struct bb_texts seen = {0};
    bb_buf_puts(&stream, "Welcome!\n" BB_GREETING);
    bb_frame_append(&stream, BB_FRAME_DATA, "R00000000\n\n", 11);
    bb_frame_append(&stream, BB_FRAME_HEARTBEAT, "", 0);
    for (size_t i = 0; i < stream.len; i++) {
        bb_buf_putc(&reader.input, stream.data[i]);
        while (bb_frame_next(&reader, &frame, &fixture->err) == 1)
            BB_PUSH(&fixture->arena, &seen,
                    bb_text_format(&fixture->arena, "%c%zu", (char)frame.type, frame.len));
    }
    assert_string_equal(bb_texts_join(&fixture->arena, &seen, " "), "D11 H0");
    bb_buf_release(&stream);
    bb_buf_release(&reader.input);
}

static void bad_streams_are_refused(void **state)
{
    static const struct {
        const char *stream, *complaint;
    } cases[] = {
        {BB_GREETING_START "9.9/9\n", "runs bisectbot 9.9/9"},
        {BB_GREETING "Segmentation fault\n", "garbled"},
        {BB_GREETING "D00000001\nxy", "garbled"},
        {BB_GREETING "D7fffffff\n", "larger than the limit"},
    };
    struct fixture *fixture = *state;
    for (size_t i = 0; i < BB_COUNT(cases); i++) {
        struct bb_frame_reader reader = {0};
        struct bb_wire_frame frame;
        bb_buf_puts(&reader.input, cases[i].stream);
        assert_int_equal(bb_frame_next(&reader, &frame, &fixture->err), -1);
        assert_contains(fixture->err.message, cases[i].complaint);
        bb_buf_release(&reader.input);
    }
}

static int pass_result(struct fixture *fixture, const char *name, const char *sha256)
{
    struct bb_result result = {.output = SHA256};
    BB_PUSH(&fixture->arena, &result.products, (struct bb_artifact){name, sha256, true});
    const char *text = bb_message_encode(&fixture->arena, BB_FRAME_RESULT, &result);
    struct bb_wire_frame frame = {BB_FRAME_RESULT, text, strlen(text)};
    if (bb_message_decode(&fixture->arena, BB_FRAME_RESULT, &frame, &result, &fixture->err) < 0)
        return -1;
    assert_string_equal(result.products.items[0].name, name);
    return 0;
}

static void a_result_cannot_name_a_path_outside_its_folder(void **state)
{
    assert_int_equal(pass_result(*state, "lib/caf\xe9 \xc3\xa9.so", SHA256), 0);
    assert_int_equal(pass_result(*state, "../lib.so", SHA256), -1);
    assert_int_equal(pass_result(*state, "/lib.so", SHA256), -1);
    assert_int_equal(pass_result(*state, "lib.so", "../state.db"), -1);
    assert_int_equal(pass_result(*state, "lib.so", NULL), -1);
}

static void known_hosts_patterns_are_read_as_openssh_does(void **state)
{
    static const char text[] = "# TPU-1.example.org ssh-rsa COMMENT\n"
                               "other,TPU-?.example.org\tssh-ed25519 PATTERN note\r\n"
                               "*.example.org,!tpu-1.* ssh-rsa NEGATED\n"
                               "[tpu-1.example.org]:2222 ssh-rsa PORT\n"
                               "@cert-authority * ssh-rsa AUTHORITY\n"
                               "@revoked * ssh-rsa REVOKED\n";
    struct bb_arena *arena = &((struct fixture *)*state)->arena;
    struct bb_known_host plain = {0}, with_port = {0};
    bb_known_hosts_read(arena, text, "tpu-1.example.org", &plain);
    bb_known_hosts_read(arena, text, "[tpu-1.example.org]:2222", &with_port);
    assert_string_equal(bb_texts_join(arena, &plain.keys, " "), "PATTERN");
    assert_string_equal(bb_texts_join(arena, &with_port.keys, " "), "PORT");
    assert_string_equal(bb_texts_join(arena, &plain.revoked, " "), "REVOKED");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        fixture_test(frames_survive_noise_and_any_split),
        fixture_test(bad_streams_are_refused),
        fixture_test(a_result_cannot_name_a_path_outside_its_folder),
        fixture_test(known_hosts_patterns_are_read_as_openssh_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
