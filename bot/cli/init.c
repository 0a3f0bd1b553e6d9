#include "cli.h"

#include "bisectbot/app/init.h"
#include "bisectbot/os/file.h"

#include <unistd.h>

static void show(struct bb_cli *cli, const struct bb_init_file *file, bool dry_run)
{
    if (dry_run)
        bb_cli_print(cli, "\n--- %s\n%s", file->path, file->text);
    else if (file->kept)
        bb_cli_print(cli, "Kept %s as it was; --dry-run shows what would go there\n", file->path);
    else
        bb_cli_print(cli, "Wrote %s\n", file->path);
}

static void warn_if_nested(struct bb_cli *cli, const char *dir)
{
    const char *top = dir;
    while (access(bb_path_join(cli->arena, top, ".git"), F_OK) < 0) {
        if (bb_text_equal(top, "/"))
            return;
        top = bb_path_parent(cli->arena, top);
    }
    if (top != dir)
        bb_warn(&cli->sink,
                "GitHub reads workflows only at the top of the checkout, %s; "
                "run `bisectbot init` there, unless this folder is a project of its own",
                top);
}

static int run(struct bb_cli *cli, struct bb_error *err)
{
    struct bb_init_options options = {
        .upstream = bb_cli_value(cli, "upstream"),
        .package = bb_cli_value(cli, "package"),
        .dry_run = bb_cli_has(cli, "dry-run"),
    };
    struct bb_context context;
    struct bb_init_result result;
    if (bb_cli_context(cli, BB_CONFIG_UNUSED, &context, err) < 0)
        return -1;
    warn_if_nested(cli, context.dir);
    if (bb_init(cli->arena, &context, &options, &result, err) < 0)
        return -1;
    BB_EACH (const char *, line, &result.found)
        bb_cli_print(cli, "%s\n", *line);
    show(cli, &result.config, options.dry_run);
    show(cli, &result.workflow, options.dry_run);
    if (result.config.kept && !options.dry_run)
        return BB_EXIT_OK;
    bb_cli_print(cli, "\nLeft to fill in:\n");
    BB_EACH (const char *, line, &result.missing)
        bb_cli_print(cli, "  %s\n", *line);
    bb_cli_print(cli, "  %-18s The repository that holds bisectbot, in %s.\n", "uses",
                 result.workflow.path);
    bb_cli_print(cli,
                 "\n%s says where each value came from. Next, run `bisectbot doctor --trial`.\n",
                 result.config.path);
    return BB_EXIT_OK;
}

const struct bb_cli_command bb_init_command = {
    .name = "init",
    .summary = "Write a configuration and a workflow for this checkout",
    .details =
        "It finds the upstream and its pin, and takes the image, the Python, the index and the "
        "commands from the workflow that tests them. It uses no network, and overwrites nothing.",
    .example = "bisectbot init\n"
               "bisectbot init --upstream https://github.com/pallets/werkzeug",
    .flags =
        (const struct bb_flag[]){
            {.name = "upstream",
             .value = "URL",
             .help = "The upstream's repository, if it is not found"},
            {.name = "package", .value = "NAME", .help = "The package that is built from it"},
            {.name = "dry-run", .help = "Print the files, and write nothing"},
            {0},
        },
    .run = run,
};
