/* Workflow runs, their jobs and their logs. */
#pragma once

#include "bisectbot/github/client.h"

/* A trial that a workflow runs is named by this prefix and 16 hex digits, in the run's title. */
#define BB_TRIAL_RUN_PREFIX "bisectbot-"

struct bb_ci_run {
    int64_t id; /* 0 where there is none */
    int64_t attempt;
    const char *path; /* of its workflow */
    const char *title, *url;
    const char *event, *conclusion;
    bool ended;
    const char *head_commit, *head_branch;
    int64_t pull;             /* its pull request in this repository, if GitHub names one */
    int64_t created, updated; /* in seconds since 1970 */
    bool from_fork;           /* also where the head repository is unknown */
};

struct bb_ci_runs {
    struct bb_ci_run *items;
    size_t len, cap;
};

struct bb_ci_run_job {
    int64_t id;
    const char *name, *conclusion;
    const char *runner;         /* its name */
    int64_t started, completed; /* in seconds since 1970; `started` is 0 if it got no runner */
    bool no_step_failed; /* its steps are listed, and it was none of the workflow's that ended it */
};

struct bb_ci_run_jobs {
    struct bb_ci_run_job *items;
    size_t len, cap;
};

/* Only `workflow`, a file name, is required. */
struct bb_ci_run_query {
    const char *workflow;
    const char *status, *event, *branch, *head_commit;
    int64_t created_from, created_until;
};

/* Whether a run's or a job's conclusion is a failure that a commit could have caused. */
bool bb_conclusion_failed(const char *conclusion);

/* The path of its workflow file, without the @REF that may follow it. */
const char *bb_ci_run_workflow(struct bb_arena *arena, const struct bb_ci_run *run);

/* Attempt 0 is the latest. The id is 0 if there is no such run. */
int bb_github_run(struct bb_arena *arena, struct bb_github *github, const char *repo, int64_t id,
                  int64_t attempt, struct bb_ci_run *run, struct bb_error *err);
/* Newest first, at most 300. A workflow that the forge does not know has none. */
int bb_github_runs(struct bb_arena *arena, struct bb_github *github, const char *repo,
                   const struct bb_ci_run_query *query, struct bb_ci_runs *runs,
                   struct bb_error *err);
int bb_github_run_jobs(struct bb_arena *arena, struct bb_github *github, const char *repo,
                       const struct bb_ci_run *run, struct bb_ci_run_jobs *jobs,
                       struct bb_error *err);

enum bb_cancellation {
    BB_CANCELLED_UNKNOWN, /* the token may not read checks */
    BB_CANCELLED_TIMEOUT, /* it ran past its timeout-minutes */
    BB_CANCELLED_OTHER,   /* by a person, a concurrency group or fail-fast */
};

/* For a job whose conclusion is "cancelled". */
int bb_github_why_cancelled(struct bb_github *github, const char *repo, int64_t job,
                            enum bb_cancellation *why, struct bb_error *err);

/* Saves a job's log as `path`. `*found` is false if it has expired. */
int bb_github_job_log(struct bb_github *github, const char *repo, int64_t job, const char *path,
                      bool *found, struct bb_error *err);
