#include "home.h"
#include "python.h"
#include "stage.h"
#include "tree.h"
#include "variables.h"

#include "bisectbot/os/blobs.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum {
    PRODUCTS_MAX = 20000,
    PRODUCT_DEPTH_MAX = 64,
};

static const char *script_of(const struct bb_work *work)
{
    const struct bb_request *request = work->request;
    const struct bb_config *config = work->slot->config;
    if (request->build.script)
        return request->build.script;
    return request->build.fetch ? config->build.fetch : config->build.run;
}

/* A clean test leaves the kept folders alone: the next build would take hours without them. */
static bool builds_clean(const struct bb_work *work)
{
    const struct bb_request *request = work->request;
    return request->kind == BB_REQUEST_BUILD ? request->clean : request->test.clean_build;
}

static const char *stamp_of(const struct bb_work *work, const char *kind)
{
    return bb_text_format(work->slot->arena, "%s.%s", work->source.name, kind);
}

/* What the kept folders were made by. CMake's cache, for one, outlives a changed variable. */
static const char *recipe_key(const struct bb_work *work)
{
    const struct bb_slot *slot = work->slot;
    return bb_stamp_key(slot, BB_TEXTS(script_of(work), slot->config->test.python, work->source.dir,
                                       bb_variables_configured(slot->arena, &slot->config->steps)));
}

static const char *build_key(const struct bb_work *work)
{
    const struct bb_request *request = work->request;
    struct bb_texts variables = bb_work_variables(work);
    return bb_stamp_key(work->slot,
                        BB_TEXTS(recipe_key(work), request->upstream.commit,
                                 bb_texts_join(work->slot->arena,
                                               &work->slot->config->upstream.submodules.skip, "\n"),
                                 bb_texts_join(work->slot->arena, &variables, " ")));
}

int bb_work_source(struct bb_work *work, struct bb_error *err)
{
    const struct bb_slot *slot = work->slot;
    const struct bb_config *config = slot->config;
    struct bb_checkout checkout = {.source = work->request->upstream, .dir = work->source.dir};
    struct bb_texts removed;
    const char *recipe = recipe_key(work);
    if (!builds_clean(work) && bb_stamp_is(slot, stamp_of(work, "recipe"), recipe))
        bb_tree_keep(slot->arena, &checkout.keep,
                     work->request->build.sibling ? &work->request->build.keep
                                                  : &config->build.keep);
    if (config->test.path && !work->request->build.sibling)
        bb_tree_keep(slot->arena, &checkout.keep, &BB_TEXTS(config->test.path));
    if (bb_stamp_set(slot, stamp_of(work, "built"), NULL, err) < 0 ||
        bb_stamp_set(slot, stamp_of(work, "survey"), NULL, err) < 0 ||
        bb_tree_recover(slot, &work->source, &removed, err) < 0)
        return -1;
    if (bb_tree_checkout(slot, &checkout, err) < 0 ||
        bb_tree_checkout_submodules(work, &checkout, err) < 0)
        return -1;
    return bb_work_ended(work) ? 0 : bb_stamp_set(slot, stamp_of(work, "recipe"), recipe, err);
}

int bb_work_survey(const struct bb_work *work, struct bb_error *err)
{
    const char *survey = bb_stamp_path(work->slot, stamp_of(work, "survey"));
    struct bb_capture capture;
    if (bb_file_exists(survey))
        return 0;
    if (bb_tree_script(work->slot, BB_TEXTS("survey", work->source.dir, work->downstream.dir),
                       &capture, err) < 0)
        return -1;
    return bb_file_write(survey, capture.out, capture.out_len, err);
}

int bb_work_rewind(const struct bb_work *work, struct bb_error *err)
{
    const struct bb_slot *slot = work->slot;
    const char *survey = bb_stamp_path(slot, stamp_of(work, "survey"));
    const char *built = bb_stamp_read(slot, stamp_of(work, "built")).data;
    struct bb_capture capture;
    if (!built || !bb_file_exists(survey))
        return 0;
    if (bb_stamp_set(slot, stamp_of(work, "built"), NULL, err) < 0 ||
        bb_tree_script(slot, BB_TEXTS("rewind", work->source.dir, work->downstream.dir, survey),
                       &capture, err) < 0)
        return -1;
    return capture.status.code ? 0 : bb_stamp_set(slot, stamp_of(work, "built"), built, err);
}

