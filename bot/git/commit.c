/* Finding commits, and reading them and their files. */
#include "libgit.h"

#include "bisectbot/git/program.h"

#include <string.h>

enum {
    MESSAGE_MAX_BYTES = 1 << 20,
    NAME_MAX_BYTES = 1024,
};

/* In git's order. libgit2's own parser would also take searches of messages, dates and paths, and
 * in 1.5 it leaks for each name that it does not find. These return its codes. */
static int find_name(struct bb_repo *repo, const char *name, git_object **object)
{
    git_reference *ref = NULL;
    git_oid oid;
    size_t len = strlen(name);
    int code = GIT_ENOTFOUND;
    if (!bb_text_is_hex(name, GIT_OID_HEXSZ, GIT_OID_HEXSZ))
        code = git_reference_dwim(&ref, repo->git, name);
    if (code == 0)
        code = git_reference_peel(object, ref, GIT_OBJECT_ANY);
    else if (code == GIT_ENOTFOUND && bb_text_is_hex(name, GIT_OID_MINPREFIXLEN, GIT_OID_HEXSZ) &&
             git_oid_fromstrn(&oid, name, len) == 0)
        code = git_object_lookup_prefix(object, repo->git, &oid, len, GIT_OBJECT_ANY);
    git_reference_free(ref);
    return code;
}

static int find_revision(struct bb_arena *arena, struct bb_repo *repo, const char *ref,
                         git_object **object)
{
    const char *steps = ref + strcspn(ref, "~^");
    const char *name = bb_text_slice(arena, ref, (size_t)(steps - ref));
    if (!bb_git_is_ref_name(name) || steps[strspn(steps, "~^0123456789")])
        return GIT_EINVALIDSPEC;
    int code = find_name(repo, name, object);
    if (code < 0 || !steps[0])
        return code;
    const char *spec =
        bb_text_format(arena, "%s%s", git_oid_tostr_s(git_object_id(*object)), steps);
    git_object_free(*object);
    *object = NULL;
    return git_revparse_single(object, repo->git, spec);
}

int bb_repo_resolve(struct bb_arena *arena, struct bb_repo *repo, const char *ref,
                    const char **commit, struct bb_error *err)
{
    git_object *object = NULL, *peeled = NULL;
    int code = find_revision(arena, repo, ref, &object);
    *commit = NULL;
    if (code == 0)
        code = git_object_peel(&peeled, object, GIT_OBJECT_COMMIT);
    if (code == 0)
        *commit = bb_oid_text(arena, git_object_id(peeled));
    git_object_free(peeled);
    git_object_free(object);
    if (code == GIT_EAMBIGUOUS) {
        bb_error_set(err, BB_ERROR_USAGE, "more than one object starts with '%s'", ref);
        return bb_error_hint(err, "give more digits of the commit's id");
    }
    bool absent = code == GIT_ENOTFOUND || code == GIT_EINVALIDSPEC || code == GIT_EPEEL ||
                  code == GIT_EUNBORNBRANCH;
    return code == 0 || absent ? 0 : bb_fail_git(err, "cannot look up '%s'", ref);
}

int bb_repo_release(struct bb_arena *arena, struct bb_repo *repo, const char *pattern,
                    const char *version, const char **commit, struct bb_error *err)
{
    const char *patterns[] = {pattern ? pattern : "v{version}", pattern ? NULL : "{version}"};
    const char *public_part = bb_text_slice(arena, version, strcspn(version, "+"));
    *commit = NULL;
    for (size_t i = 0; i < BB_COUNT(patterns) && patterns[i] && !*commit; i++) {
        const char *tag = bb_text_replace(arena, patterns[i], "{version}", public_part);
        const char *ref = bb_text_format(arena, "refs/tags/%s", tag);
        if (bb_repo_resolve(arena, repo, ref, commit, err) < 0)
            return -1;
    }
    return 0;
}

int bb_repo_lookup(struct bb_repo *repo, const char *id, git_commit **commit, struct bb_error *err)
{
    git_oid oid;
    if (bb_oid_parse(id, &oid, err) < 0)
        return -1;
    if (git_commit_lookup(commit, repo->git, &oid) < 0)
        return bb_fail_git(err, "cannot read commit %s", id);
    return 0;
}

int bb_repo_lookup_tree(struct bb_repo *repo, const char *commit, git_tree **tree,
                        struct bb_error *err)
{
    git_commit *found = NULL;
    if (bb_repo_lookup(repo, commit, &found, err) < 0)
        return -1;
    int code = git_commit_tree(tree, found);
    git_commit_free(found);
    return code < 0 ? bb_fail_git(err, "cannot read the tree of commit %s", commit) : 0;
}

static const char *clean_text(struct bb_arena *arena, const char *text, size_t limit)
{
    return text ? bb_text_utf8(arena, text, strnlen(text, limit)) : "";
}

