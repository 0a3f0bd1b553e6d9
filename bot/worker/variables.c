#include "variables.h"

#include "bisectbot/base/buf.h"
#include "bisectbot/os/file.h"

#include <fnmatch.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Where the machine's toolchain is. An image has its own. */
static const char *const toolchain[] = {
    "PATH",          "USER",         "LOGNAME",         "LD_LIBRARY_PATH", "PYENV_ROOT",
    "PYENV_VERSION", "CONDA_PREFIX", "RUSTUP_HOME",     "JAVA_HOME",       "GOROOT",
    "CUDA_HOME",     "ROCM_PATH",    "XDG_CONFIG_HOME",
};

/* Which devices are ours, and how the package index is reached. */
static const char *const resources[] = {
    "*_VISIBLE_DEVICES",  "PIP_*",          "UV_INDEX",       "UV_*_URL",      "UV_DEFAULT_INDEX",
    "UV_FIND_LINKS",      "UV_NATIVE_TLS",  "UV_OFFLINE",     "SSL_CERT_FILE", "SSL_CERT_DIR",
    "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "http_proxy",    "https_proxy",
    "no_proxy",           "HTTP_PROXY",     "HTTPS_PROXY",    "NO_PROXY",
};

/* Where an engine's settings, storage and socket are. */
static const char *const engine[] = {
    "PATH",
    "HOME",
    "USER",
    "TMPDIR",
    "XDG_*",
    "DBUS_SESSION_BUS_ADDRESS",
    "CONTAINERS_*",
    "CONTAINER_HOST",
    "CONTAINER_CONNECTION",
    "REGISTRY_AUTH_FILE",
    "DOCKER_HOST",
    "DOCKER_CONFIG",
    "DOCKER_CONTEXT",
    "DOCKER_CERT_PATH",
    "DOCKER_TLS_VERIFY",
};

/* These would send an install somewhere else. */
static const char *const withheld[] = {
    "PIP_USER", "PIP_TARGET", "PIP_PREFIX", "PIP_ROOT", "PIP_PYTHON", "PIP_CACHE_DIR", "PIP_LOG",
};

static const char *const defaults[] = {
    "PATH=/usr/local/bin:/usr/bin:/bin",
    "LANG=C.UTF-8",
    "PYTHONNOUSERSITE=1",
    /* So that a crash or a timeout loses no output. */
    "PYTHONUNBUFFERED=1",
    "PIP_DISABLE_PIP_VERSION_CHECK=1",
    "GIT_TERMINAL_PROMPT=0",
};

static bool matches_any(const char *name, const char *const *patterns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (fnmatch(patterns[i], name, 0) == 0)
            return true;
    return false;
}

/* A step cannot follow `/a/b/../c`, since it is shown `/a/c` but not `/a/b`. The value may be a
 * list, of paths or of file: addresses. */
static const char *without_detours(struct bb_arena *arena, const char *variable)
{
    if (!strstr(variable, "/.."))
        return variable;
    struct bb_buf direct = {0};
    for (const char *at = variable; *at;) {
        size_t len = bb_text_starts(at, "//") ? 2 : BB_MAX(strcspn(at, "=: "), 1);
        const char *word = bb_text_slice(arena, at, len);
        const char *real = word[0] == '/' && strstr(word, "/..") ? bb_path_real(arena, word) : NULL;
        bb_buf_puts(&direct, real ? real : word);
        at += len;
    }
    return bb_buf_finish(&direct, arena);
}

static void inherit(struct bb_arena *arena, struct bb_texts patterns, struct bb_texts *variables)
{
    for (char **entry = environ; *entry; entry++) {
        const char *name = bb_text_slice(arena, *entry, strcspn(*entry, "="));
        if (matches_any(name, patterns.items, patterns.len) &&
            !matches_any(name, withheld, BB_COUNT(withheld)))
            BB_PUSH(arena, variables, without_detours(arena, *entry));
    }
}

