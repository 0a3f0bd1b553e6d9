#include "api.h"

#include "bisectbot/base/regex.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    FIRST_PAUSE_MS = 400,
    LONGEST_PAUSE_MS = 60 * 1000,
    WRITE_GAP_MS = 1000,
    RATE_WAITS_MAX = 5,
    RATE_WAIT_MAX_S = 3700, /* quotas are renewed every hour */
    PAGES_MAX = 200,
    ANSWER_MAX = 64 << 20,
};

static const int attempts_by_patience[] = {
    [BB_PATIENCE_NONE] = 1,
    [BB_PATIENCE_NORMAL] = 5,
    [BB_PATIENCE_LONG] = 12,
};

static const struct {
    int status;
    const char *hint;
} hints[] = {
    {301, "the repository or the issue has moved; use its new name"},
    {307, "the repository or the issue has moved; use its new name"},
    {401, "the token is wrong or has expired; set GH_TOKEN or GITHUB_TOKEN to a new one"},
    {403, "give the token write access to issues and pull requests, and read access to actions"},
    {404, "check the name, the number and GITHUB_API_URL, and that the token can see the "
          "repository"},
    {410, "it was deleted, or issues are turned off in this repository"},
};

struct bb_github *bb_github_new(struct bb_loop *loop, const struct bb_sink *sink,
                                const struct bb_github_access *access)
{
    struct bb_github *github = bb_alloc(1, sizeof(*github));
    github->loop = loop;
    if (sink)
        github->sink = *sink;
    github->http = bb_http_new(loop, &github->sink);
    github->access = *access;
    github->patience = BB_PATIENCE_NORMAL;
    if (access->token)
        bb_texts_add(&github->arena, &github->secrets, access->token);
    return github;
}

void bb_github_free(struct bb_github *github)
{
    if (!github)
        return;
    bb_http_free(github->http);
    bb_arena_release(&github->arena);
    free(github);
}

void bb_github_set_patience(struct bb_github *github, enum bb_patience patience)
{
    github->patience = patience;
}

struct bb_texts bb_github_secrets(const struct bb_github *github)
{
    struct bb_texts secrets = github->secrets;
    secrets.cap = secrets.len; /* so that a caller who adds to the list gets a copy */
    return secrets;
}

static struct bb_texts headers_for(struct bb_arena *arena, const struct bb_api_call *call,
                                   const char *token)
{
    struct bb_texts headers = {0};
    bb_texts_add(arena, &headers, "Accept: application/vnd.github+json");
    bb_texts_add(arena, &headers, "X-GitHub-Api-Version: 2022-11-28");
    if (call->body)
        bb_texts_add(arena, &headers, "Content-Type: application/json");
    if (token)
        bb_texts_add(arena, &headers, bb_text_format(arena, "Authorization: Bearer %s", token));
    return headers;
}

static bool header_count(const struct bb_http_response *response, const char *name, int64_t *count)
{
    const char *value = bb_http_header(response, name);
    return value && bb_text_to_count(value, count);
}

static void note_health(const struct bb_github *github, const struct bb_api_call *call,
                        const struct bb_http_response *response)
{
    struct bb_api_health *health = github->access.health;
    /* A download is answered by another host. */
    if (!health || call->file || response->status >= 500)
        return;
    health->answered = true;
    /* An App that is not installed gets a 404 in the place of a token. */
    health->refused = response->status == 401 || (call->bearer && response->status == 404);
    if (!call->bearer && header_count(response, "x-ratelimit-remaining", &health->quota))
        health->has_quota = true;
}

static int send_once(struct bb_arena *arena, struct bb_github *github,
                     const struct bb_api_call *call, const char *token,
                     struct bb_http_response *response, struct bb_error *err)
{
    struct bb_http_request request = {
        .method = call->method,
        .url = bb_text_format(arena, "%s%s", github->access.api_url, call->path),
        .headers = headers_for(arena, call, token),
        .body = call->body,
        .body_len = call->body ? strlen(call->body) : 0,
        .max_bytes = call->file ? 0 : ANSWER_MAX,
        .attempts = 1,
        .redirects = call->file ? BB_REDIRECTS_FOLLOW : BB_REDIRECTS_RETURN,
        .file = call->file,
    };
    int64_t gap_ms = call->method ? github->next_write_ms - bb_clock_ms() : 0;
    if (gap_ms > 0 && bb_loop_sleep(github->loop, gap_ms, err) < 0)
        return -1;
    if (bb_http_send(arena, github->http, &request, response, err) < 0)
        return -1;
    note_health(github, call, response);
    /* A forge that counts requests also wants a pause between writes. */
    if (call->method && bb_http_header(response, "x-ratelimit-limit"))
        github->next_write_ms = bb_clock_ms() + WRITE_GAP_MS;
    return 0;
}

