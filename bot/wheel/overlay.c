#include "placement.h"

#include "bisectbot/base/base64.h"
#include "bisectbot/base/buf.h"
#include "bisectbot/base/map.h"
#include "bisectbot/os/blobs.h"

#include <openssl/sha.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define WRITE "write/"
#define REMOVE "remove/"

/* A member of the wheel as an overlay leaves it. Its data is NULL if it is removed. */
struct member {
    const char *name;
    struct bb_bytes contents;
    bool executable;
};

struct members {
    struct member *items;
    size_t len, cap;
};

static const char *csv_field(struct bb_arena *arena, const char *text)
{
    if (!strpbrk(text, ",\"\r\n"))
        return text;
    return bb_text_format(arena, "\"%s\"", bb_text_replace(arena, text, "\"", "\"\""));
}

static const char *record_line(struct bb_arena *arena, const char *member,
                               const struct bb_bytes *contents)
{
    unsigned char digest[SHA256_DIGEST_LENGTH];
    SHA256((const unsigned char *)contents->data, contents->len, digest);
    const char *hash = bb_base64_encode_url(arena, digest, sizeof(digest));
    return bb_text_format(arena, "%s,sha256=%s,%zu\n", csv_field(arena, member), hash,
                          contents->len);
}

/* The length of a line's first field: only the name, of the three, can hold a comma. */
static size_t name_len(const char *line)
{
    const char *comma = strrchr(line, ',');
    comma = comma ? memrchr(line, ',', (size_t)(comma - line)) : NULL;
    return comma ? (size_t)(comma - line) : 0;
}

static struct bb_bytes new_record(struct bb_arena *arena, const char *old,
                                  const struct members *members)
{
    struct bb_buf record = {0};
    struct bb_map changed = {0};
    BB_EACH (const struct member, member, members) {
        const char *field = csv_field(arena, member->name);
        bb_map_insert(arena, &changed, field, strlen(field));
        if (member->contents.data)
            bb_buf_puts(&record, record_line(arena, member->name, &member->contents));
    }
    struct bb_texts lines = bb_text_split(arena, old, '\n');
    for (size_t i = 0; i < lines.len; i++)
        if (!bb_map_find(&changed, lines.items[i], name_len(lines.items[i])))
            bb_buf_printf(&record, "%s\n", lines.items[i]);
    size_t len = record.len;
    return (struct bb_bytes){bb_buf_finish(&record, arena), len};
}

static bool is_executable(zip_t *zip, const char *name)
{
    zip_uint32_t attributes = 0;
    zip_int64_t index = zip_name_locate(zip, name, 0);
    if (index >= 0)
        zip_file_get_external_attributes(zip, (zip_uint64_t)index, 0, NULL, &attributes);
    return attributes >> 16 & S_IXUSR;
}

/* Stored and with a fixed date, so that the bytes depend on neither zlib nor the clock. ZIP dates
 * are in local time. */
static bool put_member(zip_t *zip, const struct member *member)
{
    struct tm noon = {.tm_year = 100, .tm_mday = 1, .tm_hour = 12, .tm_isdst = -1};
    zip_uint32_t mode = S_IFREG | (member->executable ? 0755 : 0644);
    if (!member->contents.data)
        return zip_delete(zip, (zip_uint64_t)zip_name_locate(zip, member->name, 0)) == 0;
    zip_source_t *source = zip_source_buffer(zip, member->contents.data, member->contents.len, 0);
    zip_int64_t added = source ? zip_file_add(zip, member->name, source, ZIP_FL_OVERWRITE) : -1;
    if (added < 0) {
        zip_source_free(source);
        return false;
    }
    zip_uint64_t index = (zip_uint64_t)added;
    return zip_set_file_compression(zip, index, ZIP_CM_STORE, 0) == 0 &&
           zip_file_set_mtime(zip, index, mktime(&noon), 0) == 0 &&
           zip_file_set_external_attributes(zip, index, 0, ZIP_OPSYS_UNIX, mode << 16) == 0;
}

/* libzip writes a new file, copying the other members as they are, and renames it over the old. */
static int write_members(struct bb_archive *archive, const struct members *members,
                         struct bb_error *err)
{
    bool written = true;
    BB_EACH (const struct member, member, members)
        written = written && put_member(archive->zip, member);
    if (!written || zip_close(archive->zip) < 0)
        return bb_fail(err, "%s", zip_strerror(archive->zip));
    archive->zip = NULL;
    return 0;
}

