/* The downstream's code: a mirror, the configuration from its trusted branch, and a checkout that
 * holds no credentials. */
#include "context.h"

#include "bisectbot/base/regex.h"
#include "bisectbot/git/program.h"
#include "bisectbot/github/repos.h"
#include "bisectbot/os/file.h"

#include <stdlib.h>
#include <string.h>

enum {
    CONFIG_READ_MAX = 16 << 20, /* the parser has a lower limit, and a better message */
    SUBMODULES_TIMEOUT_MS = 2 * 3600 * 1000,
};

/* Credentials, and the files through which a step could steer the rest of an Actions job. */
static const char own_variables[] =
    "^(?:GH_TOKEN|GITHUB_(?:TOKEN|ENV|PATH|OUTPUT|STATE|STEP_SUMMARY)"
    "|BISECTBOT_(?:APP|WEBHOOK)_.*|ACTIONS_.*)$";

/* Triggers that are handled at the same time each get the lowest free folder. */
static int claim_folder(struct bb_trigger_context *ctx, struct bb_error *err)
{
    struct bb_arena *arena = ctx->arena;
    const char *state_dir = ctx->base.state_dir;
    const char *name = bb_text_lower(arena, bb_text_replace(arena, ctx->repo, "/", "+"));
    for (size_t slot = 0; ctx->folder_lock < 0; slot++) {
        ctx->folder = bb_text_format(arena, "%s/checkouts/%s+%zu", state_dir, name, slot);
        ctx->base.dir = bb_path_join(arena, ctx->folder, "tree");
        if (ctx->options->triage)
            return 0;
        const char *lock = bb_text_format(arena, "%s/locks/checkout+%s+%zu", state_dir, name, slot);
        if (bb_dir_make(bb_path_parent(arena, lock), err) < 0 ||
            bb_file_try_lock(lock, false, &ctx->folder_lock, err) < 0)
            return -1;
    }
    return bb_tree_remove(ctx->folder, err);
}

static int trusted_branch(struct bb_trigger_context *ctx, const char **branch, struct bb_error *err)
{
    struct bb_github_repo info;
    *branch = ctx->trigger ? ctx->trigger->branch : NULL;
    if (*branch)
        return 0;
    if (bb_github_repo(ctx->arena, ctx->github, ctx->repo, &info, err) < 0)
        return -1;
    *branch = info.default_branch;
    return 0;
}

static int open_mirror(struct bb_trigger_context *ctx, struct bb_error *err)
{
    struct bb_mirror_options options = {.loop = ctx->base.loop,
                                        .sink = ctx->base.sink,
                                        .state_dir = ctx->base.state_dir,
                                        .url = ctx->git_url};
    if (trusted_branch(ctx, &options.branch, err) < 0 ||
        bb_github_git_env(ctx->arena, ctx->github, &options.env, err) < 0)
        return -1;
    ctx->mirror = bb_mirror_open(&options, err);
    return ctx->mirror ? 0 : bb_error_wrap(err, "cannot fetch %s", ctx->repo);
}

static int read_config(struct bb_trigger_context *ctx, bool *found, struct bb_error *err)
{
    const struct bb_trigger_options *options = ctx->options;
    const char *dir = options->config_dir ? options->config_dir : ctx->base.dir;
    *found = true;
    if (options->config_path)
        return bb_config_load(ctx->arena, options->config_path, dir, &ctx->file_config, err);
    for (size_t i = 0; i < BB_COUNT(bb_config_names); i++) {
        struct bb_bytes bytes;
        if (bb_repo_read_file(ctx->arena, bb_mirror_repo(ctx->mirror), bb_mirror_tip(ctx->mirror),
                              bb_config_names[i], CONFIG_READ_MAX, &bytes, err) < 0)
            return -1;
        if (bytes.data)
            return bb_config_parse(ctx->arena, bb_config_names[i], bytes.data, bytes.len, dir,
                                   &ctx->file_config, err);
    }
    *found = false;
    return 0;
}

