#include "notices.h"

#include "bisectbot/app/note_keys.h"

#include "bisectbot/base/buf.h"
#include "bisectbot/os/process.h"
#include "bisectbot/report/escape.h"
#include "bisectbot/report/report.h"
#include "bisectbot/report/wrap.h"

#include <string.h>
#include <time.h>

enum {
    FREE_EDITS = 10,
    EDIT_EVERY_MS = 30 * 1000,
};

static const char how_to_continue[] = "comment `/bisect continue`";
static const char trials_kept[] = "The finished trials are kept.";
static const char trials_unsaved[] =
    "**Nothing was saved from this run**, so its trials will have to be repeated.";
static const char taken_back[] =
    "**The earlier verdict is taken back** until it has been checked again from a clean start.";

bool bb_note_is_unfinished(const struct bb_note *note)
{
    return note->kind == BB_NOTE_PROGRESS || note->kind == BB_NOTE_PAUSED ||
           note->kind == BB_NOTE_CANCELLED;
}

const char *bb_key_of_line(struct bb_arena *arena, const struct bb_ci_run *run)
{
    return run->id ? bb_key_of_parts(arena, "line", &BB_TEXTS(run->path, run->head_branch)) : NULL;
}

int64_t bb_note_number(const struct bb_trigger_context *ctx, const struct bb_note *note,
                       const char *name)
{
    return bb_text_count_or_zero(bb_note_value(ctx->arena, note, name));
}

bool bb_note_is_current(const struct bb_trigger_context *ctx, const struct bb_note *note)
{
    const char *line = bb_note_value(ctx->arena, note, "line");
    int64_t run = bb_note_number(ctx, note, "run");
    BB_EACH (const struct bb_note, green, &ctx->thread.notes)
        if (green->kind == BB_NOTE_GREEN &&
            bb_text_equal(bb_note_value(ctx->arena, green, "line"), line) &&
            (green->id > note->id || bb_note_number(ctx, green, "run") > run))
            return false;
    return true;
}

const char *bb_ci_run_link(const struct bb_trigger_context *ctx, const struct bb_ci_run *run)
{
    return bb_text_format(ctx->arena, "[run %lld](%s/%s/actions/runs/%lld)", (long long)run->id,
                          ctx->options->access.server_url, ctx->repo, (long long)run->id);
}

int bb_notices_open(struct bb_trigger_context *ctx, int64_t issue, bool *settled,
                    struct bb_error *err)
{
    ctx->thread = (struct bb_thread){.github = ctx->github, .repo = ctx->repo, .issue = issue};
    *settled = false;
    if (issue && bb_thread_load(ctx->arena, &ctx->thread, err) < 0)
        return -1;
    BB_EACH (const struct bb_note, note, &ctx->thread.notes) {
        if (!bb_note_has(note, ctx->event_key) || note->kind == BB_NOTE_PROGRESS)
            continue;
        ctx->was_paused |= note->kind == BB_NOTE_PAUSED;
        *settled |= note->kind != BB_NOTE_PAUSED;
        ctx->result->url = note->url;
    }
    if (!*settled)
        return 0;
    ctx->result->summary = "this event has been handled already";
    /* The process that answered may have died before it could tidy up. */
    BB_EACH (const struct bb_note, note, &ctx->thread.notes)
        if ((note->kind == BB_NOTE_PROGRESS || note->kind == BB_NOTE_PAUSED) &&
            bb_note_has(note, ctx->event_key) && bb_thread_delete(&ctx->thread, note->id, err) < 0)
            return -1;
    return 0;
}

static void add_key(struct bb_trigger_context *ctx, struct bb_note *note, const char *key)
{
    if (key)
        bb_texts_add(ctx->arena, &note->keys, key);
}

static const char *key_of_ask(const struct bb_trigger_context *ctx)
{
    struct bb_slash asked = ctx->plan.asked;
    if (ctx->plan.run.id)
        asked.run = ctx->plan.run.id;
    return bb_note_key(ctx->arena, "ask", bb_slash_text(ctx->arena, &asked));
}

