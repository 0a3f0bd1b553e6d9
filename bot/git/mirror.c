#include "bisectbot/git/mirror.h"

#include "bisectbot/base/regex.h"
#include "bisectbot/git/program.h"
#include "libgit.h"
#include "packs.h"
#include "remote.h"

#include <stdlib.h>
#include <string.h>

enum {
    LOOSE_REFS_MAX = 200,
    SHORT_ID_MIN = 7,
};

struct bb_mirror {
    struct bb_arena arena;
    struct bb_remote remote;
    struct bb_bare bare;
    struct bb_repo *repo;
    const char *branch, *tip;
};

struct refs {
    struct bb_remote_ref *items;
    size_t len, cap;
};

static bool has_object(const struct bb_mirror *mirror, const char *id)
{
    git_odb *objects = NULL;
    git_oid oid;
    bool found = git_oid_fromstr(&oid, id) == 0 &&
                 git_repository_odb(&objects, mirror->repo->git) == 0 &&
                 git_odb_exists_ext(objects, &oid, GIT_ODB_LOOKUP_NO_REFRESH);
    git_odb_free(objects);
    return found;
}

static bool is_current(const struct bb_mirror *mirror, const struct bb_remote_ref *ref)
{
    git_oid oid;
    return git_reference_name_to_id(&oid, mirror->repo->git, ref->name) == 0 &&
           git_oid_streq(&oid, ref->id) == 0 && has_object(mirror, ref->id);
}

static int set_ref(struct bb_mirror *mirror, const struct bb_remote_ref *ref, struct bb_error *err)
{
    git_reference *written = NULL;
    git_oid oid;
    if (bb_oid_parse(ref->id, &oid, err) < 0)
        return -1;
    if (git_reference_create(&written, mirror->repo->git, ref->name, &oid, true, NULL) < 0)
        return bb_fail_git(err, "cannot record %s of %s", ref->name, mirror->remote.shown);
    git_reference_free(written);
    return 0;
}

/* Fetches these refs of the remote. It needs the lock. */
static int copy_refs(struct bb_mirror *mirror, const struct refs *refs, struct bb_error *err)
{
    struct bb_texts missing = {0};
    BB_EACH (const struct bb_remote_ref, ref, refs)
        if (!has_object(mirror, ref->id))
            BB_PUSH(&mirror->arena, &missing, ref->id);
    if (missing.len &&
        bb_remote_fetch(&mirror->remote, &mirror->bare, mirror->repo, &missing, err) < 0)
        return -1;
    BB_EACH (const struct bb_remote_ref, ref, refs)
        if (set_ref(mirror, ref, err) < 0)
            return -1;
    struct bb_git_call pack = {.args = BB_TEXTS("pack-refs", "--all"),
                               .git_dir = mirror->bare.path};
    return refs->len > LOOSE_REFS_MAX
               ? bb_git_run(&mirror->arena, mirror->bare.loop, &pack, NULL, err)
               : 0;
}

/* The remote's refs of this name, or under it if it ends in a slash, that the mirror lacks. */
static void add_outdated(struct bb_mirror *mirror, const char *name, struct refs *refs)
{
    bool folder = bb_text_ends(name, "/");
    BB_EACH (const struct bb_remote_ref, ref, &mirror->remote.refs)
        if ((folder ? bb_text_starts(ref->name, name) : bb_text_equal(ref->name, name)) &&
            !is_current(mirror, ref))
            BB_PUSH(&mirror->arena, refs, *ref);
}

static int fetch_refs(struct bb_mirror *mirror, const struct refs *refs, struct bb_error *err)
{
    if (!refs->len)
        return 0;
    int status = bb_bare_lock(&mirror->bare, err);
    if (status == 0)
        status = copy_refs(mirror, refs, err);
    if (status == 0)
        status = bb_packs_record(mirror->bare.path, err);
    bb_bare_unlock(&mirror->bare);
    return status;
}

static int fetch_named(struct bb_mirror *mirror, const char *name, struct bb_error *err)
{
    struct refs refs = {0};
    add_outdated(mirror, name, &refs);
    return fetch_refs(mirror, &refs, err);
}

/* A branch or tag that the remote has moved or deleted must not resolve as it did. A branch's old
 * commit is kept, so that the next fetch of that branch starts from it. */
static int drop_if_stale(struct bb_mirror *mirror, const char *name, const char *followed,
                         struct bb_error *err)
{
    const struct bb_remote_ref *theirs = bb_remote_find(&mirror->remote, name);
    bool is_branch = bb_text_starts(name, "refs/heads/");
    git_oid old;
    if (git_reference_name_to_id(&old, mirror->repo->git, name) < 0 ||
        !has_object(mirror, bb_oid_text(&mirror->arena, &old)))
        return bb_fail(err, "%s is corrupt", name);
    if (bb_text_starts(name, "refs/bisectbot/") ||
        (theirs && (bb_text_equal(name, followed) || git_oid_streq(&old, theirs->id) == 0)))
        return 0;
    if (is_branch && bb_repo_keep(mirror->repo, "fetched", &old, err) < 0)
        return -1;
    if (git_reference_remove(mirror->repo->git, name) < 0)
        return bb_fail_git(err, "cannot remove %s from '%s'", name, mirror->bare.path);
    return 0;
}

