/* Opening repositories, and what they say about themselves. */
#include "libgit.h"

#include "bisectbot/git/program.h"

#include <stdlib.h>
#include <string.h>

enum {
    CACHE_BYTES = 32 << 20,
    CACHED_TREE_BYTES = 1 << 20,
};

void bb_git_add_cause(struct bb_error *err)
{
    const git_error *last = git_error_last();
    if (last && last->message)
        bb_error_push_cause(err, "%s", last->message);
}

const char *bb_oid_text(struct bb_arena *arena, const git_oid *oid)
{
    char text[GIT_OID_HEXSZ];
    git_oid_fmt(text, oid);
    return bb_text_slice(arena, text, sizeof(text));
}

int bb_oid_parse(const char *id, git_oid *oid, struct bb_error *err)
{
    if (!id || !bb_text_is_hex(id, GIT_OID_HEXSZ, GIT_OID_HEXSZ) || git_oid_fromstr(oid, id) < 0)
        return bb_fail(err, "'%s' is not a full commit id", id ? id : "");
    return 0;
}

/* Each repository holds one reference to the library. */
static struct bb_repo *repo_new(void)
{
    /* These change nothing that reading a repository depends on. */
    const char *extensions[] = {"worktreeconfig", "partialclone", "preciousobjects",
                                "relativeworktrees"};
    if (git_libgit2_init() == 1) {
        git_libgit2_opts(GIT_OPT_SET_EXTENSIONS, extensions, BB_COUNT(extensions));
        /* In containers the checkout is often another user's, and libgit2 runs nothing from it. */
        git_libgit2_opts(GIT_OPT_SET_OWNER_VALIDATION, 0);
        /* zlib's checksum already finds damage, and hashing again doubles the time of a diff. */
        git_libgit2_opts(GIT_OPT_ENABLE_STRICT_HASH_VERIFICATION, 0);
        git_libgit2_opts(GIT_OPT_SET_CACHE_MAX_SIZE, (ssize_t)CACHE_BYTES);
        git_libgit2_opts(GIT_OPT_SET_CACHE_OBJECT_LIMIT, GIT_OBJECT_TREE,
                         (size_t)CACHED_TREE_BYTES);
        /* The user's settings must not change what a revert gives. */
        for (int level = GIT_CONFIG_LEVEL_SYSTEM; level <= GIT_CONFIG_LEVEL_GLOBAL; level++)
            git_libgit2_opts(GIT_OPT_SET_SEARCH_PATH, level, "");
    }
    struct bb_repo *repo = bb_alloc(1, sizeof(*repo));
    repo->prefix = "";
    return repo;
}

/* `*repo` is NULL if there is none. */
static int open_with(const char *path, unsigned flags, struct bb_repo **repo, struct bb_error *err)
{
    struct bb_repo *opened = repo_new();
    int code = git_repository_open_ext(&opened->git, path, flags, NULL);
    *repo = NULL;
    if (code < 0) {
        int status = code == GIT_ENOTFOUND
                         ? 0
                         : bb_fail_git(err, "cannot open the git repository at '%s'", path);
        bb_repo_free(opened);
        return status;
    }
    const char *git_dir = git_repository_path(opened->git);
    opened->path = bb_text_slice(&opened->arena, git_dir, strlen(git_dir) - 1);
    *repo = opened;
    return 0;
}

int bb_repo_open(const char *git_dir, struct bb_repo **repo, struct bb_error *err)
{
    if (open_with(git_dir, GIT_REPOSITORY_OPEN_NO_SEARCH, repo, err) < 0)
        return -1;
    return *repo ? 0 : bb_fail(err, "'%s' is not a git repository", git_dir);
}

static bool head_has(struct bb_repo *repo, const char *path)
{
    git_oid head;
    git_object *object = NULL;
    if (git_reference_name_to_id(&head, repo->git, "HEAD") < 0)
        return false;
    const char *spec = bb_text_format(&repo->arena, "%s:%s", git_oid_tostr_s(&head), path);
    bool found = git_revparse_single(&object, repo->git, spec) == 0;
    git_object_free(object);
    return found;
}

/* A folder of which nothing is committed merely lies inside someone's checkout. */
static bool locate(struct bb_repo *repo, const char *dir)
{
    const char *work_dir = git_repository_workdir(repo->git);
    char *top = work_dir ? realpath(work_dir, NULL) : NULL, *real = realpath(dir, NULL);
    bool belongs = top && real && bb_text_starts(real, top);
    if (belongs && !bb_text_equal(real, top)) {
        const char *inner = real + strlen(top) + !bb_text_equal(top, "/");
        repo->prefix = bb_text_format(&repo->arena, "%s/", inner);
        belongs = head_has(repo, inner);
    }
    free(top);
    free(real);
    return belongs;
}

int bb_repo_open_checkout(const char *dir, struct bb_repo **repo, struct bb_error *err)
{
    if (open_with(dir, 0, repo, err) < 0)
        return -1;
    if (*repo && !locate(*repo, dir)) {
        bb_repo_free(*repo);
        *repo = NULL;
    }
    return 0;
}

void bb_repo_free(struct bb_repo *repo)
{
    if (!repo)
        return;
    git_repository_free(repo->git);
    bb_arena_release(&repo->arena);
    free(repo);
    git_libgit2_shutdown();
}

const char *bb_repo_path(const struct bb_repo *repo)
{
    return repo->path;
}

const char *bb_repo_prefix(const struct bb_repo *repo)
{
    return repo->prefix;
}

bool bb_repo_is_shallow(const struct bb_repo *repo)
{
    /* libgit2's own answer is wrong for a linked worktree. */
    struct bb_arena arena = {0};
    bool shallow =
        bb_file_exists(bb_text_format(&arena, "%sshallow", git_repository_commondir(repo->git)));
    bb_arena_release(&arena);
    return shallow;
}

/* From the configuration itself: libgit2 1.5 leaks when it loads a remote. */
const char *bb_repo_remote_url(struct bb_arena *arena, struct bb_repo *repo)
{
    git_config *config = NULL;
    git_config_iterator *entries = NULL;
    git_config_entry *entry = NULL;
    const char *url = NULL;
    if (git_repository_config_snapshot(&config, repo->git) == 0)
        git_config_iterator_new(&entries, config);
    while (entries && git_config_next(&entry, entries) == 0) {
        bool origin = bb_text_equal(entry->name, "remote.origin.url");
        if (origin ||
            (!url && bb_text_starts(entry->name, "remote.") && bb_text_ends(entry->name, ".url")))
            url = bb_text_copy(arena, entry->value);
        if (origin)
            break;
    }
    git_config_iterator_free(entries);
    git_config_free(config);
    return url;
}

const char *bb_repo_slug(struct bb_arena *arena, struct bb_repo *repo)
{
    const char *url = bb_repo_remote_url(arena, repo);
    return url ? bb_git_url_slug(arena, url) : NULL;
}

const char *bb_repo_identity(struct bb_arena *arena, const char *dir)
{
    struct bb_repo *checkout = NULL;
    struct bb_error ignored;
    if (bb_repo_open_checkout(dir, &checkout, &ignored) < 0 || !checkout)
        return dir;
    const char *url = bb_repo_remote_url(arena, checkout), *identity = dir;
    if (url) {
        url = bb_git_public_url(arena, url);
        size_t len = strlen(url) - (bb_text_ends(url, ".git") ? strlen(".git") : 0);
        identity = bb_text_format(arena, "%.*s\n%s", (int)len, url, bb_repo_prefix(checkout));
    }
    bb_repo_free(checkout);
    return identity;
}