/* Links are followed only to what the step could have copied anyway. */
static bool is_own_file(const struct bb_work *work, const char *path, struct stat *info)
{
    struct bb_arena *arena = work->slot->arena;
    char real[PATH_MAX];
    return realpath(path, real) && stat(real, info) == 0 && S_ISREG(info->st_mode) &&
           (bb_text_starts(real, bb_slot_path(work->slot, "out/")) ||
            bb_text_starts(real, bb_text_format(arena, "%s/", work->source.dir)));
}

static int collect_file(struct bb_work *work, const char *path, const char *name,
                        struct bb_error *err)
{
    const struct bb_slot *slot = work->slot;
    struct bb_artifact product = {.name = name};
    struct stat info;
    if (!is_own_file(work, path, &info)) {
        bb_slot_note(slot, BB_EVENT_WARNING,
                     "left out '%s' in BISECT_OUT: it is not a file that "
                     "the build made",
                     name);
        return 0;
    }
    product.executable = info.st_mode & S_IXUSR;
    if (bb_blob_import(slot->arena, slot->blobs, path, &product.sha256, err) < 0)
        return -1;
    BB_PUSH(slot->arena, &work->result.products, product);
    /* Gives the heartbeat its turn. */
    return bb_loop_sleep(slot->loop, 0, err);
}

static int collect(struct bb_work *work, const char *name, int depth, struct bb_error *err)
{
    struct bb_arena *arena = work->slot->arena;
    const char *path = bb_path_join(arena, bb_slot_path(work->slot, "out"), name);
    struct bb_texts names;
    struct stat info;
    if (depth > PRODUCT_DEPTH_MAX || work->result.products.len >= PRODUCTS_MAX) {
        bb_fail_usage(err, "BISECT_OUT holds more than %d files or %d levels of folders",
                      PRODUCTS_MAX, PRODUCT_DEPTH_MAX);
        return bb_error_hint(err, "let build.run pack them into an archive");
    }
    if (lstat(path, &info) < 0 || !S_ISDIR(info.st_mode))
        return collect_file(work, path, name, err);
    if (bb_dir_list(arena, path, &names, err) < 0)
        return -1;
    for (size_t i = 0; i < names.len; i++)
        if (collect(work, bb_path_join(arena, name, names.items[i]), depth + 1, err) < 0)
            return -1;
    return 0;
}

/* Without `wheels`, a build that uses Python still gets somewhere to install to, and sees what the
 * interpreter has. */
static int provide_python(struct bb_work *work, struct bb_texts *env, struct bb_error *err)
{
    struct bb_slot *slot = work->slot;
    const struct bb_request *request = work->request;
    struct bb_venv venv = {.name = "build-env", .dir = work->source.dir};
    /* Under test.source a test's request builds too, and its siblings are not for the build. */
    struct bb_artifacts siblings = {0};
    if (!request->test.build_source)
        siblings = request->siblings;
    if (bb_stage(work, &request->artifacts, &siblings, &venv.wheels, err) < 0)
        return -1;
    venv.inherits = !slot->config->wheels.package && !bb_artifacts_have_wheel(&request->artifacts);
    if (venv.inherits && !strstr(script_of(work), "python") && !strstr(script_of(work), "pip "))
        return 0;
    bb_venv_activate(slot, &venv, env);
    return bb_venv_sync(work, &venv, err);
}

/* Hashing, sending and storing the products takes a while, and the job may be killed meanwhile. */
static int note_finished(const struct bb_work *work, struct bb_error *err)
{
    const char *key = work->request->build.key;
    if (!key)
        return 0;
    return bb_stamp_set(work->slot, BB_STAMP_FINISHED,
                        bb_text_format(work->slot->arena, "%.3f %s", work->result.run_seconds, key),
                        err);
}

static bool find_finished(struct bb_work *work)
{
    const char *stamp = bb_stamp_read(work->slot, BB_STAMP_FINISHED).data;
    const char *key = stamp ? strchr(stamp, ' ') : NULL;
    if (!key || builds_clean(work) || !bb_text_equal(key + 1, work->request->build.key))
        return false;
    work->result.step = BB_STEP_BUILD;
    work->result.seconds = work->result.run_seconds = strtod(stamp, NULL);
    return true;
}

