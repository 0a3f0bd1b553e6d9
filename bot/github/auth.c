/* Tokens: the one that was given, or a GitHub App's, renewed as they expire. */
#include "api.h"

#include "bisectbot/base/base64.h"
#include "bisectbot/net/url.h"
#include "bisectbot/os/file.h"

#include <openssl/evp.h>
#include <openssl/pem.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    KEY_FILE_MAX = 64 << 10,
    SIGNATURE_MAX = 2048,
    CLOCK_DRIFT_S = 60,
    JWT_LIFE_S = 9 * 60,
    TOKEN_MARGIN_S = 5 * 60,
};

/* NULL unless `pem` is an RSA private key. */
static const char *sign(struct bb_arena *arena, const struct bb_bytes *pem, const char *text)
{
    unsigned char signature[SIGNATURE_MAX];
    size_t len = sizeof(signature);
    char no_passphrase[] = ""; /* or OpenSSL would ask the terminal */
    BIO *source = BIO_new_mem_buf(pem->data, (int)pem->len);
    EVP_PKEY *key = PEM_read_bio_PrivateKey(source, NULL, NULL, no_passphrase);
    EVP_MD_CTX *signer = EVP_MD_CTX_new();
    bool made =
        key && EVP_PKEY_is_a(key, "RSA") &&
        EVP_DigestSignInit(signer, NULL, EVP_sha256(), NULL, key) == 1 &&
        EVP_DigestSign(signer, signature, &len, (const unsigned char *)text, strlen(text)) == 1;
    EVP_MD_CTX_free(signer);
    EVP_PKEY_free(key);
    BIO_free(source);
    return made ? bb_base64_encode_url(arena, signature, len) : NULL;
}

static int make_jwt(struct bb_arena *arena, const struct bb_github_access *access, const char **jwt,
                    struct bb_error *err)
{
    static const char header[] = "{\"alg\":\"RS256\",\"typ\":\"JWT\"}";
    struct bb_bytes pem;
    if (bb_file_read(arena, access->app_key_file, KEY_FILE_MAX, &pem, err) < 0)
        return bb_error_wrap(err, "cannot read the GitHub App's private key");
    json_int_t now = time(NULL);
    const char *issuer = bb_text_utf8(arena, access->app_id, strlen(access->app_id));
    const char *claims = bb_field_dump(arena, json_pack("{sIsIss}", "iat", now - CLOCK_DRIFT_S,
                                                        "exp", now + JWT_LIFE_S, "iss", issuer));
    const char *text =
        bb_text_format(arena, "%s.%s", bb_base64_encode_url(arena, header, strlen(header)),
                       bb_base64_encode_url(arena, claims, strlen(claims)));
    const char *signature = sign(arena, &pem, text);
    explicit_bzero(pem.data, pem.len);
    if (!signature) {
        bb_fail_usage(err, "%s is not an RSA private key", access->app_key_file);
        return bb_error_hint(err, "set BISECTBOT_APP_KEY_FILE to the .pem file from the App's "
                                  "settings");
    }
    *jwt = bb_text_format(arena, "%s.%s", text, signature);
    return 0;
}

int bb_github_check_app_key(const struct bb_github_access *access, struct bb_error *err)
{
    struct bb_arena arena = {0};
    const char *jwt = NULL;
    int status = access->app_id ? make_jwt(&arena, access, &jwt, err) : 0;
    bb_arena_release(&arena);
    return status;
}

struct installation {
    int64_t id;
    const char *slug;
};

static void take_installation(struct bb_arena *arena, const json_t *value, void *out)
{
    *(struct installation *)out = (struct installation){
        .id = bb_field_number(value, "id"), .slug = bb_field_text(arena, value, "app_slug")};
}

static void take_token(struct bb_arena *arena, const json_t *value, void *out)
{
    struct bb_github *github = out;
    (void)arena;
    github->token = bb_field_text(&github->arena, value, "token");
    github->token_expires = bb_field_time(value, "expires_at");
}

