#include "bisectbot/git/submodule.h"

#include "bisectbot/base/glob.h"
#include "bisectbot/base/regex.h"
#include "bisectbot/git/program.h"
#include "trees.h"

#include <string.h>

#define GITLINK "160000 commit "
#define NAME "(?!\\.\\.?(?:/|\\z))[\\w.+ ~-]+"
#define LAST_NAME "(?!\\.\\.?/*\\z)[\\w.+ -]+/*\\z"

enum {
    SUBMODULES_MAX = 1024, /* in one commit */
};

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

/* The longest start wins. It must end between two names, and what follows must stay beneath it. */
static const char *mirror_of(struct bb_arena *arena, const struct bb_texts *mirrors,
                             const char *url)
{
    const char *found = NULL;
    size_t longest = 0;
    for (size_t i = 0; i < mirrors->len; i++) {
        const char *start = mirrors->items[i];
        size_t len = strcspn(start, "\n");
        const char *replacement = start + len + (start[len] != '\0');
        while (len && (start[len - 1] == '/' || start[len - 1] == ':'))
            len--;
        if (len <= longest || strncmp(url, start, len) != 0)
            continue;
        const char *rest = bb_regex_capture(arena, "\\A[/:]((?:" NAME "(?:/|\\z))+)\\z", url + len);
        if (url[len] && !rest)
            continue;
        bool has_separator =
            !rest || bb_text_ends(replacement, "/") || bb_text_ends(replacement, ":");
        found = bb_text_format(arena, "%s%s%s", replacement, has_separator ? "" : "/",
                               rest ? rest : "");
        longest = len;
    }
    return found;
}

static void apply_rules(struct bb_arena *arena, const struct bb_superproject *parent,
                        struct bb_submodule *submodule)
{
    struct bb_globs skip = bb_globs_compile(arena, &parent->config->skip);
    /* A glob matches a folder by what is in it. */
    submodule->skipped =
        bb_globs_match(&skip, bb_text_format(arena, "%s%s/.git", parent->path, submodule->path));
    const char *public_url = bb_git_public_url(arena, submodule->url);
    const char *mirror = mirror_of(arena, &parent->config->mirrors, public_url);
    const char *place = place_of(arena, parent->top_url);
    bool is_beside = place && bb_text_equal(place_of(arena, submodule->url), place);
    /* A relative address has inherited any password in its parent's. */
    if (!is_beside)
        submodule->url = public_url;
    submodule->fetch_url = mirror ? mirror : submodule->url;
    submodule->trusted = mirror || is_beside;
    if (!submodule->trusted && !bb_regex_capture(arena, "\\A(https?|git)://", public_url))
        submodule->refusal =
            bb_text_format(arena,
                           "the submodule %s%s is at %s, which is not a public address and does "
                           "not have the upstream's owner or folder",
                           parent->path, submodule->path, public_url);
}

/* What git prints, in pieces that it ends with NULs. Unless `must_pass`, failing means none. */
static int ask_git(struct bb_arena *arena, struct bb_loop *loop, const struct bb_git_call *call,
                   bool must_pass, struct bb_texts *pieces, struct bb_error *err)
{
    struct bb_command command = bb_git_command(arena, call);
    struct bb_capture capture;
    if (bb_process_run(arena, loop, &command, NULL, &capture, err) < 0)
        return -1;
    if (must_pass ? capture.status.code : capture.status.signal)
        return bb_fail(err, "git ended with code %d: %s", capture.status.code,
                       bb_text_trim(arena, capture.err));
    for (size_t at = 0; at < capture.out_len; at += strlen(capture.out + at) + 1)
        BB_PUSH(arena, pieces, capture.out + at);
    return 0;
}

/* `settings` holds "KEY\nVALUE" entries. */
static const char *find_setting(const struct bb_texts *settings, const char *start)
{
    for (size_t i = 0; i < settings->len; i++)
        if (bb_text_starts(settings->items[i], start))
            return settings->items[i] + strlen(start);
    return NULL;
}

/* Fills in the name and the address, unless the submodule is never to be updated. */
static void read_settings(struct bb_arena *arena, const struct bb_texts *settings,
                          struct bb_submodule *submodule)
{
    const char *end = bb_text_format(arena, ".path\n%s", submodule->path);
    for (size_t i = 0; i < settings->len && !submodule->url; i++) {
        const char *entry = settings->items[i];
        if (!entry || !bb_text_ends(entry, end))
            continue;
        const char *section = bb_text_slice(arena, entry, strlen(entry) - strlen(end));
        if (!bb_text_starts(section, "submodule.") ||
            find_setting(settings, bb_text_format(arena, "%s.update\nnone", section)))
            continue;
        submodule->name = section + strlen("submodule.");
        submodule->url = find_setting(settings, bb_text_format(arena, "%s.url\n", section));
    }
}

