/* A running task has its output in STATE/live/NAME and its description in NAME.json. The writer
 * holds the output's lock, so files that a crash left are told from those of a quiet step. Failing
 * to write any of this never fails a task. */
#include "state.h"

#include "bisectbot/base/json.h"
#include "bisectbot/os/file.h"

#include <fcntl.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

#define RESTARTED "[bisectbot left out the earlier output]\n"

enum {
    FILE_MAX_BYTES = 64 << 20,
    DESCRIPTION_MAX_BYTES = 1 << 20,
    CHUNK_BYTES = 16 << 10,
    /* Room for a whole private key, so that redaction sees where one began. */
    TAIL_BYTES = 16 << 10,
    FOLLOW_POLL_MS = 200,
    REPORT_EVERY_MS = 1000,
    /* The time of a quicker step is not worth keeping. */
    LONG_STEP_MS = 3000,
};

static const char *live_path(struct bb_arena *arena, const char *state_dir, const char *name)
{
    return bb_text_format(arena, "%s/live/%s", state_dir, name);
}

static const char *description_path(struct bb_arena *arena, const char *path)
{
    return bb_text_format(arena, "%s.json", path);
}

void bb_live_init(struct bb_task *task, const struct bb_request *request)
{
    struct bb_arena *arena = &task->arena;
    struct bb_activity *activity = &task->live.activity;
    activity->is_build = request->kind == BB_REQUEST_BUILD;
    activity->commit =
        bb_text_copy(arena, request->commit ? request->commit : request->upstream.commit);
    activity->version = bb_text_copy(arena, request->version);
    if (activity->commit && (activity->is_build || !activity->version))
        activity->candidate = bb_text_format(arena, "%.7s", activity->commit);
    else
        activity->candidate = activity->version;
    task->live.fetches = request->build.fetch;
    task->live.workload = bb_text_format(
        arena, "%s %d %d", request->build.sibling ? request->build.sibling : "",
        request->test.tests.len > 0, activity->is_build ? request->clean : request->test.trace);
}

void bb_task_describe(struct bb_task *task, const char *job, const char *trial,
                      const char *candidate)
{
    struct bb_activity *activity = &task->live.activity;
    activity->job = bb_text_copy(&task->arena, job);
    activity->trial = bb_text_copy(&task->arena, trial);
    if (candidate)
        activity->candidate = bb_text_copy(&task->arena, candidate);
}

/* The file that holds how many milliseconds this step took the last time, for the same work. */
static const char *time_path(struct bb_task *task)
{
    const struct bb_live *live = &task->live;
    const char *key = bb_text_format(&task->arena, "%s %s %s %s", task->pool->setup.project,
                                     live->activity.runner, live->activity.step, live->workload);
    return bb_text_format(&task->arena, "%s/step-times/%s", task->pool->options.state_dir,
                          bb_digest_of(&task->arena, key, strlen(key)));
}

void bb_live_time_step(struct bb_task *task)
{
    struct bb_error ignored;
    int64_t took_ms = bb_clock_ms() - task->live.step_began_ms;
    if (took_ms < LONG_STEP_MS && task->live.activity.expected_seconds <= 0)
        return;
    const char *text = bb_text_format(&task->arena, "%lld", (long long)took_ms);
    bb_file_write(time_path(task), text, strlen(text), &ignored);
}

static void begin_step(struct bb_task *task, const char *step)
{
    struct bb_live *live = &task->live;
    struct bb_activity *activity = &live->activity;
    struct bb_bytes took = {0};
    struct bb_error ignored;
    activity->step = step;
    live->step_began_ms = bb_clock_ms();
    bb_buf_release(&live->tail);
    bb_file_read(&task->arena, time_path(task), DESCRIPTION_MAX_BYTES, &took, &ignored);
    activity->expected_seconds = (double)bb_text_count_or_zero(took.data) / 1000;
    json_t *fields = json_pack(
        "{ss? ss? ss? ss? ss? sb ss ss sI sf}", "job", activity->job, "trial", activity->trial,
        "candidate", activity->candidate, "commit", activity->commit, "version", activity->version,
        "is_build", activity->is_build, "runner", activity->runner, "step", step, "began",
        (json_int_t)time(NULL), "expected", activity->expected_seconds);
    const char *text = fields ? bb_field_dump(&task->arena, fields) : NULL;
    if (live->path && text)
        bb_file_write(description_path(&task->arena, live->path), text, strlen(text), &ignored);
}

