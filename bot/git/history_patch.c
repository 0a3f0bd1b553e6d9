/* Reverts that no message owns up to: one commit's patch is the inverse of another's. */
#include "history_index.h"

#include <string.h>

enum {
    FILES_MAX = 500,
    BLOB_MAX = 4 << 20,
    REACH = 2000, /* commits */
};

/* Evidence is optional, so whatever cannot be read is simply none. Merges and roots have none. */
static git_diff *diff_of(struct bb_repo *repo, const git_oid *id)
{
    git_commit *commit = NULL;
    git_commit *parent = NULL;
    git_tree *before = NULL;
    git_tree *after = NULL;
    git_diff *diff = NULL;
    git_diff_options options;
    git_diff_options_init(&options, GIT_DIFF_OPTIONS_VERSION);
    options.context_lines = 0;
    options.max_size = BLOB_MAX;
    bool usable = git_commit_lookup(&commit, repo->git, id) == 0 &&
                  git_commit_parentcount(commit) == 1 &&
                  git_commit_parent(&parent, commit, 0) == 0 &&
                  git_commit_tree(&before, parent) == 0 && git_commit_tree(&after, commit) == 0 &&
                  git_diff_tree_to_tree(&diff, repo->git, before, after, &options) == 0 &&
                  git_diff_num_deltas(diff) > 0 && git_diff_num_deltas(diff) <= FILES_MAX;
    git_tree_free(after);
    git_tree_free(before);
    git_commit_free(parent);
    git_commit_free(commit);
    if (usable)
        return diff;
    git_diff_free(diff);
    return NULL;
}

static uint64_t hash_pair(uint64_t a, uint64_t b)
{
    const uint64_t pair[] = {a, b};
    return bb_hash(pair, sizeof(pair));
}

static uint64_t hash_path(const git_diff_delta *delta)
{
    return bb_hash(delta->new_file.path, strlen(delta->new_file.path));
}

uint64_t bb_patch_paths(struct bb_repo *repo, const git_oid *commit)
{
    git_diff *diff = diff_of(repo, commit);
    uint64_t hash = 0;
    for (size_t i = 0; diff && i < git_diff_num_deltas(diff); i++)
        hash = hash_pair(hash, hash_path(git_diff_get_delta(diff, i)));
    git_diff_free(diff);
    return hash;
}

/* A sum, with removals negative: it ignores where a line stands and how the differ aligned it. */
static int add_line(const git_diff_delta *delta, const git_diff_hunk *hunk,
                    const git_diff_line *line, void *context)
{
    (void)hunk;
    uint64_t *sum = context;
    uint64_t hash = hash_pair(hash_path(delta), bb_hash(line->content, line->content_len));
    if (line->origin == GIT_DIFF_LINE_ADDITION)
        *sum += hash;
    else if (line->origin == GIT_DIFF_LINE_DELETION)
        *sum -= hash;
    return 0;
}

static int add_binary(const git_diff_delta *delta, const git_diff_binary *binary, void *context)
{
    (void)binary;
    uint64_t *sum = context;
    *sum += bb_hash(delta->new_file.id.id, sizeof(delta->new_file.id.id));
    *sum -= bb_hash(delta->old_file.id.id, sizeof(delta->old_file.id.id));
    return 0;
}

uint64_t bb_patch_sum(struct bb_repo *repo, const git_oid *commit)
{
    git_diff *diff = diff_of(repo, commit);
    uint64_t sum = 0;
    if (diff && git_diff_foreach(diff, NULL, add_binary, NULL, add_line, &sum) < 0)
        sum = 0;
    git_diff_free(diff);
    return sum;
}

static git_oid blob_at(const struct bb_history *history, size_t index, const char *path)
{
    git_oid blob = {{0}};
    git_commit *commit = NULL;
    git_tree *tree = NULL;
    git_tree_entry *entry = NULL;
    if (index != BB_NO_ENTRY &&
        git_commit_lookup(&commit, history->repo->git, &history->entries.items[index].id) == 0 &&
        git_commit_tree(&tree, commit) == 0 && git_tree_entry_bypath(&entry, tree, path) == 0)
        blob = *git_tree_entry_id(entry);
    git_tree_entry_free(entry);
    git_tree_free(tree);
    git_commit_free(commit);
    return blob;
}

/* Far cheaper than a diff, and it rules out nearly every commit. */
static bool touches(const struct bb_history *history, size_t index, const char *path)
{
    const struct bb_entry_list *parents = &history->entries.items[index].parents;
    if (parents->len != 1)
        return false;
    git_oid before = blob_at(history, parents->items[0], path);
    git_oid after = blob_at(history, index, path);
    return !git_oid_equal(&before, &after);
}

size_t bb_history_inverse(const struct bb_history *history, size_t index, bool later)
{
    const struct bb_history_entry *entries = history->entries.items;
    uint64_t sum = bb_patch_sum(history->repo, &entries[index].id);
    git_diff *diff = sum ? diff_of(history->repo, &entries[index].id) : NULL;
    if (!diff)
        return BB_NO_ENTRY;
    const char *path = git_diff_get_delta(diff, 0)->new_file.path;
    uint64_t paths = bb_patch_paths(history->repo, &entries[index].id);
    size_t room = later ? history->entries.len - 1 - index : index;
    size_t found = BB_NO_ENTRY;
    for (size_t step = 1; step <= BB_MIN(room, (size_t)REACH) && found == BB_NO_ENTRY; step++) {
        size_t other = later ? index + step : index - step;
        if (touches(history, other, path) &&
            bb_patch_paths(history->repo, &entries[other].id) == paths &&
            bb_patch_sum(history->repo, &entries[other].id) == -sum)
            found = other;
    }
    git_diff_free(diff);
    return found;
}
