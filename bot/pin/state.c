#include "state.h"

#include "bisectbot/base/regex.h"
#include "bisectbot/git/checkout.h"

#include <string.h>

static struct bb_pin_query query_of(struct bb_arena *arena, const struct bb_config *config)
{
    const char *address = config->upstream.github ? config->upstream.github : config->upstream.repo;
    struct bb_pin_query query = {
        .package = config->wheels.package,
        .project = address ? bb_text_repo_name(arena, address) : NULL,
        .pattern = config->pin.pattern,
    };
    BB_EACH (const struct bb_sibling_config, sibling, &config->wheels.siblings)
        bb_texts_add(arena, &query.siblings, sibling->package);
    return query;
}

const char *bb_pin_path(struct bb_arena *arena, const char *path)
{
    return bb_regex_capture(arena, "(?s)^(?:\\./+)*(.*?)/*\\z", path);
}

int bb_pin_state_move(struct bb_pin_state *state, const char *revision, struct bb_error *err)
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

int bb_pin_state_open(struct bb_arena *arena, const struct bb_context *context,
                      const char *revision, struct bb_pin_state *state, struct bb_error *err)
{
    *state = (struct bb_pin_state){arena, context, query_of(arena, context->config), NULL, NULL};
    state->query.platform = BB_NEW(arena, struct bb_pin_platform);
    state->query.platform->context = context;
    if (bb_checkout_open(context, &state->repo, err) < 0)
        return -1;
    return bb_pin_state_move(state, revision, err);
}

/* As git sees it: what is checked out there or, if nothing is, what the index holds. */
static int read_live_gitlink(const struct bb_pin_state *state, const char *path,
                             const char **gitlink, struct bb_error *err)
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
                        BB_TEXTS("--literal-pathspecs", "ls-files", "--stage", "--", path),
                        &listing, err) < 0)
        return -1;
    *gitlink = bb_regex_capture(arena, "\\A160000 ([0-9a-f]{40}) [^\\n]*\\z", listing);
    return 0;
}

int bb_pin_state_read(const struct bb_pin_state *state, const char *path,
                      struct bb_pin_entry *entry, struct bb_error *err)
{
    struct bb_arena *arena = state->arena;
    *entry = (struct bb_pin_entry){0};
    const struct bb_tree_edit *edit =
        bb_tree_edits_find(&state->context->edits, bb_pin_path(arena, path));
    if (!state->commit && edit) {
        entry->bytes = (struct bb_bytes){bb_text_slice(arena, edit->data, edit->len), edit->len};
        return 0;
    }
    if (!state->commit) {
        const char *file = bb_path_join(arena, state->context->dir, path);
        if (bb_file_exists(file) && !bb_dir_exists(file))
            return bb_file_read(arena, file, BB_PIN_FILE_MAX, &entry->bytes, err);
        return read_live_gitlink(state, path, &entry->gitlink, err);
    }
    const char *full =
        bb_text_format(arena, "%s%s", bb_repo_prefix(state->repo), bb_pin_path(arena, path));
    if (bb_repo_read_gitlink(arena, state->repo, state->commit, full, &entry->gitlink, err) < 0)
        return -1;
    if (entry->gitlink)
        return 0;
    return bb_repo_read_file(arena, state->repo, state->commit, full, BB_PIN_FILE_MAX,
                             &entry->bytes, err);
}
