/* The /bisect command in a comment, as people type it. It supplies refs, test names and addresses,
 * each checked for its shape, and nothing that is ever run. */
#pragma once

#include "bisectbot/base/text.h"

enum {
    BB_SLASH_MAX = 1500 /* bytes in the command's line */
};

enum bb_slash_verb {
    BB_SLASH_NONE, /* the comment holds no command */
    BB_SLASH_BISECT,
    BB_SLASH_CONTINUE,
    BB_SLASH_CANCEL,
    BB_SLASH_STATUS,
    BB_SLASH_WRONG,
    BB_SLASH_HELP,
    BB_SLASH_MISTAKE,
};

struct bb_slash {
    enum bb_slash_verb verb;
    const char *mistake; /* plain text, which may quote the comment */
    const char *good, *bad, *last_green, *log, *variant;
    int64_t run, attempt;
    const char *run_repo; /* where the run was given by its address */
    struct bb_texts tests, skip;
    bool find_fix, prove, fresh;
};

/* Takes the first line that starts with /bisect, outside quotes and code. */
struct bb_slash bb_slash_parse(struct bb_arena *arena, const char *comment);
/* A line that parses to the same BB_SLASH_BISECT request, without the run's repository or attempt,
 * and without `fresh`, which belongs to one command and not to the job. */
const char *bb_slash_text(struct bb_arena *arena, const struct bb_slash *slash);
/* Markdown that lists the forms. */
const char *bb_slash_help(void);

/* The runs of `repo` that a text links to, in order. */
struct bb_texts bb_linked_runs(struct bb_arena *arena, const char *text, const char *repo);
