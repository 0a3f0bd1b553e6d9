/* A connection to GitHub's REST API, or to Gitea's. Calls wait on the loop, one at a time, and deal
 * with paging, rate limits, passing faults and expired tokens. A `repo` is always OWNER/NAME. */
#pragma once

#include "bisectbot/base/text.h"
#include "bisectbot/model/event.h"
#include "bisectbot/os/loop.h"

/* What the API's latest answer said about the token. */
struct bb_api_health {
    bool answered, refused, has_quota;
    int64_t quota; /* how many requests remain in this hour */
};

struct bb_github_access {
    const char *api_url;    /* with no final slash */
    const char *server_url; /* where the web pages and the git repositories are */
    const char *token;      /* or NULL */
    /* A GitHub App, used in place of `token`. Its tokens are limited to `app_repo`. */
    const char *app_id, *app_key_file, *app_repo;
    struct bb_api_health *health; /* optional: clients keep it up to date */
};

/* From GITHUB_API_URL, GITHUB_SERVER_URL, GH_TOKEN or GITHUB_TOKEN, and BISECTBOT_APP_ID with
 * BISECTBOT_APP_KEY_FILE. `repo` is the repository to work on, or NULL for none. */
int bb_github_access_from_env(struct bb_arena *arena, const char *repo,
                              struct bb_github_access *access, struct bb_error *err);
bool bb_github_has_credentials(const struct bb_github_access *access);
/* A usage error that says how to give a token, unless there are credentials. */
int bb_github_need_credentials(const struct bb_github_access *access, struct bb_error *err);

/* Whether the App's private key, if there is an App, can sign. */
int bb_github_check_app_key(const struct bb_github_access *access, struct bb_error *err);

struct bb_github;

/* Contacts nobody yet. It copies `access` and `sink`, and borrows the texts in them. */
BB_NEVER_NULL struct bb_github *bb_github_new(struct bb_loop *loop, const struct bb_sink *sink,
                                              const struct bb_github_access *access);
void bb_github_free(struct bb_github *github);

enum bb_patience {
    BB_PATIENCE_NONE,   /* one attempt, and no waiting for a rate limit */
    BB_PATIENCE_NORMAL, /* an outage of some seconds, and any rate limit */
    BB_PATIENCE_LONG,   /* an outage of some minutes: for the result of hours of work */
};

void bb_github_set_patience(struct bb_github *github, enum bb_patience patience);

/* A token that is good for some minutes at least, for git; NULL without credentials. It lasts as
 * long as the client. */
int bb_github_token(struct bb_github *github, const char **token, struct bb_error *err);
/* NAME=value for git, which then gives that token to `server_url` alone and follows no redirect
 * there. Nothing is written to a file. */
int bb_github_git_env(struct bb_arena *arena, struct bb_github *github, struct bb_texts *env,
                      struct bb_error *err);
/* The same with the credentials in this process's environment, for struct bb_git_login. */
int bb_github_git_login(struct bb_arena *arena, struct bb_loop *loop, const char *repo,
                        struct bb_texts *env, struct bb_error *err);
/* Every token that the client has held, for redaction. */
struct bb_texts bb_github_secrets(const struct bb_github *github);

bool bb_github_is_repo(const char *text);
/* Forges ignore the case of names. NULL equals nothing. */
bool bb_github_same_name(const char *a, const char *b);
