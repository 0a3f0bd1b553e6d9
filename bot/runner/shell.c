/* This process's side of a shell in a slot. What the user types goes into a named pipe there, and
 * the shell's output comes back as any step's does. The shell has a terminal of its own, so the
 * candidate's code never holds the user's. */
#include "state.h"

#include "bisectbot/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

enum {
    PIPE_POLL_MS = 10
};

struct shell {
    struct bb_arena *arena;
    struct bb_loop *loop;
    struct bb_result *result;
    struct bb_error *err;
    const char *pipe_path; /* once the worker has made it */
    bool ended, failed, woken;
};

static void on_output(enum bb_step step, const char *data, size_t len)
{
    bb_fd_write(step == BB_STEP_RUN ? STDOUT_FILENO : STDERR_FILENO, data, len);
}

static void on_done(void *context, const struct bb_result *result, const struct bb_error *err)
{
    struct shell *shell = context;
    shell->ended = shell->woken = true;
    shell->failed = !result;
    if (result)
        bb_result_copy(shell->arena, result, shell->result);
    else
        *shell->err = *err;
}

static void on_input(void *context, int fd, short events)
{
    struct shell *shell = context;
    (void)events;
    bb_loop_unwatch(shell->loop, fd);
    shell->woken = true;
}

/* Until the input or the shell ends. */
static int pass_input(struct shell *shell, int to)
{
    char typed[PIPE_BUF];
    while (!shell->ended) {
        shell->woken = false;
        bb_loop_watch(shell->loop, STDIN_FILENO, POLLIN, on_input, shell);
        int status = bb_loop_wait(shell->loop, &shell->woken, shell->err);
        bb_loop_unwatch(shell->loop, STDIN_FILENO);
        ssize_t len = status < 0 || shell->ended ? 0 : read(STDIN_FILENO, typed, sizeof(typed));
        if (len <= 0)
            return status;
        while (write(to, typed, (size_t)len) < 0 && errno == EAGAIN)
            if (bb_loop_sleep(shell->loop, PIPE_POLL_MS, shell->err) < 0)
                return -1;
    }
    return 0;
}

static int attend(struct shell *shell, bool has_terminal)
{
    int to = -1;
    /* The pipe opens only once the shell is reading it. */
    while (!shell->ended && to < 0) {
        if (bb_loop_sleep(shell->loop, PIPE_POLL_MS, shell->err) < 0)
            return -1;
        if (shell->pipe_path)
            to = open(shell->pipe_path, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    }
    if (to < 0)
        return 0;
    struct termios usual, raw;
    bool is_raw = has_terminal && tcgetattr(STDIN_FILENO, &usual) == 0;
    if (is_raw) {
        raw = usual;
        cfmakeraw(&raw);
        tcsetattr(STDIN_FILENO, TCSANOW, &raw);
    }
    int status = pass_input(shell, to);
    close(to);
    if (status == 0)
        status = bb_loop_wait(shell->loop, &shell->ended, shell->err);
    if (is_raw)
        tcsetattr(STDIN_FILENO, TCSADRAIN, &usual);
    return status;
}

int bb_pool_shell(struct bb_arena *arena, struct bb_pool *pool, const struct bb_request *request,
                  struct bb_result *result, struct bb_error *err)
{
    struct bb_request ours = *request;
    ours.test.shell = true;
    ours.runner = NULL;
    BB_EACH (const struct bb_runner, runner, &pool->runners)
        if (runner->config->kind == BB_RUNNER_LOCAL && runner->config->tests &&
            (!ours.runner || bb_text_equal(runner->config->name, request->runner)))
            ours.runner = runner->config->name;
    if (!ours.runner) {
        bb_fail_usage(err, "a shell needs a local runner that runs tests, and there is none");
        return bb_error_hint(err, "add `- local: {}` to `runners` in the configuration");
    }
    struct winsize size;
    const char *kind = getenv("TERM");
    if (isatty(STDOUT_FILENO) && ioctl(STDIN_FILENO, TIOCGWINSZ, &size) == 0) {
        BB_PUSH(arena, &ours.test.terminal, bb_text_format(arena, "TERM=%s", kind ? kind : "dumb"));
        BB_PUSH(arena, &ours.test.terminal,
                bb_text_format(arena, "TERM_SIZE=rows %d cols %d", size.ws_row, size.ws_col));
    }

    struct shell shell = {.arena = arena, .loop = pool->options.loop, .result = result, .err = err};
    struct bb_task *task = bb_pool_submit(pool, &ours, on_done, &shell);
    task->live.output = on_output;
    task->live.shell_arena = arena;
    task->live.shell_input = &shell.pipe_path;
    int status = attend(&shell, ours.test.terminal.len > 0);
    if (!shell.ended)
        bb_task_cancel(task);
    return status < 0 || shell.failed ? -1 : 0;
}
