#include "bisectbot/github/thread.h"

#include "api.h"

#include <string.h>

int bb_thread_load(struct bb_arena *arena, struct bb_thread *thread, struct bb_error *err)
{
    const char *login = NULL;
    if (bb_github_comments(arena, thread->github, thread->repo, thread->issue, 0, &thread->comments,
                           err) < 0)
        return -1;
    thread->notes = (struct bb_notes){0};
    BB_EACH (const struct bb_comment, comment, &thread->comments) {
        struct bb_note note;
        if (!bb_note_parse(arena, comment->body, &note))
            continue;
        /* Anyone can copy a marker. */
        if (bb_api_login(thread->github, &login, err) < 0)
            return -1;
        note.id = comment->id;
        note.url = comment->url;
        if (bb_api_is_self(thread->github, comment->author, comment->by_bot))
            BB_PUSH(arena, &thread->notes, note);
    }
    return 0;
}

int bb_thread_delete(const struct bb_thread *thread, int64_t note, struct bb_error *err)
{
    struct bb_arena arena = {0};
    struct bb_api_call call = {
        .what = "delete an earlier comment",
        .method = "DELETE",
        .path = BB_REPO_PATH(&arena, "/issues/comments/%lld", thread->repo, (long long)note),
        .tolerated = {404}};
    int status = bb_api_call(&arena, thread->github, &call, err);
    bb_arena_release(&arena);
    return status;
}

static void take_place(struct bb_arena *arena, const json_t *value, void *out)
{
    struct bb_note *note = out;
    note->id = bb_field_number(value, "id");
    note->url = bb_field_text(arena, value, "html_url");
}

struct posting {
    struct bb_arena *arena;
    struct bb_thread thread;
    struct bb_note *note;
    const char *marker;
    int64_t newest_before;
};

static const char *marker_of(struct bb_arena *arena, const struct bb_note *note)
{
    return bb_note_body(arena,
                        &(struct bb_note){.kind = note->kind, .keys = note->keys, .text = ""});
}

/* Takes the first copy of the note that has appeared, and deletes any other. */
static int keep_first_copy(void *context, bool *found, struct bb_error *err)
{
    struct posting *posting = context;
    if (bb_thread_load(posting->arena, &posting->thread, err) < 0)
        return -1;
    BB_EACH (const struct bb_note, copy, &posting->thread.notes) {
        if (copy->id <= posting->newest_before ||
            strcmp(marker_of(posting->arena, copy), posting->marker) != 0)
            continue;
        if (!*found) {
            posting->note->id = copy->id;
            posting->note->url = copy->url;
        } else if (bb_thread_delete(&posting->thread, copy->id, err) < 0) {
            return -1;
        }
        *found = true;
    }
    return 0;
}

static int post(struct bb_arena *arena, const struct bb_thread *thread, struct bb_note *note,
                const char *body, struct bb_error *err)
{
    struct posting posting = {
        .arena = arena, .thread = *thread, .note = note, .marker = marker_of(arena, note)};
    BB_EACH (const struct bb_comment, comment, &thread->comments)
        posting.newest_before = BB_MAX(posting.newest_before, comment->id);
    struct bb_api_call call = {
        .what = bb_text_format(arena, "comment on %s#%lld", thread->repo, (long long)thread->issue),
        .path =
            BB_REPO_PATH(arena, "/issues/%lld/comments", thread->repo, (long long)thread->issue),
        .body = body,
        .take = take_place,
        .out = note};
    if (bb_api_create(arena, thread->github, &call, keep_first_copy, &posting, err) < 0)
        return -1;
    /* A request that seemed lost may have been only slow. */
    bool found = false;
    return call.repeated ? keep_first_copy(&posting, &found, err) : 0;
}

int bb_thread_write(struct bb_arena *arena, const struct bb_thread *thread, struct bb_note *note,
                    struct bb_error *err)
{
    const char *body = bb_field_dump(arena, json_pack("{ss}", "body", bb_note_body(arena, note)));
    if (!note->id)
        return post(arena, thread, note, body, err);
    struct bb_api_call call = {
        .what = "edit the comment",
        .method = "PATCH",
        .path = BB_REPO_PATH(arena, "/issues/comments/%lld", thread->repo, (long long)note->id),
        .body = body,
        .tolerated = {404},
        .take = take_place,
        .out = note};
    if (bb_api_call(arena, thread->github, &call, err) < 0)
        return -1;
    return call.status == 404 ? post(arena, thread, note, body, err) : 0;
}