/* Steps run last night's unreviewed code, on a machine that holds a write token. */
void bb_downstream_configure(struct bb_trigger_context *ctx, const struct bb_config *config)
{
    if (ctx->base.config && bb_text_equal(ctx->config.variant, config->variant))
        return;
    ctx->config = *config;
    ctx->base.config = &ctx->config;
    struct bb_steps_config *steps = &ctx->config.steps;
    struct bb_texts passed = {0};
    if (steps->sandbox == BB_SANDBOX_UNSET)
        steps->sandbox = BB_SANDBOX_REQUIRED;
    BB_EACH (const char *, name, &steps->pass_env) {
        if (bb_regex_capture(ctx->arena, own_variables, *name))
            bb_warn(&ctx->base.sink, "%s is the bot's own, and is not passed to steps", *name);
        else
            BB_PUSH(ctx->arena, &passed, *name);
    }
    steps->pass_env = passed;
    if (ctx->options->git_dir)
        bb_texts_add(ctx->arena, &steps->hidden, ctx->options->git_dir);
    /* The worker starts in another folder, where a relative path would name nothing. */
    const char *key_file = ctx->options->access.app_key_file;
    const char *real = key_file ? bb_path_real(ctx->arena, key_file) : NULL;
    if (real)
        bb_texts_add(ctx->arena, &steps->hidden, real);
}

int bb_downstream_open(struct bb_trigger_context *ctx, bool *configured, struct bb_error *err)
{
    bool found = false;
    if (claim_folder(ctx, err) < 0 || open_mirror(ctx, err) < 0 ||
        read_config(ctx, &found, err) < 0)
        return -1;
    bb_downstream_configure(ctx, &ctx->file_config);
    if (configured)
        *configured = found;
    if (found || configured)
        return 0;
    bb_fail_usage(err, "%s has no %s or %s on %s", ctx->repo, bb_config_names[0],
                  bb_config_names[1], bb_mirror_branch(ctx->mirror));
    return bb_error_hint(err, "run `bisectbot init` in a checkout, and commit what it writes");
}

static int git(struct bb_trigger_context *ctx, struct bb_texts args, const char **out,
               struct bb_error *err)
{
    struct bb_git_call call = {.args = args, .dir = ctx->base.dir};
    return bb_git_run(ctx->arena, ctx->base.loop, &call, out, err);
}

int bb_downstream_prepare(struct bb_trigger_context *ctx, struct bb_error *err)
{
    struct bb_arena *arena = ctx->arena;
    const char *alternates = bb_path_join(arena, ctx->base.dir, ".git/objects/info/alternates");
    const char *objects =
        bb_text_format(arena, "%s/objects\n", bb_repo_path(bb_mirror_repo(ctx->mirror)));
    if (bb_file_exists(alternates))
        return 0;
    const char *url = bb_git_public_url(arena, ctx->git_url);
    if (bb_dir_make(ctx->base.dir, err) < 0 ||
        git(ctx, BB_TEXTS("init", "--quiet", "--template="), NULL, err) < 0 ||
        git(ctx, BB_TEXTS("config", "--", "remote.origin.url", url), NULL, err) < 0)
        return -1;
    return bb_file_write(alternates, objects, strlen(objects), err);
}

/* The commit's submodules that the .gitmodules in the work tree knows, less the upstream's own. */
static int list_submodules(struct bb_trigger_context *ctx, const char *commit,
                           struct bb_texts *paths, struct bb_error *err)
{
    const char *listing = NULL;
    if (git(ctx, BB_TEXTS("config", "--file", ".gitmodules", "--list"), &listing, err) < 0)
        return -1;
    struct bb_texts lines = bb_text_split(ctx->arena, listing, '\n');
    for (size_t i = 0; i < lines.len; i++) {
        const char *path =
            bb_regex_capture(ctx->arena, "^submodule\\..*?\\.path=(.+)", lines.items[i]);
        const char *target = NULL;
        if (!path || bb_texts_contain(&ctx->config.pin.files, path))
            continue;
        if (bb_repo_read_gitlink(ctx->arena, bb_mirror_repo(ctx->mirror), commit, path, &target,
                                 err) < 0)
            return -1;
        if (target)
            bb_texts_add(ctx->arena, paths, path);
    }
    return 0;
}

