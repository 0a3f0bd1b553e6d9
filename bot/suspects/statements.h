/* Reads Python source as statements, each with a key that survives a change of layout, comments,
 * docstrings, annotations or file. It takes any bytes, and never fails. */
#pragma once

#include "source_line.h"

enum bb_statement_kind {
    BB_STATEMENT_BODY,      /* of a function */
    BB_STATEMENT_SIGNATURE, /* a function's def line or decorator */
    /* Stands for a whole function: its key changes even if statements only swap or are indented. */
    BB_STATEMENT_OUTLINE,
    BB_STATEMENT_CLASS, /* a class's own line, decorator or attribute */
    BB_STATEMENT_MODULE,
};

/* A function, a class or the module. */
struct bb_scope {
    uint64_t key;        /* of its qualified name */
    struct bb_word name; /* empty for the module */
    size_t parent;
    enum bb_statement_kind body; /* the kind of its statements */
};

struct bb_statement {
    enum bb_statement_kind kind;
    uint64_t key; /* of its scope and its code */
    size_t scope;
    size_t first_line, last_line;
    const char *text; /* in the source */
    size_t len;
};

struct bb_source_file {
    BB_VEC(struct bb_scope) scopes; /* the module is the first */
    BB_VEC(struct bb_statement) statements;
};

/* The result borrows the source. `module` tells this module's own statements from others'. */
struct bb_source_file bb_statements_read(struct bb_arena *arena, const char *source,
                                         uint64_t module);
