/* The tables of commands and flags, and what is made from them: the parser and the help. */
#pragma once

#include "cli.h"

struct bb_cli_commands {
    const struct bb_cli_command **items;
    size_t len, cap;
};

struct bb_flags {
    struct bb_flag *items;
    size_t len, cap;
};

/* Those that are not hidden. */
struct bb_cli_commands bb_cli_commands(struct bb_arena *arena);
int bb_cli_find_command(struct bb_arena *arena, const char *name,
                        const struct bb_cli_command **command, struct bb_error *err);
/* A command's own flags, then the common ones that it takes. */
struct bb_flags bb_cli_flags(struct bb_arena *arena, const struct bb_cli_command *command);
/* The common flag of this name, or NULL. */
const struct bb_flag *bb_cli_common_flag(const char *name);

/* Fills in the command, the operands and the flags. Without a command, only --help and --version
 * are accepted. */
int bb_cli_parse(struct bb_cli *cli, const struct bb_texts *words, struct bb_error *err);
/* Checks that the results can be written where the flags say. */
int bb_cli_check_outputs(const struct bb_cli *cli, struct bb_error *err);

/* The program's own help if `command` is NULL. */
const char *bb_cli_help(struct bb_arena *arena, const struct bb_cli_command *command);
const char *bb_cli_synopsis(struct bb_arena *arena, const struct bb_cli_command *command);
