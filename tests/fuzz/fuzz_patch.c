/* The reader of git's patches, and the scorer behind it. Where the chunks end must not matter. */
#include "../../bot/git/patch_reader.h"
#include "bisectbot/suspects/suspects.h"

#include <assert.h>
#include <string.h>

enum {
    COMMITS = 8
};

struct run {
    struct bb_scorer *scorer;
    size_t commits;
};

static void on_commit(void *context, const char *id)
{
    struct run *run = context;
    if (run->commits < COMMITS)
        bb_scorer_begin(run->scorer, run->commits++, id);
}

static void on_item(void *context, const struct bb_patch_item *item)
{
    bb_scorer_feed(((struct run *)context)->scorer, item);
}

static double score(const char *data, size_t len, size_t chunk)
{
    struct bb_arena arena = {0};
    struct bb_failure failure = {0};
    BB_PUSH(&arena, &failure.clues, "at::kl_div");
    BB_PUSH(&arena, &failure.clues, "must be square");
    BB_PUSH(&arena, &failure.frames, (struct bb_frame){"lib/a.py", "edit", "return total(n)", 1});
    struct run run = {.scorer = bb_scorer_new(&arena, &failure, 1, COMMITS, len % 2)};
    struct bb_patch_reader reader = {.handlers = {on_commit, on_item, &run}};
    for (size_t at = 0; at < len; at += chunk)
        bb_patch_reader_feed(&reader, data + at, BB_MIN(chunk, len - at));
    bb_patch_reader_finish(&reader);
    double scores[COMMITS], total = 0;
    struct bb_suspicions best = bb_scorer_rank(&arena, run.scorer, 0, scores, COMMITS);
    BB_EACH (const struct bb_suspicion, suspicion, &best)
        assert(strcmp(suspicion->why,
                      bb_text_utf8(&arena, suspicion->why, strlen(suspicion->why))) == 0);
    for (size_t i = 0; i < COMMITS; i++)
        total += scores[i];
    bb_arena_release(&arena);
    return total;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
    double whole = score((const char *)data, len, len), pieces = score((const char *)data, len, 7);
    assert(whole >= 0 && whole < 1 && whole == pieces);
    return 0;
}
