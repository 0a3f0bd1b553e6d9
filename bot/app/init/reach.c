#include "reach.h"

#include <string.h>

enum {
    FILES_MAX = 100 /* for one job */
};

/* Adds the project's files that the text names, as seen from the folder `dir`. */
static void add_files(struct bb_project *project, const char *dir, const char *text,
                      struct bb_reach *reach)
{
    struct bb_texts words = bb_project_matches(
        project, "(?m)(?:^|[ \\t])#.*(*SKIP)(*FAIL)|(?<![\\w./-])(?=[\\w/-]*[./])[\\w./-]+", text);
    BB_EACH (const char *, word, &words) {
        const char *beside = bb_text_format(project->arena, "%s/%s", dir, bb_path_name(*word));
        const struct bb_project_file *file = bb_project_find(project, beside);
        if (!file || strcmp(file->path, beside) != 0)
            file = bb_project_find(project, *word);
        if (file && reach->files.len < FILES_MAX)
            bb_texts_add(project->arena, &reach->files, file->path);
    }
}

static void add_script(struct bb_project *project, struct bb_sourced script, const char *dir,
                       const struct bb_texts *env, struct bb_reach *reach)
{
    struct bb_shell_commands commands = bb_shell_commands(project, script.value, env);
    BB_EACH (const struct bb_shell_command, command, &commands) {
        struct bb_reached_install found = {.place = script.place};
        if (bb_install_from_command(project, command->expanded, env, &found.install))
            BB_PUSH(project->arena, &reach->installs, found);
        add_files(project, dir, command->expanded, reach);
    }
}

static struct bb_reach read_file(struct bb_project *project, const struct bb_project_file *file)
{
    struct bb_reach reach = {0};
    const char *dir = bb_path_parent(project->arena, file->path);
    if (file->text && bb_project_match(project, "\\.(?:ba)?sh$", file->path)) {
        add_script(project, (struct bb_sourced){file->text, file->path}, dir, &(struct bb_texts){0},
                   &reach);
    } else if (file->text && bb_project_match(project, "\\.(?:txt|in)$", file->path)) {
        BB_PUSH(project->arena, &reach.installs,
                (struct bb_reached_install){bb_install_from_file(project, file), file->path});
        add_files(project, dir, file->text, &reach);
    }
    return reach;
}

struct bb_reach *bb_jobs_reach(struct bb_project *project, const struct bb_workflow_jobs *jobs)
{
    struct bb_arena *arena = project->arena;
    struct bb_reach *all = bb_arena_alloc(arena, jobs->len + 1, sizeof(*all));
    struct bb_reach **of_file = bb_arena_alloc(arena, project->files.len + 1, sizeof(*of_file));
    for (size_t i = 0; i < jobs->len; i++) {
        struct bb_reach *reach = &all[i];
        BB_EACH (const struct bb_workflow_step, step, &jobs->items[i].steps)
            add_script(project, step->script, step->dir ? step->dir : ".", &step->env, reach);
        for (size_t j = 0; j < reach->files.len; j++) {
            const struct bb_project_file *file = bb_project_find(project, reach->files.items[j]);
            struct bb_reach **known = &of_file[file - project->files.items];
            if (!*known) {
                *known = BB_NEW(arena, struct bb_reach);
                **known = read_file(project, file);
            }
            if (reach->files.len < FILES_MAX)
                bb_texts_merge(arena, &reach->files, (*known)->files);
            BB_EACH (const struct bb_reached_install, install, &(*known)->installs)
                BB_PUSH(arena, &reach->installs, *install);
        }
    }
    return all;
}

/* It has that word in its address, or is asked for pre-releases. */
static const char *nightly_index(const struct bb_install *install)
{
    BB_EACH (const char *, index, &install->indexes)
        if (strstr(*index, "nightly"))
            return *index;
    return install->indexes.len && bb_texts_contain(&install->options, "--pre")
               ? install->indexes.items[0]
               : NULL;
}

struct bb_texts bb_reach_nightlies(struct bb_project *project, const struct bb_reach *reach)
{
    struct bb_texts packages = {0};
    BB_EACH (const struct bb_reached_install, found, &reach->installs) {
        BB_EACH (const char *, requirement, &found->install.packages) {
            const char *package = bb_requirement_package(project, *requirement);
            if (package && nightly_index(&found->install) && !strstr(*requirement, "=="))
                bb_texts_add(project->arena, &packages, package);
        }
    }
    return packages;
}

struct bb_sourced bb_reach_index(struct bb_project *project, const struct bb_reach *reach,
                                 const char *package)
{
    struct bb_sourced other = {0};
    BB_EACH (const struct bb_reached_install, found, &reach->installs) {
        const struct bb_install *install = &found->install;
        const char *nightly = nightly_index(install);
        struct bb_sourced index = {nightly, found->place};
        if (!nightly && install->indexes.len)
            index.value = install->indexes.items[0];
        BB_EACH (const char *, requirement, &install->packages) {
            if (!index.value || strchr(index.value, '$') ||
                !bb_text_equal(bb_requirement_package(project, *requirement), package))
                continue;
            if (nightly)
                return index;
            other = other.value ? other : index;
        }
    }
    return other;
}
