#include "recipe.h"

#include "shell.h"

#include <string.h>

#define VARIABLES "(?:\\w+=(?:\"[^\"]*\"|'[^']*'|\\S)* +)*"

/* A tool that runs a command in the project's environment, which a trial has made already. */
static const char environment_tool[] =
    "\\b(?:uv|poetry|pdm|pipenv|conda|micromamba) run(?: +(?:(?:-[np]|--(?:extra|group|with|python|"
    "name|package|resolution)) +\\S+|--[\\w=.-]*))* +";
/* Group 1 is the command from its program on. */
static const char program[] =
    "^" VARIABLES
    "(?:(?:time|timeout +\\S+|xvfb-run|coverage +run|python[\\d.]*|(?:ba)?sh|source|\\.)"
    "(?: +-[WX] *\\S+| +-\\S+)* +)*(.*)";
static const char test_tool[] =
    "^(?:py\\.?test|unittest|ctest|lit|(?:bazel\\w*|cargo|go|meson|spin) +test|"
    "(?:make|ninja|cmake +--build)\\b.* (?:test|check)\\S*)(?: |$)";
static const char build_tool[] =
    "^(?:cmake|make|ninja|meson|maturin|setup\\.py|(?:bazel\\w*|cargo|spin) +build)(?: |$)";

/* A command that sets a variable, or the whole `if` or loop that it is in. */
struct assignment {
    const char *text;
    const char *name; /* NULL if it is exported, and so may matter to any later command */
};

struct reading {
    struct bb_project *project;
    const struct bb_workflow_job *job;
    const struct bb_upstream *upstream;
    struct bb_recipe recipe;
    const char *upstream_dir; /* in the job's workspace */
    const struct bb_workflow_step *step;
    const char *dir;                       /* the step's present folder */
    BB_VEC(struct assignment) assignments; /* the step's so far */
    size_t commands_in_run;                /* without those that only prepare for them */
    struct bb_texts folders;               /* that the job has made so far */
};

bool bb_recipe_line_is_usable(struct bb_project *project, const char *line)
{
    return !bb_project_match(project, "\\$\\{\\{|\\$\\{?(?:GITHUB|RUNNER)_", line);
}

/* Turns paths from the job's workspace into paths from the project's top. */
static const char *relocate(struct reading *reading, const char *text)
{
    struct bb_project *project = reading->project;
    const char *const moves[][2] = {{reading->job->checkout, "."},
                                    {reading->upstream_dir, "$BISECT_SOURCE"}};
    const char *const changes[][2] = {
        {"\\$(?:GITHUB_WORKSPACE\\b|\\{GITHUB_WORKSPACE\\})", "$PWD"},
        {"\\$(?:RUNNER_TEMP\\b|\\{RUNNER_TEMP\\})", "$TMPDIR"},
        {environment_tool, ""},
    };
    for (size_t i = 0; i < BB_COUNT(changes); i++)
        text = bb_regex_replace(project->arena, bb_project_regex(project, changes[i][0]), text,
                                changes[i][1]);
    for (size_t i = 0; i < BB_COUNT(moves); i++) {
        const char *dir = bb_project_match(project, "^(?:\\./)?(\\w[\\w./-]*?)/?$", moves[i][0]);
        if (!dir)
            continue;
        const char *pattern = bb_text_format(
            project->arena, "(?<![\\w./-])(?:\\$PWD/|\\./)?\\Q%s\\E(?=/)|(?<=^|cd )\\Q%s\\E$", dir,
            dir);
        text =
            bb_regex_replace(project->arena, bb_project_regex(project, pattern), text, moves[i][1]);
    }
    return text;
}

/* The step's variables go in steps.env, but for secrets and what only CI needs. A path in the
 * upstream's tree is known only in a trial, so the script sets that. */
static void add_variables(struct reading *reading, struct bb_recipe_part *part)
{
    static const char wanted[] = "^(?!PATH=|PIP_|UV_|\\w*(?:TOKEN|SECRET|KEY|CREDENTIAL|PASSWORD))"
                                 "([A-Za-z_]\\w*)=[^$\\n]+\\z";
    struct bb_arena *arena = reading->project->arena;
    BB_EACH (const char *, variable, &reading->step->env) {
        const char *name = bb_project_match(reading->project, wanted, *variable);
        const char *value = name ? relocate(reading, *variable + strlen(name) + 1) : NULL;
        if (bb_project_match(reading->project, "^\\$BISECT_SOURCE[\\w./-]*$", value))
            bb_texts_add(arena, &part->lines,
                         bb_text_format(arena, "export %s=\"%s\"", name, value));
        else if (name)
            bb_texts_add(arena, &reading->recipe.env, *variable);
    }
}

