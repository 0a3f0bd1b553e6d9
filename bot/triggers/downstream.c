/* The downstream's code: a mirror, the configuration from its trusted branch, and a checkout that
 * holds no credentials. */
#include "duty.h"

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

/* Each duty that runs at the same time gets a folder of its own, the lowest that is free. */
static int claim_folder(struct bb_duty *duty, struct bb_error *err)
{
    struct bb_arena *arena = duty->arena;
    const char *state_dir = duty->context.state_dir;
    const char *name = bb_text_lower(arena, bb_text_replace(arena, duty->repo, "/", "+"));
    for (size_t slot = 0; duty->folder_lock < 0; slot++) {
        duty->folder = bb_text_format(arena, "%s/checkouts/%s+%zu", state_dir, name, slot);
        duty->context.dir = bb_path_join(arena, duty->folder, "tree");
        if (duty->options->triage)
            return 0;
        const char *lock = bb_text_format(arena, "%s/locks/checkout+%s+%zu", state_dir, name, slot);
        if (bb_dir_make(bb_path_parent(arena, lock), err) < 0 ||
            bb_file_try_lock(lock, false, &duty->folder_lock, err) < 0)
            return -1;
    }
    return bb_tree_remove(duty->folder, err);
}

static int trusted_branch(struct bb_duty *duty, const char **branch, struct bb_error *err)
{
    struct bb_github_repo info;
    *branch = duty->trigger ? duty->trigger->branch : NULL;
    if (*branch)
        return 0;
    if (bb_github_repo(duty->arena, duty->github, duty->repo, &info, err) < 0)
        return -1;
    *branch = info.default_branch;
    return 0;
}

static int open_mirror(struct bb_duty *duty, struct bb_error *err)
{
    struct bb_mirror_options options = {.loop = duty->context.loop,
                                        .sink = duty->context.sink,
                                        .state_dir = duty->context.state_dir,
                                        .url = duty->git_url};
    if (trusted_branch(duty, &options.branch, err) < 0 ||
        bb_github_git_env(duty->arena, duty->github, &options.env, err) < 0)
        return -1;
    duty->mirror = bb_mirror_open(&options, err);
    return duty->mirror ? 0 : bb_error_wrap(err, "cannot fetch %s", duty->repo);
}

static int read_config(struct bb_duty *duty, bool *found, struct bb_error *err)
{
    const struct bb_trigger_options *options = duty->options;
    const char *dir = options->config_dir ? options->config_dir : duty->context.dir;
    *found = true;
    if (options->config_path)
        return bb_config_load(duty->arena, options->config_path, dir, &duty->config, err);
    for (size_t i = 0; i < BB_COUNT(bb_config_names); i++) {
        struct bb_bytes bytes;
        if (bb_repo_read_file(duty->arena, bb_mirror_repo(duty->mirror),
                              bb_mirror_tip(duty->mirror), bb_config_names[i], CONFIG_READ_MAX,
                              &bytes, err) < 0)
            return -1;
        if (bytes.data)
            return bb_config_parse(duty->arena, bb_config_names[i], bytes.data, bytes.len, dir,
                                   &duty->config, err);
    }
    *found = false;
    return 0;
}

/* Steps run last night's unreviewed code, on a machine that holds a write token. */
static void guard_steps(struct bb_duty *duty)
{
    struct bb_steps_config *steps = &duty->config.steps;
    struct bb_texts passed = {0};
    if (steps->sandbox == BB_SANDBOX_UNSET)
        steps->sandbox = BB_SANDBOX_REQUIRED;
    BB_EACH (const char *, name, &steps->pass_env) {
        if (bb_regex_capture(duty->arena, own_variables, *name))
            bb_warn(&duty->context.sink, "%s is the bot's own, and is not passed to steps", *name);
        else
            BB_PUSH(duty->arena, &passed, *name);
    }
    steps->pass_env = passed;
    if (duty->options->git_dir)
        bb_texts_add(duty->arena, &steps->hidden, duty->options->git_dir);
    /* The worker starts in another folder, where a relative path would name nothing. */
    const char *key_file = duty->options->access.app_key_file;
    const char *real = key_file ? bb_path_real(duty->arena, key_file) : NULL;
    if (real)
        bb_texts_add(duty->arena, &steps->hidden, real);
}

int bb_downstream_open(struct bb_duty *duty, bool *configured, struct bb_error *err)
{
    bool found = false;
    if (claim_folder(duty, err) < 0 || open_mirror(duty, err) < 0 ||
        read_config(duty, &found, err) < 0)
        return -1;
    guard_steps(duty);
    duty->context.config = &duty->config;
    if (configured)
        *configured = found;
    if (found || configured)
        return 0;
    bb_fail_usage(err, "%s has no %s or %s on %s", duty->repo, bb_config_names[0],
                  bb_config_names[1], bb_mirror_branch(duty->mirror));
    return bb_error_hint(err, "run `bisectbot init` in a checkout, and commit what it writes");
}

static int git(struct bb_duty *duty, struct bb_texts args, const char **out, struct bb_error *err)
{
    struct bb_git_call call = {.args = args, .dir = duty->context.dir};
    return bb_git_run(duty->arena, duty->context.loop, &call, out, err);
}

