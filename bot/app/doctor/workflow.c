/* Compares a `workflow` runner with its workflow's file. Nothing is dispatched. */
#include "exam.h"

#include "bisectbot/base/decode.h"
#include "bisectbot/base/regex.h"
#include "bisectbot/config/tree.h"
#include "bisectbot/github/dispatch.h"
#include "bisectbot/os/file.h"
#include "bisectbot/runner/workflow.h"

#include <string.h>

#define SUBJECT "workflow"

static const char *input_name(struct bb_arena *arena, const char *input)
{
    return bb_text_slice(arena, input, strcspn(input, "="));
}

/* The configured input of this name, as NAME=value, or NULL. */
static const char *find_input(struct bb_arena *arena, const struct bb_workflow_config *config,
                              const char *name)
{
    BB_EACH (const char *, input, &config->inputs)
        if (bb_text_equal(input_name(arena, *input), name))
            return *input;
    return NULL;
}

static bool uses_input(struct bb_arena *arena, const char *text, const char *name)
{
    const char *pattern = bb_text_format(
        arena, "(?is)\\$\\{\\{(?:(?!\\}\\}).)*\\binputs(?:\\.|\\[')%s(?![\\w-])", name);
    return text && bb_regex_capture(arena, pattern, text);
}

static void check_inputs(struct bb_exam *exam, const struct bb_workflow_config *config,
                         const struct bb_node *declared)
{
    struct bb_arena *arena = exam->arena;
    BB_EACH (const char *, input, &config->inputs)
        if (!bb_node_get(declared, input_name(arena, *input)))
            bb_exam_flag(
                exam, SUBJECT, BB_HEALTH_FAILED,
                "add it under on.workflow_dispatch.inputs, and give the workflow a use for it",
                "%s has no input '%s'", config->file, input_name(arena, *input));
    if (!declared || declared->kind != BB_NODE_MAP)
        return;
    BB_EACH (const struct bb_node_entry, entry, &declared->entries) {
        const char *given = find_input(arena, config, entry->key);
        if (!bb_text_equal(bb_node_text(entry->value, "required"), "true") ||
            bb_node_get(entry->value, "default"))
            continue;
        if (!given)
            bb_exam_flag(exam, SUBJECT, BB_HEALTH_FAILED, "add it to runners.workflow.inputs",
                         "%s requires the input '%s'", config->file, entry->key);
        else if (config->takes_versions && config->takes_commits &&
                 (strstr(given, "{version}") || strstr(given, "{commit}")))
            bb_exam_flag(exam, SUBJECT, BB_HEALTH_FAILED, "make it optional",
                         "%s requires the input '%s', but a trial gives only a version or a commit",
                         config->file, entry->key);
    }
}

/* `owner` is the workflow or one of its jobs. */
static void check_concurrency(struct bb_exam *exam, const char *file, const struct bb_node *owner,
                              const char *trial_input)
{
    const char *group = bb_node_text(owner, "concurrency");
    group = group ? group : bb_node_text(bb_node_get(owner, "concurrency"), "group");
    if (group && !uses_input(exam->arena, group, trial_input) &&
        !bb_regex_capture(exam->arena, "github\\.run_(?:id|number)", group))
        bb_exam_flag(
            exam, SUBJECT, BB_HEALTH_WARNING,
            bb_text_format(exam->arena, "add ${{ inputs.%s }} to the group", trial_input),
            "%s, line %zu: trials share a concurrency group, so they can cancel each other "
            "and the project's own runs",
            file, bb_node_get(owner, "concurrency")->line);
}

