/* What one commit message says of itself and of earlier commits. */
#pragma once

#include "bisectbot/base/text.h"

enum bb_message_kind {
    BB_MESSAGE_PLAIN,
    BB_MESSAGE_REVERT,
    BB_MESSAGE_RELAND,
};

/* A key is a title reduced to its letters and digits, without pull request numbers. */
struct bb_message {
    enum bb_message_kind kind; /* of the outermost layer of its title */
    bool undoes;               /* the layers add up to a revert */
    bool by_merge_bot;         /* a revert that was pushed with no pull request */
    const char *pr;            /* its own, in digits */
    const char *pr_repo;       /* OWNER/NAME, if it says */
    const char *diff;          /* its own Phabricator id */
    const char *key;
    const char *inner_key; /* one layer down: the title that it reverts or relands */
    const char *core_key;  /* under all the layers */
    bool inner_cut;        /* that title ends in an ellipsis */
    /* What it reverts or relands. */
    struct bb_texts commits, prs, diffs;
    const char *inner_pr; /* the number in the quoted title */
};

struct bb_message_reader;

BB_NEVER_NULL struct bb_message_reader *bb_message_reader_new(void);
void bb_message_reader_free(struct bb_message_reader *reader);

/* `github` is the repository's OWNER/NAME, or NULL: other repositories' numbers are left out. */
struct bb_message bb_message_read(struct bb_arena *arena, const struct bb_message_reader *reader,
                                  const char *github, const char *text);