static int renew_token(struct bb_arena *arena, struct bb_github *github, struct bb_error *err)
{
    const char *repo = github->access.app_repo, *jwt = NULL;
    struct installation installation = {0};
    if (make_jwt(arena, &github->access, &jwt, err) < 0)
        return -1;
    struct bb_api_call find = {.what = "find the App's installation",
                               .path = BB_REPO_PATH(arena, "/installation", repo),
                               .bearer = jwt,
                               .take = take_installation,
                               .out = &installation};
    if (bb_api_call(arena, github, &find, err) < 0)
        return bb_error_hint(err, "check the App's id and key, and install it on %s", repo);
    struct bb_api_call issue = {
        .what = "get a token for the App",
        .method = "POST",
        .path = bb_text_format(arena, "/app/installations/%lld/access_tokens",
                               (long long)installation.id),
        .body = bb_field_dump(arena, json_pack("{s[s]}", "repositories", bb_path_name(repo))),
        .bearer = jwt,
        .take = take_token,
        .out = github};
    if (bb_api_call(arena, github, &issue, err) < 0)
        return -1;
    if (!github->token || strpbrk(github->token, "\r\n"))
        return bb_fail(err, "the API gave the App no usable token");
    bb_texts_add(&github->arena, &github->secrets, github->token);
    if (installation.slug)
        github->login = bb_text_format(&github->arena, "%s[bot]", installation.slug);
    return 0;
}

int bb_github_token(struct bb_github *github, const char **token, struct bb_error *err)
{
    int status = 0;
    if (!github->access.app_id) {
        github->token = github->access.token;
    } else if (github->token_expires - TOKEN_MARGIN_S < (int64_t)time(NULL)) {
        struct bb_arena arena = {0};
        status = renew_token(&arena, github, err);
        bb_arena_release(&arena);
    }
    *token = github->token;
    return status;
}

int bb_github_git_env(struct bb_arena *arena, struct bb_github *github, struct bb_texts *env,
                      struct bb_error *err)
{
    const char *token = NULL, *server = github->access.server_url;
    if (bb_github_token(github, &token, err) < 0)
        return -1;
    if (!token || !bb_url_is_http(server))
        return 0;
    const char *pair = bb_text_format(arena, "x-access-token:%s", token);
    const char *encoded = bb_base64_encode(&github->arena, pair, strlen(pair));
    bb_texts_add(&github->arena, &github->secrets, encoded);
    /* The empty header drops any that the user's own configuration gives. */
    const char *const settings[][2] = {
        {"extraHeader", ""},
        {"extraHeader", bb_text_format(arena, "Authorization: Basic %s", encoded)},
        {"followRedirects", "false"}};
    const char *inherited = getenv("GIT_CONFIG_COUNT");
    int64_t count = 0;
    if (!inherited || !bb_text_to_count(inherited, &count) || count > INT32_MAX)
        count = 0;
    for (size_t i = 0; i < BB_COUNT(settings); i++, count++) {
        BB_PUSH(arena, env,
                bb_text_format(arena, "GIT_CONFIG_KEY_%lld=http.%s/.%s", (long long)count, server,
                               settings[i][0]));
        BB_PUSH(
            arena, env,
            bb_text_format(arena, "GIT_CONFIG_VALUE_%lld=%s", (long long)count, settings[i][1]));
    }
    BB_PUSH(arena, env, bb_text_format(arena, "GIT_CONFIG_COUNT=%lld", (long long)count));
    return 0;
}

int bb_github_git_login(struct bb_arena *arena, struct bb_loop *loop, const char *repo,
                        struct bb_texts *env, struct bb_error *err)
{
    struct bb_github_access access;
    if (bb_github_access_from_env(arena, repo, &access, err) < 0)
        return -1;
    struct bb_github *github = bb_github_new(loop, NULL, &access);
    int status = bb_github_git_env(arena, github, env, err);
    bb_github_free(github);
    return status;
}

static void take_login(struct bb_arena *arena, const json_t *value, void *out)
{
    *(const char **)out = bb_field_text(arena, value, "login");
}

int bb_api_login(struct bb_github *github, const char **login, struct bb_error *err)
{
    /* An installation is no user, and is refused here. */
    struct bb_api_call call = {.what = "find out whose token this is",
                               .path = "/user",
                               .tolerated = {403, 404},
                               .take = take_login,
                               .out = (void *)&github->login};
    const char *token = NULL;
    if (!github->login_known &&
        (github->access.app_id ? bb_github_token(github, &token, err)
                               : bb_api_call(&github->arena, github, &call, err)) < 0)
        return -1;
    github->login_known = true;
    *login = github->login;
    return 0;
}

bool bb_api_is_self(const struct bb_github *github, const char *author, bool by_bot)
{
    /* Only Apps that the repository's owner installed can write there as bots. */
    return github->login ? bb_github_same_name(github->login, author) : by_bot;
}
