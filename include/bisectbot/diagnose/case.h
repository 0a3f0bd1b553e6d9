/* What a diagnosis is made from: the roll, the trials so far, and facts from git and the indexes.
 * Whoever fills it in owns all of it. */
#pragma once

#include "bisectbot/base/map.h"
#include "bisectbot/log/reader.h"
#include "bisectbot/model/candidate.h"
#include "bisectbot/model/report.h"
#include "bisectbot/search/search.h"

enum bb_trial_state {
    BB_TRIAL_PENDING,
    BB_TRIAL_DONE,
    BB_TRIAL_CANCELLED,
};

enum bb_refusal {
    BB_NOT_REFUSED,
    BB_REFUSED_PATCH, /* a revert or a patch does not apply */
    BB_REFUSED_OTHER,
};

/* One run of the tests on one candidate. */
struct bb_trial {
    struct bb_candidate candidate;
    const char *id;
    const char *name;   /* the candidate in words */
    const char *commit; /* the upstream's, with any patch; or NULL */
    size_t repeat;      /* 0 for the candidate's first trial */
    enum bb_trial_state state;

    /* When done. A failed build is the trial's result. */
    struct bb_result result;
    struct bb_reading reading;
    enum bb_refusal refusal; /* the candidate could not be made, and the result is untestable */
    const char *reason;      /* for the refusal */
    bool borrowed;           /* another job ran it, perhaps long ago */
    size_t builds, downloads;
    double build_seconds;

    /* What came with the upstream: BISECT_VERSION, and the packages that follow it. Those are its
     * siblings, each a version or a commit that was built, and what its wheel requires exactly. */
    const char *version;
    struct bb_mentions siblings, required;
    const char *missing_sibling; /* one that was never published for this version, or NULL */

    struct bb_texts patches; /* the files of test.patches that apply */

    struct bb_trial_work *work; /* trial/'s own */
};

struct bb_trials {
    struct bb_trial **items;
    size_t len, cap;
};

/* The revisions of one component between two ends: its commits, or else its releases in a row. */
struct bb_axis {
    struct bb_component component;
    size_t len, old_end, new_end;
    size_t inside_count, wheel_count;
    size_t branch_releases; /* between the ends by version, but tagged off the branch */
    struct bb_search_commit *commits;
    const char **ids;      /* NULL on an axis of releases */
    const char **versions; /* of each one's published wheel, or NULL */
    struct bb_map indexes; /* by id, or by version on an axis of releases */
    /* For each revert: the downstream commit that depends on what it took out, or NULL. */
    const char **followed_by;

    enum bb_origin unpublished; /* how a commit without a wheel is tried; BB_FROM_WHEEL if not */
    bool overlays, fetches, keeps_builds;
    bool descends; /* the roll went to an older release */
    double build_seconds, download_seconds;
    bool build_time_is_given; /* or else it is a guess, until a build is measured */
};

/* A package that has one version where the tests last passed, and another in the failed roll. */
struct bb_move {
    const char *package, *before, *after;
    struct bb_texts imports; /* its top-level modules */
    struct bb_texts forces;  /* the packages that must move if this one does */
    bool needs_upstream;     /* the upstream's good end rejects `after` */
};

struct bb_moves {
    struct bb_move *items;
    size_t len, cap;
};

enum bb_question_kind {
    /* Answered by `axis`, which is NULL where there is none. */
    BB_ASK_COMMITS,  /* from `from` to `to`; without a `to`, up to the newest revision */
    BB_ASK_RELEASES, /* likewise; of those that can be installed beside `rest` */
    BB_ASK_EARLIER,  /* the commits up to `to`, from further back for each of `steps` */
    BB_ASK_INSIDE,   /* the commits of the one submodule that `commit` moves */

    BB_ASK_RANKING,    /* `scores` and `suspects`, for `failure` on `axis` */
    BB_ASK_CHANGE,     /* `change` and `merged_by`, for `commit` on `axis` */
    BB_ASK_HISTORY,    /* `reverts`, `companions` and `fixes`, for `commit` and `failure` */
    BB_ASK_LAST_GREEN, /* `last_green` and `tests_are_new`, for `failure` */
    BB_ASK_WHEELS,     /* `repo_url` and `abi`, from the wheels `from` and `to` */
};

struct bb_question {
    enum bb_question_kind kind;
    struct bb_component component;
    struct bb_end from, to;
    const char *commit; /* for BB_ASK_COMMITS: skip the commits that do not hold this one */
    size_t steps;
    const struct bb_candidate *rest;
    const struct bb_axis *axis;
    const struct bb_failure *failure;
    bool find_fix;
    const struct bb_trial *failing_trace, *passing_trace;
    bool optional;   /* the verdict does not need it, so a fault may give an empty answer */
    const char *key; /* equal for equal questions */
};

struct bb_answer {
    const struct bb_axis *axis;
    const double *scores;
    struct bb_suspects suspects;
    struct bb_change change, merged_by;
    struct bb_changes reverts, fixes; /* `fixes` look as if they undo it after the bad end */
    struct bb_companions companions;
    const char *last_green;
    bool tests_are_new;
    const char *repo_url;
    const char *abi[2]; /* _GLIBCXX_USE_CXX11_ABI, or NULL where the wheel does not show it */
};

/* What the index says of a wheel that the log's installer could not find. */
enum bb_listed {
    BB_UNLISTED,
    BB_LISTED_YANKED,
    BB_LISTED_FOR_OTHERS,
    BB_LISTED_NOW,
};

struct bb_case {
    const char *upstream;        /* its name; NULL if the roll has none */
    const struct bb_axis *range; /* the upstream's, between the ends */
    struct bb_end good, bad;
    bool good_passed_in_ci; /* a green commit or a passing log vouches for the good end */
    struct bb_moves moves;  /* sorted by package */
    const char *head;       /* the downstream's */

    struct bb_reading log;
    struct bb_drifts drifted; /* since the last passing log, if `has_baseline` */
    bool has_baseline;
    const char *shadow;         /* the folder of another copy that the log's error ran through */
    const char *logged_version; /* the upstream's */
    struct bb_mentions logged_siblings; /* those that the index has */
    const char *misfit, *misfit_needs;  /* one of them that rejects the bad end; what it requires */
    struct {
        const char *package, *version, *nearest;
        enum bb_listed listed;
    } missing;

    struct bb_texts flags; /* that a command needs to get the same configuration */
    struct bb_texts tests; /* follow only the failures of these */
    bool find_fix, prove, dry_run;
    bool has_published_sibling; /* one that cannot be rebuilt beside a source build */
    struct bb_texts workflows;  /* the runners that can test only the upstream as it is */
    bool plain_only;            /* the runners can test only the upstream, and only as it is */
    bool builds_are_spent;
    double confidence;
    size_t slots, build_slots;
    struct bb_texts runners;

    struct bb_trials trials; /* in the order in which they were started */
    BB_VEC(const struct bb_answer *) answers;
    struct bb_map answered; /* from a question's key to its place in `answers` */
};

bool bb_trial_passed(const struct bb_trial *trial);
bool bb_trial_build_failed(const struct bb_trial *trial);
/* Why a trial did not pass, in one line. */
const char *bb_trial_reason(const struct bb_trial *trial);
/* Keeps the list, which starts with the end that the roll left. */
struct bb_axis bb_axis_of_versions(struct bb_arena *arena, struct bb_component component,
                                   const struct bb_texts *versions);
/* The place of a commit or, on an axis of releases, of a version. BB_NO_COMMIT if it has none. */
size_t bb_axis_find(const struct bb_axis *axis, const char *name);
