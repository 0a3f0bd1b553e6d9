/* Environment markers: `python_version < "3.12" and (os_name == "posix" or extra == "gpu")`. */
#include "bisectbot/wheel/version.h"

#include <string.h>

enum {
    NESTING_MAX = 32
};

static const char word_bytes[] = "abcdefghijklmnopqrstuvwxyz_.";

struct reader {
    struct bb_arena arena;
    const struct bb_texts *variables;
    const char *at;
    int depth;
    bool failed;
};

static void skip_blanks(struct reader *reader)
{
    reader->at += strspn(reader->at, " \t");
}

static bool take(struct reader *reader, const char *token)
{
    skip_blanks(reader);
    bool is_word = strchr(word_bytes, token[0]) != NULL;
    if (!bb_text_starts(reader->at, token) ||
        (is_word && strspn(reader->at, word_bytes) != strlen(token)))
        return false;
    reader->at += strlen(token);
    return true;
}

static const char *read_variable(struct reader *reader)
{
    size_t len = strspn(reader->at, word_bytes);
    /* Old wheels write sys.platform for sys_platform. */
    const char *name = bb_text_replace(
        &reader->arena, bb_text_format(&reader->arena, "%.*s=", (int)len, reader->at), ".", "_");
    reader->at += len;
    for (size_t i = 0; i < reader->variables->len; i++)
        if (bb_text_starts(reader->variables->items[i], name))
            return reader->variables->items[i] + len + 1;
    reader->failed = reader->failed || strcmp(name, "extra=") != 0;
    return "";
}

static const char *read_value(struct reader *reader)
{
    skip_blanks(reader);
    char quote = *reader->at;
    const char *end = quote == '"' || quote == '\'' ? strchr(reader->at + 1, quote) : NULL;
    if (!end)
        return read_variable(reader);
    const char *start = reader->at + 1;
    reader->at = end + 1;
    return bb_text_slice(&reader->arena, start, (size_t)(end - start));
}

static const char *read_sign(struct reader *reader)
{
    static const char *const signs[] = {"===", "==", "!=", "~=", "<=", ">=", "<", ">", "in"};
    for (size_t i = 0; i < BB_COUNT(signs); i++)
        if (take(reader, signs[i]))
            return signs[i];
    if (!take(reader, "not") || !take(reader, "in"))
        reader->failed = true;
    return "not in";
}

static bool read_comparison(struct reader *reader)
{
    const char *left = read_value(reader);
    const char *sign = read_sign(reader);
    const char *right = read_value(reader);
    if (bb_text_ends(sign, "in"))
        return (strstr(right, left) != NULL) == (sign[0] == 'i');
    if (bb_version_valid(left) &&
        bb_version_valid(bb_text_replace(&reader->arena, right, ".*", "")))
        return bb_version_matches(left, bb_text_format(&reader->arena, "%s%s", sign, right));
    /* Texts that are no versions have no order. */
    return !strcmp(left, right) ? sign[0] != '!' && strchr(sign, '=') : sign[0] == '!';
}

static bool read_any(struct reader *reader);

static bool read_term(struct reader *reader)
{
    if (!take(reader, "("))
        return read_comparison(reader);
    bool holds = ++reader->depth <= NESTING_MAX && read_any(reader);
    if (reader->depth-- > NESTING_MAX || !take(reader, ")"))
        reader->failed = true;
    return holds;
}

static bool read_all(struct reader *reader)
{
    bool holds = read_term(reader);
    while (!reader->failed && take(reader, "and"))
        holds = read_term(reader) && holds;
    return holds;
}

static bool read_any(struct reader *reader)
{
    bool holds = read_all(reader);
    while (!reader->failed && take(reader, "or"))
        holds = read_all(reader) || holds;
    return holds;
}

bool bb_marker_holds(const char *marker, const struct bb_texts *variables)
{
    struct reader reader = {.variables = variables, .at = marker};
    bool holds = read_any(&reader);
    skip_blanks(&reader);
    bb_arena_release(&reader.arena);
    return holds && !reader.failed && !*reader.at;
}
