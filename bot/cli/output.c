/* Results: on stdout, and in the files of --json and --markdown. */
#include "commands.h"
#include "progress.h"

#include "bisectbot/os/file.h"
#include "bisectbot/report/escape.h"
#include "bisectbot/report/report.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *const formats[] = {"json", "markdown"};

static bool is_stdout(const char *path)
{
    return bb_text_equal(path, "-") || bb_text_equal(path, "/dev/stdout");
}

bool bb_cli_stdout_is_taken(const struct bb_cli *cli)
{
    return is_stdout(bb_cli_value(cli, "json")) || is_stdout(bb_cli_value(cli, "markdown"));
}

/* Sets errno if not. Folders that are missing will be made. */
static bool can_write(struct bb_arena *arena, const char *path)
{
    if (bb_dir_exists(path) || bb_text_ends(path, "/")) {
        errno = EISDIR;
        return false;
    }
    while (access(path, W_OK) < 0) {
        const char *parent = bb_path_parent(arena, path);
        if (errno != ENOENT || bb_text_equal(parent, path))
            return false;
        path = parent;
    }
    return true;
}

static bool is_same_file(const char *one, const char *other)
{
    struct stat a, b;
    return other && stat(one, &a) == 0 && stat(other, &b) == 0 && S_ISREG(a.st_mode) &&
           a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static bool is_input(const struct bb_cli *cli, const char *path)
{
    static const char *const inputs[] = {"log", "baseline", "config"};
    for (size_t i = 0; i < BB_COUNT(inputs); i++)
        if (is_same_file(path, bb_cli_value(cli, inputs[i])))
            return true;
    return (cli->operands.len && is_same_file(path, cli->operands.items[0])) ||
           is_same_file(path, bb_config_find(cli->arena, "."));
}

int bb_cli_check_outputs(const struct bb_cli *cli, struct bb_error *err)
{
    const char *json = bb_cli_value(cli, "json"), *markdown = bb_cli_value(cli, "markdown");
    if (json && (bb_text_equal(json, markdown) || (is_stdout(json) && is_stdout(markdown)))) {
        bb_error_set(err, BB_ERROR_USAGE, "--json and --markdown both name '%s'", json);
        return bb_error_hint(err, "give each a file of its own");
    }
    for (size_t i = 0; i < BB_COUNT(formats); i++) {
        const char *path = bb_cli_value(cli, formats[i]);
        if (!path || is_stdout(path))
            continue;
        if (is_input(cli, path))
            bb_fail_usage(err, "--%s would overwrite '%s', which is an input", formats[i], path);
        else if (can_write(cli->arena, path))
            continue;
        else
            bb_error_set_errno(err, "cannot write '%s'", path);
        err->kind = BB_ERROR_USAGE;
        return bb_error_hint(err, "give --%s another file, or - for stdout", formats[i]);
    }
    return 0;
}

static int write_stdout(struct bb_cli *cli, const char *text, struct bb_error *err)
{
    bb_progress_clear(cli->progress);
    /* A reader that has seen enough, such as head, is no fault. */
    if (!bb_fd_write(STDOUT_FILENO, text, strlen(text)) && errno != EPIPE)
        return bb_fail_errno(err, "cannot write to stdout");
    return 0;
}

/* A file that is there is written in place: it may be a pipe, a device, a link or a mount. */
static int write_file(const char *path, const char *text, struct bb_error *err)
{
    int fd = open(path, O_WRONLY | O_TRUNC | O_CLOEXEC);
    if (fd < 0 && errno == ENOENT)
        return bb_file_write(path, text, strlen(text), err);
    if (fd < 0)
        return bb_fail_errno(err, "cannot write '%s'", path);
    int status =
        bb_fd_write(fd, text, strlen(text)) ? 0 : bb_fail_errno(err, "cannot write '%s'", path);
    close(fd);
    return status;
}

static int write_to(struct bb_cli *cli, const char *path, const char *text, struct bb_error *err)
{
    if (!path || !text)
        return 0;
    text = bb_redact_values(cli->arena, text, &cli->progress->secrets);
    return is_stdout(path) ? write_stdout(cli, text, err) : write_file(path, text, err);
}

int bb_cli_write(struct bb_cli *cli, const struct bb_cli_output *output, struct bb_error *err)
{
    /* One that fails does not keep the result from the others. */
    int terminal = write_to(cli, bb_cli_stdout_is_taken(cli) ? NULL : "-", output->terminal, err);
    int json = write_to(cli, bb_cli_value(cli, "json"), output->json, err);
    int markdown = write_to(cli, bb_cli_value(cli, "markdown"), output->markdown, err);
    return terminal < 0 || json < 0 || markdown < 0 ? -1 : 0;
}

int bb_cli_write_report(struct bb_cli *cli, const struct bb_report *report, struct bb_error *err)
{
    struct bb_render_options options = {.secrets = cli->progress->secrets, .color = cli->color};
    struct bb_cli_output output = {.terminal = bb_report_terminal(cli->arena, report, &options)};
    if (bb_cli_has(cli, "json"))
        output.json = bb_report_json(cli->arena, report);
    if (bb_cli_has(cli, "markdown"))
        output.markdown = bb_report_markdown(cli->arena, report, &options);
    return bb_cli_write(cli, &output, err);
}

void bb_cli_print(struct bb_cli *cli, const char *format, ...)
{
    struct bb_error err;
    va_list arguments;
    va_start(arguments, format);
    const char *text = bb_text_vformat(cli->arena, format, arguments);
    va_end(arguments);
    struct bb_cli_output output = {.terminal = bb_escape_terminal(cli->arena, text)};
    if (bb_cli_write(cli, &output, &err) < 0)
        bb_progress_error(cli->progress, &err);
}

static void print_log(void *context, const char *text)
{
    struct bb_cli *cli = context;
    bb_progress_clear(cli->progress);
    if (!bb_fd_write(STDOUT_FILENO, text, strlen(text)))
        bb_loop_interrupt(cli->loop);
}

struct bb_log_printer bb_cli_log_printer(struct bb_cli *cli)
{
    return (struct bb_log_printer){print_log, cli, cli->progress->secrets};
}

struct bb_texts bb_cli_output_files(const struct bb_cli *cli)
{
    struct bb_texts files = {0};
    for (size_t i = 0; i < BB_COUNT(formats); i++) {
        const char *path = bb_cli_value(cli, formats[i]);
        char dir[PATH_MAX];
        if (!path || is_stdout(path))
            continue;
        if (realpath(bb_path_parent(cli->arena, path), dir))
            BB_PUSH(cli->arena, &files, bb_path_join(cli->arena, dir, bb_path_name(path)));
        else if (getcwd(dir, sizeof(dir)))
            BB_PUSH(cli->arena, &files, bb_path_join(cli->arena, dir, path));
    }
    return files;
}

enum bb_exit_code bb_cli_exit_code(enum bb_status status)
{
    switch (status) {
    case BB_STATUS_EXPLAINED:
    case BB_STATUS_PLANNED:
        return BB_EXIT_OK;
    case BB_STATUS_NOTHING_FAILS:
        return BB_EXIT_NOTHING_FAILS;
    case BB_STATUS_RUNNING:
    case BB_STATUS_INCONCLUSIVE:
    case BB_STATUS_STOPPED:
        break;
    }
    return BB_EXIT_INCONCLUSIVE;
}
