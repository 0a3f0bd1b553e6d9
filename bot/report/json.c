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

static json_t *number(int64_t value)
{
    return value ? json_integer(value) : json_null();
}

json_t *bb_json_failure(const struct bb_failure *failure)
{
    return json_pack("{ss so so so so so so so so sb}", "kind", bb_failure_kind_name(failure->kind),
                     "summary", bb_json_text(failure->summary), "excerpt",
                     bb_json_text(failure->excerpt), "signature", bb_json_text(failure->signature),
                     "tests", bb_json_texts(&failure->tests), "clues",
                     bb_json_texts(&failure->clues), "note", bb_json_text(failure->note),
                     "first_line", number((int64_t)failure->first_line), "last_line",
                     number((int64_t)failure->last_line), "in_baseline", failure->in_baseline);
}

static json_t *change_fields(const struct bb_change *change)
{
    return json_pack("{so so so so so}", "commit", bb_json_text(change->commit), "subject",
                     bb_json_text(change->subject), "author", bb_json_text(change->author), "pr",
                     number(change->pr), "repo", bb_json_text(change->repo));
}

json_t *bb_json_change(const struct bb_change *change)
{
    return change->commit || change->pr ? change_fields(change) : json_null();
}

json_t *bb_json_companion(const struct bb_companion *companion)
{
    json_t *object = change_fields(&companion->change);
    json_object_set_new(object, "evidence", bb_json_text(companion->evidence));
    json_object_set_new(object, "open", json_boolean(companion->open));
    return object;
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
