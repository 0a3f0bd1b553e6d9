#include "settings.h"

#include "bisectbot/base/embedded.h"
#include "bisectbot/config/tree.h"
#include "bisectbot/git/program.h"

#include <string.h>

struct proposal {
    struct bb_arena *arena;
    struct bb_project *project;
    const struct bb_ci *ci;
    struct bb_settings settings;
};

/* A key with no values is left out. */
BB_PRINTF(6, 7)
static void put(struct proposal *proposal, const char *key, enum bb_setting_shape shape,
                struct bb_texts values, enum bb_certainty certainty, const char *reason, ...)
{
    struct bb_setting setting = {key, shape, {0}, certainty, NULL};
    va_list arguments;
    va_start(arguments, reason);
    setting.reason = bb_text_vformat(proposal->arena, reason, arguments);
    va_end(arguments);
    BB_EACH (const char *, value, &values)
        if (*value)
            BB_PUSH(proposal->arena, &setting.values, *value);
    if (setting.values.len)
        BB_PUSH(proposal->arena, &proposal->settings, setting);
}

static struct bb_texts words(struct bb_arena *arena, const char *text)
{
    return bb_text_split(arena, text ? text : "", ' ');
}

/* A key of the shipped configuration that suits the upstream. */
static struct bb_texts from_example(struct proposal *proposal, const char *section, const char *key)
{
    const char *name = proposal->ci->upstream.known.example;
    const struct bb_node *root = NULL;
    struct bb_texts values = {0};
    struct bb_error err;
    if (!name || bb_tree_parse(proposal->arena, name, bb_embedded(name), &root, &err) < 0)
        return values;
    const struct bb_node *node = bb_node_get(bb_node_get(root, section), key);
    if (node && node->text)
        return bb_text_split(proposal->arena, node->text, '\n');
    for (size_t i = 0; node && i < node->entries.len; i++)
        BB_PUSH(proposal->arena, &values, node->entries.items[i].value->text);
    return values;
}

/* Only an example that is written for this very upstream knows its paths and its times. */
static bool example_is_its_own(struct proposal *proposal)
{
    struct bb_texts package = from_example(proposal, "wheels", "package");
    return bb_texts_contain(&package, proposal->ci->upstream.known.package);
}

static void propose_upstream(struct proposal *proposal)
{
    struct bb_arena *arena = proposal->arena;
    const struct bb_upstream *upstream = &proposal->ci->upstream;
    const struct bb_known_upstream *known = &upstream->known;
    if (known->repo)
        put(proposal, "upstream.repo", BB_SHAPE_TEXT,
            BB_TEXTS(bb_git_public_url(arena, known->repo)),
            upstream->guessed ? BB_SETTING_GUESSED : BB_SETTING_FOUND, "%s", upstream->reason);
    else if (known->package)
        put(proposal, "upstream.repo", BB_SHAPE_TEXT, BB_TEXTS("https://github.com/OWNER/NAME"),
            BB_SETTING_MISSING,
            "The repository that %s is built from. Without it, the answer is a version and not a "
            "commit.",
            known->package);
    else if (!upstream->lock_file)
        put(proposal, "upstream.repo", BB_SHAPE_TEXT, BB_TEXTS("https://github.com/OWNER/NAME"),
            BB_SETTING_MISSING,
            "No pin or nightly shows which project this one follows. `bisectbot init --upstream "
            "URL` sets this key and those that go with it.");
    struct bb_texts ignored = example_is_its_own(proposal)
                                  ? from_example(proposal, "upstream", "ignore")
                                  : words(arena, known->ignore);
    /* A job that checks out the upstream's source may run the upstream's own tests. */
    BB_EACH (const char *, pattern, &ignored)
        if (proposal->ci->recipe.uses_upstream_tree && strstr(*pattern, "test"))
            *pattern = NULL;
    put(proposal, "upstream.ignore", BB_SHAPE_LIST, ignored, BB_SETTING_GUESSED,
        "Paths that usually cannot change the result.");

    const char *value = upstream->pin.version  ? upstream->pin.version
                        : upstream->pin.commit ? upstream->pin.commit
                                               : upstream->pin.ref;
    const char *repeats = bb_texts_join(arena, &upstream->repeated_in, " and ");
    if (value)
        put(proposal, "pin.file", BB_SHAPE_LIST, upstream->pin_files, BB_SETTING_FOUND,
            "The pin is %s.%s%s%s", value, *repeats ? " It is repeated in " : "", repeats,
            *repeats ? ", which you should add if your steps use it." : "");
    else if (!known->repo && !known->package)
        put(proposal, "pin.file", BB_SHAPE_LIST, BB_TEXTS(upstream->lock_file), BB_SETTING_FOUND,
            "The lock file. Whichever package moves in it can be the cause.");
    if (!value || !known->package)
        return;
    const char *name = bb_text_format(arena, ".%s_pin", known->package);
    BB_EACH (const struct bb_project_file, file, &proposal->project->files) {
        const char *at = file->text ? strstr(file->text, name) : NULL;
        if (at && at > file->text && strchr("/ \"'=", at[-1])) {
            put(proposal, "pin.pull_request_file", BB_SHAPE_TEXT, BB_TEXTS(name),
                BB_SETTING_GUESSED,
                "%s reads it, perhaps for the upstream pull request that one of yours needs.",
                file->path);
            return;
        }
    }
}

