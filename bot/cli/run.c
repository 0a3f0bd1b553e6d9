#include "cli.h"

#include "bisectbot/app/bisect.h"
#include "bisectbot/app/publish.h"
#include "bisectbot/os/file.h"

static const char *path_flag(struct bb_cli *cli, const struct bb_context *context, const char *name)
{
    const char *path = bb_cli_value(cli, name);
    return !path || bb_text_equal(path, "-") ? path : bb_path_join(cli->arena, context->dir, path);
}

/* The ends are part of a dry run's result, which may go no further than them. */
static void print_end(void *context, const char *line)
{
    struct bb_cli *cli = context;
    if (bb_cli_stdout_is_taken(cli))
        bb_info(&cli->sink, "%s", line);
    else
        bb_cli_print(cli, "%s\n", line);
}

static int read_options(struct bb_cli *cli, const struct bb_context *context,
                        struct bb_bisect_options *options, struct bb_error *err)
{
    const char *find = bb_cli_value(cli, "find");
    int64_t jobs = 0;
    if (bb_cli_count(cli, "jobs", 1, BB_JOBS_MAX, &jobs, err) < 0)
        return -1;
    *options = (struct bb_bisect_options){
        .log = path_flag(cli, context, "log"),
        .baseline = path_flag(cli, context, "baseline"),
        .config_path = bb_cli_value(cli, "config"),
        .good = bb_cli_value(cli, "good"),
        .bad = bb_cli_value(cli, "bad"),
        .last_green = bb_cli_value(cli, "last-green"),
        .skip = bb_cli_values(cli, "skip"),
        .tests = bb_cli_values(cli, "test"),
        .exclude = bb_cli_output_files(cli),
        .find_fix = bb_text_equal(find, "fix"),
        .prove = bb_cli_has(cli, "prove"),
        .dry_run = bb_cli_has(cli, "dry-run"),
        .fresh = bb_cli_has(cli, "fresh"),
        .jobs = (size_t)jobs,
        .on_end = bb_cli_has(cli, "dry-run") ? print_end : NULL,
        .progress_context = cli,
    };
    if (!find || options->find_fix || bb_text_equal(find, "break"))
        return 0;
    bb_fail_usage(err, "--find does not take '%s'", find);
    return bb_error_hint(err, "use --find break or --find fix");
}

/* A comment that cannot be posted must not cost the report, so this only warns. */
static void check_target(struct bb_cli *cli, const struct bb_context *context,
                         const struct bb_post_target *target)
{
    struct bb_error err;
    if (bb_post_target_check(context, target, &err) < 0)
        bb_warn(&cli->sink, "posting is likely to fail: %s", bb_error_line(cli->arena, &err));
}

static int post(struct bb_cli *cli, const struct bb_context *context,
                const struct bb_post_target *target, const struct bb_report *report,
                struct bb_error *err)
{
    const char *url = NULL;
    if (bb_publish(cli->arena, context, target, report, &url, err) < 0) {
        if (!*err->hint)
            bb_error_set_hint(
                err, "run the same command again to post it; no finished trial is repeated");
        return bb_error_wrap(err, "the report is stored as job %s, but was not posted",
                             report->job ? report->job : "(none)");
    }
    bb_info(&cli->sink, "posted %s", url ? url : "the comment");
    return 0;
}

static int run(struct bb_cli *cli, struct bb_error *err)
{
    struct bb_context context;
    struct bb_bisect_options options;
    struct bb_post_target target = {0};
    struct bb_report report;
    if (bb_cli_context(cli, BB_CONFIG_REQUIRED, &context, err) < 0 ||
        read_options(cli, &context, &options, err) < 0)
        return -1;
    const char *issue = bb_cli_value(cli, "post");
    if (issue && bb_post_target_parse(cli->arena, issue, &target, err) < 0)
        return -1;
    target.secrets = bb_cli_secrets(cli->arena);
    bool posts = issue && !options.dry_run;
    if (posts)
        check_target(cli, &context, &target);
    if (bb_bisect(cli->arena, &context, &options, &report, err) < 0 ||
        bb_cli_write_report(cli, &report, err) < 0 ||
        (posts && post(cli, &context, &target, &report, err) < 0))
        return -1;
    return (int)bb_cli_exit_code(report.status);
}

static const struct bb_flag flags[] = {
    {.name = "log", .value = "FILE", .help = "The failed CI job's log, or - to read it from stdin"},
    {.name = "good", .value = "REF", .help = "A revision that passes (default: the committed pin)"},
    {.name = "bad",
     .value = "REF",
     .help = "A revision that fails (default: the one in the log, else an uncommitted pin, else "
             "the newest nightly)"},
    {.name = "last-green",
     .value = "COMMIT",
     .help = "The commit of your own project that last passed"},
    {.name = "find",
     .value = "break|fix",
     .help =
         "Look for the change that broke the tests (the default), or for the one that fixed them"},
    {.name = "baseline", .value = "LOG", .help = "The log of the last CI job that passed"},
    {.name = "skip", .value = "REF|A..B", .help = "Do not try these commits", .repeats = true},
    {.name = "test",
     .value = "NAME",
     .help = "Follow only the tests whose id contains NAME",
     .repeats = true},
    {.name = "variant", .value = "NAME", .help = "Use this variant of the configuration"},
    {.name = "jobs", .value = "N", .help = "Run up to N trials at once"},
    {.name = "prove",
     .help = "Test the culprit's revert and look for a later fix, even if that takes a build"},
    {.name = "fresh",
     .help = "Run the tests again instead of using stored results. Builds are reused"},
    {.name = "dry-run",
     .help = "Show the range, the suspects and the expected cost, without building or testing"},
    {.name = "post",
     .value = "OWNER/REPO#N",
     .help = "Post the report on this issue or pull request, with the token in GH_TOKEN"},
    {0},
};

const struct bb_cli_command bb_run_command = {
    .name = "run",
    .summary = "Find the commit or the package that broke a roll",
    .details = "REF is a commit, a tag, a branch, a wheel's version or a nightly's date. To resume "
               "a job that stopped, run the same command again.\n\nThe exit code is 0 if every "
               "failure is explained, 3 if one is not, and 4 if nothing fails.",
    .example = "bisectbot run --log roll.log --post llvm/torch-mlir#1690",
    .flags = flags,
    .takes = BB_TAKES_ALL,
    .run = run,
};