static int synchronise(void *context, struct bb_error *err)
{
    struct bb_mirror *mirror = context;
    const char *followed = bb_text_format(&mirror->arena, "refs/heads/%s", mirror->branch);
    git_strarray names = {0};
    if (git_reference_list(&names, mirror->repo->git) < 0)
        return bb_fail_git(err, "cannot list the refs of '%s'", mirror->bare.path);
    int status = 0;
    for (size_t i = 0; i < names.count && status == 0; i++)
        status = drop_if_stale(mirror, names.strings[i], followed, err);
    git_strarray_dispose(&names);
    struct refs refs = {0};
    add_outdated(mirror, followed, &refs);
    add_outdated(mirror, "refs/tags/", &refs);
    if (status < 0 || copy_refs(mirror, &refs, err) < 0)
        return -1;
    git_tree *tree = NULL;
    status = bb_repo_lookup_tree(mirror->repo, mirror->tip, &tree, err);
    git_tree_free(tree);
    return status;
}

static int choose_branch(struct bb_mirror *mirror, struct bb_error *err)
{
    const struct bb_remote *remote = &mirror->remote;
    const char *asked = remote->options.branch;
    /* A bare repository's HEAD often names a branch that was never pushed. */
    const char *names[] = {asked ? asked : remote->head, "main", "master"};
    if (!remote->refs.len) {
        bb_error_set(err, BB_ERROR_FAULT, "the repository %s is empty", remote->shown);
        return bb_error_hint(err, "check the repository's address");
    }
    for (size_t i = 0; i < (asked ? 1 : BB_COUNT(names)); i++) {
        const struct bb_remote_ref *ref =
            names[i]
                ? bb_remote_find(remote, bb_text_format(&mirror->arena, "refs/heads/%s", names[i]))
                : NULL;
        if (ref) {
            mirror->branch = names[i];
            mirror->tip = ref->id;
            return 0;
        }
    }
    if (asked)
        bb_error_set(err, BB_ERROR_USAGE, "%s has no branch '%s'", remote->shown, asked);
    else
        bb_error_set(err, BB_ERROR_USAGE, "%s has no default branch", remote->shown);
    return bb_error_hint(err, "set upstream.branch to one of its branches");
}

struct bb_mirror *bb_mirror_open(const struct bb_mirror_options *options, struct bb_error *err)
{
    struct bb_mirror *mirror = bb_alloc(1, sizeof(*mirror));
    mirror->bare = bb_bare_at(&mirror->arena, options->loop, &options->sink, options->state_dir,
                              bb_git_public_url(&mirror->arena, options->url), "");
    bool opened = bb_bare_lock(&mirror->bare, err) == 0 &&
                  bb_remote_init(&mirror->remote, options, err) == 0 &&
                  choose_branch(mirror, err) == 0 &&
                  bb_bare_update(&mirror->bare, &mirror->repo, synchronise, mirror, err) == 0;
    bb_bare_unlock(&mirror->bare);
    if (opened)
        return mirror;
    bb_mirror_free(mirror);
    return NULL;
}

void bb_mirror_free(struct bb_mirror *mirror)
{
    if (!mirror)
        return;
    bb_repo_free(mirror->repo);
    bb_remote_release(&mirror->remote);
    bb_arena_release(&mirror->arena);
    free(mirror);
}

struct bb_repo *bb_mirror_repo(const struct bb_mirror *mirror)
{
    return mirror->repo;
}

const char *bb_mirror_branch(const struct bb_mirror *mirror)
{
    return mirror->branch;
}

const char *bb_mirror_tip(const struct bb_mirror *mirror)
{
    return mirror->tip;
}

static int fetch_id(struct bb_mirror *mirror, const char *id, struct bb_error *err)
{
    struct bb_remote_ref ref = {bb_text_format(&mirror->arena, "refs/bisectbot/fetched/%s", id),
                                id};
    if (fetch_refs(mirror, &(struct refs){.items = &ref, .len = 1}, err) == 0)
        return 0;
    /* Some servers give out only what a ref points to. */
    if (bb_error_mentions(err, (const char *[]){"unadvertised"}, 1))
        return fetch_named(mirror, "refs/heads/", err);
    return bb_remote_lacks(err) ? 0 : -1;
}