/* How long a rate limit asks us to wait, or 0 if the answer is not about one. */
static int64_t rate_wait_s(const struct bb_http_response *response, int earlier_waits)
{
    int64_t seconds = 0, remaining = 0;
    if (response->status != 403 && response->status != 429)
        return 0;
    if (header_count(response, "retry-after", &seconds))
        return BB_MAX(seconds, 1);
    if (header_count(response, "x-ratelimit-remaining", &remaining) && remaining == 0 &&
        header_count(response, "x-ratelimit-reset", &seconds))
        return BB_MAX(seconds - (int64_t)time(NULL), 0) + 1;
    if (response->status == 429 || strcasestr(response->body, "rate limit"))
        return (int64_t)60 << earlier_waits;
    return 0;
}

static int wait_for_quota(struct bb_github *github, int64_t seconds, int earlier_waits,
                          struct bb_error *err)
{
    if (github->patience == BB_PATIENCE_NONE || earlier_waits == RATE_WAITS_MAX ||
        seconds > RATE_WAIT_MAX_S) {
        bb_fail(err, "the API's rate limit is used up");
        return bb_error_hint(err, "try again in %lld s", (long long)seconds);
    }
    bb_warn(&github->sink, "the API's rate limit is used up; waiting %lld s", (long long)seconds);
    return bb_loop_sleep(github->loop, seconds * 1000, err);
}

/* Sends until the request is not turned away for a rate limit or an expired token. Neither has any
 * effect, so this is safe for every method. `*unsure` says that no clear answer came. */
static int send_admitted(struct bb_arena *arena, struct bb_github *github,
                         const struct bb_api_call *call, struct bb_http_response *response,
                         bool *unsure, struct bb_error *err)
{
    bool renewable = github->access.app_id && !call->bearer;
    for (int waits = 0;;) {
        const char *token = call->bearer;
        if (!token && bb_github_token(github, &token, err) < 0)
            return -1;
        if (send_once(arena, github, call, token, response, err) < 0) {
            *unsure = err->kind != BB_ERROR_CANCELLED;
            return -1;
        }
        int64_t seconds = rate_wait_s(response, waits);
        if (response->status == 401 && renewable) {
            renewable = false;
            github->token_expires = 0;
        } else if (!seconds) {
            *unsure = response->status >= 500 || response->status == 408;
            return 0;
        } else if (wait_for_quota(github, seconds, waits++, err) < 0) {
            return -1;
        }
    }
}

static int fail_with_status(struct bb_arena *arena, const struct bb_http_response *response,
                            struct bb_error *err)
{
    json_t *json = bb_field_load(response->body, response->body_len);
    const char *message = bb_field_text(arena, json, "message");
    const char *detail =
        bb_field_text(arena, json_array_get(bb_field(json, "errors"), 0), "message");
    json_decref(json);
    bb_fail(err, "the API answered %d%s%.300s", response->status, message ? ": " : "",
            message ? message : "");
    if (detail)
        bb_error_cause(err, "%s", detail);
    for (size_t i = 0; i < BB_COUNT(hints); i++)
        if (hints[i].status == response->status)
            bb_error_hint(err, "%s", hints[i].hint);
    return -1;
}

static int take_answer(struct bb_arena *arena, const struct bb_api_call *call, bool list,
                       const struct bb_http_response *response, struct bb_error *err)
{
    if (response->status == 204) /* No Content */
        return 0;
    json_t *json = bb_field_load(response->body, response->body_len);
    const json_t *value = call->list_key ? bb_field(json, call->list_key) : json;
    /* Gitea writes some empty lists as null. */
    bool expected = list ? json_is_array(value) || bb_text_starts(response->body, "null")
                         : json_is_object(value);
    if (expected && !list)
        call->take(arena, value, call->out);
    for (size_t i = 0; list && i < json_array_size(value); i++)
        call->take(arena, json_array_get(value, i), call->out);
    json_decref(json);
    if (expected)
        return 0;
    bb_fail(err, "the answer is not the JSON that the API should give");
    return bb_error_hint(err, "check that GITHUB_API_URL names the API and not the web site");
}

