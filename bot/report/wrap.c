#include "bisectbot/report/wrap.h"

#include "bisectbot/base/buf.h"

#include <string.h>

enum {
    TERMINAL_WIDTH = 80
};

/* Columns on a terminal: colour takes none, and a character one. */
static size_t width_of(const char *text)
{
    size_t width = 0;
    for (; *text; text++) {
        if (*text == '\033' && strchr(text, 'm'))
            text = strchr(text, 'm');
        else
            width += ((unsigned char)*text & 0xc0) != 0x80;
    }
    return width;
}

/* At the start of a line, after any white space, "::" would be a workflow command. */
static bool may_start_line(const char *word)
{
    while (*word == '\t' || (unsigned char)*word > 0x7f)
        word++;
    return *word && !bb_text_starts(word, "::");
}

static bool opens_code(const char *text)
{
    return text[0] == '`' && !strchr(text + 1, '`');
}

static void put_line(struct bb_arena *arena, struct bb_buf *out, size_t column, size_t indent,
                     const char *line)
{
    struct bb_texts words = bb_text_split(arena, line, ' ');
    for (size_t i = 0; i < words.len; i++) {
        const char *word = words.items[i];
        bool first = !i;
        while (i + 1 < words.len && (opens_code(word) || !may_start_line(words.items[i + 1])))
            word = bb_text_format(arena, "%s %s", word, words.items[++i]);
        bool wraps = !first && column + 1 + width_of(word) > TERMINAL_WIDTH;
        bb_buf_printf(out, "%s%*s%s", wraps ? "\n" : "", wraps ? (int)indent : !first, "", word);
        column = (wraps ? indent : column + !first) + width_of(word);
    }
    bb_buf_putc(out, '\n');
}

const char *bb_wrap(struct bb_arena *arena, const char *lead, size_t indent, const char *text)
{
    struct bb_texts lines = bb_text_split(arena, text, '\n');
    struct bb_buf out = {0};
    bb_buf_puts(&out, lead);
    put_line(arena, &out, width_of(lead), indent, lines.len ? lines.items[0] : "");
    for (size_t i = 1; i < lines.len; i++) {
        bb_buf_printf(&out, "%*s", lines.items[i][0] ? (int)indent : 0, "");
        put_line(arena, &out, indent, indent, lines.items[i]);
    }
    return bb_buf_finish(&out, arena);
}
