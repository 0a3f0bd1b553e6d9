#include "bisectbot/github/issues.h"

#include "api.h"

#include "bisectbot/base/regex.h"
#include "bisectbot/base/units.h"
#include "bisectbot/os/file.h"

enum {
    TIMELINE_PAGES = 10
};

struct bb_issue bb_issue_read(struct bb_arena *arena, const json_t *object)
{
    struct bb_issue issue = {
        .number = bb_field_number(object, "number"),
        .repo = bb_field_text(arena, object, "repository.full_name"),
        .title = bb_field_text(arena, object, "title"),
        .body = bb_field_text(arena, object, "body"),
        .author = bb_field_text(arena, object, "user.login"),
        .url = bb_field_text(arena, object, "html_url"),
        .open = bb_field_is(object, "state", "open"),
        .is_pull = bb_field(object, "pull_request") != NULL,
        .by_bot = bb_field_is(object, "user.type", "Bot"),
    };
    const char *repo_url = bb_field_text(arena, object, "repository_url");
    if (!issue.repo && repo_url)
        issue.repo = bb_regex_capture(arena, "/repos/([^/]+/[^/]+)$", repo_url);
    return issue;
}

struct bb_comment bb_comment_read(struct bb_arena *arena, const json_t *object)
{
    struct bb_comment comment = {
        .id = bb_field_number(object, "id"),
        .body = bb_field_text(arena, object, "body"),
        .author = bb_field_text(arena, object, "user.login"),
        .url = bb_field_text(arena, object, "html_url"),
        .created = bb_field_time(object, "created_at"),
        .updated = bb_field_time(object, "updated_at"),
        .by_bot = bb_field_is(object, "user.type", "Bot"),
    };
    /* On a pull request, Gitea leaves the first of these empty. */
    const char *issue_url = bb_field_text(arena, object, "issue_url");
    if (!issue_url || !*issue_url)
        issue_url = bb_field_text(arena, object, "pull_request_url");
    if (issue_url && !bb_text_to_count(bb_path_name(issue_url), &comment.issue))
        comment.issue = 0;
    if (!comment.body)
        comment.body = "";
    return comment;
}

static void take_issue(struct bb_arena *arena, const json_t *value, void *out)
{
    *(struct bb_issue *)out = bb_issue_read(arena, value);
}

int bb_github_issue(struct bb_arena *arena, struct bb_github *github, const char *repo,
                    int64_t number, struct bb_issue *issue, struct bb_error *err)
{
    struct bb_api_call call = {.what =
                                   bb_text_format(arena, "read %s#%lld", repo, (long long)number),
                               .path = BB_REPO_PATH(arena, "/issues/%lld", repo, (long long)number),
                               .take = take_issue,
                               .out = issue};
    *issue = (struct bb_issue){0};
    return bb_api_call(arena, github, &call, err);
}

static void take_reference(struct bb_arena *arena, const json_t *event, void *out)
{
    struct bb_issues *sources = out;
    const json_t *source = bb_field_is(event, "event", "cross-referenced")
                               ? bb_field(event, "source.issue")
                               : bb_field(event, "ref_issue"); /* Gitea */
    struct bb_issue issue = bb_issue_read(arena, source);
    if (!issue.number || !bb_github_is_repo(issue.repo))
        return;
    BB_EACH (const struct bb_issue, known, sources)
        if (known->number == issue.number && bb_text_equal(known->repo, issue.repo))
            return;
    BB_PUSH(arena, sources, issue);
}

int bb_github_cross_references(struct bb_arena *arena, struct bb_github *github, const char *repo,
                               int64_t number, struct bb_issues *sources, struct bb_error *err)
{
    struct bb_api_call call = {
        .what = bb_text_format(arena, "list what mentions %s#%lld", repo, (long long)number),
        .path = BB_REPO_PATH(arena, "/issues/%lld/timeline", repo, (long long)number),
        .take = take_reference,
        .out = sources,
        .enough_pages = TIMELINE_PAGES};
    *sources = (struct bb_issues){0};
    return bb_api_list(arena, github, &call, err);
}

int bb_github_set_issue_open(struct bb_github *github, const char *repo, int64_t number, bool open,
                             struct bb_error *err)
{
    struct bb_arena arena = {0};
    struct bb_api_call call = {.what = open ? "reopen the issue" : "close the issue",
                               .method = "PATCH",
                               .path =
                                   BB_REPO_PATH(&arena, "/issues/%lld", repo, (long long)number),
                               .body = open ? "{\"state\":\"open\"}" : "{\"state\":\"closed\"}"};
    int status = bb_api_call(&arena, github, &call, err);
    bb_arena_release(&arena);
    return status;
}

static void take_comment(struct bb_arena *arena, const json_t *value, void *out)
{
    struct bb_comment comment = bb_comment_read(arena, value);
    BB_PUSH(arena, (struct bb_comments *)out, comment);
}

int bb_github_comments(struct bb_arena *arena, struct bb_github *github, const char *repo,
                       int64_t issue, int64_t since, struct bb_comments *comments,
                       struct bb_error *err)
{
    struct bb_api_call call = {
        .what = bb_text_format(arena, "read the comments in %s", repo),
        .path = issue ? BB_REPO_PATH(arena, "/issues/%lld/comments", repo, (long long)issue)
                      : BB_REPO_PATH(arena, "/issues/comments", repo),
        .take = take_comment,
        .out = comments};
    if (since)
        call.path = bb_text_format(arena, "%s?since=%s", call.path, bb_time_text(arena, since));
    *comments = (struct bb_comments){0};
    return bb_api_list(arena, github, &call, err);
}

int bb_github_react(struct bb_github *github, const char *repo, int64_t comment,
                    const char *reaction, struct bb_error *err)
{
    struct bb_arena arena = {0};
    struct bb_api_call call = {
        .what = "react to the comment",
        .method = "POST",
        .path = BB_REPO_PATH(&arena, "/issues/comments/%lld/reactions", repo, (long long)comment),
        .body = bb_field_dump(&arena, json_pack("{ss}", "content", reaction))};
    int status = bb_api_call(&arena, github, &call, err);
    bb_arena_release(&arena);
    return status;
}
