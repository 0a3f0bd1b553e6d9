/* The log reader's own patterns, each compiled when it is first used. A zeroed set is empty. */
#pragma once

#include "bisectbot/base/regex.h"

enum {
    BB_PATTERN_SLOTS = 1024
};

struct bb_patterns {
    struct {
        const char *source;
        struct bb_regex *regex;
    } slots[BB_PATTERN_SLOTS];
};

/* `source` must be a constant: its address is the key. */
const struct bb_regex *bb_patterns_get(struct bb_patterns *patterns, const char *source);
/* `match` may be NULL. */
bool bb_patterns_find(struct bb_patterns *patterns, const char *source, const char *text,
                      struct bb_match *match);
void bb_patterns_release(struct bb_patterns *patterns);
