/* The four formats of lock files. */
#include "lock_formats.h"

#include "bisectbot/base/regex.h"
#include "bisectbot/net/url.h"
#include "bisectbot/os/file.h"
#include "bisectbot/wheel/version.h"

#include <string.h>

enum {
    PINS_MAX = 10000,
    NEEDS_MAX = 200000,
    MARKER_MAX_BYTES = 1000,
};

/* Where a [[package]] table says that it comes from. The first row that fits wins. */
static const struct {
    const char *key;
    const char *type; /* what Poetry's source.type must be */
    enum bb_locked_source source;
    const char *commit_key;
} sources[] = {
    /* poetry.lock */
    {"source.url", "git", BB_LOCKED_GIT, "source.resolved_reference"},
    {"source.url", "directory", BB_LOCKED_PATH, NULL},
    {"source.url", "file", BB_LOCKED_PATH, NULL},
    {"source.url", "legacy", BB_LOCKED_INDEX, NULL},
    /* uv.lock */
    {"source.registry", NULL, BB_LOCKED_INDEX, NULL},
    {"source.git", NULL, BB_LOCKED_GIT, NULL},
    {"source.url", NULL, BB_LOCKED_URL, NULL},
    {"source.path", NULL, BB_LOCKED_PATH, NULL},
    {"source.directory", NULL, BB_LOCKED_PATH, NULL},
    {"source.editable", NULL, BB_LOCKED_PATH, NULL},
    {"source.virtual", NULL, BB_LOCKED_PATH, NULL},
    /* pylock.toml */
    {"vcs.url", NULL, BB_LOCKED_GIT, "vcs.commit-id"},
    {"vcs.path", NULL, BB_LOCKED_GIT, "vcs.commit-id"},
    {"directory.path", NULL, BB_LOCKED_PATH, NULL},
    {"archive.url", NULL, BB_LOCKED_URL, NULL},
    {"archive.path", NULL, BB_LOCKED_PATH, NULL},
    {"index", NULL, BB_LOCKED_INDEX, NULL},
};

enum bb_lock_format bb_lock_format(const char *path)
{
    const char *name = bb_path_name(path);
    if (bb_text_starts(name, "pylock.") && bb_text_ends(name, ".toml"))
        return BB_LOCK_PYLOCK;
    if (bb_text_ends(name, "uv.lock") || bb_text_ends(name, ".py.lock"))
        return BB_LOCK_UV;
    return bb_text_ends(name, "poetry.lock") ? BB_LOCK_POETRY : BB_LOCK_REQUIREMENTS;
}

/* Without credentials and the query, but with the commit that uv puts after a '#'. */
static const char *location_of(struct bb_arena *arena, const char *address, const char *commit)
{
    const char *place = bb_text_slice(arena, address, strcspn(address, "?#"));
    const char *login = bb_regex_capture(arena, "://([^/]*@)", place);
    if (login)
        place = bb_text_replace(arena, place, login, "");
    if (!commit)
        commit = bb_regex_capture(arena, "#([0-9a-f]{7,64})$", address);
    return commit ? bb_text_format(arena, "%s@%s", place, commit) : place;
}

static void read_source(struct bb_arena *arena, const struct bb_toml *table,
                        struct bb_locked *locked)
{
    for (size_t i = 0; i < BB_COUNT(sources); i++) {
        const char *address = bb_toml_get(table, sources[i].key)->text;
        const char *type = bb_toml_get(table, "source.type")->text;
        if (!address || (sources[i].type && !bb_text_equal(type, sources[i].type)))
            continue;
        const char *key = sources[i].commit_key;
        locked->source = sources[i].source;
        if (locked->source != BB_LOCKED_INDEX)
            locked->location =
                location_of(arena, address, key ? bb_toml_get(table, key)->text : NULL);
        return;
    }
}

/* uv lists the cases in which a version applies, and Poetry may have a marker for each group. */
const char *bb_lock_marker(struct bb_arena *arena, const struct bb_toml *table)
{
    static const char *const keys[] = {"marker", "markers", "resolution-markers"};
    struct bb_texts cases = {0};
    for (size_t i = 0; i < BB_COUNT(keys); i++) {
        const struct bb_toml *value = bb_toml_get(table, keys[i]);
        if (value->text)
            return value->text;
        BB_EACH (const struct bb_toml, item, value)
            if (item->text)
                BB_PUSH(arena, &cases, bb_text_format(arena, "(%s)", item->text));
    }
    bool in_every_group = cases.len >= bb_toml_get(table, "groups")->len;
    return cases.len && in_every_group ? bb_texts_join(arena, &cases, " or ") : NULL;
}

