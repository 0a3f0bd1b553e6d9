#include "bisectbot/wheel/cache.h"

#include "memo.h"

#include "bisectbot/os/blobs.h"
#include "bisectbot/os/file.h"

#include <sys/stat.h>
#include <unistd.h>

/* Unlike bb_blob_verify, this does not count as a use. */
static bool has_blob(struct bb_arena *arena, const char *state_dir, const struct bb_memo *memo)
{
    return memo->blob && bb_text_is_hex(memo->blob, 64, 64) &&
           bb_file_exists(bb_blob_path(arena, bb_path_join(arena, state_dir, "blobs"), memo->blob));
}

struct bb_links bb_cached_links(struct bb_arena *arena, struct bb_catalog *catalog,
                                const char *package)
{
    struct bb_links links = {0};
    if (!catalog->memos) {
        struct bb_memos *memos = BB_NEW(&catalog->arena, struct bb_memos);
        *memos = bb_memos_load(&catalog->arena, catalog->options.state_dir);
        catalog->memos = memos;
    }
    BB_EACH (const struct bb_memo, memo, catalog->memos)
        if (bb_text_equal(memo->info.package, package) &&
            bb_text_equal(memo->listed_by, catalog->identity) &&
            has_blob(arena, catalog->options.state_dir, memo))
            BB_PUSH(arena, &links,
                    (struct bb_link){.name = memo->name,
                                     .base = memo->url,
                                     .href = "",
                                     .sha256 = memo->blob,
                                     .commit = memo->info.commit});
    return links;
}

struct bb_texts bb_wheel_cache_downloaded(struct bb_arena *arena, const char *state_dir)
{
    struct bb_texts blobs = {0};
    struct bb_memos memos = bb_memos_load(arena, state_dir);
    BB_EACH (const struct bb_memo, memo, &memos)
        if (memo->blob)
            BB_PUSH(arena, &blobs, memo->blob);
    return blobs;
}

struct bb_texts bb_wheel_cache_named(struct bb_arena *arena, const char *state_dir,
                                     const struct bb_texts *names)
{
    struct bb_texts blobs = {0};
    struct bb_memos memos = bb_memos_load(arena, state_dir);
    BB_EACH (const struct bb_memo, memo, &memos)
        if (memo->blob && memo->name && bb_texts_contain(names, memo->name))
            BB_PUSH(arena, &blobs, memo->blob);
    return blobs;
}

void bb_wheel_cache_forget(const char *state_dir, int64_t before_s)
{
    struct bb_arena arena = {0};
    struct bb_memos memos = bb_memos_load(&arena, state_dir);
    BB_EACH (const struct bb_memo, memo, &memos) {
        struct stat info;
        if (stat(memo->path, &info) == 0 && info.st_mtime < before_s &&
            !has_blob(&arena, state_dir, memo))
            unlink(memo->path);
    }
    bb_arena_release(&arena);
}