static void describe(struct bb_arena *arena, git_commit *source, struct bb_commit *commit)
{
    const git_signature *author = git_commit_author(source);
    *commit = (struct bb_commit){
        .id = bb_oid_text(arena, git_commit_id(source)),
        .tree = bb_oid_text(arena, git_commit_tree_id(source)),
        .subject = clean_text(arena, git_commit_summary(source), NAME_MAX_BYTES),
        .message = clean_text(arena, git_commit_message(source), MESSAGE_MAX_BYTES),
        .author = clean_text(arena, author->name, NAME_MAX_BYTES),
        .email = clean_text(arena, author->email, NAME_MAX_BYTES),
        .time = git_commit_time(source),
    };
    for (unsigned i = 0; i < git_commit_parentcount(source); i++)
        BB_PUSH(arena, &commit->parents, bb_oid_text(arena, git_commit_parent_id(source, i)));
}

int bb_repo_commit(struct bb_arena *arena, struct bb_repo *repo, const char *id,
                   struct bb_commit *commit, struct bb_error *err)
{
    git_commit *found = NULL;
    if (bb_repo_lookup(repo, id, &found, err) < 0)
        return -1;
    describe(arena, found, commit);
    git_commit_free(found);
    return 0;
}

int bb_repo_is_ancestor(struct bb_repo *repo, const char *ancestor, const char *descendant,
                        bool *is_ancestor, struct bb_error *err)
{
    git_oid older, newer;
    if (bb_oid_parse(ancestor, &older, err) < 0 || bb_oid_parse(descendant, &newer, err) < 0)
        return -1;
    int code =
        git_oid_equal(&older, &newer) ? 1 : git_graph_descendant_of(repo->git, &newer, &older);
    *is_ancestor = code == 1;
    return code < 0 ? bb_fail_git(err, "cannot compare %s with %s", ancestor, descendant) : 0;
}

int bb_repo_merge_base(struct bb_arena *arena, struct bb_repo *repo, const char *one,
                       const char *other, const char **base, struct bb_error *err)
{
    git_oid ends[2], found;
    if (bb_oid_parse(one, &ends[0], err) < 0 || bb_oid_parse(other, &ends[1], err) < 0)
        return -1;
    int code = git_merge_base(&found, repo->git, &ends[0], &ends[1]);
    *base = code == 0 ? bb_oid_text(arena, &found) : NULL;
    /* A missing commit has the same code as unrelated histories. */
    if (code == 0 || (code == GIT_ENOTFOUND && git_error_last()->klass == GIT_ERROR_MERGE))
        return 0;
    return bb_fail_git(err, "cannot compare %s with %s", one, other);
}

/* `*entry` is NULL if there is none. */
static int find_entry(struct bb_repo *repo, const char *commit, const char *path,
                      git_tree_entry **entry, struct bb_error *err)
{
    git_tree *tree = NULL;
    if (bb_repo_lookup_tree(repo, commit, &tree, err) < 0)
        return -1;
    while (bb_text_starts(path, "./"))
        path += 2;
    int code = git_tree_entry_bypath(entry, tree, path);
    git_tree_free(tree);
    if (code < 0 && code != GIT_ENOTFOUND)
        return bb_fail_git(err, "cannot read '%s' at %s", path, commit);
    return 0;
}

int bb_repo_read_blob(struct bb_arena *arena, struct bb_repo *repo, const git_oid *oid,
                      size_t limit, struct bb_bytes *bytes, struct bb_error *err)
{
    git_odb *objects = NULL;
    git_odb_object *blob = NULL;
    git_object_t type = GIT_OBJECT_INVALID;
    size_t len = 0;
    int status = 0;
    if (git_repository_odb(&objects, repo->git) < 0 ||
        git_odb_read_header(&len, &type, objects, oid) < 0 ||
        (len <= limit && git_odb_read(&blob, objects, oid) < 0))
        status = bb_fail_git(err, "its contents are not in the repository");
    else if (len > limit)
        status = bb_fail(err, "it has %zu bytes, and the limit is %zu", len, limit);
    else
        *bytes = (struct bb_bytes){bb_text_slice(arena, git_odb_object_data(blob), len), len};
    git_odb_object_free(blob);
    git_odb_free(objects);
    return status;
}

int bb_repo_read_file(struct bb_arena *arena, struct bb_repo *repo, const char *commit,
                      const char *path, size_t limit, struct bb_bytes *bytes, struct bb_error *err)
{
    git_tree_entry *entry = NULL;
    *bytes = (struct bb_bytes){0};
    int status = find_entry(repo, commit, path, &entry, err);
    if (entry && git_tree_entry_type(entry) == GIT_OBJECT_BLOB &&
        bb_repo_read_blob(arena, repo, git_tree_entry_id(entry), limit, bytes, err) < 0)
        status = bb_error_wrap(err, "cannot read '%s' at %s", path, commit);
    git_tree_entry_free(entry);
    return status;
}

int bb_repo_read_gitlink(struct bb_arena *arena, struct bb_repo *repo, const char *commit,
                         const char *path, const char **target, struct bb_error *err)
{
    git_tree_entry *entry = NULL;
    int status = find_entry(repo, commit, path, &entry, err);
    bool is_link = entry && git_tree_entry_filemode(entry) == GIT_FILEMODE_COMMIT;
    *target = is_link ? bb_oid_text(arena, git_tree_entry_id(entry)) : NULL;
    git_tree_entry_free(entry);
    return status;
}
