/* Pin files as people save them. */
#include "spots.h"

#include <string.h>

static bool begins(const struct bb_bytes *bytes, const char *mark)
{
    return bytes->len >= strlen(mark) && memcmp(bytes->data, mark, strlen(mark)) == 0;
}

static struct bb_pin_text detect_encoding(const struct bb_bytes *bytes)
{
    if (begins(bytes, "\xEF\xBB\xBF"))
        return (struct bb_pin_text){.start = 3, .width = 1};
    if (begins(bytes, "\xFF\xFE"))
        return (struct bb_pin_text){.start = 2, .width = 2};
    if (begins(bytes, "\xFE\xFF"))
        return (struct bb_pin_text){.start = 2, .width = 2, .big_endian = true};
    /* UTF-16 with no mark: its first character is ASCII, so half of that is a NUL. */
    if (bytes->len >= 2 && !bytes->data[0] != !bytes->data[1])
        return (struct bb_pin_text){.width = 2, .big_endian = !bytes->data[0]};
    return (struct bb_pin_text){.width = 1};
}

static char unit_at(const struct bb_pin_text *text, const struct bb_bytes *bytes, size_t index)
{
    const char *unit = bytes->data + text->start + index * text->width;
    if (text->width == 2 && unit[!text->big_endian])
        return '\x7F';
    if (!unit[text->big_endian])
        return '\x7F';
    return unit[text->big_endian];
}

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
    struct bb_pin_text text = detect_encoding(bytes);
    text.len = (bytes->len - text.start) / text.width;
    char *raw = bb_arena_alloc(arena, text.len + 1, 1);
    for (size_t i = 0; i < text.len; i++)
        raw[i] = unit_at(&text, bytes, i);
    text.raw = raw;
    text.code = blank_comments(arena, raw, text.len);
    return text;
}