/* A script that repeats the pin may name a channel, such as .../whl/test, and work out the device
 * only when it runs. */
static void guess_indexes(struct proposal *proposal, bool release)
{
    struct bb_arena *arena = proposal->arena;
    const struct bb_upstream *upstream = &proposal->ci->upstream;
    const char *releases = upstream->known.releases;
    const char *reason = "Neither the pin nor the job names an index, so these are the upstream's "
                         "wheels for the CPU.";
    struct bb_texts indexes = {0};
    for (size_t i = 0; releases && !indexes.len && i < upstream->repeated_in.len; i++) {
        const struct bb_project_file *script =
            bb_project_find(proposal->project, upstream->repeated_in.items[i]);
        const char *channel =
            bb_text_format(arena, "\\Q%s\\E/[a-z]+(?=/?[\"'])", bb_path_parent(arena, releases));
        struct bb_texts named = bb_project_matches(proposal->project, channel, script->text);
        BB_EACH (const char *, address, &named)
            if (!bb_text_equal(*address, releases))
                bb_texts_add(arena, &indexes,
                             bb_path_join(arena, *address, bb_path_name(releases)));
        if (indexes.len)
            reason = bb_text_format(arena,
                                    "The wheels for the CPU, from the channels that %s names and "
                                    "from the upstream's usual ones.",
                                    script->path);
    }
    if (upstream->known.nightlies)
        bb_texts_add(arena, &indexes, upstream->known.nightlies);
    if (release && releases)
        bb_texts_add(arena, &indexes, releases);
    put(proposal, "wheels.index", BB_SHAPE_LIST, indexes, BB_SETTING_GUESSED, "%s", reason);
}

