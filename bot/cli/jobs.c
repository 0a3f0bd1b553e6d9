#include "cli.h"

#include "bisectbot/app/jobs.h"

static int run(struct bb_cli *cli, struct bb_error *err)
{
    struct bb_context context;
    struct bb_job_summaries jobs = {0};
    int64_t limit = 50;
    if (bb_cli_count(cli, "limit", 1, 1000000, &limit, err) < 0 ||
        bb_cli_context(cli, BB_CONFIG_UNUSED, &context, err) < 0 ||
        bb_jobs_list(cli->arena, &context, (size_t)limit, &jobs, err) < 0)
        return -1;
    if (!jobs.len)
        bb_info(&cli->sink, "there are no jobs in %s yet; `bisectbot run` starts one",
                context.state_dir);
    struct bb_cli_output output = {
        .terminal = jobs.len ? bb_jobs_terminal(cli->arena, &jobs) : NULL,
        .json = bb_jobs_json(cli->arena, &jobs),
    };
    return bb_cli_write(cli, &output, err);
}

static const struct bb_flag flags[] = {
    {.name = "limit", .value = "N", .help = "List this many (default: 50)"},
    {0},
};

const struct bb_cli_command bb_jobs_command = {
    .name = "jobs",
    .summary = "List past jobs, the latest first",
    .example = "bisectbot jobs",
    .flags = flags,
    .takes = BB_TAKES_STATE | BB_TAKES_JSON,
    .run = run,
};
