#include "variables.h"

#include <fnmatch.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Where the toolchain is, which devices are ours, and how the package index is reached. */
static const char *const inherited[] = {
    "PATH",
    "USER",
    "LOGNAME",
    "LD_LIBRARY_PATH",
    "PYENV_ROOT",
    "PYENV_VERSION",
    "CONDA_PREFIX",
    "RUSTUP_HOME",
    "JAVA_HOME",
    "GOROOT",
    "CUDA_HOME",
    "ROCM_PATH",
    "*_VISIBLE_DEVICES",
    "PIP_*",
    "UV_INDEX",
    "UV_*_URL",
    "UV_DEFAULT_INDEX",
    "UV_FIND_LINKS",
    "UV_NATIVE_TLS",
    "UV_OFFLINE",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "http_proxy",
    "https_proxy",
    "no_proxy",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
    "XDG_CONFIG_HOME",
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
    for (char **entry = environ; *entry; entry++) {
        const char *name = bb_text_slice(arena, *entry, strcspn(*entry, "="));
        if (matches_any(name, inherited, BB_COUNT(inherited)) &&
            !matches_any(name, withheld, BB_COUNT(withheld)))
            BB_PUSH(arena, &variables, *entry);
    }
    add_configured(arena, steps, &variables);
    return variables;
}

const char *bb_variables_configured(struct bb_arena *arena, const struct bb_steps_config *steps)
{
    struct bb_texts variables = {0};
    add_configured(arena, steps, &variables);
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