/* Runs the script that fills BISECT_OUT. */
static int produce(struct bb_work *work, struct bb_texts env, struct bb_error *err)
{
    struct bb_slot *slot = work->slot;
    int64_t timeout_ms = work->request->build.timeout_ms;
    struct bb_script script = {BB_STEP_BUILD, script_of(work), &work->source, env,
                               timeout_ms ? timeout_ms : slot->config->build.timeout_ms};
    BB_PUSH(slot->arena, &script.env, bb_text_format(slot->arena, "BISECT_OUT=%s/out", slot->dir));
    if (bb_slot_empty(slot, "out", err) < 0 || bb_slot_empty(slot, "tmp", err) < 0 ||
        (builds_clean(work) && bb_home_use_clean(slot, false, err) < 0))
        return -1;
    int status = bb_work_script(work, &script, err);
    slot->home = BB_HOME_LASTING;
    return status;
}

static int run_build(struct bb_work *work, struct bb_error *err)
{
    struct bb_slot *slot = work->slot;
    struct bb_texts env = bb_work_variables(work);
    BB_PUSH(slot->arena, &env,
            bb_text_format(slot->arena, "BISECT_ARTIFACTS=%s/artifacts", slot->dir));
    if (provide_python(work, &env, err) < 0 || produce(work, env, err) < 0)
        return -1;
    return bb_work_ended(work) ? 0 : note_finished(work, err);
}

static int remember(const struct bb_work *work, struct bb_error *err)
{
    const struct bb_slot *slot = work->slot;
    struct bb_result record = {.products = work->result.products, .output = build_key(work)};
    return bb_stamp_set(slot, stamp_of(work, "built"),
                        bb_message_encode(slot->arena, BB_FRAME_RESULT, &record), err);
}

static bool recall(struct bb_work *work)
{
    const struct bb_slot *slot = work->slot;
    struct bb_bytes stamp = bb_stamp_read(slot, stamp_of(work, "built"));
    struct bb_wire_frame frame = {BB_FRAME_RESULT, stamp.data, stamp.len};
    struct bb_result record;
    struct bb_error ignored;
    if (!stamp.data ||
        bb_message_decode(slot->arena, BB_FRAME_RESULT, &frame, &record, &ignored) < 0 ||
        strcmp(record.output, build_key(work)) != 0 || !bb_dir_exists(work->source.dir))
        return false;
    BB_EACH (const struct bb_artifact, product, &record.products)
        if (!bb_blob_verify(slot->blobs, product->sha256))
            return false;
    work->result.products = record.products;
    return true;
}

static int build_anew(struct bb_work *work, struct bb_error *err)
{
    /* The tests' setup rests on the tree, the artifacts and /tmp, which all change now. */
    if (bb_stamp_set(work->slot, BB_STAMP_FINISHED, NULL, err) < 0 ||
        bb_stamp_set(work->slot, "ready", NULL, err) < 0 || bb_work_source(work, err) < 0)
        return -1;
    return bb_work_ended(work) ? 0 : run_build(work, err);
}

int bb_work_build(struct bb_work *work, bool reuse, struct bb_error *err)
{
    if (!script_of(work) || !work->request->upstream.commit) {
        bb_fail_usage(err, "there is nothing to build the upstream with");
        return bb_error_hint(err, "set build.run");
    }
    if (reuse && !builds_clean(work) && recall(work))
        return 0;
    if ((!find_finished(work) && build_anew(work, err) < 0) ||
        (!bb_work_ended(work) && collect(work, "", 0, err) < 0))
        return -1;
    work->result.built = reuse;
    work->result.build_seconds = work->result.run_seconds;
    return bb_work_ended(work) ? 0 : remember(work, err);
}

int bb_work_fetch(struct bb_work *work, struct bb_error *err)
{
    const struct bb_slot *slot = work->slot;
    work->source = (struct bb_tree){"fetch", bb_slot_path(slot, "fetch")};
    struct bb_checkout checkout = {.source = work->request->test.downstream,
                                   .dir = work->source.dir};
    if (!script_of(work)) {
        bb_fail_usage(err, "there is nothing to fetch a build with");
        return bb_error_hint(err, "set build.fetch");
    }
    if (bb_stamp_set(slot, BB_STAMP_FINISHED, NULL, err) < 0 ||
        bb_stamp_set(slot, "ready", NULL, err) < 0 ||
        (checkout.source.commit ? bb_tree_checkout(slot, &checkout, err)
                                : bb_slot_empty(slot, "fetch", err)) < 0 ||
        produce(work, bb_work_variables(work), err) < 0)
        return -1;
    return bb_work_ended(work) ? 0 : collect(work, "", 0, err);
}
