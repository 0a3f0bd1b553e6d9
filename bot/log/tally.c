#include "tally.h"
#include "signature.h"

#include <string.h>

enum {
    TALLY_BYTES_MAX = 8 << 20,
    ITEM_BYTES = 200, /* about what a name costs beside its text */
    SAME_TITLES_MAX = 100,
    SIZES_MAX = 100000,
};

/* `share` keeps a flood of the less important names from using up the room. */
static bool has_room(struct bb_tally *tally, const char *text, size_t share)
{
    if (tally->bytes > TALLY_BYTES_MAX / share)
        return false;
    tally->bytes += 2 * strlen(text) + ITEM_BYTES;
    return true;
}

void bb_tally_end_run(struct bb_tally *tally, size_t executed)
{
    tally->started |= executed > 0;
    tally->ended++;
    tally->executed += executed;
    if (tally->sizes.len < SIZES_MAX)
        BB_PUSH(&tally->arena, &tally->sizes, executed);
}

void bb_tally_skip(struct bb_tally *tally, const char *id)
{
    if (has_room(tally, id, 2))
        BB_PUSH(&tally->arena, &tally->skipped, bb_text_copy(&tally->arena, id));
}

bool bb_tally_name(struct bb_tally *tally, struct bb_named_test test)
{
    tally->started = true;
    if (!has_room(tally, test.line_text, 1))
        return false;
    test.id = bb_text_copy(&tally->arena, test.id);
    test.line_text = bb_text_utf8(&tally->arena, test.line_text, strlen(test.line_text));
    test.runs_before = tally->ended;
    BB_PUSH(&tally->arena, &tally->named, test);
    return true;
}

void bb_tally_explain(struct bb_tally *tally, const char *id)
{
    /* There is no use in more of these than there can be named tests. */
    if (tally->explained.len < TALLY_BYTES_MAX / ITEM_BYTES) {
        uint64_t hash = bb_hash(id, strlen(id));
        bb_map_insert(&tally->arena, &tally->explained, &hash, sizeof(hash));
    }
}

static bool is_explained(const struct bb_tally *tally, const char *id)
{
    uint64_t hash = bb_hash(id, strlen(id));
    return bb_map_find(&tally->explained, &hash, sizeof(hash)) != NULL;
}

void bb_tally_add_stub(struct bb_tally *tally, const char *title, uint64_t key, const char *guess)
{
    if (!has_room(tally, guess, 1))
        return;
    BB_PUSH(&tally->arena, &tally->stubs,
            (struct bb_report_stub){.key = key, .guess = bb_text_copy(&tally->arena, guess)});
    size_t *link = bb_map_insert(&tally->arena, &tally->titles, title, strlen(title));
    for (size_t i = 0; *link && !tally->stubs.items[*link - 1].claimed; i++) {
        if (i == SAME_TITLES_MAX)
            return;
        link = &tally->stubs.items[*link - 1].next;
    }
    *link = tally->stubs.len;
}

struct bb_report_stub *bb_tally_find_stub(struct bb_tally *tally, const char *title)
{
    size_t *first = bb_map_find(&tally->titles, title, strlen(title));
    if (!first || !*first)
        return NULL;
    while (tally->stubs.items[*first - 1].claimed && tally->stubs.items[*first - 1].next)
        *first = tally->stubs.items[*first - 1].next;
    return &tally->stubs.items[*first - 1];
}

static void enter_unexplained(struct bb_tally *tally, struct bb_ledger *ledger,
                              const struct bb_named_test *test)
{
    struct bb_arena *scratch = &tally->arena;
    const char *name = bb_test_name(scratch, test->id);
    uint64_t key = bb_signature_key(scratch, "", NULL, name);
    struct bb_entry *entry = bb_ledger_enter(ledger, &(struct bb_draft){.kind = BB_KIND_TEST}, key);
    if (entry && !entry->failure.signature) {
        entry->line = test->line;
        entry->seen = test->seen;
        entry->late = false;
        entry->ended_step = ledger->any_failed && test->seen.step == ledger->failed_step;
        entry->failure = (struct bb_failure){
            .kind = BB_KIND_TEST,
            .summary = test->line_text,
            .excerpt = test->line_text,
            .signature = bb_signature_text(scratch, key),
            .gist = "",
            .unidentified = true,
            .first_line = test->line,
            .last_line = test->line,
            .runs_before = test->runs_before,
        };
        BB_PUSH(&entry->arena, &entry->failure.clues, bb_text_utf8(scratch, name, strlen(name)));
    }
    if (entry)
        bb_ledger_add_test(ledger, entry, test->id);
}

void bb_tally_finish(struct bb_tally *tally, struct bb_ledger *ledger, struct bb_arena *arena,
                     struct bb_test_run *run)
{
    BB_EACH (const struct bb_named_test, test, &tally->named)
        if (!is_explained(tally, test->id))
            enter_unexplained(tally, ledger, test);
    *run = (struct bb_test_run){
        .started = tally->started,
        .finished = tally->ended && !tally->stopped_early,
        .none_ran = tally->ended && !tally->executed,
        .runs = tally->ended,
        .executed = tally->executed,
    };
    for (size_t i = 0; i < tally->skipped.len; i++) {
        const char *id = tally->skipped.items[i];
        BB_PUSH(arena, &run->skipped, bb_text_utf8(arena, id, strlen(id)));
    }
}

void bb_tally_mark_sole(const struct bb_tally *tally, struct bb_failures *failures)
{
    BB_EACH (struct bb_failure, failure, failures) {
        size_t failed = 0;
        BB_EACH (const struct bb_failure, other, failures)
            failed += other->runs_before == failure->runs_before ? other->tests.len : 0;
        if (failure->tests.len && failed == 1 && failure->runs_before < tally->sizes.len)
            failure->sole_among = tally->sizes.items[failure->runs_before];
    }
}

void bb_tally_release(struct bb_tally *tally)
{
    bb_arena_release(&tally->arena);
    *tally = (struct bb_tally){0};
}
