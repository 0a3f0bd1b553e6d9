/* The upstream's own pin: what it is, what it was, and the edits that move it. */
#include "bisectbot/git/checkout.h"
#include "lock_formats.h"
#include "spots.h"
#include "state.h"

#include "bisectbot/base/regex.h"

#include <string.h>

static int read_values(const struct bb_pin_state *state, const char *path,
                       struct bb_pin_entry *entry, struct bb_pin_values *values,
                       struct bb_error *err)
{
    if (bb_pin_state_read(state, path, entry, err) < 0)
        return -1;
    *values = (struct bb_pin_values){.commit = entry->gitlink};
    if (!entry->bytes.data)
        return 0;
    return bb_pin_parse(state->arena, &state->query, path, &entry->bytes, values, err);
}

static int explain_no_pin(const struct bb_pin_state *state, const char *path,
                          const struct bb_pin_entry *entry, struct bb_error *err)
{
    if (!entry->bytes.data) {
        bb_fail_usage(err, "pin.file names %s, which is neither a file nor a submodule", path);
        return bb_error_hint(err, "correct the path, which is relative to %s", state->context->dir);
    }
    const char *name = state->query.package ? state->query.package : state->query.project;
    bb_fail_usage(err, "%s holds no pin of %s", path, name ? name : "the upstream");
    if (bb_regex_capture(state->arena, "(?m)^<{7} ", entry->bytes.data))
        return bb_error_hint(err, "resolve the merge conflict in the file");
    if (strspn(entry->bytes.data, " \t\r\n") == entry->bytes.len)
        return bb_error_hint(err, "the file is empty, so write a version or a commit in it");
    struct bb_toml top;
    struct bb_error syntax;
    if ((bb_text_ends(path, ".toml") || bb_lock_format(path) != BB_LOCK_REQUIREMENTS) &&
        bb_toml_parse(state->arena, bb_pin_decode(state->arena, &entry->bytes).raw, &top, &syntax) <
            0) {
        bb_error_push_cause(err, "%s", syntax.message);
        return bb_error_hint(err, "correct that line, or have the file's tool write it again");
    }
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

static int read_pin(const struct bb_pin_state *state, struct bb_pin *pin, struct bb_error *err)
{
    *pin = (struct bb_pin){0};
    bool has_upstream = state->query.package || state->query.project;
    BB_EACH (const char *, path, &state->context->config->pin.files) {
        struct bb_pin_entry entry;
        struct bb_pin_values values;
        if (read_values(state, *path, &entry, &values, err) < 0)
            return -1;
        if (!has_upstream)
            values = (struct bb_pin_values){.indexes = values.indexes};
        bool missing = !entry.bytes.data && !entry.gitlink;
        if (!state->commit && (missing || (has_upstream && !bb_pin_found(&values))))
            return explain_no_pin(state, *path, &entry, err);
        if (entry.gitlink)
            pin->submodule = bb_pin_path(state->arena, *path);
        add_file(state->arena, pin, *path, &values);
    }
    return 0;
}

int bb_pins_read(struct bb_arena *arena, const struct bb_context *context, const char *commit,
                 struct bb_pin *pin, struct bb_error *err)
{
    struct bb_pin_state state;
    int status = bb_pin_state_open(arena, context, commit, &state, err);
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
static int list_earlier(const struct bb_pin_state *state, struct bb_texts *commits,
                        struct bb_error *err)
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

static int find_previous(struct bb_pin_state *state, struct bb_pin *pin, const char **held_at,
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
    struct bb_pin_state state;
    int status = bb_pin_state_open(arena, context, commit, &state, err);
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

static int edit_file(const struct bb_pin_state *state, struct bb_repo *upstream, const char *path,
                     struct bb_pin_target target, struct bb_pin_edits *edits, struct bb_error *err)
{
    struct bb_arena *arena = state->arena;
    struct bb_pin_entry entry;
    struct bb_pin_values values;
    path = bb_pin_path(arena, path);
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
    struct bb_pin_state state;
    int status = bb_pin_state_open(arena, context, commit, &state, err);
    for (size_t i = 0; status == 0 && i < files->len; i++)
        status = edit_file(&state, upstream, files->items[i], *target, edits, err);
    bb_repo_free(state.repo);
    return status;
}
