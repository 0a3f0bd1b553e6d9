/* A comment's command and its marker. What `/bisect continue` reads back must be what was asked. */
#include "bisectbot/github/slash.h"
#include "bisectbot/github/thread.h"

#include <assert.h>
#include <string.h>

static void check_request(struct bb_arena *arena, const struct bb_slash *slash)
{
    const char *text = bb_slash_text(arena, slash);
    struct bb_note note = {.kind = BB_NOTE_PAUSED, .text = ""}, read;
    BB_PUSH(arena, &note.keys, bb_note_key(arena, "ask", text));
    assert(!slash->good || slash->good[0] != '-');
    assert(!slash->bad || slash->bad[0] != '-');
    bool parsed = bb_note_parse(arena, bb_note_body(arena, &note), &read);
    assert(parsed);
    struct bb_slash again = bb_slash_parse(arena, bb_note_value(arena, &read, "ask"));
    assert(again.verb == BB_SLASH_BISECT && strcmp(bb_slash_text(arena, &again), text) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
    struct bb_arena arena = {0};
    const char *comment = bb_text_utf8(&arena, (const char *)data, len);
    struct bb_slash slash = bb_slash_parse(&arena, comment);
    struct bb_note note;
    if (slash.verb == BB_SLASH_BISECT)
        check_request(&arena, &slash);
    if (bb_note_parse(&arena, comment, &note))
        bb_note_value(&arena, &note, "ask");
    bb_arena_release(&arena);
    return 0;
}
