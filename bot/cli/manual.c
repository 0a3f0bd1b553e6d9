/* What is installed beside the program, made from the tables of commands and keys. */
#include "commands.h"

#include "bisectbot/base/buf.h"
#include "bisectbot/base/embedded.h"

/* Text that roff prints as it is, on one line. */
static const char *roff(struct bb_arena *arena, const char *text)
{
    static const char *const escapes[][2] = {
        {"\\", "\\e"}, {"-", "\\-"}, {"'", "\\(aq"}, {"`", "\\(ga"}, {"\n", " "}};
    for (size_t i = 0; i < BB_COUNT(escapes); i++)
        text = bb_text_replace(arena, text, escapes[i][0], escapes[i][1]);
    return bb_text_format(arena, "\\&%s", text);
}

static void put_man_command(struct bb_arena *arena, struct bb_buf *out,
                            const struct bb_cli_command *command)
{
    struct bb_flags flags = bb_cli_flags(arena, command);
    struct bb_texts examples = bb_text_split(arena, command->example, '\n');
    bb_buf_printf(out, ".SS %s\n%s.\n", roff(arena, bb_cli_synopsis(arena, command)),
                  roff(arena, command->summary));
    if (command->details)
        bb_buf_printf(out, ".PP\n%s\n", roff(arena, command->details));
    BB_EACH (const struct bb_flag, flag, &flags)
        bb_buf_printf(out, ".TP\n\\fB\\-\\-%s\\fR \\fI%s\\fR%s\n%s\n", roff(arena, flag->name),
                      roff(arena, flag->value ? flag->value : ""), flag->repeats ? "..." : "",
                      roff(arena, flag->help));
    bb_buf_puts(out, ".PP\n.EX\n");
    for (size_t i = 0; i < examples.len; i++)
        bb_buf_printf(out, "%s\n", roff(arena, examples.items[i]));
    bb_buf_puts(out, ".EE\n");
}

static const char *man_page(struct bb_arena *arena)
{
    struct bb_cli_commands commands = bb_cli_commands(arena);
    struct bb_buf out = {0};
    for (size_t i = 0; i < commands.len; i++)
        put_man_command(arena, &out, commands.items[i]);
    const char *page =
        bb_text_replace(arena, bb_embedded("bot/cli/bisectbot.1.in"), "@VERSION@", BB_VERSION);
    return bb_text_replace(arena, page, "@COMMANDS@\n", bb_buf_finish(&out, arena));
}

/* A flag that takes a value is listed as --name=WORD. */
static void put_completion_case(struct bb_arena *arena, struct bb_buf *out,
                                const struct bb_cli_command *command)
{
    struct bb_flags flags = bb_cli_flags(arena, command);
    bb_buf_printf(out, "    %s) flags=(", command->name);
    BB_EACH (const struct bb_flag, flag, &flags)
        bb_buf_printf(out, "%s'--%s%s%s'", flag == flags.items ? "" : " ", flag->name,
                      flag->value ? "=" : "", flag->value ? flag->value : "");
    bb_buf_puts(out, ") ;;\n");
}

static const char *completion(struct bb_arena *arena)
{
    struct bb_cli_commands commands = bb_cli_commands(arena);
    struct bb_texts names = {0};
    struct bb_buf cases = {0};
    for (size_t i = 0; i < commands.len; i++) {
        BB_PUSH(arena, &names, commands.items[i]->name);
        put_completion_case(arena, &cases, commands.items[i]);
    }
    const char *script = bb_text_replace(arena, bb_embedded("bot/cli/completion.bash"),
                                         "@COMMANDS@", bb_texts_join(arena, &names, " "));
    return bb_text_replace(arena, script, "    # @FLAGS@\n", bb_buf_finish(&cases, arena));
}

static int run(struct bb_cli *cli, struct bb_error *err)
{
    static const struct {
        const char *name;
        const char *(*make)(struct bb_arena *arena);
    } pages[] = {{"man", man_page}, {"bash", completion}, {"schema", bb_config_schema}};
    for (size_t i = 0; i < BB_COUNT(pages); i++)
        if (bb_text_equal(pages[i].name, cli->operands.items[0]))
            return bb_cli_write(cli, &(struct bb_cli_output){.terminal = pages[i].make(cli->arena)},
                                err);
    return bb_fail_usage(err, "`bisectbot manual` takes man, bash or schema");
}

const struct bb_cli_command bb_manual_command = {
    .name = "manual",
    .summary = "Print the man page, the bash completion or the configuration's JSON Schema",
    .usage = "man|bash|schema",
    .min_operands = 1,
    .max_operands = 1,
    .example = "bisectbot manual schema",
    .hidden = true,
    .run = run,
};
