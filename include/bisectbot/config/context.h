/* What every use case is given. All of it is borrowed, and its paths are absolute. */
#pragma once

#include "bisectbot/config/config.h"
#include "bisectbot/model/event.h"
#include "bisectbot/os/loop.h"

struct bb_context {
    struct bb_loop *loop;
    struct bb_sink sink;
    const struct bb_config *config;
    const char *dir;       /* the downstream */
    const char *state_dir; /* it exists */
    const char *program;   /* this executable, for workers */
};
