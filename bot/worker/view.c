#include "view.h"

#include "engine_args.h"
#include "variables.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Paths that do not start with a slash are in the home folder. */
static const char *const replaced[] = {"/home", "/root", "/run", "/var/tmp"};

static const char *const revealed[] = {
    "/run/current-system",
    "/run/opengl-driver",
    "/run/nvidia-persistenced",
    "/run/nvidia",
    "/run/udev",
    ".rustup",
    ".local/lib",
    ".local/include",
    ".local/share/uv/python",
    ".local/share/uv/tools",
    ".local/share/pipx",
    ".local/pipx",
    ".local/share/mise",
    ".config/pip",
    ".pip",
    ".config/uv/uv.toml",
};

/* Hidden even where steps.writable or steps.readable shows their folder. */
static const char *const secrets[] = {
    ".ssh",
    ".gnupg",
    ".netrc",
    ".git-credentials",
    ".gitconfig",
    ".config/git",
    ".config/gh",
    ".config/gcloud",
    ".cache/git",
    ".git-credential-cache",
    ".aws",
    ".azure",
    ".docker",
    ".kube",
    ".pypirc",
    ".npmrc",
    ".cargo/credentials.toml",
    "/etc/gitconfig",
    "/etc/bisectbot",
    "/etc/shadow",
    "/etc/ssh",
    "/etc/ssl/private",
    "/etc/munge",
    "/etc/credstore",
};

/* The bot's variables that name a secret, or a file through which a step could steer the bot. */
static const char *const secret_variables[] = {
    "*KEY*",       "*TOKEN*",       "*SECRET*",     "*CREDENTIAL*",        "*PASSWORD*",
    "*_SOCK",      "NETRC",         "GIT_CONFIG_*", "GH_CONFIG_DIR",       "GITHUB_ENV",
    "GITHUB_PATH", "GITHUB_OUTPUT", "GITHUB_STATE", "GITHUB_STEP_SUMMARY",
};

/* Folders that hold a bin/ beside things that are private, or that tools must write. */
static const char *const mixed_folders[] = {".local", ".cargo", "go", ".config", ".docker"};

static const char *in_home(struct bb_arena *arena, const char *path)
{
    return bb_path_join(arena, bb_home_dir(arena), bb_text_starts(path, "~/") ? path + 2 : path);
}

static void set_all(struct bb_sandbox *sandbox, const char *const *paths, size_t count,
                    enum bb_access access)
{
    for (size_t i = 0; i < count; i++)
        bb_sandbox_set(sandbox, in_home(sandbox->arena, paths[i]), access);
}

static void replace_private_folders(const struct bb_slot *slot, struct bb_sandbox *sandbox)
{
    bb_sandbox_replace(sandbox, "/tmp", bb_slot_path(slot, "tmp"));
    bb_sandbox_replace(sandbox, bb_home_dir(slot->arena), bb_slot_path(slot, slot->home));
    bb_sandbox_replace(sandbox, bb_account_dir(slot->arena), NULL);
    for (size_t i = 0; i < BB_COUNT(replaced); i++)
        bb_sandbox_replace(sandbox, replaced[i], NULL);
    /* Actions keeps its steps' scripts and a checkout's token there, beside toolchains. */
    bb_sandbox_replace(sandbox, getenv("RUNNER_TEMP"), NULL);
}

static void hide_moved_settings(struct bb_sandbox *sandbox, const char *variable, const char *usual)
{
    const char *dir = getenv(variable);
    for (size_t i = 0; dir && i < BB_COUNT(secrets); i++)
        if (bb_text_starts(secrets[i], usual))
            bb_sandbox_set(sandbox, bb_path_join(sandbox->arena, dir, secrets[i] + strlen(usual)),
                           BB_ACCESS_HIDDEN);
}

