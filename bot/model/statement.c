#include "bisectbot/model/statement.h"

static bool equal(const struct bb_statement *one, const struct bb_statement *other)
{
    bool same = one->what == other->what && one->args.len == other->args.len;
    for (size_t i = 0; same && i < one->args.len; i++)
        same = bb_text_equal(one->args.items[i], other->args.items[i]);
    return same;
}

void bb_statements_add(struct bb_arena *arena, struct bb_statements *list, enum bb_says what, ...)
{
    struct bb_statement statement = {.what = what};
    va_list arguments;
    va_start(arguments, what);
    for (const char *argument; (argument = va_arg(arguments, const char *));)
        BB_PUSH(arena, &statement.args, argument);
    va_end(arguments);
    BB_EACH (const struct bb_statement, known, list)
        if (equal(known, &statement))
            return;
    BB_PUSH(arena, list, statement);
}

bool bb_statements_equal(const struct bb_statements *one, const struct bb_statements *other)
{
    bool same = one->len == other->len;
    for (size_t i = 0; same && i < one->len; i++)
        same = equal(&one->items[i], &other->items[i]);
    return same;
}
