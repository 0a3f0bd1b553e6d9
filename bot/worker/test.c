/* A test request. The stamp `ready` says that the slot is set up for a candidate, and a repeat then
 * goes straight to test.run, unless it is clean. */
#include "downstream.h"
#include "home.h"
#include "python.h"
#include "stage.h"
#include "trace.h"
#include "tree.h"
#include "variables.h"

#include <string.h>

enum {
    /* Linux refuses a longer variable. With no list, the whole suite runs. */
    TESTS_MAX_BYTES = 120 << 10
};

struct test {
    struct bb_work *work;
    struct bb_slot *slot;
    const struct bb_config *config;
    const struct bb_artifacts *artifacts;
    struct bb_venv venv;
    bool has_venv, has_wheels;
    bool pristine; /* the downstream's tree holds nothing that a trial wrote */
};

static const char *select_tests(const struct test *test)
{
    struct bb_arena *arena = test->slot->arena;
    const struct bb_texts *ids = &test->work->request->test.tests;
    struct bb_texts safe = {0};
    for (size_t i = 0; i < ids->len; i++)
        if (ids->items[i][0] && ids->items[i][0] != '-' && !strpbrk(ids->items[i], " \t\n\r\v\f"))
            BB_PUSH(arena, &safe, ids->items[i]);
    const char *list = bb_texts_join(arena, &safe, "\n");
    return strlen(list) <= TESTS_MAX_BYTES ? list : "";
}

/* A setup is shared by runs that select different tests, unless it asks which they are. */
static const char *tests_for_setup(const struct test *test)
{
    const char *setup = test->config->test.setup;
    return setup && strstr(setup, "BISECT_TESTS") ? select_tests(test) : "";
}

static int run_script(const struct test *test, enum bb_step step, const char *text,
                      struct bb_error *err)
{
    struct bb_arena *arena = test->slot->arena;
    struct bb_work *work = test->work;
    struct bb_script script = {step, text, &work->downstream, bb_work_variables(work),
                               step == BB_STEP_RUN ? test->config->test.timeout_ms
                                                   : test->config->test.setup_timeout_ms};
    const char *tests = step == BB_STEP_RUN ? select_tests(test) : tests_for_setup(test);
    BB_PUSH(arena, &script.env, bb_text_format(arena, "BISECT_TESTS=%s", tests));
    BB_PUSH(arena, &script.env,
            bb_text_format(arena, "BISECT_ARTIFACTS=%s/artifacts", test->slot->dir));
    if (work->request->upstream.commit)
        BB_PUSH(arena, &script.env, bb_text_format(arena, "BISECT_SOURCE=%s", work->source.dir));
    if (test->has_venv)
        bb_venv_activate(test->slot, &test->venv, &script.env);
    /* `uv run` would install the lock file's versions in place of the candidate's. */
    if (work->request->test.pins.len ||
        (!test->config->wheels.package && test->has_wheels && work->request->siblings.len))
        bb_texts_append(
            arena, &script.env,
            BB_TEXTS("UV_NO_SYNC=1", bb_text_format(arena, "UV_PROJECT_ENVIRONMENT=%s",
                                                    bb_variables_get(&script.env, "VIRTUAL_ENV"))));
    if (step == BB_STEP_RUN && work->request->test.trace)
        bb_trace_script(work, &script);
    if (step == BB_STEP_RUN && work->request->test.shell && bb_work_shell(work, &script, err) < 0)
        return -1;
    return bb_work_script(work, &script, err);
}

/* A step that failed with another version in place says as little as one that passed. */
static int verify(const struct test *test, const char *step, struct bb_error *err)
{
    if (!test->has_wheels || test->work->result.ending == BB_ENDED_TIMED_OUT)
        return 0;
    return bb_venv_verify(test->work, &test->venv, step, err);
}

