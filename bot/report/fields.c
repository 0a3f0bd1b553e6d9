#include "fields.h"

#include "json.h"

#include <math.h>
#include <string.h>

/* What every BB_VEC looks like. It is copied in and out, since the items' type differs. */
struct vector {
    char *items;
    size_t len, cap;
};

static json_t *write_list(const struct bb_field *field, const void *slot)
{
    struct vector vector;
    json_t *list = json_array();
    memcpy(&vector, slot, sizeof(vector));
    for (size_t i = 0; i < vector.len; i++)
        json_array_append_new(list,
                              bb_fields_write(field->fields, vector.items + i * field->item_size));
    return list;
}

static json_t *write_value(const struct bb_field *field, const void *slot)
{
    switch (field->type) {
    case BB_FIELD_TEXT:
        return bb_json_text(*(const char *const *)slot);
    case BB_FIELD_TEXTS:
        return bb_json_texts(slot);
    case BB_FIELD_BOOL:
        return json_boolean(*(const bool *)slot);
    case BB_FIELD_SIZE:
        return json_integer((json_int_t)(*(const size_t *)slot));
    case BB_FIELD_INT:
        return json_integer(*(const int64_t *)slot);
    case BB_FIELD_REAL:
        return isfinite(*(const double *)slot) ? json_real(*(const double *)slot) : json_null();
    case BB_FIELD_NAME:
        return bb_json_text(field->name_of(*(const unsigned *)slot));
    case BB_FIELD_RECORD:
        return bb_fields_write(field->fields, slot);
    case BB_FIELD_LIST:
        break;
    }
    return write_list(field, slot);
}

static bool is_blank(const json_t *value)
{
    if (!json_is_object(value))
        return json_number_value(value) == 0;
    return json_is_null(json_object_get(value, "commit")) &&
           json_is_null(json_object_get(value, "pr"));
}

json_t *bb_fields_write(const struct bb_field *fields, const void *record)
{
    json_t *object = json_object();
    for (const struct bb_field *field = fields; field->name; field++) {
        json_t *value = write_value(field, (const char *)record + field->offset);
        json_object_set(object, field->name,
                        field->optional && is_blank(value) ? json_null() : value);
        json_decref(value);
    }
    return object;
}

static bool read_texts(struct bb_arena *arena, const json_t *list, struct bb_texts *texts)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *text = json_string_value(json_array_get(list, i));
        if (!text)
            return false;
        BB_PUSH(arena, texts, bb_text_copy(arena, text));
    }
    return json_is_array(list);
}

static bool read_name(const struct bb_field *field, const json_t *name, unsigned *slot)
{
    for (unsigned value = 0; value <= field->last_value; value++) {
        if (json_is_string(name) && bb_text_equal(field->name_of(value), json_string_value(name))) {
            *slot = value;
            return true;
        }
    }
    return false;
}

static bool read_plain(struct bb_arena *arena, const struct bb_field *field, const json_t *value,
                       void *slot)
{
    switch (field->type) {
    case BB_FIELD_TEXT:
        *(const char **)slot = bb_text_copy(arena, json_string_value(value));
        return json_is_string(value);
    case BB_FIELD_TEXTS:
        return read_texts(arena, value, slot);
    case BB_FIELD_BOOL:
        *(bool *)slot = json_is_true(value);
        return json_is_boolean(value);
    case BB_FIELD_SIZE:
        *(size_t *)slot = (size_t)json_integer_value(value);
        return json_is_integer(value) && json_integer_value(value) >= 0;
    case BB_FIELD_INT:
        *(int64_t *)slot = json_integer_value(value);
        return json_is_integer(value);
    case BB_FIELD_REAL:
        *(double *)slot = json_number_value(value);
        return json_is_number(value) && json_number_value(value) >= 0;
    case BB_FIELD_NAME:
        return read_name(field, value, slot);
    default:
        return false;
    }
}

static const char *read_value(struct bb_arena *arena, const struct bb_field *field,
                              const json_t *value, void *slot)
{
    if (field->type == BB_FIELD_RECORD && json_is_object(value))
        return bb_fields_read(arena, field->fields, value, slot);
    if (field->type != BB_FIELD_LIST || !json_is_array(value))
        return read_plain(arena, field, value, slot) ? NULL : field->name;
    size_t len = json_array_size(value);
    struct vector vector = {bb_arena_alloc(arena, len, field->item_size), len, len};
    const char *wrong = NULL;
    memcpy(slot, &vector, sizeof(vector));
    for (size_t i = 0; i < len && !wrong; i++) {
        const json_t *item = json_array_get(value, i);
        wrong = json_is_object(item) ? bb_fields_read(arena, field->fields, item,
                                                      vector.items + i * field->item_size)
                                     : field->name;
    }
    return wrong;
}

const char *bb_fields_read(struct bb_arena *arena, const struct bb_field *fields,
                           const json_t *object, void *record)
{
    const char *wrong = NULL;
    for (const struct bb_field *field = fields; field->name && !wrong; field++) {
        const json_t *value = json_object_get(object, field->name);
        if (value && !json_is_null(value))
            wrong = read_value(arena, field, value, (char *)record + field->offset);
    }
    return wrong;
}
