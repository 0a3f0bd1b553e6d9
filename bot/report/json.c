#include "json.h"

#include "bisectbot/report/escape.h"

#include <stdlib.h>

json_t *bb_json_text(const char *text)
{
    if (!text)
        return json_null();
    struct bb_arena arena = {0};
    json_t *value = json_string(bb_redact(&arena, text, NULL));
    bb_arena_release(&arena);
    return value;
}

json_t *bb_json_texts(const struct bb_texts *texts)
{
    json_t *list = json_array();
    for (size_t i = 0; i < texts->len; i++)
        json_array_append_new(list, bb_json_text(texts->items[i]));
    return list;
}

const char *bb_json_finish(struct bb_arena *arena, json_t *value)
{
    char *dump = json_dumps(value, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(12));
    json_decref(value);
    if (!dump)
        abort();
    /* The same strings, but no workflow command when the JSON is printed in a CI log. */
    const char *text = bb_text_replace(arena, dump, "##[", "##\\u005b");
    free(dump);
    return bb_text_format(arena, "%s\n", bb_text_replace(arena, text, "##vso[", "##vso\\u005b"));
}
