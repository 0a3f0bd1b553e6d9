#include "bisectbot/git/patches.h"

#include "bare.h"
#include "patch_reader.h"
#include "program.h"

#include <stdlib.h>
#include <string.h>

enum {
    PLACES_MAX_BYTES = 1 << 20
};

/* What git calls the start of a definition, in any language. Its own rule, a letter in the first
 * column, would take a label for one and miss a method and an entry of a YAML list. */
static const char HEADINGS[] =
    "diff.default.xfuncname=^([A-Za-z_][A-Za-z0-9_]*([^A-Za-z0-9_:]|::).*|- [a-z]+: .*|"
    "[ \t]+(async |pub )?(def|fn|class) .*)$";

#define SMALL_MEMORY                                                                               \
    "-c", "core.bigFileThreshold=4m", "-c", "core.packedGitWindowSize=8m", "-c",                   \
        "core.packedGitLimit=80m", "-c", "core.deltaBaseCacheLimit=64m"

struct reading {
    const struct bb_patch_handlers *handlers;
    struct bb_patch_reader reader;
    size_t begun; /* commits */
};

static void on_commit(void *context, const char *id)
{
    struct reading *reading = context;
    reading->begun++;
    reading->handlers->commit(reading->handlers->context, id);
}

static void on_item(void *context, const struct bb_patch_item *item)
{
    struct reading *reading = context;
    reading->handlers->item(reading->handlers->context, item);
}

static void on_patches(void *context, const char *data, size_t len)
{
    bb_patch_reader_feed(&((struct reading *)context)->reader, data, len);
}

static int read_patches(struct bb_loop *loop, const struct bb_repo *repo,
                        const struct bb_texts *commits, struct reading *reading,
                        struct bb_error *err)
{
    struct bb_arena arena = {0};
    struct bb_git_call call = {
        .args = BB_ARGV(SMALL_MEMORY, "-c", HEADINGS, "-c", "core.quotePath=false", "log",
                        "--stdin", "--no-walk=unsorted", "--format=tformat:commit %H", "--cc",
                        "--root", "--unified=0", "--no-prefix", "--find-renames", "-l200",
                        "--no-color", "--no-ext-diff", "--no-textconv", "--no-show-signature"),
        .git_dir = bb_repo_path(repo),
        .dir = "/",
        .env = BB_ARGV("GIT_FLUSH=0"),
        .input = bb_text_format(&arena, "%s\n", bb_texts_join(&arena, commits, "\n")),
    };
    reading->reader = (struct bb_patch_reader){.handlers = {on_commit, on_item, reading}};
    int status = bb_git_stream(
        loop, &call, &(struct bb_git_stream){.output = on_patches, .context = reading}, err);
    bb_patch_reader_finish(&reading->reader);
    bb_arena_release(&arena);
    return status;
}

int bb_patches_stream(struct bb_loop *loop, struct bb_repo *repo, const struct bb_texts *commits,
                      const struct bb_patch_handlers *handlers, struct bb_error *err)
{
    static const char *const MISSING_FILE[] = {"unable to read", "unable to get object type"};
    for (size_t done = 0; done < commits->len;) {
        struct bb_texts rest = {.items = commits->items + done, .len = commits->len - done};
        struct reading reading = {.handlers = handlers};
        if (read_patches(loop, repo, &rest, &reading, err) == 0)
            break;
        if (!bb_error_mentions(err, MISSING_FILE, BB_COUNT(MISSING_FILE)))
            return bb_error_wrap(err, "cannot read the changes of the range");
        done += BB_MAX(reading.begun, 1);
    }
    return 0;
}

static void on_places(void *context, const char *data, size_t len)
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
        .args = BB_ARGV(SMALL_MEMORY, "grep", "--perl-regexp", "--null", "--line-number", "-I",
                        "--no-color", "--no-column", "-e", pattern, commit, "--", "*.py", "*.c",
                        "*.cc", "*.cpp", "*.cu", "*.h", "*.hpp", "*.rs", "*.go"),
        .git_dir = bb_repo_path(repo),
        .dir = "/",
    };
    struct bb_buf output = {.limit = PLACES_MAX_BYTES};
    /* It fails when nothing matches, and where git was built without PCRE. */
    int status = bb_git_stream(
        loop, &call, &(struct bb_git_stream){.output = on_places, .context = &output}, err);
    read_places(arena, &output, strlen(commit), places);
    bb_buf_release(&output);
    return status < 0 && err->kind == BB_ERROR_CANCELLED ? -1 : 0;
}
