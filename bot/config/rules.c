/* Defaults and checks that depend on more than one key. */
#include "keys.h"

#include "bisectbot/base/map.h"
#include "bisectbot/base/regex.h"
#include "bisectbot/os/file.h"

#include <string.h>

static int fail_key(const struct bb_value *file, const char *section, const char *name,
                    const char *problem)
{
    struct bb_value outer = bb_value_child(file, section);
    struct bb_value value = name ? bb_value_child(&outer, name) : outer;
    return bb_value_fail(&value, "%s", problem);
}

int bb_finish_sibling(const struct bb_value *value, void *record)
{
    const struct bb_sibling_config *sibling = record;
    if (!sibling->repo == !sibling->build)
        return 0;
    return bb_value_fail(value, "needs both repo and build to rebuild %s, or neither",
                         sibling->package);
}

static int finish_workflow(const struct bb_value *value, struct bb_runner_config *runner)
{
    struct bb_arena *arena = value->reader->arena;
    struct bb_workflow_config *workflow = &runner->workflow;
    struct bb_value section = bb_value_child(value, "workflow");
    struct bb_value inputs = bb_value_child(&section, "inputs");
    const char *given = bb_texts_join(arena, &workflow->inputs, "\n");
    const char *misspelt =
        bb_regex_capture(arena, "(?<!\\$)\\{(?!(?:version|commit|trial)\\}) *\\w+ *\\}", given);
    if (!workflow->file)
        return fail_key(value, "workflow", "file", "is missing: its file in .github/workflows");
    workflow->file = bb_path_name(workflow->file);
    workflow->takes_versions = strstr(given, "{version}");
    workflow->takes_commits = strstr(given, "{commit}");
    runner->builds = false;
    if (misspelt)
        return bb_value_fail(&inputs, "has %s, but only {version}, {commit} and {trial} exist",
                             misspelt);
    if (!workflow->takes_versions && !workflow->takes_commits)
        return bb_value_fail(&inputs, "needs {version} or {commit}, to say what to test");
    if (!strstr(given, "{trial}"))
        return bb_value_fail(&inputs, "needs {trial}, for the workflow to put in its run-name");
    /* An input is left out of the trials that its {version} or {commit} does not apply to. */
    BB_EACH (const char *, input, &workflow->inputs)
        if (workflow->takes_versions && workflow->takes_commits &&
            !!strstr(*input, "{version}") + !!strstr(*input, "{commit}") +
                    !!strstr(*input, "{trial}") >
                1)
            return bb_value_fail(&inputs,
                                 "needs an input each for {version}, {commit} and {trial}");
    if (!runner->tests || runner->program || runner->dir)
        return bb_value_fail(value, "takes no program, dir or `steps: build` with workflow");
    return 0;
}

int bb_finish_runner(const struct bb_value *value, void *record)
{
    struct bb_runner_config *runner = record;
    bool local = bb_node_get(value->node, "local"), slurm = bb_node_get(value->node, "slurm");
    bool workflow = bb_node_get(value->node, "workflow");
    if (local + slurm + workflow + (runner->address != NULL) != 1)
        return bb_value_fail(
            value, "needs exactly one of local, ssh: ADDRESS, slurm and workflow in each item");
    runner->kind = local      ? BB_RUNNER_LOCAL
                   : slurm    ? BB_RUNNER_SLURM
                   : workflow ? BB_RUNNER_WORKFLOW
                              : BB_RUNNER_SSH;
    if (runner->kind == BB_RUNNER_SSH)
        return 0;
    if (runner->key || runner->known_hosts)
        return bb_value_fail(value, "takes key and known_hosts only with ssh");
    if (workflow)
        return finish_workflow(value, runner);
    /* These runners see this machine's files. */
    struct bb_value dir = bb_value_child(value, "dir"), program = bb_value_child(value, "program");
    if (runner->dir && bb_form_path(&dir, &runner->dir) < 0)
        return -1;
    return runner->program ? bb_form_program(&program, &runner->program) : 0;
}

static const char *default_name(struct bb_arena *arena, const struct bb_runner_config *runner)
{
    if (runner->kind == BB_RUNNER_WORKFLOW)
        return bb_text_format(arena, "workflow:%s", runner->workflow.file);
    if (runner->kind == BB_RUNNER_SLURM)
        return runner->partition ? bb_text_format(arena, "slurm:%s", runner->partition) : "slurm";
    return runner->kind == BB_RUNNER_SSH ? runner->address : "local";
}

