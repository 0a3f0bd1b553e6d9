#include "launch.h"

#include "container.h"
#include "view.h"

#include "bisectbot/base/embedded.h"
#include "bisectbot/wheel/python.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* The mark tells a program that failed from a sandbox that did. The reader in the background ends
 * the whole group once the worker's end of the pipe closes, even if the worker was killed. */
#define WRAPPER                                                                                    \
    "exec 3<&0 </dev/null; ( (read -r _ <&3; kill -9 0) >/dev/null 2>&1 & ); "                     \
    "command -v \"$1\" >/dev/null || { echo \"$1 is not installed\"; exit 1; }; "                  \
    "printf '\\036'; exec \"$@\" 3<&-"

#define SANDBOX_CURE                                                                               \
    "install bubblewrap and allow user namespaces, or set steps.sandbox to off if you trust the "  \
    "code that the steps run"

enum {
    HELPER_MAX_BYTES = 256 << 20,
    CAUSE_MAX_BYTES = 900,
    STAT_MAX_BYTES = 4096,
    PROBE_TIMEOUT_MS = 60000,
};

struct running {
    struct bb_output *output;
    struct bb_buf *out; /* the standard output, if it is kept apart */
    struct bb_exit status;
    bool started, done;
};

static void on_output(void *context, int stream, const char *data, size_t len)
{
    struct running *running = context;
    const char *mark = stream == 1 && !running->started ? memchr(data, BB_LAUNCH_MARK, len) : NULL;
    if (mark) {
        running->started = true;
        len -= (size_t)(mark + 1 - data);
        data = mark + 1;
    }
    if (stream == 1 && running->started && running->out)
        bb_buf_append(running->out, data, len);
    else
        bb_output_append(running->output, data, len);
}

static void on_exit_status(void *context, const struct bb_exit *status)
{
    struct running *running = context;
    running->status = *status;
    running->done = true;
}

static bool is_our_child(struct bb_arena *arena, const char *pid)
{
    struct bb_bytes stat;
    struct bb_error ignored;
    if (bb_file_read(arena, bb_text_format(arena, "/proc/%s/stat", pid), STAT_MAX_BYTES, &stat,
                     &ignored) < 0)
        return false;
    /* "PID (NAME) STATE PARENT" */
    const char *name_end = strrchr(stat.data, ')');
    return name_end && strlen(name_end) > 4 && strtol(name_end + 4, NULL, 10) == getpid();
}

static size_t end_children(void)
{
    struct bb_arena arena = {0};
    struct bb_texts names = {0};
    struct bb_error ignored;
    size_t ended = 0;
    /* Not every kernel has the short list. */
    struct bb_bytes listed;
    const char *list = bb_text_format(&arena, "/proc/self/task/%ld/children", (long)getpid());
    if (bb_file_read(&arena, list, HELPER_MAX_BYTES, &listed, &ignored) == 0)
        names = bb_text_split(&arena, listed.data, ' ');
    else
        bb_dir_list(&arena, "/proc", &names, &ignored);
    for (size_t i = 0; i < names.len; i++) {
        int64_t pid = 0;
        if (bb_text_to_count(names.items[i], &pid) && is_our_child(&arena, names.items[i]) &&
            kill((pid_t)pid, SIGKILL) == 0 && waitpid((pid_t)pid, NULL, 0) > 0)
            ended++;
    }
    bb_arena_release(&arena);
    return ended;
}

/* The worker adopts every orphan, so a daemon is its child by now, and then so are that one's. */
static void end_orphans(void)
{
    pid_t reaped;
    do
        reaped = waitpid(-1, NULL, WNOHANG);
    while (reaped > 0 || (reaped == 0 && end_children() > 0));
}

struct bb_texts bb_launch_variables(const struct bb_slot *slot, const struct bb_launch *launch,
                                    const char *tmp)
{
    struct bb_arena *arena = slot->arena;
    struct bb_texts env = {0};
    BB_PUSH(arena, &env, bb_text_format(arena, "TMPDIR=%s", tmp));
    /* The state folder may lie inside the user's checkout, which git must never find. */
    BB_PUSH(arena, &env, bb_text_format(arena, "GIT_CEILING_DIRECTORIES=%s", slot->dir));
    bb_texts_append(arena, &env, slot->variables);
    bb_texts_append(arena, &env, launch->env);
    return env;
}

