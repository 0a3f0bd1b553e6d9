#include "bisectbot/os/file.h"

#include "bisectbot/base/buf.h"
#include "bisectbot/base/digest.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    CHUNK_BYTES = 256 << 10
};

const char *bb_path_join(struct bb_arena *arena, const char *dir, const char *path)
{
    if (path[0] == '/' || !dir[0])
        return path;
    return bb_text_format(arena, "%s%s%s", dir, bb_text_ends(dir, "/") ? "" : "/", path);
}

const char *bb_path_parent(struct bb_arena *arena, const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return ".";
    return slash == path ? "/" : bb_text_slice(arena, path, (size_t)(slash - path));
}

const char *bb_path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *bb_path_real(struct bb_arena *arena, const char *path)
{
    char real[PATH_MAX];
    return realpath(path, real) ? bb_text_copy(arena, real) : NULL;
}

bool bb_path_is_inside(const char *path)
{
    return path[0] && path[0] != '/' && strcmp(path, "..") != 0 && !bb_text_starts(path, "../") &&
           !bb_text_ends(path, "/..") && !strstr(path, "/../");
}

bool bb_file_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

bool bb_dir_exists(const char *path)
{
    struct stat info;
    return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

bool bb_fd_write(int fd, const void *data, size_t len)
{
    for (size_t sent = 0; sent < len;) {
        ssize_t step = write(fd, (const char *)data + sent, len - sent);
        if (step < 0 && errno != EINTR)
            return false;
        sent += (size_t)BB_MAX(step, 0);
    }
    return true;
}

int bb_file_stream(const char *path, bool (*take)(void *context, const char *data, size_t len),
                   void *context, struct bb_error *err)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return bb_fail_errno(err, "cannot read '%s'", path);
    char *chunk = bb_realloc(NULL, CHUNK_BYTES, 1);
    ssize_t len = 0;
    do
        len = read(fd, chunk, CHUNK_BYTES);
    while (len > 0 ? take(context, chunk, (size_t)len) : len < 0 && errno == EINTR);
    int status = len < 0 ? bb_fail_errno(err, "cannot read '%s'", path) : 0;
    free(chunk);
    close(fd);
    return status;
}

static bool append_chunk(void *context, const char *data, size_t len)
{
    struct bb_buf *contents = context;
    bb_buf_append(contents, data, len);
    return !contents->overflowed;
}

int bb_file_read(struct bb_arena *arena, const char *path, size_t limit, struct bb_bytes *bytes,
                 struct bb_error *err)
{
    struct bb_buf contents = {.limit = limit};
    int status = bb_file_stream(path, append_chunk, &contents, err);
    if (status == 0 && contents.overflowed) {
        bb_fail_usage(err, "'%s' is larger than the limit of %zu bytes", path, limit);
        status = bb_error_hint(err, "check that this is the file you meant");
    }
    bytes->len = contents.len;
    bytes->data = bb_buf_finish(&contents, arena);
    return status;
}

static bool write_and_rename(const char *draft, const char *path, const void *data, size_t len)
{
    struct stat old;
    unlink(draft);
    int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        return false;
    bool written =
        bb_fd_write(fd, data, len) && (stat(path, &old) < 0 || fchmod(fd, old.st_mode) == 0);
    return close(fd) == 0 && written && rename(draft, path) == 0;
}

int bb_file_write(const char *path, const void *data, size_t len, struct bb_error *err)
{
    struct bb_arena arena = {0};
    const char *draft = bb_text_format(&arena, "%s.%ld.tmp", path, (long)getpid());
    int status = bb_dir_make(bb_path_parent(&arena, path), err);
    if (status == 0 && !write_and_rename(draft, path, data, len)) {
        status = bb_fail_errno(err, "cannot write '%s'", path);
        unlink(draft);
    }
    bb_arena_release(&arena);
    return status;
}

struct copy {
    int fd, error;
};

static bool copy_chunk(void *context, const char *data, size_t len)
{
    struct copy *copy = context;
    if (!bb_fd_write(copy->fd, data, len))
        copy->error = errno;
    return !copy->error;
}

int bb_file_copy(const char *from, const char *to, struct bb_error *err)
{
    struct copy copy = {.fd = open(to, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)};
    if (copy.fd < 0)
        return bb_fail_errno(err, "cannot write '%s'", to);
    int status = bb_file_stream(from, copy_chunk, &copy, err);
    if (close(copy.fd) < 0 && !copy.error)
        copy.error = errno;
    errno = copy.error;
    return copy.error ? bb_fail_errno(err, "cannot write '%s'", to) : status;
}

static bool digest_chunk(void *digest, const char *data, size_t len)
{
    bb_digest_update(digest, data, len);
    return true;
}

int bb_file_digest(struct bb_arena *arena, const char *path, const char **sha256,
                   struct bb_error *err)
{
    struct bb_digest *digest = bb_digest_new();
    int status = bb_file_stream(path, digest_chunk, digest, err);
    *sha256 = bb_digest_finish(digest, arena);
    return status;
}

int bb_dir_make(const char *path, struct bb_error *err)
{
    if (bb_dir_exists(path))
        return 0;
    struct bb_arena arena = {0};
    const char *parent = bb_path_parent(&arena, path);
    int status = strcmp(parent, path) == 0 ? 0 : bb_dir_make(parent, err);
    bb_arena_release(&arena);
    if (status == 0 && mkdir(path, 0777) < 0 && !(errno == EEXIST && bb_dir_exists(path)))
        return bb_fail_errno(err, "cannot make the folder '%s'", path);
    return status;
}

int bb_dir_list(struct bb_arena *arena, const char *path, struct bb_texts *names,
                struct bb_error *err)
{
    *names = (struct bb_texts){0};
    DIR *dir = opendir(path);
    if (!dir)
        return bb_fail_errno(err, "cannot list '%s'", path);
    for (const struct dirent *entry; (entry = readdir(dir));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            BB_PUSH(arena, names, bb_text_copy(arena, entry->d_name));
    closedir(dir);
    bb_texts_sort(names);
    return 0;
}

int bb_tree_remove(const char *path, struct bb_error *err)
{
    struct stat info;
    if (lstat(path, &info) < 0)
        return errno == ENOENT ? 0 : bb_fail_errno(err, "cannot remove '%s'", path);
    int status = 0;
    if (S_ISDIR(info.st_mode)) {
        struct bb_arena arena = {0};
        struct bb_texts names;
        /* Build tools such as Bazel leave read-only folders. */
        chmod(path, S_IRWXU);
        status = bb_dir_list(&arena, path, &names, err);
        for (size_t i = 0; status == 0 && i < names.len; i++)
            status = bb_tree_remove(bb_path_join(&arena, path, names.items[i]), err);
        bb_arena_release(&arena);
    }
    if (status == 0 && remove(path) < 0 && errno != ENOENT)
        return bb_fail_errno(err, "cannot remove '%s'", path);
    return status;
}

int bb_file_try_lock(const char *path, bool shared, int *fd, struct bb_error *err)
{
    *fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (*fd < 0)
        return bb_fail_errno(err, "cannot open the lock '%s'", path);
    if (flock(*fd, (shared ? LOCK_SH : LOCK_EX) | LOCK_NB) == 0)
        return 0;
    int status = errno == EWOULDBLOCK ? 0 : bb_fail_errno(err, "cannot lock '%s'", path);
    close(*fd);
    *fd = -1;
    return status;
}
