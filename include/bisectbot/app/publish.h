/* Posts a report as one comment on an issue or a pull request. */
#pragma once

#include "bisectbot/config/context.h"
#include "bisectbot/github/client.h"
#include "bisectbot/model/report.h"

struct bb_post_target {
    const char *repo; /* OWNER/NAME */
    int64_t issue;
    struct bb_github_access access;
    struct bb_texts secrets; /* optional: what to redact, beside the tokens */
};

/* Reads OWNER/REPO#N, or an issue's address, and takes the token and the API's address from the
 * environment. Every error is one of usage. Contacts nobody. */
int bb_post_target_parse(struct bb_arena *arena, const char *text, struct bb_post_target *target,
                         struct bb_error *err);
/* Asks the API whether the token is good and the issue exists, before hours go into a job. */
int bb_post_target_check(const struct bb_context *context, const struct bb_post_target *target,
                         struct bb_error *err);

/* Writes the report's comment, or edits the one that the same job, or the same failure, already has
 * there. That comment is found by a hidden marker, so this needs no state. It works after an
 * interruption too, and leaves the loop as it found it. `*url` is the comment's address. */
int bb_publish(struct bb_arena *arena, const struct bb_context *context,
               const struct bb_post_target *target, const struct bb_report *report,
               const char **url, struct bb_error *err);
