/* The answer to `/bisect status`. It comes from the issue, so it works on any machine. */
#include "notices.h"

#include "bisectbot/base/buf.h"
#include "bisectbot/report/status.h"

#include <time.h>

static void put_running(struct bb_buf *text, const struct bb_trigger_context *ctx,
                        const struct bb_note *note)
{
    int64_t commits = bb_note_number(ctx, note, "remain"), due = bb_note_number(ctx, note, "due");
    int64_t left_s = due - (int64_t)time(NULL);
    bb_buf_printf(text, "[A job](%s) is running.", note->url);
    if (commits)
        bb_buf_printf(text, " %lld %s.", (long long)commits,
                      commits == 1 ? "commit remains" : "commits remain");
    bb_buf_printf(text, " %s `/bisect cancel` stops it.\n\n",
                  bb_time_left_text(ctx->arena, due != 0, (double)left_s));
}

int bb_reply_with_status(struct bb_trigger_context *ctx, struct bb_error *err)
{
    const struct bb_trigger_options *options = ctx->options;
    const struct bb_note *answer = NULL;
    struct bb_buf text = {0};
    BB_EACH (const struct bb_note, note, &ctx->thread.notes) {
        int64_t runner = bb_note_number(ctx, note, "runner");
        struct bb_ci_run run = {0};
        if (note->kind == BB_NOTE_ANSWER)
            answer = note;
        /* A job that was killed leaves its progress note behind. */
        if (runner && bb_github_run(ctx->arena, ctx->github, ctx->repo, runner, 0, &run, err) < 0) {
            bb_buf_release(&text);
            return -1;
        }
        if (note->kind == BB_NOTE_PROGRESS && (!runner || (run.id && !run.conclusion)))
            put_running(&text, ctx, note);
        else if (bb_note_is_unfinished(note))
            bb_buf_printf(&text, "[A job](%s) has stopped. `/bisect continue` goes on with it.\n\n",
                          note->url);
    }
    /* Only the server knows of a job that has posted nothing. */
    if (!text.len && (options->actions_run || options->queue.running + options->queue.waiting))
        bb_buf_puts(&text, "No job has shown its progress here. One that has just begun may take a "
                           "few minutes to do so.\n\n");
    else if (!text.len)
        bb_buf_puts(&text, "No job is running here. `/bisect` starts one.\n\n");
    if (options->queue.running + options->queue.waiting)
        bb_buf_printf(
            &text, "For this repository, the server has %zu job%s running and %zu waiting.\n\n",
            options->queue.running, bb_text_plural(options->queue.running), options->queue.waiting);
    if (answer)
        bb_buf_printf(&text, "[The latest verdict](%s) is above.\n", answer->url);
    ctx->result->summary = "replied with the status";
    return bb_notices_reply(ctx, bb_buf_finish(&text, ctx->arena), err);
}
