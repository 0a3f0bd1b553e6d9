#include "bisectbot/github/client.h"

#include "bisectbot/net/url.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    NAME_LENGTH_MAX = 100
};

static const char name_characters[] = "abcdefghijklmnopqrstuvwxyz"
                                      "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.";

static bool is_name(const char *text, size_t len)
{
    return len <= NAME_LENGTH_MAX && strspn(text, name_characters) == len &&
           strspn(text, ".") < len;
}

bool bb_github_is_repo(const char *text)
{
    const char *slash = text ? strchr(text, '/') : NULL;
    return slash && is_name(text, (size_t)(slash - text)) && is_name(slash + 1, strlen(slash + 1));
}

bool bb_github_same_name(const char *a, const char *b)
{
    return a && b && strcasecmp(a, b) == 0;
}

/* Secrets are often pasted with a newline, and unset ones reach a workflow as empty texts. */
static char *variable(struct bb_arena *arena, const char *name)
{
    const char *value = getenv(name);
    char *trimmed = value ? bb_text_trim(arena, value) : NULL;
    return trimmed && *trimmed ? trimmed : NULL;
}

static const char *address_variable(struct bb_arena *arena, const char *name)
{
    char *url = variable(arena, name);
    for (size_t len = url ? strlen(url) : 0; len > 1 && url[len - 1] == '/'; len--)
        url[len - 1] = '\0';
    return url;
}

/* GitHub Enterprise Server and Gitea serve the API under /api/vN, and the rest from api.HOST. */
static const char *server_of(struct bb_arena *arena, const char *api_url)
{
    if (bb_text_ends(api_url, "/api/v1") || bb_text_ends(api_url, "/api/v3"))
        return bb_text_slice(arena, api_url, strlen(api_url) - strlen("/api/v1"));
    return bb_text_replace(arena, api_url, "://api.", "://");
}

static const char *api_of(struct bb_arena *arena, const char *server_url)
{
    if (!server_url || bb_text_equal(server_url, "https://github.com"))
        return "https://api.github.com";
    return bb_text_format(arena, "%s/api/v3", server_url);
}

static int check_token(const char *token, struct bb_error *err)
{
    for (const char *at = token; at && *at; at++) {
        if (*at <= ' ' || *at > '~') {
            bb_fail_usage(err, "the GitHub token holds a space or a character that no token has");
            return bb_error_hint(err, "copy it again into GH_TOKEN or GITHUB_TOKEN");
        }
    }
    return 0;
}

int bb_github_access_from_env(struct bb_arena *arena, const char *repo,
                              struct bb_github_access *access, struct bb_error *err)
{
    *access = (struct bb_github_access){
        .api_url = address_variable(arena, "GITHUB_API_URL"),
        .server_url = address_variable(arena, "GITHUB_SERVER_URL"),
        .token = variable(arena, "GH_TOKEN"),
        .app_id = variable(arena, "BISECTBOT_APP_ID"),
        .app_key_file = variable(arena, "BISECTBOT_APP_KEY_FILE"),
        .app_repo = repo,
    };
    if (!access->token)
        access->token = variable(arena, "GITHUB_TOKEN");
    if (!access->api_url)
        access->api_url = api_of(arena, access->server_url);
    if (!access->server_url)
        access->server_url = server_of(arena, access->api_url);
    if (!bb_url_is_http(access->api_url) || !bb_url_host(arena, access->api_url)) {
        bb_fail_usage(err, "'%s' is not the address of an API",
                      bb_url_shown(arena, access->api_url));
        return bb_error_hint(err, "set GITHUB_API_URL to https://api.github.com, to "
                                  "https://HOST/api/v3, or to https://HOST/api/v1 for Gitea");
    }
    if (!access->app_id != !access->app_key_file) {
        bb_fail_usage(err, "a GitHub App needs both its id and its private key");
        return bb_error_hint(err, "set both BISECTBOT_APP_ID and BISECTBOT_APP_KEY_FILE");
    }
    if (!repo)
        access->app_id = access->app_key_file = NULL;
    return check_token(access->token, err);
}

bool bb_github_has_credentials(const struct bb_github_access *access)
{
    return access->token || access->app_id;
}

int bb_github_need_credentials(const struct bb_github_access *access, struct bb_error *err)
{
    if (bb_github_has_credentials(access))
        return 0;
    bb_fail_usage(err, "there is no token for %s", access->api_url);
    return bb_error_hint(err, "set GH_TOKEN or GITHUB_TOKEN to a token that may write to issues");
}
