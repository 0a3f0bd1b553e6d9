#include "bisectbot/git/snapshot.h"

#include "bisectbot/git/bare.h"
#include "packs.h"
#include "range.h"
#include "scan.h"

static const char DEEPEN[] = "run `git fetch --unshallow` in it; in GitHub Actions, check out with "
                             "`fetch-depth: 0`";

/* The downstream's checkout and its locked repository, for the length of one call. */
struct downstream {
    struct bb_arena *arena;
    struct bb_snapshot_options options;
    struct bb_bare bare;
    struct bb_repo *checkout; /* NULL for a plain folder */
    struct bb_snapshot *taken;
};

static int downstream_init(struct downstream *downstream, struct bb_arena *arena,
                           const struct bb_snapshot_options *options, struct bb_error *err)
{
    *downstream = (struct downstream){.arena = arena, .options = *options, .bare.lock_fd = -1};
    const char *dir = bb_path_real(arena, options->dir);
    if (!dir)
        return bb_fail_errno(err, "cannot read '%s'", options->dir);
    downstream->options.dir = dir;
    downstream->bare =
        bb_bare_at(arena, options->loop, &options->sink, options->state_dir, dir, "-downstream");
    if (bb_repo_open_checkout(dir, &downstream->checkout, err) < 0)
        return -1;
    return bb_bare_lock(&downstream->bare, err);
}

static void downstream_release(struct downstream *downstream)
{
    bb_bare_unlock(&downstream->bare);
    bb_repo_free(downstream->checkout);
}

/* Only a commit whose whole history is here gets a ref, so that anything a ref reaches can be
 * cloned or bundled. `*whole` says whether this one is such. */
static int copy_whole(const struct downstream *downstream, struct bb_repo *repo, const char *commit,
                      bool *whole, struct bb_error *err)
{
    const char *ref = bb_text_format(downstream->arena, "refs/bisectbot/history/%s", commit);
    struct bb_texts ids = {.items = &commit, .len = 1};
    git_oid oid;
    *whole = git_reference_name_to_id(&oid, repo->git, ref) == 0;
    if (*whole || bb_repo_is_shallow(downstream->checkout))
        return 0;
    if (bb_bare_copy(&downstream->bare, repo, downstream->checkout, &ids, false, err) < 0) {
        bb_detail(&downstream->bare.sink, "The checkout lacks part of its history: %s",
                  bb_error_line(downstream->arena, err));
        return err->kind == BB_ERROR_CANCELLED || err->hint[0] ? -1 : 0;
    }
    *whole = true;
    return bb_oid_parse(commit, &oid, err) < 0 ? -1 : bb_repo_keep(repo, "history", &oid, err);
}

static int apply_edits(const struct downstream *downstream, git_repository *repo, git_oid *id,
                       struct bb_error *err)
{
    BB_EACH (const struct bb_tree_edit, edit, &downstream->options.edits) {
        git_tree_update update = {.action = GIT_TREE_UPDATE_UPSERT, .path = edit->path};
        git_tree *tree = NULL;
        git_tree_entry *old = NULL;
        int code = git_tree_lookup(&tree, repo, id);
        bool executable = code == 0 && git_tree_entry_bypath(&old, tree, edit->path) == 0 &&
                          git_tree_entry_filemode(old) == GIT_FILEMODE_BLOB_EXECUTABLE;
        update.filemode = executable ? GIT_FILEMODE_BLOB_EXECUTABLE : GIT_FILEMODE_BLOB;
        if (code == 0)
            code = git_blob_create_from_buffer(&update.id, repo, edit->data, edit->len);
        if (code == 0)
            code = git_tree_create_updated(id, repo, tree, 1, &update);
        git_tree_entry_free(old);
        git_tree_free(tree);
        if (code < 0)
            return bb_fail_git(err, "cannot record the new %s", edit->path);
    }
    return 0;
}

