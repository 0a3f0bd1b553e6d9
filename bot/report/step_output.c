#include "bisectbot/report/step_output.h"

#include "bisectbot/report/escape.h"

#include <string.h>

#define ARMOR_BEGIN "-----BEGIN "
#define ARMOR_END "-----END "

enum {
    /* No secret is this long, so what lies further back is shown in any case. */
    HELD_MAX_BYTES = 64 << 10
};

const char *bb_step_output_text(struct bb_arena *arena, const char *data, size_t len,
                                const struct bb_texts *secrets)
{
    /* Escaping may change a secret, and may also join one that a colour code had split. */
    const char *text = bb_redact_values(arena, bb_text_utf8(arena, data, len), secrets);
    return bb_redact_values(arena, bb_escape_terminal(arena, text), secrets);
}

/* Where a key or a secret of several lines starts that has not ended by `len`; or else `len`. */
static size_t unfinished_secret(const char *data, size_t len, const struct bb_texts *secrets)
{
    for (size_t at = len - BB_MIN(len, HELD_MAX_BYTES); at < len; at++) {
        size_t rest = len - at;
        if (bb_text_starts(data + at, ARMOR_BEGIN) &&
            !memmem(data + at, rest, ARMOR_END, strlen(ARMOR_END)))
            return at;
        for (size_t i = 0; i < secrets->len; i++)
            if (!strncmp(secrets->items[i], data + at, rest) && strlen(secrets->items[i]) > rest)
                return at;
    }
    return len;
}

static size_t whole_lines(const char *data, size_t len)
{
    const char *end = memrchr(data, '\n', len);
    return end ? (size_t)(end + 1 - data) : 0;
}

const char *bb_step_output_take(struct bb_arena *arena, struct bb_buf *pending,
                                const struct bb_texts *secrets)
{
    const char *data = bb_buf_text(pending);
    size_t len =
        whole_lines(data, unfinished_secret(data, whole_lines(data, pending->len), secrets));
    const char *text = bb_step_output_text(arena, data, len, secrets);
    if (len)
        bb_buf_consume(pending, len);
    return text;
}