/* Adds a command, after those of its step that it may depend on. */
static void add(struct reading *reading, struct bb_recipe_part *part, const char *line)
{
    struct bb_project *project = reading->project;
    struct bb_arena *arena = project->arena;
    part->place = part->place ? part->place : reading->step->script.place;
    add_variables(reading, part);
    if (reading->dir)
        line = bb_text_format(arena, "(cd %s && %s)", reading->dir, line);
    const char *env = bb_texts_join(arena, &reading->step->env, " ");
    struct bb_texts last_first = {0};
    BB_PUSH(arena, &last_first, line);
    BB_EACH (const char *, folder, &reading->folders)
        if (strstr(line, *folder) || strstr(env, bb_text_format(arena, "=%s/", *folder)))
            BB_PUSH(arena, &last_first, bb_text_format(arena, "mkdir -p %s", *folder));
    for (size_t i = reading->assignments.len; i-- > 0;) {
        const struct assignment *one = &reading->assignments.items[i];
        if (!one->name || strstr(bb_texts_join(arena, &last_first, " "), one->name))
            BB_PUSH(arena, &last_first, one->text);
    }
    reading->commands_in_run +=
        part == &reading->recipe.run && !bb_texts_contain(&part->lines, line);
    for (size_t i = last_first.len; i-- > 0;)
        bb_texts_add(arena, &part->lines, last_first.items[i]);
}

static const char *pip_install(struct bb_project *project, const char *variables,
                               struct bb_texts options, struct bb_texts targets)
{
    struct bb_arena *arena = project->arena;
    const char *line = bb_text_format(arena, "%spython -m pip install", variables);
    for (size_t i = 0; i < options.len + targets.len; i++) {
        const char *word = i < options.len ? options.items[i] : targets.items[i - options.len];
        const char *quote = bb_project_match(project, "^[\\w./:=+-]+$", word) ? "" : "\"";
        line = bb_text_format(arena, "%s %s%s%s", line, quote, word, quote);
    }
    return line;
}

static void require(struct reading *reading, const char *requirement)
{
    struct bb_recipe_part *part = &reading->recipe.requirements;
    part->place = part->place ? part->place : reading->step->script.place;
    bb_texts_add(reading->project->arena, &part->lines, requirement);
}

/* The packages of an install that a trial does not get as part of the candidate. */
static struct bb_texts other_packages(struct reading *reading, const struct bb_install *install)
{
    struct bb_project *project = reading->project;
    const struct bb_known_upstream *known = &reading->upstream->known;
    struct bb_texts siblings =
        bb_text_split(project->arena, known->siblings ? known->siblings : "", ' ');
    struct bb_texts others = {0};
    BB_EACH (const char *, requirement, &install->packages) {
        const char *package = bb_requirement_package(project, *requirement);
        if (bb_texts_contain(&siblings, package))
            bb_texts_add(project->arena, &reading->recipe.siblings, package);
        else if (!(package && bb_text_equal(package, known->package)) &&
                 !bb_project_match(project, "^(?:pip|uv|poetry)\\b(?!-)|\\$|\\.whl|^/|\\*$",
                                   *requirement))
            BB_PUSH(project->arena, &others, *requirement);
    }
    return others;
}

