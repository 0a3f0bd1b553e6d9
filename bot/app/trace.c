#include "bisectbot/app/trace.h"

#include "bisectbot/app/companions.h"
#include "bisectbot/base/regex.h"
#include "bisectbot/git/history.h"
#include "bisectbot/git/mirror.h"
#include "bisectbot/github/client.h"

/* Seven bare digits are an abbreviated commit; with a # before it, a number may be any length. */
static const char pull_form[] = "^(?|(\\d{1,6})|(?:[\\w.-]+/[\\w.-]+)?#(\\d{1,9})|"
                                "https?://\\S+/pulls?/(\\d{1,9})(?:[/#?]\\S*)?)$";

static int read_operand(struct bb_arena *arena, const char *what, struct bb_change *asked,
                        struct bb_error *err)
{
    const char *repo =
        bb_regex_capture(arena, "([\\w.-]+/[\\w.-]+)(?:#|/pulls?/|/commit/)\\w", what);
    if (repo && asked->repo && !bb_github_same_name(repo, asked->repo)) {
        bb_fail_usage(err, "%s is in %s, and the upstream is %s", what, repo, asked->repo);
        return bb_error_hint(err, "give one of the upstream's pull requests or commits");
    }
    const char *digits = bb_regex_capture(arena, pull_form, what);
    if (digits && bb_text_to_count(digits, &asked->pr))
        return asked->pr ? 0 : bb_fail_usage(err, "there is no pull request 0");
    const char *id = bb_regex_capture(arena, "(?i)(?:^|/commit/)([0-9a-f]{7,40})$", what);
    asked->commit = id ? bb_text_lower(arena, id) : what;
    return 0;
}

static int resolve_commit(struct bb_arena *arena, struct bb_mirror *mirror,
                          struct bb_history *history, struct bb_change *asked, struct bb_error *err)
{
    const char *id = NULL;
    if (bb_mirror_resolve(arena, mirror, asked->commit, &id, err) < 0)
        return -1;
    if (!id) {
        bb_fail_usage(err, "the upstream has no commit '%s'", asked->commit);
        return bb_error_hint(err, "give a commit, or a pull request as 123 or '#123'");
    }
    if (bb_mirror_nightly_source(arena, mirror, id, &id, err) < 0)
        return -1;
    return bb_history_change(arena, history, id, asked, err);
}

static int read_upstream(struct bb_arena *arena, const struct bb_context *context,
                         struct bb_trace *trace, struct bb_error *err)
{
    const struct bb_config *config = context->config;
    if (!config->upstream.repo) {
        bb_fail_usage(err, "there is no upstream repository to trace a change in");
        return bb_error_hint(err, "set upstream.repo in the configuration");
    }
    struct bb_mirror_options options = {.loop = context->loop,
                                        .sink = context->sink,
                                        .state_dir = context->state_dir,
                                        .url = config->upstream.repo,
                                        .branch = config->upstream.branch};
    struct bb_mirror *mirror = bb_mirror_open(&options, err);
    if (!mirror && err->kind == BB_ERROR_CANCELLED)
        return -1;
    if (!mirror) {
        trace->unreachable = bb_error_line(arena, err);
        return 0;
    }
    trace->branch = bb_text_copy(arena, bb_mirror_branch(mirror));
    struct bb_history *history =
        bb_history_new(bb_mirror_repo(mirror), bb_mirror_tip(mirror), config->upstream.github);
    int status =
        trace->asked.commit ? resolve_commit(arena, mirror, history, &trace->asked, err) : 0;
    if (status == 0)
        status = bb_history_landings(arena, history, trace->asked.commit, trace->asked.pr,
                                     &trace->landings, err);
    bb_history_free(history);
    bb_mirror_free(mirror);
    return status;
}

int bb_trace(struct bb_arena *arena, const struct bb_context *context, const char *what,
             struct bb_trace *trace, struct bb_error *err)
{
    *trace = (struct bb_trace){.asked.repo = context->config->upstream.github};
    if (read_operand(arena, what, &trace->asked, err) < 0 ||
        read_upstream(arena, context, trace, err) < 0)
        return -1;
    struct bb_changes changes = {0};
    BB_PUSH(arena, &changes, trace->asked);
    BB_EACH (const struct bb_landing, landing, &trace->landings)
        BB_PUSH(arena, &changes, landing->change);
    struct bb_companion_finder *finder = bb_companion_finder_new(context, NULL, NULL);
    int status = bb_companions_find(arena, finder, &changes, NULL, &trace->companions, err);
    bb_companion_finder_free(finder);
    return status;
}
