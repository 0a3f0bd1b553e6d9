#include "bisectbot/protocol/channel.h"

#include "bisectbot/base/regex.h"
#include "bisectbot/os/file.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* What shells and srun say when trying again cannot help. */
#define MISCONFIGURED "(?i)not found|no such file|permission denied|invalid|unrecognized"

enum {
    CHUNK_BYTES = 65536,
    COMPLAINT_MAX_BYTES = 800,
    CLOSE_GRACE_MS = 2000,
};

struct bb_channel {
    struct bb_loop *loop;
    struct bb_process *child; /* NULL on stdio */
    struct bb_frame_reader reader;
    struct bb_buf complaint;
    uint64_t beat_timer, silence_timer;
    int64_t beat_ms, silence_ms;
    bool sending, ended, silent;
};

static bool is_lost(const struct bb_channel *channel)
{
    return channel->ended || channel->silent;
}

static void on_silence(void *context)
{
    struct bb_channel *channel = context;
    channel->silent = true;
}

static void take_input(struct bb_channel *channel, const char *data, size_t len)
{
    bb_buf_append(&channel->reader.input, data, len);
    bb_loop_cancel(channel->loop, channel->silence_timer);
    if (channel->silence_ms)
        channel->silence_timer =
            bb_loop_after(channel->loop, channel->silence_ms, on_silence, channel);
}

static void end_stdio(struct bb_channel *channel)
{
    channel->ended = true;
    bb_loop_unwatch(channel->loop, STDIN_FILENO);
    bb_loop_interrupt(channel->loop);
}

static void on_stdin(void *context, int fd, short events)
{
    char chunk[CHUNK_BYTES];
    (void)events;
    ssize_t len = read(fd, chunk, sizeof(chunk));
    if (len > 0)
        take_input(context, chunk, (size_t)len);
    else if (len == 0 || (errno != EAGAIN && errno != EINTR))
        end_stdio(context);
}

static void on_child_output(void *context, int stream, const char *data, size_t len)
{
    struct bb_channel *channel = context;
    struct bb_buf *complaint = &channel->complaint;
    if (stream == 1) {
        take_input(channel, data, len);
        return;
    }
    bb_buf_append(complaint, data, len);
    if (complaint->len > COMPLAINT_MAX_BYTES)
        bb_buf_consume(complaint, complaint->len - COMPLAINT_MAX_BYTES);
}

static void on_child_drained(void *context)
{
    struct bb_channel *channel = context;
    channel->sending = false;
}

static void on_child_exit(void *context, const struct bb_exit *status)
{
    struct bb_channel *channel = context;
    (void)status;
    channel->ended = true;
}

static void send_bytes(struct bb_channel *channel, const char *data, size_t len)
{
    if (channel->child) {
        channel->sending = true;
        bb_process_write(channel->child, data, len);
    } else if (!bb_fd_write(STDOUT_FILENO, data, len)) {
        end_stdio(channel);
    }
}

static struct bb_channel *channel_new(struct bb_loop *loop)
{
    struct bb_channel *channel = bb_alloc(1, sizeof(*channel));
    channel->loop = loop;
    /* Past this the stream is cut, and so reads as garbled. */
    channel->reader.input.limit = 2 * (size_t)BB_FRAME_MAX_BYTES;
    return channel;
}

struct bb_channel *bb_channel_open_stdio(struct bb_loop *loop)
{
    struct bb_channel *channel = channel_new(loop);
    bb_loop_watch(loop, STDIN_FILENO, POLLIN, on_stdin, channel);
    send_bytes(channel, BB_GREETING, strlen(BB_GREETING));
    return channel;
}

struct bb_channel *bb_channel_start(struct bb_loop *loop, const struct bb_command *command,
                                    struct bb_error *err)
{
    struct bb_channel *channel = channel_new(loop);
    struct bb_process_handlers handlers = {on_child_output, on_child_drained, on_child_exit,
                                           channel};
    struct bb_command piped = *command;
    piped.pipe_stdin = true;
    channel->child = bb_process_start(loop, &piped, &handlers, err);
    if (!channel->child) {
        free(channel);
        return NULL;
    }
    send_bytes(channel, BB_GREETING, strlen(BB_GREETING));
    return channel;
}

/* Not bb_loop_wait: the child deserves its time after an interruption too. */
static void wait_for_exit(struct bb_channel *channel)
{
    channel->silent = false;
    uint64_t timer = bb_loop_after(channel->loop, CLOSE_GRACE_MS, on_silence, channel);
    while (!is_lost(channel))
        bb_loop_turn(channel->loop);
    bb_loop_cancel(channel->loop, timer);
}

