/* Turns the common options and the environment into what a use case is given. */
#include "cli.h"

#include "bisectbot/github/client.h"
#include "bisectbot/os/file.h"

#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int resolve(struct bb_arena *arena, const char *path, const char **resolved,
                   struct bb_error *err)
{
    *resolved = bb_path_real(arena, path);
    return *resolved ? 0 : bb_fail_errno(err, "cannot find '%s'", path);
}

static int fail_without_config(struct bb_arena *arena, const char *dir, struct bb_error *err)
{
    bb_fail_usage(err, "there is no bisectbot.yml or .github/bisectbot.yml in %s", dir);
    while (!bb_text_equal(dir, "/")) {
        dir = bb_path_parent(arena, dir);
        if (bb_config_find(arena, dir))
            return bb_error_hint(err, "run this in %s, which has one", dir);
    }
    return bb_error_hint(err, "run this at the top of your project; `bisectbot init` writes the "
                              "file, and --config names another");
}

int bb_cli_config(struct bb_cli *cli, enum bb_config_need need, const struct bb_config **config,
                  struct bb_error *err)
{
    const char *dir = NULL, *path = bb_cli_value(cli, "config");
    *config = NULL;
    if (need == BB_CONFIG_UNUSED)
        return 0;
    if (resolve(cli->arena, ".", &dir, err) < 0)
        return -1;
    path = path ? path : bb_config_find(cli->arena, dir);
    if (!path && need == BB_CONFIG_OPTIONAL)
        return 0;
    if (!path)
        return fail_without_config(cli->arena, dir, err);
    struct bb_config *loaded = BB_NEW(cli->arena, struct bb_config);
    if (bb_config_load(cli->arena, path, dir, loaded, err) < 0)
        return -1;
    *config = loaded;
    const char *variant = bb_cli_value(cli, "variant");
    return variant ? bb_config_choose_variant(cli->arena, variant, config, err) : 0;
}

static const char *default_state_dir(struct bb_arena *arena)
{
    const char *base = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
    if (base && base[0] == '/')
        return bb_path_join(arena, base, "bisectbot");
    if (!home || !*home) {
        const struct passwd *user = getpwuid(getuid());
        home = user ? user->pw_dir : NULL;
    }
    return home ? bb_path_join(arena, home, ".local/state/bisectbot") : NULL;
}

static int make_state_dir(const struct bb_cli *cli, const char **dir, struct bb_error *err)
{
    const char *path = bb_cli_value(cli, "state");
    path = path ? path : default_state_dir(cli->arena);
    if (!path)
        return bb_fail_usage(
            err, "there is no home folder to keep the state in, so name a folder with --state");
    /* It holds private repositories and steps' output. */
    mode_t mask = umask(S_IRWXG | S_IRWXO);
    int status = bb_dir_make(path, err);
    umask(mask);
    if (status == 0 && !bb_dir_exists(path))
        status = bb_fail_usage(err, "it is not a folder");
    if (status == 0 && access(path, W_OK | X_OK) < 0)
        status = bb_fail_errno(err, "it is not writable");
    if (status == 0)
        return resolve(cli->arena, path, dir, err);
    bb_error_push_message(err, "cannot keep the state in '%s'", path);
    return bb_error_hint(err, "name another folder with --state");
}

int bb_cli_context(struct bb_cli *cli, enum bb_config_need need, struct bb_context *context,
                   struct bb_error *err)
{
    *context = (struct bb_context){.sink = cli->sink, .git_login.add = bb_github_git_login};
    if (resolve(cli->arena, ".", &context->dir, err) < 0 ||
        resolve(cli->arena, "/proc/self/exe", &context->program, err) < 0 ||
        bb_cli_config(cli, need, &context->config, err) < 0)
        return -1;
    if ((cli->command->takes & BB_TAKES_STATE) && make_state_dir(cli, &context->state_dir, err) < 0)
        return -1;
    if (!cli->loop)
        cli->loop = bb_loop_new(err);
    context->loop = cli->loop;
    return context->loop ? 0 : -1;
}

struct bb_texts bb_cli_secrets(struct bb_arena *arena)
{
    static const char *const endings[] = {"_TOKEN", "_SECRET", "_PASSWORD", "_API_KEY",
                                          "_ACCESS_KEY"};
    struct bb_texts secrets = {0};
    for (char **entry = environ; *entry; entry++) {
        size_t len = strcspn(*entry, "=");
        const char *name = bb_text_slice(arena, *entry, len);
        for (size_t i = 0; i < BB_COUNT(endings); i++)
            if ((*entry)[len] && bb_text_ends(name, endings[i]))
                bb_texts_add(arena, &secrets, bb_text_trim(arena, *entry + len + 1));
    }
    return secrets;
}
