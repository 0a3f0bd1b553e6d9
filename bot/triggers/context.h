/* What the steps of handling one trigger share. */
#pragma once

#include "bisectbot/app/bisect.h"
#include "bisectbot/git/mirror.h"
#include "bisectbot/github/pulls.h"
#include "bisectbot/github/slash.h"
#include "bisectbot/github/thread.h"
#include "bisectbot/triggers/triggers.h"

/* The jobs of a run that failed or ran out of time. */
struct bb_failed_jobs {
    int64_t run;
    struct bb_ci_run_jobs all;
    struct bb_ci_run_jobs watched; /* those that github.jobs allows */
    bool timed_out;
};

/* What to bisect. */
struct bb_roll_plan {
    struct bb_slash asked;
    struct bb_ci_run run;        /* the failed run, if there is one */
    struct bb_ci_run_jobs jobs;  /* those of its jobs whose logs are read */
    struct bb_ci_run next_green; /* a later one of its workflow and branch that passed, if known */
    struct bb_pull pull;         /* the pull request that is being tested, if there is one */
    const char *head;            /* the downstream's commit */
    bool moves_pin;              /* `head` pins something else than the branch that it left */
    bool moves_packages;         /* it is an update of the files that list packages */
    const char *taken_back;      /* a digest of the findings that `/bisect wrong` disputes */
    struct bb_bisect_options options;
    struct bb_texts remarks; /* for the report's notes */
};

struct bb_trigger_context {
    struct bb_arena *arena;
    struct bb_context base; /* its `config` is NULL until bb_downstream_open */
    const struct bb_trigger_options *options;
    const struct bb_trigger *trigger;
    struct bb_trigger_result *result;
    const char *repo;
    struct bb_github *github;
    int64_t started_ms;

    /* The downstream. */
    struct bb_config file_config; /* as it is written */
    struct bb_config config;      /* the variant in use, with its steps guarded */
    struct bb_mirror *mirror;     /* it follows the trusted branch: as a rule, the default one */
    const char *git_url;
    const char *folder; /* its own, for the checkout and the logs */
    int folder_lock;

    struct bb_roll_plan plan;
    struct bb_failed_jobs failed; /* of the run that was last asked about */
    bool checks_unreadable;       /* the token may not read a job's annotations */
    bool cancelled, logged_job;

    /* Under Actions, once the job starts. */
    struct bb_ci_run own_run;
    bool state_is_lost;    /* no later run will accept the state that this one uploads */
    const char *time_note; /* says so if Actions' limit has shortened the job */

    /* The conversation. With issue 0, nothing is posted. */
    struct bb_thread thread;
    const char *event_key;
    struct bb_note progress;
    int64_t progress_edits;
    bool was_paused; /* this very trigger has been told once that its job stopped */
};

/* on_run.c and on_command.c */
int bb_handle_run(struct bb_trigger_context *ctx, struct bb_error *err);
int bb_handle_command(struct bb_trigger_context *ctx, struct bb_error *err);

/* downstream.c */

/* Fetches the downstream and reads its configuration. `*configured`, which may be NULL, makes the
 * lack of one no error. */
int bb_downstream_open(struct bb_trigger_context *ctx, bool *configured, struct bb_error *err);
/* Puts the file's configuration, or one of its variants, to use. */
void bb_downstream_configure(struct bb_trigger_context *ctx, const struct bb_config *config);
/* Makes the context's `dir` a repository that has every fetched commit, and no files yet. */
int bb_downstream_prepare(struct bb_trigger_context *ctx, struct bb_error *err);
int bb_downstream_check_out(struct bb_trigger_context *ctx, const char *commit,
                            struct bb_error *err);

/* runs.c */

bool bb_ci_run_is_roll(const struct bb_trigger_context *ctx, const struct bb_ci_run *run);
/* The rolls that fit the query, whose workflow is left out. Each workflow's are newest first. */
int bb_rolls_list(struct bb_trigger_context *ctx, struct bb_ci_run_query query,
                  struct bb_ci_runs *rolls, struct bb_error *err);
/* Fills in the context's `failed`. */
int bb_find_failed_jobs(struct bb_trigger_context *ctx, const struct bb_ci_run *run,
                        struct bb_error *err);
/* Whether the run failed, or was cancelled because one of its jobs ran out of time. */
int bb_run_failed(struct bb_trigger_context *ctx, const struct bb_ci_run *run, bool *failed,
                  struct bb_error *err);
/* Each leaves the plan's run as it is if there is no such run. `commit` may be NULL. */
int bb_plan_latest_failure(struct bb_trigger_context *ctx, const char *commit,
                           struct bb_error *err);
int bb_plan_linked_failure(struct bb_trigger_context *ctx, const struct bb_issue *issue,
                           struct bb_error *err);
/* The last run of the same workflow that passed before the plan's. Its id is 0 if none did. */
int bb_plan_last_green(struct bb_trigger_context *ctx, struct bb_ci_run *green,
                       struct bb_error *err);
/* Sets the plan's `next_green`, if there is such a run. */
int bb_plan_next_green(struct bb_trigger_context *ctx, struct bb_error *err);

/* plan.c */

/* Chooses the variant and the downstream's commit, and takes the ends from its pin change if it has
 * one. */
int bb_plan_head(struct bb_trigger_context *ctx, struct bb_error *err);
/* The rest: the logs, the last green run, and what the command says. */
int bb_plan_complete(struct bb_trigger_context *ctx, struct bb_error *err);

/* updates.c */

/* Whether the plan's branch is Dependabot's or Renovate's. */
bool bb_plan_is_update_bots(const struct bb_trigger_context *ctx);
/* Sets the plan's `moves_packages`, from what changed between `base` and its head. */
int bb_plan_find_update(struct bb_trigger_context *ctx, const char *base, struct bb_error *err);

/* logs.c */

/* Joins the jobs' logs in a file of that name. `*path` is NULL if they have all expired. */
int bb_logs_of_jobs(struct bb_trigger_context *ctx, const struct bb_ci_run_jobs *jobs,
                    const char *name, const char **path, struct bb_error *err);
int bb_logs_from_url(struct bb_trigger_context *ctx, const char *url, const char **path,
                     struct bb_error *err);

/* time_limits.c */

/* For a cancelled job. It is false where that cannot be told. */
int bb_job_timed_out(struct bb_trigger_context *ctx, const struct bb_ci_run *run,
                     const struct bb_ci_run_job *job, bool *timed_out, struct bb_error *err);
/* What remains of --time, or of the Actions job that the bot runs in; 0 if there is no limit. */
int bb_time_left(struct bb_trigger_context *ctx, int64_t *left_ms, struct bb_error *err);

/* saved_state.c: fills an empty state folder from an artifact. Only an interruption is an error. */
int bb_state_restore(struct bb_trigger_context *ctx, struct bb_error *err);

/* status.c */
int bb_reply_with_status(struct bb_trigger_context *ctx, struct bb_error *err);

/* job.c: runs the plan and posts what comes of it. */
int bb_run_planned_job(struct bb_trigger_context *ctx, struct bb_error *err);

/* cancel.c: the child sets `cancelled` and interrupts the loop when the job is cancelled. */
struct bb_process *bb_cancel_watch_start(struct bb_trigger_context *ctx, struct bb_error *err);
