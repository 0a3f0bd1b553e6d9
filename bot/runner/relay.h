/* Stands between the pool and a worker on another machine. */
#pragma once

#include "bisectbot/protocol/channel.h"

/* Ends as bb_worker_serve does. */
int bb_relay_serve(struct bb_loop *loop, struct bb_channel *pool, const struct bb_setup *setup,
                   struct bb_error *err);
