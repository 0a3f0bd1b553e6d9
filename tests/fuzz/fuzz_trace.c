/* The reading of traces and of Python source. The input is a trace, a file before a commit and the
 * file after it, with form feeds between them. */
#include "bisectbot/suspects/executed.h"

#include <assert.h>

static void weigh(struct bb_arena *arena, const char *trace, const char *before, const char *after)
{
    struct bb_traced_files traced = bb_traced_files_read(arena, trace);
    struct bb_texts paths = BB_TEXTS("src/lib/a.py", "b.py");
    const struct bb_located *located = bb_traced_files_locate(arena, &traced, &paths);
    struct bb_executed *executed = bb_executed_new(arena, false);
    for (size_t i = 0; i < traced.len; i++) {
        if (!located[i].path) {
            bb_executed_add_test(executed, after, &traced.items[i]);
            continue;
        }
        bb_executed_add_file(executed, BB_END_PASSING, located[i].path, before, &traced.items[i]);
        bb_executed_add_file(executed, BB_END_FAILING, located[i].path, after, &traced.items[i]);
    }
    struct bb_commit_files files = {0};
    const char *sources[] = {after, before};
    BB_PUSH(arena, &files, (struct bb_file_versions){paths.items[0], sources});
    struct bb_executed_change change = bb_executed_weigh(arena, executed, &files, 1);
    assert(change.weight >= 0 && (change.weight > 0) == (change.why != NULL));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
    struct bb_arena arena = {0};
    struct bb_texts parts =
        bb_text_split(&arena, bb_text_slice(&arena, (const char *)data, len), '\f');
    if (parts.len == 3)
        weigh(&arena, parts.items[0], parts.items[1], parts.items[2]);
    bb_arena_release(&arena);
    return 0;
}
