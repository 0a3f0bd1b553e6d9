#include "bisectbot/report/escape.h"

#include "bisectbot/base/buf.h"

#include <string.h>

#define DIGITS "0123456789"

enum {
    /* Markdown parsers stop counting a long run of backticks, so no fence could outdo one. */
    BACKTICKS_MAX = 16
};

/* The length of the control code or invisible character at `at`, or 0. */
static size_t hidden_len(const char *at)
{
    const unsigned char *byte = (const unsigned char *)at;
    if (byte[0] == 0x1b && byte[1] == '[') {
        size_t len = 2 + strspn(at + 2, DIGITS ";:?");
        return len + (byte[len] >= '@' && byte[len] <= '~');
    }
    if (byte[0] < ' ' || byte[0] == 0x7f)
        return byte[0] != '\n' && byte[0] != '\t';
    if (byte[0] == 0xc2)
        return byte[1] < 0xa0 || byte[1] == 0xad ? 2 : 0;
    if ((byte[0] & 0xf0) != 0xe0)
        return 0;
    unsigned code = (byte[0] & 0x0fU) << 12 | (byte[1] & 0x3fU) << 6 | (byte[2] & 0x3fU);
    bool invisible = (code >= 0x200b && code <= 0x200f) || (code >= 0x2028 && code <= 0x202e) ||
                     (code >= 0x2060 && code <= 0x2069) || code == 0xfeff;
    return invisible ? 3 : 0;
}

static const char *visible(struct bb_arena *arena, const char *text)
{
    struct bb_buf shown = {0};
    for (const char *at = bb_text_utf8(arena, text, strlen(text)); *at;) {
        size_t len = hidden_len(at);
        if (!len)
            bb_buf_putc(&shown, *at);
        else if (*at == '\r' && at[1] && at[1] != '\n')
            bb_buf_putc(&shown, ' ');
        at += BB_MAX(len, 1);
    }
    return bb_buf_finish(&shown, arena);
}

/* A runner obeys "::" after any white space at the start of a line, and "##[" anywhere. */
static const char *without_commands(struct bb_arena *arena, const char *text)
{
    struct bb_buf safe = {0};
    bool blank = true;
    for (const char *at = text; *at; at++) {
        bb_buf_putc(&safe, *at);
        if (blank && bb_text_starts(at, "::"))
            bb_buf_putc(&safe, ' ');
        blank = *at == '\n' || (blank && (*at == ' ' || *at == '\t' || (unsigned char)*at > 0x7f));
    }
    text = bb_text_replace(arena, bb_buf_finish(&safe, arena), "##[", "## [");
    return bb_text_replace(arena, text, "##vso[", "## vso[");
}

const char *bb_escape_terminal(struct bb_arena *arena, const char *text)
{
    return without_commands(arena, bb_redact(arena, visible(arena, text ? text : ""), NULL));
}

/* Even in code, a comment's opening could pass for the bot's hidden marker. */
static char *for_markdown(struct bb_arena *arena, const char *text)
{
    struct bb_buf safe = {0};
    size_t run = 0;
    for (const char *at = bb_escape_terminal(arena, text); *at; at++) {
        run = *at == '`' ? run + 1 : 0;
        if (run > BACKTICKS_MAX) {
            bb_buf_putc(&safe, ' ');
            run = 1;
        }
        bb_buf_putc(&safe, *at);
    }
    return bb_text_replace(arena, bb_buf_finish(&safe, arena), "<!--", "<! --");
}

static const char *one_line(struct bb_arena *arena, const char *text)
{
    char *line = for_markdown(arena, text);
    for (char *at = line; (at = strpbrk(at, "\n\t"));)
        *at = ' ';
    return bb_text_trim(arena, line);
}

/* Backticks enough to hold the text. */
static const char *fence_for(struct bb_arena *arena, const char *text, size_t min)
{
    size_t len = min;
    for (const char *at = text; (at = strchr(at, '`')); at += strspn(at, "`"))
        len = BB_MAX(len, strspn(at, "`") + 1);
    return memset(bb_arena_alloc(arena, len + 1, 1), '`', len);
}

