/* Submodules are fetched outside the sandbox, into shallow copies that the slots share. Their
 * addresses are read from the commit and never from the tree. */
#include "tree.h"

#include "bisectbot/git/program.h"
#include "bisectbot/git/submodule.h"

#include <string.h>
#include <unistd.h>

enum {
    DEPTH_MAX = 8,
    NAME_DIGITS = 16,
};

static int fetch(const struct bb_slot *slot, const struct bb_submodule *submodule,
                 const char *git_dir, const char *depth, const char *refspec, struct bb_error *err)
{
    struct bb_git_call call = {.args = BB_TEXTS("fetch", "-q", "--no-tags", "--no-write-fetch-head",
                                                "--no-auto-gc", "--no-recurse-submodules", depth,
                                                "--", submodule->fetch_url, refspec),
                               .git_dir = git_dir,
                               .env = bb_submodule_variables(submodule),
                               .timeout_ms = slot->config->build.timeout_ms,
                               .user_config = true};
    return bb_git_run(slot->arena, slot->loop, &call, NULL, err);
}

static int fetch_commit(const struct bb_slot *slot, const struct bb_submodule *submodule,
                        const char *git_dir, bool *exists, struct bb_error *err)
{
    struct bb_arena *arena = slot->arena;
    const char *ref = bb_text_format(arena, "refs/held/%s", submodule->commit);
    const char *shallow = bb_path_join(arena, git_dir, "shallow");
    struct bb_git_call init = {.args = BB_TEXTS("init", "-q", "--bare", "--template=", git_dir)};
    struct bb_git_call hold = {.args = BB_TEXTS("update-ref", ref, submodule->commit),
                               .git_dir = git_dir};
    struct bb_command command = bb_git_command(arena, &hold);
    struct bb_capture held;
    *exists = true;
    if (bb_file_exists(bb_path_join(arena, git_dir, ref)))
        return 0;
    bb_slot_note(slot, BB_EVENT_DETAIL, "fetching %s",
                 bb_git_public_url(arena, submodule->fetch_url));
    /* We hold the copy's lock, so git's own is left over from a kill. */
    unlink(bb_text_format(arena, "%s.lock", shallow));
    if (bb_git_run(arena, slot->loop, &init, NULL, err) < 0)
        return -1;
    if (fetch(slot, submodule, git_dir, "--depth=1",
              bb_text_format(arena, "%s:%s", submodule->commit, ref), err) == 0)
        return 0;
    /* Not every server gives out commits by id. If this works, the network is not to blame. */
    if (fetch(slot, submodule, git_dir, bb_file_exists(shallow) ? "--unshallow" : "--force",
              "+refs/heads/*:refs/heads/*", err) < 0 ||
        bb_process_run(arena, slot->loop, &command, NULL, &held, err) < 0)
        return -1;
    *exists = held.status.code == 0;
    return 0;
}

/* Fills in `source`, or ends the work as untestable. */
static int obtain(struct bb_work *work, const struct bb_submodule *submodule, const char *path,
                  struct bb_source *source, struct bb_error *err)
{
    const struct bb_slot *slot = work->slot;
    struct bb_arena *arena = slot->arena;
    if (submodule->refusal) {
        bb_work_end(work, BB_STEP_BUILD, BB_ENDED_UNTESTABLE,
                    bb_text_format(arena, "%s\n", submodule->refusal));
        return 0;
    }
    const char *name =
        bb_text_slice(arena, bb_stamp_key(slot, BB_TEXTS(submodule->url)), NAME_DIGITS);
    *source = (struct bb_source){bb_text_format(arena, "%s/%s.git", slot->shared, name),
                                 submodule->commit, submodule->url};
    bool exists = false;
    int lock = -1;
    if (bb_slot_lock_shared(slot, name, &lock, err) < 0)
        return -1;
    int status = fetch_commit(slot, submodule, source->git_dir, &exists, err);
    close(lock);
    if (status < 0) {
        bb_error_wrap(err, "cannot fetch the submodule '%s'", path);
        return bb_error_hint(err,
                             "check that git on this runner can fetch %s%s. You can also give it a "
                             "mirror, or skip it, under upstream.submodules",
                             bb_git_public_url(arena, submodule->fetch_url),
                             submodule->trusted ? ""
                                                : " with no credentials and no git configuration");
    }
    if (!exists)
        bb_work_end(work, BB_STEP_BUILD, BB_ENDED_UNTESTABLE,
                    bb_text_format(arena, "the submodule %s no longer has the commit %s\n", path,
                                   submodule->commit));
    return 0;
}

/* A submodule that lies in a kept folder is still cleaned, apart from patterns that reach into it.
 */
static struct bb_texts patterns_inside(struct bb_arena *arena, const struct bb_texts *keep,
                                       const char *path)
{
    struct bb_texts inside = {0};
    const char *start = bb_text_format(arena, "/%s/", path);
    for (size_t i = 0; i < keep->len; i++) {
        if (bb_text_starts(keep->items[i], start))
            BB_PUSH(arena, &inside, keep->items[i] + strlen(start) - 1);
        else if (bb_text_starts(keep->items[i], "/**/"))
            BB_PUSH(arena, &inside, keep->items[i]);
    }
    return inside;
}

static int descend(struct bb_work *work, struct bb_superproject project,
                   const struct bb_checkout *parent, int depth, struct bb_error *err)
{
    const struct bb_slot *slot = work->slot;
    struct bb_arena *arena = slot->arena;
    struct bb_submodules submodules;
    if (!bb_file_exists(bb_path_join(arena, parent->dir, ".gitmodules")))
        return 0;
    if (depth >= DEPTH_MAX)
        return bb_fail(err, "submodules are nested more than %d deep", DEPTH_MAX);
    project.git_dir = parent->source.git_dir;
    project.commit = parent->source.commit;
    project.url = parent->source.url;
    if (bb_submodules_list(arena, slot->loop, &project, &submodules, err) < 0)
        return -1;
    BB_EACH (const struct bb_submodule, submodule, &submodules) {
        const char *path = bb_text_format(arena, "%s%s", project.path, submodule->path);
        struct bb_checkout checkout = {.dir = bb_path_join(arena, parent->dir, submodule->path),
                                       .keep =
                                           patterns_inside(arena, &parent->keep, submodule->path)};
        struct bb_superproject inner = project;
        struct bb_capture capture;
        inner.path = bb_text_format(arena, "%s/", path);
        if (submodule->skipped) {
            if (bb_tree_script(slot,
                               BB_TEXTS("skip", parent->dir, submodule->name, submodule->path),
                               &capture, err) < 0)
                return -1;
            continue;
        }
        if (obtain(work, submodule, path, &checkout.source, err) < 0 ||
            (!bb_work_ended(work) && (bb_tree_checkout(slot, &checkout, err) < 0 ||
                                      descend(work, inner, &checkout, depth + 1, err) < 0)))
            return -1;
        if (bb_work_ended(work))
            break;
    }
    return 0;
}

int bb_tree_checkout_submodules(struct bb_work *work, const struct bb_checkout *checkout,
                                struct bb_error *err)
{
    struct bb_submodules_config config = work->slot->config->upstream.submodules;
    /* Its paths are the upstream's. */
    if (work->request->build.sibling)
        config.skip = (struct bb_texts){0};
    struct bb_superproject top = {.path = "", .top_url = checkout->source.url, .config = &config};
    return descend(work, top, checkout, 0, err);
}