static int describe(const struct bb_slot *slot, const struct bb_launch *launch,
                    struct bb_command *command, struct bb_error *err)
{
    struct bb_arena *arena = slot->arena;
    *command = (struct bb_command){.clean_env = true,
                                   .pipe_stdin = true,
                                   .dir = slot->sandboxed ? "/" : launch->dir,
                                   .timeout_ms = launch->timeout_ms};
    if (slot->sandboxed && bb_view_argv(slot, launch->dir, &command->argv, err) < 0)
        return -1;
    bb_texts_append(arena, &command->argv, BB_TEXTS("/bin/sh", "-c", WRAPPER, "sh"));
    bb_texts_append(arena, &command->argv, launch->argv);
    command->env =
        bb_launch_variables(slot, launch, slot->sandboxed ? "/tmp" : bb_slot_path(slot, "tmp"));
    return 0;
}

static const char *last_lines(struct bb_arena *arena, const char *text)
{
    size_t len = strlen(text);
    if (len > CAUSE_MAX_BYTES) {
        text += len - CAUSE_MAX_BYTES;
        const char *line_end = memchr(text, '\n', CAUSE_MAX_BYTES / 2);
        text = line_end ? line_end : text;
    }
    return bb_text_replace(arena, bb_text_trim(arena, text), "\n", "; ");
}

/* The slot as it would be without its image. */
static struct bb_slot without_image(const struct bb_slot *slot)
{
    struct bb_slot machine = *slot;
    if (slot->container) {
        machine.variables = slot->container->machine.variables;
        machine.sandboxed = slot->container->machine.sandboxed;
        machine.python = (struct bb_interpreter){0};
    }
    return machine;
}

static int run_on_machine(const struct bb_slot *slot, const struct bb_launch *launch,
                          struct running *running, struct bb_error *err)
{
    struct bb_command command;
    if (describe(slot, launch, &command, err) < 0)
        return -1;
    command.merge_stderr = !running->out;
    struct bb_process_handlers handlers = {on_output, NULL, on_exit_status, running};
    struct bb_process *process = bb_process_start(slot->loop, &command, &handlers, err);
    if (!process)
        return -1;
    int status = bb_loop_wait(slot->loop, &running->done, err);
    bb_process_free(process);
    end_orphans();
    /* A step cannot reach bubblewrap, so this came from outside. */
    if (status == 0 && slot->sandboxed && running->status.signal && !running->status.timed_out)
        return bb_fail(err, "the sandbox was ended by signal %d", running->status.signal);
    return status;
}

static int run(const struct bb_slot *slot, const struct bb_launch *launch, struct running *running,
               struct bb_error *err)
{
    struct bb_slot machine = without_image(slot);
    struct bb_process_handlers streams = {.output = on_output, .context = running};
    bool in_image = slot->container && !(launch->git_only && slot->container->machine.runs_git);
    if ((in_image ? bb_container_run(slot, launch, !running->out, &streams, &running->status, err)
                  : run_on_machine(&machine, launch, running, err)) < 0)
        return -1;
    if (running->started)
        return 0;
    const char *said = last_lines(slot->arena, bb_buf_text(bb_output_join(running->output)));
    return bb_fail(err, "%s", said[0] ? said : "a step did not start");
}

int bb_launch_step(const struct bb_slot *slot, const struct bb_launch *launch,
                   struct bb_output *output, struct bb_exit *status, struct bb_error *err)
{
    struct running running = {.output = output};
    if (run(slot, launch, &running, err) < 0)
        return -1;
    *status = running.status;
    return 0;
}

int bb_launch_helper(const struct bb_slot *slot, const struct bb_launch *launch,
                     struct bb_capture *capture, struct bb_error *err)
{
    struct bb_output complaints = {0};
    struct bb_buf out = {.limit = HELPER_MAX_BYTES};
    struct running running = {.output = &complaints, .out = &out};
    int status = run(slot, launch, &running, err);
    if (status == 0 && out.overflowed)
        status = bb_fail(err, "a list or patch of a work tree is larger than the limit of 256 MiB");
    capture->status = running.status;
    capture->out_len = out.len;
    capture->out = bb_buf_finish(&out, slot->arena);
    capture->err = bb_text_copy(slot->arena, bb_buf_text(bb_output_join(&complaints)));
    bb_output_release(&complaints);
    return status;
}

int bb_launch_explain(const struct bb_slot *slot, const struct bb_capture *capture,
                      struct bb_error *err)
{
    const char *said = last_lines(slot->arena, capture->err);
    if (capture->status.timed_out)
        return bb_error_cause(err, "it took longer than test.setup_timeout");
    if (!said[0])
        return bb_error_cause(err, "exit code %d", capture->status.code);
    return bb_error_cause(err, "%s", said);
}

/* Tries the bare sandbox, so that a mistake in the view is an error and never a reason to go on
 * without one. */
