/* The worker of a `workflow` runner. It has the token, and runs no step itself. */
#pragma once

#include "bisectbot/protocol/channel.h"

/* Answers requests until the channel ends, which is an error like any other. */
int bb_dispatcher_serve(struct bb_loop *loop, struct bb_channel *pool, const struct bb_setup *setup,
                        struct bb_error *err);
