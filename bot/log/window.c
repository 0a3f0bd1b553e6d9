#include "window.h"

#include "bisectbot/base/text.h"

#include <stdlib.h>
#include <string.h>

enum {
    BYTES_BEHIND = 1 << 20,
    BYTES_AHEAD = 1 << 20,
    CAPACITY = 8 << 20,
    PIECE_BYTES = 1 << 16,
    PREFETCH_BYTES = 2048,
    CACHE_LINE_BYTES = 64,
};

/* The lines on one side of the current one that have been asked for, nearest first. */
struct side {
    BB_VEC(const struct bb_line *) lines;
    size_t edge; /* where the text that they cover ends or, behind, starts */
};

struct bb_window {
    struct bb_patterns *patterns;
    bb_window_visit *visit;
    void *context;
    char *data;
    size_t len;
    size_t whole_len; /* up to the last newline */
    size_t at, next;  /* where the current line and the next one start */
    size_t number;
    int to_skip;
    bool has_current, has_looked;
    struct bb_line current;
    struct side ahead, behind;
    struct bb_arena arena;
    char current_text[BB_LINE_MAX + 1], other_text[BB_LINE_MAX + 1];
};

struct bb_window *bb_window_new(struct bb_patterns *patterns, bb_window_visit *visit, void *context)
{
    struct bb_window *window = bb_alloc(1, sizeof(*window));
    window->patterns = patterns;
    window->visit = visit;
    window->context = context;
    window->data = bb_realloc(NULL, CAPACITY + 1, 1);
    window->number = 1;
    return window;
}

static void forget_lines(struct bb_window *window)
{
    window->has_current = false;
    if (!window->has_looked)
        return;
    window->has_looked = false;
    window->ahead = window->behind = (struct side){0};
    bb_arena_clear(&window->arena);
}

static void visit_until(struct bb_window *window, size_t end)
{
    while (window->at < end) {
        const char *start = window->data + window->at;
        size_t len = (size_t)((char *)memchr(start, '\n', window->len - window->at) - start);
        window->next = window->at + len + 1;
        /* This text was fed megabytes ago, and has left the processor's nearer caches. */
        for (size_t at = 0; at < BB_MIN(len, (size_t)PREFETCH_BYTES); at += CACHE_LINE_BYTES)
            __builtin_prefetch(window->data +
                               BB_MIN(window->at + PREFETCH_BYTES + at, window->len));
        if (window->to_skip > 0) {
            window->to_skip--;
        } else {
            window->to_skip = window->visit(window->context, start, len);
            forget_lines(window);
        }
        window->at = window->next;
        window->number++;
    }
}

/* Only its two ends are ever read, so a line of any length fits. */
static void shorten_open_line(struct bb_window *window)
{
    if (window->len - window->whole_len <= 2 * (size_t)BB_LINE_MAX)
        return;
    memmove(window->data + window->whole_len + BB_LINE_MAX,
            window->data + window->len - BB_LINE_MAX, BB_LINE_MAX);
    window->len = window->whole_len + 2 * (size_t)BB_LINE_MAX;
}

static void slide(struct bb_window *window)
{
    visit_until(window, window->whole_len - BYTES_AHEAD);
    size_t dropped = window->at - BYTES_BEHIND - 1;
    memmove(window->data, window->data + dropped, window->len - dropped);
    window->len -= dropped;
    window->whole_len -= dropped;
    window->at -= dropped;
}

void bb_window_feed(struct bb_window *window, const char *data, size_t len)
{
    while (len) {
        size_t part = BB_MIN(len, (size_t)PIECE_BYTES);
        if (window->len + part > CAPACITY)
            slide(window);
        memcpy(window->data + window->len, data, part);
        const char *newline = memrchr(data, '\n', part);
        if (newline)
            window->whole_len = window->len + (size_t)(newline - data) + 1;
        window->len += part;
        shorten_open_line(window);
        data += part;
        len -= part;
    }
}

void bb_window_flush(struct bb_window *window)
{
    if (window->len > window->whole_len)
        window->data[window->len++] = '\n';
    window->whole_len = window->len;
    visit_until(window, window->len);
}

void bb_window_restart(struct bb_window *window, size_t first_line)
{
    forget_lines(window);
    window->len = window->whole_len = window->at = window->next = 0;
    window->to_skip = 0;
    window->number = first_line;
}

void bb_window_free(struct bb_window *window)
{
    bb_arena_release(&window->arena);
    free(window->data);
    free(window);
}

size_t bb_window_line_number(const struct bb_window *window)
{
    return window->number;
}

struct bb_arena *bb_window_arena(struct bb_window *window)
{
    window->has_looked = true;
    return &window->arena;
}

/* Text quoted in an issue has "> " before every line. pytest has it before single ones. */
static void clean(struct bb_window *window, size_t start, size_t end, char *out,
                  struct bb_line *line)
{
    const char *data = window->data;
    if (data[start] == '>' && strchr(" \r\n", data[start + 1])) {
        const char *before = start > 1 ? memrchr(data, '\n', start - 1) : NULL;
        if ((start && (before ? before[1] : data[0]) == '>') ||
            (end + 1 < window->len && data[end + 1] == '>'))
            start = BB_MIN(start + 2, end);
    }
    bb_clean_line(window->patterns, data + start, end - start, out, line);
}

static void add_line(struct bb_window *window, struct side *side, size_t start, size_t end)
{
    struct bb_arena *arena = bb_window_arena(window);
    struct bb_line *line = BB_NEW(arena, struct bb_line);
    clean(window, start, end, window->other_text, line);
    line->text = bb_text_copy(arena, line->text);
    line->body = line->text + line->indent;
    BB_PUSH(arena, &side->lines, line);
}

static bool look_ahead(struct bb_window *window)
{
    size_t start = window->ahead.lines.len ? window->ahead.edge : window->next;
    size_t limit = BB_MIN(window->whole_len, window->at + BYTES_AHEAD);
    const char *end = start < limit ? memchr(window->data + start, '\n', limit - start) : NULL;
    if (!end || window->ahead.lines.len == BB_LINES_AHEAD)
        return false;
    window->ahead.edge = (size_t)(end - window->data) + 1;
    add_line(window, &window->ahead, start, window->ahead.edge - 1);
    return true;
}

static bool look_behind(struct bb_window *window)
{
    size_t end = window->behind.lines.len ? window->behind.edge : window->at;
    if (!end || window->behind.lines.len == BB_LINES_BEHIND)
        return false;
    const char *newline = memrchr(window->data, '\n', end - 1);
    size_t start = newline ? (size_t)(newline - window->data) + 1 : 0;
    if (window->at - start > BYTES_BEHIND)
        return false;
    window->behind.edge = start;
    add_line(window, &window->behind, start, end - 1);
    return true;
}

static const struct bb_line *current_line(struct bb_window *window)
{
    if (window->at == window->len)
        return NULL;
    if (!window->has_current)
        clean(window, window->at, window->next - 1, window->current_text, &window->current);
    window->has_current = true;
    return &window->current;
}

const struct bb_line *bb_window_line(struct bb_window *window, int offset)
{
    if (!offset)
        return current_line(window);
    struct side *side = offset > 0 ? &window->ahead : &window->behind;
    size_t distance = (size_t)abs(offset);
    while (side->lines.len < distance)
        if (!(offset > 0 ? look_ahead(window) : look_behind(window)))
            return NULL;
    return side->lines.items[distance - 1];
}
