#include "rank.h"

#include "excerpt.h"
#include "signature.h"

#include <stdlib.h>
#include <string.h>

enum {
    MUTE_STEP_LINES = 4
};

/* What became of an error, from the likeliest cause to the least likely. Those up to FATE_HARMLESS
 * are in a step that failed, or in the last step of a log that gives no verdict. */
enum fate {
    FATE_LAST,   /* nothing shows that the job went on */
    FATE_LIKELY, /* see the roles */
    FATE_PASSED, /* another command followed */
    FATE_POSSIBLE,
    FATE_DISTANT, /* much ordinary output followed */
    FATE_WRAPPER,
    FATE_SILENT,
    FATE_HARMLESS, /* the baseline has it too */
    FATE_SURVIVED, /* its step passed */
    FATE_LATE,     /* it came from cleaning up after a failed step */
    FATE_MINOR,
};

struct judged {
    const struct bb_entry *entry;
    enum fate fate;
    size_t step; /* the one whose end it may explain */
    bool chosen;
};

struct judged_list {
    struct judged *items;
    size_t len, cap;
};

/* What a job says when something before it was not installed, built or written. */
static const char *const symptoms[] = {
    "No such file or directory", "No files were found",  "command not found",
    "FileNotFoundError",         "PackageNotFoundError",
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
    return bb_kind_stops_build(failure->kind) || failure->kind == BB_KIND_INFRA;
}

/* Scripts go on after a failed test, and fail at their end. */
static bool is_never_harmless(const struct bb_failure *failure)
{
    return failure->tests.len || failure->kind == BB_KIND_TEST ||
           (failure->kind == BB_KIND_CRASH && bb_test_function(failure));
}

static bool is_in_decisive_step(const struct bb_ledger *ledger, const struct bb_entry *entry)
{
    if (ledger->any_failed || ledger->job_end == BB_JOB_PASSED)
        return entry->ended_step;
    if (ledger->job_end == BB_JOB_CLEANED_UP)
        return entry->seen.step == ledger->last_step && entry->last_words;
    return entry->seen.step == ledger->now.step;
}

static enum fate fate_of(const struct bb_ledger *ledger, const struct bb_entry *entry)
{
    static const enum fate by_role[] = {
        [BB_ROLE_LIKELY] = FATE_LIKELY,   [BB_ROLE_POSSIBLE] = FATE_POSSIBLE,
        [BB_ROLE_SILENT] = FATE_SILENT,   [BB_ROLE_CANCELLED] = FATE_LIKELY,
        [BB_ROLE_WRAPPER] = FATE_WRAPPER, [BB_ROLE_MINOR] = FATE_MINOR};
    bool is_last = entry->was_last || entry->seen.phase == ledger->now.phase;
    bool is_cause = entry->role == BB_ROLE_CAUSE;
    bool is_distant = entry->distance > BB_NEAR_DISTANCE;
    if (!is_in_decisive_step(ledger, entry))
        return !is_cause ? FATE_MINOR : entry->late ? FATE_LATE : FATE_SURVIVED;
    if (!is_cause)
        return is_last || entry->last_words || (entry->ended_step && !is_distant)
                   ? by_role[entry->role]
                   : FATE_MINOR;
    if (entry->in_test_run || is_never_harmless(&entry->failure))
        return FATE_LAST;
    if (entry->failure.in_baseline)
        return FATE_HARMLESS;
    return is_distant ? FATE_DISTANT : is_last ? FATE_LAST : FATE_PASSED;
}

static int by_line(const void *left, const void *right)
{
    const struct bb_entry *a = ((const struct judged *)left)->entry;
    const struct bb_entry *b = ((const struct judged *)right)->entry;
    return (a->line > b->line) - (a->line < b->line);
}

/* A missing module after a failed install is no cause: the install is, even if its step passed. */
static void trace_symptoms(struct judged_list *all)
{
    struct judged *origin = NULL;
    bool failed = false;
    BB_EACH (struct judged, item, all) {
        const struct bb_failure *failure = &item->entry->failure;
        bool is_cause = item->entry->role == BB_ROLE_CAUSE;
        if (item->fate <= FATE_POSSIBLE && is_symptom(failure) && origin) {
            if (origin->fate > FATE_HARMLESS)
                origin->step = item->step;
            origin->fate = BB_MIN(origin->fate, item->fate);
            item->fate = FATE_MINOR;
        } else if (failed && !failure->tests.len &&
                   (is_cause ? strstr(failure->summary, "FileNotFoundError") != NULL
                             : is_symptom(failure))) {
            item->fate = FATE_MINOR;
        } else if (is_cause && leaves_things_missing(failure) && !is_symptom(failure) &&
                   !failure->in_baseline &&
                   (!origin || origin->entry->seen.phase != item->entry->seen.phase)) {
            origin = item;
        }
        failed |= item->fate <= FATE_PASSED;
    }
}

/* A test that failed with no word of why is explained by a fault at the same time. One that says
 * only that its child process failed is explained by any error then. */
static void trace_children(struct judged_list *all)
{
    struct judged *fault = NULL;
    struct judged *error = NULL;
    BB_EACH (struct judged, item, all) {
        const struct bb_entry *entry = item->entry;
        if (entry->role != BB_ROLE_CAUSE || entry->failure.in_baseline)
            continue;
        if (!entry->failure.tests.len) {
            error = item;
            fault = entry->failure.kind == BB_KIND_INFRA ? item : fault;
            continue;
        }
        struct judged *cause = *entry->failure.gist ? error : fault;
        if (entry->failure.unidentified && cause && cause->entry->seen.phase == entry->seen.phase)
            cause->fate = BB_MIN(cause->fate, item->fate);
    }
}

