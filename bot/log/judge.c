#include "bisectbot/log/judge.h"

#include "diagnose.h"
#include "signature.h"

#include <string.h>

/* Whether `outer` is the test `inner`, or the class, module or unparametrised test that holds it.
 */
static bool test_covers(const char *outer, const char *inner)
{
    return bb_text_starts(inner, outer) && strchr(".:[/", inner[strlen(outer)]);
}

/* One test has several spellings: with or without its module, or from another folder. */
static bool test_ends_with(const char *longer, const char *shorter)
{
    size_t extra = strlen(longer) - strlen(shorter);
    return bb_text_ends(longer, shorter) && extra && strchr("./:", longer[extra - 1]);
}

static bool tests_overlap(const char *a, const char *b)
{
    return test_covers(a, b) || test_covers(b, a) || test_ends_with(a, b) || test_ends_with(b, a);
}

static bool holds_test(const struct bb_texts *tests, const char *test)
{
    for (size_t i = 0; i < tests->len; i++)
        if (tests_overlap(tests->items[i], test))
            return true;
    return false;
}

/* A module that pytest could not collect has an id too, but its error comes before any test. */
static bool is_of_test(const struct bb_failure *failure)
{
    for (size_t i = 0; i < failure->tests.len; i++)
        if (!bb_text_ends(failure->tests.items[i], ".py") || strpbrk(failure->tests.items[i], ": "))
            return true;
    return bb_test_function(failure);
}

static bool share_test(const struct bb_failure *a, const struct bb_failure *b)
{
    for (size_t i = 0; i < a->tests.len; i++)
        if (holds_test(&b->tests, a->tests.items[i]))
            return true;
    return (!a->tests.len || !b->tests.len) && bb_test_function(a) &&
           bb_text_equal(bb_test_function(a), bb_test_function(b));
}

bool bb_failure_of_other_tests(const struct bb_failure *a, const struct bb_failure *b)
{
    return a->tests.len && b->tests.len && !share_test(a, b);
}

struct bb_failure bb_failure_in_tests_of(struct bb_arena *arena, const struct bb_failure *failure,
                                         const struct bb_failure *other)
{
    struct bb_failure narrowed = *failure;
    narrowed.tests = (struct bb_texts){0};
    BB_EACH (const char *const, test, &failure->tests)
        if (holds_test(&other->tests, *test))
            BB_PUSH(arena, &narrowed.tests, *test);
    return narrowed.tests.len ? narrowed : *failure;
}

/* pytest's summary cuts a message to the terminal's width. */
static bool is_cut_from(const char *cut, const char *whole)
{
    return !*cut || (bb_text_ends(cut, "...") && strncmp(cut, whole, strlen(cut) - 3) == 0);
}

/* Which of its checks notices a damaged heap is a matter of chance. */
static bool is_heap_damage(const struct bb_failure *failure)
{
    static const char *const starts[] = {"free()",         "malloc",      "realloc()",
                                         "munmap_chunk()", "double free", "corrupted "};
    for (size_t i = 0; i < BB_COUNT(starts); i++)
        if (failure->kind == BB_KIND_CRASH && bb_text_starts(failure->gist, starts[i]))
            return true;
    return false;
}

/* A baseline may lead to another line of the same output. */
static bool is_other_guess(const struct bb_failure *a, const struct bb_failure *b)
{
    if (!a->guess.made || !b->guess.made || !(a->guess.by_difference || b->guess.by_difference) ||
        bb_text_equal(a->gist, b->gist))
        return false;
    if (!a->guess.has_error_words && !b->guess.has_error_words && (!*a->gist || !*b->gist))
        return true;
    return (b->guess.by_difference && bb_texts_contain(&b->guess.others, a->gist) &&
            (!*b->gist || bb_texts_contain(&a->guess.others, b->gist))) ||
           (a->guess.by_difference && bb_texts_contain(&a->guess.others, b->gist) &&
            (!*a->gist || bb_texts_contain(&b->guess.others, a->gist)));
}

bool bb_failure_same(const struct bb_failure *a, const struct bb_failure *b)
{
    if (bb_text_equal(a->signature, b->signature) || is_other_guess(a, b))
        return true;
    if (!a->gist || !b->gist || a->kind != b->kind)
        return false;
    if (is_heap_damage(a) && is_heap_damage(b))
        return true;
    bool alike = bb_text_equal(a->gist, b->gist);
    /* Only a runner that survives a hang can name the test. */
    if (alike && a->kind == BB_KIND_TIMEOUT && (!a->tests.len || !b->tests.len))
        return true;
    return (alike || is_cut_from(a->gist, b->gist) || is_cut_from(b->gist, a->gist)) &&
           share_test(a, b);
}