int bb_submodules_list(struct bb_arena *arena, struct bb_loop *loop,
                       const struct bb_superproject *parent, struct bb_submodules *submodules,
                       struct bb_error *err)
{
    const char *blob = bb_text_format(arena, "%s:.gitmodules", parent->commit);
    struct bb_git_call config = {
        .args = BB_TEXTS("config", "-z", "--no-includes", "--list", "--blob", blob),
        .git_dir = parent->git_dir};
    struct bb_git_call tree = {.args = BB_TEXTS("ls-tree", "-z", "-r", "-d", parent->commit),
                               .git_dir = parent->git_dir};
    struct bb_texts settings = {0}, entries = {0};
    *submodules = (struct bb_submodules){0};
    if (ask_git(arena, loop, &config, false, &settings, err) < 0 ||
        ask_git(arena, loop, &tree, true, &entries, err) < 0)
        return bb_error_wrap(err, "cannot list the submodules of %.10s", parent->commit);
    for (size_t i = 0; i < entries.len; i++) {
        if (!bb_text_starts(entries.items[i], GITLINK))
            continue;
        const char *id = entries.items[i] + strlen(GITLINK);
        struct bb_submodule submodule = {.path = id + GIT_OID_HEXSZ + 1,
                                         .commit = bb_text_slice(arena, id, GIT_OID_HEXSZ)};
        read_settings(arena, &settings, &submodule);
        if (!submodule.url || !bb_path_is_inside(submodule.path))
            continue;
        if (submodules->len == SUBMODULES_MAX)
            return bb_fail(err, "%.10s has more than %d submodules", parent->commit,
                           SUBMODULES_MAX);
        submodule.url = resolve_url(arena, parent->url, submodule.url);
        apply_rules(arena, parent, &submodule);
        BB_PUSH(arena, submodules, submodule);
    }
    return 0;
}

struct bb_texts bb_submodule_variables(const struct bb_submodule *submodule)
{
    static const char *const trusted[] = {"GIT_ALLOW_PROTOCOL=http:https:ssh:git:file"};
    /* curl looks for passwords in the home folder. A bare name is unset. */
    static const char *const anonymous[] = {"GIT_ALLOW_PROTOCOL=http:https:git",
                                            "GIT_CONFIG_GLOBAL=/dev/null",
                                            "GIT_CONFIG_NOSYSTEM=1",
                                            "GIT_CONFIG_PARAMETERS",
                                            "GIT_CONFIG_COUNT",
                                            "GIT_SSL_CERT",
                                            "HOME=/dev/null",
                                            "NETRC"};
    return submodule->trusted ? BB_TEXTS_OF(trusted) : BB_TEXTS_OF(anonymous);
}

struct moves {
    struct bb_arena *arena;
    struct bb_globs ignore;
    const char *path; /* of the last submodule that moved */
    size_t changes;
};

static int count_change(void *context, const struct bb_path_change *change, struct bb_error *err)
{
    struct moves *moves = context;
    (void)err;
    if (bb_globs_match(&moves->ignore, change->path))
        return 0;
    moves->changes++;
    if (change->modes[0] == GIT_FILEMODE_COMMIT && change->modes[1] == GIT_FILEMODE_COMMIT)
        moves->path = bb_text_copy(moves->arena, change->path);
    return 0;
}

int bb_repo_moved_submodule(struct bb_arena *arena, struct bb_repo *repo, const char *parent,
                            const char *commit, const struct bb_texts *ignore, const char **path,
                            struct bb_error *err)
{
    struct moves moves = {.arena = arena, .ignore = bb_globs_compile(arena, ignore)};
    int status = bb_trees_compare(repo, parent, commit,
                                  &(struct bb_change_visitor){count_change, &moves}, err);
    *path = moves.changes == 1 ? moves.path : NULL;
    return status;
}

int bb_repo_set_gitlink(struct bb_arena *arena, struct bb_repo *repo, const char *onto,
                        const char *path, const char *target, const char **commit,
                        struct bb_error *err)
{
    git_tree_update update = {
        .action = GIT_TREE_UPDATE_UPSERT, .filemode = GIT_FILEMODE_COMMIT, .path = path};
    git_tree *before = NULL;
    git_oid parent, after, written;
    if (bb_oid_parse(onto, &parent, err) < 0 || bb_oid_parse(target, &update.id, err) < 0 ||
        bb_repo_lookup_tree(repo, onto, &before, err) < 0)
        return -1;
    int code = git_tree_create_updated(&after, repo->git, before, 1, &update);
    git_tree_free(before);
    if (code < 0)
        return bb_fail_git(err, "cannot move the submodule '%s' of %s", path, onto);
    if (bb_repo_write_commit(repo, "submodule", &after, &parent, &written, err) < 0)
        return -1;
    *commit = bb_oid_text(arena, &written);
    return 0;
}
