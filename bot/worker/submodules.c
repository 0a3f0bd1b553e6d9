/* Submodules are fetched outside the sandbox, into shallow mirrors that the slots share. Their
 * addresses are read from the commit and never from the tree. No one has reviewed that commit, so
 * only an address beside the configured repository gets the runner's credentials and its disk. */
#include "tree.h"

#include "bisectbot/base/regex.h"
#include "bisectbot/git/program.h"

#include <string.h>
#include <unistd.h>

#define GITLINK "160000 commit "
#define LAST_NAME "(?!\\.\\.?/*\\z)[\\w.+ -]+/*\\z"

enum {
    DEPTH_MAX = 8,
    SUBMODULES_MAX = 1024, /* in one commit */
    ID_DIGITS = 40,
    NAME_DIGITS = 16,
};

struct submodule {
    const char *path;
    struct bb_source source;
    bool trusted;
};

struct submodules {
    struct submodule *items;
    size_t len, cap;
};

static int capture_git(const struct bb_slot *slot, const char *git_dir, struct bb_texts args,
                       struct bb_capture *capture, struct bb_error *err)
{
    struct bb_git_call call = {.args = args, .git_dir = git_dir};
    struct bb_command command = bb_git_command(slot->arena, &call);
    return bb_process_run(slot->arena, slot->loop, &command, NULL, capture, err);
}

static const char *resolve_url(struct bb_arena *arena, const char *base, const char *url)
{
    if (!base || !(bb_text_starts(url, "./") || bb_text_starts(url, "../")))
        return url;
    size_t len = strlen(base);
    char separator = '/';
    while (len > 1 && base[len - 1] == '/')
        len--;
    for (; bb_text_starts(url, "./") || bb_text_starts(url, "../"); url = strchr(url, '/') + 1) {
        if (url[1] != '.')
            continue;
        while (len > 0 && base[len - 1] != '/' && base[len - 1] != ':')
            len--;
        if (len > 0)
            separator = base[--len];
    }
    return bb_text_format(arena, "%.*s%c%s", (int)len, base, separator, url);
}

/* `settings` holds "KEY\nVALUE" entries. */
static const char *find_setting(const struct bb_texts *settings, const char *start)
{
    for (size_t i = 0; i < settings->len; i++)
        if (bb_text_starts(settings->items[i], start))
            return settings->items[i] + strlen(start);
    return NULL;
}

static const char *url_of(struct bb_arena *arena, const struct bb_texts *settings, const char *path)
{
    const char *end = bb_text_format(arena, ".path\n%s", path);
    for (size_t i = 0; i < settings->len; i++) {
        const char *entry = settings->items[i];
        if (!bb_text_ends(entry, end))
            continue;
        const char *name = bb_text_slice(arena, entry, strlen(entry) - strlen(end));
        if (!find_setting(settings, bb_text_format(arena, "%s.update\nnone", name)))
            return find_setting(settings, bb_text_format(arena, "%s.url\n", name));
    }
    return NULL;
}

static int list_submodules(const struct bb_slot *slot, const struct bb_source *parent,
                           struct submodules *found, struct bb_error *err)
{
    struct bb_arena *arena = slot->arena;
    struct bb_capture config, tree;
    const char *blob = bb_text_format(arena, "%s:.gitmodules", parent->commit);
    if (capture_git(slot, parent->git_dir,
                    BB_TEXTS("config", "-z", "--no-includes", "--list", "--blob", blob), &config,
                    err) < 0 ||
        capture_git(slot, parent->git_dir, BB_TEXTS("ls-tree", "-z", "-r", "-d", parent->commit),
                    &tree, err) < 0)
        return -1;
    if (tree.status.code || config.status.signal) {
        bb_fail(err, "cannot list the submodules of %.10s", parent->commit);
        return bb_launch_explain(slot, &tree, err);
    }
    struct bb_texts settings = bb_tree_list(arena, config.out, config.out_len);
    struct bb_texts entries = bb_tree_list(arena, tree.out, tree.out_len);
    for (size_t i = 0; i < entries.len; i++) {
        if (!bb_text_starts(entries.items[i], GITLINK))
            continue;
        const char *id = entries.items[i] + strlen(GITLINK), *path = id + ID_DIGITS + 1;
        const char *url = url_of(arena, &settings, path);
        if (!url || !bb_path_is_inside(path))
            continue;
        struct bb_source source = {.commit = bb_text_slice(arena, id, ID_DIGITS),
                                   .url = resolve_url(arena, parent->url, url)};
        BB_PUSH(arena, found, (struct submodule){.path = path, .source = source});
    }
    if (found->len > SUBMODULES_MAX)
        return bb_fail(err, "%.10s has more than %d submodules", parent->commit, SUBMODULES_MAX);
    return 0;
}

