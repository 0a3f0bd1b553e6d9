/* What the endpoints share: one call, a paged list, and a creation that is never repeated. */
#pragma once

#include "json.h"

#include "bisectbot/github/client.h"
#include "bisectbot/net/http.h"

struct bb_github {
    struct bb_arena arena;
    struct bb_loop *loop;
    struct bb_sink sink;
    struct bb_http *http;
    struct bb_github_access access;
    enum bb_patience patience;
    int64_t next_write_ms;

    const char *token;
    int64_t token_expires; /* an App's, in seconds since 1970 */
    struct bb_texts secrets;
    const char *login; /* NULL for an installation that does not know its own name */
    bool login_known;
};

struct bb_api_call {
    const char *what;   /* completes "cannot ..." */
    const char *method; /* default: GET */
    const char *path;   /* with its query */
    const char *body;
    const char *bearer; /* in place of the client's token */
    const char *file;   /* save the answer here, following redirects without the token */
    int tolerated[3];   /* statuses that are no error; `take` is not called for them */

    /* Called with the answer, or with each item of a list. */
    void (*take)(struct bb_arena *arena, const json_t *value, void *out);
    void *out;
    const char *list_key; /* where the items are, if the answer is no bare array */
    size_t enough_pages;  /* stop there; by default the whole list is read */

    int status;       /* of the last answer; 0 if none came */
    const char *next; /* the query of the next page */
    bool repeated;    /* bb_api_create had to send it again */
};

#define BB_REPO_PATH(arena, format, ...) bb_text_format(arena, "/repos/%s" format, __VA_ARGS__)

/* For calls that are safe to repeat. */
int bb_api_call(struct bb_arena *arena, struct bb_github *github, struct bb_api_call *call,
                struct bb_error *err);
int bb_api_list(struct bb_arena *arena, struct bb_github *github, struct bb_api_call *call,
                struct bb_error *err);
/* Where the outcome of a POST is unknown, `look` says whether it took effect after all. */
int bb_api_create(struct bb_arena *arena, struct bb_github *github, struct bb_api_call *call,
                  int (*look)(void *context, bool *found, struct bb_error *err), void *context,
                  struct bb_error *err);

/* Who the token belongs to; NULL for an installation's token that was handed to us. */
int bb_api_login(struct bb_github *github, const char **login, struct bb_error *err);
/* After bb_api_login: whether the client itself can be the author. */
bool bb_api_is_self(const struct bb_github *github, const char *author, bool by_bot);
