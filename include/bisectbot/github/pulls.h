/* Pull requests. */
#pragma once

#include "bisectbot/github/client.h"

struct bb_pull {
    int64_t number; /* 0 where there is none */
    const char *title, *url, *author;
    const char *head_commit, *head_branch, *base_branch;
    bool open, from_fork;
};

/* `head_branch` is in the same repository. */
struct bb_pull_draft {
    const char *title, *body, *head_branch, *base_branch;
};

int bb_github_pull(struct bb_arena *arena, struct bb_github *github, const char *repo,
                   int64_t number, struct bb_pull *pull, struct bb_error *err);
/* The open pull request from one of the repository's own branches, if there is one. */
int bb_github_find_pull(struct bb_arena *arena, struct bb_github *github, const char *repo,
                        const char *head_branch, struct bb_pull *pull, struct bb_error *err);
/* Updates the title and body of the branch's open pull request, or opens one; never two. */
int bb_github_put_pull(struct bb_arena *arena, struct bb_github *github, const char *repo,
                       const struct bb_pull_draft *draft, struct bb_pull *pull,
                       struct bb_error *err);
