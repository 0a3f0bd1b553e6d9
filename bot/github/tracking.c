/* The issue that the bot keeps for failures that have no pull request. */
#include "bisectbot/github/thread.h"

#include "api.h"

#include "bisectbot/net/url.h"

struct search {
    struct bb_arena *arena;
    struct bb_github *github;
    const char *repo;
    struct bb_issue *issue;
};

static void take_tracking(struct bb_arena *arena, const json_t *value, void *out)
{
    struct search *search = out;
    struct bb_issue issue = bb_issue_read(arena, value);
    struct bb_note note;
    if (issue.is_pull || !bb_api_is_self(search->github, issue.author, issue.by_bot) ||
        !bb_note_parse(arena, issue.body, &note) || note.kind != BB_NOTE_TRACKING)
        return;
    if (!search->issue->number || issue.number < search->issue->number)
        *search->issue = issue;
}

static int search_list(struct search *search, const char *query, struct bb_error *err)
{
    struct bb_api_call call = {.what = "look for the tracking issue",
                               .path =
                                   BB_REPO_PATH(search->arena, "/issues?%s", search->repo, query),
                               .take = take_tracking,
                               .out = search};
    return bb_api_list(search->arena, search->github, &call, err);
}

static int look(void *context, bool *found, struct bb_error *err)
{
    struct search *search = context;
    const char *login = NULL;
    *search->issue = (struct bb_issue){0};
    if (bb_api_login(search->github, &login, err) < 0)
        return -1;
    /* An installation that cannot ask for its name is most likely the one in Actions. */
    const char *creator = bb_url_escape(search->arena, login ? login : "github-actions[bot]");
    if (search_list(search, bb_text_format(search->arena, "state=all&creator=%s", creator), err) <
        0)
        return -1;
    if (!login && !search->issue->number && search_list(search, "state=open", err) < 0)
        return -1;
    *found = search->issue->number != 0;
    return 0;
}

int bb_tracking_issue_find(struct bb_arena *arena, struct bb_github *github, const char *repo,
                           struct bb_issue *issue, struct bb_error *err)
{
    bool found = false;
    return look(&(struct search){arena, github, repo, issue}, &found, err);
}

static void take_opened(struct bb_arena *arena, const json_t *value, void *out)
{
    *(struct bb_issue *)out = bb_issue_read(arena, value);
}

int bb_tracking_issue_open(struct bb_arena *arena, struct bb_github *github, const char *repo,
                           const char *title, const char *text, struct bb_issue *issue,
                           struct bb_error *err)
{
    const char *body =
        bb_note_body(arena, &(struct bb_note){.kind = BB_NOTE_TRACKING, .text = text});
    struct bb_api_call call = {
        .what = "open a tracking issue",
        .path = BB_REPO_PATH(arena, "/issues", repo),
        .body = bb_field_dump(arena, json_pack("{ssss}", "title", title, "body", body)),
        .take = take_opened,
        .out = issue};
    struct search search = {arena, github, repo, issue};
    struct bb_issue first;
    if (bb_api_create(arena, github, &call, look, &search, err) < 0 ||
        bb_tracking_issue_find(arena, github, repo, &first, err) < 0)
        return -1;
    if (!first.number || first.number >= issue->number)
        return 0;
    /* Another job opened one at the same time, and every search takes the oldest. */
    int64_t duplicate = issue->number;
    *issue = first;
    return bb_github_set_issue_open(github, repo, duplicate, false, err);
}
