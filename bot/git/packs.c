#include "packs.h"

#include "bisectbot/git/program.h"
#include "bisectbot/os/file.h"

#include <openssl/evp.h>
#include <string.h>
#include <sys/stat.h>

enum {
    CHECKSUM_BYTES = 20,
    RECORD_MAX_BYTES = 16 << 20,
    PACKS_MAX = 50,
};

static const char RECORD[] = "bisectbot-packs";

/* A pack and its index each end with the SHA-1 of all that comes before. */
struct checksum {
    EVP_MD_CTX *digest;
    size_t body_left, trailer_len;
    unsigned char trailer[CHECKSUM_BYTES];
};

static bool add_chunk(void *context, const char *data, size_t len)
{
    struct checksum *checksum = context;
    size_t body = BB_MIN(len, checksum->body_left);
    size_t trailer = BB_MIN(len - body, CHECKSUM_BYTES - checksum->trailer_len);
    checksum->body_left -= body;
    memcpy(checksum->trailer + checksum->trailer_len, data + body, trailer);
    checksum->trailer_len += trailer;
    return EVP_DigestUpdate(checksum->digest, data, body) == 1;
}

static bool is_whole(const char *path, struct bb_error *err)
{
    struct stat info;
    if (stat(path, &info) < 0 || info.st_size < CHECKSUM_BYTES)
        return false;
    struct checksum checksum = {.digest = EVP_MD_CTX_new(),
                                .body_left = (size_t)info.st_size - CHECKSUM_BYTES};
    unsigned char sum[EVP_MAX_MD_SIZE];
    bool whole = checksum.digest && EVP_DigestInit_ex(checksum.digest, EVP_sha1(), NULL) == 1 &&
                 bb_file_stream(path, add_chunk, &checksum, err) == 0 &&
                 EVP_DigestFinal_ex(checksum.digest, sum, NULL) == 1 &&
                 memcmp(sum, checksum.trailer, CHECKSUM_BYTES) == 0;
    EVP_MD_CTX_free(checksum.digest);
    return whole;
}

/* One line for each pack and index: its path from the repository, its size and its time. */
static int describe(struct bb_arena *arena, const char *git_dir, struct bb_texts *lines,
                    struct bb_error *err)
{
    const char *dir = bb_path_join(arena, git_dir, "objects/pack");
    struct bb_texts names = {0};
    if (bb_dir_list(arena, dir, &names, err) < 0)
        return -1;
    for (size_t i = 0; i < names.len; i++) {
        const char *name = names.items[i];
        struct stat info;
        if ((bb_text_ends(name, ".pack") || bb_text_ends(name, ".idx")) &&
            stat(bb_path_join(arena, dir, name), &info) == 0)
            BB_PUSH(arena, lines,
                    bb_text_format(arena, "objects/pack/%s %jd %jd.%09ld", name,
                                   (intmax_t)info.st_size, (intmax_t)info.st_mtim.tv_sec,
                                   info.st_mtim.tv_nsec));
    }
    return 0;
}

static const char *read_record(struct bb_arena *arena, const char *git_dir)
{
    struct bb_bytes bytes = {0};
    struct bb_error ignored;
    const char *path = bb_path_join(arena, git_dir, RECORD);
    return bb_file_read(arena, path, RECORD_MAX_BYTES, &bytes, &ignored) == 0 ? bytes.data : "";
}

static int check_lines(struct bb_arena *arena, const char *git_dir, const struct bb_texts *lines,
                       const struct bb_texts *trusted, struct bb_error *err)
{
    for (size_t i = 0; i < lines->len; i++) {
        const char *line = lines->items[i];
        const char *name = bb_text_slice(arena, line, strcspn(line, " "));
        if (!bb_texts_contain(trusted, line) && !is_whole(bb_path_join(arena, git_dir, name), err))
            return bb_fail(err, "%s is missing or corrupt", name);
    }
    return 0;
}

int bb_packs_check(const char *git_dir, struct bb_error *err)
{
    struct bb_arena arena = {0};
    struct bb_texts recorded = bb_text_split(&arena, read_record(&arena, git_dir), '\n');
    struct bb_texts found = {0};
    int status = describe(&arena, git_dir, &found, err);
    if (status == 0)
        status = check_lines(&arena, git_dir, &recorded, &found, err);
    bb_arena_release(&arena);
    return status;
}

int bb_packs_record(const char *git_dir, struct bb_error *err)
{
    struct bb_arena arena = {0};
    struct bb_texts lines = {0};
    int status = describe(&arena, git_dir, &lines, err);
    const char *text = bb_texts_join(&arena, &lines, "\n");
    if (status == 0 && !bb_text_equal(text, read_record(&arena, git_dir)))
        status = bb_file_write(bb_path_join(&arena, git_dir, RECORD), text, strlen(text), err);
    bb_arena_release(&arena);
    return status;
}

int bb_packs_tidy(struct bb_loop *loop, const char *git_dir, struct bb_error *err)
{
    struct bb_arena arena = {0};
    struct bb_texts lines = {0};
    struct bb_git_call call = {
        .args = BB_TEXTS("repack", "-d", "-n", "-q", "--geometric=2", "--no-write-bitmap-index"),
        .git_dir = git_dir,
    };
    int status = describe(&arena, git_dir, &lines, err);
    if (status == 0 && lines.len / 2 > PACKS_MAX) {
        status = bb_tree_remove(bb_path_join(&arena, git_dir, RECORD), err);
        /* The repository works as well untidied, so only an interruption counts. */
        if (status == 0 && bb_git_run(&arena, loop, &call, NULL, err) < 0)
            status = err->kind == BB_ERROR_CANCELLED ? -1 : 0;
    }
    bb_arena_release(&arena);
    return status;
}
