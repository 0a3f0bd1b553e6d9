#include "bisectbot/config/tree.h"

#include "bisectbot/base/map.h"
#include "bisectbot/base/text.h"

#include <string.h>
#include <yaml.h>

enum {
    NODE_BYTES = 16 /* what a node counts for, beside its text */
};

struct parser {
    struct bb_arena *arena;
    const char *path, *text;
    yaml_parser_t yaml;
    yaml_event_t event;
    struct bb_map anchor_index;
    BB_VEC(const struct bb_node *) anchors;
    size_t expanded_bytes;
    struct bb_error *err;
};

#define fail_at(parser, line, message)                                                             \
    bb_fail_usage((parser)->err, "%s, line %zu: %s", (parser)->path, line, message)

/* The usual reasons for a syntax error, by what its line holds. */
static const struct {
    const char *part, *hint;
} slips[] = {
    {"\t", "indent with spaces: YAML does not allow tabs"},
    {"\xe2\x80\x9c", "replace the curly quotes on that line with straight ones"},
    {"<<<<<<<", "finish the merge: the file holds conflict markers"},
    {"```", "remove the Markdown fence"},
    {"\\", "write backslashes inside 'single quotes'"},
    {"*", "put quotes round a pattern that starts with *"},
    {"", "check the indentation, and put quotes round a value that holds ': ', '{' or '['"},
};

static int fail_syntax(struct parser *parser)
{
    const yaml_parser_t *yaml = &parser->yaml;
    size_t line = yaml->problem_mark.line;
    for (size_t i = 0; yaml->error == YAML_READER_ERROR && i < yaml->problem_offset; i++)
        line += parser->text[i] == '\n';
    fail_at(parser, line + 1, "this is not valid YAML");
    bb_error_push_cause(parser->err, "%s", yaml->problem ? yaml->problem : "out of memory");
    if (yaml->context && yaml->context_mark.line != line)
        bb_error_push_cause(parser->err, "%s from line %zu", yaml->context,
                            yaml->context_mark.line + 1);
    struct bb_texts lines = bb_text_split(parser->arena, parser->text, '\n');
    size_t slip = 0;
    while (!strstr(line < lines.len ? lines.items[line] : "", slips[slip].part))
        slip++;
    return bb_error_hint(parser->err, "%s", slips[slip].hint);
}

static int advance(struct parser *parser)
{
    yaml_event_delete(&parser->event);
    return yaml_parser_parse(&parser->yaml, &parser->event) ? 0 : fail_syntax(parser);
}

static size_t event_line(const struct parser *parser)
{
    return parser->event.start_mark.line + 1;
}

static int spend(struct parser *parser, size_t bytes)
{
    parser->expanded_bytes += bytes;
    if (parser->expanded_bytes <= BB_CONFIG_EXPANDED_MAX)
        return 0;
    fail_at(parser, event_line(parser), "the aliases expand to too much");
    return bb_error_cause(parser->err, "the limit is %d MiB", BB_CONFIG_EXPANDED_MAX >> 20);
}

const struct bb_node *bb_node_get(const struct bb_node *map, const char *key)
{
    if (!map || map->kind != BB_NODE_MAP)
        return NULL;
    BB_EACH (const struct bb_node_entry, entry, &map->entries)
        if (bb_text_equal(entry->key, key))
            return entry->value;
    return NULL;
}

const char *bb_node_text(const struct bb_node *map, const char *key)
{
    const struct bb_node *value = bb_node_get(map, key);
    return value && value->kind == BB_NODE_SCALAR ? value->text : NULL;
}

/* An anchor is known only once its node is complete, so no node can hold itself. */
static int parse_alias(struct parser *parser, const struct bb_node **node)
{
    const char *name = (const char *)parser->event.data.alias.anchor;
    const size_t *index = bb_map_find(&parser->anchor_index, name, strlen(name));
    if (!index) {
        fail_at(parser, event_line(parser),
                bb_text_format(parser->arena, "*%s names no earlier anchor", name));
        return bb_error_hint(parser->err, "if it is a pattern, put quotes round it");
    }
    *node = parser->anchors.items[*index];
    return spend(parser, (*node)->expanded_bytes);
}