static void propose_wheels(struct proposal *proposal)
{
    struct bb_arena *arena = proposal->arena;
    const struct bb_ci *ci = proposal->ci;
    const struct bb_upstream *upstream = &ci->upstream;
    const struct bb_known_upstream *known = &upstream->known;
    bool release = bb_upstream_pins_release(proposal->project, upstream);
    bool only_commit = upstream->pin_files.len && !upstream->pin.version;
    struct bb_sourced index = ci->index;
    /* Releases lie on branches of their own, and would not narrow a range of commits. */
    if (upstream->pin_files.len && !release && index.value && !strstr(index.value, "nightly"))
        index.value = NULL;
    if (!known->package || ci->recipe.uses_upstream_tree ||
        (only_commit && !upstream->pin.indexes.len && !index.value && !known->nightlies))
        return;
    struct bb_texts siblings = {0};
    BB_EACH (const struct bb_sibling_pin, sibling, &upstream->pin.siblings)
        BB_PUSH(arena, &siblings, sibling->package);
    bb_texts_merge(arena, &siblings, ci->recipe.siblings);
    put(proposal, "wheels.package", BB_SHAPE_TEXT, BB_TEXTS(known->package),
        upstream->guessed ? BB_SETTING_GUESSED : BB_SETTING_FOUND, "%s", upstream->reason);
    put(proposal, "wheels.siblings", BB_SHAPE_LIST, siblings, BB_SETTING_FOUND,
        "These are pinned or installed with it, and must match it.");
    if (upstream->pin.indexes.len) {
        struct bb_texts shown = {0};
        BB_EACH (const char *, address, &upstream->pin.indexes)
            BB_PUSH(arena, &shown, bb_git_public_url(arena, *address));
        put(proposal, "wheels.index", BB_SHAPE_LIST, shown, BB_SETTING_IMPLIED,
            "The pin names the index, so this key is not needed.");
    } else if (index.value) {
        put(proposal, "wheels.index", BB_SHAPE_LIST,
            BB_TEXTS(bb_git_public_url(arena, index.value)), BB_SETTING_FOUND, "From %s.",
            index.place);
    } else {
        guess_indexes(proposal, release);
    }
}

static void propose_build(struct proposal *proposal)
{
    const struct bb_known_upstream *known = &proposal->ci->upstream.known;
    bool own = example_is_its_own(proposal);
    put(proposal, "build.run", BB_SHAPE_TEXT, from_example(proposal, "build", "run"),
        BB_SETTING_GUESSED,
        "From bisectbot's example %s, which has not been run on this upstream. `bisectbot doctor "
        "--build` tries it.",
        known->example ? known->example : "");
    if (own) {
        put(proposal, "build.timeout", BB_SHAPE_TEXT, from_example(proposal, "build", "timeout"),
            BB_SETTING_GUESSED, "From the same example.");
        put(proposal, "build.estimate", BB_SHAPE_TEXT, from_example(proposal, "build", "estimate"),
            BB_SETTING_GUESSED, "From the same example.");
    }
    put(proposal, "build.keep", BB_SHAPE_LIST, from_example(proposal, "build", "keep"),
        BB_SETTING_GUESSED, "What a build generates, so that the next one is incremental.");
    put(proposal, "build.overlay", BB_SHAPE_LIST,
        own ? from_example(proposal, "build", "overlay") : words(proposal->arena, known->overlay),
        BB_SETTING_GUESSED, "Files that go into the wheel unchanged, and so need no build.");
}

/* NULL unless it can be pulled by that name. Other repositories' workflows have names of their own
 * for images, which they look up in a registry. */
static const char *image_of(struct bb_project *project, const struct bb_workflow_job *job)
{
    return job ? bb_project_match(project,
                                  job->foreign.value ? "^(?:[\\w.:-]+/[\\w./:@-]+|[a-z]+:[\\w.-]+)$"
                                                     : "^\\w[\\w./:@-]*$",
                                  job->image.value)
               : NULL;
}

static void propose_requirements(struct proposal *proposal, bool runs_pytest)
{
    struct bb_project *project = proposal->project;
    const struct bb_ci *ci = proposal->ci;
    const struct bb_recipe *recipe = &ci->recipe;
    struct bb_texts list = {0};
    enum bb_certainty certainty = BB_SETTING_FOUND;
    const char *reason = "";
    if (recipe->requirements.lines.len) {
        bb_texts_append(proposal->arena, &list, recipe->requirements.lines);
        reason = bb_text_format(proposal->arena, "From %s, and later steps.",
                                recipe->requirements.place);
    }
    if (ci->upstream.lock_file && (!list.len || !ci->upstream.known.package)) {
        bb_texts_add(proposal->arena, &list, ci->upstream.lock_file);
        reason = bb_text_format(proposal->arena, "The lock file. %s", reason);
    }
    if (!list.len && !recipe->setup.lines.len && !recipe->installs_in_script) {
        BB_EACH (const struct bb_project_file, file, &project->files)
            if (bb_project_match(project, BB_USUAL_REQUIREMENTS, file->path))
                BB_PUSH(proposal->arena, &list, file->path);
        certainty = BB_SETTING_GUESSED;
        reason = "No workflow is seen to install what the tests need.";
    }
    bool has_pytest = !runs_pytest;
    BB_EACH (const char *, entry, &list) {
        const struct bb_project_file *file = bb_project_find(project, *entry);
        has_pytest |= bb_project_match(project, "(?m)^(?:name = \")?pytest",
                                       file ? file->text : *entry) != NULL;
    }
    if (!has_pytest) {
        BB_PUSH(proposal->arena, &list, "pytest");
        reason = bb_text_format(proposal->arena, "%s test.run needs pytest.", reason);
    }
    put(proposal, "test.requirements", BB_SHAPE_LIST, list, certainty, "%s",
        bb_text_trim(proposal->arena, reason));
}

