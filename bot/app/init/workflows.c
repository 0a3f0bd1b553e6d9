#include "workflows.h"

#include "expression.h"
#include "matrix.h"

#include <string.h>

enum {
    CALL_DEPTH_MAX = 5,
    READS_MAX = 200000, /* of jobs and steps: files that call each other could multiply them */
};

struct reader {
    struct bb_project *project;
    const struct bb_node **trees; /* for each file, once it has been read */
    struct bb_workflow_jobs jobs;
    size_t reads;
};

/* Where in the files the reader is, and what holds there. Each level works on its own copy. */
struct level {
    const struct bb_project_file *file;
    struct bb_texts scope, env;
    const char *dir;
    size_t depth;
};

static const struct bb_node no_node;

static const struct bb_node *child(const struct bb_node *map, const char *key)
{
    const struct bb_node *node = bb_node_get(map, key);
    return node ? node : &no_node;
}

static const struct bb_node *tree_of(struct reader *reader, const struct bb_project_file *file)
{
    struct bb_project *project = reader->project;
    const struct bb_node **tree = &reader->trees[file - project->files.items];
    struct bb_error err;
    if (!*tree && bb_tree_parse(project->arena, file->path, file->text, tree, &err) < 0) {
        bb_warn(&project->context->sink, "%s; that file was left out",
                bb_error_line(project->arena, &err));
        *tree = &no_node;
    }
    return *tree;
}

static struct bb_sourced read_value(struct bb_arena *arena, const struct level *level,
                                    const struct bb_node *node)
{
    if (node->kind != BB_NODE_SCALAR)
        return (struct bb_sourced){0};
    return (struct bb_sourced){
        bb_expression_expand(arena, &level->scope, node->text),
        bb_text_format(arena, "%s, line %zu", level->file->path, node->line)};
}

static const char *read_text(struct bb_arena *arena, const struct level *level,
                             const struct bb_node *map, const char *key)
{
    return bb_expression_expand(arena, &level->scope, bb_node_text(map, key));
}

/* Adds "PREFIXkey=value" for each entry of the map. */
static void read_names(struct bb_arena *arena, const struct level *level, const struct bb_node *map,
                       const char *prefix, struct bb_texts *names)
{
    BB_EACH (const struct bb_node_entry, entry, &map->entries) {
        const char *value = entry->key ? read_text(arena, level, map, entry->key) : NULL;
        if (value)
            BB_PUSH(arena, names, bb_text_format(arena, "%s%s=%s", prefix, entry->key, value));
    }
}

/* The level inside a workflow, a job or a step, which may set variables and a folder. */
static struct level enter(struct bb_arena *arena, const struct level *outer,
                          const struct bb_node *node)
{
    struct level level = *outer;
    const char *dir =
        read_text(arena, outer, child(child(node, "defaults"), "run"), "working-directory");
    level.scope = level.env = (struct bb_texts){0};
    bb_texts_append(arena, &level.scope, outer->scope);
    bb_texts_append(arena, &level.env, outer->env);
    read_names(arena, outer, child(node, "env"), "env.", &level.scope);
    read_names(arena, outer, child(node, "env"), "", &level.env);
    level.dir = dir ? dir : outer->dir;
    return level;
}

/* The level at the top of a workflow or an action, which declares `inputs` and is given `with`. */
static struct level call(struct bb_arena *arena, const struct level *caller,
                         const struct bb_project_file *file, const struct bb_node *inputs,
                         const struct bb_node *with)
{
    struct level level = {.file = file, .depth = caller->depth + 1};
    bb_texts_append(arena, &level.scope,
                    BB_TEXTS("runner.os=Linux", "runner.temp=$TMPDIR", "inputs.*=",
                             "github.event.inputs.*=", "github.workspace=$GITHUB_WORKSPACE"));
    BB_EACH (const char *, variable, &caller->env)
        BB_PUSH(arena, &level.scope, bb_text_format(arena, "env.%s", *variable));
    level.env = caller->env;
    BB_EACH (const struct bb_node_entry, input, &inputs->entries) {
        const char *value = read_text(arena, &level, input->value, "default");
        if (input->key && value)
            BB_PUSH(arena, &level.scope, bb_text_format(arena, "inputs.%s=%s", input->key, value));
    }
    read_names(arena, caller, with, "inputs.", &level.scope);
    return level;
}