static int parse_scalar(struct parser *parser, struct bb_node *node)
{
    static const char *const nulls[] = {"", "~", "null", "Null", "NULL"};
    const char *value = (const char *)parser->event.data.scalar.value;
    size_t len = parser->event.data.scalar.length;
    if (strlen(value) != len)
        return fail_at(parser, node->line, "a value cannot hold a NUL");
    node->kind = BB_NODE_SCALAR;
    node->text = bb_text_slice(parser->arena, value, len);
    for (size_t i = 0; i < BB_COUNT(nulls); i++)
        if (parser->event.data.scalar.plain_implicit && bb_text_equal(value, nulls[i]))
            node->kind = BB_NODE_NULL;
    return spend(parser, len);
}

static int parse_node(struct parser *parser, size_t depth, const struct bb_node **result);

static int parse_list(struct parser *parser, size_t depth, struct bb_node *list)
{
    list->kind = BB_NODE_LIST;
    while (advance(parser) == 0) {
        struct bb_node_entry item = {.line = event_line(parser)};
        if (parser->event.type == YAML_SEQUENCE_END_EVENT)
            return 0;
        if (parse_node(parser, depth + 1, &item.value) < 0)
            break;
        BB_PUSH(parser->arena, &list->entries, item);
    }
    return -1;
}

/* The map's own keys win, then those of the earlier source. `lines` holds the keys so far. */
static int merge_one(struct parser *parser, struct bb_node *map, struct bb_map *lines,
                     const struct bb_node *source)
{
    if (source->kind != BB_NODE_MAP)
        return fail_at(parser, source->line, "<< takes a map or a list of maps");
    BB_EACH (const struct bb_node_entry, entry, &source->entries) {
        size_t *line = bb_map_insert(parser->arena, lines, entry->key, strlen(entry->key));
        if (*line)
            continue;
        *line = entry->line;
        BB_PUSH(parser->arena, &map->entries, *entry);
    }
    return 0;
}

static int merge(struct parser *parser, struct bb_node *map, struct bb_map *lines,
                 const struct bb_node *sources)
{
    if (sources->kind != BB_NODE_LIST)
        return merge_one(parser, map, lines, sources);
    BB_EACH (const struct bb_node_entry, source, &sources->entries)
        if (merge_one(parser, map, lines, source->value) < 0)
            return -1;
    return 0;
}

static int parse_entry(struct parser *parser, size_t depth, struct bb_map *lines,
                       struct bb_node_entry *entry)
{
    const struct bb_node *key = NULL;
    entry->line = event_line(parser);
    if (parse_node(parser, depth + 1, &key) < 0)
        return -1;
    if (!key->text) {
        fail_at(parser, entry->line, "a key must be a word");
        return bb_error_hint(parser->err, "put quotes round a value that starts with '{'");
    }
    entry->key = key->text;
    size_t *line = bb_map_insert(parser->arena, lines, key->text, strlen(key->text));
    if (*line) {
        fail_at(parser, entry->line,
                bb_text_format(parser->arena, "the key '%s' is repeated", key->text));
        return bb_error_hint(parser->err, "join it with the one on line %zu", *line);
    }
    *line = entry->line;
    return advance(parser) < 0 ? -1 : parse_node(parser, depth + 1, &entry->value);
}

static int parse_map(struct parser *parser, size_t depth, struct bb_node *map)
{
    struct bb_map lines = {0};
    const struct bb_node *sources = NULL;
    map->kind = BB_NODE_MAP;
    while (advance(parser) == 0) {
        struct bb_node_entry entry = {0};
        if (parser->event.type == YAML_MAPPING_END_EVENT)
            return sources ? merge(parser, map, &lines, sources) : 0;
        if (parse_entry(parser, depth, &lines, &entry) < 0)
            break;
        if (bb_text_equal(entry.key, "<<"))
            sources = entry.value;
        else
            BB_PUSH(parser->arena, &map->entries, entry);
    }
    return -1;
}

