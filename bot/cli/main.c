#include "commands.h"
#include "progress.h"

#include <fcntl.h>
#include <unistd.h>

/* Otherwise a file opened later, such as the database, could take a closed stream's number and be
 * printed into. */
static void open_standard_streams(void)
{
    int fd = 0;
    while (fd >= 0 && fd <= STDERR_FILENO)
        fd = open("/dev/null", O_RDWR);
    if (fd >= 0)
        close(fd);
}

static int print(struct bb_cli *cli, const char *text, struct bb_error *err)
{
    cli->given.len = 0;
    return bb_cli_write(cli, &(struct bb_cli_output){.terminal = text}, err);
}

static int dispatch(struct bb_cli *cli, const struct bb_texts *words, struct bb_error *err)
{
    if (bb_cli_parse(cli, words, err) < 0)
        return -1;
    if (!cli->command && bb_cli_has(cli, "version"))
        return print(cli, "bisectbot " BB_VERSION "\n", err);
    if (bb_cli_has(cli, "help"))
        return print(cli, bb_cli_help(cli->arena, cli->command), err);
    if (!cli->command)
        return print(cli, bb_cli_help(cli->arena, NULL), err) < 0 ? -1 : BB_EXIT_USAGE;
    if (bb_cli_check_outputs(cli, err) < 0)
        return -1;
    cli->progress->quiet = bb_cli_has(cli, "quiet");
    cli->progress->verbose = bb_cli_has(cli, "verbose");
    return cli->command->run(cli, err);
}

int main(int argc, char **argv)
{
    open_standard_streams();
    struct bb_arena arena = {0};
    struct bb_progress progress = {
        .terminal = bb_progress_is_terminal(STDERR_FILENO),
        .color = bb_progress_takes_color(STDERR_FILENO),
        .secrets = bb_cli_secrets(&arena),
    };
    struct bb_cli cli = {
        .arena = &arena,
        .sink = bb_progress_sink(&progress),
        .color = bb_progress_takes_color(STDOUT_FILENO),
        .progress = &progress,
    };
    struct bb_texts words = {0};
    for (int i = 1; i < argc; i++)
        BB_PUSH(&arena, &words, argv[i]);

    struct bb_error err = {0};
    int code = dispatch(&cli, &words, &err);
    bb_progress_clear(&progress);
    if (code < 0) {
        bb_progress_error(&progress, &err);
        code = err.kind == BB_ERROR_USAGE ? BB_EXIT_USAGE : BB_EXIT_FAULT;
    }
    bb_loop_free(cli.loop);
    bb_arena_release(&arena);
    return code;
}