/* test.requirements are resolved together, so what has an index of its own is installed apart. */
static void read_install(struct reading *reading, const char *command,
                         const struct bb_install *install)
{
    struct bb_project *project = reading->project;
    struct bb_arena *arena = project->arena;
    struct bb_texts others = other_packages(reading, install), apart = {0};
    const char *variables = bb_project_match(project, "^" VARIABLES, command);
    BB_EACH (const char *, requirement, &others) {
        if (install->indexes.len)
            BB_PUSH(arena, &apart, *requirement);
        else
            require(reading, *requirement);
    }
    BB_EACH (const char *, name, &install->files) {
        const char *path = reading->dir ? bb_path_join(arena, reading->dir, *name) : *name;
        path = bb_project_match(project, "^(?:\\$PWD/|\\./)*(.*)", path);
        if (!bb_project_has(project, path))
            continue;
        const struct bb_project_file *file = bb_project_find(project, path);
        struct bb_install inner = {0};
        if (file && file->text && bb_text_equal(file->path, path)) {
            inner = bb_install_from_file(project, file);
            if (!other_packages(reading, &inner).len && !inner.files.len && !inner.folders.len)
                continue;
        }
        if (inner.replaces_index || install->replaces_index)
            bb_texts_append(arena, &apart, BB_TEXTS("-r", *name));
        else
            require(reading, path);
    }
    /* What the job installs after the project may need the project, as an extra of it does. */
    struct bb_recipe *recipe = &reading->recipe;
    BB_EACH (const char *, requirement, &install->packages)
        recipe->built_elsewhere |=
            reading->job->downloads_artifacts && strstr(*requirement, ".whl");
    if (apart.len)
        add(reading, recipe->built_elsewhere ? &recipe->setup : &recipe->prepare,
            pip_install(project, variables, install->options, apart));
    if (install->folders.len)
        add(reading, &reading->recipe.setup,
            pip_install(project, variables, install->options, install->folders));
}

/* With a lock file, test.requirements has all that `uv sync` would install but the project. */
static void read_sync(struct reading *reading, const char *command)
{
    struct bb_project *project = reading->project;
    struct bb_texts extras = bb_project_matches(project, "--extra[= ]\\K[\\w-]+", command);
    const char *target =
        bb_text_format(project->arena, ".[%s]", bb_texts_join(project->arena, &extras, ","));
    if (!reading->upstream->lock_file)
        add(reading, &reading->recipe.setup,
            pip_install(project, "", BB_TEXTS("-e"), BB_TEXTS(extras.len ? target : ".")));
}

static void change_folder(struct reading *reading, const char *to)
{
    struct bb_project *project = reading->project;
    if (!to || bb_project_match(project, "^\"?\\$PWD\"?/?$", to))
        reading->dir = NULL;
    else if (!bb_project_match(project, "^\\./?$", to))
        reading->dir = reading->dir && !strchr("$\"", to[0])
                           ? bb_path_join(project->arena, reading->dir, to)
                           : to;
}

/* A block that also installs something could replace the candidate, and is left out. */
static void read_assignment(struct reading *reading, const char *text, const char *block)
{
    struct bb_project *project = reading->project;
    struct assignment assignment = {
        block ? block : text,
        bb_project_match(project, block ? "^(?:export +)?(\\w+)=" : "^(\\w+)=", text)};
    if (bb_recipe_line_is_usable(project, assignment.text) &&
        !bb_project_match(project,
                          "(?i)conda|venv|virtual_env|\\bexport +PATH=", assignment.text) &&
        !bb_project_match(project, "\\binstall\\b", block))
        BB_PUSH(project->arena, &reading->assignments, assignment);
}

static void read_command(struct reading *reading, const struct bb_shell_command *command)
{
    struct bb_project *project = reading->project;
    struct bb_recipe *recipe = &reading->recipe;
    const char *text = relocate(reading, command->text),
               *expanded = relocate(reading, command->expanded),
               *whole = command->block ? relocate(reading, command->block) : text,
               *run = bb_project_match(project, program, expanded),
               *python = bb_project_match(project, "\\b(?:conda|mamba|uv) .*python[= ](3\\.\\d+)",
                                          expanded);
    /* The name of a script or a module of the project's. */
    const char *script =
        bb_project_match(project, "^(?=\\S*[./])\"?(?:\\S*/)?([A-Za-z][\\w.-]*)\"?(?: |$)", run);
    const char *folder = bb_project_match(project, "^mkdir +(?:-p +)?([\\w$][\\w./{}-]*)$", text);
    struct bb_install install;
    if (python)
        recipe->python = (struct bb_sourced){python, reading->step->script.place};
    if (bb_install_from_command(project, expanded, &(struct bb_texts){0}, &install)) {
        if (!command->block && !recipe->run.lines.len)
            read_install(reading, text, &install);
    } else if (bb_project_match(project, "^(?:cd|pushd|popd)\\b", text)) {
        if (!command->block)
            change_folder(reading, bb_project_match(project, "^\\w+ +(\\S+)", text));
    } else if (bb_project_match(project, "^uv sync\\b", run)) {
        read_sync(reading, run);
    } else if (folder) {
        BB_PUSH(project->arena, &reading->folders,
                reading->dir ? bb_path_join(project->arena, reading->dir, folder) : folder);
    } else if (bb_project_match(project, "^export +\\w+=|^\\w+=(?:\"[^\"]*\"|\\$\\(.*\\)|\\S*)$",
                                text)) {
        read_assignment(reading, text, command->block ? whole : NULL);
    } else if (bb_project_match(project, "^(?:uvx +)?(?:tox|nox|hatch|pixi)(?: |$)", run)) {
        recipe->own_environment = true;
    } else if (bb_project_match(project, test_tool, run)) {
        recipe->runs_test_tool = true;
        add(reading, &recipe->run, whole);
    } else if (bb_project_match(project, "(?i)deps|dependencies|install.requirements", script)) {
        recipe->installs_in_script = true;
        add(reading, &recipe->prepare, whole);
    } else if (bb_project_match(project, "(?i)(?<!la)test", script) ||
               (script && bb_project_match(
                              project, "(?i)^(?!.*(?:install|upload|report|set ?up)).*\\btests?\\b",
                              reading->step->name))) {
        add(reading, &recipe->run, whole);
    } else if (!recipe->run.lines.len &&
               (bb_project_match(project, build_tool, run) ||
                bb_project_match(project, "(?i)build|install|setup|compile", script))) {
        add(reading, &recipe->setup, whole);
    }
}