/* YAML would drop the "!" of `run: ! grep x`, and turn the test round. */
static int check_tag(struct parser *parser, const yaml_char_t *tag)
{
    if (!tag || bb_text_starts((const char *)tag, "tag:yaml.org,2002:"))
        return 0;
    fail_at(parser, event_line(parser), "YAML reads a leading ! as a tag");
    return bb_error_hint(parser->err, "put quotes round the value");
}

static int parse_content(struct parser *parser, size_t depth, struct bb_node *node,
                         const char **anchor)
{
    const yaml_event_t *event = &parser->event;
    if (event->type == YAML_SCALAR_EVENT) {
        *anchor = bb_text_copy(parser->arena, (const char *)event->data.scalar.anchor);
        return check_tag(parser, event->data.scalar.tag) < 0 ? -1 : parse_scalar(parser, node);
    }
    if (event->type == YAML_SEQUENCE_START_EVENT) {
        *anchor = bb_text_copy(parser->arena, (const char *)event->data.sequence_start.anchor);
        return parse_list(parser, depth, node);
    }
    *anchor = bb_text_copy(parser->arena, (const char *)event->data.mapping_start.anchor);
    return parse_map(parser, depth, node);
}

/* Reads the node that starts at the current event, and stops at its last. */
static int parse_node(struct parser *parser, size_t depth, const struct bb_node **result)
{
    if (parser->event.type == YAML_ALIAS_EVENT)
        return parse_alias(parser, result);
    if (depth > BB_CONFIG_DEPTH_MAX) {
        fail_at(parser, event_line(parser), "this is nested too deeply");
        return bb_error_cause(parser->err, "the limit is %d levels", BB_CONFIG_DEPTH_MAX);
    }
    struct bb_node *node = BB_NEW(parser->arena, struct bb_node);
    const char *anchor = NULL;
    size_t before = parser->expanded_bytes;
    node->line = event_line(parser);
    if (spend(parser, NODE_BYTES) < 0 || parse_content(parser, depth, node, &anchor) < 0)
        return -1;
    node->expanded_bytes = parser->expanded_bytes - before;
    if (anchor) {
        *bb_map_insert(parser->arena, &parser->anchor_index, anchor, strlen(anchor)) =
            parser->anchors.len;
        BB_PUSH(parser->arena, &parser->anchors, node);
    }
    *result = node;
    return 0;
}

static int parse_stream(struct parser *parser, const struct bb_node **root)
{
    *root = BB_NEW(parser->arena, struct bb_node);
    while (advance(parser) == 0) {
        const struct bb_node *document = NULL;
        if (parser->event.type == YAML_STREAM_END_EVENT)
            return 0;
        if (parser->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        if (advance(parser) < 0 || parse_node(parser, 1, &document) < 0)
            break;
        if (document->kind == BB_NODE_NULL)
            continue;
        if ((*root)->kind != BB_NODE_NULL) {
            fail_at(parser, document->line, "a second document starts here");
            return bb_error_hint(parser->err, "remove the --- above it");
        }
        *root = document;
    }
    return -1;
}

int bb_tree_parse(struct bb_arena *arena, const char *path, const char *text,
                  const struct bb_node **root, struct bb_error *err)
{
    struct parser parser = {.arena = arena, .path = path, .text = text, .err = err};
    if (!yaml_parser_initialize(&parser.yaml))
        return bb_fail(err, "cannot start the YAML parser");
    yaml_parser_set_input_string(&parser.yaml, (const unsigned char *)text, strlen(text));
    int status = parse_stream(&parser, root);
    yaml_event_delete(&parser.event);
    yaml_parser_delete(&parser.yaml);
    return status;
}