/* The stamp `prepared` holds the environment's mark: a new environment is prepared again. */
static int prepare(struct test *test, struct bb_error *err)
{
    struct bb_work *work = test->work;
    struct bb_slot *slot = test->slot;
    if (!test->config->test.prepare || bb_work_ended(work) ||
        (bb_downstream_is_prepared(work) && bb_stamp_is(slot, "prepared", test->venv.mark)))
        return 0;
    slot->home = BB_HOME_PREPARED;
    if (bb_stamp_set(slot, "prepared", NULL, err) < 0 ||
        run_script(test, BB_STEP_PREPARE, test->config->test.prepare, err) < 0)
        return -1;
    if (bb_work_ended(work))
        return 0;
    bb_output_release(&work->output);
    if (bb_home_share_prepared(slot, err) < 0 || verify(test, "test.prepare", err) < 0 ||
        (test->has_venv && bb_venv_adopt(work, &test->venv, err) < 0) ||
        bb_downstream_note_prepared(work, test->pristine, err) < 0 ||
        bb_stamp_set(slot, "prepared", test->venv.mark, err) < 0)
        return -1;
    return bb_downstream_adapt(work, err);
}

static int provide_source(const struct test *test, struct bb_error *err)
{
    struct bb_work *work = test->work;
    if (!work->request->upstream.commit || bb_work_ended(work))
        return 0;
    if (!work->request->test.build_source)
        return bb_work_source(work, err);
    if ((work->request->clean && bb_work_rewind(work, err) < 0) ||
        bb_work_build(work, true, err) < 0)
        return -1;
    if (bb_work_ended(work))
        return 0;
    bb_output_release(&work->output);
    return bb_work_survey(work, err);
}

/* Of two trees, one inside the other, the outer comes first. */
static int provide_trees(struct test *test, struct bb_error *err)
{
    struct bb_work *work = test->work;
    bool source_inside = work->request->test.submodule, unprepared = false;
    if (bb_downstream_recover(work, &unprepared, err) < 0 ||
        (unprepared && bb_stamp_set(test->slot, "prepared", NULL, err) < 0) ||
        (!source_inside && provide_source(test, err) < 0))
        return -1;
    if (bb_work_ended(work))
        return 0;
    if (bb_downstream_checkout(work, &test->pristine, err) < 0 ||
        (source_inside && provide_source(test, err) < 0))
        return -1;
    return bb_work_ended(work) ? 0 : bb_downstream_adapt(work, err);
}

static void describe_venv(struct test *test)
{
    const struct bb_request *request = test->work->request;
    test->artifacts =
        request->test.build_source ? &test->work->result.products : &request->artifacts;
    test->venv = (struct bb_venv){
        .name = "test-env", .dir = test->work->downstream.dir, .for_tests = true, .mark = ""};
    test->has_wheels =
        bb_artifacts_have_wheel(test->artifacts) || bb_artifacts_have_wheel(&request->siblings);
    test->has_venv =
        test->has_wheels || test->config->test.requirements.len || request->test.pins.len;
}

static int install(struct test *test, struct bb_error *err)
{
    describe_venv(test);
    if (bb_work_ended(test->work))
        return 0;
    if (bb_slot_empty(test->slot, "tmp", err) < 0 ||
        bb_stage(test->work, test->artifacts, &test->work->request->siblings, &test->venv.wheels,
                 err) < 0)
        return -1;
    return test->has_venv ? bb_venv_sync(test->work, &test->venv, err) : 0;
}

static int update(const struct test *test, struct bb_error *err)
{
    struct bb_work *work = test->work;
    const char *script = test->config->roll.update, *tree = NULL;
    if (!script || bb_work_ended(work))
        return 0;
    if ((work->request->test.collect_changes && bb_downstream_record(work, &tree, err) < 0) ||
        run_script(test, BB_STEP_UPDATE, script, err) < 0)
        return -1;
    return tree && !bb_work_ended(work) ? bb_downstream_changes(work, tree, err) : 0;
}