/* The host and owner, or the parent folder. NULL for an address that could lead out of it. */
static const char *place_of(struct bb_arena *arena, const char *url)
{
    if (!url)
        return NULL;
    const char *folder = bb_regex_capture(arena, "\\A(?:file://)?(/(?:.*/)?)" LAST_NAME, url);
    const char *owner = bb_regex_capture(
        arena, "\\A(?:https?|ssh|git)://(?:[\\w.~:%+=-]+@)?([\\w.:-]+/(?:.*/)?)" LAST_NAME, url);
    const char *short_form =
        bb_regex_capture(arena, "\\A(?:[\\w.-]+@)?([\\w.-]+:(?!//)(?:.*/)?)" LAST_NAME, url);
    if (short_form)
        return bb_text_replace(arena, short_form, ":", "/");
    return folder ? folder : owner;
}

static bool can_be_anonymous(struct bb_arena *arena, const char *url)
{
    return bb_regex_capture(arena, "\\A(https?|git)://", url) != NULL;
}

static int fetch(const struct bb_slot *slot, const struct submodule *submodule, const char *depth,
                 const char *refspec, struct bb_error *err)
{
    const struct bb_source *source = &submodule->source;
    /* curl looks for passwords in the home folder. A bare name is unset. */
    struct bb_texts anonymous =
        BB_TEXTS("GIT_ALLOW_PROTOCOL=http:https:git", "NETRC", "GIT_SSL_CERT",
                 bb_text_format(slot->arena, "HOME=%s", source->git_dir));
    struct bb_texts trusted = BB_TEXTS("GIT_ALLOW_PROTOCOL=http:https:ssh:git:file");
    struct bb_git_call call = {.args = BB_TEXTS("fetch", "-q", "--no-tags", "--no-write-fetch-head",
                                                "--no-auto-gc", "--no-recurse-submodules", depth,
                                                "--", source->url, refspec),
                               .git_dir = source->git_dir,
                               .env = submodule->trusted ? trusted : anonymous,
                               .timeout_ms = slot->config->build.timeout_ms,
                               .user_config = submodule->trusted};
    return bb_git_run(slot->arena, slot->loop, &call, NULL, err);
}

static int fetch_commit(const struct bb_slot *slot, const struct submodule *submodule, bool *exists,
                        struct bb_error *err)
{
    const struct bb_source *source = &submodule->source;
    struct bb_arena *arena = slot->arena;
    const char *ref = bb_text_format(arena, "refs/held/%s", source->commit);
    const char *shallow = bb_path_join(arena, source->git_dir, "shallow");
    struct bb_git_call init = {
        .args = BB_TEXTS("init", "-q", "--bare", "--template=", source->git_dir)};
    struct bb_capture held;
    *exists = true;
    if (bb_file_exists(bb_path_join(arena, source->git_dir, ref)))
        return 0;
    bb_slot_note(slot, BB_EVENT_DETAIL, "fetching %s", bb_git_public_url(arena, source->url));
    /* We hold the mirror's lock, so git's own is left over from a kill. */
    unlink(bb_text_format(arena, "%s.lock", shallow));
    if (bb_git_run(arena, slot->loop, &init, NULL, err) < 0)
        return -1;
    if (fetch(slot, submodule, "--depth=1", bb_text_format(arena, "%s:%s", source->commit, ref),
              err) == 0)
        return 0;
    /* Not every server gives out commits by id. If this works, the network is not to blame. */
    if (fetch(slot, submodule, bb_file_exists(shallow) ? "--unshallow" : "--force",
              "+refs/heads/*:refs/heads/*", err) < 0 ||
        capture_git(slot, source->git_dir, BB_TEXTS("update-ref", ref, source->commit), &held,
                    err) < 0)
        return -1;
    *exists = held.status.code == 0;
    return 0;
}

