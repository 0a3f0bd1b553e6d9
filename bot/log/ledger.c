#include "ledger.h"

#include <stdlib.h>
#include <string.h>

enum {
    TEST_ID_BYTES_MAX = 512,
    SHELF_STRIDE = BB_TEST_FAILURES_MAX + 1,
};

static size_t shelf_index(enum bb_role role, enum bb_failure_kind kind)
{
    return role == BB_ROLE_CAUSE ? (size_t)kind : (size_t)BB_KIND_INFRA + role;
}

static struct bb_entry *find_on(const struct bb_shelf *shelf, uint64_t key)
{
    for (size_t i = 0; i < shelf->len; i++)
        if (shelf->entries[i].key == key)
            return &shelf->entries[i];
    return NULL;
}

/* On a full shelf the first errors stay, unless the job has gone on since. */
static struct bb_entry *make_room(struct bb_ledger *ledger, size_t index)
{
    struct bb_shelf *shelf = &ledger->shelves[index];
    size_t capacity = index == BB_KIND_TEST ? BB_TEST_FAILURES_MAX : BB_FAILURES_PER_KIND;
    if (!shelf->entries)
        shelf->entries = bb_alloc(capacity, sizeof(*shelf->entries));
    if (shelf->len < capacity)
        return &shelf->entries[shelf->len++];
    ledger->omitted += index <= BB_KIND_INFRA;
    struct bb_entry *oldest = &shelf->entries[shelf->oldest];
    if (oldest->seen.phase == ledger->now.phase || oldest->ended_step || index == BB_KIND_TEST)
        return NULL;
    shelf->oldest = (shelf->oldest + 1) % capacity;
    bb_arena_release(&oldest->arena);
    return oldest;
}

struct bb_entry *bb_ledger_enter(struct bb_ledger *ledger, const struct bb_draft *draft,
                                 uint64_t key)
{
    size_t index = shelf_index(draft->role, draft->kind);
    struct bb_entry *entry = find_on(&ledger->shelves[index], key);
    /* An error that the job went past is shown where it came again, if that is another step. A
     * guess or a wrapper is worth only its own lines. */
    bool by_format = draft->role == BB_ROLE_CAUSE || draft->role == BB_ROLE_MINOR;
    bool stale = entry && !entry->ended_step && !entry->failure.tests.len &&
                 (by_format ? entry->seen.step != ledger->now.step && !ledger->job_failed
                            : entry->seen.phase != ledger->now.phase);
    if (stale)
        bb_arena_release(&entry->arena);
    if (stale || (!entry && (entry = make_room(ledger, index))))
        *entry = (struct bb_entry){.key = key, .role = draft->role, .late = ledger->job_failed};
    if (entry && !entry->ended_step) {
        entry->in_test_run |= draft->in_test_run;
        entry->seen = ledger->now;
        entry->distance = 0;
        entry->last_words = false;
    }
    return entry;
}

void bb_ledger_add_test(struct bb_ledger *ledger, struct bb_entry *entry, const char *test)
{
    struct bb_texts *tests = &entry->failure.tests;
    if (strlen(test) > TEST_ID_BYTES_MAX)
        return;
    if (tests->len == BB_TESTS_PER_FAILURE || (tests->len && ledger->test_ids >= BB_TEST_IDS_MAX))
        return;
    ledger->test_ids++;
    if (!bb_texts_contain(tests, test))
        BB_PUSH(&entry->arena, tests, bb_text_utf8(&entry->arena, test, strlen(test)));
}

struct bb_entry *bb_ledger_next(const struct bb_ledger *ledger, size_t *cursor)
{
    for (size_t i; (i = *cursor / SHELF_STRIDE) < BB_COUNT(ledger->shelves);
         *cursor = (i + 1) * SHELF_STRIDE)
        if (*cursor % SHELF_STRIDE < ledger->shelves[i].len)
            return &ledger->shelves[i].entries[(*cursor)++ % SHELF_STRIDE];
    return NULL;
}

struct bb_entry *bb_ledger_find(struct bb_ledger *ledger, uint64_t key)
{
    for (size_t i = 0; i <= BB_KIND_INFRA; i++) {
        struct bb_entry *entry = find_on(&ledger->shelves[i], key);
        if (entry)
            return entry;
    }
    return NULL;
}

struct bb_entry *bb_ledger_latest(struct bb_ledger *ledger, enum bb_failure_kind kind)
{
    const struct bb_shelf *shelf = &ledger->shelves[kind];
    if (!shelf->len)
        return NULL;
    struct bb_entry *entry = &shelf->entries[(shelf->oldest + shelf->len - 1) % shelf->len];
    return entry->seen.phase == ledger->now.phase ? entry : NULL;
}

struct bb_entry *bb_ledger_crash_in(struct bb_ledger *ledger, const char *function)
{
    const struct bb_shelf *shelf = &ledger->shelves[BB_KIND_CRASH];
    for (size_t i = 0; i < shelf->len; i++)
        BB_EACH (const struct bb_frame, frame, &shelf->entries[i].failure.frames)
            if (bb_text_equal(frame->function, function))
                return &shelf->entries[i];
    return NULL;
}

void bb_ledger_start_step(struct bb_ledger *ledger, size_t line)
{
    ledger->now.step++;
    ledger->now.phase++;
    ledger->step_line = line;
    ledger->span_count = 0;
}

void bb_ledger_fail_step(struct bb_ledger *ledger, struct bb_moment end)
{
    size_t cursor = 0;
    for (struct bb_entry *entry; (entry = bb_ledger_next(ledger, &cursor));) {
        entry->ended_step |= entry->seen.step == end.step;
        entry->was_last |= entry->seen.phase == end.phase;
    }
    ledger->job_failed = ledger->any_failed = true;
    ledger->failed_step = end.step;
}

void bb_ledger_release(struct bb_ledger *ledger)
{
    for (size_t i = 0; i < BB_COUNT(ledger->shelves); i++) {
        for (size_t j = 0; j < ledger->shelves[i].len; j++)
            bb_arena_release(&ledger->shelves[i].entries[j].arena);
        free(ledger->shelves[i].entries);
    }
    memset(ledger, 0, sizeof(*ledger));
}
