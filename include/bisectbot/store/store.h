/* Jobs, and the results of builds and trials, in the state folder's database. Any number of
 * processes may share it; only the one that holds a job's lock writes that job's rows. */
#pragma once

#include "bisectbot/base/error.h"
#include "bisectbot/model/event.h"
#include "bisectbot/model/report.h"

struct bb_store;

/* A damaged database is set aside with a warning, and the new one gets its builds back. */
struct bb_store *bb_store_open(const char *state_dir, const struct bb_sink *sink,
                               struct bb_error *err);
void bb_store_close(struct bb_store *store);

struct bb_job_record {
    const char *id;
    const char *request; /* a digest of what was asked, before the ends were resolved */
    enum bb_status status;
    struct bb_end good, bad;
    const char *report;           /* as JSON */
    int64_t started_s, updated_s; /* Unix times, set by the store */
};

struct bb_job_records {
    struct bb_job_record *items;
    size_t len, cap;
};

int bb_store_save_job(struct bb_store *store, const struct bb_job_record *job,
                      struct bb_error *err);
/* The jobs whose id starts with `prefix` ("" for all), the latest first. */
int bb_store_list_jobs(struct bb_arena *arena, struct bb_store *store, const char *prefix,
                       struct bb_job_records *jobs, struct bb_error *err);
/* The latest job for this request that did not come to its end. Its id is NULL if there is none. */
int bb_store_find_unfinished(struct bb_arena *arena, struct bb_store *store, const char *request,
                             struct bb_job_record *job, struct bb_error *err);

/* `*fd` holds the job until closed, or is -1 if another process is running it. */
int bb_store_lock_job(struct bb_store *store, const char *id, int *fd, struct bb_error *err);
/* Whether a live process holds the job's lock. */
bool bb_store_job_is_running(struct bb_store *store, const char *id);

/* A build is stored under its recipe and commit, and a trial under its key and repeat number. */
int bb_store_save_result(struct bb_store *store, const char *key, const char *part,
                         const struct bb_result *result, struct bb_error *err);
int bb_store_load_result(struct bb_arena *arena, struct bb_store *store, const char *key,
                         const char *part, struct bb_result *result, bool *found,
                         struct bb_error *err);
/* The parts of `key` that have a result: for a recipe, the commits that it was tried on. */
int bb_store_list_parts(struct bb_arena *arena, struct bb_store *store, const char *key,
                        struct bb_texts *parts, struct bb_error *err);

/* The latest build of a commit that starts with `prefix`, among those whose output `job` holds, or
 * among all if that is NULL. `*commit` is NULL if there is none. */
int bb_store_find_build(struct bb_arena *arena, struct bb_store *store, const char *job,
                        const char *prefix, const char **commit, struct bb_result *result,
                        struct bb_error *err);

/* One finished trial of a job, and where its result is stored. */
struct bb_attempt {
    const char *candidate; /* bb_candidate_text */
    size_t repeat;
    const char *key, *part;
    size_t builds, downloads; /* what it cost beside its test run */
    const char *wheels;       /* a digest of the published wheels that it used, or NULL */
    bool borrowed;            /* another job ran it */
};

struct bb_attempts {
    struct bb_attempt *items;
    size_t len, cap;
};

int bb_store_add_attempt(struct bb_store *store, const char *job, const struct bb_attempt *attempt,
                         struct bb_error *err);
/* In the order in which they finished. */
int bb_store_list_attempts(struct bb_arena *arena, struct bb_store *store, const char *job,
                           struct bb_attempts *attempts, struct bb_error *err);
/* Drops the job's attempts at one candidate, or with NULL at all, and their results. Builds that
 * succeeded stay. */
int bb_store_forget_attempts(struct bb_store *store, const char *job, const char *candidate,
                             struct bb_error *err);
/* Drops the builds that the job made a second time, for its proofs. */
int bb_store_forget_rebuilds(struct bb_store *store, const char *job, struct bb_error *err);
/* A request to forget has an id, so that it is not carried out again when the job resumes. */
int bb_store_was_reset(struct bb_store *store, const char *job, const char *id, bool *was,
                       struct bb_error *err);
int bb_store_note_reset(struct bb_store *store, const char *job, const char *id,
                        struct bb_error *err);

/* Notes that the job uses a blob. */
int bb_store_hold(struct bb_store *store, const char *job, const char *sha256,
                  struct bb_error *err);
/* The blobs that trimming the cache must keep: what running jobs use, and the output of
 * unfinished jobs' trials. */
int bb_store_list_held(struct bb_arena *arena, struct bb_store *store, struct bb_texts *blobs,
                       struct bb_error *err);

/* Replaces the file names of the wheels that `owner`, a downstream, pins. */
int bb_store_save_pinned(struct bb_store *store, const char *owner, const struct bb_texts *wheels,
                         struct bb_error *err);
/* Those of every owner that was heard from in the last 180 days. */
int bb_store_list_pinned(struct bb_arena *arena, struct bb_store *store, struct bb_texts *wheels,
                         struct bb_error *err);
