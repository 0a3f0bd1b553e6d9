#include "bisectbot/git/graph.h"

#include "bisectbot/base/glob.h"
#include "range.h"
#include "trees.h"

#include <stdlib.h>
#include <string.h>

/* A tree's hash is the XOR of its files' hashes, so a commit's follows from its parent's and the
 * files that changed, and equal trees get equal hashes by whatever road. */
struct hasher {
    struct bb_globs ignore, overlay;
    const char *prefix;
    struct bb_search_commit *commit;
};

/* splitmix64's finaliser. */
static uint64_t mix(uint64_t value)
{
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9U;
    value = (value ^ value >> 27) * 0x94d049bb133111ebU;
    return value ^ value >> 31;
}

static int hash_change(void *context, const struct bb_path_change *change, struct bb_error *err)
{
    struct hasher *hasher = context;
    (void)err;
    if (!bb_text_starts(change->path, hasher->prefix))
        return 0;
    bool ignored = bb_globs_match(&hasher->ignore, change->path);
    bool overlaid = bb_globs_match(&hasher->overlay, change->path);
    uint64_t path = mix(bb_hash(change->path, strlen(change->path)));
    for (size_t side = 0; side < 2; side++) {
        if (!change->modes[side])
            continue;
        uint64_t contents = bb_hash(change->ids[side].id, sizeof(change->ids[side].id));
        uint64_t file = mix(path + mix(contents + change->modes[side]));
        hasher->commit->tree ^= file;
        if (ignored)
            continue;
        hasher->commit->code ^= file;
        /* An overlay can carry only plain files. */
        if (!overlaid || bb_mode_is_special(change->modes[side]))
            hasher->commit->binary ^= file;
    }
    return 0;
}

int bb_graph_load(struct bb_arena *arena, struct bb_repo *repo,
                  const struct bb_graph_options *options, struct bb_graph *graph,
                  struct bb_error *err)
{
    if (bb_graph_walk(arena, repo, options->good, options->bad, graph, err) < 0)
        return -1;
    struct hasher hasher = {
        .ignore = bb_globs_compile(arena, &options->ignore),
        .overlay = bb_globs_compile(arena, &options->overlay),
        .prefix = options->prefix ? options->prefix : "",
    };
    struct bb_change_visitor visitor = {hash_change, &hasher};
    /* Only differences matter, so the good end, which comes first, may start from any value. */
    struct bb_search_commit *good = &graph->commits[graph->good];
    good->tree = good->code = good->binary = mix(1);
    for (size_t i = graph->good + 1; i < graph->len; i++) {
        hasher.commit = &graph->commits[i];
        size_t base = hasher.commit->parent_count ? hasher.commit->parents[0] : graph->good;
        hasher.commit->tree = graph->commits[base].tree;
        hasher.commit->code = graph->commits[base].code;
        hasher.commit->binary = graph->commits[base].binary;
        if (bb_trees_compare(repo, graph->ids[base], graph->ids[i], &visitor, err) < 0)
            return -1;
    }
    return 0;
}

size_t bb_graph_find(const struct bb_graph *graph, const char *id)
{
    const size_t *index = id ? bb_map_find(&graph->indexes, id, strlen(id)) : NULL;
    return index ? *index : BB_NO_COMMIT;
}

size_t bb_graph_merged_by(const struct bb_graph *graph, size_t commit)
{
    bool *holds = bb_alloc(graph->len, sizeof(*holds));
    holds[commit] = true;
    for (size_t i = commit + 1; i < graph->len; i++)
        for (size_t parent = 0; parent < graph->commits[i].parent_count; parent++)
            holds[i] |= holds[graph->commits[i].parents[parent]];
    size_t oldest = graph->bad;
    while (graph->commits[oldest].parent_count && holds[graph->commits[oldest].parents[0]])
        oldest = graph->commits[oldest].parents[0];
    bool merged = holds[oldest] && oldest != commit;
    free(holds);
    return merged ? oldest : BB_NO_COMMIT;
}

int bb_repo_merged_by(struct bb_arena *arena, struct bb_repo *repo, const char *commit,
                      const char *tip, const char **merge, struct bb_error *err)
{
    struct bb_arena scratch = {0};
    struct bb_graph graph = {0};
    int status = bb_graph_walk(&scratch, repo, commit, tip, &graph, err);
    size_t found = status == 0 ? bb_graph_merged_by(&graph, graph.good) : BB_NO_COMMIT;
    *merge = found == BB_NO_COMMIT ? NULL : bb_text_copy(arena, graph.ids[found]);
    bb_arena_release(&scratch);
    return status;
}