/* A self-hosted Actions runner keeps its own keys above its work folder. */
static void hide_actions_runner(struct bb_sandbox *sandbox)
{
    struct bb_arena *arena = sandbox->arena;
    for (const char *dir = getenv("RUNNER_TEMP"); dir && dir[0] == '/' && dir[1];
         dir = bb_path_parent(arena, dir)) {
        struct bb_texts names;
        struct bb_error ignored;
        bb_dir_list(arena, dir, &names, &ignored);
        for (size_t i = 0; i < names.len; i++)
            if (bb_text_starts(names.items[i], ".credentials"))
                bb_sandbox_set(sandbox, bb_path_join(arena, dir, names.items[i]), BB_ACCESS_HIDDEN);
    }
}

static void hide_named_path(const struct bb_slot *slot, struct bb_sandbox *sandbox,
                            const char *value)
{
    const char *base = slot->setup->bot_dir ? slot->setup->bot_dir : "/";
    const char *names[] = {value, bb_text_trim(slot->arena, value)};
    for (size_t i = 0; i < BB_COUNT(names); i++)
        if (strlen(names[i]) > 1)
            bb_sandbox_set(sandbox, bb_path_join(slot->arena, base, names[i]), BB_ACCESS_HIDDEN);
}

static void hide_secrets(const struct bb_slot *slot, struct bb_sandbox *sandbox)
{
    set_all(sandbox, secrets, BB_COUNT(secrets), BB_ACCESS_HIDDEN);
    set_all(sandbox, slot->setup->hidden.items, slot->setup->hidden.len, BB_ACCESS_HIDDEN);
    bb_sandbox_set(sandbox, slot->blobs, BB_ACCESS_HIDDEN);
    bb_sandbox_set(sandbox, bb_path_join(slot->arena, slot->root, "work"), BB_ACCESS_HIDDEN);
    bb_sandbox_set(sandbox, slot->setup->state_dir, BB_ACCESS_HIDDEN);
    hide_moved_settings(sandbox, "XDG_CONFIG_HOME", ".config/");
    hide_moved_settings(sandbox, "XDG_CACHE_HOME", ".cache/");
    hide_actions_runner(sandbox);
    for (char **entry = environ; *entry; entry++) {
        const char *name = bb_text_slice(slot->arena, *entry, strcspn(*entry, "="));
        const char *value = getenv(name);
        if (!value || bb_text_starts(value, "/dev/") || bb_variables_get(&slot->variables, name))
            continue;
        for (size_t i = 0; i < BB_COUNT(secret_variables); i++)
            if (fnmatch(secret_variables[i], name, 0) == 0)
                hide_named_path(slot, sandbox, value);
    }
}

/* A program needs the lib/ and share/ beside its bin/. */
static void reveal_programs(struct bb_sandbox *sandbox, const char *dir)
{
    const char *name = bb_path_name(dir), *prefix = bb_path_parent(sandbox->arena, dir);
    bool whole = !strcmp(name, "bin") || !strcmp(name, "shims");
    for (size_t i = 0; i < BB_COUNT(mixed_folders); i++)
        whole = whole && strcmp(prefix, in_home(sandbox->arena, mixed_folders[i])) != 0;
    if (whole)
        bb_sandbox_reveal(sandbox, prefix);
    bb_sandbox_reveal(sandbox, dir);
}

static void reveal_interpreter(const struct bb_slot *slot, struct bb_sandbox *sandbox,
                               const char *search_path)
{
    const char *name = slot->config->test.python ? slot->config->test.python : "python3";
    const char *python = bb_process_which(slot->arena, name, search_path);
    const char *real = python ? bb_path_real(slot->arena, python) : NULL;
    if (real) {
        reveal_programs(sandbox, bb_path_parent(slot->arena, python));
        reveal_programs(sandbox, bb_path_parent(slot->arena, real));
    }
    bb_sandbox_reveal(sandbox, slot->python.prefix);
    bb_sandbox_reveal(sandbox, slot->python.base_prefix);
}

