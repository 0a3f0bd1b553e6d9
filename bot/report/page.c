#include "page.h"

#include "bisectbot/report/escape.h"
#include "bisectbot/report/wrap.h"

#include <string.h>

enum {
    LABEL_WIDTH = 11
};

/* In Markdown everything but the next item of a list needs a blank line. On a terminal, facts too
 * follow each other closely. */
static void start(struct bb_page *page, bool list)
{
    if (page->out.len && !(list && page->in_list))
        bb_buf_putc(&page->out, '\n');
    page->in_list = list;
}

/* Writes a line that begins with `lead`. On a terminal it is wrapped. */
static void put_line(struct bb_page *page, const char *lead, const char *markup)
{
    size_t indent = BB_MIN(strlen(lead), (size_t)LABEL_WIDTH + 3);
    if (page->markdown)
        bb_buf_printf(&page->out, "%s%s\n", lead, markup);
    else
        bb_buf_puts(&page->out, bb_wrap(page->arena, lead, indent, markup));
}

void bb_page_heading(struct bb_page *page, int level, const char *markup)
{
    start(page, false);
    if (page->markdown)
        bb_buf_printf(&page->out, "%.*s %s\n", level + 2, "######", markup);
    else
        put_line(page, "", bb_page_strong(page, markup));
}

void bb_page_paragraph(struct bb_page *page, const char *markup)
{
    start(page, false);
    put_line(page, page->markdown ? "" : "  ", markup);
}

static const char *start_fact(struct bb_page *page, const char *label)
{
    const char *strong = bb_page_strong(page, bb_text_format(page->arena, "%s:", label));
    int padding = page->markdown ? 0 : BB_MAX(LABEL_WIDTH - 1 - (int)strlen(label), 0);
    start(page, !page->markdown);
    return bb_text_format(page->arena, "%s%s%*s ", page->markdown ? "" : "  ", strong, padding, "");
}

void bb_page_command(struct bb_page *page, const char *label, const char *command)
{
    const char *lead = start_fact(page, label);
    bb_buf_printf(&page->out, "%s%s\n", lead, bb_page_code(page, command));
}

void bb_page_fact(struct bb_page *page, const char *label, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *markup = bb_text_vformat(page->arena, format, arguments);
    va_end(arguments);
    put_line(page, start_fact(page, label), markup);
}

void bb_page_item(struct bb_page *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *markup = bb_text_vformat(page->arena, format, arguments);
    va_end(arguments);
    start(page, true);
    put_line(page, page->markdown ? "- " : "    - ", markup);
}

bool bb_page_has_room(struct bb_page *page, size_t index, size_t count, size_t limit)
{
    limit = BB_MIN(limit, page->limits.items);
    if (index < count && index >= limit)
        bb_page_item(page, "and %zu more", count - index);
    return index < count && index < limit;
}

/* Of a long text, the start and the end: a traceback has its error last, and a compiler first. */
static struct bb_texts block_lines(const struct bb_page *page, const char *text)
{
    text = bb_escape_terminal(page->arena,
                              bb_redact_values(page->arena, text, &page->options.secrets));
    struct bb_texts all = bb_text_split(page->arena, text, '\n'), shown = {0};
    size_t half = page->limits.block_lines / 2;
    for (size_t i = 0; i < all.len; i++) {
        if (i < half || i + half >= all.len)
            BB_PUSH(page->arena, &shown, bb_page_clip(page, all.items[i]));
        else if (i == half)
            BB_PUSH(page->arena, &shown, "…");
    }
    return shown;
}

void bb_page_block(struct bb_page *page, const char *language, const char *text)
{
    struct bb_texts lines = block_lines(page, text);
    start(page, false);
    if (page->markdown)
        bb_buf_puts(&page->out, bb_markdown_block(page->arena, language,
                                                  bb_texts_join(page->arena, &lines, "\n")));
    else
        bb_buf_printf(&page->out, "    %s\n", bb_texts_join(page->arena, &lines, "\n    "));
}

void bb_page_open(struct bb_page *page, const char *title)
{
    start(page, false);
    if (page->markdown)
        bb_buf_printf(&page->out, "<details><summary>%s</summary>\n", title);
    else
        put_line(page, "  ", bb_page_strong(page, title));
    page->in_list = !page->markdown;
}

void bb_page_close(struct bb_page *page)
{
    if (page->markdown)
        bb_buf_puts(&page->out, "\n</details>\n");
    page->in_list = false;
}
