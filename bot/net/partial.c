#include "partial.h"

#include "bisectbot/os/file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    VALIDATOR_BYTES_MAX = 1024
};

static const char *note_path(struct bb_arena *arena, const struct bb_partial *partial)
{
    return bb_text_format(arena, "%s.resume", partial->path);
}

void bb_partial_load(struct bb_arena *arena, struct bb_partial *partial)
{
    struct bb_error ignored;
    struct bb_bytes note;
    struct stat info;
    partial->len = 0;
    partial->validator = NULL;
    if (stat(partial->path, &info) < 0 ||
        bb_file_read(arena, note_path(arena, partial), VALIDATOR_BYTES_MAX, &note, &ignored) < 0)
        return;
    if (note.data[0] && !strpbrk(note.data, "\r\n"))
        partial->validator = note.data;
    if (partial->validator || partial->checked)
        partial->len = info.st_size;
}

bool bb_partial_continues(const struct bb_partial *partial, const struct bb_http_response *response)
{
    int64_t start = 0, total = 0;
    /* Not every host honours If-Range, so the answer is checked too. */
    return bb_http_content_range(response, &start, &total) && start == partial->len &&
           (!partial->validator || bb_text_equal(partial->validator, bb_http_validator(response)));
}

int bb_partial_open(struct bb_arena *arena, struct bb_partial *partial,
                    const struct bb_http_response *response, struct bb_error *err)
{
    const char *length = bb_http_header(response, "Content-Length");
    const char *validator = bb_http_validator(response);
    bool continues =
        response->status == 206 && bb_http_content_range(response, &partial->len, &partial->total);
    if (!continues) {
        partial->len = 0;
        if (!length || !bb_text_to_count(length, &partial->total))
            partial->total = 0;
    }
    int flags = O_WRONLY | O_CREAT | O_CLOEXEC | (partial->len ? O_APPEND : O_TRUNC);
    partial->fd = open(partial->path, flags, 0666);
    if (partial->fd < 0)
        return bb_fail_errno(err, "cannot write '%s'", partial->path);
    /* After the truncation, so that old bytes never stand beside the new validator. */
    return bb_file_write(note_path(arena, partial), validator ? validator : "",
                         validator ? strlen(validator) : 0, err);
}

int bb_partial_write(struct bb_partial *partial, const char *data, size_t len, struct bb_error *err)
{
    if (!bb_fd_write(partial->fd, data, len))
        return bb_fail_errno(err, "cannot write '%s'", partial->path);
    partial->len += (int64_t)len;
    return 0;
}

int bb_partial_close(struct bb_partial *partial, struct bb_error *err)
{
    int fd = partial->fd;
    partial->fd = -1;
    return fd >= 0 && close(fd) < 0 ? bb_fail_errno(err, "cannot write '%s'", partial->path) : 0;
}

void bb_partial_forget(struct bb_arena *arena, const struct bb_partial *partial)
{
    unlink(note_path(arena, partial));
}