static int record(void *context, struct bb_error *err)
{
    struct downstream *downstream = context;
    struct bb_snapshot *snapshot = downstream->taken;
    git_oid tree, head, commit;
    if (snapshot->head &&
        (bb_oid_parse(snapshot->head, &head, err) < 0 ||
         copy_whole(downstream, snapshot->repo, snapshot->head, &snapshot->has_history, err) < 0))
        return -1;
    if (bb_scan_folder(&downstream->options, downstream->checkout, snapshot->repo, &tree, err) <
            0 ||
        apply_edits(downstream, snapshot->repo->git, &tree, err) < 0 ||
        bb_repo_write_commit(snapshot->repo, "snapshot", &tree,
                             snapshot->has_history ? &head : NULL, &commit, err) < 0)
        return -1;
    snapshot->commit = bb_oid_text(downstream->arena, &commit);
    snapshot->tree = bb_oid_text(downstream->arena, &tree);
    git_tree *readable = NULL;
    int status = bb_repo_lookup_tree(snapshot->repo, snapshot->commit, &readable, err);
    git_tree_free(readable);
    return status;
}

int bb_snapshot_take(struct bb_arena *arena, const struct bb_snapshot_options *options,
                     struct bb_snapshot *snapshot, struct bb_error *err)
{
    struct downstream downstream;
    *snapshot = (struct bb_snapshot){.prefix = ""};
    int status = downstream_init(&downstream, arena, options, err);
    downstream.taken = snapshot;
    if (status == 0 && downstream.checkout) {
        snapshot->prefix = bb_text_copy(arena, downstream.checkout->prefix);
        status = bb_repo_resolve(arena, downstream.checkout, "HEAD", &snapshot->head, err);
    }
    if (status == 0)
        status = bb_bare_update(&downstream.bare, &snapshot->repo, record, &downstream, err);
    downstream_release(&downstream);
    if (status == 0)
        return 0;
    bb_repo_free(snapshot->repo);
    snapshot->repo = NULL;
    return bb_error_wrap(err, "cannot record the files of '%s'", options->dir);
}

static int find_commit(const struct downstream *downstream, const char *ref, const char **commit,
                       struct bb_error *err)
{
    const char *dir = downstream->options.dir;
    if (!downstream->checkout)
        return bb_fail_usage(err, "cannot find commit '%s': '%s' is not a git checkout", ref, dir);
    if (bb_repo_resolve(downstream->arena, downstream->checkout, ref, commit, err) < 0)
        return -1;
    if (*commit)
        return 0;
    bool shallow = bb_repo_is_shallow(downstream->checkout);
    bb_error_set(err, BB_ERROR_USAGE, "the %s at '%s' has no commit '%s'",
                 shallow ? "shallow clone" : "checkout", dir, ref);
    return bb_error_hint(err, "%s", shallow ? DEEPEN : "check the name, or fetch that commit");
}

int bb_snapshot_import(struct bb_arena *arena, const struct bb_snapshot_options *options,
                       const struct bb_snapshot *snapshot, const char *ref, const char **commit,
                       struct bb_error *err)
{
    struct downstream downstream;
    struct bb_texts ids = {0};
    bool whole = false;
    int status = -1;
    if (downstream_init(&downstream, arena, options, err) < 0 ||
        find_commit(&downstream, ref, commit, err) < 0 ||
        copy_whole(&downstream, snapshot->repo, *commit, &whole, err) < 0)
        goto done;
    if (!whole)
        BB_PUSH(arena, &ids, *commit);
    if (snapshot->head && !snapshot->has_history)
        BB_PUSH(arena, &ids, snapshot->head);
    if (ids.len &&
        bb_bare_copy(&downstream.bare, snapshot->repo, downstream.checkout, &ids, true, err) < 0)
        goto done;
    status = bb_packs_record(downstream.bare.path, err);
done:
    downstream_release(&downstream);
    return status;
}

int bb_snapshot_need_range(const struct bb_snapshot *snapshot, const char *good,
                           struct bb_error *err)
{
    if (snapshot->has_history)
        return 0;
    struct bb_arena arena = {0};
    struct bb_graph graph;
    int status = bb_graph_walk(&arena, snapshot->repo, good, snapshot->head, &graph, err);
    bb_arena_release(&arena);
    if (status == 0)
        return 0;
    bb_error_set(err, BB_ERROR_USAGE, "the checkout lacks the history between %.12s and HEAD",
                 good);
    return bb_error_hint(err, "%s", DEEPEN);
}

/* Replaces a submodule's link with its files at that commit. One that is not checked out stays a
 * link, as in the snapshot. */
