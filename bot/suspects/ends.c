#include "ends.h"

#include "subjects.h"
#include "terms.h"

#include <stdlib.h>
#include <string.h>

struct bb_executed *bb_executed_new(struct bb_arena *arena, bool find_fix)
{
    struct bb_executed *executed = BB_NEW(arena, struct bb_executed);
    *executed = (struct bb_executed){.arena = arena, .find_fix = find_fix, .first_order = SIZE_MAX};
    return executed;
}

struct bb_source_file bb_ends_parse(struct bb_arena *arena, const char *path, const char *source)
{
    return bb_statements_read(arena, source ? source : "", bb_path_stem(path).key);
}

/* The pointer lasts until the next call. */
static struct bb_sighted *sight(struct bb_executed *executed, uint64_t key, enum bb_traced_end end,
                                enum bb_line_state state)
{
    size_t *index = bb_map_insert(executed->arena, &executed->keys, &key, sizeof(key));
    if (!*index) {
        BB_PUSH(executed->arena, &executed->sighted, (struct bb_sighted){0});
        *index = executed->sighted.len;
    }
    struct bb_sighted *sighted = &executed->sighted.items[*index - 1];
    sighted->at[end] = BB_MAX(sighted->at[end], state);
    return sighted;
}

/* For each line of the source, from 1: 0 if it never ran, else its order plus one. */
static size_t *orders_of(struct bb_arena *arena, const char *source,
                         const struct bb_traced_file *traced)
{
    size_t count = 2;
    for (const char *at = strchr(source, '\n'); at; at = strchr(at + 1, '\n'))
        count++;
    size_t *orders = bb_arena_alloc(arena, count, sizeof(*orders));
    BB_EACH (const struct bb_traced_line, line, &traced->lines)
        if (line->number < count)
            orders[line->number] = BB_MAX(orders[line->number], line->order + 1);
    return orders;
}

static enum bb_line_state state_of(const struct bb_statement *statement, const size_t *orders,
                                   size_t *order)
{
    size_t latest = 0;
    for (size_t line = statement->first_line; line <= statement->last_line; line++)
        latest = BB_MAX(latest, orders[line]);
    *order = latest ? latest - 1 : 0;
    return *order ? BB_LINE_RAN : latest ? BB_LINE_IMPORTED : BB_LINE_IDLE;
}

/* `order` is 0 for a statement whose calls do not matter. */
static void add_words(struct bb_executed *executed, struct bb_map *words, const char *text,
                      size_t len, size_t order)
{
    struct bb_arena *arena = executed->arena;
    struct bb_word word;
    for (const char *at = text; bb_word_next(&at, &word) && word.start < text + len;) {
        bb_map_insert(arena, words, word.start, word.len);
        if (!order || *at != '(' || word.start == text || word.start[-1] != '.')
            continue;
        size_t *index = bb_map_insert(arena, &executed->call_indexes, word.start, word.len);
        if (!*index) {
            BB_PUSH(arena, &executed->calls,
                    (struct bb_call){.name = bb_text_slice(arena, word.start, word.len)});
            *index = executed->calls.len;
        }
        struct bb_call *call = &executed->calls.items[*index - 1];
        call->order = BB_MAX(call->order, order);
    }
}

