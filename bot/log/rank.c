/* Picks the root cause. A log is full of errors that did no harm, so what counts is less what an
 * error says than what the job did next. */
#include "ledger.h"
#include "signature.h"

#include <stdlib.h>
#include <string.h>

/* What became of an error, from the likeliest cause to the least likely. */
enum fate {
    FATE_LAST,     /* nothing shows that the job went on */
    FATE_PASSED,   /* more happened in its step, which then failed or was the last */
    FATE_WRAPPER,  /* a wrapper in such a step */
    FATE_SURVIVED, /* its step passed */
    FATE_LATE,     /* it came from cleaning up after a failed step */
    FATE_MINOR,
};

struct judged {
    const struct bb_entry *entry;
    enum fate fate;
};

struct judged_list {
    struct judged *items;
    size_t len, cap;
};

/* What a job says when something before it was not installed, built or written. */
static const char *const symptoms[] = {
    "No such file or directory",
    "command not found",
    "FileNotFoundError",
    "PackageNotFoundError",
};

/* A missing header or submodule is how an upstream's change often shows, so neither counts. */
static bool is_symptom(const struct bb_failure *failure)
{
    const char *module = strstr(failure->summary, "No module named");
    if (module || failure->kind == BB_KIND_COMPILE)
        return module && !strchr(module, '.');
    for (size_t i = 0; i < BB_COUNT(symptoms); i++)
        if (strstr(failure->summary, symptoms[i]))
            return true;
    return false;
}

static bool leaves_things_missing(const struct bb_failure *failure)
{
    enum bb_failure_kind kind = failure->kind;
    return kind == BB_KIND_RESOLVE || kind == BB_KIND_COMPILE || kind == BB_KIND_LINK ||
           kind == BB_KIND_CONFIGURE || kind == BB_KIND_INFRA;
}

/* Scripts go on after a failed test, and fail at their end. */
static bool is_never_harmless(const struct bb_failure *failure)
{
    return failure->tests.len || failure->kind == BB_KIND_TEST ||
           (failure->kind == BB_KIND_CRASH && bb_test_function(failure));
}

static enum fate fate_of(const struct bb_ledger *ledger, const struct bb_entry *entry)
{
    bool decisive_step =
        entry->ended_step || (!ledger->any_failed && entry->seen.step == ledger->now.step);
    if (entry->role != BB_ROLE_CAUSE) {
        bool is_last = entry->was_last || entry->seen.phase == ledger->now.phase;
        bool counts = entry->role == BB_ROLE_WRAPPER && decisive_step;
        return counts && (is_last || entry->ended_step) ? FATE_WRAPPER : FATE_MINOR;
    }
    if (!decisive_step)
        return entry->late ? FATE_LATE : FATE_SURVIVED;
    if (entry->was_last || entry->seen.phase == ledger->now.phase || entry->in_test_run ||
        is_never_harmless(&entry->failure))
        return FATE_LAST;
    return FATE_PASSED;
}

static int by_line(const void *left, const void *right)
{
    const struct bb_entry *a = ((const struct judged *)left)->entry;
    const struct bb_entry *b = ((const struct judged *)right)->entry;
    return (a->line > b->line) - (a->line < b->line);
}

static struct judged_list judge_all(const struct bb_ledger *ledger, struct bb_arena *arena)
{
    struct judged_list all = {0};
    for (size_t i = 0; i < BB_COUNT(ledger->shelves); i++) {
        for (size_t j = 0; j < ledger->shelves[i].len; j++) {
            const struct bb_entry *entry = &ledger->shelves[i].entries[j];
            BB_PUSH(arena, &all, (struct judged){entry, fate_of(ledger, entry)});
        }
    }
    if (all.len)
        qsort(all.items, all.len, sizeof(*all.items), by_line);
    return all;
}

/* A missing module after a failed install is no cause: the install is, even if its step passed. */
static void trace_symptoms(struct judged_list *all)
{
    struct judged *origin = NULL;
    bool failed = false;
    BB_EACH (struct judged, item, all) {
        const struct bb_failure *failure = &item->entry->failure;
        if (item->entry->role != BB_ROLE_CAUSE)
            continue;
        if (item->fate <= FATE_PASSED && is_symptom(failure) && origin) {
            origin->fate = BB_MIN(origin->fate, item->fate);
            item->fate = FATE_MINOR;
        } else if (failed && strstr(failure->summary, "FileNotFoundError") && !failure->tests.len) {
            item->fate = FATE_MINOR;
        } else if (leaves_things_missing(failure) && !is_symptom(failure) &&
                   (!origin || origin->entry->seen.phase != item->entry->seen.phase)) {
            origin = item;
        }
        failed |= item->fate <= FATE_PASSED;
    }
}

