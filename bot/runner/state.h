/* The pool's data, shared by pool.c (tasks), placement.c (which slot) and roster.c (which runners
 * there are, and what their workers are told). */
#pragma once

#include "link.h"

#include "bisectbot/base/buf.h"
#include "bisectbot/base/digest.h"
#include "bisectbot/runner/live.h"

struct bb_runner {
    const struct bb_runner_config *config;
    size_t slots;
    unsigned failures; /* in a row */
    int64_t failed_ms, resume_ms;
    bool set_aside;
};

struct bb_pool_slot {
    struct bb_pool *pool;
    struct bb_runner *runner;
    size_t number;
    struct bb_worker_link link;
    struct bb_task *task;
    uint64_t idle_timer;
    char candidate[BB_DIGEST_HEX_SIZE]; /* what it was last set up for */
    char built[BB_DIGEST_HEX_SIZE];     /* the commit that it last built */
    bool slow_setup;                    /* for that candidate, beside its tests */
    int64_t used_ms[2];                 /* when it last took each kind of request; or 0 */
};

/* What is shown of a task while it runs. */
struct bb_live {
    struct bb_activity activity; /* its step is NULL unless a slot has the task */
    const char *workload;        /* equal for tasks whose steps should take equally long */
    bool fetches;
    int64_t step_began_ms;
    struct bb_buf tail;
    const char *path; /* of the file `fd` */
    int fd;
    /* For a shell. */
    void (*output)(enum bb_step step, const char *data, size_t len);
    struct bb_arena *shell_arena;
    const char **shell_input; /* gets the path of a shell's pipe */
};

struct bb_task {
    struct bb_task *next;
    struct bb_arena arena;
    struct bb_pool *pool;
    struct bb_pool_slot *slot; /* NULL while it is queued */
    enum bb_request_kind kind;
    enum bb_naming named;
    const char *payload;   /* NULL for a check */
    const char *dispatch;  /* the payload for a workflow */
    const char *candidate; /* the same for repeats */
    const char *builds;    /* the commit that it would build, or NULL */
    const char *runner, *avoid_runner;
    unsigned *failures; /* on each runner */
    int64_t started_ms;
    struct bb_live live;
    bb_task_done *done;
    void *context;
    struct bb_arena *check_arena;
    struct bb_runner_check *check;
};

struct bb_pool {
    struct bb_arena arena;
    struct bb_pool_options options;
    struct bb_setup setup;
    BB_VEC(struct bb_runner) runners;
    BB_VEC(struct bb_pool_slot) slots;
    struct bb_task *tasks; /* oldest first */
    struct bb_texts warnings;
    uint64_t timer, report_timer;
};

/* Fills in the runners and the setup. */
void bb_roster_init(struct bb_pool *pool);
/* How a workflow is told the request. One that wants more than a log back is unnamed. */
enum bb_naming bb_request_naming(const struct bb_request *request);
/* Whether the task may ever run there. */
bool bb_runner_fits(const struct bb_runner *runner, const struct bb_task *task);
/* The best slot for the task that is free now, or NULL if it should wait. */
struct bb_pool_slot *bb_placement_choose(const struct bb_task *task, int64_t now_ms);
/* Queues a check, or a request once the caller has filled that in. */
BB_NEVER_NULL struct bb_task *bb_task_new(struct bb_pool *pool, const char *runner,
                                          bb_task_done *done, void *context);

void bb_live_init(struct bb_task *task, const struct bb_request *request);
/* When a slot takes the task. bb_live_end follows when the slot lets go of it. */
void bb_live_start(struct bb_task *task);
/* Takes an OUTPUT or SHELL frame. */
int bb_live_take(struct bb_task *task, const struct bb_wire_frame *frame, struct bb_error *err);
/* The current step has run to its end, so its time is what to expect of the next. */
void bb_live_time_step(struct bb_task *task);
void bb_live_end(struct bb_task *task);
