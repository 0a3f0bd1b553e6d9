#include "cli.h"

#include "bisectbot/app/demo.h"
#include "bisectbot/os/file.h"

#include <stdlib.h>

static int make_kept_dir(struct bb_arena *arena, const char *dir, struct bb_error *err)
{
    struct bb_texts names = {0};
    if (bb_dir_make(dir, err) < 0 || bb_dir_list(arena, dir, &names, err) < 0)
        return -1;
    if (!names.len)
        return 0;
    bb_error_set(err, BB_ERROR_USAGE, "%s is not empty", dir);
    return bb_error_hint(err, "give --keep a new folder");
}

static int make_dir(struct bb_cli *cli, const char *current, const char **dir, struct bb_error *err)
{
    const char *kept = bb_cli_value(cli, "keep"), *scratch = getenv("TMPDIR");
    if (kept) {
        *dir = bb_path_join(cli->arena, current, kept);
        return make_kept_dir(cli->arena, *dir, err);
    }
    scratch = scratch && scratch[0] == '/' ? scratch : "/tmp";
    *dir = mkdtemp(bb_text_format(cli->arena, "%s/bisectbot-demo-XXXXXX", scratch));
    return *dir ? 0 : bb_fail_errno(err, "cannot make a folder in %s", scratch);
}

static int run(struct bb_cli *cli, struct bb_error *err)
{
    struct bb_context context;
    struct bb_report report = {0};
    struct bb_error leftover;
    const char *dir = NULL;
    bool bisects = !bb_cli_has(cli, "no-run");
    if (!bisects && !bb_cli_has(cli, "keep")) {
        bb_fail_usage(err, "--no-run needs a folder to leave the generated roll in");
        return bb_error_hint(err, "add --keep DIR");
    }
    if (bb_cli_context(cli, BB_CONFIG_UNUSED, &context, err) < 0 ||
        make_dir(cli, context.dir, &dir, err) < 0)
        return -1;
    int status = bb_demo_generate(cli->arena, &context, dir, err);
    if (!bisects)
        return status;
    if (status == 0)
        status = bb_demo_bisect(cli->arena, &context, dir, &report, err);
    if (!bb_cli_has(cli, "keep")) {
        report.reproduce = NULL;
        if (bb_tree_remove(dir, &leftover) < 0)
            bb_warn(&cli->sink, "%s", bb_error_line(cli->arena, &leftover));
    }
    if (status < 0 || bb_cli_write_report(cli, &report, err) < 0)
        return -1;
    return (int)bb_cli_exit_code(report.status);
}

static const struct bb_flag flags[] = {
    {.name = "keep",
     .value = "DIR",
     .help = "Work in this new folder and keep it, to try other commands in DIR/npu, which pins a "
             "nightly, and DIR/studio, which has a lock file"},
    {.name = "no-run", .help = "Only generate the roll, so that you can bisect it yourself"},
    {0},
};

const struct bb_cli_command bb_demo_command = {
    .name = "demo",
    .summary = "Generate a small failed roll and bisect it, offline",
    .details =
        "It makes an upstream with a C extension and nightly wheels, a downstream that pins it, "
        "and "
        "the log of a roll that failed, then bisects that as `bisectbot run` would. It needs git, "
        "a C compiler and Python with its headers.",
    .example = "bisectbot demo\nbisectbot demo --keep playground --markdown comment.md",
    .flags = flags,
    .takes = BB_TAKES_JSON | BB_TAKES_MARKDOWN,
    .run = run,
};