/* Makes a lone pytest run only the tests that failed, where there are any. */
static const char *narrowed(struct bb_project *project, const char *line)
{
    static const char takes_path[] =
        "^(?:-[cp]|--(?:ignore|deselect|rootdir|confcutdir|cov|cov-config))$";
    struct bb_arena *arena = project->arena;
    struct bb_texts words = bb_text_split(arena, line, ' '), kept = {0}, paths = {0};
    for (size_t i = 0; i < words.len; i++) {
        bool path = bb_texts_contain(&kept, "pytest") && words.items[i][0] &&
                    !bb_project_match(project, takes_path, words.items[i - 1]) &&
                    bb_project_has(project, words.items[i]);
        BB_PUSH(arena, path ? &paths : &kept, words.items[i]);
    }
    if (!bb_texts_contain(&kept, "pytest") || strpbrk(line, "\n|(>"))
        return line;
    /* With -m, the environment's pytest runs, and finds a project that is not installed. */
    return bb_text_format(arena, "%s%s ${BISECT_TESTS:-%s}",
                          bb_text_starts(line, "pytest") ? "python -m " : "",
                          bb_texts_join(arena, &kept, " "), bb_texts_join(arena, &paths, " "));
}

struct bb_recipe bb_recipe_read(struct bb_project *project, const struct bb_workflow_job *job,
                                const struct bb_upstream *upstream)
{
    struct bb_arena *arena = project->arena;
    struct reading reading = {project, job, upstream, .recipe.python = job->python};
    struct bb_recipe *recipe = &reading.recipe;
    const char *name =
        bb_project_match(project, "([^/:]+/[^/]+?)(?:\\.git)?/?$", upstream->known.repo);
    BB_EACH (const char *, checkout, &job->checkouts)
        if (name && bb_text_starts(*checkout, bb_text_format(arena, "%s=", name)))
            reading.upstream_dir = strchr(*checkout, '=') + 1;
    recipe->uses_upstream_tree = reading.upstream_dir != NULL;
    if (reading.upstream_dir && job->checkout &&
        bb_text_starts(job->checkout, bb_text_format(arena, "%s/", reading.upstream_dir)))
        recipe->path_in_upstream = job->checkout + strlen(reading.upstream_dir) + 1;

    BB_EACH (const struct bb_workflow_step, step, &job->steps) {
        struct bb_shell_commands commands =
            bb_shell_commands(project, step->script.value, &step->env);
        reading.step = step;
        reading.assignments.len = 0;
        reading.dir = NULL;
        change_folder(&reading, step->dir ? relocate(&reading, step->dir) : NULL);
        BB_EACH (const struct bb_shell_command, command, &commands)
            read_command(&reading, command);
    }

    struct bb_texts *run = &recipe->run.lines;
    if (reading.commands_in_run == 1)
        run->items[run->len - 1] = narrowed(project, run->items[run->len - 1]);
    return *recipe;
}
