#include "keys.h"

#include "bisectbot/base/decode.h"
#include "bisectbot/os/file.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

const char *const bb_config_names[] = {"bisectbot.yml", ".github/bisectbot.yml", "bisectbot.yaml",
                                       ".github/bisectbot.yaml"};

const char *bb_config_find(struct bb_arena *arena, const char *dir)
{
    for (size_t i = 0; i < BB_COUNT(bb_config_names); i++) {
        const char *path = bb_path_join(arena, dir, bb_config_names[i]);
        if (bb_file_exists(path))
            return path;
    }
    return NULL;
}

int bb_config_load(struct bb_arena *arena, const char *path, const char *dir,
                   struct bb_config *config, struct bb_error *err)
{
    struct bb_bytes bytes = {0};
    path = bb_path_join(arena, dir, path);
    if (bb_file_read(arena, path, BB_CONFIG_BYTES_MAX, &bytes, err) < 0) {
        err->kind = BB_ERROR_USAGE;
        if (bb_dir_exists(path))
            return bb_error_hint(err, "name the file itself, and run this in the project's folder");
        return bb_file_exists(path) ? -1
                                    : bb_error_hint(err, "`bisectbot init` writes a configuration");
    }
    return bb_config_parse(arena, path, bytes.data, bytes.len, dir, config, err);
}

/* A guess at another encoding, or a space that is none, would change a path or a command unseen. */
static int check_characters(const char *path, const char *text, struct bb_error *err)
{
    size_t line = 1;
    bool comment = false;
    for (const char *at = text; *at; at++) {
        line += *at == '\n';
        comment =
            *at != '\n' && (comment || (*at == '#' && (at == text || strchr(" \t\n", at[-1]))));
        if (!comment && bb_text_starts(at, "\xef\xbf\xbd")) {
            bb_error_set(err, BB_ERROR_USAGE, "%s, line %zu: this is not UTF-8 text", path, line);
            return bb_error_hint(err, "save the file as UTF-8");
        }
        if (!comment && bb_text_starts(at, "\xc2\xa0")) {
            bb_error_set(err, BB_ERROR_USAGE, "%s, line %zu: this holds no-break spaces", path,
                         line);
            return bb_error_hint(err, "replace them with plain ones");
        }
    }
    return 0;
}

/* JSON is YAML, except that it escapes some characters as pairs of surrogates. */
static const char *without_surrogates(struct bb_arena *arena, const char *text)
{
    json_t *json = strcasestr(text, "\\ud") ? json_loads(text, JSON_REJECT_DUPLICATES, NULL) : NULL;
    char *dump = json ? json_dumps(json, JSON_INDENT(2) | JSON_REAL_PRECISION(12)) : NULL;
    text = dump ? bb_text_copy(arena, dump) : text;
    free(dump);
    json_decref(json);
    return text;
}

int bb_config_parse(struct bb_arena *arena, const char *path, const char *text, size_t len,
                    const char *dir, struct bb_config *config, struct bb_error *err)
{
    struct bb_config_reader reader = {arena, bb_text_copy(arena, path), bb_text_copy(arena, dir),
                                      err};
    struct bb_value file = {.reader = &reader, .key = &bb_config_root, .name = ""};
    if (len > BB_CONFIG_BYTES_MAX)
        return bb_fail_usage(err, "%s is larger than %d KiB", path, BB_CONFIG_BYTES_MAX >> 10);
    text = without_surrogates(arena, bb_decode_text(arena, text, len));
    if (check_characters(path, text, err) < 0 ||
        bb_tree_parse(arena, path, text, &file.node, err) < 0 || bb_read_config(&file, config) < 0)
        return -1;
    return bb_read_variants(&file, config);
}
