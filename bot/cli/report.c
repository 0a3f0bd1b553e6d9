#include "cli.h"

#include "bisectbot/app/jobs.h"
#include "bisectbot/github/repos.h"
#include "bisectbot/report/report.h"

static int write_upstream_issue(struct bb_cli *cli, const struct bb_context *context,
                                const struct bb_report *report, struct bb_error *err)
{
    struct bb_render_options options = {.secrets = bb_cli_secrets(cli->arena),
                                        .repo = bb_github_repo_of(cli->arena, context->dir)};
    const char *draft = bb_report_upstream_issue(cli->arena, report, &options);
    if (bb_cli_has(cli, "json")) {
        bb_fail_usage(err, "--upstream-issue writes no JSON");
        return bb_error_hint(err, "use --markdown to write the draft to a file");
    }
    if (draft)
        return bb_cli_write(cli, &(struct bb_cli_output){.terminal = draft, .markdown = draft},
                            err);
    bb_fail_usage(err, "job %s does not blame an upstream or another package", report->job);
    return bb_error_hint(err, "`bisectbot report %s` shows what it found", report->job);
}

static int run(struct bb_cli *cli, struct bb_error *err)
{
    struct bb_context context;
    struct bb_report report;
    const char *id = cli->operands.len ? cli->operands.items[0] : NULL;
    if (bb_cli_context(cli, BB_CONFIG_UNUSED, &context, err) < 0 ||
        bb_jobs_report(cli->arena, &context, id, &report, err) < 0)
        return -1;
    if (bb_cli_has(cli, "upstream-issue"))
        return write_upstream_issue(cli, &context, &report, err);
    return bb_cli_write_report(cli, &report, err);
}

static const struct bb_flag flags[] = {
    {.name = "upstream-issue",
     .help = "Print a draft issue for the upstream's tracker; nothing is posted"},
    {0},
};

const struct bb_cli_command bb_report_command = {
    .name = "report",
    .summary = "Print a job's report again, in any format",
    .usage = "[ID]",
    .max_operands = 1,
    .details =
        "ID is a job's id, or the start of one; without it, the latest job is printed. The exit "
        "code is 0 whatever the job found.",
    .example = "bisectbot report\nbisectbot report 3fa9 --markdown comment.md",
    .flags = flags,
    .takes = BB_TAKES_STATE | BB_TAKES_JSON | BB_TAKES_MARKDOWN,
    .run = run,
};
