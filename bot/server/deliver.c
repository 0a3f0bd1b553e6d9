/* What the worker processes do. A worker can die between acting and recording it; the delivery is
 * then handled again, and the bot's markers on the issue keep that from showing. */
#include "parts.h"

#include <string.h>
#include <time.h>

enum {
    OVERLAP_S = 5 * 60 /* for clocks that differ, and lists that lag */
};

/* For /healthz and /metrics. */
static void save_health(struct bb_queue *queue, const char *repo,
                        const struct bb_api_health *health)
{
    struct bb_error ignored;
    struct bb_token_record token = {repo, health->refused, health->has_quota ? health->quota : -1};
    if (health->answered)
        bb_queue_save_token(queue, &token, &ignored);
}

static int count_jobs(struct bb_arena *arena, struct bb_queue *queue, const char *repo,
                      struct bb_trigger_options *options, struct bb_error *err)
{
    struct bb_deliveries jobs;
    int status = bb_queue_list_jobs(arena, queue, &jobs, err);
    BB_EACH (const struct bb_delivery, job, &jobs) {
        if (!bb_github_same_name(job->repo, repo))
            continue;
        options->queue.running += job->running;
        options->queue.waiting += !job->running;
    }
    return status;
}

static int handle(struct bb_arena *arena, const struct bb_context *context,
                  struct bb_trigger_options options, struct bb_queue *queue,
                  const struct bb_delivery *delivery, struct bb_trigger_result *result,
                  struct bb_error *err)
{
    struct bb_trigger trigger;
    struct bb_api_health health = {0};
    if (bb_trigger_parse(arena, delivery->name, delivery->payload, strlen(delivery->payload),
                         &trigger, err) < 0 ||
        bb_github_access_from_env(arena, delivery->repo, &options.access, err) < 0 ||
        count_jobs(arena, queue, delivery->repo, &options, err) < 0)
        return -1;
    options.triage = delivery->stage == BB_STAGE_TRIAGE;
    options.access.health = &health;
    int status = bb_trigger_handle(arena, context, &options, &trigger, result, err);
    save_health(queue, delivery->repo, &health);
    return status;
}

static int deliver(struct bb_arena *arena, const struct bb_context *context,
                   struct bb_trigger_options *options, struct bb_queue *queue, int64_t id,
                   struct bb_error *err)
{
    struct bb_delivery delivery;
    struct bb_trigger_result result;
    struct bb_error ignored;
    if (bb_queue_get(arena, queue, id, &delivery, err) < 0)
        return -1;
    if (!delivery.id)
        return bb_fail_usage(err, "there is no delivery %lld", (long long)id);
    if (handle(arena, context, *options, queue, &delivery, &result, err) < 0) {
        /* Another try would not correct a mistake. */
        if (err->kind == BB_ERROR_USAGE)
            bb_queue_fail(queue, id, &ignored);
        return -1;
    }
    bb_info(&context->sink, "%s", result.summary);
    if (result.report && result.report->status == BB_STATUS_STOPPED &&
        bb_loop_signal(context->loop))
        return 0;
    return result.needs_job ? bb_queue_promote(queue, id, err) : bb_queue_finish(queue, id, err);
}

int bb_deliver(const struct bb_context *context, struct bb_trigger_options options, int64_t id,
               struct bb_error *err)
{
    struct bb_arena arena = {0};
    struct bb_queue *queue = bb_queue_open(context->state_dir, err);
    int status = queue ? deliver(&arena, context, &options, queue, id, err) : -1;
    bb_queue_close(queue);
    bb_arena_release(&arena);
    return status;
}

static int catch_up(struct bb_arena *arena, const struct bb_context *context,
                    struct bb_trigger_options *options, struct bb_queue *queue, const char *repo,
                    struct bb_error *err)
{
    struct bb_triggers triggers = {0};
    int64_t now = time(NULL), caught_up = 0;
    if (bb_github_access_from_env(arena, repo, &options->access, err) < 0 ||
        bb_queue_caught_up_to(queue, repo, now, &caught_up, err) < 0)
        return -1;
    options->access.health = BB_NEW(arena, struct bb_api_health);
    int status = bb_triggers_since(arena, context, options, repo, caught_up, &triggers, err);
    save_health(queue, repo, options->access.health);
    /* What was found counts, even if the search broke off. */
    BB_EACH (const struct bb_trigger, trigger, &triggers) {
        bool added = false;
        if (bb_enqueue(arena, queue, trigger, &added, err) < 0)
            return -1;
        if (added)
            bb_info(&context->sink, "found %s, for which no delivery came", trigger->id);
    }
    return status < 0 ? -1 : bb_queue_advance(queue, repo, now - OVERLAP_S, err);
}

int bb_catch_up(const struct bb_context *context, struct bb_trigger_options options,
                const char *repo, struct bb_error *err)
{
    struct bb_arena arena = {0};
    struct bb_queue *queue = bb_queue_open(context->state_dir, err);
    int status = queue ? catch_up(&arena, context, &options, queue, repo, err) : -1;
    bb_queue_close(queue);
    bb_arena_release(&arena);
    return status < 0 ? bb_error_wrap(err, "cannot look for missed events") : 0;
}
