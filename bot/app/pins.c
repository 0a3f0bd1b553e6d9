#include "bisectbot/app/pins.h"

#include "bisectbot/base/regex.h"
#include "bisectbot/git/repo.h"
#include "checkout.h"

#include <string.h>

/* The downstream at one commit, or its work tree. */
struct state {
    struct bb_arena *arena;
    const struct bb_context *context;
    struct bb_pin_query query;
    struct bb_repo *repo; /* NULL outside a checkout */
    const char *commit;
};

/* A file or a submodule; neither if the path is absent. */
struct entry {
    struct bb_bytes bytes;
    const char *gitlink;
};

static struct bb_pin_query query_of(struct bb_arena *arena, const struct bb_config *config)
{
    const char *address = config->upstream.github ? config->upstream.github : config->upstream.repo;
    struct bb_pin_query query = {
        .package = config->wheels.package,
        .project = bb_regex_capture(arena, "([^/:]+?)(?:/?\\.git)?/*$", address ? address : ""),
        .pattern = config->pin.pattern,
    };
    BB_EACH (const struct bb_sibling_config, sibling, &config->wheels.siblings)
        bb_texts_add(arena, &query.siblings, sibling->package);
    return query;
}

/* As git spells it: no "./" before it and no "/" after. */
static const char *tidy(struct bb_arena *arena, const char *path)
{
    return bb_regex_capture(arena, "(?s)^(?:\\./+)*(.*?)/*\\z", path);
}

static int move_to(struct state *state, const char *revision, struct bb_error *err)
{
    state->commit = NULL;
    if (!revision)
        return 0;
    if (state->repo &&
        bb_repo_resolve(state->arena, state->repo, revision, &state->commit, err) < 0)
        return -1;
    /* Outside a checkout, and before its first commit, the files are all there is. */
    if (state->commit || strcmp(revision, "HEAD") == 0)
        return 0;
    bb_fail_usage(err, "the downstream has no commit '%s'", revision);
    return bb_error_hint(err, "if the clone is shallow, run 'git fetch --unshallow'");
}

/* The caller frees `state->repo`, whatever the result. */
static int open_state(struct bb_arena *arena, const struct bb_context *context,
                      const char *revision, struct state *state, struct bb_error *err)
{
    *state = (struct state){arena, context, query_of(arena, context->config), NULL, NULL};
    if (bb_checkout_open(context, &state->repo, err) < 0)
        return -1;
    return move_to(state, revision, err);
}

/* As git sees it: what is checked out there or, if nothing is, what the index holds. */
static int read_live_gitlink(const struct state *state, const char *path, const char **gitlink,
                             struct bb_error *err)
{
    struct bb_arena *arena = state->arena;
    const char *folder = bb_path_join(arena, state->context->dir, path);
    const char *marker = bb_path_join(arena, folder, ".git");
    if (bb_file_exists(marker)) {
        struct bb_repo *module = NULL;
        int status = bb_repo_open_checkout(folder, &module, err);
        if (module)
            status = bb_repo_resolve(arena, module, "HEAD", gitlink, err);
        bb_repo_free(module);
        return status;
    }
    const char *listing = "";
    if (state->repo &&
        bb_checkout_git(arena, state->context,
                        BB_ARGV("--literal-pathspecs", "ls-files", "--stage", "--", path), &listing,
                        err) < 0)
        return -1;
    *gitlink = bb_regex_capture(arena, "\\A160000 ([0-9a-f]{40}) [^\\n]*\\z", listing);
    return 0;
}

static int read_entry(const struct state *state, const char *path, struct entry *entry,
                      struct bb_error *err)
{
    struct bb_arena *arena = state->arena;
    *entry = (struct entry){0};
    if (!state->commit) {
        const char *file = bb_path_join(arena, state->context->dir, path);
        if (bb_file_exists(file) && !bb_dir_exists(file))
            return bb_file_read(arena, file, BB_PIN_FILE_MAX, &entry->bytes, err);
        return read_live_gitlink(state, path, &entry->gitlink, err);
    }
    const char *full =
        bb_text_format(arena, "%s%s", bb_repo_prefix(state->repo), tidy(arena, path));
    if (bb_repo_read_gitlink(arena, state->repo, state->commit, full, &entry->gitlink, err) < 0)
        return -1;
    if (entry->gitlink)
        return 0;
    return bb_repo_read_file(arena, state->repo, state->commit, full, BB_PIN_FILE_MAX,
                             &entry->bytes, err);
}

