#include "blame.h"

#include "bisectbot/base/regex.h"
#include "bisectbot/git/checkout.h"

#include <string.h>

enum {
    FRAMES_MAX = 5 /* in the downstream's own files */
};

/* A log's paths are those of another machine, or of an installed copy, so only their ends match. */
static const char *tracked_file(const struct bb_texts *files, const char *path)
{
    const char *best = NULL;
    size_t len = strlen(path);
    BB_EACH (const char *, file, files) {
        size_t file_len = strlen(*file);
        if (bb_text_ends(path, *file) && (len == file_len || path[len - file_len - 1] == '/') &&
            (!best || file_len > strlen(best)))
            best = *file;
    }
    /* A file at the top has only its name to go by, and any installed package may share that. */
    return best && !strchr(best, '/') && strstr(path, "-packages/") ? NULL : best;
}

/* The frame's line, or the nearest that holds its code if the file has moved on since; or 0. */
static size_t find_line(const struct bb_texts *lines, const struct bb_frame *frame)
{
    if (!frame->code || !*frame->code)
        return frame->line <= lines->len ? frame->line : 0;
    size_t best = 0;
    size_t best_distance = SIZE_MAX;
    for (size_t line = 1; line <= lines->len; line++) {
        size_t distance = BB_MAX(line, frame->line) - BB_MIN(line, frame->line);
        if (distance < best_distance && strstr(lines->items[line - 1], frame->code)) {
            best = line;
            best_distance = distance;
        }
    }
    return best;
}

static int blame_frame(struct bb_arena *arena, const struct bb_context *context, const char *path,
                       const struct bb_frame *frame, struct bb_blame *blame, struct bb_error *err)
{
    const char *out = NULL;
    const char *object = bb_text_format(arena, "HEAD:./%s", path);
    if (bb_checkout_git(arena, context, BB_TEXTS("cat-file", "blob", object), &out, err) < 0)
        return -1;
    struct bb_texts lines = bb_text_split(arena, out, '\n');
    size_t line = find_line(&lines, frame);
    if (!line)
        return 0;
    const char *range = bb_text_format(arena, "-L%zu,%zu", line, line);
    if (bb_checkout_git(
            arena, context,
            BB_TEXTS("blame", "--porcelain", "--no-textconv", "-w", range, "HEAD", "--", path),
            &out, err) < 0)
        return -1;
    /* The first commit, or the edge of a shallow clone, holds every line and explains none. */
    if (!strstr(out, "\nboundary\n"))
        *blame = (struct bb_blame){bb_regex_capture(arena, "^[0-9a-f]{40}", out), path, line};
    return 0;
}

int bb_blame_failure(struct bb_arena *arena, const struct bb_context *context,
                     const struct bb_failure *failure, struct bb_blame *blame, struct bb_error *err)
{
    *blame = (struct bb_blame){0};
    const char *out = "";
    if (failure->frames.len &&
        bb_checkout_git(arena, context, BB_TEXTS("ls-tree", "-r", "--name-only", "HEAD"), &out,
                        err) < 0)
        return -1;
    struct bb_texts files = bb_text_split(arena, out, '\n');
    size_t tried = 0;
    BB_EACH (const struct bb_frame, frame, &failure->frames) {
        const char *path = frame->path ? tracked_file(&files, frame->path) : NULL;
        if (path && blame_frame(arena, context, path, frame, blame, err) < 0)
            return -1;
        if (blame->commit || (path && ++tried == FRAMES_MAX))
            break;
    }
    return 0;
}
