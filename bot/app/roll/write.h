/* Puts a roll that passed into the checkout, and on a pull request. */
#pragma once

#include "bisectbot/app/roll.h"
#include "bisectbot/github/client.h"
#include "bisectbot/trial/job.h"

struct bb_roll_change {
    struct bb_pin_edits edits;
    const char *patch; /* the path of what roll.update did after them, or NULL */
};

/* The paths that it touches, from the downstream's folder. A patch that touches .github/ or the
 * configuration is an error. */
int bb_roll_list(const struct bb_job *job, const struct bb_roll_change *change,
                 struct bb_texts *paths, struct bb_error *err);
/* On an error, the pin files are as they were. */
int bb_roll_write(const struct bb_job *job, const struct bb_roll_change *change,
                  struct bb_error *err);

struct bb_roll_forge {
    struct bb_github_access access;
    struct bb_github *github; /* the caller frees it, also after an error */
    const char *repo, *url, *prefix, *default_branch;
};

/* Checks all that a pull request needs, before hours go into trials. */
int bb_roll_forge_open(const struct bb_job *job, bool relocks, struct bb_roll_forge *forge,
                       struct bb_error *err);
/* Refuses a snapshot that holds untracked files. */
int bb_roll_need_tracked(const struct bb_job *job, struct bb_error *err);
/* Commits the change on top of HEAD, pushes that to the bot's branch, and opens or updates the pull
 * request. The checkout's files, index and refs stay as they are. */
int bb_roll_propose(const struct bb_job *job, const struct bb_roll_forge *forge,
                    const struct bb_roll_change *change, const struct bb_texts *secrets,
                    struct bb_roll *roll, struct bb_error *err);