bool bb_failure_same_break(const struct bb_failure *a, const struct bb_failure *b)
{
    /* A guess has no place. Its gist is a test's name, or else any last words may be a value. */
    if (a->guess.made && b->guess.made &&
        (bb_text_equal(a->gist, b->gist) ||
         (!a->guess.has_error_words && !b->guess.has_error_words)))
        return true;
    bool same_test = share_test(a, b) || (!is_of_test(a) && !is_of_test(b));
    return bb_failure_same(a, b) || (a->place && bb_text_equal(a->place, b->place) && same_test);
}

const struct bb_failure *bb_failures_find(const struct bb_failures *failures,
                                          const struct bb_failure *failure)
{
    BB_EACH (const struct bb_failure, other, failures)
        if (bb_failure_same(other, failure))
            return other;
    return NULL;
}

static bool has_kind(const struct bb_failures *failures, enum bb_failure_kind kind)
{
    BB_EACH (const struct bb_failure, failure, failures)
        if (failure->kind == kind)
            return true;
    return false;
}

static void add_ending(struct bb_arena *arena, struct bb_reading *reading,
                       const struct bb_draft *draft)
{
    struct bb_failure failure = reading->ending;
    failure.kind = draft->kind;
    failure.summary = draft->message;
    failure.gist = draft->gist;
    failure.note = draft->note;
    failure.guess = (struct bb_guess){0};
    failure.tests = (struct bb_texts){0};
    if (reading->tests.running)
        BB_PUSH(arena, &failure.tests, reading->tests.running);
    failure.unidentified =
        !failure.tests.len && (draft->kind == BB_KIND_CRASH || draft->kind == BB_KIND_TIMEOUT);
    failure.signature = bb_signature_text(arena, bb_signature_key(arena, draft->gist, NULL, NULL));
    if (reading->failures.len == 1 && reading->failures.items[0].kind == BB_KIND_UNKNOWN)
        reading->failures.len = 0;
    BB_PUSH(arena, &reading->failures, failure);
}

static struct bb_draft describe_result(struct bb_arena *arena, const struct bb_result *result)
{
    struct bb_draft draft = {0};
    if (result->ending == BB_ENDED_TIMED_OUT)
        return (struct bb_draft){
            .kind = BB_KIND_TIMEOUT, .gist = "timeout", .message = "The step ran out of time"};
    if (result->signal) {
        bb_diagnose_signal(&draft, result->signal);
        draft.message = bb_text_format(arena, "The step was ended by signal %d", result->signal);
    } else {
        bb_diagnose_exit(&draft, (size_t)result->exit_code);
        draft.message = bb_text_format(arena, "The step exited with code %d", result->exit_code);
    }
    if (draft.gist)
        draft.message = bb_text_format(arena, "%s (%s)", draft.message, draft.gist);
    return draft;
}

/* Output in no known format is a failure only by its step's word. */
static bool is_only_guessed(const struct bb_failure *failure)
{
    return failure->guess.made && failure->kind != BB_KIND_EXCEPTION && !failure->note;
}

void bb_reading_add_result(struct bb_arena *arena, struct bb_reading *reading,
                           const struct bb_result *result)
{
    if (result->ending == BB_ENDED_PASSED && reading->failures.len == 1 &&
        is_only_guessed(reading->failures.items))
        reading->failures.len = 0;
    if (result->ending != BB_ENDED_FAILED && result->ending != BB_ENDED_TIMED_OUT)
        return;
    struct bb_draft draft = describe_result(arena, result);
    if (draft.gist && !has_kind(&reading->failures, draft.kind))
        add_ending(arena, reading, &draft);
    BB_EACH (const struct bb_failure, failure, &reading->failures)
        if (!failure->in_baseline || failure->tests.len)
            return;
    BB_EACH (const struct bb_failure, failure, &reading->failures)
        BB_PUSH(arena, &reading->swallowed, *failure);
    reading->failures.len = 0;
    BB_PUSH(arena, &reading->failures, reading->ending);
    if (!*reading->ending.gist)
        reading->failures.items[0].summary = draft.message;
}

static bool was_skipped(const struct bb_reading *reading, const struct bb_failure *traced)
{
    for (size_t i = 0; i < traced->tests.len; i++)
        if (!holds_test(&reading->tests.skipped, traced->tests.items[i]))
            return false;
    return traced->tests.len > 0;
}

static bool failed_differently(const struct bb_reading *reading, const struct bb_failure *traced)
{
    BB_EACH (const struct bb_failure, failure, &reading->failures)
        if (share_test(failure, traced) && (is_of_test(traced) || !is_of_test(failure)))
            return true;
    return false;
}

/* Whether a failure of the same file's tests shows that the trial reached the traced one's run. */
static bool reached_same_file(const struct bb_reading *reading, const struct bb_failure *traced)
{
    const char *test = traced->tests.items[0];
    const char *end = strstr(test, "::") ? strstr(test, "::") : strrchr(test, '.');
    BB_EACH (const struct bb_failure, failure, &reading->failures)
        for (size_t i = 0; end && i < failure->tests.len; i++)
            if (strncmp(failure->tests.items[i], test, (size_t)(end - test) + 1) == 0)
                return true;
    return false;
}

