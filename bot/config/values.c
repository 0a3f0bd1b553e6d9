/* Reads one value of each type. */
#include "keys.h"

#include "bisectbot/base/suggest.h"
#include "bisectbot/base/units.h"

#include <stdlib.h>
#include <string.h>

#define SCALAR "{\"type\": [\"string\", \"number\", \"boolean\"]}"
#define ONE_OR_SEVERAL(item) "{\"anyOf\": [" item ", {\"type\": \"array\", \"items\": " item "}]}"

enum {
    ITEMS_MAX = 1000,
    SLOTS_MAX = 1024,
};

void bb_value_error(const struct bb_value *value, const char *format, ...)
{
    const struct bb_config_reader *reader = value->reader;
    va_list arguments;
    va_start(arguments, format);
    const char *problem = bb_text_vformat(reader->arena, format, arguments);
    va_end(arguments);
    bb_error_set(reader->err, BB_ERROR_USAGE, "%s, line %zu: %s %s", reader->path,
                 BB_MAX(value->node->line, 1), value->name[0] ? value->name : "the file", problem);
}

int bb_value_items(const struct bb_value *value, struct bb_values *items)
{
    struct bb_value item = *value;
    if (value->node->kind != BB_NODE_LIST)
        BB_PUSH(value->reader->arena, items, item);
    else if (value->node->entries.len > ITEMS_MAX)
        return bb_value_fail(value, "has more than %d items", ITEMS_MAX);
    for (size_t i = 0; value->node->kind == BB_NODE_LIST && i < value->node->entries.len; i++) {
        item.node = value->node->entries.items[i].value;
        if (item.node->kind != BB_NODE_NULL)
            BB_PUSH(value->reader->arena, items, item);
    }
    return 0;
}

static int scalar(const struct bb_value *value, const char **text)
{
    if (value->node->kind == BB_NODE_SCALAR) {
        *text = bb_text_trim(value->reader->arena, value->node->text);
        return 0;
    }
    bool list = value->node->kind == BB_NODE_LIST;
    bb_value_error(value, "takes one value, not a %s", list ? "list" : "map");
    return bb_error_hint(value->reader->err, "if that is meant as text, put quotes round it");
}

static int fail_expected(const struct bb_value *value, const char *expected)
{
    return bb_value_fail(value, "must be %s, not '%s'", expected, value->node->text);
}

static int read_text(const struct bb_value *value, void *slot)
{
    const char **text = slot;
    if (scalar(value, text) < 0)
        return -1;
    if (!**text)
        return bb_value_fail(value, "is empty");
    if (strchr(*text, '\n'))
        return bb_value_fail(value, "must be one line");
    return value->key->form ? value->key->form(value, text) : 0;
}

static int read_texts(const struct bb_value *value, void *slot)
{
    struct bb_texts *texts = slot;
    struct bb_values items = {0};
    if (bb_value_items(value, &items) < 0)
        return -1;
    BB_EACH (const struct bb_value, item, &items) {
        const char *text = NULL;
        if (read_text(item, (void *)&text) < 0)
            return -1;
        BB_PUSH(value->reader->arena, texts, text);
    }
    return 0;
}

static int read_script(const struct bb_value *value, void *slot)
{
    const char **text = slot;
    if (scalar(value, text) < 0)
        return value->node->kind == BB_NODE_LIST
                   ? bb_error_hint(value->reader->err,
                                   "write several commands as lines under `%s: |`",
                                   value->key->name)
                   : -1;
    return **text ? 0 : bb_value_fail(value, "is empty");
}

static int choose(const struct bb_value *value, const char *const *choices, size_t *index)
{
    struct bb_arena *arena = value->reader->arena;
    struct bb_texts known = {0};
    const char *text = NULL;
    if (scalar(value, &text) < 0)
        return -1;
    for (*index = 0; choices[*index]; ++*index) {
        if (bb_text_equal(choices[*index], bb_text_lower(arena, text)))
            return 0;
        BB_PUSH(arena, &known, choices[*index]);
    }
    const char *meant = bb_suggest(text, &known);
    fail_expected(value, bb_text_format(arena, "one of %s", bb_texts_join(arena, &known, ", ")));
    return meant ? bb_error_hint(value->reader->err, "did you mean '%s'?", meant) : -1;
}