int bb_downstream_prepare(struct bb_duty *duty, struct bb_error *err)
{
    struct bb_arena *arena = duty->arena;
    const char *alternates = bb_path_join(arena, duty->context.dir, ".git/objects/info/alternates");
    const char *objects =
        bb_text_format(arena, "%s/objects\n", bb_repo_path(bb_mirror_repo(duty->mirror)));
    if (bb_file_exists(alternates))
        return 0;
    const char *url = bb_git_public_url(arena, duty->git_url);
    if (bb_dir_make(duty->context.dir, err) < 0 ||
        git(duty, BB_TEXTS("init", "--quiet", "--template="), NULL, err) < 0 ||
        git(duty, BB_TEXTS("config", "--", "remote.origin.url", url), NULL, err) < 0)
        return -1;
    return bb_file_write(alternates, objects, strlen(objects), err);
}

/* The commit's submodules that the .gitmodules in the work tree knows, less the upstream's own. */
static int list_submodules(struct bb_duty *duty, const char *commit, struct bb_texts *paths,
                           struct bb_error *err)
{
    const char *listing = NULL;
    if (git(duty, BB_TEXTS("config", "--file", ".gitmodules", "--list"), &listing, err) < 0)
        return -1;
    struct bb_texts lines = bb_text_split(duty->arena, listing, '\n');
    for (size_t i = 0; i < lines.len; i++) {
        const char *path =
            bb_regex_capture(duty->arena, "^submodule\\..*?\\.path=(.+)", lines.items[i]);
        const char *target = NULL;
        if (!path || bb_texts_contain(&duty->config.pin.files, path))
            continue;
        if (bb_repo_read_gitlink(duty->arena, bb_mirror_repo(duty->mirror), commit, path, &target,
                                 err) < 0)
            return -1;
        if (target)
            bb_texts_add(duty->arena, paths, path);
    }
    return 0;
}

/* Not shallow, since the search may go back to any commit that the downstream once named. */
static struct bb_git_call update_call(struct bb_duty *duty, const char *path, bool nested,
                                      bool anonymous)
{
    /* Only a downstream that is itself on this machine may name repositories that are. */
    bool local = duty->git_url[0] == '/' || bb_text_starts(duty->git_url, "file://");
    struct bb_git_call call = {
        .dir = duty->context.dir, .timeout_ms = SUBMODULES_TIMEOUT_MS, .user_config = !anonymous};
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
            BB_PUSH(duty->arena, &call.args, words[i]);
    /* curl looks for passwords in the home folder. A bare name is unset. */
    if (anonymous) {
        BB_PUSH(duty->arena, &call.env, bb_text_format(duty->arena, "HOME=%s", duty->folder));
        BB_PUSH(duty->arena, &call.env, "NETRC");
    }
    return call;
}

/* The token follows no redirect, so a public repository that was renamed needs a try without it. */
static int update_trusted(struct bb_duty *duty, const char *path, bool nested, struct bb_error *err)
{
    struct bb_git_call call = update_call(duty, path, nested, false);
    struct bb_error second;
    if (bb_github_git_env(duty->arena, duty->github, &call.env, err) < 0)
        return -1;
    if (bb_git_run(duty->arena, duty->context.loop, &call, NULL, err) == 0)
        return 0;
    if (err->kind == BB_ERROR_CANCELLED)
        return -1;
    call = update_call(duty, path, nested, true);
    if (bb_git_run(duty->arena, duty->context.loop, &call, NULL, &second) == 0)
        return 0;
    if (second.kind == BB_ERROR_CANCELLED)
        *err = second;
    return -1;
}

/* A submodule's commit gives the addresses of its own submodules, so those get credentials only
 * where the trusted branch names that very commit. */
static int update_submodule(struct bb_duty *duty, const char *commit, const char *path,
                            struct bb_error *err)
{
    struct bb_repo *repo = bb_mirror_repo(duty->mirror);
    const char *target = NULL, *trusted = NULL;
    bb_info(&duty->context.sink, "fetching the submodule %s", path);
    if (bb_repo_read_gitlink(duty->arena, repo, commit, path, &target, err) < 0 ||
        bb_repo_read_gitlink(duty->arena, repo, bb_mirror_tip(duty->mirror), path, &trusted, err) <
            0)
        return -1;
    if (bb_text_equal(target, trusted))
        return update_trusted(duty, path, true, err);
    if (update_trusted(duty, path, false, err) < 0)
        return -1;
    struct bb_git_call call = update_call(duty, path, true, true);
    if (bb_git_run(duty->arena, duty->context.loop, &call, NULL, err) == 0)
        return 0;
    return bb_error_wrap(err,
                         "cannot fetch the submodules of '%s', which get no credentials until "
                         "%s has it at the same commit",
                         path, bb_mirror_branch(duty->mirror));
}

int bb_downstream_check_out(struct bb_duty *duty, const char *commit, struct bb_error *err)
{
    const char *tip = bb_mirror_tip(duty->mirror);
    struct bb_texts paths = {0};
    struct bb_bytes modules;
    if (git(duty, BB_TEXTS("checkout", "--quiet", "--force", "--detach", commit), NULL, err) < 0 ||
        bb_repo_read_file(duty->arena, bb_mirror_repo(duty->mirror), tip, ".gitmodules",
                          CONFIG_READ_MAX, &modules, err) < 0)
        return -1;
    if (!modules.data)
        return 0;
    /* Their addresses come from the trusted branch, whatever the commit says. */
    if (git(duty, BB_TEXTS("checkout", "--quiet", tip, "--", ".gitmodules"), NULL, err) < 0 ||
        list_submodules(duty, commit, &paths, err) < 0)
        return -1;
    BB_EACH (const char *, path, &paths)
        if (update_submodule(duty, commit, *path, err) < 0)
            return -1;
    return git(duty, BB_TEXTS("reset", "--quiet", "--hard"), NULL, err);
}
