/* One end of a stream of frames, for a process that does one thing at a time: a worker or a relay.
 * Every call may wait on the loop. */
#pragma once

#include "bisectbot/os/process.h"
#include "bisectbot/protocol/message.h"

struct bb_channel;

/* On this process's standard input and output. The end of the input interrupts the loop. */
BB_NEVER_NULL struct bb_channel *bb_channel_open_stdio(struct bb_loop *loop);
/* To a child, whose standard error explains a lost connection. */
struct bb_channel *bb_channel_start(struct bb_loop *loop, const struct bb_command *command,
                                    struct bb_error *err);
/* A child gets the end of its input, then SIGTERM, then SIGKILL. */
void bb_channel_close(struct bb_channel *channel);

/* Sends a heartbeat at this interval from now on. */
void bb_channel_beat(struct bb_channel *channel, int64_t interval_ms);
/* Makes every wait fail once the other side says nothing for this long. One that is `queued` may
 * take any time over its first word. */
void bb_channel_expect_beats(struct bb_channel *channel, int64_t silence_ms, bool queued);

/* A failure to send shows in the next receive. */
void bb_channel_send(struct bb_channel *channel, enum bb_frame_type type, const void *data,
                     size_t len);
void bb_channel_send_message(struct bb_channel *channel, enum bb_frame_type type,
                             const void *message);
/* The next frame that is not a heartbeat, borrowed until the loop's next turn. BROKEN comes back
 * as its error. */
int bb_channel_receive(struct bb_channel *channel, struct bb_wire_frame *frame,
                       struct bb_error *err);
int bb_channel_receive_message(struct bb_arena *arena, struct bb_channel *channel,
                               enum bb_frame_type type, void *message, struct bb_error *err);
/* Waits until all that was sent has left. */
int bb_channel_flush(struct bb_channel *channel, struct bb_error *err);
