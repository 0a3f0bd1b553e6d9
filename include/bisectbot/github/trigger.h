/* The events that the bot acts on, from a webhook or from Actions. */
#pragma once

#include "bisectbot/github/issues.h"
#include "bisectbot/github/runs.h"

enum {
    BB_PAYLOAD_MAX = 25 << 20 /* as much as GitHub sends */
};

enum bb_trigger_kind {
    BB_TRIGGER_NONE,
    BB_TRIGGER_RUN,
    BB_TRIGGER_COMMENT,
    BB_TRIGGER_DISPATCH,
};

struct bb_trigger {
    enum bb_trigger_kind kind;
    const char *ignored; /* with BB_TRIGGER_NONE: why */
    const char *repo;    /* NULL if the payload names none */
    /* The same for every delivery of one event. NULL for a dispatch, whose payload has no id. */
    const char *id;
    struct bb_ci_run run;
    /* A dispatch's inputs are put as a comment with no id, and perhaps no issue. */
    struct bb_comment comment;
    const char *branch; /* that a dispatch was made from */
};

/* `name` is the event's, such as "issue_comment". A payload that is not a JSON object, or lacks
 * what such an event must have, is a usage error. */
int bb_trigger_parse(struct bb_arena *arena, const char *name, const char *payload, size_t len,
                     struct bb_trigger *trigger, struct bb_error *err);

/* Whether a run is of the repository's own code, and no stranger had a say in it. The runs that
 * bisectbot dispatches as trials are not. */
bool bb_ci_run_is_own(const struct bb_ci_run *run);

/* The trigger for an event that was missed, and found through the API. */
struct bb_trigger bb_trigger_of_run(struct bb_arena *arena, const char *repo,
                                    const struct bb_ci_run *run);
struct bb_trigger bb_trigger_of_comment(struct bb_arena *arena, const char *repo,
                                        const struct bb_comment *comment);

/* For a run or a comment: the name and a short payload that parse to the same trigger. */
const char *bb_trigger_name(const struct bb_trigger *trigger);
const char *bb_trigger_payload(struct bb_arena *arena, const struct bb_trigger *trigger);

/* Checks an X-Hub-Signature-256 header, which may be NULL, in constant time. */
bool bb_signature_is_valid(const char *secret, const char *body, size_t len, const char *header);
