#include "cli.h"

#include "bisectbot/app/gc.h"
#include "bisectbot/base/units.h"

static void print_amount(struct bb_cli *cli, const char *verb, const struct bb_gc_amount *amount,
                         const char *noun)
{
    bb_cli_print(cli, "%s %zu %s%s (%s)\n", verb, amount->count, noun,
                 bb_text_plural(amount->count), bb_size_text(cli->arena, amount->bytes));
}

static void print_result(struct bb_cli *cli, const struct bb_gc_options *options,
                         const struct bb_gc_result *result)
{
    const char *verb = options->dry_run ? "Would remove" : "Removed";
    if (result->blobs.count)
        print_amount(cli, verb, &result->blobs, "cached file");
    if (result->leftovers.count)
        print_amount(cli, verb, &result->leftovers, "partial file");
    if (result->work.count)
        print_amount(cli, verb, &result->work, "work folder");
    bb_cli_print(cli, "The cache %s %s in %zu file%s; its limit is %s\n",
                 options->dry_run ? "would hold" : "holds",
                 bb_size_text(cli->arena, result->kept.bytes), result->kept.count,
                 bb_text_plural(result->kept.count), bb_size_text(cli->arena, options->max_bytes));
    if (result->kept.bytes > options->max_bytes)
        bb_cli_print(cli,
                     "The remaining files are pinned wheels, or are needed by an unfinished job\n");
}

static int run(struct bb_cli *cli, struct bb_error *err)
{
    struct bb_context context;
    struct bb_gc_result result;
    struct bb_gc_options options = {.all_idle = bb_cli_has(cli, "idle"),
                                    .dry_run = bb_cli_has(cli, "dry-run")};
    const char *size = bb_cli_value(cli, "max-size");
    if (size && !bb_size_parse(size, &options.max_bytes)) {
        bb_fail_usage(err, "'%s' is not a size", size);
        return bb_error_hint(err, "write it like --max-size 20G or --max-size 500M");
    }
    if (bb_cli_context(cli, size ? BB_CONFIG_UNUSED : BB_CONFIG_OPTIONAL, &context, err) < 0)
        return -1;
    if (!size)
        options.max_bytes = bb_gc_limit(&context);
    if (bb_gc(&context, &options, &result, err) < 0)
        return -1;
    print_result(cli, &options, &result);
    return BB_EXIT_OK;
}

static const struct bb_flag flags[] = {
    {.name = "max-size", .value = "SIZE", .help = "Trim to this size (default: cache.max_size)"},
    {.name = "idle",
     .help = "Also remove every work folder and partial download that is not in use"},
    {.name = "dry-run", .help = "Say what would be removed, and remove nothing"},
    {0},
};

const struct bb_cli_command bb_gc_command = {
    .name = "gc",
    .summary = "Free disk space by trimming the cache",
    .details =
        "It removes the wheels and builds that were used longest ago, partial downloads that are "
        "a week old, and work folders that have been idle for two weeks. It keeps the pinned "
        "wheel and whatever a running job needs. Every job does this when it ends.",
    .example = "bisectbot gc --max-size 5G --idle",
    .flags = flags,
    .takes = BB_TAKES_CONFIG | BB_TAKES_STATE,
    .run = run,
};
