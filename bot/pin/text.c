/* Pin files as people save them. */
#include "spots.h"

#include "bisectbot/base/decode.h"

#include <string.h>

/* A '#' inside a word, as in a URL's fragment, starts no comment. */
static const char *blank_comments(struct bb_arena *arena, const char *raw, size_t len)
{
    char *code = bb_text_slice(arena, raw, len);
    bool in_comment = false;
    for (size_t i = 0; i < len; i++) {
        bool after_space = i == 0 || strchr(" \t\r\n", raw[i - 1]);
        if (raw[i] == '\n' || raw[i] == '\r')
            in_comment = false;
        else if (after_space && (raw[i] == '#' || bb_text_starts(raw + i, "// ")))
            in_comment = true;
        if (in_comment)
            code[i] = ' ';
    }
    return code;
}

struct bb_pin_text bb_pin_decode(struct bb_arena *arena, const struct bb_bytes *bytes)
{
    struct bb_pin_text text = {.utf16 = bb_decode_utf16_name(bytes->data, bytes->len),
                               .whole = *bytes};
    if (text.utf16) {
        struct bb_buf narrow = {0};
        bb_decode_convert(&narrow, "UTF-8", text.utf16, bytes->data, bytes->len);
        text.whole.len = narrow.len;
        text.whole.data = bb_buf_finish(&narrow, arena);
    }
    text.start = bb_text_starts(text.whole.data, "\xef\xbb\xbf") ? 3 : 0;
    text.len = text.whole.len - text.start;
    char *raw = bb_arena_alloc(arena, text.len + 1, 1);
    for (size_t i = 0; i < text.len; i++)
        raw[i] = text.whole.data[text.start + i] ? text.whole.data[text.start + i] : '\x7f';
    text.raw = raw;
    text.code = blank_comments(arena, raw, text.len);
    return text;
}
