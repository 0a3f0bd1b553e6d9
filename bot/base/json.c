#include "bisectbot/base/json.h"

#include <assert.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

json_t *bb_field_load(const char *text, size_t len)
{
    /* Anyone can put a NUL in a comment, and that must not make a whole page unreadable. */
    return json_loadb(text, len, JSON_ALLOW_NUL, NULL);
}

const char *bb_field_dump(struct bb_arena *arena, json_t *value)
{
    assert(value);
    char *dumped = json_dumps(value, JSON_COMPACT);
    const char *text = bb_text_copy(arena, dumped);
    free(dumped);
    json_decref(value);
    return text;
}

json_t *bb_texts_to_json(const struct bb_texts *texts)
{
    json_t *array = json_array();
    for (size_t i = 0; i < texts->len; i++)
        json_array_append_new(array, json_string(texts->items[i]));
    return array;
}

const json_t *bb_field(const json_t *object, const char *path)
{
    while (object && *path) {
        size_t len = strcspn(path, ".");
        object = json_object_getn(object, path, len);
        path += len + (path[len] == '.');
    }
    return json_is_null(object) ? NULL : object;
}

const char *bb_field_text(struct bb_arena *arena, const json_t *object, const char *path)
{
    const json_t *value = bb_field(object, path);
    if (!json_is_string(value))
        return NULL;
    return bb_text_utf8(arena, json_string_value(value), json_string_length(value));
}

struct bb_texts bb_field_texts(struct bb_arena *arena, const json_t *object, const char *path)
{
    struct bb_texts texts = {0};
    const json_t *array = bb_field(object, path);
    for (size_t i = 0; i < json_array_size(array); i++) {
        const char *text = bb_field_text(arena, json_array_get(array, i), "");
        if (text)
            BB_PUSH(arena, &texts, text);
    }
    return texts;
}

bool bb_field_is(const json_t *object, const char *path, const char *text)
{
    return bb_text_equal(json_string_value(bb_field(object, path)), text);
}

int64_t bb_field_number(const json_t *object, const char *path)
{
    int64_t number = json_integer_value(bb_field(object, path));
    return BB_MAX(number, 0);
}

const char *bb_field_commit(struct bb_arena *arena, const json_t *object, const char *path)
{
    const char *text = bb_field_text(arena, object, path);
    return text && bb_text_is_hex(text, 40, 40) ? bb_text_lower(arena, text) : NULL;
}

int64_t bb_field_time(const json_t *object, const char *path)
{
    const char *text = json_string_value(bb_field(object, path));
    struct tm parts = {0};
    const char *zone = text ? strptime(text, "%Y-%m-%dT%H:%M:%S", &parts) : NULL;
    if (!zone)
        return 0;
    /* Gitea writes its local time, with an offset. */
    zone += strspn(zone, ".0123456789");
    int64_t offset = strptime(zone, "%z", &parts) ? parts.tm_gmtoff : 0;
    return (int64_t)timegm(&parts) - offset;
}