static const char *key_of_fresh(const struct bb_trigger_context *ctx)
{
    return ctx->trigger->id ? bb_note_key(ctx->arena, "fresh", ctx->trigger->id) : NULL;
}

static struct bb_note job_note(struct bb_trigger_context *ctx, enum bb_note_kind kind,
                               const char *text)
{
    struct bb_arena *arena = ctx->arena;
    const struct bb_ci_run *run = &ctx->plan.run;
    struct bb_note note = {.kind = kind, .text = text};
    add_key(ctx, &note, ctx->event_key);
    if (run->id) {
        add_key(ctx, &note, bb_key_of_line(arena, run));
        add_key(ctx, &note, bb_text_format(arena, "run=%lld", (long long)run->id));
        add_key(ctx, &note, bb_note_key(arena, "branch", run->head_branch ? run->head_branch : ""));
    }
    if (kind == BB_NOTE_PROGRESS && ctx->options->actions_run)
        add_key(ctx, &note, bb_note_key(arena, "runner", ctx->options->actions_run));
    if (ctx->options->state_artifact && ctx->own_run.id && !ctx->state_is_lost)
        add_key(ctx, &note, bb_note_key(arena, "saved", ctx->options->actions_run));
    if (kind != BB_NOTE_REPLY)
        add_key(ctx, &note, key_of_ask(ctx));
    if (bb_note_is_unfinished(&note) && ctx->plan.asked.fresh)
        add_key(ctx, &note, key_of_fresh(ctx));
    return note;
}

/* The triggers that an earlier note answered stay answered when it is gone, and its roll is still
 * watched for turning green. */
static void inherit_keys(struct bb_trigger_context *ctx, struct bb_note *note,
                         const struct bb_note *earlier)
{
    bool has_line = bb_note_value(ctx->arena, note, "line") != NULL;
    BB_EACH (const char *, key, &earlier->keys) {
        bool of_line = bb_text_starts(*key, "line=") || bb_text_starts(*key, "run=") ||
                       bb_text_starts(*key, "branch=");
        bool of_job = bb_text_starts(*key, "saved=") || bb_text_starts(*key, "fresh=") ||
                      bb_text_starts(*key, "wrong=");
        if (bb_text_starts(*key, "event=") || (of_line && !has_line) ||
            (of_job && bb_note_is_unfinished(note)))
            add_key(ctx, note, *key);
    }
}

/* Whether this job carries on from the one that left the note. */
static bool continues(const struct bb_trigger_context *ctx, const struct bb_note *note)
{
    if (!bb_note_is_unfinished(note))
        return false;
    return bb_note_has(note, ctx->event_key) || bb_note_has(note, key_of_ask(ctx)) ||
           (ctx->trigger->kind == BB_TRIGGER_RUN &&
            bb_note_has(note, bb_key_of_line(ctx->arena, &ctx->plan.run)));
}

const char *bb_notices_carried(const struct bb_trigger_context *ctx, const char *name)
{
    const char *value = NULL;
    BB_EACH (const struct bb_note, note, &ctx->thread.notes)
        if (!value && continues(ctx, note))
            value = bb_note_value(ctx->arena, note, name);
    return value;
}

int bb_notices_take_back(struct bb_trigger_context *ctx, struct bb_note *answer,
                         struct bb_error *err)
{
    const char *findings = bb_note_value(ctx->arena, answer, "findings");
    struct bb_note note = job_note(ctx, BB_NOTE_PROGRESS, taken_back);
    note.id = answer->id;
    add_key(ctx, &note, key_of_fresh(ctx));
    add_key(ctx, &note, bb_note_key(ctx->arena, "wrong", findings ? findings : "none"));
    inherit_keys(ctx, &note, answer);
    *answer = note;
    return bb_thread_write(ctx->arena, &ctx->thread, answer, err);
}

