/* The downstream's files at one commit, or in its work tree. */
#pragma once

#include "bisectbot/git/repo.h"
#include "bisectbot/pin/pins.h"

struct bb_pin_state {
    struct bb_arena *arena;
    const struct bb_context *context;
    struct bb_pin_query query;
    struct bb_repo *repo; /* NULL outside a checkout */
    const char *commit;   /* NULL for the work tree */
};

/* A file or a submodule; neither if the path is absent. */
struct bb_pin_entry {
    struct bb_bytes bytes;
    const char *gitlink;
};

/* A NULL `revision` is the work tree. The caller frees `state->repo`, whatever the result. */
int bb_pin_state_open(struct bb_arena *arena, const struct bb_context *context,
                      const char *revision, struct bb_pin_state *state, struct bb_error *err);
int bb_pin_state_move(struct bb_pin_state *state, const char *revision, struct bb_error *err);
int bb_pin_state_read(const struct bb_pin_state *state, const char *path,
                      struct bb_pin_entry *entry, struct bb_error *err);

/* As git spells it: no "./" before it and no "/" after. */
const char *bb_pin_path(struct bb_arena *arena, const char *path);
