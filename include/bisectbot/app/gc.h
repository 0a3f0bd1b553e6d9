/* Trims the state folder. It is safe while jobs run, and never touches mirrors or jobs' records. */
#pragma once

#include "bisectbot/config/context.h"

struct bb_gc_options {
    int64_t max_bytes; /* of wheels, builds and steps' output */
    bool all_idle; /* remove work folders and partial downloads however recently they were used */
    bool dry_run;
};

struct bb_gc_amount {
    size_t count;
    int64_t bytes;
};

struct bb_gc_result {
    struct bb_gc_amount blobs, leftovers, work; /* what was removed */
    struct bb_gc_amount kept;                   /* blobs */
};

/* cache.max_size, or its default where there is no configuration. */
int64_t bb_gc_limit(const struct bb_context *context);

int bb_gc(const struct bb_context *context, const struct bb_gc_options *options,
          struct bb_gc_result *result, struct bb_error *err);

/* For work that is no job in the database: until `*fd` is closed, every trim keeps what has been
 * used since this call. Close it if it is not -1, also after an error. */
int bb_gc_hold(const struct bb_context *context, int *fd, struct bb_error *err);

/* For the end of a job, once its lock is released: trims to the limit, and only warns if it
 * cannot. */
void bb_gc_after_job(const struct bb_context *context);
