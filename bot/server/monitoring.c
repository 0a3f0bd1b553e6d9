/* /healthz and /metrics. */
#include "parts.h"

#include "bisectbot/base/buf.h"
#include "bisectbot/os/file.h"
#include "bisectbot/store/totals.h"

#include <microhttpd.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

enum {
    DISK_NEEDED_BYTES = 64 << 20 /* with less, no trial can be installed */
};

struct health {
    struct bb_queue_counts counts;
    struct bb_token_records tokens;
    int64_t free_bytes;
    const char *problem; /* anyone may read it; NULL if there is none */
};

static int check_health(struct bb_arena *arena, const struct bb_server *server,
                        struct health *health, struct bb_error *err)
{
    struct statvfs disk = {0};
    *health = (struct health){0};
    if (bb_queue_count(server->queue, &health->counts, err) < 0 ||
        bb_queue_list_tokens(arena, server->queue, &health->tokens, err) < 0)
        return -1;
    if (server->cannot_start_workers)
        health->problem = "the server cannot start its workers";
    BB_EACH (const struct bb_token_record, token, &health->tokens)
        if (token->refused)
            health->problem = "the API refuses the token";
    bool readable = statvfs(server->context->state_dir, &disk) == 0;
    health->free_bytes = (int64_t)(disk.f_bavail * disk.f_frsize);
    if (!readable || (disk.f_flag & ST_RDONLY))
        health->problem = "the state folder cannot be written";
    else if (health->free_bytes < DISK_NEEDED_BYTES || (disk.f_files && !disk.f_favail))
        health->problem = "the state folder's disk is full";
    return 0;
}

struct bb_answer bb_health_answer(struct bb_arena *arena, const struct bb_server *server)
{
    struct health health;
    struct bb_error err;
    if (check_health(arena, server, &health, &err) < 0) {
        bb_warn(&server->context->sink, "%s", bb_error_line(arena, &err));
        health.problem = "the queue cannot be used";
    }
    const struct bb_queue_counts *counts = &health.counts;
    return (struct bb_answer){
        .status = health.problem ? MHD_HTTP_SERVICE_UNAVAILABLE : MHD_HTTP_OK,
        .type = "application/json",
        .text = bb_text_format(
            arena, "{\"waiting\": %lld, \"running\": %lld, \"done\": %lld, \"failed\": %lld%s}",
            (long long)counts->waiting, (long long)counts->running, (long long)counts->done,
            (long long)counts->failed,
            health.problem ? bb_text_format(arena, ", \"problem\": \"%s\"", health.problem) : "")};
}

/* Every metric is a gauge, since `fresh` and the queue's tidying take rows away. No label's value
 * can hold a character that needs escaping. */
struct page {
    struct bb_buf text;
    const char *name, *label;
};

static void begin(struct page *page, const char *name, const char *label, const char *help)
{
    page->name = name;
    page->label = label;
    bb_buf_printf(&page->text, "%s# HELP bisectbot_%s %s\n# TYPE bisectbot_%s gauge",
                  page->text.len ? "\n" : "", name, help, name);
}

static void put(struct page *page, const char *label_value, double value)
{
    bb_buf_printf(&page->text, "\nbisectbot_%s", page->name);
    if (label_value)
        bb_buf_printf(&page->text, "{%s=\"%s\"}", page->label, label_value);
    bb_buf_printf(&page->text, " %.15g", value);
}

static void put_totals(struct page *page, const struct bb_totals *totals, bool seconds)
{
    BB_EACH (const struct bb_total, total, totals)
        put(page, total->name, seconds ? (double)total->ms / 1000 : (double)total->count);
}

static int64_t cache_bytes(struct bb_arena *arena, const char *state_dir)
{
    const char *dir = bb_path_join(arena, state_dir, "blobs");
    struct bb_texts names = {0};
    struct bb_error ignored;
    struct stat info;
    int64_t bytes = 0;
    bb_dir_list(arena, dir, &names, &ignored);
    BB_EACH (const char *, name, &names)
        if (lstat(bb_path_join(arena, dir, *name), &info) == 0)
            bytes += info.st_size;
    return bytes;
}

struct bb_answer bb_metrics_answer(struct bb_arena *arena, const struct bb_server *server)
{
    const struct bb_context *context = server->context;
    struct health health;
    struct bb_store_totals totals = {0};
    struct bb_error err;
    int status = check_health(arena, server, &health, &err);
    struct bb_store *store =
        status < 0 ? NULL : bb_store_open(context->state_dir, &context->sink, &err);
    if (!store || bb_store_totals(arena, store, &totals, &err) < 0) {
        bb_warn(&context->sink, "%s", bb_error_line(arena, &err));
        health.problem = "the state cannot be read";
    }
    bb_store_close(store);

    struct page page = {0};
    begin(&page, "healthy", NULL, "1 if the server can work, and otherwise 0.");
    put(&page, NULL, !health.problem);
    begin(&page, "queue_deliveries", "state", "Events in the queue.");
    put(&page, "waiting", (double)health.counts.waiting);
    put(&page, "running", (double)health.counts.running);
    put(&page, "done", (double)health.counts.done);
    put(&page, "failed", (double)health.counts.failed);
    begin(&page, "jobs", "outcome", "Stored jobs.");
    put_totals(&page, &totals.jobs, false);
    begin(&page, "builds", "outcome", "Stored builds.");
    put_totals(&page, &totals.builds, false);
    begin(&page, "builds_seconds", "outcome", "The time that the stored builds took.");
    put_totals(&page, &totals.builds, true);
    begin(&page, "trials", "outcome", "Stored trials.");
    put_totals(&page, &totals.trials, false);
    begin(&page, "trials_seconds", "outcome", "The time that the stored trials took.");
    put_totals(&page, &totals.trials, true);
    begin(&page, "cache_bytes", NULL, "The size of the cached wheels, builds and output.");
    put(&page, NULL, (double)cache_bytes(arena, context->state_dir));
    begin(&page, "disk_free_bytes", NULL, "The space left on the state folder's disk.");
    put(&page, NULL, (double)health.free_bytes);
    begin(&page, "api_requests_remaining", "repo", "The API's quota, as of its latest answer.");
    BB_EACH (const struct bb_token_record, token, &health.tokens)
        if (token->quota >= 0)
            put(&page, token->repo, (double)token->quota);
    return (struct bb_answer){.status = MHD_HTTP_OK,
                              .type = "text/plain; version=0.0.4; charset=utf-8",
                              .text = bb_buf_finish(&page.text, arena)};
}
