/* What is remembered of a wheel between runs, in STATE/wheels.
 *
 * One address can hold different bytes from one day to the next. So unless the index gives a hash,
 * a memo counts only while the host still shows the stamp that it was written under. */
#pragma once

#include "sighting.h"

struct bb_memo {
    const char *stamp;
    const char *blob; /* NULL unless the wheel was downloaded */
    int64_t size_bytes;
    struct bb_wheel_info info;
    const char *path, *name, *url, *listed_by; /* filled in by loading */
};

struct bb_memos {
    struct bb_memo *items;
    size_t len, cap;
};

/* Names the wheel's memo and its partial download. */
const char *bb_memo_key(struct bb_arena *arena, const struct bb_wheel *wheel);
/* False if there is none, or it is damaged. */
bool bb_memo_load(struct bb_arena *arena, const struct bb_catalog *catalog,
                  const struct bb_wheel *wheel, struct bb_memo *memo);
struct bb_memos bb_memos_load(struct bb_arena *arena, const char *state_dir);
/* A memo that cannot be written only costs a request later. */
void bb_memo_save(const struct bb_catalog *catalog, const struct bb_wheel *wheel,
                  const struct bb_memo *memo);
/* Whether the memo is of the bytes that were sighted, or of the last there were. */
bool bb_memo_holds(const struct bb_memo *memo, const struct bb_sighting *sighting);

/* The blob of a release, if it is known without asking the host and is whole; or NULL. */
const char *bb_entry_blob(const struct bb_catalog *catalog, const struct bb_entry *entry);
