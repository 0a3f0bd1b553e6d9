#include "bisectbot/protocol/frame.h"

#include "bisectbot/base/text.h"

#include <stdlib.h>
#include <string.h>

enum {
    LENGTH_DIGITS = 8,
    HEAD_BYTES = 1 + LENGTH_DIGITS + 1,
    VERSION_SHOWN_BYTES = 40,
};

void bb_frame_append(struct bb_buf *out, enum bb_frame_type type, const void *data, size_t len)
{
    bb_buf_printf(out, "%c%08zx\n", (char)type, len);
    bb_buf_append(out, data, len);
    bb_buf_putc(out, '\n');
}

static int read_greeting(struct bb_frame_reader *reader, struct bb_error *err)
{
    const char *text = bb_buf_text(&reader->input);
    size_t len = BB_MIN(reader->input.len, BB_FRAME_NOISE_MAX_BYTES);
    const char *start = memmem(text, len, BB_GREETING_START, strlen(BB_GREETING_START));
    const char *end = start ? memchr(start, '\n', len - (size_t)(start - text)) : NULL;
    if (!end && len < BB_FRAME_NOISE_MAX_BYTES)
        return 0;
    if (!end) {
        bb_fail_usage(err, "the program that answers is not a bisectbot worker");
        return bb_error_hint(err, "check the runner's `program`, and what its login scripts print");
    }
    if (!bb_text_starts(start, BB_GREETING)) {
        const char *version = start + strlen(BB_GREETING_START);
        bb_fail_usage(err, "the other side runs bisectbot %.*s, and this is %s",
                      (int)BB_MIN(end - version, VERSION_SHOWN_BYTES), version,
                      BB_GREETING_VERSION);
        return bb_error_hint(err, "install the same version on both machines");
    }
    reader->taken = (size_t)(end + 1 - text);
    reader->greeted = true;
    return 0;
}

static int read_length(const char *head, size_t *len, struct bb_error *err)
{
    char digits[LENGTH_DIGITS + 1] = "";
    memcpy(digits, head + 1, LENGTH_DIGITS);
    if (head[0] < 'A' || head[0] > 'Z' || head[HEAD_BYTES - 1] != '\n' ||
        !bb_text_is_hex(digits, LENGTH_DIGITS, LENGTH_DIGITS))
        return bb_fail(err, "a worker's message is garbled");
    *len = strtoul(digits, NULL, 16);
    if (*len > BB_FRAME_MAX_BYTES)
        return bb_fail(err, "a worker's message is larger than the limit of %d MiB",
                       BB_FRAME_MAX_BYTES >> 20);
    return 0;
}

int bb_frame_next(struct bb_frame_reader *reader, struct bb_wire_frame *frame, struct bb_error *err)
{
    if (!reader->greeted && read_greeting(reader, err) < 0)
        return -1;
    const char *head = bb_buf_text(&reader->input) + reader->taken;
    size_t left = reader->greeted ? reader->input.len - reader->taken : 0, len = 0;
    if (left >= HEAD_BYTES && read_length(head, &len, err) < 0)
        return -1;
    if (left < HEAD_BYTES + len + 1) {
        if (reader->taken)
            bb_buf_consume(&reader->input, reader->taken);
        reader->taken = 0;
        return 0;
    }
    if (head[HEAD_BYTES + len] != '\n')
        return bb_fail(err, "a worker's message is garbled");
    *frame = (struct bb_wire_frame){(enum bb_frame_type)head[0], head + HEAD_BYTES, len};
    reader->taken += HEAD_BYTES + len + 1;
    return 1;
}
