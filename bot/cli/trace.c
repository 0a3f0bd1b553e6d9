#include "cli.h"

#include "bisectbot/app/trace.h"
#include "bisectbot/report/trace.h"

static int run(struct bb_cli *cli, struct bb_error *err)
{
    struct bb_context context;
    struct bb_trace trace;
    if (bb_cli_context(cli, BB_CONFIG_REQUIRED, &context, err) < 0 ||
        bb_trace(cli->arena, &context, cli->operands.items[0], &trace, err) < 0)
        return -1;
    struct bb_cli_output output = {
        .terminal = bb_trace_terminal(cli->arena, &trace),
        .json = bb_trace_json(cli->arena, &trace),
        .markdown = bb_trace_markdown(cli->arena, &trace),
    };
    if (trace.unreachable && (bb_cli_has(cli, "json") || bb_cli_has(cli, "markdown")))
        bb_warn(&cli->sink, "cannot read the upstream: %s", trace.unreachable);
    return bb_cli_write(cli, &output, err) < 0 ? -1 : BB_EXIT_OK;
}

const struct bb_cli_command bb_trace_command = {
    .name = "trace",
    .summary = "Show when an upstream change landed and was reverted",
    .usage = "PR|COMMIT",
    .min_operands = 1,
    .max_operands = 1,
    .details = "PR is the number or the address of an upstream pull request. The changes in your "
               "own project that depend on it are listed too, even if the upstream cannot be "
               "reached. Nothing is built or tested.",
    .example = "bisectbot trace 115621",
    .takes = BB_TAKES_ALL,
    .run = run,
};
