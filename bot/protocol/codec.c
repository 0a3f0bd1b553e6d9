#include "codec.h"

#include "bisectbot/base/buf.h"
#include "bisectbot/base/text.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

/* The layout of every BB_VEC. */
struct vec {
    char *items;
    size_t len, cap;
};

struct span {
    const char *data;
    size_t len;
};

static json_t *encode_struct(const struct bb_codec_field *fields, const char *value);
static bool decode_struct(struct bb_arena *arena, const struct bb_codec_field *fields,
                          const json_t *json, char *value, const char **wrong);

static json_t *encode_bytes(const char *data, size_t len)
{
    if (!data)
        return json_null();
    struct bb_buf wide = {0};
    for (size_t i = 0; i < len; i++) {
        unsigned char byte = (unsigned char)data[i];
        if (byte >= 0x80)
            bb_buf_putc(&wide, (char)(0xc0 | byte >> 6));
        bb_buf_putc(&wide, (char)(byte >= 0x80 ? byte & 0xbf : byte));
    }
    json_t *json = json_stringn(bb_buf_text(&wide), wide.len);
    bb_buf_release(&wide);
    return json;
}

static json_t *encode_text(const char *text)
{
    return encode_bytes(text, text ? strlen(text) : 0);
}

static json_t *encode_list(const struct bb_codec_field *field, const void *at)
{
    struct vec vec;
    memcpy(&vec, at, sizeof(vec));
    json_t *list = json_array();
    for (size_t i = 0; i < vec.len; i++)
        json_array_append_new(
            list, field->kind == BB_CODEC_TEXTS
                      ? encode_text(((const struct bb_texts *)at)->items[i])
                      : encode_struct(field->fields, vec.items + i * (size_t)field->max));
    return list;
}

static json_t *encode_field(const struct bb_codec_field *field, const void *at)
{
    struct span span;
    switch (field->kind) {
    case BB_CODEC_TEXT:
        return encode_text(*(const char *const *)at);
    case BB_CODEC_BYTES:
        memcpy(&span, at, sizeof(span));
        return encode_bytes(span.data ? span.data : "", span.len);
    case BB_CODEC_CHARS:
        return encode_bytes(at, strnlen(at, (size_t)field->max - 1));
    case BB_CODEC_BOOL:
        return json_boolean(*(const bool *)at);
    case BB_CODEC_INT:
        return json_integer(*(const int *)at);
    case BB_CODEC_COUNT:
        return json_integer(*(const int64_t *)at);
    case BB_CODEC_SIZE:
        return json_integer((json_int_t)(*(const size_t *)at));
    case BB_CODEC_REAL:
        return json_real(*(const double *)at);
    case BB_CODEC_STRUCT:
        return encode_struct(field->fields, at);
    default:
        return encode_list(field, at);
    }
}

static json_t *encode_struct(const struct bb_codec_field *fields, const char *value)
{
    json_t *object = json_object();
    for (const struct bb_codec_field *field = fields; field->name; field++)
        json_object_set_new(object, field->name, encode_field(field, value + field->offset));
    return object;
}

const char *bb_codec_encode(struct bb_arena *arena, const struct bb_codec_field *fields,
                            const void *value)
{
    json_t *json = encode_struct(fields, value);
    char *dump = json_dumps(json, JSON_COMPACT);
    const char *text = bb_text_copy(arena, dump);
    free(dump);
    json_decref(json);
    return text;
}

static bool decode_bytes(struct bb_arena *arena, const json_t *json, struct span *span)
{
    if (!json_is_string(json))
        return false;
    const unsigned char *wide = (const unsigned char *)json_string_value(json);
    size_t wide_len = json_string_length(json), len = 0;
    char *data = bb_arena_alloc(arena, wide_len + 1, 1);
    for (size_t i = 0; i < wide_len; i++) {
        unsigned byte = wide[i];
        if (byte > 0xc3)
            return false;
        if (byte >= 0x80)
            byte = (byte & 3) << 6 | (wide[++i] & 0x3fU);
        data[len++] = (char)byte;
    }
    *span = (struct span){data, len};
    return true;
}

