#include "bisectbot/os/blobs.h"

#include "bisectbot/os/file.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A blob is hashed when it is stored, and its modification time is then set to a value made from
 * its name and size. Writing to it, cutting it short or replacing it changes that, so a gigabyte
 * wheel need not be hashed again before each trial. */
static time_t seal_of(const char *sha256, off_t size)
{
    char head[7] = "";
    memcpy(head, sha256, sizeof(head) - 1);
    return (time_t)(1000000000 + (strtol(head, NULL, 16) + size) % 100000000);
}

static bool seal(const char *path, const char *sha256, off_t size)
{
    struct timespec times[2] = {{.tv_nsec = UTIME_NOW}, {.tv_sec = seal_of(sha256, size)}};
    return utimensat(AT_FDCWD, path, times, 0) == 0;
}

const char *bb_blob_path(struct bb_arena *arena, const char *dir, const char *sha256)
{
    return bb_path_join(arena, dir, sha256);
}

bool bb_blob_verify(const char *dir, const char *sha256)
{
    struct bb_arena arena = {0};
    struct bb_error ignored;
    struct stat info;
    const char *path = bb_blob_path(&arena, dir, sha256), *actual = NULL;
    bool whole = bb_text_is_hex(sha256, 64, 64) && stat(path, &info) == 0;
    if (whole && info.st_mtime != seal_of(sha256, info.st_size)) {
        whole = bb_file_digest(&arena, path, &actual, &ignored) == 0 && !strcmp(actual, sha256);
        if (!whole)
            unlink(path);
    }
    if (whole)
        seal(path, sha256, info.st_size);
    bb_arena_release(&arena);
    return whole;
}

int bb_blob_scratch(struct bb_arena *arena, const char *dir, const char **path,
                    struct bb_error *err)
{
    char *name = bb_text_format(arena, "%s/scratch-XXXXXX", dir);
    if (bb_dir_make(dir, err) < 0)
        return -1;
    int fd = mkostemp(name, O_CLOEXEC);
    if (fd < 0)
        return bb_fail_errno(err, "cannot write to the cache '%s'", dir);
    close(fd);
    *path = name;
    return 0;
}

int bb_blob_adopt(struct bb_arena *arena, const char *dir, const char *path, const char **sha256,
                  struct bb_error *err)
{
    struct stat info;
    if (bb_file_digest(arena, path, sha256, err) < 0 || bb_dir_make(dir, err) < 0)
        return -1;
    if (stat(path, &info) < 0 || chmod(path, 0444) < 0 || !seal(path, *sha256, info.st_size) ||
        rename(path, bb_blob_path(arena, dir, *sha256)) < 0)
        return bb_fail_errno(err, "cannot move '%s' into the cache", path);
    return 0;
}

int bb_blob_import(struct bb_arena *arena, const char *dir, const char *path, const char **sha256,
                   struct bb_error *err)
{
    const char *scratch = NULL;
    if (bb_blob_scratch(arena, dir, &scratch, err) < 0)
        return -1;
    if (bb_file_copy(path, scratch, err) == 0 &&
        bb_blob_adopt(arena, dir, scratch, sha256, err) == 0)
        return 0;
    unlink(scratch);
    return -1;
}
