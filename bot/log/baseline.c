#include "baseline.h"

#include "bisectbot/base/memory.h"

#include <stdlib.h>

enum {
    BUCKET_BITS = 19,
    BUCKET_SLOTS = 8, /* 16 MiB in all */
};

static uint32_t *bucket_of(const struct bb_baseline *baseline, uint64_t hash)
{
    return baseline->slots + (hash * 0x9e3779b97f4a7c15U >> (64 - BUCKET_BITS)) * BUCKET_SLOTS;
}

/* Zero marks an empty slot. */
static uint32_t fingerprint_of(uint64_t hash)
{
    return (uint32_t)(hash ^ hash >> 32) | 1;
}

void bb_baseline_add(struct bb_baseline *baseline, uint64_t hash)
{
    if (!baseline->slots)
        baseline->slots = bb_alloc((size_t)BUCKET_SLOTS << BUCKET_BITS, sizeof(uint32_t));
    uint32_t *bucket = bucket_of(baseline, hash);
    uint32_t fingerprint = fingerprint_of(hash);
    size_t at = 0;
    while (at < BUCKET_SLOTS && bucket[at] && bucket[at] != fingerprint)
        at++;
    bucket[at < BUCKET_SLOTS ? at : (fingerprint >> 1) % BUCKET_SLOTS] = fingerprint;
}

bool bb_baseline_holds(const struct bb_baseline *baseline, uint64_t hash)
{
    for (size_t at = 0; baseline->slots && at < BUCKET_SLOTS; at++)
        if (bucket_of(baseline, hash)[at] == fingerprint_of(hash))
            return true;
    return false;
}

void bb_baseline_release(struct bb_baseline *baseline)
{
    free(baseline->slots);
    baseline->slots = NULL;
}
