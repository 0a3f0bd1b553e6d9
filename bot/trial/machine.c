#include "machine.h"

#include "bisectbot/base/digest.h"
#include "bisectbot/runner/workflow.h"

#include <stdlib.h>
#include <string.h>

int bb_machine_inspect_python(struct bb_job *job, struct bb_error *err)
{
    const struct bb_config *config = job->config;
    if (bb_runners_python(job->arena, job->context, &job->python, &job->machine.image_id, err) == 0)
        return 0;
    bool lacks_image = config->steps.image && !job->machine.image_id;
    /* An upstream in another language needs no interpreter. */
    return config->wheels.package || lacks_image || err->kind == BB_ERROR_CANCELLED ? -1 : 0;
}

/* What builds and tests have in common. */
static struct bb_digest *start_recipe(const struct bb_job *job, enum bb_request_kind kind)
{
    struct bb_digest *digest = bb_digest_new();
    bb_digest_field(digest, job->python.identity);
    bb_digest_field(digest, job->config->wheels.package);
    bb_digest_field(digest, bb_pool_identity(job->arena, job->pool, kind));
    bb_digest_fields(digest, &job->config->steps.env);
    BB_EACH (const char *, name, &job->config->steps.pass_env) {
        bb_digest_field(digest, *name);
        bb_digest_field(digest, getenv(*name));
    }
    if (job->machine.image_id) {
        bb_digest_field(digest, job->machine.image_id);
        bb_digest_fields(digest, &job->config->steps.engine_args);
    }
    return digest;
}

static void make_recipes(struct bb_job *job)
{
    const struct bb_config *config = job->config;
    struct bb_digest *build = start_recipe(job, BB_REQUEST_BUILD);
    bb_digest_field(build, config->build.run);
    bb_digest_fields(build, &config->build.keep);
    job->build_recipe = bb_digest_finish(build, job->arena);

    struct bb_digest *test = start_recipe(job, BB_REQUEST_TEST);
    bb_digest_fields(test, &BB_TEXTS(config->test.prepare, config->test.setup, config->test.run,
                                     config->roll.update, config->test.path, config->pin.pattern,
                                     config->test.source ? job->build_recipe : NULL));
    bb_digest_fields(test, &config->test.requirements);
    bb_digest_fields(test, &config->test.keep);
    bb_digest_fields(test, &config->pin.files);
    bb_digest_field(test, bb_text_format(job->arena, "%lld %lld",
                                         (long long)config->test.setup_timeout_ms,
                                         (long long)config->test.timeout_ms));
    job->test_recipe = bb_digest_finish(test, job->arena);
}

static int find_head(struct bb_job *job, const struct bb_pool_options *options,
                     const struct bb_runner_config *runner, const char **head, struct bb_error *err)
{
    struct bb_workflow_config config = bb_workflow_with_defaults(job->arena, options, runner);
    struct bb_workflow workflow;
    int status = bb_workflow_open(job->arena, options->loop, job->sink, &config, &workflow, err);
    if (status == 0)
        status = bb_workflow_head(job->arena, &workflow, head, err);
    bb_workflow_close(&workflow);
    return status;
}

int bb_machine_open_pool(struct bb_job *job, size_t jobs, struct bb_error *err)
{
    struct bb_pool_options options = bb_pool_options_of(job->context);
    options.sink = *job->sink;
    options.config = job->config;
    options.jobs = jobs;
    options.image_id = job->machine.image_id;
    job->pool = bb_pool_new(&options);
    make_recipes(job);
    BB_EACH (const struct bb_runner_config, runner, &job->config->runners) {
        const char *head = NULL;
        if (runner->kind == BB_RUNNER_WORKFLOW && find_head(job, &options, runner, &head, err) < 0)
            return -1;
        BB_PUSH(job->arena, &job->machine.heads, head);
    }
    return 0;
}

/* Each commit follows an @, so that a stored key shows which ones it was made for. */
const char *bb_machine_key(const struct bb_job *job, const char *key,
                           const struct bb_result *result)
{
    key = bb_text_slice(job->arena, key, strcspn(key, "@"));
    for (size_t i = 0; i < job->machine.heads.len; i++) {
        const char *head = job->machine.heads.items[i];
        if (result && result->head &&
            bb_text_equal(result->runner, job->config->runners.items[i].name))
            head = result->head;
        if (head)
            key = bb_text_format(job->arena, "%s@%s", key, head);
    }
    return key;
}

bool bb_machine_key_is_outdated(const struct bb_job *job, const char *key)
{
    return strchr(key, '@') && !bb_text_equal(key, bb_machine_key(job, key, NULL));
}
