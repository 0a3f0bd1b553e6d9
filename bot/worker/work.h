/* One request as it is carried out. Each function adds to the result; once that has ended in any
 * way but BB_ENDED_PASSED, the rest is skipped. */
#pragma once

#include "launch.h"

/* `out` holds the products of a build that passed, and no step has run since. */
#define BB_STAMP_FINISHED "finished"

/* The two work trees, each with stamps of its own. */
struct bb_tree {
    const char *name; /* the prefix of its stamps */
    const char *dir;
};

struct bb_work {
    struct bb_slot *slot;
    const struct bb_request *request;
    struct bb_tree source, downstream;
    struct bb_output output;
    struct bb_result result;
};

struct bb_script {
    enum bb_step step;
    const char *text; /* NULL passes at once */
    const struct bb_tree *tree;
    struct bb_texts env;
    int64_t timeout_ms;
};

bool bb_work_ended(const struct bb_work *work);
/* Ends the work with these words as its output. */
void bb_work_end(struct bb_work *work, enum bb_step step, enum bb_ending ending, const char *words);
/* BISECT_COMMIT and BISECT_VERSION. */
struct bb_texts bb_work_variables(const struct bb_work *work);
int bb_work_script(struct bb_work *work, const struct bb_script *script, struct bb_error *err);
int bb_work_store(const struct bb_work *work, const void *data, size_t len, const char **sha256,
                  struct bb_error *err);

/* Checks out the source and runs the build. With `reuse`, not if the tree holds that build. */
int bb_work_build(struct bb_work *work, bool reuse, struct bb_error *err);
/* Runs the script that fetches a ready-made build. */
int bb_work_fetch(struct bb_work *work, struct bb_error *err);
/* After a build, notes what the source tree holds. bb_work_rewind then takes away what tests have
 * written there, and forgets the build if they changed any of it. */
int bb_work_survey(const struct bb_work *work, struct bb_error *err);
int bb_work_rewind(const struct bb_work *work, struct bb_error *err);
/* Checks out the source alone. */
int bb_work_source(struct bb_work *work, struct bb_error *err);
int bb_work_test(struct bb_work *work, struct bb_error *err);
/* Turns the script of test.run into a shell that reads what the user types. */
int bb_work_shell(const struct bb_work *work, struct bb_script *script, struct bb_error *err);
