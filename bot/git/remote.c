#include "remote.h"

#include "libgit.h"
#include "program.h"

#include <stdlib.h>
#include <string.h>

enum {
    TRIES = 3,
    THROTTLED_TRIES = 5,
    FIRST_PAUSE_MS = 1000,
    LIST_SILENCE_MS = 2 * 60 * 1000,
    FETCH_SILENCE_MS = 15 * 60 * 1000,
    LISTING_MAX_BYTES = 256 << 20,
};

static const char *const LACKING[] = {"not our ref", "unadvertised object", "find remote ref",
                                      "no such remote ref", "Unable to find"};

static const char *const THROTTLED[] = {"temporarily limiting", "error: 429"};

/* What git says after a 401. GitHub throttles that way too, but so it answers for a wrong name. */
static const char *const UNAUTHORIZED[] = {"could not read Username", "error: 401"};

/* Other failures that another try may cure. */
static const char *const TRANSIENT[] = {
    "timed out",   "Connection re",   "Connection closed", "hung up",        "early EOF",
    "disconnect",  "RPC failed",      "Could not resolve", "Failed to conn", "Couldn't connect",
    "error: 5",    "error: 408",      "Empty reply",       "Recv failure",   "TLS connection",
    "unreachable", "transfer closed", "unable to connect",
};

bool bb_remote_lacks(const struct bb_error *err)
{
    return err->kind == BB_ERROR_FAULT && bb_error_mentions(err, LACKING, BB_COUNT(LACKING));
}

struct transfer {
    struct bb_remote *remote;
    struct bb_buf output;
    int64_t bytes;
};

static void on_output(void *context, const char *data, size_t len)
{
    bb_buf_append(&((struct transfer *)context)->output, data, len);
}

static void report(const struct transfer *transfer, bool finished)
{
    struct bb_event event = {.kind = BB_EVENT_TRANSFER,
                             .text = transfer->remote->shown,
                             .done_bytes = transfer->bytes,
                             .finished = finished};
    bb_sink_emit(&transfer->remote->options.sink, &event);
}

/* "Receiving objects:  45% (450/1000), 12.34 MiB | 5.00 MiB/s" */
static void on_progress(void *context, const char *line)
{
    static const char UNITS[] = "KMG";
    struct transfer *transfer = context;
    const char *size = bb_text_starts(line, "Receiving") ? strstr(line, "), ") : NULL;
    if (!size)
        return;
    char *end = NULL;
    int64_t amount = strtoll(size + strlen("), "), &end, 10);
    end += strspn(end, ".0123456789 ");
    const char *unit = *end ? strchr(UNITS, *end) : NULL;
    if (!unit || amount < 0 || amount > INT32_MAX)
        return;
    amount <<= 10 * (unit - UNITS + 1);
    if (amount == transfer->bytes)
        return;
    transfer->bytes = amount;
    report(transfer, false);
}

static int call_once(struct bb_remote *remote, const struct bb_git_call *call, int64_t silence_ms,
                     const char **out, struct bb_error *err)
{
    struct transfer transfer = {.remote = remote, .output.limit = LISTING_MAX_BYTES};
    struct bb_git_stream stream = {on_output, on_progress, &transfer, silence_ms};
    int status = bb_git_stream(remote->options.loop, call, &stream, err);
    if (transfer.bytes)
        report(&transfer, true);
    if (status == 0 && transfer.output.overflowed)
        status = bb_fail(err, "its list of refs is longer than 256 MiB");
    *out = bb_buf_finish(&transfer.output, &remote->arena);
    return status;
}

/* The token comes second, since it replaces the user's own credentials and follows no redirect.
 * If it does not help, `err` remains the refusal. */
static int call_with_login(struct bb_remote *remote, struct bb_git_call call, int64_t silence_ms,
                           const char **out, struct bb_error *err)
{
    const struct bb_git_login *login = &remote->options.login;
    struct bb_texts env = {0};
    struct bb_error second = {0};
    if (login->add &&
        login->add(&remote->arena, remote->options.loop, login->repo, &env, &second) == 0 &&
        env.len) {
        bb_texts_append(&remote->arena, &env, call.env);
        call.env = env;
        if (call_once(remote, &call, silence_ms, out, &second) == 0)
            return 0;
    }
    if (second.kind == BB_ERROR_CANCELLED || bb_remote_lacks(&second))
        *err = second;
    return -1;
}

