/* git lists the files, since only it knows what is tracked and ignored, and they are stored byte
 * for byte. An index of bisectbot's own remembers their hashes from one job to the next. */
#include "scan.h"

#include "program.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    /* A file this new could change again without its times showing it. */
    SETTLED_SECONDS = 2,
    FILES_MAX = 2000000,
};

struct scan {
    struct bb_arena arena;
    const struct bb_snapshot_options *options;
    struct bb_repo *repo;
    git_odb *objects;
    git_index *known, *index;
    struct bb_texts exclude, gitlinks;
    struct bb_texts nested; /* submodules and other checkouts inside the folder, to be listed */
    struct stat outputs[2];
    time_t started;
};

struct bb_texts bb_scan_paths(struct bb_arena *arena, const char *dir, const struct bb_texts *paths)
{
    struct bb_texts inner = {0};
    const char *top = bb_text_format(arena, "%s/", dir);
    for (size_t i = 0; i < paths->len; i++) {
        const char *path = paths->items[i];
        const char *real = path ? bb_path_real(arena, bb_path_join(arena, dir, path)) : NULL;
        if (real && bb_text_starts(real, top))
            BB_PUSH(arena, &inner, real + strlen(top));
    }
    return inner;
}

static bool is_excluded(const struct scan *scan, const char *path, const struct stat *info)
{
    for (size_t i = 0; i < BB_COUNT(scan->outputs); i++)
        if (info->st_ino == scan->outputs[i].st_ino && info->st_dev == scan->outputs[i].st_dev)
            return true;
    for (size_t i = 0; i < scan->exclude.len; i++) {
        size_t len = strlen(scan->exclude.items[i]);
        if (strncmp(path, scan->exclude.items[i], len) == 0 && (!path[len] || path[len] == '/'))
            return true;
    }
    return false;
}

static bool same_time(git_index_time a, git_index_time b)
{
    return a.seconds == b.seconds && a.nanoseconds == b.nanoseconds;
}

static bool recall(const struct scan *scan, git_index_entry *entry)
{
    const git_index_entry *known = git_index_get_bypath(scan->known, entry->path, 0);
    if (!known || known->ino != entry->ino || known->file_size != entry->file_size ||
        known->mode != entry->mode || !same_time(known->mtime, entry->mtime) ||
        !same_time(known->ctime, entry->ctime))
        return false;
    entry->id = known->id;
    return true;
}

static int add_entry(struct scan *scan, const git_index_entry *entry, struct bb_error *err)
{
    if (git_index_entrycount(scan->index) >= FILES_MAX)
        return bb_fail(err, "it has more than %d files that are not ignored", FILES_MAX);
    if (git_index_add(scan->index, entry) < 0)
        return bb_fail_git(err, "cannot record '%s'", entry->path);
    return 0;
}

static int store_link(const struct scan *scan, const char *full_path, git_index_entry *entry,
                      struct bb_error *err)
{
    char target[PATH_MAX];
    ssize_t len = readlink(full_path, target, sizeof(target));
    if (len < 0)
        return bb_fail_errno(err, "cannot read the link '%s'", entry->path);
    if (git_odb_write(&entry->id, scan->objects, target, (size_t)len, GIT_OBJECT_BLOB) < 0)
        return bb_fail_git(err, "cannot record '%s'", entry->path);
    return 0;
}

static int store(const struct scan *scan, const char *full_path, git_index_entry *entry,
                 struct bb_error *err)
{
    if (entry->mode == GIT_FILEMODE_LINK)
        return store_link(scan, full_path, entry, err);
    /* Hashing is far cheaper than compressing, and the history holds most files already. */
    if (git_odb_hashfile(&entry->id, full_path, GIT_OBJECT_BLOB) < 0 ||
        (!git_odb_exists_ext(scan->objects, &entry->id, GIT_ODB_LOOKUP_NO_REFRESH) &&
         git_blob_create_from_disk(&entry->id, scan->repo->git, full_path) < 0))
        return bb_fail_git(err, "cannot record '%s'", entry->path);
    return 0;
}

