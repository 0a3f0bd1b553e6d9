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
                                  const struct bb_placements *placements)
{
    struct bb_buf record = {0};
    struct bb_map changed = {0};
    BB_EACH (const struct bb_placement, placement, placements) {
        const char *field = csv_field(arena, placement->member);
        bb_map_insert(arena, &changed, field, strlen(field));
        if (placement->change->after.data)
            bb_buf_puts(&record, record_line(arena, placement->member, &placement->change->after));
    }
    struct bb_texts lines = bb_text_split(arena, old, '\n');
    for (size_t i = 0; i < lines.len; i++)
        if (!bb_map_find(&changed, lines.items[i], name_len(lines.items[i])))
            bb_buf_printf(&record, "%s\n", lines.items[i]);
    size_t len = record.len;
    return (struct bb_bytes){bb_buf_finish(&record, arena), len};
}

/* Stored and with a fixed date, so that the bytes depend on neither zlib nor the clock. ZIP dates
 * are in local time. */
static bool put_member(zip_t *zip, const char *name, const struct bb_bytes *contents)
{
    struct tm noon = {.tm_year = 100, .tm_mday = 1, .tm_hour = 12, .tm_isdst = -1};
    zip_uint8_t system = ZIP_OPSYS_UNIX;
    zip_uint32_t attributes = (zip_uint32_t)(S_IFREG | 0644) << 16;
    zip_int64_t found = zip_name_locate(zip, name, 0);
    if (!contents->data)
        return zip_delete(zip, (zip_uint64_t)found) == 0;
    if (found >= 0)
        zip_file_get_external_attributes(zip, (zip_uint64_t)found, 0, &system, &attributes);
    zip_source_t *source = zip_source_buffer(zip, contents->data, contents->len, 0);
    found = source ? zip_file_add(zip, name, source, ZIP_FL_OVERWRITE) : -1;
    if (found < 0) {
        zip_source_free(source);
        return false;
    }
    zip_uint64_t index = (zip_uint64_t)found;
    return zip_set_file_compression(zip, index, ZIP_CM_STORE, 0) == 0 &&
           zip_file_set_mtime(zip, index, mktime(&noon), 0) == 0 &&
           zip_file_set_external_attributes(zip, index, 0, system, attributes) == 0;
}

static int rewrite(struct bb_arena *arena, struct bb_archive *archive,
                   const struct bb_placements *placements, struct bb_error *err)
{
    const char *record_name = bb_path_join(arena, archive->dist_info, "RECORD");
    struct bb_bytes record;
    if (bb_archive_read(arena, archive, record_name, &record, err) < 0)
        return -1;
    record = new_record(arena, record.data ? record.data : "", placements);
    bool written = put_member(archive->zip, record_name, &record);
    BB_EACH (const struct bb_placement, placement, placements)
        written = written && put_member(archive->zip, placement->member, &placement->change->after);
    if (!written || zip_close(archive->zip) < 0)
        return bb_fail(err, "%s", zip_strerror(archive->zip));
    archive->zip = NULL;
    return 0;
}

/* libzip writes a new file, copying the other members as they are, and renames it over the old
 * one. A second name for the base therefore does as well as a copy. */
static int make_draft(struct bb_arena *arena, const char *blobs_dir, const char *base,
                      const char **draft, struct bb_error *err)
{
    const char *path = bb_blob_path(arena, blobs_dir, base);
    if (!bb_blob_verify(blobs_dir, base))
        return bb_fail(err, "it is no longer in the cache");
    if (bb_blob_scratch(arena, blobs_dir, draft, err) < 0)
        return -1;
    unlink(*draft);
    return link(path, *draft) == 0 ? 0 : bb_file_copy(path, *draft, err);
}

int bb_overlay_make(struct bb_arena *arena, const char *blobs_dir, const struct bb_artifact *base,
                    const struct bb_overlay_changes *changes, struct bb_overlay *overlay,
                    struct bb_error *err)
{
    struct bb_arena scratch = {0};
    struct bb_archive archive = {0};
    struct bb_placements placements;
    const char *draft = NULL;
    int status = -1;
    *overlay = (struct bb_overlay){.wheel = *base};
    if (make_draft(&scratch, blobs_dir, base->sha256, &draft, err) < 0 ||
        bb_archive_open_file(&scratch, draft, 0, &archive, err) < 0 ||
        bb_placements_find(&scratch, &archive, changes, &placements, err) < 0)
        goto done;
    overlay->refusal = bb_text_copy(arena, placements.refusal);
    if (!placements.refusal && placements.len &&
        (rewrite(&scratch, &archive, &placements, err) < 0 ||
         bb_blob_adopt(arena, blobs_dir, draft, &overlay->wheel.sha256, err) < 0))
        goto done;
    status = 0;
done:
    bb_archive_close(&archive);
    if (draft)
        unlink(draft);
    bb_arena_release(&scratch);
    return status < 0 ? bb_error_wrap(err, "cannot make an overlay on %s", base->name) : 0;
}