static int read_bool(const struct bb_value *value, void *slot)
{
    static const char *const words[] = {"true", "false", "yes", "no", "on", "off", NULL};
    size_t index = 0;
    if (choose(value, words, &index) < 0)
        return -1;
    *(bool *)slot = index % 2 == 0;
    return 0;
}

static int read_sandbox(const struct bb_value *value, void *slot)
{
    static const enum bb_sandbox_mode modes[] = {BB_SANDBOX_AUTO, BB_SANDBOX_REQUIRED,
                                                 BB_SANDBOX_OFF};
    static const char *const words[] = {"auto", "required", "off", NULL};
    size_t index = 2;
    /* Tools that follow YAML 1.1 write `off` back as `false`. */
    if (!bb_text_equal(value->node->text, "false") && choose(value, words, &index) < 0)
        return -1;
    *(enum bb_sandbox_mode *)slot = modes[index];
    return 0;
}

static int read_failure_kind(const struct bb_value *value, void *slot)
{
    const char *words[BB_KIND_INFRA + 2] = {0};
    size_t index = 0;
    for (int kind = 0; kind <= BB_KIND_INFRA; kind++)
        words[kind] = bb_failure_kind_name((enum bb_failure_kind)kind);
    if (choose(value, words, &index) < 0)
        return -1;
    *(enum bb_failure_kind *)slot = (enum bb_failure_kind)index;
    return 0;
}

static int read_runner_steps(const struct bb_value *value, void *slot)
{
    static const char *const words[] = {"build", "test", NULL};
    struct bb_runner_config *runner = slot;
    struct bb_values items = {0};
    if (bb_value_items(value, &items) < 0)
        return -1;
    runner->builds = runner->tests = false;
    BB_EACH (const struct bb_value, item, &items) {
        size_t index = 0;
        if (choose(item, words, &index) < 0)
            return -1;
        *(index ? &runner->tests : &runner->builds) = true;
    }
    return items.len ? 0 : bb_value_fail(value, "is empty");
}

static int read_count(const struct bb_value *value, void *slot)
{
    const char *text = NULL;
    if (scalar(value, &text) < 0)
        return -1;
    return bb_text_to_count(text, slot) ? 0 : fail_expected(value, "a whole number");
}

static int read_slots(const struct bb_value *value, void *slot)
{
    int64_t count = 0;
    if (read_count(value, &count) < 0)
        return -1;
    if (count < 1 || count > SLOTS_MAX)
        return bb_value_fail(value, "must be from 1 to %d", SLOTS_MAX);
    *(size_t *)slot = (size_t)count;
    return 0;
}

static int read_duration(const struct bb_value *value, void *slot)
{
    int64_t *ms = slot;
    const char *text = NULL;
    if (scalar(value, &text) < 0)
        return -1;
    if (bb_duration_parse(text, ms) && *ms > 0)
        return 0;
    fail_expected(value, "a duration above zero");
    return bb_error_hint(value->reader->err, "write it with its unit: 45s, 90m, 1h30m or 2d");
}

static int read_size(const struct bb_value *value, void *slot)
{
    int64_t *bytes = slot;
    const char *text = NULL;
    if (scalar(value, &text) < 0)
        return -1;
    if (bb_size_parse(text, bytes) && *bytes > 0)
        return 0;
    fail_expected(value, "a size above zero");
    return bb_error_hint(value->reader->err, "write it as 500M, 20G or 1.5T");
}

static int read_confidence(const struct bb_value *value, void *slot)
{
    const char *text = NULL;
    char *end = NULL;
    if (scalar(value, &text) < 0)
        return -1;
    double confidence = strtod(text, &end);
    if (bb_text_equal(end + strspn(end, " "), "%"))
        confidence /= 100;
    else if (*end)
        confidence = 0;
    *(double *)slot = confidence;
    return confidence >= 0.5 && confidence < 1
               ? 0
               : fail_expected(value, "at least 0.5 and below 1, such as 0.999");
}

