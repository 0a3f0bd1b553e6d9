/* Any bytes are a log. However they are cut into chunks, the reading is the same. */
#include "bisectbot/log/judge.h"

#include <assert.h>
#include <string.h>

static void read_in_chunks(struct bb_reader *reader, struct bb_arena *arena, const char *data,
                           size_t len, size_t chunk, struct bb_reading *reading)
{
    for (size_t at = 0; at < len; at += chunk)
        bb_reader_feed(reader, data + at, BB_MIN(chunk, len - at));
    bb_reader_finish(reader, arena, reading);
}

static void check_text(struct bb_arena *arena, const char *text)
{
    assert(bb_text_equal(text, bb_text_utf8(arena, text, strlen(text))));
    assert(!strpbrk(text, "\033\r"));
}

static void check_failure(struct bb_arena *arena, const struct bb_reading *reading,
                          const struct bb_failure *failure)
{
    struct bb_result result = {.step = BB_STEP_RUN, .ending = BB_ENDED_FAILED};
    check_text(arena, failure->summary);
    check_text(arena, failure->excerpt);
    assert(!strchr(failure->summary, '\n'));
    assert(bb_text_split(arena, failure->excerpt, '\n').len <= 40);
    assert(failure->first_line && failure->first_line <= failure->last_line);
    assert(failure->last_line <= reading->lines);
    assert(bb_reading_outcome(reading, &result, failure, NULL) != BB_OUTCOME_ABSENT);
    bb_reading_shadow(arena, reading, failure, "torch");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
    /* Compiling the patterns for each input would take most of the time. */
    static struct bb_reader *reader;
    struct bb_error err;
    struct bb_arena arena = {0};
    struct bb_reading whole;
    struct bb_reading pieces;
    reader = reader ? reader : bb_reader_new(NULL, &err);
    read_in_chunks(reader, &arena, (const char *)data, len, len + 1, &whole);
    read_in_chunks(reader, &arena, (const char *)data, len, 7, &pieces);
    assert(whole.failures.len == pieces.failures.len);
    for (size_t i = 0; i < whole.failures.len; i++) {
        assert(bb_text_equal(whole.failures.items[i].excerpt, pieces.failures.items[i].excerpt));
        check_failure(&arena, &whole, &whole.failures.items[i]);
    }
    /* Its first half serves as a baseline. */
    bb_reader_start_baseline(reader);
    read_in_chunks(reader, &arena, (const char *)data, len / 2, len + 1, &pieces);
    read_in_chunks(reader, &arena, (const char *)data, len, len + 1, &whole);
    BB_EACH (const struct bb_failure, failure, &whole.failures)
        check_failure(&arena, &whole, failure);
    bb_arena_release(&arena);
    return 0;
}
