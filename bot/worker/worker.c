#include "bisectbot/worker/worker.h"

#include "home.h"
#include "python.h"
#include "tree.h"
#include "variables.h"

#include "bisectbot/git/program.h"
#include "bisectbot/os/file.h"
#include "bisectbot/protocol/transfer.h"

#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    BLOB_IDLE_MAX_SECONDS = 14 * 24 * 3600
};

/* `gc` cannot reach another machine's cache. */
static void trim_cache(const struct bb_slot *slot)
{
    struct bb_texts names = {0};
    struct bb_error ignored;
    bb_dir_list(slot->arena, slot->blobs, &names, &ignored);
    for (size_t i = 0; i < names.len; i++) {
        const char *path = bb_path_join(slot->arena, slot->blobs, names.items[i]);
        struct stat info;
        if (lstat(path, &info) == 0 && info.st_ctime < time(NULL) - BLOB_IDLE_MAX_SECONDS)
            unlink(path);
    }
}

static int fetch_source(const struct bb_slot *slot, struct bb_source *source, const char *name,
                        struct bb_error *err)
{
    if (!source->commit)
        return 0;
    source->git_dir = bb_text_format(slot->arena, "%s/%s.git", slot->shared, name);
    return bb_transfer_fetch_source(slot->loop, slot->channel, source->git_dir, source->commit,
                                    err);
}

static int fetch_blobs(const struct bb_slot *slot, const struct bb_artifacts *artifacts,
                       struct bb_error *err)
{
    BB_EACH (const struct bb_artifact, artifact, artifacts)
        if (bb_transfer_fetch_blob(slot->channel, slot->blobs, artifact->sha256, err) < 0)
            return -1;
    return 0;
}

/* Under a lock, so that the slots of one machine fetch each input once. */
static int fetch_inputs(const struct bb_slot *slot, struct bb_request *request,
                        struct bb_error *err)
{
    const char *upstream = "upstream";
    if (request->build.sibling)
        upstream = bb_text_format(slot->arena, "sibling-%s", request->build.sibling);
    int lock = -1;
    if (bb_slot_lock_shared(slot, "inputs", &lock, err) < 0)
        return -1;
    bool fetched = fetch_source(slot, &request->upstream, upstream, err) == 0 &&
                   fetch_source(slot, &request->test.downstream, "downstream", err) == 0 &&
                   fetch_blobs(slot, &request->artifacts, err) == 0 &&
                   fetch_blobs(slot, &request->siblings, err) == 0 &&
                   fetch_blobs(slot, &request->overlays, err) == 0;
    close(lock);
    return fetched ? 0 : -1;
}

static void lay_out(struct bb_work *work)
{
    const struct bb_slot *slot = work->slot;
    const struct bb_request *request = work->request;
    struct bb_arena *arena = slot->arena;
    work->source = (struct bb_tree){"source", bb_slot_path(slot, "source")};
    work->downstream = (struct bb_tree){"downstream", bb_slot_path(slot, "downstream")};
    if (request->build.sibling) {
        const char *name = bb_text_format(arena, "sibling/%s", request->build.sibling);
        work->source = (struct bb_tree){name, bb_slot_path(slot, name)};
    } else if (request->test.submodule) {
        work->source = (struct bb_tree){
            "submodule", bb_path_join(arena, work->downstream.dir, request->test.submodule)};
    } else if (slot->config->test.path && request->upstream.commit) {
        work->downstream.dir = bb_path_join(arena, work->source.dir, slot->config->test.path);
    }
}

/* By its real path: the sandbox may lack the links and folders that another leads through. */
static int borrow_objects(struct bb_slot *slot, struct bb_source *source, struct bb_error *err)
{
    if (!source->commit)
        return 0;
    const char *real = source->git_dir ? bb_path_real(slot->arena, source->git_dir) : NULL;
    if (!real)
        return bb_fail(err, "the repository that holds %.10s is gone", source->commit);
    source->git_dir = real;
    bb_tree_borrow(slot, source->git_dir);
    return 0;
}

static int carry_out(struct bb_work *work, struct bb_error *err)
{
    int64_t start_ms = bb_clock_ms();
    lay_out(work);

    const struct bb_request *request = work->request;
    int status = 0;
    if (request->kind == BB_REQUEST_TEST)
        status = bb_work_test(work, err);
    else if (request->build.fetch)
        status = bb_work_fetch(work, err);
    else
        status = bb_work_build(work, false, err);
    work->slot->home = BB_HOME_LASTING;
    if (status < 0)
        return -1;
    work->result.shared_home = request->clean && !work->slot->sandboxed && !work->slot->container;
    const struct bb_buf *said = bb_output_join(&work->output);
    work->result.seconds += (double)(bb_clock_ms() - start_ms) / 1000;
    return bb_work_store(work, bb_buf_text(said), said->len, &work->result.output, err);
}

