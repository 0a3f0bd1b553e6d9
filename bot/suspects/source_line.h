/* What one line of source says, as far as that can be told without knowing its language. */
#pragma once

#include "bisectbot/base/memory.h"

#include <stdint.h>

struct bb_word {
    const char *start;
    size_t len;
    uint64_t key; /* blind to case and underscores, so KlDiv is kl_div */
};

/* Reads the next identifier and moves past it. */
bool bb_word_next(const char **text, struct bb_word *word);
bool bb_word_is(const struct bb_word *word, const char *text);
/* Whether it has the key of one of the texts. */
bool bb_word_is_like(const struct bb_word *word, const char *const *texts, size_t count);

/* Whether the line defines or declares something, and its name. */
bool bb_line_defines(const char *line, struct bb_word *name);
/* An indented `TYPE NAME;`. Outside a header that is more often a local variable. */
bool bb_line_declares_member(const char *line, struct bb_word *name);
bool bb_line_is_comment(const char *line);
/* Whether it stands outside any function that began above it. */
bool bb_line_is_top_level(const char *line);