/* Not shallow, since the search may go back to any commit that the downstream once named. */
static struct bb_git_call update_call(struct bb_trigger_context *ctx, const char *path, bool nested,
                                      bool anonymous)
{
    /* Only a downstream that is itself on this machine may name repositories that are. */
    bool local = ctx->git_url[0] == '/' || bb_text_starts(ctx->git_url, "file://");
    struct bb_git_call call = {
        .dir = ctx->base.dir, .timeout_ms = SUBMODULES_TIMEOUT_MS, .user_config = !anonymous};
    const char *const words[] = {"-c",
                                 local ? "protocol.file.allow=always" : "protocol.file.allow=never",
                                 "-c",
                                 anonymous ? "protocol.ssh.allow=never"
                                           : "protocol.ssh.allow=always",
                                 "--literal-pathspecs",
                                 "submodule",
                                 "update",
                                 "--init",
                                 "--quiet",
                                 nested ? "--recursive" : NULL,
                                 "--",
                                 path};
    for (size_t i = 0; i < BB_COUNT(words); i++)
        if (words[i])
            BB_PUSH(ctx->arena, &call.args, words[i]);
    /* curl looks for passwords in the home folder. A bare name is unset. */
    if (anonymous) {
        BB_PUSH(ctx->arena, &call.env, bb_text_format(ctx->arena, "HOME=%s", ctx->folder));
        BB_PUSH(ctx->arena, &call.env, "NETRC");
    }
    return call;
}

/* The token follows no redirect, so a public repository that was renamed needs a try without it. */
static int update_trusted(struct bb_trigger_context *ctx, const char *path, bool nested,
                          struct bb_error *err)
{
    struct bb_git_call call = update_call(ctx, path, nested, false);
    struct bb_error second;
    if (bb_github_git_env(ctx->arena, ctx->github, &call.env, err) < 0)
        return -1;
    if (bb_git_run(ctx->arena, ctx->base.loop, &call, NULL, err) == 0)
        return 0;
    if (err->kind == BB_ERROR_CANCELLED)
        return -1;
    call = update_call(ctx, path, nested, true);
    if (bb_git_run(ctx->arena, ctx->base.loop, &call, NULL, &second) == 0)
        return 0;
    if (second.kind == BB_ERROR_CANCELLED)
        *err = second;
    return -1;
}

/* A submodule's commit gives the addresses of its own submodules, so those get credentials only
 * where the trusted branch names that very commit. */
static int update_submodule(struct bb_trigger_context *ctx, const char *commit, const char *path,
                            struct bb_error *err)
{
    struct bb_repo *repo = bb_mirror_repo(ctx->mirror);
    const char *target = NULL, *trusted = NULL;
    bb_info(&ctx->base.sink, "fetching the submodule %s", path);
    if (bb_repo_read_gitlink(ctx->arena, repo, commit, path, &target, err) < 0 ||
        bb_repo_read_gitlink(ctx->arena, repo, bb_mirror_tip(ctx->mirror), path, &trusted, err) < 0)
        return -1;
    if (bb_text_equal(target, trusted))
        return update_trusted(ctx, path, true, err);
    if (update_trusted(ctx, path, false, err) < 0)
        return -1;
    struct bb_git_call call = update_call(ctx, path, true, true);
    if (bb_git_run(ctx->arena, ctx->base.loop, &call, NULL, err) == 0)
        return 0;
    return bb_error_wrap(err,
                         "cannot fetch the submodules of '%s', which get no credentials until "
                         "%s has it at the same commit",
                         path, bb_mirror_branch(ctx->mirror));
}

int bb_downstream_check_out(struct bb_trigger_context *ctx, const char *commit,
                            struct bb_error *err)
{
    const char *tip = bb_mirror_tip(ctx->mirror);
    struct bb_texts paths = {0};
    struct bb_bytes modules;
    if (git(ctx, BB_TEXTS("checkout", "--quiet", "--force", "--detach", commit), NULL, err) < 0 ||
        bb_repo_read_file(ctx->arena, bb_mirror_repo(ctx->mirror), tip, ".gitmodules",
                          CONFIG_READ_MAX, &modules, err) < 0)
        return -1;
    if (!modules.data)
        return 0;
    /* Their addresses come from the trusted branch, whatever the commit says. */
    if (git(ctx, BB_TEXTS("checkout", "--quiet", tip, "--", ".gitmodules"), NULL, err) < 0 ||
        list_submodules(ctx, commit, &paths, err) < 0)
        return -1;
    BB_EACH (const char *, path, &paths)
        if (update_submodule(ctx, commit, *path, err) < 0)
            return -1;
    return git(ctx, BB_TEXTS("reset", "--quiet", "--hard"), NULL, err);
}