static int expand_link(const struct downstream *downstream, struct bb_repo *repo, git_index *index,
                       const char *path, const char *commit, struct bb_error *err)
{
    struct bb_arena *arena = downstream->arena;
    struct bb_repo *inner = NULL;
    git_tree *tree = NULL;
    git_index *files = NULL;
    int status = -1;
    if (bb_repo_open(bb_path_join(arena, downstream->options.dir, path), &inner, err) < 0)
        goto done;
    if (bb_repo_lookup_tree(inner, commit, &tree, err) < 0) {
        bb_error_push_message(err, "the submodule '%s' lacks commit %s", path, commit);
        status = bb_error_hint(err, "run `git fetch` in it, with --unshallow if it is shallow");
        goto done;
    }
    struct bb_texts ids = {.items = (const char *[]){bb_oid_text(arena, git_tree_id(tree))},
                           .len = 1};
    if (bb_bare_copy(&downstream->bare, repo, inner, &ids, false, err) < 0)
        goto done;
    int code = git_index_new(&files);
    code = code < 0 ? code : git_index_read_tree(files, tree);
    code = code < 0 ? code : git_index_remove(index, path, 0);
    for (size_t i = 0; code == 0 && i < git_index_entrycount(files); i++) {
        git_index_entry entry = *git_index_get_byindex(files, i);
        entry.path = bb_text_format(arena, "%s/%s", path, entry.path);
        code = git_index_add(index, &entry);
    }
    status = code < 0 ? bb_fail_git(err, "cannot read the submodule '%s'", path) : 0;
done:
    git_index_free(files);
    git_tree_free(tree);
    bb_repo_free(inner);
    return status;
}

static int expand_links(const struct downstream *downstream, struct bb_repo *repo, git_index *index,
                        struct bb_error *err)
{
    struct bb_arena *arena = downstream->arena;
    const char *dir = downstream->options.dir;
    struct bb_texts settled = bb_scan_paths(arena, dir, &downstream->options.gitlinks);
    for (size_t i = 0; i < git_index_entrycount(index);) {
        const git_index_entry *entry = git_index_get_byindex(index, i++);
        if (entry->mode != GIT_FILEMODE_COMMIT || bb_texts_contain(&settled, entry->path))
            continue;
        const char *path = bb_text_copy(arena, entry->path);
        const char *marker = bb_text_format(arena, "%s/%s/.git", dir, path);
        if (!bb_file_exists(marker))
            continue;
        if (expand_link(downstream, repo, index, path, bb_oid_text(arena, &entry->id), err) < 0)
            return -1;
        i--; /* its place is taken, and its own submodules lie further on */
    }
    return 0;
}

static int shape_tree(const struct downstream *downstream, const struct bb_snapshot *snapshot,
                      const char *commit, git_oid *shaped, struct bb_error *err)
{
    const char *spec = bb_text_format(downstream->arena, "%s:%s", commit, snapshot->prefix);
    git_object *tree = NULL;
    git_index *index = NULL;
    int status = 0;
    if (git_revparse_single(&tree, snapshot->repo->git, spec) < 0 ||
        git_object_type(tree) != GIT_OBJECT_TREE || git_index_new(&index) < 0 ||
        git_index_read_tree(index, (git_tree *)tree) < 0)
        status = bb_fail_git(err, "cannot read the folder '/%s' at %s", snapshot->prefix, commit);
    if (status == 0)
        status = expand_links(downstream, snapshot->repo, index, err);
    if (status == 0 && git_index_write_tree_to(shaped, index, snapshot->repo->git) < 0)
        status = bb_fail_git(err, "cannot record the files of %s", commit);
    git_index_free(index);
    git_object_free(tree);
    return status;
}

int bb_snapshot_at(struct bb_arena *arena, const struct bb_snapshot_options *options,
                   const struct bb_snapshot *snapshot, const char *commit, const char **shaped,
                   struct bb_error *err)
{
    struct downstream downstream;
    git_oid parent, tree, written;
    int status = -1;
    *shaped = snapshot->commit;
    if (bb_text_equal(commit, snapshot->commit))
        return 0;
    if (downstream_init(&downstream, arena, options, err) < 0 ||
        bb_oid_parse(commit, &parent, err) < 0 ||
        shape_tree(&downstream, snapshot, commit, &tree, err) < 0 ||
        bb_repo_write_commit(snapshot->repo, "snapshot", &tree,
                             snapshot->has_history ? &parent : NULL, &written, err) < 0)
        goto done;
    *shaped = bb_oid_text(arena, &written);
    status = 0;
done:
    downstream_release(&downstream);
    return status;
}
