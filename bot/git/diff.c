#include "bisectbot/git/diff.h"

#include "bisectbot/base/glob.h"
#include "trees.h"

enum {
    FILES_MAX_BYTES = 1 << 30
};

struct file_collector {
    struct bb_arena *arena;
    struct bb_repo *repo;
    struct bb_globs globs, ignore;
    struct bb_changed_files *files;
    size_t room;
};

static int collect_file(void *context, const struct bb_path_change *change, struct bb_error *err)
{
    struct file_collector *collector = context;
    if (!bb_globs_match(&collector->globs, change->path) ||
        bb_globs_match(&collector->ignore, change->path))
        return 0;
    struct bb_changed_file file = {
        .path = bb_text_copy(collector->arena, change->path),
        .was_executable = change->modes[0] == GIT_FILEMODE_BLOB_EXECUTABLE,
        .in_old_folder = change->in_old_folder,
        .executable = change->modes[1] == GIT_FILEMODE_BLOB_EXECUTABLE,
        .special = bb_mode_is_special(change->modes[0]) || bb_mode_is_special(change->modes[1]),
    };
    struct bb_bytes *sides[] = {&file.before, &file.after};
    for (size_t side = 0; side < 2 && !file.special; side++) {
        if (change->modes[side] &&
            bb_repo_read_blob(collector->arena, collector->repo, &change->ids[side],
                              collector->room, sides[side], err) < 0)
            return bb_error_wrap(err, "cannot read '%s'", change->path);
        collector->room -= sides[side]->len;
    }
    BB_PUSH(collector->arena, collector->files, file);
    return 0;
}

int bb_diff_files(struct bb_arena *arena, struct bb_repo *repo, const char *from, const char *to,
                  const struct bb_texts *globs, const struct bb_texts *ignore,
                  struct bb_changed_files *files, struct bb_error *err)
{
    struct file_collector collector = {
        .arena = arena,
        .repo = repo,
        .globs = bb_globs_compile(arena, globs),
        .ignore = bb_globs_compile(arena, ignore),
        .files = files,
        .room = FILES_MAX_BYTES,
    };
    *files = (struct bb_changed_files){0};
    return bb_trees_compare(repo, from, to, &(struct bb_change_visitor){collect_file, &collector},
                            err);
}
