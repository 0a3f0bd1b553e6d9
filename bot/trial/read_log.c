#include "bisectbot/trial/read_log.h"

#include "bisectbot/base/buf.h"
#include "bisectbot/log/judge.h"
#include "bisectbot/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zip.h>
#include <zlib.h>

enum {
    CHUNK_BYTES = 1 << 17,
    ZIP_MEMBERS_MAX = 10000,
    PIPED_ZIP_BYTES_MAX = 256 << 20, /* a zip's index is at its end, so a piped one is held whole */
};

static const uint64_t unpacked_bytes_max = (uint64_t)16 << 30;

/* Formats that would otherwise be read as a log with nothing in it. */
static const struct {
    const char *magic, *name;
} unsupported[] = {{"\xfd\x37zXZ", "xz"},
                   {"\x28\xb5\x2f\xfd", "zstd"},
                   {"BZh91AY", "bzip2"},
                   {"7z\xbc\xaf", "7z"}};

struct source {
    struct bb_reader *reader;
    const char *path;
    gzFile file; /* zlib passes anything but gzip through */
    char *chunk;
    uint64_t unpacked;
};

static int feed_unpacked(struct source *source, size_t len, struct bb_error *err)
{
    source->unpacked += len;
    if (source->unpacked > unpacked_bytes_max) {
        bb_fail_usage(err, "it unpacks to more than %d GiB", (int)(unpacked_bytes_max >> 30));
        return bb_error_hint(err, "unpack it, and pass the log of the job that failed");
    }
    bb_reader_feed(source->reader, source->chunk, len);
    return 0;
}

/* Returns the chunk's length, or -1. */
static int read_chunk(struct source *source, struct bb_error *err)
{
    int len = gzread(source->file, source->chunk, CHUNK_BYTES);
    int problem = Z_OK;
    gzerror(source->file, &problem);
    if (len > 0 || problem == Z_OK)
        return len;
    if (problem == Z_ERRNO) {
        bb_fail_usage(err, "%s", strerror(errno));
        return bb_error_hint(err, "give one log, or the zip of a run's logs as it was downloaded");
    }
    bb_fail_usage(err, "its gzip data is %s", problem == Z_BUF_ERROR ? "cut short" : "damaged");
    return bb_error_hint(err, "download it again, or pipe what `zcat` can read of it to `-`");
}

static int read_member(struct source *source, zip_t *zip, zip_uint64_t index, struct bb_error *err)
{
    zip_file_t *member = zip_fopen_index(zip, index, 0);
    if (!member)
        return bb_fail_usage(err, "%s", zip_strerror(zip));
    zip_int64_t len = 0;
    int status = 0;
    while (status == 0 && (len = zip_fread(member, source->chunk, CHUNK_BYTES)) > 0)
        status = feed_unpacked(source, (size_t)len, err);
    if (len < 0)
        status = bb_fail_usage(err, "%s", zip_file_strerror(member));
    zip_fclose(member);
    return status;
}

struct member {
    const char *name;
    zip_uint64_t index;
};

/* Steps are numbered without padding. */
static int by_name(const void *a, const void *b)
{
    return strverscmp(((const struct member *)a)->name, ((const struct member *)b)->name);
}

static bool in_same_folder(const char *a, const char *b)
{
    size_t len = (size_t)(bb_path_name(a) - a);
    return len && strncmp(a, b, len) == 0;
}

/* GitHub's zip holds each job's whole log as "N_job.txt", and its steps again under "job/". */
static bool is_repeated(const struct bb_texts *jobs, const char *name)
{
    size_t len = strcspn(name, "/");
    for (size_t i = 0; name[len] && i < jobs->len; i++)
        if (strncmp(jobs->items[i], name, len) == 0 && bb_text_equal(jobs->items[i] + len, ".txt"))
            return true;
    return false;
}

static int read_members(struct source *source, zip_t *zip, struct bb_error *err)
{
    struct bb_arena arena = {0};
    BB_VEC(struct member) members = {0};
    struct bb_texts jobs = {0};
    const char *previous = NULL;
    int status = 0;
    if (zip_get_num_entries(zip, 0) > ZIP_MEMBERS_MAX) {
        bb_fail_usage(err, "it holds more than %d files", ZIP_MEMBERS_MAX);
        return bb_error_hint(err, "unpack it, and pass the log of the job that failed");
    }
    for (zip_uint64_t i = 0; i < (zip_uint64_t)zip_get_num_entries(zip, 0); i++) {
        const char *name = zip_get_name(zip, i, 0);
        if (!name || bb_text_ends(name, "/") || bb_text_starts(name, "__MACOSX/"))
            continue;
        BB_PUSH(&arena, &members, (struct member){name, i});
        if (!strchr(name, '/') && strchr(name, '_'))
            BB_PUSH(&arena, &jobs, strchr(name, '_') + 1);
    }
    if (members.len)
        qsort(members.items, members.len, sizeof(*members.items), by_name);
    BB_EACH (const struct member, member, &members) {
        if (status != 0 || is_repeated(&jobs, member->name))
            continue;
        if (previous)
            bb_reader_next_file(source->reader, !in_same_folder(previous, member->name));
        previous = member->name;
        status = read_member(source, zip, member->index, err);
    }
    bb_arena_release(&arena);
    return status;
}

static int hold_whole(struct source *source, int len, struct bb_buf *held, struct bb_error *err)
{
    for (; len > 0 && !held->overflowed; len = read_chunk(source, err))
        bb_buf_append(held, source->chunk, (size_t)len);
    if (held->overflowed) {
        bb_fail_usage(err, "a zip that is read from a pipe may be at most %d MiB",
                      PIPED_ZIP_BYTES_MAX >> 20);
        return bb_error_hint(err, "save the zip as a file, and pass the file's path");
    }
    return len < 0 ? -1 : 0;
}

