/* The first line is a path, and the others are globs. */
#include "bisectbot/base/glob.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
    struct bb_arena arena = {0};
    struct bb_texts lines =
        bb_text_split(&arena, bb_text_slice(&arena, (const char *)data, len), '\n');
    if (lines.len > 1) {
        struct bb_texts patterns = {.items = lines.items + 1, .len = lines.len - 1};
        struct bb_globs globs = bb_globs_compile(&arena, &patterns);
        const char *inner = bb_text_format(&arena, "%s/file", lines.items[0]);
        /* One glob that matches a folder matches what is in it. */
        bool outer = bb_globs_match(&globs, lines.items[0]);
        assert(!outer || globs.len > 1 || bb_globs_match(&globs, inner));
    }
    bb_arena_release(&arena);
    return 0;
}
