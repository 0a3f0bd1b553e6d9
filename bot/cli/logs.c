#include "cli.h"

#include "bisectbot/app/logs.h"

static int run(struct bb_cli *cli, struct bb_error *err)
{
    struct bb_context context;
    struct bb_log_printer printer = bb_cli_log_printer(cli);
    struct bb_logs_options options = {.job = cli->operands.len ? cli->operands.items[0] : NULL,
                                      .trial = bb_cli_value(cli, "trial"),
                                      .build = bb_cli_value(cli, "build"),
                                      .follow = bb_cli_has(cli, "follow")};
    if (options.trial && options.build) {
        bb_fail_usage(err, "--trial and --build cannot be used together");
        return bb_error_hint(err, "run the command once for each");
    }
    if (bb_cli_context(cli, BB_CONFIG_UNUSED, &context, err) < 0)
        return -1;
    int status = bb_logs_print(cli->arena, &context, &options, &printer, err);
    /* Ctrl-C is the usual way to stop following. */
    return status < 0 && err->kind == BB_ERROR_CANCELLED ? 0 : status;
}

static const struct bb_flag flags[] = {
    {.name = "trial", .value = "ID", .help = "Print this trial's output"},
    {.name = "build", .value = "COMMIT", .help = "Print the output of this commit's build"},
    {.name = "follow", .help = "Print running steps as they go, until the job or the step ends"},
    {0},
};

const struct bb_cli_command bb_logs_command = {
    .name = "logs",
    .summary = "Print the output of a trial or a build",
    .usage = "[JOB]",
    .max_operands = 1,
    .details = "Without options, it prints the trial that fails at the culprit. JOB is a job's id, "
               "or the start of one; the default is the latest job. Secrets are replaced by ***.",
    .example = "bisectbot logs\nbisectbot logs --follow\nbisectbot logs 3fa9 --build 9be1d20",
    .flags = flags,
    .takes = BB_TAKES_STATE,
    .run = run,
};
