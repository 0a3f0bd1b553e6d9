#include "output.h"

#include <string.h>

enum {
    LINE_MAX_BYTES = 4096
};

static void drop_from_tail(struct bb_output *output, size_t len)
{
    bb_buf_consume(&output->tail, len);
    output->dropped_bytes += len;
}

void bb_output_append(struct bb_output *output, const char *data, size_t len)
{
    size_t room = BB_OUTPUT_HEAD_BYTES - BB_MIN(output->head.len, BB_OUTPUT_HEAD_BYTES);
    size_t first = BB_MIN(len, room);
    if (output->copy)
        output->copy(output->context, data, len);
    bb_buf_append(&output->head, data, first);
    bb_buf_append(&output->tail, data + first, len - first);
    if (output->tail.len > 2 * (size_t)BB_OUTPUT_TAIL_BYTES)
        drop_from_tail(output, output->tail.len - BB_OUTPUT_TAIL_BYTES);
}

static void cut_at_line_ends(struct bb_output *output)
{
    struct bb_buf *head = &output->head, *tail = &output->tail;
    const char *last = memrchr(head->data + head->len - LINE_MAX_BYTES, '\n', LINE_MAX_BYTES);
    const char *first = memchr(tail->data, '\n', LINE_MAX_BYTES);
    if (last) {
        output->dropped_bytes += head->len - (size_t)(last - head->data) - 1;
        bb_buf_truncate(head, (size_t)(last - head->data));
    }
    if (first)
        drop_from_tail(output, (size_t)(first + 1 - tail->data));
}

const struct bb_buf *bb_output_join(struct bb_output *output)
{
    if (output->tail.len > BB_OUTPUT_TAIL_BYTES)
        drop_from_tail(output, output->tail.len - BB_OUTPUT_TAIL_BYTES);
    if (output->dropped_bytes) {
        cut_at_line_ends(output);
        bb_buf_printf(&output->head, BB_OUTPUT_CUT, output->dropped_bytes);
    }
    bb_buf_append(&output->head, bb_buf_text(&output->tail), output->tail.len);
    bb_buf_release(&output->tail);
    output->dropped_bytes = 0;
    return &output->head;
}

void bb_output_release(struct bb_output *output)
{
    bb_buf_release(&output->head);
    bb_buf_release(&output->tail);
    output->dropped_bytes = 0;
}
