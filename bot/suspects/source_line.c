#include "source_line.h"

#include "bisectbot/base/text.h"

#include <string.h>

/* The word after one of these is being defined. The last three are for lists of operators. */
static const char *const DEFINERS[] = {"def",    "class",  "struct", "enum",     "union",
                                       "define", "using",  "fn",     "function", "trait",
                                       "macro",  "option", "func",   "name",     "impl"};
static const char *const MODIFIERS[] = {"async", "pub", "export", "typedef", "m", "TORCH_API"};
/* These can stand before a call where a type stands before a definition. */
static const char *const STATEMENTS[] = {
    "return", "if",  "elif", "else", "while", "for",   "with", "assert", "raise", "throw", "new",
    "yield",  "not", "and",  "or",   "in",    "await", "case", "del",    "from",  "import"};

static bool is_letter(char byte)
{
    return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') || byte == '_';
}

bool bb_word_next(const char **text, struct bb_word *word)
{
    const char *at = *text;
    while (*at && !is_letter(*at))
        at++;
    word->start = at;
    word->key = 0xcbf29ce484222325U;
    for (; is_letter(*at) || bb_is_digit(*at); at++)
        if (*at != '_')
            word->key = (word->key ^ ((unsigned char)*at | 0x20U)) * 0x100000001b3U;
    word->len = (size_t)(at - word->start);
    *text = at;
    return word->len > 0;
}

bool bb_word_is(const struct bb_word *word, const char *text)
{
    return strncmp(word->start, text, word->len) == 0 && !text[word->len];
}

bool bb_word_is_like(const struct bb_word *word, const char *const *texts, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const char *text = texts[i];
        struct bb_word other;
        if (bb_word_next(&text, &other) && other.key == word->key)
            return true;
    }
    return false;
}

static bool is_among(const struct bb_word *word, const char *const *texts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (bb_word_is(word, texts[i]))
            return true;
    return false;
}

static const char *skip_space(const char *text)
{
    return text + strspn(text, " \t");
}

/* def NAME, #define NAME, - func: NAME, m.def("NAME */
static bool follows_keyword(const char *line, struct bb_word *name)
{
    const char *at = line;
    struct bb_word word;
    bool listed = skip_space(line)[0] == '-';
    if (!is_letter(line[strspn(line, " \t#-")]))
        return false;
    while (bb_word_next(&at, &word) && is_among(&word, MODIFIERS, BB_COUNT(MODIFIERS)))
        continue;
    if (!is_among(&word, DEFINERS, BB_COUNT(DEFINERS)))
        return false;
    const char *next = at + strspn(at, listed ? ": " : " (\"");
    if (!is_letter(*next) || !bb_word_next(&next, name))
        return false;
    /* class TORCH_API Name, enum class Name, aten::name */
    while (is_among(name, MODIFIERS, BB_COUNT(MODIFIERS)) || bb_word_is(name, "class") ||
           bb_text_starts(next, "::"))
        if (!bb_word_next(&next, name))
            return false;
    return true;
}

/* NAME = value or NAME: type = value, in the first column */
static bool is_constant(const char *line, struct bb_word *name)
{
    if (!is_letter(line[0]) || !bb_word_next(&line, name))
        return false;
    line = skip_space(line);
    return (line[0] == '=' && line[1] != '=') || (line[0] == ':' && strstr(line, " = "));
}

/* "NAME", alone on its line, as in a table of what exists */
static bool is_entry(const char *line, struct bb_word *name)
{
    line = skip_space(line);
    if ((line[0] != '"' && line[0] != '\'') || !is_letter(line[1]) || !bb_word_next(&line, name))
        return false;
    while (bb_text_starts(line, "::") && bb_word_next(&line, name))
        continue;
    return !line[strspn(line, " \t\r\"',")];
}

/* TYPE NAME(, or NAME( in the first column */
static bool is_c_function(const char *line, struct bb_word *name)
{
    const char *at = skip_space(line);
    bool typed = at == line;
    while (is_letter(*at) && bb_word_next(&at, name)) {
        if (is_among(name, STATEMENTS, BB_COUNT(STATEMENTS)))
            return false;
        if (*at == '(')
            return typed;
        size_t gap = bb_text_starts(at, "::") ? 2 : strspn(at, " *&<>");
        typed |= *at != ':' && at[gap - (gap > 0)] != '<';
        at += gap;
    }
    return false;
}

bool bb_line_declares_member(const char *line, struct bb_word *name)
{
    const char *at = skip_space(line);
    size_t words = 0;
    for (bool indented = at != line; indented && is_letter(*at); at += strspn(at, " *&")) {
        bb_word_next(&at, name);
        if (is_among(name, STATEMENTS, BB_COUNT(STATEMENTS)))
            return false;
        words++;
    }
    return words > 1 && *at == ';';
}

bool bb_line_defines(const char *line, struct bb_word *name)
{
    return !bb_line_is_comment(line) && (follows_keyword(line, name) || is_constant(line, name) ||
                                         is_entry(line, name) || is_c_function(line, name));
}

bool bb_line_is_comment(const char *line)
{
    line = skip_space(line);
    if (line[0] == '#')
        return !is_letter(line[1]);
    if (line[0] == '/')
        return line[1] == '/' || line[1] == '*';
    return (line[0] == '*' && line[1] == ' ') || bb_text_starts(line, "\"\"\"");
}

bool bb_line_is_top_level(const char *line)
{
    return is_letter(line[0]) || line[0] == '@' || line[0] == '-';
}
