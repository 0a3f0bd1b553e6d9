/* Requests that are sent together, before the code that needs each answer asks for it. */
#include "state.h"

#include <string.h>

struct pending {
    struct bb_catalog *catalog;
    const char *url;
    struct bb_transfer *transfer;
    size_t *left;
    bool *done;
};

/* An answer that another attempt might change is dropped, and asked for again when it is needed. */
static void keep_answer(void *context, const struct bb_http_response *response,
                        const struct bb_error *err)
{
    struct pending *pending = context;
    struct bb_arena *arena = &pending->catalog->answers.arena;
    pending->transfer = NULL;
    *pending->done = --*pending->left == 0;
    if (err || (response->status != 200 && !bb_status_is_gone(response->status)))
        return;
    char *body = bb_arena_alloc(arena, response->body_len + 1, 1);
    memcpy(body, response->body, response->body_len);
    BB_PUSH(arena, &pending->catalog->answers,
            (struct bb_answer){pending->url,
                               {.status = response->status,
                                .url = bb_text_copy(arena, response->url),
                                .body = body,
                                .body_len = response->body_len}});
}

int bb_catalog_send_ahead(struct bb_catalog *catalog, const struct bb_requests *requests,
                          struct bb_error *err)
{
    struct bb_arena *arena = &catalog->answers.arena;
    struct pending *pending = bb_arena_alloc(arena, requests->len, sizeof(*pending));
    size_t left = requests->len;
    bool done = !left;
    for (size_t i = 0; i < requests->len; i++) {
        struct bb_http_request request = requests->items[i];
        request.attempts = 1;
        pending[i] =
            (struct pending){catalog, bb_text_copy(arena, request.url), NULL, &left, &done};
        pending[i].transfer = bb_http_start(catalog->http, &request, keep_answer, &pending[i]);
    }
    int status = bb_loop_wait(catalog->options.loop, &done, err);
    for (size_t i = 0; i < requests->len; i++)
        bb_http_cancel(pending[i].transfer);
    return status;
}

int bb_catalog_send(struct bb_arena *arena, struct bb_catalog *catalog,
                    const struct bb_http_request *request, struct bb_http_response *response,
                    struct bb_error *err)
{
    BB_EACH (const struct bb_answer, answer, &catalog->answers) {
        if (!strcmp(answer->url, request->url)) {
            *response = answer->response;
            response->url = bb_text_copy(arena, response->url);
            return 0;
        }
    }
    return bb_http_send(arena, catalog->http, request, response, err);
}

void bb_catalog_drop_answers(struct bb_catalog *catalog)
{
    bb_arena_release(&catalog->answers.arena);
    catalog->answers = (struct bb_answers){0};
}
