#include "relay.h"

#include "bisectbot/git/program.h"
#include "bisectbot/os/file.h"
#include "bisectbot/protocol/transfer.h"

#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

struct relay {
    struct bb_arena arena; /* for one request */
    struct bb_loop *loop;
    struct bb_channel *pool, *worker;
    const char *blobs;
    struct bb_request request;
};

static void add_option(struct bb_arena *arena, struct bb_texts *argv, const char *name,
                       const char *value)
{
    if (value)
        BB_PUSH(arena, argv, bb_text_format(arena, "--%s=%s", name, value));
}

/* For the login shell on the host, which should still expand a leading ~/. */
static const char *quote_program(struct bb_arena *arena, const char *program)
{
    bool in_home = bb_text_starts(program, "~/");
    return bb_text_format(arena, "exec %s'%s' worker", in_home ? "~/" : "",
                          bb_text_replace(arena, program + (in_home ? 2 : 0), "'", "'\\''"));
}

static struct bb_command ssh_command(struct bb_arena *arena, const struct bb_runner_config *runner,
                                     const char *self)
{
    struct bb_command command = {0};
    BB_PUSH(arena, &command.argv, self);
    BB_PUSH(arena, &command.argv, "worker");
    add_option(arena, &command.argv, "ssh", runner->address);
    add_option(arena, &command.argv, "key", runner->key);
    add_option(arena, &command.argv, "known-hosts", runner->known_hosts);
    add_option(arena, &command.argv, "command",
               quote_program(arena, runner->program ? runner->program : "bisectbot"));
    return command;
}

/* srun's own environment is recorded by the cluster, so it gets no more than it needs. */
static struct bb_command srun_command(struct bb_arena *arena, const struct bb_runner_config *runner,
                                      const char *self)
{
    static const char *const start[] = {"srun", "--quiet", "--job-name=bisectbot", "--chdir=/"};
    static const char *const end[] = {"--nodes=1", "--ntasks=1", "--export=NONE"};
    static const char *const variables[] = {
        "PATH", "HOME", "SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_ACCOUNT", "SLURM_QOS"};
    struct bb_command command = {.clean_env = true, .death_signal = SIGTERM};
    bb_texts_append(arena, &command.argv, BB_TEXTS_OF(start));
    add_option(arena, &command.argv, "partition", runner->partition);
    bb_texts_append(arena, &command.argv, runner->args);
    bb_texts_append(arena, &command.argv, BB_TEXTS_OF(end));
    BB_PUSH(arena, &command.argv, runner->program ? runner->program : self);
    BB_PUSH(arena, &command.argv, "worker");
    for (size_t i = 0; i < BB_COUNT(variables); i++) {
        const char *value = getenv(variables[i]);
        if (value)
            BB_PUSH(arena, &command.env, bb_text_format(arena, "%s=%s", variables[i], value));
    }
    return command;
}

static int connect_worker(struct relay *relay, const struct bb_setup *setup, struct bb_error *err)
{
    const struct bb_runner_config *runner = &setup->runner;
    char self[PATH_MAX];
    if (!realpath("/proc/self/exe", self))
        return bb_fail_errno(err, "cannot find bisectbot's own program");
    bool queued = runner->kind == BB_RUNNER_SLURM;
    struct bb_command command = (queued ? srun_command : ssh_command)(&relay->arena, runner, self);
    relay->worker = bb_channel_start(relay->loop, &command, err);
    if (!relay->worker) {
        err->kind = BB_ERROR_USAGE;
        return -1;
    }
    bb_channel_expect_beats(relay->worker, runner->silence_ms, queued);
    struct bb_setup remote = *setup;
    remote.state_dir = NULL;
    remote.runner = (struct bb_runner_config){
        .kind = runner->kind, .dir = runner->dir, .silence_ms = runner->silence_ms};
    bb_channel_send_message(relay->worker, BB_FRAME_SETUP, &remote);
    return 0;
}

static bool holds(const struct bb_artifacts *artifacts, const char *sha256)
{
    BB_EACH (const struct bb_artifact, artifact, artifacts)
        if (!strcmp(artifact->sha256, sha256))
            return true;
    return false;
}

/* A worker gets what its request names and nothing else. */
static int serve_blob(struct relay *relay, const struct bb_wire_frame *frame, struct bb_error *err)
{
    const char *sha256 = bb_text_slice(&relay->arena, frame->data, frame->len);
    if (!holds(&relay->request.artifacts, sha256) && !holds(&relay->request.siblings, sha256) &&
        !holds(&relay->request.overlays, sha256))
        return bb_fail(err, "its worker asked for a file that is not part of the request");
    struct bb_worker_note note = {BB_EVENT_DETAIL,
                                  bb_text_format(&relay->arena, "sending %.12s", sha256)};
    bb_channel_send_message(relay->pool, BB_FRAME_NOTE, &note);
    return bb_transfer_send_blob(relay->worker, relay->blobs, sha256, err);
}

