#include "commands.h"

#include "bisectbot/base/buf.h"

#include <string.h>

enum {
    WIDTH = 80,
    FLAG_COLUMN = 24
};

/* Continues a line that has reached `column`, and ends it. */
static void put_wrapped(struct bb_buf *out, const char *text, size_t column)
{
    size_t at = column;
    while (*text) {
        size_t len = strcspn(text, " \n");
        if (at > column && at + 1 + len > WIDTH) {
            bb_buf_printf(out, "\n%*s", (int)column, "");
            at = column;
        } else if (at > column) {
            bb_buf_putc(out, ' ');
            at++;
        }
        bb_buf_append(out, text, len);
        at += len;
        text += len;
        if (bb_text_starts(text, "\n\n")) {
            bb_buf_printf(out, "\n\n%*s", (int)column, "");
            at = column;
        }
        text += strspn(text, " \n");
    }
    bb_buf_putc(out, '\n');
}

static void put_flag(struct bb_arena *arena, struct bb_buf *out, const struct bb_flag *flag)
{
    const char *form = bb_text_format(arena, "  --%s %s%s", flag->name,
                                      flag->value ? flag->value : "", flag->repeats ? "..." : "");
    if (strlen(form) >= FLAG_COLUMN) {
        bb_buf_printf(out, "%s\n", form);
        form = "";
    }
    bb_buf_printf(out, "%-*s", FLAG_COLUMN, form);
    put_wrapped(out, flag->help, FLAG_COLUMN);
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
    if (command->details) {
        put_wrapped(out, command->details, 0);
        bb_buf_putc(out, '\n');
    }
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
        bb_buf_printf(out, "  %-9s", commands.items[i]->name);
        put_wrapped(out, commands.items[i]->summary, 11);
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
