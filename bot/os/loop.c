#include "bisectbot/os/loop.h"

#include <assert.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* A descriptor, a timer or a child. Callbacks add and remove watches while the loop walks them, so
 * it finds each one again by its id. */
struct watch {
    uint64_t id;
    int fd; /* -1 for a timer or a child */
    short events;
    pid_t pid;
    int64_t due_ms;
    void (*ready)(void *context, int fd, short events);
    void (*fire)(void *context);
    void *context;
};

struct bb_loop {
    struct bb_arena arena;
    BB_VEC(struct watch) watches;
    uint64_t last_id;
    sigset_t old_mask;
    int signal_fd, signal;
    bool interrupted, in_callback;
};

int64_t bb_clock_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void read_signals(void *context, int fd, short events)
{
    struct bb_loop *loop = context;
    struct signalfd_siginfo info;
    (void)events;
    while (read(fd, &info, sizeof(info)) == (ssize_t)sizeof(info)) {
        if (info.ssi_signo != SIGCHLD) {
            loop->signal = (int)info.ssi_signo;
            loop->interrupted = true;
        }
    }
}

struct bb_loop *bb_loop_new(struct bb_error *err)
{
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, SIGCHLD);
    sigaddset(&mask, SIGINT);
    sigaddset(&mask, SIGTERM);
    struct sigaction hangup;
    /* Under nohup a hang-up is meant to be ignored. */
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaddset(&mask, SIGHUP);
    int fd = signalfd(-1, &mask, SFD_NONBLOCK | SFD_CLOEXEC);
    if (fd < 0) {
        bb_fail_errno(err, "cannot listen for signals");
        return NULL;
    }
    struct bb_loop *loop = bb_alloc(1, sizeof(*loop));
    loop->signal_fd = fd;
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &mask, &loop->old_mask);
    bb_loop_watch(loop, fd, POLLIN, read_signals, loop);
    return loop;
}

void bb_loop_free(struct bb_loop *loop)
{
    if (!loop)
        return;
    read_signals(loop, loop->signal_fd, POLLIN);
    close(loop->signal_fd);
    sigprocmask(SIG_SETMASK, &loop->old_mask, NULL);
    bb_arena_release(&loop->arena);
    free(loop);
}

static uint64_t add(struct bb_loop *loop, struct watch watch)
{
    watch.id = ++loop->last_id;
    BB_PUSH(&loop->arena, &loop->watches, watch);
    return watch.id;
}

static void drop(struct bb_loop *loop, struct watch *watch)
{
    *watch = loop->watches.items[--loop->watches.len];
}

static struct watch *find(const struct bb_loop *loop, uint64_t id)
{
    BB_EACH (struct watch, watch, &loop->watches)
        if (watch->id == id)
            return watch;
    return NULL;
}

void bb_loop_watch(struct bb_loop *loop, int fd, short events,
                   void (*ready)(void *context, int fd, short events), void *context)
{
    bb_loop_unwatch(loop, fd);
    add(loop, (struct watch){.fd = fd, .events = events, .ready = ready, .context = context});
}

void bb_loop_unwatch(struct bb_loop *loop, int fd)
{
    BB_EACH (struct watch, watch, &loop->watches)
        if (watch->ready && watch->fd == fd)
            drop(loop, watch);
}

uint64_t bb_loop_after(struct bb_loop *loop, int64_t delay_ms, void (*fire)(void *context),
                       void *context)
{
    int64_t due_ms = bb_clock_ms() + delay_ms;
    return add(loop, (struct watch){.fd = -1, .due_ms = due_ms, .fire = fire, .context = context});
}

void bb_loop_cancel(struct bb_loop *loop, uint64_t timer)
{
    struct watch *watch = find(loop, timer);
    if (watch)
        drop(loop, watch);
}

void bb_loop_watch_child(struct bb_loop *loop, pid_t pid, void (*ended)(void *context),
                         void *context)
{
    add(loop, (struct watch){.fd = -1, .pid = pid, .fire = ended, .context = context});
}

void bb_loop_unwatch_child(struct bb_loop *loop, pid_t pid)
{
    BB_EACH (struct watch, watch, &loop->watches)
        if (watch->pid == pid)
            drop(loop, watch);
}

static bool has_ended(pid_t pid)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || info.si_pid;
}

static int poll_timeout_ms(const struct bb_loop *loop)
{
    int64_t now_ms = bb_clock_ms(), timeout_ms = INT_MAX;
    BB_EACH (const struct watch, watch, &loop->watches) {
        /* A child that ended late in the last turn has had its signal read already. */
        if (watch->pid && has_ended(watch->pid))
            return 0;
        if (watch->fire && !watch->pid)
            timeout_ms = BB_MIN(timeout_ms, BB_MAX(watch->due_ms - now_ms, 0));
    }
    return (int)timeout_ms;
}

static void dispatch(struct bb_loop *loop, uint64_t id, short events)
{
    struct watch *found = find(loop, id);
    if (!found)
        return;
    struct watch watch = *found;
    if (watch.ready) {
        if (events)
            watch.ready(watch.context, watch.fd, events);
    } else if (watch.pid ? has_ended(watch.pid) : watch.due_ms <= bb_clock_ms()) {
        drop(loop, found);
        watch.fire(watch.context);
    }
}

void bb_loop_turn(struct bb_loop *loop)
{
    assert(!loop->in_callback);
    size_t count = loop->watches.len;
    struct pollfd *fds = bb_alloc(count, sizeof(*fds));
    uint64_t *ids = bb_alloc(count, sizeof(*ids));
    for (size_t i = 0; i < count; i++) {
        const struct watch *watch = &loop->watches.items[i];
        fds[i] = (struct pollfd){.fd = watch->fd, .events = watch->events};
        ids[i] = watch->id;
    }
    if (poll(fds, count, poll_timeout_ms(loop)) >= 0) {
        loop->in_callback = true;
        /* Input comes before timers: a heartbeat that is waiting to be read is not late. */
        for (size_t i = 0; i < count; i++)
            if (fds[i].fd >= 0)
                dispatch(loop, ids[i], fds[i].revents);
        for (size_t i = 0; i < count; i++)
            if (fds[i].fd < 0)
                dispatch(loop, ids[i], 0);
        loop->in_callback = false;
    }
    free(ids);
    free(fds);
}

int bb_loop_wait(struct bb_loop *loop, const bool *done, struct bb_error *err)
{
    while (!*done && !loop->interrupted)
        bb_loop_turn(loop);
    return *done ? 0 : bb_loop_check(loop, err);
}

int bb_loop_check(const struct bb_loop *loop, struct bb_error *err)
{
    if (!loop->interrupted)
        return 0;
    bb_error_set(err, BB_ERROR_CANCELLED, "interrupted");
    return bb_error_hint(err, "run the same command again to continue");
}

static void raise_flag(void *flag)
{
    *(bool *)flag = true;
}

int bb_loop_sleep(struct bb_loop *loop, int64_t delay_ms, struct bb_error *err)
{
    bool done = false;
    uint64_t timer = bb_loop_after(loop, delay_ms, raise_flag, &done);
    int status = bb_loop_wait(loop, &done, err);
    bb_loop_cancel(loop, timer);
    return status;
}

void bb_loop_interrupt(struct bb_loop *loop)
{
    loop->interrupted = true;
}

bool bb_loop_interrupted(const struct bb_loop *loop)
{
    return loop->interrupted;
}

void bb_loop_resume(struct bb_loop *loop)
{
    loop->interrupted = false;
}

int bb_loop_signal(const struct bb_loop *loop)
{
    return loop->signal;
}