static void check_text(struct bb_exam *exam, const struct bb_workflow_config *config,
                       const char *text)
{
    struct bb_arena *arena = exam->arena;
    const struct bb_node *root = NULL;
    const char *trial_input = NULL;
    size_t before = exam->checks->len;
    if (bb_tree_parse(arena, config->file, text, &root, &exam->err) < 0) {
        bb_exam_fail(exam, SUBJECT, "correct the workflow");
        return;
    }
    BB_EACH (const char *, input, &config->inputs)
        if (strstr(*input, "{trial}") &&
            (!trial_input ||
             uses_input(arena, bb_node_text(root, "run-name"), input_name(arena, *input))))
            trial_input = input_name(arena, *input);
    const struct bb_node *trigger = bb_node_get(bb_node_get(root, "on"), "workflow_dispatch");
    check_inputs(exam, config, bb_node_get(trigger, "inputs"));
    if (!uses_input(arena, bb_node_text(root, "run-name"), trial_input))
        bb_exam_flag(exam, SUBJECT, BB_HEALTH_FAILED,
                     bb_text_format(arena, "add `run-name: ${{ inputs.%s }}` to it", trial_input),
                     "%s does not put the input '%s' in its run-name, so its runs cannot be found",
                     config->file, trial_input);
    const struct bb_node *jobs = bb_node_get(root, "jobs");
    check_concurrency(exam, config->file, root, trial_input);
    for (size_t i = 0; jobs && i < jobs->entries.len; i++)
        check_concurrency(exam, config->file, jobs->entries.items[i].value, trial_input);
    if (exam->checks->len == before)
        bb_exam_ok(exam, SUBJECT, "%s takes the configured inputs, and names its runs by '%s'",
                   config->file, trial_input);
}

/* The file as a dispatch would run it, or NULL after a failed check. */
static const char *read_from_github(struct bb_exam *exam, const struct bb_workflow_config *config)
{
    struct bb_workflow workflow;
    const char *head = NULL, *text = NULL;
    if (bb_workflow_open(exam->arena, exam->context->loop, &exam->context->sink, config, &workflow,
                         &exam->err) < 0 ||
        bb_workflow_head(exam->arena, &workflow, &head, &exam->err) < 0 ||
        bb_github_workflow_text(exam->arena, workflow.github, config->repo, head, config->file,
                                &text, &exam->err) < 0)
        bb_exam_fail(exam, SUBJECT, "check runners.workflow and the token");
    else if (!text)
        bb_exam_flag(exam, SUBJECT, BB_HEALTH_FAILED, "push it, or correct runners.workflow.file",
                     "%s has no .github/workflows/%s on %s", config->repo, config->file,
                     workflow.config.ref);
    else
        bb_exam_ok(exam, SUBJECT,
                   "%s runs on %s of %s, now at %.7s; only a dispatch would show whether the token "
                   "has `actions: write`",
                   config->file, workflow.config.ref, config->repo, head);
    bb_workflow_close(&workflow);
    return text;
}

static const char *read_from_checkout(struct bb_exam *exam, const struct bb_workflow_config *config)
{
    struct bb_bytes bytes;
    const char *path =
        bb_text_format(exam->arena, "%s/.github/workflows/%s", exam->context->dir, config->file);
    bb_exam_flag(exam, SUBJECT, BB_HEALTH_WARNING, "set GH_TOKEN to a token with `actions: write`",
                 "there is no token to dispatch %s with, so only the checkout's copy is read",
                 config->file);
    if (bb_file_read(exam->arena, path, BB_CONFIG_BYTES_MAX, &bytes, &exam->err) == 0)
        return bb_decode_text(exam->arena, bytes.data, bytes.len);
    bb_exam_fail(exam, SUBJECT, "correct runners.workflow.file");
    return NULL;
}

void bb_exam_workflow(struct bb_exam *exam, const struct bb_runner_config *runner)
{
    struct bb_pool_options options = bb_pool_options_of(exam->context);
    struct bb_github_access access;
    options.repo = exam->options->github;
    struct bb_workflow_config config = bb_workflow_with_defaults(exam->arena, &options, runner);
    bool offline = !runner->workflow.repo &&
                   bb_github_access_from_env(exam->arena, config.repo, &access, &exam->err) == 0 &&
                   !bb_github_has_credentials(&access);
    const char *text =
        offline ? read_from_checkout(exam, &config) : read_from_github(exam, &config);
    if (text)
        check_text(exam, &config, text);
}
