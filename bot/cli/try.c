#include "cli.h"

#include "bisectbot/app/try.h"

static int run(struct bb_cli *cli, struct bb_error *err)
{
    struct bb_context context;
    struct bb_try_outcome outcome;
    struct bb_log_printer printer = bb_cli_log_printer(cli);
    struct bb_try_options options = {.refs = cli->operands,
                                     .downstream = bb_cli_value(cli, "downstream"),
                                     .reverts = bb_cli_values(cli, "revert"),
                                     .tests = bb_cli_values(cli, "test"),
                                     .build = bb_cli_has(cli, "build"),
                                     .shell = bb_cli_has(cli, "shell"),
                                     .printer = &printer};
    if (bb_cli_context(cli, BB_CONFIG_REQUIRED, &context, err) < 0 ||
        bb_try(cli->arena, &context, &options, &outcome, err) < 0)
        return -1;
    if (options.shell && outcome.step == BB_STEP_RUN)
        return BB_EXIT_OK;
    if (outcome.ending == BB_ENDED_PASSED) {
        bb_cli_print(cli, "%s passes.\n", outcome.candidate);
        return BB_EXIT_OK;
    }
    bb_cli_print(cli, "%s %s: %s\n", outcome.candidate,
                 outcome.tested ? "fails" : "cannot be tested", outcome.reason);
    return outcome.tested ? BB_EXIT_CANDIDATE_FAILS : BB_EXIT_INCONCLUSIVE;
}

static const struct bb_flag flags[] = {
    {.name = "shell", .help = "Open a shell where test.run would start"},
    {.name = "test",
     .value = "NAME",
     .help = "Give this test's id to test.run, in BISECT_TESTS",
     .repeats = true},
    {.name = "build", .help = "Build the commit, even if a wheel could stand in for it"},
    {.name = "revert",
     .value = "COMMIT",
     .help = "Revert this commit of the upstream first",
     .repeats = true},
    {.name = "downstream", .value = "COMMIT", .help = "Test this commit of your own project"},
    {.name = "variant", .value = "NAME", .help = "Use this variant of the configuration"},
    {0},
};

const struct bb_cli_command bb_try_command = {
    .name = "try",
    .summary = "Run the tests on one candidate, as a trial would",
    .usage = "[REF]...",
    .max_operands = SIZE_MAX,
    .details =
        "A REF is the upstream's commit, tag, branch or version, or a nightly's date. It may "
        "also be PACKAGE==VERSION, PACKAGE@COMMIT or SUBMODULE@COMMIT. Whatever you do not "
        "name stays as it is pinned.\n\n"
        "The exit code is 0 if the tests pass, 5 if they fail, and 3 if the candidate cannot "
        "be tested.",
    .example = "bisectbot try 9be1d20\nbisectbot try 2.3.0.dev20240309 --shell\n"
               "bisectbot try numpy==2.0.0 --test tests/test_io.py::test_load",
    .flags = flags,
    .takes = BB_TAKES_CONFIG | BB_TAKES_STATE,
    .run = run,
};
