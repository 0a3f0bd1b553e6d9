#include "bisectbot/app/publish.h"

#include "bisectbot/app/note_keys.h"

#include "bisectbot/base/regex.h"
#include "bisectbot/github/thread.h"
#include "bisectbot/report/report.h"

#include <string.h>

int bb_post_target_parse(struct bb_arena *arena, const char *text, struct bb_post_target *target,
                         struct bb_error *err)
{
    struct bb_regex *form = bb_regex_must(
        "^\\s*(?|([^/\\s]+/[^/#\\s]+)#(\\d+)"
        "|https?://\\S+?/([^/\\s]+/[^/\\s]+)/(?:issues|pulls?)/(\\d+)(?:[/?#]\\S*)?)\\s*$");
    struct bb_match match;
    *target = (struct bb_post_target){0};
    if (bb_regex_find(form, text, strlen(text), 0, &match) &&
        bb_text_to_count(bb_match_text(arena, &match, 2), &target->issue))
        target->repo = bb_match_text(arena, &match, 1);
    bb_regex_free(form);
    if (!bb_github_is_repo(target->repo) || !target->issue) {
        bb_fail_usage(err, "'%s' does not name an issue or a pull request", text);
        return bb_error_hint(err, "write OWNER/REPO#NUMBER, as in llvm/torch-mlir#1690");
    }
    if (bb_github_access_from_env(arena, target->repo, &target->access, err) < 0)
        return -1;
    return bb_github_need_credentials(&target->access, err);
}

int bb_post_target_check(const struct bb_context *context, const struct bb_post_target *target,
                         struct bb_error *err)
{
    struct bb_arena arena = {0};
    struct bb_issue issue;
    struct bb_github *github = bb_github_new(context->loop, &context->sink, &target->access);
    int status = bb_github_issue(&arena, github, target->repo, target->issue, &issue, err);
    bb_github_free(github);
    bb_arena_release(&arena);
    return status;
}

static const struct bb_note *earlier_note(struct bb_arena *arena, const struct bb_thread *thread,
                                          const struct bb_report *report)
{
    const char *const keys[] = {bb_key_of_job(arena, report), bb_key_of_range(arena, report),
                                bb_key_of_findings(arena, report)};
    for (size_t i = 0; i < BB_COUNT(keys); i++)
        BB_EACH (const struct bb_note, note, &thread->notes)
            if (note->kind == BB_NOTE_REPORT && bb_note_has(note, keys[i]))
                return note;
    return NULL;
}

static int write_report(struct bb_arena *arena, struct bb_thread *thread,
                        const struct bb_post_target *target, const struct bb_report *report,
                        const char **url, struct bb_error *err)
{
    const char *server_url = target->access.server_url;
    if (bb_thread_load(arena, thread, err) < 0)
        return -1;
    struct bb_render_options options = {.secrets = bb_github_secrets(thread->github),
                                        .server_url = server_url,
                                        .repo = thread->repo};
    bb_texts_merge(arena, &options.secrets, target->secrets);
    const struct bb_note *earlier = earlier_note(arena, thread, report);
    struct bb_note note = {.id = earlier ? earlier->id : 0,
                           .kind = BB_NOTE_REPORT,
                           .keys = bb_keys_of_report(arena, report),
                           .text = bb_report_markdown(arena, report, &options)};
    if (bb_thread_write(arena, thread, &note, err) < 0)
        return -1;
    *url = note.url ? note.url
                    : bb_text_format(arena, "%s/%s/issues/%lld", server_url, thread->repo,
                                     (long long)thread->issue);
    return 0;
}

int bb_publish(struct bb_arena *arena, const struct bb_context *context,
               const struct bb_post_target *target, const struct bb_report *report,
               const char **url, struct bb_error *err)
{
    bool interrupted = bb_loop_interrupted(context->loop);
    bb_loop_resume(context->loop);
    struct bb_thread thread = {.github =
                                   bb_github_new(context->loop, &context->sink, &target->access),
                               .repo = target->repo,
                               .issue = target->issue};
    int status = write_report(arena, &thread, target, report, url, err);
    bb_github_free(thread.github);
    if (interrupted)
        bb_loop_interrupt(context->loop);
    return status;
}
