#include "bisectbot/base/suggest.h"

#include <string.h>

enum {
    WORD_MAX = 64,
    PREFIX_MIN = 3
};

static int fold(char letter)
{
    if (letter >= 'A' && letter <= 'Z')
        return letter - 'A' + 'a';
    return letter == '_' ? '-' : letter;
}

/* Edits from one word to the other, where swapping two neighbours counts as one. */
static size_t distance(const char *a, size_t a_len, const char *b, size_t b_len)
{
    size_t edits[WORD_MAX + 1][WORD_MAX + 1] = {{0}};
    for (size_t i = 0; i <= a_len; i++) {
        for (size_t j = 0; j <= b_len; j++) {
            if (!i || !j) {
                edits[i][j] = i + j;
                continue;
            }
            size_t best = edits[i - 1][j - 1] + (fold(a[i - 1]) != fold(b[j - 1]));
            best = BB_MIN(best, edits[i - 1][j] + 1);
            best = BB_MIN(best, edits[i][j - 1] + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = BB_MIN(best, edits[i - 2][j - 2] + 1);
            edits[i][j] = best;
        }
    }
    return edits[a_len][b_len];
}

const char *bb_suggest(const char *typed, const struct bb_texts *known)
{
    size_t typed_len = strlen(typed);
    size_t allowed = BB_MAX(1, (typed_len + 1) / 3), best = allowed + 1;
    const char *nearest = NULL;
    for (size_t i = 0; i < known->len; i++) {
        const char *word = known->items[i];
        size_t len = strlen(word), shared = BB_MIN(len, typed_len);
        if (len > WORD_MAX || typed_len > WORD_MAX)
            continue;
        size_t edits = distance(typed, typed_len, word, len);
        /* "env" for "environment", or the reverse, is as good as the farthest slip. */
        if (shared >= PREFIX_MIN && strncmp(typed, word, shared) == 0)
            edits = BB_MIN(edits, allowed);
        if (edits < best) {
            best = edits;
            nearest = word;
        }
    }
    return nearest;
}
