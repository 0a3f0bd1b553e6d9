/* Finds the terms in each commit, and keeps the strongest way in which each commit matches each. */
#pragma once

#include "bisectbot/model/patch.h"
#include "terms.h"

enum bb_match_kind {
    BB_MATCH_MESSAGE,
    BB_MATCH_COMMENT,
    BB_MATCH_FILE_CHANGED,
    BB_MATCH_FILE_ADDED,
    BB_MATCH_FILE_REMOVED,
    BB_MATCH_USE_CHANGED,
    BB_MATCH_USE_ADDED,
    BB_MATCH_USE_REMOVED,
    BB_MATCH_PHRASE_CHANGED,
    BB_MATCH_PHRASE_ADDED,
    BB_MATCH_PHRASE_REMOVED,
    BB_MATCH_DEFINITION_CHANGED,
    BB_MATCH_DEFINITION_ADDED,
    BB_MATCH_DEFINITION_REMOVED,
    BB_MATCH_BODY,
    BB_MATCH_KINDS,
};

struct bb_term_match {
    size_t commit, term;
    enum bb_match_kind kind;
    double strength;
    const char *path;  /* NULL for the message */
    const char *lines; /* NULL for a file or the message, and once a term has matched very often */
};

struct bb_term_matches {
    struct bb_term_match *items;
    size_t len, cap;
};

struct bb_matcher;

/* The terms must not change afterwards. It lives in their arena. */
struct bb_matcher *bb_matcher_new(const struct bb_terms *terms, bool find_fix);
void bb_matcher_begin(struct bb_matcher *matcher, size_t commit, const char *message);
void bb_matcher_feed(struct bb_matcher *matcher, const struct bb_patch_item *item);
/* Ends the last commit. A commit's matches lie together. */
const struct bb_term_matches *bb_matcher_finish(struct bb_matcher *matcher);

/* A verb for the match, to be followed by the term. */
const char *bb_match_verb(enum bb_match_kind kind);