static int add_file(struct scan *scan, const char *path, const char *full_path,
                    const struct stat *info, struct bb_error *err)
{
    uint32_t mode = info->st_mode & S_IXUSR ? GIT_FILEMODE_BLOB_EXECUTABLE : GIT_FILEMODE_BLOB;
    git_index_entry entry = {
        .path = path,
        .mode = S_ISLNK(info->st_mode) ? GIT_FILEMODE_LINK : mode,
        .ino = (uint32_t)info->st_ino,
        .file_size = (uint32_t)info->st_size,
        .mtime = {(int32_t)info->st_mtim.tv_sec, (uint32_t)info->st_mtim.tv_nsec},
        .ctime = {(int32_t)info->st_ctim.tv_sec, (uint32_t)info->st_ctim.tv_nsec},
    };
    if (!recall(scan, &entry) && store(scan, full_path, &entry, err) < 0)
        return -1;
    if (info->st_ctim.tv_sec + SETTLED_SECONDS > scan->started)
        entry.ctime = (git_index_time){0};
    return add_entry(scan, &entry, err);
}

/* `staged` is the commit that the index has for it, if it is a submodule. */
static int add_folder(struct scan *scan, const char *path, const char *full_path,
                      const char *staged, struct bb_error *err)
{
    struct bb_repo *inner = NULL;
    bool checked_out = access(bb_path_join(&scan->arena, full_path, ".git"), F_OK) == 0;
    if (checked_out && !bb_texts_contain(&scan->gitlinks, path)) {
        if (!scan->nested.len || !bb_text_equal(scan->nested.items[scan->nested.len - 1], path))
            BB_PUSH(&scan->arena, &scan->nested, path);
        return 0;
    }
    const char *head = NULL;
    int status = checked_out ? bb_repo_open(full_path, &inner, err) : 0;
    if (inner)
        status = bb_repo_resolve(&scan->arena, inner, "HEAD", &head, err);
    bb_repo_free(inner);
    git_index_entry entry = {.path = path, .mode = GIT_FILEMODE_COMMIT};
    if (status < 0 || (!head && !staged))
        return status;
    if (bb_oid_parse(head ? head : staged, &entry.id, err) < 0)
        return -1;
    return add_entry(scan, &entry, err);
}

/* "? PATH" for an untracked file, else "H MODE ID STAGE\tPATH". */
static int add_record(struct scan *scan, const char *folder, const char *record,
                      struct bb_error *err)
{
    static const char GITLINK[] = " 160000 ";
    struct bb_arena *arena = &scan->arena;
    const char *before = record[0] ? strchr(record, record[0] == '?' ? ' ' : '\t') : NULL;
    if (!before)
        return 0;
    int len = (int)strlen(before + 1) - bb_text_ends(before, "/");
    const char *path = bb_text_format(arena, "%s%.*s", folder, len, before + 1);
    const char *full_path = bb_path_join(arena, scan->options->dir, path);
    struct stat info;
    if (lstat(full_path, &info) < 0)
        return errno == ENOENT || errno == ENOTDIR ? 0
                                                   : bb_fail_errno(err, "cannot read '%s'", path);
    if (is_excluded(scan, path, &info))
        return 0;
    if (S_ISREG(info.st_mode) || S_ISLNK(info.st_mode))
        return add_file(scan, path, full_path, &info, err);
    const char *staged = record[0] != '?' && bb_text_starts(record + 1, GITLINK)
                             ? bb_text_slice(arena, record + 1 + strlen(GITLINK), GIT_OID_HEXSZ)
                             : NULL;
    return S_ISDIR(info.st_mode) ? add_folder(scan, path, full_path, staged, err) : 0;
}