static int read_values(const struct state *state, const char *path, struct entry *entry,
                       struct bb_pin_values *values, struct bb_error *err)
{
    if (read_entry(state, path, entry, err) < 0)
        return -1;
    *values = (struct bb_pin_values){.commit = entry->gitlink};
    if (!entry->bytes.data)
        return 0;
    return bb_pin_parse(state->arena, &state->query, path, &entry->bytes, values, err);
}

static int explain_no_pin(const struct state *state, const char *path, const struct entry *entry,
                          struct bb_error *err)
{
    if (!entry->bytes.data) {
        bb_fail_usage(err, "pin.file names %s, which is neither a file nor a submodule", path);
        return bb_error_hint(err, "paths start at %s", state->context->dir);
    }
    const char *name = state->query.package ? state->query.package : state->query.project;
    bb_fail_usage(err, "%s holds no pin of %s", path, name ? name : "the upstream");
    if (bb_regex_capture(state->arena, "(?m)^<{7} ", entry->bytes.data))
        return bb_error_hint(err, "resolve the merge conflict in it");
    if (strspn(entry->bytes.data, " \t\r\n") == entry->bytes.len)
        return bb_error_hint(err, "it is empty: write a version or a commit in it");
    if (state->query.pattern)
        bb_error_cause(err, "pin.pattern finds no commit, version or ref in it");
    const char *lead = bb_regex_capture(
        state->arena, "(?m)(\\w[\\w \"'=:-]{0,60}?)(?:\\b[0-9a-fA-F]{40}\\b|\\b\\d+\\.\\d+\\.\\d)",
        entry->bytes.data);
    lead = bb_text_replace(state->arena, lead ? lead : "NAME = \"", "'", "''");
    return bb_error_hint(err,
                         "pin one exact version or commit, or say where the value is, such as with "
                         "pin.pattern: '%s([\\w.+]+)'",
                         lead);
}

static void add_file(struct bb_arena *arena, struct bb_pin *pin, const char *path,
                     const struct bb_pin_values *values)
{
    if ((values->commit && !pin->values.commit) || (values->ref && !pin->commit_file))
        pin->commit_file = path;
    if (values->version && !pin->version_file)
        pin->version_file = path;
    if (values->has_digest)
        pin->digest_file = path;
    bb_pin_merge(arena, &pin->values, values, path);
}

static int read_pin(const struct state *state, struct bb_pin *pin, struct bb_error *err)
{
    *pin = (struct bb_pin){0};
    BB_EACH (const char *, path, &state->context->config->pin.files) {
        struct entry entry;
        struct bb_pin_values values;
        if (read_values(state, *path, &entry, &values, err) < 0)
            return -1;
        if (!state->commit && !bb_pin_found(&values))
            return explain_no_pin(state, *path, &entry, err);
        if (entry.gitlink)
            pin->submodule = tidy(state->arena, *path);
        add_file(state->arena, pin, *path, &values);
    }
    return 0;
}

int bb_pins_read(struct bb_arena *arena, const struct bb_context *context, const char *commit,
                 struct bb_pin *pin, struct bb_error *err)
{
    struct state state;
    int status = open_state(arena, context, commit, &state, err);
    if (status == 0)
        status = read_pin(&state, pin, err);
    bb_repo_free(state.repo);
    return status;
}

const char *bb_pin_name(const struct bb_pin *pin)
{
    if (pin->values.version)
        return pin->values.version;
    return pin->values.commit ? pin->values.commit : pin->values.ref;
}

const char *bb_pin_file(const struct bb_pin *pin)
{
    return pin->values.version ? pin->version_file : pin->commit_file;
}

bool bb_pin_equal(const struct bb_pin *a, const struct bb_pin *b)
{
    return bb_text_equal(a->values.version, b->values.version) &&
           bb_text_equal(a->values.commit, b->values.commit) &&
           bb_text_equal(a->values.ref, b->values.ref);
}