static bool is_refused(const struct bb_error *err)
{
    return bb_error_mentions(err, THROTTLED, BB_COUNT(THROTTLED)) ||
           bb_error_mentions(err, UNAUTHORIZED, BB_COUNT(UNAUTHORIZED));
}

static int tries_allowed(const struct bb_error *err)
{
    if (err->kind != BB_ERROR_FAULT || bb_remote_lacks(err))
        return 1;
    if (bb_error_mentions(err, THROTTLED, BB_COUNT(THROTTLED)))
        return THROTTLED_TRIES;
    return is_refused(err) || bb_error_mentions(err, TRANSIENT, BB_COUNT(TRANSIENT)) ? TRIES : 1;
}

static int call_remote(struct bb_remote *remote, struct bb_git_call call, int64_t silence_ms,
                       const char **out, struct bb_error *err)
{
    int64_t pause_ms = remote->options.retry_ms ? remote->options.retry_ms : FIRST_PAUSE_MS;
    call.env = remote->options.env;
    call.user_config = true;
    /* Away from the downstream, whose own configuration has no say here. */
    call.dir = "/";
    for (int tries = 1;; tries++, pause_ms *= 4) {
        if (call_once(remote, &call, silence_ms, out, err) == 0 ||
            (is_refused(err) && call_with_login(remote, call, silence_ms, out, err) == 0))
            return 0;
        if (tries >= tries_allowed(err))
            break;
        bb_warn(&remote->options.sink, "trying %s again: %s", remote->shown,
                bb_error_line(&remote->arena, err));
        if (bb_loop_sleep(remote->options.loop, pause_ms, err) < 0)
            return -1;
    }
    if (!is_refused(err))
        return -1;
    return bb_error_hint(err,
                         "check the address. GitHub also limits downloads without a token: set "
                         "GH_TOKEN, or try again later");
}

static void add_ref(struct bb_remote *remote, const char *name, const char *id)
{
    bool own = bb_text_starts(name, "refs/heads/") || bb_text_starts(name, "refs/tags/");
    if (!own || !bb_git_is_ref_name(name) || !bb_text_is_hex(id, GIT_OID_HEXSZ, GIT_OID_HEXSZ))
        return;
    *bb_map_insert(&remote->arena, &remote->indexes, name, strlen(name)) = remote->refs.len;
    BB_PUSH(&remote->arena, &remote->refs,
            (struct bb_remote_ref){bb_text_copy(&remote->arena, name),
                                   bb_text_copy(&remote->arena, id)});
}

static void set_head(struct bb_remote *remote, const char *target)
{
    if (target && bb_text_starts(target, "refs/heads/"))
        remote->head = bb_text_copy(&remote->arena, target + strlen("refs/heads/"));
}

static int list_over_network(struct bb_remote *remote, struct bb_error *err)
{
    const char *url = remote->options.url, *out = NULL;
    /* Asking for HEAD makes the server send every ref, those of pull requests too. */
    struct bb_git_call call = {.args = remote->options.branch
                                           ? BB_TEXTS("ls-remote", "--heads", "--tags", "--", url)
                                           : BB_TEXTS("ls-remote", "--symref", "--", url, "HEAD",
                                                      "refs/heads/*", "refs/tags/*")};
    if (call_remote(remote, call, LIST_SILENCE_MS, &out, err) < 0)
        return -1;
    struct bb_texts lines = bb_text_split(&remote->arena, out, '\n');
    for (size_t i = 0; i < lines.len; i++) {
        struct bb_texts fields = bb_text_split(&remote->arena, lines.items[i], '\t');
        if (fields.len != 2)
            continue;
        if (bb_text_starts(fields.items[0], "ref: ") && bb_text_equal(fields.items[1], "HEAD"))
            set_head(remote, fields.items[0] + strlen("ref: "));
        add_ref(remote, fields.items[1], fields.items[0]);
    }
    return 0;
}

static int add_local_ref(git_reference *ref, void *context)
{
    if (git_reference_target(ref))
        add_ref(context, git_reference_name(ref), git_oid_tostr_s(git_reference_target(ref)));
    git_reference_free(ref);
    return 0;
}

