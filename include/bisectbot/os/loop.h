/* The one poll loop, which drives children, timers, signals and transfers.
 *
 * Code that needs an answer before it can go on waits with bb_loop_wait, and all other work makes
 * progress meanwhile. A callback must never wait: it notes what happened, or starts more work. */
#pragma once

#include "bisectbot/base/error.h"

#include <stdint.h>
#include <sys/types.h>

struct bb_loop;

/* Takes over SIGCHLD, SIGINT, SIGTERM and SIGHUP, and ignores SIGPIPE. */
struct bb_loop *bb_loop_new(struct bb_error *err);
void bb_loop_free(struct bb_loop *loop);

/* `events` are poll's. Watching a descriptor again replaces its watch. */
void bb_loop_watch(struct bb_loop *loop, int fd, short events,
                   void (*ready)(void *context, int fd, short events), void *context);
void bb_loop_unwatch(struct bb_loop *loop, int fd);

/* Fires once. The id is never 0, and cancelling 0 or a timer that has fired does nothing. */
uint64_t bb_loop_after(struct bb_loop *loop, int64_t delay_ms, void (*fire)(void *context),
                       void *context);
void bb_loop_cancel(struct bb_loop *loop, uint64_t timer);

/* Calls back once the child has ended. It is left for the callback to reap. */
void bb_loop_watch_child(struct bb_loop *loop, pid_t pid, void (*ended)(void *context),
                         void *context);
void bb_loop_unwatch_child(struct bb_loop *loop, pid_t pid);

/* Waits for something to happen and runs its callbacks, whether interrupted or not. */
void bb_loop_turn(struct bb_loop *loop);
/* Both fail with BB_ERROR_CANCELLED once the loop is interrupted. */
int bb_loop_wait(struct bb_loop *loop, const bool *done, struct bb_error *err);
int bb_loop_sleep(struct bb_loop *loop, int64_t delay_ms, struct bb_error *err);

/* A signal or bb_loop_interrupt makes every wait fail until bb_loop_resume. */
void bb_loop_interrupt(struct bb_loop *loop);
bool bb_loop_interrupted(const struct bb_loop *loop);
/* Fails as a wait would. */
int bb_loop_check(const struct bb_loop *loop, struct bb_error *err);
void bb_loop_resume(struct bb_loop *loop);
/* The last signal that interrupted the loop, or 0. Resuming does not clear it. */
int bb_loop_signal(const struct bb_loop *loop);

/* Milliseconds on a clock that never goes back. */
int64_t bb_clock_ms(void);
