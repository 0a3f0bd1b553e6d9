/* Recognises a branch that updates packages, as Dependabot's and Renovate's do. */
#include "context.h"

#include "bisectbot/base/regex.h"
#include "bisectbot/git/program.h"

static const char dependency_files[] =
    "(?i)(?:requirements|constraints).*\\.(?:txt|in)$|(?:^|/)(?:uv\\.lock|poetry\\.lock|"
    "pylock\\.(?:[^/]*\\.)?toml|pyproject\\.toml|setup\\.cfg|setup\\.py)$";

bool bb_plan_is_update_bots(const struct bb_trigger_context *ctx)
{
    const struct bb_roll_plan *plan = &ctx->plan;
    const char *branch = plan->run.id ? plan->run.head_branch : plan->pull.head_branch;
    /* Either can be changed: a Renovate that a project hosts itself has an account of its own. */
    return (branch && bb_regex_capture(ctx->arena, "^(?:dependabot|renovate)[/_-]", branch)) ||
           bb_github_same_name(plan->pull.author, "dependabot[bot]") ||
           bb_github_same_name(plan->pull.author, "renovate[bot]");
}

int bb_plan_find_update(struct bb_trigger_context *ctx, const char *base, struct bb_error *err)
{
    const struct bb_config *config = &ctx->config;
    const char *out = NULL;
    struct bb_git_call call = {
        .args = BB_TEXTS("diff-tree", "-r", "--name-only", base, ctx->plan.head, "--"),
        .git_dir = bb_repo_path(bb_mirror_repo(ctx->mirror))};
    if (bb_git_run(ctx->arena, ctx->base.loop, &call, &out, err) < 0)
        return -1;
    struct bb_texts paths = bb_text_split(ctx->arena, out, '\n');
    struct bb_regex *usual = bb_regex_must(dependency_files);
    size_t count = 0;
    BB_EACH (const char *, path, &paths)
        count += bb_texts_contain(&config->pin.files, *path) ||
                 bb_texts_contain(&config->test.requirements, *path) ||
                 bb_regex_matches(usual, *path);
    bb_regex_free(usual);
    /* Unless someone asks, a feature that merely adds a package is no update. */
    ctx->plan.moves_packages = count && (count == paths.len || bb_plan_is_update_bots(ctx) ||
                                         ctx->trigger->kind != BB_TRIGGER_RUN);
    return 0;
}
