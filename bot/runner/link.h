/* The pool's end of one `bisectbot worker` child. Nothing here waits. */
#pragma once

#include "bisectbot/os/process.h"
#include "bisectbot/protocol/message.h"

struct bb_link_handlers {
    /* -1 makes the link lost, with that error. */
    int (*frame)(void *context, const struct bb_wire_frame *frame, struct bb_error *err);
    /* The child failed or went silent, and is being stopped. */
    void (*lost)(void *context, const struct bb_error *err);
    /* The child is gone, and the link may be started again. */
    void (*closed)(void *context);
    void *context;
};

/* Set the first three fields. */
struct bb_worker_link {
    struct bb_loop *loop;
    struct bb_link_handlers handlers;
    int64_t silence_ms;
    struct bb_process *process; /* NULL while there is no child */
    bool stopping;
    struct bb_frame_reader reader;
    struct bb_buf complaint;
    uint64_t timer;
};

int bb_link_start(struct bb_worker_link *link, const char *program, const struct bb_setup *setup,
                  struct bb_error *err);
void bb_link_send(struct bb_worker_link *link, enum bb_frame_type type, const char *payload);
/* Asks the child to end its steps and itself, and kills it if it does not. Only `closed` is called
 * afterwards. */
void bb_link_stop(struct bb_worker_link *link);