/* The setup's output is kept for repeats: a failure that it prints and swallows is still there. */
static int set_up(struct test *test, struct bb_error *err)
{
    struct bb_work *work = test->work;
    if (bb_stamp_set(test->slot, "ready.changes", NULL, err) < 0 || provide_trees(test, err) < 0 ||
        install(test, err) < 0 || prepare(test, err) < 0)
        return -1;
    if (bb_work_ended(work))
        return 0;
    if ((work->request->clean &&
         bb_home_use_clean(test->slot, test->config->test.prepare != NULL, err) < 0) ||
        run_script(test, BB_STEP_SETUP, test->config->test.setup, err) < 0 ||
        update(test, err) < 0 || verify(test, "test.setup", err) < 0)
        return -1;
    const struct bb_buf *said = bb_output_join(&work->output);
    return bb_file_write(bb_stamp_path(test->slot, "ready.output"), bb_buf_text(said), said->len,
                         err);
}

static int resume(struct test *test, struct bb_error *err)
{
    struct bb_bytes said = bb_stamp_read(test->slot, "ready.output");
    if (test->work->request->test.build_source && provide_source(test, err) < 0)
        return -1;
    /* The cache had lost a product, so the tree was built again. */
    if (test->work->result.built)
        return bb_work_ended(test->work) ? 0 : set_up(test, err);
    if (said.data)
        bb_output_append(&test->work->output, said.data, said.len);
    describe_venv(test);
    return test->has_venv ? bb_python_find(test->slot, err) : 0;
}

static const char *ready_key(const struct test *test)
{
    const struct bb_slot *slot = test->slot;
    struct bb_request request = *test->work->request;
    struct bb_setup setup = {.config = *test->config};
    request.test.tests = (struct bb_texts){0};
    request.test.trace = false;
    return bb_stamp_key(
        slot, BB_TEXTS(bb_message_encode(slot->arena, BB_FRAME_REQUEST, &request),
                       bb_message_encode(slot->arena, BB_FRAME_SETUP, &setup),
                       tests_for_setup(test), bb_texts_join(slot->arena, &slot->variables, "\n"),
                       slot->dir, slot->python.executable, slot->python.version, slot->no_sandbox));
}

static int run_tests(const struct test *test, struct bb_error *err)
{
    struct bb_work *work = test->work;
    struct bb_bytes changes = bb_stamp_read(test->slot, "ready.changes");
    if (changes.len &&
        bb_work_store(work, changes.data, changes.len, &work->result.changes, err) < 0)
        return -1;
    int64_t changed_ns = bb_venv_changed_ns(test->slot, &test->venv);
    work->result.step = BB_STEP_RUN;
    if (run_script(test, BB_STEP_RUN, test->config->test.run, err) < 0)
        return -1;
    if (work->request->test.trace)
        bb_trace_collect(work);
    if (changed_ns != bb_venv_changed_ns(test->slot, &test->venv))
        return verify(test, "test.run", err);
    return 0;
}

int bb_work_test(struct bb_work *work, struct bb_error *err)
{
    struct test test = {.work = work, .slot = work->slot, .config = work->slot->config};
    if (!test.config->test.run || !work->request->test.downstream.commit) {
        bb_fail_usage(err, "there is nothing to test the candidate with");
        return bb_error_hint(err, "set test.run");
    }
    describe_venv(&test);
    if (test.has_venv && bb_python_find(test.slot, err) < 0)
        return -1;
    bool ready = !work->request->clean && !work->request->test.clean_build &&
                 bb_stamp_is(test.slot, "ready", ready_key(&test));
    /* It is also away while the tests run, since they may build and be killed half way. */
    if (bb_stamp_set(test.slot, "ready", NULL, err) < 0 ||
        bb_stamp_set(test.slot, BB_STAMP_FINISHED, NULL, err) < 0 ||
        (ready ? resume(&test, err) : set_up(&test, err)) < 0)
        return -1;
    if (bb_work_ended(work))
        return 0;
    /* The user may do anything in a shell, so nothing is checked or relied on afterwards. */
    if (work->request->test.shell) {
        int status = run_script(&test, BB_STEP_RUN, NULL, err);
        bb_output_release(&work->output);
        return status;
    }
    if (run_tests(&test, err) < 0)
        return -1;
    return bb_stamp_set(test.slot, "ready", ready_key(&test), err);
}