/* An error that belongs to no test, such as a module's failed import, may have kept tests away. */
static bool was_blocked(const struct bb_reading *reading, const struct bb_failure *traced)
{
    BB_EACH (const struct bb_failure, failure, &reading->failures)
        if (!is_of_test(failure) && failure->runs_before <= traced->runs_before)
            return true;
    return false;
}

/* unittest's --failfast and ctest's --stop-on-failure print their totals like any other run. They
 * show only as one failure after fewer tests than it took to reach the traced one. */
static bool stopped_short(const struct bb_reading *reading, const struct bb_failure *traced)
{
    BB_EACH (const struct bb_failure, failure, &reading->failures)
        if (failure->runs_before == traced->runs_before && failure->sole_among &&
            failure->sole_among < traced->sole_among)
            return true;
    return false;
}

/* Whether a trial that failed some other way got past the point where the traced failure comes. */
static bool got_past(const struct bb_reading *reading, const struct bb_failure *traced)
{
    const struct bb_test_run *run = &reading->tests;
    if (reading->omitted || was_blocked(reading, traced) || stopped_short(reading, traced))
        return false;
    if (is_of_test(traced))
        return run->finished && (run->runs > traced->runs_before ||
                                 (traced->tests.len && reached_same_file(reading, traced)));
    /* Nothing says when these come. */
    if (traced->kind == BB_KIND_UNKNOWN || traced->kind == BB_KIND_TIMEOUT ||
        traced->kind == BB_KIND_INFRA || traced->kind == BB_KIND_TEST)
        return false;
    if (traced->kind == BB_KIND_CRASH)
        return run->finished && run->runs > traced->runs_before;
    bool started = run->started || (reading->failures.len && is_of_test(reading->failures.items));
    return started && (!traced->runs_before || run->runs > traced->runs_before);
}

static const struct bb_failure *find_anywhere(const struct bb_reading *reading,
                                              const struct bb_failure *traced)
{
    const struct bb_failure *found = bb_failures_find(&reading->failures, traced);
    found = found ? found : bb_failures_find(&reading->swallowed, traced);
    return found ? found : bb_failures_find(&reading->minor, traced);
}

static enum bb_outcome outcome_of_pass(const struct bb_reading *reading,
                                       const struct bb_failure *traced)
{
    bool swallowed_before_tests = reading->failures.len && !reading->tests.started;
    if (is_of_test(traced) && (reading->tests.none_ran || swallowed_before_tests))
        return BB_OUTCOME_UNKNOWN;
    return BB_OUTCOME_ABSENT;
}

enum bb_outcome bb_reading_outcome(const struct bb_reading *reading, const struct bb_result *result,
                                   const struct bb_failure *traced, const enum bb_step *seen_in)
{
    bool passed = result->ending == BB_ENDED_PASSED;
    const struct bb_failure *found = find_anywhere(reading, traced);
    if (result->ending == BB_ENDED_UNTESTABLE)
        return BB_OUTCOME_UNKNOWN;
    if (is_only_guessed(traced) && (passed || (seen_in && *seen_in != result->step)))
        found = NULL;
    if (found && bb_failure_of_other_tests(found, traced))
        found = NULL;
    /* A run that died before its reports leaves open how the test failed. */
    if (found && !*found->gist && traced->gist && *traced->gist && !reading->tests.finished)
        return BB_OUTCOME_UNKNOWN;
    if (found)
        return BB_OUTCOME_PRESENT;
    if (was_skipped(reading, traced) || failed_differently(reading, traced))
        return BB_OUTCOME_UNKNOWN;
    if (passed)
        return outcome_of_pass(reading, traced);
    if (seen_in && *seen_in != result->step)
        return *seen_in < result->step ? BB_OUTCOME_ABSENT : BB_OUTCOME_UNKNOWN;
    return got_past(reading, traced) ? BB_OUTCOME_ABSENT : BB_OUTCOME_UNKNOWN;
}

/* An error that the trial went past must match exactly: a helper that probes for optional modules
 * raises harmless errors at the same place as harmful ones. */
enum bb_outcome bb_reading_break_outcome(const struct bb_reading *reading,
                                         const struct bb_result *result,
                                         const struct bb_failure *traced,
                                         const enum bb_step *seen_in)
{
    BB_EACH (const struct bb_failure, failure, &reading->failures) {
        bool did_harm = result->ending != BB_ENDED_PASSED || is_of_test(failure);
        if (did_harm && !bb_failure_same(failure, traced) && bb_failure_same_break(failure, traced))
            return bb_reading_outcome(reading, result, failure, seen_in);
    }
    return bb_reading_outcome(reading, result, traced, seen_in);
}

const struct bb_failure *bb_reading_fault(const struct bb_reading *reading)
{
    BB_EACH (const struct bb_failure, failure, &reading->failures)
        if (failure->kind == BB_KIND_INFRA)
            return failure;
    return NULL;
}
