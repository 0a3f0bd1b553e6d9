#include "work.h"

#include "stream.h"
#include "tree.h"

#include "bisectbot/os/blobs.h"

#include <signal.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
    EXIT_UNTESTABLE = 125,
    EXIT_SIGNALLED = 128,
    FULL_DISK_BYTES = 1 << 20,
    CANCEL_GRACE_MS = 300,
    STREAM_INTERVAL_MS = 250,
    SHELL_INTERVAL_MS = 5,
};

bool bb_work_ended(const struct bb_work *work)
{
    return work->result.ending != BB_ENDED_PASSED;
}

void bb_work_end(struct bb_work *work, enum bb_step step, enum bb_ending ending, const char *words)
{
    work->result.step = step;
    work->result.ending = ending;
    work->result.exit_code = ending == BB_ENDED_UNTESTABLE ? EXIT_UNTESTABLE : 1;
    bb_output_append(&work->output, words, strlen(words));
}

struct bb_texts bb_work_variables(const struct bb_work *work)
{
    struct bb_arena *arena = work->slot->arena;
    const struct bb_request *request = work->request;
    const char *commit = request->commit ? request->commit : request->upstream.commit;
    struct bb_texts env = {0};
    BB_PUSH(arena, &env, bb_text_format(arena, "BISECT_COMMIT=%s", commit ? commit : ""));
    BB_PUSH(arena, &env,
            bb_text_format(arena, "BISECT_VERSION=%s", request->version ? request->version : ""));
    return env;
}

static void record_ending(struct bb_result *result, enum bb_step step, const struct bb_exit *status)
{
    result->step = step;
    result->exit_code = status->code;
    /* bash and bubblewrap both pass a signal on as an exit code. */
    bool signalled = status->code > EXIT_SIGNALLED && status->code <= EXIT_SIGNALLED + SIGSYS;
    result->signal = signalled && !status->timed_out ? status->code - EXIT_SIGNALLED : 0;
    if (status->timed_out)
        result->ending = BB_ENDED_TIMED_OUT;
    else if (status->code == EXIT_UNTESTABLE)
        result->ending = BB_ENDED_UNTESTABLE;
    else
        result->ending = status->code ? BB_ENDED_FAILED : BB_ENDED_PASSED;
}

/* Fails if the machine, and not the candidate, may have made the step fail. */
static int rule_out_machine(const struct bb_work *work, struct bb_error *err)
{
    const struct bb_slot *slot = work->slot;
    struct statvfs disk;
    if (statvfs(slot->dir, &disk) == 0 && disk.f_blocks &&
        (geteuid() ? disk.f_bavail : disk.f_bfree) * disk.f_frsize < FULL_DISK_BYTES) {
        bb_fail(err, "the disk that holds '%s' is full", slot->dir);
        return bb_error_hint(err, "free some space and run the same command again");
    }
    /* scancel and a shutdown signal every process in turn, and may reach the step first. */
    if (slot->setup->runner.kind == BB_RUNNER_SLURM || work->result.signal == SIGTERM ||
        work->result.signal == SIGKILL || work->result.signal == SIGHUP)
        return bb_loop_sleep(slot->loop, CANCEL_GRACE_MS, err);
    return 0;
}

int bb_work_script(struct bb_work *work, const struct bb_script *script, struct bb_error *err)
{
    if (!script->text || bb_work_ended(work))
        return 0;
    const char *name = bb_step_name(script->step);
    struct bb_launch launch = {.argv =
                                   BB_TEXTS("bash", "-eo", "pipefail", "-c", script->text, name),
                               .dir = script->tree->dir,
                               .env = script->env,
                               .timeout_ms = script->timeout_ms};
    struct bb_exit status;
    bool was_sound = false;
    bb_slot_note(work->slot, BB_EVENT_DETAIL, "%s in %s", name, launch.dir);
    if (bb_tree_begin_step(work->slot, script->tree, &was_sound, err) < 0)
        return -1;
    int64_t start_ms = bb_clock_ms();
    struct bb_stream stream = {.slot = work->slot,
                               .output = &work->output,
                               .step = script->step,
                               .interval_ms = work->request->test.shell ? SHELL_INTERVAL_MS
                                                                        : STREAM_INTERVAL_MS};
    bb_stream_start(&stream);
    int launched = bb_launch_step(work->slot, &launch, &work->output, &status, err);
    bb_stream_stop(&stream);
    if (launched < 0)
        return bb_error_wrap(err, "cannot run %s", name);
    if (script->step == BB_STEP_BUILD || script->step == BB_STEP_RUN)
        work->result.run_seconds = (double)(bb_clock_ms() - start_ms) / 1000;
    record_ending(&work->result, script->step, &status);
    if (work->result.ending == BB_ENDED_FAILED && rule_out_machine(work, err) < 0)
        return -1;
    bool cut_short = status.timed_out || work->result.signal == SIGKILL;
    return was_sound && !cut_short ? bb_tree_end_step(work->slot, script->tree, err) : 0;
}

int bb_work_store(const struct bb_work *work, const void *data, size_t len, const char **sha256,
                  struct bb_error *err)
{
    const struct bb_slot *slot = work->slot;
    const char *scratch = NULL;
    if (bb_blob_scratch(slot->arena, slot->blobs, &scratch, err) < 0)
        return -1;
    if (bb_file_write(scratch, data, len, err) == 0 &&
        bb_blob_adopt(slot->arena, slot->blobs, scratch, sha256, err) == 0)
        return 0;
    unlink(scratch);
    return -1;
}
