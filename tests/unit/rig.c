#include "rig.h"

#include "bisectbot/os/blobs.h"

#define REPOSITORIES                                                                               \
    "mkdir shared; for name in up down; do git init -q $name; git -C $name config user.name "      \
    "Test\n"                                                                                       \
    "git -C $name config user.email test@example.invalid; done\n"                                  \
    "cd up; echo same > same; echo 1 > value; git add .; git commit -qm one; git tag one\n"        \
    "echo 2 > value; git commit -qam two; git tag two\n"                                           \
    "cd ../down; echo 0 > pin; echo old > code; git add .; echo new > code; git diff > "           \
    "fix.patch\n"                                                                                  \
    "git checkout -q code; git add .; git commit -qm first"

enum {
    STEP_TIMEOUT_MS = 300000,
    BLOB_MAX_BYTES = 64 << 20,
};

int rig_setup(void **state)
{
    if (fixture_setup(state) != 0)
        return -1;
    struct fixture *fixture = *state;
    struct bb_arena *arena = &fixture->arena;
    struct rig *rig = BB_NEW(arena, struct rig);
    *rig = (struct rig){.fixture = fixture, .arena = arena, .err = &fixture->err};
    fixture_shell(fixture, REPOSITORIES);
    rig->config.upstream.repo = fixture_path(fixture, "up");
    rig->config.test.run = "true";
    rig->config.build.timeout_ms = STEP_TIMEOUT_MS;
    rig->config.test.timeout_ms = STEP_TIMEOUT_MS;
    rig->config.test.setup_timeout_ms = STEP_TIMEOUT_MS;
    BB_PUSH(arena, &rig->config.steps.writable, fixture_path(fixture, "shared"));
    BB_PUSH(arena, &rig->config.steps.env,
            bb_text_format(arena, "LOG=%s/shared/log", fixture->dir));
    BB_PUSH(arena, &rig->config.runners,
            (struct bb_runner_config){.name = "local", .slots = 1, .builds = true, .tests = true});
    *state = rig;
    return 0;
}

int rig_teardown(void **state)
{
    struct rig *rig = *state;
    rig_restart(rig);
    *state = rig->fixture;
    return fixture_teardown(state);
}

static void note_warning(void *context, const struct bb_event *event)
{
    if (event->kind == BB_EVENT_WARNING)
        bb_buf_printf(context, "%s\n", event->text);
}

struct bb_pool *rig_pool(struct rig *rig)
{
    struct bb_pool_options options = {.loop = rig->fixture->loop,
                                      .sink = {note_warning, &rig->warnings},
                                      .config = &rig->config,
                                      .state_dir = fixture_path(rig->fixture, "state"),
                                      .program = BB_PROGRAM,
                                      .dir = fixture_path(rig->fixture, "down")};
    if (!rig->pool)
        rig->pool = bb_pool_new(&options);
    return rig->pool;
}

void rig_restart(struct rig *rig)
{
    bb_pool_free(rig->pool);
    rig->pool = NULL;
    bb_buf_release(&rig->warnings);
}

static struct bb_source source_at(struct rig *rig, const char *name, const char *ref)
{
    const char *dir = fixture_path(rig->fixture, name);
    const char *script = bb_text_format(rig->arena, "git -C %s rev-parse %s", name, ref);
    return (struct bb_source){bb_path_join(rig->arena, dir, ".git"),
                              fixture_shell(rig->fixture, script), dir};
}

struct bb_request rig_build(struct rig *rig, const char *tag)
{
    return (struct bb_request){.kind = BB_REQUEST_BUILD, .upstream = source_at(rig, "up", tag)};
}

struct bb_request rig_test(struct rig *rig, const char *tag)
{
    struct bb_request request = {.kind = BB_REQUEST_TEST,
                                 .test.downstream = source_at(rig, "down", "HEAD")};
    if (tag)
        request.upstream = source_at(rig, "up", tag);
    return request;
}

struct waiter {
    struct rig *rig;
    struct bb_result *result;
    bool done, failed;
};

static void on_done(void *context, const struct bb_result *result, const struct bb_error *err)
{
    struct waiter *waiter = context;
    waiter->done = true;
    waiter->failed = !result;
    if (result)
        bb_result_copy(waiter->rig->arena, result, waiter->result);
    else
        *waiter->rig->err = *err;
}

int rig_try(struct rig *rig, const struct bb_request *request, struct bb_result *result)
{
    struct waiter waiter = {.rig = rig, .result = result};
    struct bb_task *task = bb_pool_submit(rig_pool(rig), request, on_done, &waiter);
    if (bb_loop_wait(rig->fixture->loop, &waiter.done, rig->err) == 0)
        return waiter.failed ? -1 : 0;
    bb_task_cancel(task);
    return -1;
}

struct bb_result rig_run(struct rig *rig, const struct bb_request *request)
{
    struct bb_result result = {0};
    assert_ok(rig->fixture, rig_try(rig, request, &result));
    return result;
}

const char *rig_output(struct rig *rig, struct bb_request request)
{
    struct bb_result result = rig_run(rig, &request);
    const char *output = rig_blob(rig, result.output);
    if (result.ending != BB_ENDED_PASSED)
        fail_msg("%s ended with %d:\n%s", bb_step_name(result.step), result.exit_code, output);
    return output;
}

const char *rig_blob(struct rig *rig, const char *sha256)
{
    struct bb_bytes bytes = {0};
    const char *path = bb_blob_path(rig->arena, fixture_path(rig->fixture, "state/blobs"), sha256);
    assert_ok(rig->fixture, bb_file_read(rig->arena, path, BLOB_MAX_BYTES, &bytes, rig->err));
    return bytes.data;
}

const char *rig_log(struct rig *rig)
{
    return fixture_shell(rig->fixture, "paste -sd' ' shared/log");
}

bool rig_is_running(struct rig *rig, const char *pid_file)
{
    const char *script = bb_text_format(
        rig->arena, "pid=$(cat %s); grep -s '^State:.[^Z]' /proc/$pid/status || true", pid_file);
    return fixture_shell(rig->fixture, script)[0];
}
