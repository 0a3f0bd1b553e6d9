/* Structs to JSON and back, by tables of fields. A text is any bytes: each travels as the code
 * point of the same number, so a path or a pin file need not be UTF-8. */
#pragma once

#include "bisectbot/base/error.h"

#include <stdint.h>

enum bb_field_kind {
    BB_FIELD_TEXT,
    BB_FIELD_BYTES, /* a pointer, followed in the struct by its length */
    BB_FIELD_CHARS, /* an array of `max` characters */
    BB_FIELD_BOOL,
    BB_FIELD_INT,   /* or an enum; from 0 to `max` */
    BB_FIELD_COUNT, /* an int64_t */
    BB_FIELD_SIZE,
    BB_FIELD_REAL,
    BB_FIELD_TEXTS,
    BB_FIELD_STRUCT,
    BB_FIELD_VEC, /* of structs of `max` bytes */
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

#define BB_FIELD(type, member, ...)                                                                \
    {                                                                                              \
        .name = #member, .offset = offsetof(struct type, member), .kind = __VA_ARGS__              \
    }

const char *bb_codec_encode(struct bb_arena *arena, const struct bb_codec_field *fields,
                            const void *value);
/* `value` must be zeroed. */
int bb_codec_decode(struct bb_arena *arena, const struct bb_codec_field *fields, const char *data,
                    size_t len, void *value, struct bb_error *err);
