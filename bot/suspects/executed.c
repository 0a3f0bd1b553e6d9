/* Weighs a commit by what its changed statements did at the two ends.
 *
 * Statements are known by their function and their code, not by their line numbers. What a commit
 * adds is looked up at the new end, and what it removes at the old end. That is a blame in both
 * directions which needs no walk through the history, and which merges, moved files and later
 * reformatting do not disturb. Each function that a commit changes adds the weights of the ways in
 * which it is changed, each way once. docs/suspects.md says where the numbers come from. */
#include "ends.h"
#include "terms.h"

#include "bisectbot/base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    LARGE_COMMIT_STATEMENTS = 20,
    SHOWN_LINES_MAX = 6,
    SHOWN_LINE_BYTES = 160,
};

/* The first four are direct: the changed statement itself is what ran or was used. */
enum way {
    RAN_FAILING,
    RAN_PASSING,
    SIGNATURE,
    CONSTANT,
    LAST_DIRECT = CONSTANT,
    REARRANGED,
    REWRITTEN,
    RAN_AT_BOTH,
    CLASS,
    IDLE_LINE,
    IMPORT_FUNCTION,
    IMPORT_LINE,
    NO_WAY,
};

static const struct {
    double weight;
    const char *verb, *reason; /* around "NAME in PATH" */
} WAYS[NO_WAY] = {
    [RAN_FAILING] = {1, "changes lines of", " that the failing test runs"},
    [RAN_PASSING] = {1, "changes lines of", " that the test ran when it passed"},
    [SIGNATURE] = {0.3, "changes the definition of", ", which the test runs"},
    [CONSTANT] = {0.25, "changes", ", which is used by lines that the test runs"},
    [REARRANGED] = {1.3, "reorders or indents lines of", ", which the test runs"},
    [REWRITTEN] = {0.17, "changes", ", which the test runs"},
    [RAN_AT_BOTH] = {0.1, "changes", ", which the test runs"},
    [CLASS] = {0.05, "changes the class", ", whose methods the test runs"},
    [IDLE_LINE] = {0.03, "changes", ", which the test runs, though not those lines"},
    [IMPORT_FUNCTION] = {0.02, "changes", ", which runs on import"},
    [IMPORT_LINE] = {0.005, "changes", ", which runs on import"},
};

/* Factors for a function's weight. */
static const double DIVERGES = 1.9;    /* the two runs take different paths through it */
static const double NOT_REACHED = 0.3; /* the failing run could have called it, and did not */
static const double NAMED = 3;         /* the change brings or drops a word of the test or error */
static const double LATE = 2.3;        /* the failing run's last line, against its first */

struct change {
    const char *path;
    const struct bb_statement *statement;
    const struct bb_scope *scope;
    bool added;
    size_t position;
    enum way way;
};

struct changes {
    struct change *items;
    size_t len, cap;
};

static int compare(uint64_t one, uint64_t other)
{
    return (one > other) - (one < other);
}

static int by_key(const void *a, const void *b)
{
    const struct change *one = a, *other = b;
    int order = compare(one->statement->key, other->statement->key);
    return order ? order : compare(one->position, other->position);
}

static int by_scope(const void *a, const void *b)
{
    const struct change *one = a, *other = b;
    int order = compare(one->scope->key, other->scope->key);
    return order ? order : compare(one->position, other->position);
}

/* Adds the statements of both versions, but for those that they start and end with alike. */
static void add_versions(struct bb_arena *arena, const struct bb_file_versions *file, size_t parent,
                         struct changes *changes)
{
    struct bb_source_file sides[2] = {bb_ends_parse(arena, file->path, file->sources[1 + parent]),
                                      bb_ends_parse(arena, file->path, file->sources[0])};
    const struct bb_statement *before = sides[0].statements.items,
                              *after = sides[1].statements.items;
    size_t start = 0, ends[2] = {sides[0].statements.len, sides[1].statements.len};
    while (start < ends[0] && start < ends[1] && before[start].key == after[start].key)
        start++;
    for (; start < ends[0] && start < ends[1] && before[ends[0] - 1].key == after[ends[1] - 1].key;
         ends[1]--)
        ends[0]--;
    for (size_t side = 0; side < 2; side++) {
        for (size_t i = start; i < ends[side]; i++) {
            const struct bb_statement *statement = &sides[side].statements.items[i];
            struct change change = {.path = file->path,
                                    .statement = statement,
                                    .scope = &sides[side].scopes.items[statement->scope],
                                    .added = side,
                                    .position = changes->len};
            BB_PUSH(arena, changes, change);
        }
    }
}

/* The statements that the commit has more or fewer of than one parent, in the order of their keys.
 * One that only moves to another file is not among them. */