/* `folder` is "" or ends in a slash. */
static int add_listing(struct scan *scan, const char *folder, const struct bb_repo *checkout,
                       struct bb_error *err)
{
    struct bb_arena *arena = &scan->arena;
    const char *dir = bb_text_format(arena, "%s/%s", scan->options->dir, folder);
    const char *top = checkout ? git_repository_workdir(checkout->git) : NULL;
    struct bb_git_call call = {
        .args =
            BB_TEXTS(bb_text_format(arena, "--work-tree=%s", top ? top : dir), "ls-files", "-z",
                     "-t", "--stage", "--others", "--exclude-standard", "--exclude=__pycache__"),
        .git_dir = checkout ? checkout->path : scan->repo->path,
        .dir = dir,
        .user_config = checkout != NULL,
    };
    /* The state folder can be vast, so git is kept out of it. */
    struct bb_command command = bb_git_command(arena, &call);
    for (size_t i = 0; !folder[0] && i < scan->exclude.len; i++)
        if (!strpbrk(scan->exclude.items[i], "*?[\\"))
            BB_PUSH(arena, &command.argv,
                    bb_text_format(arena, "--exclude=/%s%s", checkout ? checkout->prefix : "",
                                   scan->exclude.items[i]));
    struct bb_capture listing = {0};
    if (bb_process_run(arena, scan->options->loop, &command, NULL, &listing, err) < 0 ||
        bb_git_check(&call, &listing.status, listing.err, err) < 0)
        return -1;
    for (size_t at = 0; at < listing.out_len; at += strlen(listing.out + at) + 1)
        if (add_record(scan, folder, listing.out + at, err) < 0)
            return -1;
    return 0;
}

static int add_nested(struct scan *scan, const char *path, struct bb_error *err)
{
    struct bb_repo *inner = NULL;
    const char *dir = bb_path_join(&scan->arena, scan->options->dir, path);
    int status = bb_repo_open_checkout(dir, &inner, err);
    if (status == 0)
        status = add_listing(scan, bb_text_format(&scan->arena, "%s/", path), inner, err);
    bb_repo_free(inner);
    return status;
}

static int open_indexes(struct scan *scan, struct bb_error *err)
{
    const char *path = bb_path_join(&scan->arena, scan->repo->path, "bisectbot-index");
    if (git_index_open(&scan->known, path) < 0)
        unlink(path);
    if ((!scan->known && git_index_open(&scan->known, path) < 0) ||
        git_index_open(&scan->index, path) < 0 || git_index_clear(scan->index) < 0 ||
        git_repository_odb(&scan->objects, scan->repo->git) < 0 ||
        git_odb_refresh(scan->objects) < 0)
        return bb_fail_git(err, "cannot open '%s'", path);
    return 0;
}

int bb_scan_folder(const struct bb_snapshot_options *options, const struct bb_repo *checkout,
                   struct bb_repo *repo, git_oid *tree, struct bb_error *err)
{
    struct scan scan = {.options = options, .repo = repo, .started = time(NULL)};
    struct bb_texts exclude = {0};
    bb_texts_append(&scan.arena, &exclude, options->exclude);
    BB_PUSH(&scan.arena, &exclude, options->state_dir);
    scan.exclude = bb_scan_paths(&scan.arena, options->dir, &exclude);
    scan.gitlinks = bb_scan_paths(&scan.arena, options->dir, &options->gitlinks);
    fstat(STDOUT_FILENO, &scan.outputs[0]);
    fstat(STDERR_FILENO, &scan.outputs[1]);

    int status = open_indexes(&scan, err);
    if (status == 0)
        status = add_listing(&scan, "", checkout, err);
    for (size_t i = 0; status == 0 && i < scan.nested.len; i++)
        status = add_nested(&scan, scan.nested.items[i], err);
    if (status == 0 && (git_index_write_tree_to(tree, scan.index, repo->git) < 0 ||
                        git_index_write(scan.index) < 0))
        status = bb_fail_git(err, "cannot write to '%s'", repo->path);
    git_index_free(scan.known);
    git_index_free(scan.index);
    git_odb_free(scan.objects);
    bb_arena_release(&scan.arena);
    return status;
}
