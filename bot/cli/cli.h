/* The command line. Each command is a struct bb_cli_command in a file of its own, listed in
 * commands.c. Parsing, help, the man page and completion all come from those tables. */
#pragma once

#include "bisectbot/app/logs.h"
#include "bisectbot/config/context.h"
#include "bisectbot/model/report.h"

enum bb_exit_code {
    BB_EXIT_OK,
    BB_EXIT_FAULT,
    BB_EXIT_USAGE,
    BB_EXIT_INCONCLUSIVE,
    BB_EXIT_NOTHING_FAILS,
    BB_EXIT_CANDIDATE_FAILS,
};

enum {
    BB_JOBS_MAX = 1024 /* for --jobs */
};

struct bb_flag {
    const char *name;  /* without its dashes */
    const char *value; /* a word for its value, such as "FILE"; NULL for a switch */
    const char *help;
    bool repeats;
};

/* The common options that a command takes. Every one takes --quiet, --verbose and --help. */
enum {
    BB_TAKES_CONFIG = 1 << 0,
    BB_TAKES_STATE = 1 << 1,
    BB_TAKES_JSON = 1 << 2,
    BB_TAKES_MARKDOWN = 1 << 3,
    BB_TAKES_ALL = BB_TAKES_CONFIG | BB_TAKES_STATE | BB_TAKES_JSON | BB_TAKES_MARKDOWN,
};

struct bb_cli;

struct bb_cli_command {
    const char *name;
    const char *summary; /* one line, without a full stop */
    const char *usage;   /* its operands, such as "LOG"; NULL if it takes none */
    size_t min_operands, max_operands;
    const char *details;         /* optional paragraphs for --help */
    const char *example;         /* whole command lines */
    const struct bb_flag *flags; /* NULL, or ended by {0} */
    unsigned takes;
    bool hidden;
    /* Returns an exit code, or -1 with `err` filled: that is printed, and its kind picks the code.
     */
    int (*run)(struct bb_cli *cli, struct bb_error *err);
};

struct bb_given_flag {
    const char *name, *value;
};

/* One run of the program. */
struct bb_cli {
    struct bb_arena *arena; /* lasts until the program ends */
    const struct bb_cli_command *command;
    struct bb_texts operands;
    BB_VEC(struct bb_given_flag) given;
    struct bb_sink sink;  /* progress and warnings, on stderr */
    bool color;           /* whether stdout takes colours */
    struct bb_loop *loop; /* NULL until bb_cli_context has made it */
    struct bb_progress *progress;
};

/* Flags, by name. */

bool bb_cli_has(const struct bb_cli *cli, const char *name);
/* NULL if it was not given. */
const char *bb_cli_value(const struct bb_cli *cli, const char *name);
struct bb_texts bb_cli_values(const struct bb_cli *cli, const char *name);
/* A whole number from `min` to `max`. It leaves `*count` alone if the flag was not given. */
int bb_cli_count(const struct bb_cli *cli, const char *name, int64_t min, int64_t max,
                 int64_t *count, struct bb_error *err);

/* The context. */

enum bb_config_need {
    BB_CONFIG_UNUSED,   /* context->config stays NULL */
    BB_CONFIG_OPTIONAL, /* NULL if there is no file; a wrong one is still an error */
    BB_CONFIG_REQUIRED,
};

/* Loads the configuration, makes the state folder (if the command takes --state) and starts the
 * loop. From then on, signals interrupt the loop and no longer end the program. */
int bb_cli_context(struct bb_cli *cli, enum bb_config_need need, struct bb_context *context,
                   struct bb_error *err);
/* The configuration alone. */
int bb_cli_config(struct bb_cli *cli, enum bb_config_need need, const struct bb_config **config,
                  struct bb_error *err);
/* The tokens and secrets in this process's environment, for redaction. */
struct bb_texts bb_cli_secrets(struct bb_arena *arena);

/* Results. Before a command runs, the files of --json and --markdown are known to be writable. */

/* A format that is NULL is not written. `terminal` is printed as it is, so outside text in it must
 * have been through bb_escape_terminal. */
struct bb_cli_output {
    const char *terminal, *json, *markdown;
};

/* Writes each format where the flags say. With `--json -` or `--markdown -`, stdout holds only
 * that. */
int bb_cli_write(struct bb_cli *cli, const struct bb_cli_output *output, struct bb_error *err);
/* The same for a job's report. */
int bb_cli_write_report(struct bb_cli *cli, const struct bb_report *report, struct bb_error *err);
/* Prints part of a result at once, escaped, unless stdout is kept for another format. */
BB_PRINTF(2, 3) void bb_cli_print(struct bb_cli *cli, const char *format, ...);
/* Prints steps' output on stdout. If nobody reads that any more, it interrupts the loop. */
struct bb_log_printer bb_cli_log_printer(struct bb_cli *cli);
/* Whether --json or --markdown writes there. */
bool bb_cli_stdout_is_taken(const struct bb_cli *cli);
/* The absolute paths of the files that --json and --markdown name. */
struct bb_texts bb_cli_output_files(const struct bb_cli *cli);

enum bb_exit_code bb_cli_exit_code(enum bb_status status);

/* The commands. */

extern const struct bb_cli_command bb_run_command, bb_explain_command, bb_trace_command,
    bb_roll_command, bb_github_command, bb_serve_command, bb_init_command, bb_doctor_command,
    bb_status_command, bb_try_command, bb_logs_command, bb_jobs_command, bb_report_command,
    bb_gc_command, bb_demo_command, bb_worker_command, bb_manual_command, bb_deliver_command,
    bb_catch_up_command, bb_await_cancel_command, bb_pack_state_command, bb_report_unsaved_command;
