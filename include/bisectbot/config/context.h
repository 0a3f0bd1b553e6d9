/* What every use case is given. All of it is borrowed, and its paths are absolute. */
#pragma once

#include "bisectbot/config/config.h"
#include "bisectbot/model/edit.h"
#include "bisectbot/model/event.h"
#include "bisectbot/os/loop.h"

/* A token for git, for when a forge turns anonymous downloads away. A zeroed one has none. */
struct bb_git_login {
    /* Adds NAME=value for git to `env`, or nothing if there is no token. */
    int (*add)(struct bb_arena *arena, struct bb_loop *loop, const char *repo, struct bb_texts *env,
               struct bb_error *err);
    const char *repo; /* the one that a GitHub App's token is for, or NULL */
};

struct bb_context {
    struct bb_loop *loop;
    struct bb_sink sink;
    const struct bb_config *config;
    const char *dir;       /* the downstream */
    const char *state_dir; /* it exists */
    const char *program;   /* this executable, for workers */
    /* Optional: the downstream on GitHub, as OWNER/NAME, and the branch whose job failed. */
    const char *repo, *branch;
    struct bb_git_login git_login;
    /* Optional: files that stand in for the work tree's, so that a change can be tried before it
     * is written. Pins are read from them, and snapshots hold them. */
    struct bb_tree_edits edits;
};
