/* `bisectbot github`: one event, as GitHub Actions describes it. */
#include "cli.h"

#include "bisectbot/app/publish.h"
#include "bisectbot/base/buf.h"
#include "bisectbot/base/regex.h"
#include "bisectbot/base/units.h"
#include "bisectbot/git/repo.h"
#include "bisectbot/report/escape.h"
#include "bisectbot/triggers/triggers.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct bb_flag flags[] = {
    {.name = "time", .value = "DURATION", .help = "Stop with a partial report after this long"},
    {.name = "state-artifact",
     .value = "NAME",
     .help = "Restore the state from this artifact of an earlier run of the workflow"},
    {.name = "logs",
     .value = "DIR",
     .help = "Save the deciding trials' logs here, and link to this run's artifacts"},
    {0},
};

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static int read_trigger(struct bb_arena *arena, struct bb_trigger *trigger, struct bb_error *err)
{
    const char *name = variable("GITHUB_EVENT_NAME"), *path = variable("GITHUB_EVENT_PATH");
    const char *repo = variable("GITHUB_REPOSITORY"), *run = variable("GITHUB_RUN_ID");
    struct bb_bytes payload;
    if (!name || !path) {
        bb_fail_usage(err, "GITHUB_EVENT_NAME and GITHUB_EVENT_PATH do not describe an event");
        return bb_error_hint(err,
                             "this command is for GitHub Actions; by hand, use `bisectbot run`");
    }
    if (bb_file_read(arena, path, BB_PAYLOAD_MAX, &payload, err) < 0 ||
        bb_trigger_parse(arena, name, payload.data, payload.len, trigger, err) < 0) {
        err->kind = BB_ERROR_USAGE;
        return bb_error_wrap(err, "cannot read the event in %s", path);
    }
    if (repo)
        trigger->repo = repo;
    if (!bb_github_is_repo(trigger->repo))
        return bb_fail_usage(err, "GITHUB_REPOSITORY must be OWNER/NAME");
    if (trigger->kind == BB_TRIGGER_DISPATCH && run)
        trigger->id = bb_text_format(arena, "dispatch-%s", run);
    return 0;
}

static void use_checkout(struct bb_arena *arena, const char *dir,
                         struct bb_trigger_options *options)
{
    struct bb_repo *repo = NULL;
    struct bb_error ignored;
    options->git_dir = bb_path_join(arena, dir, ".git");
    if (bb_repo_open_checkout(dir, &repo, &ignored) < 0 || !repo)
        return;
    /* A linked work tree keeps its settings with the main one. */
    options->git_dir =
        bb_regex_capture(arena, "(?s)^(.*?)(?:/worktrees/[^/]+)?$", bb_repo_path(repo));
    /* Outside Actions nothing else may say where the repository is. */
    const char *url = bb_repo_remote_url(arena, repo);
    if (!variable("GITHUB_SERVER_URL"))
        options->git_url = url ? url : dir;
    bb_repo_free(repo);
}

static int read_options(struct bb_cli *cli, const struct bb_context *context, const char *repo,
                        struct bb_trigger_options *options, struct bb_error *err)
{
    const char *time = bb_cli_value(cli, "time"), *path = bb_cli_value(cli, "config");
    *options = (struct bb_trigger_options){
        .config_path = path,
        .config_dir = path || bb_config_find(cli->arena, context->dir) ? context->dir : NULL,
        .actions_run = variable("GITHUB_RUN_ID"),
        .runner_name = variable("RUNNER_NAME"),
        .runner_is_hosted = bb_text_equal(variable("RUNNER_ENVIRONMENT"), "github-hosted"),
        .state_artifact = bb_cli_value(cli, "state-artifact"),
        .logs_dir = bb_cli_value(cli, "logs"),
        .secrets = bb_cli_secrets(cli->arena)};
    use_checkout(cli->arena, context->dir, options);
    if (time && (!bb_duration_parse(time, &options->time_ms) || options->time_ms <= 0))
        return bb_fail_usage(err, "--time takes a duration such as 5h30m, not '%s'", time);
    return bb_github_access_from_env(cli->arena, repo, &options->access, err);
}

/* Other steps of the job add to the same files. */
static void append(struct bb_cli *cli, const char *variable_name, const char *text)
{
    const char *path = variable(variable_name);
    if (!path)
        return;
    int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    if (fd < 0 || !bb_fd_write(fd, text, strlen(text)))
        bb_warn(&cli->sink, "cannot write to %s, %s", variable_name, path);
    if (fd >= 0)
        close(fd);
}

static void put_output(struct bb_buf *outputs, const char *name, const char *value)
{
    /* A second line could set another output. */
    if (value)
        bb_buf_printf(outputs, "%s=%.*s\n", name, (int)strcspn(value, "\r\n"), value);
}

