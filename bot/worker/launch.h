/* Runs a program as steps run: in their environment, in the image or the sandbox if there is one,
 * and with nothing left running afterwards. */
#pragma once

#include "output.h"
#include "slot.h"

/* The byte that precedes a program's output, and shows that it started. */
#define BB_LAUNCH_MARK '\036'

struct bb_launch {
    struct bb_texts argv;
    const char *dir;
    struct bb_texts env; /* on top of the slot's variables */
    int64_t timeout_ms;
    bool git_only; /* it needs bash and git, and nothing of the image */
};

/* Finds the image, if there is one, and decides whether steps have a sandbox. */
int bb_launch_prepare(struct bb_slot *slot, struct bb_error *err);
/* For a slot that has an image: fills in its id and what it has of Python. */
int bb_launch_check_image(const struct bb_slot *slot, struct bb_runner_check *check,
                          struct bb_error *err);
/* The program's whole environment, with `tmp` as TMPDIR. */
struct bb_texts bb_launch_variables(const struct bb_slot *slot, const struct bb_launch *launch,
                                    const char *tmp);

/* Both streams go to `output`. It is an error if the program never started. */
int bb_launch_step(const struct bb_slot *slot, const struct bb_launch *launch,
                   struct bb_output *output, struct bb_exit *status, struct bb_error *err);
/* For the worker's own scripts, whose two streams stay apart. */
int bb_launch_helper(const struct bb_slot *slot, const struct bb_launch *launch,
                     struct bb_capture *capture, struct bb_error *err);
/* Adds the last lines of what a helper complained of as the error's cause. */
int bb_launch_explain(const struct bb_slot *slot, const struct bb_capture *capture,
                      struct bb_error *err);
