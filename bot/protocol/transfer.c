#include "bisectbot/protocol/transfer.h"

#include "bisectbot/git/program.h"
#include "bisectbot/os/blobs.h"
#include "bisectbot/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define TAG_FORMAT "--format=%(objectname) %(refname)"
#define FILE_MAX_BYTES ((uint64_t)64 << 30)

enum {
    HAVES_MAX = 256,
    ID_DIGITS = 40,
};

struct sender {
    struct bb_channel *channel;
    struct bb_error *err;
    int status;
};

static bool send_chunk(void *context, const char *data, size_t len)
{
    struct sender *sender = context;
    bb_channel_send(sender->channel, BB_FRAME_DATA, data, len);
    sender->status = bb_channel_flush(sender->channel, sender->err);
    return sender->status == 0;
}

static int send_file(struct bb_channel *channel, const char *path, struct bb_error *err)
{
    struct sender sender = {channel, err, 0};
    if (bb_file_stream(path, send_chunk, &sender, err) < 0 || sender.status < 0)
        return -1;
    bb_channel_send(channel, BB_FRAME_DATA, "", 0);
    return 0;
}

static int receive_chunks(struct bb_channel *channel, int fd, const char *path,
                          struct bb_error *err)
{
    struct bb_wire_frame frame;
    for (uint64_t total = 0; total <= FILE_MAX_BYTES; total += frame.len) {
        if (bb_channel_receive(channel, &frame, err) < 0)
            return -1;
        if (frame.type != BB_FRAME_DATA)
            return bb_fail(err, "a transfer was broken off");
        if (!frame.len)
            return 0;
        if (!bb_fd_write(fd, frame.data, frame.len))
            return bb_fail_errno(err, "cannot write '%s'", path);
    }
    return bb_fail(err, "a transfer is larger than the limit of 64 GiB");
}

static int receive_file(struct bb_channel *channel, const char *path, struct bb_error *err)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0)
        return bb_fail_errno(err, "cannot write '%s'", path);
    int status = receive_chunks(channel, fd, path, err);
    if (close(fd) < 0 && status == 0)
        return bb_fail_errno(err, "cannot write '%s'", path);
    return status;
}

int bb_transfer_fetch_blob(struct bb_channel *channel, const char *blobs, const char *sha256,
                           struct bb_error *err)
{
    if (bb_blob_verify(blobs, sha256))
        return 0;
    struct bb_arena arena = {0};
    const char *scratch = NULL, *actual = NULL;
    int status = bb_blob_scratch(&arena, blobs, &scratch, err);
    if (status < 0)
        goto done;
    bb_channel_send(channel, BB_FRAME_WANT_BLOB, sha256, strlen(sha256));
    if (receive_file(channel, scratch, err) < 0 ||
        bb_blob_adopt(&arena, blobs, scratch, &actual, err) < 0) {
        status = -1;
        unlink(scratch);
    } else if (strcmp(actual, sha256) != 0) {
        status = bb_fail(err, "the file %.12s was damaged on its way", sha256);
    }
done:
    bb_arena_release(&arena);
    return status;
}

int bb_transfer_send_blob(struct bb_channel *channel, const char *blobs, const char *sha256,
                          struct bb_error *err)
{
    if (!bb_blob_verify(blobs, sha256))
        return bb_fail(err, "the file %.12s is no longer in the cache", sha256);
    struct bb_arena arena = {0};
    int status = send_file(channel, bb_blob_path(&arena, blobs, sha256), err);
    bb_arena_release(&arena);
    return status;
}

/* A commit that has arrived has a file in this folder, which holds its SOURCE message. */
static const char *receipts_of(struct bb_arena *arena, const char *git_dir)
{
    return bb_path_join(arena, git_dir, "received");
}

static int list_haves(struct bb_arena *arena, const char *git_dir, struct bb_texts *haves,
                      struct bb_error *err)
{
    struct bb_texts names;
    if (bb_dir_list(arena, receipts_of(arena, git_dir), &names, err) < 0)
        return -1;
    for (size_t i = 0; i < names.len && haves->len < HAVES_MAX; i++)
        if (bb_text_is_hex(names.items[i], ID_DIGITS, ID_DIGITS))
            BB_PUSH(arena, haves, names.items[i]);
    return 0;
}

