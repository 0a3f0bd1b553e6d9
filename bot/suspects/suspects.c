/* From matches to scores.
 *
 * A match gives its commit odds of being the culprit: the term's weight times the match's strength.
 * A term has only so much to give, so the commits that match it share that, by the cubes of
 * their strengths. A name that is everywhere then tells nothing, and a removed definition still
 * stands out among many uses. Terms of one failure are far from independent, so all but a commit's
 * best count for half. "None of these" has odds of 1, which turns the odds into shares.
 *
 * With traces, a commit's odds are mostly the weight of the executed code that it changes, and many
 * times that where a clue or its subject agrees. One that changes no test seldom means to change
 * behaviour, and counts for less. A trace says nothing about compiled code, so the commits that
 * change some keep their standing against those that change Python. */
#include "bisectbot/suspects/suspects.h"

#include "bisectbot/base/buf.h"
#include "commit_kind.h"
#include "ends.h"
#include "matches.h"
#include "subjects.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    FUNCTIONS_MAX = 64,
    SHOWN_MATCHES_MAX = 3,
    SHOWN_TERM_BYTES = 80,
};

static const double FURTHER_TERMS = 0.5;
static const double TOTAL_MAX = 0.9; /* clues are wrong too often for more */
static const double TRACED_TOTAL_MAX = 0.97;
static const double WORTH_SHOWING = 0.002, CLUE_WORTH_ADDING = 0.3;

/* With traces: the factor for a sure clue that agrees, the factor for a clue's own odds, the odds
 * of "none of these", and how much of its standing compiled code keeps. */
static const double CLUE_AGREES = 40, CLUE_ALONE = 1.8, TRACED_NONE = 0.3, COMPILED = 0.5;
/* The power of the subject's agreement, and the factor for a commit that changes no test. */
static const double SUBJECT_AGREES = 1.7, WITHOUT_TESTS = 0.4;
/* The share of the score that the traces decide. The passing run alone may not even have been of
 * the step that fails. */
static const double TRUST = 0.95, TRUST_PASSING_ONLY = 0.4;

struct commit {
    bool sweep, python, compiled, tests;
    const char *subject; /* only with traces */
    struct bb_executed_change executed;
};

struct boost {
    size_t commit;
    double odds;
    const char *why;
};

struct bb_scorer {
    struct bb_terms terms;
    struct bb_matcher *matcher; /* from the first commit on */
    BB_VEC(struct boost) boosts;
    struct commit *commits, *current;
    size_t commit_count, failure_count;
    const struct bb_executed *traces; /* or NULL */
    double trust;                     /* in the traces */
    bool find_fix;
};

/* The matches, weighed for one failure. */
struct weighing {
    const struct bb_scorer *scorer;
    const struct bb_term_matches *matches;
    double *odds;   /* for each match; 0 for those of other failures */
    size_t *first;  /* for each commit: its first match */
    double *clues;  /* for each commit: the odds of all its matches and boosts */
    double *traced; /* for each commit: the odds of the executed code that it changes */
};

struct bb_scorer *bb_scorer_new(struct bb_arena *arena, const struct bb_failure *failures,
                                size_t failure_count, size_t commit_count, bool find_fix)
{
    struct bb_scorer *scorer = BB_NEW(arena, struct bb_scorer);
    scorer->terms.arena = arena;
    scorer->commits = bb_arena_alloc(arena, commit_count, sizeof(*scorer->commits));
    scorer->commit_count = commit_count;
    scorer->failure_count = failure_count;
    scorer->find_fix = find_fix;
    for (size_t i = 0; i < failure_count; i++)
        bb_terms_add_failure(&scorer->terms, &failures[i], i);
    return scorer;
}

struct bb_texts bb_scorer_functions(const struct bb_scorer *scorer)
{
    struct bb_texts names = {0};
    BB_EACH (const struct bb_term, term, &scorer->terms.all)
        if (term->call_weight > 0 && names.len < FUNCTIONS_MAX)
            bb_texts_add(scorer->terms.arena, &names, term->text);
    return names;
}

void bb_scorer_add_function(struct bb_scorer *scorer, const char *path, const char *source,
                            size_t namesakes)
{
    if (!scorer->matcher)
        bb_terms_add_function(&scorer->terms, path, source, namesakes);
}

