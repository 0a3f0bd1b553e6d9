#include "bisectbot/git/bare.h"

#include "bisectbot/base/digest.h"
#include "bisectbot/git/program.h"
#include "libgit.h"
#include "packs.h"

#include <fts.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    LOCK_POLL_MS = 100,
    LABEL_MAX_BYTES = 40,
    SHALLOW_MAX_BYTES = 16 << 20,
};

static const char CONFIG[] = "[core]\n\trepositoryformatversion = 0\n\tbare = true\n"
                             "[gc]\n\tauto = 0\n\tpruneExpire = never\n"
                             "[fetch]\n\tunpackLimit = 1\n"
                             "[uploadpack]\n\tallowAnySHA1InWant = true\n";

/* What git and libgit2 say about a damaged repository. They are narrow, since a broken connection
 * or the words in an address must not cost a good mirror. */
static const char *const DAMAGE[] = {
    "bad object",       "is corrupt",       "or corrupt",        "corrupted ",
    "object not found", "invalid object",   "error inflating",   "failed to inflate",
    "in packed-refs",   "packed reference", "invalid pack file", "loose object",
    "object file ",     "failed to parse",  "unresolved delta",  "all necessary objects",
};

bool bb_error_mentions(const struct bb_error *err, const char *const *phrases, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (strcasestr(err->message, phrases[i]))
            return true;
        for (size_t cause = 0; cause < err->cause_count; cause++)
            if (strcasestr(err->causes[cause], phrases[i]))
                return true;
    }
    return false;
}

/* The last name in the address, for people who look into the state folder. */
static const char *label_of(struct bb_arena *arena, const char *source)
{
    const char *name = bb_path_name(source);
    size_t len = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-");
    return len ? bb_text_slice(arena, name, BB_MIN(len, LABEL_MAX_BYTES)) : "repo";
}

struct bb_bare bb_bare_at(struct bb_arena *arena, struct bb_loop *loop, const struct bb_sink *sink,
                          const char *state_dir, const char *source, const char *suffix)
{
    const char *name = bb_text_format(arena, "%s-%.16s%s", label_of(arena, source),
                                      bb_digest_of(arena, source, strlen(source)), suffix);
    return (struct bb_bare){
        .loop = loop,
        .sink = *sink,
        .path = bb_text_format(arena, "%s/mirrors/%s.git", state_dir, name),
        .lock_path = bb_text_format(arena, "%s/locks/mirror-%s", state_dir, name),
        .lock_fd = -1,
    };
}

int bb_bare_lock(struct bb_bare *bare, struct bb_error *err)
{
    struct bb_arena arena = {0};
    int status = bb_dir_make(bb_path_parent(&arena, bare->lock_path), err);
    bb_arena_release(&arena);
    for (bool first = true; status == 0; first = false) {
        status = bb_file_try_lock(bare->lock_path, false, &bare->lock_fd, err);
        if (status < 0 || bare->lock_fd >= 0)
            break;
        if (first)
            bb_info(&bare->sink, "Waiting for another job to finish with %s", bare->path);
        status = bb_loop_sleep(bare->loop, LOCK_POLL_MS, err);
    }
    return status;
}

void bb_bare_unlock(struct bb_bare *bare)
{
    if (bare->lock_fd >= 0)
        close(bare->lock_fd);
    bare->lock_fd = -1;
}

static bool is_leftover(const FTSENT *entry)
{
    const char *name = entry->fts_name;
    if (bb_text_ends(name, ".lock"))
        return true;
    return entry->fts_level == 3 && bb_text_equal(entry->fts_parent->fts_name, "pack") &&
           bb_text_equal(entry->fts_parent->fts_parent->fts_name, "objects") &&
           (!bb_text_starts(name, "pack-") || bb_text_ends(name, ".keep"));
}

static void remove_leftovers(char *path)
{
    FTS *walk = fts_open((char *[]){path, NULL}, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL);
    if (!walk)
        return;
    for (FTSENT *entry = fts_read(walk); entry; entry = fts_read(walk)) {
        if (entry->fts_info == FTS_D && entry->fts_level == 2 && entry->fts_namelen == 2)
            fts_set(walk, entry, FTS_SKIP); /* loose objects */
        else if (is_leftover(entry))
            unlink(entry->fts_path);
    }
    fts_close(walk);
}

/* Keeps the file as it is if that is right, so that a full disk does not stop a job needlessly. */
static int restore_file(struct bb_arena *arena, const char *path, const char *text,
                        struct bb_error *err)
{
    struct bb_bytes found = {0};
    if (bb_file_read(arena, path, strlen(text) + 1, &found, err) == 0 &&
        bb_text_equal(found.data, text))
        return 0;
    return bb_file_write(path, text, strlen(text), err);
}

