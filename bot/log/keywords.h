/* Finds which of a few hundred keywords a line holds. Every byte of a log passes through here, and
 * only lines with a keyword go on to the patterns, so this sets the reader's speed. */
#pragma once

#include "bisectbot/base/memory.h"

#include <stdint.h>

enum {
    BB_KEYWORD_OWNERS = 192
};

/* A set of owners. */
struct bb_keyword_hits {
    uint64_t words[BB_KEYWORD_OWNERS / 64];
};

struct bb_keywords;

struct bb_keywords *bb_keywords_new(void);
/* `list` is a constant that holds keywords with '|' between them. Make a new keyword five bytes or
 * longer: shorter ones slow every line, and there is room for only six different pairs of their
 * first bytes. */
void bb_keywords_add(struct bb_keywords *keywords, const char *list, size_t owner);
/* Whether the text holds any keyword, and whose. */
bool bb_keywords_find(const struct bb_keywords *keywords, const char *text, size_t len,
                      struct bb_keyword_hits *hits);
/* Removes and returns the lowest owner, or BB_KEYWORD_OWNERS if none is left. */
size_t bb_keyword_hits_take(struct bb_keyword_hits *hits);
void bb_keywords_free(struct bb_keywords *keywords);
