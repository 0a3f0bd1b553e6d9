#include "engine_args.h"

#include "bisectbot/base/regex.h"

#include <string.h>

/* Options that show a step nothing of the machine. The engines have too many others to list. */
static const char harmless_switches[] = "^--(init|read-only|rm|tls-verify|no-hosts|quiet)(=|$)";
static const char harmless_settings[] =
    "^(?:(?:--(?:gpus|shm-size|ulimit|cpus|cpuset-cpus|cpuset-mems|memory|memory-swap|pids-limit|"
    "net|network|add-host|dns|hostname|env|label|platform|pull|runtime|authfile|tmpfs|user|userns|"
    "group-add|cap-drop|cgroups|cgroup-manager|events-backend|log-driver)|-[emu])=|"
    "--cap-add=(?i:(?:CAP_)?(?:SYS_PTRACE|SYS_NICE|IPC_LOCK))$|"
    "--security-opt=(?:seccomp|label|no-new-privileges)|--ipc=private$|"
    "--device=[\\w.-]+/(?:gpu|tpu)=|--mount=type=tmpfs(?!.*type=))";

/* The source of a --volume or --mount, with whether it is writable. */
static const char *mounted_path(struct bb_arena *arena, const char *option, bool *writable)
{
    if (bb_text_starts(option, "--mount=")) {
        *writable = !bb_regex_capture(arena, "[=,](?:ro|readonly)(?:=true)?(?:,|$)", option);
        return bb_regex_capture(arena, "[=,](?:src|source)=([^,]*)(?!.*,\"?(?:src|source)=)",
                                option);
    }
    *writable = !bb_regex_capture(arena, ":[^:]*:(?:[^:]*,)?ro(?:,|$)", option);
    return bb_regex_capture(arena, "^(?:--volume|-v)=([^:]*)", option);
}

/* `option` is NAME=VALUE. */
static const char *judge(const char *option, const struct bb_sandbox *view)
{
    struct bb_arena *arena = view->arena;
    const char *device = bb_regex_capture(arena, "^--device=([^:]*)", option);
    if (bb_regex_capture(arena, harmless_settings, option) ||
        (device && bb_sandbox_shares_device(device)))
        return NULL;
    bool writable = false;
    const char *path = mounted_path(arena, option, &writable);
    if (!path)
        return bb_text_format(arena,
                              "steps.engine_args has %.*s, which may let a step out of "
                              "its container",
                              (int)strcspn(option, "="), option);
    if (!bb_sandbox_shows(view, path, BB_ACCESS_READ))
        return bb_text_format(
            arena, "steps.engine_args mounts %s, which the sandbox would hide in whole or in part",
            path);
    if (writable && !bb_sandbox_shows(view, path, BB_ACCESS_WRITE))
        return bb_text_format(
            arena, "steps.engine_args mounts %s without `ro`, and steps.writable does not list it",
            path);
    return NULL;
}

const char *bb_engine_args_exceed(const struct bb_texts *args, const struct bb_sandbox *view)
{
    struct bb_arena *arena = view->arena;
    const char *reason = NULL;
    for (size_t i = 0; i < args->len && !reason; i++) {
        const char *option = args->items[i];
        if (bb_regex_capture(arena, harmless_switches, option))
            continue;
        if (!strchr(option, '=') && i + 1 < args->len)
            option = bb_text_format(arena, "%s=%s", option, args->items[++i]);
        reason = judge(option, view);
    }
    return reason;
}
