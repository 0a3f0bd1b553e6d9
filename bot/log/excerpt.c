#include "excerpt.h"

#include "bisectbot/base/buf.h"

#include <string.h>

enum {
    HEAD_LINES = 5,
    TAIL_LINES = 4,
    AFTER_FOCUS_LINES = 8,
    MIDDLE_LINES = BB_EXCERPT_LINES - HEAD_LINES - TAIL_LINES - 4, /* two gaps, a lead, its gap */
    WIDE_LINE_BYTES = 1000,
    NARROW_LINE_BYTES = 200, /* once the excerpt is large */
    LARGE_EXCERPT_BYTES = 8000,
};

struct excerpt {
    struct bb_scan *scan;
    const struct bb_draft *draft;
    struct bb_buf text;
    size_t margin; /* the indentation that every line has */
    int next;      /* the first line that is not yet shown or left out */
};

static size_t character_start(const char *text, size_t at)
{
    while (at && (text[at] & 0xc0) == 0x80)
        at--;
    return at;
}

static void put_line(struct bb_buf *out, const char *text, size_t limit)
{
    size_t len = strlen(text);
    if (out->len)
        bb_buf_putc(out, '\n');
    if (len > limit) {
        bb_buf_append(out, text, character_start(text, limit * 2 / 3));
        bb_buf_puts(out, " ... ");
        text += character_start(text, len - limit / 3);
    }
    bb_buf_puts(out, text);
}

static void put_lines(struct excerpt *excerpt, int first, int last)
{
    if (first > excerpt->next)
        bb_buf_printf(&excerpt->text, "\n[... %d line%s ...]", first - excerpt->next,
                      bb_text_plural((size_t)(first - excerpt->next)));
    for (int at = BB_MAX(first, excerpt->next); at <= last; at++) {
        const struct bb_line *line = bb_scan_line(excerpt->scan, at);
        bool wide = at == excerpt->draft->focus || excerpt->text.len < LARGE_EXCERPT_BYTES;
        if (line)
            put_line(&excerpt->text, line->text + BB_MIN(excerpt->margin, line->indent),
                     wide ? WIDE_LINE_BYTES : NARROW_LINE_BYTES);
    }
    excerpt->next = BB_MAX(excerpt->next, last + 1);
}

static size_t common_margin(struct bb_scan *scan, int first, int last)
{
    size_t margin = SIZE_MAX;
    for (int at = first; at <= last && margin; at++)
        if (*bb_scan_body(scan, at))
            margin = BB_MIN(margin, bb_scan_line(scan, at)->indent);
    return margin;
}

const char *bb_excerpt_of(struct bb_scan *scan, const struct bb_draft *draft,
                          struct bb_arena *arena)
{
    int first = draft->first;
    int last = draft->last;
    while (last > first && !*bb_scan_body(scan, last))
        last--;
    struct excerpt excerpt = {
        .scan = scan, .draft = draft, .margin = common_margin(scan, first, last), .next = first};
    if (draft->lead) {
        put_line(&excerpt.text, draft->lead, WIDE_LINE_BYTES);
        put_line(&excerpt.text, "[...]", WIDE_LINE_BYTES);
    }
    if (last - first < BB_EXCERPT_LINES - (draft->lead ? 2 : 0)) {
        put_lines(&excerpt, first, last);
    } else {
        int end = BB_MAX(draft->focus + AFTER_FOCUS_LINES, first + HEAD_LINES + MIDDLE_LINES - 1);
        end = BB_MIN(end, last - TAIL_LINES);
        put_lines(&excerpt, first, first + HEAD_LINES - 1);
        put_lines(&excerpt, end - MIDDLE_LINES + 1, end);
        put_lines(&excerpt, last - TAIL_LINES + 1, last);
    }
    const char *text = bb_text_utf8(arena, bb_buf_text(&excerpt.text), excerpt.text.len);
    bb_buf_release(&excerpt.text);
    return text;
}

const char *bb_excerpt_append(struct bb_arena *arena, const char *excerpt, const char *line)
{
    struct bb_buf text = {0};
    const char *end = excerpt;
    for (int i = 1; i < BB_EXCERPT_LINES && *end; i++)
        end = strchrnul(end + 1, '\n');
    bb_buf_append(&text, excerpt, (size_t)(end - excerpt));
    put_line(&text, line, WIDE_LINE_BYTES);
    const char *longer = bb_text_utf8(arena, bb_buf_text(&text), text.len);
    bb_buf_release(&text);
    return longer;
}
