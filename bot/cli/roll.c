#include "cli.h"

#include "bisectbot/app/roll.h"
#include "bisectbot/os/file.h"
#include "bisectbot/report/roll.h"

static enum bb_exit_code exit_code(const struct bb_roll *roll)
{
    if (!roll->newest_fails)
        return roll->status == BB_ROLL_BLOCKED ? BB_EXIT_INCONCLUSIVE : BB_EXIT_OK;
    bool explained = roll->report && roll->report->status == BB_STATUS_EXPLAINED;
    return explained ? BB_EXIT_OK : BB_EXIT_INCONCLUSIVE;
}

static int run(struct bb_cli *cli, struct bb_error *err)
{
    struct bb_arena *arena = cli->arena;
    struct bb_context context;
    int64_t jobs = 0;
    if (bb_cli_count(cli, "jobs", 1, BB_JOBS_MAX, &jobs, err) < 0 ||
        bb_cli_context(cli, BB_CONFIG_REQUIRED, &context, err) < 0)
        return -1;
    struct bb_roll_options options = {
        .to = bb_cli_value(cli, "to"),
        .dry_run = bb_cli_has(cli, "dry-run"),
        .pull_request = bb_cli_has(cli, "pr"),
        .from_source = bb_cli_has(cli, "from-source"),
        .jobs = (size_t)jobs,
        .exclude = bb_cli_output_files(cli),
        .secrets = bb_cli_secrets(arena),
    };
    if (bb_cli_has(cli, "export")) {
        options.export_dir = bb_path_join(arena, context.dir, bb_cli_value(cli, "export"));
        BB_PUSH(arena, &options.exclude, options.export_dir);
    }
    struct bb_roll roll;
    if (bb_roll(arena, &context, &options, &roll, err) < 0)
        return -1;
    struct bb_render_options render = {.secrets = options.secrets, .color = cli->color};
    struct bb_cli_output output = {
        .terminal = bb_roll_terminal(arena, &roll, &render),
        .json = bb_roll_json(arena, &roll),
        .markdown = bb_roll_markdown(arena, &roll, &render),
    };
    return bb_cli_write(cli, &output, err) < 0 ? -1 : (int)exit_code(&roll);
}

const struct bb_cli_command bb_roll_command = {
    .name = "roll",
    .summary = "Move the pin to the newest upstream that passes",
    .details = "It tests the newest nightly, release or commit, and rewrites the pin files only if "
               "that passes. If it fails, it bisects, rolls to the newest one that does pass, and "
               "reports what blocks the rest.",
    .example = "bisectbot roll --dry-run\nbisectbot roll --pr",
    .flags =
        (const struct bb_flag[]){
            {.name = "to", .value = "REF", .help = "Aim at this version, date, tag or commit"},
            {.name = "dry-run", .help = "Say what would be tried, and test and write nothing"},
            {.name = "pr", .help = "Push a branch, and open or update its pull request"},
            {.name = "from-source", .help = "Also build the commit and test that build"},
            {.name = "export", .value = "DIR", .help = "Copy the wheel or the build's files there"},
            {.name = "jobs", .value = "N", .help = "Run at most N trials at once"},
            {0},
        },
    .takes = BB_TAKES_ALL,
    .run = run,
};
