#include "prose.h"

#include <string.h>

enum {
    CODE_INDENT = 4,
    FENCE_MIN = 3,
};

static const struct {
    const char *opening, *closing;
} html_blocks[] = {
    {"<!--", "-->"},
    {"<pre", "</pre>"},
    {"<code", "</code>"},
    {"<blockquote", "</blockquote>"},
};

struct scan {
    char fence;
    size_t fence_len, fence_indent;
    const char *closing; /* of the HTML block that is open */
    bool in_quote;
};

/* The length of a run of backticks or tildes that is long enough for a fence. */
static size_t fence_length(const char *text)
{
    size_t len = strspn(text, *text == '~' ? "~" : "`");
    return len >= FENCE_MIN ? len : 0;
}

static void scan_fenced(struct scan *scan, const char *text, size_t indent)
{
    size_t len = fence_length(text);
    if (*text == scan->fence && len >= scan->fence_len && !text[len] &&
        indent < scan->fence_indent + CODE_INDENT)
        scan->fence = '\0';
}

static void scan_html(struct scan *scan, const char *line)
{
    for (size_t i = 0; !scan->closing && i < BB_COUNT(html_blocks); i++) {
        const char *opening = strcasestr(line, html_blocks[i].opening);
        if (opening && !strcasestr(opening, html_blocks[i].closing))
            scan->closing = html_blocks[i].closing;
    }
}

static bool is_prose(struct scan *scan, const char *text, size_t indent)
{
    if (scan->fence) {
        scan_fenced(scan, text, indent);
        return false;
    }
    if (scan->closing) {
        scan->closing = strcasestr(text, scan->closing) ? NULL : scan->closing;
        return false;
    }
    size_t bullet = strspn(text, "-+*0123456789.) ");
    const char *content = text + bullet;
    size_t fence_len = fence_length(content);
    if (fence_len && (*content == '~' || !strchr(content + fence_len, '`'))) {
        *scan =
            (struct scan){.fence = *content,
                          .fence_len = fence_len,
                          .fence_indent = bullet || indent >= CODE_INDENT ? indent + bullet : 0};
        return false;
    }
    /* A quote goes on, with or without its marks, until a blank line. */
    scan->in_quote = *content == '>' || (scan->in_quote && *text);
    if (scan->in_quote || indent >= CODE_INDENT)
        return false;
    scan_html(scan, text);
    return true;
}

struct bb_texts bb_prose_lines(struct bb_arena *arena, const char *markdown)
{
    struct bb_texts prose = {0};
    struct scan scan = {0};
    const char *plain = bb_text_replace(arena, markdown, "\r\n", "\n");
    struct bb_texts lines = bb_text_split(arena, bb_text_replace(arena, plain, "\r", "\n"), '\n');
    for (size_t i = 0; i < lines.len; i++) {
        size_t indent = strspn(lines.items[i], " ");
        indent += lines.items[i][indent] == '\t' ? CODE_INDENT : 0;
        const char *text = bb_text_trim(arena, lines.items[i]);
        if (is_prose(&scan, text, indent))
            BB_PUSH(arena, &prose, text);
    }
    return prose;
}
