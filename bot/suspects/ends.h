/* What is known of each statement and each scope at the two traced ends. */
#pragma once

#include "bisectbot/base/map.h"
#include "bisectbot/suspects/executed.h"
#include "statements.h"

enum bb_line_state {
    BB_LINE_ABSENT, /* that end has no such code, or no trace */
    BB_LINE_IDLE,
    BB_LINE_IMPORTED, /* only an import ran it */
    BB_LINE_RAN,
};

struct bb_sighted {
    enum bb_line_state at[2]; /* by bb_traced_end; a scope has that of its furthest statement */
    size_t order;             /* when a statement first ran at the failing end, or 0 */
    uint64_t scope;           /* of a function's statement */
    bool diverges; /* a function ran at both ends, but not its same unchanged statements */
    bool has_running_method;
};

struct bb_executed {
    struct bb_arena *arena;
    bool find_fix;
    bool settled; /* `diverges` is filled in */
    BB_VEC(struct bb_sighted) sighted;
    struct bb_map keys; /* of statements and scopes, to their index in `sighted` plus one */
    size_t first_order, last_order;
    struct bb_map paths;
    struct bb_map used_words; /* by statements that ran */
    struct bb_map test_words; /* by the tests and the error */
    struct bb_map test_parts; /* of those words */
    struct bb_map call_indexes;
    BB_VEC(struct bb_call) calls;
};

struct bb_call {
    const char *name;
    size_t order;
};

/* The attributes that the failing run called, as in `_C.add(a, b)`; the last call first. */
struct bb_texts bb_ends_calls(struct bb_arena *arena, const struct bb_executed *executed);
/* Zeroed if neither end has it. */
struct bb_sighted bb_ends_find(struct bb_executed *executed, uint64_t key);
/* Reads a file as it must be read for its keys to be found. */
struct bb_source_file bb_ends_parse(struct bb_arena *arena, const char *path, const char *source);
