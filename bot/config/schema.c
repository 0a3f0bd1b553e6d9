/* The tables of keys as a JSON Schema. It is for editors; the reader alone has the last word. */
#include "keys.h"

#include <jansson.h>
#include <stdlib.h>

static json_t *describe(const struct bb_key *key);

/* The sections that a variant may hold, as references to the file's own. */
static json_t *sections_schema(void)
{
    struct bb_arena arena = {0};
    json_t *patterns = json_object();
    for (const struct bb_key *key = bb_config_root.keys; key->name; key++)
        if (bb_section_can_vary(key->name))
            json_object_set_new(patterns, bb_text_format(&arena, "^%s$", key->name),
                                json_pack("{ss+}", "$ref", "#/properties/", key->name));
    bb_arena_release(&arena);
    return patterns;
}

static json_t *section_schema(const struct bb_key *section)
{
    json_t *properties = json_object(), *required = json_array();
    for (const struct bb_key *key = section->keys; key->name; key++) {
        json_object_set_new(properties, key->name, describe(key));
        if (key->required || (key->type == &bb_key_section && key->keys[0].required))
            json_array_append_new(required, json_string(key->name));
    }
    json_t *schema = json_pack("{s[ss] so so sb}", "type", "object", "null", "properties",
                               properties, "required", required, "additionalProperties", false);
    if (section->holds_sections)
        json_object_set_new(schema, "patternProperties", sections_schema());
    return schema;
}

/* One record or a list of them, where a word may stand for a record. */
static json_t *records_schema(const struct bb_key *list)
{
    json_t *schema = section_schema(list);
    json_t *item = json_copy(schema);
    json_object_set_new(item, "type", json_pack("[ss]", "object", "string"));
    json_object_set_new(schema, "type", json_pack("[sss]", "array", "object", "string"));
    json_object_set_new(schema, "items", item);
    return schema;
}

static json_t *kinds_schema(void)
{
    json_t *names = json_array();
    for (int kind = 0; kind <= BB_KIND_INFRA; kind++)
        json_array_append_new(names, json_string(bb_failure_kind_name((enum bb_failure_kind)kind)));
    return json_pack("{so}", "enum", names);
}

static json_t *type_schema(const struct bb_key *key)
{
    if (key->type->schema)
        return json_loads(key->type->schema, 0, NULL);
    if (key->type == &bb_key_failure_kind)
        return kinds_schema();
    return key->type == &bb_key_records ? records_schema(key) : section_schema(key);
}

static json_t *describe(const struct bb_key *key)
{
    json_t *schema = json_pack("{ss}", "description", key->help);
    json_object_update_new(schema, type_schema(key));
    if (key->fallback) {
        json_t *number = json_loads(key->fallback, JSON_DECODE_ANY, NULL);
        json_object_set_new(schema, "default", number ? number : json_string(key->fallback));
    }
    return schema;
}

const char *bb_config_schema(struct bb_arena *arena)
{
    json_t *schema = json_pack("{ss}", "$schema", "http://json-schema.org/draft-07/schema#");
    json_object_update_new(schema, describe(&bb_config_root));
    json_object_set_new(schema, "type", json_string("object"));
    json_object_set_new(schema, "patternProperties", json_pack("{s{}}", "^(x-|\\$schema$)"));
    char *dump = json_dumps(schema, JSON_INDENT(2) | JSON_REAL_PRECISION(12));
    const char *text = bb_text_format(arena, "%s\n", dump);
    free(dump);
    json_decref(schema);
    return text;
}
