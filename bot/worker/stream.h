/* Sends a step's output to the bot while the step runs, in batches of a limited size. */
#pragma once

#include "output.h"
#include "slot.h"

struct bb_stream {
    const struct bb_slot *slot;
    struct bb_output *output;
    enum bb_step step;
    int64_t interval_ms;
    struct bb_buf pending;
    uint64_t dropped_bytes, timer;
};

/* Set the first four fields. It announces the step, and copies what `output` gets from now on. */
void bb_stream_start(struct bb_stream *stream);
/* Sends the rest. */
void bb_stream_stop(struct bb_stream *stream);