static int probe_sandbox(struct bb_slot *slot, struct bb_error *err)
{
    struct bb_sandbox bare = {.arena = slot->arena};
    struct bb_command command = {.clean_env = true, .timeout_ms = PROBE_TIMEOUT_MS};
    struct bb_capture capture;
    if (bb_sandbox_argv(&bare, "/", &command.argv, err) < 0)
        return -1;
    bb_texts_append(slot->arena, &command.argv, BB_TEXTS("/bin/sh", "-c", ":"));
    if (bb_process_run(slot->arena, slot->loop, &command, NULL, &capture, err) < 0)
        return -1;
    if (capture.status.code == 0)
        return 0;
    bb_fail(err, "bubblewrap does not start");
    return bb_launch_explain(slot, &capture, err);
}

/* Fails if steps in the image have no sandbox. `has_bubblewrap` decides where git runs. */
static int judge_container(struct bb_slot *slot, bool has_bubblewrap, struct bb_error *err)
{
    struct bb_container *container = slot->container;
    container->machine.sandboxed = has_bubblewrap;
    container->machine.runs_git = has_bubblewrap || !container->has_git;
    if (!has_bubblewrap && !container->has_git) {
        bb_error_wrap(err, "work trees need bubblewrap, or an image that has bash and git");
        return bb_error_hint(err, "add those two to the image, or " SANDBOX_CURE);
    }
    struct bb_slot machine = without_image(slot);
    const char *excess = bb_view_exceeded(&machine);
    if (!excess)
        return 0;
    bb_fail(err, "%s", excess);
    return bb_error_hint(err,
                         "remove that argument, or set steps.sandbox to off if you trust the code "
                         "that the steps run");
}

int bb_launch_prepare(struct bb_slot *slot, struct bb_error *err)
{
    const struct bb_steps_config *steps = &slot->config->steps;
    /* An engine's own daemons, which remove its containers, must not be ended as orphans. */
    if (!steps->image && prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
        return bb_fail_errno(err, "cannot watch over the steps' processes");
    if (steps->image && bb_container_open(slot, err) < 0)
        return -1;
    slot->no_sandbox = "steps.sandbox is off";
    if (steps->sandbox == BB_SANDBOX_OFF)
        return 0;
    slot->sandboxed = probe_sandbox(slot, err) == 0;
    if (!slot->sandboxed && err->kind == BB_ERROR_CANCELLED)
        return -1;
    if (slot->container)
        slot->sandboxed = judge_container(slot, slot->sandboxed, err) == 0;
    else if (!slot->sandboxed)
        bb_error_hint(err, SANDBOX_CURE);
    slot->no_sandbox = slot->sandboxed ? NULL : bb_error_line(slot->life, err);
    if (slot->sandboxed)
        return 0;
    if (steps->sandbox != BB_SANDBOX_REQUIRED) {
        bb_slot_note(slot, BB_EVENT_WARNING, "steps run without a sandbox: %s", slot->no_sandbox);
        return 0;
    }
    err->kind = BB_ERROR_USAGE;
    return bb_error_wrap(err, "the sandbox is required and cannot start");
}

int bb_launch_check_image(const struct bb_slot *slot, struct bb_runner_check *check,
                          struct bb_error *err)
{
    static const char script[] =
        "\"$1\" -I -c \"$2\" || exit; if command -v uv >/dev/null; then echo uv; "
        "elif \"$1\" -I -c 'import pip' >/dev/null 2>&1; then echo pip; else echo; fi";
    const char *python = slot->config->test.python ? slot->config->test.python : "python3";
    struct bb_launch launch = {.argv = BB_TEXTS("/bin/sh", "-c", script, "sh", python,
                                                bb_embedded("bot/wheel/describe_python.py")),
                               .dir = "/",
                               .timeout_ms = PROBE_TIMEOUT_MS};
    struct bb_capture capture;
    struct bb_python found;
    if (bb_launch_helper(slot, &launch, &capture, err) < 0)
        return -1;
    struct bb_texts lines = bb_text_split(slot->arena, capture.out, '\n');
    check->image = slot->container->image;
    if (capture.status.timed_out)
        return bb_fail(err, "%s does not answer in %s", python, slot->config->steps.image);
    if (capture.status.code || lines.len < 2 ||
        !bb_python_read(slot->arena, lines.items[lines.len - 2], &found))
        return 0;
    check->python = found.version;
    check->interpreter = lines.items[lines.len - 2];
    check->installer = lines.items[lines.len - 1][0] ? lines.items[lines.len - 1] : NULL;
    return 0;
}
