/* Runs programs in steps.image, each in a container of its own, through podman or docker. */
#pragma once

#include "launch.h"

struct bb_container {
    const char *engine; /* the program's path */
    const char *image;  /* its id, so that a tag that moves changes nothing */
    const char *label;  /* on every container of this slot */
    const char *user;   /* UID:GID that, inside, stands for the worker's own */
    bool has_git;
    /* The worker's git scripts stay on the machine if they can, as an image need not have git. */
    struct {
        struct bb_texts variables;
        bool runs_git, sandboxed;
    } machine;
};

/* Has the engine fetch the image if need be, and sets the slot's `container` and `variables`. */
int bb_container_open(struct bb_slot *slot, struct bb_error *err);

/* Passes what the program prints to `streams->output`, after BB_LAUNCH_MARK if it starts. It fails
 * unless the program's own ending is known, so no failure of the engine looks like the program's.
 * The container is gone afterwards. */
int bb_container_run(const struct bb_slot *slot, const struct bb_launch *launch, bool merge_stderr,
                     const struct bb_process_handlers *streams, struct bb_exit *status,
                     struct bb_error *err);
