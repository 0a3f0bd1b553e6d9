#include "lineage.h"

#include "bisectbot/base/map.h"

#include <assert.h>

static size_t *indexes(struct bb_arena *arena, size_t count)
{
    size_t *items = bb_arena_alloc(arena, count, sizeof(*items));
    for (size_t i = 0; i < count; i++)
        items[i] = BB_NO_COMMIT;
    return items;
}

static void append(struct lineage *lineage, size_t commit)
{
    lineage->rank[commit] = lineage->order_len;
    lineage->order[lineage->order_len++] = commit;
}

static void walk(struct bb_arena *arena, struct lineage *lineage)
{
    size_t *stack = bb_arena_alloc(arena, lineage->count, sizeof(*stack));
    size_t *parents_done = bb_arena_alloc(arena, lineage->count, sizeof(*parents_done));
    size_t depth = 0;
    stack[depth++] = lineage->search->new_end;
    lineage->start[lineage->search->new_end] = 0;
    while (depth) {
        size_t at = stack[depth - 1];
        const struct bb_search_commit *commit = &lineage->search->commits[at];
        if (parents_done[at] == commit->parent_count) {
            append(lineage, at);
            depth--;
            continue;
        }
        size_t parent = commit->parents[parents_done[at]++];
        assert(parent < at);
        if (lineage->start[parent] == BB_NO_COMMIT) {
            lineage->start[parent] = lineage->order_len;
            stack[depth++] = parent;
        }
    }
}

static size_t class_of(struct bb_arena *arena, struct bb_map *classes, uint64_t key, size_t commit)
{
    size_t *slot = bb_map_insert(arena, classes, &key, sizeof(key));
    if (!*slot)
        *slot = commit + 1;
    return *slot - 1;
}

/* Commits on the branch go first, so that one of them names each class that has any. */
static void classify(struct bb_arena *arena, struct lineage *lineage, bool on_branch,
                     struct bb_map classes[2])
{
    for (size_t i = lineage->count; i-- > 0;) {
        if (bb_lineage_on_branch(lineage, i) != on_branch)
            continue;
        const struct bb_search_commit *commit = &lineage->search->commits[i];
        lineage->code[i] = class_of(arena, &classes[0], commit->code, i);
        lineage->binary[i] = class_of(arena, &classes[1], commit->binary, i);
    }
}

struct lineage bb_lineage_make(struct bb_arena *arena, const struct bb_search *search)
{
    size_t count = search->commit_count;
    assert(search->old_end < count && search->new_end < count);
    struct lineage lineage = {
        .search = search,
        .count = count,
        .code = indexes(arena, count),
        .binary = indexes(arena, count),
        .order = indexes(arena, count),
        .rank = indexes(arena, count),
        .start = indexes(arena, count),
        .prefix = bb_arena_alloc(arena, count + 1, sizeof(double)),
        .via = indexes(arena, count),
    };
    walk(arena, &lineage);
    lineage.old_end_on_branch = lineage.rank[search->old_end] != BB_NO_COMMIT;
    if (!lineage.old_end_on_branch) {
        lineage.start[search->old_end] = lineage.order_len;
        append(&lineage, search->old_end);
    }
    struct bb_map classes[2] = {{0}, {0}};
    classify(arena, &lineage, true, classes);
    classify(arena, &lineage, false, classes);
    return lineage;
}

bool bb_lineage_on_branch(const struct lineage *lineage, size_t commit)
{
    return lineage->rank[commit] <= lineage->rank[lineage->search->new_end];
}

const bool *bb_lineage_history(struct bb_arena *arena, const struct lineage *lineage, size_t commit,
                               bool whole_code)
{
    const struct bb_search_commit *commits = lineage->search->commits;
    bool *marks = bb_arena_alloc(arena, lineage->count, sizeof(*marks));
    marks[commit] = true;
    for (size_t i = lineage->count; i-- > 0;) {
        marks[i] |= whole_code && lineage->code[i] == lineage->code[commit];
        for (size_t p = 0; marks[i] && p < commits[i].parent_count; p++)
            marks[commits[i].parents[p]] = true;
    }
    /* The range's other parents are outside it because the old end already holds them. */
    if (lineage->old_end_on_branch && marks[lineage->search->old_end])
        for (size_t i = 0; i < lineage->count; i++)
            marks[i] |= commits[i].outside;
    return marks;
}

void bb_lineage_spread(const struct lineage *lineage, bool *marks)
{
    const struct bb_search_commit *commits = lineage->search->commits;
    for (size_t i = 0; i < lineage->count; i++)
        for (size_t p = 0; p < commits[i].parent_count; p++)
            marks[i] |= marks[commits[i].parents[p]];
}

/* Of the ancestors that lie before the commit's own piece of `order`, the heaviest. */
static size_t heaviest_earlier(const struct lineage *lineage, size_t at, const double *sums)
{
    const struct bb_search_commit *commit = &lineage->search->commits[at];
    size_t best = BB_NO_COMMIT;
    for (size_t p = 0; p < commit->parent_count; p++) {
        size_t other = commit->parents[p];
        if (lineage->rank[other] >= lineage->start[at])
            other = lineage->via[other];
        if (other == BB_NO_COMMIT || lineage->rank[other] >= lineage->start[at])
            continue;
        if (best == BB_NO_COMMIT || sums[other] > sums[best])
            best = other;
    }
    return best;
}

void bb_lineage_sum(const struct lineage *lineage, double *values)
{
    for (size_t place = 0; place < lineage->order_len; place++) {
        size_t at = lineage->order[place];
        size_t via = heaviest_earlier(lineage, at, values);
        lineage->via[at] = via;
        lineage->prefix[place + 1] = lineage->prefix[place] + values[at];
        values[at] = lineage->prefix[place + 1] - lineage->prefix[lineage->start[at]];
        if (via != BB_NO_COMMIT)
            values[at] += values[via];
    }
}