static void tell_actions(struct bb_cli *cli, const struct bb_trigger_result *result, bool failed)
{
    const struct bb_report *report = result->report;
    const struct bb_finding *finding =
        report && report->findings.len ? report->findings.items : NULL;
    struct bb_buf outputs = {0};
    put_output(&outputs, "status",
               report   ? bb_status_name(report->status)
               : failed ? "error"
                        : "no_job");
    put_output(&outputs, "comment-url", result->url);
    put_output(&outputs, "job", report ? report->job : NULL);
    put_output(&outputs, "cause", finding ? bb_cause_name(finding->cause) : NULL);
    put_output(&outputs, "culprit", finding ? finding->culprit.commit : NULL);
    append(cli, "GITHUB_OUTPUT", bb_buf_finish(&outputs, cli->arena));
    if (result->markdown)
        append(cli, "GITHUB_STEP_SUMMARY", result->markdown);
    else if (!failed)
        append(cli, "GITHUB_STEP_SUMMARY",
               bb_text_format(cli->arena, "bisectbot: %s.\n",
                              bb_markdown_text(cli->arena, result->summary)));
}

static int handle_event(struct bb_cli *cli, struct bb_error *err)
{
    struct bb_context context;
    struct bb_trigger trigger;
    struct bb_trigger_options options;
    struct bb_trigger_result result;
    struct bb_error write_error;
    if (read_trigger(cli->arena, &trigger, err) < 0 ||
        bb_cli_context(cli, BB_CONFIG_UNUSED, &context, err) < 0 ||
        read_options(cli, &context, trigger.repo, &options, err) < 0)
        return -1;
    int status = bb_trigger_handle(cli->arena, &context, &options, &trigger, &result, err);
    tell_actions(cli, &result, status < 0);
    /* A report that could not be posted is printed all the same. */
    if (result.report &&
        bb_cli_write_report(cli, result.report, status < 0 ? &write_error : err) < 0)
        return -1;
    if (status < 0)
        return -1;
    if (result.report)
        return (int)bb_cli_exit_code(result.report->status);
    bb_cli_print(cli, "%s\n", result.summary);
    return BB_EXIT_OK;
}

const struct bb_cli_command bb_github_command = {
    .name = "github",
    .summary = "Handle the event that GitHub Actions describes in the environment",
    .details =
        "Acts on workflow_run, issue_comment and workflow_dispatch, from GITHUB_EVENT_NAME, "
        "GITHUB_EVENT_PATH and GITHUB_REPOSITORY, with the token in GH_TOKEN or GITHUB_TOKEN. "
        "The configuration comes from the default branch, or from the branch of a dispatch, "
        "unless --config names a file. An event that calls for no job exits 0.",
    .example = "bisectbot github --time 5h30m",
    .flags = flags,
    .takes = BB_TAKES_ALL,
    .run = handle_event,
};

static int await_cancel(struct bb_cli *cli, struct bb_error *err)
{
    struct bb_context context;
    struct bb_post_target target;
    struct bb_cancel_watch watch = {0};
    if (!bb_text_to_count(cli->operands.items[1], &watch.since) ||
        !bb_text_to_count(cli->operands.items[2], &watch.after_comment))
        return bb_fail_usage(err, "the time and the comment must be numbers");
    if (bb_post_target_parse(cli->arena, cli->operands.items[0], &target, err) < 0 ||
        bb_cli_context(cli, BB_CONFIG_UNUSED, &context, err) < 0)
        return -1;
    watch.repo = target.repo;
    watch.issue = target.issue;
    return bb_await_cancel(&context, &target.access, &watch, err);
}

const struct bb_cli_command bb_await_cancel_command = {
    .name = "await-cancel",
    .summary = "Exit once someone with write access has said /bisect cancel",
    .usage = "OWNER/REPO#N SINCE AFTER-COMMENT",
    .min_operands = 3,
    .max_operands = 3,
    .example = "bisectbot await-cancel llvm/torch-mlir#1690 1741525200 0",
    .hidden = true,
    .run = await_cancel,
};

static int pack_state(struct bb_cli *cli, struct bb_error *err)
{
    struct bb_context context;
    struct bb_texts secrets = bb_cli_secrets(cli->arena);
    if (!bb_cli_has(cli, "state"))
        return bb_fail_usage(err, "this removes files, so --state must name the folder");
    if (bb_cli_context(cli, BB_CONFIG_UNUSED, &context, err) < 0)
        return -1;
    return bb_state_pack(cli->arena, &context, &secrets, err);
}

const struct bb_cli_command bb_pack_state_command = {
    .name = "pack-state",
    .summary = "Reduce a state folder to what the Action uploads",
    .example = "bisectbot pack-state --state state",
    .takes = BB_TAKES_STATE,
    .hidden = true,
    .run = pack_state,
};

static int report_unsaved(struct bb_cli *cli, struct bb_error *err)
{
    struct bb_context context;
    struct bb_post_target target;
    if (bb_post_target_parse(cli->arena, cli->operands.items[0], &target, err) < 0 ||
        bb_cli_context(cli, BB_CONFIG_UNUSED, &context, err) < 0)
        return -1;
    struct bb_thread thread = {.github = bb_github_new(context.loop, &context.sink, &target.access),
                               .repo = target.repo,
                               .issue = target.issue};
    int status = bb_state_report_unsaved(cli->arena, &thread, cli->operands.items[1], err);
    bb_github_free(thread.github);
    return status;
}

const struct bb_cli_command bb_report_unsaved_command = {
    .name = "report-unsaved",
    .summary = "Say in the bot's comment that a run could not upload its state",
    .usage = "OWNER/REPO#N RUN",
    .min_operands = 2,
    .max_operands = 2,
    .example = "bisectbot report-unsaved llvm/torch-mlir#1690 123456789",
    .hidden = true,
    .run = report_unsaved,
};