/* The commits just before each change to the pin's files, newest first. */
static int list_earlier(const struct state *state, struct bb_texts *commits, struct bb_error *err)
{
    struct bb_arena *arena = state->arena;
    const char *from = state->commit;
    if (!from && bb_repo_resolve(arena, state->repo, "HEAD", &from, err) < 0)
        return -1;
    if (!from)
        return 0;
    struct bb_texts args = bb_text_split(
        arena, "--literal-pathspecs log --first-parent --no-follow -n1000 --format=%P", ' ');
    bb_texts_append(arena, &args, BB_TEXTS(from, "--"));
    bb_texts_append(arena, &args, state->context->config->pin.files);
    const char *out = NULL;
    if (bb_checkout_git(arena, state->context, args, &out, err) < 0)
        return -1;
    BB_PUSH(arena, commits, from);
    struct bb_texts lines = bb_text_split(arena, out, '\n');
    BB_EACH (const char *, parents, &lines)
        if (**parents)
            BB_PUSH(arena, commits, bb_text_slice(arena, *parents, strcspn(*parents, " ")));
    return 0;
}

static int find_previous(struct state *state, struct bb_pin *pin, const char **held_at,
                         struct bb_error *err)
{
    struct bb_pin current;
    struct bb_texts earlier = {0};
    if (read_pin(state, &current, err) < 0 || list_earlier(state, &earlier, err) < 0)
        return -1;
    BB_EACH (const char *, commit, &earlier) {
        struct bb_pin old;
        state->commit = *commit;
        if (read_pin(state, &old, err) < 0)
            return -1;
        if (bb_pin_name(&old) && !bb_text_equal(bb_pin_name(&old), bb_pin_name(&current))) {
            *pin = old;
            *held_at = *commit;
            break;
        }
    }
    return 0;
}

int bb_pins_previous(struct bb_arena *arena, const struct bb_context *context, const char *commit,
                     struct bb_pin *pin, const char **held_at, struct bb_error *err)
{
    *pin = (struct bb_pin){0};
    *held_at = NULL;
    struct state state;
    int status = open_state(arena, context, commit, &state, err);
    if (status == 0 && state.repo && context->config->pin.files.len)
        status = find_previous(&state, pin, held_at, err);
    bb_repo_free(state.repo);
    return status;
}

/* Some projects pin the commit that the wheel records, and others the one that it was cut from. */
static bool follows_wheel(struct bb_arena *arena, struct bb_repo *upstream, const char *pinned)
{
    struct bb_error unknown;
    struct bb_commit commit;
    const char *id = NULL;
    if (!upstream || bb_repo_resolve(arena, upstream, pinned, &id, &unknown) < 0 || !id ||
        bb_repo_commit(arena, upstream, id, &commit, &unknown) < 0)
        return true;
    return strstr(commit.subject, " nightly release (") != NULL;
}

static int edit_file(const struct state *state, struct bb_repo *upstream, const char *path,
                     struct bb_pin_target target, struct bb_pin_edits *edits, struct bb_error *err)
{
    struct bb_arena *arena = state->arena;
    struct entry entry;
    struct bb_pin_values values;
    path = tidy(arena, path);
    if (read_values(state, path, &entry, &values, err) < 0)
        return -1;
    if (entry.gitlink && target.commit && strcmp(entry.gitlink, target.commit) != 0)
        BB_PUSH(arena, edits, (struct bb_pin_edit){.path = path, .gitlink = target.commit});
    if (!entry.bytes.data)
        return 0;
    if (target.wheel_commit && values.commit && follows_wheel(arena, upstream, values.commit))
        target.commit = target.wheel_commit;
    struct bb_bytes now;
    if (bb_pin_rewrite(arena, &state->query, path, &entry.bytes, &target, &now, err) < 0)
        return -1;
    if (now.len != entry.bytes.len || memcmp(now.data, entry.bytes.data, now.len) != 0)
        BB_PUSH(arena, edits, (struct bb_pin_edit){.path = path, .contents = now});
    return 0;
}

int bb_pins_edits(struct bb_arena *arena, const struct bb_context *context,
                  struct bb_repo *upstream, const char *commit, const struct bb_pin_target *target,
                  struct bb_pin_edits *edits, struct bb_error *err)
{
    *edits = (struct bb_pin_edits){0};
    const struct bb_texts *files = &context->config->pin.files;
    struct state state;
    int status = open_state(arena, context, commit, &state, err);
    for (size_t i = 0; status == 0 && i < files->len; i++)
        status = edit_file(&state, upstream, files->items[i], *target, edits, err);
    bb_repo_free(state.repo);
    return status;
}

