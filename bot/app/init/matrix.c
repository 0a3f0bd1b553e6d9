#include "matrix.h"

#include "expression.h"

#include <string.h>

enum {
    ROWS_MAX = 256 /* as on GitHub */
};

/* {a: {b: 1}, c: [2, 3]} gives matrix.a.b=1 and matrix.c=2, 3. */
static void flatten(struct bb_arena *arena, const char *name, const struct bb_node *node,
                    struct bb_texts *scope)
{
    struct bb_texts items = {0};
    BB_EACH (const struct bb_node_entry, entry, &node->entries) {
        if (entry->key)
            flatten(arena, bb_text_format(arena, "%s.%s", name, entry->key), entry->value, scope);
        else if (entry->value->text)
            BB_PUSH(arena, &items, entry->value->text);
    }
    const char *value = node->text ? node->text : bb_texts_join(arena, &items, ", ");
    if (node->kind != BB_NODE_MAP)
        BB_PUSH(arena, scope, bb_text_format(arena, "%s=%s", name, value));
}

/* Whether the row has each of the values, or at least no other one on any axis. */
static bool agrees(struct bb_arena *arena, const struct bb_matrix_row *row,
                   const struct bb_texts *values, bool must_have)
{
    struct bb_texts axes = {.items = row->scope.items, .len = row->shown};
    BB_EACH (const char *, entry, values) {
        const char *name = bb_text_slice(arena, *entry, strcspn(*entry, "="));
        if (!bb_texts_contain(&axes, *entry) && (must_have || bb_scope_get(&axes, name)))
            return false;
    }
    return true;
}

static struct bb_matrix multiply(struct bb_arena *arena, const struct bb_matrix *rows,
                                 const struct bb_node_entry *axis)
{
    struct bb_matrix product = {0};
    const struct bb_node *values = axis->value;
    size_t count = values->kind == BB_NODE_LIST ? values->entries.len : 1;
    for (size_t i = 0; i < rows->len * count && i < ROWS_MAX; i++) {
        struct bb_matrix_row row = {0};
        const char *name = bb_text_format(arena, "matrix.%s", axis->key);
        bb_texts_append(arena, &row.scope, rows->items[i / count].scope);
        if (values->kind == BB_NODE_LIST)
            flatten(arena, name, values->entries.items[i % count].value, &row.scope);
        else
            BB_PUSH(arena, &row.scope, bb_text_format(arena, "%s*=${{ %s }}", name, name));
        row.shown = row.scope.len;
        BB_PUSH(arena, &product, row);
    }
    return product;
}

struct bb_matrix bb_matrix_rows(struct bb_arena *arena, const struct bb_node *node)
{
    const struct bb_node *excluded = bb_node_get(node, "exclude"),
                         *included = bb_node_get(node, "include");
    struct bb_matrix product = {0}, rows = {0};
    BB_PUSH(arena, &product, (struct bb_matrix_row){0});
    for (size_t i = 0; node && node->kind == BB_NODE_MAP && i < node->entries.len; i++)
        if (!bb_texts_contain(&BB_TEXTS("include", "exclude"), node->entries.items[i].key))
            product = multiply(arena, &product, &node->entries.items[i]);

    BB_EACH (const struct bb_matrix_row, row, &product) {
        bool kept = row->shown > 0;
        for (size_t i = 0; kept && excluded && i < excluded->entries.len; i++) {
            struct bb_texts values = {0};
            flatten(arena, "matrix", excluded->entries.items[i].value, &values);
            kept = !agrees(arena, row, &values, true);
        }
        if (kept)
            BB_PUSH(arena, &rows, *row);
    }

    /* An included entry extends each row that it agrees with, or else is a row of its own. */
    size_t original = rows.len;
    for (size_t i = 0; included && i < included->entries.len && rows.len < ROWS_MAX; i++) {
        struct bb_matrix_row added = {0};
        bool extends = false;
        flatten(arena, "matrix", included->entries.items[i].value, &added.scope);
        added.shown = BB_MIN(added.scope.len, 1);
        for (size_t j = 0; j < original; j++) {
            if (!agrees(arena, &rows.items[j], &added.scope, false))
                continue;
            bb_texts_append(arena, &rows.items[j].scope, added.scope);
            extends = true;
        }
        if (!extends)
            BB_PUSH(arena, &rows, added);
    }
    if (!rows.len) {
        BB_PUSH(arena, &rows, (struct bb_matrix_row){0});
        if (node)
            BB_PUSH(arena, &rows.items[0].scope, "matrix.*=${{ matrix }}");
    }
    return rows;
}
