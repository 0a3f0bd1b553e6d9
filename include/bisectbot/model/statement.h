/* What a report says, as data: a kind of sentence and its arguments. report/statements.c has the
 * words, and so shows what each argument is. */
#pragma once

#include "bisectbot/base/text.h"

enum bb_says {
    /* What the trials, git and the indexes show. */
    BB_SAY_PROOF,
    BB_SAY_UNFINISHED,
    BB_SAY_BUDGET_SPENT,
    BB_SAY_NO_RECIPE,
    BB_SAY_DO_NOT_BUILD,
    BB_SAY_CANNOT_TELL_APART,
    BB_SAY_CANNOT_PROVE,
    BB_SAY_RELEASES_UNTESTED,
    BB_SAY_CONTRADICTORY,
    BB_SAY_BRANCH_UNTESTABLE,
    BB_SAY_ONLY_BUILDS_FAIL,
    BB_SAY_SAME_COMMIT,
    BB_SAY_ABI_DIFFERS,
    BB_SAY_SIBLING_UNPUBLISHED,
    BB_SAY_SEARCHED_FROM,
    BB_SAY_SEARCHED_BEFORE_BRANCH,
    BB_SAY_ONLY_SOME_TESTS,
    BB_SAY_OTHER_MESSAGE,
    BB_SAY_FEWER_TESTS,
    BB_SAY_HIDDEN_AT_BAD_END,
    BB_SAY_FIX_FAILS_OTHERWISE,
    BB_SAY_EARLIER_BREAK,
    BB_SAY_FOLLOWS_REVERTED,
    BB_SAY_NEEDS_PARTNER,
    BB_SAY_GOOD_END_FAILS,
    BB_SAY_PASSED_IN_CI,
    BB_SAY_PASSED_IN_EARLIER_JOB,
    BB_SAY_PASSED_EARLIER,
    BB_SAY_BRANCH_POINT_FAILS,
    BB_SAY_FLAKY_AT_GOOD_END,
    BB_SAY_BAD_END_NEVER_PASSES,
    BB_SAY_TEST_IS_NEW,
    BB_SAY_STILL_FAILS,
    BB_SAY_HEAD_UNTESTABLE,
    BB_SAY_DRIFTED,
    BB_SAY_WHEEL_UNLISTED,
    BB_SAY_WHEEL_YANKED,
    BB_SAY_WHEEL_FOR_OTHERS,
    BB_SAY_WHEEL_LISTED_NOW,
    BB_SAY_MISFIT,
    BB_SAY_SHADOWED,
    BB_SAY_FAILED_ONCE,
    BB_SAY_FAULT_IN_LOG,
    BB_SAY_DID_NOT_FAIL,
    BB_SAY_STOPPED_FAILING,
    BB_SAY_STOPS_EARLIER,

    /* What to do next. */
    BB_DO_ADAPT,
    BB_DO_ROLL_TO_VERSION,
    BB_DO_ROLL_TO_COMMIT,
    BB_DO_TRY_FIX,
    BB_DO_MERGE_PULL,
    BB_DO_WAIT_OR_REVERT,
    BB_DO_WAIT_FOR_RELAND,
    BB_DO_FIX_HERE,
    BB_DO_CHECK_UNCOMMITTED,
    BB_DO_COMMIT_TESTS,
    BB_DO_HOLD_BACK,
    BB_DO_SKIP_VERSIONS,
    BB_DO_ADD_DEPENDENCY,
    BB_DO_ADD_REPO,
    BB_DO_STAY_ON,
    BB_DO_CONTINUE,
    BB_DO_FIX_RECIPE,
    BB_DO_ADD_RECIPE,
    BB_DO_READ_DIFFS,
    BB_DO_BUILD_SIBLING,
    BB_DO_CHECK_PATCH,
    BB_DO_CHECK_VERSION_TEST,
    BB_DO_MATCH_ABI,
    BB_DO_GUESS_ABI,
    BB_DO_REPORT_WHEEL,
    BB_DO_COMPARE_RECIPE,
    BB_DO_COMPARE_ENVIRONMENT,
    BB_DO_STEADY_MACHINE,
    BB_DO_GIVE_OLDER_GOOD,
    BB_DO_GIVE_LAST_GREEN,
    BB_DO_FIX_FLAKE,
    BB_DO_FIND_FIX,
    BB_DO_WAIT_FOR_FIX,
    BB_DO_RERUN_FOR_WHEEL,
    BB_DO_ROLL_TO_NEAREST,
    BB_DO_CHECK_INDEX,
    BB_DO_INSTALL_MATCHING,
    BB_DO_REMOVE_COPY,
    BB_DO_RERUN_ROLL,
    BB_DO_FIX_MACHINE,
    BB_DO_CLEAR_OBSTACLE,

    /* Notes on the job as a whole. */
    BB_NOTE_STARTED_OVER,
    BB_NOTE_KEPT_BUILDS,
    BB_NOTE_OVERLAY_IS_FALSE,
    BB_NOTE_IGNORE_IS_FALSE,
    BB_NOTE_FETCH_DIFFERS,
    BB_NOTE_SHARED_HOME,
    BB_NOTE_TOO_MANY_FAILURES,
    BB_NOTE_NO_SUCH_TEST_HERE,
    BB_NOTE_NO_SUCH_TEST_LOGGED,
    BB_NOTE_CANNOT_BE_TESTED,
    BB_NOTE_RUNNERS_DISAGREE,
    BB_NOTE_ONLY_IN_LOG,
    BB_NOTE_HAPPENED_ONCE,
    BB_NOTE_FAILS_BEFORE,
    BB_NOTE_UNIDENTIFIED,
    BB_NOTE_CANNOT_BUILD,
    BB_NOTE_NOT_A_FIX,
    BB_NOTE_NEWEST_UNTESTABLE,
    BB_NOTE_LOG_IS_EMPTY,
    BB_NOTE_LOG_SHOWS_NO_FAILURE,
    BB_NOTE_WHEEL_FROM_OTHER_COMMIT,
    BB_NOTE_OTHER_FLAVOUR,
    BB_NOTE_PACKAGE_NOT_ON_INDEX,
    BB_NOTE_VERSION_NOT_ON_INDEX,
    BB_NOTE_PACKAGES_NOT_VARIED,
    BB_NOTE_CANNOT_ENTER_SUBMODULE,
    BB_NOTE_STEP_SKIPPED,
    BB_NOTE_WORKFLOW_MOVED,
    BB_NOTE_OUT_OF_TIME,
    BB_NOTE_INTERRUPTED,
    BB_NOTE_STOPPED_BY_FAULT,
    BB_NOTE_PLAIN, /* a sentence from the reader of a pin or lock file */
    BB_SAYS_COUNT,
};

struct bb_statement {
    enum bb_says what;
    struct bb_texts args;
};

struct bb_statements {
    struct bb_statement *items;
    size_t len, cap;
};

/* The arguments are texts, borrowed, up to the first NULL. A statement is added only once. */
__attribute__((sentinel)) void bb_statements_add(struct bb_arena *arena, struct bb_statements *list,
                                                 enum bb_says what, ...);
#define BB_NO_MORE_ARGS ((const char *)0)
bool bb_statements_equal(const struct bb_statements *one, const struct bb_statements *other);
