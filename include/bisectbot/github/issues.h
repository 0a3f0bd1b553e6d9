/* Issues and their comments. A pull request is an issue too. */
#pragma once

#include "bisectbot/github/client.h"

struct bb_issue {
    int64_t number; /* 0 where there is none */
    const char *repo, *title, *body, *author, *url;
    bool open, is_pull;
    bool merged; /* a pull request that was merged */
    bool own;    /* the token's user opened it; set by bb_github_own_issues alone */
};

struct bb_issues {
    struct bb_issue *items;
    size_t len, cap;
};

struct bb_comment {
    int64_t id; /* 0 where there is none */
    int64_t issue;
    const char *body, *author, *url;
    const char *created_at, *updated_at;
    bool by_bot; /* the author is an App */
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