void bb_scorer_use_traces(struct bb_scorer *scorer, bool has_failing,
                          const struct bb_executed *executed)
{
    struct bb_texts calls = bb_ends_calls(scorer->terms.arena, executed);
    scorer->traces = executed;
    scorer->trust = has_failing ? TRUST : TRUST_PASSING_ONLY;
    for (size_t i = 0; !scorer->matcher && i < scorer->failure_count; i++)
        bb_terms_add_calls(&scorer->terms, &calls, i);
}

static struct bb_matcher *matcher_of(struct bb_scorer *scorer)
{
    if (!scorer->matcher)
        scorer->matcher = bb_matcher_new(&scorer->terms, scorer->find_fix);
    return scorer->matcher;
}

void bb_scorer_begin(struct bb_scorer *scorer, size_t commit, const char *message)
{
    scorer->current = &scorer->commits[commit];
    scorer->current->sweep = bb_message_is_sweep(message);
    if (scorer->traces)
        scorer->current->subject =
            bb_text_slice(scorer->terms.arena, message, strcspn(message, "\n"));
    bb_matcher_begin(matcher_of(scorer), commit, message);
}

void bb_scorer_feed(struct bb_scorer *scorer, const struct bb_patch_item *item)
{
    if (item->kind <= BB_PATCH_FILE_REMOVED && scorer->current) {
        scorer->current->python |=
            bb_text_ends(item->text, ".py") && bb_path_is_shipped(item->text);
        scorer->current->tests |= bb_path_is_test(item->text);
        scorer->current->compiled |= bb_path_is_compiled(item->text);
    }
    bb_matcher_feed(matcher_of(scorer), item);
}

void bb_scorer_add_executed(struct bb_scorer *scorer, size_t commit,
                            const struct bb_executed_change *change)
{
    scorer->commits[commit].executed = *change;
}

void bb_scorer_boost(struct bb_scorer *scorer, size_t commit, double score, const char *why)
{
    double share = BB_MIN(score, TOTAL_MAX);
    if (share > 0)
        BB_PUSH(scorer->terms.arena, &scorer->boosts,
                (struct boost){commit, share / (1 - share), why});
}

static double claim(const struct bb_term_match *match)
{
    return match->strength * match->strength * match->strength;
}

static void weigh(struct bb_arena *arena, struct weighing *weighing, size_t failure)
{
    const struct bb_terms *terms = &weighing->scorer->terms;
    const struct bb_term_matches *matches = weighing->matches;
    double *totals = bb_arena_alloc(arena, terms->all.len, sizeof(*totals));
    weighing->odds = bb_arena_alloc(arena, matches->len, sizeof(double));
    weighing->first = bb_arena_alloc(arena, weighing->scorer->commit_count, sizeof(size_t));
    weighing->clues = bb_arena_alloc(arena, weighing->scorer->commit_count, sizeof(double));
    weighing->traced = bb_arena_alloc(arena, weighing->scorer->commit_count, sizeof(double));
    BB_EACH (const struct bb_term_match, match, matches)
        totals[match->term] += claim(match);
    for (size_t i = matches->len; i-- > 0;) {
        const struct bb_term_match *match = &matches->items[i];
        const struct bb_term *term = &terms->all.items[match->term];
        weighing->first[match->commit] = i;
        if (term->failure == failure && match->strength > 0)
            weighing->odds[i] = term->weight * match->strength * claim(match) / totals[match->term];
    }
}

/* The commit's match with the highest odds, or SIZE_MAX. */
static size_t best_match(const struct weighing *weighing, size_t commit)
{
    size_t best = SIZE_MAX;
    for (size_t i = weighing->first[commit];
         i < weighing->matches->len && weighing->matches->items[i].commit == commit; i++)
        if (weighing->odds[i] > (best == SIZE_MAX ? 0 : weighing->odds[best]))
            best = i;
    return best;
}