/* Each of `list` names a package, and also its version and source where the lock has several. */
static void read_needs(struct bb_arena *arena, const struct bb_toml *list, size_t from,
                       struct bb_lock_file *file)
{
    BB_EACH (const struct bb_toml, need, list) {
        const char *name = bb_toml_get(need, "name")->text;
        const char *version = bb_toml_get(need, "version")->text;
        name = bb_package_normalize(arena, name ? name : "");
        for (size_t to = 0; to < file->pins.len && file->needs.len <= NEEDS_MAX; to++) {
            const struct bb_locked *other = &file->pins.items[to].locked;
            if (to != from && !strcmp(other->package, name) &&
                (!version || !other->version || !bb_version_compare(version, other->version)))
                BB_PUSH(arena, &file->needs,
                        (struct bb_lock_need){from, to, bb_toml_get(need, "marker")->text});
        }
    }
}

/* Before Poetry 2, only dependencies had markers. A package that others need only under markers,
 * such as pywin32, applies where one of those holds. */
static void inherit_markers(struct bb_arena *arena, const struct bb_toml *tables,
                            struct bb_lock_file *file)
{
    struct bb_map places = {0};
    BB_VEC(const char *) markers = {0}; /* NULL once something needs the package everywhere */
    BB_EACH (const struct bb_toml, table, tables)
        BB_EACH (const struct bb_toml, need, bb_toml_get(table, "dependencies")) {
            const char *name = bb_package_normalize(arena, need->key ? need->key : "");
            const char *marker = bb_toml_get(need, "markers")->text;
            size_t *place = bb_map_insert(arena, &places, name, strlen(name));
            if (!*place || !markers.items) {
                BB_PUSH(arena, &markers, marker);
                *place = markers.len;
                continue;
            }
            const char **known = &markers.items[*place - 1];
            bool fits = *known && marker && strlen(*known) < MARKER_MAX_BYTES;
            *known = fits ? bb_text_format(arena, "%s or %s", *known, marker) : NULL;
        }
    BB_EACH (struct bb_lock_pin, pin, &file->pins) {
        const size_t *place =
            bb_map_find(&places, pin->locked.package, strlen(pin->locked.package));
        if (place && markers.len)
            pin->marker = markers.items[*place - 1];
    }
}

static int read_tables(struct bb_arena *arena, enum bb_lock_format format, const char *text,
                       struct bb_lock_file *file, struct bb_error *err)
{
    struct bb_toml top;
    if (bb_toml_parse(arena, text, &top, err) < 0)
        return -1;
    const struct bb_toml *tables =
        bb_toml_get(&top, format == BB_LOCK_PYLOCK ? "packages" : "package");
    if (!top.len || tables->len > PINS_MAX)
        return top.len ? bb_fail(err, "it has more than %d packages", PINS_MAX)
                       : bb_fail(err, "it is empty");
    BB_EACH (const struct bb_toml, table, tables) {
        const char *name = bb_toml_get(table, "name")->text;
        const char *version = bb_toml_get(table, "version")->text;
        struct bb_lock_pin pin = {.locked.package = bb_package_normalize(arena, name ? name : ""),
                                  .locked.version =
                                      version ? bb_version_normalize(arena, version) : NULL,
                                  .marker = bb_lock_marker(arena, table)};
        read_source(arena, table, &pin.locked);
        if (!bb_package_valid(pin.locked.package) ||
            (version && !pin.locked.version && pin.locked.source == BB_LOCKED_INDEX))
            return bb_fail(err, "the package on line %zu has no valid name or version",
                           table->line);
        BB_PUSH(arena, &file->pins, pin);
    }
    const char *layout = bb_toml_get(&top, "metadata.lock-version")->text;
    if (format == BB_LOCK_POETRY && layout && bb_version_compare(layout, "2.1") < 0)
        inherit_markers(arena, tables, file);
    for (size_t i = 0; format == BB_LOCK_UV && i < tables->len; i++) {
        const struct bb_toml *table = &tables->items[i];
        read_needs(arena, bb_toml_get(table, "dependencies"), i, file);
        BB_EACH (const struct bb_toml, extra, bb_toml_get(table, "optional-dependencies"))
            read_needs(arena, extra, i, file);
        BB_EACH (const struct bb_toml, group, bb_toml_get(table, "dev-dependencies"))
            read_needs(arena, group, i, file);
    }
    return file->needs.len > NEEDS_MAX ? bb_fail(err, "it has too many dependencies") : 0;
}

