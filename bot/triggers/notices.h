/* What the bot says on its issue, and what it learns from its earlier notes there.
 *
 * A note's keys:
 *   event    each trigger that it answers       ask      the request, for `continue` and `wrong`
 *   line     a roll's workflow and branch       run      the run of that line that it is about
 *   branch   that branch                        error    a digest of the error that it reports
 *   runner   the Actions run that is doing the job
 *   saved    each Actions run that uploaded the job's state, the latest first
 *   remain   how many commits remain           due      when the job is expected to end
 *   fresh    the command for which the unfinished job repeats stored trials
 *   wrong    the findings that this command took back, if it was `/bisect wrong`
 * and those of its report (note_keys.h). */
#pragma once

#include "context.h"

/* Loads the issue. `*settled` says that this trigger has had its last word already. */
int bb_notices_open(struct bb_trigger_context *ctx, int64_t issue, bool *settled,
                    struct bb_error *err);

/* Whether another Actions run is at work on the planned job. */
int bb_notices_running(struct bb_trigger_context *ctx, bool *running, struct bb_error *err);

/* The runs whose saved state is likeliest to serve the planned job, the best first. `*continued`
 * says that the first of them left this very job unfinished. */
struct bb_texts bb_notices_saving_runs(const struct bb_trigger_context *ctx, bool *continued);

/* Turns the answer into the progress note of the planned job, which is to check it again. */
int bb_notices_take_back(struct bb_trigger_context *ctx, struct bb_note *answer,
                         struct bb_error *err);
/* The value of that key in the notes that the planned job carries on from, or NULL. */
const char *bb_notices_carried(const struct bb_trigger_context *ctx, const char *name);

/* What must be redacted from all that is published. */
struct bb_texts bb_notices_secrets(const struct bb_trigger_context *ctx);

/* Not for a job. */
int bb_notices_reply(struct bb_trigger_context *ctx, const char *markdown, struct bb_error *err);

/* A failure to show progress is only a warning. */
void bb_notices_progress(struct bb_trigger_context *ctx, const struct bb_report *report);
/* Each of the next three leaves the job one note. */
int bb_notices_report(struct bb_trigger_context *ctx, const struct bb_report *report,
                      enum bb_note_kind kind, struct bb_error *err);
/* For a job that has nothing to report yet. */
int bb_notices_cancelled(struct bb_trigger_context *ctx, struct bb_error *err);
/* Posts the error if it can, and returns -1. */
int bb_notices_error(struct bb_trigger_context *ctx, const struct bb_error *failure);

/* For a job that the plan's `next_green` makes needless. It only ends the progress note of an
 * earlier try. */
int bb_notices_overtaken(struct bb_trigger_context *ctx, struct bb_error *err);

/* 0 if it has no such key. */
int64_t bb_note_number(const struct bb_trigger_context *ctx, const struct bb_note *note,
                       const char *name);
bool bb_note_is_unfinished(const struct bb_note *note);
const char *bb_key_of_line(struct bb_arena *arena, const struct bb_ci_run *run);
/* Whether no green run of its line has been announced after the note, or is newer than its run. */
bool bb_note_is_current(const struct bb_trigger_context *ctx, const struct bb_note *note);
/* A Markdown link to the run. */
const char *bb_ci_run_link(const struct bb_trigger_context *ctx, const struct bb_ci_run *run);
