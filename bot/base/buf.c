#include "bisectbot/base/buf.h"

#include "bisectbot/base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void bb_buf_append(struct bb_buf *buf, const void *data, size_t len)
{
    if (buf->limit && len > buf->limit - buf->len) {
        len = buf->limit - buf->len;
        buf->overflowed = true;
    }
    if (!buf->data || len >= buf->cap - buf->len) {
        buf->cap = BB_MAX(2 * buf->cap, buf->len + len + 64);
        buf->data = bb_realloc(buf->data, buf->cap, 1);
    }
    if (len)
        memcpy(buf->data + buf->len, data, len);
    buf->len += len;
    buf->data[buf->len] = '\0';
}

void bb_buf_puts(struct bb_buf *buf, const char *text)
{
    bb_buf_append(buf, text, strlen(text));
}

void bb_buf_putc(struct bb_buf *buf, char byte)
{
    bb_buf_append(buf, &byte, 1);
}

void bb_buf_printf(struct bb_buf *buf, const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int len = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (len < 0)
        abort();
    bb_buf_append(buf, text, (size_t)len);
    free(text);
}

void bb_buf_truncate(struct bb_buf *buf, size_t len)
{
    if (len < buf->len) {
        buf->len = len;
        buf->data[len] = '\0';
    }
}

void bb_buf_consume(struct bb_buf *buf, size_t len)
{
    if (len < buf->len)
        memmove(buf->data, buf->data + len, buf->len - len);
    bb_buf_truncate(buf, buf->len - BB_MIN(len, buf->len));
}

const char *bb_buf_text(const struct bb_buf *buf)
{
    return buf->data ? buf->data : "";
}

char *bb_buf_finish(struct bb_buf *buf, struct bb_arena *arena)
{
    char *text = bb_text_slice(arena, bb_buf_text(buf), buf->len);
    bb_buf_release(buf);
    return text;
}

void bb_buf_release(struct bb_buf *buf)
{
    free(buf->data);
    *buf = (struct bb_buf){.limit = buf->limit};
}
