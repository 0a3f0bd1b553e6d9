/* The bot: what it does about a failed or green run, a /bisect command or a dispatch. Handling a
 * trigger again, on any machine, posts nothing new and continues a job that did not finish. */
#pragma once

#include "bisectbot/config/context.h"
#include "bisectbot/github/thread.h"
#include "bisectbot/github/trigger.h"
#include "bisectbot/model/report.h"

struct bb_trigger_options {
    struct bb_github_access access;
    const char *git_url;     /* the downstream's; default: its address on `access.server_url` */
    const char *git_dir;     /* of a checkout that may hold credentials; steps do not see it */
    const char *config_path; /* in place of the file on the default branch */
    const char *config_dir; /* where its paths on this machine start; default: the job's checkout */

    /* Under Actions. */
    const char *actions_run; /* the id of the run that this process is part of */
    const char *runner_name;
    bool runner_is_hosted;
    const char *state_artifact; /* the name under which a later step uploads the state folder */
    const char *logs_dir;       /* for the deciding trials' logs, which a later step uploads */

    /* In the server: this repository's jobs. */
    struct {
        size_t running, waiting;
    } queue;

    struct bb_texts secrets; /* to redact, beside the tokens */
    int64_t time_ms;         /* stop with a partial report after this long; 0 means never */
    bool triage;             /* do only what is quick, and say whether a job is needed */
};

struct bb_trigger_result {
    const char *summary;            /* what was done, as a phrase */
    bool needs_job;                 /* with `triage` */
    const struct bb_report *report; /* NULL unless a job ran */
    const char *markdown;           /* what the bot said, or NULL */
    const char *url;                /* of its comment, or NULL */
};

/* The context's `config` and `dir` are not used. An error has also been posted, where there is a
 * place for it; `result` is filled in even then. */
int bb_trigger_handle(struct bb_arena *arena, const struct bb_context *context,
                      const struct bb_trigger_options *options, const struct bb_trigger *trigger,
                      struct bb_trigger_result *result, struct bb_error *err);

struct bb_triggers {
    struct bb_trigger *items;
    size_t len, cap;
};

/* The commands that were given, and the rolls that ended, from `since` (in seconds since 1970) on.
 * Each kind is oldest first. */
int bb_triggers_since(struct bb_arena *arena, const struct bb_context *context,
                      const struct bb_trigger_options *options, const char *repo, int64_t since,
                      struct bb_triggers *triggers, struct bb_error *err);

/* Before the state folder is uploaded: removes what can be fetched again, and every file that holds
 * one of the secrets. */
int bb_state_pack(struct bb_arena *arena, const struct bb_context *context,
                  const struct bb_texts *secrets, struct bb_error *err);
/* After that upload has failed: corrects the comment in which `actions_run` said that it saved. */
int bb_state_report_unsaved(struct bb_arena *arena, struct bb_thread *thread,
                            const char *actions_run, struct bb_error *err);

struct bb_cancel_watch {
    const char *repo;
    int64_t issue;
    int64_t since, after_comment; /* earlier comments do not count */
};

/* Returns once someone with write access has said `/bisect cancel`. A job runs this in a child,
 * `bisectbot await-cancel`, since its own process is busy waiting for trials. */
int bb_await_cancel(const struct bb_context *context, const struct bb_github_access *access,
                    const struct bb_cancel_watch *watch, struct bb_error *err);
