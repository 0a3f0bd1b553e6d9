#include "bisectbot/runner/workflow.h"

#include "bisectbot/base/digest.h"
#include "bisectbot/github/dispatch.h"
#include "bisectbot/github/repos.h"

struct bb_workflow_config bb_workflow_with_defaults(struct bb_arena *arena,
                                                    const struct bb_pool_options *options,
                                                    const struct bb_runner_config *runner)
{
    struct bb_workflow_config config = runner->workflow;
    const char *downstream = options->repo ? options->repo : bb_github_repo_of(arena, options->dir);
    if (!config.repo)
        config.repo = downstream;
    if (!config.ref && bb_github_same_name(config.repo, downstream))
        config.ref = options->branch;
    return config;
}

int bb_workflow_open(struct bb_arena *arena, struct bb_loop *loop, const struct bb_sink *sink,
                     const struct bb_workflow_config *config, struct bb_workflow *workflow,
                     struct bb_error *err)
{
    struct bb_github_access access;
    struct bb_github_repo repo;
    *workflow = (struct bb_workflow){.config = *config};
    if (!config->repo) {
        bb_fail_usage(err, "cannot tell which repository holds the workflow %s", config->file);
        return bb_error_hint(err, "set runners.workflow.repo to OWNER/NAME");
    }
    if (bb_github_access_from_env(arena, config->repo, &access, err) < 0)
        return -1;
    if (bb_github_need_credentials(&access, err) < 0)
        return bb_error_hint(err, "to dispatch %s, set GH_TOKEN to a token with `actions: write`",
                             config->file);
    access.health = &workflow->health;
    workflow->github = bb_github_new(loop, sink, &access);
    if (config->ref)
        return 0;
    if (bb_github_repo(arena, workflow->github, config->repo, &repo, err) < 0)
        return -1;
    workflow->config.ref = repo.default_branch;
    return 0;
}

void bb_workflow_close(struct bb_workflow *workflow)
{
    bb_github_free(workflow->github);
}

int bb_workflow_head(struct bb_arena *arena, struct bb_workflow *workflow, const char **head,
                     struct bb_error *err)
{
    const struct bb_workflow_config *config = &workflow->config;
    if (bb_github_ref_commit(arena, workflow->github, config->repo, config->ref, head, err) < 0)
        return -1;
    if (*head)
        return 0;
    bb_fail_usage(err, "%s has no branch or tag '%s' to run %s on", config->repo, config->ref,
                  config->file);
    return bb_error_hint(err, "set runners.workflow.ref to one that it has");
}

const char *bb_workflow_identity(struct bb_arena *arena, const struct bb_workflow_config *config)
{
    struct bb_digest *digest = bb_digest_new();
    bb_digest_fields(digest, &BB_TEXTS(config->repo, config->ref, config->file));
    bb_digest_fields(digest, &config->inputs);
    bb_digest_fields(digest, &config->jobs);
    return bb_digest_finish(digest, arena);
}
