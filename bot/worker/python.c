#include "python.h"

#include "variables.h"

#include "bisectbot/base/embedded.h"
#include "bisectbot/log/fault.h"

#include <string.h>
#include <sys/stat.h>

/* It also compiles the helper, which cannot write to its own folder in the sandbox. */
#define DESCRIBE                                                                                   \
    "import sys\n"                                                                                 \
    "print(sys.executable, '%d.%d.%d' % sys.version_info[:3], sys.prefix, sys.base_prefix, "       \
    "sep='\\n')\n"                                                                                 \
    "from importlib.machinery import SourceFileLoader as Loader\n"                                 \
    "for path in sys.argv[1:] if sys.version_info >= (3, 8) else []: Loader('x', "                 \
    "path).get_code('x')"

#define START_HELPER                                                                               \
    "import sys; sys.path.insert(0, sys.argv.pop(1)); import main; sys.exit(main.main())"

#define HELPER_SOURCE "bot/worker/helper/"
#define HELPER_FOLDER "inputs/helper"

/* The helper's exit codes. */
enum {
    BAD_CANDIDATE = 10,
    BAD_REQUIREMENTS = 11,
    NOT_CANDIDATE = 13,
    NO_PIP = 14,
};

enum {
    DESCRIBE_TIMEOUT_MS = 120000
};

/* A file that is right already keeps its time, and so its byte code. */
static int write_helper(const struct bb_slot *slot, struct bb_texts *paths, struct bb_error *err)
{
    const char *dir = bb_slot_path(slot, HELPER_FOLDER);
    for (const struct bb_embedded_file *file = bb_embedded_files; file->path; file++) {
        if (!bb_text_starts(file->path, HELPER_SOURCE))
            continue;
        const char *path = bb_path_join(slot->arena, dir, bb_path_name(file->path));
        size_t len = strlen(file->text);
        struct bb_bytes old;
        BB_PUSH(slot->arena, paths, path);
        if ((bb_file_read(slot->arena, path, len, &old, err) < 0 ||
             strcmp(old.data, file->text) != 0) &&
            bb_file_write(path, file->text, len, err) < 0)
            return -1;
    }
    return 0;
}

/* Outside the sandbox and away from any work tree: the answer says what the sandbox must show. */
int bb_python_find(struct bb_slot *slot, struct bb_error *err)
{
    if (slot->python.executable)
        return 0;
    const char *name = slot->config->test.python ? slot->config->test.python : "python3";
    struct bb_texts argv = {0};
    bb_texts_append(slot->arena, &argv, BB_TEXTS(name, "-I", "-c", DESCRIBE));
    if (write_helper(slot, &argv, err) < 0)
        return -1;
    struct bb_command command = {.argv = argv,
                                 .env = slot->variables,
                                 .clean_env = true,
                                 .dir = "/",
                                 .timeout_ms = DESCRIBE_TIMEOUT_MS};
    struct bb_capture capture;
    struct bb_launch in_image = {
        .argv = command.argv, .dir = "/", .timeout_ms = DESCRIBE_TIMEOUT_MS};
    if (slot->container && bb_launch_helper(slot, &in_image, &capture, err) < 0)
        return -1;
    if (slot->container ||
        bb_process_run(slot->arena, slot->loop, &command, NULL, &capture, err) == 0) {
        struct bb_texts lines = bb_text_split(slot->life, capture.out, '\n');
        if (capture.status.code == 0 && lines.len == 4) {
            slot->python = (struct bb_interpreter){lines.items[0], lines.items[1], lines.items[2],
                                                   lines.items[3]};
            return 0;
        }
        bb_fail(err, "'%s' does not run as Python 3", name);
        bb_launch_explain(slot, &capture, err);
    }
    return bb_error_hint(err, "set test.python to an interpreter that this runner has");
}

static int run_helper(const struct bb_work *work, const struct bb_venv *venv, const char *action,
                      const struct bb_texts *plan, struct bb_capture *capture, struct bb_error *err)
{
    const struct bb_slot *slot = work->slot;
    struct bb_launch launch = {.dir = venv->dir, .timeout_ms = slot->config->test.setup_timeout_ms};
    const char *const start[] = {
        slot->python.executable,           "-ISBc", START_HELPER,
        bb_slot_path(slot, HELPER_FOLDER), action,  bb_slot_path(slot, venv->name)};
    bb_texts_append(slot->arena, &launch.argv, BB_TEXTS_OF(start));
    if (plan)
        bb_texts_append(slot->arena, &launch.argv, *plan);
    return bb_launch_helper(slot, &launch, capture, err);
}

