/* A growing byte buffer on the heap, always terminated by a NUL. A zeroed one is empty. */
#pragma once

#include "bisectbot/base/memory.h"

struct bb_buf {
    char *data;
    size_t len, cap;
    size_t limit;    /* set it for outside input; 0 means none */
    bool overflowed; /* an append was cut short at the limit */
};

void bb_buf_append(struct bb_buf *buf, const void *data, size_t len);
void bb_buf_puts(struct bb_buf *buf, const char *text);
void bb_buf_putc(struct bb_buf *buf, char byte);
BB_PRINTF(2, 3) void bb_buf_printf(struct bb_buf *buf, const char *format, ...);

/* Keeps the first `len` bytes. */
void bb_buf_truncate(struct bb_buf *buf, size_t len);
/* Drops the first `len` bytes. */
void bb_buf_consume(struct bb_buf *buf, size_t len);

/* The contents, borrowed until the next change. */
BB_NEVER_NULL const char *bb_buf_text(const struct bb_buf *buf);
/* Moves the contents to the arena and releases the buffer. */
BB_NEVER_NULL char *bb_buf_finish(struct bb_buf *buf, struct bb_arena *arena);
void bb_buf_release(struct bb_buf *buf);