/* A test that failed with no word of why is explained by a fault at the same time. */
static void trace_faults(struct judged_list *all)
{
    struct judged *fault = NULL;
    BB_EACH (struct judged, item, all) {
        const struct bb_entry *entry = item->entry;
        if (entry->role == BB_ROLE_CAUSE && entry->failure.kind == BB_KIND_INFRA)
            fault = item;
        else if (fault && fault->entry->seen.phase == entry->seen.phase &&
                 entry->failure.tests.len && !*entry->failure.gist)
            fault->fate = BB_MIN(fault->fate, item->fate);
    }
}

static struct bb_failure copy_failure(struct bb_arena *arena, const struct bb_failure *failure)
{
    struct bb_failure copy = *failure;
    copy.summary = bb_text_copy(arena, failure->summary);
    copy.excerpt = bb_text_copy(arena, failure->excerpt);
    copy.signature = bb_text_copy(arena, failure->signature);
    copy.gist = bb_text_copy(arena, failure->gist);
    copy.place = bb_text_copy(arena, failure->place);
    copy.note = bb_text_copy(arena, failure->note);
    copy.tests = bb_texts_copy(arena, &failure->tests);
    copy.clues = bb_texts_copy(arena, &failure->clues);
    memset(&copy.frames, 0, sizeof(copy.frames));
    BB_EACH (const struct bb_frame, frame, &failure->frames)
        BB_PUSH(arena, &copy.frames,
                (struct bb_frame){bb_text_copy(arena, frame->path),
                                  bb_text_copy(arena, frame->function),
                                  bb_text_copy(arena, frame->code), frame->line});
    return copy;
}

static void add(struct bb_arena *arena, struct bb_failures *list, const struct bb_entry *entry)
{
    BB_PUSH(arena, list, copy_failure(arena, &entry->failure));
}

/* Of the wrappers, the first that came after the job last went on is nearest to the cause. */
static const struct judged *best_wrapper(const struct judged_list *all)
{
    const struct judged *best = NULL;
    BB_EACH (const struct judged, item, all) {
        if (item->fate != FATE_WRAPPER)
            continue;
        bool is_vague = best && !*best->entry->failure.gist;
        if (!best ||
            (item->entry->seen.step == best->entry->seen.step && *item->entry->failure.gist &&
             (is_vague || item->entry->seen.phase > best->entry->seen.phase)))
            best = item;
    }
    return best;
}

/* A job may go on after a failed build or test, only to fail at its end without a word. */
static void trace_silence(struct judged_list *all)
{
    const struct judged *wrapper = best_wrapper(all);
    if (!wrapper || *wrapper->entry->failure.gist)
        return;
    BB_EACH (const struct judged, item, all)
        if (item->fate < FATE_WRAPPER)
            return;
    BB_EACH (struct judged, item, all) {
        enum bb_failure_kind kind = item->entry->failure.kind;
        if (item->fate == FATE_SURVIVED && kind != BB_KIND_EXCEPTION && kind != BB_KIND_INFRA)
            item->fate = FATE_PASSED;
    }
}

void bb_ledger_rank(const struct bb_ledger *ledger, struct bb_arena *arena,
                    struct bb_reading *reading)
{
    struct bb_arena scratch = {0};
    struct judged_list all = judge_all(ledger, &scratch);
    trace_symptoms(&all);
    trace_faults(&all);
    trace_silence(&all);
    enum fate best = FATE_LATE;
    BB_EACH (const struct judged, item, &all)
        best = BB_MIN(best, item->fate);
    if (best == FATE_WRAPPER)
        add(arena, &reading->failures, best_wrapper(&all)->entry);
    BB_EACH (const struct judged, item, &all)
        if (item->fate == best && best != FATE_WRAPPER)
            add(arena, &reading->failures, item->entry);
    BB_EACH (const struct judged, item, &all) {
        if (item->fate == best || item->entry->role == BB_ROLE_WRAPPER)
            continue;
        if (item->fate == FATE_MINOR)
            add(arena, &reading->minor, item->entry);
        else if (is_never_harmless(&item->entry->failure))
            add(arena, &reading->failures, item->entry);
        else
            add(arena, &reading->swallowed, item->entry);
    }
    reading->omitted = ledger->omitted;
    bb_arena_release(&scratch);
}
