/* From the downstream's lock files to the pins that apply to one interpreter. */
#include "lock_formats.h"
#include "state.h"

#include "bisectbot/base/decode.h"
#include "bisectbot/base/regex.h"
#include "bisectbot/net/url.h"
#include "bisectbot/wheel/version.h"

#include <stdlib.h>
#include <string.h>

enum {
    FILES_MAX = 200
};

struct reader {
    struct bb_pin_state state;
    const struct bb_python *python;
    struct bb_markers markers;
    struct bb_texts paths; /* read so far, so that includes may form a cycle */
    struct bb_lock *lock;
};

/* The lock does not say which extras and groups the tests install, so any of them may be. */
static const char *for_any_extra(struct bb_arena *arena, const char *marker)
{
    if (!marker || (!strstr(marker, "extra") && !strstr(marker, "dependency_groups")))
        return marker;
    struct bb_regex *regex =
        bb_regex_must("\\bextra\\s*[=!]=\\s*[\"'][^\"']*[\"']|"
                      "[\"'][^\"']*[\"']\\s*(?:not\\s+)?in\\s+(?:extras|dependency_groups)\\b");
    marker = bb_regex_replace(arena, regex, marker, "os_name != ''");
    bb_regex_free(regex);
    return marker;
}

static int evaluate_markers(struct reader *reader, struct bb_lock_file *file, struct bb_error *err)
{
    struct bb_arena *arena = reader->state.arena;
    struct bb_texts markers = {0};
    BB_EACH (struct bb_lock_pin, pin, &file->pins)
        BB_PUSH(arena, &markers, pin->marker = for_any_extra(arena, pin->marker));
    BB_EACH (struct bb_lock_need, need, &file->needs)
        BB_PUSH(arena, &markers, need->marker = for_any_extra(arena, need->marker));
    return bb_markers_evaluate(arena, reader->state.context->loop, reader->python, &markers,
                               &reader->markers, err);
}

/* uv puts markers on the dependencies, so a package applies if one that applies needs it here. */
static const bool *which_apply(const struct reader *reader, const struct bb_lock_file *file)
{
    const struct bb_lock_pin *pins = file->pins.items;
    bool *applies = bb_arena_alloc(reader->state.arena, file->pins.len, sizeof(bool));
    for (size_t i = 0; i < file->pins.len; i++)
        applies[i] = bb_marker_holds(&reader->markers, pins[i].marker);
    BB_EACH (const struct bb_lock_need, need, &file->needs)
        applies[need->to] &= pins[need->to].locked.source == BB_LOCKED_PATH;
    for (bool grew = true; grew;) {
        grew = false;
        BB_EACH (const struct bb_lock_need, need, &file->needs)
            if (applies[need->from] && !applies[need->to] &&
                bb_marker_holds(&reader->markers, need->marker) &&
                bb_marker_holds(&reader->markers, pins[need->to].marker))
                grew = applies[need->to] = true;
    }
    return applies;
}

static void note_problem(struct reader *reader, const char *path, const char *reason)
{
    struct bb_arena *arena = reader->state.arena;
    bb_texts_add(arena, &reader->lock->problems,
                 bb_text_format(arena, "%s cannot be read: %s.", path, reason));
}

/* The path from the downstream's top of a file that `from` includes, or NULL if it is outside. */
static const char *included_path(struct bb_arena *arena, const char *from, const char *name)
{
    if (name[0] == '/' || strstr(name, "://"))
        return NULL;
    struct bb_texts path = bb_text_split(arena, from, '/'), steps = bb_text_split(arena, name, '/');
    path.len -= path.len > 0;
    BB_EACH (const char *, step, &steps) {
        bool up = !strcmp(*step, "..");
        if (up && !path.len)
            return NULL;
        if (up)
            path.len--;
        else if (**step && strcmp(*step, ".") != 0)
            BB_PUSH(arena, &path, *step);
    }
    return bb_texts_join(arena, &path, "/");
}

static int read_file(struct reader *reader, const char *path, bool included, struct bb_error *err);

