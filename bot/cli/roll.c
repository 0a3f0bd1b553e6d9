#include "cli.h"

#include "bisectbot/app/roll.h"
#include "bisectbot/os/file.h"
#include "bisectbot/report/roll.h"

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
        .all = bb_cli_has(cli, "all"),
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
    if (bb_cli_write(cli, &output, err) < 0)
        return -1;
    return roll.unexplained ? BB_EXIT_INCONCLUSIVE : BB_EXIT_OK;
}

const struct bb_cli_command bb_roll_command = {
    .name = "roll",
    .summary = "Move the pin to the newest upstream that passes",
    .details = "It tests the newest nightly, release or commit, and rewrites the pin files only if "
               "that passes. If it fails, it bisects, rolls to the newest one that does pass, and "
               "reports what blocks the rest. With --all, or without an upstream, it refreshes the "
               "lock file and holds back only the packages that break the tests.",
    .example = "bisectbot roll --dry-run\nbisectbot roll --pr\nbisectbot roll --all",
    .flags =
        (const struct bb_flag[]){
            {.name = "to", .value = "REF", .help = "Aim at this version, date, tag or commit"},
            {.name = "all", .help = "Move every locked package, except those that fail"},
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
