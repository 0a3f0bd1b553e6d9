#include "container.h"

#include "variables.h"
#include "view.h"

#include "bisectbot/base/embedded.h"

#include <limits.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#define SCRIPT "bot/worker/container.sh"

enum {
    /* With some storage drivers, each start copies the whole image. */
    START_MS = 15 * 60 * 1000,
    STOP_MS = 30000,
    COMPLAINT_MAX_BYTES = 64 << 10,
    ENDING_MAX_BYTES = 64,
    ID_DIGITS = 64,
};

/* One container, from the start of the engine's client to its end. */
struct client {
    struct bb_loop *loop;
    struct bb_process *process;
    const struct bb_process_handlers *streams;
    bool merge_stderr;
    int64_t start_ms, timeout_ms; /* until the first output, and from then on; 0 means no limit */

    struct bb_buf complaint;
    struct bb_exit status;
    uint64_t timer;
    bool started, timed_out, removing, done;
};

static void set_timer(struct client *client, int64_t delay_ms, void (*fire)(void *context))
{
    bb_loop_cancel(client->loop, client->timer);
    client->timer = delay_ms ? bb_loop_after(client->loop, delay_ms, fire, client) : 0;
}

static void give_up(void *context)
{
    struct client *client = context;
    bb_process_signal(client->process, SIGKILL);
}

static void remove_container(void *context)
{
    struct client *client = context;
    client->removing = true;
    bb_process_close_stdin(client->process);
    bb_process_signal(client->process, SIGTERM);
    set_timer(client, STOP_MS, give_up);
}

/* The script inside ends the step. If the engine does not report that, the engine is what hung. */
static void on_timeout(void *context)
{
    struct client *client = context;
    client->timed_out = true;
    bb_process_close_stdin(client->process);
    set_timer(client, STOP_MS, remove_container);
}

static void on_output(void *context, int stream, const char *data, size_t len)
{
    struct client *client = context;
    if (stream == 1 && !client->started && !client->removing) {
        client->started = true;
        set_timer(client, client->timeout_ms, on_timeout);
    }
    if (stream == 2)
        bb_buf_append(&client->complaint, data, len);
    if (stream == 1 || !client->merge_stderr)
        client->streams->output(client->streams->context, stream, data, len);
}

static void on_exit_status(void *context, const struct bb_exit *status)
{
    struct client *client = context;
    client->status = *status;
    client->done = true;
}

static struct bb_command engine_command(const struct bb_slot *slot)
{
    return (struct bb_command){
        .env = bb_variables_for_engine(slot->arena), .clean_env = true, .dir = "/"};
}

static int fail_engine(const struct bb_slot *slot, const struct bb_capture *said, const char *what,
                       struct bb_error *err)
{
    const char *engine = bb_path_name(slot->container->engine);
    bb_fail(err, "%s cannot %s %s", engine, what, slot->config->steps.image);
    bb_launch_explain(slot, said, err);
    return bb_error_hint(err,
                         "check that `%s run` works on this runner with steps.image and "
                         "steps.engine_args",
                         engine);
}

static int run_client(const struct bb_slot *slot, struct bb_command *command, struct client *client,
                      struct bb_error *err)
{
    struct bb_process_handlers handlers = {on_output, NULL, on_exit_status, client};
    command->pipe_stdin = true;
    command->death_signal = SIGTERM;
    client->loop = slot->loop;
    client->complaint.limit = COMPLAINT_MAX_BYTES;
    client->process = bb_process_start(slot->loop, command, &handlers, err);
    if (!client->process)
        return -1;
    set_timer(client, client->start_ms, remove_container);
    int status = bb_loop_wait(slot->loop, &client->done, err);
    if (!client->done)
        remove_container(client);
    while (!client->done)
        bb_loop_turn(slot->loop);
    bb_loop_cancel(slot->loop, client->timer);
    bb_process_free(client->process);
    struct bb_capture said = {.status = client->status,
                              .err = bb_buf_finish(&client->complaint, slot->arena)};
    if (client->removing)
        said.err = "the engine stopped answering";
    if (status == 0 && (client->status.code || client->removing))
        return fail_engine(slot, &said, client->started ? "go on running" : "start", err);
    return status;
}

static bool names_network(const struct bb_texts *args)
{
    BB_EACH (const char *, arg, args)
        if (bb_text_starts(*arg, "--net"))
            return true;
    return false;
}

/* Of two equal options the later wins, so steps.engine_args stands between the defaults and what
 * must hold. */
