/* The scorer's reading of clues, frames and source. The input's lines are a clue, a frame's path,
 * function and code, and a test's id; the rest is a function, which a commit then removes. */
#include "bisectbot/suspects/suspects.h"

#include <assert.h>

enum {
    FIELDS = 5
};

static void rank(struct bb_arena *arena, const struct bb_texts *lines)
{
    const char **fields = lines->items;
    struct bb_texts body = {.items = fields + FIELDS, .len = lines->len - FIELDS};
    struct bb_failure failure = {0};
    BB_PUSH(arena, &failure.clues, fields[0]);
    BB_PUSH(arena, &failure.frames, (struct bb_frame){fields[1], fields[2], fields[3], 1});
    BB_PUSH(arena, &failure.tests, fields[4]);
    struct bb_scorer *scorer = bb_scorer_new(arena, &failure, 1, 1, false);
    bb_scorer_add_function(scorer, fields[1], bb_texts_join(arena, &body, "\n"), 1);
    bb_scorer_begin(scorer, 0, fields[4]);
    bb_scorer_feed(scorer, &(struct bb_patch_item){BB_PATCH_FILE_CHANGED, fields[1]});
    bb_scorer_feed(scorer, &(struct bb_patch_item){BB_PATCH_HUNK, body.items[0]});
    for (size_t i = 1; i < body.len; i++)
        bb_scorer_feed(scorer, &(struct bb_patch_item){BB_PATCH_LINE_REMOVED, body.items[i]});
    double score = 0;
    bb_scorer_rank(arena, scorer, 0, &score, 1);
    assert(score >= 0 && score < 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
    struct bb_arena arena = {0};
    struct bb_texts lines =
        bb_text_split(&arena, bb_text_slice(&arena, (const char *)data, len), '\n');
    if (lines.len > FIELDS)
        rank(&arena, &lines);
    bb_arena_release(&arena);
    return 0;
}
