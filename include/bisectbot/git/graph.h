/* The commits between two ends, in the form that the search takes. */
#pragma once

#include "bisectbot/base/map.h"
#include "bisectbot/git/repo.h"
#include "bisectbot/search/search.h"

struct bb_graph_options {
    const char *good, *bad;
    struct bb_texts ignore, overlay; /* globs; a path that matches both is ignored */
    const char *prefix;              /* if given ("sub/folder/"), all other paths are ignored */
};

/* What `bad` reaches and `good` does not, after the commits `outside`: `good` and every other
 * parent of the range. Parents come first, and a commit follows its first parent where it can. */
struct bb_graph {
    size_t len;
    const char **ids;
    /* With `parents`, `code`, `binary` and `outside` filled in, and `undone_by` BB_NO_COMMIT. The
     * rest is the caller's. `code` and `binary` can be compared within one graph only. */
    struct bb_search_commit *commits;
    size_t good, bad;
    size_t inside_count; /* 0 if `good` reaches `bad`, which is then outside too */
    struct bb_map indexes;
};

int bb_graph_load(struct bb_arena *arena, struct bb_repo *repo,
                  const struct bb_graph_options *options, struct bb_graph *graph,
                  struct bb_error *err);

/* A commit's index, or BB_NO_COMMIT. `id` may be NULL. */
size_t bb_graph_find(const struct bb_graph *graph, const char *id);
/* The merge that brought a commit to the bad end's first-parent line, or BB_NO_COMMIT if it is on
 * that line. */
size_t bb_graph_merged_by(const struct bb_graph *graph, size_t commit);
