#include "cli.h"

#include "bisectbot/app/status.h"

static int run(struct bb_cli *cli, struct bb_error *err)
{
    struct bb_context context;
    struct bb_folder_status status;
    if (bb_cli_context(cli, BB_CONFIG_UNUSED, &context, err) < 0 ||
        bb_folder_status(cli->arena, &context, &status, err) < 0)
        return -1;
    struct bb_cli_output output = {.terminal = bb_status_terminal(cli->arena, &status),
                                   .json = bb_status_json(cli->arena, &status)};
    return bb_cli_write(cli, &output, err);
}

const struct bb_cli_command bb_status_command = {
    .name = "status",
    .summary = "Show the jobs that are running and queued",
    .details = "For each running job it shows how many commits remain, how long the job may take, "
               "and the step that each runner is working on. It then lists the server's queue.",
    .example = "bisectbot status\nbisectbot status --state /var/lib/bisectbot --json -",
    .takes = BB_TAKES_STATE | BB_TAKES_JSON,
    .run = run,
};