static void add_saving_runs(struct bb_arena *arena, const struct bb_note *note,
                            struct bb_texts *runs)
{
    static const char name[] = "saved=";
    BB_EACH (const char *, key, &note->keys)
        if (bb_text_starts(*key, name))
            bb_texts_add(arena, runs, *key + sizeof(name) - 1);
}

struct bb_texts bb_notices_saving_runs(const struct bb_trigger_context *ctx, bool *continued)
{
    const struct bb_notes *notes = &ctx->thread.notes;
    struct bb_texts runs = {0};
    for (size_t i = notes->len; i-- > 0;)
        if (continues(ctx, &notes->items[i]))
            add_saving_runs(ctx->arena, &notes->items[i], &runs);
    *continued = runs.len > 0;
    for (size_t i = notes->len; i-- > 0;)
        add_saving_runs(ctx->arena, &notes->items[i], &runs);
    return runs;
}

int bb_state_report_unsaved(struct bb_arena *arena, struct bb_thread *thread,
                            const char *actions_run, struct bb_error *err)
{
    if (bb_thread_load(arena, thread, err) < 0)
        return -1;
    BB_EACH (struct bb_note, note, &thread->notes) {
        if (!bb_note_is_unfinished(note) ||
            !bb_note_has(note, bb_note_key(arena, "saved", actions_run)))
            continue;
        note->text = bb_text_replace(arena, note->text, trials_kept, trials_unsaved);
        if (bb_thread_write(arena, thread, note, err) < 0)
            return -1;
    }
    return 0;
}

static const char *what_is_kept(const struct bb_trigger_context *ctx)
{
    return ctx->state_is_lost ? trials_unsaved : trials_kept;
}

int bb_notices_running(struct bb_trigger_context *ctx, bool *running, struct bb_error *err)
{
    *running = false;
    BB_EACH (const struct bb_note, note, &ctx->thread.notes) {
        int64_t runner = bb_note_number(ctx, note, "runner");
        struct bb_ci_run run;
        /* A rerun keeps its run's id. */
        if (!runner || !continues(ctx, note) ||
            bb_text_equal(bb_note_value(ctx->arena, note, "runner"), ctx->options->actions_run))
            continue;
        if (bb_github_run(ctx->arena, ctx->github, ctx->repo, runner, 0, &run, err) < 0)
            return -1;
        *running |= run.id && !run.conclusion;
    }
    return 0;
}

static const char *passed_since(const struct bb_trigger_context *ctx)
{
    return bb_text_format(ctx->arena, "**The roll has passed since**, in %s.",
                          bb_ci_run_link(ctx, &ctx->plan.next_green));
}

/* What the bot has already said about a roll that keeps failing in one way. */
static const struct bb_note *standing_note(const struct bb_trigger_context *ctx,
                                           enum bb_note_kind kind, const char *key)
{
    const struct bb_note *found = NULL;
    const char *line = bb_key_of_line(ctx->arena, &ctx->plan.run);
    BB_EACH (const struct bb_note, note, &ctx->thread.notes)
        if (ctx->trigger->kind == BB_TRIGGER_RUN && note->kind == kind && bb_note_has(note, key) &&
            bb_note_has(note, line) && bb_note_is_current(ctx, note))
            found = note;
    return found;
}

struct bb_texts bb_notices_secrets(const struct bb_trigger_context *ctx)
{
    struct bb_texts secrets = bb_github_secrets(ctx->github);
    bb_texts_merge(ctx->arena, &secrets, ctx->options->secrets);
    return secrets;
}

/* An artifact gets its address only when it is uploaded, which is after the comment is posted. */
static const char *logs_url(const struct bb_trigger_context *ctx, struct bb_arena *arena)
{
    const struct bb_trigger_options *options = ctx->options;
    struct bb_texts names = {0};
    struct bb_error ignored;
    int64_t run = bb_text_count_or_zero(options->actions_run);
    if (!run || !options->logs_dir || bb_dir_list(arena, options->logs_dir, &names, &ignored) < 0 ||
        !names.len)
        return NULL;
    return bb_text_format(arena, "%s/%s/actions/runs/%lld#artifacts", options->access.server_url,
                          ctx->repo, (long long)run);
}

