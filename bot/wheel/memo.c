#include "memo.h"

#include "bisectbot/base/json.h"
#include <jansson.h>

#include "bisectbot/base/digest.h"
#include "bisectbot/net/url.h"
#include "bisectbot/os/blobs.h"
#include "bisectbot/os/file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* Raise it when the reading of wheels changes, so that old readings are not used. */
    MEMO_FORMAT = 1,
    MEMO_BYTES_MAX = 8 << 20,
};

const char *bb_memo_key(struct bb_arena *arena, const struct bb_wheel *wheel)
{
    struct bb_digest *digest = bb_digest_new();
    /* Credentials and signatures change while the wheel does not. */
    bb_digest_field(digest, bb_url_shown(arena, wheel->url));
    bb_digest_field(digest, wheel->name);
    bb_digest_field(digest, wheel->sha256);
    return bb_digest_finish(digest, arena);
}

static const char *memo_path(struct bb_arena *arena, const struct bb_catalog *catalog,
                             const struct bb_wheel *wheel)
{
    return bb_text_format(arena, "%s/wheels/%s.json", catalog->options.state_dir,
                          bb_memo_key(arena, wheel));
}

static bool load(struct bb_arena *arena, const char *path, struct bb_memo *memo)
{
    struct bb_error ignored;
    struct bb_bytes text;
    *memo = (struct bb_memo){0};
    if (bb_file_read(arena, path, MEMO_BYTES_MAX, &text, &ignored) < 0)
        return false;
    json_t *root = json_loadb(text.data, text.len, 0, NULL);
    struct bb_memo loaded = {
        .path = path,
        .name = bb_field_text(arena, root, "name"),
        .url = bb_field_text(arena, root, "url"),
        .listed_by = bb_field_text(arena, root, "listed_by"),
        .stamp = bb_field_text(arena, root, "stamp"),
        .blob = bb_field_text(arena, root, "blob"),
        .size_bytes = json_integer_value(json_object_get(root, "size")),
        .info.package = bb_field_text(arena, root, "package"),
        .info.version = bb_field_text(arena, root, "version"),
        .info.commit = bb_field_text(arena, root, "commit"),
        .info.repository = bb_field_text(arena, root, "repository"),
        .info.imports = bb_field_texts(arena, root, "imports"),
        .info.requires = bb_field_texts(arena, root, "requires"),
    };
    bool whole = json_integer_value(json_object_get(root, "format")) == MEMO_FORMAT &&
                 loaded.name && loaded.url && loaded.info.package && loaded.info.version &&
                 (!loaded.info.commit || bb_text_is_hex(loaded.info.commit, 7, 64));
    json_decref(root);
    if (whole)
        *memo = loaded;
    return whole;
}

bool bb_memo_load(struct bb_arena *arena, const struct bb_catalog *catalog,
                  const struct bb_wheel *wheel, struct bb_memo *memo)
{
    return load(arena, memo_path(arena, catalog, wheel), memo);
}

struct bb_memos bb_memos_load(struct bb_arena *arena, const char *state_dir)
{
    struct bb_memos memos = {0};
    struct bb_texts names;
    struct bb_error ignored;
    const char *dir = bb_path_join(arena, state_dir, "wheels");
    bb_dir_list(arena, dir, &names, &ignored);
    for (size_t i = 0; i < names.len; i++) {
        struct bb_memo memo;
        if (load(arena, bb_path_join(arena, dir, names.items[i]), &memo))
            BB_PUSH(arena, &memos, memo);
    }
    return memos;
}

void bb_memo_save(const struct bb_catalog *catalog, const struct bb_wheel *wheel,
                  const struct bb_memo *memo)
{
    struct bb_arena arena = {0};
    struct bb_error ignored;
    const char *path = memo_path(&arena, catalog, wheel);
    struct bb_memo old;
    /* The host has replaced that wheel for good, and it may be the last one that passed. */
    if (load(&arena, path, &old) && old.blob && !wheel->sha256 &&
        !bb_text_equal(old.blob, memo->blob) &&
        !bb_text_equal(old.info.commit, memo->info.commit)) {
        struct bb_wheel replaced = {.name = wheel->name, .url = wheel->url, .sha256 = old.blob};
        if (bb_version_is_reused(bb_version_public(&arena, old.info.version)))
            (void)rename(path, memo_path(&arena, catalog, &replaced));
    }
    const char *const texts[][2] = {
        {"name", wheel->name},
        {"url", bb_url_shown(&arena, wheel->url)},
        {"listed_by", wheel->commit ? NULL : catalog->identity},
        {"stamp", memo->stamp},
        {"blob", memo->blob},
        {"package", memo->info.package},
        {"version", memo->info.version},
        {"commit", memo->info.commit},
        {"repository", memo->info.repository},
    };
    json_t *root = json_pack(
        "{si sI so so}", "format", MEMO_FORMAT, "size", (json_int_t)memo->size_bytes, "imports",
        bb_texts_to_json(&memo->info.imports), "requires", bb_texts_to_json(&memo->info.requires));
    for (size_t i = 0; i < BB_COUNT(texts); i++)
        json_object_set_new(root, texts[i][0], json_string(texts[i][1]));
    char *text = root ? json_dumps(root, JSON_COMPACT) : NULL;
    if (text)
        bb_file_write(path, text, strlen(text), &ignored);
    free(text);
    json_decref(root);
    bb_arena_release(&arena);
}

bool bb_memo_holds(const struct bb_memo *memo, const struct bb_sighting *sighting)
{
    return memo->info.package && (bb_status_is_gone(sighting->status) ||
                                  (memo->stamp && bb_text_equal(memo->stamp, sighting->stamp)));
}

const char *bb_entry_blob(const struct bb_catalog *catalog, const struct bb_entry *entry)
{
    const char *blob = entry->blob ? entry->blob : entry->release.wheel->sha256;
    return blob && bb_blob_verify(catalog->blobs_dir, blob) ? blob : NULL;
}
