/* The one place that starts programs. Each child leads a session of its own, so it has no terminal,
 * and its whole process group ends with it. */
#pragma once

#include "bisectbot/base/buf.h"
#include "bisectbot/base/text.h"
#include "bisectbot/os/loop.h"

struct bb_command {
    struct bb_texts argv;
    struct bb_texts env; /* NAME=value, on top of this process's; a bare NAME unsets it */
    bool clean_env;      /* start from an empty environment; `env`'s PATH then finds the program */
    const char *dir;
    int64_t timeout_ms; /* 0 means none */
    bool merge_stderr;
    bool pipe_stdin;  /* otherwise it reads /dev/null */
    int death_signal; /* what it gets if this process dies; 0 means SIGKILL */
};

struct bb_exit {
    int code; /* 128 plus the signal, if one ended it */
    int signal;
    bool timed_out;
};

struct bb_process_handlers {
    /* Optional. `stream` is 1 or 2. It must not free the process. */
    void (*output)(void *context, int stream, const char *data, size_t len);
    /* Optional: all that was written has gone down the pipe. It must not free the process. */
    void (*drained)(void *context);
    /* Comes after all the output. It may free the process. */
    void (*exited)(void *context, const struct bb_exit *status);
    void *context;
};

struct bb_process;

/* NULL means that the program never started. */
struct bb_process *bb_process_start(struct bb_loop *loop, const struct bb_command *command,
                                    const struct bb_process_handlers *handlers,
                                    struct bb_error *err);
/* Queues bytes for its standard input. */
void bb_process_write(struct bb_process *process, const void *data, size_t len);
/* Closes its standard input once the queue is empty. */
void bb_process_close_stdin(struct bb_process *process);
void bb_process_signal(struct bb_process *process, int number);
/* Kills and reaps the group if it still runs. No handler is called afterwards. */
void bb_process_free(struct bb_process *process);

struct bb_capture {
    struct bb_exit status;
    const char *out, *err;
    size_t out_len;
};

/* Runs a program to its end, giving it `input` if that is not NULL. An exit code other than 0 is
 * no error here. Output past 256 MiB is. */
int bb_process_run(struct bb_arena *arena, struct bb_loop *loop, const struct bb_command *command,
                   const char *input, struct bb_capture *capture, struct bb_error *err);

/* The absolute path of a program in a PATH-like list (NULL for this process's), or NULL. */
const char *bb_process_which(struct bb_arena *arena, const char *name, const char *search_path);
