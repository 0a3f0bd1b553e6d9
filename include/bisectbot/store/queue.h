/* The server's durable queue, STATE/queue.db, which the server and its workers share. A delivery is
 * triaged first, so that nobody waits for a reaction behind a bisection, and may then become a job.
 * Every change is on disk when its call returns. */
#pragma once

#include "bisectbot/base/error.h"
#include "bisectbot/base/text.h"

enum bb_stage {
    BB_STAGE_TRIAGE,
    BB_STAGE_JOB,
};

struct bb_delivery {
    int64_t id; /* 0 where there is none */
    const char *repo;
    const char *event; /* the same for every delivery of one event */
    const char *name, *payload;
    int64_t lane; /* a repository's deliveries in one lane and stage run one at a time */
    enum bb_stage stage;
    bool running;
};

struct bb_deliveries {
    struct bb_delivery *items;
    size_t len, cap;
};

struct bb_queue_counts {
    int64_t waiting, running, done, failed;
};

struct bb_queue;

struct bb_queue *bb_queue_open(const char *state_dir, struct bb_error *err);
void bb_queue_close(struct bb_queue *queue);

/* An event that is known already is not added again, unless its handling failed for good. */
int bb_queue_add(struct bb_queue *queue, const struct bb_delivery *delivery, bool *added,
                 struct bb_error *err);
int bb_queue_get(struct bb_arena *arena, struct bb_queue *queue, int64_t id,
                 struct bb_delivery *delivery, struct bb_error *err);
/* The deliveries that are running a job or waiting to, oldest first. A command's `lane` is its
 * issue. */
int bb_queue_list_jobs(struct bb_arena *arena, struct bb_queue *queue, struct bb_deliveries *jobs,
                       struct bb_error *err);
/* Marks the oldest delivery that can start at `now` (in seconds since 1970) as running. */
int bb_queue_claim(struct bb_arena *arena, struct bb_queue *queue, enum bb_stage stage, int64_t now,
                   struct bb_delivery *delivery, struct bb_error *err);

/* The three ways in which a worker settles a delivery. */
int bb_queue_promote(struct bb_queue *queue, int64_t id, struct bb_error *err);
int bb_queue_finish(struct bb_queue *queue, int64_t id, struct bb_error *err);
int bb_queue_fail(struct bb_queue *queue, int64_t id, struct bb_error *err);
/* After its worker has ended: unless it was settled, it waits for another try, longer each time,
 * and in the end fails. */
int bb_queue_release(struct bb_queue *queue, int64_t id, enum bb_stage stage, int64_t now,
                     struct bb_error *err);
/* At start-up: what was running waits again, and what ended long ago is forgotten. */
int bb_queue_recover(struct bb_queue *queue, int64_t now, struct bb_error *err);

int bb_queue_count(struct bb_queue *queue, struct bb_queue_counts *counts, struct bb_error *err);

/* The time up to which all of a repository's events are known. It starts at `now`, and never goes
 * back. */
int bb_queue_caught_up_to(struct bb_queue *queue, const char *repo, int64_t now, int64_t *caught_up,
                          struct bb_error *err);
int bb_queue_advance(struct bb_queue *queue, const char *repo, int64_t caught_up,
                     struct bb_error *err);

/* What a worker last heard about the token for a repository, since the server started. */
struct bb_token_record {
    const char *repo;
    bool refused;
    int64_t quota; /* how many requests remain in this hour; -1 if unknown */
};

struct bb_token_records {
    struct bb_token_record *items;
    size_t len, cap;
};

int bb_queue_save_token(struct bb_queue *queue, const struct bb_token_record *token,
                        struct bb_error *err);
int bb_queue_list_tokens(struct bb_arena *arena, struct bb_queue *queue,
                         struct bb_token_records *tokens, struct bb_error *err);
