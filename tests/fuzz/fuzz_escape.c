#include "bisectbot/report/escape.h"

#include <assert.h>
#include <string.h>

static void check(struct bb_arena *arena, const char *escaped)
{
    struct bb_texts lines = bb_text_split(arena, escaped, '\n');
    const char *valid = bb_text_utf8(arena, escaped, strlen(escaped));
    assert(strcmp(escaped, valid) == 0);
    assert(!strpbrk(escaped, "\033\r\b") && !strstr(escaped, "##["));
    for (size_t i = 0; i < lines.len; i++)
        assert(strncmp(lines.items[i] + strspn(lines.items[i], " \t"), "::", 2) != 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bb_arena arena = {0};
    const char *text = bb_text_slice(&arena, (const char *)data, size);
    check(&arena, bb_escape_terminal(&arena, text));
    check(&arena, bb_markdown_text(&arena, text));
    check(&arena, bb_markdown_code(&arena, text));
    check(&arena, bb_markdown_block(&arena, NULL, text));
    bb_arena_release(&arena);
    return 0;
}
