#include "stream.h"

enum {
    BATCH_MAX_BYTES = 256 << 10
};

static void keep_end(struct bb_stream *stream)
{
    size_t excess = stream->pending.len - BB_MIN(stream->pending.len, BATCH_MAX_BYTES);
    if (excess)
        bb_buf_consume(&stream->pending, excess);
    stream->dropped_bytes += excess;
}

static void send_batch(void *context)
{
    struct bb_stream *stream = context;
    struct bb_buf batch = {0};
    keep_end(stream);
    bb_buf_putc(&batch, (char)('0' + stream->step));
    if (stream->dropped_bytes)
        bb_buf_printf(&batch, BB_OUTPUT_CUT, stream->dropped_bytes);
    bb_buf_append(&batch, bb_buf_text(&stream->pending), stream->pending.len);
    bb_channel_send(stream->slot->channel, BB_FRAME_OUTPUT, batch.data, batch.len);
    bb_buf_release(&batch);
    bb_buf_release(&stream->pending);
    stream->dropped_bytes = stream->timer = 0;
}

static void on_output(void *context, const char *data, size_t len)
{
    struct bb_stream *stream = context;
    bb_buf_append(&stream->pending, data, len);
    if (stream->pending.len > 2 * (size_t)BATCH_MAX_BYTES)
        keep_end(stream);
    if (!stream->timer)
        stream->timer = bb_loop_after(stream->slot->loop, stream->interval_ms, send_batch, stream);
}

void bb_stream_start(struct bb_stream *stream)
{
    stream->output->copy = on_output;
    stream->output->context = stream;
    send_batch(stream);
}

void bb_stream_stop(struct bb_stream *stream)
{
    stream->output->copy = NULL;
    bb_loop_cancel(stream->slot->loop, stream->timer);
    if (stream->pending.len)
        send_batch(stream);
    bb_buf_release(&stream->pending);
}
