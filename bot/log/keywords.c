/* Each keyword is filed under the hash of its rarest four bytes. The search hashes the four bytes
 * at every position and looks at one table entry, so no step waits for the one before it. */
#include "keywords.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

enum {
    GRAM_BYTES = 4,
    TABLE_BITS = 16,
    KEYWORDS_MAX = 768,
};

struct keyword {
    const char *text;
    size_t len, owner;
    size_t gram_at;
    uint16_t next; /* in the same chain; 0 ends it */
};

struct bb_keywords {
    uint16_t chains[1 << TABLE_BITS];
    uint16_t short_chain;
    uint16_t count;
    struct keyword items[KEYWORDS_MAX];
};

static size_t slot_of(const char *gram)
{
    uint32_t bytes;
    memcpy(&bytes, gram, sizeof(bytes));
    return bytes * 0x9e3779b1U >> (32 - TABLE_BITS);
}

static size_t rarest_gram(const char *text, size_t len)
{
    static const char commonest_first[] = " etsaorinc/ld_.pum-0h1g2:fb";
    size_t best = 0;
    size_t best_rarity = 0;
    for (size_t at = 0; at + GRAM_BYTES <= len; at++) {
        size_t rarity = 0;
        for (size_t i = 0; i < GRAM_BYTES; i++)
            rarity += (size_t)(strchrnul(commonest_first, text[at + i]) - commonest_first);
        if (rarity > best_rarity) {
            best = at;
            best_rarity = rarity;
        }
    }
    return best;
}

struct bb_keywords *bb_keywords_new(void)
{
    return bb_alloc(1, sizeof(struct bb_keywords));
}

void bb_keywords_add(struct bb_keywords *keywords, const char *list, size_t owner)
{
    assert(owner < BB_KEYWORD_OWNERS);
    while (*list) {
        size_t len = strcspn(list, "|");
        size_t gram_at = rarest_gram(list, len);
        uint16_t *chain =
            len < GRAM_BYTES ? &keywords->short_chain : &keywords->chains[slot_of(list + gram_at)];
        keywords->count++;
        assert(len && keywords->count < KEYWORDS_MAX);
        keywords->items[keywords->count] = (struct keyword){list, len, owner, gram_at, *chain};
        *chain = keywords->count;
        list += len + (list[len] == '|');
    }
}

static bool check(const struct keyword *keyword, const char *text, size_t len, size_t at,
                  struct bb_keyword_hits *hits)
{
    if (at < keyword->gram_at || at - keyword->gram_at + keyword->len > len ||
        text[at - keyword->gram_at + keyword->len - 1] != keyword->text[keyword->len - 1] ||
        memcmp(text + at - keyword->gram_at, keyword->text, keyword->len) != 0)
        return false;
    hits->words[keyword->owner / 64] |= (uint64_t)1 << keyword->owner % 64;
    return true;
}

static bool find_short(const struct keyword *keyword, const char *text, size_t len,
                       struct bb_keyword_hits *hits)
{
    const char *end = text + len;
    for (const char *at = text; (at = memchr(at, keyword->text[0], (size_t)(end - at))); at++)
        if (check(keyword, text, len, (size_t)(at - text), hits))
            return true;
    return false;
}

/* The first position from `at` whose four bytes may belong to a keyword, or one too near the end.
 */
static size_t skip_plain(const uint16_t *chains, const char *text, size_t len, size_t at)
{
    while (at + GRAM_BYTES + 3 <= len &&
           !(chains[slot_of(text + at)] | chains[slot_of(text + at + 1)] |
             chains[slot_of(text + at + 2)] | chains[slot_of(text + at + 3)]))
        at += 4;
    while (at + GRAM_BYTES <= len && !chains[slot_of(text + at)])
        at++;
    return at;
}

bool bb_keywords_find(const struct bb_keywords *keywords, const char *text, size_t len,
                      struct bb_keyword_hits *hits)
{
    bool found = false;
    *hits = (struct bb_keyword_hits){0};
    for (size_t at = 0; (at = skip_plain(keywords->chains, text, len, at)) + GRAM_BYTES <= len;
         at++)
        for (size_t i = keywords->chains[slot_of(text + at)]; i; i = keywords->items[i].next)
            found |= check(&keywords->items[i], text, len, at, hits);
    for (size_t i = keywords->short_chain; i; i = keywords->items[i].next)
        found |= find_short(&keywords->items[i], text, len, hits);
    return found;
}

size_t bb_keyword_hits_take(struct bb_keyword_hits *hits)
{
    for (size_t i = 0; i < BB_COUNT(hits->words); i++) {
        uint64_t word = hits->words[i];
        if (word) {
            hits->words[i] &= word - 1;
            return 64 * i + (size_t)__builtin_ctzll(word);
        }
    }
    return BB_KEYWORD_OWNERS;
}

void bb_keywords_free(struct bb_keywords *keywords)
{
    free(keywords);
}