static int serve_source(struct relay *relay, const struct bb_wire_frame *frame,
                        struct bb_error *err)
{
    const struct bb_source *sources[] = {&relay->request.upstream, &relay->request.test.downstream};
    struct bb_source_want want;
    if (bb_message_decode(&relay->arena, BB_FRAME_WANT_SOURCE, frame, &want, err) < 0)
        return -1;
    for (size_t i = 0; i < BB_COUNT(sources); i++)
        if (bb_text_equal(sources[i]->commit, want.commit))
            return bb_transfer_send_source(relay->loop, relay->worker, relay->blobs,
                                           sources[i]->git_dir, &want, err);
    return bb_fail(err, "its worker asked for a commit that is not part of the request");
}

/* The pool hears of a result only once all that it names is in the cache here. */
static int deliver_result(struct relay *relay, const struct bb_wire_frame *frame,
                          struct bb_error *err)
{
    struct bb_result result;
    if (bb_message_decode(&relay->arena, BB_FRAME_RESULT, frame, &result, err) < 0 ||
        bb_transfer_fetch_blob(relay->worker, relay->blobs, result.output, err) < 0 ||
        (result.changes &&
         bb_transfer_fetch_blob(relay->worker, relay->blobs, result.changes, err) < 0) ||
        (result.trace &&
         bb_transfer_fetch_blob(relay->worker, relay->blobs, result.trace, err) < 0))
        return -1;
    BB_EACH (const struct bb_artifact, product, &result.products)
        if (bb_transfer_fetch_blob(relay->worker, relay->blobs, product->sha256, err) < 0)
            return -1;
    bb_channel_send_message(relay->pool, BB_FRAME_RESULT, &result);
    return 0;
}

static int await_answer(struct relay *relay, struct bb_error *err)
{
    struct bb_wire_frame frame;
    int status = 0;
    while (status == 0 && bb_channel_receive(relay->worker, &frame, err) == 0) {
        if (frame.type == BB_FRAME_RESULT)
            return deliver_result(relay, &frame, err);
        if (frame.type == BB_FRAME_WANT_BLOB) {
            status = serve_blob(relay, &frame, err);
        } else if (frame.type == BB_FRAME_WANT_SOURCE) {
            status = serve_source(relay, &frame, err);
        } else {
            bb_channel_send(relay->pool, frame.type, frame.data, frame.len);
            if (frame.type != BB_FRAME_NOTE && frame.type != BB_FRAME_OUTPUT)
                return 0;
        }
    }
    return -1;
}

/* The worker needs the address only to find submodules, and has its own credentials for that. */
static void forward_request(struct relay *relay)
{
    struct bb_request request = relay->request;
    struct bb_source *sources[] = {&request.upstream, &request.test.downstream};
    for (size_t i = 0; i < BB_COUNT(sources); i++)
        if (sources[i]->url && bb_text_starts(sources[i]->url, "http"))
            sources[i]->url = bb_git_public_url(&relay->arena, sources[i]->url);
    bb_channel_send_message(relay->worker, BB_FRAME_REQUEST, &request);
}

static int relay_one(struct relay *relay, struct bb_error *err)
{
    struct bb_wire_frame frame;
    bb_arena_release(&relay->arena);
    relay->request = (struct bb_request){0};
    if (bb_channel_receive(relay->pool, &frame, err) < 0)
        return -1;
    if (frame.type == BB_FRAME_CHECK)
        bb_channel_send(relay->worker, frame.type, frame.data, frame.len);
    else if (bb_message_decode(&relay->arena, BB_FRAME_REQUEST, &frame, &relay->request, err) == 0)
        forward_request(relay);
    else
        return -1;
    return await_answer(relay, err);
}

int bb_relay_serve(struct bb_loop *loop, struct bb_channel *pool, const struct bb_setup *setup,
                   struct bb_error *err)
{
    struct bb_arena arena = {0};
    struct relay relay = {
        .loop = loop, .pool = pool, .blobs = bb_path_join(&arena, setup->state_dir, "blobs")};
    if (connect_worker(&relay, setup, err) == 0)
        while (relay_one(&relay, err) == 0)
            continue;
    bb_channel_close(relay.worker);
    bb_arena_release(&relay.arena);
    bb_arena_release(&arena);
    return -1;
}