static int compare_longest_first(const void *left, const void *right)
{
    const struct bb_activity *a = left, *b = right;
    return (a->seconds < b->seconds) - (a->seconds > b->seconds);
}

static void sort(struct bb_activities *activities)
{
    if (activities->len)
        qsort(activities->items, activities->len, sizeof(*activities->items),
              compare_longest_first);
}

/* A shell's output goes straight to the user, and no progress may be drawn over it. */
static void report(void *context)
{
    struct bb_pool *pool = context;
    struct bb_arena arena = {0};
    struct bb_activities running = {0};
    for (const struct bb_task *task = pool->tasks; task; task = task->next) {
        const struct bb_live *live = &task->live;
        struct bb_activity activity = live->activity;
        activity.seconds = (double)(bb_clock_ms() - live->step_began_ms) / 1000;
        activity.last_lines = bb_text_utf8(&arena, bb_buf_text(&live->tail), live->tail.len);
        if (activity.step && !live->output)
            BB_PUSH(&arena, &running, activity);
    }
    sort(&running);
    struct bb_event event = {.kind = BB_EVENT_RUNNING, .text = "", .running = &running};
    bb_sink_emit(&pool->options.sink, &event);
    pool->report_timer =
        running.len ? bb_loop_after(pool->options.loop, REPORT_EVERY_MS, report, pool) : 0;
    bb_arena_release(&arena);
}

void bb_live_start(struct bb_task *task)
{
    struct bb_arena *arena = &task->arena;
    struct bb_pool *pool = task->pool;
    struct bb_live *live = &task->live;
    const struct bb_runner_config *runner = task->slot->runner->config;
    struct bb_error ignored;
    /* Processes in different containers may share a state folder, and so an id. */
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    live->activity.name =
        bb_text_format(arena, "%ld-%lld-%ld", (long)getpid(), (long long)now.tv_sec, now.tv_nsec);
    live->activity.runner = runner->name;
    const char *path = live_path(arena, pool->options.state_dir, live->activity.name);
    if (bb_dir_make(bb_path_parent(arena, path), &ignored) == 0 &&
        bb_file_try_lock(path, false, &live->fd, &ignored) == 0 && live->fd >= 0)
        live->path = path;
    begin_step(task, runner->kind == BB_RUNNER_WORKFLOW ? "workflow"
                     : live->activity.is_build          ? "checkout"
                                                        : "install");
    if (pool->report_timer)
        return;
    pool->report_timer = bb_loop_after(pool->options.loop, REPORT_EVERY_MS, report, pool);
    /* Listing removes what a crash left. */
    bb_live_list(arena, pool->options.state_dir);
}

/* Only whole lines stay, since the end of a secret has no shape that would give it away. */
static void extend_tail(struct bb_buf *tail, const char *data, size_t len)
{
    bb_buf_append(tail, data, len);
    if (tail->len <= TAIL_BYTES)
        return;
    size_t cut = tail->len - TAIL_BYTES;
    while (cut < tail->len && tail->data[cut - 1] != '\n' && tail->data[cut - 1] != '\r')
        cut++;
    bb_buf_consume(tail, cut);
}

int bb_live_take(struct bb_task *task, const struct bb_wire_frame *frame, struct bb_error *err)
{
    struct bb_live *live = &task->live;
    if (frame->type == BB_FRAME_SHELL) {
        if (live->shell_input)
            *live->shell_input = bb_text_slice(live->shell_arena, frame->data, frame->len);
        return 0;
    }
    if (!live->activity.step || !frame->len || frame->data[0] < '0' ||
        frame->data[0] > '0' + BB_STEP_RUN)
        return bb_fail(err, "a worker's message is garbled");
    enum bb_step step = (enum bb_step)(frame->data[0] - '0');
    const char *name = live->fetches ? "build.fetch" : bb_step_name(step), *data = frame->data + 1;
    size_t len = frame->len - 1;
    if (!bb_text_equal(live->activity.step, name)) {
        bb_live_time_step(task);
        begin_step(task, name);
    }
    extend_tail(&live->tail, data, len);
    if (live->path && lseek(live->fd, 0, SEEK_CUR) > FILE_MAX_BYTES &&
        ftruncate(live->fd, 0) == 0 && lseek(live->fd, 0, SEEK_SET) == 0)
        bb_fd_write(live->fd, RESTARTED, strlen(RESTARTED));
    if (live->path)
        bb_fd_write(live->fd, data, len);
    if (live->output)
        live->output(step, data, len);
    return 0;
}

