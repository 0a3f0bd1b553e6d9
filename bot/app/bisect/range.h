/* The commits that a search runs over, and how to try each of them. */
#pragma once

#include "bisectbot/trial/job.h"

#include "bisectbot/git/graph.h"
#include "bisectbot/model/candidate.h"

/* One end of the upstream's range. */
struct bb_point {
    struct bb_end end;
    const struct bb_release *release; /* its wheel, if the index has one */
};

struct bb_range {
    struct bb_graph graph;
    struct bb_repo *repo;
    struct bb_history *history;
    const struct bb_release **releases; /* by commit: its wheel, or NULL */
    size_t wheel_count;
    double download_seconds;
    struct bb_undos undos; /* its reverts, by index */
    /* Set for a range of the downstream's commits, each of which is tried with this upstream. */
    const struct bb_candidate *upstream;
};

int bb_range_load_upstream(struct bb_job *job, const struct bb_point *old,
                           const struct bb_point *new_end, struct bb_range *range,
                           struct bb_error *err);
/* From `old` to the checkout's HEAD. The caller frees its history. */
int bb_range_load_downstream(struct bb_job *job, const char *old, const char *github,
                             const struct bb_candidate *upstream, struct bb_range *range,
                             struct bb_error *err);
/* `spec` is REF or A..B. */
int bb_range_skip(struct bb_job *job, struct bb_range *range, const char *spec,
                  struct bb_error *err);

/* The YYYYMMDD that lies some days after an upstream commit. */
int bb_range_date(struct bb_job *job, const char *id, int64_t days_later, int *date,
                  struct bb_error *err);

/* By commit: whether it is `commit` or descends from it. */
const bool *bb_range_descendants(struct bb_arena *arena, const struct bb_range *range,
                                 size_t commit);

struct bb_candidate bb_range_candidate(const struct bb_range *range, const struct bb_probe *probe);
/* The reverse. False if the candidate is none of this range's. */
bool bb_range_probe(const struct bb_range *range, const struct bb_candidate *candidate,
                    struct bb_probe *probe);
