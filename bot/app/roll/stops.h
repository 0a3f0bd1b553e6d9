/* Where a pin stands, and where it could go. */
#pragma once

#include "bisectbot/model/candidate.h"
#include "bisectbot/trial/job.h"

struct bb_stop {
    bool reachable; /* or else this is no place to go */
    struct bb_revision revision;
    struct bb_pin_target target;
    const char *objection; /* why not */
};

struct bb_route {
    struct bb_job *job;
    struct bb_end from;
    const char *pinned; /* as the pin spells it */
    /* Published wheels or release tags, oldest first. A pin that follows a branch has none. */
    struct bb_texts versions;
    bool follows_branch;
    struct bb_texts *notes;
};

/* Fills in the route from the pin. The caller has set `job` and `notes`. */
int bb_route_plan(struct bb_route *route, const struct bb_pin *pin, struct bb_error *err);

/* The stop at one of the route's versions. */
int bb_route_stop(const struct bb_route *route, const char *version, struct bb_stop *stop,
                  struct bb_error *err);
struct bb_stop bb_route_commit(const struct bb_route *route, const char *commit);
/* The furthest stop or, if `ref` is given, that one. It is not reachable if the pin is there. */
int bb_route_end(const struct bb_route *route, const char *ref, struct bb_stop *stop,
                 struct bb_error *err);

/* Notes that a nightly has left the index, or soon will. */
void bb_route_check_expiry(const struct bb_route *route, const char *version);
