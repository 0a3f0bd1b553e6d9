#include "cli.h"

#include "bisectbot/log/judge.h"
#include "bisectbot/report/explain.h"
#include "bisectbot/trial/read_log.h"

static int explain(struct bb_cli *cli, struct bb_explanation *explanation, struct bb_error *err)
{
    const char *log = cli->operands.items[0];
    const char *baseline = bb_cli_value(cli, "baseline");
    const struct bb_config *config = NULL;
    struct bb_reading before;
    if (bb_cli_config(cli, BB_CONFIG_OPTIONAL, &config, err) < 0)
        return -1;
    const struct bb_log_patterns *patterns = config ? &config->log.patterns : NULL;
    if (bb_read_log_against(cli->arena, log, baseline, patterns, &explanation->reading, &before,
                            err) < 0)
        return -1;
    if (!explanation->reading.lines)
        bb_warn(&cli->sink, "the log is empty: save the failed job's whole output, stderr too");
    explanation->drifted = bb_reading_drift(cli->arena, &before, &explanation->reading);
    return 0;
}

static int run(struct bb_cli *cli, struct bb_error *err)
{
    struct bb_explanation explanation = {0};
    struct bb_render_options options = {.secrets = bb_cli_secrets(cli->arena), .color = cli->color};
    if (explain(cli, &explanation, err) < 0)
        return -1;
    struct bb_cli_output output = {.terminal =
                                       bb_explanation_terminal(cli->arena, &explanation, &options)};
    if (bb_cli_has(cli, "json"))
        output.json = bb_explanation_json(cli->arena, &explanation);
    if (bb_cli_has(cli, "markdown"))
        output.markdown = bb_explanation_markdown(cli->arena, &explanation, &options);
    if (bb_cli_write(cli, &output, err) < 0)
        return -1;
    return explanation.reading.failures.len ? BB_EXIT_OK : BB_EXIT_NOTHING_FAILS;
}

static const struct bb_flag flags[] = {
    {.name = "baseline",
     .value = "LOG",
     .help = "Compare with this passing log, to discard harmless errors and list changed versions"},
    {0},
};

const struct bb_cli_command bb_explain_command = {
    .name = "explain",
    .summary = "Find the root cause in a CI log",
    .usage = "LOG",
    .min_operands = 1,
    .max_operands = 1,
    .details = "LOG is plain text, gzip or GitHub's zip of a run's logs; - is stdin. No "
               "configuration is needed, but its log.patterns are used if there is one.",
    .example = "bisectbot explain roll.log --baseline last-green.log",
    .flags = flags,
    .takes = BB_TAKES_CONFIG | BB_TAKES_JSON | BB_TAKES_MARKDOWN,
    .run = run,
};