static void fill_scores(const struct weighing *weighing, double *scores)
{
    size_t count = weighing->scorer->commit_count;
    for (size_t commit = 0; commit < count; commit++) {
        size_t best = best_match(weighing, commit);
        scores[commit] = best == SIZE_MAX ? 0 : (1 - FURTHER_TERMS) * weighing->odds[best];
    }
    for (size_t i = 0; i < weighing->matches->len; i++)
        scores[weighing->matches->items[i].commit] += FURTHER_TERMS * weighing->odds[i];
    BB_EACH (const struct boost, boost, &weighing->scorer->boosts)
        scores[boost->commit] += boost->odds;
    double total = 0;
    for (size_t commit = 0; commit < count; commit++)
        total += scores[commit];
    double whole = BB_MAX(1 + total, total / TOTAL_MAX);
    for (size_t commit = 0; commit < count; commit++) {
        weighing->clues[commit] = scores[commit] / (whole - total);
        scores[commit] /= whole;
    }
}

static void weigh_executed(struct bb_arena *arena, const struct weighing *weighing)
{
    const struct bb_scorer *scorer = weighing->scorer;
    const char **subjects = bb_arena_alloc(arena, scorer->commit_count, sizeof(*subjects));
    bool tests_are_seen = false; /* upstream.ignore may hide them all */
    for (size_t i = 0; i < scorer->commit_count; i++) {
        subjects[i] = scorer->commits[i].executed.weight > 0 ? scorer->commits[i].subject : NULL;
        tests_are_seen |= scorer->commits[i].tests;
    }
    const double *agreement =
        bb_subjects_agree(arena, &scorer->traces->test_parts, subjects, scorer->commit_count);
    for (size_t i = 0; i < scorer->commit_count; i++) {
        const struct commit *commit = &scorer->commits[i];
        double clue = weighing->clues[i];
        weighing->traced[i] = commit->executed.weight * (commit->sweep ? BB_SWEEP_WORTH : 1) *
                              (commit->tests || !tests_are_seen ? 1 : WITHOUT_TESTS) *
                              (1 + CLUE_AGREES * clue / (1 + clue)) *
                              pow(1 + agreement[i], SUBJECT_AGREES);
    }
}

static void mix_in_traces(struct bb_arena *arena, const struct weighing *weighing, double *scores)
{
    const struct bb_scorer *scorer = weighing->scorer;
    size_t count = scorer->commit_count;
    double with_code = 0, with_python = 0, python_clues = 0, executed = 0;
    for (size_t i = 0; i < count; i++) {
        with_code += scorer->commits[i].python || scorer->commits[i].compiled;
        with_python += scorer->commits[i].python;
        python_clues += scorer->commits[i].python ? weighing->clues[i] : 0;
        executed += weighing->traced[i];
    }
    /* Without traces, a commit has the odds of its clues and an even part of "none of these". */
    double even = 1 / BB_MAX(with_code, 1);
    double growth = with_python > 0 ? executed / (python_clues + with_python * even) : 0;
    double *odds = bb_arena_alloc(arena, count, sizeof(*odds)), total = TRACED_NONE;
    for (size_t i = 0; i < count; i++) {
        odds[i] = weighing->traced[i] + CLUE_ALONE * weighing->clues[i];
        if (scorer->commits[i].compiled)
            odds[i] += (weighing->clues[i] + even) * BB_MAX(COMPILED * growth, 1);
        total += odds[i];
    }
    for (size_t i = 0; i < count; i++)
        scores[i] =
            (1 - scorer->trust) * scores[i] + scorer->trust * TRACED_TOTAL_MAX * odds[i] / total;
}

static const char *describe(struct bb_arena *arena, const struct bb_term_match *match,
                            const struct bb_term *term)
{
    const char *verb = bb_match_verb(match->kind);
    bool whole_file = match->kind >= BB_MATCH_FILE_CHANGED && match->kind <= BB_MATCH_FILE_REMOVED;
    const char *text = bb_text_utf8(arena, term->text, strnlen(term->text, SHOWN_TERM_BYTES));
    if (!match->path)
        return bb_text_format(arena, "its message %s %s", verb, text);
    if (whole_file)
        return bb_text_format(arena, "%s %s", verb, match->path);
    if (term->kind == BB_TERM_PHRASE)
        return bb_text_format(arena, "%s \"%s\" in %s", verb, text, match->path);
    if (term->kind == BB_TERM_FRAME)
        return bb_text_format(arena, "%s %s() in %s, which is in the traceback", verb, text,
                              match->path);
    if (term->kind == BB_TERM_CALLED)
        return bb_text_format(arena, "%s %s() in %s, which the failing test calls", verb, text,
                              match->path);
    if (term->user)
        return bb_text_format(arena, "%s %s in %s, which the failing %s() uses", verb, text,
                              match->path, term->user);
    return bb_text_format(arena, "%s %s in %s", verb, text, match->path);
}