/* A path in a variable that steps get is a path that they are meant to read. */
static void reveal_named_paths(struct bb_sandbox *sandbox, const char *variable)
{
    struct bb_arena *arena = sandbox->arena;
    const char *value = bb_text_replace(arena, variable + strcspn(variable, "="), "file://", "");
    if (!value[0])
        return;
    if (bb_text_starts(variable, "XDG_CONFIG_HOME=")) {
        bb_sandbox_reveal(sandbox, bb_path_join(arena, value + 1, "pip"));
        return;
    }
    bb_sandbox_reveal(sandbox, value + 1);
    struct bb_texts words = bb_text_split(arena, bb_text_replace(arena, value + 1, " ", ":"), ':');
    for (size_t i = 0; words.len > 1 && i < words.len; i++)
        if (!bb_text_starts(words.items[i], "//"))
            bb_sandbox_reveal(sandbox, words.items[i]);
}

static void reveal_toolchain(const struct bb_slot *slot, struct bb_sandbox *sandbox)
{
    char real[PATH_MAX];
    const char *search_path = bb_variables_get(&slot->variables, "PATH");
    struct bb_texts dirs = bb_text_split(slot->arena, search_path, ':');
    for (size_t i = 0; i < dirs.len; i++)
        reveal_programs(sandbox, dirs.items[i]);
    reveal_interpreter(slot, sandbox, search_path);
    for (size_t i = 0; i < slot->variables.len; i++)
        reveal_named_paths(sandbox, slot->variables.items[i]);
    for (size_t i = 0; i < BB_COUNT(revealed); i++)
        bb_sandbox_reveal(sandbox, in_home(slot->arena, revealed[i]));
    /* Often a link into /run. */
    if (realpath("/etc/resolv.conf", real))
        bb_sandbox_reveal(sandbox, real);
}

static void show_slot(const struct bb_slot *slot, struct bb_sandbox *sandbox)
{
    bb_sandbox_set(sandbox, slot->dir, BB_ACCESS_READ);
    bb_sandbox_set(sandbox, slot->shared, BB_ACCESS_READ);
    set_all(sandbox, slot->objects.items, slot->objects.len, BB_ACCESS_READ);
    for (const char *const *name = bb_slot_writable; *name; name++)
        bb_sandbox_set(sandbox, bb_slot_path(slot, *name), BB_ACCESS_WRITE);
}

/* What the sandbox and a container have in common. */
static void apply_configuration(const struct bb_slot *slot, struct bb_sandbox *sandbox)
{
    const struct bb_config *config = slot->config;
    hide_secrets(slot, sandbox);
    set_all(sandbox, config->steps.readable.items, config->steps.readable.len, BB_ACCESS_READ);
    set_all(sandbox, config->steps.writable.items, config->steps.writable.len, BB_ACCESS_WRITE);
    show_slot(slot, sandbox);
    BB_EACH (const char *, requirement, &config->test.requirements)
        bb_sandbox_reveal(sandbox, *requirement);
    BB_EACH (const char *, index, &config->wheels.indexes)
        bb_sandbox_reveal(sandbox, bb_text_replace(slot->arena, *index, "file://", ""));
}

static struct bb_sandbox describe_sandbox(const struct bb_slot *slot)
{
    struct bb_sandbox sandbox = {.arena = slot->arena, .empty_file = bb_stamp_path(slot, "empty")};
    replace_private_folders(slot, &sandbox);
    apply_configuration(slot, &sandbox);
    reveal_toolchain(slot, &sandbox);
    return sandbox;
}

int bb_view_argv(const struct bb_slot *slot, const char *dir, struct bb_texts *argv,
                 struct bb_error *err)
{
    struct bb_sandbox sandbox = describe_sandbox(slot);
    return bb_sandbox_argv(&sandbox, dir, argv, err);
}

