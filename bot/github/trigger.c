#include "bisectbot/github/trigger.h"

#include "json.h"

#include "bisectbot/base/buf.h"
#include "bisectbot/base/regex.h"
#include "bisectbot/base/units.h"
#include "bisectbot/github/slash.h"
#include "bisectbot/github/thread.h"

#include <string.h>

/* Events that run the repository's own code on purpose. Others, such as pull_request_target and
 * issue_comment, have the repository as their head but work on a stranger's input. */
static const char *const own_events[] = {"schedule", "workflow_dispatch", "repository_dispatch",
                                         "push", "pull_request"};

/* A dispatch may give these as inputs of their own. */
static const char *const dispatch_options[] = {"good", "bad", "run", "log", "test", "skip"};

static struct bb_trigger ignore(const char *repo, const char *why)
{
    return (struct bb_trigger){.repo = repo, .ignored = why};
}

static bool is_trial(const struct bb_ci_run *run)
{
    struct bb_regex *name = bb_regex_must(BB_TRIAL_RUN_PREFIX "[0-9a-f]{16}");
    bool found = run->title && bb_regex_matches(name, run->title);
    bb_regex_free(name);
    return found && bb_text_equal(run->event, "workflow_dispatch");
}

bool bb_ci_run_is_own(const struct bb_ci_run *run)
{
    if (is_trial(run))
        return false;
    for (size_t i = 0; !run->from_fork && run->head_commit && i < BB_COUNT(own_events); i++)
        if (bb_text_equal(run->event, own_events[i]))
            return true;
    return false;
}

struct bb_trigger bb_trigger_of_run(struct bb_arena *arena, const char *repo,
                                    const struct bb_ci_run *run)
{
    if (!bb_ci_run_is_own(run))
        return ignore(
            repo,
            "the run is a fork's or one of bisectbot's trials, or an outside event started it");
    /* A run that hangs ends as cancelled. */
    if (!bb_conclusion_failed(run->conclusion) && !bb_text_equal(run->conclusion, "success") &&
        !bb_text_equal(run->conclusion, "cancelled"))
        return ignore(repo, "the run neither failed nor passed");
    return (struct bb_trigger){
        .kind = BB_TRIGGER_RUN,
        .repo = repo,
        .id = bb_text_format(arena, "run-%lld-%lld", (long long)run->id, (long long)run->attempt),
        .run = *run};
}

struct bb_trigger bb_trigger_of_comment(struct bb_arena *arena, const char *repo,
                                        const struct bb_comment *comment)
{
    struct bb_note note;
    if (bb_note_parse(arena, comment->body, &note))
        return ignore(repo, "the comment is the bot's own");
    if (!comment->author || bb_slash_parse(arena, comment->body).verb == BB_SLASH_NONE)
        return ignore(repo, "the comment holds no /bisect command");
    return (struct bb_trigger){.kind = BB_TRIGGER_COMMENT,
                               .repo = repo,
                               .id = bb_text_format(arena, "comment-%lld", (long long)comment->id),
                               .comment = *comment};
}

/* Each of these returns false if the payload lacks what it must have. */

static bool read_run(struct bb_arena *arena, const json_t *payload, struct bb_trigger *trigger)
{
    struct bb_ci_run run = bb_ci_run_read(arena, bb_field(payload, "workflow_run"));
    *trigger = bb_field_is(payload, "action", "completed")
                   ? bb_trigger_of_run(arena, trigger->repo, &run)
                   : ignore(trigger->repo, "the run has not finished");
    return run.id != 0;
}

static bool read_comment(struct bb_arena *arena, const json_t *payload, struct bb_trigger *trigger)
{
    struct bb_comment comment = bb_comment_read(arena, bb_field(payload, "comment"));
    comment.issue = bb_field_number(payload, "issue.number");
    *trigger = bb_field_is(payload, "action", "created")
                   ? bb_trigger_of_comment(arena, trigger->repo, &comment)
                   : ignore(trigger->repo, "the comment is not new");
    return comment.id && comment.issue;
}

static const char *input(struct bb_arena *arena, const json_t *payload, const char *name)
{
    const json_t *inputs = bb_field(payload, "inputs");
    const char *text = bb_field_text(arena, inputs, name);
    if (bb_field_number(inputs, name))
        return bb_text_format(arena, "%lld", (long long)bb_field_number(inputs, name));
    return text ? bb_text_trim(arena, text) : "";
}

