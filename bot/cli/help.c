#include "commands.h"

#include "bisectbot/base/buf.h"
#include "bisectbot/report/wrap.h"

#include <string.h>

enum {
    FLAG_COLUMN = 24
};

static void put_flag(struct bb_arena *arena, struct bb_buf *out, const struct bb_flag *flag)
{
    const char *form = bb_text_format(arena, "  --%s %s%s", flag->name,
                                      flag->value ? flag->value : "", flag->repeats ? "..." : "");
    if (strlen(form) >= FLAG_COLUMN) {
        bb_buf_printf(out, "%s\n", form);
        form = "";
    }
    form = bb_text_format(arena, "%-*s", FLAG_COLUMN, form);
    bb_buf_puts(out, bb_wrap(arena, form, FLAG_COLUMN, flag->help));
}

const char *bb_cli_synopsis(struct bb_arena *arena, const struct bb_cli_command *command)
{
    return bb_text_format(arena, "bisectbot %s [OPTIONS]%s%s", command->name,
                          command->usage ? " " : "", command->usage ? command->usage : "");
}

static void put_command(struct bb_arena *arena, struct bb_buf *out,
                        const struct bb_cli_command *command)
{
    bb_buf_printf(out, "%s.\n\nUsage: %s\n\n", command->summary, bb_cli_synopsis(arena, command));
    if (command->details)
        bb_buf_printf(out, "%s\n", bb_wrap(arena, "", 0, command->details));
    bb_buf_puts(out, "Options:\n");
    struct bb_flags flags = bb_cli_flags(arena, command);
    BB_EACH (const struct bb_flag, flag, &flags)
        put_flag(arena, out, flag);
    if (!command->example)
        return;
    struct bb_texts lines = bb_text_split(arena, command->example, '\n');
    bb_buf_printf(out, "\nExample%s:\n  %s\n", bb_text_plural(lines.len),
                  bb_texts_join(arena, &lines, "\n  "));
}

static void put_overview(struct bb_arena *arena, struct bb_buf *out)
{
    bb_buf_puts(out,
                "Find the commit or the package that broke your tests when a dependency moved.\n\n"
                "Usage: bisectbot COMMAND [OPTIONS]\n\nCommands:\n");
    struct bb_cli_commands commands = bb_cli_commands(arena);
    for (size_t i = 0; i < commands.len; i++) {
        const char *name = bb_text_format(arena, "  %-9s", commands.items[i]->name);
        bb_buf_puts(out, bb_wrap(arena, name, strlen(name), commands.items[i]->summary));
    }
    bb_buf_puts(
        out, "\nStart with `bisectbot demo`, or with `bisectbot init` in your project.\n"
             "`bisectbot COMMAND --help` describes a command, and --version gives the version.\n");
}

const char *bb_cli_help(struct bb_arena *arena, const struct bb_cli_command *command)
{
    struct bb_buf out = {0};
    if (command)
        put_command(arena, &out, command);
    else
        put_overview(arena, &out);
    return bb_buf_finish(&out, arena);
}