/* A job may go on after a failed build or test, only to fail in its last step without a word. */
static void trace_silence(struct judged_list *all)
{
    const struct judged *silent = NULL;
    BB_EACH (const struct judged, item, all) {
        if (item->fate < FATE_SILENT)
            return;
        silent = !silent && item->fate == FATE_SILENT ? item : silent;
    }
    if (!silent ||
        silent->entry->failure.last_line - silent->entry->failure.first_line > MUTE_STEP_LINES)
        return;
    BB_EACH (struct judged, item, all) {
        const struct bb_failure *failure = &item->entry->failure;
        if (item->fate == FATE_SURVIVED && failure->kind != BB_KIND_EXCEPTION &&
            failure->kind != BB_KIND_INFRA && !failure->in_baseline) {
            item->fate = FATE_PASSED;
            item->step = silent->step;
        }
    }
}

/* Some failed steps need not be what failed the job. A job is cancelled when another fails, an
 * annotation may come from a step that passed, and a step that is allowed to fail often only misses
 * a file. */
static bool yields_to(const struct judged *item, const struct judged *other)
{
    const struct bb_entry *entry = other->entry;
    bool is_clear = !entry->failure.unidentified && !is_symptom(&entry->failure);
    if (other->fate > FATE_SILENT || other->step == item->step || entry->doubtful ||
        entry->role == BB_ROLE_CANCELLED)
        return false;
    if (item->entry->role == BB_ROLE_CANCELLED)
        return !entry->late || other < item || (is_clear && other->fate <= FATE_LIKELY);
    if (item->entry->doubtful)
        return other < item || is_clear || item->entry->failure.in_baseline;
    return item->entry->failure.guess.made && is_symptom(&item->entry->failure) && is_clear &&
           entry->role == BB_ROLE_CAUSE;
}

static void drop_yielding(struct judged_list *all)
{
    BB_EACH (struct judged, item, all)
        BB_EACH (const struct judged, other, all)
            if (item->entry->role != BB_ROLE_CAUSE && yields_to(item, other))
                item->fate = FATE_MINOR;
}

/* Each failed step is explained by its best errors. After a job's first, a guess is worth nothing:
 * reports and uploads fail because the job did. */
static bool explains_step(const struct judged_list *all, const struct judged *item)
{
    if (item->fate > FATE_HARMLESS)
        return false;
    BB_EACH (const struct judged, other, all) {
        bool is_better = other->fate < item->fate;
        if (other->fate == item->fate && item->entry->role != BB_ROLE_CAUSE)
            is_better = other < item;
        if (other->fate == item->fate && item->fate == FATE_DISTANT)
            is_better = other->entry->distance + BB_NEAR_DISTANCE < item->entry->distance;
        bool came_first = other < item && other->fate <= FATE_SILENT && other->step != item->step &&
                          item->entry->late;
        if ((other->step == item->step && is_better) || (came_first && item->fate != FATE_LAST))
            return false;
    }
    return true;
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
    copy.guess.others = bb_texts_copy(arena, &failure->guess.others);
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

void bb_rank_errors(const struct bb_ledger *ledger, struct bb_arena *arena,
                    struct bb_reading *reading)
{
    struct bb_arena scratch = {0};
    struct judged_list all = {0};
    size_t cursor = 0;
    for (const struct bb_entry *entry; (entry = bb_ledger_next(ledger, &cursor));)
        BB_PUSH(&scratch, &all,
                (struct judged){entry, fate_of(ledger, entry), entry->seen.step, false});
    if (all.len)
        qsort(all.items, all.len, sizeof(*all.items), by_line);
    trace_symptoms(&all);
    trace_children(&all);
    trace_silence(&all);
    drop_yielding(&all);

    BB_EACH (struct judged, item, &all) {
        item->chosen = explains_step(&all, item);
        if (!item->chosen)
            continue;
        add(arena, &reading->failures, item->entry);
        /* The reader gets the step's end too, where the error is far above it and may be harmless,
         * or where it is only a test's name. */
        struct bb_failure *failure = &reading->failures.items[reading->failures.len - 1];
        bool is_bare = reading->failures.len == 1 && failure->tests.len && !*failure->gist &&
                       failure->last_line - failure->first_line < MUTE_STEP_LINES;
        BB_EACH (const struct judged, end, &all)
            if (end->entry->failure.guess.made && end->step == item->step &&
                (is_bare || (item->fate == FATE_DISTANT && end->fate == FATE_SILENT)))
                failure->excerpt =
                    bb_excerpt_append(arena, failure->excerpt, end->entry->failure.excerpt);
    }
    /* Without a verdict, an error in any step may be what the reader is after. */
    bool may_have_failed = ledger->any_failed || !ledger->job_end;
    bool takes_any = may_have_failed && !reading->failures.len;
    BB_EACH (const struct judged, item, &all) {
        if (item->chosen ||
            (item->entry->role != BB_ROLE_CAUSE && item->entry->role != BB_ROLE_MINOR))
            continue;
        if (item->fate == FATE_MINOR)
            add(arena, &reading->minor, item->entry);
        else if (takes_any || (may_have_failed && is_never_harmless(&item->entry->failure)))
            add(arena, &reading->failures, item->entry);
        else
            add(arena, &reading->swallowed, item->entry);
    }
    reading->omitted = ledger->omitted;
    bb_arena_release(&scratch);
}