static const char *what_became_of_verdict(const struct bb_trigger_context *ctx,
                                          const struct bb_report *report, enum bb_note_kind kind)
{
    if (kind != BB_NOTE_ANSWER)
        return taken_back;
    const char *before = bb_note_key(ctx->arena, "findings", ctx->plan.taken_back);
    return bb_text_equal(before, bb_key_of_findings(ctx->arena, report))
               ? "**The verdict stands.** After `/bisect wrong`, it was checked again from a "
                 "clean start."
               : "**This replaces the verdict** that `/bisect wrong` took back.";
}

static const char *report_text(const struct bb_trigger_context *ctx, struct bb_arena *arena,
                               const struct bb_report *report, enum bb_note_kind kind)
{
    struct bb_render_options options = {.secrets = bb_notices_secrets(ctx),
                                        .server_url = ctx->options->access.server_url,
                                        .repo = ctx->repo,
                                        .resume = ctx->thread.issue ? how_to_continue : NULL};
    const char *markdown = bb_report_markdown(arena, report, &options);
    size_t heading_len = strcspn(markdown, "\n");
    struct bb_buf text = {0};
    bb_buf_append(&text, markdown, heading_len);
    if (kind == BB_NOTE_CANCELLED || kind == BB_NOTE_PAUSED)
        bb_buf_printf(&text, "\n\n%s%s", kind == BB_NOTE_CANCELLED ? "**Cancelled.** " : "",
                      what_is_kept(ctx));
    if (ctx->plan.taken_back)
        bb_buf_printf(&text, "\n\n%s", what_became_of_verdict(ctx, report, kind));
    if (ctx->plan.next_green.id)
        bb_buf_printf(&text, "\n\n%s This is about the failure before that.", passed_since(ctx));
    bb_buf_puts(&text, markdown + heading_len);
    const char *logs = logs_url(ctx, arena);
    if (logs)
        bb_buf_printf(&text, "\n**Logs:** [the whole output of the deciding trials](%s)\n", logs);
    bb_buf_puts(&text, "\n<sub>bisectbot");
    if (ctx->plan.run.id)
        bb_buf_printf(&text, " · for %s", bb_ci_run_link(ctx, &ctx->plan.run));
    if (kind == BB_NOTE_PROGRESS)
        bb_buf_puts(&text, " · `/bisect cancel` stops it");
    if (kind == BB_NOTE_ANSWER && ctx->thread.issue)
        bb_buf_puts(&text, " · if you doubt this, comment `/bisect wrong`");
    bb_buf_puts(&text, "</sub>\n");
    return bb_buf_finish(&text, arena);
}

int bb_notices_reply(struct bb_trigger_context *ctx, const char *markdown, struct bb_error *err)
{
    struct bb_note note = {.kind = BB_NOTE_REPLY, .text = markdown};
    add_key(ctx, &note, ctx->event_key);
    ctx->result->markdown = markdown;
    if (ctx->thread.issue && bb_thread_write(ctx->arena, &ctx->thread, &note, err) < 0)
        return -1;
    ctx->result->url = note.url;
    return 0;
}

/* The progress note takes the place of the one that an unfinished job left. */
static int begin_progress(struct bb_trigger_context *ctx, struct bb_error *err)
{
    if (bb_thread_load(ctx->arena, &ctx->thread, err) < 0)
        return -1;
    ctx->progress = job_note(ctx, BB_NOTE_PROGRESS, NULL);
    BB_EACH (const struct bb_note, note, &ctx->thread.notes) {
        if (continues(ctx, note)) {
            ctx->progress.id = note->id;
            inherit_keys(ctx, &ctx->progress, note);
        }
    }
    return 0;
}

