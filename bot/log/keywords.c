/* Each keyword is filed under the hashes of two overlapping four-byte pieces, its rarest. One of
 * them falls on an even position wherever the keyword does, so the search hashes only those, and no
 * step waits for the one before it. Keywords too short for that are found by their first two bytes,
 * sixteen positions at a time. */
#include "keywords.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

enum {
    GRAM_BYTES = 4,
    TABLE_BITS = 16,
    FILINGS_MAX = 2048,
    PAIRS_MAX = 6,
    LANES = 16,
};

typedef char lanes __attribute__((vector_size(LANES)));
typedef uint64_t halves __attribute__((vector_size(LANES)));

struct filing {
    const char *text;
    size_t len, owner;
    size_t gram_at;
    uint16_t next; /* in the same chain; 0 ends it */
};

struct pair {
    lanes first, second; /* each the same byte in every lane */
    uint16_t chain;
};

struct bb_keywords {
    uint16_t chains[1 << TABLE_BITS];
    struct pair pairs[PAIRS_MAX];
    size_t pair_count;
    uint16_t filing_count;
    struct filing filings[FILINGS_MAX];
};

/* One line being searched. */
struct search {
    const struct bb_keywords *keywords;
    const char *text;
    size_t len;
    struct bb_keyword_hits *hits;
    bool found;
};

static size_t slot_of(const char *gram)
{
    uint32_t bytes;
    memcpy(&bytes, gram, sizeof(bytes));
    return bytes * 0x9e3779b1U >> (32 - TABLE_BITS);
}

static size_t rarity_of(const char *gram)
{
    static const char commonest_first[] = " etsaorinc/ld_.pum-0h1g2:fb";
    static const char everyday_words[] =
        "Building CXX object CMakeFiles/ Compiling Linking -Werror= warning: tests/ PASSED ";
    size_t rarity = 0;
    if (memmem(everyday_words, sizeof(everyday_words), gram, GRAM_BYTES))
        return 0;
    for (size_t i = 0; i < GRAM_BYTES; i++)
        rarity += (size_t)(strchrnul(commonest_first, gram[i]) - commonest_first);
    return rarity;
}

static size_t rarest_grams(const char *text, size_t len)
{
    size_t best = 0;
    size_t best_rarity = 0;
    for (size_t at = 0; at + GRAM_BYTES < len; at++) {
        size_t rarity = BB_MIN(rarity_of(text + at), rarity_of(text + at + 1));
        if (rarity > best_rarity) {
            best = at;
            best_rarity = rarity;
        }
    }
    return best;
}

static uint16_t *pair_chain(struct bb_keywords *keywords, const char *text)
{
    for (size_t i = 0; i < keywords->pair_count; i++)
        if (keywords->pairs[i].first[0] == text[0] && keywords->pairs[i].second[0] == text[1])
            return &keywords->pairs[i].chain;
    assert(keywords->pair_count < PAIRS_MAX);
    keywords->pairs[keywords->pair_count] =
        (struct pair){(lanes){0} + text[0], (lanes){0} + text[1], 0};
    return &keywords->pairs[keywords->pair_count++].chain;
}

static void file_under(struct bb_keywords *keywords, uint16_t *chain, struct filing filing)
{
    keywords->filing_count++;
    assert(keywords->filing_count < FILINGS_MAX);
    filing.next = *chain;
    keywords->filings[keywords->filing_count] = filing;
    *chain = keywords->filing_count;
}

struct bb_keywords *bb_keywords_new(void)
{
    return bb_alloc(1, sizeof(struct bb_keywords));
}

void bb_keywords_add(struct bb_keywords *keywords, const char *list, size_t owner)
{
    while (*list) {
        size_t len = strcspn(list, "|");
        struct filing filing = {list, len, owner, rarest_grams(list, len), 0};
        assert(len >= 2 && owner < BB_KEYWORD_OWNERS);
        if (len <= GRAM_BYTES)
            file_under(keywords, pair_chain(keywords, list), filing);
        for (int i = 0; len > GRAM_BYTES && i < 2; i++, filing.gram_at++)
            file_under(keywords, &keywords->chains[slot_of(list + filing.gram_at)], filing);
        list += len + (list[len] == '|');
    }
}

static void check_chain(struct search *search, size_t chain, size_t at)
{
    for (; chain; chain = search->keywords->filings[chain].next) {
        const struct filing *filing = &search->keywords->filings[chain];
        if (at < filing->gram_at || at - filing->gram_at + filing->len > search->len)
            continue;
        const char *start = search->text + at - filing->gram_at;
        if (start[0] == filing->text[0] &&
            start[filing->len - 1] == filing->text[filing->len - 1] &&
            memcmp(start, filing->text, filing->len) == 0) {
            search->hits->words[filing->owner / 64] |= (uint64_t)1 << filing->owner % 64;
            search->found = true;
        }
    }
}

static void check_grams(struct search *search, size_t from, size_t to)
{
    for (size_t at = from; at < to; at += 2) {
        uint16_t chain = search->keywords->chains[slot_of(search->text + at)];
        if (chain)
            check_chain(search, chain, at);
    }
}

/* Few pieces belong to any keyword, so four of them share one branch. */
static void find_long(struct search *search)
{
    const uint16_t *chains = search->keywords->chains;
    size_t starts = search->len < GRAM_BYTES ? 0 : search->len - GRAM_BYTES + 1;
    size_t at = 0;
    for (; at + 6 < starts; at += 8) {
        const char *text = search->text + at;
        if (__builtin_expect(chains[slot_of(text)] | chains[slot_of(text + 2)] |
                                 chains[slot_of(text + 4)] | chains[slot_of(text + 6)],
                             0))
            check_grams(search, at, at + 8);
    }
    check_grams(search, at, starts);
}

static void check_pairs(struct search *search, size_t at)
{
    for (size_t i = 0; i < search->keywords->pair_count; i++) {
        const struct pair *pair = &search->keywords->pairs[i];
        if (search->text[at] == pair->first[0] && search->text[at + 1] == pair->second[0])
            check_chain(search, pair->chain, at);
    }
}

/* Checks the sixteen positions from `from` on. */
static void check_lanes(struct search *search, size_t from)
{
    const struct bb_keywords *keywords = search->keywords;
    lanes firsts;
    lanes seconds;
    halves any = {0};
    memcpy(&firsts, search->text + from, LANES);
    memcpy(&seconds, search->text + from + 1, LANES);
#pragma GCC unroll 6
    for (size_t i = 0; i < PAIRS_MAX; i++)
        any |= (halves)(firsts == keywords->pairs[i].first) &
               (halves)(seconds == keywords->pairs[i].second);
    for (size_t lane = 0; (any[0] | any[1]) && lane < LANES; lane++)
        if (((lanes)any)[lane])
            check_pairs(search, from + lane);
}

static void find_short(struct search *search)
{
    size_t starts = search->len - 1;
    for (size_t at = 0; starts < LANES && at < starts; at++)
        check_pairs(search, at);
    for (size_t at = 0; starts >= LANES && at < starts; at += LANES)
        check_lanes(search, BB_MIN(at, starts - LANES));
}

bool bb_keywords_find(const struct bb_keywords *keywords, const char *text, size_t len,
                      struct bb_keyword_hits *hits)
{
    struct search search = {keywords, text, len, hits, false};
    *hits = (struct bb_keyword_hits){0};
    if (len < 2)
        return false;
    find_long(&search);
    find_short(&search);
    return search.found;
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
