/* What to look for in the commits: the terms that failures give, each with a weight of at most 1.
 */
#pragma once

#include "bisectbot/base/map.h"
#include "bisectbot/model/failure.h"
#include "source_line.h"

enum bb_term_kind {
    BB_TERM_NAME,   /* an identifier of the error, of a line of its traceback, or of a test */
    BB_TERM_USED,   /* one that a function of the traceback uses; only its definition counts */
    BB_TERM_CALLED, /* one that a traced line calls; only a compiled definition counts */
    BB_TERM_PHRASE, /* words of the error, or a whole line of the traceback */
    BB_TERM_FRAME,  /* a function of the traceback, in its own file */
    BB_TERM_FILE,   /* a file or a module that the error or its traceback names */
};

struct bb_term {
    enum bb_term_kind kind;
    size_t failure;
    const char *text;
    const char *path; /* of a frame, if the log gives it */
    const char *user; /* the function that uses it */
    double weight;
    double call_weight; /* if the traceback runs or calls it */
    size_t next;        /* the next term with the same key, plus one */
};

struct bb_terms {
    struct bb_arena *arena;
    BB_VEC(struct bb_term) all;
    struct bb_map first;  /* a word's key to its first term, plus one */
    uint64_t filter[256]; /* a bit for each key, which spares most words the map */
};

void bb_terms_add_failure(struct bb_terms *terms, const struct bb_failure *failure, size_t index);
void bb_terms_add_function(struct bb_terms *terms, const char *path, const char *source,
                           size_t namesakes);
/* The most telling name comes first. */
void bb_terms_add_calls(struct bb_terms *terms, const struct bb_texts *names, size_t failure);

/* Whether it is too short or too usual to be a clue. */
bool bb_word_is_common(const struct bb_word *word);

/* The terms that a word may match. A phrase is under its longest word, a file under its stem. */
struct bb_term *bb_terms_first(const struct bb_terms *terms, const struct bb_word *word);
struct bb_term *bb_terms_next(const struct bb_terms *terms, const struct bb_term *term);

/* The file's name without its extension; for a package's __init__.py, its folder's. */
struct bb_word bb_path_stem(const char *path);
/* Whether a path or a module in a log can be this file of the repository. */
bool bb_path_is_named(const char *path, const char *named);