static void add_lines(struct bb_arena *arena, struct bb_buf *lines, const char **last_path,
                      const struct bb_term_match *match)
{
    struct bb_texts each = bb_text_split(arena, match->lines, '\n');
    for (size_t i = 0; i < each.len; i++) {
        if (strstr(bb_buf_text(lines), bb_text_format(arena, "\n%s\n", each.items[i])))
            continue;
        if (!bb_text_equal(*last_path, match->path))
            bb_buf_printf(lines, "@@ %s @@\n", match->path);
        *last_path = match->path;
        bb_buf_printf(lines, "%s\n", each.items[i]);
    }
}

/* It spends the odds of the matches that it shows. */
static void explain(struct bb_arena *arena, struct weighing *weighing,
                    struct bb_suspicion *suspicion)
{
    struct bb_buf lines = {0};
    const char *path = NULL;
    double top = 0;
    for (size_t shown = 0; shown < SHOWN_MATCHES_MAX; shown++) {
        size_t best = best_match(weighing, suspicion->commit);
        if (best == SIZE_MAX || weighing->odds[best] < top / 5)
            break;
        const struct bb_term_match *match = &weighing->matches->items[best];
        if (!shown) {
            top = weighing->odds[best];
            suspicion->why =
                describe(arena, match, &weighing->scorer->terms.all.items[match->term]);
        }
        if (match->lines)
            add_lines(arena, &lines, &path, match);
        weighing->odds[best] = 0;
    }
    if (lines.len)
        suspicion->lines = bb_text_slice(arena, lines.data, lines.len - 1);
    bb_buf_release(&lines);

    /* The stronger reason comes first, and a faint one is left out. */
    const struct commit *commit = &weighing->scorer->commits[suspicion->commit];
    const struct bb_executed_change *executed = &commit->executed;
    if (executed->why && weighing->traced[suspicion->commit] > CLUE_ALONE * top) {
        suspicion->why = top >= CLUE_WORTH_ADDING
                             ? bb_text_format(arena, "%s; %s", executed->why, suspicion->why)
                             : bb_text_copy(arena, executed->why);
        suspicion->lines =
            executed->lines ? bb_text_copy(arena, executed->lines) : suspicion->lines;
    }
    BB_EACH (const struct boost, boost, &weighing->scorer->boosts)
        if (boost->commit == suspicion->commit)
            suspicion->why = suspicion->why
                                 ? bb_text_format(arena, "%s; %s", boost->why, suspicion->why)
                                 : bb_text_copy(arena, boost->why);
    if (!suspicion->why)
        suspicion->why = "changes compiled code, which does not show in a trace of the test";
}

static int by_score(const void *a, const void *b)
{
    const struct bb_suspicion *one = a, *other = b;
    if (one->score != other->score)
        return one->score > other->score ? -1 : 1;
    return one->commit > other->commit ? -1 : 1;
}

struct bb_suspicions bb_scorer_rank(struct bb_arena *arena, struct bb_scorer *scorer,
                                    size_t failure, double *scores, size_t limit)
{
    struct bb_arena scratch = {0};
    struct weighing weighing = {.scorer = scorer, .matches = bb_matcher_finish(matcher_of(scorer))};
    struct bb_suspicions best = {0};
    weigh(&scratch, &weighing, failure);
    fill_scores(&weighing, scores);
    if (scorer->traces) {
        weigh_executed(&scratch, &weighing);
        mix_in_traces(&scratch, &weighing, scores);
    }
    for (size_t commit = 0; commit < scorer->commit_count; commit++)
        if (scores[commit] >= WORTH_SHOWING)
            BB_PUSH(arena, &best, (struct bb_suspicion){.commit = commit, .score = scores[commit]});
    if (best.len)
        qsort(best.items, best.len, sizeof(*best.items), by_score);
    best.len = BB_MIN(best.len, limit);
    BB_EACH (struct bb_suspicion, suspicion, &best)
        explain(arena, &weighing, suspicion);
    bb_arena_release(&scratch);
    return best;
}