static void remove_files(struct bb_arena *arena, const char *path)
{
    unlink(path);
    unlink(description_path(arena, path));
}

void bb_live_end(struct bb_task *task)
{
    struct bb_live *live = &task->live;
    live->activity.step = NULL;
    bb_buf_release(&live->tail);
    if (!live->path)
        return;
    remove_files(&task->arena, live->path);
    close(live->fd);
    live->path = NULL;
}

static bool has_writer(int fd)
{
    return flock(fd, LOCK_SH | LOCK_NB) < 0;
}

/* A description is written only once its output is locked, so a missing lock means a crash. */
static bool is_running(struct bb_arena *arena, const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool running = fd >= 0 && has_writer(fd);
    if (!running)
        remove_files(arena, path);
    if (fd >= 0)
        close(fd);
    return running;
}

struct bb_activities bb_live_list(struct bb_arena *arena, const char *state_dir)
{
    struct bb_activities running = {0};
    struct bb_texts files = {0};
    struct bb_error ignored;
    bb_dir_list(arena, live_path(arena, state_dir, ""), &files, &ignored);
    for (size_t i = 0; i < files.len; i++) {
        const char *file = files.items[i], *name = bb_text_slice(arena, file, strcspn(file, "."));
        struct bb_bytes text;
        if (!name[0] || !bb_text_ends(file, ".json") ||
            !is_running(arena, live_path(arena, state_dir, name)) ||
            bb_file_read(arena, live_path(arena, state_dir, file), DESCRIPTION_MAX_BYTES, &text,
                         &ignored) < 0)
            continue;
        json_t *fields = bb_field_load(text.data, text.len);
        struct bb_activity activity = {
            .name = name,
            .job = bb_field_text(arena, fields, "job"),
            .trial = bb_field_text(arena, fields, "trial"),
            .candidate = bb_field_text(arena, fields, "candidate"),
            .commit = bb_field_text(arena, fields, "commit"),
            .version = bb_field_text(arena, fields, "version"),
            .is_build = json_is_true(bb_field(fields, "is_build")),
            .runner = bb_field_text(arena, fields, "runner"),
            .step = bb_field_text(arena, fields, "step"),
            .seconds = (double)BB_MAX(time(NULL) - bb_field_number(fields, "began"), 0),
            .expected_seconds = json_number_value(bb_field(fields, "expected")),
        };
        json_decref(fields);
        if (activity.runner && activity.step)
            BB_PUSH(arena, &running, activity);
    }
    sort(&running);
    return running;
}

int bb_live_read(struct bb_loop *loop, const char *state_dir, const struct bb_activity *activity,
                 const struct bb_live_reader *reader, struct bb_error *err)
{
    struct bb_arena arena = {0};
    int fd = open(live_path(&arena, state_dir, activity->name), O_RDONLY | O_CLOEXEC), status = 0;
    bb_arena_release(&arena);
    off_t at = 0;
    for (bool more = fd >= 0; more && status == 0;) {
        char chunk[CHUNK_BYTES];
        more = reader->follow && has_writer(fd);
        if (lseek(fd, 0, SEEK_END) < at)
            at = 0;
        for (ssize_t len; (len = pread(fd, chunk, sizeof(chunk), at)) > 0; at += len)
            reader->take(reader->context, chunk, (size_t)len);
        if (more)
            status = bb_loop_sleep(loop, FOLLOW_POLL_MS, err);
    }
    if (fd >= 0)
        close(fd);
    return status;
}