static int lay_out(struct bb_arena *arena, const char *path, struct bb_error *err)
{
    static const char *const FOLDERS[] = {"objects/pack", "objects/info", "refs/heads",
                                          "refs/tags"};
    for (size_t i = 0; i < BB_COUNT(FOLDERS); i++)
        if (bb_dir_make(bb_path_join(arena, path, FOLDERS[i]), err) < 0)
            return -1;
    remove_leftovers(bb_text_copy(arena, path));
    if (restore_file(arena, bb_path_join(arena, path, "config"), CONFIG, err) < 0)
        return -1;
    return restore_file(arena, bb_path_join(arena, path, "HEAD"), "ref: refs/heads/main\n", err);
}

/* Renames it first, since half a repository could pass for a whole one. */
static int discard(struct bb_arena *arena, const struct bb_bare *bare, struct bb_error *err)
{
    const char *trash = bb_text_format(arena, "%s.damaged", bare->path);
    bb_warn(&bare->sink, "%s is damaged, and will be made again: %s", bare->path,
            bb_error_line(arena, err));
    if (bb_tree_remove(trash, err) < 0)
        return -1;
    if (rename(bare->path, trash) < 0)
        return bb_fail_errno(err, "cannot remove '%s'", bare->path);
    return bb_tree_remove(trash, err);
}

int bb_bare_update(const struct bb_bare *bare, struct bb_repo **repo,
                   int (*fill)(void *context, struct bb_error *err), void *context,
                   struct bb_error *err)
{
    struct bb_arena arena = {0};
    bool existed = bb_dir_exists(bare->path);
    int status = -1;
    for (bool last = !existed; lay_out(&arena, bare->path, err) == 0; last = true) {
        if (bb_packs_check(bare->path, err) == 0 &&
            bb_packs_tidy(bare->loop, bare->path, err) == 0 &&
            bb_repo_open(bare->path, repo, err) == 0 && fill(context, err) == 0) {
            status = bb_packs_record(bare->path, err);
            break;
        }
        if (last || err->kind != BB_ERROR_FAULT ||
            !bb_error_mentions(err, DAMAGE, BB_COUNT(DAMAGE)))
            break;
        bb_repo_free(*repo);
        *repo = NULL;
        if (discard(&arena, bare, err) < 0)
            break;
    }
    bb_arena_release(&arena);
    return status;
}

static int exclude_ref(git_reference *ref, void *context)
{
    const git_oid *target = git_reference_target(ref);
    if (target)
        bb_buf_printf(context, "^%s\n", git_oid_tostr_s(target));
    git_reference_free(ref);
    return 0;
}

static int write_revisions(struct bb_arena *arena, struct bb_repo *repo,
                           const struct bb_repo *source, const struct bb_texts *ids,
                           struct bb_buf *revisions, struct bb_error *err)
{
    struct bb_bytes cut = {.data = ""};
    const char *shallow = bb_text_format(arena, "%sshallow", git_repository_commondir(source->git));
    if (bb_file_exists(shallow) && bb_file_read(arena, shallow, SHALLOW_MAX_BYTES, &cut, err) < 0)
        return -1;
    struct bb_texts ends = bb_text_split(arena, cut.data, '\n');
    for (size_t i = 0; i < ends.len; i++)
        bb_buf_printf(revisions, "--shallow %s\n", ends.items[i]);
    for (size_t i = 0; i < ids->len; i++)
        bb_buf_printf(revisions, "%s\n", ids->items[i]);
    if (git_reference_foreach(repo->git, exclude_ref, revisions) < 0)
        return bb_fail_git(err, "cannot list the refs of '%s'", repo->path);
    return 0;
}

/* Quoted as in C, since the variable is a list that colons divide. */
static const char *borrow_objects(struct bb_arena *arena, const struct bb_repo *source)
{
    const char *path = bb_text_replace(arena, git_repository_commondir(source->git), "\\", "\\\\");
    return bb_text_format(arena, "GIT_ALTERNATE_OBJECT_DIRECTORIES=\"%sobjects\"",
                          bb_text_replace(arena, path, "\"", "\\\""));
}

int bb_bare_copy(const struct bb_bare *bare, struct bb_repo *repo, const struct bb_repo *source,
                 const struct bb_texts *ids, bool partial, struct bb_error *err)
{
    struct bb_arena arena = {0};
    struct bb_buf revisions = {0};
    int status = write_revisions(&arena, repo, source, ids, &revisions, err);
    /* With no window, the source's deltas are reused and no new ones are sought. */
    struct bb_git_call call = {
        .args = BB_TEXTS("pack-objects", "--revs", "--quiet", "--non-empty", "--delta-base-offset",
                         "--window=0", partial ? "--missing=allow-any" : "--missing=error",
                         bb_path_join(&arena, bare->path, "objects/pack/pack")),
        .git_dir = bare->path,
        .env = BB_TEXTS(borrow_objects(&arena, source)),
        .input = bb_buf_text(&revisions),
    };
    if (status == 0)
        status = bb_git_run(&arena, bare->loop, &call, NULL, err);
    bb_buf_release(&revisions);
    bb_arena_release(&arena);
    return status;
}
