#include "bisectbot/os/process.h"

#include "spawn.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    CHUNK_BYTES = 65536,
    /* A daemon that left the group may write for ever, so the last read of a pipe is bounded. */
    LAST_CHUNKS = 32,
    CAPTURE_MAX_BYTES = 256 << 20,
};

struct bb_process {
    struct bb_loop *loop;
    struct bb_process_handlers handlers;
    pid_t pid; /* 0 once reaped */
    int pipes[3];
    struct bb_buf input;
    size_t input_sent;
    uint64_t timer;
    bool closing_stdin, timed_out;
};

static void close_pipe(struct bb_process *process, int stream)
{
    if (process->pipes[stream] < 0)
        return;
    bb_loop_unwatch(process->loop, process->pipes[stream]);
    close(process->pipes[stream]);
    process->pipes[stream] = -1;
}

static bool read_chunk(struct bb_process *process, int stream)
{
    char chunk[CHUNK_BYTES];
    if (process->pipes[stream] < 0)
        return false;
    ssize_t len = read(process->pipes[stream], chunk, sizeof(chunk));
    if (len > 0 && process->handlers.output)
        process->handlers.output(process->handlers.context, stream, chunk, (size_t)len);
    if (len == 0 || (len < 0 && errno != EAGAIN && errno != EINTR))
        close_pipe(process, stream);
    return len > 0;
}

static void on_readable(void *context, int fd, short events)
{
    struct bb_process *process = context;
    (void)events;
    read_chunk(process, fd == process->pipes[1] ? 1 : 2);
}

static void on_writable(void *context, int fd, short events)
{
    struct bb_process *process = context;
    (void)events;
    ssize_t len = write(fd, bb_buf_text(&process->input) + process->input_sent,
                        process->input.len - process->input_sent);
    if (len < 0 && errno != EAGAIN && errno != EINTR)
        close_pipe(process, 0);
    process->input_sent += (size_t)BB_MAX(len, 0);
    if (len < 0 || process->input_sent < process->input.len)
        return;
    bb_buf_truncate(&process->input, 0);
    process->input_sent = 0;
    bb_loop_unwatch(process->loop, fd);
    if (process->closing_stdin)
        close_pipe(process, 0);
    else if (process->handlers.drained)
        process->handlers.drained(process->handlers.context);
}

/* The group is killed before its leader is reaped, while its id cannot belong to another. */
static int reap(struct bb_process *process)
{
    int status = 0;
    bb_process_signal(process, SIGKILL);
    while (waitpid(process->pid, &status, 0) < 0 && errno == EINTR)
        continue;
    bb_loop_unwatch_child(process->loop, process->pid);
    bb_loop_cancel(process->loop, process->timer);
    process->pid = 0;
    return status;
}

static void on_ended(void *context)
{
    struct bb_process *process = context;
    int status = reap(process);
    close_pipe(process, 0);
    for (int stream = 1; stream <= 2; stream++) {
        for (int i = 0; i < LAST_CHUNKS && read_chunk(process, stream); i++)
            continue;
        close_pipe(process, stream);
    }
    struct bb_exit ending = {.code = WEXITSTATUS(status), .timed_out = process->timed_out};
    if (WIFSIGNALED(status)) {
        ending.signal = WTERMSIG(status);
        ending.code = 128 + ending.signal;
    }
    process->handlers.exited(process->handlers.context, &ending);
}

static void on_timeout(void *context)
{
    struct bb_process *process = context;
    process->timed_out = true;
    bb_process_signal(process, SIGKILL);
}

struct bb_process *bb_process_start(struct bb_loop *loop, const struct bb_command *command,
                                    const struct bb_process_handlers *handlers,
                                    struct bb_error *err)
{
    struct bb_process *process = bb_alloc(1, sizeof(*process));
    if (bb_spawn(command, &process->pid, process->pipes, err) < 0) {
        free(process);
        return NULL;
    }
    process->loop = loop;
    process->handlers = *handlers;
    for (int stream = 1; stream <= 2; stream++)
        if (process->pipes[stream] >= 0)
            bb_loop_watch(loop, process->pipes[stream], POLLIN, on_readable, process);
    bb_loop_watch_child(loop, process->pid, on_ended, process);
    if (command->timeout_ms)
        process->timer = bb_loop_after(loop, command->timeout_ms, on_timeout, process);
    return process;
}

void bb_process_write(struct bb_process *process, const void *data, size_t len)
{
    if (process->pipes[0] < 0)
        return;
    bb_buf_append(&process->input, data, len);
    bb_loop_watch(process->loop, process->pipes[0], POLLOUT, on_writable, process);
}

void bb_process_close_stdin(struct bb_process *process)
{
    process->closing_stdin = true;
    if (!process->input.len)
        close_pipe(process, 0);
}

void bb_process_signal(struct bb_process *process, int number)
{
    if (process->pid)
        kill(-process->pid, number);
}

void bb_process_free(struct bb_process *process)
{
    if (!process)
        return;
    if (process->pid)
        reap(process);
    for (int stream = 0; stream < 3; stream++)
        close_pipe(process, stream);
    bb_buf_release(&process->input);
    free(process);
}

struct collector {
    struct bb_buf out, err;
    struct bb_exit status;
    bool done;
};

static void collect_output(void *context, int stream, const char *data, size_t len)
{
    struct collector *collector = context;
    bb_buf_append(stream == 1 ? &collector->out : &collector->err, data, len);
}

static void collect_exit(void *context, const struct bb_exit *status)
{
    struct collector *collector = context;
    collector->status = *status;
    collector->done = true;
}

int bb_process_run(struct bb_arena *arena, struct bb_loop *loop, const struct bb_command *command,
                   const char *input, struct bb_capture *capture, struct bb_error *err)
{
    struct collector collector = {.out.limit = CAPTURE_MAX_BYTES, .err.limit = CAPTURE_MAX_BYTES};
    struct bb_process_handlers handlers = {
        .output = collect_output, .exited = collect_exit, .context = &collector};
    struct bb_command piped = *command;
    piped.pipe_stdin = input != NULL;
    struct bb_process *process = bb_process_start(loop, &piped, &handlers, err);
    if (!process)
        return -1;
    if (input)
        bb_process_write(process, input, strlen(input));
    bb_process_close_stdin(process);
    int status = bb_loop_wait(loop, &collector.done, err);
    bb_process_free(process);
    if (status == 0 && collector.out.overflowed)
        status = bb_fail(err, "'%s' printed more than 256 MiB", command->argv.items[0]);
    capture->status = collector.status;
    capture->out_len = collector.out.len;
    capture->out = bb_buf_finish(&collector.out, arena);
    capture->err = bb_buf_finish(&collector.err, arena);
    return status;
}
