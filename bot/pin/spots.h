/* Where in a file its pins stand. Reading and rewriting both start from here. */
#pragma once

#include "bisectbot/pin/file.h"

/* A file's bytes, or their UTF-8 form if it is UTF-16. Offsets start after a byte order mark. */
struct bb_pin_text {
    const char *utf16; /* the file's encoding, or NULL */
    struct bb_bytes whole;
    size_t start, len;
    const char *raw;  /* with no NUL */
    const char *code; /* the same with comments blanked */
};

enum bb_spot_kind {
    BB_SPOT_COMMIT,
    BB_SPOT_REF,
    BB_SPOT_PULL,    /* 115621 or #115621 */
    BB_SPOT_VERSION, /* 2.3.0.dev20240229+cpu */
    BB_SPOT_URL_VERSION,
    BB_SPOT_RELEASE, /* 2.3.0, which a nightly suffix elsewhere in the file completes */
    BB_SPOT_SUFFIX,  /* dev20240229 */
    BB_SPOT_DATE,    /* 20240229 */
    BB_SPOT_INDEX,
};

struct bb_spot {
    enum bb_spot_kind kind;
    const char *sibling; /* NULL for the upstream itself */
    size_t start, end;
    const char *value;
    const char *marker; /* where it applies; NULL for everywhere */
    bool locked;        /* in a lock file's table, whose marker covers the wheels that follow */
    bool elsewhere;     /* it is for another platform, and another spot is for this one */
    bool stays;         /* and it is held at another version, so rewriting leaves it */
};

struct bb_spots {
    struct bb_spot *items;
    size_t len, cap;
};

struct bb_pin_text bb_pin_decode(struct bb_arena *arena, const struct bb_bytes *bytes);

/* In the file's order, and never overlapping. */
int bb_pin_spots(struct bb_arena *arena, const struct bb_pin_query *query, const char *path,
                 const struct bb_pin_text *text, struct bb_spots *spots, struct bb_error *err);

/* toml_spots.c: adds nothing unless the text is TOML. */
void bb_pin_toml_spots(struct bb_arena *arena, const struct bb_pin_query *query,
                       const struct bb_pin_text *text, struct bb_spots *spots);
/* platforms.c: sets `elsewhere` and `stays`. */
int bb_pin_choose_platform(struct bb_arena *arena, struct bb_pin_platform *platform,
                           const struct bb_pin_text *text, struct bb_spots *spots,
                           struct bb_error *err);

bool bb_pin_digest_near(const struct bb_pin_text *text, const struct bb_spots *spots);
