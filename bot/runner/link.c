#include "link.h"

#include <signal.h>
#include <string.h>

enum {
    COMPLAINT_MAX_BYTES = 900,
    STOP_GRACE_MS = 6000,
};

static void lose(struct bb_worker_link *link, const struct bb_error *err)
{
    if (link->stopping)
        return;
    bb_link_stop(link);
    link->handlers.lost(link->handlers.context, err);
}

static void on_silence(void *context)
{
    struct bb_worker_link *link = context;
    struct bb_error err;
    bb_fail(&err, "its worker sent no heartbeat for %.0f s", (double)link->silence_ms / 1000);
    lose(link, &err);
}

static void expect_heartbeat(struct bb_worker_link *link)
{
    bb_loop_cancel(link->loop, link->timer);
    link->timer = bb_loop_after(link->loop, link->silence_ms, on_silence, link);
}

static int take_frame(struct bb_worker_link *link, const struct bb_wire_frame *frame,
                      struct bb_error *err)
{
    if (frame->type == BB_FRAME_BROKEN)
        return bb_message_take_error(frame, err);
    if (frame->type == BB_FRAME_HEARTBEAT)
        return 0;
    return link->handlers.frame(link->handlers.context, frame, err);
}

static void on_output(void *context, int stream, const char *data, size_t len)
{
    struct bb_worker_link *link = context;
    struct bb_wire_frame frame;
    struct bb_error err;
    if (link->stopping)
        return;
    bb_buf_append(stream == 1 ? &link->reader.input : &link->complaint, data, len);
    expect_heartbeat(link);
    int found = 1;
    while (found > 0 && !link->stopping) {
        found = bb_frame_next(&link->reader, &frame, &err);
        if (found < 0 || (found && take_frame(link, &frame, &err) < 0))
            lose(link, &err);
    }
}

static void on_exit_status(void *context, const struct bb_exit *status)
{
    struct bb_worker_link *link = context;
    struct bb_arena arena = {0};
    struct bb_error err;
    const char *complaint = bb_text_trim(&arena, bb_buf_text(&link->complaint));
    if (status->signal)
        bb_fail(&err, "its worker was ended by signal %d", status->signal);
    else
        bb_fail(&err, "its worker ended with code %d and no result", status->code);
    if (complaint[0])
        bb_error_cause(&err, "%s", complaint);
    bb_arena_release(&arena);
    lose(link, &err);
    bb_loop_cancel(link->loop, link->timer);
    bb_process_free(link->process);
    bb_buf_release(&link->reader.input);
    bb_buf_release(&link->complaint);
    link->process = NULL;
    link->stopping = false;
    link->handlers.closed(link->handlers.context);
}

int bb_link_start(struct bb_worker_link *link, const char *program, const struct bb_setup *setup,
                  struct bb_error *err)
{
    /* SIGTERM and not SIGKILL, so that it can end the daemons that its steps left. */
    struct bb_command command = {.argv = BB_TEXTS(program, "worker"),
                                 .dir = "/",
                                 .pipe_stdin = true,
                                 .death_signal = SIGTERM};
    struct bb_process_handlers handlers = {on_output, NULL, on_exit_status, link};
    link->process = bb_process_start(link->loop, &command, &handlers, err);
    if (!link->process)
        return -1;
    struct bb_arena arena = {0};
    link->reader = (struct bb_frame_reader){0};
    link->complaint = (struct bb_buf){.limit = COMPLAINT_MAX_BYTES};
    bb_process_write(link->process, BB_GREETING, strlen(BB_GREETING));
    bb_link_send(link, BB_FRAME_SETUP, bb_message_encode(&arena, BB_FRAME_SETUP, setup));
    bb_arena_release(&arena);
    expect_heartbeat(link);
    return 0;
}

void bb_link_send(struct bb_worker_link *link, enum bb_frame_type type, const char *payload)
{
    struct bb_buf frame = {0};
    bb_frame_append(&frame, type, payload, strlen(payload));
    bb_process_write(link->process, frame.data, frame.len);
    bb_buf_release(&frame);
}

static void on_overdue(void *context)
{
    struct bb_worker_link *link = context;
    bb_process_signal(link->process, SIGKILL);
}

void bb_link_stop(struct bb_worker_link *link)
{
    if (!link->process || link->stopping)
        return;
    link->stopping = true;
    bb_process_signal(link->process, SIGTERM);
    bb_process_signal(link->process, SIGCONT);
    bb_loop_cancel(link->loop, link->timer);
    link->timer = bb_loop_after(link->loop, STOP_GRACE_MS, on_overdue, link);
}