static void put_code(struct bb_arena *arena, struct bb_buf *out, const char *text)
{
    const char *fence = fence_for(arena, text, 1);
    const char *pad = fence[1] ? " " : "";
    if (!*text)
        return;
    /* Two spans that touch would read as one longer fence. */
    if (out->len && out->data[out->len - 1] == '`')
        bb_buf_putc(out, ' ');
    bb_buf_printf(out, "%s%s%s%s%s", fence, pad, text, pad, fence);
}

static void put_plain(struct bb_buf *out, const char *text, size_t len)
{
    for (size_t i = 0; i < len; i++) {
        bool starts_block = !out->len && strchr("-+=/", text[i]);
        bool numbers_list = out->len && strchr(".)", text[i]) && !strspn(text + i + 1, DIGITS) &&
                            strspn(bb_buf_text(out), DIGITS) == out->len;
        if (starts_block || numbers_list || strchr("\\`*_[]<>&|~#", text[i]))
            bb_buf_putc(out, '\\');
        bb_buf_putc(out, text[i]);
    }
}

static bool holds_commit_id(const char *word)
{
    for (const char *at = word; *at;) {
        size_t len = strspn(at, DIGITS "abcdef");
        if (len >= 7 && strspn(at, DIGITS) < len && (at == word || strchr("([", at[-1])) &&
            strchr(".,;:)]'", at[len]))
            return true;
        at += BB_MAX(len, 1);
    }
    return false;
}

/* GitHub finds mentions, references, emoji and formulas after it has undone the escapes. Only code
 * is left alone. */
static bool would_be_linked(const char *word)
{
    return strpbrk(word, "@#$") || strstr(word, "://") || strcasestr(word, "www.") ||
           strcasestr(word, "gh-") || strchr(word, ':') != strrchr(word, ':') ||
           holds_commit_id(word);
}

static void put_word(struct bb_arena *arena, struct bb_buf *out, const char *word)
{
    size_t len = strlen(word), start = strspn(word, "(\"'"), end = len;
    if (!would_be_linked(word)) {
        put_plain(out, word, len);
        return;
    }
    while (end > start && strchr(".,;:!?)\"'", word[end - 1]))
        end--;
    put_plain(out, word, start);
    put_code(arena, out, bb_text_slice(arena, word + start, end - start));
    put_plain(out, word + end, len - end);
}

const char *bb_markdown_text(struct bb_arena *arena, const char *text)
{
    struct bb_buf out = {0};
    for (const char *at = one_line(arena, text); *at;) {
        const char *close = *at == '`' ? strchr(at + 1, '`') : NULL;
        size_t len = strcspn(at, " `");
        if (close && close > at + 1) {
            put_code(arena, &out, bb_text_slice(arena, at + 1, (size_t)(close - at - 1)));
            at = close + 1;
        } else if (len) {
            put_word(arena, &out, bb_text_slice(arena, at, len));
            at += len;
        } else {
            /* Even an escaped backtick would lengthen the fence of a span beside it. */
            bb_buf_puts(&out, *at == '`' ? "&#96;" : " ");
            at++;
        }
    }
    return bb_buf_finish(&out, arena);
}

const char *bb_markdown_code(struct bb_arena *arena, const char *text)
{
    struct bb_buf out = {0};
    put_code(arena, &out, one_line(arena, text));
    return bb_buf_finish(&out, arena);
}

const char *bb_markdown_block(struct bb_arena *arena, const char *language, const char *text)
{
    const char *safe = for_markdown(arena, text);
    const char *fence = fence_for(arena, safe, 3);
    return bb_text_format(arena, "%s%s\n%s%s%s\n", fence, language ? language : "", safe,
                          bb_text_ends(safe, "\n") ? "" : "\n", fence);
}
