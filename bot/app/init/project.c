#include "project.h"

#include "bisectbot/base/decode.h"
#include "bisectbot/base/toml.h"
#include "bisectbot/git/checkout.h"
#include "bisectbot/wheel/version.h"

#include <string.h>

enum {
    FILES_MAX = 5000,
    LISTED_MAX = 100000,
    FILE_MAX = 4 << 20,
    TOTAL_MAX = 256 << 20,
    DEPTH_MAX = 4,
};

static const char pinning[] =
    "(?i)(?:requirements|constraints)[^/]*(?:/[^/]*)?\\.(?:txt|in|sh|py)$|"
    "(?:^|/)(?:(?:uv|poetry|pdm)\\.lock|pylock[^/"
    "]*\\.toml|pyproject\\.toml|Pipfile|setup\\.py|environment\\.ya?ml|"
    "WORKSPACE|MODULE\\.bazel|[^/]*install[^/]*\\.sh)$|"
    "(?<![a-z])(?:hash|commit|pins?|revision|version|info)(?![a-z])[^/.]*(?:/[^/.]*)?"
    "(?:\\.(?:txt|py|json|bzl|cmake|sh|env))?$";
static const char scripting[] = "\\.(?:sh|bash)$|^\\.github/.*\\.ya?ml$|(?:^|/)action\\.ya?ml$";
/* What these pin is their own business. */
static const char aside[] = "(?i)(?:^|/)(?:docs?|examples?|tutorials?|benchmarks?|experimental|"
                            "node_modules|site-packages|\\.?venv|\\.git)/";
static const char test_script[] = "(?:^|/)test_[^/]*\\.(?:sh|py)$";

static int list_folder(struct bb_arena *arena, const char *top, struct bb_texts *lines,
                       struct bb_error *err)
{
    struct bb_texts folders = {0};
    BB_PUSH(arena, &folders, "");
    for (size_t i = 0; i < folders.len && folders.len + lines->len < LISTED_MAX; i++) {
        const char *folder = folders.items[i];
        struct bb_texts names;
        if (bb_dir_list(arena, bb_path_join(arena, top, folder), &names, err) < 0) {
            if (i == 0)
                return -1;
            continue;
        }
        BB_EACH (const char *, name, &names) {
            const char *path = bb_text_format(arena, "%s%s", folder, *name);
            if (!bb_dir_exists(bb_path_join(arena, top, path)))
                BB_PUSH(arena, lines, bb_text_format(arena, "\t%s", path));
            else if (bb_text_split(arena, path, '/').len < DEPTH_MAX)
                BB_PUSH(arena, &folders, bb_text_format(arena, "%s/", path));
        }
    }
    return 0;
}

/* Each line is as `git ls-files --stage` has it: what the file is, a tab, and its path. */
static int list_files(struct bb_arena *arena, const struct bb_context *context,
                      struct bb_texts *lines, struct bb_error *err)
{
    struct bb_repo *repo = NULL;
    const char *out = "";
    int status = bb_repo_open_checkout(context->dir, &repo, err);
    if (repo)
        status = bb_checkout_git(arena, context, BB_TEXTS("ls-files", "--stage"), &out, err);
    bb_repo_free(repo);
    *lines = bb_text_split(arena, out, '\n');
    if (status < 0 || *out)
        return status;
    return list_folder(arena, context->dir, lines, err);
}

/* The address in the section of .gitmodules that has this path. */
static const char *submodule_url(struct bb_arena *arena, const struct bb_context *context,
                                 const char *path)
{
    struct bb_bytes bytes;
    struct bb_error absent;
    if (bb_file_read(arena, bb_path_join(arena, context->dir, ".gitmodules"), FILE_MAX, &bytes,
                     &absent) < 0)
        return NULL;
    struct bb_texts sections = bb_text_split(arena, bytes.data, '[');
    BB_EACH (const char *, section, &sections)
        if (bb_text_equal(bb_regex_capture(arena, "(?m)^\\s*path *= *(.*\\S)", *section), path))
            return bb_regex_capture(arena, "(?m)^\\s*url *= *(\\S+)", *section);
    return NULL;
}

static void add_file(struct bb_project *project, struct bb_project_file file)
{
    const char *name = bb_path_name(file.path);
    BB_PUSH(project->arena, &project->files, file);
    *bb_map_insert(project->arena, &project->by_path, file.path, strlen(file.path)) =
        project->files.len;
    size_t *number = bb_map_insert(project->arena, &project->by_name, name, strlen(name));
    *number = *number ? SIZE_MAX : project->files.len;
}