/* Whoever can reach one of these can start a container that mounts anything. */
static void hide_engine_sockets(struct bb_sandbox *sandbox)
{
    struct bb_arena *arena = sandbox->arena;
    const char *runtime = getenv("XDG_RUNTIME_DIR");
    const char *const folders[] = {"/run", bb_text_format(arena, "/run/user/%ld", (long)getuid()),
                                   runtime ? runtime : "/run"};
    const char *const names[] = {"docker.sock", "docker", "podman", "containerd"};
    const char *const addresses[] = {getenv("DOCKER_HOST"), getenv("CONTAINER_HOST")};
    for (size_t i = 0; i < BB_COUNT(folders); i++)
        for (size_t j = 0; j < BB_COUNT(names); j++)
            bb_sandbox_set(sandbox, bb_path_join(arena, folders[i], names[j]), BB_ACCESS_HIDDEN);
    for (size_t i = 0; i < BB_COUNT(addresses); i++)
        if (addresses[i])
            bb_sandbox_set(sandbox, bb_text_replace(arena, addresses[i], "unix://", ""),
                           BB_ACCESS_HIDDEN);
}

const char *bb_view_exceeded(const struct bb_slot *slot)
{
    struct bb_sandbox sandbox = describe_sandbox(slot);
    hide_engine_sockets(&sandbox);
    return bb_engine_args_exceed(&slot->config->steps.engine_args, &sandbox);
}

/* An engine cannot make one in a read-only folder, and elsewhere may make it as root. A step may
 * have left a link in the way. */
static int make_mount_point(const struct bb_slot *slot, const struct bb_sandbox_rule *stand_in,
                            const struct bb_sandbox_rule *mount, struct bb_error *err)
{
    struct bb_texts names =
        bb_text_split(slot->arena, mount->path + strlen(stand_in->path) + 1, '/');
    const char *path = stand_in->source;
    for (size_t i = 0; i < names.len; i++) {
        bool is_file = i + 1 == names.len && !bb_dir_exists(mount->source);
        struct stat info;
        path = bb_path_join(slot->arena, path, names.items[i]);
        if (lstat(path, &info) == 0 && (is_file ? S_ISREG(info.st_mode) : S_ISDIR(info.st_mode)))
            continue;
        if (bb_tree_remove(path, err) < 0 ||
            (is_file ? bb_file_write(path, "", 0, err) : bb_dir_make(path, err)) < 0)
            return -1;
    }
    return 0;
}

int bb_view_mounts(const struct bb_slot *slot, const char *ending_file,
                   struct bb_sandbox_rules *mounts, struct bb_error *err)
{
    struct bb_sandbox view = {.arena = slot->arena, .bare = true};
    struct bb_texts shared = bb_variables_shared_with_image(slot->arena);
    bb_sandbox_replace(&view, "/tmp", bb_slot_path(slot, "tmp"));
    BB_PUSH(slot->arena, &view.rules,
            (struct bb_sandbox_rule){BB_VIEW_IMAGE_HOME, bb_slot_path(slot, slot->home),
                                     BB_ACCESS_PRIVATE});
    hide_engine_sockets(&view);
    apply_configuration(slot, &view);
    bb_sandbox_set(&view, ending_file, BB_ACCESS_WRITE);
    BB_EACH (const char *, variable, &shared)
        reveal_named_paths(&view, *variable);
    *mounts = bb_sandbox_mounts(&view);

    BB_EACH (struct bb_sandbox_rule, mount, mounts) {
        /* Not a tmpfs, which podman would fill with a copy of what it covers. */
        if (mount->access == BB_ACCESS_HIDDEN && bb_dir_exists(mount->source)) {
            const char *name = bb_stamp_key(slot, BB_TEXTS(mount->path));
            mount->source = bb_text_format(slot->arena, "%s/covers/%.16s", slot->dir, name);
            if (bb_dir_make(mount->source, err) < 0)
                return -1;
        } else if (mount->access == BB_ACCESS_HIDDEN) {
            mount->source = bb_stamp_path(slot, "empty");
        }
        const struct bb_sandbox_rule *above = NULL;
        for (const struct bb_sandbox_rule *other = mounts->items; other < mount; other++)
            if (bb_text_starts(mount->path, other->path) && mount->path[strlen(other->path)] == '/')
                above = other;
        if (above && (above->access == BB_ACCESS_HIDDEN || above->access == BB_ACCESS_PRIVATE) &&
            make_mount_point(slot, above, mount, err) < 0)
            return -1;
    }
    return 0;
}
