#include "survey_files.h"

#include "bisectbot/base/regex.h"
#include "bisectbot/git/checkout.h"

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
    "(?:^|/)(?:uv\\.lock|poetry\\.lock|pyproject\\.toml|Pipfile|setup\\.py|environment\\.ya?ml|"
    "WORKSPACE|MODULE\\.bazel|[^/]*install[^/]*\\.sh)$|"
    "(?<![a-z])(?:hash|commit|pins?|revision|version|info)(?![a-z])[^/.]*(?:/[^/.]*)?"
    "(?:\\.(?:txt|py|json|bzl|cmake|sh|env))?$";
static const char scripting[] = "(?:\\.(?:sh|ya?ml|toml)|Dockerfile[^/]*|Makefile|^README\\.\\w+)$";
/* What these pin is their own business. */
static const char aside[] = "(?i)(?:^|/)(?:docs?|examples?|tutorials?|benchmarks?|experimental|"
                            "node_modules|site-packages|\\.?venv|\\.git)/";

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

int bb_survey_files_load(struct bb_arena *arena, const struct bb_context *context,
                         struct bb_survey_files *files, struct bb_error *err)
{
    *files = (struct bb_survey_files){0};
    struct bb_texts lines;
    if (list_files(arena, context, &lines, err) < 0)
        return -1;
    struct bb_regex *is_pinning = bb_regex_must(pinning);
    struct bb_regex *is_script = bb_regex_must(scripting);
    struct bb_regex *is_aside = bb_regex_must(aside);
    size_t total = 0;
    for (size_t i = 0; i < lines.len && files->len < FILES_MAX && total < TOTAL_MAX; i++) {
        const char *tab = strchr(lines.items[i], '\t');
        if (!tab || bb_regex_matches(is_aside, tab + 1))
            continue;
        struct bb_survey_file file = {.path = tab + 1,
                                      .may_pin = bb_regex_matches(is_pinning, tab + 1)};
        struct bb_error unreadable;
        if (bb_text_starts(lines.items[i], "160000 ")) {
            file.gitlink = bb_regex_capture(arena, "[0-9a-f]{40}", lines.items[i]);
            file.url = submodule_url(arena, context, file.path);
        } else if ((!file.may_pin && !bb_regex_matches(is_script, file.path)) ||
                   bb_file_read(arena, bb_path_join(arena, context->dir, file.path), FILE_MAX,
                                &file.bytes, &unreadable) < 0) {
            continue;
        }
        total += file.bytes.len;
        BB_PUSH(arena, files, file);
    }
    bb_regex_free(is_aside);
    bb_regex_free(is_script);
    bb_regex_free(is_pinning);
    return 0;
}