/* What is passed to an action or a workflow that cannot be read is known by its name. */
static void read_arguments(struct reader *reader, const struct level *level,
                           const struct bb_node *with, struct bb_workflow_job *job)
{
    struct bb_project *project = reader->project;
    BB_EACH (const struct bb_node_entry, entry, &with->entries) {
        struct bb_sourced given = read_value(project->arena, level, entry->value);
        if (!entry->key || !given.value || !given.value[0])
            continue;
        if (bb_project_match(project, "^python(?:[-_]version)?$", entry->key))
            job->python = given;
        else if (bb_text_equal(entry->key, "submodules"))
            job->submodules |= !bb_text_equal(given.value, "false");
        else if (bb_project_match(project, "(?:^|[-_])(?:script|run|commands?)$", entry->key))
            BB_PUSH(project->arena, &job->steps,
                    (struct bb_workflow_step){.script = given, .env = level->env});
        else if (job->foreign.value &&
                 bb_project_match(project, "(?:image|container)$", entry->key))
            job->image = given;
        else if (job->foreign.value &&
                 bb_project_match(project, "^(?:runner|runs.on|os)$", entry->key))
            job->runner = given.value;
    }
}

static void read_steps(struct reader *reader, const struct level *outer,
                       const struct bb_node *steps, struct bb_workflow_job *job)
{
    struct bb_project *project = reader->project;
    struct bb_arena *arena = project->arena;
    BB_EACH (const struct bb_node_entry, entry, &steps->entries) {
        const struct bb_node *node = entry->value, *with = child(node, "with");
        struct level level = enter(arena, outer, node);
        const char *uses = bb_node_text(node, "uses");
        if (++reader->reads > READS_MAX ||
            bb_expression_is_false(arena, &level.scope, bb_node_text(node, "if")))
            continue;
        if (!uses) {
            const char *dir = read_text(arena, &level, node, "working-directory");
            struct bb_workflow_step step = {
                read_text(arena, &level, node, "name"), dir ? dir : level.dir,
                read_value(arena, &level, child(node, "run")), level.env};
            if (step.script.value)
                BB_PUSH(arena, &job->steps, step);
        } else if (bb_text_starts(uses, "./")) {
            const struct bb_project_file *action = NULL;
            const char *path = bb_path_join(arena, uses, "action");
            action = bb_project_find(project, bb_text_format(arena, "%s.yml", path));
            action =
                action ? action : bb_project_find(project, bb_text_format(arena, "%s.yaml", path));
            if (!action || !action->text || level.depth == CALL_DEPTH_MAX)
                continue;
            const struct bb_node *tree = tree_of(reader, action);
            struct level inner = call(arena, &level, action, child(tree, "inputs"), with);
            read_steps(reader, &inner, child(child(tree, "runs"), "steps"), job);
        } else if (!bb_text_starts(uses, "actions/github-script@")) {
            read_arguments(reader, &level, with, job);
            job->downloads_artifacts |= bb_text_starts(uses, "actions/download-artifact@");
        }
        if (uses && bb_text_starts(uses, "actions/checkout@")) {
            const char *other = read_text(arena, &level, with, "repository"),
                       *path = read_text(arena, &level, with, "path");
            if (bb_expression_is_decided(other))
                BB_PUSH(arena, &job->checkouts,
                        bb_text_format(arena, "%s=%s", other, path ? path : "."));
            else
                job->checkout = path;
        }
    }
}

/* GitHub names a job by its `name` or its id. The matrix's values follow in brackets, unless the
 * name holds an expression. */
static const char *name_pattern(struct reader *reader, const struct level *level,
                                const struct bb_node_entry *entry, const struct bb_matrix_row *row)
{
    struct bb_project *project = reader->project;
    struct bb_arena *arena = project->arena;
    const char *written = bb_node_text(entry->value, "name");
    const char *name = written ? written : entry->key;
    for (size_t i = 0; i < row->shown && (!written || bb_expression_is_decided(written)); i++)
        name = bb_text_format(arena, "%s%s%s", name, i ? ", " : " (",
                              strchr(row->scope.items[i], '=') + 1);
    name = bb_expression_expand(arena, &level->scope, name);
    name = bb_regex_replace(arena, bb_project_regex(project, "(?s)\\$\\{\\{.*"), name, "");
    name = bb_regex_replace(arena, bb_project_regex(project, "[][*\\\\\\n]"), name, "?");
    return bb_text_format(arena, "%s*", name);
}

static const char *read_runner(struct bb_arena *arena, const struct level *level,
                               const struct bb_node *node)
{
    struct bb_texts labels = {0};
    node = node->kind == BB_NODE_MAP ? child(node, "labels") : node;
    BB_EACH (const struct bb_node_entry, label, &node->entries)
        if (label->value->text)
            BB_PUSH(arena, &labels, label->value->text);
    return bb_expression_expand(arena, &level->scope,
                                labels.len ? bb_texts_join(arena, &labels, ", ") : node->text);
}

static void read_jobs(struct reader *reader, const struct level *top,
                      const struct bb_workflow_job *caller);

