/* The pins in a TOML file: a lock file's packages, and the dependencies of Poetry and Pipenv. */
#include "lock_formats.h"
#include "spots.h"

#include "bisectbot/base/regex.h"
#include "bisectbot/wheel/version.h"

#include <string.h>

struct walk {
    struct bb_arena *arena;
    const struct bb_pin_query *query;
    const struct bb_pin_text *text;
    BB_VEC(size_t) lines; /* where each starts */
    struct bb_spots *spots;
};

/* Whether it is the upstream, or the sibling that this puts in `spot`. */
static bool is_wanted(const struct walk *walk, const char *name, struct bb_spot *spot)
{
    const struct bb_pin_query *query = walk->query;
    const char *own = query->package ? query->package : query->project;
    name = bb_package_normalize(walk->arena, name ? name : "");
    BB_EACH (const char *, sibling, &query->siblings)
        if (!strcmp(name, bb_package_normalize(walk->arena, *sibling)))
            spot->sibling = *sibling;
    return spot->sibling || (own && !strcmp(name, bb_package_normalize(walk->arena, own)));
}

/* Adds the string, if it is an exact version or an index, and is written without escapes. */
static void add_value(struct walk *walk, const struct bb_toml *value, struct bb_spot spot)
{
    if (!value->text || !value->line || value->line > walk->lines.len)
        return;
    size_t quote = walk->lines.items[value->line - 1] + value->column - 1;
    size_t signs = strspn(value->text, "= ");
    spot.value = value->text + signs;
    spot.start = quote + 1 + signs;
    spot.end = spot.start + strlen(spot.value);
    bool exact = bb_is_digit(spot.value[0]) && bb_version_valid(spot.value);
    if (spot.end <= walk->text->len && bb_text_starts(walk->text->raw + spot.start, spot.value) &&
        (spot.kind == BB_SPOT_INDEX ? strstr(spot.value, "://") != NULL : exact))
        BB_PUSH(walk->arena, walk->spots, spot);
}

/* Poetry also has `platform = "linux"` and `python = ">=3.9,<3.12"`. */
static const char *conditions_of(struct bb_arena *arena, const struct bb_toml *table)
{
    const char *marker = bb_lock_marker(arena, table);
    const char *platform = bb_toml_get(table, "platform")->text;
    const char *python = bb_toml_get(table, "python")->text;
    struct bb_texts all = {0}, bounds = bb_text_split(arena, python ? python : "", ',');
    if (marker)
        BB_PUSH(arena, &all, bb_text_format(arena, "(%s)", marker));
    if (platform)
        BB_PUSH(arena, &all, bb_text_format(arena, "sys_platform == '%s'", platform));
    BB_EACH (const char *, bound, &bounds) {
        const char *sign = bb_regex_capture(arena, "^\\s*([<>!=~]=|[<>^])", *bound);
        const char *version = bb_regex_capture(arena, "\\d[\\d.*]*", *bound);
        if (version)
            BB_PUSH(arena, &all,
                    bb_text_format(arena, "python_version %s '%s'",
                                   sign ? bb_text_replace(arena, sign, "^", ">=") : "==", version));
    }
    return all.len ? bb_texts_join(arena, &all, " and ") : NULL;
}

/* A version, a table with one, or a list of such tables. */
static void add_dependency(struct walk *walk, const struct bb_toml *value, struct bb_spot spot)
{
    spot.marker = conditions_of(walk->arena, value);
    add_value(walk, value->text ? value : bb_toml_get(value, "version"), spot);
    BB_EACH (const struct bb_toml, item, value)
        if (!item->key)
            add_dependency(walk, item, spot);
}

static void add_tables(struct walk *walk, const struct bb_toml *table)
{
    bool lists = table->key &&
                 (bb_text_ends(table->key, "dependencies") || bb_text_ends(table->key, "packages"));
    BB_EACH (const struct bb_toml, item, table) {
        struct bb_spot spot = {.kind = BB_SPOT_VERSION};
        if (item->key && lists && is_wanted(walk, item->key, &spot))
            add_dependency(walk, item, spot);
        else if (item->key)
            add_tables(walk, item);
    }
}

static void add_locked(struct walk *walk, const struct bb_toml *packages)
{
    BB_EACH (const struct bb_toml, table, packages) {
        struct bb_spot spot = {.kind = BB_SPOT_VERSION, .locked = true};
        if (!is_wanted(walk, bb_toml_get(table, "name")->text, &spot))
            continue;
        spot.marker = bb_lock_marker(walk->arena, table);
        add_value(walk, bb_toml_get(table, "version"), spot);
        spot.kind = BB_SPOT_INDEX;
        if (!spot.sibling)
            add_value(walk, bb_toml_get(table, "source.registry"), spot);
    }
}

void bb_pin_toml_spots(struct bb_arena *arena, const struct bb_pin_query *query,
                       const struct bb_pin_text *text, struct bb_spots *spots)
{
    struct walk walk = {arena, query, text, {0}, spots};
    struct bb_toml top;
    struct bb_error not_toml;
    if (!bb_regex_capture(arena, "(?m)^[ \\t]*\\[", text->raw))
        return;
    /* In ASCII a column is a byte, and a comment in another encoding does no harm. */
    char *ascii = bb_text_copy(arena, text->raw);
    BB_PUSH(arena, &walk.lines, 0);
    for (size_t i = 0; i < text->len; i++) {
        if ((unsigned char)ascii[i] >= 0x7f)
            ascii[i] = '_';
        if (ascii[i] == '\n')
            BB_PUSH(arena, &walk.lines, i + 1);
    }
    if (bb_toml_parse(arena, ascii, &top, &not_toml) < 0)
        return;
    add_tables(&walk, &top);
    add_locked(&walk, bb_toml_get(&top, "package"));
    add_locked(&walk, bb_toml_get(&top, "packages"));
}
