/* The worker: it holds one slot's work trees and environments, and runs steps in them. */
#pragma once

#include "bisectbot/protocol/channel.h"

/* Answers requests until the channel ends, which is an error of the kind BB_ERROR_CANCELLED. Any
 * other error means that this runner cannot work. It adopts and ends whatever its steps leave
 * running, so it needs a process of its own. */
int bb_worker_serve(struct bb_loop *loop, struct bb_channel *channel, const struct bb_setup *setup,
                    struct bb_error *err);