static void put_script(struct proposal *proposal, const char *key,
                       const struct bb_recipe_part *part)
{
    if (bb_recipe_line_is_usable(proposal->project,
                                 bb_texts_join(proposal->arena, &part->lines, "\n")))
        put(proposal, key, BB_SHAPE_TEXT, part->lines, BB_SETTING_FOUND, "From %s.",
            part->place ? part->place : "");
    else
        put(proposal, key, BB_SHAPE_TEXT, part->lines, BB_SETTING_MISSING,
            "From %s, but it needs values that only a run on GitHub has.", part->place);
}

static void propose_prepare(struct proposal *proposal)
{
    struct bb_arena *arena = proposal->arena;
    const struct bb_ci *ci = proposal->ci;
    struct bb_recipe_part prepare = {.place = ci->recipe.prepare.place};
    const char *except = "";
    bool others = false;
    BB_EACH (const struct bb_project_file, file, &proposal->project->files) {
        /* The upstream's own submodule holds the candidate. */
        if (file->gitlink && bb_texts_contain(&ci->upstream.pin_files, file->path))
            except = bb_text_format(arena, " -- . ':!%s'", file->path);
        else
            others |= file->gitlink != NULL;
    }
    if (ci->job && ci->job->submodules && others) {
        BB_PUSH(
            arena, &prepare.lines,
            bb_text_format(arena, "git submodule update --init --recursive --depth 1%s", except));
        prepare.place = prepare.place ? prepare.place : "the job's checkout, which has submodules";
    }
    bb_texts_append(arena, &prepare.lines, ci->recipe.prepare.lines);
    put_script(proposal, "test.prepare", &prepare);
}

static void propose_setup(struct proposal *proposal)
{
    struct bb_project *project = proposal->project;
    const struct bb_ci *ci = proposal->ci;
    const struct bb_recipe *recipe = &ci->recipe;
    bool is_package =
        bb_project_has(project, "pyproject.toml") || bb_project_has(project, "setup.py");
    if (recipe->built_elsewhere ||
        (!recipe->setup.lines.len && ci->job && ci->job->downloads_artifacts)) {
        struct bb_texts lines = {0};
        BB_PUSH(proposal->arena, &lines, "python -m pip install --no-deps --no-build-isolation .");
        bb_texts_append(proposal->arena, &lines, recipe->setup.lines);
        put(proposal, "test.setup", BB_SHAPE_TEXT, lines, BB_SETTING_MISSING,
            "The command that builds this project. The job downloads what another job has built.");
    } else if (recipe->setup.lines.len) {
        put_script(proposal, "test.setup", &recipe->setup);
        if (bb_project_match(project, "\\b(?:cmake|ninja|meson)\\b|build\\w*\\.sh",
                             bb_texts_join(proposal->arena, &recipe->setup.lines, " ")))
            put(proposal, "test.keep", BB_SHAPE_LIST, BB_TEXTS("build"), BB_SETTING_GUESSED,
                "The folder that test.setup builds in, so that the next build is incremental.");
    } else if (is_package && (ci->upstream.lock_file || recipe->own_environment)) {
        put(proposal, "test.setup", BB_SHAPE_TEXT,
            BB_TEXTS(bb_text_format(proposal->arena, "python -m pip install%s --editable .",
                                    ci->upstream.lock_file ? " --no-deps" : "")),
            BB_SETTING_GUESSED, "The job is not seen to install this project with pip.");
    }
}

