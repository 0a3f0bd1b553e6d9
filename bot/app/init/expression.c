/* Every value is a text, and NULL stands for one that only a run could tell. */
#include "expression.h"

#include "bisectbot/base/buf.h"

#include <string.h>
#include <strings.h>

enum {
    DEPTH_MAX = 32,
    EXPANDED_MAX = 1 << 20,
};

struct parser {
    struct bb_arena *arena;
    const struct bb_texts *scope;
    const char *at;
    size_t depth;
};

const char *bb_scope_get(const struct bb_texts *scope, const char *name)
{
    for (size_t i = scope->len; i-- > 0;) {
        const char *entry = scope->items[i];
        size_t len = strcspn(entry, "=");
        bool any = len && entry[len - 1] == '*';
        if (strncasecmp(entry, name, any ? len - 1 : len) == 0 && (any || !name[len]))
            return entry + len + 1;
    }
    return NULL;
}

bool bb_expression_is_decided(const char *text)
{
    return text && !strstr(text, "${{");
}

static bool is_false(const char *value)
{
    return bb_texts_contain(&BB_TEXTS("", "false", "0", "null"), value);
}

static const char *truth(bool holds)
{
    return holds ? "true" : "false";
}

static bool accept(struct parser *parser, const char *token)
{
    parser->at += strspn(parser->at, " \t\n");
    if (!bb_text_starts(parser->at, token))
        return false;
    parser->at += strlen(token);
    return true;
}

static const char *parse_or(struct parser *parser);

static const char *parse_call(struct parser *parser, const char *name)
{
    struct bb_arena *arena = parser->arena;
    struct bb_texts arguments = {0};
    for (bool more = !accept(parser, ")"); more; more = accept(parser, ",")) {
        const char *argument = parse_or(parser);
        BB_PUSH(arena, &arguments, argument ? bb_text_lower(arena, argument) : NULL);
    }
    if (!arguments.len)
        return truth(bb_text_equal(name, "success") || bb_text_equal(name, "always"));
    if (!accept(parser, ")") || arguments.len != 2 || !arguments.items[0] || !arguments.items[1])
        return NULL;
    if (bb_text_equal(name, "contains"))
        return truth(strstr(arguments.items[0], arguments.items[1]) != NULL);
    if (bb_text_equal(name, "startswith"))
        return truth(bb_text_starts(arguments.items[0], arguments.items[1]));
    if (bb_text_equal(name, "endswith"))
        return truth(bb_text_ends(arguments.items[0], arguments.items[1]));
    return NULL;
}

static const char *parse_operand(struct parser *parser)
{
    bool negated = false;
    const char *value = NULL;
    while (accept(parser, "!"))
        negated = !negated;
    if (accept(parser, "(")) {
        value = parse_or(parser);
        accept(parser, ")");
    } else if (accept(parser, "'")) {
        const char *start = parser->at, *end = strchrnul(start, '\'');
        while (bb_text_starts(end, "''"))
            end = strchrnul(end + 2, '\'');
        parser->at = *end ? end + 1 : end;
        value = bb_text_slice(parser->arena, start, (size_t)(end - start));
        value = bb_text_replace(parser->arena, value, "''", "'");
    } else {
        size_t len = strcspn(parser->at, " \t\n()!=&|,'<>");
        const char *word = bb_text_slice(parser->arena, parser->at, len);
        parser->at += len;
        if (accept(parser, "("))
            value = parse_call(parser, bb_text_lower(parser->arena, word));
        else if (bb_is_digit(word[0]) || bb_texts_contain(&BB_TEXTS("true", "false"), word))
            value = word;
        else
            value = bb_text_equal(word, "null") ? "" : bb_scope_get(parser->scope, word);
        value = bb_expression_is_decided(value) ? value : NULL;
    }
    return value && negated ? truth(is_false(value)) : value;
}

static const char *parse_comparison(struct parser *parser)
{
    const char *left = parse_operand(parser);
    bool equal = accept(parser, "==");
    if (!equal && !accept(parser, "!="))
        return left;
    const char *right = parse_operand(parser);
    if (!left || !right)
        return NULL;
    return truth((strcasecmp(left, right) == 0 || (is_false(left) && is_false(right))) == equal);
}

static const char *parse_and(struct parser *parser)
{
    const char *value = parse_comparison(parser);
    while (accept(parser, "&&")) {
        const char *next = parse_comparison(parser);
        if (value ? !is_false(value) : is_false(next))
            value = next;
    }
    return value;
}

static const char *parse_or(struct parser *parser)
{
    if (parser->depth == DEPTH_MAX)
        return NULL;
    parser->depth++;
    const char *value = parse_and(parser);
    while (accept(parser, "||")) {
        const char *next = parse_and(parser);
        value = is_false(value) ? next : value;
    }
    parser->depth--;
    return value;
}

static const char *evaluate(struct bb_arena *arena, const struct bb_texts *scope, const char *text)
{
    struct parser parser = {arena, scope, text, 0};
    const char *value = parse_or(&parser);
    return accept(&parser, "") && !*parser.at ? value : NULL;
}

const char *bb_expression_expand(struct bb_arena *arena, const struct bb_texts *scope,
                                 const char *text)
{
    if (!text || bb_expression_is_decided(text))
        return text;
    struct bb_buf out = {.limit = EXPANDED_MAX};
    const char *start = NULL, *end = NULL;
    while ((start = strstr(text, "${{")) && (end = strstr(start, "}}"))) {
        const char *value =
            evaluate(arena, scope, bb_text_slice(arena, start + 3, (size_t)(end - start - 3)));
        bb_buf_append(&out, text, (size_t)((value ? start : end + 2) - text));
        bb_buf_puts(&out, value ? value : "");
        text = end + 2;
    }
    bb_buf_puts(&out, text);
    return bb_buf_finish(&out, arena);
}

bool bb_expression_is_false(struct bb_arena *arena, const struct bb_texts *scope,
                            const char *condition)
{
    if (bb_expression_is_decided(condition))
        return is_false(evaluate(arena, scope, condition));
    return condition &&
           is_false(bb_text_trim(arena, bb_expression_expand(arena, scope, condition)));
}