static struct changes differences(struct bb_arena *arena, const struct bb_commit_files *files,
                                  size_t parent)
{
    struct changes all = {0}, net = {0};
    BB_EACH (const struct bb_file_versions, file, files)
        add_versions(arena, file, parent, &all);
    if (all.len)
        qsort(all.items, all.len, sizeof(*all.items), by_key);
    for (size_t i = 0; i < all.len;) {
        uint64_t key = all.items[i].statement->key;
        size_t counts[2] = {0}, last[2] = {0};
        for (; i < all.len && all.items[i].statement->key == key; i++) {
            counts[all.items[i].added]++;
            last[all.items[i].added] = i;
        }
        if (counts[0] != counts[1])
            BB_PUSH(arena, &net, all.items[last[counts[1] > counts[0]]]);
    }
    return net;
}

static void keep_common(struct changes *changes, const struct changes *others)
{
    size_t kept = 0, at = 0;
    BB_EACH (const struct change, change, changes) {
        while (at < others->len && others->items[at].statement->key < change->statement->key)
            at++;
        if (at < others->len && others->items[at].statement->key == change->statement->key &&
            others->items[at].added == change->added)
            changes->items[kept++] = *change;
    }
    changes->len = kept;
}

/* The name in `NAME = value`, or an empty word. */
static struct bb_word assigned_name(const struct bb_statement *statement)
{
    const char *at = statement->text;
    struct bb_word name;
    bool named = bb_word_next(&at, &name) && name.start == statement->text;
    at += strspn(at, " ");
    return named && (*at == '=' || *at == ':') ? name : (struct bb_word){.start = ""};
}

static enum way way_of(struct bb_executed *executed, const struct change *change,
                       const struct bb_sighted *scope, bool alone)
{
    const struct bb_statement *statement = change->statement;
    struct bb_sighted sighted = bb_ends_find(executed, statement->key);
    /* The end that still has what the commit adds, or had what it removes. */
    enum bb_traced_end end = change->added != executed->find_fix ? BB_END_FAILING : BB_END_PASSING;
    enum bb_line_state state = sighted.at[end], furthest = BB_MAX(scope->at[0], scope->at[1]);
    if (statement->kind == BB_STATEMENT_MODULE || statement->kind == BB_STATEMENT_CLASS) {
        struct bb_word name = assigned_name(statement);
        if (state == BB_LINE_IDLE)
            return NO_WAY;
        if (bb_map_find(&executed->used_words, name.start, name.len))
            return CONSTANT;
        return statement->kind == BB_STATEMENT_CLASS && scope->has_running_method ? CLASS
                                                                                  : IMPORT_LINE;
    }
    if (furthest != BB_LINE_RAN)
        return furthest == BB_LINE_IMPORTED && state != BB_LINE_IDLE ? IMPORT_FUNCTION : NO_WAY;
    if (statement->kind == BB_STATEMENT_OUTLINE)
        return alone ? REARRANGED : NO_WAY;
    if (statement->kind == BB_STATEMENT_SIGNATURE)
        return SIGNATURE;
    if (state != BB_LINE_RAN)
        return state == BB_LINE_ABSENT ? REWRITTEN : IDLE_LINE;
    if (sighted.at[0] == sighted.at[1])
        return RAN_AT_BOTH;
    return end == BB_END_FAILING ? RAN_FAILING : RAN_PASSING;
}

/* Whether a direct change has a word of the test that the other side of the change lacks. */
static bool is_named(struct bb_arena *arena, const struct bb_executed *executed,
                     const struct changes *changes)
{
    enum {
        REMOVED = 1,
        ADDED = 2,
        DIRECT = 4
    };
    struct bb_map marks = {0};
    BB_VEC(struct bb_word) words = {0};
    BB_EACH (const struct change, change, changes) {
        const char *at = change->statement->text, *end = at + change->statement->len;
        struct bb_word word;
        while (change->statement->kind != BB_STATEMENT_OUTLINE && bb_word_next(&at, &word) &&
               word.start < end) {
            if (!bb_map_find(&executed->test_words, word.start, word.len) ||
                bb_word_is_common(&word))
                continue;
            *bb_map_insert(arena, &marks, word.start, word.len) |=
                (change->added ? ADDED : REMOVED) | (change->way <= LAST_DIRECT ? DIRECT : 0U);
            BB_PUSH(arena, &words, word);
        }
    }
    BB_EACH (const struct bb_word, word, &words) {
        size_t mark = *bb_map_insert(arena, &marks, word->start, word->len);
        if (mark == (DIRECT | ADDED) || mark == (DIRECT | REMOVED))
            return true;
    }
    return false;
}

