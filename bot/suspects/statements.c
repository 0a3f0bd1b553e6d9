#include "statements.h"

#include "bisectbot/base/text.h"

#include <string.h>

enum {
    NESTING_MAX = 32
};

/* A scope that the reader is inside. */
struct open_scope {
    size_t scope, indent;
    size_t header; /* its def or class statement */
    uint64_t outline;
};

struct reader {
    struct bb_arena *arena;
    struct bb_source_file file;
    const char *at;
    size_t line;
    struct open_scope open[NESTING_MAX];
    size_t depth;
    size_t decorators; /* how many of the last statements wait for their def or class */
};

static uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 29;
}

static bool is_name_byte(char byte)
{
    return (unsigned)((byte | 0x20) - 'a') < 26 || bb_is_digit(byte) || byte == '_' || byte == '.';
}

static uint64_t read_string(struct reader *reader, uint64_t hash)
{
    const char *at = reader->at, quote = *at;
    bool triple = at[1] == quote && at[2] == quote;
    for (at += triple ? 3 : 1; *at && (triple || *at != '\n'); at++) {
        if (*at == quote && (!triple || (at[1] == quote && at[2] == quote))) {
            at += triple ? 3 : 1;
            break;
        }
        if (*at == '\\' && at[1])
            hash = *++at == '"' || *at == '\'' ? hash : mix(hash, '\\');
        reader->line += *at == '\n';
        hash = *at == '\r' ? hash : mix(hash, (unsigned char)*at);
    }
    reader->at = at;
    return hash;
}

/* Whether the text up to a colon is the target in `name: type = value`. */
static bool is_annotated(const char *start, const char *colon)
{
    static const char *const BLOCKS[] = {"else:", "try:", "finally:", "except:"};
    for (size_t i = 0; i < BB_COUNT(BLOCKS); i++)
        if (bb_text_starts(start, BLOCKS[i]))
            return false;
    while (is_name_byte(*start))
        start++;
    return start == colon;
}

/* Reads to the end of the statement. Returns the hash of its code, or 0 if it is only a string. */
static uint64_t read_code(struct reader *reader, bool is_def)
{
    const char *start = reader->at;
    uint64_t hash = 0;
    size_t brackets = 0, own_level = is_def; /* where a colon can start an annotation */
    bool annotation = false, in_default = false, has_code = false;
    while (*reader->at && (*reader->at != '\n' || brackets)) {
        const char *at = reader->at, byte = *at;
        if (byte == '"' || byte == '\'') {
            uint64_t with_string = read_string(reader, hash);
            hash = annotation ? hash : with_string;
            continue;
        }
        reader->at += byte == '#' ? strcspn(at, "\n") : 1;
        bool kept = true;
        switch (byte) {
        case '\\':
            reader->at += *reader->at == '\r';
            reader->line += *reader->at == '\n';
            reader->at += *reader->at == '\n';
            continue;
        case '\n':
            reader->line++;
            continue;
        case ' ':
        case '\t':
        case '\r':
        case '#':
            continue;
        case '(':
        case '[':
        case '{':
            brackets++;
            /* A formatter adds and removes the parentheses that only group. */
            kept = byte != '(' || (at > start && is_name_byte(at[-1]));
            break;
        case ')':
        case ']':
        case '}':
            brackets -= brackets > 0;
            annotation |= is_def && !brackets;
            kept = byte != ')';
            break;
        case ',':
        case '=':
            if (brackets == own_level) {
                annotation = false;
                in_default = byte == '=';
            }
            kept = byte == '=';
            break;
        case ':':
            annotation |=
                brackets == own_level && !in_default && (is_def || is_annotated(start, at));
            break;
        case 'r':
        case 'u':
            if (at[1] == '"' || at[1] == '\'')
                continue;
            break;
        default:
            break;
        }
        has_code = true;
        if (kept && !annotation)
            hash = mix(hash, (unsigned char)byte);
    }
    return has_code ? hash : 0;
}

