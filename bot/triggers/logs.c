/* Gets the logs that a job starts from. */
#include "context.h"

#include "bisectbot/net/http.h"
#include "bisectbot/net/url.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum {
    LOG_MAX = 1 << 30
};

struct joined {
    int fd;
    bool failed;
};

static bool append(void *context, const char *data, size_t len)
{
    struct joined *joined = context;
    joined->failed |= !bb_fd_write(joined->fd, data, len);
    return !joined->failed;
}

static int append_log(struct bb_trigger_context *ctx, const struct bb_ci_run_job *job,
                      struct joined *joined, bool *found, struct bb_error *err)
{
    const char *part = bb_text_format(ctx->arena, "%s/%lld.log", ctx->folder, (long long)job->id);
    if (bb_github_job_log(ctx->github, ctx->repo, job->id, part, found, err) < 0)
        return -1;
    if (!*found)
        return 0;
    if (bb_file_stream(part, append, joined, err) < 0)
        return -1;
    if (!append(joined, "\n", 1))
        return bb_fail_errno(err, "cannot save the log of the job '%s'", job->name);
    return bb_tree_remove(part, err);
}

int bb_logs_of_jobs(struct bb_trigger_context *ctx, const struct bb_ci_run_jobs *jobs,
                    const char *name, const char **path, struct bb_error *err)
{
    const char *file = bb_path_join(ctx->arena, ctx->folder, name);
    struct joined joined = {.fd = open(file, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600)};
    if (joined.fd < 0)
        return bb_fail_errno(err, "cannot write '%s'", file);
    int status = 0;
    *path = NULL;
    for (size_t i = 0; status == 0 && i < jobs->len; i++) {
        bool found = false;
        status = append_log(ctx, &jobs->items[i], &joined, &found, err);
        *path = found ? file : *path;
    }
    close(joined.fd);
    return status;
}

/* A host that is listed without a port stands for the usual one alone. */
static bool is_log_host(void *context, const char *url)
{
    const struct bb_trigger_context *ctx = context;
    const struct bb_texts *hosts = &ctx->config.github.log_hosts;
    const char *origin = bb_url_origin(ctx->arena, url);
    for (size_t i = 0; origin && i < hosts->len; i++) {
        const char *listed = bb_text_format(ctx->arena, "%.*s://%s/", (int)strcspn(origin, ":"),
                                            origin, hosts->items[i]);
        if (bb_text_equal(bb_url_origin(ctx->arena, listed), origin))
            return true;
    }
    return false;
}

int bb_logs_from_url(struct bb_trigger_context *ctx, const char *url, const char **path,
                     struct bb_error *err)
{
    const char *shown = bb_url_shown(ctx->arena, url);
    if (!is_log_host(ctx, url)) {
        bb_fail_usage(err, "logs may not be read from %s", shown);
        return bb_error_hint(err, "add its host to github.log_hosts on the default branch");
    }
    *path = bb_path_join(ctx->arena, ctx->folder, "failed.log");
    struct bb_http_request request = {.url = url,
                                      .max_bytes = LOG_MAX,
                                      .allow_redirect = is_log_host,
                                      .redirect_context = ctx,
                                      .file = *path};
    struct bb_http_response response = {0};
    struct bb_http *http = bb_http_new(ctx->base.loop, &ctx->base.sink);
    int status = bb_http_send(ctx->arena, http, &request, &response, err);
    bb_http_free(http);
    if (status < 0 || response.status / 100 == 2)
        return status;
    bb_fail_usage(err, "%s answered %d", shown, response.status);
    return bb_error_hint(err, "give the address of the plain text, readable without logging in");
}