static int show_progress(struct bb_trigger_context *ctx, const struct bb_report *report,
                         const char *text, struct bb_error *err)
{
    if (!ctx->progress.id && begin_progress(ctx, err) < 0)
        return -1;
    /* A new comment would mail everyone about last night's failure. */
    if (!ctx->progress.id &&
        standing_note(ctx, BB_NOTE_ANSWER, bb_key_of_failure(ctx->arena, report)))
        return 0;
    ctx->progress.text = bb_text_copy(ctx->arena, text);
    struct bb_note note = ctx->progress;
    size_t commits = 0;
    note.keys = bb_texts_copy(ctx->arena, &note.keys);
    BB_EACH (const struct bb_finding, finding, &report->findings)
        commits = BB_MAX(commits, finding->candidates.len);
    add_key(ctx, &note, bb_text_format(ctx->arena, "remain=%zu", commits));
    if (report->expected.seconds >= 1)
        add_key(
            ctx, &note,
            bb_text_format(ctx->arena, "due=%.0f", (double)time(NULL) + report->expected.seconds));
    int status = bb_thread_write(ctx->arena, &ctx->thread, &note, err);
    ctx->progress.id = note.id;
    return status;
}

void bb_notices_progress(struct bb_trigger_context *ctx, const struct bb_report *report)
{
    struct bb_arena scratch = {0};
    struct bb_error err;
    /* Quick trials must not use up the rate limit that the answer needs. */
    int64_t allowed = FREE_EDITS + (bb_clock_ms() - ctx->started_ms) / EDIT_EVERY_MS;
    if (!ctx->thread.issue || ctx->progress_edits >= allowed)
        return;
    ctx->progress_edits++;
    const char *text = report_text(ctx, &scratch, report, BB_NOTE_PROGRESS);
    bb_github_set_patience(ctx->github, BB_PATIENCE_NONE);
    if (!bb_text_equal(text, ctx->progress.text) && show_progress(ctx, report, text, &err) < 0) {
        ctx->progress.text = NULL;
        if (err.kind != BB_ERROR_CANCELLED)
            bb_warn(&ctx->base.sink, "%s", bb_error_line(&scratch, &err));
    }
    bb_github_set_patience(ctx->github, BB_PATIENCE_NORMAL);
    bb_arena_release(&scratch);
}

/* Another roll's answer stays, even for the same range. */
static bool is_outdated(const struct bb_trigger_context *ctx, const struct bb_note *note,
                        const char *key)
{
    const char *line = bb_key_of_line(ctx->arena, &ctx->plan.run);
    return note->kind == BB_NOTE_ANSWER && bb_note_has(note, key) &&
           bb_note_is_current(ctx, note) &&
           (!line || bb_note_has(note, line) || !bb_note_value(ctx->arena, note, "line"));
}

/* A new comment reaches people's mail, and an edit does not. So the note is new unless it repeats
 * the standing one that has the key `same`, or there is no news. It replaces the job's unfinished
 * notes, and earlier answers that have the key `outdated`. */
static int conclude(struct bb_trigger_context *ctx, struct bb_note *note, const char *same,
                    const char *outdated, struct bb_error *err)
{
    bool signalled = bb_loop_signal(ctx->base.loop) != 0;
    bool no_news = note->kind == BB_NOTE_PAUSED && (ctx->was_paused || signalled);
    ctx->result->markdown = note->text;
    if (!ctx->thread.issue)
        return 0;
    bb_loop_resume(ctx->base.loop);
    bb_github_set_patience(ctx->github, signalled ? BB_PATIENCE_NONE : BB_PATIENCE_LONG);
    if (bb_thread_load(ctx->arena, &ctx->thread, err) < 0)
        return -1;
    const struct bb_note *standing = standing_note(ctx, note->kind, same);
    struct bb_notes replaced = {0};
    BB_EACH (const struct bb_note, earlier, &ctx->thread.notes) {
        if (earlier != standing && !continues(ctx, earlier) && !is_outdated(ctx, earlier, outdated))
            continue;
        BB_PUSH(ctx->arena, &replaced, *earlier);
        inherit_keys(ctx, note, earlier);
        if (earlier == standing || (no_news && !standing))
            note->id = earlier->id;
    }
    if (bb_thread_write(ctx->arena, &ctx->thread, note, err) < 0)
        return -1;
    ctx->result->url = note->url;
    BB_EACH (const struct bb_note, earlier, &replaced)
        if (earlier->id != note->id && bb_thread_delete(&ctx->thread, earlier->id, err) < 0)
            return -1;
    return 0;
}

