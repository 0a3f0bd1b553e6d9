#include "bisectbot/suspects/trace.h"

#include "bisectbot/base/map.h"

#include <stdlib.h>
#include <string.h>

struct bb_traced_files bb_traced_files_read(struct bb_arena *arena, const char *text)
{
    struct bb_traced_files files = {0};
    struct bb_map indexes = {0}; /* plus one */
    struct bb_traced_file *file = NULL;
    size_t order = 0;
    for (size_t len = 0; *text; text += len + (text[len] == '\n')) {
        len = strcspn(text, "\n");
        bool imported = text[0] == 'i';
        if (text[0] == '@') {
            size_t *index = bb_map_insert(arena, &indexes, text, len);
            if (!*index) {
                BB_PUSH(arena, &files,
                        (struct bb_traced_file){.path = bb_text_slice(arena, text + 1, len - 1)});
                *index = files.len;
            }
            file = &files.items[*index - 1];
        } else if (file && bb_is_digit(text[imported])) {
            struct bb_traced_line line = {strtoul(text + imported, NULL, 10),
                                          imported ? 0 : ++order};
            BB_PUSH(arena, &file->lines, line);
        }
    }
    return files;
}

/* What follows site-packages/ or dist-packages/, or NULL. */
static const char *installed_path(const char *path)
{
    static const char MARK[] = "-packages/";
    const char *installed = NULL;
    for (const char *at = strstr(path, MARK); at; at = strstr(installed, MARK))
        installed = at + strlen(MARK);
    return installed;
}

/* From each name under which a file could be installed to the shortest path that has it, plus one.
 * No name starts inside a package, so a vendored copy does not pass for the library itself. */
static struct bb_map index_tails(struct bb_arena *arena, const struct bb_texts *paths)
{
    struct bb_map packages = {0}, tails = {0};
    BB_EACH (const char *, path, paths)
        if (bb_text_ends(*path, "/__init__.py"))
            bb_map_insert(arena, &packages, *path, strlen(*path) - strlen("__init__.py"));
    for (size_t i = 0; i < paths->len; i++) {
        const char *path = paths->items[i];
        for (const char *tail = path; tail; tail = strchr(tail, '/')) {
            tail += *tail == '/';
            if (bb_map_find(&packages, path, (size_t)(tail - path)))
                break;
            size_t *best = bb_map_insert(arena, &tails, tail, strlen(tail));
            if (!*best || strlen(path) < strlen(paths->items[*best - 1]))
                *best = i + 1;
        }
    }
    return tails;
}

struct bb_located *bb_traced_files_locate(struct bb_arena *arena,
                                          const struct bb_traced_files *files,
                                          const struct bb_texts *paths)
{
    struct bb_arena scratch = {0};
    struct bb_map tails = index_tails(&scratch, paths);
    struct bb_located *located = bb_arena_alloc(arena, files->len, sizeof(*located));
    for (size_t i = 0; i < files->len; i++) {
        /* An installed file keeps all the folders of its package. Any other may have been copied,
         * but its name alone must not pass for that of a file deep in the repository. */
        const char *installed = installed_path(files->items[i].path);
        const char *tail = installed ? installed : files->items[i].path;
        for (; tail && !located[i].path; tail = installed ? NULL : strchr(tail, '/')) {
            tail += *tail == '/';
            const size_t *best = bb_map_find(&tails, tail, strlen(tail));
            size_t names = bb_text_split(&scratch, tail, '/').len;
            if (best && (installed || names > 1 || bb_text_equal(paths->items[*best - 1], tail)))
                located[i] = (struct bb_located){paths->items[*best - 1], names};
        }
    }
    bb_arena_release(&scratch);
    return located;
}
