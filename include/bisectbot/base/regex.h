/* PCRE2 patterns over bytes, compiled to machine code where the platform allows. */
#pragma once

#include "bisectbot/base/error.h"

enum {
    BB_MATCH_GROUPS = 10
};

/* Offsets into the subject. Group 0 is the whole match. */
struct bb_match {
    const char *subject;
    struct {
        size_t start, end;
        bool set;
    } groups[BB_MATCH_GROUPS];
};

struct bb_regex;

/* For patterns from outside: NULL and a usage error if it does not compile. */
struct bb_regex *bb_regex_new(const char *pattern, struct bb_error *err);
/* For the program's own patterns, where a mistake is a bug. */
BB_NEVER_NULL struct bb_regex *bb_regex_must(const char *pattern);
void bb_regex_free(struct bb_regex *regex);

size_t bb_regex_group_count(const struct bb_regex *regex);
/* Searches from offset `from`. `match` may be NULL. A runaway pattern counts as no match. */
bool bb_regex_find(const struct bb_regex *regex, const char *subject, size_t len, size_t from,
                   struct bb_match *match);
/* Whether it matches anywhere in the text. */
bool bb_regex_matches(const struct bb_regex *regex, const char *text);
/* A copy of one group, or NULL if it took no part in the match. */
char *bb_match_text(struct bb_arena *arena, const struct bb_match *match, size_t group);

/* The subject with `new_text` in the place of each match. */
BB_NEVER_NULL char *bb_regex_replace(struct bb_arena *arena, const struct bb_regex *regex,
                                     const char *subject, const char *new_text);

/* Compiles, searches once and returns group 1 (or the whole match, without groups), or NULL. */
char *bb_regex_capture(struct bb_arena *arena, const char *pattern, const char *subject);