static const char *own_package(const struct bb_project *project)
{
    const struct bb_project_file *file = bb_project_find(project, "pyproject.toml");
    struct bb_toml top;
    struct bb_error invalid;
    if (!file || !file->text || bb_toml_parse(project->arena, file->text, &top, &invalid) < 0)
        return NULL;
    const char *name = bb_toml_get(&top, "project.name")->text;
    name = name ? name : bb_toml_get(&top, "tool.poetry.name")->text;
    return name ? bb_package_normalize(project->arena, name) : NULL;
}

int bb_project_load(struct bb_arena *arena, const struct bb_context *context,
                    struct bb_project *project, struct bb_error *err)
{
    *project = (struct bb_project){.arena = arena, .context = context};
    struct bb_texts lines;
    if (list_files(arena, context, &lines, err) < 0)
        return -1;
    size_t total = 0;
    for (size_t i = 0; i < lines.len && project->files.len < FILES_MAX && total < TOTAL_MAX; i++) {
        const char *tab = strchr(lines.items[i], '\t');
        if (!tab || bb_project_match(project, aside, tab + 1))
            continue;
        struct bb_project_file file = {.path = tab + 1};
        struct bb_error unreadable;
        file.may_pin = bb_project_match(project, pinning, file.path) &&
                       !bb_project_match(project, test_script, file.path);
        if (bb_text_starts(lines.items[i], "160000 ")) {
            file.gitlink = bb_regex_capture(arena, "[0-9a-f]{40}", lines.items[i]);
            file.url = submodule_url(arena, context, file.path);
        } else if ((file.may_pin || bb_project_match(project, scripting, file.path)) &&
                   bb_file_read(arena, bb_path_join(arena, context->dir, file.path), FILE_MAX,
                                &file.bytes, &unreadable) == 0) {
            file.text = bb_decode_text(arena, file.bytes.data, file.bytes.len);
        } else {
            continue;
        }
        total += file.bytes.len;
        add_file(project, file);
    }
    project->package = own_package(project);
    return 0;
}

void bb_project_release(struct bb_project *project)
{
    BB_EACH (struct bb_regex *, regex, &project->regexes)
        bb_regex_free(*regex);
}

const struct bb_project_file *bb_project_find(const struct bb_project *project, const char *word)
{
    const size_t *number = bb_map_find(&project->by_path, word, strlen(word));
    while (!number && strchr(word, '/')) {
        word = strchr(word, '/') + 1;
        number = bb_map_find(&project->by_path, word, strlen(word));
    }
    number = number ? number : bb_map_find(&project->by_name, word, strlen(word));
    return number && *number != SIZE_MAX ? &project->files.items[*number - 1] : NULL;
}

bool bb_project_has(const struct bb_project *project, const char *path)
{
    return bb_path_is_inside(path) &&
           bb_file_exists(bb_path_join(project->arena, project->context->dir, path));
}

const struct bb_regex *bb_project_regex(struct bb_project *project, const char *pattern)
{
    size_t *number = bb_map_insert(project->arena, &project->by_pattern, pattern, strlen(pattern));
    if (!*number) {
        BB_PUSH(project->arena, &project->regexes, bb_regex_must(pattern));
        *number = project->regexes.len;
    }
    return project->regexes.items[*number - 1];
}

const char *bb_project_match(struct bb_project *project, const char *pattern, const char *text)
{
    const struct bb_regex *regex = bb_project_regex(project, pattern);
    struct bb_match match;
    if (!text || !bb_regex_find(regex, text, strlen(text), 0, &match))
        return NULL;
    return bb_match_text(project->arena, &match, bb_regex_group_count(regex) ? 1 : 0);
}

struct bb_texts bb_project_matches(struct bb_project *project, const char *pattern,
                                   const char *text)
{
    const struct bb_regex *regex = bb_project_regex(project, pattern);
    struct bb_texts found = {0};
    struct bb_match match = {0};
    size_t len = strlen(text);
    while (bb_regex_find(regex, text, len, match.groups[0].end, &match))
        BB_PUSH(project->arena, &found, bb_match_text(project->arena, &match, 0));
    return found;
}
