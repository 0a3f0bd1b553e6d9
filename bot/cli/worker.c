#include "cli.h"

#include "bisectbot/runner/child.h"

#include <unistd.h>

static const struct bb_flag flags[] = {
    {.name = "ssh", .value = "ADDRESS", .help = "Only join stdin and stdout to a command there"},
    {.name = "command", .value = "TEXT", .help = "With --ssh: that command"},
    {.name = "key", .value = "FILE", .help = "With --ssh: the private key"},
    {.name = "known-hosts", .value = "FILE", .help = "With --ssh: the host keys"},
    {0},
};

static int run(struct bb_cli *cli, struct bb_error *err)
{
    struct bb_ssh_options ssh = {.address = bb_cli_value(cli, "ssh"),
                                 .key = bb_cli_value(cli, "key"),
                                 .known_hosts = bb_cli_value(cli, "known-hosts"),
                                 .command = bb_cli_value(cli, "command")};
    if (isatty(STDIN_FILENO) || !ssh.address != !ssh.command) {
        bb_fail_usage(err, "`bisectbot worker` is for bisectbot itself to start");
        return bb_error_hint(err, "to try the runners, use `bisectbot doctor`");
    }
    return ssh.address ? bb_child_ssh(&ssh, err) : bb_child_serve(err);
}

const struct bb_cli_command bb_worker_command = {
    .name = "worker",
    .summary = "Run builds and tests for another bisectbot, which speaks to it on stdin and stdout",
    .example = "bisectbot worker",
    .flags = flags,
    .hidden = true,
    .run = run,
};