static struct bb_command start_command(const struct bb_slot *slot, const char *user)
{
    static const char *const defaults[] = {"--cap-drop=NET_RAW", "--cap-drop=MKNOD",
                                           "--security-opt=no-new-privileges",
                                           "--security-opt=label=disable", "--log-driver=none"};
    static const char *const fixed[] = {"--rm",        "--interactive",    "--detach=false",
                                        "--tty=false", "--stop-timeout=0", "--entrypoint=/bin/sh"};
    struct bb_arena *arena = slot->arena;
    const struct bb_container *container = slot->container;
    const struct bb_texts *args = &slot->config->steps.engine_args;
    const char *name = bb_text_format(arena, "bisectbot-%.12s-%ld-%lld", container->label,
                                      (long)getpid(), (long long)bb_clock_ms());
    struct bb_command command = engine_command(slot);
    bb_texts_append(arena, &command.argv,
                    BB_TEXTS("/bin/sh", "-c", bb_embedded(SCRIPT), "sh", "outside",
                             container->engine, name, "--user", user, "--label",
                             bb_text_format(arena, "bisectbot.slot=%s", container->label)));
    bb_texts_append(arena, &command.argv, BB_TEXTS_OF(defaults));
    if (!names_network(args))
        BB_PUSH(arena, &command.argv, "--network=host");
    bb_texts_append(arena, &command.argv, *args);
    bb_texts_append(arena, &command.argv, BB_TEXTS_OF(fixed));
    return command;
}

static void end_command(const struct bb_slot *slot, const char *function, struct bb_texts *argv)
{
    const char *id = slot->container->image;
    if (id)
        BB_PUSH(slot->arena, argv, "--pull=never");
    bb_texts_append(
        slot->arena, argv,
        BB_TEXTS(id ? id : slot->config->steps.image, "-c", bb_embedded(SCRIPT), "sh", function));
}

/* As a line of CSV, so that a path may hold a comma or a colon. */
static const char *mount_option(struct bb_arena *arena, const struct bb_sandbox_rule *mount)
{
    bool writable = mount->access == BB_ACCESS_WRITE || mount->access == BB_ACCESS_PRIVATE;
    return bb_text_format(arena, "--mount=type=bind,\"source=%s\",\"target=%s\"%s",
                          bb_text_replace(arena, mount->source, "\"", "\"\""),
                          bb_text_replace(arena, mount->path, "\"", "\"\""),
                          writable ? "" : ",readonly");
}

int bb_container_run(const struct bb_slot *slot, const struct bb_launch *launch, bool merge_stderr,
                     const struct bb_process_handlers *streams, struct bb_exit *status,
                     struct bb_error *err)
{
    struct bb_arena *arena = slot->arena;
    const char *ending_file = bb_stamp_path(slot, "ending");
    struct bb_command command = start_command(slot, slot->container->user);
    struct bb_sandbox_rules mounts;
    if (bb_file_write(ending_file, "", 0, err) < 0 ||
        bb_view_mounts(slot, ending_file, &mounts, err) < 0)
        return -1;
    BB_EACH (const struct bb_sandbox_rule, mount, &mounts)
        BB_PUSH(arena, &command.argv, mount_option(arena, mount));
    struct bb_texts variables = bb_launch_variables(slot, launch, "/tmp");
    for (size_t i = 0; i < variables.len; i++) {
        BB_PUSH(arena, &command.argv, bb_text_format(arena, "--env=BISECTBOT_%zu", i));
        BB_PUSH(arena, &command.env,
                bb_text_format(arena, "BISECTBOT_%zu=%s", i, variables.items[i]));
    }
    end_command(slot, "inside", &command.argv);
    bb_texts_append(arena, &command.argv,
                    BB_TEXTS(ending_file, launch->dir, merge_stderr ? "merged" : "apart"));
    bb_texts_append(arena, &command.argv, launch->argv);

    struct client client = {.streams = streams,
                            .merge_stderr = merge_stderr,
                            .start_ms = START_MS,
                            .timeout_ms = launch->timeout_ms};
    struct bb_bytes ending;
    int64_t code = 0;
    if (run_client(slot, &command, &client, err) < 0 ||
        bb_file_read(arena, ending_file, ENDING_MAX_BYTES, &ending, err) < 0)
        return -1;
    if (client.timed_out)
        *status = (struct bb_exit){.code = 128 + SIGKILL, .signal = SIGKILL, .timed_out = true};
    else if (bb_text_to_count(bb_text_trim(arena, ending.data), &code) && code <= UCHAR_MAX)
        *status = (struct bb_exit){.code = (int)code};
    else
        return bb_fail(err, "the container was stopped before its step had ended");
    return 0;
}

static int ask_engine(const struct bb_slot *slot, struct bb_texts words, struct bb_capture *answer,
                      struct bb_error *err)
{
    struct bb_command command = engine_command(slot);
    command.timeout_ms = START_MS;
    BB_PUSH(slot->arena, &command.argv, slot->container->engine);
    bb_texts_append(slot->arena, &command.argv, words);
    return bb_process_run(slot->arena, slot->loop, &command, NULL, answer, err);
}