static int open_cached(struct bb_arena *arena, const char *blobs_dir,
                       const struct bb_artifact *wheel, struct bb_archive *archive,
                       struct bb_error *err)
{
    if (!bb_blob_verify(blobs_dir, wheel->sha256))
        return bb_fail(err, "it is no longer in the cache");
    return bb_archive_open_file(arena, bb_blob_path(arena, blobs_dir, wheel->sha256), ZIP_RDONLY,
                                archive, err);
}

static int pack(struct bb_arena *arena, const struct bb_archive *wheel,
                const struct bb_placements *placements, const char *path, struct bb_error *err)
{
    struct members members = {0};
    BB_EACH (const struct bb_placement, placement, placements) {
        const struct bb_overlay_change *change = placement->change;
        /* A build may set modes of its own, which stand until the repository's changes. */
        bool keeps_mode = change->before.data && change->was_executable == change->executable;
        struct member member = {
            bb_text_format(arena, "%s%s", change->after.data ? WRITE : REMOVE, placement->member),
            change->after.data ? change->after : (struct bb_bytes){bb_text_copy(arena, ""), 0},
            keeps_mode ? is_executable(wheel->zip, placement->member) : change->executable};
        BB_PUSH(arena, &members, member);
    }
    struct bb_archive overlay = {.zip = zip_open(path, ZIP_CREATE | ZIP_TRUNCATE, NULL)};
    int status = overlay.zip ? write_members(&overlay, &members, err)
                             : bb_fail(err, "cannot write '%s'", path);
    bb_archive_close(&overlay);
    return status;
}

int bb_overlay_make(struct bb_arena *arena, const char *blobs_dir, const struct bb_artifact *wheel,
                    const struct bb_overlay_changes *changes, struct bb_overlay *overlay,
                    struct bb_error *err)
{
    struct bb_arena scratch = {0};
    struct bb_archive archive = {0};
    struct bb_placements placements;
    const char *draft = NULL;
    int status = -1;
    *overlay = (struct bb_overlay){0};
    if (open_cached(&scratch, blobs_dir, wheel, &archive, err) < 0 ||
        bb_placements_find(&scratch, &archive, changes, &placements, err) < 0)
        goto done;
    overlay->refusal = bb_text_copy(arena, placements.refusal);
    if (!placements.refusal && placements.len &&
        (bb_blob_scratch(&scratch, blobs_dir, &draft, err) < 0 ||
         pack(&scratch, &archive, &placements, draft, err) < 0 ||
         bb_blob_adopt(arena, blobs_dir, draft, &overlay->sha256, err) < 0))
        goto done;
    status = 0;
done:
    bb_archive_close(&archive);
    if (draft)
        unlink(draft);
    bb_arena_release(&scratch);
    return status < 0 ? bb_error_wrap(err, "cannot make an overlay on %s", wheel->name) : 0;
}

static int unpack(struct bb_arena *arena, const char *path, struct members *members,
                  struct bb_error *err)
{
    struct bb_archive overlay = {.zip = zip_open(path, ZIP_RDONLY, NULL)};
    int status = overlay.zip ? 0 : bb_fail(err, "cannot read '%s'", path);
    for (zip_int64_t i = 0; status == 0 && i < zip_get_num_entries(overlay.zip, 0); i++) {
        const char *name = bb_text_copy(arena, zip_get_name(overlay.zip, (zip_uint64_t)i, 0));
        bool writes = bb_text_starts(name, WRITE);
        struct member member = {.name = name + strlen(writes ? WRITE : REMOVE),
                                .executable = is_executable(overlay.zip, name)};
        if (writes)
            status = bb_archive_read(arena, &overlay, name, &member.contents, err);
        BB_PUSH(arena, members, member);
    }
    bb_archive_close(&overlay);
    return status;
}

int bb_overlay_apply(const char *overlay_path, const char *path, struct bb_error *err)
{
    struct bb_arena arena = {0};
    struct bb_archive archive = {0};
    struct members members = {0};
    struct member record = {0};
    int status = -1;
    if (unpack(&arena, overlay_path, &members, err) < 0 ||
        bb_archive_open_file(&arena, path, 0, &archive, err) < 0)
        goto done;
    record.name = bb_path_join(&arena, archive.dist_info, "RECORD");
    if (bb_archive_read(&arena, &archive, record.name, &record.contents, err) < 0)
        goto done;
    record.contents =
        new_record(&arena, record.contents.data ? record.contents.data : "", &members);
    BB_PUSH(&arena, &members, record);
    status = write_members(&archive, &members, err);
done:
    bb_archive_close(&archive);
    bb_arena_release(&arena);
    return status < 0 ? bb_error_wrap(err, "cannot lay an overlay on %s", bb_path_name(path)) : 0;
}
