/* Enough of the shell to tell what a CI script installs and runs. Nothing here is executed. */
#pragma once

#include "project.h"

struct bb_shell_command {
    const char *text;
    const char *expanded; /* with the variables that are known put in */
    const char *block;    /* the whole loop or undecided `if` that it is in, or NULL */
};

struct bb_shell_commands {
    struct bb_shell_command *items;
    size_t len, cap;
};

/* The script's simple commands, less those in branches that surely are not taken. */
struct bb_shell_commands bb_shell_commands(struct bb_project *project, const char *script,
                                           const struct bb_texts *env);
/* A command's words without their quotes, as far as a pipe or a redirection. */
struct bb_texts bb_shell_words(struct bb_project *project, const char *command);

/* What one `pip install`, or one file of requirements, asks for. */
struct bb_install {
    struct bb_texts packages; /* requirements, such as "torch>=2.5" */
    struct bb_texts files;    /* of further requirements */
    struct bb_texts folders;  /* projects to build, such as "-e .[test]" */
    struct bb_texts indexes;
    struct bb_texts options; /* those that change what is built or chosen, with their values */
    bool replaces_index;     /* the default index is not asked */
};

/* False if the command is no install. `env` may name indexes. */
bool bb_install_from_command(struct bb_project *project, const char *command,
                             const struct bb_texts *env, struct bb_install *install);
struct bb_install bb_install_from_file(struct bb_project *project,
                                       const struct bb_project_file *file);
/* The package that a requirement names, normalized; NULL for an address. */
const char *bb_requirement_package(struct bb_project *project, const char *requirement);
