/* `bisectbot serve`, and the two hidden commands that are its workers. */
#include "cli.h"
#include "progress.h"

#include "bisectbot/server/server.h"

#include <stdlib.h>

enum {
    WORKERS_MAX = 64
};

static const struct bb_flag flags[] = {
    {.name = "listen", .value = "HOST:PORT", .help = "Where to listen (default: 127.0.0.1:8080)"},
    {.name = "metrics-listen",
     .value = "HOST:PORT",
     .help = "Also serve /metrics, at this address alone"},
    {.name = "repo",
     .value = "OWNER/NAME",
     .help = "A repository to work for; all others are refused",
     .repeats = true},
    {.name = "workers", .value = "N", .help = "How many jobs may run at once (default: 1)"},
    {0},
};

static int read_repos(const struct bb_cli *cli, struct bb_texts *repos, struct bb_error *err)
{
    struct bb_github_access access;
    *repos = bb_cli_values(cli, "repo");
    if (!repos->len) {
        bb_fail_usage(err, "the server has no repository to work for");
        return bb_error_hint(err, "name each one with --repo OWNER/NAME");
    }
    for (size_t i = 0; i < repos->len; i++)
        if (!bb_github_is_repo(repos->items[i]))
            return bb_fail_usage(err, "--repo takes OWNER/NAME, not '%s'", repos->items[i]);
    if (bb_github_access_from_env(cli->arena, repos->items[0], &access, err) < 0 ||
        bb_github_need_credentials(&access, err) < 0)
        return -1;
    return bb_github_check_app_key(&access, err);
}

static int pass_on_flags(struct bb_cli *cli, struct bb_texts *words, struct bb_error *err)
{
    const struct bb_config *config = NULL;
    const char *path = bb_cli_value(cli, "config");
    if (path) {
        /* Each job reads it afresh, but a mistake should show now. */
        if (bb_cli_config(cli, BB_CONFIG_REQUIRED, &config, err) < 0)
            return -1;
        BB_PUSH(cli->arena, words, "--config");
        BB_PUSH(cli->arena, words, path);
    }
    if (bb_cli_has(cli, "verbose"))
        BB_PUSH(cli->arena, words, "--verbose");
    return 0;
}

/* The line has its own "warning:", after the time. */
static void log_line(void *context, enum bb_event_kind kind, const char *line)
{
    const struct bb_cli *cli = context;
    if (kind == BB_EVENT_WARNING || !bb_cli_has(cli, "quiet"))
        bb_sink_say(&cli->sink, kind == BB_EVENT_DETAIL ? kind : BB_EVENT_INFO, "%s", line);
}

static int serve(struct bb_cli *cli, struct bb_error *err)
{
    const char *listen = bb_cli_value(cli, "listen"), *secret = getenv("BISECTBOT_WEBHOOK_SECRET");
    struct bb_server_options options = {.listen = listen ? listen : "127.0.0.1:8080",
                                        .metrics_listen = bb_cli_value(cli, "metrics-listen"),
                                        .log = log_line,
                                        .log_context = cli,
                                        .secret = bb_text_trim(cli->arena, secret ? secret : "")};
    struct bb_context context;
    int64_t workers = 1;
    if (!*options.secret) {
        bb_fail_usage(err, "the server has no secret, so anyone could pretend to be GitHub");
        return bb_error_hint(err, "set BISECTBOT_WEBHOOK_SECRET to the webhook's secret; "
                                  "`openssl rand -hex 32` makes one");
    }
    if (read_repos(cli, &options.repos, err) < 0 ||
        bb_cli_count(cli, "workers", 1, WORKERS_MAX, &workers, err) < 0 ||
        pass_on_flags(cli, &options.flags, err) < 0 ||
        bb_cli_context(cli, BB_CONFIG_UNUSED, &context, err) < 0)
        return -1;
    options.workers = (size_t)workers;
    cli->progress->quiet = false; /* log_line sees to that */
    return bb_serve(&context, &options, err);
}

const struct bb_cli_command bb_serve_command = {
    .name = "serve",
    .summary = "Run the bot as a server that takes webhooks",
    .details =
        "Answers POST /webhook and GET /healthz. It needs BISECTBOT_WEBHOOK_SECRET, and either "
        "GH_TOKEN or a GitHub App's BISECTBOT_APP_ID and BISECTBOT_APP_KEY_FILE. Each "
        "repository's configuration comes from its default branch, unless --config gives "
        "one for all.",
    .example = "bisectbot serve --listen 127.0.0.1:8080 --repo llvm/torch-mlir",
    .flags = flags,
    .takes = BB_TAKES_CONFIG | BB_TAKES_STATE,
    .run = serve,
};

static struct bb_trigger_options worker_options(struct bb_cli *cli,
                                                const struct bb_context *context)
{
    const char *path = bb_cli_value(cli, "config");
    return (struct bb_trigger_options){.config_path = path,
                                       .config_dir = path ? context->dir : NULL,
                                       .secrets = bb_cli_secrets(cli->arena)};
}

static int deliver(struct bb_cli *cli, struct bb_error *err)
{
    struct bb_context context;
    int64_t id = 0;
    if (!bb_text_to_count(cli->operands.items[0], &id))
        return bb_fail_usage(err, "'%s' is not a delivery's number", cli->operands.items[0]);
    if (bb_cli_context(cli, BB_CONFIG_UNUSED, &context, err) < 0)
        return -1;
    return bb_deliver(&context, worker_options(cli, &context), id, err);
}

const struct bb_cli_command bb_deliver_command = {
    .name = "deliver",
    .summary = "Handle one delivery from the server's queue",
    .usage = "ID",
    .min_operands = 1,
    .max_operands = 1,
    .example = "bisectbot deliver 12",
    .takes = BB_TAKES_CONFIG | BB_TAKES_STATE,
    .hidden = true,
    .run = deliver,
};

static int catch_up(struct bb_cli *cli, struct bb_error *err)
{
    struct bb_context context;
    const char *repo = cli->operands.items[0];
    if (!bb_github_is_repo(repo))
        return bb_fail_usage(err, "'%s' is not OWNER/NAME", repo);
    if (bb_cli_context(cli, BB_CONFIG_UNUSED, &context, err) < 0)
        return -1;
    return bb_catch_up(&context, worker_options(cli, &context), repo, err);
}

const struct bb_cli_command bb_catch_up_command = {
    .name = "catch-up",
    .summary = "Add the events that the server missed to its queue",
    .usage = "OWNER/NAME",
    .min_operands = 1,
    .max_operands = 1,
    .example = "bisectbot catch-up llvm/torch-mlir",
    .takes = BB_TAKES_CONFIG | BB_TAKES_STATE,
    .hidden = true,
    .run = catch_up,
};
