/* Decides what to answer, and stores a delivery before saying 202. */
#include "parts.h"

#include <microhttpd.h>
#include <string.h>

int bb_enqueue(struct bb_arena *arena, struct bb_queue *queue, const struct bb_trigger *trigger,
               bool *added, struct bb_error *err)
{
    /* Keyed by what was signed: anyone could replay a delivery under a new X-GitHub-Delivery. */
    struct bb_delivery delivery = {.repo = trigger->repo,
                                   .event = trigger->id,
                                   .name = bb_trigger_name(trigger),
                                   .payload = bb_trigger_payload(arena, trigger),
                                   .lane = trigger->comment.issue};
    return bb_queue_add(queue, &delivery, added, err);
}

/* A plain webhook sends a form unless it is set to send JSON. */
static const char *payload_of(struct bb_arena *arena, const struct bb_webhook *webhook, size_t *len)
{
    static const char field[] = "payload=";
    *len = webhook->len;
    if (!webhook->content_type || !strcasestr(webhook->content_type, "x-www-form-urlencoded") ||
        !bb_text_starts(webhook->body, field))
        return webhook->body;
    char *payload = bb_text_replace(arena, webhook->body + strlen(field), "+", " ");
    *len = MHD_http_unescape(payload);
    return payload;
}

static bool is_allowed(const struct bb_server *server, const char *repo)
{
    for (size_t i = 0; i < server->options->repos.len; i++)
        if (bb_github_same_name(server->options->repos.items[i], repo))
            return true;
    return false;
}

struct bb_answer bb_webhook_take(struct bb_arena *arena, const struct bb_server *server,
                                 const struct bb_webhook *webhook)
{
    struct bb_trigger trigger;
    struct bb_error err;
    size_t len = 0;
    bool added = false;
    if (!bb_signature_is_valid(server->options->secret, webhook->body, webhook->len,
                               webhook->signature))
        return bb_plain_answer(MHD_HTTP_UNAUTHORIZED, "X-Hub-Signature-256 does not match");
    if (!webhook->event)
        return bb_plain_answer(MHD_HTTP_BAD_REQUEST, "X-GitHub-Event is missing");
    const char *payload = payload_of(arena, webhook, &len);
    if (bb_trigger_parse(arena, webhook->event, payload, len, &trigger, &err) < 0)
        return bb_plain_answer(MHD_HTTP_BAD_REQUEST, bb_error_line(arena, &err));
    if ((trigger.repo || trigger.kind) && !is_allowed(server, trigger.repo))
        return bb_plain_answer(MHD_HTTP_FORBIDDEN, "the repository is not one of --repo");
    /* The dispatch of any workflow at all is delivered. */
    if (trigger.kind == BB_TRIGGER_DISPATCH)
        return bb_plain_answer(MHD_HTTP_ACCEPTED, "ignored: a dispatch is for the Action");
    if (trigger.kind == BB_TRIGGER_NONE)
        return bb_plain_answer(MHD_HTTP_ACCEPTED,
                               bb_text_format(arena, "ignored: %s", trigger.ignored));
    if (bb_enqueue(arena, server->queue, &trigger, &added, &err) < 0) {
        bb_warn(&server->context->sink, "%s", bb_error_line(arena, &err));
        return bb_plain_answer(MHD_HTTP_SERVICE_UNAVAILABLE, "the queue cannot be used");
    }
    return bb_plain_answer(MHD_HTTP_ACCEPTED, added ? "queued" : "known already");
}