static int list_local(struct bb_remote *remote, struct bb_error *err)
{
    git_reference *head = NULL;
    if (bb_repo_open(remote->options.url, &remote->local, err) < 0)
        return -1;
    if (bb_repo_is_shallow(remote->local)) {
        bb_error_set(err, BB_ERROR_FAULT, "it is a shallow clone");
        return bb_error_hint(err, "run `git fetch --unshallow` there, or give the address that it "
                                  "was cloned from");
    }
    if (git_reference_lookup(&head, remote->local->git, "HEAD") == 0)
        set_head(remote, git_reference_symbolic_target(head));
    git_reference_free(head);
    if (git_reference_foreach(remote->local->git, add_local_ref, remote) < 0)
        return bb_fail_git(err, "cannot list its refs");
    return 0;
}

static int fail_to(const struct bb_remote *remote, const char *action, struct bb_error *err)
{
    if (!err->hint[0] && err->kind == BB_ERROR_FAULT)
        bb_error_set_hint(err, "check the address, and that `git ls-remote` can read it here "
                               "without asking for anything");
    return bb_error_wrap(err, "cannot %s %s", action, remote->shown);
}

int bb_remote_init(struct bb_remote *remote, const struct bb_mirror_options *options,
                   struct bb_error *err)
{
    struct bb_arena *arena = &remote->arena;
    *remote = (struct bb_remote){.options = *options};
    remote->options.url = bb_text_copy(arena, options->url);
    remote->options.branch = bb_text_copy(arena, options->branch);
    remote->options.state_dir = bb_text_copy(arena, options->state_dir);
    remote->options.login.repo = bb_text_copy(arena, options->login.repo);
    remote->options.env = bb_texts_copy(arena, &options->env);
    remote->shown = bb_git_public_url(arena, remote->options.url);
    if (!options->url[0] || options->url[0] == '-')
        return bb_fail_usage(err, "'%s' is not the address of a repository", remote->shown);
    int status =
        bb_dir_exists(options->url) ? list_local(remote, err) : list_over_network(remote, err);
    return status < 0 ? fail_to(remote, "read the repository", err) : 0;
}

void bb_remote_release(struct bb_remote *remote)
{
    bb_repo_free(remote->local);
    bb_arena_release(&remote->arena);
}

const struct bb_remote_ref *bb_remote_find(const struct bb_remote *remote, const char *name)
{
    const size_t *index = bb_map_find(&remote->indexes, name, strlen(name));
    return index ? &remote->refs.items[*index] : NULL;
}

int bb_remote_ask(struct bb_remote *remote, const char *name, const char **id, struct bb_error *err)
{
    if (remote->local)
        return bb_repo_resolve(&remote->arena, remote->local, name, id, err);
    struct bb_git_call call = {.args = BB_TEXTS("ls-remote", "--", remote->options.url, name)};
    const char *out = NULL;
    if (call_remote(remote, call, LIST_SILENCE_MS, &out, err) < 0)
        return fail_to(remote, "read the repository", err);
    const char *found = strstr(out, bb_text_format(&remote->arena, "\t%s\n", name));
    *id = found && found - out >= GIT_OID_HEXSZ
              ? bb_text_slice(&remote->arena, found - GIT_OID_HEXSZ, GIT_OID_HEXSZ)
              : NULL;
    if (*id && !bb_text_is_hex(*id, GIT_OID_HEXSZ, GIT_OID_HEXSZ))
        *id = NULL;
    return 0;
}

int bb_remote_fetch(struct bb_remote *remote, const struct bb_bare *bare, struct bb_repo *repo,
                    const struct bb_texts *ids, struct bb_error *err)
{
    const char *out = NULL;
    struct bb_git_call call = {
        .args = BB_TEXTS("fetch", "--progress", "--no-tags", "--no-write-fetch-head", "--no-prune",
                         "--no-recurse-submodules", "--stdin", "--", remote->options.url),
        .git_dir = bare->path,
        .input = bb_texts_join(&remote->arena, ids, "\n"),
    };
    bb_sink_say(&bare->sink, remote->has_fetched ? BB_EVENT_DETAIL : BB_EVENT_INFO, "Fetching %s",
                remote->shown);
    remote->has_fetched = true;
    int status = remote->local ? bb_bare_copy(bare, repo, remote->local, ids, true, err)
                               : call_remote(remote, call, FETCH_SILENCE_MS, &out, err);
    return status < 0 ? fail_to(remote, "fetch from", err) : 0;
}
