/* Reads maps against the tables of keys. */
#include "keys.h"

#include "bisectbot/base/suggest.h"

#include <string.h>

static const char *full_name(struct bb_arena *arena, const char *section, const char *name)
{
    return section[0] ? bb_text_format(arena, "%s.%s", section, name) : name;
}

struct bb_value bb_value_child(const struct bb_value *section, const char *name)
{
    struct bb_value child = *section;
    const struct bb_node *node = bb_node_get(section->node, name);
    child.name = full_name(section->reader->arena, section->name, name);
    child.node = node ? node : section->node;
    return child;
}

static const struct bb_key *find_key(const struct bb_key *keys, const char *name)
{
    for (const struct bb_key *key = keys; key && key->name; key++)
        if (bb_text_equal(key->name, name))
            return key;
    return NULL;
}

bool bb_section_can_vary(const char *name)
{
    /* `github` finds the failed job, and so is read before a variant is chosen. */
    return find_key(bb_config_root.keys, name) &&
           !bb_texts_contain(&BB_TEXTS("github", "variants"), name);
}

/* Where a key belongs that was written in the wrong section, or with the wrong indentation. */
static struct bb_texts homes_of(struct bb_arena *arena, const char *name)
{
    struct bb_texts homes = {0};
    for (const struct bb_key *section = bb_config_root.keys; section->name; section++) {
        if (bb_text_equal(section->name, name))
            BB_PUSH(arena, &homes, "at the top level");
        if (find_key(section->keys, name))
            BB_PUSH(arena, &homes, bb_text_format(arena, "under %s", section->name));
    }
    return homes;
}

static int fail_unknown(const struct bb_value *section, const struct bb_node_entry *entry)
{
    const struct bb_config_reader *reader = section->reader;
    struct bb_texts known = {0}, homes = homes_of(reader->arena, entry->key);
    for (const struct bb_key *key = section->key->keys; key->name; key++)
        BB_PUSH(reader->arena, &known, key->name);
    for (const struct bb_key *key = bb_config_root.keys; key->name; key++)
        if (section->key->holds_sections && bb_section_can_vary(key->name))
            BB_PUSH(reader->arena, &known, key->name);
    const char *meant = bb_suggest(entry->key, &known);
    bb_error_set(reader->err, BB_ERROR_USAGE, "%s, line %zu: there is no key '%s'", reader->path,
                 entry->line, full_name(reader->arena, section->name, entry->key));
    if (homes.len)
        return bb_error_hint(reader->err, "'%s' belongs %s; check the indentation", entry->key,
                             bb_texts_join(reader->arena, &homes, " or "));
    if (meant)
        return bb_error_hint(reader->err, "did you mean '%s'?", meant);
    if (!known.len)
        return bb_error_hint(reader->err, "%s takes no keys of its own; check the indentation",
                             section->name);
    return bb_error_hint(reader->err, "the keys here are %s",
                         bb_texts_join(reader->arena, &known, ", "));
}

static int check_keys(const struct bb_value *section)
{
    const char *first = section->key->keys[0].name;
    if (section->node->kind != BB_NODE_MAP && section->node->kind != BB_NODE_NULL) {
        bb_value_error(section, "must be a map of keys");
        return first ? bb_error_hint(
                           section->reader->err,
                           "write `%s: ...` on a line of its own, with a space after the colon",
                           first)
                     : -1;
    }
    BB_EACH (const struct bb_node_entry, entry, &section->node->entries) {
        /* As in Compose files, a place for anchors. */
        bool extension = section->key == &bb_config_root && bb_text_starts(entry->key, "x-");
        bool overlay = section->key->holds_sections && bb_section_can_vary(entry->key);
        if (!extension && !overlay && !bb_text_equal(entry->key, "$schema") &&
            !find_key(section->key->keys, entry->key))
            return fail_unknown(section, entry);
    }
    return 0;
}

static int read_key(const struct bb_value *section, const struct bb_key *key, void *record)
{
    struct bb_value value = bb_value_child(section, key->name);
    struct bb_node stand_in = {.line = value.node->line, .text = key->fallback};
    bool missing = value.node == section->node || value.node->kind == BB_NODE_NULL;
    if (missing && key->required)
        return bb_value_fail(&value, "is missing: %s", key->help);
    /* A missing section is read too, for its defaults. */
    if (missing && !key->fallback && key->type != &bb_key_section)
        return 0;
    if (missing) {
        stand_in.kind = key->fallback ? BB_NODE_SCALAR : BB_NODE_NULL;
        value.node = &stand_in;
    }
    value.key = key;
    return key->type->read(&value, (char *)record + key->offset);
}

static int read_section(const struct bb_value *section, void *record)
{
    if (check_keys(section) < 0)
        return -1;
    for (const struct bb_key *key = section->key->keys; key->name; key++)
        if (read_key(section, key, record) < 0)
            return -1;
    return section->key->finish ? section->key->finish(section, record) : 0;
}

int bb_read_config(const struct bb_value *file, struct bb_config *config)
{
    *config = (struct bb_config){.path = file->reader->path, .budget.builds = -1};
    return read_section(file, config);
}

/* `torchvision` is short for {package: torchvision}, and `local` for {local: }. */
static const struct bb_node *spelled_out(const struct bb_value *record)
{
    struct bb_arena *arena = record->reader->arena;
    const struct bb_key *first = record->key->keys;
    struct bb_node *map = BB_NEW(arena, struct bb_node);
    struct bb_node_entry entry = {first->name, record->node->line, record->node};
    if (first->type == &bb_key_section) {
        entry.key = record->node->text;
        entry.value = BB_NEW(arena, struct bb_node);
    }
    *map = (struct bb_node){.kind = BB_NODE_MAP, .line = entry.line};
    BB_PUSH(arena, &map->entries, entry);
    return map;
}

static int read_records(const struct bb_value *value, void *list)
{
    struct bb_values records = {0};
    if (bb_value_items(value, &records) < 0)
        return -1;
    BB_EACH (struct bb_value, record, &records) {
        if (record->node->kind == BB_NODE_SCALAR)
            record->node = spelled_out(record);
        if (read_section(record, value->key->add_record(value->reader->arena, list)) < 0)
            return -1;
    }
    return 0;
}

const struct bb_key_type bb_key_section = {read_section, NULL};
const struct bb_key_type bb_key_records = {read_records, NULL};
