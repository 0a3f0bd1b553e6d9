#include "state.h"

#include "bisectbot/git/program.h"
#include "bisectbot/git/repo.h"
#include "bisectbot/os/file.h"
#include "bisectbot/runner/workflow.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

enum {
    SILENCE_DEFAULT_MS = 300000,
    PROJECT_DIGITS = 12,
    GIT_FILE_MAX_BYTES = 8192,
};

static void hide(struct bb_pool *pool, const char *path)
{
    if (path)
        bb_texts_add(&pool->arena, &pool->setup.hidden, path);
}

/* A linked work tree or a submodule has a file in place of .git, and its settings elsewhere. */
static void hide_git_folder(struct bb_pool *pool, const char *dir)
{
    struct bb_arena *arena = &pool->arena;
    const char *git = bb_path_join(arena, dir, ".git");
    struct bb_bytes link;
    struct bb_error ignored;
    if (bb_dir_exists(git)) {
        hide(pool, git);
    } else if (bb_file_read(arena, git, GIT_FILE_MAX_BYTES, &link, &ignored) == 0 &&
               bb_text_starts(link.data, "gitdir:")) {
        const char *real =
            bb_path_join(arena, dir, bb_text_trim(arena, link.data + strlen("gitdir:")));
        bool linked = bb_file_exists(bb_path_join(arena, real, "commondir"));
        hide(pool, linked ? bb_path_join(arena, real, "../..") : real);
    }
}

static void list_secrets(struct bb_pool *pool)
{
    const struct bb_config *config = pool->options.config;
    struct bb_arena *arena = &pool->arena;
    hide(pool, pool->options.state_dir);
    for (size_t i = 0; i < config->steps.hidden.len; i++)
        hide(pool, config->steps.hidden.items[i]);
    BB_EACH (const struct bb_runner_config, runner, &config->runners)
        hide(pool, runner->key);
    for (const char *dir = pool->options.dir; dir && strlen(dir) > 1;
         dir = bb_path_parent(arena, dir))
        hide_git_folder(pool, dir);
    if (config->upstream.repo && config->upstream.repo[0] == '/')
        hide(pool, bb_path_join(arena, config->upstream.repo, ".git/config"));
}

/* Steps leave things in their slots, so no two downstreams share any. */
static const char *name_project(struct bb_pool *pool)
{
    const char *dir = pool->options.dir;
    struct bb_digest *digest = bb_digest_new();
    bb_digest_field(digest, pool->options.config->upstream.repo);
    bb_digest_field(digest, dir ? bb_repo_identity(&pool->arena, dir) : NULL);
    return bb_text_slice(&pool->arena, bb_digest_finish(digest, &pool->arena), PROJECT_DIGITS);
}

void bb_roster_init(struct bb_pool *pool)
{
    const struct bb_config *config = pool->options.config;
    struct bb_arena *arena = &pool->arena;
    char here[PATH_MAX];
    pool->setup = (struct bb_setup){.config = *config,
                                    .project = name_project(pool),
                                    .state_dir = pool->options.state_dir,
                                    .bot_dir = bb_text_copy(arena, getcwd(here, sizeof(here))),
                                    .runner.silence_ms = SILENCE_DEFAULT_MS};
    pool->setup.config.steps.image_id = pool->options.image_id;
    list_secrets(pool);
    pool->setup.config.wheels.indexes = (struct bb_texts){0};
    for (size_t i = 0; i < config->wheels.indexes.len; i++)
        BB_PUSH(arena, &pool->setup.config.wheels.indexes,
                bb_git_public_url(arena, config->wheels.indexes.items[i]));
    BB_EACH (const struct bb_runner_config, runner, &config->runners) {
        struct bb_runner_config *used = BB_NEW(arena, struct bb_runner_config);
        *used = *runner;
        used->slots = config->runners.len == 1 && pool->options.jobs ? pool->options.jobs
                                                                     : BB_MAX(runner->slots, 1);
        if (runner->kind == BB_RUNNER_WORKFLOW)
            used->workflow = bb_workflow_with_defaults(arena, &pool->options, runner);
        BB_PUSH(arena, &pool->runners, (struct bb_runner){.config = used, .slots = used->slots});
    }
}

static bool takes(const struct bb_runner *runner, enum bb_request_kind kind)
{
    return kind == BB_REQUEST_BUILD ? runner->config->builds : runner->config->tests;
}

enum bb_naming bb_request_naming(const struct bb_request *request)
{
    bool needs_worker = request->test.collect_changes || request->test.trace || request->test.shell;
    return needs_worker ? BB_UNNAMED : request->dispatch.named;
}

static bool can_be_told(const struct bb_runner_config *runner, enum bb_naming named)
{
    return runner->kind != BB_RUNNER_WORKFLOW ||
           (named == BB_NAMED_BY_VERSION && runner->workflow.takes_versions) ||
           (named == BB_NAMED_BY_COMMIT && runner->workflow.takes_commits);
}

bool bb_pool_takes(const struct bb_pool *pool, const struct bb_request *request)
{
    BB_EACH (const struct bb_runner, runner, &pool->runners)
        if (takes(runner, request->kind) &&
            can_be_told(runner->config, bb_request_naming(request)) &&
            (!request->runner || bb_text_equal(request->runner, runner->config->name)))
            return true;
    return false;
}

bool bb_runner_fits(const struct bb_runner *runner, const struct bb_task *task)
{
    if (task->runner && !bb_text_equal(task->runner, runner->config->name))
        return false;
    return !task->payload || (takes(runner, task->kind) && !runner->set_aside &&
                              can_be_told(runner->config, task->named));
}

size_t bb_pool_slots(const struct bb_pool *pool, enum bb_request_kind kind)
{
    size_t slots = 0;
    BB_EACH (const struct bb_runner, runner, &pool->runners)
        if (takes(runner, kind) && !runner->set_aside)
            slots += runner->slots;
    return pool->options.jobs ? BB_MIN(slots, pool->options.jobs) : slots;
}

struct bb_texts bb_pool_runners(struct bb_arena *arena, const struct bb_pool *pool,
                                enum bb_request_kind kind)
{
    struct bb_texts names = {0};
    BB_EACH (const struct bb_runner, runner, &pool->runners)
        if (takes(runner, kind) && !runner->set_aside)
            BB_PUSH(arena, &names, runner->config->name);
    return names;
}

const char *bb_pool_identity(struct bb_arena *arena, const struct bb_pool *pool,
                             enum bb_request_kind kind)
{
    struct bb_texts places = {0};
    BB_EACH (const struct bb_runner, runner, &pool->runners) {
        const struct bb_runner_config *config = runner->config;
        const char *place = "local";
        if (config->kind == BB_RUNNER_SSH)
            place = bb_text_format(arena, "ssh %s", config->address);
        else if (config->kind == BB_RUNNER_SLURM)
            place = bb_text_format(arena, "slurm %s %s", config->partition ? config->partition : "",
                                   bb_texts_join(arena, &config->args, " "));
        else if (config->kind == BB_RUNNER_WORKFLOW)
            place = bb_workflow_identity(arena, &config->workflow);
        if (takes(runner, kind))
            bb_texts_add(arena, &places, place);
    }
    bb_texts_sort(&places);
    return bb_texts_join(arena, &places, "\n");
}
