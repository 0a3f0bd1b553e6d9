#include "bisectbot/github/pulls.h"

#include "api.h"

#include "bisectbot/net/url.h"

#include <string.h>

static void take_pull(struct bb_arena *arena, const json_t *value, void *out)
{
    int64_t head_repo = bb_field_number(value, "head.repo.id");
    *(struct bb_pull *)out = (struct bb_pull){
        .number = bb_field_number(value, "number"),
        .title = bb_field_text(arena, value, "title"),
        .url = bb_field_text(arena, value, "html_url"),
        .author = bb_field_text(arena, value, "user.login"),
        .head_commit = bb_field_commit(arena, value, "head.sha"),
        .head_branch = bb_field_text(arena, value, "head.ref"),
        .base_branch = bb_field_text(arena, value, "base.ref"),
        .open = bb_field_is(value, "state", "open"),
        /* A fork that has been deleted leaves no repository at all. */
        .from_fork = !head_repo || head_repo != bb_field_number(value, "base.repo.id"),
    };
}

int bb_github_pull(struct bb_arena *arena, struct bb_github *github, const char *repo,
                   int64_t number, struct bb_pull *pull, struct bb_error *err)
{
    struct bb_api_call call = {
        .what = bb_text_format(arena, "read the pull request %s#%lld", repo, (long long)number),
        .path = BB_REPO_PATH(arena, "/pulls/%lld", repo, (long long)number),
        .take = take_pull,
        .out = pull};
    *pull = (struct bb_pull){0};
    return bb_api_call(arena, github, &call, err);
}

struct search {
    struct bb_arena *arena;
    struct bb_github *github;
    const char *repo, *head_branch;
    struct bb_pull *pull;
};

/* Gitea ignores the filter in the query. */
static void take_match(struct bb_arena *arena, const json_t *value, void *out)
{
    struct search *search = out;
    struct bb_pull pull;
    take_pull(arena, value, &pull);
    if (!search->pull->number && pull.open && !pull.from_fork &&
        bb_text_equal(pull.head_branch, search->head_branch))
        *search->pull = pull;
}

static int look(void *context, bool *found, struct bb_error *err)
{
    struct search *search = context;
    struct bb_arena *arena = search->arena;
    const char *head = bb_text_format(arena, "%.*s:%s", (int)strcspn(search->repo, "/"),
                                      search->repo, search->head_branch);
    struct bb_api_call call = {.what = "list the pull requests",
                               .path = BB_REPO_PATH(arena, "/pulls?state=open&head=%s",
                                                    search->repo, bb_url_escape(arena, head)),
                               .take = take_match,
                               .out = search};
    *search->pull = (struct bb_pull){0};
    int status = bb_api_list(arena, search->github, &call, err);
    *found = search->pull->number != 0;
    return status;
}

int bb_github_find_pull(struct bb_arena *arena, struct bb_github *github, const char *repo,
                        const char *head_branch, struct bb_pull *pull, struct bb_error *err)
{
    bool found = false;
    return look(&(struct search){arena, github, repo, head_branch, pull}, &found, err);
}

static const char *draft_json(struct bb_arena *arena, const struct bb_pull_draft *draft, bool whole)
{
    const char *const fields[][2] = {{"title", draft->title},
                                     {"body", draft->body},
                                     {"head", whole ? draft->head_branch : NULL},
                                     {"base", whole ? draft->base_branch : NULL}};
    json_t *object = json_object();
    for (size_t i = 0; i < BB_COUNT(fields); i++) {
        const char *text = fields[i][1];
        if (text)
            json_object_set_new(object, fields[i][0],
                                json_string(bb_text_utf8(arena, text, strlen(text))));
    }
    return bb_field_dump(arena, object);
}

int bb_github_put_pull(struct bb_arena *arena, struct bb_github *github, const char *repo,
                       const struct bb_pull_draft *draft, struct bb_pull *pull,
                       struct bb_error *err)
{
    struct search search = {arena, github, repo, draft->head_branch, pull};
    bool found = false;
    if (look(&search, &found, err) < 0)
        return -1;
    struct bb_api_call call = {
        .body = draft_json(arena, draft, !found), .take = take_pull, .out = pull};
    if (!found) {
        call.what = "open a pull request";
        call.path = BB_REPO_PATH(arena, "/pulls", repo);
        int status = bb_api_create(arena, github, &call, look, &search, err);
        if (status < 0 && call.status == 403)
            bb_error_hint(err, "with Actions' token, turn on \"Allow GitHub Actions to create and "
                               "approve pull requests\" under Settings > Actions > General. Any "
                               "token also needs write access to pull requests");
        return status;
    }
    call.what = "update the pull request";
    call.method = "PATCH";
    call.path = BB_REPO_PATH(arena, "/pulls/%lld", repo, (long long)pull->number);
    return bb_api_call(arena, github, &call, err);
}
