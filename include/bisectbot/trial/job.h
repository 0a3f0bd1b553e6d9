/* A job: all that is needed to try candidates against one downstream. Everything that it makes
 * lives in the arena that it was opened with. */
#pragma once

#include "bisectbot/config/context.h"
#include "bisectbot/git/history.h"
#include "bisectbot/git/mirror.h"
#include "bisectbot/git/snapshot.h"
#include "bisectbot/log/reader.h"
#include "bisectbot/pin/pins.h"
#include "bisectbot/runner/pool.h"
#include "bisectbot/store/store.h"
#include "bisectbot/wheel/catalog.h"

/* A published wheel and its place in the upstream's history. */
struct bb_published {
    const struct bb_release *release;
    const char *commit;       /* on the branch; NULL if the wheel is gone or cannot be placed */
    const char *wheel_commit; /* as the wheel records it, or NULL */
    int64_t size_bytes;
};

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
    struct bb_machine machine;
    struct bb_catalog *catalog; /* NULL without `wheels`, like the listing */
    const struct bb_listing *listing;

    /* From bb_job_connect. */
    struct bb_mirror *mirror;
    struct bb_repo *repo;
    struct bb_history *history;
    BB_VEC(const struct bb_published *) published; /* those located so far, oldest first */

    /* From bb_job_prepare. */
    struct bb_pool *pool;
    struct bb_snapshot_options snapshot_options;
    struct bb_snapshot snapshot;
    const char *build_recipe, *test_recipe; /* digests of all that can change a result */

    /* The caller's to set, before the first trial. */
    const char *id;            /* trials are listed under it, if it is not NULL */
    struct bb_failures traced; /* a trial that shows one of these is kept, whatever else it met */
    struct bb_failures traced_faults; /* machine faults that are results if they persist */
    bool fresh;                       /* use no stored trial, and no stored failure of a build */
    bool collect_changes;             /* ask for what roll.update changes */

    BB_VEC(struct bb_mirror *) sibling_mirrors; /* by the sibling's place in the configuration */
    struct bb_failures lasting_faults; /* that some tests meet every time, and are not retried */
    BB_VEC(struct bb_run *) runs;
    BB_VEC(struct bb_trial *) trials;
    size_t builds_started, downloads_counted; /* by this process */
};

/* Reads the pins and the index. Close the job whether this succeeds or not. */
int bb_job_open(struct bb_job *job, struct bb_arena *arena, const struct bb_context *context,
                struct bb_error *err);
/* Brings the upstream's mirror up to date. */
int bb_job_connect(struct bb_job *job, struct bb_error *err);
/* Records the downstream, less the files in `exclude`, and makes the runners' pool. `jobs` is the
 * most trials at once, or 0. */
int bb_job_prepare(struct bb_job *job, const struct bb_texts *exclude, size_t jobs,
                   struct bb_error *err);
/* Stops the trials that still run. */
void bb_job_close(struct bb_job *job);

/* Finds a release's commit, from its wheel or else from its tag. */
int bb_job_locate(struct bb_job *job, const struct bb_release *release,
                  const struct bb_published **published, struct bb_error *err);

/* Records the downstream's pinned versions, whose wheels and siblings then outlast every trim of
 * the cache. A version may be NULL. It only warns if it cannot. */
void bb_job_keep_pinned(struct bb_job *job, const struct bb_texts *versions);

/* How a commit without a wheel is tried; BB_FROM_WHEEL if it cannot be. */
enum bb_origin bb_job_unpublished(const struct bb_job *job);
/* Whether trials use published wheels. */
bool bb_job_uses_wheels(const struct bb_job *job);
/* What people call the upstream. */
const char *bb_job_name(const struct bb_job *job);
/* The first seven digits. */
const char *bb_job_short(const struct bb_job *job, const char *commit);