static int receive_source(struct bb_arena *arena, struct bb_loop *loop, struct bb_channel *channel,
                          const char *git_dir, const char *commit, struct bb_error *err)
{
    struct bb_source_want want = {.commit = commit};
    struct bb_source_refs refs;
    const char *receipts = receipts_of(arena, git_dir);
    const char *pack = bb_text_format(arena, "%s/objects/pack/pack-%s.pack", git_dir, commit);
    const char *index = bb_text_format(arena, "%s/objects/pack/pack-%s.idx", git_dir, commit);
    struct bb_git_call init = {.args = BB_TEXTS("init", "-q", "--bare", "--template=", git_dir)};
    struct bb_git_call adopt = {.args = BB_TEXTS("index-pack", pack), .git_dir = git_dir};
    if (!bb_dir_exists(receipts) &&
        (bb_git_run(arena, loop, &init, NULL, err) < 0 || bb_dir_make(receipts, err) < 0))
        return -1;
    /* git ignores a pack until it has an index. */
    if (list_haves(arena, git_dir, &want.haves, err) < 0 || bb_tree_remove(index, err) < 0 ||
        bb_tree_remove(pack, err) < 0)
        return -1;
    bb_channel_send_message(channel, BB_FRAME_WANT_SOURCE, &want);
    if (bb_channel_receive_message(arena, channel, BB_FRAME_SOURCE, &refs, err) < 0 ||
        receive_file(channel, pack, err) < 0 || bb_git_run(arena, loop, &adopt, NULL, err) < 0)
        return -1;
    const char *receipt = bb_message_encode(arena, BB_FRAME_SOURCE, &refs);
    return bb_file_write(bb_path_join(arena, receipts, commit), receipt, strlen(receipt), err);
}

int bb_transfer_fetch_source(struct bb_loop *loop, struct bb_channel *channel, const char *git_dir,
                             const char *commit, struct bb_error *err)
{
    struct bb_arena arena = {0};
    int status = 0;
    if (!bb_file_exists(bb_path_join(&arena, receipts_of(&arena, git_dir), commit)))
        status = receive_source(&arena, loop, channel, git_dir, commit, err);
    bb_arena_release(&arena);
    return status;
}

/* With `merged`, only the tags in that commit's history. */
static int read_refs(struct bb_arena *arena, struct bb_loop *loop, const char *git_dir,
                     const char *merged, struct bb_source_refs *refs, struct bb_error *err)
{
    struct bb_git_call list = {
        .args = BB_TEXTS("for-each-ref", TAG_FORMAT, "refs/tags", "--merged", merged),
        .git_dir = git_dir};
    list.args.len -= merged ? 0 : 2;
    const char *shallow = bb_path_join(arena, git_dir, "shallow");
    struct bb_bytes bytes = {0};
    if (bb_git_run(arena, loop, &list, &refs->tags, err) < 0 ||
        (bb_file_exists(shallow) &&
         bb_file_read(arena, shallow, BB_FRAME_MAX_BYTES, &bytes, err) < 0))
        return -1;
    if (refs->tags[0])
        refs->tags = bb_text_format(arena, "%s\n", refs->tags);
    refs->shallow = bytes.data ? bytes.data : "";
    return 0;
}

int bb_transfer_source_refs(struct bb_arena *arena, struct bb_loop *loop, const char *git_dir,
                            const char *commit, struct bb_source_refs *refs, struct bb_error *err)
{
    const char *receipt = bb_path_join(arena, receipts_of(arena, git_dir), commit);
    struct bb_bytes bytes;
    if (!bb_file_exists(receipt))
        return read_refs(arena, loop, git_dir, NULL, refs, err);
    if (bb_file_read(arena, receipt, BB_FRAME_MAX_BYTES, &bytes, err) < 0)
        return -1;
    struct bb_wire_frame frame = {BB_FRAME_SOURCE, bytes.data, bytes.len};
    return bb_message_decode(arena, BB_FRAME_SOURCE, &frame, refs, err);
}

