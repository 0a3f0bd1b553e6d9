/* The only C++ in the program: it copies what toml++ reads into a C tree. */
extern "C" {
#include "bisectbot/base/toml.h"
#include "bisectbot/base/regex.h"
#include "bisectbot/base/text.h"
}

#include <cstring>
#include <toml++/toml.h>

static void copy(bb_arena *arena, const toml::node &node, bb_toml *to)
{
    const toml::table *table = node.as_table();
    const toml::array *array = node.as_array();
    to->line = node.source().begin.line;
    to->column = node.source().begin.column;
    if (const auto *string = node.as_string())
        to->text = bb_text_copy(arena, string->get().c_str());
    if (!table && !array)
        return;
    size_t count = table ? table->size() : array->size();
    to->items = static_cast<bb_toml *>(bb_arena_alloc(arena, count, sizeof(bb_toml)));
    if (array) {
        for (const toml::node &item : *array)
            copy(arena, item, &to->items[to->len++]);
        return;
    }
    for (const auto &[key, value] : *table) {
        to->items[to->len].key = bb_text_slice(arena, key.data(), key.length());
        copy(arena, value, &to->items[to->len++]);
    }
}

int bb_toml_parse(bb_arena *arena, const char *text, bb_toml *top, bb_error *err)
{
    *top = {};
    /* toml++ limits the depth of brackets, but recurses without a limit on dotted keys. */
    if (bb_regex_capture(
            arena, R"((?:\.[ \t]*+(?:[\w-]++|"(?:\\.|[^"\n])*+"|'[^'\n]*+')[ \t]*+){24})", text))
        return bb_fail(err, "its keys nest too deeply");
    try {
        copy(arena, toml::parse(std::string_view(text)), top);
        return 0;
    } catch (const toml::parse_error &problem) {
        return bb_fail(err, "line %u is not valid TOML: %s", problem.source().begin.line,
                       problem.what());
    }
}

const bb_toml *bb_toml_get(const bb_toml *table, const char *path)
{
    static const bb_toml none = {};
    size_t len = strcspn(path, ".");
    BB_EACH (const bb_toml, item, table)
        if (item->key && strlen(item->key) == len && memcmp(item->key, path, len) == 0)
            return path[len] ? bb_toml_get(item, path + len + 1) : item;
    return &none;
}
