#include "cli.h"
#include "progress.h"

#include "bisectbot/app/doctor.h"
#include "bisectbot/github/client.h"

static void print_check(void *context, const struct bb_check *check)
{
    struct bb_cli *cli = context;
    bb_cli_print(cli, "%s", bb_check_terminal(cli->arena, check, &cli->progress->secrets));
}

static const char *summary(struct bb_arena *arena, const struct bb_checks *checks)
{
    size_t failed = bb_checks_count(checks, BB_HEALTH_FAILED);
    size_t warnings = bb_checks_count(checks, BB_HEALTH_WARNING);
    return bb_text_format(arena, "\n%s: %zu check%s failed, %zu warning%s\n",
                          failed ? "Not ready" : "Ready", failed, bb_text_plural(failed), warnings,
                          bb_text_plural(warnings));
}

static int run(struct bb_cli *cli, struct bb_error *err)
{
    struct bb_context context;
    struct bb_checks checks;
    struct bb_doctor_options options = {
        .github = bb_cli_value(cli, "repo"),
        .trial = bb_cli_has(cli, "trial"),
        .build = bb_cli_has(cli, "build"),
        .on_check = print_check,
        .check_context = cli,
    };
    if (options.github && !bb_github_is_repo(options.github)) {
        bb_fail_usage(err, "'%s' is not a repository", options.github);
        return bb_error_hint(err, "write it as --repo OWNER/NAME");
    }
    if (bb_cli_context(cli, BB_CONFIG_REQUIRED, &context, err) < 0 ||
        bb_doctor(cli->arena, &context, &options, &checks, err) < 0)
        return -1;
    struct bb_cli_output output = {.terminal = summary(cli->arena, &checks),
                                   .json = bb_checks_json(cli->arena, &checks)};
    if (bb_cli_write(cli, &output, err) < 0)
        return -1;
    return bb_checks_count(&checks, BB_HEALTH_FAILED) ? BB_EXIT_FAULT : BB_EXIT_OK;
}

static const struct bb_flag flags[] = {
    {.name = "trial", .help = "Also run the good end once, and say whether it passes"},
    {.name = "build", .help = "Also build the pinned commit and a neighbour, and time both"},
    {.name = "repo",
     .value = "OWNER/NAME",
     .help = "Where the token must work (default: from the remote `origin`)"},
    {.name = "variant", .value = "NAME", .help = "Check the configuration with this variant"},
    {0},
};

const struct bb_cli_command bb_doctor_command = {
    .name = "doctor",
    .summary = "Check everything that the configuration names",
    .details =
        "Checks the steps, the pin, the upstream, the interpreter, the index, each runner and its "
        "sandbox, and the token, and gives the cure for what is wrong. It posts nothing, and runs "
        "no step unless you ask it to. It exits with 1 if a check fails; warnings do not count.",
    .example = "bisectbot doctor --trial",
    .flags = flags,
    .takes = BB_TAKES_CONFIG | BB_TAKES_STATE | BB_TAKES_JSON,
    .run = run,
};
