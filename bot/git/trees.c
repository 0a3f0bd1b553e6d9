#include "trees.h"

#include "bisectbot/base/buf.h"

#include <string.h>

enum {
    PATH_MAX_BYTES = 4096
};

/* A pair of folders of the same name, either of which may be missing, and how far each is read. */
struct level {
    git_tree *trees[2];
    size_t next[2];
    size_t path_len;
};

struct comparison {
    struct bb_arena arena;
    struct bb_repo *repo;
    BB_VEC(struct level) levels;
    struct bb_buf path;
};

bool bb_mode_is_special(git_filemode_t mode)
{
    return mode == GIT_FILEMODE_LINK || mode == GIT_FILEMODE_COMMIT;
}

static bool same_entry(const git_tree_entry *a, const git_tree_entry *b)
{
    return git_oid_equal(git_tree_entry_id(a), git_tree_entry_id(b)) &&
           git_tree_entry_filemode_raw(a) == git_tree_entry_filemode_raw(b) &&
           strcmp(git_tree_entry_name(a), git_tree_entry_name(b)) == 0;
}

/* Moves to the next name that differs. A file and a folder of one name sort apart. */
static bool next_difference(struct level *level, const git_tree_entry *entries[2])
{
    for (;; level->next[0]++, level->next[1]++) {
        for (size_t side = 0; side < 2; side++)
            entries[side] = level->trees[side]
                                ? git_tree_entry_byindex(level->trees[side], level->next[side])
                                : NULL;
        if (!entries[0] || !entries[1] || !same_entry(entries[0], entries[1]))
            break;
    }
    int order = entries[0] && entries[1] ? git_tree_entry_cmp(entries[0], entries[1]) : 0;
    if (order)
        entries[order < 0] = NULL;
    for (size_t side = 0; side < 2; side++)
        level->next[side] += entries[side] != NULL;
    return entries[0] || entries[1];
}

static int descend(struct comparison *comparison, const git_tree_entry *entries[2],
                   struct bb_error *err)
{
    bb_buf_putc(&comparison->path, '/');
    BB_PUSH(&comparison->arena, &comparison->levels,
            (struct level){.path_len = comparison->path.len});
    struct level *level = &comparison->levels.items[comparison->levels.len - 1];
    for (size_t side = 0; side < 2; side++)
        if (entries[side] && git_tree_lookup(&level->trees[side], comparison->repo->git,
                                             git_tree_entry_id(entries[side])) < 0)
            return bb_fail_git(err, "cannot read the folder '%s'", comparison->path.data);
    return 0;
}

static void ascend(struct comparison *comparison)
{
    struct level *level = &comparison->levels.items[--comparison->levels.len];
    git_tree_free(level->trees[0]);
    git_tree_free(level->trees[1]);
}

static int step(struct comparison *comparison, const struct bb_change_visitor *visitor,
                struct bb_error *err)
{
    struct level *level = &comparison->levels.items[comparison->levels.len - 1];
    const git_tree_entry *entries[2];
    if (!next_difference(level, entries)) {
        ascend(comparison);
        return 0;
    }
    const git_tree_entry *either = entries[0] ? entries[0] : entries[1];
    bb_buf_truncate(&comparison->path, level->path_len);
    bb_buf_puts(&comparison->path, git_tree_entry_name(either));
    if (comparison->path.len > PATH_MAX_BYTES)
        return bb_fail(err, "a path is longer than %d bytes", PATH_MAX_BYTES);
    if (git_tree_entry_type(either) == GIT_OBJECT_TREE)
        return descend(comparison, entries, err);
    struct bb_path_change change = {.path = bb_buf_text(&comparison->path),
                                    .in_old_folder = level->trees[0] != NULL};
    for (size_t side = 0; side < 2; side++) {
        if (entries[side]) {
            change.ids[side] = *git_tree_entry_id(entries[side]);
            change.modes[side] = git_tree_entry_filemode(entries[side]);
        }
    }
    return visitor->visit(visitor->context, &change, err);
}

int bb_trees_compare(struct bb_repo *repo, const char *from, const char *to,
                     const struct bb_change_visitor *visitor, struct bb_error *err)
{
    struct comparison comparison = {.repo = repo};
    BB_PUSH(&comparison.arena, &comparison.levels, (struct level){0});
    int status = bb_repo_lookup_tree(repo, from, &comparison.levels.items[0].trees[0], err);
    if (status == 0)
        status = bb_repo_lookup_tree(repo, to, &comparison.levels.items[0].trees[1], err);
    while (status == 0 && comparison.levels.len)
        status = step(&comparison, visitor, err);
    while (comparison.levels.len)
        ascend(&comparison);
    bb_buf_release(&comparison.path);
    bb_arena_release(&comparison.arena);
    return status < 0 ? bb_error_wrap(err, "cannot compare %s with %s", from, to) : 0;
}
