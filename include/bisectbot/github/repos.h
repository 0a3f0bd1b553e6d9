/* A repository, and who may do what in it. */
#pragma once

#include "bisectbot/github/client.h"

struct bb_github_repo {
    const char *default_branch;
};

enum bb_ability {
    BB_ABILITY_UNKNOWN, /* the API does not say, short of trying it */
    BB_ABILITY_YES,
    BB_ABILITY_NO,
};

struct bb_token_abilities {
    const char *login; /* NULL for an installation's token, such as the one in Actions */
    enum bb_ability comment, push, read_runs;
};

/* OWNER/NAME from GITHUB_REPOSITORY, or else from the remote of the checkout in `dir`; or NULL. */
const char *bb_github_repo_of(struct bb_arena *arena, const char *dir);

int bb_github_repo(struct bb_arena *arena, struct bb_github *github, const char *repo,
                   struct bb_github_repo *info, struct bb_error *err);
/* Changes nothing. Fails if the token is refused or cannot see the repository. */
int bb_github_abilities(struct bb_arena *arena, struct bb_github *github, const char *repo,
                        struct bb_token_abilities *abilities, struct bb_error *err);
/* Whether the user has write access. */
int bb_github_may_write(struct bb_github *github, const char *repo, const char *user,
                        bool *may_write, struct bb_error *err);