static struct bb_texts make_plan(const struct bb_work *work, const struct bb_venv *venv)
{
    const struct bb_slot *slot = work->slot;
    const struct bb_config *config = slot->config;
    struct bb_arena *arena = slot->arena;
    struct bb_texts plan = {0};
    const char *key = bb_stamp_key(
        slot, BB_TEXTS(slot->python.executable, slot->python.version, slot->dir, BB_VERSION,
                       bb_variables_configured(arena, &config->steps), venv->inherits ? "" : NULL,
                       venv->for_tests ? config->test.prepare : NULL));
    BB_PUSH(arena, &plan, bb_text_format(arena, "key=%s", key));
    bb_texts_append(arena, &plan, venv->wheels);
    /* An image is chosen for the packages that it holds. */
    if (venv->inherits || slot->container)
        BB_PUSH(arena, &plan, "inherit=yes");
    if (config->wheels.package)
        BB_PUSH(arena, &plan, bb_text_format(arena, "package=%s", config->wheels.package));
    for (size_t i = 0; i < config->wheels.indexes.len; i++)
        BB_PUSH(arena, &plan, bb_text_format(arena, "index=%s", config->wheels.indexes.items[i]));
    if (!venv->for_tests)
        return plan;
    BB_PUSH(arena, &plan, bb_text_format(arena, "tree=%s", work->request->test.downstream.commit));
    if (work->request->test.job)
        BB_PUSH(arena, &plan, bb_text_format(arena, "job=%s", work->request->test.job));
    for (size_t i = 0; i < config->test.requirements.len; i++)
        BB_PUSH(arena, &plan,
                bb_text_format(arena, "require=%s", config->test.requirements.items[i]));
    for (size_t i = 0; i < work->request->test.pins.len; i++)
        BB_PUSH(arena, &plan, bb_text_format(arena, "pin=%s", work->request->test.pins.items[i]));
    return plan;
}

/* The helper blames what it was installing, and only the installer's words show a fault. */
static bool blames(const struct bb_capture *capture, int code)
{
    return capture->status.code == code && !bb_log_machine_fault(capture->err);
}

static int explain(const struct bb_slot *slot, const struct bb_capture *capture,
                   struct bb_error *err)
{
    if (blames(capture, BAD_REQUIREMENTS)) {
        bb_fail_usage(err, "cannot install test.requirements");
        bb_error_hint(err, "check that pip can install them on this runner");
    } else if (capture->status.code == NO_PIP) {
        bb_fail_usage(err, "cannot make a virtual environment");
        bb_error_hint(err, "install pip for test.python (python3-pip on Debian and Ubuntu)");
    } else {
        bb_fail(err, "cannot bring the virtual environment up to date");
        bb_error_hint(err, "check the package index and the disk, and run the same command again");
    }
    return bb_launch_explain(slot, capture, err);
}

int bb_venv_sync(struct bb_work *work, struct bb_venv *venv, struct bb_error *err)
{
    struct bb_capture capture;
    if (bb_python_find(work->slot, err) < 0)
        return -1;
    struct bb_texts plan = make_plan(work, venv);
    if (run_helper(work, venv, "sync", &plan, &capture, err) < 0)
        return -1;
    venv->mark = capture.out;
    if (blames(&capture, BAD_CANDIDATE))
        bb_work_end(work, BB_STEP_INSTALL, BB_ENDED_FAILED, capture.err);
    else if (capture.status.code)
        return explain(work->slot, &capture, err);
    return 0;
}

int bb_venv_adopt(const struct bb_work *work, struct bb_venv *venv, struct bb_error *err)
{
    struct bb_capture capture;
    if (run_helper(work, venv, "adopt", NULL, &capture, err) < 0)
        return -1;
    venv->mark = capture.out;
    return capture.status.code ? explain(work->slot, &capture, err) : 0;
}

int bb_venv_verify(const struct bb_work *work, const struct bb_venv *venv, const char *step,
                   struct bb_error *err)
{
    struct bb_capture capture;
    if (run_helper(work, venv, "verify", NULL, &capture, err) < 0)
        return -1;
    if (capture.status.code != NOT_CANDIDATE)
        return capture.status.code ? explain(work->slot, &capture, err) : 0;
    bb_fail_usage(err, "after %s, the package that imports is not the candidate", step);
    bb_launch_explain(work->slot, &capture, err);
    return bb_error_hint(err, "do not let steps reinstall the pinned version: install with "
                              "--no-deps, and list the rest in test.requirements");
}

int64_t bb_venv_changed_ns(const struct bb_slot *slot, const struct bb_venv *venv)
{
    struct bb_arena *arena = slot->arena;
    const char *lib = bb_text_format(arena, "%s/%s/venv/lib", slot->dir, venv->name);
    struct bb_texts names;
    struct bb_error ignored;
    struct stat info;
    if (bb_dir_list(arena, lib, &names, &ignored) < 0 || !names.len ||
        stat(bb_text_format(arena, "%s/%s/site-packages", lib, names.items[0]), &info) < 0)
        return 0;
    return (int64_t)info.st_ctim.tv_sec * 1000000000 + info.st_ctim.tv_nsec;
}

void bb_venv_activate(const struct bb_slot *slot, const struct bb_venv *venv, struct bb_texts *env)
{
    struct bb_arena *arena = slot->arena;
    const char *root = bb_text_format(arena, "%s/%s/venv", slot->dir, venv->name);
    BB_PUSH(arena, env, bb_text_format(arena, "VIRTUAL_ENV=%s", root));
    BB_PUSH(
        arena, env,
        bb_text_format(arena, "PATH=%s/bin:%s", root, bb_variables_get(&slot->variables, "PATH")));
}