/* Only the link's query is used, so that no answer can lead the token to another host. */
static const char *next_query(struct bb_arena *arena, const struct bb_http_response *response)
{
    const char *links = bb_http_header(response, "link");
    return links ? bb_regex_capture(arena, "<[^>?]*\\?([^>\\s]*)>\\s*;\\s*rel=\"next\"", links)
                 : NULL;
}

static bool is_tolerated(const struct bb_api_call *call)
{
    for (size_t i = 0; i < BB_COUNT(call->tolerated); i++)
        if (call->tolerated[i] == call->status)
            return true;
    return false;
}

static int attempt(struct bb_arena *arena, struct bb_github *github, struct bb_api_call *call,
                   bool list, bool *unsure, struct bb_error *err)
{
    struct bb_arena scratch = {0};
    struct bb_http_response response = {0};
    *unsure = false;
    call->status = 0;
    call->next = NULL;
    int status = send_admitted(&scratch, github, call, &response, unsure, err);
    if (status < 0)
        goto done;
    call->status = response.status;
    if (response.status / 100 != 2) {
        status = is_tolerated(call) ? 0 : fail_with_status(&scratch, &response, err);
    } else if (call->take) {
        call->next = next_query(arena, &response);
        status = take_answer(arena, call, list, &response, err);
    }
done:
    bb_arena_release(&scratch);
    return status;
}

/* Succeeds, after a pause, if a failed attempt is worth another. */
static int pause_to_retry(struct bb_github *github, const struct bb_api_call *call, bool unsure,
                          int attempts, struct bb_error *err)
{
    if (!unsure || attempts >= attempts_by_patience[github->patience])
        return bb_error_wrap(err, "cannot %s", call->what);
    bb_detail(&github->sink, "trying again to %s: %s", call->what, err->message);
    int64_t pause_ms = (int64_t)FIRST_PAUSE_MS << (attempts - 1);
    return bb_loop_sleep(github->loop, BB_MIN(pause_ms, LONGEST_PAUSE_MS), err);
}

static int repeat(struct bb_arena *arena, struct bb_github *github, struct bb_api_call *call,
                  bool list, struct bb_error *err)
{
    bool unsure = false;
    for (int attempts = 1; attempt(arena, github, call, list, &unsure, err) < 0; attempts++)
        if (pause_to_retry(github, call, unsure, attempts, err) < 0)
            return -1;
    return 0;
}

int bb_api_call(struct bb_arena *arena, struct bb_github *github, struct bb_api_call *call,
                struct bb_error *err)
{
    return repeat(arena, github, call, false, err);
}

int bb_api_list(struct bb_arena *arena, struct bb_github *github, struct bb_api_call *call,
                struct bb_error *err)
{
    const char *base = bb_text_slice(arena, call->path, strcspn(call->path, "?"));
    call->path =
        bb_text_format(arena, "%s%cper_page=100", call->path, strchr(call->path, '?') ? '&' : '?');
    for (size_t page = 1; page <= PAGES_MAX; page++) {
        if (repeat(arena, github, call, true, err) < 0)
            return -1;
        if (!call->next || page == call->enough_pages)
            return 0;
        call->path = bb_text_format(arena, "%s?%s", base, call->next);
    }
    bb_fail(err, "cannot %s", call->what);
    return bb_error_cause(err, "the list has more than %d pages", PAGES_MAX);
}

int bb_api_create(struct bb_arena *arena, struct bb_github *github, struct bb_api_call *call,
                  int (*look)(void *context, bool *found, struct bb_error *err), void *context,
                  struct bb_error *err)
{
    bool unsure = false, found = false;
    call->method = "POST";
    for (int attempts = 1; attempt(arena, github, call, false, &unsure, err) < 0; attempts++) {
        if (pause_to_retry(github, call, unsure, attempts, err) < 0 ||
            look(context, &found, err) < 0)
            return -1;
        if (found)
            break;
        call->repeated = true;
    }
    return 0;
}
