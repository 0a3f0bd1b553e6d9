#include "bisectbot/github/dispatch.h"

#include "api.h"

#include "bisectbot/base/base64.h"
#include "bisectbot/base/decode.h"
#include "bisectbot/net/url.h"

#include <string.h>

static const char *dispatch_body(struct bb_arena *arena, const struct bb_dispatch *dispatch,
                                 bool asks_for_run)
{
    json_t *inputs = json_object();
    BB_EACH (const char *, input, &dispatch->inputs) {
        size_t len = strcspn(*input, "=");
        json_object_set_new(inputs, bb_text_slice(arena, *input, len),
                            json_string(*input + len + 1));
    }
    return bb_field_dump(arena, json_pack("{ss so so*}", "ref", dispatch->ref, "inputs", inputs,
                                          "return_run_details", asks_for_run ? json_true() : NULL));
}

static void take_run_id(struct bb_arena *arena, const json_t *value, void *out)
{
    (void)arena;
    *(int64_t *)out = bb_field_number(value, "workflow_run_id");
}

/* A new run takes a while to be listed, so only the caller can wait and see. */
static int assume_dispatched(void *context, bool *found, struct bb_error *err)
{
    (void)context;
    (void)err;
    *found = true;
    return 0;
}

int bb_github_dispatch(struct bb_github *github, const struct bb_dispatch *dispatch, int64_t *run,
                       struct bb_error *err)
{
    struct bb_arena arena = {0};
    struct bb_api_call call = {
        .what = bb_text_format(&arena, "dispatch %s in %s", dispatch->workflow, dispatch->repo),
        .path = BB_REPO_PATH(&arena, "/actions/workflows/%s/dispatches", dispatch->repo,
                             bb_url_escape(&arena, dispatch->workflow)),
        .body = dispatch_body(&arena, dispatch, true),
        .tolerated = {400, 422},
        .take = take_run_id,
        .out = run};
    *run = 0;
    int status = bb_api_create(&arena, github, &call, assume_dispatched, NULL, err);
    /* Enterprise Server 3.19 refuses return_run_details. Any other mistake is refused again. */
    if (status == 0 && call.status / 100 == 4 && call.status != 408) {
        call.body = dispatch_body(&arena, dispatch, false);
        memset(call.tolerated, 0, sizeof(call.tolerated));
        status = bb_api_create(&arena, github, &call, assume_dispatched, NULL, err);
    }
    bb_arena_release(&arena);
    if (status == 0 || err->kind == BB_ERROR_CANCELLED || call.status / 100 != 4)
        return status;
    err->kind = BB_ERROR_USAGE;
    if (call.status == 403)
        return bb_error_hint(err, "give the token the permission `actions: write`");
    if (call.status == 404)
        return bb_error_hint(err, "the workflow must be on the default branch, and the token needs "
                                  "the permission `actions: write`");
    if (call.status != 401)
        return bb_error_hint(err, "`bisectbot doctor` compares the inputs with the workflow's");
    return -1;
}

int bb_github_cancel_run(struct bb_github *github, const char *repo, int64_t run,
                         struct bb_error *err)
{
    struct bb_arena arena = {0};
    struct bb_api_call call = {
        .what = bb_text_format(&arena, "cancel run %lld", (long long)run),
        .method = "POST",
        .path = BB_REPO_PATH(&arena, "/actions/runs/%lld/cancel", repo, (long long)run),
        .tolerated = {409}};
    int status = bb_api_call(&arena, github, &call, err);
    bb_arena_release(&arena);
    return status;
}

static void take_commit(struct bb_arena *arena, const json_t *value, void *out)
{
    *(const char **)out = bb_field_commit(arena, value, "sha");
}

int bb_github_ref_commit(struct bb_arena *arena, struct bb_github *github, const char *repo,
                         const char *ref, const char **commit, struct bb_error *err)
{
    struct bb_api_call call = {
        .what = bb_text_format(arena, "find %s in %s", ref, repo),
        .path = BB_REPO_PATH(arena, "/commits/%s", repo, bb_url_escape(arena, ref)),
        .tolerated = {422},
        .take = take_commit,
        .out = (void *)commit};
    *commit = NULL;
    return bb_api_call(arena, github, &call, err);
}

static void take_contents(struct bb_arena *arena, const json_t *value, void *out)
{
    const char *content = bb_field_text(arena, value, "content");
    size_t len = 0;
    const unsigned char *bytes =
        content ? bb_base64_decode(arena, bb_text_replace(arena, content, "\n", ""), &len) : NULL;
    *(const char **)out = bytes ? bb_decode_text(arena, (const char *)bytes, len) : NULL;
}

int bb_github_workflow_text(struct bb_arena *arena, struct bb_github *github, const char *repo,
                            const char *commit, const char *workflow, const char **text,
                            struct bb_error *err)
{
    const char *path = bb_text_format(arena, ".github/workflows/%s", workflow);
    struct bb_api_call call = {.what = bb_text_format(arena, "read %s in %s", path, repo),
                               .path = BB_REPO_PATH(arena, "/contents/%s?ref=%s", repo,
                                                    bb_url_escape(arena, path), commit),
                               .tolerated = {404},
                               .take = take_contents,
                               .out = (void *)text};
    *text = NULL;
    return bb_api_call(arena, github, &call, err);
}