static bool decode_text(struct bb_arena *arena, const struct bb_codec_field *field,
                        const json_t *json, const char **text)
{
    struct span span;
    if (!decode_bytes(arena, json, &span) || strlen(span.data) != span.len)
        return false;
    *text = span.data;
    return !field->valid || field->valid(*text);
}

static bool decode_texts(struct bb_arena *arena, const struct bb_codec_field *field,
                         const json_t *json, struct bb_texts *texts)
{
    for (size_t i = 0; i < json_array_size(json); i++) {
        const char *text = NULL;
        if (!decode_text(arena, field, json_array_get(json, i), &text))
            return false;
        BB_PUSH(arena, texts, text);
    }
    return json_is_array(json);
}

static bool decode_vec(struct bb_arena *arena, const struct bb_codec_field *field,
                       const json_t *json, void *at, const char **wrong)
{
    size_t len = json_array_size(json), size = (size_t)field->max;
    struct vec vec = {len ? bb_arena_alloc(arena, len, size) : NULL, len, len};
    for (size_t i = 0; i < len; i++)
        if (!decode_struct(arena, field->fields, json_array_get(json, i), vec.items + i * size,
                           wrong))
            return false;
    memcpy(at, &vec, sizeof(vec));
    return json_is_array(json);
}

static bool decode_number(const struct bb_codec_field *field, const json_t *json, void *at)
{
    json_int_t number = json_integer_value(json);
    if (!json_is_integer(json) || number < 0 || (field->max && number > field->max))
        return false;
    if (field->kind == BB_CODEC_INT)
        *(int *)at = (int)number;
    else if (field->kind == BB_CODEC_SIZE)
        *(size_t *)at = (size_t)number;
    else
        *(int64_t *)at = number;
    return true;
}

static bool decode_field(struct bb_arena *arena, const struct bb_codec_field *field,
                         const json_t *json, void *at, const char **wrong)
{
    struct span span = {0};
    switch (field->kind) {
    case BB_CODEC_TEXT:
        return json_is_null(json) ? !field->required : decode_text(arena, field, json, at);
    case BB_CODEC_BYTES:
        return decode_bytes(arena, json, &span) && memcpy(at, &span, sizeof(span));
    case BB_CODEC_CHARS:
        return decode_bytes(arena, json, &span) && span.len < (size_t)field->max &&
               memcpy(at, span.data, span.len + 1);
    case BB_CODEC_BOOL:
        *(bool *)at = json_is_true(json);
        return json_is_boolean(json);
    case BB_CODEC_REAL:
        *(double *)at = json_number_value(json);
        return json_is_number(json) && json_number_value(json) >= 0;
    case BB_CODEC_TEXTS:
        return decode_texts(arena, field, json, at);
    case BB_CODEC_STRUCT:
        return decode_struct(arena, field->fields, json, at, wrong);
    case BB_CODEC_VEC:
        return decode_vec(arena, field, json, at, wrong);
    default:
        return decode_number(field, json, at);
    }
}

static bool decode_struct(struct bb_arena *arena, const struct bb_codec_field *fields,
                          const json_t *json, char *value, const char **wrong)
{
    for (const struct bb_codec_field *field = fields; field->name; field++) {
        *wrong = field->name;
        if (!decode_field(arena, field, json_object_get(json, field->name), value + field->offset,
                          wrong))
            return false;
    }
    return true;
}

int bb_codec_decode(struct bb_arena *arena, const struct bb_codec_field *fields, const char *data,
                    size_t len, void *value, struct bb_error *err)
{
    json_error_t problem;
    json_t *json = json_loadb(data, len, JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, &problem);
    if (!json)
        return bb_fail(err, "a worker's message is not JSON: %s", problem.text);
    const char *wrong = NULL;
    bool decoded = decode_struct(arena, fields, json, value, &wrong);
    json_decref(json);
    return decoded ? 0 : bb_fail(err, "a worker's message has a wrong `%s`", wrong);
}
