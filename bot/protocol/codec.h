/* Structs to JSON and back, by tables of fields. A text is any bytes: each travels as the code
 * point of the same number, so a path or a pin file need not be UTF-8. */
#pragma once

#include "bisectbot/base/error.h"

#include <stdint.h>

enum bb_field_kind {
    BB_CODEC_TEXT,
    BB_CODEC_BYTES, /* a pointer, followed in the struct by its length */
    BB_CODEC_CHARS, /* an array of `max` characters */
    BB_CODEC_BOOL,
    BB_CODEC_INT,   /* or an enum; from 0 to `max` */
    BB_CODEC_COUNT, /* an int64_t */
    BB_CODEC_SIZE,
    BB_CODEC_REAL,
    BB_CODEC_TEXTS,
    BB_CODEC_STRUCT,
    BB_CODEC_VEC, /* of structs of `max` bytes */
};

/* A table ends with a zeroed row. */
struct bb_codec_field {
    const char *name;
    size_t offset;
    enum bb_field_kind kind;
    int64_t max;
    const struct bb_codec_field *fields;
    bool (*valid)(const char *text); /* for texts that are not NULL */
    bool required;
};

#define BB_CODEC_FIELD(type, member, ...)                                                          \
    {                                                                                              \
        .name = #member, .offset = offsetof(struct type, member), .kind = __VA_ARGS__              \
    }

const char *bb_codec_encode(struct bb_arena *arena, const struct bb_codec_field *fields,
                            const void *value);
/* `value` must be zeroed. */
int bb_codec_decode(struct bb_arena *arena, const struct bb_codec_field *fields, const char *data,
                    size_t len, void *value, struct bb_error *err);
