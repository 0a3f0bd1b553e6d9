#include "archive.h"

#include <inttypes.h>
#include <string.h>

enum {
    MEMBERS_MAX = 250000,
    NAME_BYTES_MAX = 4096,
    READ_BYTES_MAX = 64 << 20,
};

static const uint64_t unpacked_bytes_max = UINT64_C(64) << 30;

static int check_member(const zip_stat_t *member, uint64_t *unpacked_bytes, struct bb_error *err)
{
    if (strlen(member->name) > NAME_BYTES_MAX)
        return bb_fail(err, "a member's name is longer than %d bytes", NAME_BYTES_MAX);
    if (!bb_path_is_inside(member->name) || member->name[0] == '\\' || strstr(member->name, "..\\"))
        return bb_fail(err, "its member '%s' would land outside the wheel's folder", member->name);
    if (member->size > unpacked_bytes_max - *unpacked_bytes)
        return bb_fail(err, "it unpacks to more than %" PRIu64 " GiB", unpacked_bytes_max >> 30);
    *unpacked_bytes += member->size;
    return 0;
}

static int note_dist_info(struct bb_arena *arena, struct bb_archive *archive, const char *name,
                          struct bb_error *err)
{
    const char *slash = strchr(name, '/');
    if (!slash || strcmp(slash, "/METADATA") != 0 || !bb_text_ends(name, ".dist-info/METADATA"))
        return 0;
    if (archive->dist_info)
        return bb_fail(err, "it has more than one .dist-info folder");
    archive->dist_info = bb_path_parent(arena, name);
    return 0;
}

static int list_members(struct bb_arena *arena, struct bb_archive *archive, struct bb_error *err)
{
    uint64_t count = (uint64_t)zip_get_num_entries(archive->zip, 0), unpacked_bytes = 0;
    if (count > MEMBERS_MAX)
        return bb_fail(err, "it has more than %d members", MEMBERS_MAX);
    for (uint64_t i = 0; i < count; i++) {
        zip_stat_t member;
        if (zip_stat_index(archive->zip, i, 0, &member) < 0)
            return bb_fail(err, "%s", zip_strerror(archive->zip));
        if (check_member(&member, &unpacked_bytes, err) < 0 ||
            note_dist_info(arena, archive, member.name, err) < 0)
            return -1;
        BB_PUSH(arena, &archive->names, bb_text_copy(arena, member.name));
    }
    return archive->dist_info ? 0 : bb_fail(err, "it has no .dist-info/METADATA");
}

static int fail_zip(zip_error_t *problem, struct bb_error *err)
{
    bb_fail(err, "%s", zip_error_strerror(problem));
    zip_error_fini(problem);
    return -1;
}

int bb_archive_open(struct bb_arena *arena, zip_source_t *source, int zip_flags,
                    struct bb_archive *archive, struct bb_error *err)
{
    zip_error_t problem;
    zip_error_init(&problem);
    *archive = (struct bb_archive){.zip = zip_open_from_source(source, zip_flags, &problem)};
    if (archive->zip)
        return list_members(arena, archive, err);
    zip_source_free(source);
    return fail_zip(&problem, err);
}

int bb_archive_open_file(struct bb_arena *arena, const char *path, int zip_flags,
                         struct bb_archive *archive, struct bb_error *err)
{
    zip_error_t problem;
    zip_error_init(&problem);
    *archive = (struct bb_archive){0};
    zip_source_t *source = zip_source_file_create(path, 0, -1, &problem);
    return source ? bb_archive_open(arena, source, zip_flags, archive, err)
                  : fail_zip(&problem, err);
}

void bb_archive_close(struct bb_archive *archive)
{
    if (archive->zip)
        zip_discard(archive->zip);
    archive->zip = NULL;
}

int bb_archive_read(struct bb_arena *arena, const struct bb_archive *archive, const char *name,
                    struct bb_bytes *bytes, struct bb_error *err)
{
    zip_stat_t member;
    *bytes = (struct bb_bytes){0};
    if (zip_stat(archive->zip, name, 0, &member) < 0)
        return 0;
    if (member.size > READ_BYTES_MAX)
        return bb_fail(err, "its member '%s' is larger than %d MiB", name, READ_BYTES_MAX >> 20);
    zip_file_t *file = zip_fopen_index(archive->zip, member.index, 0);
    if (!file)
        return bb_fail(err, "cannot open its member '%s': %s", name, zip_strerror(archive->zip));
    *bytes = (struct bb_bytes){bb_arena_alloc(arena, member.size + 1, 1), member.size};
    char beyond = 0;
    /* The checksum is compared only by a read that meets the end. */
    bool whole = zip_fread(file, bytes->data, member.size) == (zip_int64_t)member.size &&
                 zip_fread(file, &beyond, 1) == 0;
    zip_fclose(file);
    return whole ? 0 : bb_fail(err, "its member '%s' is damaged", name);
}

const char *bb_archive_installed(const char *name)
{
    size_t len = strcspn(name, "/");
    /* Only the two folders of the wheel itself, NAME-VERSION.data and .dist-info, have a dash. */
    if (!name[len] || !memchr(name, '-', len))
        return name;
    if (bb_text_starts(name + len, "/purelib/") || bb_text_starts(name + len, "/platlib/"))
        return name + len + strlen("/purelib/");
    return NULL;
}
