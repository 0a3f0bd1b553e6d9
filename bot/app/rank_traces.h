/* The part of the ranking that reads the traces, and the source files that they name. */
#pragma once

#include "bisectbot/app/rank.h"
#include "bisectbot/suspects/suspects.h"

/* NULL for a file that is absent or cannot be read, which then just gives no clues. */
const char *bb_rank_read_source(struct bb_arena *arena, struct bb_repo *repo, const char *commit,
                                const char *path);

/* Tells the scorer of the traces. `*executed` is NULL if they hold no file of the repository. Only
 * a cancellation is an error. */
int bb_rank_load_traces(struct bb_arena *arena, const struct bb_rank_request *request,
                        struct bb_scorer *scorer, struct bb_executed **executed,
                        struct bb_error *err);

/* `paths` are the traced files that the commit changes. */
struct bb_executed_change bb_rank_weigh_executed(struct bb_arena *arena,
                                                 const struct bb_rank_request *request,
                                                 struct bb_executed *executed, size_t commit,
                                                 const struct bb_texts *paths);
