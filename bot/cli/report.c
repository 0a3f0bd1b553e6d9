#include "cli.h"

#include "bisectbot/app/jobs.h"

static int run(struct bb_cli *cli, struct bb_error *err)
{
    struct bb_context context;
    struct bb_report report;
    const char *id = cli->operands.len ? cli->operands.items[0] : NULL;
    if (bb_cli_context(cli, BB_CONFIG_UNUSED, &context, err) < 0 ||
        bb_jobs_report(cli->arena, &context, id, &report, err) < 0)
        return -1;
    return bb_cli_write_report(cli, &report, err);
}

const struct bb_cli_command bb_report_command = {
    .name = "report",
    .summary = "Print a job's report again, in any format",
    .usage = "[ID]",
    .max_operands = 1,
    .details =
        "ID is a job's id, or the start of one; without it, the latest job is printed. The exit "
        "code is 0 whatever the job found.",
    .example = "bisectbot report\nbisectbot report 3fa9 --markdown comment.md",
    .takes = BB_TAKES_STATE | BB_TAKES_JSON | BB_TAKES_MARKDOWN,
    .run = run,
};
