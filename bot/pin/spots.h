/* Where in a file its pins stand. Reading and rewriting both start from here. */
#pragma once

#include "bisectbot/pin/file.h"

/* A file with one byte for each of its code units, so that offsets map back to any encoding. */
struct bb_pin_text {
    const char *raw;
    const char *code; /* the same with comments blanked */
    size_t len;
    size_t start, width; /* unit i is at byte start + i * width */
    bool big_endian;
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
};

struct bb_spots {
    struct bb_spot *items;
    size_t len, cap;
};

struct bb_pin_text bb_pin_decode(struct bb_arena *arena, const struct bb_bytes *bytes);

/* In the file's order, and never overlapping. */
int bb_pin_spots(struct bb_arena *arena, const struct bb_pin_query *query, const char *path,
                 const struct bb_pin_text *text, struct bb_spots *spots, struct bb_error *err);

bool bb_pin_digest_near(const struct bb_pin_text *text, const struct bb_spots *spots);
