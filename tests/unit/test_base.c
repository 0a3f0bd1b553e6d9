#include "support.h"

#include "bisectbot/base/base64.h"
#include "bisectbot/base/decode.h"
#include "bisectbot/base/digest.h"
#include "bisectbot/base/embedded.h"
#include "bisectbot/base/map.h"
#include "bisectbot/base/regex.h"
#include "bisectbot/base/suggest.h"
#include "bisectbot/base/units.h"

#include <stdalign.h>
#include <string.h>

#define BYTES(literal) literal, sizeof(literal) - 1
#define UNKNOWN "\xef\xbf\xbd"

static struct bb_arena *arena_of(void **state)
{
    return &((struct fixture *)*state)->arena;
}

static void arena_memory_is_zeroed_aligned_and_separate(void **state)
{
    char *previous = NULL;
    for (size_t size = 1; size < 1 << 20; size = size * 3 + 1) {
        char *memory = bb_arena_alloc(arena_of(state), size, 1);
        assert_int_equal((uintptr_t)memory % alignof(max_align_t), 0);
        assert_int_equal(memory[0] | memory[size - 1], 0);
        assert_true(!previous || previous[0] == 1);
        memset(memory, 2, size);
        memory[0] = 1;
        previous = memory;
    }
}

static void vectors_and_maps_keep_their_items_as_they_grow(void **state)
{
    BB_VEC(size_t) numbers = {0};
    struct bb_map map = {0};
    for (size_t i = 0; i < 5000; i++) {
        BB_PUSH(arena_of(state), &numbers, i);
        *bb_map_insert(arena_of(state), &map, &i, sizeof(i)) = 2 * i;
    }
    for (size_t i = 0; i < 5000; i++) {
        assert_int_equal(numbers.items[i], i);
        assert_int_equal(*bb_map_find(&map, &i, sizeof(i)), 2 * i);
    }
    assert_int_equal(map.len, 5000);
    assert_null(bb_map_find(&map, "", 0));
}

static void a_buffer_stops_at_its_limit_and_says_so(void **state)
{
    struct bb_buf buf = {.limit = 8};
    bb_buf_printf(&buf, "%d-", 12345);
    assert_false(buf.overflowed);
    bb_buf_puts(&buf, "abcdef");
    assert_true(buf.overflowed);
    assert_string_equal(bb_buf_text(&buf), "12345-ab");
    bb_buf_consume(&buf, 2);
    bb_buf_truncate(&buf, 5);
    assert_string_equal(bb_buf_finish(&buf, arena_of(state)), "345-a");
}

static void wrapping_an_error_keeps_its_kind_and_root_cause(void **state)
{
    struct bb_error err;
    bb_error_set(&err, BB_ERROR_USAGE, "root");
    bb_error_push_message(&err, "outer of %s", err.message);
    assert_string_equal(bb_error_line(arena_of(state), &err), "outer of root: root");
    for (int i = 0; i < 10; i++)
        bb_error_push_message(&err, "layer %d", i);
    assert_string_equal(err.message, "layer 9");
    assert_string_equal(err.causes[err.cause_count - 1], "root");
    assert_int_equal(err.kind, BB_ERROR_USAGE);
}

static const char *key_of(struct bb_arena *arena, const char *first, const char *second)
{
    struct bb_digest *digest = bb_digest_new();
    bb_digest_field(digest, first);
    bb_digest_field(digest, second);
    return bb_digest_finish(digest, arena);
}

