/* What the tests executed at the two ends of a range, and how much of that a commit changes. */
#pragma once

#include "bisectbot/suspects/trace.h"

enum bb_traced_end {
    BB_END_FAILING,
    BB_END_PASSING,
};

struct bb_executed;

/* It lives in the arena. With `find_fix`, the failing end is the old one. */
struct bb_executed *bb_executed_new(struct bb_arena *arena, bool find_fix);

/* These come before the first commit is weighed, and keep nothing that they are given. */

/* A file of the repository that is searched, as it is at that end. */
void bb_executed_add_file(struct bb_executed *executed, enum bb_traced_end end, const char *path,
                          const char *source, const struct bb_traced_file *traced);
/* A file of the tests themselves, at the failing end. */
void bb_executed_add_test(struct bb_executed *executed, const char *source,
                          const struct bb_traced_file *traced);
/* Words of the error. */
void bb_executed_add_clue(struct bb_executed *executed, const char *clue);

/* Whether a change to the file can matter: some line of it ran. */
bool bb_executed_has_file(const struct bb_executed *executed, const char *path);

struct bb_file_versions {
    const char *path;
    const char **sources; /* at the commit, then at each parent; NULL where there is no such file */
};

struct bb_commit_files {
    struct bb_file_versions *items;
    size_t len, cap;
};

struct bb_executed_change {
    double weight; /* about 1 for a small commit that changes a line that ran at one end only */
    const char *why, *lines; /* NULL if the weight is 0; `lines` may be NULL anyway */
};

/* A merge answers only for what differs from all its parents. */
struct bb_executed_change bb_executed_weigh(struct bb_arena *arena, struct bb_executed *executed,
                                            const struct bb_commit_files *files,
                                            size_t parent_count);