void bb_channel_close(struct bb_channel *channel)
{
    if (!channel)
        return;
    channel->silence_ms = 0;
    bb_loop_cancel(channel->loop, channel->beat_timer);
    bb_loop_cancel(channel->loop, channel->silence_timer);
    if (channel->child) {
        bb_process_close_stdin(channel->child);
        if (!channel->silent && channel->reader.greeted)
            wait_for_exit(channel);
        bb_process_signal(channel->child, SIGTERM);
        wait_for_exit(channel);
        bb_process_free(channel->child);
    } else {
        bb_loop_unwatch(channel->loop, STDIN_FILENO);
    }
    bb_buf_release(&channel->reader.input);
    bb_buf_release(&channel->complaint);
    free(channel);
}

static void on_beat(void *context)
{
    struct bb_channel *channel = context;
    bb_channel_send(channel, BB_FRAME_HEARTBEAT, "", 0);
    bb_channel_beat(channel, channel->beat_ms);
}

void bb_channel_beat(struct bb_channel *channel, int64_t interval_ms)
{
    channel->beat_ms = interval_ms;
    channel->beat_timer = bb_loop_after(channel->loop, interval_ms, on_beat, channel);
}

void bb_channel_expect_beats(struct bb_channel *channel, int64_t silence_ms, bool queued)
{
    channel->silence_ms = silence_ms;
    if (!queued)
        channel->silence_timer = bb_loop_after(channel->loop, silence_ms, on_silence, channel);
}

void bb_channel_send(struct bb_channel *channel, enum bb_frame_type type, const void *data,
                     size_t len)
{
    struct bb_buf frame = {0};
    bb_frame_append(&frame, type, data, len);
    send_bytes(channel, frame.data, frame.len);
    bb_buf_release(&frame);
}

void bb_channel_send_message(struct bb_channel *channel, enum bb_frame_type type,
                             const void *message)
{
    struct bb_arena arena = {0};
    const char *text = bb_message_encode(&arena, type, message);
    bb_channel_send(channel, type, text, strlen(text));
    bb_arena_release(&arena);
}

static int explain_loss(const struct bb_channel *channel, struct bb_error *err)
{
    if (channel->silent)
        return bb_fail(err, "its worker sent no heartbeat for %.0f s",
                       (double)channel->silence_ms / 1000);
    struct bb_arena arena = {0};
    bb_fail(err, channel->reader.greeted ? "the connection to its worker was lost"
                                         : "its worker did not start");
    const char *complaint = bb_text_trim(&arena, bb_buf_text(&channel->complaint));
    if (complaint[0])
        bb_error_cause(err, "%s", bb_text_replace(&arena, complaint, "\n", "; "));
    if (!channel->reader.greeted && bb_regex_capture(&arena, MISCONFIGURED, complaint)) {
        err->kind = BB_ERROR_USAGE;
        bb_error_hint(err, "check the runner's settings, and that its `program` is bisectbot");
    }
    bb_arena_release(&arena);
    return -1;
}

static int turn(struct bb_channel *channel, struct bb_error *err)
{
    if (bb_loop_interrupted(channel->loop)) {
        bb_error_set(err, BB_ERROR_CANCELLED, "interrupted");
        return -1;
    }
    if (is_lost(channel))
        return explain_loss(channel, err);
    bb_loop_turn(channel->loop);
    return 0;
}

int bb_channel_receive(struct bb_channel *channel, struct bb_wire_frame *frame,
                       struct bb_error *err)
{
    for (;;) {
        int found = bb_frame_next(&channel->reader, frame, err);
        if (found < 0 || (!found && turn(channel, err) < 0))
            return -1;
        if (found && frame->type != BB_FRAME_HEARTBEAT)
            return frame->type == BB_FRAME_BROKEN ? bb_message_take_error(frame, err) : 0;
    }
}

int bb_channel_receive_message(struct bb_arena *arena, struct bb_channel *channel,
                               enum bb_frame_type type, void *message, struct bb_error *err)
{
    struct bb_wire_frame frame;
    if (bb_channel_receive(channel, &frame, err) < 0)
        return -1;
    return bb_message_decode(arena, type, &frame, message, err);
}

int bb_channel_flush(struct bb_channel *channel, struct bb_error *err)
{
    while (channel->sending)
        if (turn(channel, err) < 0)
            return -1;
    return 0;
}
