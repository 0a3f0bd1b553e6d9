/* The writer of a file in STATE/live holds its lock, so one that a crash left is told from one that
 * is only quiet. Failing to write there never fails a task. */
#include "state.h"

#include "bisectbot/os/file.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define RESTARTED "[bisectbot left out the earlier output]\n"

enum {
    FILE_MAX_BYTES = 64 << 20,
    CHUNK_BYTES = 16 << 10,
    FOLLOW_POLL_MS = 200,
};

static const char *live_path(struct bb_arena *arena, const char *state_dir, const char *name)
{
    return bb_text_format(arena, "%s/live/%s", state_dir, name);
}

void bb_task_watch(struct bb_task *task, const char *name, bb_task_output *output)
{
    struct bb_arena *arena = &task->arena;
    struct bb_error ignored;
    task->live.output = output;
    if (!name)
        return;
    /* It gets its name only once it is locked. */
    const char *path = live_path(arena, task->pool->options.state_dir, name);
    const char *draft =
        bb_text_format(arena, "%s/.%ld", bb_path_parent(arena, path), (long)getpid());
    if (bb_dir_make(bb_path_parent(arena, path), &ignored) < 0 ||
        bb_file_try_lock(draft, false, &task->live.fd, &ignored) < 0 || task->live.fd < 0)
        return;
    task->live.path = rename(draft, path) == 0 ? path : draft;
}

int bb_live_take(struct bb_task *task, const struct bb_wire_frame *frame, struct bb_error *err)
{
    struct bb_live *live = &task->live;
    if (frame->type == BB_FRAME_SHELL) {
        if (live->shell_input)
            *live->shell_input = bb_text_slice(live->shell_arena, frame->data, frame->len);
        return 0;
    }
    if (!frame->len || frame->data[0] < '0' || frame->data[0] > '0' + BB_STEP_RUN)
        return bb_fail(err, "a worker's message is garbled");
    if (live->path && lseek(live->fd, 0, SEEK_CUR) > FILE_MAX_BYTES &&
        ftruncate(live->fd, 0) == 0 && lseek(live->fd, 0, SEEK_SET) == 0)
        bb_fd_write(live->fd, RESTARTED, strlen(RESTARTED));
    if (live->path)
        bb_fd_write(live->fd, frame->data + 1, frame->len - 1);
    if (live->output)
        live->output(task->context, (enum bb_step)(frame->data[0] - '0'), frame->data + 1,
                     frame->len - 1);
    return 0;
}

void bb_live_end(struct bb_task *task)
{
    if (!task->live.path)
        return;
    unlink(task->live.path);
    close(task->live.fd);
    task->live.path = NULL;
}

static bool has_writer(int fd)
{
    return flock(fd, LOCK_SH | LOCK_NB) < 0;
}

/* -1 unless the task runs. */
static int open_running(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || has_writer(fd))
        return fd;
    unlink(path);
    close(fd);
    return -1;
}

struct bb_texts bb_live_names(struct bb_arena *arena, const char *state_dir)
{
    struct bb_texts names = {0}, running = {0};
    struct bb_error ignored;
    bb_dir_list(arena, live_path(arena, state_dir, ""), &names, &ignored);
    for (size_t i = 0; i < names.len; i++) {
        const char *name = names.items[i];
        int fd = name[0] == '.' ? -1 : open_running(live_path(arena, state_dir, name));
        if (fd >= 0) {
            BB_PUSH(arena, &running, name);
            close(fd);
        }
    }
    return running;
}

int bb_live_read(struct bb_loop *loop, const char *state_dir, const char *name,
                 const struct bb_live_reader *reader, bool *found, struct bb_error *err)
{
    struct bb_arena arena = {0};
    bool is_name = name[0] && name[0] != '.' && !strchr(name, '/');
    int fd = is_name ? open_running(live_path(&arena, state_dir, name)) : -1, status = 0;
    bb_arena_release(&arena);
    *found = fd >= 0;
    off_t at = 0;
    for (bool more = *found; more && status == 0;) {
        char chunk[CHUNK_BYTES];
        more = reader->follow && has_writer(fd);
        if (lseek(fd, 0, SEEK_END) < at)
            at = 0;
        for (ssize_t len; (len = pread(fd, chunk, sizeof(chunk), at)) > 0; at += len)
            reader->take(reader->context, chunk, (size_t)len);
        if (more)
            status = bb_loop_sleep(loop, FOLLOW_POLL_MS, err);
    }
    if (*found)
        close(fd);
    return status;
}
