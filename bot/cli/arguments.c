/* Reads the command line against the tables. */
#include "commands.h"

#include "bisectbot/base/suggest.h"

#include <inttypes.h>
#include <string.h>

static const struct {
    const char *word, *meaning;
} short_forms[] = {
    {"-h", "--help"},
    {"-q", "--quiet"},
    {"-v", "--verbose"},
    {"-V", "--version"},
};

static const char *long_form(const char *word)
{
    for (size_t i = 0; i < BB_COUNT(short_forms); i++)
        if (bb_text_equal(short_forms[i].word, word))
            return short_forms[i].meaning;
    return word;
}

static bool is_flag(const char *word)
{
    return word[0] == '-' && word[1];
}

static int fail_unknown_flag(const struct bb_cli *cli, const struct bb_flags *flags,
                             const char *typed, struct bb_error *err)
{
    struct bb_texts names = {0};
    BB_EACH (const struct bb_flag, flag, flags)
        BB_PUSH(cli->arena, &names, flag->name);
    const char *meant = bb_suggest(typed + strspn(typed, "-"), &names);
    bb_error_set(err, BB_ERROR_USAGE, "`bisectbot %s` has no option '%s'", cli->command->name,
                 typed);
    if (meant)
        return bb_error_hint(err, "did you mean --%s?", meant);
    return bb_error_hint(err, "`bisectbot %s --help` lists its options", cli->command->name);
}

static const struct bb_flag *find_flag(const struct bb_flags *flags, const char *typed)
{
    if (!bb_text_starts(typed, "--"))
        return NULL;
    BB_EACH (const struct bb_flag, flag, flags)
        if (bb_text_equal(flag->name, typed + 2))
            return flag;
    /* A script may pass the same --state and --config to every command. */
    if (bb_text_equal(typed, "--state") || bb_text_equal(typed, "--config"))
        return bb_cli_common_flag(typed + 2);
    return NULL;
}

/* Reads the flag at `*at`, and moves on to its value if that is the next word. */
static int parse_flag(struct bb_cli *cli, const struct bb_texts *words, size_t *at,
                      struct bb_error *err)
{
    struct bb_flags flags = bb_cli_flags(cli->arena, cli->command);
    const char *word = long_form(words->items[*at]), *equals = strchrnul(word, '=');
    const char *typed = bb_text_slice(cli->arena, word, (size_t)(equals - word));
    const char *value = *equals ? equals + 1 : NULL;
    const struct bb_flag *flag = find_flag(&flags, typed);
    if (!flag)
        return fail_unknown_flag(cli, &flags, typed, err);
    if (!flag->value && value)
        return bb_fail_usage(err, "%s takes no value", typed);
    if (flag->value && !value && *at + 1 < words->len &&
        !bb_text_starts(words->items[*at + 1], "--"))
        value = words->items[++*at];
    if (flag->value && (!value || !*value)) {
        bb_error_set(err, BB_ERROR_USAGE, "%s needs a value", typed);
        return bb_error_hint(err, "%s %s: %s", typed, flag->value, flag->help);
    }
    if (flag->value && !flag->repeats && bb_cli_has(cli, flag->name))
        return bb_fail_usage(err, "%s is given twice", typed);
    BB_PUSH(cli->arena, &cli->given, (struct bb_given_flag){flag->name, value});
    return 0;
}

static int check_operands(const struct bb_cli *cli, struct bb_error *err)
{
    const struct bb_cli_command *command = cli->command;
    if (cli->operands.len < command->min_operands)
        bb_error_set(err, BB_ERROR_USAGE, "`bisectbot %s` needs %s", command->name, command->usage);
    else if (cli->operands.len > command->max_operands)
        bb_error_set(err, BB_ERROR_USAGE, "`bisectbot %s` did not expect '%s'", command->name,
                     cli->operands.items[command->max_operands]);
    else
        return 0;
    if (!command->example)
        return bb_error_hint(err, "usage: %s", bb_cli_synopsis(cli->arena, command));
    return bb_error_hint(err, "for example: %.*s", (int)strcspn(command->example, "\n"),
                         command->example);
}

/* Where the command's name is: common options may come before it. */
static size_t command_position(const struct bb_texts *words)
{
    size_t at = 0;
    while (at < words->len && is_flag(words->items[at])) {
        const struct bb_flag *flag = bb_cli_common_flag(words->items[at] + 2);
        at += flag && flag->value ? 2 : 1;
    }
    return at;
}

static int parse_without_command(struct bb_cli *cli, const char *word, struct bb_error *err)
{
    word = long_form(word);
    if (!bb_text_equal(word, "--help") && !bb_text_equal(word, "--version")) {
        bb_error_set(err, BB_ERROR_USAGE, "'%s' needs a command", word);
        return bb_error_hint(err, "`bisectbot --help` lists them");
    }
    BB_PUSH(cli->arena, &cli->given, (struct bb_given_flag){.name = word + 2});
    return 0;
}

static int parse_help(struct bb_cli *cli, const char *topic, struct bb_error *err)
{
    BB_PUSH(cli->arena, &cli->given, (struct bb_given_flag){.name = "help"});
    return topic ? bb_cli_find_command(cli->arena, topic, &cli->command, err) : 0;
}

int bb_cli_parse(struct bb_cli *cli, const struct bb_texts *words, struct bb_error *err)
{
    size_t position = command_position(words);
    if (position >= words->len)
        return words->len ? parse_without_command(cli, words->items[0], err) : 0;
    if (bb_text_equal(words->items[position], "help"))
        return parse_help(cli, position + 1 < words->len ? words->items[position + 1] : NULL, err);
    if (bb_cli_find_command(cli->arena, words->items[position], &cli->command, err) < 0)
        return -1;
    bool flags_ended = false;
    for (size_t at = 0; at < words->len; at++) {
        if (at == position)
            continue;
        if (flags_ended || !is_flag(words->items[at]))
            BB_PUSH(cli->arena, &cli->operands, words->items[at]);
        else if (bb_text_equal(words->items[at], "--"))
            flags_ended = true;
        else if (parse_flag(cli, words, &at, err) < 0)
            return -1;
    }
    return bb_cli_has(cli, "help") ? 0 : check_operands(cli, err);
}

static const struct bb_given_flag *find_given(const struct bb_cli *cli, const char *name)
{
    BB_EACH (const struct bb_given_flag, given, &cli->given)
        if (bb_text_equal(given->name, name))
            return given;
    return NULL;
}

bool bb_cli_has(const struct bb_cli *cli, const char *name)
{
    return find_given(cli, name) != NULL;
}

const char *bb_cli_value(const struct bb_cli *cli, const char *name)
{
    const struct bb_given_flag *given = find_given(cli, name);
    return given ? given->value : NULL;
}

struct bb_texts bb_cli_values(const struct bb_cli *cli, const char *name)
{
    struct bb_texts values = {0};
    BB_EACH (const struct bb_given_flag, given, &cli->given)
        if (bb_text_equal(given->name, name))
            BB_PUSH(cli->arena, &values, given->value);
    return values;
}

int bb_cli_count(const struct bb_cli *cli, const char *name, int64_t min, int64_t max,
                 int64_t *count, struct bb_error *err)
{
    const char *value = bb_cli_value(cli, name);
    int64_t number = 0;
    if (!value)
        return 0;
    if (!bb_text_to_count(value, &number) || number < min || number > max)
        return bb_fail_usage(err,
                             "--%s takes a whole number from %" PRId64 " to %" PRId64 ", not '%s'",
                             name, min, max, value);
    *count = number;
    return 0;
}