/* `name @ ADDRESS`, or `ADDRESS#egg=name`. */
static void read_address(struct bb_arena *arena, const char *line, struct bb_lock_file *file)
{
    const char *name = bb_regex_capture(arena, "^([\\w.-]+)(?:\\[.*?\\])?\\s*@", line);
    const char *address =
        bb_regex_capture(arena, name ? "@\\s*(\\S*[^\\s;])" : "^\\S*[^\\s;]", line);
    if (!name)
        name = bb_regex_capture(arena, "[#&]egg=([\\w.-]+)", line);
    if (!name || !address)
        return;
    struct bb_lock_pin pin = {.locked = {.package = bb_package_normalize(arena, name),
                                         .source = BB_LOCKED_PATH,
                                         .location = location_of(arena, address, NULL)},
                              .marker = bb_regex_capture(arena, "(?:\\s;|;\\s)\\s*(.+)", line)};
    if (bb_text_starts(address, "git+"))
        pin.locked.source = BB_LOCKED_GIT;
    else if (bb_url_is_http(address))
        pin.locked.source = BB_LOCKED_URL;
    BB_PUSH(arena, &file->pins, pin);
}

static void read_line(struct bb_arena *arena, const char *line, struct bb_lock_file *file)
{
    struct bb_requirement requirement;
    if (line[0] == '-') {
        const char *included = bb_regex_capture(
            arena, "^(?:-[rc]|--requirement|--constraint)[\\s=]*[\"']?(.*[^\"'])", line);
        const char *editable = bb_regex_capture(arena, "^(?:-e|--editable)[\\s=]*(.+)", line);
        if (included)
            BB_PUSH(arena, &file->includes, included);
        if (editable)
            read_address(arena, editable, file);
    } else if (strpbrk(line, "@#")) {
        read_address(arena, line, file);
    } else if (bb_requirement_parse(arena, line, &requirement)) {
        struct bb_texts clauses = bb_text_split(arena, requirement.specifiers, ',');
        BB_EACH (const char *, clause, &clauses) {
            size_t signs = strspn(*clause, "=");
            const char *version = signs > 1 ? bb_version_normalize(arena, *clause + signs) : NULL;
            if (version && bb_package_valid(requirement.package))
                BB_PUSH(arena, &file->pins,
                        (struct bb_lock_pin){{.package = requirement.package, .version = version},
                                             requirement.marker});
        }
    }
}

static int read_requirements(struct bb_arena *arena, const char *text, struct bb_lock_file *file,
                             struct bb_error *err)
{
    /* Comments, the breaks of continued lines, and a requirement's own options, such as --hash. */
    static const char *const noise[] = {"(?m)(?:^|[ \\t])#.*", "\\\\[ \\t]*\\n",
                                        "(?<=\\S)[ \\t]++--[a-z].*"};
    for (size_t i = 0; i < BB_COUNT(noise); i++) {
        struct bb_regex *regex = bb_regex_must(noise[i]);
        text = bb_regex_replace(arena, regex, text, " ");
        bb_regex_free(regex);
    }
    struct bb_texts lines = bb_text_split(arena, text, '\n');
    for (size_t i = 0; i < lines.len && file->pins.len <= PINS_MAX; i++)
        read_line(arena, bb_text_trim(arena, lines.items[i]), file);
    return file->pins.len > PINS_MAX ? bb_fail(err, "it has more than %d packages", PINS_MAX) : 0;
}

int bb_lock_parse(struct bb_arena *arena, enum bb_lock_format format, const char *text,
                  struct bb_lock_file *file, struct bb_error *err)
{
    *file = (struct bb_lock_file){0};
    if (bb_regex_capture(arena, "(?m)^<{7} ", text))
        return bb_fail(err, "it holds an unresolved merge conflict");
    if (bb_text_starts(text, "version https://git-lfs."))
        return bb_fail(err, "it is a Git LFS pointer, not the file itself");
    return format == BB_LOCK_REQUIREMENTS ? read_requirements(arena, text, file, err)
                                          : read_tables(arena, format, text, file, err);
}