static void add_configured(struct bb_arena *arena, const struct bb_steps_config *steps,
                           struct bb_texts *variables)
{
    for (size_t i = 0; i < steps->pass_env.len; i++) {
        const char *name = steps->pass_env.items[i], *value = getenv(name);
        if (value)
            BB_PUSH(arena, variables, bb_text_format(arena, "%s=%s", name, value));
    }
    bb_texts_append(arena, variables, steps->env);
}

struct bb_texts bb_variables_for_steps(struct bb_arena *arena, const struct bb_steps_config *steps)
{
    struct bb_texts variables = {0};
    bb_texts_append(arena, &variables, BB_TEXTS_OF(defaults));
    BB_PUSH(arena, &variables, bb_text_format(arena, "HOME=%s", bb_home_dir(arena)));
    inherit(arena, BB_TEXTS_OF(toolchain), &variables);
    inherit(arena, BB_TEXTS_OF(resources), &variables);
    add_configured(arena, steps, &variables);
    return variables;
}

struct bb_texts bb_variables_shared_with_image(struct bb_arena *arena)
{
    const char *home = bb_home_dir(arena), *moved = getenv("XDG_CONFIG_HOME");
    const char *const pip_files[] = {
        "/etc/pip.conf", bb_path_join(arena, home, ".pip/pip.conf"),
        bb_path_join(arena, bb_path_join(arena, home, moved ? moved : ".config"), "pip/pip.conf")};
    struct bb_texts variables = {0};
    for (size_t i = 0; i < BB_COUNT(pip_files); i++)
        if (bb_file_exists(pip_files[i]))
            BB_PUSH(arena, &variables, bb_text_format(arena, "PIP_CONFIG_FILE=%s", pip_files[i]));
    inherit(arena, BB_TEXTS_OF(resources), &variables);
    return variables;
}

struct bb_texts bb_variables_for_image(struct bb_arena *arena, const struct bb_steps_config *steps,
                                       const struct bb_image_variables *own)
{
    struct bb_texts variables = {0};
    bb_texts_append(arena, &variables, BB_TEXTS_OF(defaults));
    BB_PUSH(arena, &variables, bb_text_format(arena, "HOME=%s", own->home));
    if (own->path[0])
        BB_PUSH(arena, &variables, bb_text_format(arena, "PATH=%s", own->path));
    if (own->lang[0])
        BB_PUSH(arena, &variables, bb_text_format(arena, "LANG=%s", own->lang));
    bb_texts_append(arena, &variables, bb_variables_shared_with_image(arena));
    add_configured(arena, steps, &variables);
    return variables;
}

struct bb_texts bb_variables_for_engine(struct bb_arena *arena)
{
    struct bb_texts variables = {0};
    BB_PUSH(arena, &variables, "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin");
    BB_PUSH(arena, &variables, bb_text_format(arena, "HOME=%s", bb_home_dir(arena)));
    inherit(arena, BB_TEXTS_OF(engine), &variables);
    inherit(arena, BB_TEXTS_OF(resources), &variables);
    return variables;
}

const char *bb_variables_configured(struct bb_arena *arena, const struct bb_steps_config *steps)
{
    struct bb_texts variables = {0};
    add_configured(arena, steps, &variables);
    if (steps->image) {
        BB_PUSH(arena, &variables, steps->image_id ? steps->image_id : steps->image);
        bb_texts_append(arena, &variables, steps->engine_args);
    }
    return bb_texts_join(arena, &variables, "\n");
}

const char *bb_variables_get(const struct bb_texts *variables, const char *name)
{
    size_t len = strlen(name);
    for (size_t i = variables->len; i-- > 0;)
        if (bb_text_starts(variables->items[i], name) && variables->items[i][len] == '=')
            return variables->items[i] + len + 1;
    return NULL;
}

const char *bb_account_dir(struct bb_arena *arena)
{
    const struct passwd *account = getpwuid(getuid());
    return account ? bb_text_copy(arena, account->pw_dir) : NULL;
}

const char *bb_home_dir(struct bb_arena *arena)
{
    const char *home = getenv("HOME");
    if (!home || home[0] != '/')
        home = bb_account_dir(arena);
    return home ? home : "/tmp";
}