/* A map, as a list of NAME=value. */
static int read_settings(const struct bb_value *value, const char *example,
                         int (*form)(const struct bb_value *value, const char **name),
                         struct bb_texts *settings)
{
    if (value->node->kind != BB_NODE_MAP)
        return bb_value_fail(value, "takes a map, such as %s", example);
    if (value->node->entries.len > ITEMS_MAX)
        return bb_value_fail(value, "has more than %d items", ITEMS_MAX);
    BB_EACH (const struct bb_node_entry, entry, &value->node->entries) {
        struct bb_value item = bb_value_child(value, entry->key);
        const char *name = entry->key;
        if (form(&item, &name) < 0)
            return -1;
        if (!item.node->text)
            return scalar(&item, &name);
        BB_PUSH(value->reader->arena, settings,
                bb_text_format(value->reader->arena, "%s=%s", name, item.node->text));
    }
    return 0;
}

static int read_env(const struct bb_value *value, void *slot)
{
    return read_settings(value, "{USE_CUDA: \"0\"}", bb_form_variable, slot);
}

static int read_inputs(const struct bb_value *value, void *slot)
{
    return read_settings(value, "{torch: \"{version}\", name: \"{trial}\"}", bb_form_input, slot);
}

static int read_mirrors(const struct bb_value *value, void *slot)
{
    struct bb_texts *mirrors = slot;
    if (value->node->kind != BB_NODE_MAP)
        return bb_value_fail(value, "takes a map, such as {\"https://github.com\": /srv/mirrors}");
    BB_EACH (const struct bb_node_entry, entry, &value->node->entries) {
        struct bb_value item = bb_value_child(value, entry->key);
        const char *mirror = NULL;
        if (item.node->kind == BB_NODE_NULL)
            return bb_value_fail(&item, "is empty");
        if (read_text(&item, (void *)&mirror) < 0)
            return -1;
        BB_PUSH(value->reader->arena, mirrors,
                bb_text_format(value->reader->arena, "%s\n%s", entry->key, mirror));
    }
    return 0;
}

const struct bb_key_type bb_key_text = {read_text, SCALAR};
const struct bb_key_type bb_key_script = {read_script, SCALAR};
const struct bb_key_type bb_key_texts = {read_texts, ONE_OR_SEVERAL(SCALAR)};
const struct bb_key_type bb_key_bool = {read_bool, "{\"type\": \"boolean\"}"};
const struct bb_key_type bb_key_count = {read_count, "{\"type\": \"integer\", \"minimum\": 0}"};
const struct bb_key_type bb_key_slots = {read_slots, "{\"type\": \"integer\", \"minimum\": 1}"};
const struct bb_key_type bb_key_duration = {
    read_duration, "{\"type\": \"string\", \"pattern\": \"^( *[0-9.]+ *[A-Za-z]+)+$\"}"};
const struct bb_key_type bb_key_size = {
    read_size, "{\"type\": [\"string\", \"integer\"], \"pattern\": \"^[0-9.]+ *[A-Za-z]*$\"}"};
const struct bb_key_type bb_key_confidence = {
    read_confidence,
    "{\"type\": [\"number\", \"string\"], \"minimum\": 0.5, \"exclusiveMaximum\": 1}"};
const struct bb_key_type bb_key_env = {
    read_env, "{\"type\": \"object\", \"additionalProperties\": " SCALAR "}"};
const struct bb_key_type bb_key_inputs = {
    read_inputs, "{\"type\": \"object\", \"additionalProperties\": " SCALAR "}"};
const struct bb_key_type bb_key_mirrors = {
    read_mirrors, "{\"type\": \"object\", \"additionalProperties\": " SCALAR "}"};
const struct bb_key_type bb_key_sandbox = {read_sandbox,
                                           "{\"enum\": [\"auto\", \"required\", \"off\", false]}"};
const struct bb_key_type bb_key_failure_kind = {read_failure_kind, NULL};
const struct bb_key_type bb_key_runner_steps = {
    read_runner_steps, ONE_OR_SEVERAL("{\"enum\": [\"build\", \"test\"]}")};
