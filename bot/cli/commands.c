#include "commands.h"

#include "bisectbot/base/suggest.h"

static const struct bb_cli_command *const commands[] = {
    &bb_run_command,        &bb_try_command,
    &bb_explain_command,    &bb_trace_command,
    &bb_roll_command,       &bb_github_command,
    &bb_serve_command,      &bb_init_command,
    &bb_doctor_command,     &bb_status_command,
    &bb_logs_command,       &bb_jobs_command,
    &bb_report_command,     &bb_gc_command,
    &bb_demo_command,       &bb_worker_command,
    &bb_manual_command,     &bb_deliver_command,
    &bb_catch_up_command,   &bb_await_cancel_command,
    &bb_pack_state_command, &bb_report_unsaved_command,
};

static const struct {
    unsigned needs;
    struct bb_flag flag;
} common_flags[] = {
    {BB_TAKES_CONFIG,
     {.name = "config",
      .value = "FILE",
      .help = "The configuration (default: bisectbot.yml, then .github/bisectbot.yml)"}},
    {BB_TAKES_STATE,
     {.name = "state",
      .value = "DIR",
      .help = "Where jobs and caches are kept (default: $XDG_STATE_HOME/bisectbot, else "
              "~/.local/state/bisectbot)"}},
    {BB_TAKES_JSON,
     {.name = "json",
      .value = "FILE",
      .help = "Write the result as JSON to FILE, or to stdout for -"}},
    {BB_TAKES_MARKDOWN,
     {.name = "markdown",
      .value = "FILE",
      .help = "Write the result as Markdown to FILE, or to stdout for -"}},
    {0, {.name = "quiet", .help = "Show no progress, only warnings and the result"}},
    {0, {.name = "verbose", .help = "Show each step as it happens"}},
    {0, {.name = "help", .help = "Show this help"}},
};

struct bb_cli_commands bb_cli_commands(struct bb_arena *arena)
{
    struct bb_cli_commands shown = {0};
    for (size_t i = 0; i < BB_COUNT(commands); i++)
        if (!commands[i]->hidden)
            BB_PUSH(arena, &shown, commands[i]);
    return shown;
}

int bb_cli_find_command(struct bb_arena *arena, const char *name,
                        const struct bb_cli_command **command, struct bb_error *err)
{
    struct bb_texts names = {0};
    for (size_t i = 0; i < BB_COUNT(commands); i++) {
        if (bb_text_equal(commands[i]->name, name)) {
            *command = commands[i];
            return 0;
        }
        if (!commands[i]->hidden)
            BB_PUSH(arena, &names, commands[i]->name);
    }
    const char *meant = bb_text_equal(name, "bisect") ? "run" : bb_suggest(name, &names);
    bb_error_set(err, BB_ERROR_USAGE, "there is no command '%s'", name);
    if (meant)
        return bb_error_hint(err, "did you mean `bisectbot %s`?", meant);
    return bb_error_hint(err, "the commands are %s", bb_texts_join(arena, &names, ", "));
}

struct bb_flags bb_cli_flags(struct bb_arena *arena, const struct bb_cli_command *command)
{
    struct bb_flags flags = {0};
    for (const struct bb_flag *flag = command->flags; flag && flag->name; flag++)
        BB_PUSH(arena, &flags, *flag);
    for (size_t i = 0; i < BB_COUNT(common_flags); i++)
        if ((command->takes & common_flags[i].needs) == common_flags[i].needs)
            BB_PUSH(arena, &flags, common_flags[i].flag);
    return flags;
}

const struct bb_flag *bb_cli_common_flag(const char *name)
{
    for (size_t i = 0; i < BB_COUNT(common_flags); i++)
        if (bb_text_equal(common_flags[i].flag.name, name))
            return &common_flags[i].flag;
    return NULL;
}