static int read_text(struct reader *reader, const char *path, const char *text,
                     enum bb_lock_format format, struct bb_error *err)
{
    struct bb_arena *arena = reader->state.arena;
    struct bb_lock_file file;
    struct bb_error problem;
    if (bb_lock_parse(arena, format, text, &file, &problem) < 0) {
        note_problem(reader, path, bb_error_line(arena, &problem));
        return 0;
    }
    if (evaluate_markers(reader, &file, err) < 0)
        return -1;
    const bool *applies = which_apply(reader, &file);
    for (size_t i = 0; i < file.pins.len; i++) {
        struct bb_locked locked = file.pins.items[i].locked;
        bool is_downstream = bb_text_equal(locked.location, ".");
        bool is_exact = locked.version || locked.source != BB_LOCKED_INDEX;
        locked.file = path;
        if (applies[i] && is_exact && !is_downstream && !bb_lock_find(reader->lock, locked.package))
            BB_PUSH(arena, reader->lock, locked);
    }
    BB_EACH (const char *, name, &file.includes) {
        const char *inner = included_path(arena, path, *name);
        if (!inner)
            note_problem(reader, bb_url_shown(arena, *name), "it is outside the downstream");
        else if (read_file(reader, inner, true, err) < 0)
            return -1;
    }
    return 0;
}

static int read_file(struct reader *reader, const char *path, bool included, struct bb_error *err)
{
    struct bb_arena *arena = reader->state.arena;
    struct bb_pin_entry entry = {0};
    struct bb_error problem;
    if (bb_texts_contain(&reader->paths, path))
        return 0;
    BB_PUSH(arena, &reader->paths, path);
    if (reader->paths.len > FILES_MAX)
        note_problem(reader, path, "too many files include each other");
    else if (bb_pin_state_read(&reader->state, path, &entry, &problem) < 0)
        note_problem(reader, path, bb_error_line(arena, &problem));
    else if (!entry.bytes.data && included)
        note_problem(reader, path, "another file includes it, but it does not exist");
    if (!entry.bytes.data)
        return 0;
    BB_PUSH(arena, &reader->lock->files,
            (struct bb_tree_edit){path, entry.bytes.data, entry.bytes.len});
    return read_text(reader, path, bb_decode_text(arena, entry.bytes.data, entry.bytes.len),
                     bb_lock_format(path), err);
}

static int read_files(struct reader *reader, struct bb_error *err)
{
    struct bb_arena *arena = reader->state.arena;
    const struct bb_config *config = reader->state.context->config;
    /* In a script, `count == 3` would read as a pin. */
    static const char listed[] = "(?:\\.(?:txt|in|pip|lock)|(?:^|/)pylock\\.[^/]*toml)$";
    BB_EACH (const char *, path, &config->pin.files)
        if (bb_regex_capture(arena, listed, *path) &&
            read_file(reader, bb_pin_path(arena, *path), false, err) < 0)
            return -1;
    BB_EACH (const char *, entry, &config->test.requirements) {
        const char *path = included_path(arena, "", *entry);
        bool is_file = **entry != '-' && path && bb_regex_capture(arena, listed, path);
        if (is_file ? read_file(reader, path, false, err) < 0
                    : read_text(reader, "test.requirements", *entry, BB_LOCK_REQUIREMENTS, err) < 0)
            return -1;
    }
    return 0;
}

static int by_package(const void *a, const void *b)
{
    return strcmp(((const struct bb_locked *)a)->package, ((const struct bb_locked *)b)->package);
}

int bb_lock_read(struct bb_arena *arena, const struct bb_context *context,
                 const struct bb_python *python, const char *commit, struct bb_lock *lock,
                 struct bb_error *err)
{
    *lock = (struct bb_lock){0};
    struct reader reader = {.python = python, .lock = lock};
    int status = bb_pin_state_open(arena, context, commit, &reader.state, err);
    if (status == 0)
        status = read_files(&reader, err);
    bb_repo_free(reader.state.repo);
    if (lock->len)
        qsort(lock->items, lock->len, sizeof(*lock->items), by_package);
    return status;
}

const struct bb_locked *bb_lock_find(const struct bb_lock *lock, const char *package)
{
    struct bb_arena arena = {0};
    const char *name = bb_package_normalize(&arena, package);
    const struct bb_locked *found = NULL;
    for (size_t i = 0; i < lock->len && !found; i++)
        if (!strcmp(lock->items[i].package, name))
            found = &lock->items[i];
    bb_arena_release(&arena);
    return found;
}

bool bb_locked_equal(const struct bb_locked *a, const struct bb_locked *b)
{
    if (!a || !b)
        return a == b;
    if (a->source != b->source ||
        (a->source != BB_LOCKED_INDEX && !bb_text_equal(a->location, b->location)))
        return false;
    return a->version && b->version ? !bb_version_compare(a->version, b->version)
                                    : a->version == b->version;
}