int bb_notices_report(struct bb_trigger_context *ctx, const struct bb_report *report,
                      enum bb_note_kind kind, struct bb_error *err)
{
    struct bb_arena *arena = ctx->arena;
    struct bb_note note = job_note(ctx, kind, report_text(ctx, arena, report, kind));
    struct bb_texts keys = bb_keys_of_report(arena, report);
    for (size_t i = 0; i < keys.len; i++)
        add_key(ctx, &note, keys.items[i]);
    if (kind != BB_NOTE_ANSWER)
        return conclude(ctx, &note, NULL, NULL, err);
    return conclude(ctx, &note, bb_key_of_findings(arena, report), bb_key_of_range(arena, report),
                    err);
}

int bb_notices_cancelled(struct bb_trigger_context *ctx, struct bb_error *err)
{
    const char *text =
        bb_text_format(ctx->arena, "**Cancelled.** To go on, %s.\n", how_to_continue);
    struct bb_note note = job_note(ctx, BB_NOTE_CANCELLED, text);
    return conclude(ctx, &note, NULL, NULL, err);
}

int bb_notices_overtaken(struct bb_trigger_context *ctx, struct bb_error *err)
{
    bool begun = false;
    BB_EACH (const struct bb_note, note, &ctx->thread.notes)
        begun |= note->kind == BB_NOTE_PROGRESS && bb_note_has(note, ctx->event_key);
    if (!begun)
        return 0;
    const char *text = bb_text_format(ctx->arena, "%s To finish the job all the same, %s.\n",
                                      passed_since(ctx), how_to_continue);
    struct bb_note note = job_note(ctx, BB_NOTE_CANCELLED, text);
    return conclude(ctx, &note, NULL, NULL, err);
}

static const char *error_text(const struct bb_trigger_context *ctx, const struct bb_error *failure)
{
    struct bb_arena *arena = ctx->arena;
    struct bb_texts secrets = bb_notices_secrets(ctx);
    const char *lines = bb_text_format(arena, "%.2000s%s%s", bb_error_line(arena, failure),
                                       *failure->hint ? "\nhint: " : "", failure->hint);
    const char *block =
        bb_markdown_block(arena, NULL, bb_wrap(arena, "", 2, bb_redact(arena, lines, &secrets)));
    if (failure->kind == BB_ERROR_USAGE)
        return bb_text_format(arena,
                              "### bisectbot cannot start\n\n%s\n`/bisect help` lists the "
                              "commands.\n",
                              block);
    return bb_text_format(arena,
                          "### bisectbot could not finish\n\n%s\nThis says nothing about any "
                          "commit. %s To try again, %s.\n",
                          block, what_is_kept(ctx), how_to_continue);
}

int bb_notices_error(struct bb_trigger_context *ctx, const struct bb_error *failure)
{
    struct bb_error err;
    if (failure->kind == BB_ERROR_CANCELLED)
        return -1;
    /* A mistake stays one, but a fault may pass: its note is left open for another try. */
    struct bb_note note =
        job_note(ctx, failure->kind == BB_ERROR_USAGE ? BB_NOTE_REPLY : BB_NOTE_PAUSED,
                 error_text(ctx, failure));
    const char *key = bb_key_of_parts(ctx->arena, "error", &BB_TEXTS(failure->message));
    add_key(ctx, &note, key);
    if (conclude(ctx, &note, key, NULL, &err) < 0)
        bb_warn(&ctx->base.sink, "%s", bb_error_line(ctx->arena, &err));
    return -1;
}
