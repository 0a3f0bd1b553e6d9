#include "bisectbot/git/functions.h"

#include "program.h"

#include "bisectbot/base/buf.h"

#include <string.h>

enum {
    PLACES_MAX_BYTES = 1 << 20,
    PATHS_MAX_BYTES = 64 << 20,
};

static void on_output(void *context, const char *data, size_t len)
{
    bb_buf_append(context, data, len);
}

/* Each is "COMMIT:PATH\0LINE\0TEXT\n". */
static void read_places(struct bb_arena *arena, const struct bb_buf *output, size_t commit_len,
                        struct bb_places *places)
{
    const char *at = bb_buf_text(output), *end = at + output->len;
    while (strlen(at) > commit_len && at + strlen(at) < end) {
        const char *number = at + strlen(at) + 1, *text = number + strlen(number) + 1;
        const char *newline = text < end ? memchr(text, '\n', (size_t)(end - text)) : NULL;
        int64_t line = 0;
        if (!newline || !bb_text_to_count(number, &line))
            return;
        BB_PUSH(arena, places,
                (struct bb_place){.path = bb_text_copy(arena, at + commit_len + 1),
                                  .line = (size_t)line,
                                  .text = bb_text_slice(arena, text, (size_t)(newline - text))});
        at = newline + 1;
    }
}

int bb_repo_find_functions(struct bb_arena *arena, struct bb_loop *loop, struct bb_repo *repo,
                           const char *commit, const struct bb_texts *names,
                           struct bb_places *places, struct bb_error *err)
{
    *places = (struct bb_places){0};
    if (!names->len)
        return 0;
    const char *pattern = bb_text_format(
        arena, "^(?:[ \\t]*(?:async |pub )?(?:def|fn) |\\w[\\w:<>,*& ]*[ *&:])(?:%s)\\(",
        bb_texts_join(arena, names, "|"));
    struct bb_git_call call = {
        .args = BB_TEXTS(BB_GIT_SMALL_MEMORY, "grep", "--perl-regexp", "--null", "--line-number",
                         "-I", "--no-color", "--no-column", "-e", pattern, commit, "--", "*.py",
                         "*.c", "*.cc", "*.cpp", "*.cu", "*.h", "*.hpp", "*.rs", "*.go"),
        .git_dir = bb_repo_path(repo),
        .dir = "/",
    };
    struct bb_buf output = {.limit = PLACES_MAX_BYTES};
    /* It fails when nothing matches, and where git was built without PCRE. */
    int status = bb_git_stream(
        loop, &call, &(struct bb_git_stream){.output = on_output, .context = &output}, err);
    read_places(arena, &output, strlen(commit), places);
    bb_buf_release(&output);
    return status < 0 && err->kind == BB_ERROR_CANCELLED ? -1 : 0;
}

int bb_repo_list_python_files(struct bb_arena *arena, struct bb_loop *loop, struct bb_repo *repo,
                              const char *commit, struct bb_texts *paths, struct bb_error *err)
{
    struct bb_git_call call = {
        .args = BB_TEXTS("ls-tree", "-r", "-z", "--name-only", "--end-of-options", commit),
        .git_dir = bb_repo_path(repo),
        .dir = "/",
    };
    struct bb_buf output = {.limit = PATHS_MAX_BYTES};
    int status = bb_git_stream(
        loop, &call, &(struct bb_git_stream){.output = on_output, .context = &output}, err);
    *paths = (struct bb_texts){0};
    for (size_t at = 0; at < output.len; at += strlen(output.data + at) + 1)
        if (bb_text_ends(output.data + at, ".py"))
            BB_PUSH(arena, paths, bb_text_copy(arena, output.data + at));
    bb_buf_release(&output);
    return status;
}
