#include "program.h"

#include "bisectbot/base/regex.h"
#include "bisectbot/log/fault.h"

#include <string.h>

enum {
    REF_NAME_MAX_BYTES = 1024
};

/* A bare name is unset: those would point git at the repository of whatever started bisectbot. */
static const char *const ENVIRONMENT[] = {
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_QUARANTINE_PATH",
    "GIT_NAMESPACE",
    "GIT_SHALLOW_FILE",
    "GIT_GRAFT_FILE",
    "GIT_EXTERNAL_DIFF",
    "GIT_DIFF_OPTS",
    "GIT_DEFAULT_HASH",
    "GIT_ASKPASS=",
    "GIT_TERMINAL_PROMPT=0",
    "GCM_INTERACTIVE=never",
    "SSH_ASKPASS_REQUIRE=never",
    "GIT_NO_REPLACE_OBJECTS=1",
    "GIT_OPTIONAL_LOCKS=0",
    "LC_ALL=C",
};

static const char *const WITHOUT_USER_CONFIG[] = {
    "GIT_CONFIG_GLOBAL=/dev/null",
    "GIT_CONFIG_NOSYSTEM=1",
    "GIT_CONFIG_PARAMETERS",
    "GIT_CONFIG_COUNT",
};

static const char *const SETTINGS[] = {
    "core.hooksPath=/dev/null", "core.fsmonitor=false",     "gc.auto=0",
    "maintenance.auto=false",   "protocol.ext.allow=never",
};

struct bb_command bb_git_command(struct bb_arena *arena, const struct bb_git_call *call)
{
    struct bb_command command = {.dir = call->dir, .timeout_ms = call->timeout_ms};
    BB_PUSH(arena, &command.argv, "git");
    for (size_t i = 0; i < BB_COUNT(SETTINGS); i++)
        bb_texts_append(arena, &command.argv, BB_TEXTS("-c", SETTINGS[i]));
    if (call->git_dir)
        BB_PUSH(arena, &command.argv, bb_text_format(arena, "--git-dir=%s", call->git_dir));
    bb_texts_append(arena, &command.argv, call->args);
    bb_texts_append(arena, &command.env, BB_TEXTS_OF(ENVIRONMENT));
    if (!call->user_config)
        bb_texts_append(arena, &command.env, BB_TEXTS_OF(WITHOUT_USER_CONFIG));
    bb_texts_append(arena, &command.env, call->env);
    return command;
}

static const char *verb_of(const struct bb_git_call *call)
{
    for (size_t i = 0; i < call->args.len; i++) {
        const char *argument = call->args.items[i];
        if (bb_text_equal(argument, "-c") || bb_text_equal(argument, "-C"))
            i++;
        else if (argument[0] != '-')
            return argument;
    }
    return "";
}

int bb_git_check(const struct bb_git_call *call, const struct bb_exit *status, const char *said,
                 struct bb_error *err)
{
    if (status->code == 0)
        return 0;
    if (status->timed_out)
        return bb_fail(err, "git %s timed out", verb_of(call));
    struct bb_arena arena = {0};
    struct bb_texts lines = bb_text_split(&arena, said, '\n'), kept = {0};
    for (size_t i = 0; i < lines.len; i++) {
        const char *line = bb_text_trim(&arena, lines.items[i]);
        if (line[0] && !bb_text_starts(line, "hint:"))
            BB_PUSH(&arena, &kept, bb_git_public_url(&arena, line));
    }
    bb_error_set(err, BB_ERROR_FAULT, "git %s ended with code %d", verb_of(call), status->code);
    if (kept.len)
        bb_error_push_cause(err, "%s", bb_texts_join(&arena, &kept, " "));
    if (bb_log_machine_fault(said) == BB_FAULT_DISK)
        bb_error_set_hint(err, "free some space (`bisectbot gc` trims the caches) and run the same "
                               "command again");
    bb_arena_release(&arena);
    return -1;
}

int bb_git_run(struct bb_arena *arena, struct bb_loop *loop, const struct bb_git_call *call,
               const char **out, struct bb_error *err)
{
    struct bb_command command = bb_git_command(arena, call);
    struct bb_capture capture = {0};
    if (bb_process_run(arena, loop, &command, call->input, &capture, err) < 0 ||
        bb_git_check(call, &capture.status, capture.err, err) < 0)
        return -1;
    if (out) {
        bool newline = capture.out_len && capture.out[capture.out_len - 1] == '\n';
        *out = bb_text_slice(arena, capture.out, capture.out_len - newline);
    }
    return 0;
}

bool bb_git_is_ref_name(const char *name)
{
    static const char *const FORBIDDEN[] = {"..", "//", "/.", "@{", ".lock/"};
    size_t len = strlen(name);
    if (!len || len > REF_NAME_MAX_BYTES || strchr("-+./", name[0]) || strchr("./", name[len - 1]))
        return false;
    for (size_t i = 0; i < len; i++)
        if ((unsigned char)name[i] <= ' ' || strchr("~^:?*[\\\x7f", name[i]))
            return false;
    for (size_t i = 0; i < BB_COUNT(FORBIDDEN); i++)
        if (strstr(name, FORBIDDEN[i]))
            return false;
    return !bb_text_ends(name, ".lock") && !bb_text_equal(name, "@");
}

const char *bb_git_public_url(struct bb_arena *arena, const char *url)
{
    const char *scheme_end = strstr(url, "://");
    if (!scheme_end)
        return url;
    const char *host = scheme_end + strlen("://");
    const char *at = memrchr(host, '@', strcspn(host, "/ "));
    return at ? bb_text_format(arena, "%.*s%s", (int)(host - url), url, at + 1) : url;
}

const char *bb_git_url_slug(struct bb_arena *arena, const char *url)
{
    return bb_regex_capture(arena,
                            "^(?:(?:https?|ssh|git|git\\+ssh)://[^/]+/|[^/:]+:(?!//)/?)"
                            "(?:[^/]+/)*?([\\w.-]+/[\\w.-]+?)(?:\\.git)?/*$",
                            url);
}
