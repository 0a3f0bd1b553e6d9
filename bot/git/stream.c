#include "program.h"

#include <signal.h>
#include <string.h>

enum {
    LINE_MAX_BYTES = 4096,
    SAID_MAX_BYTES = 65536,
};

struct running {
    const struct bb_git_stream *stream;
    struct bb_loop *loop;
    struct bb_process *process;
    struct bb_buf line, said;
    struct bb_exit status;
    uint64_t timer;
    bool done, silent;
};

static void on_silence(void *context)
{
    struct running *running = context;
    running->silent = true;
    bb_process_signal(running->process, SIGKILL);
}

static void restart_timer(struct running *running)
{
    if (!running->stream->silence_ms)
        return;
    bb_loop_cancel(running->loop, running->timer);
    running->timer = bb_loop_after(running->loop, running->stream->silence_ms, on_silence, running);
}

/* Progress meters would crowd the reason for a failure out of its message. */
static void end_line(struct running *running)
{
    const char *line = bb_buf_text(&running->line);
    bool meter = strstr(line, "% (") || strstr(line, " objects: ") || strstr(line, "remote: Total");
    if (meter && running->stream->progress)
        running->stream->progress(running->stream->context, line);
    else if (!meter)
        bb_buf_printf(&running->said, "%s\n", line);
    bb_buf_truncate(&running->line, 0);
}

static void on_output(void *context, int stream, const char *data, size_t len)
{
    struct running *running = context;
    restart_timer(running);
    if (stream == 1 && running->stream->output)
        running->stream->output(running->stream->context, data, len);
    for (size_t i = 0; stream == 2 && i < len; i++) {
        if (data[i] == '\r' || data[i] == '\n')
            end_line(running);
        else
            bb_buf_putc(&running->line, data[i]);
    }
}

static void on_exited(void *context, const struct bb_exit *status)
{
    struct running *running = context;
    end_line(running);
    running->status = *status;
    running->status.timed_out |= running->silent;
    running->done = true;
}

int bb_git_stream(struct bb_loop *loop, const struct bb_git_call *call,
                  const struct bb_git_stream *stream, struct bb_error *err)
{
    struct bb_arena arena = {0};
    struct running running = {
        .stream = stream, .loop = loop, .line.limit = LINE_MAX_BYTES, .said.limit = SAID_MAX_BYTES};
    struct bb_process_handlers handlers = {
        .output = on_output, .exited = on_exited, .context = &running};
    struct bb_command command = bb_git_command(&arena, call);
    int status = -1;
    command.pipe_stdin = call->input != NULL;
    running.process = bb_process_start(loop, &command, &handlers, err);
    if (!running.process)
        goto done;
    if (call->input)
        bb_process_write(running.process, call->input, strlen(call->input));
    bb_process_close_stdin(running.process);
    restart_timer(&running);
    if (bb_loop_wait(loop, &running.done, err) == 0)
        status = bb_git_check(call, &running.status, bb_buf_text(&running.said), err);
done:
    bb_loop_cancel(loop, running.timer);
    bb_process_free(running.process);
    bb_buf_release(&running.line);
    bb_buf_release(&running.said);
    bb_arena_release(&arena);
    return status;
}
