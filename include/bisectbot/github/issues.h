/* Issues and their comments. A pull request is an issue too. */
#pragma once

#include "bisectbot/github/client.h"

struct bb_issue {
    int64_t number; /* 0 where there is none */
    const char *repo, *title, *body, *author, *url;
    bool open, is_pull;
    bool by_bot; /* the author is an App */
};

struct bb_issues {
    struct bb_issue *items;
    size_t len, cap;
};

struct bb_comment {
    int64_t id; /* 0 where there is none */
    int64_t issue;
    const char *body, *author, *url;
    int64_t created, updated; /* in seconds since 1970 */
    bool by_bot;
};

struct bb_comments {
    struct bb_comment *items;
    size_t len, cap;
};

int bb_github_issue(struct bb_arena *arena, struct bb_github *github, const char *repo,
                    int64_t number, struct bb_issue *issue, struct bb_error *err);
/* The issues and pull requests, in any repository, that mention this one; oldest first. */
int bb_github_cross_references(struct bb_arena *arena, struct bb_github *github, const char *repo,
                               int64_t number, struct bb_issues *sources, struct bb_error *err);
int bb_github_set_issue_open(struct bb_github *github, const char *repo, int64_t number, bool open,
                             struct bb_error *err);

/* The comments that were written or edited from `since` on (0 for all), oldest first. Issue 0 asks
 * for those of the whole repository. */
int bb_github_comments(struct bb_arena *arena, struct bb_github *github, const char *repo,
                       int64_t issue, int64_t since, struct bb_comments *comments,
                       struct bb_error *err);
/* `reaction` is GitHub's name for it, such as "eyes". Reacting twice changes nothing. */
int bb_github_react(struct bb_github *github, const char *repo, int64_t comment,
                    const char *reaction, struct bb_error *err);