static int finish_workflows(const struct bb_value *file, struct bb_config *config)
{
    config->workflows.alone = true;
    BB_EACH (const struct bb_runner_config, runner, &config->runners) {
        const struct bb_workflow_config *workflow = &runner->workflow;
        config->workflows.alone &= runner->kind == BB_RUNNER_WORKFLOW || !runner->tests;
        config->workflows.take_versions |= workflow->takes_versions;
        config->workflows.take_commits |= workflow->takes_commits;
        if (workflow->takes_versions && !config->wheels.package)
            return fail_key(file, "wheels", NULL,
                            "must name a package, for a workflow's {version}");
        if (workflow->takes_commits && !config->upstream.repo)
            return fail_key(file, "upstream", "repo", "is missing, and a workflow takes {commit}");
    }
    if (config->workflows.alone) {
        config->build.run = config->build.fetch = config->steps.image = NULL;
        config->build.overlay = (struct bb_texts){0};
        config->test.source = false;
    }
    return 0;
}

/* Trials are stored under their runner's name, so no two may share one. */
static int finish_runners(const struct bb_value *file, struct bb_config *config)
{
    struct bb_arena *arena = file->reader->arena;
    struct bb_map names = {0};
    bool builds = false, tests = false;
    if (!config->runners.len)
        BB_PUSH(arena, &config->runners,
                (struct bb_runner_config){.slots = 1, .builds = true, .tests = true});
    BB_EACH (struct bb_runner_config, runner, &config->runners) {
        runner->name = runner->name ? runner->name : default_name(arena, runner);
        if ((*bb_map_insert(arena, &names, runner->name, strlen(runner->name)))++) {
            fail_key(file, "runners", NULL,
                     bb_text_format(arena, "has two named '%s'", runner->name));
            return bb_error_hint(file->reader->err,
                                 "give one a `name`, or use `slots` to run more at once");
        }
        builds |= runner->builds;
        tests |= runner->tests;
    }
    if (!tests)
        return fail_key(file, "runners", NULL, "has none whose steps include test");
    if (finish_workflows(file, config) < 0)
        return -1;
    if (!builds && (config->build.run || config->build.fetch))
        return fail_key(file, "runners", NULL, "has none whose steps include build, for build.run");
    return 0;
}

static const char *github_name(struct bb_arena *arena, const char *repo)
{
    return bb_regex_capture(
        arena,
        "(?i)^(?:[a-z+]+://)?(?:[^/@]+@)?(?:www\\.|ssh\\.)?github\\.com(?::\\d+/|[:/])"
        "(\\w[\\w.-]*/[\\w.-]+?)(?:\\.git)?/*$",
        repo ? repo : "");
}

/* Whether there are settings that make sense only with a repository. */
static bool uses_repo(const struct bb_repo_config *source, const struct bb_build_config *build)
{
    return source->branch || source->tag || source->ignore.len || build->run || build->fetch ||
           build->overlay.len;
}

int bb_finish_dependency(const struct bb_value *value, void *record)
{
    struct bb_dependency_config *dependency = record;
    dependency->source.github = github_name(value->reader->arena, dependency->source.repo);
    if (dependency->source.repo || !uses_repo(&dependency->source, &dependency->build))
        return 0;
    return bb_value_fail(value, "needs a repo for %s, to go with its branch, tag, ignore or build",
                         dependency->package);
}

static int default_package(const struct bb_value *file, struct bb_config *config)
{
    struct bb_arena *arena = file->reader->arena;
    const char *repo = config->upstream.github ? config->upstream.github : config->upstream.repo;
    if (!repo && !config->wheels.siblings.len)
        return 0;
    const char *name = repo ? bb_text_repo_name(arena, repo) : "";
    if (!bb_regex_capture(arena, "^[A-Za-z0-9][\\w.-]*$", name))
        return fail_key(file, "wheels", "package",
                        "is missing, and upstream.repo does not suggest it");
    name = bb_text_lower(arena, name);
    config->wheels.package = bb_text_equal(name, "pytorch") ? "torch" : name;
    return 0;
}

int bb_finish_config(const struct bb_value *value, void *record)
{
    struct bb_config *config = record;
    if (!config->upstream.repo && (uses_repo(&config->upstream, &config->build) ||
                                   config->test.source || config->test.patches.len))
        return fail_key(value, "upstream", "repo",
                        "is missing, and other keys refer to the upstream's source");
    if (!config->upstream.github)
        config->upstream.github = github_name(value->reader->arena, config->upstream.repo);
    if (bb_node_get(value->node, "wheels") && !config->wheels.package &&
        default_package(value, config) < 0)
        return -1;
    if (config->pin.pattern && !config->pin.files.len)
        return fail_key(value, "pin", "pattern", "needs pin.file, to say where it applies");
    if (config->test.path && !config->test.source)
        return fail_key(value, "test", "path",
                        "needs `source: true`: it is a place in the upstream's tree");
    if (config->test.source && config->wheels.package && !config->build.run)
        return fail_key(value, "test", "source", "needs build.run: a wheel holds no built tree");
    if (!config->steps.image && (config->steps.engine || config->steps.engine_args.len))
        return fail_key(value, "steps", "image", "is missing, and the engine has nothing to run");
    return finish_runners(value, config);
}
