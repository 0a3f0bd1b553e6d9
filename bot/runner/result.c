#include "bisectbot/runner/pool.h"

void bb_result_copy(struct bb_arena *arena, const struct bb_result *from, struct bb_result *to)
{
    struct bb_artifacts products = {0};
    BB_EACH (const struct bb_artifact, product, &from->products)
        BB_PUSH(arena, &products,
                (struct bb_artifact){bb_text_copy(arena, product->name),
                                     bb_text_copy(arena, product->sha256), product->executable});
    *to = *from;
    to->products = products;
    to->output = bb_text_copy(arena, from->output);
    to->runner = bb_text_copy(arena, from->runner);
    to->changes = bb_text_copy(arena, from->changes);
    to->head = bb_text_copy(arena, from->head);
    to->trace = bb_text_copy(arena, from->trace);
}
