/* The combinations that a job's `strategy.matrix` stands for. */
#pragma once

#include "bisectbot/base/text.h"
#include "bisectbot/config/tree.h"

struct bb_matrix_row {
    struct bb_texts scope; /* "matrix.NAME=value", as expression.h has it */
    size_t shown;          /* how many of those surely start the job's default name */
};

struct bb_matrix {
    struct bb_matrix_row *items;
    size_t len, cap;
};

/* There is one row even where `node` is NULL, or only a run could tell the rows. */
struct bb_matrix bb_matrix_rows(struct bb_arena *arena, const struct bb_node *node);
