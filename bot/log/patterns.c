#include "patterns.h"

#include <stdint.h>
#include <string.h>

const struct bb_regex *bb_patterns_get(struct bb_patterns *patterns, const char *source)
{
    size_t at = (size_t)((uint64_t)(uintptr_t)source * 0x9e3779b97f4a7c15U >> 40);
    while (patterns->slots[at %= BB_PATTERN_SLOTS].source != source) {
        if (patterns->slots[at].source) {
            at++;
            continue;
        }
        patterns->slots[at].source = source;
        patterns->slots[at].regex = bb_regex_must(source);
    }
    return patterns->slots[at].regex;
}

bool bb_patterns_find(struct bb_patterns *patterns, const char *source, const char *text,
                      struct bb_match *match)
{
    return bb_regex_find(bb_patterns_get(patterns, source), text, strlen(text), 0, match);
}

void bb_patterns_release(struct bb_patterns *patterns)
{
    for (size_t i = 0; i < BB_PATTERN_SLOTS; i++)
        bb_regex_free(patterns->slots[i].regex);
    memset(patterns, 0, sizeof(*patterns));
}