static int answer_request(struct bb_slot *slot, const struct bb_wire_frame *frame,
                          struct bb_error *err)
{
    struct bb_request request;
    struct bb_work work = {.slot = slot, .request = &request};
    if (bb_message_decode(slot->arena, BB_FRAME_REQUEST, frame, &request, err) < 0 ||
        (!slot->setup->state_dir && fetch_inputs(slot, &request, err) < 0))
        return -1;
    slot->objects = (struct bb_texts){0};
    bool failed = borrow_objects(slot, &request.upstream, err) < 0 ||
                  borrow_objects(slot, &request.test.downstream, err) < 0 ||
                  carry_out(&work, err) < 0;
    bb_output_release(&work.output);
    /* A step that ended as the worker was told to stop may have been ended by the same hand. */
    struct bb_error stopped;
    if (bb_loop_sleep(slot->loop, 0, &stopped) < 0 || bb_loop_interrupted(slot->loop)) {
        bb_error_set(err, BB_ERROR_CANCELLED, "interrupted");
        return -1;
    }
    if (failed)
        bb_channel_send_message(slot->channel, BB_FRAME_ERROR, err);
    else
        bb_channel_send_message(slot->channel, BB_FRAME_RESULT, &work.result);
    return 0;
}

static int answer_check(struct bb_slot *slot, struct bb_error *err)
{
    struct bb_runner_check check = {.sandboxed = slot->sandboxed, .no_sandbox = slot->no_sandbox};
    struct bb_git_call version = {.args = BB_TEXTS("version")};
    struct bb_capture capture;
    struct bb_error ignored;
    slot->objects = (struct bb_texts){0};
    if (bb_git_run(slot->arena, slot->loop, &version, &check.git, err) < 0 ||
        bb_tree_script(slot, BB_TEXTS("git", "version"), &capture, err) < 0)
        return -1;
    check.git += bb_text_starts(check.git, "git version ") ? strlen("git version ") : 0;
    if (slot->container && bb_launch_check_image(slot, &check, err) < 0)
        return -1;
    if (!slot->container && bb_python_find(slot, &ignored) == 0) {
        struct bb_launch pip = {.argv = BB_TEXTS(slot->python.executable, "-I", "-c", "import pip"),
                                .dir = "/"};
        check.python = slot->python.version;
        if (bb_process_which(slot->arena, "uv", bb_variables_get(&slot->variables, "PATH")))
            check.installer = "uv";
        else if (bb_launch_helper(slot, &pip, &capture, &ignored) == 0 && !capture.status.code)
            check.installer = "pip";
    }
    bb_channel_send_message(slot->channel, BB_FRAME_CHECKED, &check);
    return 0;
}

static int answer(struct bb_slot *slot, struct bb_error *err)
{
    struct bb_wire_frame frame;
    if (bb_channel_receive(slot->channel, &frame, err) < 0)
        return -1;
    if (frame.type == BB_FRAME_CHECK)
        return answer_check(slot, err);
    if (frame.type == BB_FRAME_WANT_BLOB)
        return bb_transfer_send_blob(slot->channel, slot->blobs,
                                     bb_text_slice(slot->arena, frame.data, frame.len), err);
    return answer_request(slot, &frame, err);
}

int bb_worker_serve(struct bb_loop *loop, struct bb_channel *channel, const struct bb_setup *setup,
                    struct bb_error *err)
{
    struct bb_arena life = {0}, arena = {0};
    struct bb_slot slot = {.life = &life,
                           .arena = &arena,
                           .loop = loop,
                           .channel = channel,
                           .setup = setup,
                           .config = &setup->config,
                           .variables = bb_variables_for_steps(&life, &setup->config.steps)};
    if (bb_slot_open(&slot, err) == 0 && bb_launch_prepare(&slot, err) == 0) {
        if (!setup->state_dir)
            trim_cache(&slot);
        while (answer(&slot, err) == 0)
            bb_arena_release(&arena);
    }
    bb_slot_close(&slot);
    bb_arena_release(&arena);
    bb_arena_release(&life);
    return -1;
}