/* The changes are those of one scope, and get their ways. */
static double weigh_scope(struct bb_arena *arena, struct bb_executed *executed,
                          struct changes *changes)
{
    struct bb_sighted scope = bb_ends_find(executed, changes->items[0].scope->key);
    bool rearranged = true, ways[NO_WAY + 1] = {false};
    BB_EACH (const struct change, change, changes)
        rearranged &= change->statement->kind == BB_STATEMENT_OUTLINE;
    double weight = 0;
    size_t order = 0;
    BB_EACH (struct change, change, changes) {
        change->way = way_of(executed, change, &scope, rearranged);
        weight += ways[change->way] || change->way == NO_WAY ? 0 : WAYS[change->way].weight;
        ways[change->way] = true;
        if (change->way == RAN_FAILING)
            order = BB_MAX(order, bb_ends_find(executed, change->statement->key).order);
    }
    if (weight <= 0)
        return 0;
    if (order && executed->last_order > executed->first_order)
        weight *= pow(LATE, (double)(order - executed->first_order) /
                                    (double)(executed->last_order - executed->first_order) -
                                0.5);
    if (scope.at[BB_END_PASSING] == BB_LINE_RAN && scope.at[BB_END_FAILING] != BB_LINE_RAN &&
        scope.at[BB_END_FAILING] != BB_LINE_ABSENT)
        weight *= NOT_REACHED;
    return weight * (scope.diverges ? DIVERGES : 1) *
           (is_named(arena, executed, changes) ? NAMED : 1);
}

static struct bb_texts lines_of(struct bb_arena *arena, const struct bb_statement *statement)
{
    if (statement->kind == BB_STATEMENT_OUTLINE)
        return (struct bb_texts){0};
    struct bb_texts lines =
        bb_text_split(arena, bb_text_utf8(arena, statement->text, statement->len), '\n');
    BB_EACH (const char *, line, &lines)
        *line = bb_text_trim(arena, *line);
    return lines;
}

/* A statement can span many lines. Those that stand on both sides of the change are left out. */
static const char *quote_changed_lines(struct bb_arena *arena, const struct changes *changes,
                                       const struct change *best)
{
    struct bb_map sides[2] = {0};
    BB_EACH (const struct change, change, changes) {
        struct bb_texts lines = lines_of(arena, change->statement);
        BB_EACH (const char *, line, &lines)
            bb_map_insert(arena, &sides[change->added], *line, strlen(*line));
    }
    struct bb_texts quoted = {0};
    size_t shown[2] = {0};
    BB_EACH (const struct change, change, changes) {
        if (change->way > BB_MAX(best->way, LAST_DIRECT) || change->path != best->path)
            continue;
        struct bb_texts lines = lines_of(arena, change->statement);
        BB_EACH (const char *, line, &lines)
            if (**line && !bb_map_find(&sides[!change->added], *line, strlen(*line)) &&
                shown[change->added]++ < SHOWN_LINES_MAX / 2)
                BB_PUSH(arena, &quoted,
                        bb_text_format(arena, "%c%.*s", change->added ? '+' : '-', SHOWN_LINE_BYTES,
                                       *line));
    }
    return quoted.len ? bb_text_format(arena, "@@ %s @@\n%s", best->path,
                                       bb_texts_join(arena, &quoted, "\n"))
                      : NULL;
}

static void explain(struct bb_arena *arena, struct bb_arena *scratch, const struct changes *changes,
                    struct bb_executed_change *result)
{
    const struct change *best = NULL;
    BB_EACH (const struct change, change, changes)
        if (change->way != NO_WAY && (!best || change->way < best->way))
            best = change;
    if (!best)
        return;
    struct bb_word name =
        best->way == CONSTANT ? assigned_name(best->statement) : best->scope->name;
    bool function = best->scope->body == BB_STATEMENT_BODY;
    const char *why = bb_text_format(arena, "%s %.*s%s%s%s%s", WAYS[best->way].verb, (int)name.len,
                                     name.len ? name.start : "", function ? "()" : "",
                                     name.len ? " in " : "", best->path, WAYS[best->way].reason);
    result->why = bb_text_utf8(arena, why, strlen(why));
    const char *lines = quote_changed_lines(scratch, changes, best);
    result->lines = lines ? bb_text_utf8(arena, lines, strlen(lines)) : NULL;
}

struct bb_executed_change bb_executed_weigh(struct bb_arena *arena, struct bb_executed *executed,
                                            const struct bb_commit_files *files,
                                            size_t parent_count)
{
    struct bb_arena scratch = {0};
    struct changes changes = differences(&scratch, files, 0), heaviest = {0};
    for (size_t parent = 1; parent < parent_count; parent++) {
        struct changes others = differences(&scratch, files, parent);
        keep_common(&changes, &others);
    }
    if (changes.len)
        qsort(changes.items, changes.len, sizeof(*changes.items), by_scope);
    struct bb_executed_change result = {0};
    double most = 0;
    for (size_t i = 0; i < changes.len;) {
        struct changes scope = {.items = &changes.items[i]};
        for (; i < changes.len && changes.items[i].scope->key == scope.items[0].scope->key; i++)
            scope.len++;
        double weight = weigh_scope(&scratch, executed, &scope);
        result.weight += weight;
        heaviest = weight > most ? scope : heaviest;
        most = BB_MAX(most, weight);
    }
    /* A large commit meets the test's lines by chance, and is often mechanical. */
    result.weight /= 1 + (double)changes.len / LARGE_COMMIT_STATEMENTS;
    explain(arena, &scratch, &heaviest, &result);
    bb_arena_release(&scratch);
    return result;
}