static void read_job(struct reader *reader, const struct level *level, const struct bb_node *node,
                     struct bb_workflow_job job)
{
    struct bb_project *project = reader->project;
    struct bb_arena *arena = project->arena;
    const struct bb_node *container = child(node, "container"), *with = child(node, "with");
    struct bb_sourced uses = read_value(arena, level, child(node, "uses"));
    if (uses.value && bb_text_starts(uses.value, "./")) {
        const struct bb_project_file *file = bb_project_find(project, uses.value);
        if (!file || !file->text || level->depth == CALL_DEPTH_MAX)
            return;
        const struct bb_node *event = child(child(tree_of(reader, file), "on"), "workflow_call");
        struct level inner = call(arena, level, file, child(event, "inputs"), with);
        inner.env = (struct bb_texts){0};
        read_jobs(reader, &inner, &job);
        return;
    }
    job.foreign = uses;
    job.runner = read_runner(arena, level, child(node, "runs-on"));
    job.image = read_value(arena, level, container->text ? container : child(container, "image"));
    job.image_options = read_text(arena, level, container, "options");
    read_arguments(reader, level, with, &job);
    read_steps(reader, level, child(node, "steps"), &job);
    if (!bb_project_match(project, "(?i)windows|macos", job.runner ? job.runner : uses.value))
        BB_PUSH(arena, &reader->jobs, job);
}

static void read_jobs(struct reader *reader, const struct level *top,
                      const struct bb_workflow_job *caller)
{
    struct bb_arena *arena = reader->project->arena;
    const struct bb_node *tree = tree_of(reader, top->file);
    struct level workflow = enter(arena, top, tree);
    BB_EACH (const struct bb_node_entry, entry, &child(tree, "jobs")->entries) {
        struct bb_matrix rows =
            bb_matrix_rows(arena, bb_node_get(child(entry->value, "strategy"), "matrix"));
        for (size_t i = 0; entry->key && i < rows.len && ++reader->reads <= READS_MAX; i++) {
            struct level in_row = enter(arena, &workflow, &no_node);
            struct bb_workflow_job job = *caller;
            BB_PUSH(arena, &in_row.scope, "matrix.*=");
            BB_EACH (const char *, written, &rows.items[i].scope) {
                const char *value = bb_expression_expand(arena, &workflow.scope, *written);
                BB_PUSH(arena, &in_row.scope, value);
                job.row = bb_text_format(arena, "%s %s", job.row, strchr(value, '=') + 1);
            }
            if (bb_expression_is_false(arena, &in_row.scope, bb_node_text(entry->value, "if")))
                continue;
            struct level level = enter(arena, &in_row, entry->value);
            job.id = job.id ? bb_text_format(arena, "%s / %s", job.id, entry->key) : entry->key;
            if (!job.pattern)
                job.pattern = name_pattern(reader, &level, entry, &rows.items[i]);
            read_job(reader, &level, entry->value, job);
        }
    }
}

/* `on` is one event, a list of them, or a map. */
static bool has_event(const struct bb_node *on, const char *event)
{
    BB_EACH (const struct bb_node_entry, entry, &on->entries)
        if (bb_text_equal(entry->key ? entry->key : entry->value->text, event))
            return true;
    return bb_text_equal(on->text, event);
}

struct bb_workflow_jobs bb_workflow_jobs(struct bb_project *project)
{
    struct bb_arena *arena = project->arena;
    struct reader reader = {.project = project};
    reader.trees = bb_arena_alloc(arena, project->files.len + 1, sizeof(*reader.trees));
    BB_EACH (const struct bb_project_file, file, &project->files) {
        if (!file->text ||
            !bb_project_match(project, "^\\.github/workflows/(?!bisectbot\\.)[^/]+\\.ya?ml$",
                              file->path))
            continue;
        const struct bb_node *tree = tree_of(&reader, file), *on = child(tree, "on");
        const char *name = bb_node_text(tree, "name");
        struct bb_workflow *workflow = BB_NEW(arena, struct bb_workflow);
        *workflow = (struct bb_workflow){
            .path = file->path,
            .name = name ? name : file->path,
            .on_pull_request = has_event(on, "pull_request"),
            .on_push = has_event(on, "push"),
            .on_schedule = has_event(on, "schedule"),
            .only_some_paths = bb_node_get(child(on, "pull_request"), "paths") != NULL,
        };
        if (!workflow->on_pull_request && !workflow->on_push && !workflow->on_schedule &&
            !has_event(on, "workflow_dispatch"))
            continue;
        struct level top = call(arena, &(struct level){0}, file, &no_node, &no_node);
        read_jobs(&reader, &top, &(struct bb_workflow_job){.workflow = workflow, .row = ""});
    }
    return reader.jobs;
}
