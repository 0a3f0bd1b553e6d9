#include "subjects.h"

#include "terms.h"

#include <ctype.h>
#include <string.h>

enum {
    PART_MAX_BYTES = 32,
    /* A test with many more parts than this agrees with any subject by chance. */
    SMALL_TEST_PARTS = 60,
};

struct part {
    char text[PART_MAX_BYTES];
    size_t len;
};

static bool next_part(const char **at, const char *end, struct part *part)
{
    while (*at < end) {
        const char *start = (*at)++;
        if (!isalpha((unsigned char)*start))
            continue;
        while (*at < end && islower((unsigned char)**at))
            ++*at;
        *part = (struct part){.len = BB_MIN((size_t)(*at - start), PART_MAX_BYTES - 1)};
        memcpy(part->text, start, part->len);
        part->text[0] = (char)tolower((unsigned char)*start);
        const char *text = part->text;
        struct bb_word word;
        if (bb_word_next(&text, &word) && !bb_word_is_common(&word))
            return true;
    }
    return false;
}

void bb_name_parts_add(struct bb_arena *arena, struct bb_map *parts, const char *name, size_t len)
{
    struct part part;
    for (const char *at = name; next_part(&at, name + len, &part);)
        bb_map_insert(arena, parts, part.text, part.len);
}

double *bb_subjects_agree(struct bb_arena *arena, const struct bb_map *test_parts,
                          const char *const *subjects, size_t count)
{
    struct holder {
        size_t subject;
        struct part part;
    };
    BB_VEC(struct holder) holders = {0};
    struct bb_map holder_counts = {0};
    for (size_t i = 0; i < count; i++) {
        struct bb_map seen = {0};
        struct part part;
        const char *at = subjects[i] ? subjects[i] : "", *end = at + strlen(at);
        while (next_part(&at, end, &part)) {
            if (!bb_map_find(test_parts, part.text, part.len) ||
                (*bb_map_insert(arena, &seen, part.text, part.len))++)
                continue;
            ++*bb_map_insert(arena, &holder_counts, part.text, part.len);
            BB_PUSH(arena, &holders, (struct holder){i, part});
        }
    }
    double *agreement = bb_arena_alloc(arena, count, sizeof(*agreement));
    double worth = SMALL_TEST_PARTS / (double)BB_MAX(test_parts->len, SMALL_TEST_PARTS);
    BB_EACH (const struct holder, holder, &holders)
        agreement[holder->subject] +=
            worth / (double)*bb_map_find(&holder_counts, holder->part.text, holder->part.len);
    return agreement;
}
