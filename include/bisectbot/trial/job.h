/* A job: all that is needed to try candidates against one downstream. Everything that it makes
 * lives in the arena that it was opened with. */
#pragma once

#include "bisectbot/config/context.h"
#include "bisectbot/diagnose/case.h"
#include "bisectbot/git/snapshot.h"
#include "bisectbot/log/reader.h"
#include "bisectbot/pin/lock.h"
#include "bisectbot/pin/pins.h"
#include "bisectbot/runner/pool.h"
#include "bisectbot/store/store.h"
#include "bisectbot/trial/project.h"

/* What trial/machine.c has found out about the places where steps run. */
struct bb_machine {
    const char *image_id;  /* NULL without steps.image */
    struct bb_texts heads; /* for each runner: its workflow's commit when the job began, or NULL */
};

struct bb_job {
    struct bb_arena *arena;
    const struct bb_context *context;
    const struct bb_config *config;
    const struct bb_sink *sink;
    const char *blobs_dir;

    /* From bb_job_open. */
    struct bb_store *store;
    struct bb_reader *reader;
    struct bb_pin pin; /* as in the work tree */
    struct bb_python python;
    struct bb_lock lock; /* likewise; empty without a Python */
    struct bb_machine machine;
    struct bb_catalog *catalog;  /* NULL without a Python */
    struct bb_project *upstream; /* its component has no name if the roll has no upstream */

    /* From bb_job_prepare. */
    struct bb_pool *pool;
    struct bb_snapshot_options snapshot_options;
    struct bb_snapshot snapshot;
    const char *build_recipe, *test_recipe; /* digests of all that can change a result */

    /* The caller's to set, before the first trial. */
    const char *id;            /* trials are listed under it, if it is not NULL */
    struct bb_failures traced; /* a trial that shows one of these is kept, whatever else it met */
    struct bb_mentions pins;   /* the versions of packages that a candidate leaves unnamed */
    bool fresh;                /* use no other job's trial, and no stored failure of a build */
    bool shell;                /* a trial opens a shell in place of test.run, and is not stored */
    bool collect_changes;      /* ask for what roll.update changes */

    BB_VEC(struct bb_project *) projects;
    struct bb_failures lasting_faults; /* that some tests meet every time, and are not retried */
    BB_VEC(struct bb_run *) runs;
    struct bb_trials trials;
    size_t builds_started, downloads_counted; /* by this process */
};

/* Reads the pins and the index. Close the job whether this succeeds or not. */
int bb_job_open(struct bb_job *job, struct bb_arena *arena, const struct bb_context *context,
                struct bb_error *err);

/* Records the downstream, less the files in `exclude`, and makes the runners' pool. `jobs` is the
 * most trials at once, or 0. */
int bb_job_prepare(struct bb_job *job, const struct bb_texts *exclude, size_t jobs,
                   struct bb_error *err);
/* Stops the trials that still run. */
void bb_job_close(struct bb_job *job);

/* Records the downstream's pinned versions, whose wheels and siblings then outlast every trim of
 * the cache. A version may be NULL. It only warns if it cannot. */
void bb_job_keep_pinned(struct bb_job *job, const struct bb_texts *versions);