/* For a name that is no branch or tag: fetches what it stands for, and changes it to the id. */
static int fetch_other(struct bb_mirror *mirror, const char **name, struct bb_error *err)
{
    struct bb_remote *remote = &mirror->remote;
    const char *id = NULL;
    int status = 0;
    if (remote->local)
        status = bb_remote_ask(remote, *name, &id, err);
    else if (bb_text_is_hex(*name, GIT_OID_HEXSZ, GIT_OID_HEXSZ))
        id = bb_text_lower(&mirror->arena, *name);
    else if (bb_text_is_hex(*name, SHORT_ID_MIN, GIT_OID_HEXSZ) &&
             (*name)[strspn(*name, "0123456789")]) /* digits alone are likelier a date */
        return fetch_named(mirror, "refs/heads/", err);
    else if (strchr(*name, '/'))
        status = bb_remote_ask(remote,
                               bb_text_starts(*name, "refs/")
                                   ? *name
                                   : bb_text_format(&mirror->arena, "refs/%s", *name),
                               &id, err);
    if (status < 0 || !id)
        return status;
    *name = id;
    return fetch_id(mirror, id, err);
}

/* The branch that a name stands for, unless a tag has that name too. */
static const struct bb_remote_ref *find_branch(struct bb_mirror *mirror, const char *name)
{
    static const char *const PREFIXES[] = {"", "refs/", "refs/tags/", "refs/heads/"};
    const struct bb_remote_ref *ref = NULL;
    for (size_t i = 0; i < BB_COUNT(PREFIXES) && !ref; i++)
        ref = bb_remote_find(&mirror->remote,
                             bb_text_format(&mirror->arena, "%s%s", PREFIXES[i], name));
    return ref && bb_text_starts(ref->name, "refs/heads/") ? ref : NULL;
}

int bb_mirror_resolve(struct bb_arena *arena, struct bb_mirror *mirror, const char *ref,
                      const char **commit, struct bb_error *err)
{
    const char *steps = ref + strcspn(ref, "~^");
    const char *name = bb_text_slice(arena, ref, (size_t)(steps - ref));
    *commit = NULL;
    if (!bb_git_is_ref_name(name))
        return 0;
    const struct bb_remote_ref *branch = find_branch(mirror, name);
    if (branch && fetch_named(mirror, branch->name, err) < 0)
        return -1;
    if (branch || bb_text_equal(name, "HEAD"))
        name = branch ? branch->id : mirror->tip;
    if (bb_repo_resolve(arena, mirror->repo, name, commit, err) < 0 ||
        (!*commit && fetch_other(mirror, &name, err) < 0))
        return -1;
    return bb_repo_resolve(arena, mirror->repo, bb_text_format(arena, "%s%s", name, steps), commit,
                           err);
}

/* Bots copy the heads of pull requests, forks' too, into the repository's own refs: PyTorch's to
 * tags such as ciflow/trunk/123, and merge queues to branches. So a tag in a folder counts only if
 * it ends in a version, as python/v1.2 does. */
static const char UNREVIEWED_REFS[] = "^refs/heads/(?:ciflow|gh-readonly-queue|pull-request)/"
                                      "|^refs/tags/(?:ciflow/|.*/(?![^/]*\\d\\.\\d)[^/]*$)";

/* Goes by the remote's list, of which it can use only what has been fetched. */
static int reached_by_refs(struct bb_mirror *mirror, const git_oid *commit, bool *reached,
                           struct bb_error *err)
{
    struct bb_arena arena = {0};
    BB_VEC(git_oid) tips = {0};
    struct bb_regex *unreviewed = bb_regex_must(UNREVIEWED_REFS);
    int status = 0;
    BB_EACH (const struct bb_remote_ref, ref, &mirror->remote.refs) {
        const char *tip = NULL;
        git_oid oid;
        if (status == 0 && !bb_regex_matches(unreviewed, ref->name) && has_object(mirror, ref->id))
            status = bb_repo_resolve(&arena, mirror->repo, ref->id, &tip, err);
        if (tip && git_oid_fromstr(&oid, tip) == 0)
            BB_PUSH(&arena, &tips, oid);
    }
    int code = status == 0
                   ? git_graph_reachable_from_any(mirror->repo->git, commit, tips.items, tips.len)
                   : 0;
    *reached = code == 1;
    bb_regex_free(unreviewed);
    bb_arena_release(&arena);
    return code < 0 ? bb_fail_git(err, "cannot search the history of %s", mirror->remote.shown)
                    : status;
}

int bb_mirror_is_trusted(struct bb_mirror *mirror, const char *commit, bool *trusted,
                         struct bb_error *err)
{
    git_oid oid;
    if (bb_oid_parse(commit, &oid, err) < 0 ||
        bb_repo_is_ancestor(mirror->repo, commit, mirror->tip, trusted, err) < 0)
        return -1;
    /* From the cheapest to the costliest: a busy repository has thousands of branches. */
    static const char *const WIDENING[] = {"refs/heads/nightly", "refs/heads/release/",
                                           "refs/heads/"};
    if (!*trusted && reached_by_refs(mirror, &oid, trusted, err) < 0)
        return -1;
    for (size_t i = 0; i < BB_COUNT(WIDENING) && !*trusted; i++)
        if (fetch_named(mirror, WIDENING[i], err) < 0 ||
            reached_by_refs(mirror, &oid, trusted, err) < 0)
            return -1;
    return 0;
}
