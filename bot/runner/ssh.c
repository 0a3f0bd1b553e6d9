/* The SSH client: a process of its own that only moves bytes, so that libssh2's blocking calls hold
 * up nothing else. The remote exit status is never read, as libssh2 gives 0 for a lost connection
 * too; a worker's result is a frame. */
#include "ssh_login.h"

#include "bisectbot/os/file.h"
#include "bisectbot/protocol/message.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    CHUNK_BYTES = 256 << 10,
    WINDOW_BYTES = 16 << 20,
    POLL_MS = 1000,
};

struct pump {
    struct bb_ssh ssh;
    LIBSSH2_CHANNEL *channel;
    char *incoming, *outgoing;
    size_t outgoing_len, outgoing_sent;
    bool input_ended, eof_sent;
};

/* Each of these returns 1 if it moved something, 0 if it has to wait, or -1. */

static int pull(struct pump *pump, int stream, int fd)
{
    ssize_t len = libssh2_channel_read_ex(pump->channel, stream, pump->incoming, CHUNK_BYTES);
    if (len == 0 || len == LIBSSH2_ERROR_EAGAIN)
        return 0;
    return len > 0 && bb_fd_write(fd, pump->incoming, (size_t)len) ? 1 : -1;
}

static int push(struct pump *pump)
{
    size_t left = pump->outgoing_len - pump->outgoing_sent;
    if (!left && pump->input_ended && !pump->eof_sent)
        pump->eof_sent = libssh2_channel_send_eof(pump->channel) != LIBSSH2_ERROR_EAGAIN;
    if (!left)
        return 0;
    ssize_t len = libssh2_channel_write(pump->channel, pump->outgoing + pump->outgoing_sent, left);
    if (len == 0 || len == LIBSSH2_ERROR_EAGAIN)
        return 0;
    pump->outgoing_sent += (size_t)BB_MAX(len, 0);
    return len > 0 ? 1 : -1;
}

static void take_input(struct pump *pump, bool may_wait)
{
    bool wants_input = !pump->input_ended && pump->outgoing_sent == pump->outgoing_len;
    bool blocked =
        libssh2_session_block_directions(pump->ssh.session) & LIBSSH2_SESSION_BLOCK_OUTBOUND;
    struct pollfd fds[] = {{.fd = wants_input ? STDIN_FILENO : -1, .events = POLLIN},
                           {.fd = pump->ssh.socket, .events = blocked ? POLLIN | POLLOUT : POLLIN}};
    if (poll(fds, BB_COUNT(fds), may_wait ? POLL_MS : 0) <= 0 || !fds[0].revents)
        return;
    ssize_t len = read(STDIN_FILENO, pump->outgoing, CHUNK_BYTES);
    pump->outgoing_len = (size_t)BB_MAX(len, 0);
    pump->outgoing_sent = 0;
    pump->input_ended = len == 0 || (len < 0 && errno != EINTR && errno != EAGAIN);
}

/* Any call may take packets for another off the socket, so it waits only after reading twice. */
static int pump_bytes(struct pump *pump, struct bb_error *err)
{
    libssh2_session_set_blocking(pump->ssh.session, 0);
    for (int idle_rounds = 0;;) {
        int pushed = push(pump);
        int said = pull(pump, SSH_EXTENDED_DATA_STDERR, STDERR_FILENO);
        int pulled = pull(pump, 0, STDOUT_FILENO);
        if (said <= 0 && pulled <= 0 && libssh2_channel_eof(pump->channel) == 1)
            return 0;
        if (said < 0 || pulled < 0 || (pushed < 0 && !said && !pulled)) {
            bb_fail(err, "the SSH connection broke");
            return bb_ssh_explain(&pump->ssh, err);
        }
        idle_rounds = pushed || said || pulled ? 0 : BB_MIN(idle_rounds + 1, 2);
        take_input(pump, idle_rounds == 2);
        idle_rounds %= 2;
    }
}

static int start_command(struct pump *pump, const char *command, struct bb_error *err)
{
    pump->channel = libssh2_channel_open_ex(pump->ssh.session, "session", strlen("session"),
                                            WINDOW_BYTES, LIBSSH2_CHANNEL_PACKET_DEFAULT, NULL, 0);
    if (pump->channel && libssh2_channel_process_startup(pump->channel, "exec", strlen("exec"),
                                                         command, (unsigned)strlen(command)) == 0)
        return 0;
    bb_fail(err, "the SSH server refused to run a command");
    return bb_ssh_explain(&pump->ssh, err);
}

static int report_broken(const struct bb_error *err)
{
    struct bb_arena arena = {0};
    struct bb_buf stream = {0};
    const char *message = bb_message_encode(&arena, BB_FRAME_BROKEN, err);
    bb_buf_puts(&stream, BB_GREETING);
    bb_frame_append(&stream, BB_FRAME_BROKEN, message, strlen(message));
    bool written = bb_fd_write(STDOUT_FILENO, stream.data, stream.len);
    bb_buf_release(&stream);
    bb_arena_release(&arena);
    return written ? 0 : -1;
}

int bb_child_ssh(const struct bb_ssh_options *options, struct bb_error *err)
{
    struct pump pump = {.incoming = bb_alloc(CHUNK_BYTES, 1), .outgoing = bb_alloc(CHUNK_BYTES, 1)};
    signal(SIGPIPE, SIG_IGN);
    bool started = bb_ssh_login(&pump.ssh, options, err) == 0 &&
                   start_command(&pump, options->command, err) == 0;
    int status = started ? pump_bytes(&pump, err) : report_broken(err);
    bb_ssh_close(&pump.ssh);
    free(pump.incoming);
    free(pump.outgoing);
    return status;
}