/* A pipe may have a name too, such as /dev/stdin. */
static bool is_regular_file(const char *path)
{
    struct stat info;
    return !bb_text_equal(path, "-") && stat(path, &info) == 0 && S_ISREG(info.st_mode);
}

static int read_zip(struct source *source, int first_len, struct bb_error *err)
{
    struct bb_buf held = {.limit = PIPED_ZIP_BYTES_MAX};
    bool seekable = is_regular_file(source->path) && gzdirect(source->file);
    zip_error_t problem;
    zip_error_init(&problem);
    int status = seekable ? 0 : hold_whole(source, first_len, &held, err);
    if (status != 0)
        goto done;
    zip_source_t *bytes = seekable ? zip_source_file_create(source->path, 0, -1, &problem)
                                   : zip_source_buffer_create(held.data, held.len, 0, &problem);
    zip_t *zip = bytes ? zip_open_from_source(bytes, ZIP_RDONLY, &problem) : NULL;
    if (!zip) {
        zip_source_free(bytes);
        bb_fail_usage(err, "its zip data is damaged: %s", zip_error_strerror(&problem));
        status = bb_error_hint(err, "download it again");
        goto done;
    }
    status = read_members(source, zip, err);
    zip_discard(zip);
done:
    zip_error_fini(&problem);
    bb_buf_release(&held);
    return status;
}

static bool starts_with(const struct source *source, int len, const char *magic)
{
    return len >= (int)strlen(magic) && memcmp(source->chunk, magic, strlen(magic)) == 0;
}

static int read_source(struct source *source, struct bb_error *err)
{
    int len = read_chunk(source, err);
    if (starts_with(source, len, "PK\3\4"))
        return read_zip(source, len, err);
    for (size_t i = 0; i < BB_COUNT(unsupported); i++) {
        if (starts_with(source, len, unsupported[i].magic)) {
            bb_fail_usage(err, "it is packed with %s", unsupported[i].name);
            return bb_error_hint(err, "unpack it first; bisectbot unpacks only gzip and zip");
        }
    }
    for (; len > 0; len = read_chunk(source, err)) {
        if (gzdirect(source->file))
            bb_reader_feed(source->reader, source->chunk, (size_t)len);
        else if (feed_unpacked(source, (size_t)len, err) != 0)
            return -1;
    }
    return len;
}

static int read_log(struct bb_arena *arena, struct bb_reader *reader, const char *path,
                    struct bb_reading *reading, struct bb_error *err)
{
    struct source source = {.reader = reader, .path = path};
    bool piped = bb_text_equal(path, "-");
    int fd = piped ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    int status = fd < 0 ? bb_fail_usage(err, "%s", strerror(errno)) : 0;
    if (status != 0) {
        bb_error_hint(err, "give the path of a saved CI log, or - to read it from stdin");
        goto done;
    }
    source.file = gzdopen(fd, "rb");
    if (!source.file)
        abort();
    source.chunk = bb_realloc(NULL, CHUNK_BYTES, 1);
    status = read_source(&source, err);
    if (status == 0)
        bb_reader_finish(source.reader, arena, reading);
    gzclose(source.file);
done:
    free(source.chunk);
    return status == 0 ? 0 : bb_error_wrap(err, "cannot read the log '%s'", path);
}

int bb_read_log_against(struct bb_arena *arena, const char *path, const char *baseline_path,
                        const struct bb_log_patterns *patterns, struct bb_reading *reading,
                        struct bb_reading *baseline_reading, struct bb_error *err)
{
    struct bb_reading baseline = {0};
    if (bb_text_equal(path, "-") && bb_text_equal(baseline_path, "-")) {
        bb_fail_usage(err, "the log and its baseline cannot both come from stdin");
        return bb_error_hint(err, "save one of them as a file, and pass the file's path");
    }
    struct bb_reader *reader = bb_reader_new(patterns, err);
    int status = reader ? 0 : -1;
    if (status == 0 && baseline_path) {
        bb_reader_start_baseline(reader);
        status = read_log(arena, reader, baseline_path, &baseline, err);
    }
    if (status == 0)
        status = read_log(arena, reader, path, reading, err);
    bb_reader_free(reader);
    if (status != 0)
        return -1;
    if (baseline_path)
        bb_reading_apply_baseline(arena, reading, &baseline);
    if (baseline_reading)
        *baseline_reading = baseline;
    return 0;
}

int bb_read_log(struct bb_arena *arena, const char *path, const struct bb_log_patterns *patterns,
                struct bb_reading *reading, struct bb_error *err)
{
    return bb_read_log_against(arena, path, NULL, patterns, reading, NULL, err);
}

static bool feed_chunk(void *context, const char *data, size_t len)
{
    bb_reader_feed(context, data, len);
    return true;
}

int bb_read_trial(struct bb_arena *arena, struct bb_reader *reader, const char *path,
                  const char *baseline_path, const struct bb_result *result,
                  struct bb_reading *reading, struct bb_error *err)
{
    int status = 0;
    if (baseline_path) {
        struct bb_arena scratch = {0};
        bb_reader_start_baseline(reader);
        status = bb_file_stream(baseline_path, feed_chunk, reader, err);
        bb_reader_finish(reader, &scratch, reading);
        bb_arena_release(&scratch);
    }
    if (status == 0)
        status = bb_file_stream(path, feed_chunk, reader, err);
    /* Even after an error, this leaves the reader ready for the next trial. */
    bb_reader_finish(reader, arena, reading);
    if (status == 0)
        bb_reading_add_result(arena, reading, result);
    return status;
}