void bb_executed_add_file(struct bb_executed *executed, enum bb_traced_end end, const char *path,
                          const char *source, const struct bb_traced_file *traced)
{
    struct bb_arena scratch = {0};
    struct bb_source_file file = bb_ends_parse(&scratch, path, source);
    const size_t *orders = orders_of(&scratch, source, traced);
    bb_map_insert(executed->arena, &executed->paths, path, strlen(path));
    BB_EACH (const struct bb_statement, statement, &file.statements) {
        const struct bb_scope *scope = &file.scopes.items[statement->scope];
        /* A def line runs when the function is defined, which says nothing of its being called. */
        if (statement->kind == BB_STATEMENT_SIGNATURE || statement->kind == BB_STATEMENT_OUTLINE) {
            sight(executed, scope->key, end, BB_LINE_IDLE);
            continue;
        }
        size_t order = 0;
        enum bb_line_state state = state_of(statement, orders, &order);
        order = end == BB_END_FAILING ? order : 0;
        sight(executed, scope->key, end, state);
        struct bb_sighted *sighted = sight(executed, statement->key, end, state);
        sighted->scope = statement->kind == BB_STATEMENT_BODY ? scope->key : 0;
        sighted->order = BB_MAX(sighted->order, order);
        if (state != BB_LINE_RAN)
            continue;
        sight(executed, file.scopes.items[scope->parent].key, end, BB_LINE_IDLE)
            ->has_running_method = true;
        add_words(executed, &executed->used_words, statement->text, statement->len, order);
        executed->first_order =
            order ? BB_MIN(executed->first_order, order) : executed->first_order;
        executed->last_order = BB_MAX(executed->last_order, order);
    }
    bb_arena_release(&scratch);
}

void bb_executed_add_test(struct bb_executed *executed, const char *source,
                          const struct bb_traced_file *traced)
{
    struct bb_arena scratch = {0};
    struct bb_source_file file = bb_statements_read(&scratch, source, 0);
    const size_t *orders = orders_of(&scratch, source, traced);
    BB_EACH (const struct bb_statement, statement, &file.statements) {
        size_t order = 0;
        if (state_of(statement, orders, &order) != BB_LINE_RAN)
            continue;
        add_words(executed, &executed->test_words, statement->text, statement->len, order);
        add_words(executed, &executed->used_words, statement->text, statement->len, 0);
        bb_name_parts_add(executed->arena, &executed->test_parts, statement->text, statement->len);
    }
    bb_arena_release(&scratch);
}

void bb_executed_add_clue(struct bb_executed *executed, const char *clue)
{
    add_words(executed, &executed->test_words, clue, strlen(clue), 0);
    bb_name_parts_add(executed->arena, &executed->test_parts, clue, strlen(clue));
}

bool bb_executed_has_file(const struct bb_executed *executed, const char *path)
{
    return bb_map_find(&executed->paths, path, strlen(path));
}

static int latest_first(const void *a, const void *b)
{
    const struct bb_call *one = a, *other = b;
    if (one->order != other->order)
        return one->order > other->order ? -1 : 1;
    return strcmp(one->name, other->name);
}

struct bb_texts bb_ends_calls(struct bb_arena *arena, const struct bb_executed *executed)
{
    BB_VEC(struct bb_call) calls = {0};
    struct bb_texts names = {0};
    BB_EACH (const struct bb_call, call, &executed->calls)
        BB_PUSH(arena, &calls, *call);
    if (calls.len)
        qsort(calls.items, calls.len, sizeof(*calls.items), latest_first);
    BB_EACH (const struct bb_call, call, &calls)
        BB_PUSH(arena, &names, call->name);
    return names;
}

static void settle(struct bb_executed *executed)
{
    BB_EACH (const struct bb_sighted, statement, &executed->sighted) {
        enum bb_line_state failing = statement->at[BB_END_FAILING],
                           passing = statement->at[BB_END_PASSING];
        if (!statement->scope || failing == BB_LINE_ABSENT || passing == BB_LINE_ABSENT ||
            (failing == BB_LINE_RAN) == (passing == BB_LINE_RAN))
            continue;
        /* The scope is there already, so this moves nothing. */
        struct bb_sighted *scope = sight(executed, statement->scope, BB_END_FAILING, BB_LINE_IDLE);
        scope->diverges =
            scope->at[BB_END_FAILING] == BB_LINE_RAN && scope->at[BB_END_PASSING] == BB_LINE_RAN;
    }
    executed->settled = true;
}

struct bb_sighted bb_ends_find(struct bb_executed *executed, uint64_t key)
{
    if (!executed->settled)
        settle(executed);
    const size_t *index = bb_map_find(&executed->keys, &key, sizeof(key));
    return index ? executed->sighted.items[*index - 1] : (struct bb_sighted){0};
}