/* After a power cut, or if the slot's last worker was killed a moment ago. */
static int remove_leftovers(const struct bb_slot *slot, struct bb_error *err)
{
    const char *filter =
        bb_text_format(slot->arena, "--filter=label=bisectbot.slot=%s", slot->container->label);
    struct bb_capture listed, ignored;
    if (ask_engine(slot, BB_TEXTS("ps", "--all", "--quiet", filter), &listed, err) < 0)
        return -1;
    if (listed.status.code)
        return fail_engine(slot, &listed, "start", err);
    struct bb_texts ids = bb_text_split(slot->arena, listed.out, '\n');
    BB_EACH (const char *, id, &ids)
        if (ask_engine(slot, BB_TEXTS("rm", "--force", *id), &ignored, err) < 0)
            return -1;
    return 0;
}

/* Leaves the container's `image` NULL if the engine does not have it. */
static int find_image(const struct bb_slot *slot, const char *name, struct bb_capture *answer,
                      struct bb_error *err)
{
    if (ask_engine(slot, BB_TEXTS("image", "inspect", "--format={{.Id}}", name), answer, err) < 0)
        return -1;
    const char *id =
        bb_text_replace(slot->life, bb_text_trim(slot->arena, answer->out), "sha256:", "");
    if (!answer->status.code && bb_text_is_hex(id, ID_DIGITS, ID_DIGITS))
        slot->container->image = id;
    return 0;
}

static void collect(void *context, int stream, const char *data, size_t len)
{
    (void)stream;
    bb_buf_append(context, data, len);
}

/* The first container makes the engine pull the image, in whatever way it is configured to. */
static int probe(struct bb_slot *slot, struct bb_error *err)
{
    struct bb_container *container = slot->container;
    struct bb_buf out = {.limit = COMPLAINT_MAX_BYTES};
    struct bb_process_handlers streams = {.output = collect, .context = &out};
    struct client client = {.streams = &streams,
                            .merge_stderr = true,
                            .start_ms = BB_MAX(slot->config->test.setup_timeout_ms, START_MS),
                            .timeout_ms = START_MS};
    struct bb_command command = start_command(slot, "0:0");
    end_command(slot, "probe", &command.argv);
    int status = run_client(slot, &command, &client, err);
    struct bb_texts lines = bb_text_split(slot->life, bb_buf_finish(&out, slot->arena), '\n');
    if (status < 0)
        return -1;
    if (lines.len != 4)
        return fail_engine(slot, &(struct bb_capture){.err = "its /bin/sh did not answer"}, "start",
                           err);
    /* An engine without root shows this user as root. */
    const char *as_root = bb_text_format(slot->arena, "0 %ld", (long)getuid());
    container->user = bb_text_equal(lines.items[0], as_root)
                          ? "0:0"
                          : bb_text_format(slot->life, "%ld:%ld", (long)getuid(), (long)getgid());
    container->has_git = bb_text_equal(lines.items[3], "git");
    struct bb_image_variables own = {lines.items[1], lines.items[2], BB_VIEW_IMAGE_HOME};
    slot->variables = bb_variables_for_image(slot->life, &slot->config->steps, &own);
    return 0;
}

int bb_container_open(struct bb_slot *slot, struct bb_error *err)
{
    static const struct bb_steps_config unconfigured;
    const struct bb_steps_config *steps = &slot->config->steps;
    const char *engine =
        bb_process_which(slot->life, steps->engine ? steps->engine : "podman", NULL);
    if (!engine && !steps->engine)
        engine = bb_process_which(slot->life, "docker", NULL);
    if (!engine) {
        bb_fail_usage(err, "steps.image needs %s, which is not installed",
                      steps->engine ? steps->engine : "podman or docker");
        return bb_error_hint(err, "install it on this runner, or set steps.engine to its path");
    }
    struct bb_container *container = slot->container = BB_NEW(slot->life, struct bb_container);
    *container = (struct bb_container){
        .engine = engine,
        .label = bb_text_copy(slot->life, bb_stamp_key(slot, BB_TEXTS(slot->dir))),
        .machine.runs_git = true};
    container->machine.variables = bb_variables_for_steps(slot->life, &unconfigured);
    struct bb_capture answer;
    if (remove_leftovers(slot, err) < 0 ||
        (steps->image_id && find_image(slot, steps->image_id, &answer, err) < 0) ||
        probe(slot, err) < 0 ||
        (!container->image && find_image(slot, steps->image, &answer, err) < 0))
        return -1;
    if (!container->image)
        return fail_engine(slot, &answer, "inspect", err);
    if (!steps->image_id || bb_text_equal(container->image, steps->image_id))
        return 0;
    bb_fail_usage(err, "%s is image %.12s here, but this job runs in image %.12s", steps->image,
                  container->image, steps->image_id);
    return bb_error_hint(
        err, "pull the same image on every runner, or give steps.image with its digest");
}
