#include "bisectbot/runner/child.h"

#include "dispatcher.h"
#include "relay.h"

#include "bisectbot/worker/worker.h"

enum {
    BEATS_IN_A_SILENCE = 6,
    BEAT_MIN_MS = 50,
    BEAT_MAX_MS = 10000,
};

static int serve(struct bb_arena *arena, struct bb_loop *loop, struct bb_channel *channel,
                 struct bb_error *err)
{
    struct bb_setup setup;
    if (bb_channel_receive_message(arena, channel, BB_FRAME_SETUP, &setup, err) < 0)
        return -1;
    int64_t interval_ms = setup.runner.silence_ms / BEATS_IN_A_SILENCE;
    bb_channel_beat(channel, BB_MIN(BB_MAX(interval_ms, BEAT_MIN_MS), BEAT_MAX_MS));
    if (setup.runner.kind == BB_RUNNER_WORKFLOW)
        return bb_dispatcher_serve(loop, channel, &setup, err);
    if (setup.state_dir && setup.runner.kind != BB_RUNNER_LOCAL)
        return bb_relay_serve(loop, channel, &setup, err);
    return bb_worker_serve(loop, channel, &setup, err);
}

int bb_child_serve(struct bb_error *err)
{
    struct bb_arena arena = {0};
    struct bb_loop *loop = bb_loop_new(err);
    if (!loop)
        return -1;
    struct bb_channel *channel = bb_channel_open_stdio(loop);
    serve(&arena, loop, channel, err);
    if (bb_loop_signal(loop))
        bb_fail(err, "its worker was stopped by signal %d", bb_loop_signal(loop));
    if (err->kind != BB_ERROR_CANCELLED)
        bb_channel_send_message(channel, BB_FRAME_BROKEN, err);
    bb_channel_close(channel);
    bb_loop_free(loop);
    bb_arena_release(&arena);
    return 0;
}