static int mirror(const struct bb_slot *slot, struct submodule *submodule, bool *exists,
                  struct bb_error *err)
{
    struct bb_source *source = &submodule->source;
    const char *name =
        bb_text_slice(slot->arena, bb_stamp_key(slot, BB_TEXTS(source->url)), NAME_DIGITS);
    source->git_dir = bb_text_format(slot->arena, "%s/%s.git", slot->shared, name);
    int lock = -1;
    if (bb_slot_lock_shared(slot, name, &lock, err) < 0)
        return -1;
    int status = fetch_commit(slot, submodule, exists, err);
    close(lock);
    if (status == 0)
        return 0;
    bb_error_wrap(err, "cannot fetch the submodule '%s'", submodule->path);
    return bb_error_hint(err, "check that git on this runner can fetch %s%s",
                         bb_git_public_url(slot->arena, source->url),
                         submodule->trusted ? "" : " with no credentials and no git configuration");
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

/* Mirrors the submodule's commit, or ends the work as untestable. */
static int obtain(struct bb_work *work, const char *trusted_place, struct submodule *submodule,
                  struct bb_error *err)
{
    struct bb_arena *arena = work->slot->arena;
    struct bb_source *source = &submodule->source;
    const char *objection = NULL;
    bool exists = false;
    submodule->trusted =
        trusted_place && bb_text_equal(place_of(arena, source->url), trusted_place);
    /* A relative address has inherited any password in its parent's. */
    if (!submodule->trusted)
        source->url = bb_git_public_url(arena, source->url);
    if (!submodule->trusted && !can_be_anonymous(arena, source->url))
        objection = bb_text_format(
            arena, "is at %s, which is neither public nor beside the upstream", source->url);
    else if (mirror(work->slot, submodule, &exists, err) < 0)
        return -1;
    else if (!exists)
        objection = bb_text_format(arena, "no longer has the commit %s", source->commit);
    if (objection)
        bb_work_end(work, BB_STEP_BUILD, BB_ENDED_UNTESTABLE,
                    bb_text_format(arena, "the submodule %s %s\n", submodule->path, objection));
    return 0;
}

static int descend(struct bb_work *work, const char *trusted_place,
                   const struct bb_checkout *parent, int depth, struct bb_error *err)
{
    const struct bb_slot *slot = work->slot;
    struct submodules submodules = {0};
    if (!bb_file_exists(bb_path_join(slot->arena, parent->dir, ".gitmodules")))
        return 0;
    if (depth >= DEPTH_MAX)
        return bb_fail(err, "submodules are nested more than %d deep", DEPTH_MAX);
    if (list_submodules(slot, &parent->source, &submodules, err) < 0)
        return -1;
    for (size_t i = 0; i < submodules.len && !bb_work_ended(work); i++) {
        struct submodule *submodule = &submodules.items[i];
        if (obtain(work, trusted_place, submodule, err) < 0)
            return -1;
        struct bb_checkout checkout = {
            submodule->source, bb_path_join(slot->arena, parent->dir, submodule->path),
            patterns_inside(slot->arena, &parent->keep, submodule->path)};
        if (!bb_work_ended(work) && (bb_tree_checkout(slot, &checkout, err) < 0 ||
                                     descend(work, trusted_place, &checkout, depth + 1, err) < 0))
            return -1;
    }
    return 0;
}

int bb_tree_checkout_submodules(struct bb_work *work, const struct bb_checkout *checkout,
                                struct bb_error *err)
{
    return descend(work, place_of(work->slot->arena, checkout->source.url), checkout, 0, err);
}