static void close_scopes(struct reader *reader, size_t indent)
{
    while (reader->depth && indent <= reader->open[reader->depth].indent) {
        const struct open_scope *open = &reader->open[reader->depth--];
        struct bb_statement outline = reader->file.statements.items[open->header];
        if (outline.kind != BB_STATEMENT_SIGNATURE)
            continue;
        outline.kind = BB_STATEMENT_OUTLINE;
        outline.key = mix(reader->file.scopes.items[open->scope].key, open->outline);
        BB_PUSH(reader->arena, &reader->file.statements, outline);
    }
}

/* The last statement is its header. That and the decorators move into the new scope. */
static void open_scope(struct reader *reader, const char *name, bool is_def, size_t indent)
{
    struct bb_source_file *file = &reader->file;
    struct bb_scope scope = {.parent = reader->open[reader->depth].scope,
                             .body = is_def ? BB_STATEMENT_BODY : BB_STATEMENT_CLASS};
    uint64_t outer = file->scopes.items[scope.parent].key;
    size_t header = file->statements.len - 1;
    bb_word_next(&name, &scope.name);
    scope.key = scope.parent ? outer : 0;
    for (size_t i = 0; i < scope.name.len; i++)
        scope.key = mix(scope.key, (unsigned char)scope.name.start[i]);
    for (size_t i = header - reader->decorators; i <= header; i++) {
        struct bb_statement *statement = &file->statements.items[i];
        statement->kind = is_def ? BB_STATEMENT_SIGNATURE : BB_STATEMENT_CLASS;
        statement->key ^= outer ^ scope.key;
        statement->scope = file->scopes.len;
    }
    reader->open[++reader->depth] = (struct open_scope){file->scopes.len, indent, header, 0};
    BB_PUSH(reader->arena, &file->scopes, scope);
}

static void read_statement(struct reader *reader, size_t indent)
{
    struct bb_statement statement = {.text = reader->at, .first_line = reader->line};
    const char *keyword =
        reader->at + (bb_text_starts(reader->at, "async ") ? strlen("async ") : 0);
    bool is_def = *keyword == 'd' && bb_text_starts(keyword, "def ");
    bool is_class = *keyword == 'c' && bb_text_starts(keyword, "class ");
    uint64_t code = read_code(reader, is_def);
    close_scopes(reader, indent);
    if (!code || bb_text_starts(statement.text, "..."))
        return;
    struct open_scope *open = &reader->open[reader->depth];
    const struct bb_scope *scope = &reader->file.scopes.items[open->scope];
    statement.kind = scope->body;
    statement.key = scope->key ^ code;
    statement.scope = open->scope;
    statement.last_line = reader->line;
    statement.len = (size_t)(reader->at - statement.text);
    open->outline = mix(open->outline, code + (indent - open->indent));
    BB_PUSH(reader->arena, &reader->file.statements, statement);
    if ((is_def || is_class) && reader->depth + 1 < NESTING_MAX)
        open_scope(reader, strchr(keyword, ' '), is_def, indent);
    reader->decorators = statement.text[0] == '@' ? reader->decorators + 1 : 0;
}

struct bb_source_file bb_statements_read(struct bb_arena *arena, const char *source,
                                         uint64_t module)
{
    struct reader reader = {.arena = arena, .at = source, .line = 1};
    BB_PUSH(arena, &reader.file.scopes,
            (struct bb_scope){.key = module, .body = BB_STATEMENT_MODULE});
    while (*reader.at) {
        size_t indent = strspn(reader.at, " \t\r\f");
        reader.at += indent;
        if (*reader.at == '#')
            reader.at += strcspn(reader.at, "\n");
        else if (*reader.at && *reader.at != '\n')
            read_statement(&reader, indent);
        reader.at += *reader.at == '\n';
        reader.line++;
    }
    close_scopes(&reader, 0);
    return reader.file;
}
