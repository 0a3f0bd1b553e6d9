/* Scores commits by how well their changes match some failures. It is fed each commit's message and
 * diff once, and keeps only what matches. Commits are named by their index. */
#pragma once

#include "bisectbot/model/failure.h"
#include "bisectbot/model/patch.h"
#include "bisectbot/suspects/executed.h"

struct bb_scorer;

/* It lives in the arena, and borrows the failures. With `find_fix`, adding a definition tells what
 * removing one does otherwise. */
struct bb_scorer *bb_scorer_new(struct bb_arena *arena, const struct bb_failure *failures,
                                size_t failure_count, size_t commit_count, bool find_fix);

/* The functions that the tracebacks run or call. What their bodies use is a clue too. */
struct bb_texts bb_scorer_functions(const struct bb_scorer *scorer);
/* Before the first commit: `source` starts at the line that defines one of those functions, and
 * `namesakes` is how many definitions that name has. */
void bb_scorer_add_function(struct bb_scorer *scorer, const char *path, const char *source,
                            size_t namesakes);

/* Before the first commit: says that at least one end was traced. `executed` is borrowed.
 */
void bb_scorer_use_traces(struct bb_scorer *scorer, bool has_failing,
                          const struct bb_executed *executed);

void bb_scorer_begin(struct bb_scorer *scorer, size_t commit, const char *message);
void bb_scorer_feed(struct bb_scorer *scorer, const struct bb_patch_item *item);

/* Its texts are borrowed. */
void bb_scorer_add_executed(struct bb_scorer *scorer, size_t commit,
                            const struct bb_executed_change *change);
/* `score` is the share that the commit would get if nothing else matched. `why` is borrowed. */
void bb_scorer_boost(struct bb_scorer *scorer, size_t commit, double score, const char *why);

struct bb_suspicion {
    size_t commit;
    double score;
    const char *why;
    const char *lines; /* or NULL */
};

struct bb_suspicions {
    struct bb_suspicion *items;
    size_t len, cap;
};

/* After the last commit: fills `scores`, one for each commit and together below 1, and explains up
 * to `limit` of the best, best first. */
struct bb_suspicions bb_scorer_rank(struct bb_arena *arena, struct bb_scorer *scorer,
                                    size_t failure, double *scores, size_t limit);
