#include "relock.h"

#include "bisectbot/os/blobs.h"
#include "bisectbot/wheel/version.h"

enum {
    OUTPUT_MAX_BYTES = 64 << 20,
    LINES_SHOWN = 8,
    EXIT_NOT_FOUND = 127,
};

struct answer {
    struct bb_arena *arena;
    struct bb_result result;
    struct bb_error *err;
    bool done, faulted;
};

static void take_answer(void *context, const struct bb_result *result, const struct bb_error *err)
{
    struct answer *answer = context;
    answer->done = true;
    answer->faulted = !result;
    if (result)
        bb_result_copy(answer->arena, result, &answer->result);
    else
        *answer->err = *err;
}

static int run_script(struct bb_job *job, const struct bb_relock *relock, struct bb_result *result,
                      struct bb_error *err)
{
    struct bb_snapshot_options options = job->snapshot_options;
    struct bb_snapshot snapshot;
    options.edits = relock->inputs;
    if (bb_snapshot_take(job->arena, &options, &snapshot, err) < 0)
        return -1;
    struct bb_request request = {
        .kind = BB_REQUEST_BUILD,
        .build = {.fetch = true,
                  .script = relock->script,
                  .timeout_ms = job->config->test.setup_timeout_ms},
        .test.downstream = {.git_dir = bb_repo_path(snapshot.repo), .commit = snapshot.commit}};
    struct answer answer = {.arena = job->arena, .err = err};
    struct bb_task *task = bb_pool_submit(job->pool, &request, take_answer, &answer);
    int status = bb_loop_wait(job->context->loop, &answer.done, err);
    if (!answer.done)
        bb_task_cancel(task);
    bb_repo_free(snapshot.repo);
    *result = answer.result;
    return answer.faulted ? -1 : status;
}

static int explain_failure(const struct bb_job *job, const struct bb_result *result,
                           struct bb_error *err)
{
    struct bb_arena *arena = job->arena;
    struct bb_bytes output;
    if (bb_file_read(arena, bb_blob_path(arena, job->blobs_dir, result->output), OUTPUT_MAX_BYTES,
                     &output, err) < 0)
        return -1;
    struct bb_texts lines =
        bb_text_split(arena, bb_text_utf8(arena, output.data, output.len), '\n');
    struct bb_texts last = {0};
    for (size_t i = lines.len - BB_MIN(lines.len, (size_t)LINES_SHOWN); i < lines.len; i++)
        BB_PUSH(arena, &last, bb_text_trim(arena, lines.items[i]));
    bb_error_set(err, BB_ERROR_FAULT, "the lock file's tool %s",
                 result->ending == BB_ENDED_TIMED_OUT ? "ran past test.setup_timeout" : "failed");
    bb_error_push_cause(err, "%s", bb_texts_join(arena, &last, " "));
    if (result->exit_code == EXIT_NOT_FOUND)
        return bb_error_hint(err, "install the tool on the runner, or in steps.image");
    return bb_error_hint(err, "the tool runs as a step does, so name any variables that it needs "
                              "in steps.pass_env");
}

int bb_roll_relock(struct bb_job *job, struct bb_relock relock, struct bb_relocked *relocked,
                   struct bb_error *err)
{
    struct bb_arena *arena = job->arena;
    struct bb_result result;
    struct bb_tree_edits products = {0}, files;
    relock.python = &job->python;
    if (bb_relock_plan(arena, &relock, err) < 0 || run_script(job, &relock, &result, err) < 0)
        return -1;
    if (result.ending != BB_ENDED_PASSED)
        return explain_failure(job, &result, err);
    BB_EACH (const struct bb_artifact, product, &result.products) {
        struct bb_bytes bytes;
        if (bb_file_read(arena, bb_blob_path(arena, job->blobs_dir, product->sha256),
                         BB_PIN_FILE_MAX, &bytes, err) < 0)
            return -1;
        BB_PUSH(arena, &products, (struct bb_tree_edit){product->name, bytes.data, bytes.len});
    }
    if (bb_relock_finish(arena, &relock, &products, &files, err) < 0)
        return -1;
    BB_EACH (const struct bb_tree_edit, edit, &relock.context->edits)
        if (!bb_tree_edits_find(&files, edit->path))
            BB_PUSH(arena, &files, *edit);
    relocked->context = *job->context;
    relocked->context.edits = files;
    if (bb_lock_read(arena, &relocked->context, &job->python, NULL, &relocked->lock, err) < 0)
        return -1;
    BB_EACH (const struct bb_limit, limit, &relock.limits) {
        const struct bb_locked *locked = bb_lock_find(&relocked->lock, limit->package);
        if (locked && locked->version && !bb_version_matches(locked->version, limit->specifier)) {
            bb_fail(err, "the new %s has %s %s, although %s%s was asked for", locked->file,
                    locked->package, locked->version, limit->package, limit->specifier);
            return bb_error_hint(err, "update the lock file's tool; Poetry must be 2.0 or later");
        }
    }
    return 0;
}