/* What `git pack-objects --revs` reads: the commit and its tags, less what the worker has. */
static int list_revisions(struct bb_arena *arena, struct bb_loop *loop, const char *git_dir,
                          const struct bb_source_want *want, const struct bb_source_refs *refs,
                          const char **revisions, struct bb_error *err)
{
    const char *found = "";
    struct bb_git_call check = {.args = BB_TEXTS("cat-file", "--batch-check=%(objectname)"),
                                .git_dir = git_dir,
                                .input = bb_texts_join(arena, &want->haves, "\n")};
    if (want->haves.len && bb_git_run(arena, loop, &check, &found, err) < 0)
        return -1;
    struct bb_texts known = bb_text_split(arena, found, '\n');
    struct bb_texts tags = bb_text_split(arena, refs->tags, '\n');
    struct bb_buf list = {0};
    bb_buf_printf(&list, "%s\n", want->commit);
    for (size_t i = 0; i < tags.len; i++)
        bb_buf_printf(&list, "%.*s\n", ID_DIGITS, tags.items[i]);
    for (size_t i = 0; i < known.len; i++)
        if (bb_text_is_hex(known.items[i], ID_DIGITS, ID_DIGITS))
            bb_buf_printf(&list, "^%s\n", known.items[i]);
    *revisions = bb_buf_finish(&list, arena);
    return 0;
}

struct packing {
    int fd, error, exit_code;
    struct bb_buf complaint;
    bool done;
};

static void on_pack_output(void *context, int stream, const char *data, size_t len)
{
    struct packing *packing = context;
    if (stream == 2)
        bb_buf_append(&packing->complaint, data, len);
    else if (!packing->error && !bb_fd_write(packing->fd, data, len))
        packing->error = errno;
}

static void on_pack_exit(void *context, const struct bb_exit *status)
{
    struct packing *packing = context;
    packing->exit_code = status->code;
    packing->done = true;
}

static int write_pack(struct bb_arena *arena, struct bb_loop *loop, const char *git_dir,
                      const char *revisions, const char *path, struct bb_error *err)
{
    struct packing packing = {.fd = open(path, O_WRONLY | O_CLOEXEC),
                              .complaint.limit = BB_ERROR_TEXT_MAX};
    if (packing.fd < 0)
        return bb_fail_errno(err, "cannot write '%s'", path);
    struct bb_git_call call = {
        .args = BB_TEXTS("pack-objects", "-q", "--revs", "--delta-base-offset", "--stdout"),
        .git_dir = git_dir};
    struct bb_command command = bb_git_command(arena, &call);
    command.pipe_stdin = true;
    struct bb_process_handlers handlers = {on_pack_output, NULL, on_pack_exit, &packing};
    struct bb_process *process = bb_process_start(loop, &command, &handlers, err);
    int status = -1;
    if (process) {
        bb_process_write(process, revisions, strlen(revisions));
        bb_process_close_stdin(process);
        status = bb_loop_wait(loop, &packing.done, err);
    }
    bb_process_free(process);
    close(packing.fd);
    const char *complaint = bb_text_trim(arena, bb_buf_finish(&packing.complaint, arena));
    errno = packing.error;
    if (status == 0 && packing.error)
        return bb_fail_errno(err, "cannot write '%s'", path);
    if (status == 0 && packing.exit_code)
        return bb_fail(err, "cannot pack the source: %s", complaint);
    return status;
}

int bb_transfer_send_source(struct bb_loop *loop, struct bb_channel *channel, const char *blobs,
                            const char *git_dir, const struct bb_source_want *want,
                            struct bb_error *err)
{
    struct bb_arena arena = {0};
    struct bb_source_refs refs;
    const char *revisions = NULL, *pack = NULL;
    int status = -1;
    if (read_refs(&arena, loop, git_dir, want->commit, &refs, err) < 0 ||
        list_revisions(&arena, loop, git_dir, want, &refs, &revisions, err) < 0 ||
        bb_blob_scratch(&arena, blobs, &pack, err) < 0 ||
        write_pack(&arena, loop, git_dir, revisions, pack, err) < 0)
        goto done;
    bb_channel_send_message(channel, BB_FRAME_SOURCE, &refs);
    status = send_file(channel, pack, err);
done:
    if (pack)
        unlink(pack);
    bb_arena_release(&arena);
    return status;
}
