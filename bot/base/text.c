#include "bisectbot/base/text.h"

#include "bisectbot/base/buf.h"
#include "bisectbot/base/regex.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WHITE_SPACE " \t\r\n\f\v"

char *bb_text_copy(struct bb_arena *arena, const char *text)
{
    return text ? bb_text_slice(arena, text, strlen(text)) : NULL;
}

char *bb_text_slice(struct bb_arena *arena, const char *start, size_t len)
{
    char *copy = bb_arena_alloc(arena, len + 1, 1);
    if (len)
        memcpy(copy, start, len);
    return copy;
}

char *bb_text_vformat(struct bb_arena *arena, const char *format, va_list arguments)
{
    char *text = NULL;
    int len = vasprintf(&text, format, arguments);
    if (len < 0)
        abort();
    char *copy = bb_text_slice(arena, text, (size_t)len);
    free(text);
    return copy;
}

char *bb_text_format(struct bb_arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = bb_text_vformat(arena, format, arguments);
    va_end(arguments);
    return text;
}

char *bb_text_trim(struct bb_arena *arena, const char *text)
{
    text += strspn(text, WHITE_SPACE);
    size_t len = strlen(text);
    while (len && strchr(WHITE_SPACE, text[len - 1]))
        len--;
    return bb_text_slice(arena, text, len);
}

char *bb_text_lower(struct bb_arena *arena, const char *text)
{
    char *lower = bb_text_slice(arena, text, strlen(text));
    for (char *at = lower; *at; at++)
        if (*at >= 'A' && *at <= 'Z')
            *at = (char)(*at - 'A' + 'a');
    return lower;
}

char *bb_text_replace(struct bb_arena *arena, const char *text, const char *old,
                      const char *new_text)
{
    struct bb_buf result = {0};
    for (const char *at; *old && (at = strstr(text, old)); text = at + strlen(old)) {
        bb_buf_append(&result, text, (size_t)(at - text));
        bb_buf_puts(&result, new_text);
    }
    bb_buf_puts(&result, text);
    return bb_buf_finish(&result, arena);
}

/* The length of the valid character at `at`, or 0. */
static size_t character_len(const unsigned char *at, size_t available)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    if (at[0] < 0x80)
        return at[0] != 0;
    size_t len = at[0] >= 0xf0 ? 4 : at[0] >= 0xe0 ? 3 : 2;
    if (at[0] < 0xc0 || at[0] > 0xf4 || len > available)
        return 0;
    uint32_t code = at[0] & (0x7fU >> len);
    for (size_t i = 1; i < len; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (at[i] & 0x3fU);
    }
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < smallest[len] || code > 0x10ffff || surrogate ? 0 : len;
}

char *bb_text_utf8(struct bb_arena *arena, const char *bytes, size_t len)
{
    struct bb_buf valid = {0};
    size_t copied = 0;
    for (size_t at = 0; at < len;) {
        size_t step = character_len((const unsigned char *)bytes + at, len - at);
        if (!step) {
            bb_buf_append(&valid, bytes + copied, at - copied);
            bb_buf_puts(&valid, "\xef\xbf\xbd");
            copied = at + 1;
        }
        at += BB_MAX(step, 1);
    }
    if (copied < len)
        bb_buf_append(&valid, bytes + copied, len - copied);
    return bb_buf_finish(&valid, arena);
}

char *bb_text_repo_name(struct bb_arena *arena, const char *address)
{
    char *name = bb_regex_capture(arena, "([^/:]*?)(?:/*\\.git)?/*\\z", address);
    return name ? name : bb_text_slice(arena, "", 0);
}

bool bb_text_equal(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool bb_text_starts(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool bb_text_ends(const char *text, const char *suffix)
{
    size_t len = strlen(text), suffix_len = strlen(suffix);
    return len >= suffix_len && strcmp(text + len - suffix_len, suffix) == 0;
}

bool bb_text_is_hex(const char *text, size_t min, size_t max)
{
    size_t len = strspn(text, "0123456789abcdefABCDEF");
    return !text[len] && len >= min && len <= max;
}

bool bb_text_to_count(const char *text, int64_t *count)
{
    size_t len = strspn(text, "0123456789");
    if (!len || len > 18 || text[len])
        return false;
    *count = strtoll(text, NULL, 10);
    return true;
}

int64_t bb_text_count_or_zero(const char *text)
{
    int64_t count = 0;
    return text && bb_text_to_count(text, &count) ? count : 0;
}

const char *bb_text_plural(size_t count)
{
    return count == 1 ? "" : "s";
}

struct bb_texts bb_text_split(struct bb_arena *arena, const char *text, char separator)
{
    struct bb_texts pieces = {0};
    while (*text) {
        const char *end = strchrnul(text, separator);
        BB_PUSH(arena, &pieces, bb_text_slice(arena, text, (size_t)(end - text)));
        text = *end ? end + 1 : end;
    }
    return pieces;
}

char *bb_texts_join(struct bb_arena *arena, const struct bb_texts *texts, const char *separator)
{
    struct bb_buf joined = {0};
    for (size_t i = 0; i < texts->len; i++) {
        bb_buf_puts(&joined, i ? separator : "");
        bb_buf_puts(&joined, texts->items[i]);
    }
    return bb_buf_finish(&joined, arena);
}

bool bb_texts_contain(const struct bb_texts *texts, const char *text)
{
    for (size_t i = 0; i < texts->len; i++)
        if (bb_text_equal(texts->items[i], text))
            return true;
    return false;
}

void bb_texts_add(struct bb_arena *arena, struct bb_texts *texts, const char *text)
{
    if (!bb_texts_contain(texts, text))
        BB_PUSH(arena, texts, text);
}

void bb_texts_merge(struct bb_arena *arena, struct bb_texts *texts, struct bb_texts more)
{
    for (size_t i = 0; i < more.len; i++)
        bb_texts_add(arena, texts, more.items[i]);
}

void bb_texts_append(struct bb_arena *arena, struct bb_texts *texts, struct bb_texts more)
{
    for (size_t i = 0; i < more.len; i++)
        BB_PUSH(arena, texts, more.items[i]);
}

struct bb_texts bb_texts_copy(struct bb_arena *arena, const struct bb_texts *texts)
{
    struct bb_texts copy = {0};
    for (size_t i = 0; i < texts->len; i++)
        BB_PUSH(arena, &copy, bb_text_copy(arena, texts->items[i]));
    return copy;
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void bb_texts_sort(struct bb_texts *texts)
{
    if (texts->len > 1)
        qsort(texts->items, texts->len, sizeof(*texts->items), compare_texts);
}

const char *bb_text_shell_word(struct bb_arena *arena, const char *text)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@";
    if (text[0] && !text[strspn(text, plain)])
        return text;
    return bb_text_format(arena, "'%s'", bb_text_replace(arena, text, "'", "'\\''"));
}