static void propose_test(struct proposal *proposal)
{
    struct bb_project *project = proposal->project;
    struct bb_arena *arena = proposal->arena;
    const struct bb_ci *ci = proposal->ci;
    const struct bb_recipe *recipe = &ci->recipe;
    const struct bb_known_upstream *known = &ci->upstream.known;
    bool python = known->package || !known->repo;

    const char *version = bb_project_match(project, "^3\\.\\d+t?", recipe->python.value);
    if (version && !image_of(project, ci->job))
        put(proposal, "test.python", BB_SHAPE_TEXT,
            BB_TEXTS(bb_text_format(arena, "python%s", version)), BB_SETTING_FOUND, "From %s.",
            recipe->python.place);
    if (recipe->uses_upstream_tree) {
        put(proposal, "test.source", BB_SHAPE_RAW, BB_TEXTS("true"), BB_SETTING_FOUND,
            "The job checks out the upstream's source.");
        put(proposal, "test.path", BB_SHAPE_TEXT, BB_TEXTS(recipe->path_in_upstream),
            BB_SETTING_FOUND, "The job puts this project there.");
    }
    if (python)
        propose_requirements(proposal,
                             !recipe->run.lines.len ||
                                 strstr(bb_texts_join(arena, &recipe->run.lines, " "), "pytest"));

    propose_prepare(proposal);

    propose_setup(proposal);

    const char *pytest = "python -m pytest ${BISECT_TESTS:-}";
    if (recipe->run.lines.len)
        put_script(proposal, "test.run", &recipe->run);
    else if (recipe->own_environment)
        put(proposal, "test.run", BB_SHAPE_TEXT, BB_TEXTS(pytest), BB_SETTING_GUESSED,
            "The job uses a tool such as tox, whose own environment would not hold the candidate.");
    else
        put(proposal, "test.run", BB_SHAPE_TEXT,
            BB_TEXTS(python ? pytest : "make test UPSTREAM=\"$BISECT_SOURCE\""), BB_SETTING_MISSING,
            "The command that fails when a roll fails. No workflow is seen to run tests.");
}

static void propose_steps(struct proposal *proposal)
{
    struct bb_project *project = proposal->project;
    const struct bb_workflow_job *job = proposal->ci->job;
    const char *image = image_of(project, job);
    struct bb_texts example = BB_TEXTS("REGISTRY/NAME:TAG");
    if (image)
        put(proposal, "steps.image", BB_SHAPE_TEXT, BB_TEXTS(image), BB_SETTING_FOUND, "From %s.",
            job->image.place);
    else if (job->image.value && job->image.value[0])
        put(proposal, "steps.image", BB_SHAPE_TEXT, example, BB_SETTING_MISSING,
            "The full name of the image that %s calls %s.", job->image.place, job->image.value);
    else if (job->foreign.value)
        put(proposal, "steps.image", BB_SHAPE_TEXT, example, BB_SETTING_MISSING,
            "The image that %s uses, if any. That workflow is in another repository.",
            job->foreign.value);
    if (image && job->image_options) {
        struct bb_texts options = bb_project_matches(
            project, "--(?:shm-size|gpus|device)[= ][\\w/:,.=-]+", job->image_options);
        BB_EACH (const char *, option, &options)
            *option = bb_text_replace(proposal->arena, *option, " ", "=");
        put(proposal, "steps.engine_args", BB_SHAPE_LIST, options, BB_SETTING_FOUND,
            "From the container's options.");
    }
    put(proposal, "steps.env", BB_SHAPE_MAP, proposal->ci->recipe.env, BB_SETTING_FOUND,
        "From the job's `env`.");
}

