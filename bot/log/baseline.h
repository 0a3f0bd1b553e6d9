/* What a passing log holds: the hashes of its lines and of its errors, in a table of fixed size.
 * A full table forgets some, which then count as new. Zeroed, it is empty. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct bb_baseline {
    uint32_t *slots; /* NULL until something is added */
};

void bb_baseline_add(struct bb_baseline *baseline, uint64_t hash);
bool bb_baseline_holds(const struct bb_baseline *baseline, uint64_t hash);
void bb_baseline_release(struct bb_baseline *baseline);
