/* A wheel's members, METADATA and version module, and the placing of changed files in it.
 *
 * Checksums would stop nearly every mutation of a real archive, so one is built from the input:
 * names and contents in turn, separated by form feeds. */
#include "wheel/placement.h"

#include <assert.h>
#include <string.h>

enum {
    MEMBERS_MAX = 16
};

static zip_source_t *pack(const struct bb_texts *parts)
{
    zip_source_t *source = zip_source_buffer_create(NULL, 0, 0, NULL);
    zip_t *zip = zip_open_from_source(source, ZIP_TRUNCATE, NULL);
    zip_source_keep(source);
    for (size_t i = 0; i + 1 < parts->len && i / 2 < MEMBERS_MAX; i += 2) {
        zip_source_t *contents =
            zip_source_buffer(zip, parts->items[i + 1], strlen(parts->items[i + 1]), 0);
        zip_int64_t index = zip_file_add(zip, parts->items[i], contents, 0);
        if (index < 0)
            zip_source_free(contents);
        else
            zip_set_file_compression(zip, (zip_uint64_t)index, ZIP_CM_STORE, 0);
    }
    if (zip_close(zip) < 0)
        zip_discard(zip);
    return source;
}

/* Each line is a path, after + for a new file or - for one that is removed. */
static void place(struct bb_arena *arena, const struct bb_archive *archive, const char *text)
{
    struct bb_texts lines = bb_text_split(arena, text, '\n');
    struct bb_overlay_changes changes = {0};
    struct bb_bytes empty = {bb_text_copy(arena, ""), 0}, none = {0};
    struct bb_placements placements;
    struct bb_error err;
    for (size_t i = 0; i < lines.len; i++) {
        const char *line = lines.items[i];
        BB_PUSH(arena, &changes,
                (struct bb_overlay_change){.path = line + strspn(line, "+-"),
                                           .before = line[0] == '+' ? none : empty,
                                           .after = line[0] == '-' ? none : empty,
                                           .in_old_folder = i % 2});
    }
    if (bb_placements_find(arena, archive, &changes, &placements, &err) == 0 && !placements.refusal)
        BB_EACH (const struct bb_placement, placement, &placements)
            assert(bb_path_is_inside(placement->member));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bb_arena arena = {0};
    struct bb_texts parts =
        bb_text_split(&arena, bb_text_slice(&arena, (const char *)data, size), '\f');
    struct bb_archive archive;
    struct bb_wheel_info info;
    struct bb_error err;
    if (bb_archive_open(&arena, pack(&parts), ZIP_RDONLY, &archive, &err) == 0) {
        if (bb_archive_info(&arena, &archive, &info, &err) == 0)
            assert(!info.commit || bb_text_is_hex(info.commit, 7, 64));
        place(&arena, &archive, parts.items[parts.len - 1]);
    }
    bb_archive_close(&archive);
    bb_arena_release(&arena);
    return 0;
}