static void propose_github(struct proposal *proposal)
{
    struct bb_arena *arena = proposal->arena;
    const struct bb_ci *ci = proposal->ci;
    struct bb_texts files = {0};
    BB_EACH (const struct bb_workflow *, roll, &ci->rolls)
        bb_texts_add(arena, &files, bb_path_name((*roll)->path));
    const char *rolls = files.len ? bb_text_format(arena, "%s moves the pin and tests it. ",
                                                   bb_texts_join(arena, &files, " or "))
                                  : "";
    const char *file = bb_path_name(ci->job->workflow->path);
    bool sure = ci->uses_upstream || (!ci->upstream.known.package && ci->recipe.run.lines.len);
    bb_texts_add(arena, &files, file);
    put(proposal, "github.workflows", BB_SHAPE_LIST, files,
        sure ? BB_SETTING_FOUND : BB_SETTING_GUESSED, "%sThe job `%s` of %s %s.", rolls,
        ci->job->id, file,
        !ci->uses_upstream           ? "looks like the main tests"
        : ci->upstream.pin_files.len ? "uses the pin"
                                     : "tests the newest nightly. There is no pin, so the ends of "
                                       "a search come from its logs");
    put(proposal, "github.jobs", BB_SHAPE_LIST, ci->job_patterns, BB_SETTING_FOUND,
        "The workflow's other jobs install no nightly.");
}

/* One for each other index, named by the last part of its address. */
static void propose_variants(struct proposal *proposal)
{
    struct bb_arena *arena = proposal->arena;
    const struct bb_ci *ci = proposal->ci;
    struct bb_texts names = {0};
    BB_EACH (const struct bb_ci_variant, variant, &ci->variants) {
        const char *name =
            bb_project_match(proposal->project, "(\\w[\\w.-]*)/*$", variant->index.value);
        struct bb_texts jobs = {0};
        if (!name || bb_texts_contain(&names, name))
            continue;
        BB_PUSH(arena, &names, name);
        BB_EACH (const struct bb_ci_variant, other, &ci->variants)
            if (bb_text_equal(other->index.value, variant->index.value))
                bb_texts_add(arena, &jobs, other->job->pattern);
        put(proposal, "variants.name", BB_SHAPE_TEXT, BB_TEXTS(name), BB_SETTING_FOUND,
            "For the jobs that use another index.");
        put(proposal, "variants.jobs", BB_SHAPE_LIST, jobs, BB_SETTING_FOUND, "From the matrix.");
        put(proposal, "variants.wheels", BB_SHAPE_MAP,
            BB_TEXTS(
                bb_text_format(arena, "index=%s", bb_git_public_url(arena, variant->index.value))),
            BB_SETTING_FOUND, "From %s.", variant->index.place);
        if (ci->upstream.known.example)
            put(proposal, "variants.build", BB_SHAPE_RAW, BB_TEXTS("{run: null}"),
                BB_SETTING_GUESSED, "build.run would not make wheels like those of this index.");
        put(proposal, "variants.runners", BB_SHAPE_RAW, BB_TEXTS("[{ssh: HOST}]"),
            BB_SETTING_MISSING, "A machine like %s, where those jobs run.",
            variant->job->runner ? variant->job->runner : "the one");
    }
}

struct bb_settings bb_settings_propose(struct bb_project *project, const struct bb_ci *ci)
{
    struct proposal proposal = {project->arena, project, ci, {0}};
    propose_upstream(&proposal);
    propose_wheels(&proposal);
    if (ci->upstream.known.repo)
        propose_build(&proposal);
    propose_test(&proposal);
    if (ci->job) {
        propose_steps(&proposal);
        propose_github(&proposal);
        propose_variants(&proposal);
    } else {
        put(&proposal, "github.workflows", BB_SHAPE_LIST, BB_TEXTS("ci.yml"), BB_SETTING_MISSING,
            "The workflows whose failures start a bisection. Put their names in the bot's workflow "
            "too.");
    }
    return proposal.settings;
}
