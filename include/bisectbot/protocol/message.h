/* What the frames carry: structs, written as JSON by one table for each. */
#pragma once

#include "bisectbot/config/config.h"
#include "bisectbot/model/event.h"
#include "bisectbot/model/request.h"
#include "bisectbot/protocol/frame.h"

/* Starts the line that stands for what was cut out of a flood of output. */
#define BB_OUTPUT_CUT_START "\n[bisectbot left out "

/* All that a worker knows of the job. */
struct bb_setup {
    /* Only the recipes, the steps' settings, and the package and its indexes travel. */
    struct bb_config config;
    struct bb_runner_config runner;
    const char *project;    /* names the slots and caches that jobs on one upstream share */
    const char *state_dir;  /* NULL on another machine, whose inputs come on request */
    const char *bot_dir;    /* where relative paths in the bot's variables start, or NULL */
    struct bb_texts hidden; /* paths that steps must not read */
    size_t slot;            /* the one to try first */
};

struct bb_worker_note {
    enum bb_event_kind kind;
    const char *text;
};

struct bb_source_want {
    const char *commit;
    struct bb_texts haves; /* commits that the worker holds with all their history */
};

/* What a repository holds besides its objects. */
struct bb_source_refs {
    const char *tags;    /* lines of "ID refs/tags/NAME" */
    const char *shallow; /* git's file of that name */
};

/* What a runner says of itself. */
struct bb_runner_check {
    const char *git;        /* its version */
    const char *python;     /* test.python's version, or NULL if it does not start */
    const char *installer;  /* "uv" or "pip"; NULL if there is neither */
    bool sandboxed;         /* steps run in the sandbox there */
    const char *no_sandbox; /* otherwise, why not */
    /* With steps.image: its id, and the description of its Python, if it has one. */
    const char *image, *interpreter;
};

/* The type decides the struct: bb_setup, bb_request, bb_result, bb_runner_check, bb_error (for
 * ERROR and BROKEN), bb_worker_note, bb_source_want or bb_source_refs. */
const char *bb_message_encode(struct bb_arena *arena, enum bb_frame_type type, const void *message);
/* Fails unless the frame is of that type, and every hash, path and number in it is well formed. */
int bb_message_decode(struct bb_arena *arena, enum bb_frame_type type,
                      const struct bb_wire_frame *frame, void *message, struct bb_error *err);
/* Fails with the error that an ERROR or BROKEN frame carries. */
int bb_message_take_error(const struct bb_wire_frame *frame, struct bb_error *err);