static void digests_are_sha256_and_keep_fields_apart(void **state)
{
    struct bb_arena *arena = arena_of(state);
    assert_string_equal(bb_digest_of(arena, BYTES("abc")),
                        "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    assert_string_not_equal(key_of(arena, "ab", "c"), key_of(arena, "a", "bc"));
    assert_string_not_equal(key_of(arena, NULL, "a"), key_of(arena, "", "a"));
}

static void texts_split_join_and_count(void **state)
{
    struct bb_arena *arena = arena_of(state);
    struct bb_texts pieces = bb_text_split(arena, "b,,a,", ',');
    int64_t count = 0;
    bb_texts_add(arena, &pieces, "a");
    bb_texts_sort(&pieces);
    assert_string_equal(bb_texts_join(arena, &pieces, "|"), "|a|b");
    assert_string_equal(bb_text_replace(arena, "aaa", "aa", "a"), "aa");
    assert_true(bb_text_to_count("0042", &count) && count == 42);
    assert_false(bb_text_to_count("-1", &count) ||
                 bb_text_to_count("99999999999999999999", &count));
}

static void a_runaway_pattern_is_no_match_and_a_wrong_one_an_error(void **state)
{
    struct fixture *fixture = *state;
    assert_null(bb_regex_new("(", &fixture->err));
    assert_int_equal(fixture->err.kind, BB_ERROR_USAGE);
    assert_string_equal(bb_regex_capture(&fixture->arena, "v(\\d+)", "a v12 b"), "12");
    assert_null(bb_regex_capture(&fixture->arena, "^(a+)+$",
                                 "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaab"));
}

static void files_decode_as_people_save_them(void **state)
{
    static const struct {
        const char *bytes;
        size_t len;
        const char *text;
    } cases[] = {
        {BYTES(""), ""},
        {BYTES("\xef\xbb\xbfx\r\ny\rz\n"), "x\ny\nz\n"},
        {BYTES("\xff\xfex\0\xe9\0\r\0\n\0"), "xé\n"},
        {BYTES("\xfe\xff\0x\xd8\x3d\xde\x00"), "x😀"},
        {BYTES("x\0y\0"), "xy"},
        {BYTES("\0x\0y"), "xy"},
        {BYTES("\xff\xfe\x00\xd8x\0y"), UNKNOWN "x" UNKNOWN},
        {BYTES("caf\xe9 \xc0\x80 \xed\xa0\x80"),
         "caf" UNKNOWN " " UNKNOWN UNKNOWN " " UNKNOWN UNKNOWN UNKNOWN},
    };
    for (size_t i = 0; i < BB_COUNT(cases); i++)
        assert_string_equal(bb_decode_text(arena_of(state), cases[i].bytes, cases[i].len),
                            cases[i].text);
}

static void slips_get_a_suggestion_and_other_words_none(void **state)
{
    (void)state;
    struct bb_texts known = BB_TEXTS("run", "roll", "last-green", "env", "timeout");
    assert_string_equal(bb_suggest("rnu", &known), "run");
    assert_string_equal(bb_suggest("rol", &known), "roll");
    assert_string_equal(bb_suggest("Last_Green", &known), "last-green");
    assert_string_equal(bb_suggest("environment", &known), "env");
    assert_null(bb_suggest("banana", &known));
    assert_null(bb_suggest("", &known));
}

static void durations_and_sizes_need_sense(void **state)
{
    static const char *const wrong[] = {
        "", "30", "h", "-1h", "1h30", "1,5h", "3 fortnights", "1e3s", "99999999999999999999d"};
    int64_t value = 0;
    assert_true(bb_duration_parse("1h 30m", &value) && value == 5400000);
    assert_true(bb_duration_parse("1.5 Hours", &value) && value == 5400000);
    assert_true(bb_duration_parse("250ms", &value) && value == 250);
    for (size_t i = 0; i < BB_COUNT(wrong); i++)
        assert_false(bb_duration_parse(wrong[i], &value));
    assert_true(bb_size_parse("1.5 GiB", &value) && value == 1610612736);
    assert_true(bb_size_parse("512", &value) && value == 512);
    assert_false(bb_size_parse("1G 1M", &value));
    assert_string_equal(bb_duration_text(arena_of(state), 71 * 60), "71 min");
    assert_string_equal(bb_duration_text(arena_of(state), 3 * 3600 + 299), "3 h 5 min");
    assert_string_equal(bb_size_text(arena_of(state), 3 << 19), "1.5 MiB");
}

static void lists_are_appended_merged_and_copied(void **state)
{
    static const char *const words[] = {"b", "a"};
    struct bb_arena *arena = arena_of(state);
    struct bb_texts list = {0};
    bb_texts_append(arena, &list, BB_TEXTS("a", "a"));
    bb_texts_merge(arena, &list, BB_TEXTS_OF(words));
    struct bb_texts copy = bb_texts_copy(arena, &list);
    assert_string_equal(bb_texts_join(arena, &copy, " "), "a a b");
    assert_ptr_not_equal(copy.items[2], list.items[2]);
}

static void base64_has_two_alphabets(void **state)
{
    size_t len = 0;
    assert_string_equal(bb_base64_encode(arena_of(state), BYTES("\xfb\xff")), "+/8=");
    assert_string_equal(bb_base64_encode_url(arena_of(state), BYTES("\xfb\xff")), "-_8");
    assert_memory_equal(bb_base64_decode(arena_of(state), "+/8=", &len), "\xfb\xff", 2);
    assert_int_equal(len, 2);
    assert_null(bb_base64_decode(arena_of(state), "not base64!", &len));
}

static void embedded_files_are_those_of_the_tree(void **state)
{
    struct fixture *fixture = *state;
    assert_non_null(bb_embedded_files[0].path);
    for (const struct bb_embedded_file *file = bb_embedded_files; file->path; file++) {
        struct bb_bytes bytes;
        const char *path = bb_path_join(&fixture->arena, BB_SOURCE_DIR, file->path);
        assert_ok(fixture, bb_file_read(&fixture->arena, path, 1 << 20, &bytes, &fixture->err));
        assert_string_equal(bb_embedded(file->path), bytes.data);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        fixture_test(arena_memory_is_zeroed_aligned_and_separate),
        fixture_test(vectors_and_maps_keep_their_items_as_they_grow),
        fixture_test(a_buffer_stops_at_its_limit_and_says_so),
        fixture_test(wrapping_an_error_keeps_its_kind_and_root_cause),
        fixture_test(digests_are_sha256_and_keep_fields_apart),
        fixture_test(texts_split_join_and_count),
        fixture_test(a_runaway_pattern_is_no_match_and_a_wrong_one_an_error),
        fixture_test(files_decode_as_people_save_them),
        fixture_test(slips_get_a_suggestion_and_other_words_none),
        fixture_test(durations_and_sizes_need_sense),
        fixture_test(lists_are_appended_merged_and_copied),
        fixture_test(base64_has_two_alphabets),
        fixture_test(embedded_files_are_those_of_the_tree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