static bool read_dispatch(struct bb_arena *arena, const json_t *payload, struct bb_trigger *trigger)
{
    struct bb_buf line = {0};
    const char *command = input(arena, payload, "command"), *issue = input(arena, payload, "issue");
    bb_buf_printf(&line, "%s%s", *command == '/' ? "" : "/bisect ", command);
    for (size_t i = 0; i < BB_COUNT(dispatch_options); i++) {
        const char *value = input(arena, payload, dispatch_options[i]);
        if (*value)
            bb_buf_printf(&line, " %s=`%s`", dispatch_options[i], value);
    }
    const char *ref = bb_field_text(arena, payload, "ref");
    trigger->kind = BB_TRIGGER_DISPATCH;
    trigger->comment.body = bb_buf_finish(&line, arena);
    if (ref && bb_text_starts(ref, "refs/heads/"))
        trigger->branch = ref + strlen("refs/heads/");
    return !*issue || bb_text_to_count(issue + (*issue == '#'), &trigger->comment.issue);
}

static const struct {
    const char *name, *needs;
    bool (*read)(struct bb_arena *arena, const json_t *payload, struct bb_trigger *trigger);
} events[] = {
    [BB_TRIGGER_RUN] = {"workflow_run", "the run's id", read_run},
    [BB_TRIGGER_COMMENT] = {"issue_comment", "the comment's id or the issue's number",
                            read_comment},
    [BB_TRIGGER_DISPATCH] = {"workflow_dispatch", "a number as its input 'issue'", read_dispatch},
};

int bb_trigger_parse(struct bb_arena *arena, const char *name, const char *payload, size_t len,
                     struct bb_trigger *trigger, struct bb_error *err)
{
    json_t *json = bb_field_load(payload, len);
    const char *repo = bb_field_text(arena, json, "repository.full_name");
    *trigger = ignore(bb_github_is_repo(repo) ? repo : NULL, "bisectbot has no use for this event");
    int status = json_is_object(json) ? 0 : bb_fail_usage(err, "the event is not a JSON object");
    for (size_t i = 0; status == 0 && i < BB_COUNT(events); i++)
        if (bb_text_equal(name, events[i].name) && name && !events[i].read(arena, json, trigger))
            status = bb_fail_usage(err, "the %s event lacks %s", name, events[i].needs);
    json_decref(json);
    return status;
}

const char *bb_trigger_name(const struct bb_trigger *trigger)
{
    return events[trigger->kind].name;
}

static json_t *run_json(struct bb_arena *arena, const struct bb_ci_run *run)
{
    const char *const texts[][2] = {
        {"path", run->path},
        {"event", run->event},
        {"conclusion", run->conclusion},
        {"head_sha", run->head_commit},
        {"head_branch", run->head_branch},
        {"created_at", bb_time_text(arena, run->created)},
        {"updated_at", bb_time_text(arena, run->updated)},
    };
    json_t *object =
        json_pack("{sIsI}", "id", (json_int_t)run->id, "run_attempt", (json_int_t)run->attempt);
    for (size_t i = 0; i < BB_COUNT(texts); i++)
        json_object_set_new(object, texts[i][0], json_pack("s?", texts[i][1]));
    /* A trigger's run is no fork's, so one made-up id stands for the repository throughout. */
    json_object_set_new(object, "repository", json_pack("{si}", "id", 1));
    json_object_set_new(object, "head_repository", json_pack("{si}", "id", 1));
    json_object_set_new(
        object, "pull_requests",
        json_pack("[{sIs{s{si}}}]", "number", (json_int_t)run->pull, "base", "repo", "id", 1));
    return object;
}

static json_t *comment_json(struct bb_arena *arena, const struct bb_comment *comment)
{
    return json_pack("{sI ss s{ss} ss}", "id", (json_int_t)comment->id, "body", comment->body,
                     "user", "login", comment->author, "created_at",
                     bb_time_text(arena, comment->created));
}

const char *bb_trigger_payload(struct bb_arena *arena, const struct bb_trigger *trigger)
{
    json_t *payload = trigger->kind == BB_TRIGGER_RUN
                          ? json_pack("{ssso}", "action", "completed", "workflow_run",
                                      run_json(arena, &trigger->run))
                          : json_pack("{sssos{sI}}", "action", "created", "comment",
                                      comment_json(arena, &trigger->comment), "issue", "number",
                                      (json_int_t)trigger->comment.issue);
    json_object_set_new(payload, "repository", json_pack("{ss?}", "full_name", trigger->repo));
    return bb_field_dump(arena, payload);
}
