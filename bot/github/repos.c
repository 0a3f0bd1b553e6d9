#include "bisectbot/github/repos.h"

#include "api.h"

#include "bisectbot/git/repo.h"
#include "bisectbot/net/url.h"

#include <stdlib.h>

struct details {
    struct bb_github_repo info;
    bool may_push;
};

const char *bb_github_repo_of(struct bb_arena *arena, const char *dir)
{
    const char *name = getenv("GITHUB_REPOSITORY");
    struct bb_repo *checkout = NULL;
    struct bb_error ignored;
    if (!bb_github_is_repo(name) && dir && bb_repo_open_checkout(dir, &checkout, &ignored) == 0 &&
        checkout)
        name = bb_repo_slug(arena, checkout);
    bb_repo_free(checkout);
    return bb_github_is_repo(name) ? name : NULL;
}

static void take_repo(struct bb_arena *arena, const json_t *value, void *out)
{
    *(struct details *)out = (struct details){
        .info = {.default_branch = bb_field_text(arena, value, "default_branch")},
        .may_push = json_is_true(bb_field(value, "permissions.push")),
    };
}

static int read_repo(struct bb_arena *arena, struct bb_github *github, const char *repo,
                     struct details *details, struct bb_error *err)
{
    struct bb_api_call call = {.what = bb_text_format(arena, "read the repository %s", repo),
                               .path = BB_REPO_PATH(arena, "", repo),
                               .take = take_repo,
                               .out = details};
    if (bb_api_call(arena, github, &call, err) < 0)
        return -1;
    return details->info.default_branch ? 0 : bb_fail(err, "%s has no default branch", repo);
}

int bb_github_repo(struct bb_arena *arena, struct bb_github *github, const char *repo,
                   struct bb_github_repo *info, struct bb_error *err)
{
    struct details details = {0};
    int status = read_repo(arena, github, repo, &details, err);
    *info = details.info;
    return status;
}

static int probe(struct bb_arena *arena, struct bb_github *github, const char *repo,
                 const char *list, enum bb_ability *readable, struct bb_error *err)
{
    struct bb_api_call call = {.what = "check the token",
                               .path = BB_REPO_PATH(arena, "/%s?per_page=1", repo, list),
                               .tolerated = {403, 404, 410}};
    int status = bb_api_call(arena, github, &call, err);
    *readable = call.status == 200 ? BB_ABILITY_YES : BB_ABILITY_NO;
    return status;
}

int bb_github_abilities(struct bb_arena *arena, struct bb_github *github, const char *repo,
                        struct bb_token_abilities *abilities, struct bb_error *err)
{
    struct details details = {0};
    const char *login = NULL;
    *abilities = (struct bb_token_abilities){0};
    if (read_repo(arena, github, repo, &details, err) < 0 ||
        bb_api_login(github, &login, err) < 0 ||
        probe(arena, github, repo, "actions/runs", &abilities->read_runs, err) < 0 ||
        probe(arena, github, repo, "issues", &abilities->comment, err) < 0)
        return -1;
    bool is_user = login && !github->access.app_id;
    if (is_user) {
        abilities->login = bb_text_copy(arena, login);
        abilities->push = details.may_push ? BB_ABILITY_YES : BB_ABILITY_NO;
    }
    /* The answers give the user's rights. An installation or a fine-grained token may have fewer.
     */
    if (!is_user || bb_text_starts(github->token ? github->token : "", "github_pat_")) {
        if (abilities->comment == BB_ABILITY_YES)
            abilities->comment = BB_ABILITY_UNKNOWN;
        if (abilities->push == BB_ABILITY_YES)
            abilities->push = BB_ABILITY_UNKNOWN;
    }
    return 0;
}

static void take_permission(struct bb_arena *arena, const json_t *value, void *out)
{
    (void)arena;
    *(bool *)out = bb_field_is(value, "permission", "admin") ||
                   bb_field_is(value, "permission", "write") ||
                   bb_field_is(value, "permission", "owner"); /* Gitea */
}

int bb_github_may_write(struct bb_github *github, const char *repo, const char *user,
                        bool *may_write, struct bb_error *err)
{
    struct bb_arena arena = {0};
    struct bb_api_call call = {.what = bb_text_format(&arena, "find out what %s may do", user),
                               .path = BB_REPO_PATH(&arena, "/collaborators/%s/permission", repo,
                                                    bb_url_escape(&arena, user)),
                               .tolerated = {404},
                               .take = take_permission,
                               .out = may_write};
    *may_write = false;
    int status = bb_api_call(&arena, github, &call, err);
    if (status < 0 && call.status == 403)
        bb_error_hint(err, "the token's user needs write access to %s; on Gitea, admin access",
                      repo);
    bb_arena_release(&arena);
    return status;
}
