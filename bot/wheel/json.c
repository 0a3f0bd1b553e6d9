#include "json.h"

const char *bb_member_text(struct bb_arena *arena, const json_t *object, const char *key)
{
    return bb_text_copy(arena, json_string_value(json_object_get(object, key)));
}

struct bb_texts bb_member_texts(struct bb_arena *arena, const json_t *object, const char *key)
{
    struct bb_texts texts = {0};
    const json_t *array = json_object_get(object, key);
    for (size_t i = 0; i < json_array_size(array); i++) {
        const char *text = json_string_value(json_array_get(array, i));
        if (text)
            BB_PUSH(arena, &texts, bb_text_copy(arena, text));
    }
    return texts;
}

json_t *bb_texts_to_json(const struct bb_texts *texts)
{
    json_t *array = json_array();
    for (size_t i = 0; i < texts->len; i++)
        json_array_append_new(array, json_string(texts->items[i]));
    return array;
}
