/* The shape of a range, without the hashes of its trees. */
#pragma once

#include "bisectbot/git/graph.h"

/* History may be cut off below `good`, as in a shallow clone, but not inside the range. */
int bb_graph_walk(struct bb_arena *arena, struct bb_repo *repo, const char *good, const char *bad,
                  struct bb_graph *graph, struct bb_error *err);