/* The files that other pins are kept in; source code is full of look-alikes. */
static const char pin_like[] = "(?i)(?:requirements|constraints)[^/]*\\.(?:txt|in)$|\\.lock$|"
                               "(?:^|/)(?:pyproject\\.toml|WORKSPACE|MODULE\\.bazel)$|\\.bzl$|"
                               "(?:hash|commit|pins?|revision|version)(?![a-z])[^/]*(?:/[^/]*)?$";

static int list_pins(const struct state *state, const char *path, struct bb_sibling_pins *pins,
                     struct bb_error *err)
{
    struct entry entry;
    *pins = (struct bb_sibling_pins){0};
    if (read_entry(state, path, &entry, err) < 0)
        return -1;
    if (entry.gitlink)
        BB_PUSH(state->arena, pins, (struct bb_sibling_pin){path, entry.gitlink});
    else if (entry.bytes.data)
        *pins = bb_pin_list_all(state->arena, path, &entry.bytes);
    return 0;
}

static bool is_own(const struct state *state, const char *path, const struct bb_sibling_pin *pin)
{
    const char *name = bb_text_lower(state->arena, pin->package);
    BB_EACH (const char *, file, &state->context->config->pin.files)
        if (strcmp(tidy(state->arena, *file), path) == 0 && bb_text_is_hex(pin->version, 7, 40))
            return true;
    return bb_text_equal(name, state->query.package) ||
           bb_texts_contain(&state->query.siblings, name);
}

/* What `package` was, or NULL if it is new or `version` was among its pins already. */
static const char *moved_from(const struct bb_sibling_pins *old, const struct bb_sibling_pin *now)
{
    const char *before = NULL;
    BB_EACH (const struct bb_sibling_pin, pin, old) {
        if (strcmp(pin->package, now->package) != 0)
            continue;
        if (strcmp(pin->version, now->version) == 0)
            return NULL;
        before = pin->version;
    }
    return before;
}

static void add_drift(struct bb_arena *arena, struct bb_drifts *drifts, struct bb_drift drift)
{
    BB_EACH (const struct bb_drift, known, drifts)
        if (strcmp(known->name, drift.name) == 0)
            return;
    BB_PUSH(arena, drifts, drift);
}

/* A file too large to read is no pin file. */
static void compare_file(const struct state *before, const struct state *after, const char *path,
                         struct bb_drifts *drifts)
{
    struct bb_sibling_pins old;
    struct bb_sibling_pins now;
    struct bb_error unreadable;
    if (list_pins(before, path, &old, &unreadable) < 0 ||
        list_pins(after, path, &now, &unreadable) < 0)
        return;
    BB_EACH (const struct bb_sibling_pin, pin, &now) {
        const char *was = moved_from(&old, pin);
        if (was && !is_own(after, path, pin))
            add_drift(after->arena, drifts, (struct bb_drift){pin->package, was, pin->version});
    }
}

static int compare_states(const struct state *before, const struct state *after,
                          struct bb_drifts *drifts, struct bb_error *err)
{
    struct bb_arena *arena = after->arena;
    const struct state *fixed = before->commit ? before : after;
    bool both = before->commit && after->commit;
    struct bb_texts args =
        both ? BB_TEXTS("diff-tree", "-r", "--relative", before->commit, after->commit)
             : BB_TEXTS("diff-index", "--ignore-submodules=dirty", "--relative", fixed->commit,
                        "--");
    const char *out = NULL;
    if (bb_checkout_git(arena, after->context, args, &out, err) < 0)
        return -1;
    struct bb_regex *regex = bb_regex_must(pin_like);
    struct bb_texts lines = bb_text_split(arena, out, '\n');
    BB_EACH (const char *, line, &lines) {
        const char *tab = strchr(*line, '\t');
        if (tab && (bb_text_starts(*line, ":160000") || bb_regex_matches(regex, tab + 1)))
            compare_file(before, after, tab + 1, drifts);
    }
    bb_regex_free(regex);
    return 0;
}

int bb_pins_others(struct bb_arena *arena, const struct bb_context *context, const char *before,
                   const char *after, struct bb_drifts *drifts, struct bb_error *err)
{
    *drifts = (struct bb_drifts){0};
    struct state old;
    int status = open_state(arena, context, NULL, &old, err);
    struct state now = old;
    if (status < 0 || !old.repo)
        goto done;
    if ((status = move_to(&old, before, err)) < 0 || (status = move_to(&now, after, err)) < 0)
        goto done;
    if (old.commit || now.commit)
        status = compare_states(&old, &now, drifts, err);
done:
    bb_repo_free(old.repo);
    return status;
}
